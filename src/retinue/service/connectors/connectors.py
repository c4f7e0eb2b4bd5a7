"""Connectors: the forges of the config, from which a user picks files to attach. They are not an agent's tools."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, cast

from retinue.config.parsing.document import ConfigDocument
from retinue.config.sections.general import ConnectorSettings
from retinue.core.errors import Conflict, NotFound, ToolError, UsageError
from retinue.core.secrets import Masker
from retinue.core.types.api import ConnectorInfo, ConnectorStatus, User
from retinue.net.errors import NetError
from retinue.service.auth.keyring import Keyring
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.service.auth.users import Users
from retinue.tools.results import cause_of

if TYPE_CHECKING:
    from retinue.service.connectors.browser import RepositoryBrowser
    from retinue.toolkits.forge.toolkit import Forge

logger = logging.getLogger("retinue")


class Connectors:
    """Opens connectors for users, and checks in the background that each works."""

    seconds_between_checks = 60.0

    def __init__(self, settings: Mapping[str, ConnectorSettings], users: Users, mask: Masker) -> None:
        self._mask = mask
        self._users = users
        self._settings = settings
        self._shared: dict[str, Forge] = {}
        self._checks: dict[str, asyncio.Task[str | None]] = {}
        self._failed_at: dict[str, float] = {}

    def start_checks(self) -> None:
        for name in self._settings:
            self._check(name)

    def all(self, user: User, keyring: Keyring) -> list[ConnectorInfo]:
        """The connectors granted to the user, with their status. It waits for no check."""
        granted = (name for name in self._settings if ToolAllowlist(self._users, user).covers(name))
        return [self._info(name, keyring) for name in granted]

    def _info(self, name: str, keyring: Keyring) -> ConnectorInfo:
        check = None if f"connector:{name}" in keyring.stored else self._check(name)
        error = check.result() if check and check.done() else None
        status: ConnectorStatus = "failed" if error else "checking" if check and not check.done() else "ready"
        return ConnectorInfo(name=name, type=self._settings[name].type, status=status, error=error)

    def address_for(self, name: str, values: dict[str, str]) -> str:
        """Where a user's own credentials would be sent."""
        if values.keys() != {"token"}:
            raise UsageError("values must hold `token` and nothing else.")
        return self._address(name)

    @asynccontextmanager
    async def open(self, name: str, user: User, keyring: Keyring) -> AsyncIterator["RepositoryBrowser"]:
        """Open a connector, with the user's own token if they have stored one."""
        if not (grant := ToolAllowlist(self._users, user)).covers(name):
            raise grant.refusal("connector", name)
        own = keyring.find("connector", name, self._address(name))
        if not own and (cause := await asyncio.shield(self._check(name))):
            raise Conflict(f"The connector {name} is off. {cause}")
        forge = self._forge(name, own["token"]) if own else self._shared[name]
        try:
            with browsing(forge) as browser:
                yield browser
        finally:
            if own:
                await forge.close()

    async def close(self) -> None:
        for check in self._checks.values():
            check.cancel()
        await asyncio.gather(*self._checks.values(), return_exceptions=True)
        for forge in self._shared.values():
            await forge.close()

    def _address(self, name: str) -> str:
        if name not in self._settings:
            raise NotFound(f"There is no connector {name!r:.100}.")
        return f"{self._settings[name].type} {self._settings[name].base_url or ''}"

    def _check(self, name: str) -> "asyncio.Task[str | None]":
        """The connector's latest check. A failed one is repeated in time, since the forge may have started later."""
        is_due = name in self._failed_at and time.monotonic() - self._failed_at[name] >= self.seconds_between_checks
        if is_due or name not in self._checks:
            self._failed_at.pop(name, None)
            self._checks[name] = asyncio.create_task(self._fault(name))
        return self._checks[name]

    async def _fault(self, name: str) -> str | None:
        try:
            if name not in self._shared:  # in a thread, since its modules take time to load
                self._shared[name] = await asyncio.to_thread(self._forge, name, self._settings[name].token)
            await self._shared[name].api.repositories(1)  # which needs no right that a connector doesn't
        except Exception as error:
            cause = self._mask(cause_of(error))
            logger.warning("The connector %s is off. %s", name, cause)
            self._failed_at[name] = time.monotonic()
            return cause
        return None

    def _forge(self, name: str, token: str) -> "Forge":
        from retinue.toolkits.forgejo import Forgejo
        from retinue.toolkits.github import GitHub

        settings = self._settings[name]
        given = {"access_token": token} | ({"base_url": settings.base_url} if settings.base_url else {})
        kind = GitHub if settings.type == "github" else Forgejo
        return cast("Forge", kind._from_document(name, ConfigDocument(f"connectors.{name}", given)))


@contextmanager
def browsing(forge: "Forge") -> Iterator["RepositoryBrowser"]:
    """Browse a forge's repositories. Its refusals become errors of the API, with its secrets masked."""
    from retinue.service.connectors.browser import RepositoryBrowser
    from retinue.toolkits.service import ServiceError

    try:
        yield RepositoryBrowser(forge.api)
    except ToolError as error:
        is_missing = isinstance(error, ServiceError) and error.status == 404
        raise (NotFound if is_missing else NetError)(forge._mask(str(error))) from None
