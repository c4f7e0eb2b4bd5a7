"""What a reply costs: by a price that was set, as the provider reports it, or by the list in `genai-prices`."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module

from retinue.config.sections.general import Price
from retinue.config.settings import Settings
from retinue.core.errors import ConfigError, ModelError
from retinue.core.messages import Model, Request, Unread, UserTurn
from retinue.core.types.admin import ModelPrice, PriceSource
from retinue.core.usage import Usage

_CLOUD_PREFIXES = ("global.", "regional.")  # how the list names Bedrock's models
_NO_VENDOR = re.compile(r"https?://([\d.]+|\[.*\]|[\w-]+)(:\d+)?(/|$)")  # an IP address, or a name without a dot
_SAMPLES = {  # of a thousand tokens, since some models cost more for a long prompt
    "input": Usage(input_tokens=1000),
    "output": Usage(output_tokens=1000),
    "cache_read": Usage(input_tokens=1000, cache_read_tokens=1000),
    "cache_write": Usage(input_tokens=1000, cache_write_tokens=1000),
}


@dataclass
class Seller:
    """Who charges for a model. Each provider's model has one, as `seller`."""

    address: str = ""
    price_list: str | None = None
    is_free: bool = False
    reports_cost: bool | None = None
    """Whether its replies say what they cost. None until one has come."""

    def __post_init__(self) -> None:
        if "//openrouter.ai/" in self.address:
            self.reports_cost = True

    @property
    def may_be_listed(self) -> bool:
        """Whether it is worth loading the list of prices to look for it."""
        return bool(self.price_list or (self.address and not _NO_VENDOR.match(self.address)))


class Prices:
    """Works out what replies cost."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_tracking = settings.track_cost
        self._read_saved: Callable[[], Awaitable[Mapping[str, Price]]] | None = None
        self._is_loaded = False

    def use_saved(self, read: Callable[[], Awaitable[Mapping[str, Price]]]) -> None:
        """Price as a server does: also by what its admins have saved, and every reply unless the config says not to."""
        self._read_saved = read
        self._is_tracking |= "track_cost" not in self._settings.model_fields_set

    def tracking(self) -> "Prices":
        """A copy that prices every reply."""
        other = copy(self)
        other._is_tracking = True
        return other

    async def cost(self, name: str, model: Model, usage: Usage, *, needed: bool) -> float | None:
        """Price a reply in dollars, or return None. The list is slow to load, so it is read only if that is needed."""
        for prices in (await self._set_prices()).values():
            if pattern := best_pattern(prices, name):
                return _by_config(prices[pattern], usage)
        seller: Seller | None = getattr(model, "seller", None)
        if usage.cost is not None or seller is None or not (needed or self._is_tracking):
            return usage.cost
        if seller.is_free:
            return 0.0
        if not seller.may_be_listed:
            return None
        if not self._is_loaded:
            await asyncio.to_thread(import_module, "genai_prices.data")
            self._is_loaded = True
        return _by_list(seller, name.partition("/")[2], usage)

    async def describe(self, models: Mapping[str, Model | None]) -> list[ModelPrice]:
        """Say what each of these costs, by its name, and where that comes from. No provider is asked."""
        set_prices = await self._set_prices()
        return await asyncio.to_thread(lambda: [_described(*each, set_prices) for each in models.items()])

    async def require(self, name: str, model: Model) -> None:
        """Raise `ConfigError` unless a model's replies can be priced, so that no budget is spent uncounted."""
        if await self.cost(name, model, Usage(), needed=True) is None and not await _reports_cost(model):
            raise self.unknown(name)

    def unknown(self, name: str) -> ConfigError:
        """The error for a model that needs a price and has none. It says where this provider's prices go."""
        fix = "Add it under `prices` in config.yaml."
        if self._read_saved:
            in_browser = "An admin can set it under Settings, Providers."
            fix = f"{fix} {in_browser[:-1]} instead." if self._is_in_a_file(name) else in_browser
        return ConfigError(f"There is a budget or a cap in dollars, but the price of {name} is not known. {fix}")

    def _is_in_a_file(self, name: str) -> bool:
        return name.partition("/")[0] in self._settings.providers

    async def _set_prices(self) -> dict[PriceSource, Mapping[str, Price]]:
        return {"config": self._settings.prices, "saved": await self._read_saved() if self._read_saved else {}}


def best_pattern(prices: Mapping[str, Price], name: str) -> str | None:
    """The most specific of the names and patterns that match a model."""
    matching = (pattern for pattern in prices if pattern == name or fnmatchcase(name, pattern))
    return max(matching, key=lambda pattern: (pattern == name, len(pattern.replace("*", ""))), default=None)


def _described(name: str, model: Model | None, set_prices: Mapping[PriceSource, Mapping[str, Price]]) -> ModelPrice:
    for source, prices in set_prices.items():
        if pattern := best_pattern(prices, name):
            return ModelPrice(model=name, source=source, set_for=pattern, **prices[pattern].model_dump())
    seller: Seller = getattr(model, "seller", None) or Seller()
    if seller.reports_cost:
        return ModelPrice(model=name, source="provider")
    if seller.is_free:
        return ModelPrice(model=name, source="free", input=0, output=0)
    rates = {}
    for key, usage in _SAMPLES.items():
        if not seller.may_be_listed or (cost := _by_list(seller, name.partition("/")[2], usage)) is None:
            return ModelPrice(model=name, source="unknown")
        rates[key] = round(cost * 1000, 6)
    return ModelPrice(model=name, source="list", set_for=None, **rates)


async def _reports_cost(model: Model) -> bool:
    """Whether a gateway reports costs. Only a reply tells, so one that gave none yet is asked for a few tokens."""
    seller: Seller | None = getattr(model, "seller", None)
    if seller is None:
        return False
    if seller.reports_cost is None:
        try:
            await model.complete(Request(messages=[UserTurn("Say OK.")], max_tokens=16), Unread())
        except ModelError as error:
            if error.code != "rejected":
                raise
    return bool(seller.reports_cost)


def _by_config(price: Price, usage: Usage) -> float:
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    millionths = (
        fresh * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    )
    return millionths / 1_000_000


def _by_list(seller: Seller, model_id: str, usage: Usage) -> float | None:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    address = "https://" + seller.address.partition("://")[2]
    for price_list, name in _listed_as(seller, model_id.removeprefix("models/")):
        with suppress(LookupError, ValueError):
            if price_list:
                return float(genai_prices.calc_price(counts, name, provider_id=price_list).total_price)
            return float(genai_prices.calc_price(counts, name, provider_api_url=address).total_price)
    return None


def _listed_as(seller: Seller, model_id: str) -> Iterator[tuple[str | None, str]]:
    """The lists to look in, each with the model's name there. None is the list of the seller's address."""
    yield seller.price_list, model_id
    maker, slash, bare = model_id.partition("/")
    if seller.price_list == "aws":
        yield from (("aws", prefix + model_id) for prefix in _CLOUD_PREFIXES)
    elif slash and seller.price_list:
        yield seller.price_list, bare
    elif slash and "//openrouter.ai/" in seller.address:  # it passes on the maker's price
        yield maker, bare
    elif ".api.openai.com/" in seller.address:  # a regional address
        yield "openai", model_id
