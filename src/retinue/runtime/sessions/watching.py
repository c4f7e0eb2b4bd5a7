"""Waiting for a session's tasks: their events as a stream, or their results."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import aclosing, nullcontext, suppress
from datetime import datetime, timedelta

from retinue.core import events as e
from retinue.core.errors import RetinueError
from retinue.core.ids import now
from retinue.core.types.sdk import Result, Status
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.sessions.manager import SessionManager
from retinue.runtime.sessions.reader import Reader
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.state.task import TaskState
from retinue.store.reads import queries

SHORT_SLEEP = timedelta(seconds=60)  # a caller waits through a sleep up to this long


class TaskWatcher:
    """Watches one session for one caller. The client tools in `attended` are the caller's, and block no task."""

    def __init__(self, manager: SessionManager, supervisor: Supervisor, attended: Collection[str] = ()) -> None:
        self._manager = manager
        self._supervisor = supervisor
        self._log = supervisor.log
        self._attended = attended

    async def find(self, task_id: str) -> TaskState | tuple[int, e.TaskFinished]:
        """An unfinished task, or the first seq and the end of a finished one."""
        log = self._log
        if task_id not in self._supervisor.runs:
            await log.refresh()
        while (task := log.tasks.get(task_id)) is None:
            first_seq, end = await log.store.read(queries.task_span, log.root_id, task_id)
            await log.refresh()
            if end is not None:
                return first_seq, end
        self._supervisor.retry()
        return task

    async def follow(self, task_id: str | None, after: int, wait: bool) -> AsyncGenerator[e.Event, None]:
        """One task's events, or for None the whole session's. Unless told to `wait`, end once the task is blocked."""
        found = await self.find(task_id) if task_id else None
        task = found if isinstance(found, TaskState) else None
        if found is None:
            await self._log.refresh()
        else:
            after = max(after, (found.first_seq if isinstance(found, TaskState) else found[0]) - 1)

        def is_over() -> bool:
            if found is not None and (task is None or task.finished):
                return True
            if self._supervisor.fault:
                raise self._supervisor.fault
            return task is not None and not wait and (self._is_blocked(task) or self._is_stranded(task))

        deltas = self._manager.deltas
        with self._manager.watching(), deltas.subscribed(self._log.root_id) if deltas else nullcontext():
            async with aclosing(Reader(self._log, task_id, max(after, 0)).events(is_over)) as events:
                async for event in events:
                    yield event

    async def outcome(
        self,
        task_id: str,
        asked: Collection[str] | None,
        until: datetime | None,
        load_agent: Callable[[], Awaitable[object]],
    ) -> Result:
        """Wait until the task ends or is blocked, or the time `until`. With `asked`, also for a new request."""
        task, supervisor = await self.find(task_id), self._supervisor
        agent = supervisor.agent_of(task_id)
        if not isinstance(task, TaskState):
            return await _result_of(task[1], agent)
        while task.finished is None:
            if supervisor.fault:
                raise supervisor.fault
            waiting = [request for each in self._depends_on(task) for request in each.requests(now())]
            to_ask = asked is not None and any(c.is_for_a_person and c.call_id not in asked for c in waiting)
            is_blocked = to_ask or self._is_blocked(task)
            if is_blocked or (until and until <= now()):
                status: Status = "waiting" if is_blocked else "queued" if task.is_queued else "running"
                return Result(
                    session_id=self._log.root_id,
                    task_id=task_id,
                    status=status,
                    output=task.side_answer,
                    usage=task.meter.usage,
                    warnings=[*task.warnings],
                    waiting=waiting,
                )
            if self._is_stranded(task) and until is None:
                await load_agent()  # raises, with the reason, unless the session was only opened to look
            else:
                with self._manager.watching():
                    await self._log.changed(until=until)
        return await _result_of(task.finished, agent or supervisor.agent_of(task_id))

    def _is_blocked(self, task: TaskState) -> bool:
        first, *others = self._log.ahead_of(task) or [task]
        at_work = (first, *(other for other in others if not other.is_queued))
        return all(each.is_blocked(now(), self._attended, SHORT_SLEEP) for each in at_work)

    def _is_stranded(self, task: TaskState) -> bool:
        return any(each.id in self._supervisor.stranded for each in self._depends_on(task))

    def _depends_on(self, task: TaskState) -> list[TaskState]:
        """The task itself, and all that must end before it can."""
        return [member for each in (*self._log.ahead_of(task), task) for member in each.family()]


async def _result_of(end: e.TaskFinished, agent: BoundAgent | None) -> Result:
    output = end.output
    if agent and end.handoffs and not isinstance(output, str | None):
        with suppress(RetinueError):  # it has been removed since
            agent = await agent.handed_to(end.handoffs, end.session_id)
    if end.status == "done" and agent and agent.output:
        with suppress(ValueError):  # the task is from before the agent had this output type
            output = agent.output.validate(output)
    return Result(
        session_id=end.session_id,
        task_id=end.task_id,
        status=end.status,
        output=output,
        error=end.error,
        error_code=end.error_code,
        usage=end.usage,
        warnings=end.warnings,
        citations=end.citations,
        handed_to=end.handed_to,
    )
