"""Libraries that only some users install."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from retinue.core.errors import ConfigError

_OF_MAKE_RUN = ("sandbox", "cluster", "azure", "bedrock", "vertex")
"""What the Makefile's EXTRAS takes."""
_TOOL_INSTALLERS = {
    "pipx_metadata.json": "pipx runpip retinue install",
    "uv-receipt.toml": 'uv pip install --python "$(uv tool dir)/retinue"',
}
"""By the file that each leaves in the environment. After these, a bare `pip` is another environment's."""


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
    """Say which command adds an extra to this environment. Any user may read it, so it names no path."""
    if make_lock() and extra in _OF_MAKE_RUN:
        return f"Start Retinue with: make run EXTRAS={extra}"
    for receipt, install in _TOOL_INSTALLERS.items():
        if Path(sys.prefix, receipt).exists():
            return f'In Retinue\'s source folder, run: {install} ".[{extra}]"'
    install = "pip install" if is_installed("pip") else "uv pip install"  # the environments that uv makes have no pip
    return f'In Retinue\'s source folder, with its virtual environment active, run: {install} ".[{extra}]"'


def import_extra(module: str, extra: str, what: str = "") -> ModuleType:
    """Import a module of an extra. `what` needs it, by default the provider that the extra is named after."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtra(what or f"A provider of type {extra}", extra) from None
