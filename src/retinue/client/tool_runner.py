"""Runs a client's own functions for one session."""

import asyncio
import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import Context, copy_context
from functools import partial
from typing import Any

from retinue.client.calls import LocalCall
from retinue.client.connection import Connection, ServerRequest
from retinue.client.local_tools import LocalTools
from retinue.client.streams import StreamCursor, reconnecting_events
from retinue.core import events as e
from retinue.core.errors import NotFound
from retinue.core.ids import parent_of, root_of
from retinue.core.types.sdk import TaskInfo
from retinue.tools.base import Tool

logger = logging.getLogger("retinue")
_UNFINISHED = ("queued", "running", "waiting")


class ClientToolRunner:
    """Follows a session's log while a task is unfinished, and runs the calls that wait for this client's functions."""

    def __init__(self, connection: Connection, session_path: str, at_work: set["ClientToolRunner"]) -> None:
        """The runner adds itself to `at_work` while it follows the log or runs a call."""
        self.local_tools = LocalTools()
        self.calls: dict[str, tuple[LocalCall, asyncio.Task[None]]] = {}
        self._connection = connection
        self._path = session_path
        self._at_work = at_work
        self._cursor = StreamCursor(0)
        self._unfinished: dict[str, LocalTools] = {}
        """The root tasks, each with the functions that it began with."""
        self._finished: set[str] = set()
        self._agents: dict[str, tuple[str, ...]] = {}
        """For each sub-agent's task, the names that lead to its agent."""
        self._handoffs: dict[str, tuple[str, ...]] = {}
        """For each task that has been handed over, the names that lead on from its first agent."""
        self._variables: dict[str, Context] = {}
        """For each task that was started here, the context variables of whoever started it."""
        self._previewed_turn = asyncio.Lock()
        self._watchers = 0
        self._following: asyncio.Task[None] | None = None
        self._failure: Exception | None = None
        self._is_retired = False

    def tool_names(self) -> list[str]:
        versions = (self.local_tools, *self._unfinished.values())
        return sorted({name for tools in versions for name in tools.tool_names()})

    def check(self) -> None:
        """Raise the error that stops the functions from running, so that nobody waits in vain."""
        if self._failure:
            raise self._failure

    def started(self, task_id: str) -> None:
        """Note that the caller has sent a task's message, so that its functions see the caller's context variables."""
        if self.local_tools.tool_names() and task_id not in self._finished:
            self._variables.setdefault(task_id, copy_context())

    def variables_of(self, call: e.ToolWaiting) -> Context:
        return self._variables.get(root_of(call.task_id), Context()).copy()

    def expect(self, task_ids: Iterable[str]) -> None:
        if self.local_tools.tool_names():
            for task_id in set(task_ids) - self._finished:
                self._unfinished.setdefault(task_id, self.local_tools)
            self._failure = None
            self._update_following()

    async def catch_up(self) -> None:
        """Follow the log from the oldest unfinished task, whose calls may have been waiting for these functions."""
        if self.local_tools.tool_names():
            tasks = await self._connection.items(TaskInfo, f"{self._path}/tasks")
            unfinished = [task for task in tasks if task.status in _UNFINISHED]
            if self._following is None:  # it may have missed their ends
                self._unfinished = {task.id: self._unfinished.get(task.id, self.local_tools) for task in unfinished}
            start = (unfinished or tasks[-1:])[0].first_seq - 1 if tasks else self._cursor.seq
            self._cursor = StreamCursor(min(start, self._cursor.seq) if self._following else start)
            self._stop_following()
            self.expect(task.id for task in unfinished)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """During the block, also run the calls of tasks that other clients start."""
        self._watchers += 1
        self._failure = None
        self._update_following()
        try:
            yield
        finally:
            self._watchers -= 1
            self._update_following()

    def retire(self) -> list[asyncio.Task[None]]:
        """Start no more calls. Returns the asyncio tasks that are still running."""
        going = [*filter(None, [self._following]), *(worker for _, worker in self.calls.values())]
        self._is_retired = True
        self._update_following()
        return going

    def _update_following(self) -> None:
        is_wanted = self._unfinished or (self._watchers and self.local_tools.tool_names())
        if not is_wanted or self._is_retired or self._failure:
            self._stop_following()
        elif self._following is None:
            self._following = asyncio.create_task(self._follow())
        (self._at_work.add if self._following or self.calls else self._at_work.discard)(self)

    def _stop_following(self) -> None:
        if self._following:
            self._following.cancel()
            self._following = None

    async def _follow(self) -> None:
        request = ServerRequest("GET", f"{self._path}/events", query={"deltas": False})
        events = reconnecting_events(self._connection, request, self._cursor, patience=math.inf)
        try:
            async with aclosing(events):
                async for event in events:
                    self._handle(event)
                    if self._following is not asyncio.current_task():
                        return
        except Exception as error:
            if isinstance(error, NotFound):  # the session has been deleted
                self._unfinished.clear()
                for _, worker in self.calls.values():
                    worker.cancel()
            self._fail(error)

    def _handle(self, event: e.Event) -> None:
        match event:
            case e.TaskQueued() | e.TaskStarted() if not parent_of(event.task_id):
                self._unfinished.setdefault(event.task_id, self.local_tools)
            case e.TaskStarted():
                self._agents[event.task_id] = (*self._path_to(parent_of(event.task_id)), event.agent)
            case e.AgentChanged():
                self._handoffs[event.task_id] = tuple(event.path[1:])
            case e.ToolWaiting(reason="client") if event.call_id not in self.calls:
                self._launch(event)
            case e.ToolResult() if event.call_id in self.calls:
                call, worker = self.calls[event.call_id]
                if not call.has_outcome:
                    worker.cancel()
            case e.TaskFinished():
                for known in (self._agents, self._handoffs, self._variables):
                    known.pop(event.task_id, None)
                if self._unfinished.pop(event.task_id, None):
                    self._finished.add(event.task_id)
                    self._update_following()

    def _path_to(self, task_id: str) -> tuple[str, ...]:
        return *self._agents.get(task_id, ()), *self._handoffs.get(task_id, ())

    def deps_of(self, call: e.ToolWaiting) -> Any:
        return self._unfinished.get(root_of(call.task_id), self.local_tools).deps_of(self._path_to(call.task_id))

    def tool_of(self, call: e.ToolWaiting) -> Tool | None:
        """Find the local function that would run this call."""
        path = (*self._path_to(call.task_id), call.name)
        return self._unfinished.get(root_of(call.task_id), self.local_tools).find(path) or self.local_tools.find(path)

    def _launch(self, event: e.ToolWaiting) -> None:
        if tool := self.tool_of(event):
            call = LocalCall(self._connection, self._path, event, tool, self._previewed_turn, self.deps_of(event))
            worker = asyncio.create_task(call.run(), context=self.variables_of(event))
            self.calls[event.call_id] = call, worker
            worker.add_done_callback(partial(self._ended, event))

    def _ended(self, call: e.ToolWaiting, worker: asyncio.Task[None]) -> None:
        del self.calls[call.call_id]
        if not worker.cancelled() and isinstance(error := worker.exception(), Exception):
            self._fail(error)
            self._cursor = StreamCursor(min(self._cursor.seq, call.seq - 1))  # it may still be waiting at the next try
        self._update_following()

    def _fail(self, error: Exception) -> None:
        if not (isinstance(error, NotFound) or self._is_retired):
            logger.warning("The functions of %s can't run. %s", self._path.rpartition("/")[2], error)
        self._failure = error
        self._update_following()
