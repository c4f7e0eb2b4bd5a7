"""Statements on the audit log. None changes an entry whose outcome is known."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ClauseElement, Select, delete, func, insert, or_, select, tuple_

from retinue.core.json_text import JsonObject
from retinue.store.rows import label
from retinue.store.schema import audit


@dataclass(frozen=True, slots=True)
class Filter:
    """Which entries to read. Each field that is set narrows them."""

    actor: str | None = None
    area: str | None = None
    outcome: str | None = None
    search: str | None = None
    """Text in the action, the target or the details, in any case."""
    since: datetime | None = None
    until: datetime | None = None


def add(row: JsonObject) -> ClauseElement:
    return insert(audit).values(row)


def withdraw(entry_id: str) -> ClauseElement:
    """Delete an entry that was written ahead of its change."""
    return delete(audit).where(audit.c.id == entry_id, audit.c.outcome == "unknown")


def newest(only: Filter, before: tuple[float, str] | None, limit: int) -> Select[*tuple[Any, ...]]:
    """Select a page, newest first. `before` is the time and id of the last entry of the page before."""
    exact = {"actor": only.actor, "area": only.area, "outcome": only.outcome}
    conditions = [audit.c[name] == label(value) for name, value in exact.items() if value]
    if only.search:
        texts = func.replace(audit.c.action, "_", " "), audit.c.action, audit.c.target, audit.c.details
        conditions.append(or_(*(text.icontains(label(only.search), autoescape=True) for text in texts)))
    conditions += [audit.c.time >= only.since.timestamp()] if only.since else []
    conditions += [audit.c.time < only.until.timestamp()] if only.until else []
    conditions += [tuple_(audit.c.time, audit.c.id) < before] if before else []
    return select(audit).where(*conditions).order_by(audit.c.time.desc(), audit.c.id.desc()).limit(limit)


def delete_before(time: float) -> ClauseElement:
    return delete(audit).where(audit.c.time < time)
