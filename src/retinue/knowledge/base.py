"""`KnowledgeBase`: one base, as a program, a command, a route or a tool uses it."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from retinue.config.sections.triggers import interval_of
from retinue.core.errors import NotFound, RetinueError, UsageError
from retinue.core.ids import keyed_id, now
from retinue.core.json_text import JsonObject
from retinue.core.pagination import cut
from retinue.core.text import load_json
from retinue.core.types.sdk import Page
from retinue.documents.reader import FILE_BYTES
from retinue.knowledge import configured
from retinue.knowledge.bases import Bases
from retinue.knowledge.indexing import update_index
from retinue.knowledge.reading import document_id
from retinue.knowledge.search import Search
from retinue.knowledge.settings import OFF, KnowledgeSettings
from retinue.knowledge.sources import TOO_LARGE, UPLOAD_PREFIX, UPLOADS, Folder, Uploads
from retinue.knowledge.sync import OnProgress, Plan, Sync
from retinue.knowledge.types import DocumentInfo, Hit, KnowledgeInfo, SyncReport
from retinue.store.knowledge import reads
from retinue.store.knowledge.rows import DocumentRow, Found
from retinue.store.knowledge.writes import BaseWriter
from retinue.store.rows import label
from retinue.toolkits.sources import Source

logger = logging.getLogger("retinue")
MOST_HITS = 200
QUERY_CHARS = 2000
_WAIT_SECONDS = 0.2


class KnowledgeBase:
    """A team's documents, to sync and to search. `Retinue.knowledge` gives one.

    See docs/guides/knowledge/knowledge.md.
    """

    def __init__(
        self,
        bases: Bases,
        name: str,
        settings: KnowledgeSettings,
        *,
        base_id: str | None = None,
        owner: str | None = None,
    ) -> None:
        self.id = base_id or keyed_id("kb", "file", name)
        self.name = name
        self.settings = settings
        self.owner = owner
        self._bases = bases
        self._is_stored_apart = base_id is not None

    async def search(self, query: str, limit: int = 10) -> list[Hit]:
        """Find the passages that best answer a query, best first."""
        hits, warnings = await self.find(query, limit)
        for warning in warnings:
            logger.warning("%s: %s", self.name, warning)
        return hits

    async def find(
        self, query: str, limit: int, *, where: Callable[[JsonObject], bool] | None = None, payer: str | None = None
    ) -> tuple[list[Hit], list[str]]:
        """Search, among the documents whose metadata passes `where`. Also returns what went wrong with a model."""
        if not (isinstance(query, str) and query.strip() and len(query) <= QUERY_CHARS):
            raise UsageError(f"A query must be text of 1 to {QUERY_CHARS:,} characters.")
        if not 1 <= limit <= MOST_HITS:
            raise UsageError(f"limit must be from 1 to {MOST_HITS}, not {limit}.")
        store, reader = (await self._bases.open())[0], self._bases.reader(self.id)
        row = await self._row()
        if row is None or not row.revision:
            return [], []
        state = await asyncio.to_thread(reader.state)
        if state is None or state.revision != row.revision:
            await update_index(store, self.id, self._bases.index_path(self.id), waits=state is None)
            if (state := await asyncio.to_thread(reader.state)) is None:
                return [], []
        post = partial(self._bases.post, payer or self.owner)
        search = Search(
            reader,
            state,
            lambda ids: store.read(reads.passages_by_id, self.id, ids),
            post,
            self.model("reranker_model"),
        )
        hits = [self._hit(found, score) for found, score in await search.run(query, limit, where)]
        return hits, [*map(self._bases.mask, search.warnings)]

    async def read(self, passage_id: str, before: int = 1, after: int = 1) -> list[Hit]:
        """Read a passage, with up to ten of its neighbours on each side."""
        before, after = (max(0, min(each, 10)) for each in (before, after))
        found = await (await self._bases.open())[0].read(reads.around, self.id, passage_id, before, after)
        if not found:
            raise NotFound(
                f"{self.name} has no passage {passage_id!r:.40}. Its document may have changed: search again."
            )
        return [self._hit(each, 0) for each in found]

    async def sync(self, *, prune: bool = False, on_progress: OnProgress | None = None) -> KnowledgeInfo:
        """Bring it up to date, after any sync that is under way. With `prune`, believe a source that lists nothing."""
        await self.sync_from(None, prune=prune, on_progress=on_progress)
        return await self.info()

    async def sync_from(
        self, sources: Mapping[str, Source] | None, *, prune: bool = False, on_progress: OnProgress | None = None
    ) -> None:
        """Sync with these sources, by their ids, in place of those in its settings."""
        while not await self.try_sync(sources, prune=prune, on_progress=on_progress):
            if on_progress:
                on_progress(_report_in(await self._row()))
            await asyncio.sleep(_WAIT_SECONDS)

    async def try_sync(
        self, sources: Mapping[str, Source] | None = None, *, prune: bool = False, on_progress: OnProgress | None = None
    ) -> bool:
        """Sync it, unless another sync is under way."""
        syncs = self._bases.syncs
        if self.id in syncs:
            return False
        job = syncs[self.id] = asyncio.create_task(self._sync(sources, prune, on_progress or (lambda report: None)))
        job.add_done_callback(lambda _: syncs.pop(self.id))
        return await job

    async def _sync(self, sources: Mapping[str, Source] | None, prune: bool, on_progress: OnProgress) -> bool:
        (store, owners), writer = await self._bases.open(), await self._writer()
        row = await self._row()
        holder, prune = row.syncing, prune or row.request == "prune"
        if (holder not in (None, owners.me) and await owners.lives(holder)) or not await writer.claim(holder):
            return False
        if sources is None:
            sources = await configured.sources_of(self._bases, self.settings, self.owner) | {
                UPLOADS: Uploads(store, self.id)
            }
        model, language = self.model("embedding_model"), self.settings.language
        plan = Plan(base_id=self.id, sources=sources, language=language, model=model, prunes=prune)
        sync = Sync(plan, store, writer, partial(self._bases.post, self.owner), self._bases.mask, on_progress)
        try:
            await sync.run(partial(update_index, store, self.id, self._bases.index_path(self.id), waits=True))
            sync.report = replace(sync.report, stage=None, finished_at=now())
        except Exception as error:
            problems = [*sync.report.problems, self._bases.mask(str(error))]
            sync.report = replace(sync.report, stage=None, finished_at=now(), problems=problems)
            raise
        finally:
            with suppress(RetinueError):  # then it counts as interrupted
                await writer.release(sync.report.to_dict() | {"settings": self.settings_digest})
        return True

    async def request_sync(self, *, prune: bool = False) -> None:
        """Ask a server to sync it soon."""
        await (await self._writer()).request_sync(prune=prune)
        self._wake_server()

    def due_at(self, row: Any) -> datetime | None:
        """When its next sync should begin, given its row."""
        report, every = _report_in(row), self.settings.sync_every
        if row is None or row.request or report.finished_at is None:
            return datetime.fromtimestamp(0, UTC)
        return None if every == "never" else report.finished_at + interval_of(every)

    @property
    def settings_digest(self) -> str:
        """A text that changes with the settings that decide what it holds."""
        deciding = [self.settings.sources, self.settings.language, self.model("embedding_model")]
        return sha256(ascii(deciding).encode()).hexdigest()[:32]

    def is_edited(self, row: Any) -> bool:
        """Whether its last sync had other settings, given its row."""
        return row is not None and load_json(row.report).get("settings") != self.settings_digest

    async def is_due(self) -> bool:
        time = self.due_at(row := await self._row())
        return self.is_edited(row) or (time is not None and time <= now())

    async def info(self) -> KnowledgeInfo:
        """Say what it holds, and how its sync stands."""
        (store, owners), row = await self._bases.open(), await self._row()
        documents, unread, passages = await store.read(reads.totals, self.id)
        report, is_syncing = _report_in(row), self.id in self._bases.syncs
        status: Any = "interrupted" if report.stage else "failed" if report.problems else "ready"
        if is_syncing or (row and row.syncing not in (None, owners.me) and await owners.lives(row.syncing)):
            status = "syncing"
        elif row and row.request:
            status = "queued"
        return KnowledgeInfo(
            name=self.name,
            description=self.settings.description,
            owner=self.owner,
            is_private=bool(row and row.is_private),
            settings=configured.shown(self.settings, self._bases.mask),
            sources=[self._bases.mask(configured.in_words(each)) for each in self.settings.sources],
            status="new" if status == "ready" and report.started_at is None else status,
            documents=documents,
            unread=unread,
            passages=passages,
            embedding_model=row and row.model,
            sync=report,
        )

    async def documents(
        self, *, failed: bool = False, search: str = "", limit: int = 100, cursor: str | None = None
    ) -> Page[DocumentInfo]:
        """List its documents by their source, or only those that `failed`, each with the reason."""
        store = (await self._bases.open())[0]
        rows = await store.read(reads.document_page, self.id, limit + 1, cursor, search, only_failed=failed)
        return cut([*map(_document_info, rows)], limit, lambda document: document.id)

    async def upload(self, file: str | PathLike[str] | bytes, name: str | None = None) -> None:
        """Store a file in it, in place of any with that name. The next sync reads it."""
        if not isinstance(file, bytes):
            name, file = name or Path(file).name, await asyncio.to_thread(Path(file).read_bytes)
        name = "/".join(part for part in label(name or "").replace("\\", "/").split("/") if part not in ("", ".", ".."))
        if not 0 < len(name) <= 500:
            raise UsageError("A file needs a name of 1 to 500 characters.")
        if len(file) > FILE_BYTES:
            raise UsageError(f"{name} can't be stored: {TOO_LARGE}.")
        if not await (await self._writer()).put_file(name, sha256(file).hexdigest(), file):
            raise self._deleted()
        self._wake_server()

    async def remove(self, document: str) -> None:
        """Delete an uploaded file, by its name or its document's id."""
        store = (await self._bases.open())[0]
        names = {
            document_id(self.id, UPLOAD_PREFIX + name): name for name, _ in await store.read(reads.uploads, self.id)
        }
        key = (
            document
            if document in names
            else document_id(self.id, UPLOAD_PREFIX + document.removeprefix(UPLOAD_PREFIX))
        )
        if key not in names:
            raise NotFound(f"{self.name} has no uploaded file {document!r:.200}. Remove any other at its source.")
        await (await self._writer()).remove_file(names[key], key)
        await update_index(store, self.id, self._bases.index_path(self.id), waits=True)
        self._wake_server()

    async def file(self, document: str, *, unchanged_since: datetime | None = None) -> tuple[str, bytes]:
        """The name and bytes of a document that is an upload, or lies in one of its folders."""
        store = (await self._bases.open())[0]
        for row in await store.read(reads.documents_by_id, self.id, [document]):
            if unchanged_since and row.read_at > unchanged_since.timestamp():
                raise NotFound("That file has changed since it was cited. Ask again to open it.")
            source = (await configured.sources_of(self._bases, self.settings, self.owner, row.source_id)).get(
                row.source_id
            )
            with suppress(OSError, RetinueError):
                if row.source_id == UPLOADS:
                    return row.about.title, await Uploads(store, self.id).read(
                        row.about.source.removeprefix(UPLOAD_PREFIX)
                    )
                if isinstance(source, Folder):
                    return row.about.title, await asyncio.to_thread(source.read, row.about.source)
        raise NotFound(f"{self.name} no longer has that file.")

    async def delete(self) -> None:
        """Delete its uploads, text and vectors. Its other sources are not touched."""
        if sync := self._bases.syncs.get(self.id):
            sync.cancel()
            await asyncio.wait([sync])
        store, owners = await self._bases.open()
        await BaseWriter(store, self.id, owners.me).delete()
        self._bases.remove_index(self.id)

    async def _row(self) -> Any:
        row = await (await self._bases.open())[0].read(reads.base, self.id)
        if row is None and self._is_stored_apart:
            raise self._deleted()
        return row

    async def _writer(self) -> BaseWriter:
        store, owners = await self._bases.open()
        writer = BaseWriter(store, self.id, owners.me)
        if await self._row() is None:
            await writer.create(self.name)
        return writer

    def _deleted(self) -> NotFound:
        return NotFound(f"The knowledge base {self.name} has been deleted.")

    def _wake_server(self) -> None:
        if self._bases.on_request:
            self._bases.on_request()

    def model(self, key: str) -> str | None:
        """Its `embedding_model` or `reranker_model`, which may be the config's."""
        name: str | None = getattr(self.settings, key) or getattr(self._bases.settings, key)
        return None if name is None or name.lower() in OFF else name

    def _hit(self, found: Found, score: float) -> Hit:
        about, passage = found.document.about, found.passage
        return Hit(
            id=passage.id,
            knowledge=self.name,
            document_id=found.document.id,
            title=about.title,
            source=about.source.removeprefix(UPLOAD_PREFIX) if found.document.source_id == UPLOADS else about.source,
            url=about.url,
            place=passage.place,
            page=passage.page,
            text=passage.text,
            score=round(score, 6),
            metadata=about.metadata,
        )


def _report_in(row: Any) -> SyncReport:
    return msgspec.json.decode(row.report, type=SyncReport) if row else SyncReport()


def _document_info(row: DocumentRow) -> DocumentInfo:
    is_upload = row.source_id == UPLOADS
    return DocumentInfo(
        id=row.id,
        source=row.about.source.removeprefix(UPLOAD_PREFIX) if is_upload else row.about.source,
        title=row.about.title,
        url=row.about.url,
        is_upload=is_upload,
        passages=row.passages,
        error=row.error,
        notes=row.about.notes,
        read_at=datetime.fromtimestamp(row.read_at, UTC),
    )
