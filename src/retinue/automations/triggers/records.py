"""What is stored of triggers. A trigger is the parent of its runs, its queue and its deliveries."""
# ruff: noqa: RUF012 - msgspec copies mutable defaults

from datetime import datetime
from typing import Any

from retinue.automations.db import Entry
from retinue.automations.workers import Job
from retinue.config.sections.triggers import TriggerSettings
from retinue.core.json_text import JsonObject
from retinue.core.types.automation import DeliveryStatus, RunCause, RunStatus, TriggerSource
from retinue.core.usage import Usage


class Trigger(Entry, kw_only=True):
    """Its parent stands for the file or saved agent that lists it. It is due at its next time."""

    agent: str
    agent_created_at: float | None
    """Of a saved agent, whose name another may take once it is deleted."""
    source: TriggerSource
    owner: str
    options: JsonObject = {}
    """Its checked `TriggerSettings`, without the secret."""
    sealed_secret: str | None = None
    paused_because: str | None = None
    failures: int = 0
    """In a row."""
    last_good_at: datetime | None = None
    """When the last run that ended well began."""
    last_started: str | None = None
    """The id of that run which is the latest to have a session."""
    is_removed: bool = False
    """Its agent no longer lists it. It is kept for a while, since an edit may bring it back."""

    @property
    def settings(self) -> TriggerSettings:
        return TriggerSettings.model_construct(**self.options)

    @property
    def user(self) -> str:
        return self.options.get("user") or self.owner

    @property
    def name(self) -> str:
        return self.settings.name or self.settings.webhook or self.agent

    @property
    def readers(self) -> set[str]:
        """Who can read its runs, besides the user that they run as."""
        return {self.owner, *self.options.get("shared_with", ())}


class WebhookName(Entry, kw_only=True):
    """The triggers that want a webhook's name. The first has it."""

    trigger_ids: list[str] = []


class Run(Entry, kw_only=True):
    cause: RunCause
    time: datetime
    status: RunStatus = "queued"
    reason: str | None = None
    missed: int = 0
    user: str | None = None
    session_id: str | None = None
    task_id: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    usage: Usage = Usage()


class QueuedRun(Job, kw_only=True):
    """A run whose task has yet to be committed. It has the run's id. Only the oldest of a trigger is ever due."""

    cause: RunCause
    time: datetime
    event: str = ""
    message: str | None = None
    """Set once its templates are rendered, so that each attempt sends the same."""
    state: JsonObject | None = None
    """What a workflow finds in its state."""


class Payload(Entry, kw_only=True):
    """A delivery's body. It has the run's id, and is deleted once the run's message is made."""

    body: Any


class RunOfTask(Entry, kw_only=True):
    """Leads from an unfinished task, whose id it has, to its run."""

    run_id: str


class Delivery(Entry, kw_only=True):
    """A request to a webhook. It has the id of its run, and is deleted when it is due."""

    event: str = ""
    status: DeliveryStatus = "received"
    reason: str | None = None
    repeats: int = 0
    session_id: str | None = None
