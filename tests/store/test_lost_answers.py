"""The connection to PostgreSQL breaks during a commit. The process finds out whether the commit was made."""

import asyncio
import os

import pytest

from retinue import Retinue, tool
from retinue.core.errors import StorageError
from retinue.testing import call
from tests.relay import Relay
from tests.support import Latch, check_log, of_type, results, scripted

pytestmark = pytest.mark.backends("postgres")
STEPS = ["task.started", "user.message", "assistant.message", "tool.started", "tool.result", "assistant.message"]


@pytest.fixture
async def relay(postgres):
    async with Relay.to(f"127.0.0.1:{postgres.port}") as relay:
        yield relay


@pytest.fixture
async def app(relay, postgres):
    url = os.environ["RETINUE_DATABASE_URL"].replace(f"127.0.0.1:{postgres.port}", relay.address)
    async with Retinue({"database_url": url, "drain_timeout": 0.01}) as app:
        yield app


@pytest.fixture
def bank():
    (latch := Latch()).release.set()
    return latch


async def paying(app, bank):
    return await app.create_session(scripted(call("slow"), "Paid", tools=[bank.tool()]))


async def lose_the_answer(commit, postgres):
    await commit.deliver()
    commit.hang_up_on_client()


async def lose_the_commit(commit, postgres):
    commit.hang_up_on_server()
    commit.hang_up_on_client()


async def deliver_it_once_the_process_asks(commit, postgres):
    commit.hang_up_on_client()
    while not await asyncio.to_thread(postgres.sql, "SELECT 1 FROM pg_locks WHERE NOT granted"):
        pass
    await commit.deliver()


@pytest.mark.parametrize("fault", [lose_the_answer, lose_the_commit, deliver_it_once_the_process_asks])
async def test_a_task_goes_on_as_if_nothing_had_happened(app, relay, postgres, bank, fault):
    for runs, event_type in enumerate(["user.message", "tool.started", "tool.result", "task.finished"], 1):
        session, catching = await paying(app, bank), relay.catch_commit(event_type)
        running = asyncio.create_task(session.run("Pay"))

        await fault(await catching, postgres)

        assert ((await running).output, bank.runs) == ("Paid", runs)
        assert [event.type for event in await session.events()] == [*STEPS, "task.finished"]
        assert [result.content for result in await results(session)] == ["released"]


async def test_a_call_waits_out_an_outage_that_began_with_its_start(app, relay, bank, monkeypatch):
    monkeypatch.setattr("retinue.runtime.state.lost_answers._PATIENCE_SECONDS", 0)
    session, catching = await paying(app, bank), relay.catch_commit("tool.started")
    task = await session.start("Pay")
    await (await catching).deliver()

    relay.refuses = True
    relay.hang_up()
    for _ in range(2):  # these queue behind the run's own attempt to find out
        with pytest.raises(StorageError):
            await app.create_session(scripted())
    assert bank.runs == 0
    relay.refuses = False

    assert ((await task.result()).output, bank.runs) == ("Paid", 1)
    assert [result.content for result in await results(session)] == ["released"]


@pytest.mark.parametrize("is_made", [True, False])
async def test_no_call_starts_if_the_task_was_stopped_meanwhile(app, relay, bank, is_made):
    session, catching = await paying(app, bank), relay.catch_commit("tool.started")
    task = await session.start("Pay")
    commit = await catching
    await commit.deliver() if is_made else commit.hang_up_on_server()

    relay.is_open.clear()
    async with Retinue({}) as other:
        await (await other.session(session.id, resume=False)).stop()
    commit.hang_up_on_client()
    relay.is_open.set()

    assert ((await task.result()).status, bank.runs) == ("stopped", 0)
    check_log(events := await session.events())
    assert len(of_type(events, "tool.started")) == is_made


async def test_a_call_that_waited_its_turn_during_an_outage_runs_after_it(app, relay):
    first, edits = Latch(), []

    @tool(writes=True, approval=False)
    async def edit(path: str, text: str):
        await first.hold()
        edits.append(text)

    both = [call("edit", path="a", text=text) for text in ("one", "two")]
    session = await app.create_session(scripted(both, "Edited", tools=[edit]))
    task = await session.start("Edit")
    outcome = asyncio.create_task(task.result())
    await first.entered.wait()

    relay.refuses = True
    relay.hang_up()
    first.release.set()
    with pytest.raises(StorageError):
        await outcome
    assert edits == ["one"]
    relay.refuses = False

    assert (await task.result()).output == "Edited"
    assert edits == ["one", "two"]
    assert [result.is_error for result in await results(session)] == [False, False]
    check_log(await session.events())
