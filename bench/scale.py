"""Measure a server with many waiting tasks, with a big store, and over many tasks. Exits 1 if it misses a target."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp
import psutil

from bench import report, seeding
from bench.lineup import LINEUP
from bench.measure import ContenderFailed, turns
from bench.report import Finding, Report
from bench.servers import TOKEN
from bench.serving import started
from bench.workload import MODEL
from retinue.core.ids import new_id
from retinue.service.services import Services, open_services
from retinue.store import search_indexer
from retinue.testing import ScriptedModel, call, serve
from tests import services

WAITING, STORED, IN_A_ROW = 10_000, 100_000, 20_000
MOST_TIME, MOST_MEMORY = 2, 1.1
MOST_IDLE_CPU = 0.001
"""More than the empty server's, as a share of one core."""
ROUNDS, REPEATS, AT_ONCE = 5, 10, 10
IDLE_SECONDS = 15
ANSWER = "All is in order."
Row = tuple[list[str], bool]
"""The cells, and whether the target is met."""


def respond(request):
    return call("lookup", key="short-0") if request.messages[-1].role == "user" and _is_look(request) else ANSWER


def _is_look(request) -> bool:
    return request.messages[-1].content == "Look it up"


def check(is_right: object, what: str) -> None:
    if not is_right:
        raise ContenderFailed(f"The server gave the wrong {what}.")


class Site:
    """A server in a process of its own, and a second way into its store."""

    def __init__(self, folder: Path, model_url: str, postgres: services.Postgres | None) -> None:
        self._folder, self._model_url, self._postgres = folder, model_url, postgres
        self._database = postgres and postgres.new_database()
        self._running = AsyncExitStack()
        (folder / "agents").mkdir(parents=True)
        careful = f"---\nmodel: bench/{MODEL}\ntools: [lookup]\napproval: {{lookup: ask}}\n---\nLook it up."
        (folder / "agents/careful.agent.md").write_text(careful)

    async def start(self) -> None:
        await self.stop()
        variables = {"RETINUE_SECRET_KEY": os.environ["RETINUE_SECRET_KEY"]}
        variables |= {"RETINUE_DATABASE_URL": self._database} if self._database else {}
        self._server = self._running.enter_context(started(LINEUP["retinue"], self._model_url, self._folder, variables))
        self.url, self.process = self._server.url, psutil.Process(self._server.process.pid)
        http = aiohttp.ClientSession(self._server.url, raise_for_status=True, timeout=aiohttp.ClientTimeout(600))
        self._http = await self._running.enter_async_context(http)

    async def stop(self) -> None:
        await self._running.aclose()

    @asynccontextmanager
    async def services(self) -> AsyncIterator[Services]:
        async with open_services({"data_dir": self._folder / "data", "database_url": self._database}) as services:
            yield services

    async def members(self, count: int) -> list[str]:
        """Their tokens."""
        async with self.services() as services:
            users = [await services.users.add(f"member{number}") for number in range(count)]
            return [(await services.tokens.issue(user, "bench")).token for user in users]

    async def ask(self, path: str, body: dict | None = None, token: str = TOKEN, api: str = "/api") -> dict:
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {token}"}
        async with self._http.request(method, api + path, json=body, headers=headers) as response:
            return await response.json()

    async def send(self, session_id: str, message: str, token: str = TOKEN, status: str = "done") -> None:
        task_id = (await self.ask(f"/sessions/{session_id}/messages", {"content": message}, token))["task_id"]
        result = await self.ask(f"/sessions/{session_id}/tasks/{task_id}?wait=300", token=token)
        check(result["status"] == status and result.get("output") == (ANSWER if status == "done" else None), "result")

    async def task(self, agent: str = "bench", message: str = "Look it up", token: str = TOKEN) -> str:
        session_id = (await self.ask("/sessions", {"agent": agent}, token))["id"]
        await self.send(session_id, message, token, "waiting" if agent == "careful" else "done")
        return session_id

    async def page(self, path: str, count: int, token: str = TOKEN) -> None:
        check(len((await self.ask(path, token=token))["items"]) == count, f"page for {path}")

    def own_cpu(self) -> float:
        print(file=self._server.process.stdin)
        return float(self._server.process.stdout.readline().split()[0])

    def _database_cpu(self) -> dict[int, float]:
        """By process. Linux's scheduler counts in nanoseconds, and psutil only in hundredths of a second."""
        used = {}
        for each in psutil.Process(self._postgres.process.pid).children() if self._postgres else ():
            with suppress(OSError, psutil.Error):
                if self._database.rpartition("/")[2] in " ".join(each.cmdline()).split():
                    used[each.pid] = int(Path(f"/proc/{each.pid}/schedstat").read_text().split()[0]) / 1e9
        return used

    async def cpu_for(self, work: Callable[[], Awaitable[object]], repeats: int = 1) -> float:
        """The server's and its database's, for one time."""
        theirs, own = self._database_cpu(), self.own_cpu()
        for _ in range(repeats):
            await work()
        own = self.own_cpu() - own
        return (own + sum(used - theirs.get(pid, 0) for pid, used in self._database_cpu().items())) / repeats

    async def at_rest(self) -> tuple[float, int]:
        """Its share of a core and its memory, once it has finished whatever it does unasked."""
        while await self.cpu_for(partial(asyncio.sleep, 6)) > 0.1:
            pass
        return await self.cpu_for(partial(asyncio.sleep, IDLE_SECONDS)) / IDLE_SECONDS, self.process.memory_info().rss

    def analyse(self) -> None:
        """As autovacuum would have, had the rows come at a normal pace."""
        if self._postgres:
            self._postgres.sql("VACUUM ANALYZE", self._database)


