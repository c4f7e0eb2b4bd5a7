"""Following one request's task, up to its answer or to the calls that the caller must run."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from retinue.api.common.citations import source_list
from retinue.api.common.problems import Problem, problem_of
from retinue.api.openai.errors import failure_of, final
from retinue.api.openai.hidden_steps import handed_calls, handed_id
from retinue.core import events as e
from retinue.core.errors import Closed, Conflict, RetinueError
from retinue.core.ids import now
from retinue.core.json_text import to_text
from retinue.core.messages import ToolCall
from retinue.core.types.sdk import Decision
from retinue.core.usage import Usage
from retinue.runtime.sessions.backend import LocalBackend
from retinue.runtime.sessions.decisions import NOBODY
from retinue.runtime.sessions.watching import SHORT_SLEEP
from retinue.runtime.state.outcomes import hand_over
from retinue.session import Task

Piece = tuple[Literal["content", "reasoning_content", "next_reply"], str]
"""`next_reply` has no text. It comes between the text of one reply and whatever follows from the next."""
FinishReason = Literal["stop", "length", "tool_calls", "content_filter"]
OnAnswer = Callable[[str, Sequence[str]], Awaitable[None]]
"""It gets all the text that the caller is sent, and the ids of the calls, before the caller has the answer's end."""
_REASONS: dict[str, FinishReason] = {"length": "length", "refusal": "content_filter"}
_NOBODY = {
    "approval": "It needs a person's approval, and nobody can be asked through this API.",
    "input": "Nobody can be asked a question through this API.",
    "client": "It needs a client that can run it, and there is none.",
}


@dataclass(frozen=True, slots=True)
class ExchangeResult:
    text: str
    reasoning: str
    calls: list[ToolCall]
    finish_reason: FinishReason
    usage: Usage
    refusal: str | None
    """Why the reply was refused."""


