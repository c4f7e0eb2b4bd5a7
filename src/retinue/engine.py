"""The parts that run agents, built from the settings. Embedded code and the server each hold one."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from retinue.catalog.catalog import Catalog
from retinue.catalog.toolsets import Toolsets
from retinue.compat.loaders import CompatLoaders
from retinue.config.data_folders import DATA, ignore_in_git
from retinue.config.settings import Settings
from retinue.core.errors import Closed
from retinue.core.json_text import JsonObject
from retinue.core.secrets import Masker
from retinue.models import Models
from retinue.models.prices import Prices
from retinue.runtime.agent.sources import ProgramAgents
from retinue.runtime.process import ProcessState
from retinue.runtime.sessions.manager import SessionManager
from retinue.store.opening import close_store, open_store
from retinue.store.owners import Owners
from retinue.store.store import Store
from retinue.uploads.uploads import Uploads, blob_store_for

if TYPE_CHECKING:
    from retinue.knowledge.bases import Bases
    from retinue.runtime.dry_runs.runner import DryRunner
    from retinue.telemetry.tracing import Tracing
    from retinue.toolkits import Toolkit


class Engine:
    """Builds the models and the catalog at once, and opens the database when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.mask = Masker(settings.secrets())
        self.models = Models(
            settings.providers,
            default_provider=settings.default_provider,
            default_model=settings.default_model,
            disabled=settings.disabled_providers,
            masker=self.mask,
        )
        toolsets = Toolsets(
            settings, self.mask, partial(CompatLoaders, self.models), self._opened_store, self.knowledge
        )
        self.catalog = Catalog(self.models, toolsets)
        self.program_agents = ProgramAgents(self.catalog)
        self.manager: SessionManager | None = None
        self._draining: SessionManager | None = None
        """The manager while it closes, when tools that are still running may use a knowledge base."""
        self._tracing: Tracing | None = None
        self.configure_knowledge: Callable[[Bases], None] = lambda bases: None
        self._knowledge: Bases | None = None
        self._dry_runner: DryRunner | None = None
        self._turn = asyncio.Lock()
        self._is_closed = False

    async def opened(self) -> SessionManager:
        if self._is_closed:
            raise Closed
        async with self._turn:
            if self.manager is None:
                blobs = blob_store_for(self.settings)
                store, owners = await open_store(self.settings.postgres_url or self.settings.database_path)
                if not self.settings.postgres_url and self.settings.database_path.parent == self.settings.data_dir:
                    ignore_in_git(self.settings.data_dir, *DATA)
                files = Uploads(store, blobs, self.settings)
                process = ProcessState(self.settings, self.mask, owners, Prices(self.settings), files)
                self.manager = SessionManager(store, process)
                if self.settings.tracing and self.settings.tracing.endpoint:
                    from retinue.telemetry.tracing import Tracing

                    self._tracing = Tracing(self.settings.tracing, self.mask)
                    self.manager.on_commit.append(self._tracing.observe)
            return self.manager

    async def _opened_store(self) -> Store:
        return (self.manager or await self.opened()).store

    async def dry_runner(self) -> "DryRunner":
        """What runs replays and evals. It is made when one is first asked for."""
        from retinue.runtime.dry_runs.runner import DryRunner

        manager = await self.opened()
        self._dry_runner = self._dry_runner or DryRunner(manager)
        return self._dry_runner

    def knowledge(self) -> "Bases":
        """What knowledge bases share. It is made when one is first used."""
        if self._knowledge is None:
            from retinue.knowledge.bases import Bases

            async def open_database() -> tuple[Store, Owners]:
                manager = self.manager or self._draining or await self.opened()
                return manager.store, manager.owners

            async def post(user: str | None, model: str, route: str, body: JsonObject) -> Any:
                return await self.models.post(model, route, body)

            async def find_toolkit(owner: str | None, name: str) -> "Toolkit":
                return toolsets.toolkit(name)

            toolsets = self.catalog.toolsets
            self._knowledge = Bases(
                self.settings, self.mask, toolsets.address_filter, open_database, post, find_toolkit
            )
            self.configure_knowledge(self._knowledge)
        return self._knowledge

    async def close(self) -> None:
        self._is_closed = True
        async with self._turn:
            manager = self._draining = self.manager
            self.manager = None
            try:
                if manager:
                    await manager.drain(self.settings.drain_timeout)
            finally:
                self._draining = None
                if self._knowledge:  # only now, or a tool that is syncing would fail, and not go on after a restart
                    await self._knowledge.close()
                if self._dry_runner:
                    await self._dry_runner.close()
                    self._dry_runner = None
                if manager:
                    await close_store(manager.store, manager.owners)
                await self.catalog.toolsets.close()
                await self.models.close()
                if manager and self._tracing:
                    await asyncio.to_thread(self._tracing.close)
