"""The Responses API, through the `openai` package."""

import json

import openai
import pytest
from pydantic import BaseModel

from retinue import Usage
from retinue.testing import ModelError, call, reply
from tests.api.shop import CITING, SOURCES, citing_shop, effects, event_of
from tests.support import said

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "name": name, "parameters": CITY, "strict": True} for name in ("weather", "clock")]
PIXEL = "https://example.com/a.png"


def user(text):
    return {"role": "user", "content": text}


def calls_of(response):
    return [item for item in response.output if item.type == "function_call"]


def outputs(response, *results):
    pairs = zip(calls_of(response), results, strict=True)
    return [{"type": "function_call_output", "call_id": each.call_id, "output": result} for each, result in pairs]


def items_of(response):
    return [item.to_dict() for item in response.output]


def texts(request):
    return [text for _, text in said(request)]


async def test_an_agent_runs_its_tools_and_the_response_can_be_read_again(site, either):
    model = site.play(
        reply(calls=[call("ticket")], usage=Usage(10, 2)),
        reply("It is T-17", reasoning="Easy", usage=Usage(20, 5, cache_read_tokens=8, reasoning_tokens=1)),
    )

    response = await either.respond("Go", instructions="Be brief.", metadata={"a": "b"}, temperature=0.5)

    assert (response.status, response.output_text, response.metadata) == ("completed", "It is T-17", {"a": "b"})
    assert [item.type for item in response.output] == ["reasoning", "message"]
    assert response.output[0].summary[0].text == "Easy"
    usage = response.usage
    assert (usage.input_tokens, usage.output_tokens, usage.input_tokens_details.cached_tokens) == (30, 7, 8)
    assert model.requests[0].system.startswith("You sell.\n\nBe brief.")
    assert model.requests[0].temperature == 0.5
    await site.start()
    assert (await either.client.responses.retrieve(response.id)).to_dict() == response.to_dict()
    assert effects() == ["ticket"]


@pytest.mark.slow
async def test_a_stream_has_a_message_for_each_reply(site, caller):
    site.play(reply("Let me look.", calls=[call("ticket")]), reply("Found it", reasoning="Hm"))

    async with caller.client.responses.stream(model="shop", input="Go") as stream:
        done = [event.item.type async for event in stream if event.type == "response.output_item.done"]
        response = await stream.get_final_response()

    assert done == ["message", "reasoning", "message"]
    assert [item.content[0].text for item in response.output[::2]] == ["Let me look.", "Found it"]


