"""A server with many waiting tasks keeps them out of memory, and lists them a page at a time."""

import asyncio
import gc
from pathlib import Path

import pytest

from retinue import Retinue
from retinue.testing import call
from tests.api.native.test_approvals import SHOP, ask, refunds  # noqa: F401 - a fixture
from tests.server.harness import first, write

pytestmark = pytest.mark.backends("sqlite", "postgres")


@pytest.fixture
async def parked(site, ask, monkeypatch):  # noqa: F811
    """`ask`, on a server for which one waiting task is many. It returns once the session has left memory."""
    for name, value in {"KEPT_BUSY": 0, "KEPT_SESSIONS": 0, "SOON_SECONDS": 0.1}.items():
        monkeypatch.setattr(f"retinue.runtime.sessions.cache._{name}", value)
    monkeypatch.setattr("retinue.runtime.sessions.manager._ROUND_SECONDS", 0.02)
    await site.start(server={"tasks_per_user": 1})
    gc.collect()
    gc.freeze()  # so that the collections in `left_memory` are quick

    async def parked(person, front_matter=""):
        session, task, path = await ask(person, front_matter)
        await left_memory(site, session)
        return session, task, path

    return parked


async def eventually(is_so):
    async with asyncio.timeout(60):
        while not await is_so():  # noqa: ASYNC110 - nothing announces these
            await asyncio.sleep(0.02)


async def left_memory(site, session):
    async def is_gone():
        gc.collect()
        return id_of(session) in site.services.manager.cache.parked and not site.services.manager.find(id_of(session))

    await eventually(is_gone)


async def becomes(person, status):
    """A listing opens no session, so whatever happens is the server's own doing."""

    async def is_listed():
        return [each["status"] for each in await person.items("/api/sessions")] == [status]

    await eventually(is_listed)


def id_of(session):
    return session.rpartition("/")[2]


@pytest.mark.slow
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_task_that_has_left_memory_counts_towards_the_limit_and_is_decided_once(site, parked, restarts):
    session, task, path = await parked(site.owner)
    if restarts:
        await site.start(server={"tasks_per_user": 1})
        await left_memory(site, session)
    other = await site.owner.session("shop")
    await site.owner.refused(429, "POST", f"{other}/messages", {"content": "More"})

    answers = await asyncio.gather(*(site.owner.post(path, json={"approve": True}) for _ in "ab"))

    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert ((await site.owner.result(session, task))["output"], refunds()) == ("Done", ["500"])
    site.play(call("refund", cents=1))
    assert (await site.owner.run(other))["status"] == "waiting"
    await site.owner.refused(429, "POST", f"{session}/messages", {"content": "More"})


@pytest.mark.slow
async def test_its_request_expires_though_nobody_asks_for_it(site, ask, parked):  # noqa: F811
    session, _, _ = await ask(site.owner, "approval_timeout: 2")
    await becomes(site.owner, "done")
    assert "nobody approved it" in str(await site.owner.items(f"{session}/events"))
    assert refunds() == []


async def test_a_stream_that_was_open_meanwhile_goes_on(site, parked):
    session, task, path = await parked(site.owner)

    async def is_parked():
        return id_of(session) in site.services.manager.cache.parked

    async with site.owner.events(f"{session}/tasks/{task}/events") as events:
        await eventually(is_parked)
        await site.owner.ok("POST", path, {"approve": True})
        assert (await first(events, "task.finished"))["output"] == "Done"
    assert refunds() == ["500"]


async def test_another_process_can_approve_it(site, parked):
    session, _, path = await parked(site.owner)
    async with Retinue(site.config()) as app:
        await (await app.session(id_of(session), resume=False)).approve(id_of(path))
    await becomes(site.owner, "done")
    assert refunds() == ["500"]


async def test_another_process_can_delete_it_which_makes_room(site, parked):
    session, _, _ = await parked(site.owner)
    async with Retinue(site.config()) as app:
        await (await app.session(id_of(session), resume=False)).delete()
    other = await site.owner.session("shop")

    async def has_room():
        return (await site.owner.post(f"{other}/messages", json={"content": "More"})).is_success

    await eventually(has_room)


async def test_approved_while_its_file_is_broken_it_goes_on_once_that_is_mended(site, parked):
    _, _, path = await parked(site.owner)
    whole = Path("agents/shop.agent.md").read_text()
    write("agents/shop.agent.md", "---\ntools: [")
    await site.owner.get("/api/agents")
    await site.owner.ok("POST", path, {"approve": True})
    write("agents/shop.agent.md", whole)
    await site.owner.get("/api/agents")
    await becomes(site.owner, "done")
    assert refunds() == ["500"]


async def test_disabling_its_user_stops_it(site, parked):
    await parked(await site.user("ada"), "approvers: [owner]")
    await site.owner.ok("PATCH", "/api/users/ada", {"disabled": True})
    assert await site.owner.items("/api/approvals") == []


@pytest.mark.slow
async def test_pages_merge_ones_own_calls_with_those_that_name_one(site):
    write("tools/shop.py", SHOP)
    for number, approvers in enumerate(("", "ADA", "", "ada", "owner", "'role:member'")):
        write(f"agents/shop{number}.agent.md", f"---\ntools: [shop]\napprovers: [{approvers}]\n---\nSell.")
    await site.start()
    ada, bob, ids = await site.user("ada"), await site.user("bob"), []
    for number, person in enumerate((ada, bob, bob, ada, bob, bob)):
        site.play(call("refund", cents=1))
        ids += [each["call_id"] for each in (await person.run(await person.session(f"shop{number}")))["waiting"]]
    site.play(call("hold"))
    [held] = (await ada.run(await ada.session({"client_tools": [{"name": "hold"}]})))["waiting"]

    async def listed(**params):
        page = await ada.ok("GET", "/api/approvals", params={"limit": 2, **params})
        rest = await listed(**params | {"cursor": page["next"]}) if page["next"] else []
        return [each["call"]["call_id"] for each in page["items"]] + rest

    assert await listed() == [ids[0], ids[1], ids[3], ids[5]]
    assert await listed(clients=True) == [*await listed(), held["call_id"]]
