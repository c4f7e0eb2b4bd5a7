"""The processes under test, and the faults that they are put through."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import product

import aiohttp

from tests import services

TOKEN = "a-token-for-the-chaos-run"
LEASE = 5.0
NODES, SERVERS = ["node-0", "node-1", "node-2"], ["postgres", "temporal"]
_RECOVERY_SECONDS = 60
# Within the lease, past it, and past the timeouts of the connections.
_CUT_SECONDS = [(2, 4), (LEASE + 1, LEASE + 4), (20, 30)]


class Node:
    def __init__(self, folder, name, network):
        self.name, self.host, self.port = name, network.address_of(name), services.free_port()
        self.url = f"http://{self.host}:{self.port}"
        self._network = network
        self.process = None
        self._folder, self._log = folder, folder / f"{name}.log"

    async def start(self):
        variables = {"RETINUE_TOKEN": TOKEN, "RETINUE_SECRET_KEY": services.SECRET_KEY, "HOME": str(self._folder)}
        with self._log.open("a") as log, self._network.inside(self.name):
            self.process = subprocess.Popen(
                [sys.executable, "-m", "retinue", "serve", "--host", self.host, "--port", str(self.port)],
                cwd=self._folder,
                env={name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if not await self.becomes_ready(90):
            raise RuntimeError(f"A node did not start:\n{self._log.read_text()[-2000:]}")

    async def becomes_ready(self, seconds):
        """Whether it reaches PostgreSQL and Temporal within this time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aiohttp.ClientSession(raise_for_status=True) as http:
                while self.process.poll() is None:
                    with suppress(aiohttp.ClientError):
                        async with http.get(f"{self.url}/readyz") as response:
                            if (await response.json())["temporal"]:
                                return True
                    await asyncio.sleep(0.2)
        return False

    async def end(self, number=signal.SIGKILL):
        if self.process and self.process.poll() is None:
            self.process.send_signal(number)
            await asyncio.to_thread(self.process.wait)


class Faults:
    """Each method is one fault, and returns once it has been mended."""

    def __init__(self, nodes, postgres, temporal, network, chance):
        self.problems = []
        self.longest_recovery = 0.0
        """The seconds from the end of a cut until every node was ready again."""
        self.lasting = ExitStack()
        """The cuts that last until the run ends."""
        self._network, self._cuts = network, 0
        self._nodes, self._postgres, self._temporal, self._chance = nodes, postgres, temporal, chance
        self._restarts = 0

    async def kill_a_node(self):
        await (node := self._chance.choice(self._nodes)).end()
        await node.start()

    async def freeze_a_node(self):
        """It thaws while its successor is still at work, which is when it could do harm."""
        node = self._chance.choice(self._nodes)
        node.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(LEASE + self._chance.uniform(1, 3))
        node.process.send_signal(signal.SIGCONT)

    async def restart_a_node(self):
        self._restarts += 1
        await (node := self._nodes[self._restarts % len(self._nodes)]).end(signal.SIGTERM)
        await node.start()

    async def kill_postgres(self):
        await self._kill("postgres", self._postgres, signal.SIGKILL)

    async def kill_temporal(self):
        await self._kill("temporal", self._temporal)

    async def _kill(self, name, server, *arguments):
        def start():
            with self._network.inside(name):
                server.start()

        await asyncio.to_thread(server.stop, *arguments)
        await asyncio.sleep(self._chance.uniform(1, 5))
        await asyncio.to_thread(start)

    async def cut_a_node_off(self):
        await self._cut(_both_ways([self._chance.choice(NODES)], SERVERS))

    async def cut_a_node_from_postgres(self):
        await self._cut(_both_ways([self._chance.choice(NODES)], ["postgres"]))

    async def cut_a_node_from_temporal(self):
        await self._cut(_both_ways([self._chance.choice(NODES)], ["temporal"]))

    async def cut_postgres_off(self):
        await self._cut(_both_ways(NODES, ["postgres"]))

    async def cut_temporal_off(self):
        await self._cut(_both_ways(NODES, ["temporal"]))

    async def drop_the_answers_of_postgres(self):
        await self._cut(product(["postgres"], NODES))

    async def _cut(self, directions):
        self._cuts += 1
        seconds = self._chance.uniform(*_CUT_SECONDS[-self._cuts % len(_CUT_SECONDS)])
        with self._network.dropping(directions):
            await asyncio.sleep(seconds)
        mended_at = time.monotonic()
        for node in self._nodes:
            if not await node.becomes_ready(_RECOVERY_SECONDS):
                self.problems.append(f"{node.name} did not recover from a cut of {seconds:.0f} seconds.")
        self.longest_recovery = max(self.longest_recovery, time.monotonic() - mended_at)

    async def cut_a_node_off_for_good(self):
        """This one is not mended. The other nodes must finish all the work, and PostgreSQL must free its locks."""
        node = self._chance.choice(self._nodes)
        self.lasting.enter_context(self._network.dropping(_both_ways([node.name], SERVERS)))
        connections = f"SELECT 1 FROM pg_stat_activity WHERE client_addr = '{node.host}'"
        for _ in range(_RECOVERY_SECONDS):
            if not await asyncio.to_thread(self._postgres.sql, connections):
                return
            await asyncio.sleep(1)
        self.problems.append(f"PostgreSQL keeps a connection of {node.name}, which is cut off.")


def _both_ways(some, others):
    return [*product(some, others), *product(others, some)]
