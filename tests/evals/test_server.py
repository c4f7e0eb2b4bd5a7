"""Replays and evals on a server: who may run what, who pays, and what is left behind."""

import asyncio

import pytest

from retinue import Agent, Client, Retinue, Usage
from retinue.core.errors import CapReached, Forbidden, NotFound, TooMany
from retinue.evals import Case
from retinue.testing import call, reply
from tests.api import shop
from tests.evals.support import FIND, World, replayed, results_in
from tests.server.harness import write
from tests.support import Latch, system_of

GREETS = Case(name="greets", message="Hi")


def sdk(site, person):
    return Client(site.url, person.token)


@pytest.mark.slow
async def test_a_version_and_an_unsaved_draft_are_tried_and_nothing_is_left_but_the_cost(site):
    shop.shop()
    await site.owner.ok("POST", "/api/agents", {"name": "desk", "instructions": "One", "tools": ["till"]})
    model = site.play(*[call("refund", cents=5), "Done"] * 3)
    async with sdk(site, site.owner) as client:
        session = await client.create_session("desk")
        result = await session.run("Go", on_approval=lambda call: True)
        await client.update_agent({"name": "desk", "instructions": "Two", "tools": ["till"]})
        before, [spent] = await session.export(), await client.usage()

        [turn] = await replayed(client, session, "desk", version=1)
        draft = {"agent": "desk", "draft": {"instructions": "Three", "tools": ["till"]}}
        drafted = await site.owner.ok("POST", f"/api/sessions/{session.id}/tasks/{result.task_id}/replay", draft)

        assert (turn.outcome, drafted["outcome"], shop.effects()) == ("same", "same", ["refund:5"])
        assert [system_of(each) for each in model.requests[::2]] == ["One", "One", "Three"]
        assert (await session.export(), len((await client.sessions()).items), await client.pending()) == (before, 1, [])
        assert (await client.agent("desk")).version == 2
        assert (await client.usage())[0].usage.output_tokens == 3 * spent.usage.output_tokens


async def test_a_clients_function_is_not_called(site):
    site.play(*[FIND, "Done"] * 4)
    agent = Agent("shop", tools=[(world := World()).find_order])
    async with sdk(site, site.owner) as client:
        session = await client.create_session(agent)
        await session.run("Go")

        turns = [*await replayed(client, session), *await replayed(client, session, agent)]
        report = await client.evals.run(Case(name="real", message="Go", real_tools="find_order"), agent)

    assert ([turn.outcome for turn in turns], report.passed, world.effects) == (["same"] * 2, False, ["find A17"])


async def test_the_terminal_replays_a_servers_session_with_its_changes(site):
    model, world = site.play(*[FIND, "Done"] * 2), World()
    async with sdk(site, site.owner) as client:
        session = await client.create_session("default", instructions="Be brief.", tools=[world.find_order])
        await session.run("Go")

    async with Retinue(site.config()) as app:
        [turn] = await replayed(app, session.id)

    assert (turn.outcome, world.effects) == ("same", ["find A17"])
    assert (system_of(model.requests[3]), results_in(model)) == ("Be brief.", [turn.recorded.calls[0].result])


@pytest.mark.slow
async def test_only_a_reader_of_a_turn_replays_it_or_has_its_case(site):
    ada, bob = await site.user("ada"), await site.user("bob")
    site.play("Secret", "Public", "Again")
    async with sdk(site, ada) as adas, sdk(site, bob) as bobs, sdk(site, site.owner) as admins:
        session = await adas.create_session()
        replaced = (await session.run("Private words")).task_id
        await adas.evals.add(session.id, replaced)
        kept = (await (await session.edit("Shared words")).result()).task_id
        await adas.evals.add(session.id, kept, name="kept", expect={"contains": "Public"})

        for other in (bobs, admins):
            assert await other.evals.cases() == []
            for task_id in (None, kept):
                with pytest.raises(NotFound):
                    await replayed(other, session.id, task_id=task_id)
        await ada.ok("PUT", f"/api/sessions/{session.id}/shares", {"users": ["bob"]})

        assert [turn.message for turn in await replayed(bobs, session.id)] == ["Shared words"]
        assert [case.name for case in await bobs.evals.cases()] == ["kept"]
        assert [case.name for case in await adas.evals.cases("default")] == ["Private words", "kept"]
        with pytest.raises(NotFound):
            await replayed(bobs, session.id, task_id=replaced)
        with pytest.raises(NotFound):
            await bobs.evals.case_of(session.id, replaced)
        with pytest.raises(Forbidden):
            await bobs.evals.add(session.id, kept)
        assert [each.user for each in await admins.usage(user="*")] == ["ada", "bob"]
        await session.delete()
        assert await adas.evals.cases() == []


