"""`Flow`: all that a workflow's code can do to the world. Each thing that it does is a recorded step."""

import asyncio
import random
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from datetime import datetime, timedelta
from typing import Any, TypeVar, overload

from retinue.core import events as e
from retinue.core.agent import LONGEST_WAIT, Agent, HasSpec
from retinue.core.backoff import Backoff
from retinue.core.errors import OutcomeUnknown, UsageError
from retinue.core.json_text import JsonObject, as_text, to_text
from retinue.tools.base import Tool
from retinue.tools.functions.function_tool import FunctionTool, as_tool
from retinue.tools.schemas.output_type import OutputType
from retinue.tools.toolset import safe_name
from retinue.tools.waits import ASK, PROMPT, SIGNAL, SLEEP, checked_signal_name
from retinue.workflows.available import AvailableTools
from retinue.workflows.defaults import validated
from retinue.workflows.errors import ErrorFactory, type_names
from retinue.workflows.event_loop import Branch, current_branch
from retinue.workflows.execution import Execution
from retinue.workflows.values import storable, type_of, value_of

T = TypeVar("T")
R = TypeVar("R")
Duration = float | timedelta

_RETRIES_AFTER_CUT_OFF = 2
_LONGEST_BACKOFF = 3600


class Flow:
    """What a workflow acts through. Each step is stored before it runs, and after a restart gives its stored result."""

    state: JsonObject
    """The session's state as the run began. What you leave in it is stored when the workflow returns."""
    history: list[dict[str, str]]
    """The session's earlier messages and answers, each with its `role` and `content`."""
    is_sub_agent: bool
    """Another agent or workflow has started this run."""

    def __init__(
        self,
        execution: Execution,
        agents: Mapping[str, Agent | str],
        clock: Callable[[], datetime],
        state: JsonObject,
        history: list[dict[str, str]],
        available: AvailableTools,
        is_sub_agent: bool,
        tools: Mapping[str, Tool] | None = None,
    ) -> None:
        self.is_sub_agent = is_sub_agent
        self._available = available
        self.state = state
        self.history = history
        self._execution = execution
        self._tools = tools or {}
        self._agents = agents
        self._clock = clock
        self._errors = ErrorFactory()
        self._retries = 0
        self._first_wait = 1.0

    @overload
    async def call(self, tool: Callable[..., Awaitable[R]], /, *args: Any, **arguments: Any) -> R: ...
    @overload
    async def call(self, tool: Callable[..., R], /, *args: Any, **arguments: Any) -> R: ...
    @overload
    async def call(self, tool: str | HasSpec, /, **arguments: Any) -> Any: ...
    async def call(self, tool: Any, /, *args: Any, **arguments: Any) -> Any:
        """Call one of the workflow's `tools`, given as a function or by name, and return its value."""
        if isinstance(tool, Agent):
            raise UsageError(f"{tool.name} is an agent, not a tool. Use flow.run.")
        found = None if isinstance(tool, str) else self._listed_tool(tool)
        name, names = (found.spec.name, list(found.spec.parameters.get("properties", ()))) if found else (tool, [])
        if len(args) > len(names) or arguments.keys() & names[: len(args)]:
            raise UsageError(f"Give the arguments of {name} by name.")
        if self._retries and found and not found.spec.idempotent:
            raise UsageError(f"{name} can't be retried, since it may not be safe to repeat. Mark it as idempotent.")
        given = storable(dict(zip(names, args, strict=False)) | arguments, f"The arguments of {name}")
        return self._value(await self._step(name, given), getattr(found, "returns", None))

    def with_retries(self, times: int, *, wait: Duration = 1) -> "Flow":
        """A `Flow` whose `call` tries an idempotent tool again this many `times`. The `wait` doubles each time."""
        flow = copy(self)
        flow._retries, flow._first_wait = times, _seconds(wait)
        return flow

    async def run(self, agent: Agent | str, message: Any, *, state: JsonObject | None = None) -> Any:
        """Run one of the workflow's `agents`, and return its typed output.

        It may be a workflow too, whose `flow.state` then starts as `state`.
        """
        if not isinstance(agent, Agent | str):
            raise UsageError(f"flow.run takes an agent, a workflow or a name, not {agent!r:.80}. Use flow.call.")
        name = self._name_of(agent)
        kind = getattr(self._agents.get(name), "output_type", None)
        given = storable({"state": state}, f"The state for {name}") if state else {}
        result = await self._step(name, {"task": _as_message(message, name), **given})
        return self._value(result, type_of(kind) if kind else None)

    async def prompt(
        self,
        message: Any,
        type: Any = str,
        *,
        instructions: str = "",
        tools: Sequence[str | Callable[..., Any]] = (),
        history: Sequence[Mapping[str, str]] = (),
        model: str | None = None,
    ) -> Any:
        """Ask a model without defining an agent, and return its answer as `type`.

        It may use those of the workflow's tools and agents that `tools` names. `history` is like `Flow.history`.
        """
        kind = None if type is str else type_of(type)
        options = {
            "instructions": instructions,
            "schema": kind.schema if kind else None,
            "tools": [each if isinstance(each, str) else self._listed_tool(each).spec.name for each in tools],
            "history": list(history),
            "model": model,
        }
        given = {"message": _as_message(message, "the model"), **{key: each for key, each in options.items() if each}}
        return self._value(await self._step(PROMPT, storable(given, "The prompt")), kind)

    @overload
    async def ask(self, question: str, *, timeout: Duration | None = ..., answerers: Sequence[str] = ...) -> str: ...
    @overload
    async def ask(
        self, question: str, type: type[T], *, timeout: Duration | None = ..., answerers: Sequence[str] = ...
    ) -> T: ...
    @overload
    async def ask(
        self, question: str, type: Any, *, timeout: Duration | None = ..., answerers: Sequence[str] = ...
    ) -> Any: ...
    async def ask(
        self, question: str, type: Any = str, *, timeout: Duration | None = None, answerers: Sequence[str] = ()
    ) -> Any:
        """Ask a person, and return their answer as `type`. It raises `Expired` after `timeout`.

        If they decline, it raises `Denied`. On a server, only `answerers` may answer: names, or `role:admin`.
        """
        kind, key = type_of(type), self._execution.next_key()
        names = [answerers] if isinstance(answerers, str) else list(answerers)
        given = storable({"question": question, "schema": kind.schema, "answerers": names}, "The question")
        given |= {} if timeout is None else {"seconds": _seconds(timeout)}
        refused = 0
        while True:
            result = await self._step(ASK, given, f"{key}:again{refused}" if refused else key)
            try:
                return validated(kind, kind.read(to_text(value_of(result))), self._execution.value)
            except ValueError as error:  # the type has rules that its schema can't state
                refused += 1
                given = given | {"question": f"{question}\n\nThe last answer was refused: {error}."}

    async def sleep(self, duration: Duration | datetime) -> None:
        """Wait for some seconds, for a `timedelta`, or until a `datetime`. No process needs to be running meanwhile."""
        if isinstance(duration, datetime):
            if duration.tzinfo is None:
                raise UsageError("Give flow.sleep a datetime with a time zone, such as one made from flow.now().")
            duration = max(duration - self.now(), timedelta())
        await self._step(SLEEP, {"seconds": _seconds(duration)})

    async def wait(self, signal: str, type: Any = Any, *, timeout: Duration | None = None) -> Any:
        """Wait for a signal, and return its value as `type`. It raises `Expired` after `timeout`.

        A signal that doesn't fit `type` is passed over, with a warning.
        """
        kind, execution = None if type is Any else type_of(type), self._execution
        given: JsonObject = {"signal": checked_signal_name(signal)}
        given |= {"schema": kind.schema} if kind else {}
        given |= {} if timeout is None else {"seconds": _seconds(timeout)}
        key = attempt = execution.next_key()
        refused = 0
        while True:
            try:
                value = value_of(await self._step(SIGNAL, given, attempt))
            finally:
                expiry = execution.signal_expiries.pop(attempt, None)
            try:
                return validated(kind, kind.read(to_text(value)), execution.value) if kind else value
            except ValueError as error:  # it came early, or the type has rules that its schema can't state
                execution.warnings.append(f"Step {attempt} passed over a signal {signal} of the wrong type: {error}.")
            refused += 1
            attempt = f"{key}:again{refused}"
            if timeout is not None and expiry:
                given = given | {"seconds": max(expiry.timestamp() - execution.loop.time(), 0)}

    async def map(self, function: Callable[[T], Awaitable[R]], items: Iterable[T], *, limit: int = 8) -> list[R]:
        """Await `function(item)` for each item, at most `limit` at a time, and return the results in order.

        After a failure no more are started. Those under way finish, and then the first failure is raised.
        """
        if limit < 1:
            raise UsageError(f"limit must be at least 1, not {limit}.")
        parent, key, loop = current_branch.get(), self._execution.next_key(), self._execution.loop
        free = asyncio.Semaphore(limit)
        tasks: list[asyncio.Task[R]] = []
        has_failed = False

        async def run(item: T) -> R:
            nonlocal has_failed
            try:
                return await function(item)
            except BaseException:
                has_failed = True
                raise
            finally:
                free.release()

        try:
            for number, item in enumerate(items, 1):
                await free.acquire()
                if has_failed:
                    break
                tasks.append(loop.start_branch(run(item), Branch(f"{key}.{number}.", parent)))
            await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            for task in tasks:
                task.cancel()
        return [task.result() for task in tasks]

    def now(self) -> datetime:
        """The time in UTC. A replay gets the same time."""
        return datetime.fromisoformat(self._execution.value("now", lambda: self._clock().isoformat()))

    def random(self) -> float:
        """A random number from 0 up to 1. A replay gets the same one."""
        return float(self._execution.value("random", random.random))

    def uuid(self) -> str:
        """A random UUID. A replay gets the same one."""
        return str(self._execution.value("uuid", lambda: str(uuid.uuid4())))

    def choose_tools(self, choose: Callable[[AvailableTools], T]) -> T:
        """Return the JSON that `choose` makes of the tools that the run has. A replay gets the same."""
        chosen: T = self._execution.value("tools", lambda: storable({"": choose(self._available)}, "The choice")[""])
        return deepcopy(chosen)

    def mark(self, label: str) -> None:
        """Note in the log that the run has reached this point. It is a `value.recorded` whose key has `:node`."""
        self._execution.mark(storable({"label": str(label)}, "The label")["label"])

    def changed(self, name: str) -> bool:
        """Guard a change to steps that unfinished runs may have passed. It is False only for those runs."""
        return self._execution.has_change(name)

    def _listed_tool(self, given: object) -> Tool:
        """A function as a tool. Steps go by name, so it is refused if its name is another tool's."""
        tool = as_tool(given)
        listed = self._tools.get(name := tool.spec.name, tool)
        if (listed := getattr(listed, "stands_in_for", None) or listed) is tool:
            return tool
        if isinstance(listed, FunctionTool):
            if isinstance(tool, FunctionTool) and listed.runs(tool):
                return tool
        elif listed.spec == tool.spec:  # such as a test's stand-in
            return tool
        raise UsageError(
            f"This {name} is not among the workflow's `tools`, which have another of that name. "
            "Pass the one that is listed, or list this one under a name of its own, with tool(function, name=...)."
        )

    def _name_of(self, agent: Agent | str) -> str:
        """The name of an agent's step. An agent that isn't listed is refused if its name is another's."""
        for name, each in self._agents.items():
            if agent in (each, getattr(getattr(each, "workflow", None), "stands_in_for", None)):
                return name
        name = safe_name(agent if isinstance(agent, str) else agent.name)[:64]
        if isinstance(agent, Agent) and (name in self._agents or name in self._tools):
            raise UsageError(
                f"This {name} is not among the workflow's `agents`, and its name is taken there or in `tools`. "
                "Pass the one that is listed, or list this one under a name of its own."
            )
        return name

    def _value(self, result: e.ToolResult, kind: OutputType | None) -> Any:
        """A step's value, as `kind` if it fits. The step has happened, so a wrong annotation must not fail it."""
        value = value_of(result)
        try:
            return validated(kind, value, self._execution.value) if kind else value
        except ValueError:
            return value

    async def _step(self, name: str, arguments: JsonObject, key: str | None = None) -> e.ToolResult:
        """Take a step until it has a value, and raise its failure if it is not to be tried again."""
        execution, key = self._execution, key or self._execution.next_key()
        unknown: e.ToolResult | None = None
        retries = 0
        while True:
            step = execution.request(key, name, arguments)
            result, arguments = await step.future, step.arguments
            if not result.is_error:
                return result
            if result.outcome_unknown:  # its doubt makes the next attempt wait for a person
                unknown = result
                continue
            if unknown and not step.started:
                raise self._errors.of(unknown, type_names(OutcomeUnknown))
            most = max(self._retries, _RETRIES_AFTER_CUT_OFF if e.was_cut_off(result) else 0)
            if not (result.failure and result.failure.may_retry and retries < most):
                raise self._errors.of(result)
            seconds = Backoff(self._first_wait, _LONGEST_BACKOFF, jitter=(1, 1)).after(retries)
            retries += 1
            await self._step(SLEEP, {"seconds": seconds}, f"{key}:backoff{retries}")


def _noted(method: Callable[..., Any]) -> Any:
    def call(flow: Flow, /, *args: Any, **options: Any) -> Any:
        flow._execution.expect_await(step := method(flow, *args, **options))
        return step

    return call


class CheckedFlow(Flow):
    """A `Flow` that notes each step as it is called, so that the run can warn of one that is never awaited."""

    call, run, prompt, ask = _noted(Flow.call), _noted(Flow.run), _noted(Flow.prompt), _noted(Flow.ask)
    sleep, wait, map = _noted(Flow.sleep), _noted(Flow.wait), _noted(Flow.map)


def _as_message(message: Any, receiver: str) -> str:
    return as_text(storable({"message": message}, f"The message for {receiver}")["message"])


def _seconds(duration: Duration) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not (isinstance(seconds, int | float) and 0 <= seconds <= LONGEST_WAIT):
        raise UsageError(f"A duration is seconds or a timedelta, from 0 to ten years, not {duration!r:.80}.")
    return seconds
