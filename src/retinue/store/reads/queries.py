"""Reading a log and its tasks. Each read takes a connection that is inside one read transaction."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple, cast

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
    text,
)

from retinue.core.content import Content
from retinue.core.errors import NotFound, StorageError
from retinue.core.events import (
    Citation,
    HistoryGiven,
    InputQueued,
    StoredEvent,
    TaskFinished,
    ToolResult,
    ToolWaiting,
    UserMessage,
)
from retinue.core.ids import root_of
from retinue.core.json_text import JsonObject
from retinue.core.pagination import batches
from retinue.core.text import load_json
from retinue.core.types.sdk import TaskInfo
from retinue.core.usage import Usage
from retinue.store.owners import UNPLACED
from retinue.store.reader_threads import unfenced
from retinue.store.rows import events_from, label
from retinue.store.schema import (
    IS_INHERITED,
    USAGE_COLUMNS,
    calls,
    events,
    receipts,
    sessions,
    tasks,
)

_LAST_SEQ = 2**63 - 1
_WITH_CONTENT = ("task.queued", "user.message")
_OPEN = tasks.c.last_seq.is_(None)
OPEN_BY_INDEX = _OPEN & (tasks.c.first_seq > 0)  # or SQLite goes through all of a session's tasks by their key
_WAITING = calls.c.expires_at.is_not(None)
_IN_TASK = func.substr(calls.c.task_id, 1, func.length(tasks.c.id)) == tasks.c.id  # or in one of its sub-agents
_TASK_STATUS = case(
    (_OPEN & exists().where(calls.c.root_id == tasks.c.root_id, _IN_TASK, _WAITING), "waiting"),
    else_=tasks.c.status,
)
TASKS = select(tasks, _TASK_STATUS.label("shown"))
_OTHER = tasks.alias()
_LATEST = (
    select(_OTHER.c.id)
    .where(_OTHER.c.session_id == sessions.c.id, _OTHER.c.first_seq > sessions.c.cleared_seq)
    .order_by(_OTHER.c.first_seq.desc())
    .limit(1)
    .correlate(sessions)
)
HEAD = func.coalesce(sessions.c.switched_to, _LATEST.scalar_subquery())
"""The task that a session's conversation ends with."""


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
    created_at: float

    @classmethod
    def of_new_session(cls, user: str | None, created_at: float) -> "Snapshot":
        return cls(0, None, [], Usage(), 0.0, user, created_at)


class Span(NamedTuple):
    """Where a task is in the log. One that is unfinished reaches to the log's end."""

    id: str
    follows: str | None
    first_seq: int
    last_seq: int


def no_session(session_id: str) -> NotFound:
    return NotFound(f"There is no session {session_id!r:.100}.")


def session_column(connection: Connection, session_id: str, column: Column[Any]) -> Any:
    value = connection.scalar(_one_column(column.name), {"root": label(session_id)})
    if value is None or label(session_id) != session_id:
        raise no_session(session_id)
    return value


def events_of(root_id: str, *conditions: Any) -> Select[*tuple[Any, ...]]:
    return select(events.c.version, events.c.payload).where(events.c.root_id == root_id, *conditions)


def read_events(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredEvent]:
    return events_from(connection, connection.execute(query))


@cache
def _standing() -> Select[*tuple[Any, ...]]:
    """Select a session with a row for each unfinished task. It is cached, since building costs more than running."""
    root = bindparam("root", type_=sessions.c.id.type)
    totals = (sessions.c[name] for name in (*USAGE_COLUMNS, "seconds"))
    columns = (sessions.c.last_seq, sessions.c.user_name, sessions.c.created_at, tasks.c.id, tasks.c.first_seq)
    return (
        select(*columns, HEAD.label("head"), *totals)
        .outerjoin_from(sessions, tasks, (tasks.c.root_id == sessions.c.id) & OPEN_BY_INDEX)
        .where(sessions.c.id == root)
    )


@cache
def _span() -> Select[*tuple[Any, ...]]:
    query = select(events.c.version, events.c.payload, events.c.task_id).order_by(events.c.seq)
    return query.where(events.c.root_id == bindparam("root"), events.c.seq.between(bindparam("a"), bindparam("b")))


