"""What a tool that runs in a client can do besides return."""

import asyncio
import io
from contextlib import suppress
from copy import deepcopy
from threading import get_ident
from typing import Any

from retinue.core import limits
from retinue.core.errors import ToolError
from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Claim
from retinue.tools.base import ToolContext, checked_changes


class RemoteContext(ToolContext):
    """The `ToolContext` of a function that runs in a client. It collects progress and changes to the state."""

    def __init__(self, call: ToolWaiting, claim: Claim, deps: Any) -> None:
        self.session_id = call.session_id
        self.task_id = call.task_id
        self.call_id = call.call_id
        self.model = claim.model
        self.user = claim.user
        self.deps = deps
        self.changes: JsonObject = {}
        """To the state. They are submitted with the result."""
        self.has_news = asyncio.Event()
        self._is_open = True
        self._state = claim.state
        self._progress = io.StringIO(newline="")
        self._loop = asyncio.get_running_loop()
        self._loop_thread = get_ident()

    @property
    def state(self) -> JsonObject:
        return deepcopy(self._state | self.changes)

    def update_state(self, changes: JsonObject) -> None:
        self.changes |= checked_changes(self._state | self.changes, changes)

    def progress(self, text: str) -> None:
        if get_ident() != self._loop_thread:
            with suppress(RuntimeError):  # the thread has outlived the loop
                self._loop.call_soon_threadsafe(self.progress, text)
        elif self._is_open:
            self._progress.write(str(text)[: limits.PROGRESS_CHARS - self._progress.seek(0, io.SEEK_END)])
            self.has_news.set()

    def close(self) -> None:
        """Accept no more progress. A thread that was cut off may go on, and mustn't hold back the outcome."""
        self._is_open = False
        self.has_news.set()

    def progress_from(self, offset: int) -> str:
        self._progress.seek(offset)
        return self._progress.read()

    def call_sync(self, name: str, /, **arguments: Any) -> Any:
        raise ToolError(
            f"Can't call {name}: a tool that runs in a Client can't call tools through its context. "
            "Call the Python function itself, or move this tool to the server's tools folder."
        )

    async def call(self, name: str, /, **arguments: Any) -> Any:
        return self.call_sync(name)
