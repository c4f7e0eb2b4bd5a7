"""Decides when one session's tasks run in this process."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from datetime import datetime
from functools import partial

from retinue.core import events as e
from retinue.core.errors import NotFound, RetinueError
from retinue.core.ids import now, root_of
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.agent.resolver import ResolvedAgent
from retinue.runtime.context.task_chain import HistoryCache
from retinue.runtime.loop.run_context import RunContext, Superseded
from retinue.runtime.loop.task_run import TaskRun
from retinue.runtime.process import ProcessState
from retinue.runtime.sessions.placement import Orphan, Placement
from retinue.runtime.state.log import Log
from retinue.runtime.state.outcomes import stop_task
from retinue.runtime.state.task import TaskState
from retinue.store.database import DatabaseUnavailable

_LIVENESS_SECONDS = 0.25


class Supervisor:
    """Enters the loop for each task of a session that can move, and takes over those whose process has died.

    `schedule` runs after every change to the log. `on_update` is then told, so that the session can stay in memory.
    """

    def __init__(
        self, log: Log, process: ProcessState, placement: Placement, on_update: Callable[["Supervisor"], None]
    ) -> None:
        self.log = log
        self.history = HistoryCache(log)
        self.agent: ResolvedAgent | None = None
        """The session's agent. Without one, this process only watches the session."""
        self.agent_lock = asyncio.Lock()
        self.runs: dict[str, tuple[TaskRun, asyncio.Task[None]]] = {}
        self.fault: Exception | None = None
        """Why nothing can move at present."""
        self.is_deleted = False
        self.stranded: set[str] = set()
        """Tasks that are due, but have no living owner and can't run here."""
        self._process = process
        self._placement = placement
        self._on_update = on_update
        self._task_agents: dict[str, BoundAgent] = {}
        self._variables: dict[str, Context] = {}
        self._starting: set[str] = set()
        self._stopping: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._owner_check: asyncio.Task[None] | None = None
        log.on_change = self.schedule

    @property
    def has_agent(self) -> bool:
        return bool(self.agent or self._task_agents)

    def agent_of(self, task_id: str) -> BoundAgent | None:
        """The agent of a task's root. The session's stands in only if the task began with the same setup."""
        root, own = self.log.tasks.get(root_id := root_of(task_id)), self.agent.bound if self.agent else None
        is_other = root and own and root.opening.setup not in (None, own.setup_id)
        return self._task_agents.get(root_id, None if is_other else own)

    def variables_of(self, task_id: str) -> Context:
        """The context variables of whoever sent a task's message, or none if that was in another process.

        Without them, a run would get those of whoever woke it, such as an approver.
        """
        return self._variables.get(root_of(task_id), Context()).copy()

    def set_task_agent(self, task_id: str, agent: BoundAgent) -> None:
        self._task_agents[task_id] = agent
        self.retry()

    def tasks_without_agent(self) -> set[str]:
        """The tasks that a server began, and whose own agents have not been loaded here."""
        return {task.id for task in self.log.root_tasks() if task.is_served and task.id not in self._task_agents}

    def count_unfinished(self) -> int:
        """How many root tasks count towards their user's limit in this process."""
        return len(self._starting.union(task.id for task in self.log.root_tasks() if self.has_agent))

    def has_served_work(self) -> bool:
        """Whether a task runs here, or a server's task is about to."""
        if self._process.draining or self.is_deleted:
            return bool(self.runs)
        return bool(self.runs or self._stopping or any(task.is_served for task in self._runnable()))

    def idle_until(self) -> datetime | None:
        """If its tasks only wait, and for no client, the first deadline. Otherwise None."""
        if self.runs or self.fault or self._starting or self._stopping or self._owner_check or self._runnable():
            return None
        tasks = self.log.tasks.values()
        waits = [call.wait for task in tasks for call in task.current_calls() if call.id not in task.sub_tasks]
        if not all(wait and not wait.kind.is_for_a_client for wait in waits):
            return None
        return min((deadline for task in tasks if (deadline := task.next_deadline())), default=None)

    @contextmanager
    def starting(self, task_id: str, agent: BoundAgent) -> Iterator[None]:
        """Register a new task while its first event is committed.

        The task keeps this agent even if the session switches to another.
        """
        self._task_agents[task_id] = agent
        self._variables.setdefault(task_id, copy_context())
        self._starting.add(task_id)
        self.schedule()
        try:
            yield
        finally:
            self._starting.discard(task_id)
            self._on_update(self)

    def retry(self) -> None:
        """Clear any fault and schedule again. Someone has asked for the session, so its cause may be gone."""
        if not self._process.draining and (self.fault or self.stranded):
            self.fault = None
            self.stranded.clear()
        self.schedule()

    def schedule(self) -> None:
        """Start and cancel runs to match the log, and set a timer for the next deadline."""
        for run, worker in self.runs.values():
            if run.context.is_superseded:
                worker.cancel()
        self.cancel_timer()
        if self._process.draining:
            return
        for task_id in self._task_agents.keys() - self.log.tasks.keys() - self._starting:
            del self._task_agents[task_id]
            self._variables.pop(task_id, None)
        due = self._due()
        self.stranded.intersection_update(task.id for task in due)
        for task in due:
            if task.is_mine:
                self._enter_loop(task)
            elif self._owner_check is None and task.id not in self.stranded:
                self._owner_check = self._process.spawn(self._check_owners())
        waiting = (task.next_deadline() for task in self.log.tasks.values() if task.id not in self.runs)
        if deadline := min((time for time in waiting if time and time > now()), default=None):
            self._timer = asyncio.get_running_loop().call_later((deadline - now()).total_seconds(), self.log.notify)
        self._on_update(self)
        self.log.store.wake()

    def cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _due(self) -> list[TaskState]:
        return [] if self.fault else self._runnable()

    def _runnable(self) -> list[TaskState]:
        """The tasks that could move now, and are not moving here."""
        return [
            task
            for position, task in enumerate(self.log.tasks.values())
            if (position == 0 or not task.is_queued)
            and not (task.id in self.runs or task.id in self._stopping or task.is_idle(now()))
            and self._placement.may_run(self.log, task, has_agent=root_of(task.id) in self._task_agents)
        ]

    def _enter_loop(self, task: TaskState) -> None:
        agent = self.agent_of(task.id)
        assert agent is not None  # or it could not have become ours
        context = RunContext(self.log, task, self._process, partial(self._placement.may_act, self.log, task))
        run = TaskRun(context, agent, self.history)
        worker = self._process.spawn(run.run(), self.variables_of(task.id))
        self.runs[task.id] = run, worker
        worker.add_done_callback(partial(self._left_loop, task))

    def _left_loop(self, task: TaskState, worker: asyncio.Task[None]) -> None:
        del self.runs[task.id]
        if worker.cancelled() or worker.exception():
            # Its calls were abandoned. Going on takes a new epoch, which marks them as cut off.
            task.owned_epoch = 0
            error = None if worker.cancelled() else worker.exception()
            if isinstance(error, Exception) and not isinstance(error, Superseded):
                self.fault = error
        self.log.notify()

    async def _check_owners(self) -> None:
        """While tasks are due in another process, keep checking that it lives."""
        try:
            while await self.adopt():  # noqa: ASYNC110 - nothing announces that a lock has been dropped
                await asyncio.sleep(_LIVENESS_SECONDS)
        except DatabaseUnavailable as error:
            self.fault = error  # unlike giving up, this lets running tools end
            self.log.wake()
        except RetinueError as error:
            self.give_up(error)
        finally:
            self._owner_check = None

    async def adopt(self) -> bool:
        """Take over the due tasks that have no living owner. Returns True if any is left with another process."""
        async for orphan in self._placement.orphans(self.log, self._due_elsewhere):
            await self._take_over(orphan)
        return bool(self._due_elsewhere())

    def _due_elsewhere(self) -> list[TaskState]:
        if self._process.draining:
            return []
        return [task for task in self._due() if not task.is_mine and task.id not in self.stranded]

    async def _take_over(self, orphan: Orphan) -> None:
        """Resume a task under a new epoch, unless someone else has since its owner was found gone."""
        task, epoch, has_crashed = orphan

        def is_orphan() -> bool:
            return task.epoch == epoch and not (task.finished or task.is_mine)

        if not is_orphan():
            return
        if (agent := self.agent_of(task.id)) is None:
            self.stranded.add(task.id)
            self.log.wake()
            return
        resumed = e.TaskResumed(task_id=task.id, epoch=epoch + 1, after_crash=has_crashed and not task.was_idle)
        self._task_agents[root_of(task.id)] = agent
        await self.log.commit(lambda: [resumed] if is_orphan() else [])

    async def stop(self, task_ids: Collection[str]) -> None:
        """Stop these tasks and their sub-agents."""

        def chosen() -> list[TaskState]:
            tasks = [task for task in self.log.tasks.values() if task.id in task_ids]
            return [task for task in tasks if not any(caller in tasks for caller in task.lineage()[1:])]

        family = {member.id for task in chosen() for member in task.family()}
        self._stopping |= family
        try:
            for task_id in self.runs.keys() & family:
                self.runs[task_id][1].cancel()
            await self.log.commit(lambda: [event for task in chosen() for event in stop_task(task)])
        finally:
            self._stopping -= family
            self.log.notify()

    def give_up(self, reason: Exception) -> None:
        """Stop working on the session, and tell whoever waits on it why."""
        self.fault = reason
        for _, worker in self.runs.values():
            worker.cancel()
        self.cancel_timer()
        if isinstance(reason, NotFound):
            self.is_deleted = True
            self.log.tasks.clear()
            self._on_update(self)
        self.log.wake()
