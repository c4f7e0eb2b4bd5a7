"""Steps that the code stops waiting for."""

import asyncio
import gc
from contextlib import suppress

import pytest

from retinue import Retinue, workflow
from retinue.testing import run_workflow
from tests.support import Latch, check_log, of_type, until
from tests.workflows.support import CONFIG, begun, reopened


def paying_after_a_question(world):
    @workflow(tools=[world.act])
    async def child(flow):
        await flow.ask("Pay?", bool)
        return await flow.call(world.act, "pay")

    return child


def giving_up_on(child):
    @workflow(agents=[child])
    async def parent(flow):
        try:
            async with asyncio.timeout(600):
                return await flow.run(child, "Go")
        except TimeoutError:
            return "gave up"

    return parent


async def test_a_sub_workflow_that_times_out_is_stopped_although_its_parent_then_ends(world):
    run = await run_workflow(giving_up_on(paying_after_a_question(world)))

    assert (run.result.output, round(run.waited.total_seconds(), -1), world.done) == ("gave up", 600, [])


async def test_a_sub_workflow_does_not_act_on_an_answer_that_came_after_its_parents_deadline(world, pass_time):
    parent = giving_up_on(paying_after_a_question(world))
    session, result = await begun(parent)
    pass_time(601)
    async with Retinue(CONFIG) as app:
        [asked] = [call for call in result.waiting if call.question]
        await (await app.session(session.id, resume=False)).answer(asked.call_id, True)

    async with reopened(session, parent) as session:
        assert ((await session.resume()).output, world.done) == ("gave up", [])


@pytest.mark.parametrize("failing", ["act", "unlisted"])
async def test_a_failure_in_a_task_group_stops_a_sub_workflow(app, world, failing):
    child = paying_after_a_question(world)
    world.broken.add("stock")

    @workflow(agents=[child], tools=[world.act])
    async def parent(flow):
        async with asyncio.TaskGroup() as group:
            group.create_task(flow.run(child, "Go"))
            group.create_task(flow.call(failing, what="stock"))

    session = await app.create_session(parent)

    assert ((await session.run("Go")).status, await session.pending()) == ("failed", [])
    check_log(await session.events())


def impatient(latch, *, tries_again=False):
    @workflow(tools=[latch.tool()])
    async def paying(flow):
        payment = asyncio.create_task(flow.call("slow"))
        await flow.wait("give-up")
        payment.cancel()
        return await flow.call("slow") if tries_again else "not paid"

    return paying


async def given_up(app, agent, latch):
    session = await app.create_session(agent)
    task = await session.start("Go")
    await latch.entered.wait()
    await session.signal("give-up")
    await until(task, "workflow.suspended")
    return session


async def test_a_write_that_succeeds_after_the_code_gave_up_on_it_is_reported(app):
    latch = Latch()
    session = await given_up(app, impatient(latch), latch)
    latch.release.set()

    result = await session.resume()

    assert (result.output, len(of_type(await session.events(), "tool.doubted"))) == ("not paid", 1)
    assert result.warnings == ["The workflow stopped waiting for step 1.1 (slow). It has taken effect all the same."]


async def test_a_write_that_is_cut_off_after_the_code_gave_up_on_it_is_reported():
    latch = Latch()
    async with Retinue(CONFIG) as app:
        session = await given_up(app, impatient(latch), latch)
    latch.release.set()

    async with reopened(session, impatient(latch)) as session:
        result = await session.resume()
        assert "was cut off, and may have taken effect" in result.warnings[0]
        assert any("outcome is unknown" in (call.doubt or "") for call in (await session.run("Again")).waiting)
    assert (result.output, latch.runs) == ("not paid", 1)


async def test_a_write_that_the_code_gave_up_on_is_not_repeated_unasked(app):
    latch = Latch()
    session = await given_up(app, impatient(latch, tries_again=True), latch)
    latch.release.set()

    [waiting] = (await session.resume()).waiting

    assert ("has already run" in waiting.doubt, latch.runs) == (True, 1)


async def test_the_writes_of_a_sub_workflow_that_is_cancelled_are_reported(world):
    @workflow(tools=[world.act])
    async def child(flow):
        await flow.call(world.act, "pay")
        await flow.wait("receipt")

    [warning] = (await run_workflow(giving_up_on(child))).result.warnings

    assert warning == "The workflow stopped waiting for step 2 (child). It had already called act."


@pytest.mark.slow
async def test_code_that_swallows_its_cancellation_is_left_where_it_stands(caplog):
    rounds = []

    @workflow
    async def stubborn(flow):
        while len(rounds) < 1000:
            rounds.append(1)
            with suppress(BaseException):
                return await flow.ask("How many?", int)
        return None

    session, _ = await begun(stubborn)
    gc.collect()

    assert (len(rounds) < 100, "ignores its cancellation" in caplog.text) == (True, True)
    async with reopened(session, stubborn) as session:
        assert (await session.resume(on_question=lambda _: 2)).output == 2
