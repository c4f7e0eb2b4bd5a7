"""Sessions, apart from their messages."""

from typing import Annotated, Any, Self

from fastapi import Query
from pydantic import AwareDatetime, Field, model_validator

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.api.native.messages import TaskChoice
from retinue.core.agent_ref import AgentRef
from retinue.core.json_text import JsonObject
from retinue.core.types.api import SessionRef, SessionSettings, Shares
from retinue.core.types.sdk import Feedback, Page, Rating, SessionInfo, SessionStatus
from retinue.runtime.sessions.backend import checked_title
from retinue.service.agents.source import Choice
from retinue.service.definitions.spec import AgentSpec, Name, Names, StrictModel
from retinue.service.sessions.access import Origin
from retinue.session import exported
from retinue.store.reads.listing import Filter

routes = Routes("/api/sessions", "Sessions")


class AgentFields(StrictModel):
    agent: Name | AgentSpec | None = None
    """A name or a definition."""
    version: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """Of a named agent. Without it, each task gets the latest."""
    changes: AgentSpec | None = None
    """Fields of the agent to replace in this session, such as `model`, `temperature` or `tools`."""

    @model_validator(mode="after")
    def _has_a_name_to_version(self) -> Self:
        if self.version is not None and not isinstance(self.agent, str):
            raise ValueError("`version` needs the name of an `agent`")
        return self

    def choice(self) -> Choice | None:
        return AgentRef(str(self.agent), self.version) if self.version else self.agent

    def changed(self) -> JsonObject:
        return self.changes.model_dump(exclude_unset=True) if self.changes else {}


class SessionFields(AgentFields):
    title: str | None = None


class NewSession(SessionFields):
    memory: bool | str | None = None
    """Whose notes it has: true for the caller's, false for none, or an end user's name. By default, a person's own."""


class NewFeedback(StrictModel):
    rating: Rating
    note: str = ""
    """Up to 4,000 characters."""


class NewShares(StrictModel):
    users: Names
    """`*` is everyone."""


@routes.post("", scope="run", status=201, keyed=True)
async def create_session(request: ApiRequest, body: NewSession | None = None) -> SessionRef:
    """Create a session. Without `agent`, it has the default one."""
    body = body or NewSession()
    session = await request.sessions.create(body.choice(), body.changed(), title=body.title, memory=body.memory)
    return SessionRef(id=session.id)


@routes.get("", scope="read")
async def list_sessions(
    request: ApiRequest,
    q: Annotated[str, Query(max_length=1000, description="Words that must each be in its title or a message.")] = "",
    shared: Annotated[bool, Query(description="Those shared with the caller, in place of their own.")] = False,
    agent: str | None = None,
    origin: Origin | None = None,
    trigger_runs: Annotated[bool, Query(description="False leaves out the sessions that triggers started.")] = True,
    since: Annotated[AwareDatetime | None, Query(description="Those with a message from this time on.")] = None,
    until: Annotated[AwareDatetime | None, Query(description="Those that began before this time.")] = None,
    status: SessionStatus | None = None,
    feedback: Annotated[Rating | None, Query(description="Those with an answer that has this rating.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[SessionInfo]:
    """List sessions. The one with the latest message comes first."""
    only = Filter(agent, origin, trigger_runs, since, until, status, feedback)
    return await request.sessions.page(only, limit=limit, cursor=cursor, search=q, shared=shared)


@routes.get("/{session_id}", scope="read")
async def read_session(request: ApiRequest, session_id: str) -> SessionInfo:
    """Read a session's title, agent, status and usage."""
    return await (await request.sessions.read(session_id)).info()


@routes.patch("/{session_id}", scope="run")
async def change_session(request: ApiRequest, session_id: str, body: SessionFields) -> SessionInfo:
    """Rename a session, or change its agent for the tasks sent from now on. Changes last while the agent does."""
    session = await request.sessions.open(session_id)
    title = None if body.title is None else checked_title(body.title)  # first, so that a refusal changes nothing
    if body.agent is not None or body.changed():
        await session.update(body.choice(), body.changed())
    if title is not None:
        await session.rename(title)
    return await session.info()


@routes.delete("/{session_id}", scope="run", status=204)
async def delete_session(request: ApiRequest, session_id: str) -> None:
    """Stop a session's tasks, and erase it with its sub-agents' sessions and its files."""
    await (await request.sessions.open(session_id)).delete()


@routes.get("/{session_id}/settings", scope="read")
async def read_session_settings(request: ApiRequest, session_id: str) -> SessionSettings:
    """Read the settings that a session's next task will run with. Each secret reads `***`."""
    return await (await request.sessions.read(session_id)).settings()


@routes.get("/{session_id}/state", scope="read")
async def read_state(request: ApiRequest, session_id: str) -> dict[str, Any]:
    """Read a session's structured state."""
    return await (await request.sessions.read(session_id)).state()


@routes.get("/{session_id}/export", scope="read")
async def export_session(request: ApiRequest, session_id: str) -> dict[str, Any]:
    """Export a session with all its events. Someone that it is shared with gets only the chat as it stands."""
    session = await request.sessions.read(session_id)
    return exported(await session.info(), await session.events(0, None))


@routes.post("/{session_id}/branch", scope="run", status=201, keyed=True)
async def branch_session(request: ApiRequest, session_id: str, body: TaskChoice | None = None) -> SessionRef:
    """Create a session for the caller with this one's history up to a finished task, by default the last."""
    return SessionRef(id=await request.sessions.branch(session_id, body.task_id if body else None))


@routes.post("/{session_id}/clear", scope="run", keyed=True)
async def clear_session(request: ApiRequest, session_id: str) -> SessionInfo:
    """Stop a session's tasks and start its conversation afresh. The events stay in the log until it is deleted."""
    session = await request.sessions.open(session_id)
    await session.clear()
    return await session.info()


@routes.put("/{session_id}/tasks/{task_id}/feedback", scope="run", status=204)
async def rate_answer(request: ApiRequest, session_id: str, task_id: str, body: NewFeedback) -> None:
    """Say whether a task's answer was good or bad. Whoever can read the task sees it in the history."""
    await (await request.sessions.open(session_id)).rate(task_id, Feedback(body.rating, body.note))


@routes.delete("/{session_id}/tasks/{task_id}/feedback", scope="run", status=204)
async def delete_feedback(request: ApiRequest, session_id: str, task_id: str) -> None:
    """Take back the feedback on a task's answer."""
    await (await request.sessions.open(session_id)).rate(task_id, None)


@routes.get("/{session_id}/shares", scope="read")
async def read_shares(request: ApiRequest, session_id: str) -> Shares:
    """List the users who may read a session and branch from it. `*` is everyone."""
    return Shares(users=await request.sessions.shared_with(session_id))


@routes.put("/{session_id}/shares", scope="run")
async def share_session(request: ApiRequest, session_id: str, body: NewShares) -> Shares:
    """Let these users, and no others, read the session and branch from it."""
    await request.sessions.share(session_id, body.users)
    return Shares(users=await request.sessions.shared_with(session_id))
