"""What each user has spent, and their caps."""

from datetime import date
from typing import Any

from retinue.core.errors import CapReached
from retinue.core.ids import now
from retinue.core.pagination import bad_cursor, cut
from retinue.core.types.api import Spending, User
from retinue.core.types.sdk import Page
from retinue.service.cache import Tables
from retinue.store.reads.queries import usage_in
from retinue.store.rows import label
from retinue.store.server import users as sql

_ROWS_AT_ONCE = 1000


async def this_month(tables: Tables, user: str) -> float:
    row = await tables.row(sql.cost_since(user, now().date().replace(day=1)))
    return float(row[0] or 0) if row else 0.0


async def check_cap(tables: Tables, user: User) -> None:
    if user.monthly_cap is not None and (spent := await this_month(tables, user.name)) >= user.monthly_cap:
        raise CapReached(
            f"{user.name} has spent ${spent:.4g} this month, and the cap is ${user.monthly_cap:g}. "
            "An admin can raise it."
        )


async def by_day(
    tables: Tables, user: str | None, since: date | None, until: date | None, limit: int, cursor: str | None
) -> Page[Spending]:
    """A page of spending by day, user and model, oldest first. Without `user`, everyone's."""
    after = None if cursor is None else label(cursor).split(" ", 2)
    if after and len(after) != 3:
        raise bad_cursor(cursor or "")
    rows = await tables.rows(sql.spending_by_day(user, since or date.min, until or date.max, after, limit + 1))
    return cut([_spending(row) for row in rows], limit, lambda each: f"{each.day} {each.user} {each.model}")


def _spending(row: Any) -> Spending:
    day = date.fromisoformat(row.day)
    return Spending(
        day=day, user=row.user_name, model=row.model, usage=usage_in(row), unpriced_tokens=row.unpriced_tokens
    )


async def all_days(tables: Tables, user: str | None, since: date | None, until: date | None) -> list[Spending]:
    """Every page of `by_day`."""
    page = await by_day(tables, user, since, until, _ROWS_AT_ONCE, None)
    rows = [*page.items]
    while page.next:
        page = await by_day(tables, user, since, until, _ROWS_AT_ONCE, page.next)
        rows += page.items
    return rows
