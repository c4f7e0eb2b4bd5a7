"""What holds for one attempt in either protocol."""

import asyncio
from itertools import chain, repeat

import pytest

from retinue.core.content import image
from retinue.core.errors import ModelError
from retinue.core.messages import Request, UserTurn
from tests.models.hosts import (
    DONE,
    PROTOCOLS,
    Sink,
    ask,
    delta,
    error_from,
    finish,
    hosted,
    message,
    opening,
    piece,
    reply_to,
    says,
    sse,
    stream,
    text_block,
    text_events,
)
from tests.net.raw_server import DROP, Answer

both = pytest.mark.parametrize("protocol", PROTOCOLS)


async def kept_alive(start):
    yield start
    while True:
        yield sse(b": wait\n\n", {"type": "ping"}, delta(content=""))
        await asyncio.sleep(0.005)


@both
@pytest.mark.parametrize(
    "event",
    [
        {"error": {"message": "busy"}},
        {"error": "busy"},
        b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"busy"}}\n\n',
        b"event: error\ndata: busy\n\n",
    ],
)
async def test_an_error_after_200_fails_the_attempt(protocol, event):
    error = await error_from(stream(opening(protocol), piece("add", "{", id="a"), event, DONE), type=protocol)
    assert (error.code, error.retryable) == ("provider", True)
    assert '"busy"' in str(error)


async def test_an_error_as_the_finish_reason_fails_the_attempt():
    assert (await error_from(stream(delta(content="a"), finish("error"), DONE))).retryable


@both
async def test_a_stream_that_just_ends_is_never_a_success(protocol):
    start = opening(protocol)
    bodies = [
        b"",
        b"\n",
        DONE,
        b"{}",
        b"OK",
        start,
        [start, DROP],
        start + b'data: {"choi',
        sse({"type": "message_stop"}),
    ]
    for body in bodies:
        assert (await error_from(Answer(body), type=protocol)).retryable, body


@both
async def test_a_broken_event_is_not_passed_over(protocol):
    error = await error_from(stream(b'data: {"delta": oops}\n\n', *text_events(protocol, "a")), type=protocol)
    assert (error.code, error.retryable) == ("provider", True)


@both
async def test_a_finished_reply_survives_what_the_connection_does_next(protocol):
    whole = sse(*text_events(protocol, "a"))
    for pieces in ([whole, DROP], kept_alive(whole), kept_alive(sse(*text_events(protocol, "a")[:-1]))):
        assert (await reply_to(Answer(pieces), type=protocol, stall_timeout=0.05)).text == "a"


@both
async def test_keep_alives_hide_no_stall(protocol):
    error = await error_from(Answer(kept_alive(opening(protocol))), type=protocol, stall_timeout=0.05)
    assert (error.code, error.retryable) == ("stalled", True)
    assert "providers.lab.stall_timeout" in str(error)


@both
async def test_the_first_output_has_its_own_timeout(protocol):
    error = await error_from(Answer(kept_alive(b"")), type=protocol, first_output_timeout=0.05, stall_timeout=0.001)
    assert "for 0.05 s" in str(error)
    assert "first_output_timeout" in str(error)


async def test_steady_output_outlasts_the_timeouts(monkeypatch):
    loop = asyncio.get_running_loop()
    real_time, sink, passed = loop.time, Sink(), asyncio.Queue()
    monkeypatch.setattr(loop, "time", lambda: real_time() + 20 * len(sink.thoughts))
    sink.text = passed.put_nowait

    async def steadily():
        for _ in range(10):
            yield sse(delta(content="a"))
            await passed.get()
            sink.thoughts.append("20 seconds pass")
        yield sse(finish())

    async with hosted(Answer(steadily()), stall_timeout=30, first_output_timeout=30) as (model, _):
        assert (await model.complete(Request(messages=[UserTurn("hi")]), sink)).text == "a" * 10


