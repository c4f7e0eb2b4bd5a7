"""The price of each of a server's models, and the prices that admins set."""

from retinue.config.sections.general import Price
from retinue.core.errors import Conflict, NotFound, RetinueError, UsageError, suggest
from retinue.core.messages import Model
from retinue.core.types.admin import ModelPrice
from retinue.core.types.api import User
from retinue.models.prices import Prices, best_pattern
from retinue.service.agents.resources import SharedResources


class PriceList:
    """Lists, sets and removes prices, for one admin."""

    def __init__(self, shared: SharedResources, prices: Prices, user: User) -> None:
        self._shared = shared
        self._saved = shared.admin_settings
        self._prices = prices
        self._user = user

    async def all(self) -> list[ModelPrice]:
        """Every name that a price is set for, and every model that is listed or is the default."""
        settings, models = self._shared.settings, (await self._shared.of(self._user)).models
        default = await self._saved.default_model(settings) or ""
        names = {*settings.prices, *await self._saved.prices(), *(await models.listing()).items}
        found: dict[str, Model | None] = {}
        for name in sorted(names | ({default} if "/" in default else set())):
            try:
                found[name] = None if "*" in name else await models.model(name)
            except RetinueError:
                found[name] = None
        return await self._prices.describe(found)

    async def set(self, model: str, price: Price) -> ModelPrice:
        """Set the price of a model, or of all that match a pattern."""
        model, settings = model.strip(), self._shared.settings
        provider, _, model_id = model.partition("/")
        known = [*settings.providers, *await self._saved.providers()]
        if not (model.isprintable() and "  " not in model and len(model) <= 200 and (model_id or model == "*")):
            raise UsageError("model: write it as provider/model, or as provider/* for all of a provider's.")
        if "*" not in provider and provider not in known:
            raise UsageError(f"model: there is no provider called {provider!r}.{suggest(provider, known)}")
        if fixed := best_pattern(settings.prices, model):
            raise Conflict(f"The operator's config sets the price of {fixed}, and comes first. Change it there.")
        await self._saved.set_price(model, price)
        return ModelPrice(model=model, source="saved", set_for=model, **price.model_dump())

    async def remove(self, model: str) -> None:
        if model not in await self._saved.prices():
            raise NotFound(f"No price is saved for {model!r:.100}.")
        await self._saved.set_price(model, None)
