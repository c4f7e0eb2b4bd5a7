"""Who may see and use each agent. Every protocol asks here, and so does every sub-agent and handoff."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from retinue.catalog.catalog import Catalog
from retinue.core.agent import DEFAULT_AGENT, PLATFORM_PREFIX
from retinue.core.edit_conflicts import check_expected
from retinue.core.errors import Conflict, Forbidden, NotFound, RetinueError, UsageError, suggest
from retinue.core.json_text import JsonObject, to_stored
from retinue.core.types.api import AgentInfo, AgentSharing, User
from retinue.service.agents.registry import AgentRegistry, SavedAgent
from retinue.service.auth.tokens import Caller
from retinue.service.auth.users import Users, user_name
from retinue.service.cache import Cache, Tables
from retinue.service.definitions import secrets
from retinue.service.definitions.spec import children_of, family
from retinue.store.reads.visibility import EVERYONE
from retinue.store.rows import label
from retinue.store.server import agents as sql

GROUP = "group:"
_FILE = "file:"
"""Starts the key of a file's agent, so that it and a saved one of its name each keep their own sharing."""


class AgentAccess:
    """Shows each user the agents that they may use. Its owner and the admins always may."""

    def __init__(self, tables: Tables, registry: AgentRegistry, catalog: Catalog, users: Users) -> None:
        self._tables = tables
        self._registry = registry
        self._catalog = catalog
        self._users = users
        self._configured = catalog.toolsets.settings.shared_agents
        self._rows: Cache[None, dict[str, Any]] = Cache(tables)
        self._known: Cache[str, AgentSharing] = Cache(tables)

    async def may_use(self, user: User, name: str) -> bool:
        if user.role == "admin" or (sharing := await self._sharing(name)) is None:
            return True
        known_as = {EVERYONE, user.name, *(GROUP + group for group in user.groups)}
        return user.name == sharing.owner or not known_as.isdisjoint(sharing.shared_with)

    async def check(self, user: User, name: str) -> None:
        """Raise unless there is such an agent and the user may use it."""
        if not (self._registry.is_file(name) or await self._registry.saved(name)):
            known = [info.name for info in await self.all(user)]
            raise NotFound(f"There is no agent called {name!r:.100}.{suggest(name[:100], known)}")
        await self.check_shared(user, name)

    async def check_shared(self, user: User, name: str) -> None:
        if not await self.may_use(user, name):
            owner = (await self.sharing(name)).owner
            who = f"{owner} or an admin" if owner else "an admin"
            raise Forbidden(f"The agent {name} is not shared with {user.name}. Ask {who} to share it.")

    async def all(self, user: User) -> list[AgentInfo]:
        return [await self._marked(info) for info in await self._registry.all() if await self.may_use(user, info.name)]

    async def describe(self, user: User, name: str, version: int | None = None) -> AgentInfo:
        self._registry.reload_if_edited()
        await self.check(user, name)
        return await self._marked(await self._registry.describe(name, version))

    async def versions(self, user: User, name: str) -> list[AgentInfo]:
        shared_with = (await self.describe(user, name)).shared_with
        return [replace(info, shared_with=shared_with) for info in await self._registry.versions(name)]

    async def _marked(self, info: AgentInfo) -> AgentInfo:
        sharing = await self._sharing(info.name)
        return replace(info, shared_with=sharing.shared_with if sharing else [])

    async def sharing(self, name: str) -> AgentSharing:
        if (sharing := await self._sharing(name)) is None:
            raise NotFound(f"There is no agent called {name!r:.100}.")
        return sharing

    async def explain(self, user: User, name: str) -> AgentSharing:
        """An agent's sharing, with the agents that it relies on and that some of its users may not use."""
        definition = (await self.describe(user, name)).definition
        sharing, narrower = await self.sharing(name), []
        children = (child for _, member in family(definition) for child in children_of(member))
        for child in dict.fromkeys(child for child in children if isinstance(child, str)):
            other = None if child.startswith(PLATFORM_PREFIX) else await self._sharing(child)
            if (
                other
                and EVERYONE not in other.shared_with
                and set(sharing.shared_with) - {*other.shared_with, other.owner}
            ):
                narrower.append(child)
        return replace(sharing, less_shared_agents=narrower)

    async def share(
        self, caller: Caller, name: str, shared_with: Sequence[str] | None, expected: JsonObject | None = None
    ) -> AgentSharing:
        """Let these, and no others, use an agent. None goes back to the default."""
        self._registry.reload_if_edited()
        await self.check(caller.user, name)
        if self._registry.is_file(name):
            caller.require("admin")
            key, born = _FILE + self._file_name(name), 0.0
        else:
            key, born = name, (await self._registry.to_change(name, caller.user)).created_at
        self._tables.invalidate()  # another process may just have changed it
        if (before := await self.sharing(name)).source == "config":
            raise Conflict(f"The operator's config says who may use {name}, under `shared_agents`.")
        chosen = None if shared_with is None else await self._checked(shared_with)
        check_expected(before, expected or {}, {"shared_with": chosen})
        await self._tables.change(*sql.share(key, born, None if chosen is None else to_stored(chosen)))
        return await self.explain(caller.user, name)

    async def keep_private(self, latest: SavedAgent, following: JsonObject) -> None:
        """Before a version without powers is saved, fix a private agent as that. Or it would open by itself."""
        sharing = await self._of_saved(latest)
        if sharing.source == "default" and sharing.powers and not await self._powers(following):
            await self._tables.change(*sql.share(latest.info.name, latest.created_at, "[]"))

    async def _checked(self, given: Sequence[str]) -> list[str]:
        for entry in (entries := _normal(given)):
            if entry == GROUP:
                raise UsageError(f"A group is given with its name, as in {GROUP}support.")
            if entry != EVERYONE and not entry.startswith(GROUP):
                await self._users.get(entry)
        return entries

    def unknown_in_config(self) -> list[str]:
        """The names under `shared_agents` that no file's agent has."""
        return [name for name in self._configured if not self._registry.is_file(name)]

    async def _sharing(self, name: str) -> AgentSharing | None:
        if name not in (known := self._known.current()):
            if self._registry.is_file(name):
                known[name] = await self._of_file(self._file_name(name))
            elif saved := await self._registry.saved(name):
                known[name] = await self._of_saved(saved)
        return known.get(name)

    def _file_name(self, name: str) -> str:
        """A file's agent by its own name, since `default` may stand for it too."""
        return self._catalog.source_of(name) if name == DEFAULT_AGENT else name

    async def _of_file(self, name: str) -> AgentSharing:
        aliases = [name, *([DEFAULT_AGENT] if self._file_name(DEFAULT_AGENT) == name else [])]
        if (configured := next((self._configured[n] for n in aliases if n in self._configured), None)) is not None:
            return AgentSharing(shared_with=_normal(configured), source="config")
        chosen = await self._chosen(_FILE + name, 0.0)
        if chosen is None:
            return AgentSharing(shared_with=[EVERYONE], source="default")
        return AgentSharing(shared_with=chosen, source="chosen")

    async def _of_saved(self, saved: SavedAgent) -> AgentSharing:
        chosen, powers = await self._chosen(saved.info.name, saved.created_at), await self._powers(saved.sealed)
        if chosen is None:
            default = [] if powers else [EVERYONE]
            return AgentSharing(shared_with=default, source="default", owner=saved.info.owner, powers=powers)
        return AgentSharing(shared_with=chosen, source="chosen", owner=saved.info.owner, powers=powers)

    async def _chosen(self, name: str, born: float) -> list[str] | None:
        if None not in (rows := self._rows.current()):
            rows[None] = {row.name: row for row in await self._tables.rows(sql.all_access())}
        row = rows[None].get(name)
        return json.loads(row.shared_with) if row and row.born == born else None

    async def _powers(self, spec: JsonObject) -> list[str]:
        """What in a definition may hold credentials or write. Only a built-in tool is known to do neither."""
        found = [path[-1] for path, _, held in secrets.secrets_in(spec) if held and path[-2] == "providers"]
        for _, member in family(spec):
            names = [*member.get("tools", ()), *self._tools_of_skills(member.get("skills"))]
            found += [*member.get("toolsets", ()), *member.get("added_toolsets", ())]
            found += [name for name in names if not await self._only_reads(name)]
            named = (child for child in children_of(member) if isinstance(child, str))
            found += [child for child in named if child.startswith(PLATFORM_PREFIX)]
        return list(dict.fromkeys(found))

    def _tools_of_skills(self, choices: list[str] | None) -> Iterable[str]:
        try:
            return [name for skill in self._catalog.skills(choices).values() for name in skill.required_tool_servers]
        except RetinueError:  # then the agent can't run
            return []

    async def _only_reads(self, name: str) -> bool:
        toolsets, toolset = self._catalog.toolsets, name.partition("__")[0]
        if toolset in toolsets.names() and toolsets.is_built_in(toolset):
            with suppress(RetinueError):
                return not any(tool.spec.writes or tool.spec.approval for tool in await toolsets.find(name).tools())
        return False


def _normal(entries: Iterable[str]) -> list[str]:
    def normal(entry: str) -> str:
        is_group = entry.lower().startswith(GROUP)
        return GROUP + label(entry[len(GROUP) :]) if is_group else user_name(entry)

    return sorted({normal(entry.strip()) for entry in entries})
