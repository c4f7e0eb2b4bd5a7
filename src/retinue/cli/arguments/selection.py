"""The options that select sessions, for `retinue sessions` and `retinue replay`."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Literal

from typer import BadParameter, Option

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def read_time(text: str, *, ends_the_day: bool = False) -> datetime:
    """Read a date, a time or an age such as `7d`, in the machine's time zone."""
    text = text.strip().lower()
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text):
            return datetime.now().astimezone() - timedelta(**{_UNITS[age[2]]: int(age[1])})
        whole_day = timedelta(days=ends_the_day and len(text) <= len("2026-12-31"))
        return (datetime.fromisoformat(text.upper()) + whole_day).astimezone()
    except (ValueError, OverflowError, OSError):
        raise BadParameter("write a date as 2026-12-31 or 2026-12-31T14:00, or an age as 30m, 12h, 7d or 4w.") from None


def _read_end(text: str) -> datetime:
    return read_time(text, ends_the_day=True)


OfAgent = Annotated[str | None, Option("--agent", metavar="NAME", help="Only this agent's sessions.")]
Since = Annotated[
    datetime | None, Option(parser=read_time, metavar="WHEN", help="Only from this date on, or an age such as 7d.")
]
Until = Annotated[datetime | None, Option(parser=_read_end, metavar="WHEN", help="Only up to and including this date.")]
Status = Annotated[
    # In the order of `SessionStatus`: typing caches equal unions, so the help would show whichever came first.
    Literal["queued", "running", "waiting", "done", "stopped", "failed", "new", "interrupted"] | None,
    Option(case_sensitive=False, help="Only sessions with this status."),
]
Rated = Annotated[
    Literal["good", "bad"] | None, Option("--feedback", case_sensitive=False, help="Only with an answer rated so.")
]
