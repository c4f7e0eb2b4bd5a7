"""Gives the table of tools, and the rules for being on call, to one of Retinue's own agents."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from msgspec import structs
from pydantic import ValidationError

from retinue.config.parsing.validation import problems_text
from retinue.config.sections.incidents import OnCall
from retinue.core.agent import Agent, Budget, Rule
from retinue.core.errors import ConfigError, RetinueError, ToolError
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.incidents.on_call.actions import Action
from retinue.incidents.on_call.backend import Backend
from retinue.incidents.on_call.tools import ACTIONS
from retinue.tools.base import Tool, ToolContext
from retinue.tools.schemas.schema_tool import SchemaTool

Locate = Callable[[ToolContext], Awaitable[tuple[Backend, str | None]]]
"""Finds the backend that a call acts through, and the chat that its session works in."""
_CASE_BUDGET = Budget(tokens=1_000_000)


class AlgaToolset:
    """The `alga__*` tools. Reads and findings run unasked and changes ask first, unless `approval` says otherwise."""

    name = "alga"

    def __init__(self, locate: Locate, *, keeps_keys: bool, capabilities: Collection[str] | None = None) -> None:
        """If the server `keeps_keys`, it does a write once for each key, so a write that was cut off is repeated."""
        self._locate = locate
        self._keeps_keys = keeps_keys
        self._actions = [action for action in ACTIONS.values() if action.is_open_to(capabilities)]

    @cached_property
    def _tools(self) -> Sequence[Tool]:
        """Built at first use, since every server has this toolset and few use it."""
        return [
            SchemaTool(self._spec(action, self._keeps_keys), partial(self._run, action)) for action in self._actions
        ]

    async def tools(self) -> Sequence[Tool]:
        return self._tools

    async def close(self) -> None:
        pass

    def _spec(self, action: Action, keeps_keys: bool) -> ToolSpec:
        return ToolSpec(
            name=f"{self.name}__{action.name}",
            description=action.description,
            parameters=action.schema(has_current_chat=True),
            approval=action.effect == "change",
            idempotent=action.effect == "read" or keeps_keys,
            writes=action.effect != "read",
        )

    async def _run(self, action: Action, arguments: JsonObject, context: ToolContext) -> Any:
        try:
            backend, current_chat = await self._locate(context)
            return await action.run(backend, arguments, key=context.call_id, current_chat=current_chat)
        except ToolError:
            raise
        except RetinueError as refusal:
            raise ToolError(str(refusal)) from None


def with_on_call_rules(
    agent: Agent, hourly_dollars: float | None = None, capabilities: Collection[str] | None = None
) -> Agent:
    """Restrict an agent, since alerts are untrusted: by default it only reads and records unasked, on a budget."""
    offered = (action for action in ACTIONS.values() if action.is_open_to(capabilities))
    findings = (f"{AlgaToolset.name}__{action.name}" for action in offered if action.effect == "record")
    definition = agent.definition()
    allowed: dict[str, Rule] = {name: "allow" for name in findings if definition.rule_for(name) is None}
    budget = agent.session_budget or _CASE_BUDGET
    if hourly_dollars and not (agent.budget and agent.budget.dollars):  # a task without one prices nothing
        agent = replace(agent, budget=structs.replace(agent.budget or Budget(), dollars=hourly_dollars))
    return replace(agent, cautious=True, approval={**allowed, **agent.approval}, session_budget=budget)


def on_call_settings(agent: Agent) -> OnCall | None:
    try:
        return None if agent.on_call is None else OnCall.model_validate(agent.on_call)
    except ValidationError as error:
        raise ConfigError(f"Agent {agent.name}: {problems_text(error, 'on_call.')}") from None
