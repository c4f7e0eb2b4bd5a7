"""Reads the operator's text files, and holds settings with the line of each key, so that a message can point at it."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retinue.core.errors import ConfigError
from retinue.core.limits import MIB

KeyPath = tuple[str | int, ...]
DEPTH = 64
FILE_BYTES = MIB


class Unquoted(str):
    """A YAML scalar without quotes. Its setting decides its type, so `4.10` and `007` can stay text."""


@dataclass
class ConfigDocument:
    """A file's parsed data, with the line of each key."""

    source: str
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def error(self, path: KeyPath, problem: str) -> ConfigError:
        return ConfigError(f"{self.place(path)}: {problem}")

    def warn(self, path: KeyPath, problem: str) -> None:
        logging.getLogger("retinue").warning("%s: %s", self.place(path), problem)

    def place(self, path: KeyPath) -> str:
        """Name a key's file, line and path. A missing key gets the line of the section that lacks it."""
        line = next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), None)
        where = self.source if line is None else f"{self.source}, line {line}"
        return f"{where}: {dotted(path)}" if path else where


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key:.80}" for key in path).removeprefix(".")


def texts_in(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every text in nested mappings and lists, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        for key, child in value.items():
            yield from texts_in(child, (*path, key))
    elif isinstance(value, list | tuple):
        for index, child in enumerate(value):
            yield from texts_in(child, (*path, index))


def map_values(data: Any, change: Callable[[Any], Any]) -> Any:
    """Copy nested mappings and lists, with `change` applied to every other value."""
    if isinstance(data, Mapping):
        return {key: map_values(child, change) for key, child in data.items()}
    return [map_values(child, change) for child in data] if isinstance(data, list) else change(data)


def map_texts(data: Any, change: Callable[[str], Any]) -> Any:
    """Copy nested mappings and lists, with `change` applied to every string among their values."""
    return map_values(data, lambda value: change(value) if isinstance(value, str) else value)


def read_text(path: Path) -> str:
    """The file's text, without a byte-order mark and with `\\n` line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{shown(path)}: can't be read: {error.strerror}.") from None
    except ValueError:
        raise ConfigError(f"{shown(path)!r}: can't be a file's name.") from None
    return text_from(raw, shown(path))


def text_from(raw: bytes, source: str) -> str:
    if len(raw) > FILE_BYTES:
        raise ConfigError(f"{source}: is larger than the limit of {FILE_BYTES // MIB} MiB. Is it the right file?")
    if b"\0" in raw:
        raise ConfigError(f"{source}: holds NUL bytes, so it is UTF-16 or binary. Save it as UTF-8 text.")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{source}, line {line}: is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shown(path: Path) -> str:
    """A path as messages give it: short, if it is in the working directory."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
