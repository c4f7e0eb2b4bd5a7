"""Reading Anthropic messages, as Anthropic and the hosts that imitate it send them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from retinue.core.json_text import JsonObject
from retinue.core.messages import DeltaSink, Reply
from retinue.core.text import mend
from retinue.core.usage import Usage
from retinue.models.protocols.call_draft import CallDraft, as_text
from retinue.models.protocols.stream_parser import StreamError, StreamParser, reported_cost, tokens


@dataclass(slots=True)
class _Block:
    type: str
    pieces: list[str] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)
    call: CallDraft | None = None
    initial_input: str = ""


def _explanation(holder: JsonObject) -> str:
    details = holder.get("stop_details")
    said = [details.get("explanation"), details.get("category")] if isinstance(details, dict) else []
    return next((text for text in said if text and isinstance(text, str)), "")


class MessagesParser(StreamParser):
    """Builds a `Reply` from an answer of Anthropic's Messages API."""

    def __init__(self, sink: DeltaSink, think_tags: str, prefix: Callable[[], str]) -> None:
        super().__init__(sink, think_tags)
        self._prefix = prefix
        self._blocks: list[_Block] = []
        self._open: dict[object, _Block] = {}

    @property
    def is_writing(self) -> bool:
        """Whether more is due soon. Hidden thinking sends nothing, and a long argument is held back until whole."""
        return any(block.pieces for block in self._blocks[-1:])

    def read_event(self, payload: Any) -> None:
        if not isinstance(payload, dict):
            return
        kind = payload.get("type")
        if kind == "content_block_delta":
            self._read_delta(payload.get("index"), payload.get("delta") or {})
        elif kind == "content_block_start":
            self._start(payload.get("index"), payload["content_block"])
        elif kind == "error" or payload.get("error"):
            raise StreamError(payload)
        elif kind == "message_start":
            self._read_usage(payload.get("message") or {})
        elif kind == "message_delta":
            self._read_usage(payload)
            if reason := (delta := payload.get("delta") or {}).get("stop_reason"):
                self.finish(reason, _explanation(delta))
        elif kind == "message_stop":
            self.ended = True
        elif isinstance(payload.get("content"), list) and not self.size:
            self._read_message(payload)

    def _read_message(self, message: JsonObject) -> None:
        self._read_usage(message)
        for index, block in enumerate(message["content"]):
            self._start(index, block)
        self.finish(message.get("stop_reason") or ("end_turn" if self.size else ""), _explanation(message))

    def _read_usage(self, holder: JsonObject) -> None:
        """Read token counts. Later ones are totals, and replace earlier ones."""
        self._usage.update((key, count) for key, count in (holder.get("usage") or {}).items() if count)

    def _start(self, index: object, start: JsonObject) -> _Block:
        block = self._open[index] = self._open[None] = _Block(start["type"])
        self._blocks.append(block)
        self.count(1)
        if block.type == "tool_use":
            block.call = self.start_call()
            block.call.name = str(start.get("name") or "")
            block.initial_input = as_text(start.get("input") or None)
            self.count(len(block.call.name) + len(block.initial_input))
        elif block.type == "redacted_thinking":
            self._sign(block, start.get("data"))
        elif block.type in ("text", "thinking"):
            self._write(block, start.get(block.type))
            self._sign(block, start.get("signature"))
        return block

    def _read_delta(self, index: object, delta: JsonObject) -> None:
        block = self._open.get(index) or self._open.get(None)
        if "partial_json" in delta:
            piece = as_text(delta["partial_json"])
            if block and block.call:
                self.add_arguments(block.call, piece)
            else:  # the input of a tool that the provider runs itself
                self.count(len(piece))
            return
        kind = "text" if "text" in delta else "thinking" if "thinking" in delta or "signature" in delta else None
        if kind:
            if block is None or block.type != kind:
                block = self._start(index, {"type": kind})
            self._write(block, delta.get(kind))
            self._sign(block, delta.get("signature"))

    def _write(self, block: _Block, piece: Any) -> None:
        if piece:
            piece = str(piece)
            block.pieces.append(piece)
            (self.add_text if block.type == "text" else self.add_reasoning)(piece)

    def _sign(self, block: _Block, piece: Any) -> None:
        if piece:
            block.signature.append(str(piece))
            self.count(len(block.signature[-1]))

    def reply(self) -> Reply:
        for block in self._blocks:
            if block.call and not block.call.pieces and block.initial_input:
                block.call.pieces.append(block.initial_input)
        return super().reply()

    def usage(self) -> Usage:
        read = tokens(self._usage, "cache_read_input_tokens")
        written = tokens(self._usage, "cache_creation_input_tokens")
        thinking = tokens(self._usage, "output_tokens_details", "thinking_tokens")
        fresh, output = tokens(self._usage, "input_tokens"), tokens(self._usage, "output_tokens")
        return Usage(fresh + read + written, output, read, written, thinking, reported_cost(self._usage))

    def provider_data(self) -> JsonObject | None:
        """The thinking blocks, and where the text and the calls stood among them."""
        layout = [entry for block in self._blocks if (entry := self._entry(block))]
        if all(entry["type"] in ("text", "tool_use") for entry in layout):
            return None
        return {"blocks": layout, "prefix": self._prefix()}

    def _entry(self, block: _Block) -> JsonObject | None:
        text, signature = mend(["".join(block.pieces), "".join(block.signature)])
        match block.type:
            case "text":
                return {"type": "text", "length": len(text)}
            case "tool_use":
                return {"type": "tool_use"}
            case "redacted_thinking":
                return {"type": "redacted_thinking", "data": signature}
            # Unsigned thinking before a call is an imitator's, which may want it back. Otherwise it was cut off.
            case "thinking" if signature or (text and self.calls):
                return {"type": "thinking", "thinking": text, "signature": signature}
        return None
