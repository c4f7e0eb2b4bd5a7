import asyncio
import json
from pathlib import Path

import pytest

from retinue.testing import call, reply
from tests.api.liteagent.support import ANSWER, OPENING, TIME, Lite, client_tools, contents, lines, opentool, task
from tests.server.harness import first
from tests.support import Latch, said

STORE = call("store", text="é")
CALLED = ["message assistant>agent toolCalls", "message agent>tool toolCalls", "message agent>client toolsStart"]
SENT, ECHO = "functionCall agent>client functionCall", "message tool>agent toolReturn"
RETURNED = ["message agent>assistant toolReturn", "message tool>agent toolsDone", "message agent>client toolsDone"]


def results(frames, ending="tool>agent toolReturn"):
    return [each["result"] for each in contents(frames, ending)]


async def test_a_tool_round_is_these_bytes(site, lite):
    model = site.play(STORE, "Stored")
    session = await lite.session(**client_tools())
    frames = await lite.chat(session, results={"store": {"id": 7}})
    assert lines(frames) == [*OPENING, *CALLED, SENT, ECHO, *RETURNED, *ANSWER]
    assert said(model.requests[1])[-1] == ("tool", '{"id": 7}')
    assert "completions" in frames[4]

    sent = TIME.sub("NOW", b"".join(frame.raw for frame in frames[5:12]).decode("ascii")).replace(session, "S")
    sent = sent.replace(frames[0]["taskId"], "T").replace(frames[7]["content"]["id"], "C")
    store, result = r'{"id":"C","name":"store","arguments":{"text":"\u00e9"}}', '{"id":"C","result":{"id":7}}'
    status = '{"status":"%s","taskId":"T","description":{"functionCallIdList":["C"]}}'
    assert sent == "".join(
        f'event:{event}\ndata:{{"sessionId":"S","originalTaskId":"T","taskId":"T","role":"{role}","to":"{to}",'
        f'"type":"{kind}","content":{content},"createTime":"NOW"}}\n\n'
        for event, role, to, kind, content in [
            ("message", "agent", "tool", "toolCalls", f"[{store}]"),
            ("message", "agent", "client", "taskStatus", status % "toolsStart"),
            ("functionCall", "agent", "client", "functionCall", store),
            ("message", "tool", "agent", "toolReturn", result),
            ("message", "agent", "assistant", "toolReturn", result),
            ("message", "tool", "agent", "taskStatus", status % "toolsDone"),
            ("message", "agent", "client", "taskStatus", status % "toolsDone"),
        ]
    )


async def test_the_model_gets_each_functions_schema_with_its_references_filled_in(site, lite):
    model = site.play("Ok")
    parameter = {"name": "id", "schema": {"$ref": "#/schemas/Id"}, "required": True, "description": "Which"}
    document = opentool(
        {"name": "read", "description": "Reads.", "parameters": [parameter]}, schemas={"Id": {"type": "integer"}}
    )
    await lite.chat(await lite.session(callbackOpenTool={"opentool": "\ufeff" + document}))
    [tool] = model.requests[0].tools
    assert (tool.name, tool.description, tool.parameters["required"]) == ("read", "Reads.", ["id"])
    assert tool.parameters["properties"] == {"id": {"type": "integer", "description": "Which"}}


async def test_sdk_0_1_finds_the_arguments_under_their_former_name(site, lite):
    site.play(STORE, "Stored")
    session = await lite.session(clientOpenTool=client_tools(timeout=None)["callbackOpenTool"])
    [sent] = contents(await lite.chat(session, results={"store": {}}), "functionCall")
    assert sent["parameters"] == sent["arguments"] == {"text": "é"}


@pytest.mark.parametrize(
    ("strategy", "order"),
    [(None, [SENT, SENT, ECHO, ECHO]), ("serial", [SENT, ECHO] * 2), ("reject", [SENT, ECHO] * 2)],
)
async def test_several_calls_in_one_reply(site, lite, strategy, order):
    site.play(reply("Let me see", calls=[STORE, call("store", text="b")]), "Both")
    session = await lite.session(toolPipelineStrategy=strategy, **client_tools())
    frames = await lite.chat(session, results={"store": {}})
    assert lines(frames) == [*OPENING, ANSWER[0], *CALLED, *order, RETURNED[0], *RETURNED, *ANSWER]
    assert contents(frames, "agent>user text") == ["Both"]


async def test_a_call_with_wrong_arguments_never_reaches_the_client(site, lite):
    site.play(call("store", text=1), "Sorry")
    frames = await lite.chat(await lite.session(**client_tools()))
    assert lines(frames) == [*OPENING, *CALLED, ECHO, *RETURNED, *ANSWER]
    assert "Invalid arguments" in results(frames)[0]["error"]


