import asyncio

import aiohttp
import openai
import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from retinue.core.messages import CallResult, ToolCall
from retinue.core.usage import Usage
from retinue.testing import ModelError, ScriptedModel, call, reply, serve
from tests.models.hosts import ADD, PROTOCOLS, after, ask, calls_of, open_models

both = pytest.mark.parametrize("protocol", PROTOCOLS)
RESPONSE_EVENT = TypeAdapter(ResponseStreamEvent)
USER = {"role": "user", "content": "hi"}
FIRST = reply(
    "One moment", reasoning="let me see", calls=[call("add", n=1), call("add", n=2)], usage=Usage(9, 5, 4, 2, 3)
)


@pytest.mark.parametrize("streamed", [True, False])
def test_the_openai_client(streamed):
    model = ScriptedModel(FIRST, "Three")
    with serve(model) as server, openai.OpenAI(base_url=server.url, api_key="none") as client:

        def send(messages):
            if not streamed:
                return client.chat.completions.create(model="m", messages=messages)
            with client.chat.completions.stream(
                model="m", messages=messages, stream_options={"include_usage": True}
            ) as stream:
                return stream.get_final_completion()

        first = send([USER])
        message = first.choices[0].message
        results = [{"role": "tool", "tool_call_id": made.id, "content": "ok"} for made in message.tool_calls]
        assert send([USER, message, *results]).choices[0].message.content == "Three"
        assert [listed.id for listed in client.models.list()] == ["model"]
    assert (message.content, first.usage.total_tokens) == ("One moment", 14)
    assert [made.function.arguments for made in message.tool_calls] == ['{"n":1}', '{"n":2}']
    assert model.requests[1].messages[-1].results[0] == CallResult(message.tool_calls[0].id, "add", "ok")
    assert server.bodies[0]["messages"] == [USER]


@pytest.mark.parametrize("streamed", [True, False])
def test_the_openai_client_over_responses(streamed):
    model = ScriptedModel(FIRST, "Three")
    fields = {"model": "m", "store": False, "include": ["reasoning.encrypted_content"]}
    with serve(model) as server, openai.OpenAI(base_url=server.url, api_key="none") as client:

        def send(items):
            if not streamed:
                return client.responses.create(input=items, **fields)
            with client.responses.stream(input=items, **fields) as stream:
                return stream.get_final_response()

        first = send([USER])
        thought, _, *made = first.output
        results = [{"type": "function_call_output", "call_id": each.call_id, "output": "ok"} for each in made]
        assert send([USER, *first.output, *results]).output_text == "Three"
    assert (thought.summary[0].text, first.output_text, first.usage.total_tokens) == ("let me see", "One moment", 14)
    assert [each.arguments for each in made] == ['{"n":1}', '{"n":2}']
    assert model.requests[1].messages[1].reasoning == "let me see"
    assert model.requests[1].messages[-1].results[0] == CallResult(made[0].call_id, "add", "ok")


@pytest.mark.parametrize(
    "step", [FIRST, reply("Cut", finish_reason="length"), reply("Hel", error=ModelError("oh", retryable=True))]
)
async def test_each_responses_event_is_of_the_openai_packages_types(step):
    body = {"model": "m", "input": "hi", "stream": True, "store": False, "include": ["reasoning.encrypted_content"]}
    async with (
        serve(ScriptedModel(step)) as server,
        aiohttp.request("POST", f"{server.url}/responses", json=body) as response,
    ):
        lines = [line[6:] for line in (await response.text()).splitlines() if line.startswith("data: ")]
    events = [RESPONSE_EVENT.validate_json(line, strict=True) for line in lines]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert events[-1].type in ("response.completed", "response.incomplete", "error")


@pytest.mark.slow
@pytest.mark.parametrize("streamed", [True, False])
def test_the_anthropic_client(streamed):
    import anthropic  # slow, so not while collecting

    fields = {"model": "m", "max_tokens": 9, "tools": [{"name": "add", "input_schema": {"type": "object"}}]}
    with (
        serve(ScriptedModel(FIRST, "Three")) as server,
        anthropic.Anthropic(base_url=server.url, api_key="none") as client,
    ):

        def send(messages):
            if not streamed:
                return client.messages.create(messages=messages, **fields)
            with client.messages.stream(messages=messages, **fields) as stream:
                return stream.get_final_message()

        first = send([USER])
        thinking, text, *uses = first.content
        results = [{"type": "tool_result", "tool_use_id": use.id, "content": "ok"} for use in uses]
        history = [USER, {"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
        assert send(history).content[0].text == "Three"
        assert [listed.id for listed in client.models.list()] == ["model"]
    assert (thinking.thinking, text.text, [use.input for use in uses]) == (
        "let me see",
        "One moment",
        [{"n": 1}, {"n": 2}],
    )
    assert (first.stop_reason, first.usage.input_tokens, first.usage.output_tokens) == ("tool_use", 3, 5)


@both
async def test_a_reply_crosses_the_wire_unchanged(protocol):
    scripted = ScriptedModel(FIRST, ToolCall("", "add", {}, error="unreadable"))
    async with serve(scripted) as server, open_models(lab={"type": protocol, "api_base": server.url}) as models:
        model = await models.get(None)
        first = await ask(model, tools=[ADD])
        second = await ask(model, after(first, model.name), tools=[ADD])
    assert (first.text, first.reasoning, first.usage) == (FIRST.text, FIRST.reasoning, FIRST.usage)
    assert calls_of(first) == [("add", {"n": 1}), ("add", {"n": 2})]
    assert scripted.requests[1].messages[1].reasoning == FIRST.reasoning
    assert "not valid JSON" in second.tool_calls[0].error


@both
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (ModelError("oh", code="rate_limit", retryable=True, retry_after=2), ("rate_limit", True, 2)),
        (ModelError("oh", retryable=True), ("provider", True, None)),
        (reply("Hel", error=ModelError("oh", retryable=True)), ("provider", True, None)),
        (AssertionError("oh"), ("provider", False, None)),
        *(
            (ModelError("oh", code=code), (code, False, None))
            for code in ("auth", "quota", "unknown_model", "rejected", "context_overflow")
        ),
    ],
)
async def test_errors_cross_the_wire(protocol, step, expected):
    async with (
        serve(ScriptedModel(step)) as server,
        open_models(lab={"type": protocol, "api_base": server.url}) as models,
    ):
        with pytest.raises(ModelError, match="oh") as caught:
            await ask(await models.get("m"))
    assert (caught.value.code, caught.value.retryable, caught.value.retry_after) == expected


