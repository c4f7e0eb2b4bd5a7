"""Reading and writing one user's notes. The SDK, the routes and the tools all come here."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from retinue.core import limits
from retinue.core.errors import Conflict, NotFound, UsageError
from retinue.core.ids import keyed_id, now
from retinue.core.pagination import bad_cursor, cut, every_item
from retinue.core.types.sdk import Note, Page
from retinue.memory.scopes import EVERY_END_USER, checked_end_user
from retinue.store import notes
from retinue.store.notes import Scope
from retinue.store.rows import label
from retinue.store.store import Store

OpenStore = Callable[[], Awaitable[Store]]
_FULL = (
    f"The memory is full: it holds {limits.NOTES} notes, with {limits.ALL_NOTES_CHARS:,} characters in all. "
    "Delete or shorten some notes first."
)


class UserNotes:
    """The `Memory` of one user, in the database."""

    def __init__(self, open_store: OpenStore, user: str) -> None:
        self._open_store = open_store
        self._user = user

    async def all(self, end_user: str | None = None) -> list[Note]:
        return [note async for note in every_item(partial(self.page, end_user))]

    async def page(self, end_user: str | None, *, limit: int, cursor: str | None) -> Page[Note]:
        rows = await (await self._open_store()).rows(
            notes.page(self._user, _chosen(end_user), _place_in(cursor), limit + 1)
        )
        page = cut(rows, limit, lambda row: f"{row.created_at!r} {row.id}")
        return Page([_note_of(row) for row in page.items], page.next)

    async def in_scope(self, scope: Scope) -> list[Note]:
        return [_note_of(row) for row in await (await self._open_store()).rows(notes.in_scope(scope))]

    async def add(self, text: str, end_user: str | None = None, *, key: str | None = None) -> Note:
        return await self.add_to(Scope(self._user, "" if end_user is None else checked_end_user(end_user)), text, key)

    async def add_to(self, scope: Scope, text: str, key: str | None) -> Note:
        """Add a note. If one was added with this `key` or has this text, that one is returned instead."""
        store, text = await self._open_store(), checked_text(text)
        note_id = _new_id(scope, key)
        await store.change(notes.add(store, scope, note_id, text, now().timestamp()), topic=None)
        row = await store.row(notes.one(self._user, note_id)) or await store.row(notes.with_text(scope, text))
        if row is None:
            raise Conflict(_FULL)
        return _note_of(row)

    async def update(self, note_id: str, text: str) -> Note:
        store, text, row = await self._open_store(), checked_text(text), await self._row(note_id)
        change = notes.change(Scope(self._user, row.end_user, row.agent), row.id, text, now().timestamp())
        has_room = await store.change(change, scrub=True, topic=None) == [1]
        row = await self._row(note_id)
        if not has_room:
            raise Conflict(_FULL)
        return _note_of(row)

    async def delete(self, note_id: str) -> None:
        if await (await self._open_store()).change(notes.remove(self._user, note_id), scrub=True, topic=None) == [0]:
            raise _no_note(note_id)

    async def clear(self, end_user: str | None = None) -> None:
        await (await self._open_store()).change(notes.remove_all(self._user, _chosen(end_user)), scrub=True, topic=None)

    async def _row(self, note_id: str) -> Any:
        if (row := await (await self._open_store()).row(notes.one(self._user, note_id))) is None:
            raise _no_note(note_id)
        return row


def checked_text(text: str) -> str:
    """A note's text as it is stored: on one line, without control characters."""
    if not (isinstance(text, str) and 0 < len(line := label(text).strip()) <= limits.NOTE_CHARS):
        raise UsageError(f"A note must be text of 1 to {limits.NOTE_CHARS} characters.")
    return line


def _no_note(note_id: str) -> NotFound:
    return NotFound(f"There is no note {note_id!r:.100}.")


def _new_id(scope: Scope, key: str | None) -> str:
    """Make a short id, since each is in the prompt and the model has to copy it."""
    return f"note_{keyed_id('note', ascii(scope), key)[-12:]}"


def _chosen(end_user: str | None) -> str | None:
    return "" if end_user is None else None if end_user == EVERY_END_USER else checked_end_user(end_user)


def _place_in(cursor: str | None) -> tuple[float, str]:
    time, _, note_id = (cursor or "0").partition(" ")
    try:
        return float(time), note_id
    except ValueError:
        raise bad_cursor(cursor or "") from None


def _note_of(row: Any) -> Note:
    return Note(
        id=row.id,
        text=row.text,
        end_user=row.end_user or None,
        agent=row.agent or None,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
    )
