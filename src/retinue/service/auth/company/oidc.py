"""Signing in through OpenID Connect, and asking the provider again later. It is imported only once that is set up."""

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
from joserfc.jwk import KeySet

from retinue.config.sections.sign_in import SignInSettings
from retinue.config.vault import Vault
from retinue.core.errors import ConfigError
from retinue.core.types.api import User
from retinue.net.client import HttpClient
from retinue.net.errors import NetError
from retinue.service.auth.company.accounts import CompanyAccounts
from retinue.service.auth.company.provider import GrantRefused, Provider
from retinue.service.auth.company.rules import Refused
from retinue.store.server.key_values import EncryptedKeyValues

logger = logging.getLogger("retinue")
ATTEMPT_SECONDS = 900
_KIND = "provider tokens"
_CHECKS_AT_ONCE = 4


class _Attempt(msgspec.Struct, frozen=True, tag="sign-in attempt"):
    """A sign-in that is under way. The browser holds it, encrypted, so any node can finish it."""

    issuer: str
    state: str
    nonce: str
    verifier: str
    expires_at: float
    redirect_uri: str
    page: str
    connects: str | None
    asks_consent: bool


class _Stored(msgspec.Struct, frozen=True):
    """What is kept of a user's last tokens."""

    issuer: str
    subject: str
    refresh_token: str | None = None
    id_token: str | None = None
    has_groups_in_id_token: bool = False


@dataclass(frozen=True, slots=True)
class Detour:
    """Where to send the browser. It must come back with `sealed`, which belongs to `state`."""

    url: str
    state: str
    sealed: str


@dataclass(frozen=True, slots=True)
class Arrival:
    user: User
    page: str
    """Where in the web UI they had been going."""


