"""Chats, and the stream that says what has changed."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Iterable
from typing import Annotated, get_args

from pydantic import Field
from starlette.responses import Response

from retinue.api.common.request import ApiRequest
from retinue.api.common.streams import EventStream
from retinue.api.incidents.native.common import NonBlankText, act_once, actor_of, db_of, operator_routes
from retinue.api.native.common import Cursor, Limit
from retinue.core.json_text import to_json
from retinue.core.types.sdk import Page
from retinue.incidents import operator_actions, views
from retinue.incidents.db.internal_records import OPERATORS, AgentEvent
from retinue.incidents.db.records import ChangeKind, ChatPost
from retinue.incidents.db.transaction import ReadTx
from retinue.incidents.views import AlertsOverview, Changed, LiveChanges, LiveUpdate
from retinue.jobs.pubsub import Broker
from retinue.service.definitions.spec import Name, StrictModel

routes = operator_routes()
_EVERYTHING = LiveChanges([Changed(kind, None) for kind in get_args(ChangeKind)])
_NAMED_OF_A_KIND = 50
_PAUSE_SECONDS = 0.1


class NewChatPost(StrictModel):
    text: NonBlankText
    mentions: Annotated[list[Name], Field(max_length=100)] = []  # noqa: RUF012 - pydantic copies it
    """Each is `agent:` and an id. Without any, they are taken from `[@Name](agent:ID)` in the text."""
    reply_to: Name | None = None


class TypingState(StrictModel):
    active: bool = True


@routes.get("/overview", scope="read")
async def read_dispatch_overview(request: ApiRequest) -> AlertsOverview:
    """Count what is firing, open and online, and say who is on call and where the webhook is."""
    return await db_of(request).read(views.overview, request.own_url)


@routes.get("/live", scope="read", streams=True)
async def follow_dispatch(request: ApiRequest) -> LiveUpdate | Response:
    """Follow all changes, with `Accept: text/event-stream`. Without that, only the first frame is returned."""
    return EventStream(request, _frames(db_of(request).broker)) if request.wants_stream else _EVERYTHING


async def _frames(broker: Broker[AgentEvent]) -> AsyncGenerator[bytes, None]:
    with broker.subscribe(OPERATORS) as subscription:
        while True:
            events, has_gap = subscription.events, subscription.has_gap
            subscription.events, subscription.has_gap = [], False
            frames: list[object] = [{"type": event.name, **event.data} for event in events if event.name != "changed"]
            changes = dict.fromkeys(change for event in events for change in event.data.get("changes", ()))
            frames += [_EVERYTHING] if has_gap else [_changed(changes)] if changes else []
            if frames:
                yield b"".join(b"data: %b\n\n" % to_json(frame) for frame in frames)
            await asyncio.sleep(_PAUSE_SECONDS)  # so that a storm isn't a frame for each alert
            await subscription.wait()


def _changed(changes: Iterable[tuple[ChangeKind, str]]) -> LiveChanges:
    counts = Counter(kind for kind, _ in changes)
    named = (Changed(kind, name if counts[kind] <= _NAMED_OF_A_KIND else None) for kind, name in changes)
    return LiveChanges(list(dict.fromkeys(named)))


@routes.get("/waiting-sessions", scope="read")
async def list_waiting_sessions(request: ApiRequest) -> Page[views.OnCallSession]:
    """List the sessions of the server's own agents on call in which a call waits for approval."""
    return Page(await db_of(request).read(views.waiting_sessions), None)


@routes.get("/sessions/{session_id}", scope="read")
async def read_on_call_session(request: ApiRequest, session_id: str) -> views.OnCallSession:
    """Find the investigation, incident or chat that the session of an agent on call is about."""
    return await db_of(request).read(views.on_call_session, session_id)


@routes.get("/chats/{thread}/messages", scope="read")
async def list_chat_posts(
    request: ApiRequest, thread: str, limit: Limit = 100, cursor: Cursor = None
) -> Page[ChatPost]:
    """List posts, newest first. `thread` is `alert_N`, `incident_inv_N`, `incident_coord_N` or `alga_dm:AGENT_ID`."""

    def read(tx: ReadTx) -> Page[ChatPost]:
        return views.newest_page(tx, ChatPost, limit, cursor, {"thread": operator_actions.chat_of(tx, thread).thread})

    return await db_of(request).read(read)


@routes.post("/chats/{thread}/messages", scope="run", status=201, keyed=True)
async def post_to_chat(request: ApiRequest, thread: str, body: NewChatPost) -> ChatPost:
    """Post to a chat. The post reaches the chat's agent and those that it mentions, now or when they can read it."""
    return await act_once(request, operator_actions.post, thread, body.text, body.mentions, body.reply_to)


@routes.post("/chats/{thread}/typing", scope="run", status=204)
async def show_typing(request: ApiRequest, thread: str, body: TypingState) -> None:
    """Tell the chat that the caller is typing, or has stopped."""
    await db_of(request).write(operator_actions.show_typing, actor_of(request), thread, body.active)
