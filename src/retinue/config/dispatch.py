"""The `dispatch` section of `config.yaml`, and `on_call` in an agent's file. docs/alerts.md describes each key."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from retinue.config.sections import Seconds, Section

Capability = Literal["investigate", "command", "communicate"]
Severity = Literal["critical", "high", "warning", "info"]
Operator = Literal["exact", "contains", "prefix", "suffix", "wildcard", "regex", "exists", "not_exists"]
TriageDecision = Literal["investigate", "incident", "suppress"]
REGEX_BYTES = 256


def check_regex(pattern: str) -> None:
    import re2  # few configs have one

    if len(encoded := pattern.encode("utf-8", "replace")) > REGEX_BYTES:
        raise ValueError(f"a regex may have up to {REGEX_BYTES} bytes")
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(encoded, options)
    except re2.error as error:
        raise ValueError(f"is not a regex in RE2's syntax: {error.args[0].decode(errors='replace')}") from None


class Selector(Section):
    """A condition on one of an alert's labels."""

    field: str = Field(min_length=1, max_length=200)
    operator: Operator = "exact"
    value: str = Field(default="", max_length=1000)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.value.strip() and self.operator not in ("exists", "not_exists"):
            raise ValueError(f"needs a `value` for the operator {self.operator}")
        if self.operator == "regex":
            check_regex(self.value)
        return self


def _from_labels(given: object) -> object:
    """`{team: db, alertname: Disk*}` is short for a list of conditions."""
    if not isinstance(given, Mapping):
        return given
    if "field" in given and given.keys() <= Selector.model_fields.keys():
        return [given]
    if not all(isinstance(value, str | int) for value in given.values()):
        raise ValueError("must give each label one value. For several, use {field: NAME, operator: regex, value: a|b}")
    texts = {str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in given.items()}
    return [
        {"field": name, "operator": "wildcard" if "*" in text else "exact", "value": text}
        for name, text in texts.items()
    ]


def _split(names: object) -> object:
    return names.lower().replace(",", " ").split() if isinstance(names, str) else names


Selectors = Annotated[list[Selector], BeforeValidator(_from_labels), Field(max_length=100)]


class HourlyBudget(Section):
    model_config = ConfigDict(extra="forbid")

    tokens: int | None = Field(default=None, ge=1)
    dollars: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class OnCall(Section):
    model_config = ConfigDict(extra="forbid")  # with `selectors` misspelt, the agent would take every alert

    selectors: Selectors = []
    capabilities: Annotated[list[Capability], BeforeValidator(_split), Field(min_length=1)] = ["investigate"]
    hourly_budget: HourlyBudget = HourlyBudget.model_construct(tokens=3_000_000)
    shared_with: list[str] = ["*"]

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, value: object) -> object:
        return {} if str(value).lower() in ("true", "yes") else value


class NotifySettings(Section):
    url: str = Field(repr=False)
    format: Literal["slack", "json"] | None = None
    headers: dict[str, str] = Field(default={}, repr=False)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s/?#]+\S*", url := url.strip(), re.IGNORECASE):
            raise ValueError("must be an http(s) URL, such as a Slack incoming webhook's")
        return url


class TriageRule(Section):
    selectors: Selectors = Field(min_length=1)
    decision: TriageDecision = "investigate"
    severity: Severity | None = None


class ServiceSettings(Section):
    display_name: str = ""
    description: str = ""
    owner: str = ""
    selectors: Selectors = []
    escalate_to: list[str] = []


class Rotation(Section):
    users: list[str] = Field(min_length=1)
    days: float = Field(default=7, ge=0.01, le=3650)
    since: date = date(2024, 1, 1)


class PlaybookSettings(Section):
    summary: str
    kind: str = "runbook"
    service: str | None = None
    selectors: Selectors = []
    tags: list[str] = []


class SecretSettings(Section):
    secret: str = Field(repr=False)
    agents: list[str] = Field(min_length=1)


class DispatchSettings(Section):
    notify: NotifySettings | None = None
    triage: list[TriageRule] = []
    services: dict[str, ServiceSettings] = {}
    on_call: dict[str, Rotation] = {}
    playbooks: dict[str, PlaybookSettings] = {}
    escalate_to: list[str] = []
    secrets: dict[str, SecretSettings] = {}

    fill_roles: bool = True
    investigations_per_agent: int = Field(default=3, ge=1)
    max_pending: int = Field(default=50_000, ge=1)
    requests_per_minute: int = Field(default=120, ge=1)
    retention_days: float | None = Field(default=None, gt=0, le=36_500)

    correlation_window: float = Field(default=1800, ge=0, le=1e8)
    batch_window: float = Field(default=0, ge=0, le=3600)
    presence_lease: Seconds = 90.0
    away_timeout: Seconds = 45.0
    stall_timeout: Seconds = 600.0
    retry_delay: Seconds = 30.0
    comms_timeout: Seconds = 900.0
    unattended_timeout: Seconds = 300.0
    task_timeout: Seconds | None = None

    @model_validator(mode="after")
    def _names_services(self) -> Self:
        for title, playbook in self.playbooks.items():
            if playbook.service and playbook.service not in self.services:
                raise ValueError(f"the playbook {title!r} names the service {playbook.service!r}, which isn't listed")
        return self
