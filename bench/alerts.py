"""Measure how soon an alert reaches an agent, and what a storm costs. Exits 1 if Retinue misses a target."""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from bench import report
from bench.lineup import LINEUP
from bench.servers import TOKEN
from bench.serving import Server, started
from retinue.alga import AlgaClient, InvestigationCommand, MessageEvent

SAMPLES, WARM_UP = 300, 50
AGENTS, SENDERS, BATCH = 50, 8, 10
SMALL, LARGE = 1_000, 10_000
DELAY_TARGET, STORM_TARGET = 5, 12
_LONGEST_RUN = 1800
_RESOLVE = InvestigationCommand(op="resolve_alert", root_cause="The disk was full.")


class Operator:
    def __init__(self, server: Server, http: aiohttp.ClientSession, stack: AsyncExitStack) -> None:
        self._server, self._http, self._stack = server, http, stack
        self._webhook_token = ""

    @classmethod
    @asynccontextmanager
    async def of_new_server(cls) -> AsyncIterator["Operator"]:
        async with AsyncExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=sys.prefix)))
            server = stack.enter_context(started(replace(LINEUP["retinue"], name="alerts"), "", folder))
            http = await stack.enter_async_context(aiohttp.ClientSession(server.url, raise_for_status=True))
            await stack.enter_async_context(asyncio.timeout(_LONGEST_RUN))
            operator = cls(server, http, stack)
            operator._webhook_token = (await operator.post("/api/dispatch/webhook-tokens", {"name": "bench"}))["token"]
            yield operator

    async def post(self, path: str, body: Any, token: str = TOKEN) -> Any:
        async with self._http.post(path, json=body, headers={"Authorization": f"Bearer {token}"}) as response:
            return await response.json(content_type=None)

    async def every(self, path: str) -> AsyncIterator[dict]:
        query = {"limit": "200"}
        while True:
            async with self._http.get(path, params=query, headers={"Authorization": f"Bearer {TOKEN}"}) as response:
                page = await response.json()
            for item in page["items"]:
                yield item
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    async def fire(self, names: Iterable[str]) -> None:
        """No two are correlated, so each is an investigation of its own."""
        alerts = [
            {
                "status": "firing",
                "fingerprint": name,
                "labels": {"alertname": "DiskFull", "namespace": "shop", "job": name, "severity": "critical"},
                "annotations": {"summary": f"The disk of {name} is 97% full."},
                "startsAt": "2026-01-01T00:00:00.123456789Z",
            }
            for name in names
        ]
        await self.post("/webhooks/alerts", {"alerts": alerts}, self._webhook_token)

    async def agent(
        self, name: str, on_message: Callable[[AlgaClient, MessageEvent], object]
    ) -> tuple[AlgaClient, str]:
        """One that is online, and its token."""
        token = (await self.post("/api/v1/agent-tokens", {"name": name}))["token"]
        client = await self._stack.enter_async_context(AlgaClient(self._server.url, token))
        is_online = asyncio.Event()
        client.on_connected = lambda _: is_online.set()
        client.on_message = lambda event: on_message(client, event)
        await client.connect()
        await is_online.wait()
        return client, token

    def cpu(self) -> float:
        print(file=self._server.process.stdin)
        return float(self._server.process.stdout.readline().split()[0])


