"""Who may open a session. Every protocol of the server opens sessions here, so ownership is checked once.

Who may approve a call is decided in `policy`.
"""

from contextlib import suppress
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from retinue.core.agent import DEFAULT_AGENT
from retinue.core.errors import Closed, Conflict, Forbidden, NotFound
from retinue.core.events import CallEvent, StoredEvent, ToolGranted
from retinue.core.ids import keyed_id, root_of
from retinue.core.json_text import JsonObject
from retinue.core.pagination import cut
from retinue.core.types.api import OWNER, PendingCall
from retinue.core.types.sdk import Decision, Page, SessionInfo
from retinue.runtime.sessions.backend import LocalBackend, create_session
from retinue.runtime.sessions.calls import LocalCalls
from retinue.runtime.sessions.manager import SessionManager
from retinue.runtime.sessions.policy import RequestContext
from retinue.service.agents.source import Choice
from retinue.service.auth.tokens import Caller
from retinue.service.auth.users import is_among
from retinue.service.sessions.approvers import may_approve
from retinue.service.sessions.policy import ServerAccounts
from retinue.service.sessions.sharing import SharedChat
from retinue.service.sessions.task_view import TaskView
from retinue.store.reads import listing, queries, shared_chats, waiting
from retinue.store.reads.visibility import EVERYONE
from retinue.store.rows import place_of, preview_of
from retinue.store.server import sessions

Origin = Literal["api", "liteagent", "v1", "mcp", "alga", "trigger"]
_IN_PERSON = ("api", "liteagent", "mcp")
"""The origins by which a user sends their own messages. The others pass on anyone's."""
_ANY_SESSION = listing.Filter()
Readable = LocalBackend | SharedChat


