"""A node that is cut off from Temporal or from PostgreSQL, by a relay."""

import asyncio
import logging
import os
import threading
from contextlib import asynccontextmanager

import pytest

from retinue import Agent, Client
from retinue.server import serving
from retinue.testing import call
from tests.relay import Relay
from tests.server.harness import write
from tests.server.process import _TOOLS, Bank
from tests.support import Latch, of_type, results

pytestmark = [pytest.mark.backends("cluster"), pytest.mark.slow]
LEASE = 1


class Rig:
    """A node behind relays, with a task whose model is about to call `pay`."""

    def __init__(self, site, to_temporal, to_postgres, bank):
        self.site, self.to_temporal, self.to_postgres, self.bank = site, to_temporal, to_postgres, bank
        self.thinking, self.is_held_back = Latch(), asyncio.Event()

    def watch_log(self, record):
        if "no call starts" in record.getMessage():
            self.is_held_back.set()
        return True

    async def lose_the_lease(self):
        self.to_temporal.is_open.clear()
        manager = self.site.services.manager
        log = manager.find(self.session.id).log
        while manager.placement.may_act(log, log.tasks[self.task.id]):  # noqa: ASYNC110 - only a clock ends a lease
            await asyncio.sleep(0.02)

    @asynccontextmanager
    async def on_another_node(self):
        """The session, as a node with no relays has it."""
        async with serving(self.site.config(), port=0) as other, Client(other.url, self.site.owner.token) as client:
            yield await client.session(self.session.id)


@pytest.fixture
async def rig(stopped_site, temporal, postgres):
    bank, database = Bank(), f"127.0.0.1:{postgres.port}"
    async with (
        Relay.to(temporal.address) as to_temporal,
        Relay.to(database) as to_postgres,
        await asyncio.start_server(bank.serve, "127.0.0.1", 0) as listener,
    ):
        write("tools/bank.py", _TOOLS.format(port=listener.sockets[0].getsockname()[1]))
        url = os.environ["RETINUE_DATABASE_URL"].replace(database, to_postgres.address)
        site = await stopped_site.start(database_url=url, temporal={"address": to_temporal.address, "lease": LEASE})
        rig = Rig(site, to_temporal, to_postgres, bank)
        site.play(rig.thinking.step(call("pay")), "Over")
        logging.getLogger("retinue").addFilter(rig.watch_log)
        try:
            async with Client(site.url, site.owner.token) as client:
                rig.session = await client.create_session(Agent(name="banker", tools=["bank"]))
                rig.task = await rig.session.start("Pay")
                await rig.thinking.entered.wait()
                yield rig
        finally:
            logging.getLogger("retinue").removeFilter(rig.watch_log)
            to_temporal.is_open.set()
            to_postgres.refuses = False
            await site.stop()


@pytest.mark.parametrize("is_on_its_way", [False, True])
async def test_without_its_lease_a_node_records_no_start_though_no_other_has_taken_the_task(rig, is_on_its_way):
    store, writer_may_go_on = rig.site.services.store, threading.Event()
    if is_on_its_way:
        store.transact(lambda cursor: writer_may_go_on.wait(30))  # as if it waited for the network
        rig.thinking.release.set()
        appends = store.appends
        while store.appends == appends:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await rig.lose_the_lease()
    rig.thinking.release.set()
    writer_may_go_on.set()

    await rig.is_held_back.wait()
    assert (of_type(await rig.session.events(), "tool.started"), rig.bank.effects) == ([], [])

    rig.to_temporal.is_open.set()
    assert (await rig.task.result()).output == "Over"
    assert ([result.content for result in await results(rig.session)], rig.bank.effects) == (["pay done"], ["pay"])


@pytest.mark.parametrize("is_taken_over", [False, True])
async def test_a_call_that_was_recorded_before_the_lease_ran_out_runs_only_if_it_is_renewed(rig, is_taken_over):
    catching = rig.to_postgres.catch_commit("tool.started")
    rig.thinking.release.set()
    answer = await (commit := await catching).deliver()
    await rig.lose_the_lease()
    commit.client.write(answer)  # as for a node that froze just then

    await rig.is_held_back.wait()
    if is_taken_over:
        async with rig.on_another_node() as session:
            await session.task(rig.task.id).result()
    assert rig.bank.effects == []

    rig.to_temporal.is_open.set()
    assert (await rig.task.result()).output == "Over"
    assert [result.outcome_unknown for result in await results(rig.session)] == [is_taken_over]
    assert rig.bank.effects == ([] if is_taken_over else ["pay"])
    # Three crashes would fail the task, and this node has not had one.
    takeovers = of_type(await rig.session.events(), "task.resumed")
    assert [each.after_crash for each in takeovers] == [False] * is_taken_over


async def test_a_node_that_has_lost_only_the_database_lets_its_session_go(rig):
    rig.to_postgres.refuses = True
    rig.to_postgres.hang_up()
    rig.thinking.release.set()

    async with rig.on_another_node() as session:
        assert (await session.task(rig.task.id).result()).status == "done"
        assert not any(result.outcome_unknown for result in await results(session))
