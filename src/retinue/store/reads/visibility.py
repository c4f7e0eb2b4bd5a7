"""Which sessions a user can see, as conditions on the table of sessions."""

from sqlalchemy import ColumnElement, Select, exists, or_, select

from retinue.core.types.api import OWNER
from retinue.store.schema import sessions, shares

EVERYONE = "*"


def ways_to_own(user: str) -> list[ColumnElement[bool]]:
    """Return the conditions under which a user owns a session. Each has an index of its own."""
    return [sessions.c.user_name == user, *([sessions.c.user_name.is_(None)] if user == OWNER else [])]


def owned_by(user: str) -> ColumnElement[bool]:
    return or_(*ways_to_own(user))


def among_shares_of(user: str) -> ColumnElement[bool]:
    """The condition that a session is shared with a user. It suits a listing, since it starts from the shares."""
    return sessions.c.id.in_(select(shares.c.root_id).where(shares.c.user_name.in_([user, EVERYONE])))


def shared_with(user: str) -> ColumnElement[bool]:
    return exists().where(shares.c.root_id == sessions.c.id, shares.c.user_name.in_([user, EVERYONE]))


def visible_to(user: str) -> Select[str]:
    """Select the ids of the sessions that a user owns or that are shared with them."""
    return select(sessions.c.id).where(owned_by(user) | shared_with(user))
