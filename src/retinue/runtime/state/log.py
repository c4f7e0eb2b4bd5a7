"""A session's log as this process knows it.

Every change is a compare-and-set on the log's end: decide from the state, append, and if another process got
there first, catch up and decide again. So approvals, claims, stops and takeovers never act on stale knowledge.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.content import size_of
from retinue.core.ids import now, parent_of, root_of
from retinue.runtime.state.doubts import Doubts
from retinue.runtime.state.drafts import Draft
from retinue.runtime.state.grants import Grants
from retinue.runtime.state.lost_answers import stored_since
from retinue.runtime.state.signals import Signals
from retinue.runtime.state.task import TaskState
from retinue.store.database import AnswerLost
from retinue.store.owners import UNPLACED
from retinue.store.reads import queries
from retinue.store.store import Store

Decide = Callable[[], Sequence[e.StoredEvent]]
_RECENT_EVENTS = 256
_TURN_EVENTS = (e.AssistantMessage, e.ToolStarted, e.ToolResult)


def chars_in(event: e.StoredEvent) -> int:
    if isinstance(event, e.HistoryGiven):
        return sum(map(chars_in, event.events))
    return size_of(getattr(event, "content", None) or getattr(event, "text", ""))


def _is_routine_step(event: e.StoredEvent) -> bool:
    return isinstance(event, e.ToolStarted | e.ToolResult) and event.step is not None


class Log:
    """One session's log in memory: its unfinished tasks, doubts, grants, kept signals and latest events."""

    is_dry_run = False
    fixed_dates: dict[str, str | None] | None = None
    """In a dry run, the `date` and `today` that its tasks pin."""

    def __init__(self, store: Store, root_id: str, snapshot: queries.Snapshot) -> None:
        self.store = store
        self.root_id = root_id
        self.user = snapshot.user
        """Whose session it is, on a server."""
        self.created_at = snapshot.created_at
        """It tells this session from a later one with the same id, which a repeated idempotency key can create."""
        self.seq = 0
        self.head: str | None = None
        """The task that the next message follows."""
        self.tasks: dict[str, TaskState] = {}
        """The unfinished ones, oldest first, with those of sub-agents."""
        self.size = 0
        """Roughly how many characters of messages and results this process has loaded for it."""
        self.doubts = Doubts()
        self.grants = Grants()
        self.signals = Signals()
        self.usage = snapshot.usage
        self.seconds = snapshot.seconds
        """With `usage`, the total of the finished tasks."""
        self.progress: dict[str, Draft] = {}
        """By call. It outlasts the call's result a little, for readers that lag."""
        self.on_change: Callable[[], None] = lambda: None
        self.on_finish: Callable[[TaskState], None] = lambda task: None
        self.on_commit: Callable[[Sequence[e.StoredEvent]], None] = lambda events: None
        self.on_text: Callable[[str], None] | None = None
        self.may_append: Callable[[Sequence[e.StoredEvent]], bool] | None = None
        """In a cluster, a last check of a run's events, which may have queued for long. Any thread may call it."""
        self._recent: deque[e.StoredEvent] = deque()
        self._lock = asyncio.Lock()
        self._changed = asyncio.Event()
        self._stepped = asyncio.Event()
        self._output = asyncio.Event()
        for event in snapshot.events:
            self._fold(event)
        self.seq, self.head = snapshot.last_seq, snapshot.head

    async def commit(self, decide: Decide, key: str | None = None, *, by_run: bool = False) -> bool:
        """Append what `decide` returns, all or nothing; False if that was nothing.

        `decide` may be called again, so it must change nothing itself. `key` is stored with the events. `by_run` says
        that the run of their task commits them.
        """
        async with self._lock:
            while events := decide():
                stamped = self._stamp(events)
                noted = [event for event in stamped if self.needs_follow_up(event)]
                check = partial(self.may_append, stamped) if self.may_append and by_run else None
                writing = self.store.append(
                    self.root_id, stamped, payer=self.user, key=key, to_follow_up=noted, only_if=check
                )
                if writing.done():
                    self._written(stamped, by_run, writing)
                else:  # the write goes on even if our caller is cancelled, and then it must still be taken in
                    writing.add_done_callback(partial(self._written, stamped, by_run))
                try:
                    if await asyncio.shield(writing):
                        return True
                except AnswerLost:
                    if stored := await stored_since(self.store, self.root_id, self.created_at, stamped, by_run=by_run):
                        self._take_in(stamped, by_run)
                        self._apply(stored)
                        self.notify()
                        return True
                await self.refresh()
        return False

    def needs_follow_up(self, event: e.StoredEvent) -> bool:
        """Whether a server sends a notice of this event, or ends a trigger's run with it. Ask before it is applied."""
        if isinstance(event, e.TaskFinished):
            task = self.tasks.get(event.task_id)
            return task is not None and task.parent is None and task.opening.origin == "trigger"
        is_wait = isinstance(event, e.ToolWaiting) and event.is_for_a_person
        if is_wait or (isinstance(event, e.ToolResult) and event.outcome_unknown):
            return (task := self.tasks.get(root_of(event.task_id))) is not None and task.is_served
        return False

    def _stamp(self, events: Sequence[e.StoredEvent]) -> list[e.StoredEvent]:
        time, stamped = now(), []
        for seq, event in enumerate(events, self.seq + 1):
            task = self.tasks.get(event.task_id)
            session_id = event.session_id or (task.session_id if task else self.root_id)
            stamped.append(replace(event, seq=seq, time=time, session_id=session_id))
        return stamped

    def _written(self, events: list[e.StoredEvent], by_run: bool, writing: "asyncio.Future[bool]") -> None:
        if writing.exception() is None and writing.result():
            self._take_in(events, by_run)

    def _take_in(self, events: list[e.StoredEvent], by_run: bool) -> None:
        """Apply what this process has committed."""
        self.on_commit(events)
        self._apply(events)
        if by_run and all(map(_is_routine_step, events)):
            self._wake_runs()  # no task has begun, ended or come to wait, so nobody else need look
            return
        if by_run and len(self.tasks) == 1 and all(type(event) in _TURN_EVENTS for event in events):
            self.wake()  # the only task is running, so there is nothing to schedule
            return
        # Whoever starts or resumes a task owns it. A refresh may have taken these events in first.
        for event in events:
            task = self.tasks.get(event.task_id)
            if task and (event.seq == task.first_seq or event.type == "task.resumed"):
                task.owned_epoch = 0 if self.store.owner_of(event) == UNPLACED else getattr(event, "epoch", 1)
        self.notify()

    async def refresh(self) -> None:
        """Read and apply what other processes have appended."""
        if events := await self.store.read(queries.events_after, self.root_id, self.seq, None, self.created_at):
            self._apply(events)
            self.notify()

    def _apply(self, events: list[e.StoredEvent]) -> None:
        if not (new := [event for event in events if event.seq > self.seq]):
            return
        for event in new:
            self._fold(event)
            self._recent.append(event)
        self.seq = new[-1].seq
        while len(self._recent) > _RECENT_EVENTS:
            if isinstance(old := self._recent.popleft(), e.ToolResult):
                self.progress.pop(old.call_id, None)

    def notify(self) -> None:
        """Have the tasks scheduled again, and wake everyone who waits."""
        self.on_change()
        self.wake()

    def _fold(self, event: e.StoredEvent) -> None:
        self.size += chars_in(event)
        if event.lasting:
            self.doubts.apply(event)
            self.grants.apply(event)
            self.signals.apply(event)
            return
        if task := self.tasks.get(event.task_id):
            task.apply(event)
        elif isinstance(event, e.TaskQueued | e.TaskStarted):
            task = self._open(event)
        else:
            if isinstance(event, e.SessionCleared | e.SessionSwitched):
                self.head = getattr(event, "head", None)
            return
        for spender in task.lineage():
            spender.meter.count(event, is_at_work=not (spender.is_queued or spender.is_blocked(event.time or now())))
        if task.finished:
            del self.tasks[task.id]
            if task.parent is None:
                self.on_finish(task)
                self.usage += task.finished.usage
                self.seconds += task.finished.seconds

    def _open(self, opening: e.TaskQueued | e.TaskStarted) -> TaskState:
        parent = self.tasks.get(parent_of(opening.task_id))
        task = self.tasks[opening.task_id] = TaskState(opening, parent)
        if parent and isinstance(opening, e.TaskStarted) and opening.parent_call_id:
            parent.delegate(opening.parent_call_id, task)
        else:
            self.head = task.id
        return task

    async def has_receipt(self, key: str | None) -> bool:
        """Whether a commit was made with this key."""
        return key is not None and await self.store.read(queries.has_receipt, self.root_id, key)

    def has_seen(self, task_id: str) -> bool:
        """Whether this task is unfinished or has only just finished."""
        return task_id in self.tasks or any(event.task_id == task_id for event in self._recent)

    def root_tasks(self) -> list[TaskState]:
        return [task for task in self.tasks.values() if task.parent is None]

    async def events_after(self, seq: int) -> list[e.StoredEvent]:
        """The next page of events for a reader. One that has fallen far behind reads from the database."""
        behind = self.seq - seq
        if behind <= len(self._recent):
            return list(islice(self._recent, len(self._recent) - behind, None))
        limit = min(behind, _RECENT_EVENTS)
        return await self.store.read(queries.events_after, self.root_id, seq, limit, self.created_at)

    def ahead_of(self, task: TaskState) -> list[TaskState]:
        """The unfinished tasks that a queued one waits for."""
        if not task.is_queued:
            return []
        return [other for other in self.root_tasks() if other.first_seq < task.first_seq]

    def announce(self) -> None:
        """Wake the readers of deltas only."""
        if self.on_text:
            self.on_text(self.root_id)
        self._output.set()
        self._output.clear()

    def wake(self) -> None:
        """Wake everyone who waits on this log."""
        self._changed.set()
        self._changed.clear()
        self._wake_runs()

    def _wake_runs(self) -> None:
        self._stepped.set()
        self._stepped.clear()
        self._output.set()
        self._output.clear()

    async def changed(self, *, until: datetime | None = None, every_step: bool = False) -> None:
        """Wait for a commit. A workflow's starts and results of steps count only with `every_step`."""
        change = self._stepped if every_step else self._changed
        if until is None:
            await change.wait()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout((until - now()).total_seconds()):
                await change.wait()

    async def next_output(self) -> None:
        """Wait for an event or a delta."""
        await self._output.wait()
