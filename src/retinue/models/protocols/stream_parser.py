"""Building a reply from the pieces of a stream. Each protocol's reader says which piece is what."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from retinue.core import limits
from retinue.core.json_text import JsonObject, check_arguments
from retinue.core.messages import DeltaSink, Reply, ToolCall
from retinue.core.text import mend
from retinue.core.usage import Usage
from retinue.models.protocols.call_draft import CallDraft
from retinue.models.protocols.payloads import value_at
from retinue.net.errors import TooLarge

_WINDOW_FULL = "The answer was cut off because the model's context window is full. Start a new session."
_LENGTH = {
    "length": "",
    "max_tokens": "",
    "model_length": _WINDOW_FULL,
    "model_context_window_exceeded": _WINDOW_FULL,
    "pause_turn": "The provider paused its own tools before the answer was complete. Ask the model to go on.",
}
_REFUSAL = {"refusal", "content_filter", "content_filtered", "guardrail_intervened", "sensitive"}
_REFUSAL |= {"safety", "recitation", "prohibited_content", "blocklist", "spii", "image_safety"}
_FAILED = {"error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call"}
_FAILED |= {"schema_enforcement_failed"}  # Anthropic says to discard such a reply, and to run none of its calls
_OPENING = ("<think>", "<thinking>", "<thought>")


class ThinkTags:
    """Splits a streamed text, wherever its pieces end. Only a tag that opens the text counts."""

    def __init__(self, text: Callable[[str], None], reasoning: Callable[[str], None], *, implied: bool) -> None:
        self._text = text
        self._reasoning = reasoning
        self._implied = implied
        self._blanks: list[str] = []
        self._held = ""
        self._closing = "</think>"
        self.feed: Callable[[str], None] = self._at_start

    def flush(self) -> None:
        if self.feed == self._inside:
            self._reasoning(self._held)
        else:
            self._text("".join(self._blanks) + self._held)

    def _at_start(self, piece: str) -> None:
        if not self._held:
            visible = piece.lstrip()
            self._blanks.append(piece[: len(piece) - len(visible)])
            piece = visible
        text = self._held + piece
        tag = next((tag for tag in _OPENING if text.startswith(tag)), "")
        if not tag and any(opening.startswith(text) for opening in _OPENING):
            self._held = text
            return
        blanks, self._blanks, self._held = "".join(self._blanks), [], ""
        if tag or self._implied:
            self._closing = tag.replace("<", "</") or self._closing
            self.feed = self._inside
            self.feed(text[len(tag) :])
        else:
            self.feed = self._text
            self.feed(blanks + text)

    def _inside(self, piece: str) -> None:
        thought, closed, rest = (self._held + piece).partition(self._closing)
        start = thought.rfind("<")
        cut = start if not closed and start >= 0 and self._closing.startswith(thought[start:]) else len(thought)
        self._held = thought[cut:]
        self._reasoning(thought[:cut])
        if closed:
            self.feed = self._before_answer
            self.feed(rest)

    def _before_answer(self, piece: str) -> None:
        if piece := piece.lstrip():
            self.feed = self._text
            self.feed(piece)


class StreamError(Exception):
    """The provider reported an error in place of the rest of the reply."""

    def __init__(self, payload: Any) -> None:
        self.payload = payload


class _Channel:
    """Collects the text or the reasoning, and passes on each piece. It joins a pair that is split across two."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._pieces: list[str] = []
        self._half = ""

    def add(self, piece: str) -> None:
        if self._half or not piece.isascii():
            piece, self._half = self._half + piece, ""
            if "\ud800" <= piece[-1] <= "\udbff":
                piece, self._half = piece[:-1], piece[-1]
            piece = mend(piece)
        if piece:
            self._pieces.append(piece)
            self._emit(piece)

    def finish(self) -> str:
        if self._half:
            self._half = ""
            self.add("\ufffd")
        return "".join(self._pieces)


