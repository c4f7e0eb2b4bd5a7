"""On a server, notes never reach another user, and outsiders never write them."""

import asyncio
import json

import pytest

from retinue.testing import call, reply
from tests.automations.support import Inbox, runs
from tests.server.harness import first, write

KNOWN, NEW = "Quince", "Medlar"


@pytest.fixture
async def ada(site):
    write("agents/keeper.agent.md", "---\nname: keeper\ntools: [memory]\n---\nHelp.")
    ada = await site.user("ada", tools=["memory"])
    await ada.ok("POST", "/api/memory", {"text": KNOWN})
    return ada


def add(text=NEW):
    return call("memory__add_note", text=text)


async def prompt_of(site, person, session):
    model = site.play("Hello")
    await person.run(session)
    return model.requests[0].system


async def notes(person):
    found = await person.items("/api/memory", end_user="*", limit=1000)
    return [(note["text"], note["end_user"], note["agent"]) for note in found]


async def test_a_session_has_its_own_users_notes_unless_it_is_made_without(site, ada):
    robot = await site.user("robot", is_service=True)

    assert KNOWN in await prompt_of(site, ada, await ada.session("keeper"))
    assert KNOWN not in await prompt_of(site, ada, await ada.session("keeper", memory=False))
    assert KNOWN not in await prompt_of(site, site.owner, await site.owner.session("keeper", memory="ada"))
    assert "Memory is off" in await prompt_of(site, robot, await robot.session("keeper"))


@pytest.mark.slow
async def test_notes_are_listed_in_pages(site, ada):
    await ada.ok("POST", "/api/memory", {"text": NEW})
    page = await ada.ok("GET", "/api/memory", params={"limit": 1})
    rest = await ada.ok("GET", "/api/memory", params={"limit": 1, "cursor": page["next"]})

    assert ([note["text"] for note in page["items"] + rest["items"]], rest["next"]) == ([KNOWN, NEW], None)
    await ada.refused(422, "GET", "/api/memory", params={"cursor": "x"})


@pytest.mark.slow
async def test_a_reader_gets_no_note_in_any_view_or_in_a_branch(site, ada):
    bob, session = await site.user("bob"), await ada.session("keeper")
    await bob.ok("POST", "/api/memory", {"text": "Bob's own"})
    wrong = call("memory__add_note", text=[NEW])
    site.play(reply(reasoning=f"The notes say {KNOWN}", calls=[add(), wrong]), "Noted")
    task_id = (await ada.run(session))["task_id"]
    await ada.ok("PUT", f"{session}/shares", {"users": ["bob"]})
    branch = "/api/sessions/" + (await bob.ok("POST", f"{session}/branch", {}))["id"]

    views = ["export", "events", "history", "history/events", "settings", f"tasks/{task_id}/events"]
    paths = [f"{each}/{view}" for each in (session, branch) for view in views]
    paths.append(f"/liteagent/v1/history?sessionId={session.rpartition('/')[2]}")
    seen = json.dumps([await bob.ok("GET", path) for path in paths])
    own = json.dumps(await ada.ok("GET", f"{session}/export"))
    assert ("memory__add_note" in seen, KNOWN in seen, NEW in seen) == (True, False, False)
    assert (KNOWN in own, NEW in own) == (True, True)
    assert "Memory is off" in await prompt_of(site, bob, branch)


async def test_a_reader_is_not_streamed_reasoning_that_may_quote_notes(site, ada):
    bob, session, may_answer = await site.user("bob"), await ada.session("keeper"), asyncio.Event()
    await ada.ok("PUT", f"{session}/shares", {"users": ["bob"]})

    async def answer(request):
        await may_answer.wait()
        return reply("Hello there", reasoning=f"The notes say {KNOWN}")

    site.play(answer)
    task_id = (await ada.ok("POST", f"{session}/messages", {"content": "Hi"}))["task_id"]
    async with bob.events(f"{session}/tasks/{task_id}/events") as events:
        await first(events, "user.message")
        may_answer.set()
        seen = json.dumps([event async for event in events])

    assert ("Hello there" in seen, KNOWN in seen) == (True, False)


