"""What admins save through the API: the server's address, those that callers may name, providers and prices."""

import asyncio
from typing import Any

from retinue.catalog.toolsets import Toolsets
from retinue.config.sections.general import Price
from retinue.config.settings import Settings
from retinue.config.vault import Vault
from retinue.core.edit_conflicts import check_expected
from retinue.core.errors import RetinueError, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.secrets import Masker
from retinue.core.types.api import ProviderTrial, SavedSettings
from retinue.models import Models
from retinue.models.http.listing import first_chat_model
from retinue.models.local.shortlist import SHORTLIST
from retinue.net.address_filter import read_url
from retinue.net.errors import Refused
from retinue.service.cache import Cache, Tables
from retinue.service.definitions import secrets
from retinue.service.definitions.spec import ProviderSpec, read_spec
from retinue.service.providers.default_model import checked_default
from retinue.service.providers.saved_provider import SavedProvider
from retinue.store.server.key_values import EncryptedKeyValues

_TRIAL_SECONDS = 50  # within a proxy's usual limit


class AdminSettings:
    """Reads, tries and saves the settings that admins edit in the browser."""

    def __init__(self, tables: Tables, key_values: EncryptedKeyValues, vault: Vault, toolsets: Toolsets) -> None:
        self._tables = tables
        self._key_values = key_values
        self._vault = vault
        self._address_filter = toolsets.address_filter
        self._settings = toolsets.settings
        self._prices: Cache[None, dict[str, Price]] = Cache(tables)
        self._cache: Cache[None, JsonObject] = Cache(tables)
        self._editing = asyncio.Lock()
        self.local_model: object = None
        """Keeps the local model loaded between tasks."""
        self.public_url = self._settings.server.public_url
        """The operator's address for the server, or else the saved one as `current` last read it."""

    async def current(self) -> JsonObject:
        """The saved settings, with secrets encrypted. Reading them also updates the address filter and `public_url`."""
        cache = self._cache.current()
        if None not in cache:
            cache[None] = await self._key_values.get("settings") or {"allowed_urls": [], "providers": {}}
            if cache is self._cache.current():
                self._address_filter.allow_also(cache[None]["allowed_urls"])
                self.public_url = self._settings.server.public_url or cache[None].get("public_url")
        return cache[None]

    async def providers(self) -> dict[str, JsonObject]:
        return self._providers_in(await self.current())

    def _providers_in(self, saved: JsonObject) -> dict[str, JsonObject]:
        providers: dict[str, JsonObject] = dict(secrets.unseal(saved, self._vault)["providers"])
        if listed := SHORTLIST.get(saved.get("local_model") or ""):
            providers.setdefault("local", {"type": "local", "local": {"model": listed.model}})
        if saved.get("demo"):
            providers.setdefault("demo", {"type": "demo"})
        return providers

    async def default_model(self, settings: Settings) -> str | None:
        """The config's default model, or else the saved one."""
        return settings.default_model or (await self.current()).get("default_model")

    async def prices(self) -> dict[str, Price]:
        """The saved prices, by a model's name or a pattern."""
        cache = self._prices.current()
        if None not in cache:
            cache[None] = {name: Price(**price) for name, price in (await self._key_values.all("price", "")).items()}
        return cache[None]

    async def set_price(self, model: str, price: Price | None) -> None:
        """Save a price, or with None remove it. Each has its own row, so two admins can't undo each other's."""
        if price is None:
            await self._key_values.delete("price", "", model)
        else:
            await self._key_values.put("price", "", model, price.model_dump())
        self._tables.invalidate()

    async def shown(self) -> SavedSettings:
        return SavedSettings(**secrets.mask(await self.current()))

    async def edit(self, changes: JsonObject, expected: JsonObject) -> SavedSettings:
        """Save settings, unless one of the `expected` fields has been changed meanwhile."""
        if changes.get("public_url") and (fixed := self._settings.server.public_url):
            raise UsageError(f"The server's operator has set its address to {fixed}, so it can't be changed here.")
        if changes.get("default_model"):
            changes = changes | {"default_model": await self._checked_default(changes)}
        async with self._editing:
            self._tables.invalidate()  # another process may just have saved
            check_expected(await self.shown(), expected, changes)
            return await self.save(**changes)

    async def _checked_default(self, changes: JsonObject) -> str:
        """The default model's full name, if it is a model of the providers that there will be after these changes."""
        saved = self._providers_in(await self._changed(**changes))
        providers = dict(self._settings.providers)
        providers |= {name: SavedProvider(**entry) for name, entry in saved.items() if name not in providers}
        return await checked_default(changes["default_model"], providers, self._settings.default_provider)

    async def save(self, **changes: Any) -> SavedSettings:
        """Save fields of `SavedSettings`. Removing the default model's provider also unsets the default."""
        saved = await self._changed(**changes)
        removed = (await self.providers()).keys() - self._providers_in(saved).keys() - self._settings.providers.keys()
        if (saved.get("default_model") or "").partition("/")[0] in removed:
            saved["default_model"] = None
        if "local_model" in changes:
            self.local_model = None
        await self._key_values.put("settings", "", "", saved)
        self._tables.invalidate()
        return await self.shown()

    async def _changed(
        self, allowed_urls: list[str] | None = None, providers: JsonObject | None = None, **choices: Any
    ) -> JsonObject:
        """The settings as they would be stored. None leaves one as it is."""
        saved = await self.current() | choices
        if allowed_urls is not None:
            saved["allowed_urls"] = [_allowed_url(position, url) for position, url in enumerate(allowed_urls)]
        if providers is not None:
            saved |= secrets.seal(read_spec({"providers": providers}), self._vault, saved)
        return saved

    async def try_provider(self, name: str, given: ProviderSpec, model: str | None) -> ProviderTrial:
        """List a provider's models, and send one a message if it is named. `***` takes a secret from what is saved."""
        spec = {"providers": {name: given.model_dump(exclude_unset=True)}}
        opened = secrets.unseal(secrets.seal(spec, self._vault, await self.current()), self._vault)
        settings = SavedProvider(**opened["providers"][name], place="")
        models, ids = Models({name: settings}, masker=Masker(settings.secrets())), []
        try:
            async with asyncio.timeout(_TRIAL_SECONDS):
                listing = await models.list()
                ids, error = [each.partition("/")[2] for each in listing.models], listing.errors.get(name)
                if model:
                    await models.greet(f"{name}/{model}")
                    error = None
        except RetinueError as failure:
            error = str(failure)
        except TimeoutError:
            error = f"No answer came within {_TRIAL_SECONDS} seconds. If the model was still loading, try again."
        finally:
            await models.close()
        return ProviderTrial(models=ids, suggested=first_chat_model(ids), error=error)


def _allowed_url(position: int, text: str) -> str:
    try:
        url = read_url(text)
    except Refused as error:
        raise UsageError(f"allowed_urls.{position}: {error}") from None
    if "*" in text or url.user or url.password or url.query_string:
        raise UsageError(f"allowed_urls.{position}: give a scheme, host, port and path, with no *, user or query.")
    return str(url)
