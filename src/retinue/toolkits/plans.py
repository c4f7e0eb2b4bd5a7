"""A write that is worked out first, so that its approval shows the very plan that its call carries out."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, ParamSpec, Protocol, overload

from retinue.core.errors import RetinueError, ToolError
from retinue.toolkits.steps import Step, in_turn
from retinue.toolkits.toolkit import PREVIEW, writes
from retinue.tools.results import describe_failure

P = ParamSpec("P")


class Plan(Protocol):
    def preview(self) -> str:
        """It runs on a thread, since a diff can take seconds."""

    async def carry_out(self) -> str: ...


class Steps:
    """A plan of writes that are made in turn."""

    def __init__(self, preview: Callable[[], str], *steps: Step) -> None:
        self._preview = preview
        self._steps = steps

    def preview(self) -> str:
        return self._preview()

    async def carry_out(self) -> str:
        return await in_turn(*self._steps) or "Nothing had to change."


@overload
def plans(method: Callable[P, Awaitable[Plan]], /) -> Callable[P, Awaitable[str]]: ...
@overload
def plans(*, timeout: float) -> Callable[[Callable[P, Awaitable[Plan]]], Callable[P, Awaitable[str]]]: ...
def plans(method: Any = None, /, *, timeout: Any = None) -> Any:
    """`@writes`, for a method that only reads, and returns a `Plan`."""
    if method is None:
        return partial(plans, timeout=timeout)

    async def planned(*arguments: Any, **named: Any) -> Plan:
        try:
            plan: Plan = await method(*arguments, **named)
        except (RetinueError, OSError):
            raise
        except Exception as error:  # which from a write would leave its outcome unknown
            raise ToolError(f"Nothing was changed. {describe_failure(error)}") from error
        return plan

    @wraps(method)
    async def run(*arguments: Any, **named: Any) -> str:
        return await (await planned(*arguments, **named)).carry_out()

    @wraps(method)
    async def preview(*arguments: Any, **named: Any) -> str:
        return await asyncio.to_thread((await planned(*arguments, **named)).preview)

    setattr(run, PREVIEW, preview)
    return writes(timeout=timeout)(run)
