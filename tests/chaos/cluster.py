"""The processes under test, and the faults that they are put through."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import aiohttp

from tests import services

TOKEN = "a-token-for-the-chaos-run"
LEASE = 5.0


class Node:
    def __init__(self, folder, name):
        self.port = services.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._folder, self._log = folder, folder / f"{name}.log"

    async def start(self):
        variables = {"RETINUE_TOKEN": TOKEN, "RETINUE_SECRET_KEY": services.SECRET_KEY, "HOME": str(self._folder)}
        with self._log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "retinue", "serve", "--port", str(self.port)),
                cwd=self._folder,
                env={name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        async with asyncio.timeout(90), aiohttp.ClientSession(raise_for_status=True) as http:
            while self.process.returncode is None:
                with suppress(aiohttp.ClientError):
                    async with http.get(f"{self.url}/readyz"):
                        return
                await asyncio.sleep(0.2)
        raise RuntimeError(f"A node did not start:\n{self._log.read_text()[-2000:]}")

    async def end(self, number=signal.SIGKILL):
        if self.process and self.process.returncode is None:
            self.process.send_signal(number)
            await self.process.wait()


class Faults:
    """Each method is one fault, and returns once it has been mended."""

    def __init__(self, nodes, postgres, temporal, chance):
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
        await self._kill(self._postgres, signal.SIGKILL)

    async def kill_temporal(self):
        await self._kill(self._temporal)

    async def _kill(self, server, *arguments):
        await asyncio.to_thread(server.stop, *arguments)
        await asyncio.sleep(self._chance.uniform(1, 5))
        await asyncio.to_thread(server.start)
