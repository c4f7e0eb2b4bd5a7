"""Sending messages, and following what comes of them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import Field

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.common.streams import EventStream
from retinue.api.native.common import After, Cursor, Limit, LoggedEvent, event_page, event_stream, position
from retinue.core.content import ContentInput
from retinue.core.events import Event
from retinue.core.ids import now
from retinue.core.pagination import cut, number_in
from retinue.core.types.api import Match, TaskRef
from retinue.core.types.sdk import IfBusy, Page, Result, TaskInfo, Turn
from retinue.service.definitions.spec import Name, StrictModel
from retinue.session import Session, Task

routes = Routes("/api/sessions/{session_id}", "Messages and events")
Attended = Annotated[list[str], Query(description="Client tools that the caller runs. Their calls hold no task up.")]


class TextPart(StrictModel):
    type: Literal["text"]
    text: str


class ImagePart(StrictModel):
    type: Literal["image"]
    url: str
    """A data URL, or a web address that the model's provider can reach."""


class ImageAddress(StrictModel):
    url: str
    detail: str | None = None


class OpenAiImagePart(StrictModel):
    type: Literal["image_url"]
    image_url: ImageAddress


class FilePart(StrictModel):
    type: Literal["file"]
    id: Name
    """Of an upload."""


Part = Annotated[TextPart | ImagePart | OpenAiImagePart | FilePart, Field(discriminator="type")]


class Message(StrictModel):
    content: str | Annotated[list[Part], Field(max_length=1000)]

    def parts(self) -> ContentInput:
        return self.content if isinstance(self.content, str) else [part.model_dump() for part in self.content]


class NewMessage(Message):
    if_busy: IfBusy = "queue"
    """During another task: run afterwards, join that task, answer 409, or run now."""


class TaskChoice(StrictModel):
    task_id: Name | None = None


class EditedMessage(Message, TaskChoice):
    pass


class Version(StrictModel):
    task_id: Name


class Compaction(StrictModel):
    focus: str = ""
    """What the summary must keep."""


@routes.post("/messages", scope="run", status=202, streams=True, keyed=True)
async def send_message(request: ApiRequest, session_id: str, body: NewMessage) -> TaskRef | EventStream:
    """Commit a message. With `Accept: text/event-stream`, the answer is its task's events."""
    session = Session(await request.sessions.open(session_id))
    return _started(request, session_id, await session.start(body.parts(), if_busy=body.if_busy))


@routes.post("/edit", scope="run", status=202, streams=True, keyed=True)
async def edit_message(request: ApiRequest, session_id: str, body: EditedMessage) -> TaskRef | EventStream:
    """Send this in place of a task's message, by default the last. Unfinished tasks are stopped."""
    session = Session(await request.sessions.open(session_id))
    return _started(request, session_id, await session.edit(body.parts(), body.task_id))


@routes.post("/retry", scope="run", status=202, streams=True, keyed=True)
async def retry_message(request: ApiRequest, session_id: str, body: TaskChoice | None = None) -> TaskRef | EventStream:
    """Send a task's message again, by default the last. Unfinished tasks are stopped."""
    session = Session(await request.sessions.open(session_id))
    return _started(request, session_id, await session.retry(body.task_id if body else None))


@routes.post("/switch", scope="run", status=204)
async def switch_version(request: ApiRequest, session_id: str, body: Version) -> None:
    """Go back to the version of the conversation that a task is in. The next message follows that version."""
    await (await request.sessions.open(session_id)).switch(body.task_id)


@routes.post("/compact", scope="run", status=202, streams=True, keyed=True)
async def compact_session(
    request: ApiRequest, session_id: str, body: Compaction | None = None
) -> TaskRef | EventStream:
    """Start a task that summarises the conversation. Later tasks are sent the summary in its place."""
    session = Session(await request.sessions.open(session_id))
    return _started(request, session_id, await session.compact(body.focus if body else ""))


def _started(request: ApiRequest, session_id: str, task: Task) -> TaskRef | EventStream:
    if not request.wants_stream:
        return TaskRef(task_id=task.id)
    return event_stream(request, session_id, task.events(position(request, 0)), **{"Retinue-Task-Id": task.id})


