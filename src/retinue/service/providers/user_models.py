"""The models that one user can reach: an agent's own endpoints, the operator's, and those that admins saved."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from retinue.catalog.catalog import Catalog
from retinue.config.sections.providers import ProviderSettings
from retinue.core.errors import ConfigError, NoProvider, ProviderMissing, suggest
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model
from retinue.core.secrets import is_secret_name
from retinue.core.types.api import ModelList
from retinue.models import Models
from retinue.service.auth.keyring import Keyring
from retinue.service.providers.admin_settings import AdminSettings
from retinue.service.providers.credentials import provider_address
from retinue.service.providers.pool import Pooled, ResourcePool
from retinue.service.providers.saved_provider import SavedProvider


@dataclass(eq=False, repr=False)
class UserModels:
    """Finds and lists models for one user, with their own key where they have stored one."""

    _catalog: Catalog
    _admin_settings: AdminSettings
    _pool: ResourcePool
    _keyring: Keyring
    _saved: Mapping[str, JsonObject]
    own: Mapping[str, JsonObject]

    def __post_init__(self) -> None:
        self._settings = self._catalog.toolsets.settings
        self._saved = {name: entry for name, entry in self._saved.items() if name not in self._settings.providers}
        self._held: dict[str, Pooled[Models]] = {}

    async def model(self, name: str | None) -> Model:
        is_saved_default = not (name or self._settings.default_model)
        name = (name or await self._admin_settings.default_model(self._settings) or "").strip()
        if is_saved_default and self._lacks_provider(name):
            fix = "An admin can choose another under Settings, Providers."
            raise ProviderMissing(f"The default model is {name}, whose provider is gone. {fix}")
        return await self._models_with(name).get(name or None)

    async def post(self, name: str, route: str, body: JsonObject) -> Any:
        return await self._models_with(name).post(name, route, body)

    def _lacks_provider(self, name: str) -> bool:
        """Whether a model's name starts with an unknown provider, on a server that has others."""
        known, (provider, slash, _) = {*self._settings.providers, *self._saved}, name.partition("/")
        return bool(slash and known) and provider not in {*known, *self.own, *self._settings.disabled_providers}

    def _models_with(self, name: str) -> Models:
        settings, (provider, slash, _) = self._settings, name.partition("/")
        if not (settings.providers or settings.disabled_providers or self._saved or provider in self.own):
            raise NoProvider("No model provider is configured. An admin can add one under Settings, Providers.")
        if self._saved and self._lacks_provider(name):
            known = [*settings.providers, *self._saved]
            raise ProviderMissing(
                f"The model {name!r:.200} needs the provider {provider!r:.100}, which this server doesn't have. "
                f"The providers are: {', '.join(known)}.{suggest(provider, known)} "
                "Choose another model, or have an admin add it under Settings, Providers."
            )
        if not slash:
            provider = settings.default_provider or next(iter([*settings.providers, *self._saved]), "")
        return self._models_of(provider)

    async def listing(self) -> ModelList:
        shared = self._catalog.models
        others = [
            name for name in (*self._settings.providers, *self._saved) if f"provider:{name}" in self._keyring.stored
        ]
        others += [name for name in self._saved if name not in others]
        usable, stale = [], {}
        for name in others:
            try:
                usable.append(self._models_of(name))
            except ConfigError as error:  # the user's key is for another address
                stale[name] = str(error)
        common, *listings = await asyncio.gather(shared.list(), *(models.list() for models in usable))
        items = [model for model in common.models if model.partition("/")[0] not in others]
        errors = {name: error for name, error in common.errors.items() if name not in others} | stale
        for listing in listings:
            items += listing.models
            errors |= listing.errors
        return ModelList(items=items, errors=errors)

    def _models_of(self, provider: str) -> Models:
        if provider not in self._held:
            settings = self._own_settings(provider)
            if settings is None:
                return self._catalog.models
            address_filter = self._catalog.toolsets.address_filter if provider in self.own else None
            self._held[provider] = self._pool.acquire(
                [provider, settings.model_dump(mode="json"), address_filter is None],
                lambda: Models({provider: settings}, masker=self._catalog.mask, address_filter=address_filter),
            )
            if settings.type == "local":
                self._admin_settings.local_model = self._held[provider]
        return self._held[provider].held

    def _own_settings(self, provider: str) -> ProviderSettings | None:
        """The settings of a provider that needs its own connection. None if the operator's serves as it is."""
        if provider in self.own:
            return ProviderSettings(**self.own[provider])
        saved = SavedProvider(**self._saved[provider]) if provider in self._saved else None
        settings = saved or self._settings.providers.get(provider)
        personal = settings and self._keyring.find("provider", provider, provider_address(settings))
        if not (settings and personal):
            return saved
        headers = {name: value for name, value in settings.headers.items() if not is_secret_name(name)}
        marked = {"has_users_key": True} if saved else {}
        return settings.model_copy(update={**personal, **marked, "headers": headers})