@both
async def test_cancel_works_during_a_stall_and_the_model_stays_usable(protocol):
    sink = Sink()
    async with hosted(Answer(kept_alive(opening(protocol))), says(protocol), type=protocol) as (model, _):
        sink.text = lambda _: attempt.cancel()
        attempt = asyncio.create_task(model.complete(Request(messages=[UserTurn("hi")]), sink))
        with pytest.raises(asyncio.CancelledError):
            await attempt
        assert (await ask(model)).text == "ok"


@both
async def test_unicode_line_breaks_are_text(protocol):
    text = "a\u2028b\u2029c\x85d"
    assert (await reply_to(Answer(sse(*text_events(protocol, text), ensure_ascii=False)), type=protocol)).text == text


@both
async def test_surrogates_split_across_deltas(protocol):
    reply = await reply_to(stream(*text_events(protocol, "a\ud83d", "\ude00b\ude00", "\ud83d")), type=protocol)
    assert reply.text == "a😀b\ufffd\ufffd"


@both
async def test_endless_output_is_refused(protocol):
    start = opening(protocol, "x" * 500_000)
    for pieces in (repeat(start), chain([b"data: "], repeat(b"x" * 500_000)), chain([b"{"], repeat(b" " * 500_000))):
        error = await error_from(Answer(pieces), type=protocol)
        assert (error.code, error.retryable) == ("too_large", False)


@both
async def test_the_connection_is_used_again(protocol):
    async with hosted(*[says(protocol)] * 3, type=protocol) as (model, server):
        for _ in range(3):
            await ask(model)
    assert server.connections == 1


async def warnings_for(content, counted):
    answer = stream(delta(content="a"), finish(), {"usage": {"prompt_tokens": counted}})
    async with hosted(answer) as (model, _):
        return (await ask(model, [UserTurn(content)])).warnings


@pytest.mark.parametrize(
    "text", ["word " * 20_000, "語" * 20_000, '{"key":12345},' * 5000], ids=["words", "cjk", "json"]
)
async def test_a_silent_trim_is_a_warning(text):
    [warning] = await warnings_for(text, 2050)
    assert "read only about 2,000 tokens" in warning
    assert "context window is too small" in warning


async def test_no_false_alarm():
    assert not await warnings_for("word " * 2000, 2050)
    assert not await warnings_for([image(b"\x89PNG" + b"x" * 500_000)], 800)
    assert not await warnings_for(" " * 50_000 + "=" * 20_000 + "," * 2000 + "─" * 5000, 2050)
    assert not await warnings_for("word " * 20_000, 0)
    cached = stream(*message(text_block(0, "a"), usage={"input_tokens": 600, "cache_read_input_tokens": 20_000}))
    async with hosted(cached, type="anthropic") as (model, _):
        assert not (await ask(model, [UserTurn("word " * 20_000)])).warnings


async def test_a_prompt_past_a_known_window_is_not_sent():
    async with hosted(models={"m": {"context_window": 4096}}) as (model, server):
        with pytest.raises(ModelError, match="4,096") as caught:
            await ask(model, [UserTurn("word " * 5000)])
    assert (caught.value.code, server.requests) == ("context_overflow", [])


async def test_a_quick_stream_gives_its_first_token_alone_and_joins_the_next():
    sink, seen, words = Sink(), asyncio.Event(), [f"{number} " for number in range(200)]
    sink.text = lambda text: (sink.texts.append(text), seen.set())

    async def tokens():
        yield sse(delta(content="First "))
        await seen.wait()
        for word in words:
            yield sse(delta(content=word, reasoning_content=""))  # a form that is read event by event
        while "".join(sink.texts).count(" ") <= len(words):  # nothing is held back while the model pauses
            seen.clear()
            await seen.wait()
        yield sse(finish("stop")) + DONE

    async with hosted(Answer(tokens())) as (model, _):
        reply = await model.complete(Request(messages=[UserTurn("hi")]), sink)

    assert (sink.texts[0], "".join(sink.texts)) == ("First ", reply.text)
    assert len(sink.texts) < len(words) / 2
