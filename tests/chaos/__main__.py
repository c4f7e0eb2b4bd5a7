"""Put tasks through three nodes amid faults, and check the log against a ledger of effects. Exits 1 on a violation."""

import argparse
import asyncio
import json
import random
import shutil
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, ExitStack, suppress
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from yarl import URL

from retinue.store.postgres.database import PostgresDatabase
from retinue.store.reads import queries
from retinue.testing import ScriptedModel, serve
from tests import services
from tests.chaos import checker, shop, triggers
from tests.chaos.cluster import LEASE, NODES, SERVERS, TOKEN, Faults, Node
from tests.chaos.network import Loopback, Network
from tests.support import of_type

CRASHES = ["kill_a_node", "freeze_a_node", "kill_postgres", "kill_temporal", "kill_a_node", "restart_a_node"]
CUTS = [
    *("cut_a_node_off", "cut_a_node_from_postgres", "cut_a_node_from_temporal"),
    *("cut_postgres_off", "cut_temporal_off", "drop_the_answers_of_postgres"),
]
PLANS = {
    "all": CRASHES + CUTS,
    "crashes": CRASHES,
    "cuts": CUTS,
    "rolling": ["restart_a_node"],
    "freezes": ["freeze_a_node"],
}
# Each fault comes in the middle of a wave of orders, so a slow machine goes through as many as a quick one.
_WAVE = 25
_WAVE_SECONDS = 6
_SETTLING_SECONDS = 180


class Customers:
    """They send each request to any node, and again with the same key until it is answered."""

    def __init__(self, http, nodes, chance):
        self.acknowledged = {}
        self.delivered = {}
        """The orders that came by the webhook, by the ids of their runs."""
        self._http, self._nodes, self._chance = http, nodes, chance

    async def ask(self, method, path, body=None, key="-", headers=None):
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                url, headers = self._chance.choice(self._nodes).url + path, headers or {"Idempotency-Key": key}
                async with self._http.request(method, url, json=body, headers=headers) as response:
                    if response.status != 503:
                        assert response.ok or response.status == 409, f"{path}: {await response.text()}"
                        return await response.json() if await response.read() else None
            await asyncio.sleep(0.3)

    async def order(self, number):
        await asyncio.sleep(number % _WAVE / _WAVE * _WAVE_SECONDS)
        if number % 3 == 1:
            body, headers = triggers.delivery(number)
            for _ in range(1 + number % 2):  # half of them are delivered again
                receipt = await self.ask("POST", "/webhooks/triggers/orders", body, headers=headers)
                self.delivered[receipt["id"]] = str(number)
            return
        agent = "fulfil" if number % 3 == 0 else "clerk"
        session_id = (await self.ask("POST", "/api/sessions", {"agent": agent}, f"session {number}"))["id"]
        task = await self.ask("POST", f"/api/sessions/{session_id}/messages", {"content": str(number)}, "message")
        self.acknowledged[str(number)] = session_id, task["task_id"]
        if agent == "fulfil":  # sooner or later than the run comes to wait for it
            await asyncio.sleep(self._chance.uniform(0, 3))
            await self.ask("POST", f"/api/sessions/{session_id}/signals/packed", {}, "signal")

    async def approve(self):
        """What is new, and nothing that may be a repeat."""
        while True:
            await asyncio.sleep(1)
            for waiting in (await self.ask("GET", "/api/approvals"))["items"]:
                path = f"/api/sessions/{waiting['session_id']}/calls/{waiting['call']['call_id']}"
                is_question = waiting["call"]["reason"] == "input"
                await self.ask(
                    "POST", path, {"result": True} if is_question else {"approve": not waiting["call"]["doubt"]}
                )


def write_files(folder, config, ledger_address, has_epoch_check):
    host, port = ledger_address
    tools = shop.TOOLS.format(host=host, port=port) + ("" if has_epoch_check else shop.WITHOUT_EPOCH_CHECK)
    files = {"config.yaml": json.dumps(config), "tools/shop.py": tools}
    files["agents/clerk.agent.md"] = shop.AGENT.format(triggers=json.dumps([triggers.WEBHOOK]))
    files |= {"agents/fulfil.py": shop.WORKFLOW, "agents/ticker.py": triggers.TICKER}
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def faults_for(plan, waves, chance):
    """One for each wave. If the plan has cuts, the last is a cut that lasts."""
    chosen = list(islice(cycle(chance.sample(plan, len(plan))), waves))
    return [*chosen[:-1], "cut_a_node_off_for_good"] if set(plan) & set(CUTS) else chosen


