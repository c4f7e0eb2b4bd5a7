"""Where an open tool call stands."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from retinue.core import events as e
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolCall
from retinue.runtime.state.wait import Wait


@dataclass(slots=True)
class Call:
    """A call that has no result yet."""

    id: str
    name: str
    arguments: JsonObject
    error: str | None = None
    parent_id: str | None = None
    step: str | None = None
    """Its place in a workflow's run, if a workflow made it."""
    wait: Wait | None = None
    """Set while a person, a client, a sub-agent, a timer or a signal has the next move."""
    approved_as_of: int = 0
    """The seq of the request that was approved."""
    shown: dict[str, str] = field(default_factory=dict)
    """For each person, the digest of the last preview that they were shown. The latest comes last."""
    approved_preview: str | None = None
    """The digest of the preview that its approval is bound to."""
    started: e.ToolStarted | None = None
    runs: int = 0
    parts: list[str] = field(default_factory=list)
    """What a client has sent of its result so far."""
    parts_chars: int = 0
    cut_off: bool = False
    """The process that was running it, or its parent, is gone."""
    unsafe_calls: list[e.ToolStarted] = field(default_factory=list)
    """The calls that it started, directly or not, and that aren't idempotent."""
    nested_results: dict[str, e.ToolResult] = field(default_factory=dict)
    uncommitted_result: list[e.StoredEvent] | None = None
    """The tool's result and its effects, until they are on disk. A crash loses it."""
    unused_start: e.ToolStarted | None = None
    """A start that this process recorded, and then could not act on. A crash loses it too."""

    @classmethod
    def of(cls, call: ToolCall) -> "Call":
        return cls(call.id, call.name, call.arguments, call.error)

    @property
    def may_run_again(self) -> bool:
        return self.started is not None and self.started.idempotent and not self.unsafe_calls

    @property
    def is_at_work(self) -> bool:
        """Whether its tool, its client or its sub-agent is running."""
        return self.started is not None and not self.cut_off

    @property
    def request(self) -> e.ToolWaiting | None:
        """The event that says what it waits for, unless that is a sub-agent or a claimed call's result."""
        return self.wait.request if self.wait else None

    def can_resume(self, now: datetime) -> bool:
        """Whether it waited, and the wait is over."""
        return self.wait is not None and self.wait.is_over(now)

    @property
    def identity(self) -> dict[str, Any]:
        """The fields that every event about this call has."""
        return {"call_id": self.id, "name": self.name, "parent_call_id": self.parent_id, "step": self.step}