async def test_sending_a_call_claims_it_and_watchers_are_not_asked_to_run_it(site, lite):
    site.play(STORE, "Stored")
    session, again = await lite.session(**client_tools()), {"headers": {"Idempotency-Key": "once"}}
    async with lite.watching(session) as one, lite.watching(session) as two, lite.chatting(session, **again) as chat:
        sent = await chat.until("functionCall")
        await site.owner.refused(409, "POST", f"/api/sessions/{session}/calls/{sent['content']['id']}", {"claim": True})
        async with lite.chatting(session, **again) as reconnected:
            copies = [await stream.until("functionCall") for stream in (one, two, reconnected)]
            await lite.answer(sent, {})
            assert lines(await reconnected.rest())[-3:] == ANSWER
    assert (sent.event, copies) == ("functionCall", [sent] * 3)
    assert [copy.event for copy in copies] == ["message"] * 3


async def test_a_call_that_was_sent_to_nobody_expires_unrun(site, lite):
    site.play((latch := Latch()).step(STORE), "Nobody there")
    session = await lite.session(**client_tools(timeout=0.3))
    async with lite.watching(session) as watcher:
        task_id = (await site.owner.ok("POST", f"/api/sessions/{session}/messages", {"content": "Hi"}))["task_id"]
        latch.release.set()
        await watcher.until("client done")
    assert "was not run" in results(watcher.frames)[0]["error"]
    assert "tool.started" not in [
        e["type"] for e in await site.owner.items(f"/api/sessions/{session}/tasks/{task_id}/events")
    ]


async def test_after_a_timeout_the_turn_goes_on_and_the_same_call_needs_a_person(site, lite):
    site.play(STORE, STORE, "Gave up")
    session = await lite.session(**client_tools(timeout=0.5))
    async with site.owner.events(f"/api/sessions/{session}/events") as events, lite.chatting(session) as chat:
        sent = await chat.until("functionCall")
        asked = await first(events, "tool.waiting", reason="approval")
        await lite.answer(sent, {"too": "late"})
        await lite.ok("/callback", {"id": asked["call_id"], "result": {"not": "approved"}}, sessionId=session)
        [waiting] = await site.owner.items("/api/approvals")
        assert (waiting["call"]["call_id"], bool(waiting["call"]["doubt"])) == (asked["call_id"], True)
        await site.owner.ok("POST", f"/api/sessions/{session}/calls/{asked['call_id']}", {"approve": False})
        frames = await chat.rest()
    assert lines(frames).count(SENT) == 1
    assert lines(frames)[-3:] == ANSWER
    timed_out, denied = results(frames)
    assert "outcome unknown" in timed_out["error"]
    assert "denied" in denied["error"]


async def test_a_repeated_callback_changes_nothing_and_another_sessions_is_refused(site, lite):
    site.play(STORE, "Stored")
    session, other = await lite.session(**client_tools()), await lite.session(**client_tools())
    async with lite.chatting(session) as chat:
        sent = await chat.until("functionCall")
        await lite.refused(404, "/callback", {"id": sent["content"]["id"], "result": {"n": 0}}, sessionId=other)
        await lite.answer(sent, {"n": 1})
        await lite.answer(sent, {"n": 2})
        assert results(await chat.rest()) == [{"n": 1}]
    await lite.answer(sent, {"n": 3})
    await lite.emit(sent, "data", {"n": 4})
    assert results(await lite.history(session)) == [{"n": 1}]


@pytest.mark.parametrize("key", ["event", "eventType"])
async def test_a_streaming_function(site, lite, key):
    model = site.play(call("tail"), "Two lines")
    session = await lite.session(**client_tools())
    async with lite.chatting(session) as chat:
        sent = await chat.until("functionCall")
        assert sent["stream"] is sent["content"]["stream"] is True
        await lite.emit(sent, "data", {"line": "a"}, key)
        await chat.until("toolReturn")  # before the stream ends
        await lite.emit(sent, "data", {"result": "b"}, key)
        await lite.emit(sent, "done", {"ignored": 1}, key)
        frames = await chat.rest()
    events = [{"start": "tail", "data": {}}, {"data": {"line": "a"}}, {"data": "b"}, {"done": {}}]
    assert lines(frames) == [*OPENING, *CALLED, SENT, *[ECHO] * 4, *RETURNED, *ANSWER]
    assert results(frames) == events
    assert results(frames, "agent>assistant toolReturn") == [{"__streamEvents__": events}]
    assert json.loads(said(model.requests[1])[-1][1]) == {"__streamEvents__": events}
    assert await lite.history(session) == frames


@pytest.mark.slow
async def test_overlapping_stream_posts_are_all_kept_with_one_start(site, lite):
    site.play(call("tail"), "Many")
    async with lite.chatting(await lite.session(**client_tools())) as chat:
        sent = await chat.until("functionCall")
        posts = [lite.emit(sent, "data", {"result": number}) for number in range(20)]
        await asyncio.gather(lite.emit(sent, "start"), *posts, lite.emit(sent, "start"))
        await lite.emit(sent, "done")
        start, *data, done = results(await chat.rest())
    assert (start["start"], sorted(each["data"] for each in data), done) == ("tail", list(range(20)), {"done": {}})