@cache
def _log_end() -> Select[*tuple[Any, ...]]:
    return select(sessions.c.last_seq, sessions.c.created_at).where(sessions.c.id == bindparam("root"))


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
        found += read_events(connection, events_of(root_id, text("lasting")))
    in_order = sorted({event.seq: event for event in found}.values(), key=lambda event: event.seq)
    usage, user = usage_in(session), session.user_name
    return Snapshot(session.last_seq, session.head, in_order, usage, session.seconds, user, session.created_at)


def usage_in(row: Any) -> Usage:
    return Usage(*(getattr(row, name) for name in USAGE_COLUMNS))


@unfenced
def setup(connection: Connection, session_id: str) -> JsonObject:
    return cast(JsonObject, load_json(session_column(connection, session_id, sessions.c.setup)))


@unfenced
def events_after(
    connection: Connection, root_id: str, after: int, limit: int | None, created_at: float | None = None
) -> list[StoredEvent]:
    """Return the events after a seq. With `created_at`, a later session of the same id counts as missing."""
    session = connection.execute(_log_end(), {"root": root_id}).first() if label(root_id) == root_id else None
    if session is None or created_at not in (None, session.created_at):
        raise no_session(root_id)
    if (after := max(after, 0)) >= (last_seq := session.last_seq):
        return []
    rows = rows_between(connection, root_id, after + 1, last_seq if limit is None else min(last_seq, after + limit))
    try:
        return events_from(connection, rows)
    except StorageError:
        session_column(connection, root_id, sessions.c.id)  # without a transaction, it may just have been deleted
        raise


def rows_between(connection: Connection, root_id: str, from_seq: int, to_seq: int) -> Iterable[Any]:
    """Each event's version, payload and task_id."""
    return connection.execute(_span(), {"root": root_id, "a": from_seq, "b": to_seq})


def task_events(
    connection: Connection, root_id: str, task_ids: Collection[str], from_seq: int, to_seq: int | None = None
) -> list[StoredEvent]:
    """The events of some root tasks and of their sub-agents."""
    rows = rows_between(connection, root_id, from_seq, _LAST_SEQ if to_seq is None else to_seq)
    return events_from(connection, (row for row in rows if root_of(row.task_id) in task_ids))


def own_events(connection: Connection, root_id: str, task_ids: list[str], to_seq: int) -> list[StoredEvent]:
    """The events of these tasks, oldest first, without those of their sub-agents."""
    span = events.c.seq.between(task_span(connection, root_id, task_ids[0])[0], to_seq)
    return read_events(connection, events_of(root_id, span, events.c.task_id.in_(task_ids)).order_by(events.c.seq))


def workflow_run(connection: Connection, root_id: str, task_id: str) -> tuple[list[str], TaskFinished | None]:
    """The earlier tasks that a task continues, and its end if it has one."""
    first_seq, end = task_span(connection, root_id, task_id)
    [opening] = read_events(connection, events_of(root_id, events.c.seq == first_seq))
    return getattr(opening, "continues", []), end


def openings(connection: Connection, root_id: str, task: Span, before: int) -> list[StoredEvent]:
    """A task's start and its messages, up to the seq `before`."""
    own = (events.c.task_id == task.id, events.c.type.in_(("task.started", "user.message")))
    span = (events.c.seq >= task.first_seq, events.c.seq < before)
    return read_events(connection, events_of(root_id, *own, *span).order_by(events.c.seq))


def inherited_events(connection: Connection, root_id: str) -> list[StoredEvent]:
    """Return the events whose effects outlast a summary."""
    return read_events(connection, events_of(root_id, text(IS_INHERITED)).order_by(events.c.seq))


def task_span(connection: Connection, root_id: str, task_id: str) -> tuple[int, TaskFinished | None]:
    """A task's first seq, and its end if it has one."""
    query = select(tasks.c.first_seq, tasks.c.last_seq).where(tasks.c.root_id == root_id, tasks.c.id == label(task_id))
    row = connection.execute(query).first()
    if row is None:
        session_column(connection, root_id, sessions.c.id)
        raise NotFound(f"Session {root_id} has no task {task_id!r:.100}.")
    return row.first_seq, _end_at(connection, root_id, row.last_seq)


def _end_at(connection: Connection, root_id: str, seq: int | None) -> TaskFinished | None:
    return cast(TaskFinished, read_events(connection, events_of(root_id, events.c.seq == seq))[0]) if seq else None


def call_status(connection: Connection, root_id: str, call_id: str) -> str | None:
    query = select(calls.c.status).where(calls.c.root_id == root_id, calls.c.id == label(call_id))
    return cast(str | None, connection.scalar(query))


