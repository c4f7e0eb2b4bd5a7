import asyncio

import pytest

from retinue import Retinue
from retinue.testing import call
from tests.server.harness import first
from tests.support import Latch, said


async def titles(person, **params):
    return [info["title"] for info in await person.items("/api/sessions", **params)]


async def test_sessions_are_listed_by_their_latest_message_in_pages(site):
    site.play("Ok")
    sessions = [await site.owner.session(title=title) for title in "abc"]
    await site.owner.run(sessions[0])
    page = await site.owner.ok("GET", "/api/sessions", params={"limit": 2})
    assert [info["title"] for info in page["items"]] == ["a", "c"]
    assert await titles(site.owner, cursor=page["next"]) == ["b"]
    assert "cursor" in await site.owner.refused(422, "GET", "/api/sessions", params={"cursor": "nonsense"})


async def test_search_finds_titles_and_messages_and_takes_its_words_literally(site):
    site.play("The ÄRGER is 100% over", "Nothing")
    await site.owner.run(await site.owner.session(title="Monday"), "What of invoice_17?")
    await site.owner.run(await site.owner.session(title="Tuesday"), "What of invoice-17?")
    for query in ("monday", "ärger", "invoice_17", "%", "over  invoice"):
        assert await titles(site.owner, q=query) == ["Monday"]
    assert await titles(site.owner, q="what") == ["Tuesday", "Monday"]
    assert await titles(site.owner, q="' OR 1=1 --") == []
    assert await titles(await site.user("ada"), q="what") == []


async def test_changes_keep_the_history_last_a_restart_and_are_all_or_nothing(site):
    model = site.play("One", "Two")
    session = await site.owner.session()
    await site.owner.run(session, "First")
    changes = {"model": "lab/other", "temperature": 0.25, "tools": ["time"], "instructions": "Be brief."}
    assert (await site.owner.ok("PATCH", session, {"title": "Kept", "changes": changes}))["title"] == "Kept"
    assert "nope" in await site.owner.refused(422, "PATCH", session, {"title": "Lost", "changes": {"tools": ["nope"]}})
    await site.start()
    await site.owner.run(session, "Second")
    body = site.provider.bodies[-1]
    assert (body["model"], body["temperature"], len(body["tools"])) == ("other", 0.25, 2)
    assert said(model.requests[-1]) == [("user", "First"), ("assistant", "One"), ("user", "Second")]
    assert (await site.owner.ok("GET", f"{session}/settings"))["changes"] == changes
    assert await titles(site.owner) == ["Kept"]


async def test_edit_retry_branch_and_clear_choose_what_the_model_is_sent(site):
    model = site.play(*"12345")
    session = await site.owner.session()

    async def outputs(path):
        return [turn["output"] for turn in await site.owner.items(f"{path}/history")]

    opening = (await site.owner.run(session, "a"))["task_id"]
    await site.owner.run(session, "b")
    for route, body in (("edit", {"content": "c"}), ("retry", None)):
        await site.owner.result(session, (await site.owner.ok("POST", f"{session}/{route}", body))["task_id"])
        assert said(model.requests[-1]) == [("user", "a"), ("assistant", "1"), ("user", "c")]
    assert await outputs(session) == ["4", "1"]
    assert len(await site.owner.items(f"{session}/tasks")) == 4
    branch = await site.owner.ok("POST", f"{session}/branch", {"task_id": opening})
    await site.owner.ok("POST", f"{session}/clear")
    await site.owner.run(session, "d")
    assert said(model.requests[-1]) == [("user", "d")]
    assert (await outputs(session), await outputs(f"/api/sessions/{branch['id']}")) == (["5"], ["1"])
    exported = await site.owner.ok("GET", f"{session}/export")
    assert exported["events"] == await site.owner.items(f"{session}/events")


async def test_history_comes_in_pages_of_summaries_and_steps_on_demand(site):
    site.play("1", call("time__get_current_time"), "2", "3")
    session = await site.owner.session({"tools": ["time"]})
    for text in "abc":
        await site.owner.run(session, text)
    page = await site.owner.ok("GET", f"{session}/history", params={"limit": 2})
    assert [(turn["content"], turn["output"], turn["calls"]) for turn in page["items"]] == [
        ("c", "3", 0),
        ("b", "2", 1),
    ]
    assert [turn["content"] for turn in await site.owner.items(f"{session}/history", cursor=page["next"])] == ["a"]
    steps = await site.owner.items(f"{session}/tasks/{page['items'][1]['task_id']}/events")
    assert [step["type"] for step in steps][2:5] == ["assistant.message", "tool.started", "tool.result"]


async def paged(person, path, limit):
    page = await person.ok("GET", path, params={"limit": limit})
    items = page["items"]
    while page["next"]:
        assert len(page["items"]) == limit
        page = await person.ok("GET", path, params={"limit": limit, "cursor": page["next"]})
        items += page["items"]
    return items


@pytest.mark.slow
async def test_pages_of_events_and_tasks_follow_clears_edits_and_edits_of_what_was_replaced(site, monkeypatch):
    monkeypatch.setattr("retinue.store.reads.history._LEAST_READ", 1)
    site.play(*"0123456789")
    session, ids = await site.owner.session(), {}

    async def send(text, instead_of=None):
        route, target = ("edit", {"task_id": ids[instead_of]}) if instead_of else ("messages", {})
        ids[text] = (await site.owner.ok("POST", f"{session}/{route}", {"content": text, **target}))["task_id"]
        await site.owner.result(session, ids[text])

    async def check(*texts):
        log, kept = await site.owner.items(f"{session}/events"), [ids[text] for text in texts]
        assert await paged(site.owner, f"{session}/history/events", 3) == [e for e in log if e["task_id"] in kept]
        steps = await paged(site.owner, f"{session}/tasks/{kept[0]}/events", 3)
        assert steps == [event for event in log if event["task_id"] == kept[0]]

    await send("cleared")
    await site.owner.ok("POST", f"{session}/clear")
    assert await site.owner.items(f"{session}/history/events") == []
    for text in "abcd":
        await send(text)
    await check(*"abcd")
    await send("B", instead_of="b")
    await check(*"aB")
    await send("D", instead_of="d")
    await check(*"abcD")
    assert [task["id"] for task in await paged(site.owner, f"{session}/tasks", 4)] == [ids[text] for text in "abcdBD"]
    assert "cursor" in await site.owner.refused(422, "GET", f"{session}/tasks", params={"cursor": "x"})


