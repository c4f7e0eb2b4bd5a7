"""The tasks that a release left unfinished carry on. unfinished.py says what each of them is."""

import asyncio
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from retinue import Client, Retinue
from retinue.testing import ScriptedModel, call, serve
from tests.api.liteagent.support import Lite
from tests.incidents.support import Room
from tests.server.harness import Person
from tests.upgrades import unfinished

pytestmark = pytest.mark.backends("sqlite")
RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("*/unfinished"))


def echo(request):
    last = request.messages[-1]
    if last.role == "tool":
        return f"Got: {last.results[0].content}"
    return call("time__get_current_time", timezone="UTC") if last.content.startswith("When?") else "Hello"


def refunds(folder="server"):
    return Path(folder, "refunds").read_text().split()


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.parent.name)
async def left(request):
    """What left.json says, with the model's `bodies` and the webhook's `notices`."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    left = SimpleNamespace(**json.loads(Path("left.json").read_text()))
    os.environ["RETINUE_HOME"] = str(Path("home").resolve())
    for note in Path("home/sessions").iterdir():
        note.write_text(note.read_text().replace(left.folder, Path.cwd().as_posix()))
    async with serve(ScriptedModel(respond=echo)) as provider, unfinished.webhook(200) as (hook_url, left.notices):
        unfinished.write_projects(provider.url, hook_url, left.own_url)
        left.bodies = provider.bodies
        yield left


@pytest.fixture
async def owner(left):
    headers = {"Authorization": f"Bearer {unfinished.TOKEN}"}
    async with unfinished.server() as url, Person(base_url=url, headers=headers, timeout=60) as owner:
        owner.url = url
        yield owner


@pytest.fixture
async def client(owner):
    async with Client(owner.url, unfinished.TOKEN) as client:
        yield client


def asked(left, instructions):
    """The model, the temperature and the tools of each request that had these instructions."""
    return [
        (body["model"], body.get("temperature"), {each["function"]["name"] for each in body.get("tools", ())})
        for body in left.bodies
        if instructions in body["messages"][0]["content"]
    ]


async def approve(client, session_id):
    """The session, and the answer that follows the approval."""
    session = await client.session(session_id)
    async with asyncio.timeout(30):
        return session, (await session.resume(on_approval=lambda _: True)).output


async def posted(owner, chat, text):
    room = Room(SimpleNamespace(owner=owner))

    async def look():
        return [post for post in await room.thread(chat) if post["text"] == text]

    return await room.until(look)


@pytest.mark.process
async def test_a_terminal_session_keeps_its_model_tools_folder_and_mode(left):
    code, output = await unfinished.run("approve", left.terminal)
    assert (code, refunds(".")) == (0, ["terminal"]), output
    assert "Got: Refunded terminal" in output

    code, output = await unfinished.run("chat", "--session", left.terminal, typed="When?\n")

    assert code == 3, output  # the mode `always` asks even before a read
    assert "time__get_current_time" in output
    resumed, next_one = asked(left, "You are the clerk.")
    model, setting, tools = resumed
    # The unfinished task keeps the tools that it began with, and the next has today's.
    assert (model, next_one) == ("other", (model, setting, tools | {"filesystem_search_contents"}))
    assert {"refund", "time__get_current_time", "filesystem_read_file"} <= tools
    assert "read_notes" not in tools


@pytest.mark.process
async def test_an_sdk_session_runs_its_function_and_then_its_queued_message(left):
    async with Retinue() as app:
        [session] = await app.resume(unfinished.SHIPPER)
        assert (await session.resume(on_approval=lambda _: True)).output == "Hello"
        first, _ = await session.tasks()
        assert (await session.task(first.id).result()).output == "Got: Shipped sdk"
        assert (session.id, await session.state()) == (left.sdk, {"parcels": 1})
    assert [temperature for _, temperature, _ in asked(left, "You are the shipper.")] == [0.25, 0.25]


@pytest.mark.process
async def test_a_saved_agents_session_keeps_its_version_and_its_changes(left, client):
    session, answer = await approve(client, left.saved)
    assert (answer, refunds()) == ("Got: Refunded saved", ["saved"])
    assert (await session.run("Again")).output == "Hello"
    tools = {"refund", "time__get_current_time", "time__convert_time"}
    assert asked(left, "You are saved.") == [("other", 0.5, tools)] * 2


@pytest.mark.process
async def test_an_inline_definition_is_kept_with_its_secret(left, owner, client):
    session, answer = await approve(client, left.inline)
    assert (answer, refunds()) == ("Got: Refunded inline", ["inline"])
    assert (await session.run("Again")).output == "Hello"
    assert asked(left, "You are inline.") == [("scripted", None, {"refund"})] * 2
    settings = await owner.ok("GET", f"/api/sessions/{left.inline}/settings")
    assert settings["definition"]["providers"] == {"own": {"api_base": left.own_url, "api_key": "***"}}


@pytest.mark.process
async def test_a_tool_that_was_run_by_hand_needs_no_model(left, client):
    session, answer = await approve(client, left.by_hand)
    assert (answer, refunds()) == ("Refunded hand", ["hand"])
    again = await session.run('refund {"order": "again"}', on_approval=lambda _: True)
    assert again.output == "Refunded again"


@pytest.mark.process
async def test_a_client_tools_call_takes_its_result(left, client):
    session = await client.session(left.client)
    [waiting] = await session.pending()
    await session.claim(waiting.call_id)
    await session.submit(waiting.call_id, "Oslo")
    assert (await session.resume()).output == "Got: Oslo"


@pytest.mark.process
async def test_a_waiting_sub_agent_answers_its_parent(left, client):
    _, answer = await approve(client, left.parent)
    assert (answer, refunds()) == ("Got: Got: Refunded helper", ["helper"])
    assert len(asked(left, "You are the helper.")) == 1


@pytest.mark.process
async def test_a_liteagent_turn_takes_its_callback_and_the_session_goes_on(left, owner):
    lite = Lite(owner)
    events = await owner.items(f"/api/sessions/{left.lite}/events")
    [waiting] = [event for event in events if event["type"] == "tool.waiting"]
    await lite.answer({"sessionId": left.lite, "content": {"id": waiting["call_id"]}}, {"city": "Oslo"})
    await lite.ended(left.lite, waiting["task_id"])
    [turn] = await lite.history(left.lite, "/summary")
    assert turn["status"] == "done"
    assert "Oslo" in turn["finalMessage"]["content"]
    assert "Hello" in [frame["content"] for frame in await lite.chat(left.lite)]
    assert asked(left, "You are lite.") == [("scripted", None, {"locate"})] * 2
    assert len(asked(left, "Rhyme.")) == 2


@pytest.mark.process
async def test_an_agent_on_call_finishes_what_waited_and_what_was_running(left, owner, client):
    _, answer = await approve(client, left.notice["session_id"])
    assert (answer, refunds()) == ("Got: Refunded medic", ["medic"])
    assert len(await posted(owner, "alert_1", answer)) == 1
    assert len(await posted(owner, "alert_2", "Hello")) == 1
    assert len(asked(left, "You are the medic.")) == 2
    assert len(await owner.items("/api/sessions", origin="alga")) == 2


@pytest.mark.process
async def test_a_notice_that_was_refused_is_sent_again(left, owner):
    async with asyncio.timeout(60):
        while (notice := await left.notices.get())["id"] != left.notice["id"]:
            pass
    assert notice.items() >= (left.notice | {"url": f"{owner.url}/chat/{left.notice['session_id']}"}).items()


@pytest.mark.process
async def test_a_worker_carries_on_the_task_of_its_inbox(left, owner):
    async with unfinished.worker(owner.url, left.worker_token) as worker:
        await unfinished.printed(worker, "(at work in session)")
        await unfinished.run("approve", left.worker_call)
        assert len(await posted(owner, "alert_3", "Got: Refunded worker")) == 1
    assert refunds(".") == ["worker"]
    assert len(asked(left, "You are the clerk.")) == 1
