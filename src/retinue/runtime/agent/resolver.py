"""Resolves a session's agent: from its stored setup and what the caller asks for, to an agent that can run."""

from dataclasses import dataclass, replace
from typing import Any

from retinue.core.agent_ref import AgentRef
from retinue.core.errors import NotBound
from retinue.core.types.api import SessionSettings
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.agent.setup import Setup
from retinue.runtime.agent.sources import AgentGone, AgentSource, ProgramAgents


@dataclass(frozen=True, slots=True)
class ResolvedAgent:
    """A session's agent, ready to run."""

    ref: AgentRef
    """With the program's Python objects, which `setup` lacks."""
    setup: Setup
    bound: BoundAgent
    generation: int
    """That of its source when it was made."""


class AgentResolver:
    """The one way from a session to its agent. A program and a server differ only in the `source` that they give."""

    def __init__(self, program: ProgramAgents, source: AgentSource | None = None) -> None:
        self._program = program
        self._source = source or program
        self._is_served = source is not None

    async def resolve(
        self, session_id: str, before: Setup | None, choice: Any, changes: dict[str, Any]
    ) -> ResolvedAgent:
        """The agent `choice`, or for None the one that the session had `before`, with these further changes."""
        source, generation = self._source, self._source.generation()
        if before and before.is_served and not self._is_served:
            raise NotBound(f"Session {session_id} belongs to a server. Send it messages through `retinue serve`.")
        if before and choice is None:
            if not (before.is_served or changes):  # the terminal's session stays one that the terminal can go on with
                source = self._program
            ref = source.stored(session_id, before, changes)
        elif before and before.is_served == self._is_served:
            # A program's agents often all have the default name, so there the whole definition must match.
            ref = (await source.chosen(choice, before.ref)).replacing(before.ref, by_name=self._is_served)
            if not self._is_served and "deps" not in changes:
                changes = self._program.kept_deps(session_id, before, choice) | changes
        else:
            ref = await source.chosen(choice, None)
        ref = await source.changed(ref, changes) if changes else ref
        return ResolvedAgent(ref, *await source.build(session_id, ref), generation)

    async def of_task(self, session_id: str, setup: Setup, setup_id: str | None) -> BoundAgent:
        """The agent that a task began with, whatever the session has been given since."""
        if setup_id is None:
            return (await self.resolve(session_id, setup, None, {})).bound
        digest, _, version = setup_id.partition("@")
        if (ref := setup.find(digest)) is None:
            raise AgentGone("The agent that this task began with has been replaced.")
        self._source.generation()  # which takes in edited files
        bound = (await self._source.build(session_id, replace(ref, version=int(version)) if version else ref))[1]
        bound.setup_id = setup_id
        return bound

    def is_current(self, agent: ResolvedAgent) -> bool:
        """Whether nothing that it was made from has changed since."""
        return agent.generation == self._source.generation()

    async def describe(self, setup: Setup) -> SessionSettings:
        return await self._source.describe(setup)

    def remember(self, session_id: str, agent: ResolvedAgent | None) -> None:
        """Hold a session's Python objects, so that this process can reopen it without them. None drops them."""
        self._program.remember(session_id, (agent.setup, agent.ref) if agent and agent.setup.unstored else None)
