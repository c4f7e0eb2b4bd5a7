"""The writes, compiled once and run on the driver: SQLAlchemy's execution costs more than they do."""

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

from sqlalchemy import (
    BigInteger,
    ClauseElement,
    Dialect,
    Table,
    bindparam,
    delete,
    exists,
    false,
    func,
    insert,
    literal_column,
    null,
    select,
    text,
    true,
    tuple_,
    update,
)

from retinue.store import schema
from retinue.store.schema import calls, events, placements, sessions, shared_value_uses, shared_values, tasks, texts

_OF_A_SESSION = (
    *(events, calls, tasks, texts, placements),
    *(schema.receipts, schema.shares, schema.attachments, schema.completions, schema.feedback, schema.saved_cases),
)


def _set(*columns: str) -> dict[str, Any]:
    return {column: bindparam(column) for column in columns}


def _sums(table: Table, more: Callable[[str], Any]) -> dict[str, Any]:
    sums: dict[str, Any] = {name: table.c[name] + more(name) for name in schema.USAGE_COLUMNS}
    return sums | {"cost": func.coalesce(sums["cost"], table.c.cost, more("cost"))}  # either may be null


def _on_first_use(build: Callable[["Statements"], ClauseElement]) -> "cached_property[str]":
    """Compile a statement when it is first used. That takes milliseconds, and a short run needs few."""
    return cached_property(lambda self: str(build(self).compile(dialect=self.dialect)))


_ROOT = bindparam("root", type_=sessions.c.id.type)
_THIS_SESSION = update(sessions).where(sessions.c.id == bindparam("session"))
_AT_LATEST_TASK = _THIS_SESSION.values(switched_to=null())
_THIS_TASK = update(tasks).where(tasks.c.root_id == _ROOT, tasks.c.id == bindparam("task"))
_IS_AT_SEEN = sessions.c.last_seq == bindparam("seen")
_FIRST_PREVIEW = func.coalesce(sessions.c.preview, bindparam("start"))
_RELEASE = update(tasks).where(tasks.c.owner == bindparam("me")).values(owner=null())
_DIGEST = bindparam("digest", type_=shared_values.c.digest.type)
_USES = shared_value_uses.c
_THIS_VALUE = shared_values.c.digest == _DIGEST
_NEW_TASK = ("root_id", "id", "session_id", "follows", "status", "owner", "epoch", "first_seq", "created_at", "origin")
_SET_LATER = (*schema.USAGE_COLUMNS, "seconds", "title_source", "switched_to")
_NEW_SESSION = [column.name for column in sessions.c if column.name not in _SET_LATER]
_TITLE = ("title", "title_source")
_CALL = ("root_id", "id", "task_id", "status", "seq", "expires_at")
_LOW, _HIGH = bindparam("low", type_=BigInteger), bindparam("high", type_=BigInteger)
_FILTERS, _SLICES = schema.search_filters, schema.search_slices
_ITS_TEXTS = update(texts).where(texts.c.root_id == _ROOT)
CALLS_OF_TASK = (
    select(func.count(events.c.call_id.distinct()))
    .where(events.c.root_id == tasks.c.root_id, events.c.seq > tasks.c.first_seq, ~events.c.lasting)
    .where(func.substr(events.c.task_id, literal_column("1"), func.length(tasks.c.id)) == tasks.c.id)
    .correlate(tasks)
)


def _add_to_totals() -> ClauseElement:
    def of_task(name: str) -> Any:
        return select(tasks.c[name]).where(tasks.c.root_id == _ROOT, tasks.c.id == bindparam("task")).scalar_subquery()

    sums = _sums(sessions, of_task) | {"seconds": sessions.c.seconds + of_task("seconds")}
    return update(sessions).where(sessions.c.id == _ROOT).values(sums)


def _sum_totals() -> ClauseElement:
    is_counted = (tasks.c.root_id == _ROOT, tasks.c.session_id == _ROOT, tasks.c.last_seq.is_not(None))

    def total(name: str) -> Any:
        of_tasks = select(func.sum(tasks.c[name])).where(*is_counted).scalar_subquery()
        return func.coalesce(of_tasks, sessions.c[name])

    names = (*schema.USAGE_COLUMNS, "seconds")
    return update(sessions).where(sessions.c.id == _ROOT).values({name: total(name) for name in names})