@dataclass(frozen=True, slots=True)
class OidcSignIn:
    settings: SignInSettings
    http: HttpClient
    accounts: CompanyAccounts
    key_values: EncryptedKeyValues
    vault: Vault

    async def provider(self) -> Provider:
        assert self.settings.oidc
        return await Provider.discover(self.settings.oidc, self.http)

    async def check(self, redirect_uri: str) -> None:
        """Raise `NetError` unless the provider answers, has keys, and doesn't refuse the client's ID and secret."""
        provider = await self.provider()
        await provider.keys()
        with suppress(GrantRefused):  # a provider looks at the client before the code
            await provider.exchange("connection-test", redirect_uri, secrets.token_urlsafe(48))

    async def begin(self, redirect_uri: str, page: str, connects: str | None = None) -> Detour:
        """Start a sign-in. With `connects`, the account becomes that existing user's."""
        return self._detour(await self.provider(), redirect_uri, page, connects, asks_consent=False)

    def _detour(
        self, provider: Provider, redirect_uri: str, page: str, connects: str | None, *, asks_consent: bool
    ) -> Detour:
        state, nonce, verifier = (secrets.token_urlsafe(size) for size in (24, 24, 48))
        about = time.time() + ATTEMPT_SECONDS, redirect_uri, page, connects, asks_consent
        attempt = _Attempt(provider.issuer, state, nonce, verifier, *about)
        url = provider.sign_in_url(redirect_uri, state, nonce, verifier, asks_consent=asks_consent)
        return Detour(url, state, self.vault.seal(msgspec.json.encode(attempt).decode()))

    async def finish(self, sealed: str, answer: Mapping[str, str], signed_in: User | None) -> Arrival | Detour:
        """Take the provider's answer. Raises `Refused`, or `NetError` for a fault of the provider's."""
        attempt = self._opened(sealed, answer.get("state", ""))
        if "error" in answer or not answer.get("code"):
            error = answer.get("error", "")
            raise Refused("denied" if error == "access_denied" else "failed", f"The provider answered {error!r:.50}.")
        provider = await self.provider()
        if not attempt.issuer == provider.issuer == answer.get("iss", provider.issuer):
            raise Refused("failed", "The answer came from another provider.")
        tokens = await provider.exchange(answer["code"], attempt.redirect_uri, attempt.verifier)
        claims = provider.id_claims(tokens, await provider.keys(), attempt.nonce)
        person = provider.person(claims["sub"], await provider.user_info(tokens, claims["sub"]), claims)
        if attempt.connects:
            if signed_in is None or signed_in.name != attempt.connects:
                raise Refused("expired", "The user who began to connect an account is no longer signed in.")
            await self.accounts.connect(signed_in, person, self.settings)
        user = await self.accounts.admit(person, self.settings)
        refresh_token = tokens.get("refresh_token") or (await self._stored(user)).refresh_token
        has_groups = provider.groups_in(claims) is not None
        await self._store(user, _Stored(person.issuer, person.subject, refresh_token, tokens["id_token"], has_groups))
        if not refresh_token and provider.offers_refresh and not attempt.asks_consent:
            # Some providers give one only after asking. Others would then ask each time, so it isn't the first try.
            return self._detour(provider, attempt.redirect_uri, attempt.page, None, asks_consent=True)
        return Arrival(user, attempt.page)

    def _opened(self, sealed: str, state: str) -> _Attempt:
        with suppress(ConfigError, ValueError, msgspec.DecodeError):
            attempt = msgspec.json.decode(self.vault.open(sealed), type=_Attempt)
            if state.isascii() and hmac.compare_digest(attempt.state, state) and attempt.expires_at > time.time():
                return attempt
        raise Refused("expired", "This browser did not begin the sign-in, or took too long.")

    async def sign_out_url(self, user: User, back_to: str) -> str | None:
        return (await self.provider()).sign_out_url((await self._stored(user)).id_token, back_to)

    async def recheck(self, users: list[User]) -> None:
        """Ask the provider about each user. One that it doesn't answer for keeps the time that they have left."""
        provider, slots = await self.provider(), asyncio.Semaphore(_CHECKS_AT_ONCE)
        keys = await provider.keys()

        async def one(user: User) -> None:
            try:
                async with slots:
                    await self._recheck(provider, keys, user)
            except Refused:
                pass  # they have been locked out
            except NetError as error:
                logger.warning("The sign-in provider could not be asked about %s. %s", user.name, error)

        await asyncio.gather(*(one(user) for user in users if user.company and user.company.issuer == provider.issuer))

    async def _recheck(self, provider: Provider, keys: KeySet, user: User) -> None:
        if not (user.company and (stored := await self._stored(user)).refresh_token):
            return
        try:
            tokens = await provider.refresh(stored.refresh_token)
        except GrantRefused:
            if await self._stored(user) == stored:  # or else they have signed in meanwhile
                await self.accounts.lock_out(user, "The provider no longer vouches for them.")
                await self._store(user, msgspec.structs.replace(stored, refresh_token=None))
            return
        if (renewed := tokens.get("refresh_token")) and renewed != stored.refresh_token:  # the old one is used up
            await self._store(user, msgspec.structs.replace(stored, refresh_token=renewed))
        claims = provider.id_claims(tokens, keys, None) if tokens.get("id_token") else {}
        if claims.get("sub", stored.subject) != stored.subject:
            raise NetError("The provider's ID token is about someone else.")
        info = await provider.user_info(tokens, stored.subject)
        person = provider.person(stored.subject, info, claims)
        if not claims:  # what only an ID token tells stays as it was
            is_untold = stored.has_groups_in_id_token and provider.groups_in(info) is None
            email = person.email if "email_verified" in info else user.company.email
            person = replace(person, email=email, groups=user.groups if is_untold else person.groups)
        if await self.accounts.find(person):  # an admin may have disconnected them meanwhile
            await self.accounts.admit(person, self.settings)

    async def _stored(self, user: User) -> _Stored:
        account = (user.company.issuer, user.company.subject) if user.company else ("", "")
        found = await self.key_values.get(_KIND, "", user.name)
        is_theirs = found and (found["issuer"], found["subject"]) == account  # they may have had another
        return msgspec.convert(found, _Stored) if is_theirs else _Stored(*account)

    async def _store(self, user: User, stored: _Stored) -> None:
        await self.key_values.put(_KIND, "", user.name, msgspec.to_builtins(stored))
