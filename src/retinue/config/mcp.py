"""One MCP server's entry, whichever file it is in. docs/mcp.md describes each key."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from retinue.config.document import Document, KeyPath, texts_in
from retinue.config.env_file import read_env_file
from retinue.config.sections import AbsolutePath, Seconds, Section
from retinue.config.variables import secrets_in

MCP_FILES = ("mcp.json", ".mcp.json", ".alita/mcp.json", ".cursor/mcp.json", ".vscode/mcp.json")
"""Of two servers with one name, the earlier wins. `config.yaml` comes before them all."""
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class ToolRules(Section):
    """What the operator says about tools, in place of the server's annotations."""

    approval: Literal["allow", "ask"] | None = None
    idempotent: bool | None = None


class OAuthSettings(Section):
    aliases: ClassVar = {"scope": "scopes"}

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    issuer: str | None = None
    resource: str | None = None
    scopes: list[str] | None = None
    callback_port: int | None = Field(default=None, ge=1, le=65535)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.client_secret and not self.client_id:
            raise ValueError("has a `client_secret`, so it needs its `client_id`")
        if self.grant == "client_credentials" and not (self.client_secret and self.issuer):
            raise ValueError("needs `client_id`, `client_secret` and `issuer` for this grant")
        return self


class McpSettings(ToolRules):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    aliases: ClassVar = {
        "transport": "type",
        "transport_type": "type",
        "server_url": "url",
        "auth": "oauth",
        "tools": "selected_tools",
        "disabled_tools": "excluded_tools",
    }

    type: Literal["stdio", "local", "sse", "http", "streamable_http"] | None = None
    command: str | None = None
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    env_file: AbsolutePath | None = None
    cwd: AbsolutePath = Path()
    url: str | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    oauth: OAuthSettings | None = None
    timeout: Seconds | None = None
    selected_tools: list[str] = []
    excluded_tools: list[str] = []
    overrides: dict[str, ToolRules] = {}
    disabled: bool = False

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if not (url := (url or "").strip()):
            return None
        try:
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass
        raise ValueError("must be an address that starts with http:// or https://")

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        headers = {name.strip(): value.strip() for name, value in headers.items()}
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError("a header's name can't hold spaces, colons or letters outside ASCII")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the value of {name} must be one line of ASCII")
        return headers

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not (self.command or self.url or self.disabled):
            raise ValueError("needs a `command` to start the server, or its `url`")
        return self

    def environment(self) -> dict[str, str]:
        """`env`, over what `env_file` holds now."""
        return read_env_file(self.env_file) | self.env if self.env_file else self.env

    def secrets(self) -> list[str]:
        named = [(str(path[-1]), text) for path, text in texts_in(self.model_dump())]
        named += parse_qsl(urlsplit(self.url or "").query)
        named += [(arg.partition("=")[0], arg.partition("=")[2]) for arg in self.args if arg.startswith("--")]
        return [secret for name, value in named for secret in secrets_in(name, value)]


@dataclass
class Entry(Document):
    """A part of a file that is checked alone, so that its faults stay its own."""

    path: KeyPath = ()

    def place(self, path: KeyPath) -> str:
        return super().place((*self.path, *path))
