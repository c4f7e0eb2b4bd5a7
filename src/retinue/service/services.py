"""Builds the parts of a server from the config. Routes and commands pick from them what they need."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from retinue.config.loader import ConfigSource, load_settings
from retinue.config.vault import KEY_VARIABLE, Vault
from retinue.core.errors import ConfigError, Conflict, NotFound
from retinue.core.ids import now
from retinue.core.types.api import OWNER, User
from retinue.engine import Engine
from retinue.runtime.sessions.manager import SessionManager
from retinue.service.agents.access import AgentAccess
from retinue.service.agents.price_list import PriceList
from retinue.service.agents.registry import AgentRegistry
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.audit import AuditLog
from retinue.service.auth.company.sign_in import CompanySignIn
from retinue.service.auth.tokens import Caller, Tokens
from retinue.service.auth.users import Users
from retinue.service.cache import Tables
from retinue.service.connectors.connectors import Connectors
from retinue.service.knowledge.syncs import KnowledgeSyncs
from retinue.service.providers.admin_settings import AdminSettings
from retinue.service.providers.credentials import Credentials
from retinue.service.providers.local_models import LocalModels
from retinue.service.providers.pool import ResourcePool
from retinue.service.providers.saved_toolkits import SavedToolkits
from retinue.service.saved_bases import SavedBases
from retinue.service.sessions import retention
from retinue.service.sessions.access import Origin, UserSessions
from retinue.service.sessions.policy import ServerAccounts
from retinue.service.sessions.titles import Titles
from retinue.service.toolkits.grants import ToolkitGrants
from retinue.store import search_indexer
from retinue.store.server.key_values import EncryptedKeyValues

if TYPE_CHECKING:
    from retinue.service.evals import UserEvals


class Services:
    """A server's parts, wired together. Each is given what it uses, and none of them knows this class."""

    def __init__(self, engine: Engine, manager: SessionManager, vault: Vault) -> None:
        self.settings, self.mask = engine.settings, engine.mask
        self.catalog = catalog = engine.catalog
        self.manager, self.store, self.files = manager, manager.store, manager.process.files
        self.vault = vault
        self.tables = tables = Tables(manager)
        self.key_values = EncryptedKeyValues(manager.store, vault)
        self.users = Users(tables)
        self.tokens = Tokens(tables, self.users)
        self.audit = AuditLog(manager.store)
        self.company = CompanySignIn(self.settings.sign_in, tables, self.users, self.key_values, vault, self.audit)
        self.admin_settings = AdminSettings(tables, self.key_values, vault, catalog.toolsets)
        manager.process.prices.use_saved(self.admin_settings.prices)
        self.local_models = LocalModels(self.admin_settings, manager.process)
        self.connectors = Connectors(self.settings.connectors, self.users, self.mask)
        toolkits = SavedToolkits(tables, self.key_values, catalog.toolsets, pool := ResourcePool())
        self.toolkit_grants = ToolkitGrants(tables, self.users, self.company, self.audit)
        self.credentials = Credentials(
            tables, self.key_values, catalog.toolsets, self.admin_settings, self.connectors, toolkits
        )
        self.agents = AgentRegistry(tables, catalog)
        self.agent_access = AgentAccess(tables, self.agents, catalog, self.users)
        parts = catalog, self.agents, self.users, self.credentials, self.admin_settings, tables, vault
        self.resources = SharedResources(
            *parts, pool, SavedBases(tables, catalog.toolsets), self.agent_access, toolkits
        )
        self._knowledge_syncs = KnowledgeSyncs(self.resources, manager.process)
        engine.configure_knowledge = self._knowledge_syncs.configure
        self._dry_runner = engine.dry_runner
        self.own_url: str | None = None
        """Where this process listens, unless it is only a command."""
        self.accounts = ServerAccounts(self.resources, engine.program_agents)

    def sessions(self, caller: Caller, origin: Origin = "api", key: str | None = None) -> UserSessions:
        return UserSessions(self.manager, self.accounts, caller, origin, key)

    async def evals(self, caller: Caller) -> "UserEvals":
        from retinue.service.evals import ServerAccess, UserEvals

        access = ServerAccess(self.manager, self.accounts, self.agents, caller, self.sessions(caller))
        return UserEvals(await self._dry_runner(), access)

    def prices(self, admin: User) -> PriceList:
        return PriceList(self.resources, self.manager.process.prices, admin)

    async def owner(self) -> User:
        """The built-in admin."""
        return await self.users.get(OWNER)

    async def stop_disabled_users(self) -> None:
        """Stop the tasks of users who have been disabled, and those whose agent is no longer shared with them."""
        await self.manager.stop_disabled_users(self.accounts)

    async def address(self) -> str:
        """The server's address, for links. A command takes that of the last start, whose port the config may lack."""
        await self.admin_settings.current()
        known = self.admin_settings.public_url or self.own_url
        return known or await self.key_values.get("address") or self.settings.server.local_url

    async def sign_in_link(self, user: User, address: str | None = None) -> str:
        return f"{address or await self.address()}/sign-in?code={await self.tokens.for_link(user)}"

    async def welcome(self) -> tuple[str | None, str | None]:
        """What to print at the start: a link while the owner has no way to sign in, and the first time a token."""
        owner, is_first = await self.owner(), await self.key_values.get("address") is None
        await self.key_values.put("address", "", "", self.settings.server.local_url)
        browsers = await self.tokens.all(OWNER, "browser")
        is_signed_in = any(token.expires_at and token.expires_at > now() for token in browsers)
        link = None if owner.has_password or is_signed_in else await self.sign_in_link(owner)
        needs_token = is_first and not self.tokens.owner_has_one
        return link, (await self.tokens.issue(owner, "first start")).token if needs_token else None

    async def start_work(self) -> None:
        """Resume the tasks that servers began, and start the background jobs. A command that only manages doesn't."""
        manager, settings = self.manager, self.settings
        if settings.postgres_url and not settings.temporal:
            await self.store.release_unplaced()
        if settings.title_generation.enabled:
            manager.on_finish.append(Titles(manager.process).on_finish)
        manager.process.spawn(manager.serve(self.accounts))
        manager.process.spawn(retention.sweep_files(manager, settings))
        manager.process.spawn(search_indexer.keep_up(self.store))
        if settings.retention_days:
            manager.process.spawn(retention.sweep_sessions(manager, settings.retention_days))
        manager.process.spawn(self._knowledge_syncs.run())
        manager.on_outside_change.append(self._knowledge_syncs.wake)
        self.connectors.start_checks()
        manager.process.spawn(self.company.keep_checking(self.stop_disabled_users))
        if settings.audit_days:
            manager.process.spawn(self.audit.sweep(settings.audit_days))
        for name in self.agent_access.unknown_in_config():
            logging.getLogger("retinue").warning("shared_agents: no file has an agent called %r.", name)

    async def drain(self) -> None:
        """Take no new work, give running tools `drain_timeout` to end, and end every stream."""
        await self.manager.drain(self.settings.drain_timeout)

    async def _set_up(self) -> None:
        # With the wrong key this read fails, which is better at the start than at some user's next message.
        if await self.key_values.get("key check") is None:
            await self.key_values.add("key check", True)
            await self.key_values.get("key check")  # another node may have started at the same moment
        try:
            await self.owner()
        except NotFound:
            with suppress(Conflict):  # another process got here first
                await self.users.add(OWNER, role="admin")


@asynccontextmanager
async def open_services(config: ConfigSource = None) -> AsyncIterator[Services]:
    """Open the database and build the parts. They are closed as the block ends."""
    engine = Engine(load_settings(config))
    services = None
    try:
        if engine.settings.temporal and engine.settings.postgres_url and not os.environ.get(KEY_VARIABLE):
            raise ConfigError(
                f"The nodes of a cluster share one secrets key. Set {KEY_VARIABLE} on each: to what the data folder's "
                "secret.key holds, or for a new installation to the output of `openssl rand -base64 32`."
            )
        vault = await asyncio.to_thread(Vault, engine.settings.data_dir)
        services = Services(engine, await engine.opened(), vault)
        await services._set_up()
        yield services
    finally:
        await engine.close()
        if services:
            await services.resources.checks.close()
            await services.resources.pool.close()
            await services.connectors.close()
