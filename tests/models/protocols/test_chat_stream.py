import pytest

from retinue.core import limits
from retinue.core.usage import Usage
from tests.models.hosts import (
    DONE,
    ask,
    calls_of,
    delta,
    error_from,
    finish,
    hosted,
    piece,
    reply_to,
    sse,
    stream,
)
from tests.net.raw_server import Answer, json_answer

ONE, TWO = '{"n":1}', '{"n":2}'
BOTH = [("add", {"n": 1}), ("add", {"n": 2})]

CALL_STREAMS = {
    "no index": ([piece("add", "{", id="a"), piece(None, "}")], [("add", {})]),
    "a shared index": ([piece("add", ONE, id="a", index=0), piece("add", TWO, id="b", index=0)], BOTH),
    "a shared index and no ids": ([piece("add", ONE, index=0), piece("add", TWO, index=0)], BOTH),
    "a shared id": ([piece("add", ONE, id="a", index=0), piece("add", TWO, id="a", index=1)], BOTH),
    "equal calls with their own ids": ([piece("add", ONE, id="a"), piece("add", ONE, id="b")], BOTH[:1] * 2),
    "id, name and a blank id apart": (
        [piece(id="a", index=0), piece("add", index=0), piece("", ONE, id="", index=0)],
        BOTH[:1],
    ),
    "interleaved by index": (
        [
            piece("add", '{"n"', id="a", index=0),
            piece("add", '{"n"', id="b", index=1),
            piece(None, ":1}", index=0),
            piece(None, ":2}", index=1),
        ],
        BOTH,
    ),
    "interleaved by id": (
        [
            piece("add", '{"n"', id="a"),
            piece("add", '{"n"', id="b"),
            piece(None, ":1}", id="a"),
            piece(None, ":2}", id="b"),
        ],
        BOTH,
    ),
    "an index that counts pieces": ([piece("add", '{"n"', id="a", index=0), piece(None, ":1}", index=1)], BOTH[:1]),
    "a new id on each piece": ([piece("add", '{"n"', id="a", index=0), piece(None, ":1}", id="b", index=0)], BOTH[:1]),
    "a name in pieces": ([piece("ad", id="a", index=0), piece("d", ONE, index=0)], BOTH[:1]),
    "two names without ids or arguments": ([piece("now", index=0), piece("add", index=0)], [("now", {}), ("add", {})]),
    "the whole call again": ([piece("add", ONE, id="a", index=0)] * 2, BOTH[:1]),
    "an object": ([piece("add", {"n": 2}, id="a")], BOTH[1:]),
    "empty or null arguments": ([piece("now", "", id="a"), piece("now", "null", id="b")], [("now", {})] * 2),
    "an empty object first": ([piece("add", "{}", id="a", index=0), piece(None, ONE, index=0)], BOTH[:1]),
    "an empty object last": ([piece("add", ONE, id="a", index=0), piece(None, "{}", index=0)], BOTH[:1]),
    "an empty call": ([piece("add", ONE, id="a", index=0), piece("", "", index=1)], BOTH[:1]),
    "the old function_call": (
        [delta(function_call={"name": "add"}), delta(function_call={"arguments": ONE})],
        BOTH[:1],
    ),
    "no name": ([piece(None, ONE, id="a")], ["the call names no tool"]),
}


@pytest.mark.parametrize("name", CALL_STREAMS)
async def test_the_calls_that_came_decide(name):
    events, expected = CALL_STREAMS[name]
    reply = await reply_to(stream(*events, finish("stop"), DONE))
    assert (calls_of(reply), reply.finish_reason) == (expected, "tool_calls")


async def test_calls_get_ids_of_our_own():
    answer = stream(piece("add", ONE, id="call_0"), finish("tool_calls"))
    async with hosted(answer, answer) as (model, _):
        ids = {(await ask(model)).tool_calls[0].id for _ in range(2)}
    assert len(ids - {"call_0"}) == 2


