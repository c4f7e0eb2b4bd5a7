"""The agents that have names: the operator's files, and numbered versions saved through the API."""

import re
import time
from dataclasses import dataclass
from typing import Any

from retinue.catalog.catalog import Catalog
from retinue.core.agent import DEFAULT_AGENT, Agent
from retinue.core.errors import Conflict, Forbidden, NotFound, UsageError
from retinue.core.json_text import JsonObject, to_stored
from retinue.core.text import load_json
from retinue.core.types.api import AgentInfo, User
from retinue.service.agents.folder_watch import FolderWatch
from retinue.service.cache import Cache, Tables, moment
from retinue.service.definitions import secrets
from retinue.store.server import agents as versions

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True, slots=True)
class SavedAgent:
    """One version of an agent that was saved through the API. `sealed` is its definition, with secrets encrypted."""

    info: AgentInfo
    sealed: JsonObject
    request_key: str | None
    created_at: float
    """When its first version was saved, which tells it from another that had its name."""


class AgentRegistry:
    """Finds, lists and stores the agents that have names."""

    def __init__(self, tables: Tables, catalog: Catalog) -> None:
        self._tables = tables
        self._catalog = catalog
        self._saved: Cache[tuple[str, int | None], SavedAgent] = Cache(tables)
        settings = catalog.toolsets.settings
        self._watch = FolderWatch([settings.plugins.agents_dir, settings.plugins.skills_dir, settings.other_agents_dir])

    def generation(self) -> int:
        """Reload edited files, and return a number that grows with each change of agents, users or settings."""
        self.reload_if_edited()
        return self._tables.generation

    def reload_if_edited(self) -> None:
        if self._watch.has_changed():
            self._catalog.reload()
            self._tables.invalidate()

    def is_file(self, name: str) -> bool:
        """Whether the operator's files have this agent. It then hides a saved one of the same name."""
        return name == DEFAULT_AGENT or name in self._catalog.agent_names()

    async def find(self, name: str, version: int | None = None, session_id: str = "") -> Agent | SavedAgent:
        if self.is_file(name):
            if version is not None:
                raise UsageError(f"version: the agent {name} comes from a file, and has no versions.")
            return self._catalog.agent(name, session_id)
        if saved := await self.saved(name, version):
            return saved
        if version is not None and (latest := await self.saved(name)):
            raise NotFound(f"The agent {name} has no version {version}. Its latest is {latest.info.version}.")
        raise NotFound(f"There is no agent called {name!r:.100}.")

    async def saved(self, name: str, version: int | None = None) -> SavedAgent | None:
        known = self._saved.current()
        if (name, version) not in known and _NAME.fullmatch(name):
            row = await self._tables.row(versions.versions_of(name, version))
            known |= {(name, version): _saved(row)} if row else {}
        return known.get((name, version))

    async def describe(self, name: str, version: int | None = None) -> AgentInfo:
        self.reload_if_edited()
        if self.is_file(name) and version is None:
            return self._catalog.agent_info(name)
        found = await self.find(name, version)
        assert isinstance(found, SavedAgent)
        return found.info

    async def all(self) -> list[AgentInfo]:
        self.reload_if_edited()
        found = {saved.info.name: saved.info for saved in await self.all_saved()}
        found |= {name: self._catalog.agent_info(name) for name in self._catalog.agent_names()}
        return [found[name] for name in sorted(found)]

    async def all_saved(self) -> list[SavedAgent]:
        """The latest version of each saved agent."""
        known = self._saved.current()
        found = [_saved(row) for row in await self._tables.rows(versions.latest_versions())]
        known |= {(saved.info.name, None): saved for saved in found}
        return found

    async def versions(self, name: str) -> list[AgentInfo]:
        """An agent's versions, newest first."""
        if (latest := await self.describe(name)).read_only:
            return [latest]
        return [saved.info for saved in reversed(await self.history(name))]

    async def history(self, name: str) -> list[SavedAgent]:
        """A saved agent's versions, oldest first."""
        return [_saved(row) for row in reversed(await self._tables.rows(versions.versions_of(name)))]

    async def to_change(self, name: str, user: User) -> SavedAgent:
        """The latest version of an agent that this user may change."""
        self.reload_if_edited()
        found = None if self.is_file(name) else await self.find(name)
        if not isinstance(found, SavedAgent):
            raise Conflict(f"The agent {name} comes from the operator's files, and is read-only. Edit its file.")
        if user.role != "admin" and found.info.owner != user.name:
            raise Forbidden(f"Only {found.info.owner} or an admin may change the agent {name}.")
        return found

    async def add(self, sealed: JsonObject, author: User, version: int, request_key: str | None = None) -> AgentInfo:
        name = sealed["name"]
        if not _NAME.fullmatch(name):
            raise UsageError("name must be up to 64 ASCII letters, digits and `._-`, and start with a letter or digit.")
        self.reload_if_edited()
        if self.is_file(name):
            raise Conflict(f"The name {name} is taken by an agent in the operator's files.")
        row = {"name": name, "version": version, "author": author.name, "definition": to_stored(sealed)}
        row |= {"request_key": request_key, "created_at": time.time()}
        [added] = await self._tables.change(versions.add_version(self._tables.store, row))
        saved = await self.saved(name, version)
        if saved and (added or (request_key and saved.request_key == request_key)):
            return saved.info
        if version == 1:
            raise Conflict(f"There already is an agent called {name}. Update it, or choose another name.")
        raise Conflict(f"The agent {name} was changed meanwhile. Look at it, and try again.")

    async def delete(self, name: str, user: User) -> None:
        await self.to_change(name, user)
        await self._tables.change(*versions.delete_agent(name, holder_of(name)), scrub=True)


def holder_of(name: str) -> str:
    """The holder of the encrypted values that are deleted with a saved agent."""
    return f"agents/{name}"


def _saved(row: Any) -> SavedAgent:
    sealed = load_json(row.definition)
    info = AgentInfo(
        name=row.name,
        description=sealed.get("description", ""),
        definition=secrets.mask(sealed),
        read_only=False,
        version=row.version,
        owner=row.owner,
        author=row.author,
        saved_at=moment(row.created_at),
    )
    return SavedAgent(info, sealed, row.request_key, row.born)