async def test_an_approver_cannot_replay_the_task_that_asked_them(site):
    shop.shop("approvers: [bob]")
    bob = await site.user("bob")
    site.play(call("refund", cents=5))
    session = await site.owner.session("shop")
    task = f"{session}/tasks/{(await site.owner.run(session))['task_id']}"
    await site.owner.ok("POST", f"{session}/stop")

    await bob.ok("GET", task)
    await bob.refused(403, "POST", f"{task}/replay")
    await bob.refused(403, "GET", f"{task}/case")


async def test_a_case_gets_no_write_no_approval_and_no_tool_that_its_user_lacks(site):
    shop.shop()
    write("agents/clock.agent.md", "---\ntools: [time]\napproval: {time__*: ask}\n---\nTell the time.")
    ada = await site.user("ada")
    site.play(call("time__get_current_time", timezone="UTC"), "Done")
    async with sdk(site, ada) as client:
        with pytest.raises(Forbidden, match="ticket may write"):
            await client.evals.run(Case(name="a", message="Go", real_tools="ticket"), "shop")
        with pytest.raises(Forbidden, match="not been granted"):
            await client.evals.run(GREETS, {"tools": ["till"]})
        report = await client.evals.run(Case(name="a", message="Go", real_tools="time__*"), "clock")

    assert "needs a person's approval" in report.cases[0].attempts[0].run.calls[0].result
    assert shop.effects() == []


async def test_a_draft_is_only_for_whoever_may_change_the_agent(site):
    await site.owner.ok("POST", "/api/agents", {"name": "desk"})
    body = {"agent": "desk", "draft": {"instructions": "Mine"}, "case": GREETS.to_dict()}

    assert "may change" in await (await site.user("ada")).refused(403, "POST", "/api/evals/attempts", body)


async def test_the_cap_and_the_limit_of_tasks_hold(site):
    await site.start(prices={"lab/*": {"input": 1, "output": 1}}, server={"tasks_per_user": 1})
    ada, latch = await site.user("ada", monthly_cap=1), Latch()
    site.play(reply("Hi", usage=Usage(600_000)), reply("Hi", usage=Usage(600_000)))
    async with sdk(site, ada) as client:
        with pytest.raises(CapReached):
            await client.evals.run(GREETS, repeat=3, concurrency=1)
    site.play(latch.step("Hi"))
    async with Client(site.url, site.owner.token, patience=0) as client:
        first = asyncio.create_task(client.evals.run(GREETS))
        await asyncio.wait([first, entered := asyncio.create_task(latch.entered.wait())], return_when="FIRST_COMPLETED")
        assert entered.done()
        with pytest.raises(TooMany):
            await (await client.create_session()).start("Hi")
        latch.release.set()
        assert (await first).passed


async def test_the_folders_cases_are_for_admins_and_the_terminal_has_those_of_the_owner(site):
    write("evals/a.yaml", "name: in a file\nmessage: Hi")
    site.play("Hi")
    session = await site.owner.session()
    await site.owner.ok("PUT", f"{session}/tasks/{(await site.owner.run(session, 'From the chat'))['task_id']}/case")

    async with Retinue(site.config()) as app:
        assert [case.name for case in await app.evals.cases()] == ["in a file", "From the chat"]
    assert len(await site.owner.items("/api/evals/cases")) == 2
    assert await (await site.user("ada")).items("/api/evals/cases") == []


@pytest.mark.slow
async def test_a_case_needs_an_agent_that_the_server_has(site):
    site.play("Hi", "Hi")
    await site.owner.ok("POST", "/api/agents", {"name": "desk"})
    saved, inline = await site.owner.session("desk"), await site.owner.session({"name": "mine"})
    await site.owner.ok("PUT", f"{saved}/tasks/{(await site.owner.run(saved))['task_id']}/case")
    await site.owner.ok("DELETE", "/api/agents/desk")

    assert "mine is none" in await site.owner.refused(
        422, "PUT", f"{inline}/tasks/{(await site.owner.run(inline))['task_id']}/case"
    )
    assert await site.owner.items("/api/evals/cases") == []
