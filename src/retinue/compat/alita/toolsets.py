"""Toolsets from configs that need more than reading: other keys, the platform's secrets, or less trust."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retinue.catalog.toolsets import Toolsets
from retinue.config.parsing.document import ConfigDocument, map_texts, texts_in
from retinue.config.parsing.validation import validate
from retinue.config.parsing.variables import secrets_within
from retinue.config.sections.mcp import McpSettings
from retinue.config.tool_files import ToolFile
from retinue.core.errors import ConfigError, UsageError
from retinue.core.text import load_json
from retinue.tools.base import Tool
from retinue.tools.mcp import McpServer
from retinue.tools.toolset import Toolset, count_tools

_SECRET = re.compile(r"\{\{\s*secret\.([\w.-]+)\s*\}\}")
_OPENAPI_KEYS = {"settings", "schema_settings", "openapi_spec", "openapi_configuration", "authentication"}
_REFERENCE_KEYS = {"elitea_title", "alita_title"}


def alita_toolkits(folder: Path) -> list[Path]:
    """The packages and files of a tools folder that were written for Alita. They are loaded when they are needed."""

    def is_one(path: Path) -> bool:
        with suppress(OSError):
            source = (path / "__init__.py" if path.is_dir() else path).read_bytes()
            return b"toolkit_config_schema" in source or bool(re.search(rb"(?m)^from (alita|elitea)_sdk\b", source))
        return False

    return [path for path in sorted(folder.glob("[!_.]*")) if path.suffix in ("", ".py") and is_one(path)]


def needs_translation(file: ToolFile) -> bool:
    data = file.written
    inner = data.get("settings") if isinstance(data.get("settings"), Mapping) else data
    sections = [value for value in (inner or {}).values() if isinstance(value, Mapping)]
    return (
        file.type == "mcp"
        or (file.type == "openapi" and bool(data.keys() & _OPENAPI_KEYS))
        or {"module", "class"} <= (inner or {}).keys()
        or any(map(_is_bare_reference, sections))
        or any(_SECRET.search(text) for _, text in texts_in(data))
    )


@dataclass(eq=False, repr=False)
class TranslatedToolset:
    """A toolset that is made from an Alita config on first use.

    With `trusted` off, the config is not the operator's: it gets no command, path, module or private address.
    """

    toolsets: Toolsets
    fetch_secret: Callable[[str], Awaitable[str]]
    name: str
    kind: str
    read: Callable[[], ConfigDocument]
    trusted: bool = field(kw_only=True)
    _made: Toolset | None = field(default=None, init=False)

    async def tools(self) -> Sequence[Tool]:
        return await (await self._toolset()).tools()

    async def check(self) -> str:
        check: Callable[[], Awaitable[str]] | None = getattr(await self._toolset(), "check", None)
        return await check() if check else await count_tools(self)

    async def close(self) -> None:
        if self._made:
            await self._made.close()

    async def _toolset(self) -> Toolset:
        if self._made is None:
            document = self.read()
            names = {name for _, text in texts_in(document.data) for name in _SECRET.findall(text)}
            secrets = {name: await self.fetch_secret(name) for name in sorted(names)}
            data = map_texts(document.data, lambda text: _filled(text, secrets))
            document.data = {**data, **data.pop("settings")} if isinstance(data.get("settings"), dict) else data
            document.data.pop("settings", None)
            self.toolsets.mask.add(secrets_within(data))
            self._made = self._made or self._make(document)
        return self._made

    def _make(self, document: ConfigDocument) -> Toolset:
        toolsets, data = self.toolsets, document.data
        address_filter = None if self.trusted else toolsets.address_filter
        data.pop("pgvector_configuration", None)
        if reference := next((key for key, value in data.items() if _is_bare_reference(value)), None):
            problem = (
                "only names credentials that the platform keeps. Put their values here, or run the platform's agent."
            )
            raise document.error((reference,), problem)
        if "module" in data and "class" in data:
            if address_filter:
                raise document.error(("module",), "is not supported: only the operator's files may name code to run.")
            from retinue.compat.alita.adapter import toolkit_at

            return toolkit_at(str(data.pop("module")), str(data.pop("class")))._from_document(self.name, document)
        if self.kind == "mcp":
            return self._mcp(document)
        if self.kind == "openapi":
            return self._openapi(document)
        return toolsets.with_indexing(toolsets.kind(self.kind)._from_document(self.name, document, address_filter))

    def _mcp(self, document: ConfigDocument) -> Toolset:
        data, timeout = document.data, self.toolsets.settings.mcp_timeout
        if not data.get("url"):
            raise document.error(("url",), "is missing. An MCP server without one is not supported here.")
        entry = {key: data[key] for key in ("url", "selected_tools", "excluded_tools", "timeout") if data.get(key)}
        entry["headers"] = _object(data.get("headers"), document, "headers")
        if not self.trusted:
            return McpServer._from_caller(self.name, entry, timeout, self.toolsets.address_filter)
        settings = validate(McpSettings, ConfigDocument(document.source, entry))
        return McpServer._configured(self.name, settings, timeout, self.toolsets.mask)

    def _openapi(self, document: ConfigDocument) -> Toolset:
        from retinue.tools.api.toolset import ApiTools

        data = document.data | _object(document.data.get("openapi_configuration"), document, "openapi_configuration")
        data |= _object(_object(data.get("authentication"), document, "authentication").get("settings"), document, "")
        selected = [tool.get("name") if isinstance(tool, dict) else tool for tool in data.get("selected_tools") or ()]
        options = {
            "spec": data.get("spec") or data.get("schema_settings") or data.get("openapi_spec"),
            "base_url": data.get("base_url") or data.get("base_url_override"),
            "selected_tools": selected,
            **_authentication(data),
        }
        given = {key: value for key, value in options.items() if value}
        if "spec" not in given:
            raise document.error(("spec",), "is missing. Add it.")
        try:
            if self.trusted:
                folder = Path(document.source).parent
                return ApiTools._from_document(self.name, ConfigDocument(document.source, given), folder)
            return ApiTools._from_caller(self.name, given, self.toolsets.address_filter)
        except UsageError as error:
            raise ConfigError(str(error)) from None


def _authentication(data: Mapping[str, Any]) -> dict[str, Any]:
    if data.get("client_id") and data.get("token_url"):
        client = {key: data.get(key) for key in ("client_id", "client_secret", "token_url")}
        return {"auth": client | {"scopes": str(data.get("scope") or "").split() or None}}
    if not (key := data.get("api_key")):
        return {}
    kind = str(data.get("auth_type") or "bearer").strip().lower()
    if kind == "custom":
        return {"headers": {str(data.get("custom_header_name") or "X-Api-Key"): key}}
    return {"headers": {"Authorization": f"{kind.title()} {key}"}}


def _is_bare_reference(value: object) -> bool:
    given = {key for key, held in value.items() if held is not None} if isinstance(value, Mapping) else set()
    return bool(given & _REFERENCE_KEYS) and given <= {*_REFERENCE_KEYS, "private", "configuration_type"}


def _object(value: Any, document: ConfigDocument, key: str) -> dict[str, Any]:
    """Read an object, which the platform's forms may keep as JSON text."""
    try:
        return dict(load_json(value) if value and isinstance(value, str) else value or {})
    except (ValueError, TypeError, RecursionError):
        raise document.error((key,), "must be an object.") from None


def _filled(text: str, secrets: Mapping[str, str]) -> str:
    return _SECRET.sub(lambda found: secrets[found[1]], text) if "{{" in text else text
