"""What a reply costs: by the config's `prices`, or else by the list that ships with `genai-prices`."""

import asyncio
from fnmatch import fnmatchcase
from importlib import import_module

from retinue.config.presets import PRESETS
from retinue.config.sections import Price
from retinue.config.settings import Settings
from retinue.core.usage import Usage

_VENDORS = {name: PRESETS[name].address for name in ("openai", "anthropic")}


class Prices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_loaded = False

    async def cost(self, model: str, usage: Usage, *, needed: bool) -> float | None:
        """In dollars, or None if unknown. The list is slow to load, so it is read only if the cost is wanted."""
        if patterns := [pattern for pattern in self._settings.prices if fnmatchcase(model, pattern)]:
            best = max(patterns, key=lambda pattern: (pattern == model, len(pattern.replace("*", ""))))
            return _by_config(self._settings.prices[best], usage)
        if not (needed or self._settings.track_cost):
            return None
        name, _, model_id = model.partition("/")
        provider = self._settings.providers.get(name)
        if provider is None or provider.type not in _VENDORS:
            return None if provider is None else 0.0  # the local model and the demo are free
        if not self._is_loaded:
            await asyncio.to_thread(import_module, "genai_prices.data")
            self._is_loaded = True
        return _by_list(provider.api_base or _VENDORS[provider.type], model_id, usage)


def _by_config(price: Price, usage: Usage) -> float:
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    millionths = (
        fresh * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    )
    return millionths / 1_000_000


def _by_list(address: str, model_id: str, usage: Usage) -> float | None:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        return float(genai_prices.calc_price(counts, model_id, provider_api_url=address).total_price)
    except (LookupError, ValueError):
        return None
