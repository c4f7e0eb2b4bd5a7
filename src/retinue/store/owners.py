"""Who is alive among the processes that share a database.

With SQLite, each holds a lock on a file named after it. The system drops the lock however the process ends.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from retinue.core.ids import new_id

UNPLACED = "unplaced"
"""In a cluster, the owner of a task until a node first takes it."""
MESSAGE_BYTES = 7900
"""PostgreSQL's NOTIFY carries under 8,000."""
# A younger file may belong to a process that has created it and is about to lock it.
_SWEEP_AGE_SECONDS = 60


class Messenger(Protocol):
    me: str

    async def send(self, messages: Sequence[tuple[str | None, str]]) -> None:
        """Send ASCII texts, each to one process, or with None to all. They may be lost."""


class Owners(Protocol):
    """Tells which of the processes that own tasks are still alive."""

    me: str
    messenger: Messenger | None

    def is_alive(self, owner: str | None) -> bool:
        """Whether a process still runs. This may block."""

    async def lives(self, owner: str | None) -> bool:
        """Ask `is_alive` without blocking the event loop."""

    async def responds(self, owner: str) -> bool:
        """Whether a process lives and, as far as can be told, is not frozen or stuck."""

    def has_company(self) -> bool:
        """Whether any other process has the database open. This blocks."""

    def close(self) -> None: ...


class FileOwners:
    """`Owners` on SQLite, where each process holds a lock on a file of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.messenger: Messenger | None = None
        self.me = new_id("owner")
        self._held = FileLock(folder / self.me, thread_local=False)
        self._held.acquire()
        for path in folder.glob("owner_*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _SWEEP_AGE_SECONDS:
                    self.is_alive(path.name)

    def is_alive(self, owner: str | None) -> bool:
        return owner == self.me or (owner is not None and _is_held(self._folder / owner))

    def has_company(self) -> bool:
        return any(path.name != self.me and _is_held(path) for path in self._folder.glob("owner_*"))

    async def lives(self, owner: str | None) -> bool:
        return self.is_alive(owner)

    async def responds(self, owner: str) -> bool:
        return self.is_alive(owner)

    def close(self) -> None:
        self._held.release()
        _remove(self._folder / self.me)


def lock_folder_of(database: Path) -> Path:
    return database.with_name(f"{database.name}.locks")


def is_in_use(database: Path) -> bool:
    return any(map(_is_held, lock_folder_of(database.resolve()).glob("owner_*")))


def _is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            pass
    except (Timeout, PermissionError):  # held, or another user's and so beyond our knowing
        return True
    _remove(path)
    return False


def _remove(path: Path) -> None:
    with suppress(OSError):  # gone already, or open in another process on Windows
        path.unlink()
