import asyncio
import json

import pytest

from retinue.testing import call, reply
from tests.server.harness import STREAM, first
from tests.support import Latch, said

ASK = {"name": "ask", "parameters": {"type": "object", "properties": {"q": {"type": "string"}}}}


def stored(events):
    return [event for event in events if "seq" in event]


async def test_a_message_is_acknowledged_and_its_task_can_be_read(site):
    site.play("Hello there")
    created = await site.owner.post("/api/sessions", json={"agent": {"name": "a", "model": "lab/scripted"}})
    assert created.status_code == 201
    session = f"/api/sessions/{created.json()['id']}"
    sent = await site.owner.post(f"{session}/messages", json={"content": "Hi"})
    assert sent.status_code == 202
    result = await site.owner.result(session, sent.json()["task_id"])
    assert (result["status"], result["output"]) == ("done", "Hello there")
    events = await site.owner.items(f"{session}/events")
    assert [e["type"] for e in events] == ["task.started", "user.message", "assistant.message", "task.finished"]
    page = await site.owner.ok("GET", f"{session}/events", params={"after": 1, "limit": 2})
    assert page == {"items": events[1:3], "next": "3"}
    assert await site.owner.ok("GET", f"{session}/events", params={"cursor": "3"}) == {
        "items": events[3:],
        "next": None,
    }


async def test_a_posted_message_streams_its_task_and_ends(site):
    text = "Grüße\u2028über \x85 alles \U0001f600"
    site.play(reply(text, reasoning="Hm hm"))
    session = await site.owner.session()
    async with site.owner.events(f"{session}/messages", {"content": "Hi"}) as stream:
        events = [event async for event in stream]
    assert "".join(e["text"] for e in events if e["type"] == "text.delta") == text
    assert "".join(e["text"] for e in events if e["type"] == "reasoning.delta") == "Hm hm"
    assert stored(events) == await site.owner.items(f"{session}/events")


async def test_watchers_join_at_any_seq_and_go_live_without_gap_or_repeat(site):
    latch = Latch()
    site.play("One", latch.step("Two"))
    session = await site.owner.session()
    await site.owner.run(session)
    await site.owner.ok("POST", f"{session}/messages", {"content": "Again"})
    await latch.entered.wait()
    joined = asyncio.Barrier(8)

    async def watch(after):
        start = {"headers": {"Last-Event-ID": str(after)}, "after": 0} if after % 2 else {"after": after}
        async with site.owner.events(f"{session}/events", **start) as events:
            await joined.wait()
            seen = []
            while 8 not in seen:
                seen += [event["seq"] for event in stored([await anext(events)])]
            return seen

    watching = asyncio.gather(*map(watch, range(7)))
    await joined.wait()
    latch.release.set()
    assert await watching == [list(range(after + 1, 9)) for after in range(7)]


async def test_a_run_outlives_its_connection(site):
    latch = Latch()
    site.play(latch.step("Still here"))
    session = await site.owner.session()
    async with site.owner.events(f"{session}/messages", {"content": "Hi"}) as events:
        task_id = (await anext(events))["task_id"]
    assert (await site.owner.ok("GET", f"{session}/tasks/{task_id}"))["status"] == "running"
    latch.release.set()
    assert (await site.owner.result(session, task_id))["output"] == "Still here"


async def test_a_quiet_stream_has_heartbeats_and_asks_proxies_not_to_buffer(stopped_site):
    site = await stopped_site.start(server={"heartbeat": 0.01})
    async with site.owner.stream("GET", f"{await site.owner.session()}/events", headers=STREAM) as response:
        assert response.headers["x-accel-buffering"] == "no"
        chunks = response.aiter_raw()
        assert (await anext(chunks)).startswith(b":\n\n")
        await chunks.aclose()


@pytest.mark.slow
async def test_a_key_makes_a_request_count_once_even_across_a_restart(site):
    model = site.play("One", "Two")
    key = {"headers": {"Idempotency-Key": "k"}}
    created = await asyncio.gather(*(site.owner.ok("POST", "/api/sessions", {}, **key) for _ in range(3)))
    [session] = {f"/api/sessions/{each['id']}" for each in created}
    sent = await asyncio.gather(*(site.owner.ok("POST", f"{session}/messages", {"content": "A"}, **key) for _ in "abc"))
    await site.owner.result(session, sent[0]["task_id"])
    await site.start()
    assert [await site.owner.ok("POST", f"{session}/messages", {"content": "A"}, **key)] * 3 == sent
    assert "another message" in await site.owner.refused(422, "POST", f"{session}/messages", {"content": "B"}, **key)
    again = {"headers": {"Idempotency-Key": "again"}}
    [retried] = {(await site.owner.ok("POST", f"{session}/retry", **again))["task_id"] for _ in range(2)}
    assert (await site.owner.result(session, retried))["output"] == "Two"
    assert len(model.requests) == 2
    assert len({(await site.owner.ok("POST", f"{session}/branch", **key))["id"] for _ in range(2)}) == 1
    other = await site.user("bob")
    assert (await other.ok("POST", "/api/sessions", {}, **key))["id"] != created[0]["id"]


