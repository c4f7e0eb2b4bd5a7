"""Libraries that only some users install."""

from importlib import import_module
from types import ModuleType

from retinue.core.errors import ConfigError


class MissingExtra(ConfigError):
    """Something needs an extra that is not installed."""

    def __init__(self, what: str, extra: str) -> None:
        super().__init__(
            f"{what} needs the `{extra}` extra. "
            f'In Retinue\'s folder, run `pip install ".[{extra}]"`, or `make run EXTRAS={extra}`.'
        )


def import_extra(module: str, extra: str, what: str = "") -> ModuleType:
    """Import a module of an extra. `what` needs it, by default the provider that the extra is named after."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtra(what or f"A provider of type {extra}", extra) from None
