"""Blocking forms for scripts and notebooks. Each only drives the async one."""

import asyncio
import inspect
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Self

from retinue.core.agent import Agent
from retinue.core.content import ContentInput
from retinue.core.errors import Closed, UsageError
from retinue.core.loading import check_not_loading
from retinue.core.types.sdk import Result
from retinue.session import OnApproval, OnQuestion, Session, Task
from retinue.tools.functions.threads import in_own_thread

if TYPE_CHECKING:  # a program that talks to a server loads no engine, and the other way round
    from retinue.app import Config, Retinue
    from retinue.client import Client

_ASYNC_PARTS = ("catalog", "memory", "evals", "triggers", "channels", "audit")


def run_sync(
    agent: Agent | str,
    message: ContentInput,
    *,
    session_id: str | None = None,
    on_approval: OnApproval | None = None,
    on_question: OnQuestion | None = None,
    config: "Config" = None,
    url: str | None = None,
    token: str | None = None,
    memory: bool | str | None = None,
) -> Result:
    """Send one message and wait for the result. Pass an earlier result's `session_id` to continue that session.

    With `url`, the server there runs it. `memory` is as for `create_session`.
    """
    check_not_loading()
    if (token if url is None else config) is not None:
        raise UsageError("Give `config` to run the agent in this process, or `url` and `token` for a server.")

    async def run() -> Result:
        async with _embedded(config) if url is None else _remote(url, token) as app:
            if session_id is None:
                session = await app.create_session(agent, memory=memory)
            else:
                session = await app.session(session_id, agent=agent)
            return await session.run(message, on_approval=on_approval, on_question=on_question)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside_loop(run())
    return asyncio.run(run())


def _embedded(config: "Config") -> "Retinue":
    from retinue.app import Retinue

    return Retinue(config)


def _remote(url: str, token: str | None, **options: Any) -> "Client":
    from retinue.client import Client

    return Client(url, token, **options)


def _run_beside_loop(work: Coroutine[Any, Any, Result]) -> Result:
    """Run the work on a thread of its own, since a notebook's thread already has an event loop."""
    started: Future[asyncio.Task[Result]] = Future()

    async def main() -> Result:
        task = asyncio.create_task(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1, "retinue") as thread:
        outcome = thread.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise


class _LoopThread:
    """An event loop on a thread of its own, so that functions and streams go on between the program's calls."""

    def __init__(self) -> None:
        self.is_open = True
        self._loop = asyncio.new_event_loop()
        self._ending = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="retinue", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._ending.wait())

    def close(self) -> None:
        self.is_open = False
        self._loop.call_soon_threadsafe(self._ending.set)
        self._thread.join()

    def call(self, function: Callable[[], Any]) -> Any:
        async def call() -> Any:
            value = function()
            return await value if inspect.isawaitable(value) else value

        if threading.current_thread() is self._thread:
            raise UsageError("An async function can't use the BlockingClient that runs it. Make it a plain function.")
        if not self.is_open:
            raise Closed
        outcome = asyncio.run_coroutine_threadsafe(call(), self._loop)
        try:
            value = outcome.result()
        finally:
            outcome.cancel()  # after Ctrl-C
        if isinstance(value, Session | Task) or (hasattr(value, "documents") and hasattr(value, "search")):  # or a base
            return _Blocking(value, self)
        return self.each(value) if isinstance(value, AsyncGenerator) else value

    def each(self, stream: AsyncGenerator[Any, None]) -> Iterator[Any]:
        try:
            while (item := self.call(partial(anext, stream, None))) is not None:
                yield item
        finally:
            with suppress(Closed, UsageError, RuntimeError):  # it has been closed, or Ctrl-C is closing it
                self.call(stream.aclose)


class _Blocking:
    """The methods of an async object as blocking ones. Its streams are iterators."""

    def __init__(self, target: Any, bridge: _LoopThread) -> None:
        self._target = target
        self._bridge = bridge

    def __repr__(self) -> str:
        return f"Blocking{self._target!r}"

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._target) if not name.startswith("_")]

    def __iter__(self) -> Iterator[Any]:
        if not isinstance(self._target, Task):
            raise TypeError(f"{self!r} is not iterable")
        return self._bridge.each(self._target.events())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not callable(member := getattr(self._target, name)):
            return _Blocking(member, self._bridge) if name in _ASYNC_PARTS else member

        @wraps(member)
        def method(*arguments: Any, **options: Any) -> Any:
            for callback in ("on_approval", "on_question"):
                if ask := options.get(callback):
                    options[callback] = partial(_in_thread, ask)
            return self._bridge.call(partial(member, *arguments, **options))

        return method


async def _in_thread(ask: Callable[[Any], Any], call: Any) -> Any:
    """Call `on_approval` or `on_question` on a thread of its own, since it may wait for a person."""
    answer = await in_own_thread(partial(ask, call))
    return await answer if isinstance(answer, Awaitable) else answer


class _Closing(_Blocking):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._bridge.is_open:
            try:
                self._bridge.call(partial(self._target.__aexit__, kind, error, traceback))
            finally:
                self._bridge.close()

    def close(self) -> None:
        """Close it, as leaving `with` does."""
        self.__exit__(None, None, None)


class BlockingClient(_Closing):
    """`Client` without `await`. Use it as `with BlockingClient(url, token=...) as client`."""

    def __init__(self, url: str, token: str | None = None, **options: Any) -> None:
        super().__init__(_remote(url, token, **options), _LoopThread())


class BlockingRetinue(_Closing):
    """`Retinue` without `await`. Use it as `with BlockingRetinue(config) as app`."""

    def __init__(self, config: "Config" = None) -> None:
        super().__init__(_embedded(config), _LoopThread())
