"""The backend of a session that runs in this process. It turns what a caller asks for into commits and reads."""

from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from functools import partial
from typing import Any

from retinue.core import events as e
from retinue.core import limits
from retinue.core.content import Content
from retinue.core.errors import Closed, NotFound, RetinueError, UsageError
from retinue.core.ids import keyed_id, now
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Match, SessionSettings
from retinue.core.types.sdk import Feedback, IfBusy, Page, Result, SessionInfo, TaskInfo, Turn
from retinue.memory import scopes
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.agent.resolver import ResolvedAgent
from retinue.runtime.agent.setup import Setup
from retinue.runtime.context.history import past_of
from retinue.runtime.context.task_chain import TaskChain
from retinue.runtime.sessions import versions
from retinue.runtime.sessions.calls import LocalCalls
from retinue.runtime.sessions.manager import SessionManager
from retinue.runtime.sessions.policy import Policy, RequestContext
from retinue.runtime.sessions.starting import TaskStarter
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.sessions.watching import TaskWatcher
from retinue.runtime.state.grants import revocations
from retinue.runtime.state.outcomes import Events
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.transcript import merged_state
from retinue.store import feedback, notes
from retinue.store.reads import history, listing, queries, turns


class LocalBackend:
    """One session, as one caller holds it. The SDK and every protocol of the server use this same class.

    Whoever makes one has checked that the caller may use the session.
    """

    def __init__(
        self, manager: SessionManager, supervisor: Supervisor, policy: Policy, context: RequestContext
    ) -> None:
        self.id = supervisor.log.root_id
        self.log = supervisor.log
        self.calls = LocalCalls(supervisor, manager.process, policy, context)
        self.starter = TaskStarter(manager, supervisor, policy, context, self._current_agent)
        self._manager = manager
        self._store = manager.store
        self._supervisor = supervisor
        self._policy = policy
        self._context = context

    def use(self, agent: ResolvedAgent) -> None:
        """Run the session's tasks with this agent from now on."""
        self._policy.resolver.remember(self.id, agent)
        self._supervisor.agent = agent
        self._supervisor.retry()

    async def update(self, agent: Any, changes: dict[str, Any]) -> None:
        async with self._supervisor.agent_lock:
            before = await self.setup()
            resolved = await self._policy.resolver.resolve(self.id, before, agent, changes)
            in_use = {(task.opening.setup or "").partition("@")[0] for task in self.log.root_tasks()}
            definition, setup = resolved.bound.definition, resolved.setup.after(before, in_use)
            if setup != before:
                await self._store.set_up(self.id, definition.name, setup.to_json())
            self.use(resolved)
            if changes:
                await self.log.refresh()
            overruled = partial(self.log.grants.overruled, definition, changes.get("approval") or {})
            if overruled():
                await self.log.commit(lambda: revocations(overruled(), self.calls.caller))

    async def resume(self) -> None:
        """Take over its unfinished tasks, unless another living process has them."""
        await self._supervisor.adopt()

    async def _current_agent(self) -> BoundAgent:
        """The session's agent. It is resolved again if its file, its version or the user's grants have changed."""
        if self._manager.process.draining:
            raise Closed
        if self._supervisor.agent is None or not self._policy.resolver.is_current(self._supervisor.agent):
            await self.update(None, {})
        assert self._supervisor.agent is not None
        return self._supervisor.agent.bound

    async def start(
        self, content: Content, if_busy: IfBusy, key: str | None = None, overrides: JsonObject | None = None
    ) -> str:
        return await self.starter.start(content, if_busy, key, overrides)

    async def compact(self, focus: str) -> str:
        return await self.starter.compact(focus)

    async def redo(self, task_id: str | None, content: Content | None) -> str:
        process, key = self._manager.process, self._context.key
        return await versions.redo(self.starter, self._supervisor, process, task_id, content, key)

    async def switch(self, task_id: str) -> None:
        await versions.switch(self.log, task_id)

    async def find(self, search: str, among: Collection[str] | None = None) -> Match:
        return await versions.find(self.log, search, among)

    async def stop(self, task_id: str | None) -> None:
        """Stop one task, or for None all. The reply so far is kept, also when another process is writing it."""
        if task_id is None:
            await self.log.refresh()
        elif not isinstance(await TaskWatcher(self._manager, self._supervisor).find(task_id), TaskState):
            return
        task_ids = [task_id] if task_id else list(self.log.tasks)
        elsewhere = (task for task in self.log.tasks.values() if task.id not in self._supervisor.runs)
        if self._manager.deltas and any(not (task.calls or task.is_queued) for task in elsewhere):
            await self._manager.deltas.fetch(self.id)
        await self._supervisor.stop(task_ids)

    async def clear(self) -> None:
        def decide() -> Events:
            if self.log.tasks:
                raise versions.overtaken(self.log)
            signals = [e.SignalUsed(signal=signal.seq) for signal in self.log.signals]
            return [
                *revocations(self.log.grants, self.calls.caller),
                *signals,
                *([e.SessionCleared()] if self.log.head else []),
            ]

        receipt = self._context.key and keyed_id("clear", self.id, self._context.key)
        if not await self.log.has_receipt(receipt):
            await self.stop(None)
            await self.log.commit(decide, receipt)

    async def branch(self, task_id: str | None) -> "LocalBackend":
        setup = await self.setup()
        holder = await self._store.row(notes.holder_of(self.id))
        branch_id = await self.copy(task_id, setup, self.log.user, notes_of=holder.notes_of if holder else None)
        branch = LocalBackend(self._manager, await self._manager.load(branch_id), self._policy, self._context)
        with suppress(RetinueError):  # as with any session, it then says what it lacks when it is sent a message
            branch.use(await self._policy.resolver.resolve(self.id, setup, None, {}))
        return branch

    async def copy(
        self,
        task_id: str | None,
        setup: Setup,
        user: str | None,
        edit: Callable[[e.StoredEvent], e.StoredEvent] = lambda event: event,
        notes_of: str | None = None,
    ) -> str:
        """Store the history up to a task as a new session of `user`, and return its id. `edit` changes its events."""
        await self.log.refresh()
        copy_id = keyed_id("ses", f"{self.id} {user}", self._context.key)
        events = list(map(edit, await (await TaskChain.of(self.log)).copy_for_branch(task_id, copy_id)))
        last = next(
            (each.task_id for each in reversed(events) if each.type == "task.started" and not each.parent_call_id), None
        )
        agent, origin = (await self.info()).agent, self._context.origin
        await self._store.add_session(
            copy_id,
            agent,
            setup.to_json(),
            None,
            events,
            user=user,
            origin=origin,
            notes_of=notes_of,
            branched_from=self.id,
            branched_at=last,
        )
        return copy_id

    async def rename(self, title: str) -> None:
        if not await self._store.rename(self.id, checked_title(title)):
            raise NotFound(f"Session {self.id} has been deleted.")

    async def rate(self, task_id: str, given: Feedback | None) -> None:
        if given and len(given.note) > limits.FEEDBACK_CHARS:
            raise UsageError(f"A note can have up to {limits.FEEDBACK_CHARS:,} characters.")
        change = feedback.rate(self._store, self.id, task_id, given)
        if await self._store.change(change, topic=None, scrub=given is None) == [0]:
            await self.check_task(task_id)
            if given:
                raise UsageError("Only the answer to a person's message takes feedback, and not a sub-agent's.")

    async def delete(self) -> None:
        await self._store.delete(self.id)
        self._policy.resolver.remember(self.id, None)
        self._supervisor.give_up(NotFound(f"Session {self.id} has been deleted."))
        await self._manager.process.files.erase_orphans()

    def follow(
        self, task_id: str | None, after: int, wait: bool, attended: Collection[str] = ()
    ) -> AsyncGenerator[e.Event, None]:
        return TaskWatcher(self._manager, self._supervisor, attended).follow(task_id, after, wait)

    async def outcome(
        self, task_id: str, asked: Collection[str] | None, until: datetime | None = None, attended: Collection[str] = ()
    ) -> Result:
        watcher = TaskWatcher(self._manager, self._supervisor, attended)
        return await watcher.outcome(task_id, asked, until, self._current_agent)

    async def position(self) -> tuple[int, int]:
        """The seq before the oldest unfinished task, and the last seq. With no such task they are the same."""
        await self.log.refresh()
        return min((task.first_seq - 1 for task in self.log.tasks.values()), default=self.log.seq), self.log.seq

    async def check_task(self, task_id: str) -> None:
        """Raise `NotFound` for an unknown task now, which a stream would do only once it has begun."""
        await self._store.read(queries.task_span, self.id, task_id)

    async def pending(self) -> list[e.ToolWaiting]:
        await self.log.refresh()
        return [request for task in self.log.tasks.values() for request in task.requests(now())]

    async def events(self, after: int, limit: int | None) -> list[e.StoredEvent]:
        if limit is not None and limit < 1:
            raise UsageError(f"limit must be at least 1, not {limit}.")
        return await self._store.read(queries.events_after, self.id, after, limit)

    async def history(self, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        return await self._store.read(history.events_after, self.id, after, limit)

    async def latest(self, count: int, skip: int = 0) -> list[e.StoredEvent]:
        """The events of the conversation's last `count` tasks, once `skip` are taken off its end."""
        return await self._store.read(history.of_latest, self.id, count, skip)

    async def steps(self, task_id: str, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        return await self._store.read(history.steps_after, self.id, task_id, after, limit)

    async def tasks(self, after: int = 0, limit: int | None = None) -> list[TaskInfo]:
        return await self._store.read(queries.task_list, self.id, after, limit)

    async def turns(self, limit: int, cursor: str | None) -> Page[Turn]:
        return await self._store.read(turns.page, self.id, checked_limit(limit), cursor)

    async def state(self) -> JsonObject:
        await self.log.refresh()
        past, setup, agent = await past_of(self.log, self.log.head), await self.setup(), self._supervisor.agent
        start = agent.bound.definition.state if agent else (setup.base | setup.ref.changes).get("state")
        return deepcopy(merged_state(start, past.state))

    async def info(self) -> SessionInfo:
        return await self._store.read(listing.session_info, self.id, self._manager.owners.is_alive)

    async def setup(self) -> Setup:
        return Setup.from_json(await self._store.read(queries.setup, self.id))

    async def settings(self) -> SessionSettings:
        return await self._policy.resolver.describe(await self.setup())


async def create_session(
    manager: SessionManager,
    policy: Policy,
    context: RequestContext,
    session_id: str,
    agent: Any,
    changes: dict[str, Any],
    *,
    title: str | None = None,
    completion: JsonObject | None = None,
    memory: bool | str | None = None,
) -> LocalBackend | None:
    """Store a new session. Returns None, and changes nothing, if its id or its `completion` is taken."""
    title = None if title is None else checked_title(title)
    resolved, time = await policy.resolver.resolve(session_id, None, agent, changes), now().timestamp()
    name, setup = resolved.bound.definition.name, resolved.setup.to_json()
    if not await manager.store.add_session(
        session_id,
        name,
        setup,
        title,
        user=context.user,
        origin=context.origin,
        time=time,
        completion=completion,
        notes_of=scopes.notes_of(memory),
    ):
        return None
    supervisor = manager.add(session_id, queries.Snapshot.of_new_session(context.user, time))
    if context.origin:
        manager.touch(supervisor)
    backend = LocalBackend(manager, supervisor, policy, context)
    backend.use(resolved)
    return backend


def checked_limit(limit: int) -> int:
    if not 1 <= limit <= limits.PAGE_ITEMS:
        raise UsageError(f"limit must be from 1 to {limits.PAGE_ITEMS}, not {limit}.")
    return limit


def checked_title(title: str) -> str:
    if not isinstance(title, str) or not title.strip() or len(title) > limits.TITLE_CHARS:
        raise UsageError(f"A title must be text of 1 to {limits.TITLE_CHARS} characters.")
    return title
