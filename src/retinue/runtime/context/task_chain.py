"""The chain of tasks, in which each names the one that it follows. History, edits and branches walk along it."""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from typing import get_args

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.errors import Conflict, NotFound
from retinue.core.ids import now, parent_of, root_of
from retinue.core.types.sdk import TaskInfo
from retinue.core.usage import Usage
from retinue.runtime.context.history import given_past, past_of
from retinue.runtime.context.subagent_history import earlier_turns
from retinue.runtime.state.doubts import forgotten
from retinue.runtime.state.log import Log
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.transcript import Past, Transcript
from retinue.store.reads import queries


class TaskChain:
    """A session's tasks at one moment."""

    def __init__(self, log: Log, tasks: list[TaskInfo], head: str | None, before: str | None = None) -> None:
        self._log = log
        self._tasks = {task.id: task for task in tasks}
        self.head = head
        self._before = before
        """The task that these follow, if earlier ones were left out."""

    @classmethod
    async def of(cls, log: Log) -> "TaskChain":
        return cls(log, *await log.store.read(queries.tasks_and_head, log.root_id))

    @classmethod
    async def since(cls, log: Log, task_id: str | None) -> "TaskChain":
        """Enough of the tasks to replace one, by default the last: none before it, if it is in the conversation."""
        tasks, head = await log.store.read(queries.tasks_since, log.root_id, task_id)
        follows, tip = {task.id: task.follows for task in tasks}, head
        while tip in follows and tip != tasks[0].id:
            tip = follows[tip]
        return cls(log, tasks, head, tasks[0].follows) if tasks and tip == tasks[0].id else await cls.of(log)

    def task(self, task_id: str) -> TaskInfo:
        if task_id not in self._tasks:
            raise NotFound(f"Session {self._log.root_id} has no task {task_id!r:.100}.")
        return self._tasks[task_id]

    def tasks(self) -> list[TaskInfo]:
        """Every version's, oldest first."""
        return list(self._tasks.values())

    def up_to(self, tip: str | None) -> list[TaskInfo]:
        """`tip` and all that it follows, oldest first."""
        chain = []
        while tip is not None and tip != self._before:
            chain.append(self.task(tip))
            tip = chain[-1].follows
        return chain[::-1]

    def latest_through(self, task_id: str) -> str:
        """The end of the version that a task is in: the head if that leads back to it, or else the latest that does."""
        after = [self.task(task_id).id]
        known = set(after)
        for task in self._tasks.values():
            if task.follows in known:
                known.add(task.id)
                after.append(task.id)
        return self.head if self.head and self.head in known else after[-1]

    def parting_from(self, task_id: str) -> str | None:
        """The conversation's first turn that isn't in the version of this task. None if the task is in it."""
        current, other = self.up_to(self.head), {task.id for task in self.up_to(task_id)}
        if any(task.id == task_id for task in current):
            return None
        return next((task.id for task in current if task.id not in other), self.head)

    async def events(self, tasks: Sequence[TaskInfo]) -> list[e.StoredEvent]:
        if not tasks:
            return []
        ids = {task.id for task in tasks}
        return await self._log.store.read(queries.task_events, self._log.root_id, ids, tasks[0].first_seq)

    async def rewound_writes(self, tip: str | None) -> list[e.ToolDoubted]:
        """The writes that a model forgets when its history ends at `tip` instead of the head."""
        kept = {task.id for task in self.up_to(tip)}
        dropped = await self.events([task for task in self.up_to(self.head) if task.id not in kept])
        writes = {event.call_id: event for event in dropped if isinstance(event, e.ToolStarted) and event.writes}
        ended = {event.call_id for event in dropped if isinstance(event, e.ToolResult) and not e.was_cut_off(event)}
        doubted = {doubt.call_id for doubt in self._log.doubts.doubts()}
        return [
            replace(
                forgotten(write, has_ended=write.call_id in ended),
                replaced_task=None if write.call_id in doubted else root_of(write.task_id),
            )
            for write in writes.values()
        ]

    async def turns_of(self, caller: TaskState, name: str, before: int) -> dict[str, Transcript]:
        """The tasks that the sub-agent of this name had finished for `caller`'s agent by the seq `before`."""
        *between, root = caller.lineage()
        events = (event for event in await self.events(self.up_to(root.id)) if event.seq < before)
        return earlier_turns(events, [*(task.opening.agent for task in reversed(between)), name])

    async def copy_for_branch(self, tip: str | None, session_id: str) -> list[e.StoredEvent]:
        """Make a branch's log. It is a copy, so that either session can be deleted for good without the other."""
        chain = self.up_to(tip or self.head)
        finished = list(takewhile(lambda task: task.status in get_args(e.FinalStatus), chain))
        if tip is not None and finished != chain:
            raise Conflict(f"Task {tip} has not finished. Wait for it or stop it, and then branch.")
        copied = [_as_copy(event) for event in await self.events(finished) if not event.lasting]
        rewound = await self.rewound_writes(finished[-1].id if finished else None)
        # The world is the same for both sessions, so the doubts go along. Grants do not.
        doubts = [
            replace(d, session_id=session_id, task_id="", time=now()) for d in (*self._log.doubts.doubts(), *rewound)
        ]
        return [
            replace(event, seq=seq, session_id=event.session_id if parent_of(event.task_id) else session_id)
            for seq, event in enumerate([*copied, *doubts], 1)
        ]


def _as_copy(event: e.StoredEvent) -> e.StoredEvent:
    """An event without its usage, which counts only in the session that spent it."""
    if isinstance(event, e.TaskFinished):
        return replace(event, usage=Usage(), seconds=0.0)
    return replace(event, usage=Usage()) if isinstance(event, e.Billed) else event


class HistoryCache:
    """What comes before a task. The latest task is remembered, so that a conversation doesn't reread its log."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._latest: tuple[TaskState, Past] | None = None

    async def before(self, task: TaskState) -> Past:
        follows, beside = task.opening.follows, _beside(task)
        if follows is None:
            return given_past(task.given)
        if task.parent:
            turns = await (await TaskChain.of(self._log)).turns_of(task.parent, task.opening.agent, task.first_seq)
            return reduce(lambda past, turn: turn.extend(past), turns.values(), Past())
        if self._latest and (self._latest[0] is task or (not beside and self._is_sibling(follows))):
            return self._latest[1]
        return await past_of(self._log, follows, beside) if beside else await self.after(follows)

    async def after(self, task_id: str | None) -> Past:
        """What a root task would inherit if it followed this one."""
        if self._latest and self._latest[0].id == task_id and self._latest[0].finished:
            return self._latest[0].transcript.extend(self._latest[1])
        return await past_of(self._log, task_id)

    def _is_sibling(self, follows: str) -> bool:
        """Whether the latest task followed the same one, as it does when it is edited or retried."""
        return self._latest is not None and self._latest[0].opening.follows == follows

    def remember(self, task: TaskState, past: Past) -> None:
        if task.parent is None and not _beside(task):
            self._latest = task, past


def _beside(task: TaskState) -> list[str]:
    return task.opening.beside if isinstance(task.opening, e.TaskStarted) else []
