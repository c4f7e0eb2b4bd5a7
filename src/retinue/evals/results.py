"""What a replay or an eval hands back for one message."""
# ruff: noqa: RUF012 - msgspec copies mutable defaults

import json
from typing import Any, Literal

from retinue.core.events import FinalStatus
from retinue.core.json_text import JsonObject, to_text
from retinue.core.record import Record
from retinue.core.types.sdk import Feedback
from retinue.core.usage import Usage


class RunCall(Record, frozen=True, kw_only=True):
    """A call that a model or a workflow made."""

    name: str
    arguments: JsonObject
    result: str = ""
    """The first 1,000 characters of its result."""
    is_error: bool = False
    is_missing: bool = False
    """The record or the case had no result for it, so it was given an error."""
    sub_agent: str | None = None
    """The sub-agent that made it, if any."""

    def __str__(self) -> str:
        return f"{self.name} {to_text(self.arguments)}"


class Run(Record, frozen=True, kw_only=True):
    """What an agent did with one message."""

    status: FinalStatus
    output: Any = None
    """The answer's text, or its structured output as JSON."""
    error: str | None = None
    error_code: str | None = None
    calls: list[RunCall] = []
    """In order. A sub-agent's calls follow the call that started it."""
    replies: int = 0
    """How often a model answered."""
    usage: Usage = Usage()
    seconds: float = 0.0
    model: str | None = None
    handed_to: str | None = None
    warnings: list[str] = []

    @property
    def text(self) -> str:
        """The answer as text. A structured one is its JSON."""
        if isinstance(self.output, str | None):
            return self.output or ""
        return json.dumps(self.output, ensure_ascii=False)


class Divergence(Record, frozen=True, kw_only=True):
    """The first call in which a replay differs from its record. A side is None if that run made no more calls."""

    after: int
    """How many calls both runs had made alike."""
    recorded: RunCall | None
    replayed: RunCall | None


class Replay(Record, frozen=True, kw_only=True):
    """One turn of a stored session, beside what another agent made of it."""

    session_id: str
    task_id: str
    message: str
    """The first 1,000 characters of what was asked."""
    feedback: Feedback | None = None
    outcome: Literal["same", "answer_changed", "diverged", "failed"]
    """`diverged` means other calls. `failed` means that the replay gave no answer, unlike the record."""
    divergence: Divergence | None = None
    recorded: Run
    replayed: Run


class CheckResult(Record, frozen=True, kw_only=True):
    """Whether a run met one of a case's expectations."""

    name: str
    passed: bool
    detail: str = ""
    """Why it failed, or a judge's reason."""
    judged_by: str | None = None
    """For a rubric, the model whose opinion this is."""


class Attempt(Record, frozen=True, kw_only=True):
    """One run of a case, and its checks."""

    passed: bool
    checks: list[CheckResult]
    run: Run
    judge_usage: Usage = Usage()

    @property
    def usage(self) -> Usage:
        """That of the run and its judge."""
        return self.run.usage + self.judge_usage


class SavedCase(Record, frozen=True, kw_only=True):
    """A case that was made of a session's turn, or read from the evals folder."""

    case: JsonObject
    """Its fields, as `Case` takes them."""
    session_id: str | None = None
    task_id: str | None = None
    user: str | None = None
    """On a server, whose session it is from."""
    path: str | None = None
    """Its file, if it is in one."""
