"""What the parts of one run share."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core import limits
from retinue.core.json_text import JsonObject
from retinue.hooks.definition import HookContext, Point
from retinue.runtime.agent.bound_agent import BoundAgent, TaskTools
from retinue.runtime.loop.budgets import Budgets
from retinue.runtime.loop.truncation import truncated
from retinue.runtime.process import ProcessState
from retinue.runtime.state.log import Decide, Log
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.transcript import Past

logger = logging.getLogger("retinue")
working_on: ContextVar[tuple[str, str] | None] = ContextVar("working_on", default=None)
"""The session and the task, for whatever is logged during a run."""
_KEPT = "The retry failed, so the conversation keeps the earlier answer."


class Superseded(Exception):
    """Someone else has finished the task or taken it over."""


class _NoLease(Exception):
    """A commit would start a call, and the task may be about to move to another node."""


class RunContext:
    """A running task with its agent, tools and history. Every commit of the run goes through it."""

    agent: BoundAgent
    """Set, like `tools` and `past`, as the run begins."""

    def __init__(self, log: Log, task: TaskState, process: ProcessState, may_act: Callable[[], bool]) -> None:
        self.log = log
        self.task = task
        self.process = process
        self.may_act = may_act
        """False while a cluster's node can't be sure of its lease on the session."""
        self.budgets = Budgets(log, task)
        self.tools = TaskTools()
        self.past = Past()
        self.page_chars = limits.RESULT_CHARS_FOR_MODEL
        """How much of a result the model is sent at once."""
        self.failed_sub_tasks: Mapping[str, str] = {}
        """By a workflow's step, the task in which its sub-workflow last failed."""
        self.recalled: str | None = None
        """What the model is told of its memory, once that has been read."""
        self.has_notes = False
        self._epoch = task.epoch

    @property
    def is_superseded(self) -> bool:
        return self.task.finished is not None or self.task.epoch != self._epoch

    @property
    def state(self) -> JsonObject:
        return self.task.state_after(self.past)

    def hook_context(self, point: Point) -> HookContext:
        return self.agent.hook_context(point, self.log, task_id=self.task.id, model=self.task.model)

    async def commit(self, decide: Decide) -> None:
        """Append the events that `decide` returns. Raises `Superseded` if the task is no longer this run's."""

        def fenced() -> Sequence[e.StoredEvent]:
            if self.is_superseded:
                raise Superseded
            events = decide()
            if not self.may_act() and any(isinstance(event, e.ToolStarted) for event in events):
                raise _NoLease
            if not (events and (fallback := self._fallback(events[-1]))):
                return truncated(self.task, _with_last_warnings(events), self.page_chars)
            events = _with_last_warnings([*events[:-1], *self.warnings([_KEPT]), events[-1]])
            settled = self.log.doubts.after_switch(lambda doubt: doubt.task_id == self.task.id)
            return [*truncated(self.task, events, self.page_chars), *settled, e.SessionSwitched(head=fallback)]

        while True:
            try:
                await self.log.commit(fenced, by_run=True)
                return
            except _NoLease:
                await self.wait_for_lease()

    async def wait_for_lease(self) -> None:
        """Wait until calls may start again. Raises `Superseded` if the task has moved meanwhile."""
        logger.warning("Session %s: no call starts until Temporal renews this node's lease.", self.log.root_id)
        while not (self.may_act() or self.is_superseded):
            await self.log.changed()
        if self.is_superseded:
            raise Superseded

    def _fallback(self, last: e.StoredEvent) -> str | None:
        """The task to go back to, if this event ends a failed retry. One that has written or was steered stays."""
        task = self.task
        if not (
            isinstance(last, e.TaskFinished) and last.status == "failed" and last.task_id == self.log.head == task.id
        ):
            return None
        return None if task.writes or last.inputs else task.falls_back_to

    def warnings(self, messages: Iterable[str]) -> list[e.StoredEvent]:
        """The events for those of these warnings that the task has not given yet."""
        masked = dict.fromkeys(map(self.process.mask, messages))
        return [e.TaskWarning(task_id=self.task.id, message=text) for text in masked if text not in self.task.warnings]

    def loading(self, names: Iterable[str], toolsets: Sequence[str] = ()) -> list[e.StoredEvent]:
        """The event that shows the model these of its tools, if it changes anything."""
        known, added = self.tools.by_name, self.past.toolsets | self.task.transcript.toolsets
        specs = [known[name].spec for name in names if name in known and name not in self.task.tools]
        new = [name for name in toolsets if name not in added]
        return [e.ToolsLoaded(task_id=self.task.id, tools=specs, toolsets=new)] if specs or new else []

    async def add_toolsets(self, names: Sequence[str]) -> list[e.StoredEvent]:
        """Add toolsets to the task's tools, and return the events that say so."""
        if not names:
            return []
        added = await self.agent.extend(self.tools, names)
        if len(self.task.transcript.loaded.keys() | added) > limits.TOOLS_SHOWN or self.tools.is_lazy:
            added = ["search_tools"]
        return [*self.warnings(self.tools.problems), *self.loading(added, names)]


def _with_last_warnings(events: Sequence[e.StoredEvent]) -> Sequence[e.StoredEvent]:
    """Add to a `task.finished` the warnings that share its commit, since it lists them all."""
    if not (events and isinstance(end := events[-1], e.TaskFinished)):
        return events
    last = [event.message for event in events if isinstance(event, e.TaskWarning) and event.task_id == end.task_id]
    return [*events[:-1], replace(end, warnings=[*end.warnings, *last])] if last else events
