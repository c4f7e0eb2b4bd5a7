"""A server's work on its knowledge bases: syncing each when it is due, within its owner's limits."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from retinue.core.errors import ConfigError, Forbidden
from retinue.core.ids import now
from retinue.core.json_text import JsonObject
from retinue.core.types.api import OWNER
from retinue.core.usage import Usage
from retinue.jobs.timers import log_unexpected
from retinue.runtime.process import ProcessState
from retinue.service.agents.resources import SharedResources, UserResources
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.store.knowledge import reads
from retinue.toolkits.registry import as_toolkit
from retinue.tools.toolset import FixedToolset

if TYPE_CHECKING:  # a server without bases imports none of this
    from retinue.knowledge.base import KnowledgeBase
    from retinue.knowledge.bases import Bases
    from retinue.toolkits import Toolkit

logger = logging.getLogger("retinue")
_LOOK_SECONDS = 30.0
_REST_SECONDS = 0.2
_SYNCS_AT_ONCE = 2


class KnowledgeSyncs:
    def __init__(self, shared: SharedResources, process: ProcessState) -> None:
        self._shared = shared
        self._toolsets = shared.catalog.toolsets
        self._process = process
        self._woken = asyncio.Event()
        self._running: set[str] = set()
        self._broken: set[str] = set()
        self._applied: dict[str, str] = {}
        """By base, the settings that it has been synced with. Servers whose files differ would else sync in turns."""
        self._held: dict[tuple[str, str], UserResources] = {}
        """By user and name, what keeps a toolkit open while a sync reads through it."""

    def configure(self, bases: "Bases") -> None:
        bases.post, bases.find_toolkit, bases.on_request = self._post, self._toolkit, self.wake

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        """Sync the bases that are due, and keep this machine's indexes up to date, until this is cancelled."""
        indexed_at = -_LOOK_SECONDS
        while True:
            self._woken.clear()
            seconds = _LOOK_SECONDS
            try:
                if self._shared.settings.server.role != "api":
                    seconds = await self._start_due()
                if time.monotonic() - indexed_at >= _LOOK_SECONDS:
                    indexed_at = time.monotonic()
                    await self._update_indexes()
            except Exception as error:
                log_unexpected(error)
            await asyncio.sleep(_REST_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._woken.wait()

    async def _start_due(self) -> float:
        """Start the syncs that are due. Returns the seconds until the next look."""
        bases, seconds = await self._bases(), _LOOK_SECONDS
        rows = {row.id: row for row in await self._shared.tables.store.read(reads.all_bases)} if bases else {}
        for base in bases:
            row, digest = rows.get(base.id), base.settings_digest
            if not base.is_edited(row):
                self._applied[base.id] = digest
            due_at = base.due_at(row) if self._applied.get(base.id) == digest else now()
            if base.id not in self._running and due_at:
                if due_at > now():
                    seconds = min(seconds, (due_at - now()).total_seconds())
                elif len(self._running) < _SYNCS_AT_ONCE:
                    self._running.add(base.id)
                    self._process.spawn(self._sync(base))
        return seconds

    async def _bases(self) -> "list[KnowledgeBase]":
        found, broken = await self._shared.saved_bases.with_operators()
        for name, error in broken.items():
            if name not in self._broken:
                logger.warning("The knowledge base %s is not synced. %s", name, self._toolsets.mask(str(error)))
                self._broken.add(name)
        return found

    async def _sync(self, base: "KnowledgeBase") -> None:
        try:
            if await base.try_sync():
                self._applied[base.id] = base.settings_digest
                for problem in (await base.info()).sync.problems:
                    logger.warning("The sync of %s had a problem. %s", base.name, problem)
                self.wake()  # not otherwise, or a base that another process is syncing would be tried without a pause
        except Exception as error:
            log_unexpected(error)
        finally:
            self._running.discard(base.id)

    async def _update_indexes(self) -> None:
        """Take in what other machines have changed, so that a deleted document leaves this one's disk too."""
        if any((self._shared.settings.data_dir / "knowledge").glob("*.db")):
            await self._toolsets.knowledge().update_indexes()

    async def _post(self, payer: str | None, model: str, route: str, body: JsonObject) -> Any:
        """Ask a model as a user would: with their key, within their cap, and on their account."""
        user = await self._shared.users.get(payer or OWNER)
        resources = await self._shared.of(user)
        if await resources.check_cap(model):
            priced = await resources.model(model)
            await self._process.prices.require(priced.name, priced)
        answer = await resources.models.post(model, route, body)
        used = answer.get("usage") if isinstance(answer, dict) else None
        if isinstance(used, dict) and isinstance(tokens := used.get("total_tokens") or used.get("prompt_tokens"), int):
            usage, priced = Usage(tokens), await resources.model(model)
            cost = await self._process.prices.cost(priced.name, priced, usage, needed=user.monthly_cap is not None)
            await self._shared.tables.store.charge(user.name, priced.name, usage, cost)
        return answer

    async def _toolkit(self, owner: str | None, name: str) -> "Toolkit":
        user = await self._shared.users.get(owner or OWNER)
        if user.disabled:
            raise Forbidden(f"The user {user.name} has been disabled.")
        saved = (await self._shared.saved_toolkits.current()).get(name)
        is_own = saved is not None and saved.owner == user.name
        if not (is_own or (allowlist := ToolAllowlist(self._shared.users, user)).covers(name)):
            raise allowlist.refusal("toolkit", name)
        if not (is_own or (saved and not saved.owner) or name in self._toolsets.names()):
            raise ConfigError(f"There is no toolkit called {name!r:.100}.")
        resources = await self._shared.of(user)
        is_personal = owner is not None and await self._are_private(owner, name)
        toolkit = resources.as_used(name) if is_personal else resources.as_shared(name)
        self._held[user.name, name] = resources
        if isinstance(toolkit, FixedToolset):
            await toolkit.tools()  # raises, if it stands for stale credentials or broken settings
        return as_toolkit(toolkit)

    async def _are_private(self, owner: str, toolkit: str) -> bool:
        """Whether only this user can search what their bases read through a toolkit. It then gets their credentials."""
        bases = (await self._shared.saved_bases.current()).values()
        reading = (
            each for each in bases if any(entry.get("toolkit") == toolkit for entry in each.base.settings.sources)
        )
        return all(each.only_for for each in reading if each.base.owner == owner)
