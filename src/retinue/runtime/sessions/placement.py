"""Placement decides which process runs a task. This is the interface and its local form; `cluster` has Temporal's."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import NamedTuple, Protocol

from retinue.core.events import StoredEvent
from retinue.runtime.state.log import Log
from retinue.runtime.state.task import TaskState
from retinue.store.owners import Owners
from retinue.store.reads import queries
from retinue.store.store import Store


class Orphan(NamedTuple):
    """A task whose owner at `epoch` has gone."""

    task: TaskState
    epoch: int
    has_crashed: bool


class Placement(Protocol):
    """Says which tasks this process may run, and when it may take one over."""

    def may_run(self, log: Log, task: TaskState, *, has_agent: bool) -> bool:
        """Whether the task may run here now. `has_agent` says that its own agent has been loaded here."""

    def may_act(self, log: Log, task: TaskState) -> bool:
        """Whether a task that runs here may start a call now. The log is woken when that becomes so."""

    def orphans(self, log: Log, due: Callable[[], list[TaskState]]) -> AsyncIterator[Orphan]:
        """Those of the `due` tasks, which are not this process's, that it should take over."""

    def may_adopt(self, task: TaskState) -> bool:
        """Whether this server should load the agent of a task that another one began."""

    def may_park(self, log: Log) -> bool:
        """Whether a waiting session may leave memory, for this process to load it again later."""

    async def unfinished(self, store: Store) -> list[tuple[str, str | None]]:
        """The sessions that a server must look after by itself, each with the owner of an unfinished task."""

    def on_commit(self, log: Log, events: Sequence[StoredEvent]) -> None:
        """Called with what this process has committed."""


class LocalPlacement:
    """A task runs in the process that began it. If that one dies, whichever has the task's agent takes it over."""

    def __init__(self, owners: Owners) -> None:
        self._owners = owners

    def may_run(self, log: Log, task: TaskState, *, has_agent: bool) -> bool:
        return True

    def may_act(self, log: Log, task: TaskState) -> bool:
        return True

    async def orphans(self, log: Log, due: Callable[[], list[TaskState]]) -> AsyncIterator[Orphan]:
        owners = await log.store.read(queries.owners, log.root_id) if due() else {}
        for task in due():
            owner, epoch = owners.get(task.id, (None, 0))
            is_ours = owner == self._owners.me
            if epoch == task.epoch and (is_ours or not await self._owners.lives(owner)):
                yield Orphan(task, epoch, has_crashed=owner is not None and not is_ours)

    def may_adopt(self, task: TaskState) -> bool:
        return task.outlives_its_caller

    def may_park(self, log: Log) -> bool:
        return all(task.is_served and task.outlives_its_caller for task in log.root_tasks())

    async def unfinished(self, store: Store) -> list[tuple[str, str | None]]:
        return await store.read(queries.served_sessions)

    def on_commit(self, log: Log, events: Sequence[StoredEvent]) -> None:
        pass
