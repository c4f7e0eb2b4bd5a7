"""CSV files that a spreadsheet opens as data."""

import csv
import io
from collections.abc import Iterable

from retinue.core.types.api import Spending

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Write rows as CSV. A text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # unquoted, a semicolon would start a cell in some locales
    writer.writerows(
        [f"'{cell}" if str(cell).startswith(("=", "+", "-", "@")) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def usage_csv(rows: Iterable[Spending]) -> str:
    """Write a line for each day, user and model. The cost is empty where no reply had a price."""
    return csv_text([("day", "user", "model", *_COUNTS, "cost_usd", "unpriced_tokens"), *map(_cells, rows)])


def _cells(row: Spending) -> tuple[object, ...]:
    counts = (getattr(row.usage, name) for name in _COUNTS)
    return row.day, row.user, row.model, *counts, exact_dollars(row.usage.cost), row.unpriced_tokens


def exact_dollars(amount: float | None) -> str:
    """Write an amount without an exponent, and without the noise that adding floats leaves."""
    return "" if amount is None else f"{amount:.10f}".rstrip("0").rstrip(".")
