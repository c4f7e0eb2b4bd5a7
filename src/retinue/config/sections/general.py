"""The sections of `config.yaml`, apart from `providers`, `mcps` and `dispatch`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from retinue.config.known_models import AUDIO_ALIASES
from retinue.core.agent import LONGEST_WAIT


def absolute(path: Path) -> Path:
    """Make a path absolute. That is done at load, so that a tool which changes directory moves nothing."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - Path.expanduser raises for an unknown user


AbsolutePath = Annotated[Path, AfterValidator(absolute)]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_WAIT)]
Role = Literal["all", "api", "worker"]


class Section(BaseModel):
    # Sections are built as parts of `Settings`. Building each alone too would slow every start.
    model_config = ConfigDict(defer_build=True, validate_default=True, hide_input_in_errors=True)


def checked_public_url(url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[^\s/?#@*]+(/[^\s?#]*)?", url := url.strip(), re.IGNORECASE):
        raise ValueError("must be the address that people use, such as https://agents.example.com")
    return url.rstrip("/") if url else None


class ServerSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on."""
    role: Role = "all"
    """In a cluster, `api` only answers requests, and `worker` only runs tasks and answers the probes."""
    port: int = Field(default=8000, ge=0, le=65535)
    """0 takes a free one."""
    allowed_urls: list[str] = []
    """Private addresses that callers and models may name. See docs/operations/security.md#what-a-caller-can-name."""
    allowed_hosts: list[str] = []
    """Other names that it answers to, such as `*.lan.example`."""
    public_url: str | None = None
    """The address that people use. It is the base of every link, and may have a path. Without it,
    `RETINUE_PUBLIC_URL`, or else what an admin has saved."""
    tasks_per_user: int = Field(default=2000, ge=1)
    """Unfinished tasks at once, on each node."""
    heartbeat: Seconds = 15.0
    """Seconds between a stream's heartbeats."""
    liteagent_prefix: str | None = None
    """Also serve LiteAgent's routes under this path, such as `/api/v1`."""

    @field_validator("liteagent_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str | None) -> str | None:
        if prefix and not re.fullmatch(r"[\w.~-]+(/[\w.~-]+)*", prefix := prefix.strip().strip("/"), re.ASCII):
            raise ValueError("must be a path, such as /api/v1")
        return f"/{prefix}" if prefix else None

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        return checked_public_url(url)

    @property
    def local_url(self) -> str:
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host).strip("[]")
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


class Price(Section):
    """Dollars for a million tokens. Cached tokens cost as much as `input` unless set."""

    input: float = Field(ge=0, allow_inf_nan=False)
    """For a million tokens that are sent."""
    output: float = Field(ge=0, allow_inf_nan=False)
    """For a million that are written."""
    cache_read: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """For a million that are read from the provider's cache."""
    cache_write: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """For a million that are written to it."""


class PluginSettings(Section):
    agents_dir: AbsolutePath = Path("agents")
    """Agent files, and agents in Python."""
    tools_dir: AbsolutePath = Path("tools")
    """Functions, plugins, toolkits and their configs."""
    skills_dir: AbsolutePath = Path("skills")
    """A folder for each skill."""
    hooks_dir: AbsolutePath = Path("hooks")
    """Python files with hooks. One runs only if the config or an agent names it."""
    evals_dir: AbsolutePath = Path("evals")
    """The cases of `retinue eval`."""


class ConnectorSettings(Section):
    type: Literal["github", "forgejo"] = "github"
    """`forgejo` is also for Gitea."""
    token: str = Field(repr=False)
    """It needs only to read."""
    base_url: str | None = None
    """A Forgejo's address, or a GitHub Enterprise server's."""


class TranscriptionSettings(Section):
    model: str | None = None
    """As the endpoint names it. Unset, `gpt-transcribe` on OpenAI's host, and elsewhere `whisper-1`."""
    base_url: str | None = None
    """An OpenAI-compatible endpoint, with or without `/v1`."""
    api_key: str | None = Field(default=None, repr=False)
    """Its key."""


class SpeechSettings(Section):
    model: str = AUDIO_ALIASES["speech"]
    """As the endpoint names it. OpenAI ends all its speech models on 2027-01-06, so use another host."""
    voice: str = "alloy"
    """For requests that name none."""
    response_format: str | None = None
    """Such as `mp3` or `wav`."""
    speed: float | None = Field(default=None, gt=0)
    """1 is the usual pace."""
    base_url: str | None = None
    """An OpenAI-compatible endpoint, with or without `/v1`."""
    api_key: str | None = Field(default=None, repr=False)
    """Its key."""


class AudioSettings(Section):
    transcription: TranscriptionSettings | None = None
    """Turns dictation on."""
    tts: SpeechSettings | None = None
    """Turns reading aloud on."""


class LoggingSettings(Section):
    target: str | None = None
    """`stdout`, or a file, which logrotate may move. Unset, standard error."""
    level: Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"] = "INFO"
    """`DEBUG` adds a line for each request, without its query."""
    format: str = "%(asctime)s - %(name)s - %(levelname)s - %(message)s"
    """As in Python's `logging`, or `json`."""
    date_format: str = "%Y-%m-%d %H:%M:%S"
    """As in `strftime`."""

    @property
    def is_json(self) -> bool:
        return self.format.strip().lower() == "json"


class TitleSettings(Section):
    enabled: bool = True
    """Ask a model for each session's title."""
    provider: str | None = None
    """In place of the session's own."""
    model: str | None = None
    """In place of the session's own."""

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, value: object) -> object:
        return {"enabled": value} if isinstance(value, bool | str) else value


class TlsSettings(Section):
    ca_file: AbsolutePath | None = None
    """The authority to trust, as PEM."""
    cert_file: AbsolutePath | None = None
    """The client's certificate."""
    key_file: AbsolutePath | None = None
    """Its key."""
    server_name: str | None = None
    """The name to expect in the server's certificate."""

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("needs both cert_file and key_file, or neither")
        return self


class TemporalSettings(Section):
    address: str
    """`HOST:PORT`. Without this section, `RETINUE_TEMPORAL_ADDRESS`."""
    namespace: str = "default"
    """It must exist."""
    api_key: str | None = Field(default=None, repr=False)
    """A key turns TLS on."""
    tls: TlsSettings | bool | None = None
    """`true`, `false`, or its files."""
    task_queue: str | None = None
    """Set it on a copy of the database that shares a namespace with its original. Unset, a name that is kept in the
    database."""
    lease: float = Field(default=10.0, ge=1, le=3600)
    """Seconds of silence after which a node's sessions move."""
    sessions_per_node: int = Field(default=1000, ge=1)
    """Sessions at work on one node. More wait their turn."""

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str) -> str:
        found = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", address.strip())
        if found is None:
            raise ValueError("must be HOST:PORT, such as temporal.example.com:7233. For TLS, add `tls: true`")
        return found[1] + (found[2] or ":7233")


