"""The indexes that one toolkit has for one user. Each is a knowledge base that no list shows and nothing schedules."""

import asyncio
from hashlib import scrypt

import msgspec

from retinue.core.errors import ToolError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.text import load_json
from retinue.core.types.api import OWNER
from retinue.knowledge.base import KnowledgeBase
from retinue.knowledge.bases import Bases
from retinue.knowledge.settings import KnowledgeSettings
from retinue.knowledge.sync import OnProgress
from retinue.knowledge.toolkit_indexes.selections import SelectedSource, Selection
from retinue.store.knowledge import reads
from retinue.store.knowledge.writes import BaseWriter
from retinue.toolkits.atlassian.losses import lock_for
from retinue.toolkits.settings import revealed
from retinue.toolkits.toolkit import Toolkit

_MOST_INDEXES = _MOST_SELECTIONS = 100
_LISTED_FAILURES = 20


async def identity_of(toolkit: Toolkit, *, is_configured: bool) -> str:
    """A text that only toolkits which read the same documents share.

    A toolkit of the tools folder `is_configured`: no other has its name, so its indexes outlast a change of its key.
    """
    own = ascii((toolkit.type, toolkit.name, toolkit.address))
    if is_configured:
        return own
    reach = revealed(
        toolkit.settings.model_dump(include={*toolkit.credentials, "custom_headers", "repository", "space"})
    )
    # Slow on purpose: ids are made from it, and they must not help to guess a password.
    digest = await asyncio.to_thread(scrypt, ascii(reach).encode(), salt=own.encode(), n=2**14, r=8, p=1)
    return digest.hex()


class Indexes:
    def __init__(self, bases: Bases, toolkit: Toolkit, identity: str, user: str | None) -> None:
        self._bases = bases
        self._toolkit = toolkit
        self._user = user
        self._scope = ascii(("index", identity, None if toolkit._is_operators else user or OWNER))

    def base(self, name: str) -> KnowledgeBase:
        """An index. The user pays for its vectors."""
        base_id = keyed_id("kb", self._scope, name)
        return KnowledgeBase(self._bases, name, KnowledgeSettings(), base_id=base_id, owner=self._user)

    async def names(self) -> list[str]:
        rows = await (await self._bases.open())[0].read(reads.all_bases)
        return [row.name for row in rows if row.id == keyed_id("kb", self._scope, row.name)]

    async def fill(self, name: str, selection: Selection, on_progress: OnProgress, *, replaces: bool) -> JsonObject:
        """Add a selection to an index, or put it in place of the others, and sync. Returns Alita's result."""
        base, source = self.base(name), SelectedSource(self._toolkit, selection, is_final=replaces)
        store, owners = await self._bases.open()
        writer = BaseWriter(store, base.id, owners.me)
        async with lock_for(base.id):
            if len({name, *await self.names()}) > _MOST_INDEXES:
                raise ToolError(f"A toolkit can have {_MOST_INDEXES} indexes. Remove one first.")
            is_new = await writer.create(name, None, {"selections": []})
            before = load_json((await store.read(reads.base, base.id)).settings)
            earlier = [] if replaces else msgspec.convert(before["selections"], list[Selection])
            if len(others := [each for each in earlier if each != selection]) >= _MOST_SELECTIONS:
                raise ToolError(f"{name} has been filled in {_MOST_SELECTIONS} different ways. Set clean_index.")
            sources = {selection.id: source} | {each.id: SelectedSource(self._toolkit, each) for each in others}
            await writer.configure({"selections": msgspec.to_builtins([selection, *others])}, is_private=False)
            await base.sync_from(sources, on_progress=on_progress)
            result = await _result(base, has_failed=not (source.has_ended or source.listed))
            if result["status"] == "error":  # so that a wrong query doesn't fail each later call too
                await (base.delete() if is_new else writer.configure(before, is_private=False))
            return result


async def _result(base: KnowledgeBase, *, has_failed: bool) -> JsonObject:
    info = await base.info()
    sync, unread = info.sync, (await base.documents(failed=True, limit=_LISTED_FAILURES)).items
    errors = [*sync.problems, *(f"{each.title}: {each.error}" for each in unread)]
    status = "error" if has_failed else "partly_indexed" if errors else "ok"
    totals = {"indexed": sync.read, "unchanged": sync.listed - sync.read, "removed": sync.removed}
    said = f"{base.name} has {info.documents - info.unread:,} documents. {sync.read:,} were new or had changed."
    return {
        "status": status,
        "message": " ".join(["Nothing was indexed." if has_failed else said, *errors[:3]]),
        "report": {
            "status": status,
            "totals": totals | {"failed": info.unread, "total": sync.listed},
            "errors": errors,
        },
    }
