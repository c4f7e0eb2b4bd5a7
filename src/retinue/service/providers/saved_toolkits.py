"""The toolkits, MCP servers and APIs that were saved through the API. Agents name them as they do the operator's."""

import time
from dataclasses import dataclass, field, replace
from functools import partial

from retinue.catalog.toolsets import Toolsets
from retinue.core.errors import ConfigError, RetinueError
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.service.cache import Cache, Tables
from retinue.service.definitions import from_spec
from retinue.service.definitions.form_words import in_form_words
from retinue.service.providers.pool import Pooled, ResourcePool
from retinue.store.server.key_values import EncryptedKeyValues
from retinue.tools.toolset import FixedToolset, Toolset

_KIND = "toolkit"


@dataclass(frozen=True, kw_only=True)
class SavedToolkit:
    """One saved toolkit, as its encrypted document holds it."""

    name: str
    id: str
    """It tells this toolkit from another that had its name."""
    entry: JsonObject | None = field(repr=False)
    """A `ToolsetSpec` with its secrets. None for one of the server's that was deleted."""
    owner: str | None
    """The member whose private toolkit it is. None for one of the server's."""
    version: int = 1
    saved_by: str
    saved_at: float

    def next(self, entry: JsonObject | None, author: User) -> "SavedToolkit":
        return replace(self, entry=entry, version=self.version + 1, saved_by=author.name, saved_at=time.time())

    def in_form_words(self, message: str) -> str:
        return in_form_words(message, self.name, self.entry or {})


class SavedToolkits:
    """Stores saved toolkits, finds them by name, and keeps one connection to each."""

    def __init__(self, tables: Tables, key_values: EncryptedKeyValues, toolsets: Toolsets, pool: ResourcePool) -> None:
        self._tables = tables
        self._key_values = key_values
        self._toolsets = toolsets
        self._pool = pool
        self._cache: Cache[None, dict[str, SavedToolkit]] = Cache(tables)
        self._held: dict[tuple[str, int], Pooled[Toolset]] = {}

    async def stored(self) -> dict[str, SavedToolkit]:
        """All by name, also the deleted ones, whose names stay the server's."""
        cache = self._cache.current()
        if None not in cache:
            found = {name: SavedToolkit(**each) for name, each in (await self._key_values.all(_KIND)).items()}
            cache[None] = found
            if cache is self._cache.current():
                versions = {(each.id, each.version) for each in found.values()}
                self._held = {key: held for key, held in self._held.items() if key in versions}
        return cache[None]

    async def current(self) -> dict[str, SavedToolkit]:
        """Those that can be used, by name. The operator's toolsets win a name."""
        stored = await self.stored()
        return {name: stored[name] for name in sorted(stored) if stored[name].entry and not self._toolsets.has(name)}

    def named_in(self, stored: dict[str, SavedToolkit], name: str) -> SavedToolkit | None:
        """The toolkit that an agent means by `name` or `name__pattern`, unless it means one of the operator's."""
        found = stored.get(name.partition("__")[0])
        return found if found and not (self._toolsets.has(found.name) or self._toolsets.has(name)) else None

    def opened(self, saved: SavedToolkit) -> Pooled[Toolset]:
        """Its toolset. That stays open while this version is the latest, or the result is kept."""
        key = saved.id, saved.version
        if key not in self._held:
            self._held[key] = self._pool.acquire(["saved", *key], partial(self._make, saved))
        return self._held[key]

    def _make(self, saved: SavedToolkit) -> Toolset:
        try:
            return from_spec.toolset_from(self._toolsets, saved.name, saved.entry or {})
        except RetinueError as error:  # such as a type that is no longer installed
            return FixedToolset(saved.name, ConfigError(saved.in_form_words(str(error))))

    async def replace(self, name: str, before: SavedToolkit | None, after: SavedToolkit | None) -> bool:
        """Store a toolkit, or with None remove it. False if what is stored is no longer `before`."""
        try:
            return await self._key_values.swap(_KIND, name, before and vars(before), after and vars(after))
        finally:
            self._tables.invalidate()