class StreamParser(ABC):
    """Builds one `Reply` from a stream's events. Each protocol's subclass implements `read_event`."""

    def __init__(self, sink: DeltaSink, think_tags: str) -> None:
        self.size = 0
        """Grows with model output only, so keep-alives can't hide a stall."""
        self.text_chars = 0
        self.finish_reason = ""
        self.explanation = ""
        self.ended = False
        """Whether the protocol's last event has come."""
        self.calls: list[CallDraft] = []
        self.real_names: dict[str, dict[str, str]] = {}
        """By tool, the real name of each argument that the model was shown under another."""
        self._usage: JsonObject = {}
        self._text = _Channel(sink.text)
        self._reasoning = _Channel(sink.reasoning)
        self._tags = None
        if think_tags != "none":
            self._tags = ThinkTags(self._text.add, self._reasoning.add, implied=think_tags == "implied")

    @abstractmethod
    def read_event(self, payload: Any) -> None:
        """Read one event, or a whole reply that was not streamed."""

    @staticmethod
    def text_in(data: bytes) -> str | None:
        """Return the text of an event that holds nothing else. It is a short cut for the commonest event."""
        return None

    @abstractmethod
    def usage(self) -> Usage: ...

    @abstractmethod
    def provider_data(self) -> JsonObject | None: ...

    @property
    def is_whole(self) -> bool:
        return bool(self.finish_reason) or (self.ended and self.size > 0)

    @property
    def is_writing(self) -> bool:
        """Whether output has begun, so that more is due soon."""
        return self.size > 0

    def count(self, size: int) -> None:
        self.size += size
        if self.size > limits.REPLY_CHARS:
            raise TooLarge(f"The reply is longer than the limit of {limits.REPLY_CHARS:,} characters.")

    def add_text(self, piece: str) -> None:
        self.count(len(piece))
        self.text_chars += len(piece)
        if self._tags:
            self._tags.feed(piece)
        else:
            self._text.add(piece)

    def add_reasoning(self, piece: str) -> None:
        self.count(len(piece))
        self._reasoning.add(piece)

    def start_call(self) -> CallDraft:
        if len(self.calls) >= limits.CALLS_PER_REPLY:
            raise TooLarge(f"The reply has more tool calls than the limit of {limits.CALLS_PER_REPLY}.")
        self.calls.append(CallDraft())
        return self.calls[-1]

    def add_arguments(self, call: CallDraft, piece: str) -> None:
        if piece:
            self.count(call.add(piece))

    def finish(self, reason: str, explanation: str = "") -> None:
        kind, _, detail = reason.lower().partition(":")  # Gemini writes `content_filter: PROHIBITED_CONTENT`
        if kind in _FAILED:
            raise StreamError(f"the reply ended with the reason '{reason}'")
        if self.finish_reason not in _REFUSAL:  # a host may follow it with a plain `stop`
            self.finish_reason = kind
            self.explanation = explanation or _LENGTH.get(kind) or detail.strip()

    def reply(self) -> Reply:
        if self._tags:
            self._tags.flush()
        drafts = [call for call in self.calls if call.name or call.pieces]
        cut = self.finish_reason in _LENGTH
        if cut or self.finish_reason in _REFUSAL:
            reason = "length" if cut else "refusal"
        else:  # the calls that came decide, whatever the host called it
            reason = "tool_calls" if drafts else "stop"
        return Reply(
            text=self._text.finish(),
            reasoning=self._reasoning.finish(),
            tool_calls=[self._renamed(call.finish(cut=cut and call is drafts[-1])) for call in drafts],
            usage=self.usage(),
            finish_reason=reason,
            explanation=self.explanation,
            provider_data=self.provider_data(),
        )

    def _renamed(self, call: ToolCall) -> ToolCall:
        if not (names := self.real_names.get(call.name)):
            return call
        arguments = {names.get(key, key): value for key, value in call.arguments.items()}
        return ToolCall(call.id, call.name, arguments, call.error, call.provider_data)


def tokens(counts: Any, *path: str) -> int:
    """A count from a usage object; 0 if it is missing or no count."""
    count = value_at(counts, *path)
    return int(count) if isinstance(count, int | float) and 0 < count < 2**31 else 0


def reported_cost(usage: JsonObject) -> float | None:
    """The dollars that a gateway such as OpenRouter says it charged, with what the user's own key was billed."""
    upstream = value_at(usage, "cost_details", "upstream_inference_cost") if value_at(usage, "is_byok") else None
    cost = value_at(usage, "cost")
    amounts = [cost.get("total_cost") if isinstance(cost, dict) else cost, upstream]
    known = [amount for amount in amounts if isinstance(amount, int | float) and 0 <= amount < 1e6]
    return float(sum(known)) if known else None


def storable(value: JsonObject) -> JsonObject | None:
    """Opaque data from a provider, unless it would fail to be stored or sent back."""
    try:
        return check_arguments(value)
    except ValueError:
        return None
