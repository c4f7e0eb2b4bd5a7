"""The toolsets that come with Retinue. Each loads when it is first used."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from retinue.core.extras import import_extra
from retinue.tools.base import Tool
from retinue.tools.toolset import Toolset
from retinue.tools.waits import ask_user

if TYPE_CHECKING:
    from retinue.net.address_filter import AddressFilter


class BuiltIn:
    def __init__(self, name: str, load: Callable[[], Sequence[Tool]]) -> None:
        self.name = name
        self._load = cache(load)

    async def tools(self) -> Sequence[Tool]:
        return self._load()

    async def close(self) -> None:
        """Do nothing, since these tools keep no connections."""


def built_in_toolsets(address_filter: Callable[[], "AddressFilter"]) -> dict[str, Toolset]:
    def time() -> Sequence[Tool]:
        from retinue.tools.builtin.clock import convert_time, get_current_time

        return [get_current_time, convert_time]

    def web_tools() -> Sequence[Tool]:
        from retinue.tools.builtin.web import WebTools

        return [WebTools(address_filter()).fetch_page]

    def python() -> Sequence[Tool]:
        import_extra("pydantic_monty", "sandbox", "The python toolset")
        from retinue.tools.builtin.python import run

        return [run]

    loaders = {"python": python, "time": time, "web_tools": web_tools, "ask_user": lambda: [ask_user()]}
    return {name: BuiltIn(name, load) for name, load in loaders.items()}
