"""A share holds the chat as it stands, and nothing that an edit, a retry or a clear has replaced."""

import shutil
from pathlib import Path

import pytest

from retinue.testing import call
from tests.server.harness import first, write
from tests.service.test_titles import becomes

pytestmark = pytest.mark.backends("sqlite", "postgres")
SECRET = "marmalade"
PAY = '''
from retinue import tool

@tool
def pay(note: str) -> str:
    """Pay."""
    return "Paid"
'''


@pytest.fixture
async def site(stopped_site):
    write("tools/bank.py", PAY)
    return await stopped_site.start()


async def share(site, session):
    await site.owner.ok("PUT", f"{session}/shares", {"users": ["*"]})


async def edit(site, session, content, task_id=None):
    started = await site.owner.ok("POST", f"{session}/edit", {"content": content, "task_id": task_id})
    return await site.owner.result(session, started["task_id"])


async def with_file(person, text):
    file = await person.ok("POST", "/api/files", files={"file": (f"{text}.txt", text.encode())})
    return file["id"], [{"type": "text", "text": text}, {"type": "file", "id": file["id"]}]


async def all_answers(site, person, session, task_ids, file_ids):
    """What every route that reads gives, with each of these ids in each place that takes one."""
    session_id, answers = session.rpartition("/")[2], {}
    for route, methods in (await site.owner.ok("GET", "/openapi.json"))["paths"].items():
        if "get" not in methods or route.endswith(("/subscribe", "/stop", "/clear")):
            continue
        is_about_it = "sessionId" in {each["name"] for each in methods["get"].get("parameters", ())}
        if not (is_about_it or route.startswith(("/api/sessions", "/api/files", "/api/approvals"))):
            continue
        for task_id, file_id in zip(task_ids, file_ids, strict=True):
            path = route.format(session_id=session_id, task_id=task_id, file_id=file_id, call_id="none", passage_id="0")
            for more in ({}, {"cursor": task_id}, {"shared": True}):
                response = await person.get(path, params={"sessionId": session_id, "originalTaskId": task_id, **more})
                assert response.status_code < 500
                answers[str(response.url)] = response.text
    return answers


@pytest.mark.slow
@pytest.mark.parametrize("how", ["edit", "clear"])
async def test_no_route_gives_a_reader_what_was_replaced(site, how):
    site.play(call("pay", note=SECRET), f"Paid for {SECRET}", f"More {SECRET}", call("pay", note="bread"))
    bob, session = await site.user("bob"), await site.owner.session({"tools": ["pay"], "approval": {"pay": "allow"}})
    (old_file, old), (new_file, new) = await with_file(site.owner, SECRET), await with_file(site.owner, "harmless")
    old_tasks = [(await site.owner.run(session, content))["task_id"] for content in (old, f"And {SECRET}?")]
    if how == "edit":
        result = await edit(site, session, new, old_tasks[0])
        assert SECRET in result["waiting"][0]["doubt"]
    else:
        await site.owner.ok("POST", f"{session}/clear")
        site.play("Fine")
        result = await site.owner.run(session, new)
    await share(site, session)

    ids = [*old_tasks, result["task_id"]], [old_file, old_file, new_file]
    answers = await all_answers(site, bob, session, *ids)
    assert [url for url, text in answers.items() if SECRET in text] == []
    owners = await all_answers(site, site.owner, session, *ids)
    assert sum(SECRET in text for text in owners.values()) > 10
    assert sum("harmless" in text for text in answers.values()) > 10
    assert (await bob.get(f"/api/files/{new_file}/content")).text == "harmless"
    assert (await bob.ok("GET", session))["title"] == "harmless"
    assert [task["id"] for task in await bob.items(f"{session}/tasks")] == [result["task_id"]]
    await bob.refused(404, "POST", f"{session}/branch", {"task_id": old_tasks[1]})
    await bob.refused(404, "GET", f"{session}/tasks/{old_tasks[0]}/events", headers={"Accept": "text/event-stream"})
    await bob.refused(404, "POST", f"{await bob.session()}/messages", {"content": old})

    whole, paged, cursor = await bob.items(f"{session}/events"), [], "0"
    while cursor:
        page = await bob.ok("GET", f"{session}/events", params={"limit": 1, "cursor": cursor})
        paged, cursor = paged + page["items"], page["next"]
    assert paged == whole
    for path in (f"{session}/events", f"{session}/tasks/{result['task_id']}/events"):
        async with bob.events(path) as events:
            async for event in events:
                assert SECRET not in str(event)
                if event.get("seq") == whole[-1]["seq"]:
                    break


