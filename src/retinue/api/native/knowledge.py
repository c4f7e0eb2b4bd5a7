"""Knowledge bases: making them, filling them, searching them, and opening what an answer cites."""

from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from fastapi import Query, UploadFile
from starlette.responses import Response

from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.api.native.media import FORM_BYTES, attachment, read_upload
from retinue.core.errors import NotFound
from retinue.core.events import ToolResult
from retinue.core.types.sdk import Page
from retinue.documents.reader import FILE_BYTES
from retinue.knowledge.types import DocumentInfo, Hit, KnowledgeInfo, SearchResults
from retinue.service.definitions.spec import Name, StrictModel

if TYPE_CHECKING:
    from retinue.service.knowledge.access import UserKnowledge

routes = Routes("/api", "Knowledge")
Neighbours = Annotated[int, Query(ge=0, le=10)]


class KnowledgeChanges(StrictModel):
    description: str | None = None
    """What is in it. The model reads this to know when to search."""
    sources: list[str | dict[str, Any]] | None = None
    """Web addresses, and entries with a `toolkit`. Only the operator's files can name a folder."""
    embedding_model: Name | None = None
    """Null is the server's, and `none` searches by keywords alone."""
    reranker_model: Name | None = None
    language: Name | None = None
    sync_every: Name | None = None
    is_private: bool = True
    """Only its owner can search it. An admin's that is not private is granted like any toolset."""

    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"name", "is_private"})


class NewKnowledge(KnowledgeChanges):
    name: Name
    """Agents list it in their `tools` by this name."""


class SyncRequest(StrictModel):
    prune: bool = False
    """Believe a source that lists nothing, and remove its documents."""


def _knowledge(request: ApiRequest) -> "UserKnowledge":
    from retinue.service.knowledge.access import UserKnowledge  # slow to import

    return UserKnowledge(request.services.resources, request.caller, request.key)


@routes.get("/knowledge", scope="read")
async def list_bases(request: ApiRequest) -> Page[KnowledgeInfo]:
    """List the caller's own knowledge bases, and those that they have been granted."""
    return Page(await _knowledge(request).all(), None)


@routes.post("/knowledge", scope="agents", status=201, keyed=True)
async def create_base(request: ApiRequest, body: NewKnowledge) -> KnowledgeInfo:
    """Make a knowledge base, and start its first sync."""
    return await _knowledge(request).create(body.name, body.settings(), is_private=body.is_private)


@routes.get("/knowledge/{name}", scope="read")
async def read_base(request: ApiRequest, name: str) -> KnowledgeInfo:
    """Say what a base holds, and how its sync stands."""
    return await _knowledge(request).info(name)


@routes.patch("/knowledge/{name}", scope="agents")
async def change_base(request: ApiRequest, name: str, body: KnowledgeChanges) -> KnowledgeInfo:
    """Replace the given settings of a base that was made here, and sync it."""
    is_private = body.is_private if "is_private" in body.model_fields_set else None
    return await _knowledge(request).update(name, body.settings(), is_private)


@routes.delete("/knowledge/{name}", scope="agents", status=204)
async def delete_base(request: ApiRequest, name: str) -> None:
    """Delete a base that was made here, with its uploads and its grants."""
    if await _knowledge(request).delete(name):
        await request.services.toolkit_grants.revoke(name, request.actor)


@routes.post("/knowledge/{name}/sync", scope="agents", status=202)
async def sync_base(request: ApiRequest, name: str, body: SyncRequest | None = None) -> KnowledgeInfo:
    """Have a base brought up to date. Its `status` is `queued` or `syncing` until that has ended."""
    await (await _knowledge(request).to_change(name)).request_sync(prune=bool(body and body.prune))
    return await _knowledge(request).info(name)


@routes.get("/knowledge/{name}/search", scope="run")
async def search_base(request: ApiRequest, name: str, q: str, limit: int = 10) -> SearchResults:
    """Find the passages that best answer `q`, best first."""
    hits, warnings = await (await _knowledge(request).to_search(name)).find(q, limit, payer=request.user_name)
    return SearchResults(items=hits, warnings=warnings)


@routes.get("/knowledge/{name}/passages/{passage_id}", scope="read")
async def read_passages(
    request: ApiRequest, name: str, passage_id: str, before: Neighbours = 1, after: Neighbours = 1
) -> Page[Hit]:
    """Read a passage with its neighbours."""
    return Page(await (await _knowledge(request).to_search(name)).read(passage_id, before, after), None)


@routes.get("/knowledge/{name}/documents", scope="read")
async def list_documents(
    request: ApiRequest, name: str, failed: bool = False, q: str = "", limit: Limit = 100, cursor: Cursor = None
) -> Page[DocumentInfo]:
    """List a base's documents by their source: those whose source has `q`, or only those that `failed`."""
    base = await _knowledge(request).to_search(name)
    return await base.documents(failed=failed, search=q, limit=limit, cursor=cursor)


@routes.post("/knowledge/{name}/documents", scope="agents", status=202, most_bytes=FILE_BYTES + FORM_BYTES)
async def upload_document(request: ApiRequest, name: str, file: UploadFile) -> dict[str, Any]:
    """Add a file, in place of any with its name, which may have folders. It is read by the sync that this starts."""
    await _knowledge(request).upload(name, file.filename or "", await read_upload(file, FILE_BYTES))
    return {}


@routes.delete("/knowledge/{name}/documents/{document_id}", scope="agents", status=204)
async def delete_document(request: ApiRequest, name: str, document_id: str) -> None:
    """Delete an uploaded file."""
    await (await _knowledge(request).to_change(name)).remove(document_id)


@routes.get("/knowledge/{name}/documents/{document_id}/file", scope="read", media_type="*/*")
async def open_document(request: ApiRequest, name: str, document_id: str) -> Response:
    """Get a document that is an upload or a folder's file. A PDF opens in the browser, at `#page=N`."""
    return _opened(*await (await _knowledge(request).to_search(name)).file(document_id))


@routes.get("/sessions/{session_id}/citations/{passage_id}/file", scope="read", media_type="*/*")
async def open_cited_document(request: ApiRequest, session_id: str, passage_id: str) -> Response:
    """Get the document of a passage that a session has retrieved. Anyone but its user needs the base itself."""
    session = await request.sessions.read(session_id)
    cited, retrieved_at = None, None
    for event in await session.events(0, None):
        # In a branch of someone else's session, only the answers name the document.
        is_result = isinstance(event, ToolResult)
        for each in getattr(event, "passages" if is_result else "citations", ()):
            if each.id == passage_id and each.knowledge and each.document_id:
                cited, retrieved_at = each, event.time if is_result else retrieved_at
    if cited is None:
        raise NotFound(f"Session {session_id} has retrieved no passage {passage_id!r:.40} of a file.")
    if (await session.info()).user != request.user_name:
        retrieved_at = None
    return _opened(*await _knowledge(request).cited_file(cited.knowledge, cited.document_id, retrieved_at))


def _opened(name: str, data: bytes) -> Response:
    if not data.startswith(b"%PDF-"):
        return attachment(name, data, "application/octet-stream")
    # A browser's viewer refuses a sandboxed PDF. It runs none of the file's scripts in our origin.
    disposition = f"inline; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {**PRIVATE_HEADERS, "Content-Disposition": disposition}, "application/pdf")