NewSite = Callable[[], Awaitable[Site]]


async def many(count: int, work: Callable[[], Awaitable[object]]) -> None:
    async def lane(numbers: Iterator[int]) -> None:
        for _ in numbers:
            await work()

    numbers = iter(range(count))
    await asyncio.gather(*(lane(numbers) for _ in range(AT_ONCE)))


def time_row(name: str, small: list[float], big: list[float]) -> Row:
    ratio = median(big) / median(small)
    cells = [name, f"{median(small) * 1000:,.1f} ms", f"{median(big) * 1000:,.1f} ms", f"{ratio:.2f}x"]
    return cells, ratio <= MOST_TIME


def memory_row(name: str, before: int, after: int) -> Row:
    ratio = after / before
    return [name, f"{before / 1e6:.0f} MB", f"{after / 1e6:.0f} MB", f"{ratio:.2f}x"], ratio <= MOST_MEMORY


async def compare(pages: dict[str, list[Callable[[], Awaitable[object]]]], sites: list[Site]) -> list[Row]:
    """Each piece of work on the small site and the big one, in turns."""
    rows = []
    for name, works in pages.items():
        samples = defaultdict(list)
        for site, work in turns(list(zip(sites, works, strict=True)), ROUNDS, name):
            samples[site].append(await site.cpu_for(work, 1 if "first" in name else REPEATS))
        rows.append(time_row(name, *(samples[site] for site in sites)))
    return rows


