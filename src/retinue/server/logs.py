"""The server's log, as the config's `logging` section describes it."""

import logging
import sys
from logging.handlers import WatchedFileHandler
from pathlib import Path
from typing import TextIO

from retinue.config.settings import Settings
from retinue.core.errors import ConfigError
from retinue.core.secrets import Masker

# Some of them log whole URLs.
_TALKATIVE = ("alembic", "filelock", "httpx2", "httpcore2", "mcp", "python_multipart", "temporalio", "urllib3")


class _Masking(logging.Formatter):
    mask: Masker

    def format(self, record: logging.LogRecord) -> str:
        return self.mask(super().format(record))


def start_logging(settings: Settings, stdout: TextIO) -> None:
    """For the whole process, so that plugins' own loggers go to the same place."""
    section = settings.logging
    try:
        formatter = _Masking(section.format, section.date_format)
        formatter.mask = Masker(settings.secrets())
        formatter.format(logging.makeLogRecord({"msg": ""}))
    except (ValueError, TypeError) as error:
        raise ConfigError(f"logging.format: {error}. Write it like '%(asctime)s %(levelname)s %(message)s'.") from None
    handler = _handler((section.target or "stderr").strip(), stdout)
    handler.setFormatter(formatter)
    logging.basicConfig(level=section.level, handlers=[handler], force=True)
    ours = logging.getLogger("retinue")
    ours.handlers, ours.propagate = [], True
    for talkative in _TALKATIVE:
        logging.getLogger(talkative).setLevel(logging.WARNING)


def _handler(target: str, stdout: TextIO) -> logging.Handler:
    if target.lower() in ("stdout", "stderr"):
        return logging.StreamHandler(stdout if target.lower() == "stdout" else sys.stderr)
    path = Path(target).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return WatchedFileHandler(path, encoding="utf-8", errors="backslashreplace")  # which lets logrotate move it
    except OSError as error:
        raise ConfigError(f"logging.target: can't write {path}: {error.strerror}.") from None