@pytest.mark.parametrize(
    ("arguments", "reason", "problem"),
    [
        ('{"path":"no', "length", "token limit"),
        ("", "length", "token limit"),
        ('{"path":"no', "tool_calls", "not valid JSON"),
        ("[1]", "tool_calls", "must be a JSON object"),
        ('{"n":NaN}', "tool_calls", "not valid JSON"),
        pytest.param('{"n":' * 5000 + "1" + "}" * 5000, "tool_calls", "nested deeper", id="deep"),
        pytest.param('{"n":"' + "x" * limits.ARGUMENT_CHARS + '"}', "tool_calls", "longer than the limit", id="long"),
    ],
)
async def test_unreadable_arguments_are_not_guessed(arguments, reason, problem):
    reply = await reply_to(stream(piece("add", ONE, id="a"), piece("add", arguments, id="b"), finish(reason)))
    whole, broken = reply.tool_calls
    assert (whole.arguments, whole.error) == ({"n": 1}, None)
    assert broken.arguments == {}
    assert problem in broken.error


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 39, "completion_tokens": 8, "prompt_tokens_details": {"cached_tokens": 21}}, (39, 8, 21)),
        ({"prompt_tokens": 39, "completion_tokens": 8, "prompt_cache_hit_tokens": 21}, (39, 8, 21)),
        ({"prompt_tokens": 2, "completion_tokens": 8, "cache_read_input_tokens": 21}, (23, 8, 21)),
        ({"prompt_tokens": 5, "completion_tokens": 8, "total_tokens": 20}, (5, 15)),
        ({"completion_tokens": 8, "completion_tokens_details": {"reasoning_tokens": 6}}, (0, 8, 0, 0, 6)),
        ({"prompt_tokens": None, "completion_tokens": -1, "prompt_tokens_details": None}, ()),
    ],
)
async def test_usage_after_the_finish_and_chunks_without_a_delta(usage, expected):
    events = [{"choices": []}, {"choices": [{}]}, delta(content="a"), finish(), {"choices": [], "usage": usage}, DONE]
    reply = await reply_to(stream(*events))
    assert (reply.text, reply.usage) == ("a", Usage(*expected))


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": "hm"},
        {"reasoning_content": "hm"},
        {"reasoning": "hm", "reasoning_content": "hm"},
        {"reasoning": "hm", "reasoning_details": [{"type": "reasoning.text", "text": "hm"}]},
        {"reasoning_details": [{"type": "reasoning.summary", "summary": "hm"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]},
    ],
)
async def test_reasoning_is_kept_apart(fields):
    reply = await reply_to(stream(delta(**fields), delta(content="Yes"), finish()))
    assert (reply.reasoning, reply.text) == ("hm", "Yes")


@pytest.mark.parametrize(
    ("mode", "content", "reasoning", "text"),
    [
        ("leading", "<think>hm</think>Yes", "hm", "Yes"),
        ("leading", "\n<thought>a<b</th</thought>\n\nYes <think>", "a<b</th", "Yes <think>"),
        ("leading", "<think>cut </thi", "cut </thi", ""),
        ("leading", "Write <think>x</think>", "", "Write <think>x</think>"),
        ("leading", " <thin", "", " <thin"),
        ("leading", " <table>", "", " <table>"),
        ("implied", "hm</think> Yes", "hm", "Yes"),
        ("implied", "<think>hm</think>Yes", "hm", "Yes"),
        ("none", "<think>hm</think>Yes", "", "<think>hm</think>Yes"),
    ],
)
async def test_think_tags_wherever_chunks_split(mode, content, reasoning, text):
    splits = [list(content), *([content[:at], content[at:]] for at in range(len(content)))]
    answers = [stream(*(delta(content=part) for part in parts), finish()) for parts in splits]
    async with hosted(*answers, models={"m": {"think_tags": mode}}) as (model, _):
        replies = [await ask(model) for _ in answers]
    assert {(reply.reasoning, reply.text) for reply in replies} == {(reasoning, text)}


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([delta(content="a"), finish("length")], "length"),
        ([delta(content="a"), finish("content_filter")], "refusal"),
        ([delta(content="a"), delta(refusal="No."), finish("stop")], "refusal"),
        ([delta(content="a"), finish("content_filter: SAFETY"), finish("stop")], "refusal"),
        ([delta(content="a"), finish("tool_calls")], "stop"),
        ([delta(content="a"), finish(""), DONE], "stop"),
    ],
)
async def test_finish_reasons(events, reason):
    reply = await reply_to(stream(*events))
    assert (reply.text, reply.finish_reason) == ("a", reason)


async def test_a_host_that_ignores_stream():
    calls = [{"id": "a", "function": {"name": "add", "arguments": text}} for text in (ONE, TWO)]
    message = {"content": "<think>hm</think>Yes", "tool_calls": calls}
    reply = await reply_to(json_answer({"choices": [{"message": message}], "usage": {"prompt_tokens": 4}}))
    assert (reply.text, reply.reasoning, calls_of(reply), reply.usage) == ("Yes", "hm", BOTH, Usage(4))


@pytest.mark.parametrize(
    "body",
    [
        sse(delta(content="a"), finish()).replace(b"\n\n", b"\n"),
        sse(delta(content="a"), finish()).replace(b"data: ", b""),
        sse(b"data: ping\n\n", b"data:\n\n", b"data: null\n\n", delta(content="a"), finish()).strip(),
        sse(delta(content="a"), {"choices": [{"index": 1, "delta": {"content": "b"}}]}, finish()),
    ],
)
async def test_loose_framing(body):
    assert (await reply_to(Answer(body))).text == "a"


async def test_too_many_calls_are_refused():
    calls = [piece("now", "", id=f"c{number}") for number in range(limits.CALLS_PER_REPLY + 1)]
    error = await error_from(stream(*calls, finish()))
    assert (error.code, error.retryable) == ("too_large", False)
