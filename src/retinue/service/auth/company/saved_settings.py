"""The sign-in settings in force: the config's, or else those that an admin has saved."""

from copy import deepcopy

from retinue.config.parsing.validation import as_usage_error
from retinue.config.sections.sign_in import SignInSettings
from retinue.core.errors import Conflict, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.secrets import MASK
from retinue.service.cache import Cache, Tables
from retinue.store.server.key_values import EncryptedKeyValues

KIND = "sign-in settings"
_SECRETS = (("oidc", "client_secret"), ("proxy", "secret"))


class SavedSignInSettings:
    def __init__(self, configured: SignInSettings | None, tables: Tables, key_values: EncryptedKeyValues) -> None:
        self.is_fixed = configured is not None
        self._configured = configured
        self._tables = tables
        self._key_values = key_values
        self._cache: Cache[None, SignInSettings] = Cache(tables)

    async def current(self) -> SignInSettings:
        if self._configured:
            return self._configured
        if None not in (cache := self._cache.current()):
            cache[None] = SignInSettings.model_validate(await self._key_values.get(KIND) or {})
        return cache[None]

    async def shown(self) -> JsonObject:
        fields = (await self.current()).model_dump()
        for section, key in _SECRETS:
            if fields[section] and fields[section][key]:
                fields[section][key] = MASK
        return fields

    async def completed(self, changes: JsonObject) -> SignInSettings:
        """The settings with these fields replaced. `***` keeps a secret, and the client's only for the same issuer."""
        before = (await self.current()).model_dump()
        fields = before | deepcopy(changes)
        for section, key in _SECRETS:
            if (given := fields[section]) and given.get(key) == MASK:
                stored = before[section] or {}
                if not stored.get(key) or stored.get("issuer") != given.get("issuer"):
                    raise UsageError("Enter the secret again. A stored one is kept only while the issuer is the same.")
                given[key] = stored[key]
        with as_usage_error():
            return SignInSettings.model_validate(fields)

    async def save(self, settings: SignInSettings) -> None:
        if self.is_fixed:
            raise Conflict("The operator's config has a `sign_in` section, so sign-in is changed there.")
        await self._key_values.put(KIND, "", "", settings.model_dump())
        self._tables.invalidate()
