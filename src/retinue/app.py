"""`Retinue`: builds everything from the config, and runs agents in this process."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from retinue.catalog.view import LocalCatalogView
from retinue.config.loader import load_settings
from retinue.config.parsing.document import ConfigDocument
from retinue.config.sections.general import absolute
from retinue.config.settings import Settings
from retinue.config.tool_files import read_tool_file
from retinue.core.agent import DEFAULT_AGENT, Agent, Skill
from retinue.core.errors import ConfigError, ModelError, NotBound, NotFound, UsageError
from retinue.core.events import ToolWaiting
from retinue.core.ids import checked_key, keyed_id
from retinue.core.messages import ToolSpec
from retinue.core.secrets import Masker
from retinue.core.types.api import OWNER, AgentInfo, Check, FileInfo, FileText, ToolkitInfo
from retinue.core.types.catalog_view import CatalogView
from retinue.core.types.sdk import Memory, Page, PlatformAgent, Rating, SessionInfo, SessionStatus
from retinue.core.usage import Usage
from retinue.engine import Engine
from retinue.memory.user_notes import UserNotes
from retinue.models import ModelListing
from retinue.runtime.agent.resolver import AgentResolver
from retinue.runtime.sessions.backend import LocalBackend, checked_limit, create_session
from retinue.runtime.sessions.policy import Policy, RequestContext
from retinue.session import Session
from retinue.store import search_indexer
from retinue.store.reads import listing, queries, waiting
from retinue.tools.toolset import Toolset, check
from retinue.uploads.uploads import read_upload

if TYPE_CHECKING:
    from retinue.evals import Evals
    from retinue.evals.backend import EvalBackend
    from retinue.knowledge.base import KnowledgeBase
    from retinue.knowledge.toolkit import Knowledge
    from retinue.knowledge.types import KnowledgeInfo

Config = str | PathLike[str] | Mapping[str, Any] | Settings | None


class Retinue:
    """Runs agents in this process.

    Use it as `async with Retinue(config) as app`. `config` is a path, a dict, or nothing for `config.yaml`.
    """

    catalog: CatalogView
    """The agents, skills and tools of this process, with the same methods as a `Client`'s `catalog`."""
    memory: Memory
    """The notes that agents keep about the owner, and about the program's end users."""
    mask: Masker
    """Replaces the known secrets in a text with `***`. `mask.add([secret])` hides one that the config lacks."""

    def __init__(self, config: Config = None) -> None:
        self.settings = load_settings(config)
        self._engine = Engine(self.settings)
        self._policy = Policy(AgentResolver(self._engine.program_agents))
        self.catalog = LocalCatalogView(self._engine.catalog)
        self.memory = UserNotes(self._engine.catalog.toolsets.open_store, OWNER)
        self.mask = self._engine.mask
        self._indexing: asyncio.Task[None] | None = None

    @cached_property
    def evals(self) -> "Evals":
        """Replays stored sessions, and runs cases."""
        from retinue.evals import Evals

        return Evals(self._eval_backend)

    async def _eval_backend(self) -> "EvalBackend":
        from retinue.runtime.dry_runs.backend import LocalEvals
        from retinue.runtime.dry_runs.program import ProgramAccess

        runner = await self._engine.dry_runner()
        return LocalEvals(runner, ProgramAccess(runner.manager.store, self._policy.resolver, self._engine.catalog))

    async def __aenter__(self) -> Self:
        await self._engine.opened()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            # Ctrl-C reaches a coroutine as either of these.
            if self._engine.manager and isinstance(error, KeyboardInterrupt | asyncio.CancelledError):
                await self._engine.manager.stop_running()
        finally:
            await self.close()

    async def close(self) -> None:
        """Drop model calls, give running tools `drain_timeout` to end, and leave the tasks for the next start."""
        await self._engine.close()

    async def create_session(
        self,
        agent: Agent | str | None = None,
        *,
        title: str | None = None,
        idempotency_key: str | None = None,
        memory: bool | str | None = None,
        **changes: Any,
    ) -> Session:
        """Start a session with an agent: an object, a name or a file's path.

        `changes` replace the agent's fields for this session. Called again with the same `idempotency_key`, it reopens
        the first session. `memory` says whose notes it has: True for the owner's, or the name of an end user.
        """
        session_id, agent = keyed_id("ses", "", checked_key(idempotency_key)), DEFAULT_AGENT if agent is None else agent
        manager = await self._engine.opened()
        backend = await create_session(
            manager, self._policy, RequestContext(), session_id, agent, changes, title=title, memory=memory
        )
        if backend is None:
            backend = await self._open(session_id)
            await backend.update(agent, changes)
            await backend.resume()
        return Session(backend)

    async def session(
        self, id: str, *, agent: Agent | str | None = None, resume: bool = True, deps: Any = None
    ) -> Session:
        """Reopen a session, and carry on its unfinished tasks unless `resume` is False.

        `agent` becomes its agent, which binds the functions of one written in Python again. A session that had
        `deps` needs them again too.
        """
        if (agent is not None or deps is not None) and not resume:
            raise UsageError("Giving an agent or deps resumes the session, so it can't go with resume=False.")
        backend = await self._open(id)
        if agent is not None or deps is not None:
            await backend.update(agent, {} if deps is None else {"deps": deps})
        elif resume:
            # It can still be read, approved and stopped. Sending it a message says what is missing.
            with suppress(NotBound, NotFound, ConfigError, ModelError):
                await backend.update(None, {})
        if resume:
            await backend.resume()
        return Session(backend)

    async def resume(self, agent: Agent, *, deps: Any = None) -> list[Session]:
        """Reopen, with this agent, each session of an agent of its name that has unfinished tasks.

        Call it when your program starts, so that what a restart interrupted goes on before anyone asks for it.
        """
        ids = await (await self._engine.opened()).store.read(queries.unfinished_sessions, agent.name)
        sessions = []
        for session_id in ids:
            with suppress(NotFound):  # another process has deleted it since
                sessions.append(await self.session(session_id, agent=agent, deps=deps))
        return sessions

    async def sessions(
        self,
        *,
        limit: int = 50,
        cursor: str | None = None,
        search: str = "",
        agent: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        status: SessionStatus | None = None,
        feedback: Rating | None = None,
    ) -> Page[SessionInfo]:
        """List sessions, latest message first. Each word of `search` must be in the title or in a message.

        `since` and `until` keep those that were in use between them, and `feedback` those with an answer rated so.
        """
        manager = await self._engine.opened()
        only = listing.Filter(agent, since=since, until=until, status=status, feedback=feedback)
        about = checked_limit(limit), cursor, manager.owners.is_alive, search, only
        page = await manager.store.read(listing.page_for, None, *about)
        if search and (self._indexing is None or self._indexing.done()):  # a program that never searches pays nothing
            self._indexing = manager.process.spawn(search_indexer.try_to_catch_up(manager.store))
        return page

    async def pending(self) -> list[ToolWaiting]:
        """The calls of every session that wait for an approval or a client, oldest first."""
        return await (await self._engine.opened()).store.read(waiting.all_calls)

    async def agents(self) -> list[Agent]:
        """The agents in the agents folder."""
        return self._engine.catalog.agents()

    async def agent(self, name: str) -> Agent:
        """Find an agent by its name or its file's path."""
        return await self._engine.catalog.find(name)

    async def models(self) -> ModelListing:
        """The models that the providers offer."""
        return await self._engine.models.list()

    async def cost_of(self, model: str, usage: Usage) -> float | None:
        """What these tokens of a model cost today, in dollars. None if the model or its price is not known."""
        try:
            found = await self._engine.models.get(model)
        except (ConfigError, ModelError):
            return None
        return await (await self._engine.opened()).process.prices.cost(model, found, usage, needed=True)

    def toolsets(self) -> list[tuple[str, str]]:
        """Each name that an agent's `tools` can have, with its source: `mcp`, `toolkit` or `other`."""
        toolsets = self._engine.catalog.toolsets
        return [(name, toolsets.source_of(name)) for name in toolsets.names()]

    def skills(self) -> list[Skill]:
        """The skills in the skills folder."""
        return list(self._engine.catalog.skills(None).values())

    def toolkits(self) -> list[ToolkitInfo]:
        """Each type of toolkit, with the schema of its settings and its tools."""
        return self._engine.catalog.toolsets.kinds()

    def toolkit_type(self, type: str) -> ToolkitInfo:
        """Describe one type of toolkit. Raises `ConfigError` if there is no such type, or if it can't be loaded."""
        return self._engine.catalog.toolsets.kind(type).info()

    def toolkit(self, type: str, settings: Mapping[str, Any]) -> Toolset:
        """Make a toolkit of this type, for an agent's `tools`. It is closed with the app."""
        toolsets = self._engine.catalog.toolsets
        kind = toolsets.kind(type)
        return toolsets.adopt(kind._from_document(kind.type, ConfigDocument(kind.title, dict(settings)))).toolset

    def knowledge(self, name: "str | Knowledge") -> "KnowledgeBase":
        """Get a knowledge base to sync and search: one of the tools folder by its name, or a `Knowledge` of yours."""
        toolsets = self._engine.catalog.toolsets
        if isinstance(name, str):
            return toolsets.knowledge_base(name)
        toolsets.adopt(name)
        return name.base

    async def knowledge_bases(self) -> "list[KnowledgeInfo]":
        """Describe the knowledge bases of the tools folder."""
        toolsets = self._engine.catalog.toolsets
        return [await toolsets.knowledge_info(name) for name in toolsets.knowledge_names()]

    async def check(self, toolset: Toolset | str) -> Check:
        """Try a toolset's connection, without changing anything."""
        return await check(self._toolset(toolset), self.mask)

    async def tools(self, toolset: Toolset | str) -> list[ToolSpec]:
        """What a toolset offers, as the model is told."""
        return [tool.spec for tool in await self._toolset(toolset).tools()]

    def _toolset(self, given: Toolset | str) -> Toolset:
        return self._engine.catalog.toolsets.find(given).toolset if isinstance(given, str) else given

    def toolkit_from_file(self, path: str | PathLike[str], type: str | None = None) -> Toolset:
        """Make a toolkit for an agent's `tools` from a config outside the tools folder. It is closed with the app.

        `type` is used if the file names none.
        """
        file, toolsets = read_tool_file(absolute(Path(path)), type), self._engine.catalog.toolsets
        self.settings.add_read_paths(file.path)
        return toolsets.adopt(toolsets.from_file(file)).toolset

    def files_for(self, agent: AgentInfo | str | None, dirs: Sequence[str | PathLike[str]]) -> Toolset:
        """Make the file and shell tools for these folders, as far as that agent's file allows them.

        For a server's agent, pass what the `Client`'s `catalog.agent(name)` returns.
        """
        from retinue.toolkits.files import Files

        access = agent.file_tools if isinstance(agent, AgentInfo) else self._engine.catalog.file_access(agent)
        files = Files(dirs=[*map(Path, dirs)], **access)
        files.use_settings(self.settings)
        return files

    def reload(self) -> None:
        """Read the agents, skills and tools folders again. An open session changes with `update(agent)`."""
        self._engine.catalog.reload()
        self._engine.catalog.toolsets.reload()

    async def platform_agents(self) -> list[PlatformAgent]:
        """The Alita platform's agents. Name one as `platform:NAME` or `platform:NAME@VERSION`."""
        return await self._engine.catalog.platform.agents()

    async def platform_versions(self, agent: str) -> list[str]:
        """The versions of a platform agent, which is given by its name or id."""
        return await self._engine.catalog.platform.versions(agent)

    async def upload(self, file: str | PathLike[str] | bytes, name: str | None = None) -> FileInfo:
        """Store a file, given by its path or its bytes. Attach it by putting its `part()` in a message."""
        files = (await self._engine.opened()).process.files
        if not isinstance(file, bytes):
            name, file = name or Path(file).name, await asyncio.to_thread(read_upload, Path(file))
        await files.sweep()  # which otherwise only a server does
        return await files.add(OWNER, name or "file", file)

    async def file_text(self, file_id: str) -> FileText:
        """The text that a model gets of an upload."""
        files = (await self._engine.opened()).process.files
        return await files.text(await files.find(file_id, OWNER))

    async def _open(self, session_id: str) -> LocalBackend:
        manager = await self._engine.opened()
        return LocalBackend(manager, await manager.load(session_id), self._policy, RequestContext())
