"""A conversation as one summary for each task, read without its steps."""

from typing import Any, cast

from sqlalchemy import Connection, func, select, text

from retinue.core.events import AssistantMessage, StoredEvent, TaskFinished, TaskWarning, UserMessage
from retinue.core.ids import root_of
from retinue.core.types.sdk import Page, Turn
from retinue.store.reads import feedback, versions
from retinue.store.reads.queries import chain_of, events_of, inputs_of, read_events, task_info
from retinue.store.schema import IS_UNKNOWN, IS_WARNING, calls, events, tasks
from retinue.store.statements import CALLS_OF_TASK


def page(connection: Connection, root_id: str, limit: int, cursor: str | None) -> Page[Turn]:
    """Return a page of turns, newest first, from the one before the task `cursor`."""
    rows = chain_of(connection, root_id, cursor, limit + (cursor is not None))[cursor is not None :]
    return Page(_turns(connection, root_id, rows), rows[-1].id if rows and rows[-1].follows else None)


def _turns(connection: Connection, root_id: str, rows: list[Any]) -> list[Turn]:
    unknown = select(calls.c.task_id).where(calls.c.root_id == root_id, text(IS_UNKNOWN))
    since = rows[-1].first_seq if rows else 0
    found, cut_off = [], connection.scalars(unknown.where(calls.c.seq > since)).all()
    warned = read_events(connection, events_of(root_id, text(IS_WARNING), events.c.seq > since).order_by(events.c.seq))
    redone = versions.of_turns(connection, root_id, rows)
    doubts = {row.id: _opening_doubts(connection, row) if row.id in redone else 0 for row in rows}
    edges = _edges_of(connection, root_id, rows, doubts)
    rated = feedback.of_turns(connection, root_id, [row.id for row in rows])
    for row in rows:
        task, end = task_info(row), cast("TaskFinished | None", edges.get(row.last_seq))
        asked = cast(UserMessage, edges.get(row.first_seq) or edges[row.first_seq + 1])
        is_steered = end is None or end.inputs
        steered = inputs_of(connection, root_id, row.first_seq, row.last_seq) if is_steered else []
        found.append(
            Turn(
                task_id=task.id,
                status=task.status,
                content=asked.content,
                output=end and end.output,
                error=end.error if end else None,
                usage=task.usage,
                created_at=task.created_at,
                finished_at=end.time if end else None,
                first_seq=task.first_seq,
                calls=_count_calls(connection, row) if row.calls is None else row.calls,
                unknown_calls=sum(root_of(each) == task.id for each in cut_off),
                has_steps=not (end and _is_plain(task.first_seq + doubts[task.id], edges.get(end.seq - 1), end)),
                warnings=[cast(TaskWarning, each).message for each in warned if each.task_id == task.id],
                citations=end.citations if end else [],
                retry_steps=end.retry_steps if end else None,
                handed_to=end.handed_to if end else None,
                handoffs=end.handoffs if end else None,
                steering=[each.content for each in steered if each.task_id == task.id],
                feedback=rated.get(task.id),
                **(redone[task.id]._asdict() if task.id in redone else {}),
            )
        )
    return found


def _opening_doubts(connection: Connection, task: Any) -> int:
    """How many doubts an edit or a retry without calls began with. They are no steps of its own."""
    if task.calls or not task.last_seq:
        return 0
    within = events.c.root_id == task.root_id, events.c.seq.between(task.first_seq, task.last_seq)
    return connection.scalar(select(func.count()).where(*within, events.c.type == "tool.doubted")) or 0


def _edges_of(connection: Connection, root_id: str, rows: list[Any], doubts: dict[str, int]) -> dict[int, StoredEvent]:
    """By seq: each task's message, which is committed with its opening, its end, and the reply of a short one."""
    seqs = {seq for row in rows for seq in (row.first_seq, row.first_seq + 1, row.last_seq) if seq}
    seqs |= {
        row.last_seq - 1 for row in rows if row.last_seq and row.last_seq - row.first_seq - doubts[row.id] in (3, 4)
    }
    query = events_of(root_id, events.c.seq.in_(seqs), events.c.type != "task.started")
    return {event.seq: event for event in read_events(connection, query)}


def _count_calls(connection: Connection, task: Any) -> int:
    count = CALLS_OF_TASK.where(events.c.seq < task.last_seq) if task.last_seq else CALLS_OF_TASK
    query = select(count.scalar_subquery()).where(tasks.c.root_id == task.root_id, tasks.c.id == task.id)
    return connection.scalar(query.select_from(tasks)) or 0


def _is_plain(first_seq: int, last: StoredEvent | None, end: TaskFinished) -> bool:
    """Whether a task has at most one reply between its message and its end, and that is its output."""
    span = end.seq - first_seq - bool(end.handed_to)  # after a handoff, each task begins with `agent.changed`
    if span != 3:
        return span < 3
    return isinstance(last, AssistantMessage) and not last.reasoning and last.text == end.output
