"""A model's reply: events, the three protocols, calls' arguments, calls written as text, and partial output."""

import json
from types import SimpleNamespace

from retinue.core.errors import ModelError
from retinue.core.json_text import check_arguments, parse_arguments, to_stored
from retinue.core.text import load_json
from retinue.models.http.model import HttpModel
from retinue.models.protocols.chat_reply import ChatParser
from retinue.models.protocols.messages_reply import MessagesParser
from retinue.models.protocols.payloads import InvalidPayload, PayloadReader
from retinue.models.protocols.responses_reply import ResponsesParser
from retinue.models.protocols.stream_parser import StreamError
from retinue.net.errors import TooLarge
from retinue.net.sse import EventParser
from retinue.runtime.loop.written_calls import has_written_call, may_be_quoted
from retinue.runtime.sessions.partial_output import PartialOutput
from retinue.runtime.state.drafts import ReplyDraft
from tests.fuzz.inputs import pieces, text_of


def stream(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def chat(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)


def item(index, fields, delta_kind, delta):
    yield {"type": "response.output_item.added", "output_index": index, "item": {"type": fields["type"]}}
    yield {"type": f"response.{delta_kind}.delta", "output_index": index, "delta": delta}
    yield {"type": "response.output_item.done", "output_index": index, "item": fields}


_USAGE = {"prompt_tokens": 3, "input_tokens": 3, "cost": 0.1, "is_byok": True, "cost_details": {"a": 1}}
_CALL = {"index": 0, "id": "c", "function": {"name": "order", "arguments": '{"a":'}}
_THOUGHT = {"type": "reasoning", "id": "r", "encrypted_content": "e", "summary": [{"text": "hm"}]}
_MESSAGE = {"type": "message", "phase": "final", "content": [{"type": "output_text", "text": "Hi"}]}
_FUNCTION = {"type": "function_call", "call_id": "c", "name": "order", "arguments": "{}"}
SEEDS = [
    stream(chat(content="<think>a</th"), chat(content="ink> b\ud83d"), chat("stop", content="\ude00"))
    + "data: [DONE]\n\n",
    stream(chat(tool_calls=[_CALL]), chat("length", tool_calls=[{"index": 0, "function": {"arguments": "1}"}}])),
    stream(
        chat(reasoning_details=[{"type": "reasoning.text", "text": "a", "index": 0, "id": "c"}]),
        chat("stop", refusal="no", extra_content={"google": {"thought_signature": "s"}}) | {"usage": _USAGE},
    ).replace("\n", "\r\n"),
    json.dumps({"choices": [{"message": {"content": [{"type": "text", "text": "a"}], "tool_calls": [_CALL]}}]}),
    stream(
        *block(0, {"type": "thinking"}, {"thinking": "hm"}, {"signature": "s"}),
        *block(1, {"type": "tool_use", "name": "order", "input": {}}, {"partial_json": '{"a":1}'}),
        {"type": "message_delta", "usage": _USAGE, "delta": {"stop_reason": "x", "stop_details": {"category": "c"}}},
    ).replace("data:", "event: e\ndata:"),
    json.dumps({"content": [{"type": "text", "text": "a"}, {"type": "redacted_thinking", "data": "d"}]}),
    stream(
        *item(0, _THOUGHT, "reasoning_summary_text", "hm"),
        *item(1, _MESSAGE, "output_text", "Hi"),
        *item(2, _FUNCTION, "function_call_arguments", "{}"),
        {"type": "response.completed", "response": {"usage": _USAGE}},
    ),
    json.dumps({"output": [_THOUGHT, _MESSAGE, _FUNCTION], "status": "incomplete", "usage": _USAGE}),
    '{"name": "order", "arguments": {"n": [1.5e3, -0, 12345678901234567890, "\\ud83d\\ude00"]}}',
    'Try this:\n```python\norder(id=1)\n```\nAction: order\nAction Input: {"a": "b',
]
WORDS = [
    *("data: ", "event: error\n", "id: 1\n", "\n\n", "\r", "\ufeff", "[DONE]", "<think>", "</think>", "<tool_call>"),
    *("error", "refusal", "reasoning", "reasoning_content", "function_call", "thinking", "message_stop", "order("),
    *("response.refusal.delta", "response.failed", "message_start", "max_tokens", "\\udc00", "redacted_thinking"),
]
_PARSERS = (
    lambda sink: ChatParser(sink, "auto", [], str),
    lambda sink: MessagesParser(sink, "auto", str),
    lambda sink: ResponsesParser(sink, "auto"),
)
_MODEL = SimpleNamespace(_failures=SimpleNamespace(not_understood=lambda _: ModelError("")))


def check(data):
    assert events_of([data]) == events_of(pieces(data))
    replies = [reply_of(make, [data]) for make in _PARSERS]
    assert replies == [reply_of(make, pieces(data)) for make in _PARSERS]
    text = text_of(data)
    arguments = outcome(lambda: parse_arguments(text))
    assert arguments == outcome(lambda: check_arguments(load_json(text, strict=False)))
    may_be_quoted(text, ["order"])
    draft, partial = ReplyDraft(1, int), PartialOutput(1)
    for piece in pieces(text):
        draft.text(piece)
        if partial.update(draft.answer):
            to_stored(partial.value)
    return has_written_call(text, ["order"]) or any(replies)


def outcome(parse):
    try:
        return repr(parse())  # since 1 == 1.0
    except (ValueError, RecursionError):
        return None


def events_of(chunks):
    parser = EventParser()
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.flush()


def reply_of(make, chunks):
    """What a body comes to, or None if it is refused. A reply must be fit to store, and equal to what was streamed."""
    parser = make(sink := ReplyDraft(1, int))
    reader = PayloadReader(parser.text_in)
    try:
        for chunk in [*filter(None, chunks), b""]:
            if not parser.ended:
                HttpModel._assemble(_MODEL, reader.feed(chunk), parser)
    except (InvalidPayload, ModelError, StreamError, TooLarge):
        return None
    if not parser.is_whole:
        return None
    reply = parser.reply()
    assert (reply.text, reply.reasoning) == (str(sink.answer), str(sink.thoughts))
    calls = [(call.name, call.arguments, call.error, call.provider_data) for call in reply.tool_calls]
    found = [reply.text, reply.reasoning, reply.finish_reason, reply.explanation, calls]
    json.dumps([found, reply.provider_data], ensure_ascii=False, allow_nan=False).encode()
    return found, reply.usage
