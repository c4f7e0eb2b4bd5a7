"""The session manager: loads, caches and resumes the sessions of this process, and drains them at a shutdown."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from retinue.core.errors import Closed, Forbidden, NotFound, RetinueError
from retinue.core.events import StoredEvent
from retinue.core.ids import root_of
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.process import ProcessState
from retinue.runtime.sessions.cache import SessionCache
from retinue.runtime.sessions.delta_relay import DeltaRelay
from retinue.runtime.sessions.placement import LocalPlacement, Placement
from retinue.runtime.sessions.recovery import Accounts, load_agent, stop_abandoned
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.state.log import Log
from retinue.runtime.state.task import TaskState
from retinue.store.database import OTHER, SETTINGS, DatabaseUnavailable
from retinue.store.reads import queries
from retinue.store.store import Store

logger = logging.getLogger("retinue")
_CLEAN_UP_SECONDS = 2
_RETRY_SECONDS = 0.5
_ROUND_SECONDS = 5.0


class SessionManager:
    """Owns the sessions of one process. Each has at most one `Supervisor`, which follows other processes' commits."""

    def __init__(self, store: Store, process: ProcessState) -> None:
        self.store = store
        self.owners = owners = process.owners
        self.process = process
        self.cache = SessionCache()
        self.placement: Placement = LocalPlacement(owners)
        """A cluster's node puts its own here, before any session is loaded."""
        self.deltas = DeltaRelay(owners.messenger, self._log_of) if owners.messenger else None
        self.on_commit: list[Callable[[Log, Sequence[StoredEvent]], None]] = []
        """Called with what this process has committed, just before the log takes it in."""
        self.on_finish: list[Callable[[Log, TaskState, BoundAgent], None]] = []
        """Called as a root task of this process finishes."""
        self.on_outside_change: list[Callable[[], None]] = []
        """Called when another process may have changed anything but a log."""
        self.outside_edits = 0
        """It grows soon after another process may have changed users, agents or settings."""
        self.watchers = 0
        """How many wait on a log, or hold a cache that another process's commit must empty."""
        self._outside_changes = 0
        self._is_open = True
        self._is_catching_up = False
        self._behind: set[str] = set()
        self._loading: dict[str, bool] = {}
        """The sessions that are being read, each with whether it has changed meanwhile."""
        store.listener.on_change, store.listener.on_return = self._on_outside_change, self._on_reconnect
        if self.deltas:
            store.listener.on_message = self.deltas.receive
            self.deltas.announce()
        # A server always has workers of its own, so this is only ever a program or a terminal with one task.
        store.commit_inline(lambda: len(process.workers) <= 1)
        store.poll_only(lambda: not self.deltas and bool(self.watchers or self.cache.busy or process.workers))

    def find(self, session_id: str) -> Supervisor | None:
        """The session, if it is in memory. It may be a moment behind other processes."""
        return self.cache.open.get(session_id)

    def _log_of(self, session_id: str) -> Log | None:
        return supervisor.log if (supervisor := self.find(session_id)) else None

    def add(self, session_id: str, snapshot: queries.Snapshot) -> Supervisor:
        """Hold a session in memory, in place of a deleted one that had its id."""
        if known := self.find(session_id):
            if known.log.created_at < snapshot.created_at:
                known.give_up(queries.no_session(session_id))
            if not known.is_deleted:
                return known
        log = Log(self.store, session_id, snapshot)
        supervisor = self.cache.open[session_id] = Supervisor(log, self.process, self.placement, self.cache.update)
        log.on_commit, log.on_finish = partial(self._committed, log), partial(self._finished, supervisor)
        log.on_text = self.deltas.on_text if self.deltas else None
        return supervisor

    async def load(self, session_id: str) -> Supervisor:
        """The session as the database has it now."""
        if (supervisor := self.find(session_id)) and not supervisor.is_deleted:
            try:
                await supervisor.log.refresh()
                return supervisor
            except NotFound as error:  # a new session may have its id by now
                supervisor.give_up(error)
        # Only PostgreSQL, which also carries deltas, tells of each change.
        self._loading[session_id] = session_id in self._loading or self.deltas is None
        try:
            snapshot = await self.store.read(queries.snapshot, session_id)
        finally:
            is_overtaken = self._loading.pop(session_id, True) or session_id in self.cache.open
        supervisor = self.add(session_id, snapshot)
        if is_overtaken:
            await supervisor.log.refresh()
        return supervisor

    async def open(self, session_id: str, accounts: Accounts) -> Supervisor:
        """A server's session, from memory if it is there, with its unfinished tasks resumed."""
        if self.process.draining:
            raise Closed
        supervisor = self.find(session_id)
        if supervisor is None or supervisor.is_deleted:
            supervisor = await self.load(session_id)
        if self.cache.mark_due(session_id):  # so that if it can't be resumed now, each round tries again
            supervisor.schedule()
        if not all(map(supervisor.agent_of, supervisor.log.tasks)):
            await self.resume(supervisor, accounts)
        return supervisor

    def touch(self, supervisor: Supervisor) -> None:
        """Keep a session in memory for a while, since it was just used."""
        self.cache.touch(supervisor, self.placement)

    async def resume(self, supervisor: Supervisor, accounts: Accounts) -> bool:
        """Load the agents of a session's served tasks, which lets them run. False if one can't be loaded yet."""
        await stop_abandoned(supervisor, self.owners)
        log, missing = supervisor.log, supervisor.tasks_without_agent()
        tasks = [t for t in log.root_tasks() if t.id in missing and not t.is_mine and self.placement.may_adopt(t)]
        return all([await load_agent(supervisor, t, accounts.resolver(log.user), self.process.mask) for t in tasks])

    async def serve(self, accounts: Accounts) -> None:
        """Until cancelled, resume the tasks that servers began, park those that only wait, and retry after faults."""
        seen = None
        while True:
            # The search is skipped while nothing can have changed, so that an idle server stays idle.
            generation = accounts.generation() + self._outside_changes
            with suppress(RetinueError):  # a broken database shows at the next write
                seen = generation if generation == seen or await self._resume_all(accounts) else None
            self.cache.park_waiting(self.placement)
            with suppress(RetinueError):
                await self._unpark(self.cache.due(), accounts)
            self._retry_faults()
            await asyncio.sleep(_ROUND_SECONDS)

    async def _resume_all(self, accounts: Accounts) -> bool:
        """Resume the served tasks that have no living owner. Returns True if all of them are now this server's."""
        unfinished, parked, is_settled = await self.placement.unfinished(self.store), self.cache.parked, True
        living = {owner for owner in {owner for _, owner in unfinished} if await self.owners.lives(owner)}
        for session_id, owner in unfinished:
            if session_id in parked:
                continue
            if owner in living:
                is_settled &= owner == self.owners.me
            else:
                with suppress(RetinueError):  # deleted meanwhile
                    is_settled &= await self.resume(supervisor := await self.load(session_id), accounts)
                    self.cache.park(supervisor, self.placement)
        if seqs := {key: each.seq for key, each in parked.items()}:
            last_seqs = await self.store.read(queries.last_seqs, list(seqs))
            await self._unpark([key for key, seq in seqs.items() if last_seqs.get(key) != seq], accounts)
        await self.stop_disabled_users(accounts)
        return is_settled

    async def _unpark(self, session_ids: Iterable[str], accounts: Accounts) -> None:
        for session_id in session_ids:
            try:
                await (await self.open(session_id, accounts)).log.refresh()
            except NotFound:
                self.mark_deleted(session_id)

    def mark_deleted(self, session_id: str) -> None:
        """Stop working on a session that has been deleted from the database."""
        if supervisor := self.find(session_id):
            supervisor.give_up(queries.no_session(session_id))
        self.cache.forget(session_id)

    async def stop_disabled_users(self, accounts: Accounts) -> None:
        """Stop the unfinished tasks of every user who has been disabled, and those whose agent has been withdrawn."""
        for user in {each.user for each in self.cache.parked.values()}:
            if await accounts.is_disabled(user):
                await self._unpark([key for key, each in self.cache.parked.items() if each.user == user], accounts)
        for supervisor in list(self.cache.busy):
            if await accounts.is_disabled(supervisor.log.user):
                await supervisor.stop(list(supervisor.log.tasks))
            elif withdrawn := [t.id for t in supervisor.log.root_tasks() if await _is_withdrawn(supervisor, t)]:
                await supervisor.stop(withdrawn)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Have the store look for other processes' commits during the block, which an idle one doesn't."""
        self.watchers += 1
        self.store.wake()
        try:
            yield
        finally:
            self.watchers -= 1

    def _committed(self, log: Log, events: Sequence[StoredEvent]) -> None:
        for observe in self.on_commit:
            try:
                observe(log, events)
            except Exception:  # the log must take the events in all the same
                logger.exception("Session %s: a commit could not be measured", log.root_id)
        self.placement.on_commit(log, events)

    def _finished(self, supervisor: Supervisor, task: TaskState) -> None:
        if task.is_mine and (agent := supervisor.agent_of(task.id)):
            for callback in self.on_finish:
                callback(supervisor.log, task, agent)

    def _retry_faults(self) -> None:
        for supervisor in list(self.cache.busy):
            if supervisor.fault:
                supervisor.retry()

    def _on_reconnect(self) -> None:
        self._retry_faults()
        if self.deltas:
            self.deltas.resubscribe()

    def _on_outside_change(self, topics: Collection[str] | None) -> None:
        """Catch up with another process's commit. `topics` holds the ids of its sessions, if they are known."""
        self._outside_changes += 1
        self.outside_edits += topics is None or SETTINGS in topics
        if topics is None or SETTINGS in topics or OTHER in topics:
            for callback in self.on_outside_change:
                callback()
        self._loading.update((each, True) for each in list(self._loading) if topics is None or each in topics)
        self._behind.update(self.cache.open if topics is None else filter(self.cache.open.__contains__, topics))
        if self._behind and not self._is_catching_up and self._is_open:
            self._is_catching_up = True
            self.process.spawn(self._catch_up())

    async def _catch_up(self) -> None:
        try:
            while self._behind:
                behind, self._behind = self._behind, set()
                try:
                    await self._refresh_all({each: found for each in behind if (found := self.find(each))})
                except DatabaseUnavailable:  # no other notice of these may come
                    self._behind |= behind
                    await asyncio.sleep(_RETRY_SECONDS)
        except RetinueError:
            pass  # a broken database shows at the next write
        finally:
            self._is_catching_up = False

    async def _refresh_all(self, supervisors: dict[str, Supervisor]) -> None:
        if len(supervisors) > 1:
            last_seqs = await self.store.read(queries.last_seqs, list(supervisors))
            supervisors = {key: each for key, each in supervisors.items() if last_seqs.get(key) != each.log.seq}
        await asyncio.gather(*map(_refresh, supervisors.values()))

    async def stop_running(self) -> None:
        """Stop the tasks that are at work here, and those queued behind them."""
        for supervisor in list(self.cache.open.values()):
            if supervisor.runs:
                queued = [task.id for task in supervisor.log.tasks.values() if task.is_queued]
                with suppress(RetinueError):
                    await supervisor.stop([*map(root_of, supervisor.runs), *queued])

    async def drain(self, seconds: float) -> None:
        """Drop model calls, give running tools time to end, and leave the tasks for the next start."""
        self.process.draining = True
        if not self._is_open:
            return
        runs = [run for supervisor in self.cache.open.values() for run in supervisor.runs.values()]
        for run, worker in runs:
            run.context.log.wake()
            if run.is_interruptible:
                worker.cancel()
        try:
            if runs:
                await asyncio.wait([worker for _, worker in runs], timeout=seconds)
        finally:
            await self._close()

    async def _close(self) -> None:
        self._is_open = False
        if self.deltas:
            self.deltas.close()
        for supervisor in list(self.cache.open.values()):
            supervisor.give_up(Closed())
        for worker in self.process.workers:
            worker.cancel()
        if self.process.workers:
            await asyncio.wait(self.process.workers, timeout=_CLEAN_UP_SECONDS)
        self.process.executions.close()
        if self.cache.busy or self.cache.parked:
            with suppress(RetinueError):  # then the next owner counts a crash, and carries on all the same
                await self.store.release_tasks()


async def _is_withdrawn(supervisor: Supervisor, task: TaskState) -> bool:
    try:
        if agent := supervisor.agent_of(task.id):
            await agent.resources.check_access()
    except Forbidden:
        return True
    return False


async def _refresh(supervisor: Supervisor) -> None:
    try:
        await supervisor.log.refresh()
    except DatabaseUnavailable:
        raise  # giving up would cut running tools off
    except RetinueError as error:
        supervisor.give_up(error)