@routes.post("/stop", scope="run")
async def stop(request: ApiRequest, session_id: str, body: TaskChoice | None = None) -> dict[str, Any]:
    """Finish one task as `stopped`, or else every unfinished one."""
    await (await request.sessions.open(session_id)).stop(body.task_id if body else None)
    return {}


@routes.get("/events", scope="read", streams=True)
async def read_events(
    request: ApiRequest,
    session_id: str,
    after: After = 0,
    limit: Limit = 1000,
    cursor: Cursor = None,
    deltas: Annotated[bool, Query(description="False leaves a stream with the stored events only.")] = True,
) -> Page[LoggedEvent] | EventStream:
    """Read the log, oldest first. With `Accept: text/event-stream` it replays and then goes on live, without end.

    `Last-Event-ID` takes the place of `after`.
    """
    session, after = await request.sessions.read(session_id), position(request, after, cursor)
    if request.wants_stream:
        events = session.follow(None, after, True)
        return event_stream(request, session_id, (events if deltas else _stored(events)))
    return event_page(await session.events(after, limit + 1), limit)


async def _stored(events: AsyncGenerator[Event, None]) -> AsyncGenerator[Event, None]:
    async with aclosing(events):
        async for event in events:
            if event.seq is not None:
                yield event


@routes.get("/history", scope="read")
async def read_history(request: ApiRequest, session_id: str, limit: Limit = 50, cursor: Cursor = None) -> Page[Turn]:
    """List the conversation as it stands, as one summary for each task, newest first."""
    return await (await request.sessions.read(session_id)).turns(limit, cursor)


@routes.get("/match", scope="read")
async def find_match(request: ApiRequest, session_id: str, q: Annotated[str, Query(max_length=1000)]) -> Match:
    """Find the turn that has the most of these words."""
    return await (await request.sessions.read(session_id)).find(q)


@routes.get("/history/events", scope="read")
async def read_history_events(
    request: ApiRequest, session_id: str, limit: Limit = 1000, cursor: Cursor = None
) -> Page[LoggedEvent]:
    """List the events of the tasks that no edit, retry or clear has replaced, oldest first."""
    session = await request.sessions.read(session_id)
    return event_page(await session.history(position(request, 0, cursor), limit + 1), limit)


@routes.get("/tasks", scope="read")
async def list_tasks(
    request: ApiRequest, session_id: str, limit: Limit = 1000, cursor: Cursor = None
) -> Page[TaskInfo]:
    """List every task since the last clear, oldest first, including those that an edit or retry replaced."""
    session = await request.sessions.read(session_id)
    return cut(await session.tasks(number_in(cursor or "0"), limit + 1), limit, lambda task: task.first_seq)


@routes.get("/tasks/{task_id}", scope="read")
async def read_result(
    request: ApiRequest,
    session_id: str,
    task_id: str,
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for it to end or be held up.")] = 0,
    approvals: Annotated[bool, Query(description="Also end the wait for an approval that isn't in `asked`.")] = False,
    asked: Annotated[list[str], Query(description="The ids of calls that the caller knows of.")] = [],  # noqa: B006
    runs: Attended = [],  # noqa: B006
) -> Result:
    """Read how a task ended, or where it stands."""
    session = await request.sessions.read(session_id)
    return await session.outcome(task_id, asked if approvals else None, now() + timedelta(seconds=wait), runs)


@routes.get("/tasks/{task_id}/events", scope="read", streams=True)
async def read_steps(
    request: ApiRequest,
    session_id: str,
    task_id: str,
    after: After = 0,
    limit: Limit = 1000,
    cursor: Cursor = None,
    wait: Annotated[bool, Query(description="False also ends a stream once the task waits for someone.")] = True,
    runs: Attended = [],  # noqa: B006
) -> Page[LoggedEvent] | EventStream:
    """Read a task's events and its sub-agents'. With `Accept: text/event-stream`, live up to its `task.finished`."""
    session, after = await request.sessions.read(session_id), position(request, after, cursor)
    if request.wants_stream:
        await session.check_task(task_id)
        return event_stream(request, session_id, session.follow(task_id, after, wait, runs))
    return event_page(await session.steps(task_id, after, limit + 1), limit)
