"""Measure a server under many streams, beside Agno's AgentOS and the floor. Exits 1 if Retinue misses a target."""

import asyncio
import json
import resource
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

import aiohttp

from bench import report
from bench.lineup import LINEUP, Contender
from bench.measure import ContenderFailed, child, turns
from bench.report import Finding, Report, milliseconds, table, verdict
from bench.servers import TOKEN
from bench.workload import WORKLOADS, answer_of

TASK = "served"
STREAMS, CROWD = 200, 2000
ROUNDS = 5
LEAST_LEAD, MOST_GROWTH, MOST_BYTES = 5.5, 1.3, 500e6
MOST_FIRST_TOKEN = 0.2
"""Of the time that AgentOS adds."""
_TOKEN_GAP = 0.02
_MODELS_OWN = 5 * _TOKEN_GAP
"""Before the first token, the model pauses after each of a call's four events, and after the answer's opening."""
AGENT_OS = Contender("agentos", "Agno AgentOS", "the run, at its end", "agno")
SERVERS = [LINEUP["retinue"], LINEUP["floor"], AGENT_OS]
_LONGEST_ROUND = 600


async def _data(response: aiohttp.ClientResponse) -> AsyncIterator[dict]:
    async for line in response.content:
        if line.startswith(b"data: "):
            yield json.loads(line[6:])


async def _pieces_of_retinue(http: aiohttp.ClientSession, task: str = TASK) -> AsyncIterator[str]:
    async with http.post("/api/sessions", json={"agent": "bench"}) as response:
        path = f"/api/sessions/{(await response.json())['id']}/messages"
    async with http.post(path, json={"content": task}, headers={"Accept": "text/event-stream"}) as response:
        async for event in _data(response):
            if event["type"] == "text.delta":
                yield event["text"]


async def ask_retinue(http: aiohttp.ClientSession, task: str = TASK) -> str:
    return "".join([piece async for piece in _pieces_of_retinue(http, task)])


async def _pieces_of_agentos(http: aiohttp.ClientSession) -> AsyncIterator[str]:
    async with http.post("/agents/bench/runs", data={"message": TASK, "session_id": uuid4().hex}) as response:
        async for event in _data(response):
            if event["event"] == "RunContent" and event.get("content"):
                yield event["content"]


class Round(NamedTuple):
    cpu: float
    """For each task."""
    peak: int
    """The most bytes that the process has had so far."""
    duration: float
    """Of the median task."""
    dropped: int
    """The tasks that failed, or streamed anything but the whole answer."""
    first_token: float
    """From a task's first request to its first token, at the 99th percentile."""


@dataclass(eq=False)
class Server:
    contender: Contender
    url: str
    process: subprocess.Popen[str]
    used: float = 0.0

    async def round(self, streams: int, tasks_each: int) -> Round:
        """Counts from the last report, so work put off until later isn't missed."""
        ask = _pieces_of_agentos if self.contender is AGENT_OS else _pieces_of_retinue
        durations, whole, firsts = [], [], []

        async def stream() -> None:
            for _ in range(tasks_each):
                began, pieces, first = time.monotonic(), [], None
                with suppress(aiohttp.ClientError, TimeoutError):
                    async for piece in ask(http):
                        first = first or time.monotonic()
                        pieces.append(piece)
                    whole.append("".join(pieces) == answer_of(TASK))
                durations.append(time.monotonic() - began)
                firsts.append((first or time.monotonic()) - began)

        options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "connector": aiohttp.TCPConnector(limit=0)}
        async with (
            asyncio.timeout(_LONGEST_ROUND),
            aiohttp.ClientSession(self.url, raise_for_status=True, **options) as http,
        ):
            await asyncio.gather(*(stream() for _ in range(streams)))
        print(file=self.process.stdin)
        used, peak = self.process.stdout.readline().split()
        spent, self.used = float(used) - self.used, float(used)
        dropped, slow_first = len(durations) - sum(whole), sorted(firsts)[len(firsts) * 99 // 100]
        return Round(spent / len(durations), int(peak), median(durations), dropped, slow_first)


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


@contextmanager
def _warmed_up(token_gap: float) -> Iterator[list[Server]]:
    AGENT_OS.install()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 3 * CROWD), hard))  # every child inherits it
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=sys.prefix)))
        model = stack.enter_context(child(Path(sys.executable), ["bench.model", str(token_gap)], folder))
        url = model.stdout.readline().strip()
        servers = [stack.enter_context(started(each, url, folder / each.name)) for each in SERVERS]

        async def warm_up() -> None:
            await asyncio.gather(*(server.round(STREAMS, WORKLOADS[TASK].warm_up) for server in servers))

        asyncio.run(warm_up())
        yield servers