class UserSessions:
    """The sessions as one caller reaches them. `key` is the request's idempotency key."""

    def __init__(
        self, manager: SessionManager, accounts: ServerAccounts, caller: Caller, origin: Origin, key: str | None = None
    ) -> None:
        self.caller, self.user = caller, caller.user
        self._manager = manager
        self._store = manager.store
        self._accounts = accounts
        self._context = RequestContext(caller.user.name, origin, key)
        self._views: dict[str, set[str]] = {}
        """By session, the tasks of each `TaskView` that has been handed out."""

    async def create(
        self,
        agent: Choice | None = None,
        changes: JsonObject | None = None,
        *,
        title: str | None = None,
        session_id: str | None = None,
        completion: JsonObject | None = None,
        memory: bool | str | None = None,
    ) -> LocalBackend:
        """A new session, or the one that this request has made before. `completion` is its row among /v1's requests.

        Unless `memory` says otherwise, it has the caller's notes if the caller is a person who speaks for themselves.
        """
        if self._manager.process.draining:
            raise Closed
        session_id = session_id or keyed_id("ses", self.user.name, self._context.key)
        about = self._manager, self._accounts.policy(self.caller, self.user.name), self._context, session_id
        chosen = DEFAULT_AGENT if agent is None else agent
        if memory is None:
            memory = self._context.origin in _IN_PERSON and not self.user.is_service
        if created := await create_session(
            *about, chosen, changes or {}, title=title, completion=completion, memory=memory
        ):
            return created
        if completion and not await self._store.row(sessions.existing(session_id)):
            raise Conflict("Another request with this Idempotency-Key came first.")
        return await self.open(session_id)

    async def open(self, session_id: str) -> LocalBackend:
        """One of the caller's own sessions."""
        return await self._if_own(await self._open_unchecked(session_id))

    async def read(self, session_id: str) -> Readable:
        """One of the caller's own sessions, or a read-only view: of a shared one, or of the tasks that asked them."""
        if self._is_own(backend := await self._open_unchecked(session_id)):
            return backend
        about = backend, self._manager.owners, self.user.name
        if (task_ids := await self._readable_tasks(session_id)) is None:
            return SharedChat(*about)
        self._views[session_id] = task_ids
        return TaskView(*about, task_ids)

    async def branch(self, session_id: str, task_id: str | None) -> str:
        """Make a new session of the caller's from one that they can read, and return its id."""
        branch = await (await self.read(session_id)).branch(task_id)
        return branch if isinstance(branch, str) else branch.id

    async def check_can_read(self, session_id: str) -> None:
        """Raise `NotFound` if the caller can no longer read as much of a session as `read` gave them."""
        task_ids, given = await self._readable_tasks(session_id), self._views.get(session_id)
        if task_ids is not None and not (given and given <= task_ids):
            raise queries.no_session(session_id)

    async def _readable_tasks(self, session_id: str) -> set[str] | None:
        """The root tasks that name the caller as an approver or answerer. None if they can read all of the session."""
        if await self._store.row(sessions.if_visible(session_id, self.user.name)):
            return None
        named = await self._store.read(waiting.approvers_by_task, session_id)
        if not (task_ids := {root_of(task_id) for task_id, approvers in named if is_among(self.user, approvers)}):
            raise queries.no_session(session_id)
        return task_ids

    async def own_events(self, session_id: str, after: int) -> list[StoredEvent]:
        """A session's events, read without opening it. Empty unless it is the caller's own."""
        is_own = await self._store.row(sessions.if_owned(session_id, self.user.name))
        return await self._store.read(queries.events_after, session_id, after, None) if is_own else []

    async def calls(self, session_id: str) -> LocalCalls:
        """The calls of one of the caller's own sessions. The id may be a sub-agent's, as in the events of its calls."""
        return (await self.open(await self._root_of(session_id))).calls

    async def calls_to_decide(self, session_id: str, call_id: str) -> LocalCalls:
        """The session's calls, for its user or for an approver of this call, who can't otherwise change it.

        The approver may use the result only to preview and decide that call.
        """
        backend = await self._open_unchecked(await self._root_of(session_id))
        if not self._is_own(backend):
            # Answered requests count too, so that an approver who comes second is told so.
            requests = await self._store.read(queries.requests_for, backend.id, call_id)
            if not any(may_approve(self.user, _owner_of(backend), request) for request in requests):
                await self._if_own(backend)
        return backend.calls

    async def decide(self, session_id: str, call_id: str, decision: Decision) -> None:
        await (await self.calls_to_decide(session_id, call_id)).decide(call_id, replace(decision, by=self.user.name))

    async def submit(self, session_id: str, call_id: str, value: Any, is_error: bool, state: JsonObject | None) -> None:
        """Give a call's result. An answer to a question is checked like an approval, and any other like a client's."""
        requests = await self._store.read(queries.requests_for, await self._root_of(session_id), call_id)
        is_answer = any(request.question for request in requests[-1:])
        self.caller.require("approve" if is_answer else "run")
        calls = await (self.calls_to_decide(session_id, call_id) if is_answer else self.calls(session_id))
        await calls.submit(call_id, value, is_error, state)

    async def grants(self, session_id: str) -> list[ToolGranted]:
        """All the grants of the caller's own session. An approver sees the ones that they gave."""
        backend = await self._open_unchecked(session_id)
        grants = [grant for grant in await backend.calls.grants() if self.user.name in (_owner_of(backend), grant.by)]
        if not grants:
            await self._if_own(backend)
        return grants

    async def revoke(self, session_id: str, name: str, seq: int | None) -> None:
        """Take back grants, as the session's user or as the approver who gave them."""
        backend = await self._open_unchecked(session_id)
        given = [] if self._is_own(backend) else await backend.calls.grants()
        own = [each.seq for each in given if (each.name, each.by) == (name, self.user.name) and seq in (None, each.seq)]
        if not own:
            await (await self._if_own(backend)).calls.revoke(name, seq)
        for each in own:
            await backend.calls.revoke(name, each)

    async def shared_with(self, session_id: str) -> list[str]:
        return [name for (name,) in await self._store.rows(sessions.shared_with((await self.open(session_id)).id))]

    async def share(self, session_id: str, users: list[str]) -> None:
        """Let these users, and no others, read a session and branch from it."""
        await self.open(session_id)
        names = {name if name == EVERYONE else (await self._accounts.users.get(name)).name for name in users}
        await self._accounts.tables.change(*sessions.share(session_id, names))

    async def page(
        self,
        only: listing.Filter = _ANY_SESSION,
        *,
        limit: int = 50,
        cursor: str | None = None,
        search: str = "",
        shared: bool = False,
    ) -> Page[SessionInfo]:
        """List the caller's own sessions, or those shared with them."""
        page = shared_chats.page_for if shared else listing.page_for
        return await self._store.read(page, self.user.name, limit, cursor, self._manager.owners.is_alive, search, only)

    async def find_call(self, call_id: str, session_id: str | None) -> tuple[str, list[StoredEvent]]:
        """The root session and the events of a call that the caller can read."""
        for root_id, task_id in await self._store.read(waiting.tasks_of_call, call_id, session_id):
            with suppress(NotFound):
                steps = await (await self.read(root_id)).steps(root_of(task_id))
                if found := [each for each in steps if isinstance(each, CallEvent) and each.call_id == call_id]:
                    return root_id, [*found]
        raise NotFound(f"There is no call {call_id!r:.100}.")

    async def pending(self, *, limit: int, cursor: str | None, clients: bool) -> Page[PendingCall]:
        """The calls that wait in the caller's sessions, and those that name them as an approver. Oldest first."""
        rows = await self._store.read(
            waiting.calls_for, self.user.name, partial(is_among, self.user), cursor or "", limit + 1, clients=clients
        )
        found = []
        for call, session in rows:
            may = call.is_for_a_person and may_approve(self.user, session.user_name or OWNER, call)
            title = session.title or session.preview or ""
            if (session.user_name or OWNER) != self.user.name:
                title = await self._title_for_approver(session.id, root_of(call.task_id))
            about: dict[str, Any] = {"session_id": session.id, "title": title, "agent": session.agent}
            found.append(PendingCall(**about, user=session.user_name, call=call, may_approve=may))
        return cut(found, limit, lambda pending: place_of(pending.call))

    async def _title_for_approver(self, session_id: str, task_id: str) -> str:
        """A shared session's title. Any other's may tell of other tasks, so the task's own message stands for it."""
        if await self._store.row(sessions.if_visible(session_id, self.user.name)):
            return await self._store.read(shared_chats.title_of, session_id)
        message = await self._store.read(queries.message_of, session_id, task_id)
        return preview_of(message or "")

    async def _root_of(self, session_id: str) -> str:
        row = None if self._manager.find(session_id) else await self._store.row(sessions.roots_of(session_id))
        return str(row.root_id) if row else session_id

    async def _open_unchecked(self, session_id: str) -> LocalBackend:
        supervisor = await self._manager.open(session_id, self._accounts)
        self._manager.touch(supervisor)
        policy = self._accounts.policy(self.caller, supervisor.log.user or OWNER)
        return LocalBackend(self._manager, supervisor, policy, self._context)

    def _is_own(self, backend: LocalBackend) -> bool:
        return _owner_of(backend) == self.user.name

    async def _if_own(self, backend: LocalBackend) -> LocalBackend:
        """Refuse another user's session, saying no more about it than the caller may know."""
        if self._is_own(backend):
            return backend
        is_shared = await self._readable_tasks(backend.id) is None
        can = "read it, or branch from it" if is_shared else "read the task that asked you, and decide its calls"
        raise Forbidden(f"Session {backend.id} is {_owner_of(backend)}'s. You can {can}.")


def _owner_of(backend: LocalBackend) -> str:
    return backend.log.user or OWNER
