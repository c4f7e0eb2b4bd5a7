"""Restarts, cut-off steps, changed code, and continuing a failed run."""

import asyncio
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue import Decision, OutcomeUnknown, Retinue, ToolContext, tool, workflow
from retinue.core.errors import UsageError
from retinue.testing import run_workflow
from tests.support import Latch, check_log, of_type
from tests.workflows.support import CONFIG, World, begun, reopened


def yes(call):
    return True


def doing(world, *steps, **fields):
    """A workflow that acts for each word, and asks for each question mark."""

    async def code(flow):
        return [await (flow.ask(step, bool) if step.endswith("?") else flow.call(world.act, step)) for step in steps]

    return workflow(code, tools=[world.act], **fields)


async def test_a_replay_repeats_nothing_and_gets_the_same_time_and_random_values(world):
    seen = []

    @workflow(tools=[world.act])
    async def noisy(flow):
        seen.append([flow.now(), flow.random(), flow.uuid(), flow.uuid(), await flow.call(world.act, "a")])
        await flow.ask("Go on?", bool)

    session, _ = await begun(noisy)
    async with reopened(session, noisy) as session:
        assert (await session.resume(on_question=yes)).status == "done"

    assert (seen[0], world.done) == (seen[1], ["a"])
    assert seen[0][2] != seen[0][3]


IN_TWO_PROCESSES = """
import asyncio, dataclasses, sys, uuid
from pydantic import BaseModel, Field
from retinue import Agent, Retinue, workflow
from retinue.testing import ScriptedModel

@dataclasses.dataclass
class Issue:
    labels: set[str]
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)

class Order(BaseModel):
    issues: tuple[Issue, ...] = ()
    id: uuid.UUID = Field(default_factory=uuid.uuid4, alias="orderId")

def echo(value): return value
def log_in():
    import imaplib
    raise imaplib.IMAP4.error("No such user")

clerk = Agent("clerk", model=ScriptedModel("{}"), output_type=Order)

@workflow(tools=[echo, log_in], agents=[clerk])
async def code(flow, order: Order):
    await flow.call(echo, [order, Issue(set("abcdefgh"), order.id)])
    await flow.call(echo, [await flow.run(clerk, "Go"), await flow.ask("Which?", Order), await flow.wait("s", Order)])
    try:
        await flow.call(log_in)
    except Exception as error:
        await flow.call(echo, [str(error), repr(error)])
    tasks = [asyncio.create_task(flow.call(echo, n)) for n in range(8)]
    await asyncio.wait(tasks)
    await flow.call(echo, [await task for task in asyncio.as_completed(tasks)])
    return await flow.wait("end")

async def main():
    async with Retinue({"data_dir": "data"}) as app:
        if sys.argv[1] == "1":
            session = await app.create_session(code)
            await session.signal("s", {})
            result = await session.run({"issues": [{"labels": list("abcdefgh")}]}, on_question=lambda _: {})
        else:
            [session] = await app.resume(code)
            await session.signal("end")
            result = await session.resume()
        print(result.error or result.status)

asyncio.run(main())
"""


@pytest.mark.process
def test_another_process_replays_sets_made_up_defaults_errors_and_the_order_of_tasks_alike():
    def run(number):
        command, env = [sys.executable, "-c", IN_TWO_PROCESSES, number], os.environ | {"PYTHONHASHSEED": number}
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    assert [run("1"), run("2")] == ["waiting", "done"]


async def test_a_run_that_waits_often_is_not_replayed_each_time(app):
    starts = []

    @workflow
    async def ticking(flow):
        starts.append(1)
        for _ in range(5):
            await flow.ask("Again?", bool)

    await (await app.create_session(ticking)).run("Go", on_question=yes)

    assert starts == [1]


async def cut_off(latch, agent):
    async with Retinue(CONFIG) as app:
        session = await app.create_session(agent)
        await session.start("Go")
        await latch.entered.wait()
    latch.release.set()
    return session


@pytest.mark.parametrize(
    ("verdict", "output", "runs"),
    [("happened", ["paid", "released"], 2), ("again", ["released", "released"], 3), ("fail", "unknown", 1)],
)
async def test_a_cut_off_step_waits_for_a_person(verdict, output, runs):
    latch = Latch()

    @workflow(tools=[latch.tool()])
    async def paying(flow):
        try:
            return [await flow.call("slow"), await flow.call("slow")]
        except OutcomeUnknown:
            return "unknown"

    async with reopened(await cut_off(latch, paying), paying) as session:
        [waiting] = (await session.resume()).waiting
        assert ("outcome is unknown" in waiting.doubt, latch.runs) == (True, 1)
        with pytest.raises(UsageError, match="wrong type"):
            await session.answer(waiting.call_id, 7)
        act = {"happened": lambda id: session.answer(id, "paid"), "again": session.approve, "fail": session.deny}
        await act[verdict](waiting.call_id)

        assert ((await session.resume()).output, latch.runs) == (output, runs)