def _file_call() -> ClauseElement:
    user = select(func.coalesce(sessions.c.user_name, bindparam("owner"))).where(sessions.c.id == _ROOT)
    call = update(calls).where(calls.c.root_id == _ROOT, calls.c.id == bindparam("call"))
    return call.values(**_set("for_client", "approvers", "place"), user_name=user.scalar_subquery())


def _lock_unindexed() -> ClauseElement:
    key = (texts.c.root_id, texts.c.seq)
    low, high = (tuple_(bindparam(end), bindparam(f"{end}_seq")) for end in ("low", "high"))
    found = select(*key, texts.c.text).where(text(schema.IS_UNINDEXED), tuple_(*key) >= low, tuple_(*key) <= high)
    return found.order_by(*key).with_for_update()


class Statements:
    """The SQL text of every write, for one kind of database."""

    _by_dialect: ClassVar[dict[str, "Statements"]] = {}

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    @classmethod
    def of(cls, dialect: Dialect) -> "Statements":
        """Return the statements for a kind of database. All its stores share what has been compiled."""
        return cls._by_dialect.setdefault(dialect.name, cls(dialect))

    def insert(self, table: Table) -> Any:
        """An insert that can say what to do on a conflict."""
        return import_module(f"sqlalchemy.dialects.{self.dialect.name}").insert(table)

    def _upsert(self, table: Table, columns: Iterable[str], *changing: str) -> Any:
        row = self.insert(table).values(_set(*columns)).inline()
        changes = {column: row.excluded[column] for column in changing}
        return row.on_conflict_do_update(index_elements=table.primary_key, set_=changes)

    def _set_text(self) -> Any:
        row = self.insert(texts).values(_set("root_id", "seq", "text")).inline()
        changes = {"text": row.excluded.text, "is_indexed": false()}
        return row.on_conflict_do_update(index_elements=texts.primary_key, set_=changes)

    def _spend(self) -> Any:
        row = self.insert(schema.spending).values(_set(*schema.spending.c.keys())).inline()
        sums = _sums(schema.spending, lambda name: row.excluded[name])
        sums["unpriced_tokens"] = schema.spending.c.unpriced_tokens + row.excluded.unpriced_tokens
        return row.on_conflict_do_update(index_elements=schema.spending.primary_key, set_=sums)

    def _place(self) -> Any:
        row = self.insert(placements).values(_set(*placements.c.keys())).inline()
        changes = {column: row.excluded[column] for column in ("placed_at", "rested_seq")}
        is_latest = placements.c.placed_at <= row.excluded.placed_at
        return row.on_conflict_do_update(index_elements=placements.primary_key, set_=changes, where=is_latest)

    def _add_value(self) -> Any:
        """Insert a shared value. An existing row is only locked, so that no other process deletes it meanwhile."""
        row = self.insert(shared_values).values(_set("digest", "parent", "json")).inline()
        same = {"digest": row.excluded.digest}
        return row.on_conflict_do_update(index_elements=shared_values.primary_key, set_=same, where=false())

    def _parent_if_unused(self) -> Any:
        """Select a value's parent, unless a session or a longer chain still needs the value."""
        is_used = exists().where(_USES.digest == _DIGEST) | exists().where(shared_values.alias().c.parent == _DIGEST)
        return select(shared_values.c.parent).where(_THIS_VALUE, ~is_used)

    add_session = _on_first_use(
        lambda self: self.insert(sessions).values(_set(*_NEW_SESSION)).inline().on_conflict_do_nothing()
    )
    advance_log = _on_first_use(lambda _: _THIS_SESSION.where(_IS_AT_SEEN).values(_set("last_seq")))
    touch_session = _on_first_use(lambda _: _AT_LATEST_TASK.values(**_set("updated_at"), preview=_FIRST_PREVIEW))
    switch_session = _on_first_use(lambda _: _THIS_SESSION.values(_set("switched_to")))
    rename_session = _on_first_use(lambda _: _THIS_SESSION.values(_set(*_TITLE)))
    name_session = _on_first_use(lambda _: _THIS_SESSION.where(sessions.c.title.is_(None)).values(_set(*_TITLE)))
    set_up_session = _on_first_use(lambda _: _THIS_SESSION.values(_set("agent", "setup")))
    clear_session = _on_first_use(lambda _: _AT_LATEST_TASK.values(**_set("cleared_seq"), preview=null()))
    add_event = _on_first_use(lambda _: insert(events))
    open_task = _on_first_use(lambda self: self._upsert(tasks, _NEW_TASK, "status"))
    take_task = _on_first_use(lambda _: _THIS_TASK.values(_set("owner", "epoch")))
    add_usage = _on_first_use(lambda _: _THIS_TASK.values(_sums(tasks, lambda name: bindparam(f"more_{name}"))))
    finish_task = _on_first_use(
        lambda _: _THIS_TASK.values(
            **_set("status", "last_seq", "seconds"), owner=null(), calls=CALLS_OF_TASK.scalar_subquery()
        )
    )
    add_to_totals = _on_first_use(lambda _: _add_to_totals())
    sum_totals = _on_first_use(lambda _: _sum_totals())
    release_tasks = _on_first_use(lambda _: _RELEASE.where(tasks.c.last_seq.is_(None)))
    release_session = _on_first_use(lambda _: _RELEASE.where(tasks.c.root_id == _ROOT))
    claim_task = _on_first_use(lambda _: _THIS_TASK.where(tasks.c.owner == bindparam("was")).values(_set("owner")))
    place = _on_first_use(_place)
    set_call = _on_first_use(lambda self: self._upsert(calls, _CALL, "status", "seq", "expires_at"))
    file_call = _on_first_use(lambda _: _file_call())
    set_text = _on_first_use(_set_text)
    clear_texts = _on_first_use(
        lambda _: delete(texts).where(texts.c.root_id == _ROOT, texts.c.seq > literal_column("0"))
    )
    lock_unindexed = _on_first_use(lambda _: _lock_unindexed())
    mark_indexed = _on_first_use(lambda _: _ITS_TEXTS.where(texts.c.seq == bindparam("at")).values(is_indexed=true()))
    mark_unindexed = _on_first_use(lambda _: _ITS_TEXTS.values(is_indexed=false()))
    last_filter = _on_first_use(lambda _: select(func.max(_FILTERS.c.id)).where(_FILTERS.c.id.between(_LOW, _HIGH)))
    add_filter = _on_first_use(lambda _: insert(_FILTERS))
    list_filters = _on_first_use(lambda _: select(_FILTERS.c.id).where(_FILTERS.c.root_id == _ROOT))
    delete_filters = _on_first_use(lambda _: delete(_FILTERS).where(_FILTERS.c.root_id == _ROOT))
    lock_slices = _on_first_use(
        lambda _: select(_SLICES).where(_SLICES.c.id.between(_LOW, _HIGH)).order_by(_SLICES.c.id).with_for_update()
    )
    set_slice = _on_first_use(lambda self: self._upsert(_SLICES, ("id", "bits"), "bits"))
    delete_slice = _on_first_use(lambda _: delete(_SLICES).where(_SLICES.c.id == bindparam("id")))
    add_receipt = _on_first_use(lambda self: self.insert(schema.receipts).on_conflict_do_nothing())
    attach = _on_first_use(lambda self: self.insert(schema.attachments).on_conflict_do_nothing())
    spend = _on_first_use(_spend)
    add_completion = _on_first_use(lambda self: self.insert(schema.completions).on_conflict_do_nothing())
    mark_answered = _on_first_use(
        lambda _: update(schema.completions).where(schema.completions.c.root_id == _ROOT).values(_set("answer_digest"))
    )
    add_record = _on_first_use(lambda self: self.insert(schema.records).on_conflict_do_nothing())
    add_audit_entry = _on_first_use(lambda self: insert(schema.audit))
    add_use = _on_first_use(lambda self: self.insert(shared_value_uses).on_conflict_do_nothing())
    add_value = _on_first_use(_add_value)
    list_uses = _on_first_use(lambda _: select(_USES.digest, _USES.first).where(_USES.root_id == _ROOT))
    delete_uses = _on_first_use(lambda _: delete(shared_value_uses).where(_USES.root_id == _ROOT))
    lock_value = _on_first_use(lambda _: select(shared_values.c.digest).where(_THIS_VALUE).with_for_update())
    parent_if_unused = _on_first_use(_parent_if_unused)
    delete_value = _on_first_use(lambda _: delete(shared_values).where(_THIS_VALUE))

    @cached_property
    def delete_tree(self) -> list[str]:
        """Delete a session. Its own row goes first, whose lock keeps any append from coming between the rest."""
        holders = [sessions.c.id, *(table.c.root_id for table in _OF_A_SESSION), schema.documents.c.holder]
        return [str(delete(holder.table).where(holder == _ROOT).compile(dialect=self.dialect)) for holder in holders]
