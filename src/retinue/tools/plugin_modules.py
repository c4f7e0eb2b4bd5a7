"""Loading the operator's Python files from the agents, tools and hooks folders."""

import importlib.util
import logging
import re
import sys
import traceback
from asyncio import CancelledError
from collections.abc import Callable, Collection, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from retinue.config.projects import python_files
from retinue.core.errors import ConfigError, RetinueError
from retinue.core.ids import new_id
from retinue.core.loading import loading
from retinue.tools.base import Tool
from retinue.tools.functions.function_tool import FunctionTool
from retinue.tools.schemas.schema_tool import SchemaTool
from retinue.tools.toolset import Toolset, is_toolset

logger = logging.getLogger("retinue")
_NOT_UTF_8 = re.compile("null bytes|'utf-8' codec|Non-UTF-8")  # the first is how Python refuses UTF-16


def execute(module: ModuleType) -> None:
    assert module.__spec__ and module.__spec__.loader
    module.__spec__.loader.exec_module(module)


def load_modules(
    folder: Path, run: Callable[[ModuleType], None] = execute, skipping: Collection[Path] = ()
) -> Iterator[tuple[Path, ModuleType | ConfigError]]:
    """Each top-level Python file, or why it is broken."""
    for path in sorted(set(python_files(folder)) - set(skipping)):
        if isinstance(loaded := load_module(path, run), ConfigError):
            logger.warning("Skipped %s", loaded)
        yield path, loaded


def load_module(path: Path, run: Callable[[ModuleType], None] = execute) -> ModuleType | ConfigError:
    """Run one Python file, or say why it is broken."""
    try:
        return _load(path, run)
    except (Exception, SystemExit, CancelledError) as error:
        return plugin_error(error, path)


def plugin_error(error: BaseException, path: Path, where: str = "") -> ConfigError:
    """An error of the operator's code, with its file and line."""
    cause = str(error) if isinstance(error, RetinueError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and _NOT_UTF_8.search(cause):
        cause = "is not UTF-8. Save the file as UTF-8."
    return ConfigError(f"{path}{_line(error, path)}: {where}{': ' if where else ''}{cause}")


def _load(path: Path, run: Callable[[ModuleType], None]) -> ModuleType:
    # A private name, off sys.path: a file may well be called time.py.
    name = f"_retinue_{new_id('file')}"
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    with loading():
        run(module)
    return module


def _line(error: BaseException, path: Path) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else error.lineno if isinstance(error, SyntaxError) else None
    return f", line {line}" if line else ""


def tools_in(module: ModuleType) -> list[Tool]:
    return list(dict.fromkeys(item for item in vars(module).values() if isinstance(item, FunctionTool | SchemaTool)))


def toolsets_in(module: ModuleType) -> list[Toolset]:
    return [item for item in vars(module).values() if is_toolset(item)]
