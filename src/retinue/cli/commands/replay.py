"""`retinue replay`: selects sessions, replays them, and prints each turn that changed beside its record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import zip_longest
from typing import Any

from rich.cells import chop_cells, set_cell_size
from rich.console import Console
from rich.text import Text

from retinue.cli import exit_codes
from retinue.cli.bootstrap import App
from retinue.cli.commands.figures import dollars
from retinue.cli.session.lookup import find_session
from retinue.cli.terminal.output import Style, Terminal
from retinue.cli.terminal.sanitize import one_line, sanitized
from retinue.core.content import compaction_focus
from retinue.core.errors import Closed, NoProvider, RetinueError, Unreachable
from retinue.core.pagination import every_item
from retinue.core.types.sdk import Rating, Turn
from retinue.core.usage import Usage
from retinue.core.words import counted
from retinue.evals import Replay, Run, RunCall
from retinue.evals.runner import SpendingLimit, for_each

_OUTCOMES: dict[str, tuple[str, Style]] = {
    "same": ("same", "dim"),
    "answer_changed": ("answer changed", "bold"),
    "diverged": ("diverged", "warning"),
    "failed": ("failed", "error"),
}
_LABEL = 9
_ANSWER_LINES, _CALLS_SHOWN = 20, 12


@dataclass(frozen=True)
class Selection:
    """Which sessions to replay. The dates and the feedback also choose among their turns."""

    ids: Sequence[str]
    agent: str | None
    since: datetime | None
    until: datetime | None
    feedback: Rating | None
    limit: int

    async def sessions(self, app: App) -> list[str]:
        if self.ids:
            return list(dict.fromkeys([(await find_session(app, text)).id for text in self.ids]))
        listing = partial(app.sessions, agent=self.agent, since=self.since, until=self.until, feedback=self.feedback)
        return [info.id async for info in every_item(listing, self.limit + 1)]

    async def turns(self, app: App, session_id: str) -> list[str | None]:
        """The ids of the chosen turns, or None for all."""
        if not (self.since or self.until or self.feedback):
            return [None]
        turns = [turn async for turn in every_item((await app.session(session_id, resume=False)).turns)]
        finished = [turn for turn in reversed(turns) if turn.finished_at and compaction_focus(turn.content) is None]
        return [None] if all(map(self._has, finished)) else [turn.task_id for turn in finished if self._has(turn)]

    def _has(self, turn: Turn) -> bool:
        is_in_time = (self.since or turn.created_at) <= turn.created_at and not (
            self.until and turn.created_at >= self.until
        )
        return is_in_time and self.feedback in (None, turn.feedback and turn.feedback.rating)


@dataclass
class _Totals:
    calls: int = 0
    replies: int = 0
    usage: Usage = field(default_factory=Usage)

    def add(self, run: Run) -> None:
        self.calls, self.replies, self.usage = (
            self.calls + len(run.calls),
            self.replies + run.replies,
            self.usage + run.usage,
        )


class ReplayCommand:
    """Prints each turn as it ends, so that a long replay holds only its totals."""

    def __init__(
        self,
        terminal: Terminal,
        selection: Selection,
        options: dict[str, Any],
        concurrency: int,
        max_cost: float | None,
    ) -> None:
        self._terminal = terminal
        self._selection = selection
        self._options = options
        self._concurrency = concurrency
        self._limit = SpendingLimit(max_cost)
        self._outcomes: Counter[str] = Counter()
        self._totals = _Totals(), _Totals()
        self._json: list[Replay] | None = None
        self._errors: dict[str, str] = {}
        self._is_cut = False

    async def run(self, app: App, *, as_json: bool, is_strict: bool) -> int:
        terminal, most = self._terminal, self._selection.limit
        ids, self._json = await self._selection.sessions(app), [] if as_json else None
        if len(ids) > most and not self._selection.ids:
            del ids[most:]
            terminal.note(f"Only the newest {counted(most, 'session')} will be replayed. --limit takes more.")
        await for_each(ids, partial(self._replay, app, is_alone=len(ids) == 1), self._concurrency)
        if self._json is not None:
            terminal.print_items(self._json, errors=self._errors)
        elif self._outcomes:
            self._print_totals()
        elif not self._errors:
            terminal.note("No finished turn fits.")
        if self._is_cut:
            terminal.note("The spending limit was reached, so the rest was not replayed.", "warning")
        has_failed = (
            self._errors or self._is_cut or self._outcomes["failed"] or (is_strict and self._outcomes["diverged"])
        )
        return exit_codes.FAILED if has_failed else exit_codes.DONE

    async def _replay(self, app: App, session_id: str, *, is_alone: bool) -> None:
        try:
            options = self._options
            if options["version"] and not options["agent"]:
                options = options | {"agent": (await (await app.session(session_id, resume=False)).info()).agent}
            for task_id in await self._selection.turns(app, session_id):
                if self._limit.is_reached:
                    self._is_cut = True
                    return
                turns = app.evals.replay(
                    session_id, task_id=task_id, max_cost=self._limit.left, concurrency=1, **options
                )
                async with aclosing(turns):
                    async for turn in turns:
                        self._add(turn)
                        self._is_cut |= self._limit.is_reached
                        if self._is_cut:
                            return
        except RetinueError as error:
            if is_alone or isinstance(error, Closed | NoProvider | Unreachable):
                raise
            self._errors[session_id] = str(error)
            self._terminal.note(f"{session_id} was not replayed: {error}", "error")

    def _add(self, turn: Replay) -> None:
        self._limit.count(turn.replayed.usage)
        self._outcomes[turn.outcome] += 1
        for totals, run in zip(self._totals, (turn.recorded, turn.replayed), strict=True):
            totals.add(run)
        if self._json is not None:
            self._json.append(turn)
            return
        terminal, (outcome, style) = self._terminal, _OUTCOMES[turn.outcome]
        heading = f"{outcome}: {turn.session_id}  "
        terminal.print(heading + one_line(turn.message, max(terminal.width - len(heading) - 1, 20)), style)
        if turn.outcome != "same":
            if turn.feedback:
                terminal.print(one_line(f"Rated {turn.feedback.rating}. {turn.feedback.note}", 300), "dim")
            for line in _side_by_side(_rows(turn), terminal.width):
                terminal.print(line)
            terminal.print()

    def _print_totals(self) -> None:
        counts = ", ".join(
            f"{self._outcomes[key]:,} {name}" for key, (name, _) in _OUTCOMES.items() if self._outcomes[key]
        )
        self._terminal.print(f"{counted(self._outcomes.total(), 'turn')}: {counts}.", "bold")
        columns = [_figures(each.calls, each.replies, each.usage) for each in self._totals]
        self._terminal.print_table(
            [("", "RECORDED", "REPLAYED"), *zip(("Steps", "Tokens", "Cost"), *columns, strict=True)]
        )


def _figures(calls: int, replies: int, usage: Usage) -> tuple[str, str, str]:
    steps = f"{counted(calls, 'call')}, {replies:,} {'reply' if replies == 1 else 'replies'}"
    return steps, f"{usage.input_tokens:,} in, {usage.output_tokens:,} out", dollars(usage.cost)


def _rows(turn: Replay) -> Iterator[tuple[str, str, str]]:
    runs = turn.recorded, turn.replayed
    yield "", "RECORDED", "REPLAYED"
    if runs[0].model != runs[1].model:
        yield "Model", runs[0].model or "-", runs[1].model or "-"
    if parting := turn.divergence:
        yield f"Call {parting.after + 1}", _call(parting.recorded), _call(parting.replayed)
        yield "Calls", _names(runs[0]), _names(runs[1])
    yield "Answer", _answer(runs[0]), _answer(runs[1])
    figures = (_figures(len(run.calls), run.replies, run.usage) for run in runs)
    yield from zip(("Steps", "Tokens", "Cost"), *figures, strict=True)
    if runs[1].warnings != runs[0].warnings:
        yield "Warning", "\n".join(runs[0].warnings), "\n".join(runs[1].warnings)


def _call(call: RunCall | None) -> str:
    if call is None:
        return "(no further call)"
    return one_line(str(call), 500) + (" (not in the record)" if call.is_missing else "")


def _names(run: Run) -> str:
    more = f", and {len(run.calls) - _CALLS_SHOWN:,} more" if len(run.calls) > _CALLS_SHOWN else ""
    return (", ".join(call.name for call in run.calls[:_CALLS_SHOWN]) or "-") + more


def _answer(run: Run) -> str:
    return run.text.strip() if run.status == "done" else f"({run.status}) {run.error or run.text}".strip()


def _side_by_side(rows: Iterator[tuple[str, str, str]], width: int) -> Iterator[str]:
    column, console = (min(width, 200) - _LABEL - 4) // 2, Console()

    def wrapped(text: str) -> list[str]:
        lines = Text(sanitized(text[: column * (_ANSWER_LINES + 1)])).wrap(console, column)
        found = [piece for line in lines for piece in chop_cells(line.plain.rstrip(), column) or [""]]
        return found if len(found) <= _ANSWER_LINES else [*found[:_ANSWER_LINES], "... (--json has all of it)"]

    for label, left, right in rows:
        for name, one, other in zip_longest([label], wrapped(left), wrapped(right), fillvalue=""):
            yield f"{name:<{_LABEL}}{set_cell_size(one, column)} | {other}".rstrip()
