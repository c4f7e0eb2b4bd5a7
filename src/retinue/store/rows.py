"""Events as rows: the event's own, and the changes that it makes to the listing tables."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple, Protocol, cast

from sqlalchemy import Connection
from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.core import limits
from retinue.core.content import Content, text_of, typed_text
from retinue.core.errors import StorageError
from retinue.core.events import (
    AssistantMessage,
    ContextCompacted,
    InputQueued,
    ModelRetry,
    SessionCleared,
    SessionSwitched,
    StoredEvent,
    TaskFinished,
    TaskQueued,
    TaskResumed,
    TaskStarted,
    ToolApproved,
    ToolResult,
    ToolStarted,
    ToolWaiting,
    UserMessage,
    read_event,
)
from retinue.core.ids import parent_of
from retinue.core.json_text import to_json
from retinue.core.text import load_json, mend
from retinue.core.types.api import OWNER
from retinue.core.usage import Usage
from retinue.core.words import fold
from retinue.store import shared_values
from retinue.store.schema import PAYLOAD_VERSION, USAGE_COLUMNS
from retinue.store.search_index.writes import Removal
from retinue.store.shared_values import SharedValue
from retinue.store.statements import Statements

Write = tuple[str, dict[str, Any]]
AnyWrite = Write | SharedValue | Removal
_WHOLE = 1
"""The version of a payload that holds all of its event."""
_PREVIEW_CHARS = 80
_NOT_FOR_A_LABEL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class SharedWrite(Protocol):
    """A write to rows that many sessions share. Those come last in a commit, and in one order in every process."""

    @property
    def lock_order(self) -> list[str]: ...
    def write(self, cursor: DBAPICursor) -> None: ...


class Charge(NamedTuple):
    """A write to a row of `spending`."""

    statement: str
    row: dict[str, Any]

    @classmethod
    def of(cls, sql: Statements, user: str, day: date, model: str, usage: Usage) -> "Charge":
        amounts = {name: getattr(usage, name) for name in USAGE_COLUMNS}
        amounts["unpriced_tokens"] = usage.total_tokens if usage.cost is None else 0
        return cls(sql.spend, {"user_name": user, "day": day.isoformat(), "model": label(model), **amounts})

    @property
    def lock_order(self) -> list[str]:
        return ["", *(self.row[key] for key in ("user_name", "day", "model"))]

    def write(self, cursor: DBAPICursor) -> None:
        cursor.execute(self.statement, self.row)


def label(text: str) -> str:
    """Text as one line that any database can hold in a plain column."""
    line = " ".join(mend(text).split())
    return line if line.isprintable() else _NOT_FOR_A_LABEL.sub(" ", line).strip()


def searchable(text: str) -> str:
    """Text as a search reads it."""
    return fold(label(text[: limits.SEARCHED_CHARS]))


def events_from(connection: Connection, rows: Iterable[Sequence[Any]]) -> list[StoredEvent]:
    """Decode rows that start with an event's version and payload."""
    payloads = [(row[0], load_json(row[1])) for row in rows]
    if any(version > PAYLOAD_VERSION for version, _ in payloads):
        raise StorageError("This session was written by a newer version of Retinue. Upgrade to open it.")
    shared_values.join(connection, (fields for version, fields in payloads if version > _WHOLE))
    return [cast(StoredEvent, read_event(fields)) for _, fields in payloads]


def preview_of(message: Content) -> str:
    """The start of a message, or else the names of its files, which stands in for a title."""
    names = ", ".join(
        part["name"] for part in ([] if isinstance(message, str) else message) if "file_id" in part and "name" in part
    )
    return label((typed_text(message) or names or text_of(message)).lstrip()[:_PREVIEW_CHARS])


def file_ids_in(events: Iterable[StoredEvent]) -> set[str]:
    contents = (event.content for event in events if isinstance(event, UserMessage | TaskQueued | InputQueued))
    return {part["file_id"] for parts in contents if not isinstance(parts, str) for part in parts if "file_id" in part}


def is_served(event: StoredEvent) -> bool:
    """Whether it opens a task that a server began."""
    return isinstance(event, TaskQueued | TaskStarted) and event.origin is not None


