"""The notes that agents keep about the caller. Nobody else can reach them, not even an admin."""

from typing import Annotated

from fastapi import Query

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.core.types.sdk import Note, Page
from retinue.memory.user_notes import UserNotes
from retinue.service.definitions.spec import StrictModel

routes = Routes("/api/memory", "Memory")
EndUser = Annotated[
    str | None, Query(description="One of the caller's end users, in place of the caller. `*` is all of them too.")
]


class NoteText(StrictModel):
    text: str
    """Up to 500 characters. It is stored on one line."""


class NewNote(NoteText):
    end_user: str | None = None
    """Whom it is about, if not the caller."""


def _notes(request: ApiRequest) -> UserNotes:
    return UserNotes(request.services.catalog.toolsets.open_store, request.user_name)


@routes.get("", scope="read")
async def list_notes(
    request: ApiRequest, end_user: EndUser = None, limit: Limit = 1000, cursor: Cursor = None
) -> Page[Note]:
    """List the notes that agents keep about the caller, oldest first."""
    return await _notes(request).page(end_user, limit=limit, cursor=cursor)


@routes.post("", scope="run", status=201, keyed=True)
async def add_note(request: ApiRequest, body: NewNote) -> Note:
    """Add a note. If one has the same text, that one is returned."""
    return await _notes(request).add(body.text, body.end_user, key=await request.request_id())


@routes.delete("", scope=("run", "account"), status=204)
async def clear_notes(request: ApiRequest, end_user: EndUser = None) -> None:
    """Delete all the notes about the caller."""
    await _notes(request).clear(end_user)


@routes.put("/{note_id}", scope=("run", "account"))
async def change_note(request: ApiRequest, note_id: str, body: NoteText) -> Note:
    """Replace a note's text."""
    return await _notes(request).update(note_id, body.text)


@routes.delete("/{note_id}", scope=("run", "account"), status=204)
async def delete_note(request: ApiRequest, note_id: str) -> None:
    """Delete a note, and erase it from the database."""
    await _notes(request).delete(note_id)
