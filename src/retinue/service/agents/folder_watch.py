"""Noticing that the files in some folders have changed."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_DEEPEST = 8
_REST_FACTOR = 100
_BURST_SECONDS = 2.0


class FolderWatch:
    """Tells whether some folders have changed. It pauses between scans, so that they take little of the time."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._seen = self._look()
        self._rest_until = 0.0
        self._durations = deque([0.0], maxlen=3)

    def has_changed(self) -> bool:
        began = time.monotonic()
        # A few looks in a row are allowed, so that an edit and the request after it don't race.
        if began < self._rest_until - _BURST_SECONDS:
            return False
        before, self._seen = self._seen, self._look()
        # One slow look shows a busy machine, and not a large folder. It must not hide the next edit for seconds.
        self._durations.append(time.monotonic() - began)
        self._rest_until = max(self._rest_until, began) + min(self._durations) * _REST_FACTOR
        return self._seen != before

    def _look(self) -> set[tuple[str, int, int]]:
        return {stamp for folder in self._folders for stamp in _stamps(str(folder), _DEEPEST)}


def _stamps(folder: str, depth: int) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.name.startswith((".", "_")) and entry.is_dir():
                    continue
                if entry.name.lower().endswith((".md", ".py", ".yaml", ".yml", ".json")):
                    yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
                elif depth and entry.is_dir():
                    yield from _stamps(entry.path, depth - 1)


def mentions(folders: Sequence[Path], pattern: re.Pattern[bytes]) -> bool:
    """Whether any of the files that are watched in these folders holds the pattern."""
    for path, _, _ in (stamp for folder in folders for stamp in _stamps(str(folder), _DEEPEST)):
        with suppress(OSError):
            if pattern.search(Path(path).read_bytes().replace(b"\0", b"")):  # it may be UTF-16
                return True
    return False