async def test_the_user_decides_a_write_and_an_approver_of_other_calls_sees_none_of_it(site, ada):
    bob, [known] = await site.user("bob"), await ada.items("/api/memory")
    pay = {"name": "pay", "approval": True}
    session = await ada.session({"tools": ["memory"], "client_tools": [pay], "cautious": True, "approvers": ["bob"]})
    site.play([call("memory__change_note", id=known["id"], text=NEW), call("pay")])
    result = await ada.run(session)
    asked = f"{session}/calls/{result['waiting'][0]['call_id']}"

    assert [each["call"]["name"] for each in await bob.items("/api/approvals")] == ["pay"]
    assert NEW not in json.dumps([await bob.ok("GET", f"{session}/{view}") for view in ("export", "calls")])
    await bob.refused(403, "GET", f"{asked}/preview")
    assert KNOWN in json.dumps(await ada.ok("GET", f"{asked}/preview"))
    await ada.ok("POST", asked, {"approve": True})
    async with ada.events(f"{session}/tasks/{result['task_id']}/events") as events:
        await first(events, "tool.result", name="memory__change_note")
    assert await notes(ada) == [(NEW, None, None)]


@pytest.mark.slow
async def test_another_members_agent_and_its_sub_agents_have_notes_of_their_own(site, ada):
    bob, carol = await site.user("bob", tools=["memory"]), await site.user("carol", tools=["memory"])
    await carol.ok("POST", "/api/agents", {"name": "carols", "tools": ["memory"]})
    await carol.share("carols", "*")
    await bob.ok("POST", "/api/agents", {"name": "bobs", "tools": ["memory"], "agents": ["keeper", "carols"]})
    await bob.share("bobs", "ada")
    [known] = await ada.items("/api/memory")
    delete = call("memory__delete_note", id=known["id"])
    model = site.play([add(), delete], call("keeper", task="Tell"), "Told", call("carols", task="Tell"), "Told", "Done")

    assert (await ada.run(await ada.session("bobs")))["output"] == "Done"

    assert not any(KNOWN in request.system for request in model.requests)
    assert (NEW in model.requests[2].system, "Memory is off" in model.requests[4].system) == (True, True)
    assert await notes(ada) == [(KNOWN, None, None), (NEW, None, "bob/bobs")]
    assert NEW not in await prompt_of(site, ada, await ada.session("keeper"))
    assert await notes(bob) == []


@pytest.mark.backends("sqlite")
async def test_a_notice_to_the_operators_channel_leaves_the_note_out(stopped_site):
    async with Inbox.open() as inbox:
        site = await stopped_site.start(notify={"url": inbox.url, "details": True})
        site.play(add())
        agent = {"tools": ["memory"], "cautious": True}
        await site.owner.run(await site.owner.session(agent))
        notice = await inbox.next()

    assert (notice["tool"], NEW in json.dumps(notice)) == ("memory__add_note", False)


async def test_a_triggers_run_has_no_memory(site, ada):
    trigger = "/api/triggers/" + (await ada.ok("POST", "/api/triggers", {"agent": "keeper", "every": "1d"}))["id"]
    model = site.play(add(), "Done")

    await ada.ok("POST", f"{trigger}/runs")
    await runs(ada, trigger, "done")

    assert KNOWN not in model.requests[0].system
    assert await notes(ada) == [(KNOWN, None, None)]


async def test_each_user_of_a_chat_app_has_their_own_notes(site, ada):
    async def ask(*steps, header=None, **fields):
        model = site.play(*steps, "Done")
        body = {"model": "keeper", "messages": [{"role": "user", "content": "Hi"}], **fields}
        await ada.ok("POST", "/v1/chat/completions", body, headers={"X-OpenWebUI-User-Id": header} if header else {})
        assert KNOWN not in model.requests[0].system
        return model.requests[0].system

    await ask(add(), header="u1")

    assert NEW in await ask(user="u1")
    assert NEW not in await ask(header="u2", user="u1")
    assert "Memory is off" in await ask(add("Nobody's"))
    assert "Memory is off" in await ask(user={"id": "u1"})
    assert await notes(ada) == [(KNOWN, None, None), (NEW, "u1", None)]
