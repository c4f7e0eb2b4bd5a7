"""The sections of `config.yaml`, apart from `providers`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from retinue.core.agent import LONGEST_WAIT


def absolute(path: Path) -> Path:
    """Paths are fixed at load, so a tool that changes directory moves nothing."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - Path.expanduser raises for an unknown user


AbsolutePath = Annotated[Path, AfterValidator(absolute)]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_WAIT)]
Role = Literal["all", "api", "worker"]


class Section(BaseModel):
    # Sections are built as parts of `Settings`. Building each alone too would slow every start.
    model_config = ConfigDict(defer_build=True, validate_default=True, hide_input_in_errors=True)


class ServerSettings(Section):
    host: str = "127.0.0.1"
    role: Role = "all"
    port: int = Field(default=8000, ge=0, le=65535)
    allowed_urls: list[str] = []
    allowed_hosts: list[str] = []
    public_url: str | None = None
    tasks_per_user: int = Field(default=2000, ge=1)
    heartbeat: Seconds = 15.0
    liteagent_prefix: str | None = None

    @field_validator("liteagent_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str | None) -> str | None:
        if prefix and not re.fullmatch(r"[\w.~-]+(/[\w.~-]+)*", prefix := prefix.strip().strip("/"), re.ASCII):
            raise ValueError("must be a path, such as /api/v1")
        return f"/{prefix}" if prefix else None

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url := url.strip(), re.IGNORECASE):
            raise ValueError("must be the address that people use, such as https://agents.example.com")
        return url.rstrip("/") if url else None

    @property
    def local_url(self) -> str:
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host).strip("[]")
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def base_url(self) -> str:
        """Of every link."""
        return self.public_url or self.local_url


class Price(Section):
    """Dollars for a million tokens. Cached tokens cost as much as `input` unless set."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cache_read: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    cache_write: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class PluginSettings(Section):
    agents_dir: AbsolutePath = Path("agents")
    tools_dir: AbsolutePath = Path("tools")
    skills_dir: AbsolutePath = Path("skills")


class ConnectorSettings(Section):
    type: Literal["github", "forgejo"] = "github"
    token: str = Field(repr=False)
    base_url: str | None = None


class TranscriptionSettings(Section):
    model: str = "whisper-1"
    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)


class SpeechSettings(Section):
    model: str = "tts-1"
    voice: str = "alloy"
    response_format: str | None = None
    speed: float | None = Field(default=None, gt=0)
    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)


class AudioSettings(Section):
    transcription: TranscriptionSettings | None = None
    tts: SpeechSettings | None = None


class LoggingSettings(Section):
    target: str | None = None
    level: Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"] = "INFO"
    format: str = "%(asctime)s - %(name)s - %(levelname)s - %(message)s"
    date_format: str = "%Y-%m-%d %H:%M:%S"

    @property
    def is_json(self) -> bool:
        return self.format.strip().lower() == "json"


class TitleSettings(Section):
    enabled: bool = True
    provider: str | None = None
    model: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, value: object) -> object:
        return {"enabled": value} if isinstance(value, bool | str) else value


class TlsSettings(Section):
    ca_file: AbsolutePath | None = None
    cert_file: AbsolutePath | None = None
    key_file: AbsolutePath | None = None
    server_name: str | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("needs both cert_file and key_file, or neither")
        return self


class TemporalSettings(Section):
    address: str
    namespace: str = "default"
    api_key: str | None = Field(default=None, repr=False)
    tls: TlsSettings | bool | None = None
    task_queue: str | None = None
    lease: float = Field(default=10.0, ge=1, le=3600)
    sessions_per_node: int = Field(default=1000, ge=1)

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
    prefix: str | None = None
    endpoint: str | None = None
    region: str | None = None
    access_key_id: str | None = None
    secret_access_key: str | None = Field(default=None, repr=False)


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
    project_name: str = "retinue"
    batch: bool = True
    content: bool = False
    sample: float = Field(default=1.0, ge=0, le=1)
    service_version: str | None = None
    deployment_environment: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
