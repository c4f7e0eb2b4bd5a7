"""`Client`: the sessions and agents of a server."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import aiohttp

from retinue.client.audit import Audit
from retinue.client.automations import Channels, Triggers
from retinue.client.backend import HttpBackend, RemoteSession
from retinue.client.catalog_view import RemoteCatalogView, agent_path
from retinue.client.connection import SLOW_ROUTE_SECONDS, Connection, ServerRequest, converted, json_request, segment
from retinue.client.definitions import Definition
from retinue.client.knowledge import RemoteKnowledge
from retinue.client.memory import RemoteMemory
from retinue.client.presets import Preset
from retinue.client.state import ClientState
from retinue.client.toolkits import Credentials, Toolkits
from retinue.core.content import ContentInput
from retinue.core.errors import RetinueError, UsageError
from retinue.core.events import ToolWaiting
from retinue.core.ids import checked_key
from retinue.core.text import mend
from retinue.core.types.admin import DependedOn, Dependent, ModelPrice
from retinue.core.types.api import (
    AgentInfo,
    AgentSharing,
    Attached,
    ConnectorInfo,
    Estimate,
    FileInfo,
    FileText,
    Health,
    Identity,
    ModelList,
    PendingCall,
    Repository,
    SkillInfo,
    Spending,
    ToolsetInfo,
    Transcription,
    TreeEntry,
)
from retinue.core.types.catalog_view import CatalogView
from retinue.core.types.sdk import (
    Decision,
    Memory,
    ModelListing,
    Page,
    PlatformAgent,
    Rating,
    Result,
    SessionInfo,
    SessionStatus,
)
from retinue.knowledge.types import KnowledgeInfo
from retinue.net.client import HttpClient
from retinue.session import OnApproval

if TYPE_CHECKING:
    from retinue.evals import Evals

File = str | PathLike[str] | bytes
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")  # which no header can hold


class Client:
    """Talks to a server, as `async with Client(url, token=...) as client`. `token` defaults to `RETINUE_TOKEN`."""

    catalog: CatalogView
    """The server's agents, skills and tools, with the same methods as a `Retinue`'s `catalog`."""
    triggers: Triggers
    """Its schedules and webhooks."""
    channels: Channels
    """Where the user's notices go."""
    toolkits: Toolkits
    """Its saved toolkits, MCP servers and APIs."""
    credentials: Credentials
    """The user's own keys for providers, toolsets and connectors."""
    memory: Memory
    """The notes that agents keep about the user, and about their end users."""
    audit: Audit
    """Its audit log, for an admin."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        patience: float = 60,
        timeout: float = 45,
        drain_timeout: float = 30,
        proxy: str | None = None,
        ca_bundle: str | None = None,
    ) -> None:
        """Set up a client, without connecting yet.

        It retries a server that is away for `patience` seconds, and a connection that is silent for `timeout` counts
        as lost. Running functions get `drain_timeout` to end at `close`.
        """
        times = (patience, timeout, drain_timeout)
        if not all(isinstance(each, int | float) and each >= 0 for each in times) or timeout == 0:
            raise UsageError("patience and drain_timeout are seconds from 0, and timeout is seconds above 0.")
        token = os.environ.get("RETINUE_TOKEN") if token is None else token
        self._connection = Connection(url, token, patience, timeout, HttpClient(proxy=proxy, ca_bundle=ca_bundle))
        self._client_state = ClientState(self._connection)
        self._drain_timeout = drain_timeout
        self.memory = RemoteMemory(self._connection)
        self.audit = Audit(self._connection)
        self.catalog = RemoteCatalogView(self._connection)
        self.triggers, self.channels = Triggers(self._connection), Channels(self._connection)
        self.toolkits, self.credentials = Toolkits(self._connection), Credentials(self._connection)

    @cached_property
    def evals(self) -> "Evals":
        """Replays the sessions that the user can open, and runs cases, on the server."""
        from retinue.client.evals import RemoteEvals
        from retinue.evals import Evals

        return Evals(RemoteEvals(self._connection, self._client_state.splitter).opened)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # Ctrl-C reaches a coroutine as either of these.
        is_interrupted = isinstance(error, KeyboardInterrupt | asyncio.CancelledError)
        await self._client_state.close(0 if is_interrupted else self._drain_timeout)

    async def close(self) -> None:
        """Give running functions `drain_timeout` to end. Tasks go on at the server."""
        await self._client_state.close(self._drain_timeout)

    async def create_session(
        self,
        agent: Definition | str | None = None,
        *,
        version: int | None = None,
        title: str | None = None,
        functions: Sequence[Any] = (),
        idempotency_key: str | None = None,
        memory: bool | str | None = None,
        **changes: Any,
    ) -> RemoteSession:
        """Create a session. `changes` replace the agent's fields in it. `functions` run a named agent's client tools.

        Without `version`, each task gets a named agent's latest.
        Called again with the same `idempotency_key`, it returns the first session.
        `memory` says whose notes it has: True for the user's, False for none, or the name of an end user.
        """
        fields = {"version": version, "title": title} | ({} if memory is None else {"memory": memory})
        backend = await HttpBackend.create(
            self._client_state, agent, changes, functions, checked_key(idempotency_key), **fields
        )
        return RemoteSession(backend)

    async def session(
        self,
        id: str,
        *,
        agent: Definition | str | None = None,
        version: int | None = None,
        functions: Sequence[Any] = (),
        resume: bool = True,
        deps: Any = None,
    ) -> RemoteSession:
        """Reopen a session, and run the calls that wait for its functions unless `resume` is False.

        `agent` becomes its agent, which binds its functions again. `functions` are bound by name and change nothing.
        `deps` are given to them.
        """
        if (agent is not None or functions) and not resume:
            raise UsageError("Giving an agent or functions resumes the session, so it can't go with resume=False.")
        backend = HttpBackend(self._client_state, id, None if resume else self._client_state.new_tool_runner(id))
        await backend.reopen(agent, version, functions, deps)
        return RemoteSession(backend)

    async def ask(
        self,
        agent: Definition | str | None,
        message: ContentInput,
        *,
        on_approval: OnApproval | None = None,
        **options: Any,
    ) -> Result:
        """Send one message in a new session, and then delete that. `options` are those of `create_session`."""
        session = await self.create_session(agent, **options)
        try:
            return await session.run(message, on_approval=on_approval)
        finally:
            with suppress(RetinueError):  # it would hide the result, or the first error
                await session.delete()

    def set_presets(self, presets: Sequence[Preset]) -> None:
        """Add these to each agent that this client gives a session from now on. It replaces the earlier ones."""
        if not isinstance(presets, list | tuple) or not all(isinstance(preset, Preset) for preset in presets):
            raise UsageError("presets must be a list of Preset objects.")
        self._client_state.presets = tuple(presets)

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
        shared: bool = False,
    ) -> Page[SessionInfo]:
        """List the user's own sessions, or those `shared` with them. The one with the latest message comes first."""
        query: dict[str, Any] = {"limit": limit, "cursor": cursor, "q": search, "agent": agent, "shared": shared}
        times = {"since": since, "until": until}
        query |= {name: time.astimezone().isoformat() for name, time in times.items() if time}
        query |= {"status": status, "feedback": feedback}
        return await self._connection.get(Page[SessionInfo], "/api/sessions", **query)

    async def pending(self) -> list[ToolWaiting]:
        """List the calls that wait for an approval or a client, oldest first."""
        return [each.call for each in await self._connection.items(PendingCall, "/api/approvals", clients=True)]

    async def approvals(self) -> list[PendingCall]:
        """List what waits for approval in the user's sessions, or names the user as an approver. Oldest first."""
        return await self._connection.items(PendingCall, "/api/approvals")

    async def decide(self, call: ToolWaiting, decision: bool | Decision) -> None:
        """Approve or deny a call of `approvals`. An approver needn't be able to open its session."""
        if not isinstance(decision, bool | Decision):
            raise UsageError(f"A decision is True, False or a Decision, not {decision!r:.80}.")
        backend = HttpBackend(self._client_state, call.session_id, self._client_state.new_tool_runner(call.session_id))
        await backend.calls.decide(call.call_id, Decision(decision) if isinstance(decision, bool) else decision)

    async def agents(self) -> list[AgentInfo]:
        """List the agents that the user may use: the operator's files, and the latest version of each saved one."""
        return await self.catalog.agents()

    async def agent(self, name: str, version: int | None = None) -> AgentInfo:
        """Read an agent, in its latest version unless you name another. Its secrets read `***`."""
        return await self._connection.get(AgentInfo, agent_path(name), version=version)

    async def agent_versions(self, name: str) -> list[AgentInfo]:
        """List the versions of a saved agent, newest first."""
        return await self._connection.items(AgentInfo, f"{agent_path(name)}/versions")

    async def create_agent(self, agent: Definition) -> AgentInfo:
        """Save a new agent. Its functions are saved as descriptions, so give them to its sessions as `functions`."""
        definition = (await self._client_state.splitter.agent(agent)).sent
        return converted(await self._connection.json("POST", "/api/agents", definition, resend="by_key"), AgentInfo)

    async def update_agent(self, agent: Definition) -> AgentInfo:
        """Save a whole definition as the next version of the agent with its name."""
        definition = (await self._client_state.splitter.agent(agent)).sent
        if "name" not in definition:
            raise UsageError("The definition needs the `name` of the agent to update.")
        return converted(await self._connection.json("PUT", agent_path(definition["name"]), definition), AgentInfo)

    async def restore_agent(self, name: str, version: int) -> AgentInfo:
        """Save an earlier version as the next one, with the secrets that it had."""
        path = f"{agent_path(name)}/versions/{segment(str(version))}/restore"
        return converted(await self._connection.json("POST", path), AgentInfo)

    async def agent_sharing(self, name: str) -> AgentSharing:
        """Say who may use an agent, and why."""
        return await self._connection.get(AgentSharing, f"{agent_path(name)}/sharing")

    async def share_agent(self, name: str, shared_with: Sequence[str] | None) -> AgentSharing:
        """Let these, and no others, use an agent: users, `group:NAME`, or `*`. None goes back to the default."""
        body = {"shared_with": [shared_with] if isinstance(shared_with, str) else shared_with}
        return converted(await self._connection.json("PUT", f"{agent_path(name)}/sharing", body), AgentSharing)

    async def delete_agent(self, name: str) -> None:
        """Delete a saved agent, with all its versions."""
        await self._connection.json("DELETE", agent_path(name))

    async def version(self) -> str:
        """Return the server's version."""
        return (await self._connection.get(Health, "/health")).version

    async def me(self) -> Identity:
        """Return the token's user and scopes."""
        return await self._connection.get(Identity, "/api/me")

    async def models(self) -> ModelListing:
        """List the models that the server's providers offer."""
        found = converted(await self._connection.json("GET", "/api/models", slowness=SLOW_ROUTE_SECONDS), ModelList)
        return ModelListing(found.items, found.errors)

    async def tools(self) -> list[ToolsetInfo]:
        """List the server's toolsets that the user may use, each with its tools or the reason why it has none."""
        answer = await self._connection.json("GET", "/api/tools", slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, Page[ToolsetInfo]).items

    async def skills(self) -> list[SkillInfo]:
        """List the server's skills."""
        return await self.catalog.skills()

    async def usage(
        self, *, since: date | None = None, until: date | None = None, user: str | None = None
    ) -> list[Spending]:
        """List spending by UTC day, user and model. An admin may name another `user`, or `*` for everyone."""
        return await self._connection.items(Spending, "/api/usage", since=since, until=until, user=user)

    async def prices(self) -> list[ModelPrice]:
        """List each model's price, and where it comes from. For admins."""
        answer = await self._connection.json("GET", "/api/prices", slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, Page[ModelPrice]).items

    async def set_price(
        self,
        model: str,
        *,
        input: float,
        output: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
    ) -> ModelPrice:
        """Set the price of a model or a `*` pattern, in US dollars for a million tokens. For admins."""
        price = {"model": model, "input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
        return converted(await self._connection.json("PUT", "/api/prices", price), ModelPrice)

    async def delete_price(self, model: str) -> None:
        """Remove a price that an admin has set."""
        await self._connection.json("DELETE", "/api/prices", query={"model": model})

    async def dependents(self, kind: DependedOn, name: str) -> list[Dependent]:
        """List what would miss an agent, a knowledge base or a provider if it were deleted."""
        return await self._connection.items(Dependent, f"/api/{segment(kind)}/{segment(name)}/dependents")

    async def platform_agents(self) -> list[PlatformAgent]:
        """List the agents of the server's Alita platform. Name one as `platform:NAME` or `platform:NAME@VERSION`."""
        return await self._connection.items(PlatformAgent, "/api/platform/agents")

    async def upload(self, file: File, name: str | None = None) -> FileInfo:
        """Upload a file, given as a path or as bytes. Attach it by putting its `part()` in a message."""
        return converted(await self._post_file("/api/files", file, name), FileInfo)

    async def files(self) -> list[FileInfo]:
        """List the user's uploads."""
        return await self._connection.items(FileInfo, "/api/files")

    async def file_text(self, file_id: str) -> FileText:
        """Return the text that a model gets of an upload."""
        return await self._connection.get(FileText, f"/api/files/{segment(file_id)}/text")

    async def download(self, file_id: str) -> bytes:
        """Return the bytes of an upload."""
        return await self._connection.send(ServerRequest("GET", f"/api/files/{segment(file_id)}/content"))

    async def delete_file(self, file_id: str) -> None:
        """Delete an upload that has not been sent. The others are deleted with their sessions."""
        await self._connection.json("DELETE", f"/api/files/{segment(file_id)}")

    async def connectors(self) -> list[ConnectorInfo]:
        """List the GitHub and Forgejo servers that the user may attach files from."""
        return await self._connection.items(ConnectorInfo, "/api/connectors")

    async def repositories(self, connector: str) -> list[Repository]:
        """List the repositories that a connector's credentials reach."""
        return await self._connection.items(Repository, f"/api/connectors/{segment(connector)}/repositories")

    async def tree(self, connector: str, repository: str, path: str = "", *, ref: str | None = None) -> list[TreeEntry]:
        """List one folder of a repository, on the default branch unless `ref` names a branch, tag or commit."""
        route = f"/api/connectors/{segment(connector)}/tree"
        return await self._connection.items(TreeEntry, route, repository=repository, path=path, ref=ref)

    async def estimate(
        self, connector: str, repository: str, *paths: str, exclude: Sequence[str] = (), ref: str | None = None
    ) -> Estimate:
        """Estimate what `attach` would add to a message."""
        return converted(await self._pick(connector, "estimate", repository, paths, exclude, ref), Estimate)

    async def attach(
        self, connector: str, repository: str, *paths: str, exclude: Sequence[str] = (), ref: str | None = None
    ) -> Attached:
        """Make uploads of files and folders, or of the whole repository. `exclude` is written as in `.gitignore`."""
        return converted(await self._pick(connector, "attach", repository, paths, exclude, ref), Attached)

    async def _pick(
        self, connector: str, verb: str, repository: str, paths: Sequence[str], exclude: Sequence[str], ref: str | None
    ) -> Any:
        body = {"repository": repository, "paths": paths or [""], "exclude": exclude, "ref": ref}
        path = f"/api/connectors/{segment(connector)}/{verb}"
        return await self._connection.json("POST", path, body, slowness=SLOW_ROUTE_SECONDS)

    def knowledge(self, name: str) -> RemoteKnowledge:
        """Get a knowledge base to sync, fill and search."""
        return RemoteKnowledge(self._connection, name, self._post_file)

    async def knowledge_bases(self) -> list[KnowledgeInfo]:
        """Describe the user's own knowledge bases, and those that they have been granted."""
        return (await self._connection.get(Page[KnowledgeInfo], "/api/knowledge")).items

    async def create_knowledge(self, name: str, **settings: Any) -> RemoteKnowledge:
        """Make a knowledge base on the server. It is private, unless an admin gives `is_private=False`."""
        await self._connection.json("POST", "/api/knowledge", {"name": name, **settings}, resend="by_key")
        return self.knowledge(name)

    async def transcribe(self, audio: File, name: str | None = None, *, language: str | None = None) -> str:
        """Turn speech into text. Give a path, or bytes and a `name` whose suffix says the format."""
        fields = {"language": language} if language else {}
        return converted(await self._post_file("/api/audio/transcriptions", audio, name, fields), Transcription).text

    async def speak(self, text: str, *, voice: str | None = None) -> bytes:
        """Turn text into speech, in the format of the server's `audio.tts`."""
        request = json_request("POST", "/api/audio/speech", {"text": text, "voice": voice})
        return await self._connection.send(replace(request, slowness=SLOW_ROUTE_SECONDS))

    async def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Call any other route, and return its JSON. A POST that may have arrived is not sent again."""
        if not path.startswith("/"):
            raise UsageError(f"A path starts with a slash, like /api/tokens, not {path!r:.80}.")
        method = method.upper()
        return await self._connection.json(
            method, path, body, query=query, resend="never" if method == "POST" else "freely"
        )

    async def _post_file(self, path: str, file: File, name: str | None, fields: Mapping[str, str] | None = None) -> Any:
        """Post a file as a form. If it arrives twice, the server later removes the spare upload."""
        if not isinstance(file, bytes):
            name, file = name or Path(file).name, await asyncio.to_thread(Path(file).read_bytes)
        form = aiohttp.FormData(fields or {}, quote_fields=False)
        form.add_field("file", file, filename=_CONTROLS.sub(" ", mend(name or "file")))
        payload = form()
        headers = {"Content-Type": payload.content_type}
        request = ServerRequest("POST", path, await payload.as_bytes(), headers=headers, slowness=SLOW_ROUTE_SECONDS)
        return self._connection.parsed(await self._connection.send(request))