async def test_a_second_message_queues_or_is_refused_and_stop_ends_both(site):
    latch = Latch()
    site.play(latch.step("Never"))
    session = await site.owner.session()
    tasks = [(await site.owner.ok("POST", f"{session}/messages", {"content": text}))["task_id"] for text in "ab"]
    assert "busy" in await site.owner.refused(409, "POST", f"{session}/messages", {"content": "c", "if_busy": "reject"})
    assert [task["status"] for task in await site.owner.items(f"{session}/tasks")] == ["running", "queued"]
    await site.owner.ok("POST", f"{session}/stop")
    assert [(await site.owner.result(session, task))["status"] for task in tasks] == ["stopped", "stopped"]


async def test_a_client_tool_is_claimed_once_and_streams_its_progress(site):
    model = site.play(call("ask", q="Colour?"), "Noted")
    session = await site.owner.session({"client_tools": [ASK], "state": {}})
    async with site.owner.events(f"{session}/messages", {"content": "Hi"}) as events:
        answer = f"{session}/calls/{(await first(events, 'tool.waiting', reason='client'))['call_id']}"
        assert [each["type"] for each in await site.owner.items(f"{session}/calls")] == ["tool.waiting"]
        await site.owner.refused(409, "POST", answer, {"progress": "Too soon"})
        mine = {"headers": {"Idempotency-Key": "mine"}}
        for _ in range(2):  # as after a lost reply
            await site.owner.ok("POST", answer, {"claim": True}, **mine)
        await site.owner.refused(409, "POST", answer, {"claim": True})
        await site.owner.refused(409, "POST", answer, {"claim": True}, headers={"Idempotency-Key": "theirs"})
        await site.owner.ok("POST", answer, {"progress": "Thinking"})
        assert (await first(events, "tool.progress"))["text"] == "Thinking"
        for _ in range(2):
            await site.owner.ok("POST", answer, {"result": {"is": "red"}, "state": {"n": 1}}, **mine)
        await site.owner.refused(409, "POST", answer, {"result": "blue"})
        assert (await first(events, "task.finished"))["output"] == "Noted"
    assert said(model.requests[1])[-1] == ("tool", '{"is": "red"}')
    assert await site.owner.ok("GET", f"{session}/state") == {"n": 1}


async def test_a_claimed_call_whose_client_is_gone_ends_as_unknown_after_a_tools_time(stopped_site):
    site = await stopped_site.start(tool_timeout=0.01)
    site.play(call("ask"), "I can't tell")
    session = await site.owner.session({"client_tools": [ASK]})
    async with site.owner.events(f"{session}/messages", {"content": "Hi"}) as events:
        call_id = (await first(events, "tool.waiting"))["call_id"]
        await site.owner.post(f"{session}/calls/{call_id}", json={"claim": True})  # which may end before the answer
        await first(events, "tool.started")
        assert (await first(events, "tool.result"))["outcome_unknown"]


async def test_a_sub_agents_call_is_answered_under_either_session_and_shows_in_the_steps(site):
    site.play(call("helper", task="Ask twice"), [call("ask", q="1"), call("ask", q="2")], "Both", "Done")
    session = await site.owner.session({"agents": [{"name": "helper", "client_tools": [ASK]}]})
    result = await site.owner.run(session)
    one, two = result["waiting"]
    await site.owner.ok("POST", f"{session}/calls/{one['call_id']}", {"result": None})
    await site.owner.ok("POST", f"/api/sessions/{two['session_id']}/calls/{two['call_id']}", {"result": 2})
    assert (await site.owner.result(session, result["task_id"]))["output"] == "Done"
    steps = await site.owner.items(f"{session}/tasks/{result['task_id']}/events")
    assert steps == await site.owner.items(f"{session}/events")
    childs = await site.owner.items(f"{session}/tasks/{one['task_id']}/events")
    assert childs == [event for event in steps if event["session_id"] == one["session_id"]]
    assert [turn["calls"] for turn in await site.owner.items(f"{session}/history")] == [3]


async def test_an_answer_can_be_held_to_a_schema(site):
    site.play('{"n": "one"}', '{"n": 1}')
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    assert (await site.owner.run(await site.owner.session({"output_schema": schema})))["output"] == {"n": 1}


@pytest.mark.parametrize("text", ["nul \x00 inside", "half an emoji \ud83d", "<script>"])
async def test_any_text_comes_back_as_it_was_sent(site, text):
    site.play("Fine")
    session = await site.owner.session()
    sent = await site.owner.post(f"{session}/messages", content=json.dumps({"content": text}))
    await site.owner.result(session, sent.json()["task_id"])
    assert (await site.owner.items(f"{session}/history"))[0]["content"] == text.replace("\ud83d", "\ufffd")
