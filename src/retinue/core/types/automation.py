"""What a server answers with about triggers and notices. Its routes render these, and `Client` reads them."""

from datetime import datetime
from typing import Literal

from retinue.core.json_text import JsonObject
from retinue.core.record import Record
from retinue.core.usage import Usage

TriggerSource = Literal["file", "agent", "api"]
RunCause = Literal["schedule", "webhook", "manual"]
RunStatus = Literal["queued", "running", "waiting", "done", "stopped", "failed", "skipped"]
DeliveryStatus = Literal["received", "started", "skipped", "refused"]
NoticeEvent = Literal["approval", "question", "expiring", "expired", "unknown", "failed", "finished", "paused"]


class TriggerRun(Record, frozen=True, kw_only=True):
    id: str
    cause: RunCause
    time: datetime
    """When it was due, or when its delivery or request came."""
    status: RunStatus
    reason: str | None
    """Why it failed, or was skipped."""
    missed: int
    """How many earlier times it also stands for."""
    session_id: str | None
    task_id: str | None
    started_at: datetime | None
    finished_at: datetime | None
    usage: Usage


class Schedule(Record, frozen=True, kw_only=True):
    when: str
    """In words, such as `At 09:00 on Monday through Friday (Europe/Oslo)`."""
    next_times: list[datetime]
    """Up to five, in the trigger's time zone."""


class TriggerInfo(Schedule, frozen=True, kw_only=True):
    id: str
    name: str
    agent: str
    source: TriggerSource
    """Where it is written: in an agent's `file`, in a saved `agent`, or by itself through the `api`."""
    owner: str
    user: str
    """Whom its runs run as."""
    settings: JsonObject
    """As in an agent's `triggers`. The secret reads `***`, except once when the server has made it."""
    url: str | None
    """A webhook's address."""
    status: Literal["active", "paused", "ended"]
    paused_because: str | None
    last_run: TriggerRun | None
    may_change: bool
    """Whether the caller may pause it and run it, and if its source is `api`, edit and delete it."""


class DeliveryInfo(Record, frozen=True, kw_only=True):
    id: str
    time: datetime
    event: str
    """The kind of event that its sender named, such as `pull_request`."""
    status: DeliveryStatus
    reason: str | None
    """Why it was skipped or refused."""
    repeats: int
    """How often it came again."""
    run_id: str | None
    session_id: str | None


class DeliveryReceipt(Record, frozen=True, kw_only=True):
    id: str
    status: Literal["accepted", "duplicate", "skipped"]


class ChannelInfo(Record, frozen=True, kw_only=True):
    id: str
    name: str
    address: str
    """Its URL, without the parts that may be secret."""
    user: str | None
    """None for one in the operator's config."""
    events: list[NoticeEvent]
    details: bool
    unattended_only: bool
    last_sent_at: datetime | None
    error: str | None
    """Why the last attempt failed."""
