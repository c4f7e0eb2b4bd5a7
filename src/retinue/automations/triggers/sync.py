"""Keeps the stored triggers in step with those that agents list, in their files and in saved versions."""

import asyncio
import logging
import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from retinue.automations.db import RecordDb, Tx
from retinue.automations.triggers import definitions
from retinue.automations.triggers.records import Trigger
from retinue.config.parsing.validation import problems_text
from retinue.config.sections.triggers import Triggers, TriggerSettings
from retinue.config.vault import Vault
from retinue.core.agent import DEFAULT_AGENT
from retinue.core.errors import RetinueError
from retinue.core.ids import keyed_id, new_id
from retinue.core.types.api import OWNER
from retinue.core.types.automation import TriggerSource
from retinue.service.agents.folder_watch import mentions
from retinue.service.definitions import secrets
from retinue.service.services import Services

logger = logging.getLogger("retinue")
_LOOK_SECONDS = 2
_THE_KEY = re.compile(rb"triggers", re.IGNORECASE)


class _Agent(NamedTuple):
    """An agent that lists triggers."""

    source: TriggerSource
    name: str
    owner: str = OWNER
    created_at: float | None = None

    @property
    def parent(self) -> str:
        return keyed_id(self.source, self.name, repr(self.created_at))


class TriggerSync:
    def __init__(self, db: RecordDb, server: Services) -> None:
        self._db = db
        self._server = server
        self._generation: int | None = None
        self._listed: dict[_Agent, Any] | None = None
        """What each agent listed when this process last stored its triggers."""
        self._problems: dict[str, str] = {}
        self._lock = asyncio.Lock()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(RetinueError):  # a broken database shows at the next write
                await self.refresh()

    async def refresh(self) -> None:
        """Store what has changed, if any agent may have."""
        async with self._lock:
            if (generation := self._server.agents.generation()) == self._generation:
                return
            in_files, problems = await self._in_files()
            listed, before = in_files | await self._in_saved_agents(), self._listed or {}
            for agent, entries in listed.items():
                if entries != before.get(agent):
                    try:
                        checked = await asyncio.to_thread(self._checked, agent, entries)
                    except ValidationError as error:
                        problems[agent.name] = problems_text(error, "triggers.")
                    else:
                        await self._db.write(_store, agent, checked, self._server.vault)
            if listed.keys() != before.keys() or self._listed is None or problems != self._problems:
                await self._retire_others(listed, keeps_files=bool(problems))
            for name, problem in problems.items() - self._problems.items():
                logger.warning("The triggers of %s stay as they were. %s", name, self._server.mask(problem))
            self._listed, self._generation, self._problems = listed, generation, problems

    async def _in_files(self) -> tuple[dict[_Agent, Any], dict[str, str]]:
        """What the operator's agents list, and why some of them can't be read."""
        catalog, settings = self._server.catalog, self._server.settings
        found: dict[_Agent, Any] = {}
        problems = {}
        # Loading the agents runs the operator's Python, which a server without triggers does only when asked to.
        if await asyncio.to_thread(mentions, [settings.plugins.agents_dir, settings.other_agents_dir], _THE_KEY):
            for name in catalog.agent_names():
                try:
                    agent = catalog.agent(name)
                except RetinueError as error:
                    problems[name] = str(error)
                    continue
                if agent.triggers and not (name == DEFAULT_AGENT != agent.name):
                    found[_Agent("file", name)] = agent.triggers
        return found, problems

    async def _in_saved_agents(self) -> dict[_Agent, Any]:
        return {
            _Agent("agent", saved.info.name, saved.info.owner or OWNER, saved.created_at): saved.sealed["triggers"]
            for saved in await self._server.agents.all_saved()
            if saved.sealed.get("triggers")
        }

    def _checked(self, agent: _Agent, entries: Any) -> list[TriggerSettings]:
        if agent.source == "agent":
            entries = secrets.unseal({"triggers": entries}, self._server.vault)["triggers"]
        return TypeAdapter(Triggers).validate_python(entries)

    async def _retire_others(self, listed: dict[_Agent, Any], *, keeps_files: bool) -> None:
        """Retire the triggers of agents that list none. While a file is broken, it may be any of theirs."""
        wanted, kept = {agent.parent for agent in listed}, (definitions.BY_ITSELF, *["file"] * keeps_files)
        for parent in set(await self._db.read(lambda tx: tx.table.parents(Trigger.__name__))) - wanted:
            if not parent.startswith(kept):
                await self._db.write(_retire_all, parent)


def _store(tx: Tx, agent: _Agent, listed: list[TriggerSettings], vault: Vault) -> None:
    stored = tx.oldest(Trigger, agent.parent)
    paired = definitions.pair(stored, listed)
    kept = {trigger.id for trigger in paired if trigger}
    for trigger in stored:
        if trigger.id not in kept:
            definitions.retire(tx, trigger)
    about: dict[str, Any] = {"agent": agent.name, "agent_created_at": agent.created_at, "source": agent.source}
    for known, settings in zip(paired, listed, strict=True):
        trigger = known or Trigger(id=new_id("trg"), parent=agent.parent, owner=agent.owner, **about)
        definitions.apply(tx, trigger, settings, vault)


def _retire_all(tx: Tx, parent: str) -> None:
    for trigger in tx.oldest(Trigger, parent):
        definitions.retire(tx, trigger)
