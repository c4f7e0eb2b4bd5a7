"""Placement in a cluster: a server's task runs only on the node that Temporal has given its session to."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from retinue.cluster.lease import Lease
from retinue.core.events import StoredEvent, ToolStarted
from retinue.runtime.sessions.placement import LocalPlacement, Orphan
from retinue.runtime.state.log import Log
from retinue.runtime.state.task import TaskState
from retinue.store.owners import Owners
from retinue.store.reads import queries
from retinue.store.rows import is_served
from retinue.store.store import Store


class TemporalPlacement:
    """Tracks which sessions this node has been given. The terminal's tasks are placed as they are on one machine."""

    def __init__(self, owners: Owners, wake: Callable[[str], None]) -> None:
        self.wake = wake
        """Asks Temporal to place a session on some node."""
        self._owners = owners
        self._local = LocalPlacement(owners)
        self._leases: dict[Log, Lease] = {}

    @contextmanager
    def placed(self, log: Log, lease: Lease) -> Iterator[None]:
        """Let a session's tasks run here during the block. Those that outlast it start no more calls."""
        self._leases[log], log.may_append = lease, partial(self._may_append, log)
        try:
            yield
        finally:
            self._end(log, lease)

    def is_latest(self, log: Log, lease: Lease) -> bool:
        """Whether this node knows of no later placement."""
        return self._leases.get(log) is lease

    def _end(self, log: Log, lease: Lease) -> None:
        if self.is_latest(log, lease):
            del self._leases[log]

    def on_renewal(self, lease: Lease) -> None:
        """Wake the calls that wait for a lease which is held again."""
        for log in [log for log, each in self._leases.items() if each is lease]:
            log.wake()

    def may_run(self, log: Log, task: TaskState, *, has_agent: bool) -> bool:
        return not task.is_served or (has_agent and log in self._leases)

    def may_act(self, log: Log, task: TaskState) -> bool:
        return not task.is_served or ((lease := self._leases.get(log)) is not None and lease.is_held)

    def _may_append(self, log: Log, events: Sequence[StoredEvent]) -> bool:
        """A start that is recorded after the lease has run out would most likely be cut off before it ran."""
        starting = (log.tasks.get(event.task_id) for event in events if isinstance(event, ToolStarted))
        return all(self.may_act(log, task) for task in starting if task)

    async def orphans(self, log: Log, due: Callable[[], list[TaskState]]) -> AsyncIterator[Orphan]:
        for task in due():
            epoch, lease = task.epoch, self._leases.get(log)
            if not (task.is_served and lease and lease.is_held):
                continue
            # Temporal has found its owner gone, or done with it. Only the latest placement may act on that.
            match await log.store.claim(log.root_id, lease.placed_at, task.id):
                case "stale":
                    self._end(log, lease)
                    log.wake()
                case "fresh":
                    task.owned_epoch = 1
                    log.on_change()
                case "owned":
                    owner = (await log.store.read(queries.owners, log.root_id)).get(task.id, (None, 0))[0]
                    yield Orphan(task, epoch, has_crashed=await self._has_crashed(owner))
        async for orphan in self._local.orphans(log, lambda: [task for task in due() if not task.is_served]):
            yield orphan

    async def _has_crashed(self, owner: str | None) -> bool:
        """A node that still responds has only lost its lease, which is no fault of the task."""
        return owner is not None and owner != self._owners.me and not await self._owners.responds(owner)

    def may_adopt(self, task: TaskState) -> bool:
        return True  # its caller may be connected to another node

    def may_park(self, log: Log) -> bool:
        return False

    async def unfinished(self, store: Store) -> list[tuple[str, str | None]]:
        return []  # Temporal hands them out

    def on_commit(self, log: Log, events: Sequence[StoredEvent]) -> None:
        if log not in self._leases and (log.tasks or any(map(is_served, events))):
            self.wake(log.root_id)
