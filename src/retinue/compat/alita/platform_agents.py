"""The Alita platform's agents, fetched by name and kept for a short while."""

import asyncio
import dataclasses
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from retinue.catalog.toolsets import Toolsets
from retinue.compat.alita.agents import check_pipeline, internal_tool
from retinue.compat.alita.toolsets import TranslatedToolset
from retinue.config.agents.prompt_variables import fill
from retinue.config.alita import PROVIDER
from retinue.config.parsing.document import ConfigDocument
from retinue.core.agent import PLATFORM_PREFIX, Agent
from retinue.core.errors import ConfigError, NotFound, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.types.sdk import PlatformAgent
from retinue.tools.toolset import FixedToolset, Toolset

if TYPE_CHECKING:
    from retinue.compat.alita.platform import AlitaPlatform

_FRESH_SECONDS = 30


@dataclass
class _Fetched:
    answer: object
    agent: Agent
    variables: dict[str, Any]
    time: float = 0.0


class PlatformAgents:
    """Implements `AgentPlatform`. With no platform configured, `agents` is empty and the rest raises."""

    title = "Alita platform"

    def __init__(self, toolsets: Toolsets) -> None:
        self._toolsets = toolsets
        self._fetched: dict[str, _Fetched] = {}
        self.is_configured = toolsets.settings.alita.platform is not None

    @cached_property
    def api(self) -> "AlitaPlatform":
        if (alita := self._toolsets.settings.alita).platform is None:
            raise ConfigError(f"No Alita platform is configured. {alita.no_platform}")
        from retinue.compat.alita.platform import AlitaPlatform

        self._toolsets.adopt(api := AlitaPlatform(alita.platform, self._toolsets.mask))
        return api

    async def agents(self) -> list[PlatformAgent]:
        return await self.api.agents() if self.is_configured else []

    async def versions(self, agent: str) -> list[str]:
        return await self.api.versions(agent)

    async def secret(self, name: str) -> str:
        return await self.api.secret(name)

    async def get(self, name: str) -> Agent:
        """Return the agent `platform:NAME` or `platform:NAME@VERSION`. NAME may be an id."""
        known = self._fetched.get(name)
        if known is None or time.monotonic() > known.time + _FRESH_SECONDS:
            answer = await self._fetch(name.removeprefix(PLATFORM_PREFIX))
            if known is None or known.answer != answer:  # an unchanged one keeps its connections
                known = self._fetched[name] = _Fetched(answer, *await self._convert(*answer))
            known.time = time.monotonic()
        return dataclasses.replace(known.agent, instructions=fill(str(known.agent.instructions), known.variables))

    def reload(self) -> None:
        for fetched in self._fetched.values():
            fetched.time = -_FRESH_SECONDS

    async def _fetch(self, name: str) -> tuple[Any, Any]:
        platform, (agent, at, version) = self.api, name.rpartition("@")
        names = [each.name.casefold() for each in await platform.agents()] if at and not agent.isdecimal() else []
        # What comes before the @ decides if it can, since that is what a grant covers.
        if at and (agent.casefold() in names or name.casefold() not in names):
            return await platform.version(agent, version)
        if not name:
            raise NotFound(f"Name a platform agent as {PLATFORM_PREFIX}NAME.")
        return await platform.version(name, None)

    async def _convert(self, details: JsonObject, version: JsonObject) -> tuple[Agent, dict[str, Any]]:
        """Return the agent and its prompt's variables."""
        name = str(details.get("name") or "agent")
        is_pipeline = version.get("agent_type") == "pipeline"
        if is_pipeline and not version.get("instructions"):
            raise ConfigError(f"The platform's pipeline {name} has no nodes.")
        try:
            llm, meta = version.get("llm_settings") or {}, version.get("meta") or {}
            made = [await self._convert_tool(tool, name) for tool in version.get("tools") or ()]
            internal = meta.get("internal_tools") or ()
            made += [internal_tool(str(tool)) for tool in internal]
            fields = {
                "description": details.get("description"),
                "pipeline" if is_pipeline else "instructions": version.get("instructions"),
                "model": llm.get("model_name") and f"{PROVIDER}/{llm['model_name']}",
                "max_tokens": llm.get("max_tokens") if (llm.get("max_tokens") or 0) > 0 else None,
                "max_iterations": meta.get("step_limit"),
                **{key: llm.get(key) for key in ("temperature", "top_p", "reasoning_effort")},
                **{key: version.get(key) for key in ("welcome_message", "conversation_starters")},
            }
            given: dict[str, Any] = {key: value for key, value in fields.items() if value not in (None, "")}
            tools = [each for each in made if not isinstance(each, str)]
            agents = [each for each in made if isinstance(each, str)]
            variables = {str(pair["name"]): pair.get("value") for pair in version.get("variables") or ()}
            agent = Agent(name, tools=tools, agents=agents, skills=[], **given)
        except (UsageError, LookupError, TypeError, AttributeError) as error:
            raise ConfigError(self._toolsets.mask(f"The platform's agent {name} can't be read: {error}")) from None
        await asyncio.to_thread(check_pipeline, agent, self._toolsets, f"The platform's pipeline {name}")
        return agent, variables

    async def _convert_tool(self, tool: JsonObject, agent: str) -> Toolset | str:
        kind, settings = str(tool.get("type")).lower(), tool.get("settings") or {}
        name = str(tool.get("toolkit_name") or tool.get("name") or kind)
        if kind != "application":
            source = f"The platform's agent {agent}, toolkit {name}"
            return TranslatedToolset(
                self._toolsets, self.secret, name, kind, lambda: ConfigDocument(source, dict(settings)), trusted=False
            )
        child, version_id = str(settings["application_id"]), settings.get("application_version_id")
        wanted = "latest" if version_id is None else f"#{version_id}"
        try:
            await self.api.version(child, wanted)
        except (ConfigError, LookupError) as error:
            return FixedToolset(name, ConfigError(str(error)))
        return f"{PLATFORM_PREFIX}{child}@{wanted}"
