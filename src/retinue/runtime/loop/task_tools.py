"""Puts together the tools of one task: the agent's own, its sub-agents, and the system tools."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, cast

from msgspec.structs import replace

from retinue.core import limits
from retinue.core.agent import SIGNATURE
from retinue.core.approval.rules import tools_of
from retinue.core.errors import ToolError, suggest
from retinue.core.ids import new_id
from retinue.core.json_text import JsonObject, as_text
from retinue.core.messages import ToolSpec
from retinue.runtime.agent.bound_agent import BoundAgent, TaskTools
from retinue.runtime.agent.dates import date_fields
from retinue.runtime.agent.skills import skill_list
from retinue.runtime.context.task_chain import TaskChain
from retinue.runtime.loop import system_tools
from retinue.runtime.loop.calls.tool_context import CallContext, SubAgentStart, depth_below
from retinue.runtime.loop.handoff import HandoffTool
from retinue.runtime.loop.prompt_step import PROMPT_TOOL
from retinue.runtime.loop.workflow_replay import Replayer
from retinue.runtime.state.log import Log
from retinue.tools.base import Tool, ToolContext
from retinue.tools.functions.function_tool import as_tool
from retinue.tools.schemas.schema_tool import SchemaTool
from retinue.tools.waits import BUILT_IN_WAITS, PROMPT

logger = logging.getLogger("retinue")
_SECONDS_TO_LIST = 0.5


async def tools_for(agent: BoundAgent, depth: int = 0, patience: float | None = None) -> TaskTools:
    """The tools of a task at this depth of sub-agents. A toolset that fails is left out, with a note that says so."""
    definition = agent.definition
    tools = TaskTools(problems=agent.resources.skill_problems(definition.skills or ()), deps=agent.deps)
    searchable = await agent.gather(tools, agent.sources, patience)
    lazy = definition.lazy_tools_mode
    tools.is_lazy = len(searchable) > limits.TOOLS_SHOWN if lazy is None else lazy and bool(searchable)
    sub_agents = {name: _SubAgentTool(each.spec) for name, each in agent.sub_agents.items()}
    always: list[Tool] = list(sub_agents.values()) if depth < limits.SUB_AGENT_DEPTH else []
    if always and definition.agents_tool:
        always = [_one_tool_for(sub_agents, definition.agents_tool)]
    always += [HandoffTool(each.spec, name) for name, each in agent.handoffs.items()]
    always += system_tools.shown_for(definition, agent.skills, tools.is_lazy)
    for tool in (*always, *system_tools.on_demand()):
        tools.by_name.setdefault(tool.spec.name, tool)
    tools.reached |= {**BUILT_IN_WAITS, PROMPT: PROMPT_TOOL}
    tools.reached |= {tool.spec.name: as_tool(tool) for tool in (agent.workflow.own_tools if agent.workflow else ())}
    shown = [*([] if tools.is_lazy else searchable), *(tool.spec.name for tool in always)]
    tools.shown = [tools.by_name[name].spec for name in dict.fromkeys(shown)]
    tools.notes += skill_list(agent.skills.values())
    tools.notes += system_tools.search_hint(searchable if tools.is_lazy and not tools.late else [])
    if (definition.approval or agent.hooks) and not (tools.problems or tools.late or sub_agents or agent.handoffs):
        _warn_of_typos(
            definition.name, "the approval rule", tuple(map(tools_of, definition.approval)), tuple(searchable)
        )
        for hook in agent.hooks.all():
            _warn_of_typos(definition.name, f"in the hook {hook.name},", tuple(hook.tools), tuple(searchable))
    tools.notes += [f"Tell the user if this gets in your way: {problem}" for problem in tools.problems]
    return tools


async def pinned_fields(
    agent: BoundAgent, log: Log, depth: int = 0, patience: float | None = _SECONDS_TO_LIST
) -> dict[str, Any]:
    """The fields that a new task's first event pins. A slow toolset doesn't keep the message from being stored."""
    tools = await tools_for(agent, depth, patience)
    definition = agent.definition
    if agent.make_instructions:
        definition = replace(definition, instructions=await agent.instructions_for(log.user))
    return {
        "agent": definition.name,
        "definition": definition,
        "tools": tools.shown,
        "notes": [agent.resources.mask(note) for note in tools.notes],
        "late_toolsets": tools.late,
        **(log.fixed_dates or date_fields(log.created_at) if definition.knows_date and not definition.workflow else {}),
    }


@lru_cache(maxsize=256)  # so that it warns once
def _warn_of_typos(agent: str, where: str, patterns: tuple[str, ...], tools: tuple[str, ...]) -> None:
    """Warn of a pattern that nearly matches a tool, since a misspelt `deny` denies nothing."""
    for pattern in patterns:
        if not any(fnmatchcase(tool, pattern) for tool in tools) and (hint := suggest(pattern, tools)):
            logger.warning("Agent %s: %s %r matches none of its tools.%s", agent, where, pattern, hint)


@dataclass(frozen=True, slots=True)
class _SubAgentTool:
    spec: ToolSpec

    def check(self, arguments: JsonObject) -> None:
        is_typed = self.spec.parameters["properties"]["task"].get("type") != "string"  # its workflow checks the rest
        if "task" not in arguments or not (is_typed or (isinstance(task := arguments["task"], str) and task.strip())):
            raise ToolError(f"Invalid arguments for {self.spec.name}: task must be text that says what to do.")

    async def run(self, arguments: JsonObject, context: ToolContext) -> SubAgentStart:
        run, step = cast(CallContext, context).run, cast(CallContext, context).step
        depth, session_id = depth_below(run), new_id("ses")
        agent, follows = await run.agent.sub_agent(self.spec.name, session_id), None
        if step and agent.workflow and isinstance(arguments.get("state"), dict):
            agent.definition = replace(agent.definition, state=arguments["state"])
        if agent.definition.remembers:
            earlier = await (await TaskChain.of(run.log)).turns_of(run.task, agent.definition.name, run.log.seq + 1)
            follows = next(reversed(earlier), None)
        message = as_text(arguments["task"])
        message = await agent.hooks.apply(message, agent.hook_context("input", run.log))
        pinned = await pinned_fields(agent, run.log, depth)
        if step and (failed := run.failed_sub_tasks.get(step)):
            replayer = Replayer(run.log, run.process, agent, await tools_for(agent, depth), run.task)
            if await replayer.began_with(failed, message):
                pinned["continues"] = await replayer.continued_by_retry(failed)
        return SubAgentStart(session_id, pinned, message, follows)


def _one_tool_for(sub_agents: Mapping[str, Tool], signature: str) -> Tool:
    """The single tool that offers all the sub-agents, as `agents_tool` asks for."""
    name, who, what = re.findall(SIGNATURE, signature)[0]
    listing = "\n".join(f"- {key}: {' '.join(each.spec.description.split())}" for key, each in sub_agents.items())
    task = {"type": "string", "pattern": r"\S", "description": "All that it needs to know."}
    properties = {who: {"type": "string", "enum": list(sub_agents)}, what: task}
    spec = ToolSpec(
        name=name,
        description=f"Have one of these agents do a task, and get its answer:\n{listing}",
        parameters={"type": "object", "properties": properties, "required": list(properties)},
        idempotent=True,
    )
    return SchemaTool(spec, lambda given, context: sub_agents[given[who]].run({"task": given[what]}, context))