@pytest.mark.process
async def test_deleting_stops_the_task_ends_its_streams_and_leaves_no_trace(site):
    latch = Latch()
    site.play(latch.step("Never"))
    session = await site.owner.session()
    await site.owner.ok("POST", f"{session}/messages", {"content": "a very private matter"})
    await latch.entered.wait()
    async with site.owner.events(f"{session}/events") as events:
        await first(events, "user.message")
        await site.owner.ok("DELETE", session)
        assert [event async for event in events][-1]["code"] == "not_found"
    await site.owner.refused(404, "GET", session)
    assert b"private matter" not in site.stored_bytes()


async def test_a_shared_session_can_be_read_and_branched_until_it_is_taken_back(site):
    site.play("Mine", "Yours", "Later")
    ada, bob, eve = [await site.user(name) for name in ("ada", "bob", "eve")]
    session = await ada.session(title="Plans")
    await ada.run(session)
    assert await ada.ok("PUT", f"{session}/shares", {"users": ["Bob"]}) == {"users": ["bob"]}
    assert (await titles(bob), await titles(bob, shared=True), await titles(eve, shared=True)) == ([], ["Plans"], [])
    assert "branch" in await bob.refused(403, "POST", f"{session}/messages", {"content": "Hi"})
    branch = "/api/sessions/" + (await bob.ok("POST", f"{session}/branch"))["id"]
    assert (await bob.run(branch))["output"] == "Yours"
    await ada.refused(404, "GET", branch)
    await bob.ok("PUT", f"{branch}/shares", {"users": ["ada"]})
    seen = [await bob.ok("GET", branch), await ada.ok("GET", branch), *await ada.items("/api/sessions?shared=true")]
    assert [each["branched_from"] for each in seen] == [session.rpartition("/")[2], None, None]
    async with bob.events(f"{session}/events") as events:
        await first(events, "task.finished")
        await ada.ok("PUT", f"{session}/shares", {"users": []})
        await ada.run(session, "Not for Bob")
        assert [event["code"] async for event in events] == ["not_found"]
    await ada.ok("PUT", f"{session}/shares", {"users": ["*"]})
    assert await titles(eve, shared=True) == ["Plans"]
    assert "nobody" in await ada.refused(404, "PUT", f"{session}/shares", {"users": ["nobody"]})


async def test_a_session_from_the_terminal_is_the_owners_and_goes_on_in_either_place(site):
    model = site.play("One", "Two", "Three")
    async with Retinue(site.config()) as app:
        embedded = await app.create_session("default")
        await embedded.run("a")
        assert await titles(await site.user("ada")) == []
        assert (await site.owner.run(f"/api/sessions/{embedded.id}", "b"))["output"] == "Two"
        await embedded.run("c")
    assert [text for _, text in said(model.requests[-1])] == ["a", "One", "b", "Two", "c"]


@pytest.mark.slow
async def test_many_sends_at_once_to_one_session_run_one_after_another(site):
    model = site.play(*["Ok"] * 20)
    session = await site.owner.session()
    results = await asyncio.gather(*(site.owner.run(session, f"m{n}") for n in range(20)))
    assert {result["status"] for result in results} == {"done"}
    assert [len(request.messages) for request in model.requests] == list(range(1, 40, 2))


async def test_a_user_has_a_limit_of_unfinished_tasks(stopped_site):
    site, latch = await stopped_site.start(server={"tasks_per_user": 2}), Latch()
    site.play(*[latch.step("Ok")] * 5)
    ada = await site.user("ada")
    sessions = [await ada.session() for _ in range(4)]
    sent = await asyncio.gather(*(ada.post(f"{session}/messages", json={"content": "Hi"}) for session in sessions))
    assert sorted(response.status_code for response in sent) == [202, 202, 429, 429]
    assert all("tasks_per_user" in r.text and r.headers["retry-after"] for r in sent if r.status_code == 429)
    await site.owner.ok("POST", f"{await site.owner.session()}/messages", {"content": "Hi"})
    for session in sessions:
        await ada.ok("POST", f"{session}/stop")
    latch.release.set()
    assert (await ada.run(sessions[0]))["status"] == "done"


@pytest.mark.backends("sqlite", "postgres", "split")
@pytest.mark.parametrize("making", ["/api/sessions", "{original}/branch"])
async def test_a_session_that_is_made_again_with_its_key_has_nothing_of_the_deleted_one(site, making):
    model = site.play("One", "Two", "Three")
    making = making.format(original=await site.owner.session())

    async def make():
        made = await site.owner.ok("POST", making, {}, headers={"Idempotency-Key": "k"})
        return f"/api/sessions/{made['id']}"

    for text, output in (("A secret", "One"), ("Again", "Two"), ("Once more", "Three")):
        session = await make()
        assert (await site.owner.run(session, text))["output"] == output
        assert said(model.requests[-1]) == [("user", text)]
        await site.owner.ok("DELETE", session)
        await site.owner.refused(404, "GET", f"{session}/events")
