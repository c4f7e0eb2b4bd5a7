"""`retinue eval`: finds the cases, runs them, and prints and saves the report. Also "Add to evals" in the terminal."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from retinue.cli import exit_codes
from retinue.cli.bootstrap import App, as_local
from retinue.cli.commands.figures import dollars, spent
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.config.loader import load_settings
from retinue.config.parsing.document import shown
from retinue.config.settings import Settings
from retinue.core.agent import DEFAULT_AGENT
from retinue.core.errors import UsageError
from retinue.core.words import counted
from retinue.evals import Case, CaseReport, Report, files
from retinue.evals.junit import as_junit

_PROGRESS_SECONDS = 5


@dataclass
class EvalCommand:
    """One run of the command."""

    terminal: Terminal
    paths: Sequence[Path]
    agent: str | None
    only: str
    options: dict[str, Any]
    """What the results depend on, as the SDK takes it."""
    limits: dict[str, Any]
    baseline: Path | None
    save: Path | None
    junit: Path | None
    is_fresh: bool
    as_json: bool
    _reported_at: float = 0.0

    async def run(self, app: App) -> int:
        terminal, local = self.terminal, as_local(app)
        settings = local.settings if local else load_settings(terminal.config)
        baseline = Report.load(self.baseline) if self.baseline else None
        cases, journal = await self._cases(app, settings), await asyncio.to_thread(self._journal, settings)
        if self.is_fresh:
            journal.unlink(missing_ok=True)
        elif journal.exists() and journal.stat().st_size:
            terminal.note("Carrying on from an earlier, unfinished run. --fresh starts over.")
        self._reported_at = time.monotonic()
        try:
            report = await app.evals.run(
                cases, **self.options, **self.limits, journal=journal, on_progress=self._progress
            )
        except asyncio.CancelledError:
            terminal.note("Run the same command again to carry on.")
            raise
        finally:
            if terminal.can_paint:
                terminal.paint((), ())
        report = report.compared_with(baseline) if baseline else report
        await asyncio.to_thread(self._write, report)
        if self.as_json:
            terminal.print_json(report.to_dict() | {"passed": report.passed})
        else:
            print_report(terminal, report)
        if not all(case.is_complete for case in report.cases):
            terminal.note("The spending limit was reached. With a higher --max-cost, it carries on.", "warning")
        return exit_codes.DONE if report.passed else exit_codes.FAILED

    async def _cases(self, app: App, settings: Settings) -> list[Case]:
        folder = settings.plugins.evals_dir
        cases = files.load_cases(*self.paths or ([folder] if folder.is_dir() else []))
        if not self.paths:  # those that were added in the web UI
            known = [case.to_dict() for case in cases]
            cases += [case for case in await app.evals.cases(self.agent) if case.to_dict() not in known]
        if not cases:
            where = ", ".join(map(shown, self.paths or [folder]))
            raise UsageError(f"There are no cases in {where}. `retinue sessions add-to-evals` makes one of a session.")
        chosen = [case for case in cases if self.only.casefold() in case.name.casefold()]
        chosen = [
            each for each in chosen if self.agent in (None, getattr(each.agent, "name", each.agent or DEFAULT_AGENT))
        ]
        if not chosen:
            wanted = [f"has {self.only!r} in its name"] if self.only else []
            wanted += [] if self.agent is None else [f"is for the agent {self.agent!r}"]
            raise UsageError(f"None of the {counted(len(cases), 'case')} {' and '.join(wanted)}.")
        return chosen

    def _journal(self, settings: Settings) -> Path:
        """This command's journal. One from before an edit to the files of agents or checks is deleted."""
        plugins, folder = settings.plugins, settings.data_dir / "unfinished-evals"
        given = [path for path in self.paths or [plugins.evals_dir] if path.exists()]
        sources = [file for path in given for file in files.files_in(path) if file.suffix == ".py"]
        for each in (plugins.agents_dir, plugins.tools_dir, plugins.skills_dir, plugins.hooks_dir):
            sources += sorted(file for file in each.rglob("*") if file.is_file() and file.suffix != ".pyc")
        command = _digest((self.terminal.url, given, self.agent, self.only, self.options))
        journal = folder / f"{command}-{_digest([(file, file.stat().st_mtime_ns) for file in sources])}.jsonl"
        for earlier in set(folder.glob(f"{command}-*.jsonl")) - {journal}:
            earlier.unlink(missing_ok=True)
        return journal

    def _progress(self, done: int, total: int) -> None:
        line = f"{done:,} of {counted(total, 'run')} made"
        if self.terminal.can_paint:
            self.terminal.paint((), [line])
        elif time.monotonic() - self._reported_at >= _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self.terminal.note(line, "dim")

    def _write(self, report: Report) -> None:
        if self.save:
            report.save(self.save)
        if self.junit:
            self.junit.parent.mkdir(parents=True, exist_ok=True)
            self.junit.write_text(as_junit(report), "utf-8")


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:12]