async def run(options, plan, folder, postgres, temporal, network):
    ledger, url, made = shop.Ledger(), postgres.new_database(is_empty=True), Counter()
    nodes, chance = [Node(folder, name, network) for name in NODES], random.Random(options.seed)
    async with AsyncExitStack() as stack:
        model = stack.enter_context(serve(ScriptedModel(respond=shop.model)))
        here, model_url = network.own_address, URL(model.url)
        listener = await stack.enter_async_context(await asyncio.start_server(ledger.serve, here, 0))
        if here != model_url.host:
            await stack.enter_async_context(services.forwarding(model_url.port, model_url.authority, host=here))
        config = {
            "providers": {"lab": {"api_base": str(model_url.with_host(here)), "model_ids": ["scripted"]}},
            "title_generation": False,
            "database_url": url,
            "temporal": {"address": temporal.address, "lease": LEASE},
        }
        write_files(folder, config, listener.sockets[0].getsockname(), not options.without_epoch_check)
        for node in nodes:
            stack.push_async_callback(node.end)
        await asyncio.gather(*(node.start() for node in nodes))
        http = aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=aiohttp.ClientTimeout(5))
        customers = Customers(await stack.enter_async_context(http), nodes, random.Random(options.seed))
        began, triggered = datetime.now(UTC), triggers.Triggers(customers.ask)
        await triggered.find()
        approving = asyncio.create_task(customers.approve())
        stack.callback(approving.cancel)

        faults, starts = Faults(nodes, postgres, temporal, network, chance), range(0, options.tasks, _WAVE)
        stack.enter_context(faults.lasting)
        for start, fault in zip(starts, faults_for(plan, len(starts), chance), strict=True):
            wave = asyncio.gather(*map(customers.order, range(options.tasks)[start : start + _WAVE]))
            await asyncio.sleep(_WAVE_SECONDS / 2)
            print(
                f"{len(customers.acknowledged) + len(customers.delivered):4} acknowledged: {fault.replace('_', ' ')}",
                file=sys.stderr,
            )
            await getattr(faults, fault)()
            made[fault.replace("_", " ")] += 1
            await wave
        ended = datetime.now(UTC)
        with suppress(TimeoutError):  # the checker then says what is missing
            await asyncio.wait_for(triggered.settle(customers.delivered, ended), _SETTLING_SECONDS)
        runs = {run["id"]: (run["session_id"], run["task_id"]) for run in await triggered.runs("clerk")}
        customers.acknowledged |= {order: runs.get(key, (None, None)) for key, order in customers.delivered.items()}
        deadline = time.monotonic() + _SETTLING_SECONDS
        while time.monotonic() < deadline and postgres.sql("SELECT 1 FROM tasks WHERE last_seq IS NULL LIMIT 1", url):
            await asyncio.wait([approving], timeout=1)
    with PostgresDatabase(url).engine.connect() as connection:
        root_ids = [root_id for (root_id,) in postgres.sql("SELECT id FROM sessions", url)]
        logs = defaultdict(list, {each: queries.events_after(connection, each, 0, None) for each in root_ids})
    return customers.acknowledged, logs, ledger, faults, made, (began, ended)


def report(options, folder, acknowledged, logs, ledger, faults, made, span):
    effects = ledger.effects
    events = [event for log in logs.values() for event in log]
    found = [*checker.violations(acknowledged, logs, effects), *triggers.violations(logs, *span), *faults.problems]
    found += checker.disturbances(logs) if options.faults == "rolling" else []
    for log in folder.glob("*.log"):
        found += [f"{log.name}: Traceback{part[:1500]}" for part in log.read_text().split("Traceback")[1:2]]
    starts = [start for start in of_type(events, "task.started") if "." not in start.task_id]
    kinds = Counter("webhook" if (s.agent, s.origin) == ("clerk", "trigger") else s.agent for s in starts)
    orders = {task_id for _, task_id in acknowledged.values()}
    ends = Counter(end.status for end in of_type(events, "task.finished") if end.task_id in orders)
    cut_off = [result for result in of_type(events, "tool.result") if result.outcome_unknown]
    print(f"Seed {options.seed}. Faults: {dict(made)}")
    print(
        f"{len(acknowledged)} acknowledged: {dict(ends)}, {kinds['fulfil']} as workflows, {kinds['webhook']} by webhook"
    )
    print(f"{kinds['ticker']} scheduled runs")
    print(
        f"{len(effects)} effects, {sum(each.after_crash for each in of_type(events, 'task.resumed'))} takeovers after "
        f"a crash, {len(cut_off)} calls reported as cut off"
    )
    print(
        f"Of those, {sum(each.call_id not in ledger.times for each in cut_off)} had no effect, and "
        f"{sum(ledger.times.get(each.call_id, each.time) > each.time for each in cut_off)} had it after the report"
    )
    if faults.longest_recovery:
        print(f"Every node was ready within {faults.longest_recovery:.0f} seconds of a cut's end")
    print("\n".join([*found[:20], f"{len(found)} violations"]))
    return 1 if found else 0


def network_for(plan):
    """A network that can be cut if the plan needs one and it can be had, and the faults that are possible in it."""
    if not set(plan) & set(CUTS):
        return Loopback(), plan
    try:
        return Network([*NODES, *SERVERS]), plan
    except services.Missing as error:
        notice = f"Cuts of the network are left out, since no network namespace could be made. {error}."
        if not (rest := [fault for fault in plan if fault not in CUTS]):
            sys.exit(notice)
        print(notice)
        return Loopback(), rest


def main():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="it chooses the faults, their victims and their lengths")
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--faults", choices=PLANS, default="all", help="rolling also allows no failed or cut-off work")
    parser.add_argument("--without-epoch-check", action="store_true", help="to see that the checker can fail")
    parser.add_argument("--keep-logs", type=Path, metavar="FOLDER", help="copy the nodes' logs and files there")
    options = parser.parse_args()
    network, plan = network_for(PLANS[options.faults])
    try:
        postgres = services.Postgres(host=network.address_of("postgres"))
        temporal = services.Temporal(is_durable=True, host=network.address_of("temporal"))
    except services.Missing as error:
        sys.exit(str(error))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    with ExitStack() as stack:
        for host, server in zip(SERVERS, (postgres, temporal), strict=True):
            with network.inside(host):
                stack.enter_context(server)
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="retinue-chaos-")))
        if options.keep_logs:
            stack.callback(shutil.copytree, folder, options.keep_logs, dirs_exist_ok=True)
        longest = options.tasks / _WAVE * 90 + 3 * _SETTLING_SECONDS
        outcome = asyncio.run(asyncio.wait_for(run(options, plan, folder, postgres, temporal, network), longest))
        return report(options, folder, *outcome)


if __name__ == "__main__":
    sys.exit(main())
