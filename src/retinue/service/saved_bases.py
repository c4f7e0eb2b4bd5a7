"""The knowledge bases that were saved through the API. Each is offered as a toolset, like one of the tools folder."""

from typing import TYPE_CHECKING, Any

from retinue.catalog.toolsets import Toolsets
from retinue.core.errors import RetinueError
from retinue.core.text import load_json
from retinue.service.cache import Cache, Tables
from retinue.store.knowledge import reads

if TYPE_CHECKING:
    from retinue.knowledge.base import KnowledgeBase
    from retinue.knowledge.toolkit import Knowledge


class SavedBases:
    def __init__(self, tables: Tables, toolsets: Toolsets) -> None:
        self._tables = tables
        self._toolsets = toolsets
        self._cache: Cache[None, dict[str, Knowledge]] = Cache(tables)

    async def current(self) -> "dict[str, Knowledge]":
        """The saved bases by name. Reading them also lets agents find them. The operator's toolsets win a name."""
        cache = self._cache.current()
        if None not in cache:
            rows = [row for row in await self._tables.store.read(reads.all_bases) if row.owner]
            cache[None] = {row.name: self._toolkit(row) for row in rows if not self._toolsets.has(row.name)}
            if cache is self._cache.current():
                self._toolsets.saved = {**cache[None]}
        return cache[None]

    async def with_operators(self) -> "tuple[list[KnowledgeBase], dict[str, RetinueError]]":
        """The saved bases and those of the tools folder, and the error of each one there that is broken."""
        found, broken = [each.base for each in (await self.current()).values()], {}
        for name in self._toolsets.knowledge_names():
            try:
                found.append(self._toolsets.knowledge_base(name))
            except RetinueError as error:
                broken[name] = error
        return found, broken

    def _toolkit(self, row: Any) -> "Knowledge":
        from retinue.knowledge.base import KnowledgeBase  # slow to import
        from retinue.knowledge.toolkit import Knowledge

        toolkit = Knowledge(row.name, **load_json(row.settings))
        toolkit.use_knowledge(self._toolsets.knowledge)
        about = {"base_id": row.id, "owner": row.owner}
        toolkit.saved = KnowledgeBase(self._toolsets.knowledge(), row.name, toolkit.settings, **about)
        toolkit.only_for = row.owner if row.is_private else None
        return toolkit
