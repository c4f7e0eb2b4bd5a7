"""The reads. Each takes a connection that is inside one read transaction."""

import json
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, cast

from msgspec.structs import replace
from sqlalchemy import Column, ColumnElement, Connection, Select, bindparam, case, exists, func, select, text, tuple_

from retinue.core.content import Content
from retinue.core.errors import NotFound, UsageError
from retinue.core.events import (
    AssistantMessage,
    StoredEvent,
    TaskFinished,
    TaskWarning,
    ToolResult,
    ToolWaiting,
    UserMessage,
)
from retinue.core.ids import root_of
from retinue.core.jsontext import JsonObject
from retinue.core.records import Page, SessionInfo, TaskInfo, Turn
from retinue.core.usage import Usage
from retinue.store.owners import UNPLACED
from retinue.store.readers import unfenced
from retinue.store.rows import event_from, label, searchable
from retinue.store.schema import USAGE_COLUMNS, calls, events, receipts, sessions, tasks, texts

IsAlive = Callable[[str | None], bool]
_LAST_SEQ = 2**63 - 1
_MOST_WORDS = 20
_LONGEST_WORD = 200
_WITH_CONTENT = ("task.queued", "user.message")
_OPEN = tasks.c.last_seq.is_(None)
_WAITING = calls.c.expires_at.is_not(None)
_IN_TASK = func.substr(calls.c.task_id, 1, func.length(tasks.c.id)) == tasks.c.id  # or in one of its sub-agents
_TASK_STATUS = case(
    (_OPEN & exists().where(calls.c.root_id == tasks.c.root_id, _IN_TASK, _WAITING), "waiting"),
    else_=tasks.c.status,
)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """All that is needed to carry a session on, however long its log has grown."""

    last_seq: int
    head: str | None
    events: list[StoredEvent]
    """Those of unfinished tasks, and the lasting ones."""
    usage: Usage
    seconds: float
    """Both are totals of the finished tasks."""
    user: str | None


def no_session(session_id: str) -> NotFound:
    return NotFound(f"There is no session {session_id!r:.100}.")


def _session_column(connection: Connection, session_id: str, column: Column[Any]) -> Any:
    value = connection.scalar(_one_column(column.name), {"root": label(session_id)})
    if value is None or label(session_id) != session_id:
        raise no_session(session_id)
    return value


def _session_row(connection: Connection, session_id: str) -> Any:
    row = connection.execute(select(sessions).where(sessions.c.id == label(session_id))).first()
    if row is None or row.id != session_id:
        raise no_session(session_id)
    return row


def _events_of(root_id: str, *conditions: Any) -> Select[*tuple[Any, ...]]:
    return select(events.c.version, events.c.payload).where(events.c.root_id == root_id, *conditions)


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredEvent]:
    return [event_from(version, payload) for version, payload in connection.execute(query)]


@cache
def _standing() -> Select[*tuple[Any, ...]]:
    """A row for each unfinished task, or one with none. It is built once, since building costs more than running."""
    root, other = bindparam("root", type_=sessions.c.id.type), tasks.alias()
    own = other.c.session_id == root
    head = select(other.c.id).where(own, other.c.first_seq > sessions.c.cleared_seq).order_by(other.c.first_seq.desc())
    has_finished = exists().where(own, other.c.last_seq.is_not(None))
    columns = (sessions.c.last_seq, sessions.c.user_name, tasks.c.id, tasks.c.first_seq)
    return (
        select(*columns, head.limit(1).scalar_subquery().label("head"), has_finished.label("has_finished"))
        .outerjoin_from(sessions, tasks, (tasks.c.root_id == sessions.c.id) & _OPEN)
        .where(sessions.c.id == root)
    )


@cache
def _span() -> Select[*tuple[Any, ...]]:
    query = select(events.c.version, events.c.payload, events.c.task_id).order_by(events.c.seq)
    return query.where(events.c.root_id == bindparam("root"), events.c.seq.between(bindparam("a"), bindparam("b")))


@cache
def _one_column(name: str) -> Select[*tuple[Any, ...]]:
    return select(sessions.c[name]).where(sessions.c.id == bindparam("root"))