class Exchange:
    """Follows one request's task. It denies the calls that nobody can decide, and yields the answer's text."""

    answer: ExchangeResult
    """Set once `pieces` has ended."""

    def __init__(
        self,
        session: LocalBackend,
        task: Task,
        tools: Collection[str],
        stops: Sequence[str],
        on_answer: OnAnswer | None = None,
    ) -> None:
        self._on_answer = on_answer
        self.session_id = session.id
        self._session = session
        self._task = task
        self._tools = tools
        self._stops = stops
        self._steps: list[e.StoredEvent] = []
        """The agent's own events, from its first new reply on."""
        self._reply: e.AssistantMessage | None = None
        self._has_acted = self._is_finished = self._is_typed = False
        self._cutter = StopSequences(stops)
        self._sent_attempt: int | None = None
        self._sources = ""

    async def pieces(self, *, live: bool) -> AsyncGenerator[Piece, None]:
        """Follow the task to its end, and if `live`, yield its text and reasoning. Raises only `Problem`."""
        seq, sent = 0, []
        try:
            while not self._is_finished:
                if seq:
                    await self._refuse_long_wait()
                if self._reply:  # the stream has ended because the task can only wait for the caller's tools
                    await self._hand_over(self._reply.text)
                async with aclosing(self._task.events(seq, wait=False)) as events:
                    async for event in events:
                        if event.seq is not None:
                            seq = event.seq
                            await self._handle(event)
                        if live and event.task_id == self._task.id:
                            for piece in self._pieces_of(event):
                                sent += [piece[1]] if piece[0] == "content" else []
                                yield piece
            if self._on_answer:
                await self._on_answer(
                    "".join(sent) if live else self.answer.text, [call.id for call in self.answer.calls]
                )
        except Exception as error:
            await self.close()
            problem = problem_of(error)
            if isinstance(error, Closed):
                problem.detail = "Retinue has shut down, and the task is stopped."
            raise final(problem) if self._has_acted else problem from None

    async def _refuse_long_wait(self) -> None:
        """Raise if a workflow can only wait for a timer or a signal, which would outlast the request."""
        task = self._session.log.tasks.get(self._task.id)
        is_blocked = task is not None and task.is_blocked(now(), soon=SHORT_SLEEP)
        if is_blocked and any(call.reason in ("timer", "signal") for call in await self._session.pending()):
            raise Problem(
                409,
                "The workflow has come to a signal or a long sleep, which this API can't wait for, so it was stopped. "
                f"Retry session {self.session_id} in Retinue to carry it on.",
            )

    async def _hand_over(self, text: str) -> None:
        log = self._session.log
        await log.commit(lambda: hand_over(log.tasks.get(self._task.id), text))

    async def close(self) -> None:
        """Stop the task if it is unfinished, since nobody could come back for its answer."""
        if not self._is_finished:
            self._is_finished = True
            with suppress(RetinueError):  # deleted, or left for the next start to stop
                await self._task.stop()

    async def _handle(self, event: e.StoredEvent) -> None:
        is_own = event.task_id == self._task.id
        if is_own and isinstance(event, e.AssistantMessage) and event.attempt and not event.answers:
            self._reply = event
        if is_own and self._reply:
            self._steps.append(event)
        match event:
            case e.TaskStarted() | e.AgentChanged() if is_own:
                self._is_typed = event.definition.output_schema is not None
            case e.ToolStarted():
                self._has_acted = True
            case e.ToolWaiting(reason="client", step=None) if is_own and event.name in self._tools:
                pass
            case e.ToolWaiting() if event.reason in _NOBODY:
                why = " ".join(filter(None, (_NOBODY[event.reason], event.doubt)))
                with suppress(Conflict):
                    await self._session.calls.decide(event.call_id, Decision(False, why, by=NOBODY))
            case e.TaskFinished() if is_own:
                self._is_finished = True
                # OpenAI's clients expect a refused reply as an answer that ends with `content_filter`.
                is_refused_reply = self._reply is not None and self._reply.finish_reason == "refusal"
                if event.status != "done" and not is_refused_reply:
                    raise failure_of(event)
                self.answer = self._answer(event)

    def _pieces_of(self, event: e.Event) -> Iterator[Piece]:
        """Yield the text that an event adds. A typed answer waits for its check, since sent text can't be withdrawn."""
        match event:
            case e.TextDelta() if event.attempt and not self._is_typed:
                yield from self._text(self._cutter.feed(event.text), event.attempt)
            case e.ReasoningDelta() if event.attempt:
                yield from self._end_earlier_reply(event.attempt)
                yield "reasoning_content", event.text
            case e.ModelRetry() if event.attempt == self._sent_attempt:
                raise Problem(502, f"The model failed after a part of its answer was sent. {event.error}", "provider")
            case e.AssistantMessage() | e.ModelRetry():
                cutter, self._cutter = self._cutter, StopSequences(self._stops)
                if isinstance(event, e.AssistantMessage):
                    yield from self._text(cutter.feed("", is_last=True), event.attempt)
            case e.TaskFinished() if self._is_typed and self.answer.text:
                yield from self._end_earlier_reply(None)
                yield "content", self.answer.text
            case e.TaskFinished() if self._sources:
                yield "content", self._sources

    def _text(self, text: str, attempt: int) -> Iterator[Piece]:
        if text:
            yield from self._end_earlier_reply(attempt)
            self._sent_attempt = attempt
            yield "content", text

    def _end_earlier_reply(self, attempt: int | None) -> Iterator[Piece]:
        if self._sent_attempt not in (None, attempt):
            self._sent_attempt = None
            yield "next_reply", ""

    def _answer(self, end: e.TaskFinished) -> ExchangeResult:
        reply, cutter = self._reply, StopSequences(self._stops)
        assert reply is not None
        calls = [
            replace(call, id=handed_id(reply, place, self._steps[0].seq))
            for place, call in handed_calls(self._steps).items()
        ]
        if self._is_typed:
            text = "" if reply.tool_calls or end.status != "done" else to_text(end.output)
        else:
            text = cutter.feed(reply.text, is_last=True)
        reason = "tool_calls" if calls else "stop" if cutter.has_cut else _REASONS.get(reply.finish_reason, "stop")
        refusal = end.error if end.error_code == "refusal" else None
        # A list would be in the way of a program that parses the text, or that continues a part of an answer.
        if reason == "stop" and isinstance(end.output, str) and not (self._is_typed or cutter.has_cut):
            self._sources = source_list(end.citations)
        return ExchangeResult(text + self._sources, reply.reasoning, calls, reason, end.usage, refusal)


class StopSequences:
    """Cuts one reply, which arrives in pieces, before its first stop sequence.

    They are applied here, so that they work with every provider and can't cut a tool's arguments.
    """

    def __init__(self, stops: Sequence[str]) -> None:
        self.has_cut = False
        self._stops = stops
        self._lookahead = max(map(len, stops), default=1) - 1
        self._held = ""

    def feed(self, piece: str, *, is_last: bool = False) -> str:
        if self.has_cut or not self._stops:
            return "" if self.has_cut else piece
        text = self._held + piece
        sure = len(text) if is_last else max(len(text) - self._lookahead, 0)
        end = min([sure, *(place for stop in self._stops if (place := text.find(stop)) >= 0)])
        self.has_cut, self._held = end < sure, text[end:]
        return text[:end]