async def waiting(new_site: NewSite, share: float) -> list[Row]:
    sites, count, rows, polls = [await new_site(), await new_site()], int(WAITING * share), [], defaultdict(list)
    big = sites[1]
    await many(100, big.task)  # an empty server that has loaded its code
    empty_cpu, empty_memory = await big.at_rest()
    for site, each in zip(sites, (100, count), strict=True):
        tokens = await site.members(1 if each == 100 else 10)
        for token in tokens:
            await many(each // len(tokens), partial(site.task, "careful", token=token))
        await site.task("careful")
        site.analyse()
        polls["Approvals, a page of 10"].append(partial(site.page, "/approvals?limit=10", 10, tokens[0]))
        polls["Approvals, when all but one are other people's"].append(partial(site.page, "/approvals", 1))
        polls["Sessions, a page of 10 that wait"].append(partial(site.page, "/sessions?limit=10", 10, tokens[0]))
    for when in ("", ", after a restart"):
        if when:
            await big.start()
        cpu, memory = await big.at_rest()
        rows.append(([f"Idle CPU{when}", f"{empty_cpu:.2%}", f"{cpu:.2%}", ""], cpu - empty_cpu <= MOST_IDLE_CPU))
        rows.append(memory_row(f"Memory{when}", empty_memory, memory))
    rows += await compare(polls, sites)
    [first] = (await big.ask("/approvals?limit=1", token=tokens[0]))["items"]
    session, asked = f"/sessions/{first['session_id']}", first["call"]
    await big.ask(f"{session}/calls/{asked['call_id']}", {"approve": True}, tokens[0])
    check((await big.ask(f"{session}/tasks/{asked['task_id']}?wait=60", token=tokens[0]))["output"] == ANSWER, "result")
    return rows


async def _stored_work(site: Site, size: int) -> dict[str, Callable[[], Awaitable[object]]]:
    [token] = await site.members(1)
    model, theirs = await site.task(), await site.task(message="Hello", token=token)
    await site.task(message="A needle", token=token)
    shapes = {"short tasks": size // 4, "10 long tasks": 10}
    async with site.services() as services:
        store = services.store
        copies = await seeding.copy_session(store, theirs, size)
        longs = {name: await seeding.long_session(store, model, tasks, size) for name, tasks in shapes.items()}
        unopened = {name: await seeding.copy_session(store, each, ROUNDS) for name, each in longs.items()}
        await search_indexer.catch_up(store)  # as the server would have, had the sessions come at a normal pace
    site.analyse()

    async def open_session(ids: Iterator[str], turns: int, token: str = TOKEN) -> None:
        path = f"/sessions/{next(ids)}"
        await site.ask(path, token=token)
        await site.ask(f"{path}/settings", token=token)
        await site.page(f"{path}/history?limit=10", turns, token)

    async def append(ids: Iterator[str], token: str = TOKEN) -> None:
        await site.send(next(ids), "Hello", token)

    work = {
        "List": partial(site.page, "/sessions", 50, token),
        "List, when nearly all are other people's": partial(site.page, "/sessions?limit=10", 10),
        "List those shared with me": partial(site.page, "/sessions?shared=true", 0),
        "Search for a common word": partial(site.page, "/sessions?q=hello", 50, token),
        "Search for a rare word": partial(site.page, "/sessions?q=needle", 1, token),
        "Search for a word that is nowhere": partial(site.page, "/sessions?q=haystack", 0, token),
        "Open": partial(open_session, iter(copies[0::2]), 1, token),
        "Append": partial(append, iter(copies[1::2]), token),
    }
    for name, ids in unopened.items():
        work[f"Session of {name}: first open"] = partial(open_session, iter(ids), 10)
        work[f"Session of {name}: first append"] = partial(append, iter(ids))
        work[f"Session of {name}: later appends"] = partial(append, iter(ids * REPEATS))
    return work


async def stored(new_site: NewSite, share: float) -> list[Row]:
    sites = [await new_site(), await new_site()]
    sizes = (STORED // 100, int(STORED * share))
    small, big = [await _stored_work(site, size) for site, size in zip(sites, sizes, strict=True)]
    return await compare({name: [small[name], big[name]] for name in small}, sites)


async def in_a_row(new_site: NewSite, share: float) -> list[Row]:
    site, marks = await new_site(), []
    for _ in range(10):
        cpu = await site.cpu_for(partial(many, count := int(IN_A_ROW * share) // 10, site.task)) / count
        marks.append((cpu, site.process.memory_info().rss, site.process.num_fds()))
        print(f"CPU a task, memory and open files: {marks[-1]}", file=sys.stderr)
    (cpu, memory, files), (last_cpu, last_memory, last_files) = marks[1], marks[-1]
    return [
        memory_row("Memory", memory, last_memory),
        (["Open files", str(files), str(last_files), ""], last_files <= files + AT_ONCE),
        time_row("CPU a task", [cpu], [last_cpu]),
    ]


class Part(NamedTuple):
    measure: Callable[[NewSite, float], Awaitable[list[Row]]]
    head: Callable[[float], list[str]]
    work: str
    target: str


PARTS = {
    "waiting": Part(
        waiting,
        lambda share: ["Waiting tasks", "None; for pages, 100", f"{WAITING * share:,.0f}"],
        f"{WAITING:,} tasks waiting for approval",
        f"no idle CPU, {MOST_MEMORY}x the memory of an empty server",
    ),
    "stored": Part(
        stored,
        lambda share: ["Sessions, and events in one", f"{STORED // 100:,}", f"{STORED * share:,.0f}"],
        f"{STORED:,} sessions, and one of {STORED:,} events",
        f"list, search, open and append in {MOST_TIME}x the time at a hundredth",
    ),
    "row": Part(
        in_a_row,
        lambda share: ["Tasks in a row", f"{IN_A_ROW * share / 5:,.0f}", f"{IN_A_ROW * share:,.0f}"],
        f"{IN_A_ROW:,} tasks in a row",
        "memory and open files level",
    ),
}


def _in_short(rows: list[Row]) -> str:
    """The rows that miss, or else the first two, or for a long table its worst ratio."""
    if len(rows) > 10 and all(is_met for _, is_met in rows):
        return f"at most {max(float(cells[3].removesuffix('x')) for cells, _ in rows):.2f}x"
    shown = [cells for cells, is_met in rows if not is_met] or [cells for cells, _ in rows[:2]]
    return "; ".join(f"{name}: {before} to {after}" for name, before, after, _ in shown)


async def measure(name: str, share: float, folder: Path, postgres: services.Postgres | None) -> Report:
    part = PARTS[name]
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(serve(ScriptedModel(respond=respond)))

        async def new_site() -> Site:
            site = Site(folder / new_id("site"), model.url, postgres)
            stack.push_async_callback(site.stop)
            await site.start()
            return site

        rows = await part.measure(new_site, share)
    text = report.table([*part.head(share), "Ratio", ""], [[*cells, report.verdict(met)] for cells, met in rows])
    finding = Finding(part.work, part.target, _in_short(rows), all(met for _, met in rows))
    return Report(f"scale-{name}{'-postgres' * bool(postgres)}", text, finding.is_met, [finding])


def run(parts: list[str], share: float, *, on_postgres: bool) -> Iterator[Report]:
    os.environ["RETINUE_SECRET_KEY"] = services.SECRET_KEY
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=sys.prefix)))
        postgres = stack.enter_context(services.Postgres(is_durable=True)) if on_postgres else None
        for part in parts:
            yield asyncio.run(measure(part, share, folder, postgres))


def main() -> int:
    parser = report.parser_for("bench-scale", __doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--percent", type=int, default=100, choices=range(1, 101), metavar="N", help="of the full size")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite; needs Linux")
    options = parser.parse_args()
    reports = partial(run, options.only, options.percent / 100, on_postgres=options.postgres)
    return report.publish("bench-scale", reports, to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
