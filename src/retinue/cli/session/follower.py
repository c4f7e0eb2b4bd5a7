"""Follows a session's tasks in the terminal."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from retinue.cli.exit_codes import Interrupted, error_text
from retinue.cli.options import Verbosity
from retinue.cli.render.task_view import TaskView
from retinue.cli.session import approvals, questions
from retinue.cli.session.cli_session import CliSession
from retinue.cli.session.questions import Answer
from retinue.cli.session.result_printer import ResultPrinter
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.cli.terminal.signals import until_signal
from retinue.core.approval import rules
from retinue.core.errors import Conflict, PreviewChanged, RetinueError, UsageError
from retinue.core.events import InputQueued, ToolApproved, ToolDenied, ToolResult, ToolWaiting
from retinue.core.json_text import JsonObject
from retinue.core.types.sdk import Decision, Result
from retinue.session import Session, Task

if TYPE_CHECKING:
    from retinue.cli.terminal.input_line import InputLine

GO_ON = "Go on from where you stopped."
"""The message that continues a task which has reached its step limit."""


class Steering(NamedTuple):
    """How a person types while tasks run."""

    line: "InputLine"
    handle: Callable[[str], Awaitable[Task | None]]
    """Takes a line, and returns the task that it has joined or started, if any."""


def say_that_it_waits(terminal: Terminal, line: str) -> None:
    terminal.note(f"({one_line(line, 60)} waits for the task's end)", "dim")


async def send_decision(session: Session, call: ToolWaiting, decision: Decision | Answer) -> None:
    if isinstance(decision, Answer):
        await session.answer(call.call_id, decision.value)
    elif decision.approve:
        await session.approve(
            call.call_id, arguments=decision.arguments, always=decision.always, by=decision.by, preview=decision.preview
        )
    else:
        await session.deny(call.call_id, decision.reason, by=decision.by)


class TaskFollower:
    """Shows tasks' events until they end or wait, and gets their approvals from `--allow` or from the person."""

    def __init__(
        self,
        terminal: Terminal,
        cli_session: CliSession,
        *,
        streaming: bool,
        allow: Sequence[str] = (),
        verbose: Verbosity = Verbosity.default,
        stays: bool = False,
        steering: Steering | None = None,
    ) -> None:
        """With `stays`, it goes on following a task that waits for something that can't be decided here."""
        self._stays = stays
        self._steering = steering
        self._tasks: list[Task] = []
        """Those that are still to be followed."""
        self._terminal = terminal
        self._cli_session = cli_session
        self._session = cli_session.session
        self._verbose = verbose
        self._streaming = streaming
        self._allow = allow
        self._last_seen: dict[str, int] = {}
        self._ended: set[str] = set()
        self._views: dict[str, TaskView] = {}
        self.interrupted = False
        """Whether Ctrl-C stopped the tasks."""

    async def follow(self, tasks: Sequence[Task], *, sent: Task | None = None, after: int = 0) -> Result:
        """Follow tasks in turn, and return the last one's result. All but `sent` are shown with their message.

        A task that was followed before goes on from where it was left.
        """
        self.interrupted, self._tasks = False, []
        for task in tasks:
            self._add(task, with_message=task is not sent, after=after)

        async def stop() -> Result:
            self.interrupted = True
            await self._session.stop()
            return await self._follow_all()

        try:
            return await until_signal(signal.SIGINT, self._follow_all(), stop)
        except Interrupted:
            return await stop()

    def _add(self, task: Task, *, with_message: bool, after: int = 0) -> None:
        if all(each.id != task.id for each in self._tasks):
            self._tasks.append(task)
        if task.id not in self._views:
            self._last_seen[task.id] = after
            self._views[task.id] = self._new_view(with_message=with_message)

    async def print_result(self, printer: ResultPrinter, result: Result) -> int:
        """Report how `follow` ended, and return the exit status."""
        previews = {call.call_id: await self._preview(call) for call in result.waiting if not self._terminal.can_ask}
        return printer.result(result, interrupted=self.interrupted, previews=previews)

    def _new_view(self, *, with_message: bool) -> TaskView:
        if self._streaming and self._terminal.can_paint:
            from retinue.cli.render.live_view import LiveView

            return LiveView(self._terminal, verbose=self._verbose, with_message=with_message)
        return TaskView(self._terminal, streaming=self._streaming, verbose=self._verbose, with_message=with_message)

    async def _preview(self, call: ToolWaiting, arguments: JsonObject | None = None) -> str | None:
        with suppress(Conflict):  # it no longer waits
            return await self._session.preview(call.call_id, arguments=arguments)
        return None

    async def _follow_all(self) -> Result:
        tasks = self._tasks
        try:
            while True:
                result = await self._follow_one(tasks[0])
                if len(tasks) == 1:
                    await self._stop_typing()  # a line that came as the task ended starts another
                is_continued = len(tasks) == 1 and await self._offer_more_steps(result)
                if len(tasks) == 1:
                    return result
                if result.status == "waiting":
                    return await tasks[-1].result()
                if not is_continued and (
                    result.status == "failed" or (result.status == "done" and not self._streaming)
                ):
                    self._terminal.note(str(result.error or result.output))
                del tasks[0]
        finally:
            await self._stop_typing()

    async def _stop_typing(self) -> None:
        if self._steering:
            await self._steering.line.close()

    async def _handle(self, line: str) -> None:
        """Pass on a line that was typed during a task. If that fails, the task is still followed."""
        try:
            task = await (self._steering.handle(line) if self._steering else self._cli_session.start(line, "steer"))
        except (RetinueError, OSError) as error:
            self._terminal.note(f"Error: {error_text(error)}", "error")
            self._terminal.note(f"This was not taken: {line}", "warning")
        else:
            if task and task.id not in self._views and self._tasks[0].id not in self._ended:
                say_that_it_waits(self._terminal, line)
            if task:
                self._add(task, with_message=True)

    async def _offer_more_steps(self, result: Result) -> bool:
        """Ask whether an agent that works in folders should go on past its step limit. Returns whether it does."""
        is_at_limit = result.error_code == "max_iterations" and self._cli_session.overrides.dirs
        if not (is_at_limit and self._terminal.can_ask) or self.interrupted:
            return False
        answer = await questions.ask_to_go_on(self._terminal)
        if answer is not False:
            await self._handle(GO_ON if answer is True else answer)
        return answer is not False

    async def _follow_one(self, task: Task) -> Result:
        while True:
            if self._steering and not self.interrupted:
                self._steering.line.open(self._handle)
            finished = await self._render(task)
            result = await task.result()
            if result.status != "waiting":
                if not finished:  # someone else decided a call just as the stream ended
                    await self._render(task)
                return result
            if not (await self._decide_one(result.waiting) or await self._stay(task, result.waiting)):
                return result

    async def _stay(self, task: Task, waiting: Sequence[ToolWaiting]) -> bool:
        """If asked to, wait for the task's next event. Returns whether it did."""
        if self._stays:
            for call in waiting:
                if call.is_for_a_person:
                    approvals.show_call(self._terminal, call)
            async with aclosing(task.events(self._last_seen[task.id])) as events:
                async for event in events:
                    if event.seq:
                        break
        return self._stays

    async def _render(self, task: Task) -> bool:
        finished, view = False, self._views[task.id]
        with view.watched():
            async with aclosing(task.events(self._last_seen[task.id], wait=False)) as events:
                async for event in events:
                    view.show(event)
                    self._last_seen[task.id] = event.seq or self._last_seen[task.id]
                    finished = event.type == "task.finished" and event.task_id == task.id
        if finished:
            self._ended.add(task.id)
        return finished

    async def _decide_one(self, waiting: Sequence[ToolWaiting]) -> bool:
        """Get a decision on one waiting call. Returns whether anything changed, so that the task may go on."""
        calls = [call for call in waiting if call.reason == "approval"]
        for call in calls:
            if call.doubt is None and (by := self._standing_approval(call)) and await self._approve_unseen(call, by):
                return True
        if calls and self._allow and calls[0].doubt is None and not self._standing_approval(calls[0]):
            self._terminal.note(f"No --allow pattern matches {calls[0].name}.", "warning")
        first = next((call for call in waiting if call.is_for_a_person), None)
        return first is not None and self._terminal.can_ask and await self._ask(first)

    async def _approve_unseen(self, call: ToolWaiting, by: str) -> bool:
        """Approve a call under `--allow` or yolo mode. If its preview has changed, approve the new one."""
        with suppress(PreviewChanged):
            await self._decide(call, Decision(True, by=by))
            return True
        with suppress(PreviewChanged):
            await self._decide(call, Decision(True, by=by, preview=await self._preview(call)))
            return True
        return False

    def _standing_approval(self, call: ToolWaiting) -> str | None:
        if self._cli_session.mode == "yolo":
            return "/mode yolo"

        def allows(*patterns: str) -> bool:
            return rules.rule_for(dict.fromkeys(patterns, "allow"), call.name, call.arguments) == "allow"

        if not allows(*self._allow):
            return None
        return f"--allow {next(filter(allows, self._allow), None) or ', '.join(self._allow)}"

    async def _ask(self, call: ToolWaiting) -> bool:
        """Ask the person about a call. The question goes away if the call expires or is decided elsewhere."""
        preview, can_grant = partial(self._preview, call), self._cli_session.mode != "always"
        await self._stop_typing()
        asking = approvals.ask(
            self._terminal, call, preview, can_grant=can_grant, takes_typed_ahead=bool(self._steering)
        )
        question = asyncio.create_task(asking)
        settled = asyncio.create_task(self._until_settled(call))
        try:
            done, _ = await asyncio.wait([question, settled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            question.cancel()
            settled.cancel()
            await asyncio.gather(question, settled, return_exceptions=True)
        if question not in done:
            if settled.result():
                self._terminal.note("This call no longer waits for you.", "warning")
            return True
        if (decision := question.result()) is None:
            return False
        if isinstance(decision, approvals.Typed):
            for line in decision.lines:
                await self._handle(line)
            return True
        try:
            await self._decide(call, decision)
        except PreviewChanged:
            self._terminal.note("Things have changed while you were asked. Look again.", "warning")
        except UsageError as error:  # an answer or edited arguments that don't fit
            if isinstance(decision, Decision) and decision.arguments is None:
                raise
            self._terminal.note(str(error), "error")
        return True

    async def _until_settled(self, call: ToolWaiting) -> bool:
        """Wait until the call has been decided. Returns False if a message comes first, which must be shown."""
        shown = self._last_seen[self._tasks[0].id]
        async with aclosing(self._session.watch(call.seq)) as events:
            async for event in events:
                if isinstance(event, ToolApproved | ToolDenied | ToolResult) and event.call_id == call.call_id:
                    break
                if isinstance(event, InputQueued) and event.task_id == self._tasks[0].id and event.seq > shown:
                    return False
        return True

    async def _decide(self, call: ToolWaiting, decision: Decision | Answer) -> None:
        try:
            await send_decision(self._session, call, decision)
        except PreviewChanged:
            raise
        except Conflict as error:
            self._terminal.note(str(error), "warning")
