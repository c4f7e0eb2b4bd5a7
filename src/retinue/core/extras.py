"""Libraries that only some users install."""

import os
import shlex
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from retinue.core.errors import ConfigError

_OF_MAKE_RUN = ("sandbox", "cluster", "azure", "bedrock", "vertex")
"""What the Makefile's EXTRAS takes."""


class MissingExtra(ConfigError):
    """Something needs an extra that is not installed."""

    def __init__(self, what: str, extra: str) -> None:
        super().__init__(f"{what} needs the `{extra}` extra. {how_to_install(extra)}")


def is_installed(*modules: str) -> bool:
    return all(find_spec(module) for module in modules)


def make_lock() -> Path | None:
    """The `local` extra's lock file, if this program was started by `make run` and so owns its environment."""
    lock = os.environ.get("RETINUE_LOCAL_LOCK")
    return Path(lock) if lock else None


def how_to_install(extra: str) -> str:
    """Say which command adds an extra to this environment. After pipx or `uv tool`, a bare `pip` is another's."""
    if make_lock() and extra in _OF_MAKE_RUN:
        return f"Start Retinue with: make run EXTRAS={extra}"
    python = subprocess.list2cmdline([sys.executable]) if os.name == "nt" else shlex.quote(sys.executable)
    # The environments that uv makes have no pip.
    install = f"{python} -m pip install" if is_installed("pip") else f"uv pip install --python {python}"
    return f'In Retinue\'s source folder, run: {install} ".[{extra}]"'


def import_extra(module: str, extra: str, what: str = "") -> ModuleType:
    """Import a module of an extra. `what` needs it, by default the provider that the extra is named after."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtra(what or f"A provider of type {extra}", extra) from None
