"""Users' own credentials for a provider, toolset or connector. Each goes only to the address that it was stored for."""

from dataclasses import dataclass

from retinue.catalog.toolsets import Toolsets
from retinue.config.sections.providers import ProviderSettings
from retinue.core.errors import ConfigError, NotFound, UsageError
from retinue.core.types.api import CredentialInfo, CredentialKind
from retinue.models.platforms.endpoint import read_endpoint
from retinue.service.auth.keyring import Keyring, address_digest
from retinue.service.cache import Cache, Tables
from retinue.service.connectors.connectors import Connectors
from retinue.service.definitions.form_words import in_form_words
from retinue.service.providers.admin_settings import AdminSettings
from retinue.service.providers.saved_toolkits import SavedToolkits
from retinue.store.server.key_values import EncryptedKeyValues
from retinue.tools.toolset import TakesCredentials, Toolset

_KIND = "credential"


@dataclass(eq=False, repr=False)
class Credentials:
    """Stores, lists and deletes users' own credentials."""

    _tables: Tables
    _key_values: EncryptedKeyValues
    _toolsets: Toolsets
    _admin_settings: AdminSettings
    _connectors: Connectors
    _saved_toolkits: SavedToolkits

    def __post_init__(self) -> None:
        self._keyrings: Cache[str, Keyring] = Cache(self._tables)

    async def keyring(self, user: str) -> Keyring:
        keyrings = self._keyrings.current()
        if user not in keyrings:
            keyrings[user] = Keyring(await self._key_values.all(_KIND, _holder(user)))
        return keyrings[user]

    async def all(self, user: str) -> list[CredentialInfo]:
        found = []
        for key, entry in sorted((await self.keyring(user)).stored.items()):
            name = key.partition(":")[2]
            try:
                address = await self.address(entry["kind"], name, entry["values"])
                is_usable = address_digest(address) == entry["address"]
            except (ConfigError, NotFound, UsageError):
                is_usable = False
            found.append(CredentialInfo(kind=entry["kind"], name=name, keys=list(entry["values"]), is_usable=is_usable))
        return found

    async def put(self, user: str, kind: CredentialKind, name: str, values: dict[str, str]) -> CredentialInfo:
        values = {key: value.strip() for key, value in values.items()}
        if not (values and all(values.values())):
            raise UsageError("values must hold at least one key, and no empty value.")
        entry = {"kind": kind, "address": address_digest(await self.address(kind, name, values)), "values": values}
        await self._key_values.put(_KIND, _holder(user), f"{kind}:{name}", entry)
        self._tables.invalidate()
        return CredentialInfo(kind=kind, name=name, keys=list(values), is_usable=True)

    async def delete(self, user: str, kind: CredentialKind, name: str) -> None:
        if not await self._key_values.delete(_KIND, _holder(user), f"{kind}:{name}"):
            raise NotFound(f"You have stored no credentials for the {kind} {name!r:.100}.")
        self._tables.invalidate()

    async def toolset(self, name: str) -> Toolset:
        """The operator's toolset, or the server's saved toolkit, of this name. A private one has its owner's anyway."""
        saved = (await self._saved_toolkits.current()).get(name)
        if saved and not saved.owner:
            return self._saved_toolkits.opened(saved).held
        if name not in self._toolsets.names():
            raise _takes_none(name)
        return self._toolsets.find(name).toolset

    async def address(self, kind: CredentialKind, name: str, values: dict[str, str] | None = None) -> str:
        """The address that credentials would be sent to. Raises if there is none, or if `values` can't be used."""
        if kind == "connector":
            return self._connectors.address_for(name, values or {"token": ""})
        if kind == "tool":
            if not isinstance(toolset := await self.toolset(name), TakesCredentials):
                raise _takes_none(name)
            try:
                if values:
                    toolset.with_credentials(values)
            except ConfigError as error:
                raise UsageError(in_form_words(f"toolsets.{error}", name, {}).removeprefix("toolsets.")) from None
            return toolset.address
        saved = (await self._admin_settings.providers()).get(name)
        settings = self._toolsets.settings.providers.get(name) or (ProviderSettings(**saved) if saved else None)
        if settings is None or settings.type in ("local", "demo"):
            raise NotFound(f"There is no provider {name!r:.100} that takes a key.")
        if values:
            if values.keys() != {"api_key"}:
                raise UsageError("values must hold `api_key` and nothing else.")
            read_endpoint(name, settings.model_copy(update=values), "https://example.com")  # only the key is new
        return provider_address(settings)


def _takes_none(name: str) -> NotFound:
    return NotFound(f"There is no toolset {name!r:.100} that takes credentials.")


def provider_address(settings: ProviderSettings) -> str:
    return " ".join([settings.type, settings.api_base or "", *filter(None, (settings.region, settings.project))])


def _holder(user: str) -> str:
    return f"user:{user}"
