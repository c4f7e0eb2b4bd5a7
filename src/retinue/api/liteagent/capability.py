"""Translates a LiteAgent capability into an agent's definition."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from retinue.api.common.request import ApiRequest
from retinue.api.liteagent.models import check_model, model_fields, provider_name, shown_model, window_of
from retinue.api.liteagent.profile import KIND, Member, Profile, place_of
from retinue.api.liteagent.requests import LiteCapability, LiteNamedSession, LiteSimpleCapability
from retinue.api.liteagent.tools import client_tools_of, toolset_of
from retinue.config.parsing.formats import split_front_matter
from retinue.core import limits
from retinue.core.errors import NotFound, RetinueError, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.types.sdk import IfBusy

SUB_AGENT_FUNCTION = "callSubAgent"
_IF_BUSY: dict[str, IfBusy] = {"parallel": "parallel", "serial": "queue", "reject": "reject"}
_SUB_AGENT_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MOST_MEMBERS = 200
_DESCRIPTION_CHARS = 500
_SKILL_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_SKILL_NAME_CHARS = 64
_SKILL_DESCRIPTION_CHARS = 1024


@contextmanager
def naming(fields: Mapping[str, str]) -> Iterator[None]:
    """Rewrite errors that start with a definition's field to use the client's name for it. The keys are patterns."""
    try:
        yield
    except RetinueError as error:
        for native, field in fields.items():
            if found := re.match(rf"([\w.-]*\.)?{native}[\w.]*:", str(error)):
                error.args = (f"{field}:{str(error)[found.end() :]}",)
                break
        raise


class Translation:
    """Translates one request's capability, and collects in `profile` what a definition can't hold."""

    def __init__(self, request: ApiRequest) -> None:
        self.profile = Profile()
        self.fields: dict[str, str] = {}
        """For `naming`."""
        self._request = request

    async def simple(self, capability: LiteSimpleCapability, at: str = "", place: str = "") -> JsonObject:
        """Translate the prompt, skills and model. `at` is the capability's field in the request, ending in a dot."""
        skills = (_skill_prompt(text, f"{at}skills.{index}") for index, text in enumerate(capability.skills or ()))
        instructions = joined(capability.system_prompt, *(await asyncio.to_thread(list, skills)))
        definition: JsonObject = {"instructions": instructions, "skills": []}
        thinks = capability.enable_thinking if isinstance(capability, LiteCapability) else None
        if (config := capability.llm_config) is None:
            return definition | ({"reasoning_effort": "medium"} if thinks else {})
        await check_model(self._request, config, f"{at}llmConfig")
        definition |= model_fields(config, provider := provider_name(place), thinks)
        self.fields |= {rf"providers\.{provider}\.api_base": f"{at}llmConfig.baseUrl"}
        self.fields |= {rf"providers\.{provider}": f"{at}llmConfig"}
        if window := window_of(config):
            self.profile.windows[shown_model(definition["model"] or "")] = window
        return definition

    async def whole(self, capability: LiteCapability, at: str = "") -> JsonObject:
        definition = await self._member(capability, at, "")
        self.profile.if_busy = _IF_BUSY[capability.task_pipeline_strategy]
        self.profile.thinks = capability.enable_thinking
        self.profile.takes_tools, self.profile.has_tools = _takes_tools(capability), _has_tools(definition)
        return definition

    async def _member(self, capability: LiteCapability, at: str, place: str) -> JsonObject:
        if place.count(".") > limits.SUB_AGENT_DEPTH or len(self.profile.members) > _MOST_MEMBERS:
            most = f"{_MOST_MEMBERS} sub-agents, {limits.SUB_AGENT_DEPTH} levels deep"
            raise UsageError(f"{at.rstrip('.')}: is past the limit of {most}.")
        member = self.profile.members[place] = Member(is_legacy=capability.client_open_tool is not None)
        definition = await self.simple(capability, at, place)
        tools: JsonObject = {"toolsets": {}, "agents": await self._sub_agents(capability, at, place)}
        for index, spec in enumerate(capability.open_spec_list or ()):
            name, field = f"spec{index + 1}", f"{at}openSpecList.{index}"
            tools["toolsets"][name] = await toolset_of(self._request.services, spec, name, field)
            self.fields[re.escape(f"{place}.toolsets.{name}"[1:]) + r"\b"] = field
        if functions := capability.callback_open_tool or capability.client_open_tool:
            field = at + ("callbackOpenTool" if capability.callback_open_tool else "clientOpenTool")
            tools["client_tools"], member.streaming = await asyncio.to_thread(client_tools_of, functions, field)
        definition |= tools if _takes_tools(capability) else {}
        if _has_tools(definition):
            definition["budget"] = {"seconds": _or_default(capability.max_task_duration_seconds, 300)}
        return definition | {
            "remembers": True,
            "agents_tool": f"{SUB_AGENT_FUNCTION}(agentName, prompt)",
            "parallel_tool_calls": capability.tool_pipeline_strategy in (None, "parallel"),
            "max_iterations": _or_default(capability.max_llm_requests, 64),
            "max_rounds": _or_default(capability.max_tool_rounds, 16),
            "max_calls": _or_default(capability.max_tool_calls, 64),
            "max_repeats": _or_default(capability.max_consecutive_identical_tool_rounds, 3),
        }

    async def _sub_agents(self, capability: LiteCapability, at: str, place: str) -> list[JsonObject | str]:
        listed: list[tuple[str, str, LiteCapability | None]] = [
            (f"{at}subAgentList.{index}", agent.name, agent.capability)
            for index, agent in enumerate(capability.sub_agent_list or ())
        ]
        for index, session in enumerate(capability.session_list or ()):
            field = f"{at}sessionList.{index}"
            listed.append((field, *await self._agent_of(session, field, place)))
        agents: dict[str, JsonObject | str] = {}
        for field, name, inner in listed:
            if name in agents:
                raise UsageError(f"{field}.name: another sub-agent in the list is also called {name}.")
            if inner is None:
                agents[name] = name
            elif _SUB_AGENT_NAME.fullmatch(name):
                definition = await self._member(inner, f"{field}.capability.", place_of(place, name))
                agents[name] = definition | {"name": name, "description": inner.system_prompt[:_DESCRIPTION_CHARS]}
            else:
                raise UsageError(f"{field}.name: must be 1 to 64 ASCII letters, digits, `_` and `-`.")
        return list(agents.values())

    async def _agent_of(self, named: LiteNamedSession, field: str, place: str) -> tuple[str, LiteCapability | None]:
        """Find a session's agent, to use as a sub-agent. A stored one is only named, so that its keys aren't copied."""
        try:
            session = await self._request.sessions.open(named.session_id)
        except NotFound as error:
            raise UsageError(f"{field}.sessionId: {error}") from None
        key_values = self._request.services.key_values
        if capability := await key_values.get(KIND, session.id, "capability"):
            return named.name or session.id, LiteCapability.model_validate(capability)
        if (name := (await session.settings()).agent) is None:
            raise UsageError(f"{field}.sessionId: that session was not made from a capability or a stored agent.")
        profile = await Profile.of(key_values, session.id)
        members = profile.members or {"": Member()}
        self.profile.members |= {place_of(place, name) + inner: member for inner, member in members.items()}
        self.profile.windows |= profile.windows
        return name, None


