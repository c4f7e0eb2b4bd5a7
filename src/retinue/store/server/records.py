"""Statements on the table of records, and on the tasks and shares that triggers look after."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Dialect, bindparam, delete, func, select, update
from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.core.types.sdk import Status
from retinue.core.usage import Usage
from retinue.store.database import ReadConnection
from retinue.store.reads.queries import TASKS
from retinue.store.rows import label
from retinue.store.schema import USAGE_COLUMNS, records, sessions, shares, tasks
from retinue.store.statements import Statements

_C = records.c
_KIND = _C.kind == bindparam("of_kind")
_ONE = _KIND & (_C.id == bindparam("key"))
_UNDER = _KIND & (_C.parent == bindparam("under"))
_DUE = _KIND & (_C.due_at <= bindparam("now"))
_ROOT, _USER = bindparam("root", type_=shares.c.root_id.type), bindparam("reader", type_=shares.c.user_name.type)
_LAST_SEQ = 2**62
_PAGE = select(_C.data).where(_UNDER, _C.seq < bindparam("before")).limit(bindparam("most"))
_TASK = TASKS.selected_columns
_STATEMENTS: dict[str, ClauseElement] = {
    "get": select(_C.data).where(_ONE),
    "all": select(_C.data).where(_KIND),
    "parents": select(_C.parent).where(_KIND).distinct(),
    "oldest": _PAGE.order_by(_C.seq),
    "newest": _PAGE.order_by(_C.seq.desc()),
    "last_seq": select(func.max(_C.seq)).where(_UNDER),
    "due": select(_C.data).where(_DUE).order_by(_C.due_at).limit(bindparam("most")),
    "next_due": select(func.min(_C.due_at)).where(_KIND, _C.due_at.is_not(None)),
    "save": update(records).where(_ONE).values(due_at=bindparam("due_at"), data=bindparam("data")),
    "remove": delete(records).where(_ONE),
    "remove_under": delete(records).where(_UNDER, _C.seq < bindparam("before")),
    "remove_due": delete(records).where(_DUE),
    "task": select(_TASK.shown, *(_TASK[name] for name in USAGE_COLUMNS)).where(
        tasks.c.root_id == _ROOT, tasks.c.id == bindparam("key")
    ),
    "unshare": delete(shares).where(shares.c.root_id == _ROOT, shares.c.user_name == _USER),
}


class TaskRow(NamedTuple):
    status: Status
    usage: Usage


@cache
def _compiled(dialect: Dialect, name: str) -> tuple[str, dict[str, Any]]:
    """A statement's text, and the values that are written into it."""
    if name == "share":
        existing = select(sessions.c.id, _USER).where(sessions.c.id == _ROOT)
        statement = Statements.of(dialect).insert(shares).from_select(shares.c, existing).on_conflict_do_nothing()
    else:
        statement = _STATEMENTS[name]
    compiled = statement.compile(dialect=dialect)
    return str(compiled), compiled.params


class RecordTable:
    """The records as one transaction reaches them, each as its JSON."""

    def __init__(self, execute: Callable[[str, dict[str, Any]], Sequence[Any]], dialect: Dialect) -> None:
        self._execute = execute
        self._dialect = dialect

    @classmethod
    def for_reading(cls, connection: ReadConnection) -> "RecordTable":
        return cls(lambda *query: connection.exec_driver_sql(*query).all(), connection.dialect)

    @classmethod
    def for_writing(cls, cursor: DBAPICursor, dialect: Dialect) -> "RecordTable":
        def execute(statement: str, values: dict[str, Any]) -> Sequence[Any]:
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

        return cls(execute, dialect)

    def get(self, kind: str, key: str) -> str | None:
        return next(iter(self._column("get", of_kind=kind, key=label(key))), None)

    def all(self, kind: str) -> list[str]:
        return self._column("all", of_kind=kind)

    def parents(self, kind: str) -> list[str]:
        return self._column("parents", of_kind=kind)

    def under(self, kind: str, parent: str, most: int | None, before: int | None, *, newest_first: bool) -> list[str]:
        values = {"of_kind": kind, "under": parent, "most": most or 2**31 - 1, "before": before or _LAST_SEQ}
        return self._column("newest" if newest_first else "oldest", **values)

    def last_seq(self, kind: str, parent: str) -> int:
        return self._column("last_seq", of_kind=kind, under=parent)[0] or 0

    def due(self, kind: str, now: float, most: int) -> list[str]:
        return self._column("due", of_kind=kind, now=now, most=most)

    def next_due(self, kind: str) -> float | None:
        time: float | None = self._column("next_due", of_kind=kind)[0]
        return time

    def add(self, kind: str, key: str, parent: str, seq: int, due_at: float | None, data: str) -> None:
        row = {"kind": kind, "id": key, "parent": parent, "seq": seq, "due_at": due_at, "data": data}
        self._execute(Statements.of(self._dialect).add_record, row)

    def save(self, kind: str, key: str, due_at: float | None, data: str) -> None:
        self._rows("save", of_kind=kind, key=key, due_at=due_at, data=data)

    def remove(self, kind: str, key: str) -> None:
        self._rows("remove", of_kind=kind, key=key)

    def remove_under(self, kind: str, parent: str, before: int | None) -> None:
        self._rows("remove_under", of_kind=kind, under=parent, before=_LAST_SEQ if before is None else before)

    def remove_due(self, kind: str, now: float) -> None:
        self._rows("remove_due", of_kind=kind, now=now)

    def task(self, session_id: str, task_id: str) -> TaskRow | None:
        rows = self._rows("task", root=session_id, key=task_id)
        return TaskRow(rows[0][0], Usage(*rows[0][1:])) if rows else None

    def set_shared(self, session_id: str, user: str, *, is_shared: bool) -> None:
        self._rows("share" if is_shared else "unshare", root=session_id, reader=label(user))

    def _rows(self, name: str, **values: Any) -> Sequence[Any]:
        statement, fixed = _compiled(self._dialect, name)
        return self._execute(statement, fixed | values)

    def _column(self, name: str, **values: Any) -> list[Any]:
        return [row[0] for row in self._rows(name, **values)]
