"""`Session` and `Task`: the handles that programs use, whatever runs the agent behind them."""

import inspect
import logging
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import aclosing
from typing import Any, Protocol, get_args

from retinue.core import limits
from retinue.core.agent import Agent
from retinue.core.content import Content, ContentInput, read_message
from retinue.core.errors import Conflict, PreviewChanged, UsageError
from retinue.core.events import Event, StoredEvent, ToolGranted, ToolWaiting
from retinue.core.ids import checked_key
from retinue.core.json_text import JsonObject
from retinue.core.loading import check_not_loading
from retinue.core.text import mend
from retinue.core.types.api import SessionSettings
from retinue.core.types.sdk import Decision, Feedback, IfBusy, Page, Rating, Result, SessionInfo, TaskInfo, Turn
from retinue.core.usage import Usage

logger = logging.getLogger("retinue")
_Answer = bool | Decision | None
OnApproval = Callable[[ToolWaiting], _Answer | Awaitable[_Answer]]
"""Return True to approve, False to deny, a `Decision` to say more, or None to leave the call waiting.

True leaves a workflow's step with a `doubt` waiting. Only a `Decision` approves that.
"""
OnQuestion = Callable[[ToolWaiting], Any]
"""Return the answer to the call's `question`, `Decision(False)` to decline, or None to leave it waiting."""

EXPORT_VERSION = 1
_MOST_ASKED = 5  # for one call, since a preview may never stop changing


class CallsBackend(Protocol):
    """The part of a backend that answers a session's waiting calls."""

    async def decide(self, call_id: str, decision: Decision) -> None: ...
    async def preview(self, call_id: str, arguments: JsonObject | None) -> str | None: ...
    async def grants(self) -> list[ToolGranted]: ...
    async def revoke(self, name: str, seq: int | None) -> None: ...
    async def claim(self, call_id: str) -> None: ...
    async def report(self, call_id: str, text: str) -> object: ...
    async def submit(self, call_id: str, result: Any, is_error: bool, state: JsonObject | None) -> None: ...
    async def signal(self, name: str, value: Any, key: str | None) -> None: ...


class SessionBackend(Protocol):
    """What a `Session` needs from whatever runs it: `LocalBackend` in this process, or `HttpBackend` for a server."""

    @property
    def id(self) -> str: ...
    @property
    def calls(self) -> CallsBackend: ...
    async def start(self, content: Content, if_busy: IfBusy, key: str | None) -> str: ...
    async def redo(self, task_id: str | None, content: Content | None) -> str: ...
    async def switch(self, task_id: str) -> None: ...
    async def branch(self, task_id: str | None) -> "SessionBackend": ...
    async def update(self, agent: Agent | str | None, changes: dict[str, Any]) -> None: ...
    async def stop(self, task_id: str | None) -> None: ...
    async def clear(self) -> None: ...
    async def compact(self, focus: str) -> str: ...
    def follow(self, task_id: str | None, after: int, wait: bool) -> AsyncGenerator[Event, None]: ...
    async def outcome(self, task_id: str, asked: Collection[str] | None) -> Result:
        """Wait until the task ends or is blocked. With `asked`, also until any other call wants a person."""

    async def events(self, after: int, limit: int | None) -> list[StoredEvent]: ...
    async def history(self) -> list[StoredEvent]: ...
    async def turns(self, limit: int, cursor: str | None) -> Page[Turn]: ...
    async def steps(self, task_id: str) -> list[StoredEvent]: ...
    async def state(self) -> JsonObject: ...
    async def pending(self) -> list[ToolWaiting]: ...
    async def tasks(self) -> list[TaskInfo]: ...
    async def info(self) -> SessionInfo: ...
    async def settings(self) -> SessionSettings: ...
    async def rename(self, title: str) -> None: ...
    async def rate(self, task_id: str, given: Feedback | None) -> None: ...
    async def delete(self) -> None: ...


