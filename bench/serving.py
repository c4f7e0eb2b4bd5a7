"""Measure server CPU per task and peak memory, for Retinue and Agno's AgentOS. Exits 1 if Retinue misses a target."""

import argparse
import asyncio
import compileall
import json
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import aiohttp

from bench import report
from bench.lineup import LINEUP, Contender
from bench.measure import ContenderFailed, child, turns
from bench.servers import TOKEN
from bench.workload import WORKLOADS, answer_of
from requirements.env import ROOT

TASK = "served"
STREAMS = 200
TOKEN_GAP = 0.02
CPU_TARGET = 3
AGENT_OS = Contender("agentos", "Agno AgentOS", "the run, at its end", "agno")
_LONGEST_ROUND = 600


async def _data(response: aiohttp.ClientResponse) -> AsyncIterator[dict]:
    async for line in response.content:
        if line.startswith(b"data: "):
            yield json.loads(line[6:])


async def ask_retinue(http: aiohttp.ClientSession, task: str = TASK) -> str:
    async with http.post("/api/sessions", json={"agent": "bench"}) as response:
        path = f"/api/sessions/{(await response.json())['id']}/messages"
    async with http.post(path, json={"content": task}, headers={"Accept": "text/event-stream"}) as response:
        return "".join([event["text"] async for event in _data(response) if event["type"] == "text.delta"])


async def ask_agentos(http: aiohttp.ClientSession) -> str:
    async with http.post("/agents/bench/runs", data={"message": TASK, "session_id": uuid4().hex}) as response:
        return "".join([event.get("content", "") async for event in _data(response) if event["event"] == "RunContent"])


@dataclass
class Server:
    contender: Contender
    url: str
    process: subprocess.Popen[str]
    used: float = 0.0
    peak: int = 0
    cpu: list[float] = field(default_factory=list)
    durations: list[float] = field(default_factory=list)

    async def round(self, tasks_each: int) -> None:
        """Counts from the last report, so work put off until later isn't missed."""
        ask = ask_agentos if self.contender is AGENT_OS else ask_retinue

        async def stream() -> None:
            for _ in range(tasks_each):
                began = time.monotonic()
                if (answer := await ask(http)) != answer_of(TASK):
                    raise ContenderFailed(f"{self.contender.name} streamed the wrong answer: {answer!r:.200}")
                self.durations.append(time.monotonic() - began)

        options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "connector": aiohttp.TCPConnector(limit=0)}
        async with (
            asyncio.timeout(_LONGEST_ROUND),
            aiohttp.ClientSession(self.url, raise_for_status=True, **options) as http,
        ):
            await asyncio.gather(*(stream() for _ in range(STREAMS)))
        print(file=self.process.stdin)
        used, peak = self.process.stdout.readline().split()
        self.cpu.append((float(used) - self.used) / (STREAMS * tasks_each))
        self.used, self.peak = float(used), int(peak)


@contextmanager
def started(
    contender: Contender,
    model_url: str,
    folder: Path,
    variables: dict[str, str] | None = None,
    more: Sequence[str] = (),
) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [f"bench.servers.{contender.name}", model_url, str(port), *more]
    with child(contender.python, arguments, folder, variables) as process:
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        else:
            raise ContenderFailed(f"{contender.name} did not start.")
        yield Server(contender, f"http://127.0.0.1:{port}", process)


def measure(contenders: list[Contender], rounds: int) -> list[Server]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=sys.prefix)))
        model = stack.enter_context(child(Path(sys.executable), ["bench.model", str(TOKEN_GAP)], folder))
        url = model.stdout.readline().strip()
        servers = [stack.enter_context(started(each, url, folder / each.name)) for each in contenders]
        for server in servers:
            asyncio.run(server.round(WORKLOADS[TASK].warm_up))
            server.cpu, server.durations = [], []
        for server in turns(servers, rounds, "served task"):
            asyncio.run(server.round(WORKLOADS[TASK].batch))
    return servers


def render(ours: Server, theirs: Server) -> tuple[str, bool]:
    """The report, and whether both targets are met."""
    rows = [
        [
            s.contender.label(),
            f"{median(s.cpu) * 1000:.1f} ms",
            f"{s.peak / 1e6:.0f} MB",
            f"{median(s.durations):.1f} s",
        ]
        for s in (ours, theirs)
    ]
    lead, leads = median(theirs.cpu) / median(ours.cpu), [b / a for a, b in zip(ours.cpu, theirs.cpu, strict=True)]
    is_met = lead >= CPU_TARGET and ours.peak <= theirs.peak
    verdict = (
        f"Retinue used {lead:.1f}x less CPU ({min(leads):.1f}x to {max(leads):.1f}x by round) and "
        f"{ours.peak / theirs.peak:.2f} of the memory.\n"
        f"The targets, {CPU_TARGET}x less CPU in no more memory, are {'met' if is_met else 'MISSED'}."
    )
    table = report.table(["", "Server CPU per task", "Peak memory", "A task took"], rows)
    return f"{table}\n\n{verdict}\n\n{report.provenance('bench-server')}\n", is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench-server ARGS=", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 51), metavar="N", help="5 by default")
    parser.add_argument("--write-docs", action="store_true", help="put the results in docs/performance.md")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "src", quiet=1)
    try:
        AGENT_OS.install()
        text, is_met = render(*measure([LINEUP["retinue"], AGENT_OS], options.rounds))
    except (ContenderFailed, subprocess.CalledProcessError, aiohttp.ClientError, TimeoutError) as error:
        print(repr(error), file=sys.stderr)
        return 2
    print(f"\n{text}", end="")
    if options.write_docs:
        report.write_docs("server", text)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
