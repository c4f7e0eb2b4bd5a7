"""Python functions as tools."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial, update_wrapper
from types import MethodType
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from retinue.core.errors import UsageError
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.tools.base import Tool, ToolContext, checked, counts_as_write, repeat_advice
from retinue.tools.functions.generators import drained
from retinue.tools.functions.hints import UnreadableHint
from retinue.tools.functions.signature import Signature, return_hint
from retinue.tools.functions.threads import call_function
from retinue.tools.schemas.output_type import OutputType

P = ParamSpec("P")
R = TypeVar("R")


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    approval: bool
    """Ask a person before each call. The default is true with `writes=True`."""
    idempotent: bool
    """A second run does no harm, so a call that was cut off runs again unasked."""
    writes: bool
    """It changes something outside. A tool is taken to, unless it is `idempotent` and needs no `approval`."""
    open_world: bool
    """The model chooses whom it contacts, as by a URL. A `cautious` agent then asks, even for a read."""
    timeout: float | None
    """Seconds. The default is the config's `tool_timeout`."""
    client: bool
    """Only describe the function: its calls wait for a client to claim them and submit a result."""


class FunctionTool(Generic[P, R]):
    """A function that a model can call. It can still be called as the function it was."""

    def __init__(self, function: Callable[P, R], options: ToolOptions, signature: Signature | None = None) -> None:
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            raise UsageError(f"@tool has no option {min(unknown)!r}. It has: {', '.join(ToolOptions.__annotations__)}.")
        if not callable(function):
            raise UsageError(f"@tool takes a function and keyword options, not {function!r:.80}.")
        self._function = function
        self._options = options
        named = function.func if isinstance(function, partial) else function
        name = options.get("name", getattr(named, "__name__", type(named).__name__))
        self._signature = signature or Signature(function, name)
        writes, idempotent = options.get("writes"), options.get("idempotent", False)
        approval = options.get("approval", options.get("writes", False))
        spec = ToolSpec(
            name=name,
            description=options.get("description", self._signature.description),
            parameters=self._signature.schema,
            approval=approval,
            idempotent=idempotent,
            writes=counts_as_write(writes, approval=approval, idempotent=idempotent),
            open_world=options.get("open_world", False),
            timeout=options.get("timeout"),
            client=options.get("client", False),
        )
        self.spec = checked(spec)
        self.repeat_advice = repeat_advice(spec, writes, "mark it with @tool(idempotent=True)")
        self.takes_context = self._signature.takes_context
        self.deps_type = self._signature.deps_type
        code = getattr(inspect.unwrap(named), "__code__", None)
        self.updates_state = self.takes_context and code is not None and "update_state" in code.co_names
        """Its own code mentions `update_state`, so two of its calls in one reply run in order."""
        update_wrapper(self, function, updated=())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "FunctionTool[..., R]":
        """On a method, each instance has its own tool."""
        return self if instance is None else FunctionTool(MethodType(self._function, instance), self._options)

    @cached_property
    def returns(self) -> OutputType | None:
        """The type of its value, if its annotation gives one that JSON can express."""
        with suppress(UsageError, UnreadableHint):
            kind = return_hint(self._function)
            return None if kind in (Any, inspect.Signature.empty) else OutputType(kind)
        return None

    def runs(self, other: "FunctionTool[..., Any]") -> bool:
        """Whether it runs the other's function, if perhaps with other options, bound arguments or a decorator."""
        own = self._function
        named = own.func if isinstance(own, partial) else own
        return other._function in (own, named, inspect.unwrap(named, stop=lambda each: each == other._function))

    def check(self, arguments: JsonObject) -> None:
        self._signature.validate(arguments)

    async def run(self, arguments: JsonObject, context: ToolContext) -> Any:
        positional, keywords = self._signature.bind(arguments, context)
        return await drained(await call_function(self._function, *positional, **keywords), context)


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> FunctionTool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a function or a generator, sync or async, a tool. Its types and docstring become its schema."""
    if function is None:
        return partial(FunctionTool, options=options)
    if isinstance(function, FunctionTool):  # the same tool with other options
        return FunctionTool(function._function, function._options | options)
    return FunctionTool(function, options)


def as_tool(item: object) -> Tool:
    if hasattr(item, "spec") and hasattr(item, "check") and hasattr(item, "run"):
        return item
    if not callable(item):
        raise UsageError(f"{item!r:.80} is not a tool. Give a function, a tool object or a tool's name.")
    if not inspect.isfunction(item):
        return FunctionTool(item, {})
    # Building a schema is slow, so a function keeps its own. A wrapper inherits the attribute.
    kept: FunctionTool[..., Any] | None = vars(item).get("__retinue_tool__")
    if kept is None or kept._function is not item:
        kept = vars(item)["__retinue_tool__"] = FunctionTool(item, {})
    return kept