def print_report(terminal: Terminal, report: Report) -> None:
    cases = report.cases
    columns: dict[str, Callable[[CaseReport], str]] = {
        "RESULT": _verdict,
        "PASSED": lambda case: f"{case.passes}/{len(case.attempts)}",
        "95% INTERVAL": lambda case: "{:.0%}-{:.0%}".format(*case.interval),
        "BASELINE": _change,
        "COST": lambda case: dollars(case.usage.cost),
        "CASE": lambda case: one_line(f"{case.agent}: {case.name}", 200),
    }
    if all(case.repeat == 1 for case in cases):
        del columns["PASSED"], columns["95% INTERVAL"]
    if all(case.baseline_rate is None for case in cases):
        del columns["BASELINE"]
    terminal.print_table([tuple(columns), *(tuple(cell(case) for cell in columns.values()) for case in cases)])
    for case in (case for case in cases if not case.passed and case.passes < len(case.attempts)):
        terminal.print()
        terminal.print(one_line(case.name, 200), "warning" if case.is_known_failure else "error")
        for line in case.failures():
            terminal.print(f"  {one_line(line, 1500)}")
        if failed := next((attempt for attempt in case.attempts if not attempt.passed and attempt.run.text), None):
            terminal.print(f"  answer: {one_line(failed.run.text, 500)}", "dim")
    terminal.print()
    passed = sum(case.passed for case in cases)
    unfinished = sum(not case.is_complete for case in cases)
    rest = f", and {unfinished:,} did not finish" if unfinished else ""
    terminal.print(f"{passed:,} of {counted(len(cases), 'case')} passed{rest}. {spent(report.usage)}.", "bold")
    judges = {check.judged_by for case in cases for each in case.attempts for check in each.checks if check.judged_by}
    if judges:
        terminal.print(f"Rubrics were judged by a model ({', '.join(sorted(judges))}), which can be wrong.", "dim")


def _verdict(case: CaseReport) -> str:
    if not case.is_complete:
        return "UNFINISHED"
    return "pass" if case.passed else "known failure" if case.is_known_failure else "FAIL"


def _change(case: CaseReport) -> str:
    if (before := case.baseline_rate) is None:
        return "new"
    return (
        f"{before:.0%}{', now worse' if case.pass_rate < before else ', now better' if case.pass_rate > before else ''}"
    )


async def add_to_evals(
    app: App, terminal: Terminal, session_id: str, task_id: str, name: str | None = None, rubric: Sequence[str] = ()
) -> None:
    """Write a turn's case to the evals folder here, also if the session is a server's, and say where it is."""
    local = as_local(app)
    case = await app.evals.case_of(session_id, task_id, name=name, expect={"rubric": rubric} if rubric else None)
    folder = (local.settings if local else load_settings(terminal.config)).plugins.evals_dir
    path = shown(await asyncio.to_thread(files.write_case, case, folder))
    terminal.print(path)
    terminal.note("It holds the conversation and its tools' results, so read it before you commit it.")
    terminal.note(f"Run it with: {terminal.command('eval', path)}")
