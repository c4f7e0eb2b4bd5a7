"""The versions of a turn: the tasks that follow the same one, since an edit or a retry put each in another's place."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, select

from retinue.core.events import ToolStarted
from retinue.core.ids import root_of
from retinue.core.json_text import to_text
from retinue.core.types.sdk import ReplacedWrite
from retinue.store.reads import queries
from retinue.store.rows import events_from
from retinue.store.schema import calls, events, tasks

_MOST_WRITES = 100
_ARGUMENT_CHARS = 300


class Versions(NamedTuple):
    """The fields of a `Turn` that has several."""

    versions: list[str]
    replaced_writes: list[ReplacedWrite]
    later_error: str | None


def of_turns(connection: Connection, root_id: str, turns: Sequence[Any]) -> dict[str, Versions]:
    """The versions of those of these rows of `tasks` that have several. The rows are a chain, newest first."""
    if not turns:
        return {}
    before = select(tasks.c.first_seq).where(tasks.c.root_id == root_id, tasks.c.id == turns[-1].follows)
    later = queries.current_tasks(connection, root_id, connection.scalar(before) or 0).order_by(tasks.c.first_seq)
    next_to: defaultdict[str | None, list[Any]] = defaultdict(list)
    for task in connection.execute(
        later.with_only_columns(tasks.c.id, tasks.c.follows, tasks.c.first_seq, tasks.c.last_seq)
    ):
        next_to[task.follows].append(task)
    found = {}
    for turn in turns:
        if len(versions := next_to[turn.follows]) > 1:
            others = [(version.id, version) for version in versions if version.id != turn.id]
            for version_id, task in others:  # it grows, until it has all that followed them
                others += [(version_id, each) for each in next_to[task.id]]
            _, newest = queries.task_span(connection, root_id, versions[-1].id)
            error = newest.error if newest and newest.task_id != turn.id else None
            found[turn.id] = Versions([each.id for each in versions], _writes(connection, root_id, others), error)
    return found


def _writes(connection: Connection, root_id: str, others: list[tuple[str, Any]]) -> list[ReplacedWrite]:
    version_of = {task.id: version_id for version_id, task in others}
    span = min(task.first_seq for _, task in others), max(task.last_seq or 0 for _, task in others)
    query = queries.events_of(root_id, events.c.seq.between(*span), events.c.type == "tool.started")
    query = query.join(calls, (calls.c.root_id == events.c.root_id) & (calls.c.id == events.c.call_id))
    found = connection.execute(query.add_columns(events.c.task_id, calls.c.status).order_by(events.c.seq))
    rows = [row for row in found if root_of(row.task_id) in version_of]
    writes = {
        start.call_id: ReplacedWrite(
            version=version_of[root_of(start.task_id)],
            name=start.name,
            arguments=to_text(start.arguments)[:_ARGUMENT_CHARS],
            status=row.status,
        )
        for row, start in zip(rows, cast(list[ToolStarted], events_from(connection, rows)), strict=True)
        if start.writes
    }
    return list(writes.values())[-_MOST_WRITES:]
