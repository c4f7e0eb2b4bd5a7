"""What a user sees of a session that is shared with them."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterable
from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.errors import NotFound
from retinue.core.ids import root_of
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Match, SessionSettings
from retinue.core.types.sdk import Page, Result, SessionInfo, TaskInfo, Turn
from retinue.memory.privacy import without_notes
from retinue.runtime.agent.setup import Setup
from retinue.runtime.context.task_chain import TaskChain
from retinue.runtime.loop.recall import may_see_notes
from retinue.runtime.sessions.backend import LocalBackend
from retinue.service.agents.source import for_another_user
from retinue.store.owners import Owners
from retinue.store.reads import shared_chats

E = TypeVar("E", bound=e.Event)
# A doubt quotes an earlier call, which may be in a task that was replaced.
_ABOUT_DOUBTS = e.ToolDoubted | e.ToolCleared
_DOUBT = "An earlier call may already have done this."


class SharedChat:
    """A read-only view of another user's session. It hides notes, and what an edit, a retry or a clear has replaced.

    Its methods are those of `LocalBackend` that only read.
    """

    def __init__(self, backend: LocalBackend, owners: Owners, reader: str) -> None:
        self.id = backend.id
        self.position = backend.position
        self._backend = backend
        self._log = backend.log
        self._owners = owners
        self._reader = reader

    async def info(self) -> SessionInfo:
        return await self._log.store.read(shared_chats.session_info, self.id, self._owners.is_alive)

    async def state(self) -> JsonObject:
        return await self._backend.state()

    async def settings(self) -> SessionSettings:
        return await self._backend.settings()

    async def setup(self) -> Setup:
        """The session's agent, as the reader may run it."""
        return for_another_user(await self._backend.setup())

    async def history(self, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        return await _full_page(self._backend.history, after, limit)

    events = history

    async def latest(self, count: int, skip: int = 0) -> list[e.StoredEvent]:
        return _shown(await self._backend.latest(count, skip))

    async def turns(self, limit: int, cursor: str | None) -> Page[Turn]:
        await self.check_task(cursor)
        return await self._current_turns(limit, cursor)

    async def _current_turns(self, limit: int, cursor: str | None) -> Page[Turn]:
        page = await self._backend.turns(limit, cursor)
        return Page(
            [replace(turn, versions=[], replaced_writes=[], later_error=None) for turn in page.items], page.next
        )

    async def find(self, search: str) -> Match:
        return await self._backend.find(search, {task.id for task in await self.tasks()})

    async def tasks(self, after: int = 0, limit: int | None = None) -> list[TaskInfo]:
        chain = await TaskChain.of(self._log)
        return [task for task in chain.up_to(chain.head) if task.first_seq > after][:limit]

    async def steps(self, task_id: str, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        await self.check_task(task_id)
        return await _full_page(partial(self._backend.steps, task_id), after, limit)

    async def pending(self) -> list[e.ToolWaiting]:
        return _shown(await self._backend.pending())

    async def outcome(
        self, task_id: str, asked: Collection[str] | None, until: datetime, attended: Collection[str] = ()
    ) -> Result:
        await self.check_task(task_id)
        result = await self._backend.outcome(task_id, asked, until, attended)
        return replace(result, waiting=_shown(result.waiting))

    async def follow(
        self, task_id: str | None, after: int, wait: bool, attended: Collection[str] = ()
    ) -> AsyncGenerator[e.Event, None]:
        """Stream events. A task that is replaced while it is followed by its id is followed to its end."""
        await self.check_task(task_id)
        chat, head = shared_chats.VisibleChat(frozenset(), 0), self._log.head
        async with aclosing(self._backend.follow(task_id, after, wait, attended)) as events:
            async for event in events:
                if task_id is None and not isinstance(event, e.SessionCleared | e.SessionSwitched):
                    is_later = (event.seq or self._log.seq) > chat.last_seq
                    if head != self._log.head or (is_later and root_of(event.task_id) not in chat.task_ids):
                        head = self._log.head
                        chat = await self._log.store.read(shared_chats.chat_of, self.id)
                    if root_of(event.task_id) not in chat.task_ids:
                        continue
                if isinstance(event, e.ReasoningDelta) and self._may_quote_notes(event.task_id):
                    continue
                for shown in _shown([event]):
                    yield shown

    def _may_quote_notes(self, task_id: str) -> bool:
        task = self._log.tasks.get(task_id)
        return task is None or may_see_notes(task)

    async def branch(self, task_id: str | None) -> str:
        """Branch it into a new session of the reader's, and return its id.

        Every doubt goes along. One about a call that the reader can't see goes without its arguments.
        The branch has no memory, since its agent may be one that the session's user wrote.
        Its passages name no document, since a session's user may open each document that it has retrieved from.
        """
        await self.check_task(task_id)
        seen = {event.call_id for event in await self.history() if isinstance(event, e.ToolStarted)}

        def edit(event: e.StoredEvent) -> e.StoredEvent:
            if isinstance(event, e.ToolResult) and event.passages:
                event = replace(event, passages=[replace(each, document_id=None) for each in event.passages])
            is_hidden = isinstance(event, e.ToolDoubted) and event.call_id not in seen
            return replace(event, arguments={}, any_arguments=True) if is_hidden else _redacted(event)

        return await self._backend.copy(task_id, await self.setup(), self._reader, edit)

    async def check_task(self, task_id: str | None) -> None:
        """Raise `NotFound` for a task that has been replaced, as for one that never was."""
        if task_id is None:
            return
        if root_of(task_id) not in (await self._log.store.read(shared_chats.chat_of, self.id)).task_ids:
            raise NotFound(f"Session {self.id} has no task {task_id!r:.100}.")
        await self._backend.check_task(task_id)


async def _full_page(
    read: Callable[[int, int | None], Awaitable[list[e.StoredEvent]]], after: int, limit: int | None
) -> list[e.StoredEvent]:
    """Read until `limit` events can be shown, since a short page would be taken for the last."""
    found = _shown(page := await read(after, limit))
    while limit and len(page) == limit and len(found) < limit:
        found += _shown(page := await read(page[-1].seq, limit))
    return found[:limit]


def _shown(events: Iterable[E]) -> list[E]:
    return [_redacted(event) for event in events if not isinstance(event, _ABOUT_DOUBTS)]


def _redacted(event: E) -> E:
    event = without_notes(event)
    return replace(event, doubt=_DOUBT) if isinstance(event, e.ToolWaiting) and event.doubt else event