def writes_for(sql: Statements, root_id: str, event: StoredEvent, owner: str, payer: str | None) -> Iterator[AnyWrite]:
    assert event.time is not None
    fields, values = shared_values.split(sql, event)
    yield from values
    yield (
        sql.add_event,
        {
            "root_id": root_id,
            "seq": event.seq,
            "task_id": event.task_id,
            "call_id": getattr(event, "call_id", None),
            "type": event.type,
            "lasting": event.lasting,
            "version": PAYLOAD_VERSION if values else _WHOLE,
            "payload": to_json(fields).decode(),
        },
    )
    task = {"root": root_id, "task": event.task_id}
    match event:
        case ToolStarted() | ToolResult() | ToolWaiting() | ToolApproved():
            call = {"root_id": root_id, "id": event.call_id, "task_id": event.task_id, "seq": event.seq}
            expires_at = event.expires_at.timestamp() if isinstance(event, ToolWaiting) else None
            yield sql.set_call, {**call, "status": _call_status(event), "expires_at": expires_at}
            if isinstance(event, ToolWaiting) and event.reason not in ("timer", "signal"):  # they are in no one's list
                yield sql.file_call, {"root": root_id, "call": event.call_id, "owner": OWNER, **_filing(event)}
        case AssistantMessage() | ContextCompacted() | ModelRetry() if (
            event.type != "model.retry" or event.usage != Usage()
        ):
            more = {f"more_{name}": getattr(event.usage, name) for name in USAGE_COLUMNS}
            spender = event.task_id
            while spender:
                yield sql.add_usage, {"root": root_id, "task": spender, **more}
                spender = parent_of(spender)
            if payer is not None and event.model:
                yield Charge.of(sql, payer, event.time.date(), event.model, event.usage)
            if isinstance(event, AssistantMessage) and event.text and event.session_id == root_id:
                yield sql.set_text, {"root_id": root_id, "seq": event.seq, "text": searchable(event.text)}
        case TaskQueued() | TaskStarted():
            yield sql.open_task, _task_row(root_id, event, owner, event.time.timestamp())
        case UserMessage() | InputQueued() if event.session_id == root_id:
            text = text_of(event.content)
            start = preview_of(event.content) or None
            yield sql.touch_session, {"session": root_id, "updated_at": event.time.timestamp(), "start": start}
            yield sql.set_text, {"root_id": root_id, "seq": event.seq, "text": searchable(text)}
        case SessionCleared():
            yield sql.clear_session, {"session": root_id, "cleared_seq": event.seq}
            yield sql.clear_texts, {"root": root_id}
            yield Removal(root_id)
        case SessionSwitched():
            yield sql.switch_session, {"session": root_id, "switched_to": event.head}
        case TaskResumed():
            yield sql.take_task, {**task, "owner": owner, "epoch": event.epoch}
        case TaskFinished():
            yield sql.finish_task, {**task, "status": event.status, "last_seq": event.seq, "seconds": event.seconds}
            if event.session_id == root_id:
                yield sql.add_to_totals, task


def follow_up(sql: Statements, root_id: str, event: StoredEvent) -> Write:
    """The record that has a server act on an event, even if this process dies right after the commit."""
    assert event.time is not None
    about = {"id": f"{root_id} {event.seq}", "parent": root_id, "seq": event.seq}
    data = to_json(about | {"created_at": event.time, "due_at": event.time}).decode()
    return sql.add_record, about | {"kind": "LogEvent", "due_at": event.time.timestamp(), "data": data}


def place_of(call: ToolWaiting) -> str:
    """Return a waiting call's sort key, oldest first, which is also its cursor."""
    return f"{call.time:%Y%m%d%H%M%S%f}-{call.seq:016}-{call.call_id}"


def _filing(call: ToolWaiting) -> dict[str, Any]:
    for_client = call.reason == "client"
    approvers = json.dumps(call.approvers) if call.approvers and not for_client else None
    return {"for_client": for_client, "approvers": approvers, "place": place_of(call)}


def _call_status(event: ToolStarted | ToolResult | ToolWaiting | ToolApproved) -> str:
    if isinstance(event, ToolResult):
        return "unknown" if event.outcome_unknown else "failed" if event.is_error else "done"
    return event.type.removeprefix("tool.")


def _task_row(root_id: str, event: TaskQueued | TaskStarted, owner: str, time: float) -> dict[str, Any]:
    return {
        "root_id": root_id,
        "id": event.task_id,
        "session_id": event.session_id,
        "follows": event.follows,
        "status": "queued" if isinstance(event, TaskQueued) else "running",
        "owner": owner,
        "epoch": 1,
        "first_seq": event.seq,
        "created_at": time,
        "origin": event.origin,
    }
