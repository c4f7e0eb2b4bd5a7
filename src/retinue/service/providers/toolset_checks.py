"""The latest test of each toolset's connection, so that a listing shows a true status without testing every time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from retinue.core.types.api import Check

_LIFE_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class _Started:
    subject: object
    task: "asyncio.Task[Check]"
    began: float


class ToolsetChecks:
    """Runs checks in the background, and keeps each result for a minute."""

    def __init__(self) -> None:
        self._started: dict[tuple[str, str | None], _Started] = {}
        self._running: set[asyncio.Task[Check]] = set()

    def latest(
        self, key: tuple[str, str | None], subject: object, run: Callable[[], Awaitable[Check]], *, anew: bool = False
    ) -> "asyncio.Task[Check]":
        """A recent check of an equal `subject`, or a new one. `key` is the toolset, and whose credentials it has."""
        oldest = time.monotonic() - _LIFE_SECONDS
        self._started = {key: each for key, each in self._started.items() if each.began > oldest}
        if anew or key not in self._started or self._started[key].subject != subject:
            task = asyncio.ensure_future(run())
            self._started[key] = _Started(subject, task, time.monotonic())
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        return self._started[key].task

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
