"""Running the contenders in turn, and collecting their CPU times."""

import asyncio
import gc
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from bench.lineup import Contender
from bench.workload import WORKLOADS
from requirements.env import ROOT

Samples = dict[tuple[str, str], list[float]]
"""CPU seconds, one for each round, by contender and measure."""

_LONGEST_BATCH = 600
_TURNS = 3
"""In each round. A shared machine's speed drifts within seconds, so short turns keep the contenders comparable."""
_INHERITED = ("PATH", "LANG", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")
_NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
}


def ratios(samples: Samples, name: str, other: str, measure: str) -> list[float]:
    return [own / theirs for own, theirs in zip(samples[name, measure], samples[other, measure], strict=True)]


def share_of(samples: Samples, name: str, other: str, measure: str) -> float:
    """One contender's CPU as a share of another's in the same round, in the median round."""
    return median(ratios(samples, name, other, measure))


class ContenderFailed(Exception):
    pass


@contextmanager
def child(
    python: Path, arguments: list[str], home: Path, variables: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    """A process that sees none of the user's keys, proxies or settings, and ends when its input closes."""
    home.mkdir(exist_ok=True)
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _NO_TELEMETRY
    env |= {"PYTHONPATH": str(ROOT)} | dict.fromkeys(("HOME", "USERPROFILE", "RETINUE_HOME"), str(home))
    env |= variables or {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-m", *arguments], cwd=home, env=env, text=True, bufsize=1, **pipes) as process:
        try:
            yield process
        except BaseException:
            process.kill()
            raise


class Worker:
    def __init__(self, contender: Contender, process: subprocess.Popen[str]) -> None:
        self.name = contender.name
        self.is_judged = contender.is_judged
        self._process = process
        self._used = 0.0

    def cpu_per_task(self, task: str, count: int) -> float:
        """Counts from the last report, or the process's start, so work put off until later isn't missed."""
        watchdog = threading.Timer(_LONGEST_BATCH, self._process.kill)
        watchdog.start()
        try:
            print(task, count, file=self._process.stdin)
            used = float(self._process.stdout.readline())
        except (OSError, ValueError):
            raise ContenderFailed(f"{self.name} did not finish the {task} task.") from None
        finally:
            watchdog.cancel()
        spent, self._used = used - self._used, used
        return spent / count


@contextmanager
def _worker(contender: Contender, url: str, home: Path) -> Iterator[Worker]:
    with child(contender.python, ["bench.worker", contender.module, url], home) as process:
        _keep_to_one_core(process, -1)
        yield Worker(contender, process)


def turns(items: list, rounds: int, what: str) -> Iterator:
    """Each round starts one place further on, so that nobody always follows the same neighbour."""
    for number in range(rounds):
        print(f"{what}: round {number + 1} of {rounds}", file=sys.stderr)
        first = number % len(items)
        yield from items[first:] + items[:first]


def _keep_to_one_core(process: subprocess.Popen[str], place: int) -> None:
    """Where the model and a contender run decides how many tokens each read finds, so it is not left to chance."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(process.pid, [sorted(os.sched_getaffinity(0))[place]])


def measure(contenders: list[Contender], rounds: int, token_gap: float, *, with_starts: bool = True) -> Samples:
    samples: Samples = defaultdict(list)
    # Not the system's temporary folder, which is often in memory, where a sync costs nothing.
    with TemporaryDirectory(prefix="bench-", dir=sys.prefix) as name:
        folder = Path(name)
        with child(Path(sys.executable), ["bench.model", str(token_gap)], folder) as model:
            _keep_to_one_core(model, 0)
            url = model.stdout.readline().strip()
            _measure_tasks(samples, contenders, rounds, url, folder)
            if with_starts:
                _measure_starts(samples, contenders, rounds, url, folder)
    return dict(samples)


def _measure_tasks(samples: Samples, contenders: list[Contender], rounds: int, url: str, folder: Path) -> None:
    with ExitStack() as stack:
        workers = [stack.enter_context(_worker(contender, url, folder / contender.name)) for contender in contenders]
        for task in ("short", "long"):
            workload = WORKLOADS[task]
            for worker in workers:
                worker.cpu_per_task(task, workload.warm_up)
            taken = defaultdict(list)
            for worker in _in_short_turns(workers, rounds, f"{task} task"):
                taken[worker].append(worker.cpu_per_task(task, workload.batch))
            samples.update({(worker.name, task): _by_round(each, rounds) for worker, each in taken.items()})


def _in_short_turns(players: list, rounds: int, what: str) -> Iterator:
    for number in range(rounds * _TURNS):
        if number % _TURNS == 0:
            print(f"{what}: round {number // _TURNS + 1} of {rounds}", file=sys.stderr)
        first = number % len(players)
        yield from (each for each in players[first:] + players[:first] if each.is_judged or number % _TURNS == 1)


def _by_round(taken: list[float], rounds: int) -> list[float]:
    size = len(taken) // rounds
    return [fmean(taken[start : start + size]) for start in range(0, len(taken), size)]


def _measure_starts(samples: Samples, contenders: list[Contender], rounds: int, url: str, folder: Path) -> None:
    for contender in turns(contenders, rounds, "start"):
        with TemporaryDirectory(dir=folder) as home:
            for start in ("fresh", "existing"):
                with _worker(contender, url, Path(home)) as worker:
                    samples[contender.name, start].append(worker.cpu_per_task("short", 1))


MOST_IDLE_GAIN = 0.1
"""In percent of a core: how much more an idle process may use when it has very many things to wait for."""


async def idle_share(seconds: float = 10) -> float:
    """The percent of a core that this process uses while it does nothing."""
    gc.collect()
    start = time.process_time()
    await asyncio.sleep(seconds)
    return (time.process_time() - start) / seconds * 100
