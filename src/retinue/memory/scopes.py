"""Whose notes a session has. That is decided when the session is made, and stored as its `notes_of`."""

from retinue.core.errors import UsageError
from retinue.core.types.api import OWNER
from retinue.store import notes
from retinue.store.notes import Scope
from retinue.store.store import Store

EVERY_END_USER = "*"
_NAME_CHARS = 200


def notes_of(memory: bool | str | None) -> str | None:
    """Turn a session's `memory` option into its column: None for no notes, empty for the user's own, or an end user."""
    if memory is None or isinstance(memory, bool):
        return "" if memory else None
    return checked_end_user(memory, "memory")


def is_end_user(name: object) -> bool:
    is_text = isinstance(name, str) and name.isprintable() and len(name) <= _NAME_CHARS
    return is_text and str(name).strip() not in ("", EVERY_END_USER)


def checked_end_user(name: str, field: str = "end_user") -> str:
    """Refuse an odd name and never mend it, since two people's names could then become one."""
    if not is_end_user(name):
        raise UsageError(
            f"{field}: an end user's name is text of 1 to {_NAME_CHARS} printable characters, other than *. "
            f"{name!r:.80} is not."
        )
    return name


async def scope_of(store: Store, session_id: str, agent: str) -> Scope | None:
    """The notes that an agent has in a session, or None if the session has no memory."""
    row = await store.row(notes.holder_of(session_id))
    return None if row is None or row.notes_of is None else Scope(row.user_name or OWNER, row.notes_of, agent)
