"""Storing a whole history in one transaction, as a branch or an import does.

PostgreSQL keeps each version of a row until the transaction ends, and every update of the row walks past them all. So
one update of the session for each task, or of a task for each reply, would take time in the square of their number.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from retinue.store.rows import AnyWrite, Write
from retinue.store.schema import USAGE_COLUMNS
from retinue.store.search_index.writes import Removal
from retinue.store.shared_values import SharedValue
from retinue.store.statements import Statements


def condensed(sql: Statements, writes: Iterable[AnyWrite]) -> Iterator[AnyWrite]:
    """The writes for a new session's history, with those to one row merged. The caller touches the session last."""
    usage: dict[str, dict[str, Any]] = {}
    totals: list[Write] = []
    has_preview = False
    for write in writes:
        if isinstance(write, SharedValue | Removal):
            yield write
        elif write[0] == sql.add_usage:
            _add(usage, write[1])
        elif write[0] == sql.add_to_totals:
            totals = [(sql.sum_totals, {"root": write[1]["root"]})]
        elif write[0] != sql.touch_session:
            has_preview = has_preview and write[0] != sql.clear_session
            yield write
        elif write[1]["start"] and not has_preview:
            has_preview = True
            yield write
    yield from ((sql.add_usage, row) for row in usage.values())
    yield from totals


def _add(by_task: dict[str, dict[str, Any]], more: dict[str, Any]) -> None:
    if (sums := by_task.setdefault(more["task"], more)) is not more:
        for name in (f"more_{column}" for column in USAGE_COLUMNS):
            if more[name] is not None:  # a cost may be unknown
                sums[name] = (sums[name] or 0) + more[name]
