"""Everything that `config.yaml` can say. docs/configuration.md describes each key."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from retinue.config import alita as alita_settings
from retinue.config import sections
from retinue.config.dispatch import DispatchSettings
from retinue.config.document import Document, texts_in
from retinue.config.files import shown
from retinue.config.mcp import MCP_FILES, McpSettings
from retinue.config.providers import ProviderSettings
from retinue.config.remembered import choice_path
from retinue.config.sections import AbsolutePath, Seconds, Section, absolute
from retinue.config.tool_files import ToolFile, read_tool_files
from retinue.config.variables import secrets_in
from retinue.core.agent import LONGEST_WAIT
from retinue.core.errors import ConfigError

_SQLITE = "sqlite:///"


class Settings(Section):
    providers: dict[str, ProviderSettings] = {}
    default_provider: str | None = None
    default_model: str | None = None
    prices: dict[str, sections.Price] = {}
    track_cost: bool = False
    plugins: sections.PluginSettings = Field(default={}, validate_default=True)

    data_dir: AbsolutePath = Path("data")
    history_db_path: AbsolutePath | None = None
    database_url: str | None = Field(default=None, repr=False)
    temporal: sections.TemporalSettings | None = None

    approval_timeout: Seconds = 86400.0
    tool_timeout: Seconds = 600.0
    drain_timeout: float = Field(default=30.0, ge=0, le=LONGEST_WAIT)

    server: sections.ServerSettings = Field(default={}, validate_default=True)
    mcps: dict[str, McpSettings] = {}
    mcp_timeout: Seconds = 60.0
    connectors: dict[str, sections.ConnectorSettings] = {}
    transcription: sections.TranscriptionSettings | None = None
    audio: sections.AudioSettings = Field(default={}, validate_default=True)
    logging: sections.LoggingSettings = Field(default={}, validate_default=True)
    uploads_dir: AbsolutePath = Path("uploads")
    uploads_s3: sections.S3Settings | None = None
    retention_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    file_retention_hours: float = Field(default=24, ge=0)
    title_generation: sections.TitleSettings = Field(default={}, validate_default=True)
    workspace: sections.WorkspaceSettings | None = None
    search: sections.SearchSettings | None = None
    memory: sections.MemorySettings | None = None
    dispatch: DispatchSettings = Field(default={}, validate_default=True)
    tracing: sections.TracingSettings | None = None

    _disabled_providers: dict[str, str] = PrivateAttr(default={})
    _disabled_mcps: dict[str, str] = PrivateAttr(default={})
    _alita: alita_settings.AlitaSettings | None = PrivateAttr(default=None)
    _read_from: list[Path] = PrivateAttr(default=[])
    _variable_secrets: list[str] = PrivateAttr(default=[])

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: str | None) -> str | None:
        if not (url := (url or "").strip()) or re.match(r"(?i)postgres(ql)?(\+\w+)?://", url):
            return url or None
        sqlite = re.fullmatch(r"sqlite(?:\+\w+)?:///([^?]+)", url)
        if sqlite is None or sqlite[1] == ":memory:":
            raise ValueError("must be sqlite:///PATH, with a file's path and no options, or a postgresql:// URL")
        return f"{_SQLITE}{absolute(Path(sqlite[1]))}"

    @model_validator(mode="after")
    def _join_transcription(self) -> Self:
        self.audio.transcription = self.transcription = self.audio.transcription or self.transcription
        return self

    @property
    def disabled_providers(self) -> dict[str, str]:
        """The providers that are configured but can't be used, each with the reason."""
        return self._disabled_providers

    @property
    def disabled_mcps(self) -> dict[str, str]:
        """The MCP servers that are configured but can't be used, each with a message that names its file."""
        return self._disabled_mcps

    @property
    def postgres_url(self) -> str | None:
        return None if (self.database_url or _SQLITE).startswith(_SQLITE) else self.database_url

    @property
    def database_name(self) -> str:
        """To show. It holds no password."""
        if url := self.postgres_url:
            place = re.sub(r"[?&]password=.*", "", url.partition("://")[2])
            return f"PostgreSQL at {place.rpartition('@')[2].partition('?')[0]}"
        return shown(self.database_path)

    @property
    def database_path(self) -> Path:
        if self.postgres_url:
            raise ConfigError("database_url: a PostgreSQL database is not a file.")
        if self.temporal is not None:
            raise ConfigError(
                "temporal: several machines can't share SQLite. Set database_url to a postgresql:// URL "
                "(`retinue db copy` brings your data over), or remove the section."
            )
        return self.sqlite_path

    @property
    def sqlite_path(self) -> Path:
        """Also where the database was, before `database_url` named PostgreSQL."""
        if self.database_url is None or self.postgres_url:
            return self.history_db_path or self.data_dir / "retinue.db"
        return Path(self.database_url.removeprefix(_SQLITE))

    @property
    def alita(self) -> alita_settings.AlitaSettings:
        self._alita = self._alita or alita_settings.read_alita(Document("config.json"))
        return self._alita

    @property
    def tools_dirs(self) -> list[Path]:
        """Where two have a toolset of one name, the later wins."""
        return list(dict.fromkeys([self.alita.tools_dir, self.plugins.tools_dir]))

    @cached_property
    def tool_files(self) -> list[ToolFile]:
        """The toolkit configs of the tools folders."""
        return [file for folder in self.tools_dirs for file in read_tool_files(folder)]

    def secrets(self) -> list[str]:
        """The values that must never appear in an error, an event or a prompt."""
        found = [secret for provider in self.providers.values() for secret in provider.secrets()]
        for path, text in texts_in(self.model_dump(exclude={"providers"})):
            found += secrets_in(str(path[-1]), text)
        found += [secret for file in self.tool_files for secret in file.secrets()]
        return list(dict.fromkeys([*found, *self._variable_secrets]))

    def own_paths(self) -> list[Path]:
        """What an agent's file tools must keep away from: whatever holds secrets or can make Retinue run code.

        A name with `*` stands for the files that match it, at any depth of its folder.
        """
        named = "" if self.postgres_url else (self.database_url or "").removeprefix(_SQLITE)
        database = f"{self.history_db_path or named or self.data_dir}"
        ends = ("", "-wal", "-shm", ".locks", ".backups")
        stores = [Path(database + end) for end in ends]
        stores += [Path(database).with_suffix(f".retinue.db{end}") for end in ends]
        folders = [self.data_dir, self.uploads_dir, *dict(self.plugins).values(), choice_path().parent]
        variables = [server.env_file for server in self.mcps.values() if server.env_file]
        if self.temporal and isinstance(self.temporal.tls, sections.TlsSettings) and self.temporal.tls.key_file:
            variables.append(self.temporal.tls.key_file)
        usual = [Path(name) for name in (".env", "config.yaml", "config.yml", *MCP_FILES, self.logging.target) if name]
        return [
            absolute(path)
            for path in (*stores, *folders, *variables, *usual, *self._read_from, *alita_settings.own_paths())
        ]

    @property
    def read_from(self) -> list[Path]:
        """The config, and the files of variables and toolkits that were named."""
        return self._read_from

    def note_read(self, *paths: Path) -> None:
        self._read_from += [path for path in paths if path not in self._read_from]

    def add_secrets(self, secrets: Iterable[str]) -> None:
        self._variable_secrets += [secret for secret in secrets if secret not in self._variable_secrets]