async def test_a_blanket_yes_does_not_repeat_a_write_whose_reply_was_lost(app):
    paid = []

    def pay():
        paid.append(1)
        raise TimeoutError

    @workflow(tools=[pay], max_calls=3)
    async def paying(flow):
        await flow.call(pay)

    [waiting] = (await (await app.create_session(paying)).run("Go", on_approval=yes)).waiting
    assert (bool(waiting.doubt), len(paid)) == (True, 1)
    assert ("outcome unknown" in (await run_workflow(paying)).result.error, len(paid)) == (True, 2)
    assert (await run_workflow(paying, approve=lambda _: Decision(True))).result.error_code == "max_calls"


async def test_an_idempotent_step_just_runs_again():
    latch = Latch()

    @workflow(tools=[latch.tool(idempotent=True)])
    async def reading(flow):
        return await flow.call("slow")

    async with reopened(await cut_off(latch, reading), reading) as session:
        assert ((await session.resume()).output, latch.runs) == ("released", 2)


async def test_a_lost_reply_holds_only_its_own_step_with_the_arguments_that_were_approved(app):
    paid = []

    def pay(cents: int):
        paid.append(cents)
        if cents == 50:
            raise ConnectionResetError

    @workflow(tools=[pay], approval={"pay": "ask"})
    async def paying(flow):
        await flow.map(lambda cents: flow.call(pay, cents), [1, 2, 3], limit=2)

    session = await app.create_session(paying)
    first, second = (await session.run("Go")).waiting
    await session.approve(first.call_id, arguments={"cents": 50})
    await session.resume()
    await session.approve(second.call_id, always=True)
    [waiting] = (await session.resume()).waiting

    assert (paid, waiting.arguments, bool(waiting.doubt)) == ([50, 2, 3], {"cents": 50}, True)


async def test_a_step_and_a_tool_that_are_added_later_just_work(world):
    session, _ = await begun(doing(world, "a", "Ok?"))

    def more():
        return "more"

    @workflow(tools=[world.act, more], approval={"more": "ask"})
    async def code(flow):
        return [await flow.call(world.act, "a"), await flow.ask("Ok?", bool), await flow.call(more)]

    async with reopened(session, code) as session:
        assert (await session.resume(on_question=yes)).waiting[0].name == "more"
        assert ((await session.resume(on_approval=yes)).output, world.done) == (["A", True, "more"], ["a"])


@pytest.mark.parametrize(
    ("steps", "instead"),
    [(("a", "x", "b", "Ok?"), 'asks for act with {"what":"x"}'), (("a",), "ends before it")],
)
async def test_a_mismatch_names_both_sides_and_the_run_carries_on_once_it_is_mended(world, steps, instead):
    session, result = await begun(doing(world, "a", "b", "Ok?", "c"))
    async with reopened(session, doing(world, *steps)) as session:
        await session.answer(result.waiting[0].call_id, True)
        failed = await session.resume()
    assert failed.error_code == "mismatch"
    assert failed.error.startswith(f'Step 2 is recorded as act with {{"what":"b"}}, but the code {instead}.')

    async with reopened(session, doing(world, "a", "b", "Ok?", "c")) as session:
        assert (await (await session.retry()).result()).output == ["A", "B", True, "C"]
    assert world.done == ["a", "b", "c"]


async def test_a_questions_type_and_a_time_limit_may_change_under_a_run():
    def version(kind, seconds):
        async def code(flow):
            await flow.sleep(seconds)
            return await flow.ask("How many?", kind, timeout=3600 + seconds)

        return workflow(code)

    session, _ = await begun(version(int, 0))
    async with reopened(session, version(float, 9000)) as session:
        assert (await session.resume(on_question=lambda _: 2)).output == 2


async def test_a_new_session_with_a_deleted_ones_id_starts_afresh(app, world):
    agent = doing(world, "a", "Ok?")
    for _ in range(2):
        session = await app.create_session(agent, idempotency_key="same")
        assert (await (await session.start("Go", idempotency_key="same")).result()).status == "waiting"
        await session.delete()

    assert world.done == ["a", "a"]


async def test_a_recorded_step_that_has_moved_is_not_taken_for_a_new_one(world):
    session, result = await begun(doing(world, "a", "Ok?"))

    @workflow(tools=[world.act])
    async def code(flow):
        await asyncio.gather(flow.call(world.act, "a"))

    async with reopened(session, code) as session:
        await session.answer(result.waiting[0].call_id, True)
        assert "as step 1.1" in (await session.resume()).error
    assert world.done == ["a"]


async def test_changed_keeps_old_runs_on_the_old_steps(world):
    @workflow(tools=[world.act])
    async def code(flow):
        await flow.ask("Start?", bool)
        steps = [await flow.call(world.act, "new")] if flow.changed("check") else []
        return [*steps, await flow.call(world.act, "a"), await flow.ask("Ok?", bool)]

    old = doing(world, "Start?", "a", "Ok?")
    (early, _), (late, _) = await begun(old), await begun(old)
    for session, agent in ((late, old), (early, code)):
        async with reopened(session, agent) as session:
            await session.resume(on_question=lambda call: call.question.text == "Start?" or None)

    for session, output in ((early, ["NEW", "A", True]), (late, ["A", True])):
        async with reopened(session, code) as session:
            assert (await session.resume(on_question=yes)).output == output
    assert world.done == ["a", "new", "a"]