@pytest.mark.slow
async def test_a_search_of_shared_chats_finds_only_what_they_show_and_fills_its_pages(site):
    site.play(*["Noted"] * 9)
    bob, kept = await site.user("bob"), []
    for is_edited in (False, True, False, True, True):
        await share(site, session := await site.owner.session())
        await site.owner.run(session, f"I like {SECRET}")
        if is_edited:
            await edit(site, session, "I like toast")
        else:
            kept.insert(0, session.rpartition("/")[2])
    query = {"shared": True, "q": f"like {SECRET}", "limit": 1}
    one = await bob.ok("GET", "/api/sessions", params=query)
    two = await bob.ok("GET", "/api/sessions", params=query | {"cursor": one["next"]})
    assert ([info["id"] for info in one["items"] + two["items"]], two["next"]) == (kept, None)
    assert len(await bob.items("/api/sessions", shared=True, q="toast noted")) == 3
    assert len(await site.owner.items("/api/sessions", q=SECRET)) == 5


async def test_a_reader_who_watches_follows_an_edit_and_a_clear(site):
    site.play("One", "Two", "Three")
    bob, session = await site.user("bob"), await site.owner.session()
    await share(site, session)
    async with bob.events(f"{session}/events") as events:
        await site.owner.run(session)
        await first(events, "task.finished", output="One")
        await edit(site, session, "Again")
        await first(events, "task.finished", output="Two")
        await site.owner.ok("POST", f"{session}/clear")
        await first(events, "session.cleared")
        await site.owner.run(session)
        await first(events, "text.delta")
        await first(events, "task.finished", output="Three")


@pytest.mark.slow
async def test_a_readers_branch_asks_before_a_replaced_write_is_repeated_without_quoting_it(site):
    site.play(call("pay", note=SECRET), "Paid", call("pay", note="bread"), "Not paid", call("pay", note="jam"))
    await site.owner.ok("POST", "/api/agents", {"name": "clerk", "tools": ["pay"], "approval": {"pay": "allow"}})
    await site.owner.share("clerk", "*")
    bob, session = await site.user("bob"), await site.owner.session("clerk")
    await site.owner.run(session)
    [waiting] = (await edit(site, session, "Once more"))["waiting"]
    await site.owner.ok("POST", f"{session}/calls/{waiting['call_id']}", {"approve": False})
    await site.owner.result(session, waiting["task_id"])
    await share(site, session)
    branch = "/api/sessions/" + (await bob.ok("POST", f"{session}/branch"))["id"]
    [waiting] = (await bob.run(branch))["waiting"]
    assert waiting["doubt"].startswith("An earlier call of pay has already run")
    assert SECRET not in (await bob.get(f"{branch}/export")).text


async def test_an_approver_gets_no_title_from_a_replaced_message(site):
    site.play("Noted", call("pay", note="bread"))
    bob = await site.user("bob")
    session = await site.owner.session({"tools": ["pay"], "approval": {"pay": "ask"}, "approvers": ["bob"]})
    await site.owner.run(session, SECRET)
    await edit(site, session, "Buy bread")
    assert [each["title"] for each in await bob.items("/api/approvals")] == ["Buy bread"]


@pytest.mark.slow
async def test_a_generated_title_is_shown_while_its_messages_stand_and_a_given_one_always(site):
    await site.start(title_generation=True)
    site.play("Noted", f"All about {SECRET}", *["Noted"] * 3)
    bob, session = await site.user("bob"), await site.owner.session()
    await share(site, session)
    task_id = (await site.owner.run(session, f"I like {SECRET}"))["task_id"]
    await becomes(site, session, f"All about {SECRET}")

    async def titles(**query):
        return [info["title"] for info in await bob.items("/api/sessions", shared=True, **query)]

    await site.owner.run(session, "And tea")
    await edit(site, session, "And coffee")
    assert await titles(q="about") == [f"All about {SECRET}"]
    await edit(site, session, "I like toast", task_id)
    assert (await titles(), await titles(q="about")) == (["I like toast"], [])
    await site.owner.ok("PATCH", session, {"title": "Breakfast"})
    await site.owner.ok("POST", f"{session}/clear")
    assert await titles(q="breakfast") == ["Breakfast"]


@pytest.mark.process
@pytest.mark.backends("sqlite")
async def test_a_title_of_the_last_release_is_shown_until_something_is_replaced(stopped_site):
    shutil.copytree(Path(__file__).parents[1] / "stored/0.1.0", ".", dirs_exist_ok=True)
    site = await stopped_site.start()
    ada = await site.client((await site.services.tokens.issue(await site.services.users.get("ada"), "test")).token)
    [info] = await ada.items("/api/sessions", shared=True)
    assert info["title"] == "Times"
    site.play("Noted")
    await edit(site, f"/api/sessions/{info['id']}", "And in Oslo?")
    assert (await ada.ok("GET", f"/api/sessions/{info['id']}"))["title"] == "When?"
