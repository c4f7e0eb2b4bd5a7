"""The audit log: who signed in, changed what, and decided which call. It holds no message text and no secret."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from retinue.core.csv_text import csv_text
from retinue.core.errors import Closed, RetinueError, StorageError, TooMany
from retinue.core.ids import new_id
from retinue.core.json_text import JsonObject, to_stored
from retinue.core.limits import PAGE_ITEMS
from retinue.core.pagination import bad_cursor, cut
from retinue.core.text import load_json
from retinue.core.types.api import AuditEntry, AuditOutcome
from retinue.core.types.sdk import Page
from retinue.service.auth.passwords import Attempts
from retinue.service.cache import moment
from retinue.store import audit_rows
from retinue.store.rows import label
from retinue.store.server import audit as sql
from retinue.store.server.audit import Filter
from retinue.store.store import Store

__all__ = ["COMMAND_LINE", "SERVER", "Actor", "AuditLog", "Change", "Filter"]

logger = logging.getLogger("retinue")
_COLUMNS = ("time", "actor", "area", "action", "target", "outcome", "address", "via", "details")
_MOST_REFUSALS = 100
"""Of one actor from one address in five minutes. Otherwise anyone could fill the disk."""
_HOUR = 3600


@dataclass(frozen=True, slots=True)
class Actor:
    """Who does something. A name in parentheses is no user's."""

    name: str
    address: str | None = None
    via: str | None = None
    """The id of their API token, or `browser`."""


COMMAND_LINE = Actor("(command line)")
SERVER = Actor("(server)")


@dataclass(slots=True)
class Change:
    """What an entry tells of. Its target and details can be completed until it has ended."""

    actor: Actor
    area: str
    action: str
    target: str
    details: JsonObject
    is_made: bool = True
    """Unset it in `AuditLog.recording` if nothing was changed after all."""
    is_pending: bool = False
    """Its entry has been written, with the outcome `unknown`."""
    id: str = field(default_factory=lambda: new_id("aud"))

    def row(self, outcome: AuditOutcome) -> JsonObject:
        about = self.area, self.action, self.target, self.details, outcome
        return audit_rows.entry(self.actor.name, *about, self.actor.address, self.actor.via) | {"id": self.id}


class AuditLog:
    """Adds entries and reads them. A decision about a call is added by the store, in the decision's own commit.

    Any other change may take several commits, or none. So its entry is stored first, with the outcome `unknown`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._refusals = Attempts(_MOST_REFUSALS)

    async def record(
        self, actor: Actor, area: str, action: str, target: str = "", outcome: AuditOutcome = "done", /, **details: Any
    ) -> None:
        """Add an entry for a refusal, or for a sign-in whose cookie is sent only after this returns."""
        await self.write(Change(actor, area, action, target, details), outcome)

    @asynccontextmanager
    async def recording(
        self, actor: Actor, area: str, action: str, target: str = "", /, **details: Any
    ) -> AsyncIterator[Change]:
        """Keep an entry for the change that the block makes. One that it turns down with an error leaves none."""
        change = Change(actor, area, action, target, details)
        await self.write(change, "unknown")
        try:
            yield change
        except RetinueError as error:
            if not isinstance(error, StorageError | Closed):  # after those, it may have been committed
                await self.write(change, None)
            raise
        await self.write(change, "done" if change.is_made else None)

    async def write(self, change: Change, outcome: AuditOutcome | None) -> None:
        """Store a change's entry, in place of the one whose outcome is unknown. With None, only remove that one.

        If the database fails, the entry goes to the server's log. A full disk must not keep a token from being revoked.
        """
        rows = [change.row(outcome)] if outcome else []
        if outcome == "refused":
            try:
                self._refusals.count(f"{change.actor.name} {change.actor.address}")
            except TooMany:
                rows = []
        withdrawn = [sql.withdraw(change.id)] if change.is_pending else []
        if not (rows or withdrawn):
            return
        change.is_pending = outcome == "unknown"
        try:
            await self._store.change(*withdrawn, *map(sql.add, rows), topic=None)
        except RetinueError as error:
            for row in rows:
                logger.error("This is missing from the audit log: %s. %s", to_stored(row), error)

    async def page(self, only: Filter, limit: int, cursor: str | None = None) -> Page[AuditEntry]:
        """List entries, newest first."""
        rows = await self._store.rows(sql.newest(only, _place(cursor) if cursor else None, limit + 1))
        page = cut(rows, limit, lambda row: f"{row.time!r} {row.id}")
        return Page([_entry(row) for row in page.items], page.next)

    async def as_csv(self, only: Filter) -> AsyncIterator[str]:
        """Yield all the entries that match as CSV, a page at a time."""
        page = await self.page(only, PAGE_ITEMS)
        yield csv_text([_COLUMNS, *map(_cells, page.items)])
        while page.next:
            page = await self.page(only, PAGE_ITEMS, page.next)
            yield csv_text(map(_cells, page.items))

    async def sweep(self, days: float) -> None:
        """Until cancelled, delete the entries that are older than so many days."""
        while True:
            with suppress(RetinueError):  # a broken database shows at the next write
                if await self._store.is_turn("audit", _HOUR):
                    await self._store.change(sql.delete_before(time.time() - days * 86400), topic=None)
            await asyncio.sleep(_HOUR)


def _place(cursor: str) -> tuple[float, str]:
    seconds, _, entry_id = cursor.partition(" ")
    with suppress(ValueError):
        if entry_id and math.isfinite(float(seconds)):
            return float(seconds), label(entry_id)
    raise bad_cursor(cursor)


def _entry(row: Any) -> AuditEntry:
    return AuditEntry(**row._asdict() | {"time": moment(row.time), "details": load_json(row.details)})


def _cells(entry: AuditEntry) -> list[str]:
    fields = entry.to_dict() | {"details": to_stored(entry.details) if entry.details else ""}
    return [fields[name] or "" for name in _COLUMNS]