class S3Settings(Section):
    """What is left out comes from the `AWS_*` variables."""

    bucket: str = Field(pattern=r"^[\w.-]+$")
    """Its name."""
    prefix: str | None = None
    """A folder in it."""
    endpoint: str | None = None
    """For a service other than Amazon's."""
    region: str | None = None
    """The bucket's."""
    access_key_id: str | None = None
    """With `secret_access_key`."""
    secret_access_key: str | None = Field(default=None, repr=False)
    """With `access_key_id`."""


class WorkspaceSettings(Section):
    git_user_name: str | None = None
    git_user_email: str | None = None


class SearchSettings(Section):
    searxng_url: str | None = None
    max_results: int = 10
    rate_limit: float = 1.0
    retry_timeout: float = 300.0
    retry_max_backoff: float = 60.0
    firecrawl_api_key: str | None = Field(default=None, repr=False)
    firecrawl_api_url: str | None = None


class MemorySettings(Section):
    embed_provider: str | None = None
    embed_model: str | None = None
    vector_size: int | None = None
    qdrant_url: str | None = None
    collection: str = "memories"


class TracingSettings(Section):
    endpoint: str | None = None
    """A collector that takes OTLP over HTTP, such as `http://collector:4318`."""
    project_name: str = "retinue"
    """The service's name."""
    batch: bool = True
    """`false` sends each span at once."""
    content: bool = False
    """Add messages, arguments and results, up to 16,000 characters each."""
    sample: float = Field(default=1.0, ge=0, le=1)
    """The share of tasks that are traced."""
    service_version: str | None = None
    """Describes the service."""
    deployment_environment: str | None = None
    """Describes the service."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Sent to the collector."""
