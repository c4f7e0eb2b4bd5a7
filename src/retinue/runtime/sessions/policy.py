"""What a `LocalBackend` is told about its caller. These are all that differ between a program and a server."""

from collections.abc import Callable
from dataclasses import dataclass

from retinue.core.events import ToolWaiting
from retinue.core.types.sdk import Decision
from retinue.runtime.agent.resolver import AgentResolver


@dataclass(frozen=True, slots=True)
class RequestContext:
    """Who is calling, and how. It is empty for a program, where all callers count as one."""

    user: str | None = None
    origin: str | None = None
    """The server's protocol that the request came by."""
    key: str | None = None
    """Its idempotency key. A change that was made with it before is not made again."""


@dataclass(frozen=True, slots=True)
class Policy:
    """The rules for one session. By default there are none, since whoever can open the database may do anything."""

    resolver: AgentResolver
    most_tasks: int | None = None
    """How many unfinished tasks the session's user may have."""
    check_decision: Callable[[ToolWaiting, Decision], None] = lambda request, decision: None
    """Raises `Forbidden` if the caller may not decide a call so."""
