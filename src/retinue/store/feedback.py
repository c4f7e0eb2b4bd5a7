"""Statements that set and delete the feedback on a turn, and the case that is saved of it."""

from sqlalchemy import ClauseElement, Table, delete, literal, select

from retinue.core.json_text import JsonObject, to_stored
from retinue.core.types.sdk import Feedback
from retinue.store.rows import label
from retinue.store.schema import feedback, saved_cases, tasks
from retinue.store.store import Store


def rate(store: Store, root_id: str, task_id: str, given: Feedback | None) -> ClauseElement:
    """Set a turn's feedback, or with None delete it."""
    if given is None:
        return _remove(feedback, root_id, task_id)
    return _set(store, feedback, root_id, task_id, rating=given.rating, note=to_stored(given.note))


def save_case(store: Store, root_id: str, task_id: str, agent: str, name: str, expect: JsonObject) -> ClauseElement:
    values = {"agent": label(agent), "name": label(name), "expect": to_stored(expect)}
    return _set(store, saved_cases, root_id, task_id, **values)


def remove_case(root_id: str, task_id: str) -> ClauseElement:
    return _remove(saved_cases, root_id, task_id)


def _set(store: Store, table: Table, root_id: str, task_id: str, **values: str) -> ClauseElement:
    """Insert or replace a turn's row. It changes nothing if the session has no such turn."""
    turn = select(tasks.c.root_id, tasks.c.id, *map(literal, values.values()))
    turn = turn.where(tasks.c.root_id == root_id, tasks.c.session_id == root_id, tasks.c.id == label(task_id))
    row = store.insert(table).from_select(["root_id", "task_id", *values], turn)
    statement: ClauseElement = row.on_conflict_do_update(index_elements=table.primary_key, set_=values)
    return statement


def _remove(table: Table, root_id: str, task_id: str) -> ClauseElement:
    return delete(table).where(table.c.root_id == root_id, table.c.task_id == label(task_id))