def result_content(connection: Connection, root_id: str, call_id: str) -> Content | None:
    found = read_events(
        connection, events_of(root_id, text("type = 'tool.result'"), events.c.call_id == label(call_id))
    )
    if not found and (given := given_history(connection, root_id)):
        found = [event for event in given.events if isinstance(event, ToolResult) and event.call_id == call_id]
    return cast(ToolResult, found[0]).content if found else None


def retrieved_passages(connection: Connection, root_id: str, ids: list[str]) -> dict[str, Citation]:
    """Those of these passages that some tool of the session has returned."""
    may_have = or_(*(events.c.payload.contains(f'"{each}"') for each in ids))
    results = cast(
        list[ToolResult], read_events(connection, events_of(root_id, text("type = 'tool.result'"), may_have))
    )
    return {passage.id: passage for result in results for passage in result.passages if passage.id in ids}


def may_name(file_id: str) -> ColumnElement[bool]:
    """Narrows the messages that may hold a file. A large one's content is stored apart, where this can't look."""
    return events.c.payload.contains(label(file_id), autoescape=True) | events.c.payload.contains('"shared"')


def file_text(connection: Connection, root_id: str, file_id: str) -> Content | None:
    """The text that a message holds of an attached file."""
    is_message = events.c.type.in_(("user.message", "input.queued"))
    naming = events_of(root_id, is_message, may_name(file_id)).order_by(events.c.seq.desc())
    for row in connection.execute(naming).all():  # one at a time, since each may be large
        content = cast(UserMessage, events_from(connection, [row])[0]).content
        for part in () if isinstance(content, str) else content:
            if part.get("file_id") == file_id and "text" in part:
                return part["text"]
    return None


def given_history(connection: Connection, root_id: str, task_seq: int = 1) -> HistoryGiven | None:
    """What the caller brought to the task that starts at this seq, by default the first."""
    query = events_of(root_id, events.c.seq == task_seq + 2, events.c.type == "history.given")
    return cast(HistoryGiven | None, next(iter(read_events(connection, query)), None))


def owners(connection: Connection, root_id: str) -> dict[str, tuple[str | None, int]]:
    """The owner and epoch of each unfinished task."""
    query = select(tasks.c.id, tasks.c.owner, tasks.c.epoch).where(tasks.c.root_id == root_id, OPEN_BY_INDEX)
    return {task_id: (owner, epoch) for task_id, owner, epoch in connection.execute(query)}


