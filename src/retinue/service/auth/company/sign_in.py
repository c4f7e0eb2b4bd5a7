"""Company sign-in as the rest of the server uses it: its settings, its two ways in, and the periodic checks."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from retinue.config.sections.sign_in import SignInSettings
from retinue.config.vault import Vault
from retinue.core.edit_conflicts import check_expected
from retinue.core.errors import NotFound, RetinueError
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Check, User
from retinue.net.client import HttpClient
from retinue.net.errors import NetError
from retinue.service.auth.audit import Actor, AuditLog
from retinue.service.auth.company import proxy
from retinue.service.auth.company.accounts import CompanyAccounts
from retinue.service.auth.company.rules import PROXY, Refused
from retinue.service.auth.company.saved_settings import SavedSignInSettings
from retinue.service.auth.users import Users
from retinue.service.cache import Tables
from retinue.store.server.key_values import EncryptedKeyValues

if TYPE_CHECKING:
    from retinue.service.auth.company.oidc import OidcSignIn

logger = logging.getLogger("retinue")
_ROUND_SECONDS = 30
_NEW_VISIT_SECONDS = 3600
"""A proxy has no moment of signing in. The audit log gets one when it names a user after this long a pause."""


class CompanySignIn:
    def __init__(
        self,
        configured: SignInSettings | None,
        tables: Tables,
        users: Users,
        key_values: EncryptedKeyValues,
        vault: Vault,
        audit: AuditLog,
    ) -> None:
        self.settings = SavedSignInSettings(configured, tables, key_values)
        self._accounts = CompanyAccounts(tables, users, audit)
        self._tables = tables
        self._users = users
        self._key_values = key_values
        self._vault = vault
        self._audit = audit
        self._editing = asyncio.Lock()
        self._admitting = asyncio.Lock()

    @asynccontextmanager
    async def oidc(self, settings: SignInSettings | None = None) -> AsyncIterator["OidcSignIn"]:
        if not (settings := settings or await self.settings.current()).oidc:
            raise NotFound("This server has no OpenID Connect provider.")
        from retinue.service.auth.company.oidc import OidcSignIn

        async with HttpClient() as http:
            yield OidcSignIn(settings, http, self._accounts, self._key_values, self._vault)

    async def check(self, changes: JsonObject, redirect_uri: str) -> Check:
        """Try the provider as it would be after these changes."""
        async with self.oidc(await self.settings.completed(changes)) as oidc:
            try:
                await oidc.check(redirect_uri)
            except NetError as error:
                return Check(ok=False, detail=str(error))
        return Check(ok=True, detail="The provider answers, and doesn't refuse this client.")

    async def change(self, changes: JsonObject, expected: JsonObject) -> None:
        """Replace these fields of the settings, and hold every user to the new ones at once."""
        async with self._editing:
            self._tables.invalidate()  # another process may just have saved
            check_expected(await self.settings.shown(), expected, changes)
            await self.settings.save(await self.settings.completed(changes))
            await self.apply_to_all()

    async def apply_to_all(self) -> None:
        for user in await self._users.all():
            if user.company:
                await self._accounts.apply(await self._users.get(user.name), await self.settings.current())

    async def named_by_proxy(self, headers: proxy.RawHeaders, peer: str, address: str | None) -> User | None:
        """The user that a trusted proxy names in a request, if any. Raises `Refused` if they may not come in."""
        settings = await self.settings.current()
        if not (person := settings.proxy and proxy.person_in(headers, peer, settings.proxy)):
            return None

        def idle_seconds(user: User | None) -> float:
            if not (user and user.company) or user.disabled:
                return float("inf")
            return time.time() + settings.unconfirmed_hours * 3600 - user.company.confirmed_until.timestamp()

        user = await self._accounts.find(person)
        if user and user.groups == person.groups and idle_seconds(user) < settings.recheck_minutes * 60:
            return user
        async with self._admitting:  # a page sends many requests at once
            before = await self._accounts.find(person)
            try:
                user = await self._accounts.admit(person, settings)
            except Refused as refusal:
                about = {"method": PROXY, "why": str(refusal)}
                await self._audit.record(Actor("", address), "sign-in", "sign_in", person.subject, "refused", **about)
                raise
            if idle_seconds(before) > _NEW_VISIT_SECONDS:
                await self._audit.record(Actor(user.name, address), "sign-in", "sign_in", user.name, method=PROXY)
        return user

    async def sign_out_url(self, user: User, back_to: str) -> str | None:
        """Where a browser ends its sign-in at the provider or the proxy. None if there is no such page just now."""
        settings = await self.settings.current()
        if user.company and user.company.issuer == PROXY:
            return settings.proxy.sign_out_url if settings.proxy else None
        if user.company and settings.oidc:
            with suppress(NetError):
                async with self.oidc(settings) as oidc:
                    return await oidc.sign_out_url(user, back_to)
        return None

    async def recheck(self) -> None:
        """Ask the provider about every user of its, and lock out those whom nobody has vouched for in time."""
        users = [user for user in await self._users.all() if user.company and not user.disabled]
        if users and (await self.settings.current()).oidc:
            try:
                async with self.oidc() as oidc:
                    await oidc.recheck(users)
            except NetError as error:
                logger.warning("The sign-in provider could not be asked about its users. %s", error)
        await self.apply_to_all()

    async def keep_checking(self, stop_disabled_users: Callable[[], Awaitable[None]]) -> None:
        """Recheck until cancelled. Processes take turns, since a refresh token may work only once."""
        is_first, seconds = True, float(_ROUND_SECONDS)
        while True:
            try:
                settings = await self.settings.current()
                seconds = settings.recheck_minutes * 60
                if (settings.oidc or settings.proxy) and await self._tables.store.is_turn("sign-in", seconds):
                    await self.recheck()
                    await stop_disabled_users()
                elif is_first:  # the config may have changed
                    await self.apply_to_all()
                is_first = False
            except RetinueError:
                pass  # a broken database shows at the next write
            except Exception:  # the checks must go on, whatever a provider has sent
                logger.exception("The users of company sign-in could not be checked")
            await asyncio.sleep(min(_ROUND_SECONDS, max(seconds / 10, 0.1)))
