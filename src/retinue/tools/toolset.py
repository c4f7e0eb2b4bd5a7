"""Toolsets: the shape that every source of tools has, their tools' names, and trying their connections."""

import asyncio
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Protocol, TypeGuard, runtime_checkable

from retinue.core.errors import RetinueError
from retinue.core.secrets import Masker
from retinue.core.text import mend
from retinue.core.types.api import Check
from retinue.core.words import counted
from retinue.tools.base import Tool
from retinue.tools.results import cause_of

_LONGEST_NAME = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_CHECK_SECONDS = 45


@runtime_checkable
class Toolset(Protocol):
    """A named source of tools. Making one does no I/O, and one instance serves every session of a process."""

    @property
    def name(self) -> str: ...

    async def tools(self) -> Sequence[Tool]:
        """Return the tools. It is asked before each task, so it must be quick once loaded, and keep their order.

        A source that is broken or out of reach raises a `RetinueError` that names it and the cause.
        """

    async def close(self) -> None:
        """Let go of connections and processes. A later `tools()` opens them again."""


@runtime_checkable
class TakesCredentials(Protocol):
    """A toolset that a server's user can use under their own name."""

    @property
    def address(self) -> str:
        """Where credentials go. Those that were stored for another address are not used."""

    def with_credentials(self, values: Mapping[str, str]) -> Toolset:
        """A new toolset with these in place of the operator's. Keys that it doesn't take raise a `RetinueError`."""


def is_toolset(item: object) -> TypeGuard[Toolset]:
    return not isinstance(item, type) and isinstance(item, Toolset)


class FixedToolset:
    """Tools that are known already, or the reason why they can't be had."""

    def __init__(self, name: str, tools: Sequence[Tool] | RetinueError) -> None:
        self.name = name
        self._tools = tools

    async def tools(self) -> Sequence[Tool]:
        if isinstance(self._tools, RetinueError):
            raise self._tools.with_traceback(None)
        return self._tools

    async def close(self) -> None:
        pass


class MissingToolset(FixedToolset):
    """Stands for a name that no toolset of the operator's has."""


def sign_ins_of(toolset: object) -> dict[str, list[str]]:
    """The ways in which a user can sign in to a toolset, each with its keys. Empty if it takes no credentials."""
    if ways := getattr(toolset, "sign_ins", None):
        return {title: list(keys) for title, keys in ways.items()}
    keys = list(getattr(toolset, "credentials", ()))
    return {"Credentials": keys} if keys else {}


def underscored(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name)


def safe_name(name: str) -> str:
    """Make a name safe for models. Outside ASCII it gets a digest, or all names of one length would be equal."""
    if name.isascii():
        return underscored(name)
    name = unicodedata.normalize("NFKD", name)
    words = re.findall(r"[A-Za-z0-9]+", name.encode("ascii", "ignore").decode())
    return f"{'_'.join(words)[:24]}_{_digest(name)}"


def _digest(name: str) -> str:
    return sha256(mend(name).encode()).hexdigest()[:8]


def model_names(toolset: str, originals: Iterable[str]) -> dict[str, str]:
    """For each of a source's own names, a distinct and stable `toolset__name` that every model accepts.

    A name that had to be changed gets a digest if it is too long or would be taken for another.
    """
    full = {original: f"{toolset}__{original}" for original in originals}
    prefix = safe_name(toolset)
    cleaned = {original: f"{prefix}__{underscored(original)}" for original in full}
    takers = Counter(cleaned.values())

    def final(original: str) -> str:
        name = cleaned[original]
        if len(name) <= _LONGEST_NAME and (name == full[original] or takers[name] == 1):
            return name
        digest = _digest(full[original])
        return f"{name[: _LONGEST_NAME - len(digest) - 1]}_{digest}"

    return {original: final(original) for original in full}


async def check(toolset: Toolset, mask: Masker) -> Check:
    """Try a toolset's connection: by its own `check` if it has one, or else by asking for its tools."""
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            own = getattr(toolset, "check", None)
            detail = await own() if own else await count_tools(toolset)
    except TimeoutError:
        return Check(ok=False, detail=f"It gave no answer within {_CHECK_SECONDS} seconds.")
    except Exception as error:
        detail = cause_of(error)
        return Check(ok=False, detail=mask(getattr(toolset, "_mask", mask)(detail)))
    return Check(ok=True, detail=mask(detail))


async def count_tools(toolset: Toolset) -> str:
    return f"It has {counted(len(await toolset.tools()), 'tool')}."
