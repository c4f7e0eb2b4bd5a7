"""Reads of the feedback on turns, and of the cases that are saved of them."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, select

from retinue.core.text import load_json
from retinue.core.types.api import OWNER
from retinue.core.types.sdk import Feedback, Rating
from retinue.store.reads.visibility import owned_by, shared_with
from retinue.store.rows import label
from retinue.store.schema import feedback, saved_cases, sessions, tasks


def of_turns(connection: Connection, root_id: str, task_ids: Collection[str] | None = None) -> dict[str, Feedback]:
    """By task, the feedback on these turns of a session, or on all."""
    query = select(feedback).where(feedback.c.root_id == root_id)
    query = query if task_ids is None else query.where(feedback.c.task_id.in_(task_ids))
    return {row.task_id: Feedback(row.rating, load_json(row.note)) for row in connection.execute(query)}


def rated_turns(connection: Connection, root_id: str, rating: Rating) -> list[str]:
    query = select(feedback.c.task_id).where(feedback.c.root_id == root_id, feedback.c.rating == rating)
    return list(connection.scalars(query))


def has_rating(rating: Rating) -> ColumnElement[bool]:
    """The condition that a session has a turn with this rating."""
    return exists().where(feedback.c.root_id == sessions.c.id, feedback.c.rating == rating)


def cases_for(user: str | None, agent: str | None) -> Select[*tuple[Any, ...]]:
    """The cases in the sessions that a user can read, or for None the owner's, each with its session's user."""
    query = select(saved_cases, sessions.c.user_name).join(sessions, sessions.c.id == saved_cases.c.root_id)
    query = query.where(owned_by(user) | shared_with(user) if user else owned_by(OWNER))
    turn = (tasks.c.root_id == saved_cases.c.root_id) & (tasks.c.id == saved_cases.c.task_id)
    query = query.join(tasks, turn).order_by(tasks.c.created_at)
    return query if agent is None else query.where(saved_cases.c.agent == label(agent))
