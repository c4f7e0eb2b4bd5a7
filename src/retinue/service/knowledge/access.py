"""The knowledge bases as one caller reaches them. Every route asks here, so access is checked once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from retinue.config.parsing.validation import as_usage_error
from retinue.core.errors import ConfigError, Conflict, Forbidden, NotFound, RetinueError, UsageError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.knowledge import configured
from retinue.knowledge.base import KnowledgeBase
from retinue.knowledge.settings import OFF, KnowledgeSettings
from retinue.knowledge.types import KnowledgeInfo
from retinue.net.address_filter import read_url
from retinue.net.errors import NetError, Refused
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tokens import Caller
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.store.knowledge import reads
from retinue.store.knowledge.writes import BaseWriter

_NAME = re.compile(r"[a-z0-9][a-z0-9-]*(_[a-z0-9-]+)*")
_MOST_BASES = 100
_MEMBERS_BYTES = 2 * 2**30


class UserKnowledge:
    """`key` is the request's idempotency key."""

    def __init__(self, shared: SharedResources, caller: Caller, key: str | None = None) -> None:
        self._shared = shared
        self._toolsets = shared.catalog.toolsets
        self._caller = caller
        self._user = caller.user
        self._key = key

    async def all(self) -> list[KnowledgeInfo]:
        found = []
        for name in sorted({*self._toolsets.knowledge_names(), *await self._shared.saved_bases.current()}):
            with suppress(NotFound):
                found.append(await self.info(name))
        return found

    async def info(self, name: str) -> KnowledgeInfo:
        """Describe a base. An admin also learns of a private one, but not what it holds."""
        try:
            base, may_search = await self._find(name)
        except ConfigError:
            return replace(await self._toolsets.knowledge_info(name), may_change=False)
        info = replace(await base.info(), may_search=may_search, may_change=self._may_change(base))
        if not may_search:
            return replace(info, description="", settings={}, sources=[], sync=replace(info.sync, problems=[]))
        return info

    async def to_search(self, name: str) -> KnowledgeBase:
        base, may_search = await self._find(name)
        if not may_search:
            raise Forbidden(f"{name} is {base.owner}'s private knowledge base.")
        return base

    async def to_change(self, name: str) -> KnowledgeBase:
        if not self._may_change(base := await self.to_search(name)):
            raise Forbidden(f"Only {base.owner or 'an admin'}{' or an admin' * bool(base.owner)} may change {name}.")
        return base

    async def create(self, name: str, given: JsonObject, *, is_private: bool) -> KnowledgeInfo:
        if not (len(name) <= 40 and _NAME.fullmatch(name)):
            raise UsageError("name must be up to 40 lower-case ASCII letters, digits, `-` and single `_`.")
        settings, saved = await self._checked(given, self._user, is_private), await self._shared.saved_bases.current()
        if sum(each.base.owner == self._user.name for each in saved.values()) >= _MOST_BASES:
            raise Conflict(f"A user may have up to {_MOST_BASES} knowledge bases.")
        base_id, store = keyed_id("kb", f"{self._user.name} {name}", self._key), self._shared.tables.store
        is_free = name in saved or not (self._toolsets.has(name) or name in await self._shared.saved_toolkits.stored())
        if is_free:
            await BaseWriter(store, base_id, "").create(name, self._user.name, settings, is_private=is_private)
        if not (is_free and await store.read(reads.base, base_id)):
            raise Conflict(f"The name {name} is taken by another knowledge base or toolset.")
        self._shared.tables.invalidate()
        await (await self.to_change(name)).request_sync()
        return await self.info(name)

    async def update(self, name: str, changes: JsonObject, is_private: bool | None) -> KnowledgeInfo:
        """Replace the given settings of a saved base, and have it synced."""
        base = self._if_saved(await self.to_change(name))
        is_private = (await base.info()).is_private if is_private is None else is_private
        given = base.settings.model_dump(exclude_defaults=True) | changes
        # An entry that comes back as it was shown stays as it is stored, even if it is masked or no longer works.
        stored = base.settings.sources
        shown = configured.shown(base.settings, self._toolsets.mask).get("sources", [])
        given["sources"] = [stored[shown.index(each)] if each in shown else each for each in given.get("sources") or ()]
        settings = await self._checked(given, await self._shared.users.get(base.owner or ""), is_private, stored)
        await BaseWriter(self._shared.tables.store, base.id, "").configure(settings, is_private=is_private)
        self._shared.tables.invalidate()
        await (base := (await self._find(name))[0]).request_sync()
        return await self.info(name)

    async def delete(self, name: str) -> bool:
        """Delete a base, and return whether grants could name it."""
        if not self._may_change(base := (await self._find(name))[0]):
            raise Forbidden(f"Only its owner or an admin may delete {name}.")
        saved = (await self._shared.saved_bases.current()).get(name)
        await self._if_saved(base).delete()
        self._shared.tables.invalidate()
        return saved is not None and saved.only_for is None

    async def upload(self, name: str, file_name: str, data: bytes) -> None:
        base = await self.to_change(name)
        if self._user.role != "admin":
            stored = await self._shared.tables.store.read(reads.uploaded_bytes, self._user.name)
            if stored + len(data) > _MEMBERS_BYTES:
                raise Conflict(f"A member's bases may hold up to {_MEMBERS_BYTES // 2**30} GiB of files.")
        await base.upload(data, file_name)

    async def cited_file(self, name: str, document_id: str, retrieved_at: datetime | None) -> tuple[str, bytes]:
        """A cited document. `retrieved_at` is when the caller's own session retrieved from it, if it did.

        That lets them open it though only the agent had the base, but not a later version of it.
        """
        try:
            base = await self.to_search(name)
        except (NotFound, Forbidden):
            saved = (await self._shared.saved_bases.current()).get(name)
            if retrieved_at is None or (saved and saved.only_for):
                raise
            base = saved.base if saved else self._toolsets.knowledge_base(name)
            return await base.file(document_id, unchanged_since=retrieved_at)
        return await base.file(document_id)

    async def _find(self, name: str) -> tuple[KnowledgeBase, bool]:
        """A base that the caller may know of, and whether they may search it."""
        saved, is_admin = (await self._shared.saved_bases.current()).get(name), "admin" in self._caller.scopes
        is_granted = ToolAllowlist(self._shared.users, self._user).covers(name)
        if saved and saved.base.owner == self._user.name:
            return saved.base, True
        if saved and (is_admin if saved.only_for else is_granted):
            return saved.base, saved.only_for is None
        if not saved and is_granted and name in self._toolsets.knowledge_names():
            return self._toolsets.knowledge_base(name), True
        raise NotFound(f"There is no knowledge base {name!r:.100} that you may use.")

    def _may_change(self, base: KnowledgeBase) -> bool:
        scopes = self._caller.scopes
        return "admin" in scopes or (base.owner == self._user.name and "agents" in scopes)

    def _if_saved(self, base: KnowledgeBase) -> KnowledgeBase:
        if base.owner is None:
            raise Conflict(f"{base.name} comes from the operator's files. Edit its file in the tools folder.")
        return base

    async def _checked(
        self, given: JsonObject, owner: User, is_private: bool, kept: Sequence[JsonObject] = ()
    ) -> JsonObject:
        """Check settings that came through the API, and return them as they are stored."""
        with as_usage_error():
            settings = KnowledgeSettings.model_validate(
                {key: value for key, value in given.items() if value is not None}
            )
        if owner.role != "admin" and not is_private:
            raise Forbidden("A member's knowledge base is private. Only an admin's can be granted to others.")
        for key in ("embedding_model", "reranker_model"):
            if (model := getattr(settings, key)) and model.lower() not in OFF:
                if owner.role != "admin":
                    raise Forbidden(f"{key}: a member's base uses the server's model, or `none`.")
                if model.startswith("onnx/") and not re.fullmatch(r"onnx/\w[\w.-]*/\w[\w.-]*", model):
                    raise Forbidden(f"{key}: only the operator's files can name a folder. Name a repository.")
        await self._shared.admin_settings.current()
        for place, entry in enumerate(settings.sources):
            if entry not in kept:
                await self._check_source(f"sources.{place}", entry, owner)
        return settings.model_dump(exclude_defaults=True)

    async def _check_source(self, field: str, entry: JsonObject, owner: User) -> None:
        if "folder" in entry:
            raise Forbidden(f"{field}: only the operator's files can name a folder. Upload its files instead.")
        try:
            if "url" in entry and (url := read_url(entry["url"])):
                if url.user or url.password:
                    raise UsageError("an address can't have a user name or password.")
                await self._toolsets.address_filter.addresses_for(url)
            await configured.source_of(self._toolsets.knowledge(), entry, owner.name)
        except (Refused, Forbidden) as error:
            raise Forbidden(f"{field}: {error}") from None
        except NetError:
            pass  # a name may well resolve later
        except RetinueError as error:
            raise UsageError(f"{field}: {error}") from None