async def _timed(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def delays() -> dict[str, float]:
    """Median seconds. The three take turns, so that they meet the same machine."""
    times: dict[str, list[float]] = defaultdict(list)
    arrivals: asyncio.Queue[tuple[float, str]] = asyncio.Queue()
    async with Operator.of_new_server() as operator:
        agent, token = await operator.agent("idle", lambda _, e: arrivals.put_nowait((time.perf_counter(), e.chat_id)))
        for number in range(WARM_UP + SAMPLES):
            began = time.perf_counter()
            await operator.fire([f"alert-{number}"])
            arrived, chat_id = await arrivals.get()
            times["alert"].append(arrived - began)

            post = {"chat_id": chat_id, "kind": "text", "text": "I am looking into it."}
            times["post"].append(await _timed(operator.post("/api/v1/agent/messages", post, token)))
            await agent.send_command(chat_id, _RESOLVE)

            session = f"/api/sessions/{(await operator.post('/api/sessions', {}))['id']}"
            times["message"].append(await _timed(operator.post(f"{session}/messages", {"content": "Hello"})))
            await operator.post(f"{session}/stop", {})
    return {name: median(seconds[WARM_UP:]) for name, seconds in times.items()}


@dataclass(frozen=True)
class Storm:
    cpu: float
    seconds: float
    lost: int
    shared: int
    """Investigations that more than one agent was given."""


async def storm(size: int) -> Storm:
    holders: dict[str, set[AlgaClient]] = defaultdict(set)
    resolved = asyncio.Semaphore(0)

    async def investigate(agent: AlgaClient, event: MessageEvent) -> None:
        holders[event.investigation_id].add(agent)
        try:
            await agent.send_command(event.chat_id, _RESOLVE)
        finally:
            resolved.release()

    async def blow(names: list[str]) -> None:
        batches = (names[start : start + BATCH] for start in range(0, len(names), BATCH))

        async def send() -> None:
            for batch in batches:
                await operator.fire(batch)

        await asyncio.gather(*(send() for _ in range(SENDERS)))
        for _ in names:
            try:
                await asyncio.wait_for(resolved.acquire(), 60)
            except TimeoutError:
                return  # the rest are counted as lost

    async with Operator.of_new_server() as operator:
        for number in range(AGENTS):
            await operator.agent(f"agent-{number}", investigate)
        await blow([f"warm-{number}" for number in range(WARM_UP)])
        names, before = [f"alert-{number}" for number in range(size)], operator.cpu()
        seconds = await _timed(blow(names))
        cpu = operator.cpu() - before
        stored = operator.every("/api/dispatch/alerts")
        done = Counter(
            [a["fingerprint"] async for a in stored if a["status"] == "resolved" and holders[a["investigation_id"]]]
        )
    lost = sum(done[name] != 1 for name in names)
    return Storm(cpu, seconds, lost, sum(len(agents) > 1 for agents in holders.values()))


def render(medians: dict[str, float], storms: dict[int, list[Storm]]) -> report.Report:
    """The report, and whether both targets are met."""
    titles = {
        "alert": "From the webhook to an idle agent's event",
        "message": "Posting a message to a session",
        "post": "Posting to an investigation's chat",
    }
    times = report.table(["", "Median"], [[title, f"{medians[name] * 1000:.2f} ms"] for name, title in titles.items()])
    delay = medians["alert"] / min(medians["message"], medians["post"])
    is_prompt = delay <= DELAY_TARGET
    cpu = {size: median(run.cpu for run in runs) for size, runs in storms.items()}
    rows = [
        [
            f"{size:,}",
            f"{cpu[size]:.2f} s",
            f"{median(run.seconds for run in runs):.1f} s",
            str(sum(run.lost for run in runs)),
            str(sum(run.shared for run in runs)),
        ]
        for size, runs in storms.items()
    ]
    growth = cpu[LARGE] / cpu[SMALL]
    rounds = [large.cpu / small.cpu for small, large in zip(storms[SMALL], storms[LARGE], strict=True)]
    is_sound = growth <= STORM_TARGET and not any(run.lost or run.shared for runs in storms.values() for run in runs)
    sections = [
        times,
        f"An alert took {delay:.1f}x the quicker post. The target, {DELAY_TARGET}x, is {report.verdict(is_prompt)}.",
        report.table(["Alerts", "Server CPU", "All resolved in", "Lost", "Given to two agents"], rows),
        f"Ten times the alerts took {growth:.1f}x the CPU ({min(rounds):.1f}x to {max(rounds):.1f}x by round). "
        f"The target, {STORM_TARGET}x with none lost or shared, is {report.verdict(is_sound)}.",
    ]
    return report.Report("alerts", "\n\n".join(sections), is_prompt and is_sound)


def measure(rounds: int) -> report.Report:
    medians, storms = asyncio.run(delays()), {SMALL: [], LARGE: []}
    for size in [SMALL, LARGE] * rounds:
        print(f"A storm of {size:,}...", file=sys.stderr)
        storms[size].append(asyncio.run(storm(size)))
    return render(medians, storms)


def main() -> int:
    options = report.parser_for("bench-alerts", __doc__, rounds=3).parse_args()
    return report.publish("bench-alerts", lambda: [measure(options.rounds)], to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
