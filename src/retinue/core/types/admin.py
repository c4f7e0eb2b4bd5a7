"""What a server says about prices, and about what depends on a thing that is to be deleted."""

from typing import Literal

from retinue.core.record import Record

PriceSource = Literal["config", "saved", "provider", "free", "list", "unknown"]
DependedOn = Literal["agents", "knowledge", "providers"]


class ModelPrice(Record, frozen=True, kw_only=True):
    """What a model costs, in US dollars for a million tokens."""

    model: str
    """As `provider/model`, or a pattern with `*` that a price was set for."""
    source: PriceSource
    """The operator's `config`, `saved` by an admin, reported by the `provider`, `free`, or the bundled `list`."""
    set_for: str | None = None
    """For `config` and `saved`: the name or pattern that the price was set for."""
    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    """None if it costs as much as `input`."""
    cache_write: float | None = None


class Dependent(Record, frozen=True, kw_only=True):
    """Something that names an agent, a knowledge base or a provider, and would miss it."""

    kind: Literal["agent", "trigger", "knowledge", "default_model"]
    name: str | None
    """None if it is someone else's."""
    detail: str
    """A sentence that says what it is, and how it depends."""