class Task:
    """One user message and all that follows from it. It runs whether or not anyone is watching."""

    def __init__(self, backend: SessionBackend, task_id: str) -> None:
        self._backend = backend
        self.id = task_id

    def __repr__(self) -> str:
        return f"Task({self.id!r})"

    def __aiter__(self) -> AsyncGenerator[Event, None]:
        return self.events()

    def events(self, after: int = 0, *, wait: bool = True) -> AsyncGenerator[Event, None]:
        """This task's and its sub-agents' events past seq `after`: stored, then live, up to its `task.finished`.

        With `wait=False` the stream also ends once the task can't go on without an approval or a client.
        """
        return self._backend.follow(self.id, after, wait)

    async def result(self, *, on_approval: OnApproval | None = None, on_question: OnQuestion | None = None) -> Result:
        """Wait for the end, or return with status `waiting` if the task can only wait.

        It waits through a workflow's sleep of up to a minute.
        """
        if on_approval is None and on_question is None:
            return await self._backend.outcome(self.id, None)
        asked: dict[str, int] = {}  # by call, the seq of the request that was last asked about
        times: Counter[str] = Counter()

        def is_new(call: ToolWaiting) -> bool:
            asks_again = (
                call.preview_changed and asked.get(call.call_id) != call.seq and times[call.call_id] < _MOST_ASKED
            )
            return call.is_for_a_person and (call.call_id not in asked or asks_again)

        while True:
            result = await self._backend.outcome(self.id, asked)
            if (call := next(filter(is_new, result.waiting), None)) is None:
                return result
            asked[call.call_id] = call.seq
            times[call.call_id] += 1
            is_question = call.reason == "input"
            answer = await _ask(on_question if is_question else on_approval, call)
            try:
                if isinstance(answer, Decision):
                    await self._backend.calls.decide(call.call_id, answer)
                elif answer is not None:
                    await self._backend.calls.submit(call.call_id, answer, False, None)
            except Conflict as error:  # otherwise it expired, or someone else decided first
                if isinstance(error, PreviewChanged) and times[call.call_id] < _MOST_ASKED:
                    del asked[call.call_id]

    async def steps(self) -> list[StoredEvent]:
        """The stored events of this task and its sub-agents."""
        return await self._backend.steps(self.id)

    async def stop(self) -> None:
        """Stop the task. Text that had streamed is kept."""
        await self._backend.stop(self.id)

    async def rate(self, rating: Rating | None, note: str = "") -> None:
        """Say that its answer was `good` or `bad`, and why. None takes that back. Its `Turn` has the `feedback`."""
        if rating not in (*get_args(Rating), None) or not isinstance(note, str):
            raise UsageError(f"A rating is 'good', 'bad' or None, and its note is text. Got {rating!r:.80}.")
        await self._backend.rate(self.id, rating and Feedback(rating, mend(note)))


async def _ask(callback: OnQuestion | None, call: ToolWaiting) -> Any:
    """Put a waiting call to the program's callback. An approval's answer becomes a `Decision`."""
    answer = callback(call) if callback else None
    if inspect.isawaitable(answer):
        answer = await answer
    if call.reason == "input":
        return answer
    if answer is True and call.doubt and call.step:
        # Code asks for the same step again and again, so a blanket yes would repeat a write without end.
        logger.warning("The step %s may repeat an action, so it keeps waiting. Decision(True) approves it.", call.name)
        return None
    if isinstance(answer, bool):
        return Decision(answer)
    if answer is None or isinstance(answer, Decision):
        return answer
    # A truthy "no" must never approve anything.
    raise UsageError(f"on_approval must return True, False, None or a Decision, not {answer!r:.80}.")


