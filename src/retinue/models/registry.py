"""From a name such as `openrouter/qwen/qwen3-32b` to a model."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from retinue.config.sections.providers import ProviderSettings
from retinue.config.sources.provider_presets import PRESETS
from retinue.core.collector import collector_paused
from retinue.core.errors import ConfigError, ModelError, NoProvider, ProviderMissing, RetinueError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model, Request, Unread, UserTurn
from retinue.core.secrets import Masker
from retinue.core.types.sdk import ModelListing

if TYPE_CHECKING:
    from retinue.net.address_filter import AddressFilter

_MOST_KEPT = 1000
_LISTING_SECONDS = 300


class Provider(Protocol):
    """A source of models, such as one vendor's API."""

    def model(self, model_id: str) -> Model: ...
    async def default_id(self) -> str: ...
    async def list_ids(self) -> Sequence[str]: ...
    async def close(self) -> None: ...


class Models:
    """The configured providers. Nothing is imported, started or contacted until it is needed."""

    def __init__(
        self,
        providers: Mapping[str, ProviderSettings],
        *,
        default_provider: str | None = None,
        default_model: str | None = None,
        disabled: Mapping[str, str] = {},
        masker: Masker,
        address_filter: "AddressFilter | None" = None,
    ) -> None:
        self._address_filter = address_filter
        self._settings = {name: settings for name, settings in providers.items() if name not in disabled}
        self._default_provider = default_provider
        self._default_model = default_model
        self._disabled = disabled
        self._masker = masker
        self._providers: dict[str, Provider] = {}
        self._models: dict[str | None, Model] = {}
        self._listed: dict[str, tuple[float, Sequence[str]]] = {}

    def replace_provider(self, name: str, provider: Provider) -> None:
        """Replace the implementation of a configured provider that needs more than its settings can say."""
        self._providers[name] = provider

    async def get(self, name: str | None) -> Model:
        """The model with this name, or for None the default one."""
        if name not in self._models:
            provider, model_id = await self._resolve(name or self._default_model)
            full_name = f"{provider}/{model_id}"
            if len(self._models) > _MOST_KEPT:  # a server's callers can make up any number of names
                self._models = {}
            if full_name not in self._models:
                self._models[full_name] = self._provider(provider).model(model_id)
            self._models[name] = self._models[full_name]
        return self._models[name]

    async def post(self, name: str, route: str, body: JsonObject) -> Any:
        """Send JSON about a model to a route of its provider, such as /embeddings, and return the answer's JSON."""
        provider, model_id = await self._resolve(name)
        if (post := getattr(self._provider(provider), "post", None)) is None:
            raise ConfigError(f"The provider '{provider}' has no {route}. Name another's model, or onnx/REPOSITORY.")
        return await post(route, model_id, body)

    async def list(self) -> ModelListing:
        """Ask all providers at once. One that fails is asked again next time; the rest after five minutes."""
        listing = ModelListing([], {name: self._masker(reason) for name, reason in self._disabled.items()})
        answers = await asyncio.gather(*(self._list_one(name, listing.errors) for name in self._settings))
        for name, ids in zip(self._settings, answers, strict=True):
            listing.models.extend(f"{name}/{model_id}" for model_id in ids)
        return listing

    async def probe(self, name: str) -> str:
        """Ask a provider for its models, even where the config lists them. Says what came of it, or raises."""
        settings = self._settings[name]
        provider = _open(name, settings.model_copy(update={"model_ids": []}), self._masker, self._address_filter)
        try:
            count = len(await (provider if settings.model_ids else self._provider(name)).list_ids())
        except ModelError as error:
            if error.code in ("auth", "connection", "stalled") or not settings.model_ids:
                raise
            return "It answers, though it lists no models."
        finally:
            await provider.close()
        return f"It answers. Models listed: {count}."

    async def offered_by(self, name: str) -> Sequence[str]:
        """The ids that a provider itself lists. Empty if it can't be asked, or the config chooses among them."""
        settings = self._settings[name]
        return [] if settings.model_ids or settings.model_filter else await self._list_one(name, {})

    async def greet(self, name: str) -> None:
        """Raise unless this model answers a short message."""
        await (await self.get(name)).complete(Request(messages=[UserTurn("Say OK.")]), Unread())

    async def close(self) -> None:
        await asyncio.gather(*(provider.close() for provider in self._providers.values()))

    async def _list_one(self, name: str, errors: dict[str, str]) -> Sequence[str]:
        if name not in self._listed or time.monotonic() > self._listed[name][0]:
            try:
                ids = await self._provider(name).list_ids()
            except RetinueError as error:
                errors[name] = self._masker(str(error))
                return self._settings[name].model_ids
            self._listed[name] = (time.monotonic() + _LISTING_SECONDS, ids)
        return self._listed[name][1]

    async def _resolve(self, name: str | None) -> tuple[str, str]:
        name = (name or "").strip()
        if name.startswith("$") or "${" in name:
            raise ConfigError(
                f"The model is {name:.100}, whose variable is not set. Set it, or name a model with --model."
            )
        provider, slash, model_id = name.partition("/")
        if not slash:
            provider, model_id = self._default_provider or next(iter(self._settings), ""), name
        self._check(provider, name)
        if slash and not model_id:
            raise ConfigError(f"'{name}' names no model. Write provider/model; `retinue models` lists them.")
        return provider, model_id or await self._provider(provider).default_id()

    def _check(self, provider: str, name: str) -> None:
        if provider in self._settings:
            return
        if provider in self._disabled:
            raise ConfigError(self._why_off(provider))
        if not self._settings:
            reasons = "".join(f" {self._why_off(off)}" for off in self._disabled)
            raise NoProvider(
                f"No model provider is configured.{reasons} "
                "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or add one under `providers` in config.yaml."
            )
        known = f"The providers are: {', '.join(self._settings)}.{suggest(provider, self._settings)}"
        if "/" not in name:
            raise ConfigError(f"default_provider is '{provider}', which is not configured. {known}")
        key = f"Set {provider.upper()}_API_KEY, or add" if provider in PRESETS and PRESETS[provider].hosted else "Add"
        host = next((known for known, entry in self._settings.items() if entry.type not in ("demo", "local")), None)
        slash = f" If the slash is part of the model's own name, put the provider first: '{host}/{name}'."
        raise ProviderMissing(
            f"The model '{name}' needs the provider '{provider}', which is not configured. {known} "
            f"{key} it under `providers` in config.yaml.{slash if host else ''}"
        )

    def _why_off(self, provider: str) -> str:
        return f"The provider '{provider}' is switched off: {self._masker(self._disabled[provider]).rstrip('.')}."

    def _provider(self, name: str) -> Provider:
        if name not in self._providers:
            self._providers[name] = _open(name, self._settings[name], self._masker, self._address_filter)
        return self._providers[name]


def _open(name: str, settings: ProviderSettings, masker: Masker, address_filter: "AddressFilter | None") -> Provider:
    if settings.type == "demo":
        from retinue.models.demo import DemoProvider

        return DemoProvider(name)
    if settings.type == "local":
        from retinue.models.local.provider import LocalProvider

        return LocalProvider(name, settings, masker)
    with collector_paused():
        from retinue.models.http.provider import HttpProvider

    return HttpProvider(name, settings, masker, address_filter)
