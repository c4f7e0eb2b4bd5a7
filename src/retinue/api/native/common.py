"""What the native API's routes share: parameters, pages and streams of events."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args

from fastapi import Query

from retinue.api.common.problems import Problem
from retinue.api.common.request import ApiRequest
from retinue.api.common.streams import EventStream
from retinue.core import limits
from retinue.core.events import Event, StoredEvent, UnknownEvent
from retinue.core.json_text import to_json
from retinue.core.pagination import cut
from retinue.core.types.sdk import Page
from retinue.service.auth.users import user_name

MOST_SEQ = 2**53
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
Cursor = Annotated[str | None, Query(max_length=1000, description="The `next` of the page before.")]
After = Annotated[int, Query(ge=0, le=MOST_SEQ, description="Only events with a higher seq.")]

if TYPE_CHECKING:
    LoggedEvent = StoredEvent
else:
    LoggedEvent = Union[tuple(kind for kind in get_args(StoredEvent) if kind is not UnknownEvent)]  # noqa: UP007


def named_user(request: ApiRequest, user: str | None) -> str:
    """Return the user that a request names, by default the caller. Only an admin may name another."""
    if (name := user_name(user or request.user_name)) != request.user_name:
        request.caller.require("admin")
    return name


def event_page(events: Sequence[StoredEvent], limit: int) -> Page[LoggedEvent]:
    """Make a page of events. `events` holds one more than `limit` if there is a next page."""
    page = cut(events, limit, lambda event: event.seq)
    shown: list[Any] = [event.to_dict() for event in page.items]
    return Page(shown, page.next)


def position(request: ApiRequest, after: int, cursor: str | None = None) -> int:
    """Return the seq to read on from. `Last-Event-ID` comes first, as a browser reconnects with its first URL."""
    name, text = "Last-Event-ID", request.headers.get("last-event-id", "").strip()
    if not text:
        name, text = "cursor", cursor or str(after)
    if not (text.isascii() and text.isdecimal() and len(text) <= 16):
        raise Problem(422, f"{name} must be the seq of an event.", "invalid")
    return int(text)


def event_stream(
    request: ApiRequest, session_id: str, events: AsyncGenerator[Event, None], **headers: str
) -> EventStream:
    async def frames() -> AsyncGenerator[bytes, None]:
        async with aclosing(events):
            async for event in events:
                if event.seq is None:
                    yield b"data: %b\n\n" % to_json(event)
                else:
                    yield b"id: %d\ndata: %b\n\n" % (event.seq, to_json(event.to_dict()))

    return EventStream(
        request,
        frames(),
        on_error=_last_frame,
        check_access=lambda: request.sessions.check_can_read(session_id),
        headers=headers,
    )


def _last_frame(problem: Problem) -> bytes:
    """Return the frame that reports a stream's error. After a shutdown there is none: the client connects again."""
    return b"" if problem.code == "closed" else b"event: error\ndata: %b\n\n" % to_json(problem.details())
