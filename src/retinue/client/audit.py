"""`Client.audit`: a server's audit log."""

from datetime import datetime
from typing import Any

from retinue.client.connection import Connection
from retinue.core.types.api import AuditEntry, AuditOutcome
from retinue.core.types.sdk import Page


class Audit:
    """The audit log, for an admin. See docs/operations/audit.md."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def entries(
        self,
        *,
        actor: str | None = None,
        area: str | None = None,
        outcome: AuditOutcome | None = None,
        search: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[AuditEntry]:
        """List the entries that match, newest first. `search` looks in the action, the target and the details."""
        query: dict[str, Any] = {"actor": actor, "area": area, "outcome": outcome, "q": search}
        query |= {name: time.astimezone().isoformat() for name, time in (("since", since), ("until", until)) if time}
        return await self._connection.get(Page[AuditEntry], "/api/audit", limit=limit, cursor=cursor, **query)
