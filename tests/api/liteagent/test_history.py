import asyncio

import pytest

from retinue.core.errors import ModelError
from retinue.core.usage import Usage
from retinue.testing import call, reply
from tests.api.liteagent.support import ANSWER, client_tools, contents, lines, task
from tests.support import Latch, said, system_of

IF_BUSY = {"parallel": "parallel", "serial": "queue"}


async def test_history_is_what_was_streamed_and_its_first_page_is_the_newest(site, lite):
    site.play("a", reply("b", reasoning="Hm"))
    session = await lite.session()
    frames = [*await lite.chat(session), *await lite.chat(session, task(isChunk=True))]
    whole = await lite.history(session)
    assert [each | {"createTime": 0} for each in whole] == [
        f | {"createTime": 0} for f in frames if f.event == "message"
    ]
    pages = [await lite.history(session, page=page, pageSize=6) for page in (1, 2, 3, 4, 10**30)]
    assert pages == [whole[8:], whole[2:8], whole[:2], [], []]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["parallel", "serial"])
async def test_pages_add_up_to_the_whole_history_also_where_turns_overlap(site, lite, strategy):
    latch = Latch()
    site.play("a", "b", latch.step("c"), *"def")
    session = await lite.session(taskPipelineStrategy=strategy)
    path = f"/api/sessions/{session}"
    for _ in "ab":
        await lite.chat(session)
    slow = asyncio.create_task(lite.chat(session))
    await latch.entered.wait()
    for text in "def":
        sent = await site.owner.ok("POST", f"{path}/messages", {"content": text, "if_busy": IF_BUSY[strategy]})
        if strategy == "parallel":
            await site.owner.result(path, sent["task_id"])
    latch.release.set()
    await slow
    await site.owner.result(path, sent["task_id"])

    whole, rows = await lite.history(session), await lite.history(session, "/summary")
    assert [row["finalMessage"]["content"] for row in rows] == list("fedcba")
    for size in (4, 15):
        pages = [await lite.history(session, page=page, pageSize=size) for page in range(len(whole) // size + 2, 0, -1)]
        assert [message for page in pages for message in page] == whole
    pages = [await lite.history(session, "/summary", page=page, pageSize=4) for page in (1, 2, 3, 10**30)]
    assert pages == [rows[:4], rows[4:], [], []]


async def test_a_summary_has_a_row_for_each_turn_newest_first(site, lite):
    latch = Latch()
    first = reply(calls=[call("store", text="x")], usage=Usage(5, 1))
    site.play(first, reply("Stored", usage=Usage(9, 2)), ModelError("It broke"), latch.step(""), Latch().step(""))
    session = await lite.session(**client_tools())
    frames = await lite.chat(session, task("A"), {"store": {}})
    await lite.chat(session, task("B"))
    async with lite.chatting(session, task("C")):
        await latch.entered.wait()
        await lite.ok("/stop", sessionId=session)
    async with lite.chatting(session, task("D")):
        running, stopped, failed, done = rows = await lite.history(session, "/summary")
    assert [row["status"] for row in rows] == ["running", "stopped", "error", "done"]
    assert done.pop("durationMs") >= 0
    assert done == {
        "originalTaskId": frames[0]["taskId"],
        "sessionId": session,
        "status": "done",
        "processMessageCount": len(frames) - 2,
        "userMessage": frames[2],
        "finalMessage": frames[-2],
        "error": None,
        "createdAt": frames[0]["createTime"],
        "completedAt": frames[-1]["createTime"],
        "usage": {"promptTokens": 9, "completionTokens": 2, "totalTokens": 11},
    }
    assert "It broke" in failed["error"]
    assert [running[key] for key in ("finalMessage", "error", "completedAt", "durationMs", "usage")] == [None] * 5
    assert await lite.history(session, "/summary", page=2, pageSize=1) == [stopped]

    rest, turn = [*frames[:2], *frames[3:-2], frames[-1]], {"originalTaskId": frames[0]["taskId"]}
    assert await lite.history(session, "/process", **turn) == rest
    assert await lite.history(session, "/process", **turn, page=2, pageSize=5) == rest[5:10]
    assert await lite.history(session, "/process", originalTaskId="task_none") == []


@pytest.mark.parametrize(
    ("view", "params", "field"),
    [
        ("", {"page": 1}, "pageSize"),
        ("", {"pageSize": 5}, "page"),
        ("", {"page": 0, "pageSize": 5}, "page"),
        ("", {"page": 1, "pageSize": "x"}, "pageSize"),
        ("/summary", {"pageSize": 201}, "pageSize"),
        ("/process", {"originalTaskId": "t", "pageSize": 201}, "pageSize"),
        ("/process", {}, "originalTaskId"),
    ],
)
async def test_bad_paging_is_refused(lite, view, params, field):
    assert field in await lite.refused(400, f"/history{view}", sessionId=await lite.session(), **params)


async def test_a_session_goes_on_after_a_restart(site, lite):
    site.play("First")
    session = await lite.session()
    await lite.chat(session, task("A", extraSystemPrompt="Rhyme."))
    before = await lite.history(session)
    await site.start()
    model = site.play("Second")
    assert await lite.history(session) == before
    await lite.chat(session, task("B"))
    assert said(model.requests[0]) == [("user", "A"), ("assistant", "First"), ("user", "B")]
    assert system_of(model.requests[0]) == "Be brief.\n\nRhyme."


async def test_a_running_turn_ends_after_a_restart_with_the_model_that_it_was_given(stopped_site, open_lite):
    site, lite, latch = stopped_site, open_lite, Latch()
    site.play(latch.step("Lost"), "Found")
    session, config = await lite.session(), {"baseUrl": site.provider.url, "model": "just-once"}
    async with lite.chatting(session, task(llmConfig=config)) as chat:
        await latch.entered.wait()
        await site.start(server={"allowed_urls": [site.provider.url]})
        assert lines(await chat.rest())[-1] == "message agent>assistant contentList"
    await lite.ended(session, chat.frames[0]["taskId"])
    [turn] = await lite.history(session, "/summary")
    assert (turn["status"], turn["finalMessage"]["content"]) == ("done", "Found")
    assert [body["model"] for body in site.provider.bodies] == ["just-once"] * 2


async def test_a_call_that_was_sent_before_a_restart_is_not_sent_again_and_loses_no_event(site, lite):
    site.play(call("tail"), "Both lines")
    session, again = await lite.session(**client_tools()), {"headers": {"Idempotency-Key": "once"}}
    async with lite.chatting(session, **again) as chat:
        await lite.emit(sent := await chat.until("functionCall"), "data", {"result": "a"})
        await site.start()
    async with lite.chatting(session, **again) as chat:
        assert (await chat.until("functionCall")).event == "message"
        await lite.emit(sent, "data", {"result": "b"})
        await lite.emit(sent, "done")
        frames = await chat.rest()
    assert contents(frames, "agent>assistant toolReturn")[0]["result"]["__streamEvents__"][1:] == [
        {"data": "a"},
        {"data": "b"},
        {"done": {}},
    ]
    assert lines(frames)[-3:] == ANSWER