async def test_input_items_become_a_valid_history(site, caller):
    model = site.play("Fine")
    picture = [{"type": "input_text", "text": "Look"}, {"type": "input_image", "image_url": PIXEL, "detail": "low"}]

    await caller.respond(
        [
            {"role": "developer", "content": "A rule"},
            {"type": "message", "role": "user", "content": picture},
            {"type": "reasoning", "id": "rs_1", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm"}]},
            {"type": "function_call", "call_id": "a", "name": "weather", "arguments": '{"city": "Oslo"}'},
            {"role": "assistant", "content": [{"type": "output_text", "text": "Asking", "annotations": []}]},
            {"type": "function_call", "call_id": "b", "name": "clock", "arguments": "{"},
            {"type": "function_call_output", "call_id": "b", "output": [{"type": "input_text", "text": "noon"}]},
            {"type": "function_call_output", "call_id": "a", "output": "cold"},
        ],
        "lab/scripted",
    )

    [request] = model.requests
    assert (request.system, texts(request)[1:]) == ("A rule", ["Asking", "cold | noon"])
    assert request.messages[0].content[1] == {"type": "image", "url": PIXEL}


async def test_a_previous_response_brings_its_whole_history_but_not_its_instructions(site, either):
    model = site.play(call("ticket"), "Filed", "Second", "Third")

    first = await either.respond([{"role": "system", "content": "Lasting"}, user("One")], instructions="Passing")
    await site.start()
    second = await either.respond("Two", previous_response_id=first.id)
    await either.client.responses.delete(first.id)
    third = await either.respond("Three", previous_response_id=second.id)

    assert (third.output_text, third.previous_response_id) == ("Third", second.id)
    assert texts(model.requests[3]) == ["One", "", "T-17", "Filed", "Two", "Second", "Three"]
    assert "Lasting" in model.requests[3].system
    assert "Passing" not in model.requests[2].system


@pytest.mark.parametrize("kept_by", ["server", "caller", "references", "both"])
async def test_the_callers_functions_and_the_agents_own_are_each_run_once(site, either, kept_by):
    model = site.play(
        [call("ticket"), call("weather", city="Oslo"), call("clock", city="Rome")], call("clock", city="Bern"), "Done"
    )
    items = [user("Go")]

    response = await either.respond(items, tools=TOOLS)
    assert [json.loads(each.arguments)["city"] for each in calls_of(response)] == ["Oslo", "Rome"]
    for results in (["cold", "noon"], ["one"]):
        given, previous = outputs(response, *results)[::-1], response.id
        if kept_by in ("caller", "references"):
            references = [{"type": "item_reference", "id": item.id} for item in response.output]
            items, previous = [*items, *(items_of(response) if kept_by == "caller" else references), *given], None
        else:
            items = [*(items_of(response) if kept_by == "both" else []), *given]
        response = await either.respond(items, tools=TOOLS, previous_response_id=previous)

    assert (response.output_text, effects()) == ("Done", ["ticket"])
    assert texts(model.requests[2]) == ["Go", "", "T-17 | cold | noon", "", "one"]


async def test_a_call_of_the_previous_response_needs_its_output(site, caller):
    model = site.play(call("weather", city="Oslo"), "Fine")
    asked = await caller.respond("Go", tools=TOOLS, tool_choice={"type": "function", "name": "weather"})
    assert site.provider.bodies[0]["tool_choice"]["function"] == {"name": "weather"}

    with pytest.raises(openai.BadRequestError, match=f"function_call_output for the call {asked.output[0].call_id}"):
        await caller.respond("Never mind", previous_response_id=asked.id)
    with pytest.raises(openai.BadRequestError, match=r"input\.1\.call_id"):
        await caller.respond(outputs(asked, "cold") * 2, previous_response_id=asked.id)

    await caller.respond([*outputs(asked, "cold"), user("And?")], previous_response_id=asked.id)
    assert texts(model.requests[1]) == ["Go", "", "cold", "(no answer)", "And?"]


async def test_calls_that_callers_bring_in_two_turns_get_ids_of_their_own(site, caller):
    model = site.play("One", "Two")
    made = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"}
    items = [user("Go"), made, {"type": "function_call_output", "call_id": "a", "output": "cold"}]

    await caller.respond(items, previous_response_id=(await caller.respond(items)).id)

    assert len({each.id for turn in model.requests[1].messages for each in getattr(turn, "tool_calls", ())}) == 2


@pytest.mark.slow
async def test_a_summary_is_paid_for_once(site, caller):
    def respond(request):
        if not request.system.startswith("You sell."):
            return "The gist"
        is_long = sum(map(len, texts(request))) > 10_000
        return ModelError("too long", code="context_overflow") if is_long else answers.pop(0)

    answers = ["A " * 3000, "B " * 3000, "Third", "Fourth"]
    model = site.play(*[respond] * 20)
    previous = None

    for text in ("One", "Two", "Three", "Four"):
        previous = (await caller.respond(text, previous_response_id=previous)).id

    assert "The gist" in texts(model.requests[-1])[0]
    assert texts(model.requests[-1]) == [*texts(model.requests[-2]), "Third", "Four"]


class Order(BaseModel):
    cents: int


async def test_structured_output_is_checked_and_mended(site, caller):
    site.play(*['{"cents": "many"}', '{"cents": 5}'] * 2)

    whole = await caller.client.responses.parse(model="shop", input="Go", text_format=Order)
    async with caller.client.responses.stream(model="shop", input="Go", text_format=Order) as stream:
        streamed = await stream.get_final_response()

    assert whole.output_parsed == streamed.output_parsed == Order(cents=5)


async def test_sources_follow_the_answer(site, either):
    citing_shop()
    site.play(call("terms"), CITING)
    assert (await either.respond("Go")).output_text == CITING + SOURCES


async def test_a_reply_that_is_cut_short_or_refused_is_incomplete(site, either):
    site.play(reply("Half", finish_reason="length"), reply("", finish_reason="refusal"))

    short, refused = await either.respond("Go", max_output_tokens=5), await either.respond("Do harm")

    assert (short.status, short.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (refused.incomplete_details.reason, refused.output[-1].content[0].type) == ("content_filter", "refusal")


async def test_a_call_that_needs_approval_is_denied(site, either):
    model = site.play(call("refund", cents=1), "I may not")
    assert (await either.respond("Go")).output_text == "I may not"
    assert "nobody can be asked" in texts(model.requests[1])[-1]
    assert effects() == []


async def test_a_doubt_lasts_along_the_chain_even_through_a_bare_model(site, caller):
    site.play(call("lose"), "Unsure", "Chat", call("lose"), "Denied")

    response = await caller.respond("Go")
    response = await caller.respond("Hm", "lab/scripted", previous_response_id=response.id)
    await caller.respond("Again", previous_response_id=response.id)

    assert effects() == ["lose"]


@pytest.mark.parametrize("ending", ["Filed", ModelError("down")])
async def test_following_one_response_twice_repeats_no_write(site, caller, ending):
    site.play("Hello", call("ticket", title="a"), ending, call("ticket", title="reworded"), "Already filed")
    first = await caller.respond("Hi")

    body = {"model": "shop", "input": "File it", "previous_response_id": first.id}
    await site.owner.post("/v1/responses", json=body)

    assert (await caller.respond("File it", previous_response_id=first.id)).output_text == "Already filed"
    assert effects() == ["ticket"]


async def test_two_chains_with_the_same_words_are_apart(site, caller):
    site.play(*["Hello", call("ticket"), "Filed"] * 2)
    for _ in range(2):
        await caller.respond("File it", previous_response_id=(await caller.respond("Hi")).id)
    assert effects() == ["ticket", "ticket"]


@pytest.mark.slow
async def test_a_resend_with_a_key_gets_the_same_response(site, either):
    site.play("Hello", call("ticket"), "Filed")
    before = await either.respond("Hi")
    keyed = {"previous_response_id": before.id, "extra_headers": {"Idempotency-Key": "k"}}

    first = await either.respond("Go", **keyed)
    await site.start()

    assert (await either.respond("Go", **keyed)).to_dict() == first.to_dict()
    assert effects() == ["ticket"]
    with pytest.raises(openai.BadRequestError, match="another request"):
        await either.respond("Other", **keyed)


async def test_the_clients_own_resend_is_refused_once_a_tool_has_started(site, caller):
    site.play(call("ticket"), ModelError("down"))
    body = {"model": "shop", "input": "Go"}

    failed = await site.owner.post("/v1/responses", json=body)
    again = await site.owner.post("/v1/responses", json=body, headers={"x-stainless-retry-count": "1"})

    assert (failed.status_code, failed.headers["x-should-retry"]) == (502, "false")
    assert (again.status_code, again.json()["error"]["code"]) == (409, "resend_refused")


async def test_a_stream_that_fails_raises_and_is_stored_as_failed(site, caller):
    site.play(reply("Looking", calls=[call("ticket")]), ModelError("down"))
    events = caller.events("Go")
    begun = (await anext(events)).response

    with pytest.raises(openai.APIError, match="down"):
        _ = [event async for event in events]

    stored = await caller.client.responses.retrieve(begun.id)
    assert (stored.status, stored.error.code, stored.output_text) == ("failed", "server_error", "Looking")
    with pytest.raises(openai.BadRequestError, match="did not complete"):
        await caller.respond("And?", previous_response_id=begun.id)


async def test_a_caller_who_leaves_cancels_the_response(site, caller):
    site.play(reply("Looking", calls=[call("hang")]))
    events = caller.events("Go")
    begun = (await anext(events)).response
    assert (await caller.client.responses.retrieve(begun.id)).status == "in_progress"
    with pytest.raises(openai.ConflictError, match="in progress"):
        await caller.respond("And?", previous_response_id=begun.id)

    await events.aclose()

    await event_of(site.owner, "task.finished", status="stopped")
    assert (await caller.client.responses.retrieve(begun.id)).status == "cancelled"


async def assert_unknown(caller, response):
    for use in (caller.client.responses.retrieve, caller.client.responses.delete):
        with pytest.raises(openai.NotFoundError):
            await use(response.id)
    with pytest.raises(openai.BadRequestError) as raised:
        await caller.respond("And?", previous_response_id=response.id)
    assert (raised.value.code, raised.value.param) == ("previous_response_not_found", "previous_response_id")
    with pytest.raises(openai.BadRequestError, match="no stored response"):
        await caller.respond([{"id": response.output[0].id}, user("And?")])


async def test_only_its_user_finds_a_response_and_only_while_it_is_stored(site, connect):
    site.play("Secret", "Unkept")
    ada = await site.user("ada")
    adas = connect(ada)
    response = await adas.respond("private words", "lab/scripted", instructions="private orders")
    await ada.ok("PUT", f"/api/sessions/{response.id.replace('resp', 'ses')}/shares", {"users": ["*"]})

    await assert_unknown(connect(await site.user("bob")), response)
    await assert_unknown(connect(), response)
    await adas.client.responses.delete(response.id)
    await assert_unknown(adas, response)

    assert await ada.items("/api/sessions") == []
    assert await site.services.key_values.all("response", response.id.replace("resp", "ses")) == {}
    await assert_unknown(adas, await adas.respond("Go", "lab/scripted", store=False))


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": []}, "input"),
        ({"input": " "}, "input.0.content"),
        ({"input": [{"role": "user"}]}, "input.0.content"),
        ({"input": [{"content": "Hi"}]}, "input.0.role"),
        ({"input": [{"type": "web_search_call"}]}, "input.0.type"),
        ({"input": [user([{"type": "input_file", "file_id": "f"}])]}, "input.0.content.0.type"),
        ({"input": [user([{"type": "input_image", "file_id": "f"}])]}, "input.0.content.0.image_url"),
        ({"input": [{"type": "function_call_output", "call_id": "a", "output": ""}]}, "input.0.call_id"),
        ({"input": [user("Hi"), {"type": "function_call", "call_id": "a", "name": "f"}, user("Hi")]}, "input.1"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "input.0.id"),
        ({"tools": [{"type": "web_search"}]}, "tools.0.type"),
        ({"tools": [{**TOOLS[0], "parameters": {"type": 5}}]}, "tools.0.parameters"),
        ({"tools": [{**TOOLS[0], "name": "ticket", "strict": False}]}, "tools"),
        ({"tool_choice": {"type": "function", "name": "none"}}, "tool_choice"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema"),
        ({"previous_response_id": "resp_\0"}, "previous_response_id"),
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
    ],
)
async def test_bad_input_names_its_field_and_leaves_no_session(site, caller, fields, param):
    response = await site.owner.post("/v1/responses", json={"model": "shop", "input": "Hi"} | fields)

    assert (response.status_code, response.json()["error"]["param"]) == (400, param)
    assert await site.owner.items("/api/sessions") == []
