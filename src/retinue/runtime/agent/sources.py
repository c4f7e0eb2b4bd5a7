"""Where agents come from: the interface, and the form that a program or the terminal uses."""

import dataclasses
from collections import OrderedDict
from contextlib import suppress
from typing import Any, Protocol

import msgspec

from retinue.core.agent import LIST_FIELDS, Agent, Definition
from retinue.core.agent_ref import AgentRef
from retinue.core.errors import ConfigError, ModelError, NotBound, NotFound, UsageError, suggest
from retinue.core.types.api import SessionSettings
from retinue.runtime.agent.bound_agent import BoundAgent, bind
from retinue.runtime.agent.resources import AgentCatalog
from retinue.runtime.agent.setup import Setup

_FIELDS = [field.name for field in dataclasses.fields(Agent)]
_REMEMBERED_SESSIONS = 10_000


class AgentGone(NotFound):
    """What a session or a task was made from no longer exists, and no change to the operator's files brings it back."""


class AgentSource(Protocol):
    """Checks what a caller says about an agent, and builds it with the tools and models that the caller may use."""

    def generation(self) -> int:
        """A number that grows whenever agents that were built earlier may be out of date."""

    def stored(self, session_id: str, setup: Setup, changes: dict[str, Any]) -> AgentRef:
        """The agent that a session has. Raises `NotBound` if it needs Python objects that `changes` don't give."""

    async def chosen(self, choice: Any, before: AgentRef | None) -> AgentRef:
        """The agent that a caller names or defines."""

    async def changed(self, ref: AgentRef, changes: dict[str, Any]) -> AgentRef:
        """The agent with these changes, once they are checked."""

    async def build(self, session_id: str, ref: AgentRef) -> tuple[Setup, BoundAgent]:
        """What to store for the agent, and the agent ready to run."""

    async def describe(self, setup: Setup) -> SessionSettings:
        """What a session's next task will run with."""


class ProgramAgents:
    """The agents of the operator's folders and of the program itself, which may hold Python objects.

    Objects can't be stored. A session that was given some can only go on in a program that gives them again.
    """

    def __init__(self, catalog: AgentCatalog) -> None:
        self._catalog = catalog
        self._remembered: OrderedDict[str, tuple[Setup, AgentRef]] = OrderedDict()

    def generation(self) -> int:
        return 0

    def remember(self, session_id: str, agent: tuple[Setup, AgentRef] | None) -> None:
        self._remembered.pop(session_id, None)
        if agent:
            self._remembered[session_id] = agent
            if len(self._remembered) > _REMEMBERED_SESSIONS:
                self._remembered.popitem(last=False)

    def kept_deps(self, session_id: str, setup: Setup, choice: Any) -> dict[str, Any]:
        """The change that keeps a session's `deps` when it is given an agent that has none."""
        if "deps" not in setup.unstored or getattr(choice, "deps", None) is not None:
            return {}
        if (known := self._remembered.get(session_id)) is None:
            raise NotBound(f"Session {session_id} has deps, which can't be stored. Give them again, with deps=...")
        ref = known[1]
        return {"deps": ref.changes.get("deps", getattr(ref.given, "deps", None))}

    def stored(self, session_id: str, setup: Setup, changes: dict[str, Any]) -> AgentRef:
        if (known := self._remembered.get(session_id)) and known[0] == setup:
            return known[1]
        if missing := [name for name in setup.unstored if name not in changes]:
            raise NotBound(
                f"Session {session_id} needs Python objects (its agent's {' and '.join(missing)}) that only the "
                f"program which made it has. Reopen it there, with app.session({session_id!r}, agent=...)."
            )
        return setup.ref

    async def chosen(self, choice: Any, before: AgentRef | None) -> AgentRef:
        if isinstance(choice, str):
            return AgentRef(self._catalog.source_of(choice))
        if not isinstance(choice, Agent):
            raise UsageError(f"An agent is an Agent object or a name, not {choice!r:.80}.")
        return AgentRef(definition=msgspec.to_builtins(choice.definition()), given=choice)

    async def changed(self, ref: AgentRef, changes: dict[str, Any]) -> AgentRef:
        if unknown := next((name for name in changes if name not in _FIELDS), None):
            raise UsageError(f"An agent has no field {unknown!r}.{suggest(unknown, _FIELDS)}")
        return ref.changed(changes)

    async def build(self, session_id: str, ref: AgentRef) -> tuple[Setup, BoundAgent]:
        agent = await self._catalog.find(ref.name, session_id) if ref.name else ref.given or _agent_from(ref.definition)
        base = ref.definition or msgspec.to_builtins(agent.definition())
        agent = dataclasses.replace(agent, **ref.changes) if ref.changes else agent
        unstored = [name for name in (ref.changes if ref.name else _FIELDS) if _holds_objects(agent, name)]
        changed = agent.definition() if ref.changes else None
        plain = {name: getattr(changed, name, None) for name in ref.changes if name not in unstored}
        setup = Setup(AgentRef(ref.name, None, ref.definition, msgspec.to_builtins(plain)), base, unstored)
        return setup, await bind(self._catalog.prepared(agent), self._catalog)

    async def describe(self, setup: Setup) -> SessionSettings:
        ref = AgentRef() if setup.is_served else setup.ref
        definition = setup.base | ref.changes
        with suppress(ConfigError, ModelError):  # sending it a message says what is wrong
            if definition.get("model") or not (definition.get("workflow") or definition.get("pipeline")):
                definition["model"] = (await self._catalog.model(definition.get("model"))).name
        return SessionSettings(agent=ref.name, version=None, definition=definition, changes=ref.changes)


def _agent_from(stored: object) -> Agent:
    definition = msgspec.convert(stored, Definition)
    return Agent(**{name: getattr(definition, name) for name in _FIELDS if hasattr(definition, name)})


def _holds_objects(agent: Agent, field: str) -> bool:
    value = getattr(agent, field)
    if field in LIST_FIELDS:
        return not all(isinstance(item, str) for item in value or ())
    if field in ("model", "instructions"):
        return not isinstance(value, str | None)
    if field == "deps":
        return value is not None
    return field in ("output_type", "workflow") and value not in (None, str)