def _typical(rounds: list[Round]) -> Round:
    cpu, peaks, durations, dropped, firsts = zip(*rounds, strict=True)
    return Round(median(cpu), max(peaks), median(durations), sum(dropped), median(firsts))


def _cells(result: Round) -> list[str]:
    return [f"{milliseconds(result.cpu)} ms", f"{result.peak / 1e6:.0f} MB", f"{result.duration:.1f} s"]


def quick_streams(rounds: int) -> Report:
    with _warmed_up(token_gap=_TOKEN_GAP) as servers:
        taken: dict[Server, list[Round]] = {server: [] for server in servers}
        for server in turns(servers, rounds, "served task"):
            taken[server].append(asyncio.run(server.round(STREAMS, WORKLOADS[TASK].batch)))
            if dropped := taken[server][-1].dropped:
                raise ContenderFailed(f"{server.contender.name} dropped {dropped} tasks.")
    ours, floor, theirs = results = [_typical(taken[server]) for server in servers]
    leads = [b.cpu / a.cpu for a, b in zip(taken[servers[0]], taken[servers[2]], strict=True)]
    lead, memory = median(leads), ours.peak / theirs.peak
    finding = Finding(
        f"Server, {STREAMS} streams",
        f"{LEAST_LEAD}x less CPU than AgentOS, in less memory",
        f"{lead:.1f}x less, in {memory:.2f} of the memory; the floor, {theirs.cpu / floor.cpu:.1f}x less",
        lead >= LEAST_LEAD and memory < 1,
    )
    added = [result.first_token - _MODELS_OWN for result in results]
    first_token = Finding(
        f"Time added before the first token, 99th percentile of {STREAMS} streams",
        f"{MOST_FIRST_TOKEN}x that of AgentOS",
        f"{added[0] / added[2]:.2f}x ({added[0]:.2f} s, against {added[2]:.2f}); the floor, {added[1] / added[2]:.2f}x",
        added[0] / added[2] <= MOST_FIRST_TOKEN,
    )
    rows = [[each.label(), *_cells(r), f"{wait:.2f} s"] for each, r, wait in zip(SERVERS, results, added, strict=True)]
    head = ["", "Server CPU per task", "Peak memory", "A task took", "Added before the first token"]
    text = (
        f"{table(head, rows)}\n\n"
        f"Retinue used {lead:.1f}x less CPU than AgentOS ({min(leads):.1f}x to {max(leads):.1f}x by round) and "
        f"{memory:.2f} of the memory.\nThe target, {finding.target}, is {verdict(finding.is_met)}."
    )
    cpu = {finding.work: {each.title: result.cpu for each, result in zip(SERVERS, results, strict=True)}}
    return Report("server", text, finding.is_met and first_token.is_met, [finding, first_token], cpu)


def crowd(rounds: int) -> Report:
    """A task takes 21 seconds here, so only the server that has a target gets more than one round."""
    results: dict[tuple[Contender, int], Round] = {}
    with _warmed_up(token_gap=0.2) as servers:
        for server in servers:
            taken: dict[int, list[Round]] = {STREAMS: [], CROWD: []}
            for streams in turns(list(taken), min(rounds, 3) if server is servers[0] else 1, server.contender.title):
                taken[streams].append(asyncio.run(server.round(streams, 1)))
            for streams, each in taken.items():  # a peak stays, so only the first round's is that of the fewer streams
                results[server.contender, streams] = _typical(each)._replace(
                    peak=each[0 if streams == STREAMS else -1].peak
                )
    few, many = results[SERVERS[0], STREAMS], results[SERVERS[0], CROWD]
    growth, dropped = many.cpu / few.cpu, few.dropped + many.dropped
    finding = Finding(
        f"Server, {CROWD:,} streams at 5 tokens a second",
        f"none dropped, {MOST_GROWTH}x the CPU a task of {STREAMS}, under {MOST_BYTES / 1e6:.0f} MB",
        f"{dropped} dropped, {growth:.2f}x, {many.peak / 1e6:.0f} MB; "
        f"a task took {many.duration:.0f} s, against {few.duration:.0f}",
        not dropped and growth <= MOST_GROWTH and many.peak < MOST_BYTES,
    )
    rows = [[who.label(), f"{streams:,}", *_cells(r), f"{r.dropped:,}"] for (who, streams), r in results.items()]
    text = table(["", "Streams", "Server CPU per task", "Peak memory", "A task took", "Dropped"], rows)
    return Report("crowd", text, finding.is_met, [finding])


PARTS = {"streams": quick_streams, "crowd": crowd}


def run(parts: list[str], rounds: int) -> Iterator[Report]:
    return (PARTS[part](rounds) for part in parts)


def main() -> int:
    parser = report.parser_for("bench-server", __doc__, rounds=ROUNDS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    return report.publish("bench-server", lambda: run(options.only, options.rounds), to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
