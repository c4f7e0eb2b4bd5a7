"""What an approver sees of a session: the tasks that have asked them something, and no others."""

from collections.abc import AsyncGenerator, Collection, Iterable
from contextlib import aclosing
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.errors import Forbidden, NotFound
from retinue.core.ids import root_of
from retinue.core.json_text import JsonObject
from retinue.core.limits import PAGE_ITEMS
from retinue.core.types.api import SessionSettings
from retinue.core.types.sdk import Page, Result, SessionInfo, TaskInfo, Turn
from retinue.core.usage import Usage
from retinue.runtime.agent.setup import Setup
from retinue.runtime.sessions.backend import LocalBackend
from retinue.service.sessions.sharing import SharedChat
from retinue.store.owners import Owners
from retinue.store.reads import queries
from retinue.store.rows import preview_of

E = TypeVar("E", bound=e.Event)
_ABOUT_EARLIER_TASKS = e.HistoryGiven | e.ContextCompacted


class TaskView(SharedChat):
    """A read-only view of some root tasks of another user's session."""

    def __init__(self, backend: LocalBackend, owners: Owners, reader: str, task_ids: Collection[str]) -> None:
        super().__init__(backend, owners, reader)
        self._task_ids = task_ids

    async def info(self) -> SessionInfo:
        info, tasks = await super().info(), await self.tasks()
        message = await self._log.store.read(queries.message_of, self.id, tasks[0].id) if tasks else None
        usage = sum((task.usage for task in tasks), Usage())
        return replace(info, title=preview_of(message or ""), usage=usage, is_partial=True)

    async def state(self) -> JsonObject:
        return {}

    async def settings(self) -> SessionSettings:
        settings = await super().settings()
        return replace(settings, definition={**settings.definition, "state": None}, changes={})

    async def history(self, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        found = [event for task in await self.tasks() for event in await self.steps(task.id, after, limit)]
        return sorted(found, key=lambda event: event.seq)[:limit]

    events = history

    async def latest(self, count: int, skip: int = 0) -> list[e.StoredEvent]:
        tasks = (await self.tasks())[::-1][skip : skip + count]
        return [event for task in reversed(tasks) for event in await self.steps(task.id)]

    async def turns(self, limit: int, cursor: str | None) -> Page[Turn]:
        found: list[Turn] = []
        page = await super().turns(PAGE_ITEMS, cursor)
        while (
            len(found := found + [turn for turn in page.items if turn.task_id in self._task_ids]) <= limit and page.next
        ):
            page = await self._current_turns(PAGE_ITEMS, page.next)
        return Page(found[:limit], found[limit - 1].task_id if len(found) > limit else None)

    async def tasks(self, after: int = 0, limit: int | None = None) -> list[TaskInfo]:
        return [task for task in await super().tasks(after) if task.id in self._task_ids][:limit]

    async def steps(self, task_id: str, after: int = 0, limit: int | None = None) -> list[e.StoredEvent]:
        found = self._allowed(page := await super().steps(task_id, after, limit))
        while limit and len(page) == limit and len(found) < limit:  # a short page would be taken for the last
            found += self._allowed(page := await super().steps(task_id, page[-1].seq, limit))
        return found[:limit]

    async def pending(self) -> list[e.ToolWaiting]:
        return self._allowed(await super().pending())

    async def outcome(
        self, task_id: str, asked: Collection[str] | None, until: datetime, attended: Collection[str] = ()
    ) -> Result:
        result = await super().outcome(task_id, asked, until, attended)
        return replace(result, waiting=self._allowed(result.waiting))

    async def follow(
        self, task_id: str | None, after: int, wait: bool, attended: Collection[str] = ()
    ) -> AsyncGenerator[e.Event, None]:
        async with aclosing(super().follow(task_id, after, wait, attended)) as events:
            async for event in events:
                for allowed in self._allowed([event]):
                    yield allowed

    async def setup(self) -> Setup:
        raise Forbidden("You can read only the task that asked you, so you can't run this session again.")

    async def branch(self, task_id: str | None) -> str:
        raise Forbidden("You can read only the task that asked you, so you can't branch from this session.")

    async def check_task(self, task_id: str | None) -> None:
        if task_id is not None and root_of(task_id) not in self._task_ids:
            raise NotFound(f"Session {self.id} has no task {task_id!r:.100}.")
        await super().check_task(task_id)

    def _allowed(self, events: Iterable[E]) -> list[E]:
        own = (event for event in events if root_of(event.task_id) in self._task_ids)
        return [event for event in own if not isinstance(event, _ABOUT_EARLIER_TASKS)]