def snapshot(connection: Connection, root_id: str) -> Snapshot:
    rows = connection.execute(_standing(), {"root": root_id}).all() if label(root_id) == root_id else []
    if not rows:
        raise no_session(root_id)
    session, found = rows[0], list[StoredEvent]()
    first_seqs = {row.id: row.first_seq for row in rows if row.id is not None}
    if first_seqs:
        found += task_events(connection, root_id, first_seqs.keys(), min(first_seqs.values()), session.last_seq)
    if len(found) < session.last_seq:
        found += _read(connection, _events_of(root_id, text("lasting")))
    in_order = sorted({event.seq: event for event in found}.values(), key=lambda event: event.seq)
    totals = _totals(connection, tasks.c.session_id == root_id, ~_OPEN) if session.has_finished else (Usage(), 0.0)
    return Snapshot(session.last_seq, session.head, in_order, *totals, session.user_name)


def _totals(connection: Connection, *conditions: ColumnElement[bool]) -> tuple[Usage, float]:
    sums = select(*(func.sum(tasks.c[name]) for name in (*USAGE_COLUMNS, "seconds"))).where(*conditions)
    *tokens, cost, seconds = connection.execute(sums).one()
    return replace(Usage(*(int(count or 0) for count in tokens)), cost=cost), seconds or 0.0


@unfenced
def setup(connection: Connection, session_id: str) -> JsonObject:
    return cast(JsonObject, json.loads(_session_column(connection, session_id, sessions.c.setup)))


@unfenced
def events_after(connection: Connection, root_id: str, after: int, limit: int | None) -> list[StoredEvent]:
    if (after := max(after, 0)) >= (last_seq := _session_column(connection, root_id, sessions.c.last_seq)):
        return []
    span = {"root": root_id, "a": after + 1, "b": last_seq if limit is None else min(last_seq, after + limit)}
    return [event_from(version, payload) for version, payload, _ in connection.execute(_span(), span)]


def task_events(
    connection: Connection, root_id: str, task_ids: Collection[str], from_seq: int, to_seq: int | None = None
) -> list[StoredEvent]:
    """The events of some root tasks and of their sub-agents."""
    rows = connection.execute(_span(), {"root": root_id, "a": from_seq, "b": _LAST_SEQ if to_seq is None else to_seq})
    return [event_from(version, payload) for version, payload, task in rows if root_of(task) in task_ids]


def task_span(connection: Connection, root_id: str, task_id: str) -> tuple[int, TaskFinished | None]:
    """A task's first seq, and its end if it has one."""
    query = select(tasks.c.first_seq, tasks.c.last_seq).where(tasks.c.root_id == root_id, tasks.c.id == label(task_id))
    row = connection.execute(query).first()
    if row is None:
        _session_column(connection, root_id, sessions.c.id)
        raise NotFound(f"Session {root_id} has no task {task_id!r:.100}.")
    end = _read(connection, _events_of(root_id, events.c.seq == row.last_seq)) if row.last_seq else [None]
    return row.first_seq, cast(TaskFinished | None, end[0])


def call_status(connection: Connection, root_id: str, call_id: str) -> str | None:
    query = select(calls.c.status).where(calls.c.root_id == root_id, calls.c.id == label(call_id))
    return cast(str | None, connection.scalar(query))


def result_content(connection: Connection, root_id: str, call_id: str) -> Content | None:
    found = _read(connection, _events_of(root_id, text("type = 'tool.result'"), events.c.call_id == label(call_id)))
    return cast(ToolResult, found[0]).content if found else None


def owners(connection: Connection, root_id: str) -> dict[str, tuple[str | None, int]]:
    """The owner and epoch of each unfinished task."""
    query = select(tasks.c.id, tasks.c.owner, tasks.c.epoch).where(tasks.c.root_id == root_id, _OPEN)
    return {task_id: (owner, epoch) for task_id, owner, epoch in connection.execute(query)}