async def test_a_retry_continues_from_every_failed_step_and_an_edit_starts_over_with_doubts(app, world):
    @workflow(tools=[world.act])
    async def batch(flow):
        await flow.call(world.act, "first")
        return await flow.map(lambda what: flow.call(world.act, what), "abcde", limit=3)

    world.broken = {"a", "c"}
    session = await app.create_session(batch)
    await session.run("Go")
    world.broken = {"e"}
    assert "KeyError: 'e'" in (await (await session.retry()).result()).error
    world.broken = set()

    assert (await (await session.retry()).result()).output == list("ABCDE")
    assert sorted(world.done) == [*"abcde", "first"]
    [waiting] = (await (await session.edit("Again")).result()).waiting
    assert (waiting.arguments, "has already run" in waiting.doubt) == ({"what": "first"}, True)


async def test_mended_code_may_replace_the_step_that_failed(world):
    world.broken.add("typo")
    session, _ = await begun(doing(world, "a", "typo"))

    async with reopened(session, doing(world, "a", "first", "right")) as session:
        assert (await (await session.retry()).result()).output == ["A", "FIRST", "RIGHT"]
    assert world.done == ["a", "first", "right"]


async def test_a_run_that_has_compensated_starts_over_and_asks_before_each_repeat(app, world):
    @workflow(tools=[world.act])
    async def booking(flow):
        await flow.call(world.act, "book")
        try:
            await flow.call(world.act, "pay")
        except KeyError:
            await flow.call(world.act, "cancel")
            raise

    world.broken.add("pay")
    session = await app.create_session(booking)
    await session.run("Go")
    world.broken.clear()
    task = await session.retry()

    assert ((await task.result(on_approval=yes)).status, world.done) == ("waiting", ["book", "cancel"])
    assert (await task.result(on_approval=lambda _: Decision(True))).status == "done"
    assert world.done == ["book", "cancel", "book", "pay"]


async def test_a_stopped_run_continues_with_its_timers_deadline_and_asks_about_what_was_cut_off(app):
    latch = Latch()

    @workflow(tools=[latch.tool()])
    async def both(flow):
        await asyncio.gather(flow.sleep(3600), flow.call("slow"))

    session = await app.create_session(both)
    await session.start("Go")
    await latch.entered.wait()
    await session.stop()
    timer, step = (await (await session.retry()).result()).waiting

    assert timer.expires_at == of_type(await session.events(), "tool.waiting")[0].expires_at
    assert ("outcome is unknown" in step.doubt, latch.runs) == (True, 1)


async def test_a_continued_step_keeps_its_idempotency_key(app):
    keys = []

    @tool(idempotent=True)
    def charge(context: ToolContext):
        keys.append(context.call_id)
        return 1 // (len(keys) - 1)

    @workflow(tools=[charge])
    async def charging(flow):
        return await flow.call(charge)

    session = await app.create_session(charging)
    await session.run("Go")

    assert ((await (await session.retry()).result()).output, keys[0]) == (1, keys[1])


plans = st.recursive(
    st.sampled_from(["act", "ask", "fail"]),
    lambda parts: st.tuples(st.sampled_from(["series", "gather", "map"]), st.lists(parts, min_size=1, max_size=3)),
    max_leaves=7,
)


@pytest.mark.slow
@pytest.mark.backends("sqlite")
@settings(max_examples=25)
@given(plan=plans, order=st.randoms(use_true_random=False))
async def test_any_shape_does_each_step_once_through_restarts_failures_and_answers_in_any_order(plan, order):
    world, expected = World(), set()

    async def follow(flow, plan, path):
        if plan == "ask":
            return await flow.ask(path, bool)
        if isinstance(plan, str):
            if plan == "fail" and path not in expected:
                world.broken.add(path)
            expected.add(path)
            return await flow.call(world.act, path)
        how, parts = plan[0], [(part, f"{path}/{number}") for number, part in enumerate(plan[1])]
        if how == "map":
            return await flow.map(lambda part: follow(flow, *part), parts, limit=2)
        if how == "gather":
            return await asyncio.gather(*(follow(flow, *part) for part in parts))
        return [await follow(flow, *part) for part in parts]

    @workflow(tools=[world.act])
    async def code(flow):
        return await follow(flow, plan, "")

    session, result = await begun(code)
    while result.status != "done":
        async with reopened(session, code) as session:
            if result.status == "failed":
                assert result.error_code == "step", result.error
                world.broken.clear()
                await session.retry()
            else:
                assert {each.reason for each in result.waiting} == {"input"}
                await session.answer(order.choice(result.waiting).call_id, True)
            result = await session.resume()
            check_log(await session.events())

    assert sorted(world.done) == sorted(expected)