async def test_a_step_that_hangs_ends_with_its_client():
    started, ended = asyncio.Event(), asyncio.Event()

    async def hang(_):
        started.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    async with serve(ScriptedModel(hang)) as server, open_models(lab={"api_base": server.url}) as models:
        attempt = asyncio.create_task(ask(await models.get("m")))
        await started.wait()
        attempt.cancel()
        await ended.wait()
    assert attempt.cancelled()


def chat_call(call_id="a", name="add", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}


def turn(role, *blocks):
    return {"role": role, "content": list(blocks)}


TOOL = {"role": "tool", "tool_call_id": "a", "content": "2"}
USE = {"type": "tool_use", "id": "a", "name": "add", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "2"}
FUNCTION_CALL = {"type": "function_call", "call_id": "a", "name": "add", "arguments": "{}"}
TEXT = {"type": "text", "text": "a"}
FORGED = {"type": "thinking", "thinking": "hm", "signature": "other"}


@pytest.mark.parametrize(
    ("route", "fields", "problem"),
    [
        ("chat/completions", {"messages": [USER, chat_call(), USER]}, "no result follows the call a"),
        ("chat/completions", {"messages": [USER, TOOL]}, "answers no call"),
        ("chat/completions", {"messages": [USER, chat_call(), TOOL, chat_call(), TOOL]}, "used twice"),
        ("chat/completions", {"messages": [USER, chat_call(name="wiki.find"), TOOL]}, "must match"),
        ("chat/completions", {"messages": [USER, chat_call(arguments={}), TOOL]}, "JSON string"),
        ("chat/completions", {"messages": [USER, chat_call(arguments="{"), TOOL]}, "malformed"),
        ("chat/completions", {"messages": [USER, chat_call("a" * 41)]}, "1 to 40"),
        ("chat/completions", {"messages": [USER, {"role": "system", "content": "a"}]}, "one system message"),
        ("chat/completions", {"messages": [{"role": "user", "content": "\ud83d"}]}, "surrogates"),
        ("chat/completions", {"messages": [USER], "tools": []}, "empty list"),
        ("chat/completions", {}, "lacks the field 'messages'"),
        ("responses", {"input": [USER, FUNCTION_CALL, USER]}, "no result follows the call a"),
        ("responses", {"input": "hi", "previous_response_id": "resp_1"}, "no response is stored"),
        ("responses", {"messages": [USER]}, "belongs in input"),
        ("messages", {"messages": [USER, turn("assistant", USE), turn("user", TEXT, RESULT)]}, "no result follows"),
        ("messages", {"messages": [USER, turn("assistant", USE), turn("user", RESULT)]}, "needs tools"),
        ("messages", {"messages": [USER, turn("assistant", USE | {"id": "fn.add:0"})]}, "not a valid tool_use id"),
        ("messages", {"messages": [turn("user", TEXT, TEXT | {"text": " "})]}, "blank"),
        ("messages", {"messages": [USER, turn("assistant", FORGED, TEXT), USER]}, "invalid signature"),
        ("messages", {"messages": [turn("user", *[TEXT | {"cache_control": {"type": "ephemeral"}}] * 5)]}, "at most 4"),
        ("messages", {"messages": [USER], "thinking": {"type": "enabled", "budget_tokens": 2000}}, "budget_tokens"),
    ],
)
async def test_what_the_vendors_refuse_gets_400(route, fields, problem):
    body = {"model": "m", "max_tokens": 9, **fields}
    async with (
        serve(ScriptedModel("ok")) as server,
        aiohttp.request("POST", f"{server.url}/{route}", json=body) as response,
    ):
        assert response.status == 400
        assert problem in (await response.json())["error"]["message"]
    assert server.bodies == [body]