@unfenced
def last_seqs(connection: Connection, root_ids: list[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for start in range(0, len(root_ids), 500):  # a statement takes only so many parameters
        query = select(sessions.c.id, sessions.c.last_seq).where(sessions.c.id.in_(root_ids[start : start + 500]))
        found |= {row.id: row.last_seq for row in connection.execute(query)}
    return found


def has_receipt(connection: Connection, root_id: str, key: str) -> bool:
    return bool(connection.scalar(select(exists().where(receipts.c.root_id == root_id, receipts.c.key == key))))


def served_sessions(connection: Connection) -> list[tuple[str, str | None]]:
    """Each session with an unfinished task that a server began, and that task's owner."""
    query = select(tasks.c.root_id, tasks.c.owner).where(_OPEN, tasks.c.origin.is_not(None)).distinct()
    return [(row.root_id, row.owner) for row in connection.execute(query)]


def open_tasks(connection: Connection) -> dict[str, int]:
    """How many root tasks are unfinished, by state. One that is `unplaced` waits for a free node of a cluster."""
    is_unplaced = (tasks.c.owner == UNPLACED) & (tasks.c.status == "running")
    state = case((is_unplaced, "unplaced"), else_=_TASK_STATUS).label("state")
    states = select(state).where(_OPEN, tasks.c.session_id == tasks.c.root_id).subquery()
    counts = connection.execute(select(states.c.state, func.count()).group_by(states.c.state))
    return dict.fromkeys(("unplaced", "queued", "running", "waiting"), 0) | {row[0]: row[1] for row in counts}


def message_of(connection: Connection, root_id: str, task_id: str) -> Content | None:
    """The message that began a task, if there is such a task."""
    first_seq = connection.scalar(select(tasks.c.first_seq).where(tasks.c.root_id == root_id, tasks.c.id == task_id))
    if first_seq is None:
        return None
    asked = (events.c.seq >= first_seq, events.c.task_id == task_id, events.c.type.in_(_WITH_CONTENT))
    return cast(UserMessage, _read(connection, _events_of(root_id, *asked).order_by(events.c.seq).limit(1))[0]).content


def turns(connection: Connection, root_id: str, chosen: list[TaskInfo]) -> list[Turn]:
    unknown = select(calls.c.task_id).where(calls.c.root_id == root_id, calls.c.status == "unknown")
    found, cut_off = [], connection.scalars(unknown).all()
    for task in chosen:
        end = task_span(connection, root_id, task.id)[1]
        its_own = func.substr(events.c.task_id, 1, len(task.id)) == task.id
        span = (events.c.seq >= task.first_seq, *([events.c.seq < end.seq] if end else []))
        counting = select(func.count(events.c.call_id.distinct())).where(events.c.root_id == root_id, *span, its_own)
        warned = _events_of(root_id, *span, events.c.task_id == task.id, events.c.type == "task.warning")
        found.append(
            Turn(
                task_id=task.id,
                status=task.status,
                content=message_of(connection, root_id, task.id) or "",
                output=end and end.output,
                error=end.error if end else None,
                usage=task.usage,
                created_at=task.created_at,
                finished_at=end.time if end else None,
                first_seq=task.first_seq,
                calls=connection.scalar(counting.where(~events.c.lasting)) or 0,
                unknown_calls=sum(root_of(each) == task.id for each in cut_off),
                has_steps=not (end and _is_plain(connection, root_id, task.first_seq, end)),
                warnings=[cast(TaskWarning, each).message for each in _read(connection, warned.order_by(events.c.seq))],
            )
        )
    return found


def _is_plain(connection: Connection, root_id: str, first_seq: int, end: TaskFinished) -> bool:
    """Between its start, its message and its end there is at most a reply, and that is the output."""
    if end.seq - first_seq != 3:
        return end.seq - first_seq < 3
    [last] = _read(connection, _events_of(root_id, events.c.seq == end.seq - 1))
    return isinstance(last, AssistantMessage) and not last.reasoning and last.text == end.output


def waiting_calls(connection: Connection) -> list[ToolWaiting]:
    return [call for call, _ in waiting_calls_in_sessions(connection)]


def waiting_calls_in_sessions(connection: Connection) -> list[tuple[ToolWaiting, Any]]:
    """Oldest first, each with its session's row."""
    about = [sessions.c[name] for name in ("id", "agent", "title", "preview", "user_name")]
    query = (
        select(events.c.version, events.c.payload, *about)
        .join_from(calls, events, (events.c.root_id == calls.c.root_id) & (events.c.seq == calls.c.seq))
        .join(sessions, sessions.c.id == calls.c.root_id)
        .where(_WAITING, calls.c.expires_at > time.time())
    )
    waiting = [(cast(ToolWaiting, event_from(row.version, row.payload)), row) for row in connection.execute(query)]
    return sorted(waiting, key=lambda found: (found[0].time, found[0].seq))


def requests_for(connection: Connection, root_id: str, call_id: str) -> list[ToolWaiting]:
    asked = (events.c.type == "tool.waiting", events.c.call_id == label(call_id))
    return cast(list[ToolWaiting], _read(connection, _events_of(root_id, *asked)))


def task_list(connection: Connection, session_id: str) -> list[TaskInfo]:
    """Those since the session was last cleared."""
    cleared = _session_column(connection, session_id, sessions.c.cleared_seq)
    query = select(tasks, _TASK_STATUS.label("shown"))
    query = query.where(tasks.c.session_id == session_id, tasks.c.first_seq > cleared)
    return [
        TaskInfo(
            id=row.id,
            follows=row.follows,
            status=row.shown,
            first_seq=row.first_seq,
            created_at=datetime.fromtimestamp(row.created_at, UTC),
            usage=Usage(*(getattr(row, name) for name in USAGE_COLUMNS)),
        )
        for row in connection.execute(query.order_by(tasks.c.first_seq))
    ]


def session_info(connection: Connection, session_id: str, is_alive: IsAlive) -> SessionInfo:
    return _info(connection, _session_row(connection, session_id), is_alive)


def session_page(
    connection: Connection,
    limit: int,
    cursor: str | None,
    is_alive: IsAlive,
    search: str = "",
    *only: ColumnElement[bool],
) -> Page[SessionInfo]:
    """The session with the latest message comes first. Each word of `search` must be in its title or a message."""
    query = select(sessions).where(*only)
    for word in searchable(search).split()[:_MOST_WORDS]:
        has_word = texts.c.text.contains(word[:_LONGEST_WORD], autoescape=True)
        query = query.where(exists().where(texts.c.root_id == sessions.c.id, has_word))
    if cursor is not None:
        try:
            updated_at, session_id = label(cursor).split(":")
            query = query.where(tuple_(sessions.c.updated_at, sessions.c.id) < (float(updated_at), session_id))
        except ValueError:
            raise UsageError(f"{cursor!r:.100} is not a cursor. Pass the `next` of the page before.") from None
    rows = connection.execute(query.order_by(sessions.c.updated_at.desc(), sessions.c.id.desc()).limit(limit + 1)).all()
    following = f"{rows[limit - 1].updated_at!r}:{rows[limit - 1].id}" if len(rows) > limit else None
    return Page([_info(connection, row, is_alive) for row in rows[:limit]], following)


def _info(connection: Connection, row: Any, is_alive: IsAlive) -> SessionInfo:
    own = tasks.c.session_id == row.id
    one_task = select(_TASK_STATUS, tasks.c.owner).where(own).limit(1)
    current = one_task.where(tasks.c.first_seq > row.cleared_seq)
    status: Any
    status, owner = (
        connection.execute(one_task.where(tasks.c.root_id == row.id, _OPEN).order_by(tasks.c.first_seq)).first()
        or connection.execute(current.order_by(tasks.c.first_seq.desc())).first()
        or ("new", None)
    )
    return SessionInfo(
        id=row.id,
        agent=row.agent,
        title=row.title or row.preview or "",
        status="interrupted" if status in ("running", "queued") and not is_alive(owner) else status,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        usage=_totals(connection, own)[0],
        user=row.user_name,
        origin=row.origin,
        last_seq=row.last_seq,
    )
