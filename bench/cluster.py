"""Measure CPU per task and tasks a second on SQLite, on PostgreSQL, and with Temporal. Exits 1 past the target."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import aiohttp
import psutil

from bench import report
from bench.lineup import LINEUP
from bench.measure import ContenderFailed, Worker, child, turns
from bench.servers import TOKEN
from bench.serving import Server, ask_retinue, started
from bench.workload import WORKLOADS, answer_of
from tests import services

TASK = "short"
TARGET = 3
AT_ONCE = 20
TASKS_EACH = 5
_LONGEST_ROUND = 600
_BYTES_PER_TASK = "SELECT sum(pg_total_relation_size(relid)) / (SELECT count(*) FROM tasks) FROM pg_stat_user_tables"
_PARTS = ("Retinue", "API node", "PostgreSQL", "Temporal")


@dataclass
class Setup:
    name: str
    run: Callable[[], int]
    """One round. It returns how many tasks that was."""
    pids: dict[str, int]
    cpu: dict[str, list[float]] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    bytes_per_task: Callable[[], float] | None = None
    stored: float = 0

    def round(self) -> None:
        before, began = {part: _cpu_of(pid) for part, pid in self.pids.items()}, time.monotonic()
        count = self.run()
        self.rates.append(count / (time.monotonic() - began))
        for part, pid in self.pids.items():
            self.cpu.setdefault(part, []).append((_cpu_of(pid) - before[part]) / count)
        self.stored = self.bytes_per_task() if self.bytes_per_task else 0


def _cpu_of(pid: int) -> float:
    """With its children, living or ended, since PostgreSQL has a process for each connection."""
    process, total = psutil.Process(pid), 0.0
    for each in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def _embedded(worker: Worker) -> Callable[[], int]:
    def run() -> int:
        worker.cpu_per_task(TASK, count := WORKLOADS[TASK].batch * 4)
        return count

    return run


def _served(server: Server, at_once: int, tasks_each: int) -> Callable[[], int]:
    async def stream(http: aiohttp.ClientSession) -> None:
        for _ in range(tasks_each):
            if (answer := await ask_retinue(http, TASK)) != answer_of(TASK):
                raise ContenderFailed(f"The server streamed the wrong answer: {answer!r:.200}")

    async def run() -> int:
        http = aiohttp.ClientSession(server.url, headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True)
        async with asyncio.timeout(_LONGEST_ROUND), http:
            await asyncio.gather(*(stream(http) for _ in range(at_once)))
        return at_once * tasks_each

    return lambda: asyncio.run(run())


@contextmanager
def setups() -> Iterator[list[Setup]]:
    retinue = LINEUP["retinue"]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=sys.prefix)))
        postgres = stack.enter_context(services.Postgres(is_durable=True))
        temporal = stack.enter_context(services.Temporal())
        url = stack.enter_context(child(Path(sys.executable), ["bench.model", "0"], folder)).stdout.readline().strip()
        database = {"PostgreSQL": postgres.process.pid}

        def on_postgres() -> dict[str, str]:
            return {"RETINUE_DATABASE_URL": postgres.new_database(), "RETINUE_SECRET_KEY": services.SECRET_KEY}

        def embedded(name: str, variables: dict[str, str], others: dict[str, int]) -> Setup:
            arguments = ["bench.worker", retinue.module, url]
            process = stack.enter_context(child(retinue.python, arguments, folder / name, variables))
            return Setup(name, _embedded(Worker(retinue, process)), {"Retinue": process.pid, **others})

        def server(name: str, variables: dict[str, str], *arguments: str) -> Server:
            return stack.enter_context(started(retinue, url, folder / name, variables, arguments))

        def served(name: str, variables: dict[str, str], others: dict[str, int]) -> Setup:
            each = server(name, variables)
            return Setup(name, _served(each, AT_ONCE, TASKS_EACH), {"Retinue": each.process.pid, **others})

        clustered = on_postgres() | {"RETINUE_TEMPORAL_ADDRESS": temporal.address}
        api, worker = (server(role, clustered, "--role", role) for role in ("api", "worker"))
        pids = {
            "Retinue": worker.process.pid,
            "API node": api.process.pid,
            "Temporal": temporal.process.pid,
            **database,
        }

        def bytes_per_task() -> float:
            return float(postgres.sql(_BYTES_PER_TASK, clustered["RETINUE_DATABASE_URL"])[0][0])

        yield [
            embedded("Embedded, SQLite", {}, {}),
            embedded("Embedded, PostgreSQL", on_postgres(), database),
            served("Server, SQLite", {}, {}),
            served("Server, PostgreSQL", on_postgres(), database),
            Setup("Cluster's worker", _served(api, AT_ONCE, TASKS_EACH), pids, bytes_per_task=bytes_per_task),
            Setup("Cluster's worker, one task at a time", _served(api, 1, 15), pids),
        ]


def measure(rounds: int) -> list[Setup]:
    with setups() as all_setups:
        for setup in all_setups:
            setup.run()
        for setup in turns(all_setups, rounds, "short task"):
            setup.round()
    return all_setups


def render(all_setups: list[Setup]) -> report.Report:
    rows = [
        [
            setup.name,
            *(f"{median(setup.cpu[part]) * 1000:.1f}" if part in setup.cpu else "" for part in _PARTS),
            f"{median(setup.rates):.1f}",
        ]
        for setup in all_setups
    ]
    ours, (busy, idle) = all_setups[0].cpu["Retinue"], (setup.cpu["Retinue"] for setup in all_setups[-2:])
    share, shares = median(busy) / median(ours), [worker / alone for worker, alone in zip(busy, ours, strict=True)]
    verdict = (
        f"A busy cluster's worker used {share:.1f}x the CPU of the embedded engine on SQLite ({min(shares):.1f}x to "
        f"{max(shares):.1f}x by round).\nThe target, at most {TARGET}x, is {'met' if share <= TARGET else 'MISSED'}. "
        f"With one task at a time, and so nothing shared, it used {median(idle) / median(ours):.1f}x.\n"
        f"A task left {all_setups[-2].stored / 1000:.0f} kB in PostgreSQL, indexes included."
    )
    table = report.table(["Median ms of CPU per task", *_PARTS, "Tasks a second"], rows)
    return report.Report("cluster", f"{table}\n\n{verdict}", share <= TARGET)


def main() -> int:
    options = report.parser_for("bench-cluster", __doc__, rounds=5).parse_args()
    return report.publish("bench-cluster", lambda: [render(measure(options.rounds))], to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
