"""One sync of a base. Each step is stored as it is done, so the next sync goes on where a killed one stopped."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from retinue.core.errors import Closed, RetinueError, StorageError
from retinue.core.ids import now
from retinue.core.json_text import JsonObject
from retinue.core.pagination import batches
from retinue.core.secrets import Masker
from retinue.core.text import load_json
from retinue.knowledge import models
from retinue.knowledge.passages import embedded_text
from retinue.knowledge.reading import Reading, document_id, read_entry, stamp_of
from retinue.knowledge.types import SyncReport
from retinue.store.knowledge import reads
from retinue.store.knowledge.rows import DocumentRow, Known
from retinue.store.knowledge.writes import BaseWriter, LostSync
from retinue.store.store import Store
from retinue.toolkits.sources import Source
from retinue.tools.results import cause_of

OnProgress = Callable[[SyncReport], None]
_READ_AT_ONCE = 4
_ROWS_AT_ONCE = 200
_TEXTS_AT_ONCE = 32
_SAVE_SECONDS = 1.0
_PRUNE = "If it is really empty, sync with --prune."
_TAKEN_OUT = (
    "It has given no documents yet, so {:,} of a source that was changed or taken out can still be found. "
    "To remove them, sync with --prune."
)
_NOT_THE_SOURCES_FAULT = (StorageError, Closed, LostSync)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """What a sync is to do."""

    base_id: str
    sources: Mapping[str, Source]
    """By their ids."""
    language: str | None
    model: str | None
    prunes: bool = False
    """Believe a source that lists nothing."""


class Sync:
    """Reads what has changed, removes what is gone, and embeds what lacks a vector."""

    def __init__(
        self, plan: Plan, store: Store, writer: BaseWriter, post: models.Post, mask: Masker, on_progress: OnProgress
    ) -> None:
        self.report = SyncReport(stage="reading", started_at=now())
        self._plan = plan
        self._store = store
        self._writer = writer
        self._post = post
        self._mask = mask
        self._on_progress = on_progress
        self._known: dict[str, Known] = {}
        self._seen: set[str] = set()
        self._listing: set[str] = set()
        """The sources that have listed any document."""
        self._unsaved: list[Reading] = []
        self._saved_at = time.monotonic()

    async def run(self, update_index: Callable[[], Awaitable[None]]) -> None:
        plan, before = self._plan, await self._store.read(reads.base, self._plan.base_id)
        await self._writer.report(self._progress())
        self._known = await self._store.read(reads.known, plan.base_id)
        failed = {key for key, source in plan.sources.items() if not await self._read_source(key, source)}
        await self._remove_missing(failed)
        self._known, self._seen = {}, set()
        is_embedded = plan.model is None or await self._embed(plan.model, update_index)
        if is_embedded and plan.model != before.model:
            await self._writer.serve(self._progress(), plan.model)
        if self.report.read or self.report.removed or self.report.embedded or load_json(before.report).get("stage"):
            await self._writer.drop_unused_vectors(self._progress())
        await self._writer.report(self._progress(stage="indexing"))
        await update_index()

    def _progress(self, **changes: Any) -> JsonObject:
        self.report = replace(self.report, **changes)
        self._on_progress(self.report)
        return self.report.to_dict()

    def _add_problem(self, about: str, error: Exception | str) -> None:
        why = error if isinstance(error, str) else cause_of(error)
        self._progress(problems=[*self.report.problems, self._mask(f"{about}: {why:.1000}")][:100])

    async def _read_source(self, source_id: str, source: Source) -> bool:
        """Read a source's new and changed documents. False if its list may be incomplete."""
        plan, reading, is_whole = self._plan, deque[asyncio.Task[Reading]](), True
        try:
            try:
                async for entry in source.entries():
                    self._listing.add(source_id)
                    if (key := document_id(plan.base_id, entry.source)) in self._seen:
                        continue
                    self._seen.add(key)
                    known = self._known.get(key)
                    if known and entry.stamp and known[:2] == (source_id, stamp_of(entry, plan.language)):
                        continue
                    job = read_entry(entry, key, source_id, known, plan.language, self._mask)
                    reading.append(asyncio.create_task(job))
                    if len(reading) >= _READ_AT_ONCE:
                        await self._add(await reading.popleft())
            except _NOT_THE_SOURCES_FAULT:
                raise
            except Exception as error:
                self._add_problem(source.description, error)
                is_whole = False
            while reading:
                await self._add(await reading.popleft())
            await self._save()
            return is_whole
        finally:
            for task in reading:
                task.cancel()

    async def _add(self, reading: Reading) -> None:
        self._unsaved.append(reading)
        rows = sum(1 + len(each.passages or ()) for each in self._unsaved)
        if rows >= _ROWS_AT_ONCE or time.monotonic() - self._saved_at > _SAVE_SECONDS:
            await self._save()

    async def _save(self) -> None:
        unsaved, self._unsaved, self._saved_at = self._unsaved, [], time.monotonic()
        read = [(each.document, each.passages) for each in unsaved if each.passages is not None]
        restamped = [each.document for each in unsaved if each.passages is None]
        report = self._progress(listed=len(self._seen), read=self.report.read + len(read))
        if unsaved:
            await self._writer.save(report, read, restamped, replaces=any(each.id in self._known for each, _ in read))

    async def _remove_missing(self, failed: set[str]) -> None:
        """Remove the documents that no source has listed, as far as the sources can be believed."""
        plan, missing = self._plan, dict[str, list[str]]()
        # A source that was taken out may only have been edited, to one that has failed or whose share isn't mounted.
        never_empty = {key for key, source in plan.sources.items() if not source.may_be_empty}
        silent = set() if never_empty & self._listing else never_empty
        in_doubt = (failed | silent) - {known.source_id for known in self._known.values()}
        for key, known in self._known.items():
            if key not in self._seen:
                missing.setdefault(known.source_id, []).append(key)
        for source_id, keys in missing.items():
            if source := plan.sources.get(source_id):
                keys = [] if source_id in failed else await self._confirmed(source, keys, source_id in self._listing)
            elif in_doubt and not plan.prunes:
                self._add_problem(plan.sources[min(in_doubt)].description, _TAKEN_OUT.format(len(keys)))
                continue
            for some in batches(keys, _ROWS_AT_ONCE):
                await self._writer.remove(self._progress(removed=self.report.removed + len(some)), some)

    async def _confirmed(self, source: Source, keys: list[str], lists_others: bool) -> list[str]:
        if self._plan.prunes:
            return keys
        if not (lists_others or source.may_be_empty):
            self._add_problem(source.description, f"It lists nothing, so its documents are kept. {_PRUNE}")
            return []
        rows: list[DocumentRow] = []
        for some in batches(keys, _ROWS_AT_ONCE):
            rows += await self._store.read(reads.documents_by_id, self._plan.base_id, some)
        try:
            gone = set(await source.gone([row.about.source for row in rows]))
        except Exception as error:
            self._add_problem(source.description, error)
            return []
        if kept := sum(row.about.source not in gone for row in rows):
            self._add_problem(
                source.description, f"Its list lacked {kept:,} documents that it still has. They are kept."
            )
        return [row.id for row in rows if row.about.source in gone]

    async def _embed(self, model: str, update_index: Callable[[], Awaitable[None]]) -> bool:
        """Give every passage a vector of this model. False if the model failed."""
        base_id = self._plan.base_id
        pending = await self._store.read(reads.to_embed, base_id, model)
        self._progress(stage="embedding", to_embed=sum(count for _, count in pending))
        if sum(count for _, count in pending) > _ROWS_AT_ONCE:
            await update_index()  # so that keywords find the new documents meanwhile
        try:
            for group in _groups(pending, _ROWS_AT_ONCE):
                keys, done = [key for key, _ in group], self.report.embedded + sum(count for _, count in group)
                found = await self._store.read(reads.without_vector, base_id, keys, model)
                texts = {p.digest: embedded_text(each.about.title, p.place, p.text) for each, p in found}
                for digests in batches([*texts], _TEXTS_AT_ONCE):
                    vectors = await models.embed(self._post, model, [texts[each] for each in digests])
                    report = self._progress(embedded=self.report.embedded + len(digests))
                    await self._writer.add_vectors(report, model, dict(zip(digests, vectors, strict=True)))
                await self._writer.mark_embedded(self._progress(embedded=done), model, keys)
        except _NOT_THE_SOURCES_FAULT:
            raise
        except RetinueError as error:
            self._add_problem(f"The embedding model {model}", error)
            return False
        return True


def _groups(documents: Sequence[tuple[str, int]], passages: int) -> Iterator[list[tuple[str, int]]]:
    """Group documents, so that each group has about this many passages."""
    group, count = [], 0
    for document in documents:
        group.append(document)
        if (count := count + document[1]) >= passages:
            yield group
            group, count = [], 0
    if group:
        yield group
