"""A cluster's record of which node may take a session's tasks. Temporal decides that; these rows fence it."""

from typing import Literal

from sqlalchemy import Connection, exists, select

from retinue.core.ids import now
from retinue.store.owners import UNPLACED
from retinue.store.schema import calls, placements, sessions, tasks

Claim = Literal["stale", "fresh", "owned"]
"""A later placement has been made; the task had never run, and is now the caller's; or it has had an owner."""


def neglected(connection: Connection, is_thorough: bool) -> dict[str, int]:
    """The log's end of each session whose wake-up may have been lost.

    With `is_thorough`, also those that only a workflow would move on, in case Temporal has lost that.
    """
    is_behind = (tasks.c.owner == UNPLACED) | placements.c.root_id.is_(None)
    is_behind |= placements.c.rested_seq < sessions.c.last_seq
    if is_thorough:
        is_overdue = exists().where(calls.c.root_id == tasks.c.root_id, calls.c.expires_at < now().timestamp())
        is_behind |= placements.c.rested_seq.is_(None) | is_overdue
    query = (
        select(sessions.c.id, sessions.c.last_seq)
        .join_from(tasks, sessions, sessions.c.id == tasks.c.root_id)
        .outerjoin(placements, placements.c.root_id == tasks.c.root_id)
        .where(tasks.c.last_seq.is_(None), tasks.c.origin.is_not(None), is_behind)
    )
    return {row.id: row.last_seq for row in connection.execute(query)}
