"""Every toolset that the config and the tools folder offer, by name."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from retinue.catalog.loaders import Loaders
from retinue.catalog.tools_folder import ToolsFolder
from retinue.config.parsing.document import shown
from retinue.config.settings import Settings
from retinue.config.tool_files import DESCRIBED, ToolFile
from retinue.core.errors import ConfigError, NotFound, RetinueError, suggest
from retinue.core.secrets import Masker
from retinue.core.types.api import ToolkitInfo
from retinue.memory.toolset import MemoryToolset
from retinue.toolkits.registry import LazyToolkit, as_toolkit
from retinue.tools import mcp
from retinue.tools.builtin import BuiltIn, built_in_toolsets
from retinue.tools.selection import Selection
from retinue.tools.toolset import FixedToolset, MissingToolset, Toolset, safe_name

if TYPE_CHECKING:
    from retinue.knowledge.base import KnowledgeBase
    from retinue.knowledge.bases import Bases
    from retinue.knowledge.types import KnowledgeInfo
    from retinue.net.address_filter import AddressFilter
    from retinue.store.store import Store
    from retinue.toolkits import Toolkit

logger = logging.getLogger("retinue")
T = TypeVar("T")


class Toolsets:
    """Finds toolsets by name, makes them from configs, and closes those that were used."""

    def __init__(
        self,
        settings: Settings,
        mask: Masker,
        make_loaders: "Callable[[Toolsets], Loaders]",
        open_store: "Callable[[], Awaitable[Store]]",
        knowledge: "Callable[[], Bases]",
    ) -> None:
        self.settings = settings
        self.mask = mask
        self.open_store = open_store
        """For the toolsets that keep data of their own."""
        self.knowledge = knowledge
        self.provided: dict[str, Toolset] = {}
        """Those that a server gives to sessions of its own making. They are in no listing."""
        self.saved: dict[str, Toolset] = {}
        """Those that were saved through a server's API. Any of the operator's wins a name."""
        self._used: dict[int, Toolset] = {}
        self.loaders = make_loaders(self)

    @cached_property
    def address_filter(self) -> "AddressFilter":
        from retinue.net.address_filter import AddressFilter  # which loads the HTTP client

        return AddressFilter(self.settings.server.allowed_urls)

    @cached_property
    def _folder(self) -> ToolsFolder:
        configured = mcp.toolsets_from(self.settings, self.mask)
        for name in self.settings.mcps_only_by_name().keys() & self._built_in():
            del configured[name]  # an agent that names it means ours, and not this repository's command
        configured |= {file.name: self._from_found_file(file) for file in self.settings.tool_files}
        return ToolsFolder(self.settings, self.loaders, configured)

    @cached_property
    def _named(self) -> dict[str, Toolset]:
        """Every toolset by name. The tools folder wins a name over the config, and both over what is built in."""
        built_in = self._built_in()
        return {name: built_in[name] for name in built_in if name not in self._folder.functions} | self._folder.toolsets

    def _built_in(self) -> dict[str, Toolset]:
        return built_in_toolsets(lambda: self.address_filter) | {"memory": MemoryToolset(self.open_store)}

    def _from_found_file(self, file: ToolFile) -> Toolset:
        is_the_folders = file.path.parent == self.settings.plugins.tools_dir
        if is_the_folders and file.names_a_module and not self.settings.is_project():
            refusal = ConfigError(
                f"{shown(file.path)} names a Python module, and was not loaded, since this folder is not set up for "
                "Retinue. If it is yours, add an agent's file."
            )
            return FixedToolset(file.name, refusal)
        return self.from_file(file)

    def from_file(self, file: ToolFile) -> Toolset:
        self.mask.add(secrets := file.secrets())
        self.settings.add_secrets(secrets)
        if translated := self.loaders.toolset_from(file):
            return translated
        if file.type not in ("", *DESCRIBED):
            return LazyToolkit(file.name, partial(self._toolkit, file))
        from retinue.tools.api.toolset import toolset_from

        return toolset_from(file)

    def reload(self) -> None:
        """Read the tools folder again when it is next needed. Running tasks keep the toolsets that they have."""
        vars(self).pop("_named", None)
        vars(self).pop("_folder", None)
        vars(self.settings).pop("tool_files", None)

    def is_built_in(self, name: str) -> bool:
        return isinstance(self._named[name], BuiltIn)

    def source_of(self, name: str) -> Literal["mcp", "toolkit", "other"]:
        if name in self.settings.mcps or name in self.settings.disabled_mcps:
            return "mcp"
        is_configured = any(file.name == name for file in self.settings.tool_files)
        return "toolkit" if is_configured or isinstance(self._named[name], LazyToolkit) else "other"

    def _toolkit(self, file: ToolFile) -> "Toolkit":
        document = file.expanded()
        try:
            kind = self.kind(file.type)
        except ConfigError as error:
            raise document.error(("type",), str(error)) from None
        is_configured = any((each.path, each.name) == (file.path, file.name) for each in self.settings.tool_files)
        toolkit = self._with_settings(kind._from_document(file.name, document))
        return self.with_indexing(toolkit, is_configured=is_configured)

    def with_indexing(self, toolset: T, *, is_configured: bool = False) -> T:
        """Give a toolkit the indexing tools that it selects. One of the tools folder `is_configured`."""

        def make(toolkit: "Toolkit") -> "Toolkit":
            from retinue.knowledge.toolkit_indexes.tools import indexing_tools  # slow to import

            return indexing_tools(toolkit, self.knowledge, is_configured=is_configured)

        if use_indexing := getattr(toolset, "_use_indexing", None):
            use_indexing(make)
        return toolset

    def _with_settings(self, toolset: T) -> T:
        if use_settings := getattr(toolset, "use_settings", None):
            use_settings(self.settings)
        if use_knowledge := getattr(toolset, "use_knowledge", None):
            use_knowledge(self.knowledge)
        return toolset

    def toolkit(self, name: str) -> "Toolkit":
        """Return the configured toolkit of this name."""
        return as_toolkit(self.find(name).toolset)

    def knowledge_names(self) -> list[str]:
        """The names of the knowledge bases in the tools folder."""
        return sorted({file.name for file in self.settings.tool_files if file.type == "knowledge"})

    def knowledge_base(self, name: str) -> "KnowledgeBase":
        from retinue.knowledge.toolkit import Knowledge

        if name not in self._named or not isinstance(toolkit := self.toolkit(name), Knowledge):
            raise NotFound(f"There is no knowledge base {name!r:.100}.{suggest(name[:100], self.knowledge_names())}")
        return toolkit.base

    async def knowledge_info(self, name: str) -> "KnowledgeInfo":
        """Describe a base of the tools folder. One whose file is broken is described by its problem."""
        from retinue.knowledge.types import KnowledgeInfo, SyncReport

        try:
            return await self.knowledge_base(name).info()
        except ConfigError as error:
            report = SyncReport(problems=[self.mask(str(error))])
            return KnowledgeInfo(name=name, status="failed", sync=report, may_search=False)

    def kind(self, name: str) -> "type[Toolkit]":
        return self._folder.registry.find(name)

    def kinds(self) -> list[ToolkitInfo]:
        def info(name: str) -> ToolkitInfo:
            try:
                return self.kind(name).info()
            except RetinueError as error:
                nothing: dict[str, Any] = {"settings": {}, "credentials": [], "open_to_callers": False, "tools": []}
                return ToolkitInfo(type=name, title=name, description="", error=self.mask(str(error)), **nothing)

        return [info(name) for name in self._folder.registry.types()]

    def names(self) -> list[str]:
        return sorted(self._named)

    def has(self, name: str) -> bool:
        """Whether the operator has a toolset or a tool of this name."""
        return name in self.provided or name in self._named or name in self._folder.functions

    def find(self, name: str, *, lenient: bool = False) -> Selection:
        """Look up a toolset, `toolset__pattern` or one function. If `lenient`, an unknown name fails only on use."""
        try:
            toolset, pattern = self._look_up(name)
        except ConfigError as error:
            if not (lenient or self._folder.broken_files):
                raise
            # What a broken file would have been called is anyone's guess.
            causes = "".join(f" It may be in {broken}" for broken in self._folder.broken_files[:3])
            toolset, pattern = MissingToolset(name, ConfigError(f"{error}{causes}")), "*"
        return self.adopt(toolset, pattern)

    def name_or_missing(self, name: str) -> str | Toolset:
        """Return the name if it can be found, or else a toolset that tells each task what is missing."""
        try:
            self.find(name)
        except ConfigError:
            return self.find(name, lenient=True).toolset
        return name

    def _look_up(self, name: str) -> tuple[Toolset, str]:
        if name in self.provided:
            return self.provided[name], "*"
        if name in self._named:
            return self._named[name], "*"
        files = list(self._folder.functions.get(name, {}).values())
        if len(files) > 1:
            raise ConfigError(
                f"Both {files[0].name}.py and {files[1].name}.py have a tool {name}. Name the file instead."
            )
        if files:
            return files[0], name
        if name in self.saved:
            return self.saved[name], "*"
        for known, toolset in (*self._named.items(), *self.saved.items()):
            if name.startswith(f"{safe_name(known)}__"):
                return toolset, name
        raise self._folder.why_missing(name, self._named)

    def adopt(self, toolset: Toolset, pattern: str = "*") -> Selection:
        """Take charge of a toolset, so that `close` closes it, and return the selection of its tools."""
        if not isinstance(toolset, FixedToolset):
            if id(toolset) not in self._used:
                self.with_indexing(toolset)
            self._used[id(toolset)] = self._with_settings(toolset)
        return Selection(toolset, pattern)

    async def close(self) -> None:
        used, self._used = list(self._used.values()), {}
        outcomes = await asyncio.gather(*(toolset.close() for toolset in used), return_exceptions=True)
        for toolset, error in zip(used, outcomes, strict=True):
            if error is not None:
                logger.warning("The toolset %s did not close cleanly: %s", toolset.name, self.mask(repr(error)))
