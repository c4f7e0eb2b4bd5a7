"""Every toolset that the config and the tools folder offer, by name."""

import asyncio
import logging
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from retinue.compat.agentkit.imports import execute_plugin
from retinue.compat.alita.toolsets import Translated, alita_toolkits, needs_translation
from retinue.config.document import Document
from retinue.config.settings import Settings
from retinue.config.tool_files import DESCRIBED, ToolFile
from retinue.core.errors import ConfigError, RetinueError, suggest
from retinue.core.secrets import Masker
from retinue.core.served import ToolkitInfo
from retinue.toolkits.registry import LazyToolkit, Registry, toolkits_in
from retinue.tools import mcp
from retinue.tools.base import Tool
from retinue.tools.builtin import BuiltIn, built_in_toolsets
from retinue.tools.folders import load_modules, tools_in, toolsets_in
from retinue.tools.selection import Selection
from retinue.tools.toolset import FixedToolset, Toolset, safe_name

if TYPE_CHECKING:
    from retinue.compat.alita.platform import Platform
    from retinue.net.guard import AddressGuard
    from retinue.toolkits import Toolkit

logger = logging.getLogger("retinue")
T = TypeVar("T")


class Toolsets:
    def __init__(self, settings: Settings, mask: Masker) -> None:
        self.settings = settings
        self.mask = mask
        self.registry = Registry()
        self.provided: dict[str, Toolset] = {}
        """Those that a server gives to sessions of its own making. They are in no listing."""
        self._functions: dict[str, dict[Tool, Toolset]] = {}
        """The `@tool` functions of the tools folder, which can also be named one by one."""
        self._broken_files: list[ConfigError] = []
        self._used: dict[int, Toolset] = {}

    @cached_property
    def guard(self) -> "AddressGuard":
        from retinue.net.guard import AddressGuard  # which loads the HTTP client

        return AddressGuard(self.settings.server.allowed_urls)

    @cached_property
    def platform(self) -> "Platform":
        if (account := self.settings.alita.platform) is None:
            raise ConfigError(f"No Alita platform is configured. {self.settings.alita.no_platform}")
        from retinue.compat.alita.platform import Platform

        return self.adopt(Platform(account, self.mask)).toolset  # type: ignore[return-value]

    @cached_property
    def _named(self) -> dict[str, Toolset]:
        """Where names clash, the tools folder wins over the config, and both over what is built in."""
        named = mcp.toolsets_from(self.settings, self.mask)
        named |= {file.name: self.from_file(file) for file in self.settings.tool_files}
        files: dict[str, Path] = {}
        for path, module in self._modules():
            if isinstance(module, ConfigError):
                self._broken_files.append(module)
                if path.stem not in files:
                    named[path.stem] = FixedToolset(path.stem, module)
                continue
            from retinue.compat.agentkit.toolset import handlers_in

            for kind in toolkits_in(module):
                self.registry.add(kind)
                if kind.type not in named and all(file.type != kind.type for file in self.settings.tool_files):
                    named[kind.type] = LazyToolkit(kind.type, partial(_without_settings, kind, path))
            if functions := tools_in(module):
                named[path.stem] = FixedToolset(path.stem, functions)
                for function in functions:
                    self._functions.setdefault(function.spec.name, {})[function] = named[path.stem]
            for toolset in [*toolsets_in(module), *handlers_in(module, path, self.settings, named)]:
                if (first := files.setdefault(toolset.name, path)) == path:
                    named[toolset.name] = toolset
                else:
                    logger.warning("Skipped the toolset %s of %s: %s has one of that name.", toolset.name, path, first)
        built_in = built_in_toolsets(lambda: self.guard)
        return {name: built_in[name] for name in built_in if name not in self._functions} | named

    def _modules(self) -> Iterator[tuple[Path, ModuleType | ConfigError]]:
        for folder in reversed(self.settings.tools_dirs):
            of_alita = alita_toolkits(folder)
            for path in of_alita:
                self.registry.add_later(path.stem, partial(_adapted, path))
            yield from load_modules(folder, execute_plugin, skipping=of_alita)

    def from_file(self, file: ToolFile) -> Toolset:
        self.mask.add(secrets := file.secrets())
        self.settings.add_secrets(secrets)
        if needs_translation(file):
            return Translated(self, file.name, file.type, partial(file.expanded, _is_description), trusted=True)
        if file.type not in ("", *DESCRIBED):
            return LazyToolkit(file.name, partial(self._toolkit, file))
        from retinue.tools.api.configs import toolset_from

        return toolset_from(file)

    def reload(self) -> None:
        """Read the tools folder again when it is next needed. Running tasks keep the toolsets that they have."""
        vars(self).pop("_named", None)
        vars(self.settings).pop("tool_files", None)
        self._functions, self._broken_files, self.registry = {}, [], Registry()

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
        return self._told(kind._from_document(file.name, document))

    def _told(self, toolset: T) -> T:
        if serve_in := getattr(toolset, "serve_in", None):
            serve_in(self.settings)
        return toolset

    def kind(self, name: str) -> "type[Toolkit]":
        self.names()  # which loads the tools folder's own
        return self.registry.find(name)

    def kinds(self) -> list[ToolkitInfo]:
        def info(name: str) -> ToolkitInfo:
            try:
                return self.kind(name).info()
            except RetinueError as error:
                nothing: dict[str, Any] = {"settings": {}, "credentials": [], "open_to_callers": False, "tools": []}
                return ToolkitInfo(type=name, title=name, description="", error=self.mask(str(error)), **nothing)

        self.names()
        return [info(name) for name in self.registry.types()]

    def names(self) -> list[str]:
        return sorted(self._named)

    def find(self, name: str, *, lenient: bool = False) -> Selection:
        """A toolset, `toolset__pattern`, or one function. If `lenient`, an unknown name fails only when it is used."""
        try:
            toolset, pattern = self._look_up(name)
        except ConfigError as error:
            if not (lenient or self._broken_files):
                raise
            # What a broken file would have been called is anyone's guess.
            causes = "".join(f" It may be in {broken}" for broken in self._broken_files[:3])
            toolset, pattern = FixedToolset(name, ConfigError(f"{error}{causes}")), "*"
        return self.adopt(toolset, pattern)

    def _look_up(self, name: str) -> tuple[Toolset, str]:
        if name in self.provided:
            return self.provided[name], "*"
        if name in self._named:
            return self._named[name], "*"
        files = list(self._functions.get(name, {}).values())
        if len(files) > 1:
            raise ConfigError(
                f"Both {files[0].name}.py and {files[1].name}.py have a tool {name}. Name the file instead."
            )
        if files:
            return files[0], name
        for known, toolset in self._named.items():
            if name.startswith(f"{safe_name(known)}__"):
                return toolset, name
        folder = self.settings.plugins.tools_dir
        if (folder / f"{Path(name).name}.py").is_file():
            raise ConfigError(f"{folder / name}.py has no tools by that name. Put @tool on the functions to offer.")
        for file in (folder / f"{Path(name).name}{suffix}" for suffix in (".json", ".yaml", ".yml")):
            if file.is_file():
                raise ConfigError(
                    f"{file} is not the toolkit config of {name!r}. If it is an API's description, "
                    f"add a file beside it with `type: openapi`, `toolkit_name: {name}` and `spec: {file.name}`."
                )
        hint = suggest(name, [*self._named, *self._functions])
        raise ConfigError(f"There is no tool or toolset called {name!r} in {folder} or the config.{hint}")

    def adopt(self, toolset: Toolset, pattern: str = "*") -> Selection:
        """It will be closed with the rest."""
        if not isinstance(toolset, FixedToolset):
            self._used[id(toolset)] = self._told(toolset)
        return Selection(toolset, pattern)

    async def close(self) -> None:
        used, self._used = list(self._used.values()), {}
        outcomes = await asyncio.gather(*(toolset.close() for toolset in used), return_exceptions=True)
        for toolset, error in zip(used, outcomes, strict=True):
            if error is not None:
                logger.warning("The toolset %s did not close cleanly: %s", toolset.name, self.mask(repr(error)))


def _adapted(path: Path) -> "type[Toolkit]":
    from retinue.compat.alita.adapter import toolkit_in

    return toolkit_in(path)


def _is_description(key: str, value: object) -> bool:
    return key in ("spec", "schema_settings", "openapi_spec") and (
        not isinstance(value, str) or "\n" in value or value.startswith("{")
    )


def _without_settings(kind: "type[Toolkit]", path: Path) -> "Toolkit":
    source = f"{path} needs a config beside it, with `type: {kind.type}` and its settings"
    return kind._from_document(kind.type, Document(source))