def _takes_tools(capability: LiteCapability) -> bool:
    return capability.llm_config is None or capability.llm_config.supports_tool_call


def _has_tools(definition: JsonObject) -> bool:
    return any(definition.get(kind) for kind in ("toolsets", "client_tools", "agents"))


def _or_default(limit: int | None, default: int) -> int:
    return limit if limit and limit > 0 else default


def _skill_prompt(text: str, field: str) -> str:
    """Check a skill, and return it as a part of the system prompt, which is where LiteAgent puts it."""
    document, body = split_front_matter(text.removeprefix("\ufeff").replace("\r\n", "\n"), field)
    name, description = document.data.get("name"), document.data.get("description")
    if not (isinstance(name, str) and len(name) <= _SKILL_NAME_CHARS and _SKILL_NAME.fullmatch(name)):
        raise UsageError(
            f"{field}: needs front matter with a `name` of 1 to {_SKILL_NAME_CHARS} of a-z, 0-9 and inner hyphens."
        )
    if not (isinstance(description, str) and 0 < len(description.strip()) <= _SKILL_DESCRIPTION_CHARS):
        raise UsageError(f"{field}: needs a `description` of 1 to {_SKILL_DESCRIPTION_CHARS:,} characters.")
    if not body:
        raise UsageError(f"{field}: has no instructions below its front matter.")
    return f"Skill {name}: {description.strip()}\n\n{body}"


def joined(*prompts: str) -> str:
    return "\n\n".join(prompt for prompt in prompts if prompt.strip())
