"""Measure work on a long conversation against a short one, and a message after an agent's file has changed."""

import asyncio
import os
import pty
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench import report, seeding
from bench.measure import turns
from bench.report import Finding, Report
from bench.scale import ANSWER, REPEATS, ROUNDS, Row, Site, check, respond, time_row
from bench.servers import TOKEN
from retinue.testing import ScriptedModel, serve
from tests import services

TASKS = (200, 2000)
AGENT_FILES = 1000
MOST_AFTER_EDIT = 3
_BRANCH = "Branch, for each 200 tasks that it copies"
_REST_SECONDS = 3
"""After this long, the server looks at its folders again."""


async def _long_session(site: Site, tasks: int) -> str:
    model = await site.task()
    async with site.services() as opened:
        return await seeding.long_session(opened.store, model, tasks, tasks * 7)


def _work_on(site: Site, session_id: str) -> dict[str, Callable[[], Awaitable[object]]]:
    path = f"/sessions/{session_id}"

    async def redo(how: str, body: dict) -> None:
        task_id = (await site.ask(f"{path}/{how}", body))["task_id"]
        check((await site.ask(f"{path}/tasks/{task_id}?wait=60"))["output"] == ANSWER, "result")

    async def liteagent_page() -> None:
        page = await site.ask(f"/history?sessionId={session_id}&page=1&pageSize=20", api="/liteagent/v1")
        check(len(page) == 20, "page")

    return {
        "A page of LiteAgent's history": liteagent_page,
        "Edit": partial(redo, "edit", {"content": "Hello"}),
        "Retry": partial(redo, "retry", {}),
    }


def _terminal_cpu(url: str, session_id: str, home: Path) -> float:
    """The CPU of `retinue chat --session` on a terminal, which is left once the history is shown."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "retinue", "chat", "--url", url, "--session", session_id]
    env = {"RETINUE_TOKEN": TOKEN, "RETINUE_HOME": str(home), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=home)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # which is how Linux says that the other side has closed
        while chunk := os.read(ours, 1 << 16):
            if b"\x1b[?2004h" in chunk:  # the prompt turns on bracketed paste
                os.write(ours, b"\x04")
            shown += chunk
    os.close(ours)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    check(process.returncode == 0 and ANSWER.encode() in shown, f"history in the terminal: {shown[-500:]!r}")
    return usage.ru_utime + usage.ru_stime


async def _conversations(site: Site, folder: Path) -> list[Row]:
    sessions = {await _long_session(site, tasks): tasks for tasks in TASKS}
    reopened, branched = {each: [] for each in sessions}, {each: [] for each in sessions}

    async def reopen(session_id: str) -> None:
        reopened[session_id].append(await asyncio.to_thread(_terminal_cpu, site.url, session_id, folder))

    for each in turns(list(sessions), ROUNDS, "Terminal"):
        served = await site.cpu_for(partial(reopen, each))
        reopened[each][-1] += served
    short, long = (_work_on(site, each) for each in sessions)
    rows = []
    for name in short:
        samples = {short[name]: [], long[name]: []}
        for work in turns(list(samples), ROUNDS, name):
            samples[work].append(await site.cpu_for(work, REPEATS))
        rows.append(time_row(name, *samples.values()))
    for each in turns(list(sessions), ROUNDS, "Branch"):
        cpu = await site.cpu_for(partial(site.ask, f"/sessions/{each}/branch", {}))
        branched[each].append(cpu * TASKS[0] / sessions[each])
    own = [time_row("Reopening in the terminal", *reopened.values()), time_row(_BRANCH, *branched.values())]
    return [*rows, *own]


async def _after_an_edit(site: Site, agents: Path) -> Finding:
    for number in range(AGENT_FILES):
        (agents / f"other{number}.agent.md").write_text(f"---\ndescription: One of many\n---\nHelp {number}.\n")
    await asyncio.sleep(_REST_SECONDS)
    send, edits = partial(site.send, await site.task(), "Hello"), count()
    samples = {False: [], True: []}
    for is_edited in turns(list(samples), ROUNDS, "Agent files"):
        if is_edited:
            (agents / "other0.agent.md").write_text(f"---\ndescription: Edit {(edit := next(edits))}\n---\nHelp.\n")
        await asyncio.sleep(_REST_SECONDS)
        samples[is_edited].append(await site.cpu_for(send))
    check((await site.ask("/agents/other0"))["description"] == f"Edit {edit}", "agent")
    usual, edited = (median(each) for each in samples.values())
    measured = f"{edited / usual:.1f}x ({report.milliseconds(edited)} ms, against {report.milliseconds(usual)})"
    work = f"A message after one of {AGENT_FILES:,} agent files changed"
    return Finding(work, f"{MOST_AFTER_EDIT}x the usual CPU", measured, edited / usual <= MOST_AFTER_EDIT)


async def _measure(folder: Path) -> Report:
    async with serve(ScriptedModel(respond=respond)) as model:
        site = Site(folder / "site", model.url, None)
        try:
            await site.start()
            rows = await _conversations(site, folder)
            edit = await _after_an_edit(site, folder / "site" / "agents")
        finally:
            await site.stop()
    worst = max(float(cells[3].removesuffix("x")) for cells, _ in rows)
    work, target = (
        f"A conversation of {TASKS[1]:,} tasks",
        f"edit, retry, branch and reopen in 2x the CPU of {TASKS[0]}",
    )
    findings = [Finding(work, target, f"at most {worst:.2f}x", all(is_met for _, is_met in rows)), edit]
    head = ["Tasks in the conversation", *(f"{tasks:,}" for tasks in TASKS), "Ratio", ""]
    text = report.table(head, [[*cells, report.verdict(is_met)] for cells, is_met in rows])
    text += f"\n\n{edit.work} took {edit.measured}. The target, {edit.target}, is {report.verdict(edit.is_met)}."
    return Report("history", text, all(each.is_met for each in findings), findings)


def run() -> Report:
    os.environ["RETINUE_SECRET_KEY"] = services.SECRET_KEY
    with TemporaryDirectory(prefix="bench-", dir=sys.prefix) as folder:
        return asyncio.run(_measure(Path(folder)))


def main() -> int:
    options = report.parser_for("bench-history", __doc__).parse_args()
    return report.publish("bench-history", lambda: [run()], to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
