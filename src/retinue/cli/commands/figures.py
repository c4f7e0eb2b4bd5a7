"""Times and costs as the commands print them."""

from retinue.core.usage import Usage


def dollars(cost: float | None) -> str:
    if cost is None:
        return "-"
    return f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}" if cost >= 0.001 else f"${cost:.6f}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def spent(usage: Usage) -> str:
    """Tokens, and their cost if it is known."""
    cost = "" if usage.cost is None else f", {dollars(usage.cost)}"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out{cost}"