class Session:
    """A conversation with an agent: an append-only log of events."""

    def __init__(self, backend: SessionBackend) -> None:
        self._backend = backend
        self.id = backend.id

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    async def start(
        self, content: ContentInput, *, if_busy: IfBusy = "queue", idempotency_key: str | None = None
    ) -> Task:
        """Commit a message and return its task. Once this returns, the message can't be lost.

        During another task, `queue` runs it afterwards, `reject` raises `Conflict`, and `parallel` runs it now.
        `steer` adds it to that task, and returns that task.
        Sent again with the same `idempotency_key`, it returns the first task and starts no other.
        """
        check_not_loading()
        if if_busy not in get_args(IfBusy):
            raise UsageError(f"if_busy must be 'queue', 'steer', 'reject' or 'parallel', not {if_busy!r}.")
        return self.task(await self._backend.start(read_message(content), if_busy, checked_key(idempotency_key)))

    async def send(self, content: ContentInput, *, if_busy: IfBusy = "queue") -> AsyncGenerator[Event, None]:
        """Start a task and stream its events. Leaving the loop early doesn't stop the task."""
        task = await self.start(content, if_busy=if_busy)
        async with aclosing(task.events()) as events:
            async for event in events:
                yield event

    async def run(
        self,
        content: ContentInput,
        *,
        on_approval: OnApproval | None = None,
        on_question: OnQuestion | None = None,
        if_busy: IfBusy = "queue",
    ) -> Result:
        """Start a task and wait for its result."""
        task = await self.start(content, if_busy=if_busy)
        return await task.result(on_approval=on_approval, on_question=on_question)

    async def resume(
        self, *, on_approval: OnApproval | None = None, on_question: OnQuestion | None = None
    ) -> Result | None:
        """Wait for the newest task's result. None if there has been no message."""
        newest = (await self.turns(limit=1)).items
        if not newest:
            return None
        return await self.task(newest[0].task_id).result(on_approval=on_approval, on_question=on_question)

    async def stop(self) -> None:
        """Finish every running, waiting and queued task as `stopped`. Text that had streamed is kept."""
        await self._backend.stop(None)

    async def edit(self, content: ContentInput, task_id: str | None = None) -> Task:
        """Send `content` in place of a task's message, by default the last. Unfinished tasks are stopped."""
        return self.task(await self._backend.redo(task_id, read_message(content)))

    async def retry(self, task_id: str | None = None) -> Task:
        """Send a task's message again, by default the last. Unfinished tasks are stopped.

        A workflow that failed or was stopped carries on from that step.
        """
        return self.task(await self._backend.redo(task_id, None))

    async def switch(self, task_id: str) -> None:
        """Go back to the version of the conversation that a task is in. A turn's `versions` lists its tasks."""
        await self._backend.switch(task_id)

    async def branch(self, task_id: str | None = None) -> "Session":
        """A new session whose history is this one's up to and including a finished task, by default the last."""
        return Session(await self._backend.branch(task_id))

    async def clear(self) -> None:
        """Stop its tasks and start the conversation afresh, with the same agent. The log keeps its events."""
        await self._backend.clear()

    async def compact(self, focus: str = "") -> Task:
        """Start a task that summarises the conversation. Later tasks are sent the summary in its place.

        `focus` says what the summary must keep. The task's output is the summary, or None if there was too little.
        """
        if not isinstance(focus, str) or len(focus) > limits.FOCUS_CHARS:
            raise UsageError(f"focus must be text of at most {limits.FOCUS_CHARS:,} characters.")
        return self.task(await self._backend.compact(mend(focus).strip()))

    async def update(self, agent: Agent | str | None = None, **changes: Any) -> None:
        """Change the agent, or any of its fields (`model=`, `tools=`, ...), for later tasks. The history stays."""
        await self._backend.update(agent, changes)

    async def approve(
        self,
        call_id: str,
        *,
        arguments: JsonObject | None = None,
        always: bool | str = False,
        by: str | None = None,
        preview: str | None = None,
    ) -> None:
        """Let a waiting call run, with other `arguments` if given. `always` allows its tool or command from now on.

        `always` may also be a pattern of commands, such as `git diff *`.
        It raises `PreviewChanged` if the call would no longer do what `preview` says, by default the last one fetched.
        """
        decision = Decision(True, arguments=arguments, always=always, by=by, preview=preview)
        await self._backend.calls.decide(call_id, decision)

    async def grants(self) -> list[ToolGranted]:
        """The grants given with `always` that still hold, oldest first."""
        return await self._backend.calls.grants()

    async def revoke(self, grant: ToolGranted | str) -> None:
        """Take back one of `grants`, or by a tool's name all of that tool's. Its next call asks again."""
        if not isinstance(grant, ToolGranted | str) or not grant:
            raise UsageError(f"Give one of grants(), or a tool's name, not {grant!r:.80}.")
        name, seq = (grant, None) if isinstance(grant, str) else (grant.name, grant.seq)
        await self._backend.calls.revoke(name, seq)

    async def deny(self, call_id: str, reason: str = "", *, by: str | None = None) -> None:
        """Refuse a waiting call. The model is told the reason."""
        await self._backend.calls.decide(call_id, Decision(False, reason, by=by))

    async def answer(self, call_id: str, value: Any) -> None:
        """Answer a question. For a workflow's step that was cut off, say that it has happened, with this result."""
        await self._backend.calls.submit(call_id, value, False, None)

    async def signal(self, name: str, value: Any = None, *, idempotency_key: str | None = None) -> None:
        """End a workflow's `flow.wait(name)` with this value. If nothing waits for it yet, it is kept."""
        await self._backend.calls.signal(name, value, checked_key(idempotency_key))

    async def claim(self, call_id: str) -> None:
        """Take a client tool's call before running it. Whoever comes second gets `Conflict`."""
        await self._backend.calls.claim(call_id)

    async def report(self, call_id: str, text: str) -> None:
        """Stream a claimed call's progress to whoever is watching. It isn't stored."""
        await self._backend.calls.report(call_id, text)

    async def submit(
        self, call_id: str, result: Any, *, is_error: bool = False, state: JsonObject | None = None
    ) -> None:
        """Give the result of a client tool's call. Unless it is an error, `state` replaces those keys of the state."""
        await self._backend.calls.submit(call_id, result, is_error, state)

    def task(self, task_id: str) -> Task:
        """One of its tasks, by id."""
        return Task(self._backend, task_id)

    async def tasks(self) -> list[TaskInfo]:
        """Every task since the last `clear`, oldest first, including those that an edit or retry replaced."""
        return await self._backend.tasks()

    async def preview(self, call_id: str, *, arguments: JsonObject | None = None) -> str | None:
        """What a waiting call would do, such as a diff, if its tool can tell. Your approval is then bound to it."""
        return await self._backend.calls.preview(call_id, arguments)

    async def pending(self) -> list[ToolWaiting]:
        """The calls that wait: for an approval, an answer, a client, a timer or a signal."""
        return await self._backend.pending()

    async def events(self, after: int = 0, *, limit: int | None = None) -> list[StoredEvent]:
        """The stored events past seq `after`, oldest first."""
        return await self._backend.events(after, limit)

    def watch(self, after: int = 0) -> AsyncGenerator[Event, None]:
        """Every event past seq `after`: first the stored ones, then live, without end."""
        return self._backend.follow(None, after, True)

    async def history(self) -> list[StoredEvent]:
        """The conversation as it stands: the events of the tasks that no edit or retry replaced."""
        return await self._backend.history()

    async def turns(self, *, limit: int = 50, cursor: str | None = None) -> Page[Turn]:
        """The conversation as one summary for each task, newest first. `task(id).steps()` has the rest."""
        return await self._backend.turns(limit, cursor)

    async def state(self) -> JsonObject:
        """The structured state as it stands. It rewinds with edit, retry and branch."""
        return await self._backend.state()

    async def info(self) -> SessionInfo:
        """Its title, agent, status and usage."""
        return await self._backend.info()

    async def settings(self) -> SessionSettings:
        """What its next task will run with."""
        return await self._backend.settings()

    async def usage(self) -> Usage:
        """The usage of all its tasks, sub-agents included."""
        return (await self.info()).usage

    async def rename(self, title: str) -> None:
        """Give it a title."""
        await self._backend.rename(title)

    async def export(self) -> JsonObject:
        """The whole session as one JSON object."""
        return exported(await self.info(), await self.events())

    async def delete(self) -> None:
        """Stop its tasks and erase it from the database."""
        await self._backend.delete()


def exported(info: SessionInfo, events: list[StoredEvent]) -> JsonObject:
    """A session in the form that `export` gives."""
    return {"version": EXPORT_VERSION, "session": info.to_dict(), "events": [event.to_dict() for event in events]}
