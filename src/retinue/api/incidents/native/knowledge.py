"""The knowledge base, and what agents remember and ask each other."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from retinue.api.common.request import ApiRequest
from retinue.api.incidents.native.common import NonBlankText, Title, act_once, actor_of, db_of, operator_routes
from retinue.api.native.common import Cursor, Limit
from retinue.config.sections.incidents import Selectors
from retinue.core.types.sdk import Page
from retinue.incidents import views
from retinue.incidents.agents.tokens import Moment
from retinue.incidents.chat import knowledge
from retinue.incidents.common.fields import Fields
from retinue.incidents.db.records import AgentMemory, KnowledgeNote, NoteKind, PeerAsk
from retinue.incidents.db.transaction import ReadTx, WriteTx, given
from retinue.service.definitions.spec import Changes, Name, StrictModel

routes = operator_routes()
Search = Annotated[str, Query(max_length=1000)]


class NoteDraft(StrictModel):
    kind: NoteKind
    title: Title
    body_markdown: NonBlankText
    tags: Annotated[list[Name], Field(max_length=100)] = []  # noqa: RUF012 - pydantic copies it
    selectors: Selectors = []  # noqa: RUF012
    """An agent that gets an alert with these labels is told of the note."""
    expires_at: Moment | None = None


class NoteChanges(Changes):
    kind: NoteKind = "runbook"
    title: Title = "Note"
    body_markdown: NonBlankText = "Text"
    tags: Annotated[list[Name], Field(max_length=100)] = []  # noqa: RUF012 - pydantic copies it
    selectors: Selectors = []  # noqa: RUF012
    expires_at: Moment | None = None


@routes.get("/knowledge", scope="read")
async def list_knowledge(
    request: ApiRequest, search: Search = "", kind: NoteKind | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Page[KnowledgeNote]:
    """List the notes with every word of `search`, newest first, or if there are none, those with the most."""
    return await db_of(request).read(views.search_page, KnowledgeNote, search, limit, cursor, given(kind=kind))


@routes.post("/knowledge", scope="run", status=201, keyed=True)
async def create_knowledge(request: ApiRequest, body: NoteDraft) -> KnowledgeNote:
    """Add a note for people and agents, with the caller as its author."""
    return await act_once(request, knowledge.write_note, Fields(body.model_dump(mode="json")))


@routes.get("/knowledge/{note_id}", scope="read")
async def read_knowledge(request: ApiRequest, note_id: str) -> KnowledgeNote:
    """Read a note, whoever wrote it."""
    return await db_of(request).read(ReadTx.need, KnowledgeNote, note_id)


@routes.put("/knowledge/{note_id}", scope="run")
async def replace_knowledge(request: ApiRequest, note_id: str, body: NoteDraft) -> KnowledgeNote:
    """Replace a whole note. The caller becomes its author."""
    actor, fields = actor_of(request), Fields(body.model_dump(mode="json"))

    def replace(tx: WriteTx) -> KnowledgeNote:
        return knowledge.write_note(tx, actor, fields, tx.need(KnowledgeNote, note_id))

    return await db_of(request).write(replace)


@routes.patch("/knowledge/{note_id}", scope="run")
async def change_knowledge(request: ApiRequest, note_id: str, body: NoteChanges) -> KnowledgeNote:
    """Change the given fields of a note. The caller becomes its author."""
    changes = body.changes("json")
    return await db_of(request).write(knowledge.edit_note, actor_of(request), note_id, changes, body.expected)


@routes.delete("/knowledge/{note_id}", scope="run", status=204)
async def delete_knowledge(request: ApiRequest, note_id: str) -> None:
    """Delete a note for good, whoever wrote it."""
    await db_of(request).write(lambda tx: tx.remove(tx.need(KnowledgeNote, note_id)))


@routes.get("/memories", scope="read")
async def list_memories(
    request: ApiRequest, search: Search = "", limit: Limit = 50, cursor: Cursor = None
) -> Page[AgentMemory]:
    """List what agents have chosen to remember. `search` works as it does for notes."""
    return await db_of(request).read(views.search_page, AgentMemory, search, limit, cursor, {})


@routes.delete("/memories/{memory_id}", scope="run", status=204)
async def delete_memory(request: ApiRequest, memory_id: str) -> None:
    """Delete a memory for good, whichever agent's it is."""
    await db_of(request).write(lambda tx: tx.remove(tx.need(AgentMemory, memory_id)))


@routes.get("/peer-asks", scope="read")
async def list_peer_asks(request: ApiRequest, limit: Limit = 50, cursor: Cursor = None) -> Page[PeerAsk]:
    """List agents' questions to each other, newest first."""
    return await db_of(request).read(views.newest_page, PeerAsk, limit, cursor, {})
