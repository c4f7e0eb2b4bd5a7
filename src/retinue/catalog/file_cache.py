"""The agent files that have been parsed, so that a reload parses only those that have changed."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retinue.config.agents.agent_files import AgentFile, load_agent_file
from retinue.config.parsing.document import read_text
from retinue.config.settings import Settings

_CLOCK_STEP_SECONDS = 2
"""The coarsest step of a file's time. Within one, a second edit can leave its time and size as they were."""


class _Parsed(NamedTuple):
    stamp: tuple[int, ...] | None
    text: str
    file: AgentFile


class AgentFileCache:
    """Loads agent files. One that was written lately is read again, and the others are known by their times."""

    def __init__(self) -> None:
        self._parsed: dict[str, _Parsed] = {}

    def load(self, path: Path, settings: Settings) -> AgentFile:
        stamp, known = _stamp_of(path), self._parsed.get(str(path))
        if known and stamp and known.stamp == stamp:
            return known.file
        text = read_text(path)
        file = known.file if known and known.text == text else load_agent_file(path, settings)
        if "$" not in text and read_text(path) == text:  # a variable may change, and so may the file meanwhile
            self._parsed[str(path)] = _Parsed(stamp, text, file)
        return file


def _stamp_of(path: Path) -> tuple[int, ...] | None:
    """What any later edit will change. None if the file is too new to tell."""
    with suppress(OSError):
        found = path.stat()
        if max(found.st_mtime, found.st_ctime) < time.time() - _CLOCK_STEP_SECONDS:
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None