async def test_either_route_answers_either_kind_of_function(site, lite):
    site.play(call("tail"), STORE, call("tail"), "Done")
    async with lite.chatting(await lite.session(**client_tools())) as chat:
        await lite.answer(await chat.until("functionCall"), {"whole": 1})
        await lite.emit(await chat.until("functionCall"), "done")
        await lite.emit(begun := await chat.until("functionCall"), "start", {"of": 2})
        await lite.answer(begun, {"last": 1})
        frames = await chat.rest()
    assert results(frames, "agent>assistant toolReturn") == [
        {"whole": 1},
        {"__streamEvents__": [{"start": "store", "data": {}}, {"done": {}}]},
        {"__streamEvents__": [{"start": "tail", "data": {"of": 2}}, {"data": {"last": 1}}, {"done": {}}]},
    ]
    assert lines(frames)[-3:] == ANSWER


async def test_after_a_streams_error_the_answer_comes_and_then_an_exception(site, lite):
    site.play(call("tail"), "It broke off")
    session = await lite.session(**client_tools())
    async with lite.chatting(session) as chat:
        await lite.emit(await chat.until("functionCall"), "error", {"code": 5, "message": "Disk gone"})
        frames = await chat.rest()
    assert results(frames)[-1] == {"exception": {"code": 5, "message": "Disk gone"}}
    assert lines(frames)[-2:] == ["message agent>user text", "message agent>client exception"]
    [turn] = await lite.history(session, "/summary")
    assert (turn["status"], turn["error"], turn["finalMessage"]["content"]) == ("error", "Disk gone", "It broke off")


async def test_each_event_of_a_stream_moves_its_deadline_and_silence_is_an_error(site, lite):
    model = site.play(call("tail"), "It fell silent")
    session = await lite.session(**client_tools(timeout=1))
    async with lite.chatting(session) as chat:
        await lite.emit(await chat.until("functionCall"), "data", {"result": "first line"})
        frames = await chat.rest()
    log = {event["type"]: event for event in await site.owner.items(f"/api/sessions/{session}/events")}
    assert log["tool.started"]["expires_at"] < log["tool.part"]["expires_at"] <= log["tool.result"]["time"]
    _, data, silence = results(frames)
    assert data == {"data": "first line"}
    assert "outcome unknown" in silence["exception"]["error"]
    assert "first line" in said(model.requests[1])[-1][1]
    assert lines(frames)[-2:] == ["message agent>user text", "message agent>client exception"]


@pytest.mark.parametrize(
    ("limit", "steps", "runs", "observed"),
    [
        ("maxToolRounds", [call("store", text=text) for text in "abc"], 2, 3),
        ("maxToolCalls", [STORE, [call("store", text=text) for text in "abc"]], 1, 4),
        ("maxConsecutiveIdenticalToolRounds", [STORE] * 3, 2, 3),
        ("maxLlmRequests", [call("store", text=text) for text in "abc"], 2, 3),
    ],
)
async def test_a_loop_limit_is_named_and_nothing_runs_past_it(site, lite, limit, steps, runs, observed):
    site.play(*steps)
    frames = await lite.chat(await lite.session(**client_tools(), **{limit: 2}), results={"store": {}})
    described = {"code": "tool_loop_limit_exceeded", "limit": limit, "configured": 2, "observed": observed}
    assert (lines(frames).count(SENT), frames[-1]["content"]["description"]) == (runs, described)


@pytest.mark.slow
async def test_a_turn_may_use_all_of_its_limits_and_zero_means_the_default(site, lite):
    site.play(STORE, STORE, "Just made it")
    limits = {"maxToolRounds": 2, "maxToolCalls": 2, "maxLlmRequests": 0, "maxTaskDurationSeconds": -1}
    frames = await lite.chat(await lite.session(**client_tools(), **limits), results={"store": {}})
    assert lines(frames)[-3:] == ANSWER


async def test_a_task_that_takes_too_long(site, lite):
    site.play(Latch().step("Never"))
    frames = await lite.chat(await lite.session(maxTaskDurationSeconds=1, **client_tools()))
    described = {"code": "task_execution_timeout", "limit": "maxTaskDurationSeconds", "configured": 1}
    assert frames[-1]["content"]["description"] == described


async def test_an_operators_tool_waits_for_its_approval_in_the_native_list(stopped_site):
    Path("agents").mkdir()
    Path("agents/clock.agent.md").write_text('---\nname: clock\ntools: [time]\napproval: {"*": ask}\n---\nTell time.')
    site = await stopped_site.start()
    site.play(lambda request: call(next(t.name for t in request.tools if not t.parameters.get("required"))), "Noon")
    lite = Lite(site.owner)
    session = await lite.session_of("clock")
    async with lite.chatting(session, task("When?")) as chat:
        await chat.until("toolsStart")
        [waiting] = await site.owner.items("/api/approvals")
        assert waiting["call"]["expires_at"]
        await site.owner.ok("POST", f"/api/sessions/{session}/calls/{waiting['call']['call_id']}", {"approve": True})
        frames = await chat.rest()
    assert lines(frames) == [*OPENING, *CALLED, ECHO, *RETURNED, *ANSWER]
    assert "error" not in results(frames)[0]
