"""Spending as a CSV file."""

from collections.abc import Iterable

from retinue.core.csv_text import csv_text
from retinue.core.types.api import Spending

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")


def usage_csv(rows: Iterable[Spending]) -> str:
    """Write a line for each day, user and model. The cost is empty where no reply had a price."""
    return csv_text([("day", "user", "model", *_COUNTS, "cost_usd", "unpriced_tokens"), *map(_cells, rows)])


def _cells(row: Spending) -> tuple[object, ...]:
    counts = (getattr(row.usage, name) for name in _COUNTS)
    return row.day, row.user, row.model, *counts, exact_dollars(row.usage.cost), row.unpriced_tokens


def exact_dollars(amount: float | None) -> str:
    """Write an amount without an exponent, and without the noise that adding floats leaves."""
    return "" if amount is None else f"{amount:.10f}".rstrip("0").rstrip(".")