@unfenced
def last_seqs(connection: Connection, root_ids: list[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for some in batches(root_ids, 500):  # a statement takes only so many parameters
        query = select(sessions.c.id, sessions.c.last_seq).where(sessions.c.id.in_(some))
        found |= {row.id: row.last_seq for row in connection.execute(query)}
    return found


def has_receipt(connection: Connection, root_id: str, key: str) -> bool:
    return bool(connection.scalar(select(exists().where(receipts.c.root_id == root_id, receipts.c.key == key))))


def busy_sessions(connection: Connection) -> list[str]:
    return list(connection.scalars(select(tasks.c.root_id).where(_OPEN).distinct()))


def served_sessions(connection: Connection) -> list[tuple[str, str | None]]:
    """Each session with an unfinished task that a server began, and that task's owner."""
    query = select(tasks.c.root_id, tasks.c.owner).where(_OPEN, tasks.c.origin.is_not(None)).distinct()
    return [(row.root_id, row.owner) for row in connection.execute(query)]


def unfinished_sessions(connection: Connection, agent: str) -> list[str]:
    """Each session of this agent with an unfinished task that no server began."""
    query = select(tasks.c.root_id).join(sessions, sessions.c.id == tasks.c.root_id).distinct()
    own = (tasks.c.session_id == tasks.c.root_id) & tasks.c.origin.is_(None)
    return list(connection.scalars(query.where(_OPEN, own, sessions.c.agent == agent)))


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
    return cast(
        UserMessage, read_events(connection, events_of(root_id, *asked).order_by(events.c.seq).limit(1))[0]
    ).content


def inputs_of(connection: Connection, root_id: str, from_seq: int, to_seq: int | None = None) -> list[InputQueued]:
    """The steering messages in a stretch of the log."""
    span = events.c.seq.between(from_seq, to_seq or _LAST_SEQ)
    query = events_of(root_id, span, events.c.type == "input.queued").order_by(events.c.seq)
    return cast(list[InputQueued], read_events(connection, query))


def message_with_key(connection: Connection, root_id: str, task_id: str, input_id: str) -> tuple[str, Content] | None:
    """The task and the content of the message that an idempotency key has led to, as a new task or as steering."""
    if (content := message_of(connection, root_id, task_id)) is not None:
        return task_id, content
    if not has_receipt(connection, root_id, input_id):
        return None
    query = events_of(root_id, events.c.type == "input.queued", events.c.payload.contains(input_id, autoescape=True))
    found = cast(list[InputQueued], read_events(connection, query))
    return next(((each.task_id, each.content) for each in found if each.input_id == input_id), None)


def requests_for(connection: Connection, root_id: str, call_id: str) -> list[ToolWaiting]:
    asked = (events.c.type == "tool.waiting", events.c.call_id == label(call_id))
    return cast(list[ToolWaiting], read_events(connection, events_of(root_id, *asked).order_by(events.c.seq)))


def last_decision(connection: Connection, root_id: str, call_id: str) -> StoredEvent | None:
    """A call's latest approval, denial or answer, or its request if that is later."""
    kinds = events.c.type.in_(("tool.waiting", "tool.approved", "tool.denied", "tool.answered"))
    query = events_of(root_id, kinds, events.c.call_id == label(call_id)).order_by(events.c.seq.desc()).limit(1)
    return next(iter(read_events(connection, query)), None)


def current_tasks(connection: Connection, session_id: str, after: int = 0) -> Select[*tuple[Any, ...]]:
    """Return the tasks since the session was last cleared, and since the seq `after`."""
    cleared = session_column(connection, session_id, sessions.c.cleared_seq)
    return TASKS.where(tasks.c.session_id == session_id, tasks.c.first_seq > max(cleared, after))


def task_list(connection: Connection, session_id: str, after: int = 0, most: int | None = None) -> list[TaskInfo]:
    query = current_tasks(connection, session_id, after).order_by(tasks.c.first_seq).limit(most)
    return list(map(task_info, connection.execute(query)))


def head_of(connection: Connection, root_id: str) -> str | None:
    return cast(str | None, connection.scalar(select(HEAD).where(sessions.c.id == label(root_id))))


def tasks_and_head(connection: Connection, root_id: str) -> tuple[list[TaskInfo], str | None]:
    return task_list(connection, root_id), head_of(connection, root_id)


def tasks_since(connection: Connection, root_id: str, task_id: str | None) -> tuple[list[TaskInfo], str | None]:
    """A task, by default the head, and all later ones; and the head. The list is empty if there is no such task."""
    head = head_of(connection, root_id)
    own = current_tasks(connection, root_id).where(
        tasks.c.root_id == root_id, tasks.c.id == label(task_id or head or "")
    )
    first_seq = connection.scalar(own.with_only_columns(tasks.c.first_seq))
    return task_list(connection, root_id, first_seq - 1) if first_seq else [], head


def chain_spans(connection: Connection, root_id: str, tip: str, count: int | None) -> list[Span]:
    """`tip` and the tasks that it follows, up to `count` in all. Oldest first."""
    end = session_column(connection, root_id, sessions.c.last_seq)
    chain = reversed(chain_of(connection, root_id, tip, count or end))
    return [Span(row.id, row.follows, row.first_seq, row.last_seq or end) for row in chain]


def chain_of(connection: Connection, root_id: str, tip: str | None, count: int) -> list[Any]:
    """Return a task and those that it follows, newest first. Without a tip, it starts at the conversation's end."""
    newest = current_tasks(connection, root_id).order_by(tasks.c.first_seq.desc())
    tip = head_of(connection, root_id) if tip is None else tip
    chain: list[Any] = []
    near: dict[str, Any] = {}
    while tip is not None and len(chain) < count:
        if tip not in near:  # at the start, and where an edit has replaced many tasks
            start = select(tasks.c.first_seq).where(tasks.c.root_id == root_id, tasks.c.id == label(tip))
            query = newest.where(tasks.c.first_seq <= (connection.scalar(start) or 0)).limit(count - len(chain))
            if tip not in (near := {row.id: row for row in connection.execute(query)}):
                raise NotFound(f"Session {root_id} has no task {tip!r:.100}.")
        chain.append(near[tip])
        tip = near[tip].follows
    return chain


def task_info(row: Any) -> TaskInfo:
    return TaskInfo(
        id=row.id,
        follows=row.follows,
        status=row.shown,
        first_seq=row.first_seq,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        usage=usage_in(row),
    )
