"""Keeps a project's Python file from starting a task as Retinue imports it, which every command would repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from retinue.core.errors import UsageError

_is_loading = ContextVar("is_loading", default=False)


@contextmanager
def loading() -> Iterator[None]:
    """Mark the block as the import of such a file."""
    token = _is_loading.set(True)
    try:
        yield
    finally:
        _is_loading.reset(token)


def check_not_loading() -> None:
    if _is_loading.get():
        raise UsageError(
            'This line would start a task each time the file is loaded. Put it under `if __name__ == "__main__":`.'
        )
