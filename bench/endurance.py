"""One task of 1,000 steps with 20 KB results, against a model that enforces a window of 32,000 tokens.

python -m bench.endurance. Exits 1 if the last steps cost more CPU or memory than the early ones allow.
"""

import asyncio
import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median
from tempfile import TemporaryDirectory

from aiohttp import web

from retinue import Agent, Retinue

STEPS, RESULT_CHARS, WINDOW = 1000, 20_000, 32_000
ROUNDS = 3
MOST_CPU_GROWTH, MOST_MEMORY_GROWTH = 1.3, 1.1


async def complete(request: web.Request) -> web.Response:
    raw = await request.read()
    body, tokens = json.loads(raw), len(raw) // 4
    if tokens > WINDOW:
        error = {
            "code": "context_length_exceeded",
            "message": f"This model's maximum context length is {WINDOW} tokens.",
        }
        return web.json_response({"error": error}, status=400)
    last = body["messages"][-1]
    page = int(re.match(r"page (\d+)", last["content"])[1]) if last["role"] == "tool" else 0
    if "tools" not in body:
        delta = {"content": "Many pages have been read. " * 40}
    elif page < STEPS:
        function = {"name": "read", "arguments": json.dumps({"page": page + 1})}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{page}", "function": function}]}
    else:
        delta = {"content": "Finished."}
    usage = {"prompt_tokens": tokens, "completion_tokens": 20}
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": usage}
    return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


async def serve_model() -> None:
    app = web.Application(client_max_size=2**24)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


async def run_task(url: str, window_is_known: bool) -> None:
    """Print the CPU seconds and the peak memory in MB at each step."""
    marks = []

    async def read(page: int) -> str:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        marks.append((time.process_time(), peak))
        return (f"page {page} is in order. " * 2000)[:RESULT_CHARS]

    provider = {"api_base": url, "models": {"*": {"context_window": WINDOW}} if window_is_known else {}}
    with TemporaryDirectory(prefix="bench-", dir=sys.prefix) as folder:
        async with Retinue({"providers": {"bench": provider}, "data_dir": folder}) as app:
            session = await app.create_session(Agent(model="bench/m", tools=[read], max_iterations=STEPS + 1))
            async for event in session.send("Read every page."):
                end = event
    if end.output != "Finished." or len(marks) != STEPS:
        raise SystemExit(f"The task ended wrongly after {len(marks)} steps: {end}")
    print(json.dumps(marks))


def measure(url: str, window: str) -> list[float]:
    """The second and the last hundred steps: milliseconds of CPU for each step, and then peak memory."""
    marks = json.loads(subprocess.check_output([sys.executable, "-m", "bench.endurance", url, window], timeout=600))
    cpu, memory = zip(*marks, strict=True)
    return [(cpu[199] - cpu[99]) * 10, (cpu[-1] - cpu[-101]) * 10, memory[199], memory[-1]]


def main() -> int:
    from bench import report  # here, to stay out of the memory of the process that is measured

    def run() -> list[report.Report]:
        rows = [[*cells, report.verdict(is_met)] for cells, is_met in compare()]
        head = ["Window", "CPU a step, steps 101-200", "Last 100", "Peak memory at step 200", "At the end", ""]
        return [report.Report("endurance", text := report.table(head, rows), "MISSED" not in text)]

    return report.publish(
        "bench-endurance", run, to_docs=report.parser_for("bench-endurance", __doc__).parse_args().write_docs
    )


def compare() -> Iterator[tuple[list[str], bool]]:
    command = [sys.executable, "-m", "bench.endurance", "model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model:
        url = model.stdout.readline().strip()
        for window in ("known", "unknown"):
            early, late, before, after = map(median, zip(*(measure(url, window) for _ in range(ROUNDS)), strict=True))
            met = late <= early * MOST_CPU_GROWTH and after <= before * MOST_MEMORY_GROWTH
            cpu = [f"{early:.2f} ms", f"{late:.2f} ms ({late / early:.2f}x)"]
            yield [window, *cpu, f"{before:.0f} MB", f"{after:.0f} MB"], met


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["model"]:
            asyncio.run(serve_model())
        case [url, window]:
            asyncio.run(run_task(url, window == "known"))
        case _:
            sys.exit(main())
