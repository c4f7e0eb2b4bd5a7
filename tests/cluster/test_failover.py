"""Real nodes, on a real PostgreSQL and a real Temporal."""

import os
import signal
import time

import pytest

from retinue import Agent
from retinue.testing import call
from tests.server.process import ServerProcess
from tests.support import Latch, check_log, of_type, results, until

pytestmark = pytest.mark.backends("cluster")
BANKER = Agent(name="banker", tools=["bank"])


@pytest.fixture
async def first():
    async with ServerProcess.open() as server:
        yield server


def short_lease():
    return {"temporal": {"address": os.environ["RETINUE_TEMPORAL_ADDRESS"], "lease": 2}}


async def held_in_a_tool(node):
    """A session whose first call has had its effect, and has not returned."""
    node.bank.is_open.clear()
    async with node.client() as client:
        session = await client.create_session(BANKER)
        task = await session.start("Pay")
    await node.bank.was_reached.wait()
    return session.id, task.id


async def test_with_default_settings_another_node_finishes_a_killed_ones_task_within_30_seconds(first):
    first.play(call("pay"), "I can't tell whether it was paid")
    session_id, task_id = await held_in_a_tool(await first.start())
    second = await first.another().start()

    await first.end(signal.SIGKILL)
    killed_at = time.time()

    async with second.client() as client:
        session = await client.session(session_id)
        assert (await session.task(task_id).result()).status == "done"
        check_log(events := await session.events())
    assert events[-1].time.timestamp() - killed_at < 30
    assert [result.outcome_unknown for result in of_type(events, "tool.result")] == [True]
    assert [resumed.after_crash for resumed in of_type(events, "task.resumed")] == [True]
    assert first.bank.effects == ["pay"]


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="Windows can't freeze a process")
async def test_a_node_that_thaws_after_its_lease_commits_nothing(first):
    def model(request):
        last = request.messages[-1]
        if last.role == "user":
            return call("pay")
        return call("refund") if "outcome unknown" in last.results[0].content else call("balance")

    first.script.model = type(first.play())(respond=model)
    session_id, task_id = await held_in_a_tool(await first.start(**short_lease()))
    second = await first.another().start(**short_lease())

    first.signal(signal.SIGSTOP)
    first.bank.is_open.set()  # so that it thaws with a result in hand, and a next call to start
    async with second.client() as client, first.client() as thawed:
        session = await client.session(session_id)
        await until(session, "tool.waiting")
        before = await session.events()
        assert of_type(before, "task.resumed")[0].after_crash  # or a task that hangs its node would hang them all
        first.signal(signal.SIGCONT)
        assert (await (await thawed.session(session_id)).task(task_id).result()).status == "waiting"
        assert await first.end(signal.SIGTERM) == 0  # which lets all that it had in hand run out

        assert await session.events() == before
    assert first.bank.effects == ["pay"]


async def test_a_rolling_restart_lets_tools_end_and_fails_no_task(first):
    first.play(call("pay"), call("balance"), "Paid")
    session_id, task_id = await held_in_a_tool(await first.start())
    second = await first.another().start()

    await first.drain()
    first.bank.is_open.set()

    assert await first.end() == 0
    async with second.client() as client:
        session = await client.session(session_id)
        assert (await session.task(task_id).result()).output == "Paid"
        assert [result.content for result in await results(session)] == ["pay done", "balance done"]
        assert [resumed.after_crash for resumed in of_type(await session.events(), "task.resumed")] == [False]
    assert first.bank.effects == ["pay", "balance"]


async def test_temporal_keeps_a_deadline_that_no_node_remembers(first):
    asked_again = Latch()
    model = first.play(call("refund"), asked_again.step("Nobody approved it"))
    async with (await first.start(approval_timeout=3)).client() as client:
        session = await client.create_session(BANKER)
        assert (await session.run("Refund")).status == "waiting"
    await first.end(signal.SIGTERM)

    await first.start("--role", "worker")

    await asked_again.entered.wait()  # nothing may open the session, or that would be what moved it
    assert "expired" in model.requests[1].messages[-1].results[0].content
    asked_again.release.set()
