"""A session's history with each step's time and cost, for `retinue sessions show`."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from retinue.cli.commands.figures import duration, spent
from retinue.cli.render.history import HistoryView
from retinue.cli.render.task_view import indent_of
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.core import events
from retinue.core.ids import parent_of, root_of
from retinue.core.types.sdk import Feedback
from retinue.core.usage import Usage


class TimedHistory(HistoryView):
    """Adds a line to each reply, each call and each task. `costs` are by seq, for the replies that have none."""

    def __init__(self, terminal: Terminal, feedback: Mapping[str, Feedback], costs: Mapping[int, float | None]) -> None:
        super().__init__(terminal, terminal.print)
        self._print = terminal.print
        self._feedback = feedback
        self._costs = costs
        self._since: dict[str, datetime | None] = {}
        """By task, the time of its last step. By call, that of its start or its wait."""
        self._totals: dict[str, Usage] = {}

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Billed) and event.seq:
            usage = replace(event.usage, cost=self._costs.get(event.seq, event.usage.cost))
            root = root_of(event.task_id)
            self._totals[root] = self._totals.get(root, Usage()) + usage
            self._figures(event, f"{event.model}: {self._took(event.task_id, event.time)}{spent(usage)}")
        super().show(event)
        if isinstance(event, events.ToolStarted | events.ToolWaiting):
            self._since[event.call_id] = event.time
        elif isinstance(event, events.ToolResult) and (took := self._took(event.call_id, event.time)):
            self._figures(event, f"{event.name}: {took.removesuffix(', ')}", "  ")
        elif isinstance(event, events.TaskFinished) and not parent_of(event.task_id):
            self._figures(
                event, f"in all: {duration(event.seconds)}, {spent(self._totals.pop(event.task_id, Usage()))}"
            )
            if given := self._feedback.get(event.task_id):
                self._print(f"Rated {given.rating}. {given.note}".strip(), "bold")
        if not isinstance(event, events.InputQueued):  # which comes in the middle of a step
            self._since[event.task_id] = getattr(event, "time", None)

    def _took(self, key: str, end: datetime | None) -> str:
        start = self._since.pop(key, None)
        return f"{duration(max((end - start).total_seconds(), 0))}, " if start and end else ""

    def _figures(self, event: events.Event, text: str, indent: str = "") -> None:
        self._print(f"{indent_of(event)}{indent}[{one_line(text, 200)}]", "dim")
