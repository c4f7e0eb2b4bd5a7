"""`Client.knowledge`: one of a server's knowledge bases, with the methods that it has in a program."""

import logging
from collections.abc import Awaitable, Callable
from os import PathLike
from typing import Any

from retinue.client.connection import SLOW_ROUTE_SECONDS, Connection, converted, segment
from retinue.core.errors import NotFound
from retinue.core.pagination import every_item
from retinue.core.types.sdk import Page
from retinue.knowledge.types import DocumentInfo, Hit, KnowledgeInfo, SearchResults, SyncReport

logger = logging.getLogger("retinue")
File = str | PathLike[str] | bytes
_POLL_SECONDS = 0.25


class RemoteKnowledge:
    """A server's knowledge base. See docs/guides/knowledge/knowledge.md."""

    def __init__(
        self, connection: Connection, name: str, post_file: Callable[[str, File, str | None], Awaitable[Any]]
    ) -> None:
        self.name = name
        self._connection = connection
        self._path = f"/api/knowledge/{segment(name)}"
        self._post_file = post_file

    async def search(self, query: str, limit: int = 10) -> list[Hit]:
        """Find the passages that best answer a query, best first."""
        wanted = {"q": query, "limit": limit}
        answer = await self._connection.json("GET", f"{self._path}/search", query=wanted, slowness=SLOW_ROUTE_SECONDS)
        for warning in (results := converted(answer, SearchResults)).warnings:
            logger.warning("%s: %s", self.name, warning)
        return results.items

    async def read(self, passage_id: str, before: int = 1, after: int = 1) -> list[Hit]:
        """Read a passage, with up to ten of its neighbours on each side."""
        path = f"{self._path}/passages/{segment(passage_id)}"
        return (await self._connection.get(Page[Hit], path, before=before, after=after)).items

    async def sync(
        self, *, prune: bool = False, on_progress: Callable[[SyncReport], None] | None = None
    ) -> KnowledgeInfo:
        """Have the server bring it up to date, and wait for that. With `prune`, believe a source that lists nothing."""
        info = converted(await self._connection.json("POST", f"{self._path}/sync", {"prune": prune}), KnowledgeInfo)
        while info.status in ("queued", "syncing", "interrupted"):
            if on_progress and info.status == "syncing":
                on_progress(info.sync)
            await self._connection.pause(_POLL_SECONDS)
            info = await self.info()
        return info

    async def info(self) -> KnowledgeInfo:
        """Say what it holds, and how its sync stands."""
        return await self._connection.get(KnowledgeInfo, self._path)

    async def documents(
        self, *, failed: bool = False, search: str = "", limit: int = 100, cursor: str | None = None
    ) -> Page[DocumentInfo]:
        """List its documents by their source, or only those that `failed`, each with the reason."""
        wanted: dict[str, Any] = {"failed": failed, "q": search, "limit": limit, "cursor": cursor}
        return await self._connection.get(Page[DocumentInfo], f"{self._path}/documents", **wanted)

    async def upload(self, file: File, name: str | None = None) -> None:
        """Store a file in it, in place of any with that name. The server then reads it."""
        await self._post_file(f"{self._path}/documents", file, name)

    async def remove(self, document: str) -> None:
        """Delete an uploaded file, by its name or its document's id."""
        if not document.startswith("doc_"):
            listed = every_item(lambda **page: self.documents(search=document, **page))
            named = [each.id async for each in listed if each.is_upload and each.source == document]
            if not named:
                raise NotFound(f"{self.name} has no uploaded file {document!r:.200}. Remove any other at its source.")
            document = named[0]
        await self._connection.json("DELETE", f"{self._path}/documents/{segment(document)}")

    async def update(self, **settings: Any) -> KnowledgeInfo:
        """Replace these settings of a base that was made through the API, or its `is_private`."""
        return converted(await self._connection.json("PATCH", self._path, settings), KnowledgeInfo)

    async def delete(self) -> None:
        """Delete a base that was made through the API, with its uploads."""
        await self._connection.json("DELETE", self._path)
