"""What every command shares: opening a `Retinue` or a `Client`, and turning errors into an exit status."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn, TypeAlias, cast

import typer

from retinue.cli import exit_codes
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.signals import until_signal
from retinue.core.errors import NoProvider, RetinueError, Unauthorized

if TYPE_CHECKING:  # a command loads only the one that it uses
    from retinue import Client, Retinue

App: TypeAlias = "Retinue | Client"
Job = Callable[[App], Awaitable[int]]
LocalJob = Callable[["Retinue"], Awaitable[int]]
_FIRST_CONTACT_SECONDS = 2


def run_and_exit(terminal: Terminal, command: Callable[[], int | None]) -> NoReturn:
    """Run a command and exit with its status. An error becomes a message and a status."""
    gc.freeze()  # or the exit spends a third of a short command's CPU on collecting what it has imported
    try:
        raise typer.Exit(command() or exit_codes.DONE)
    except BrokenPipeError:
        raise typer.Exit(exit_codes.BROKEN_PIPE) from None
    except (RetinueError, OSError) as error:
        code, status, message = exit_codes.FAILED, "failed", exit_codes.error_text(error)
    except (KeyboardInterrupt, exit_codes.Interrupted, typer.Abort):
        code, status, message = exit_codes.INTERRUPTED, "stopped", "Stopped."
    except exit_codes.Terminated:
        code, status = exit_codes.TERMINATED, "interrupted"
        message = "Terminated. Unfinished tasks wait for the next start."
    finally:
        # The module is loaded only once a person has been prompted.
        if held_input := sys.modules.get("retinue.cli.terminal.held_input"):
            with suppress(OSError):
                held_input.held.show_unsent(terminal)
    terminal.note(f"Error: {message}" if status == "failed" else message, "error" if status == "failed" else "plain")
    if terminal.on_failure:
        terminal.on_failure(status, message)
    raise typer.Exit(code)


def as_local(app: App) -> "Retinue | None":
    """Return the app if it runs in this process. `isinstance` would have to load the other class."""
    return cast("Retinue", app) if hasattr(app, "settings") else None


def with_app(terminal: Terminal, url: str | None, job: Job) -> int:
    """Run a job with a `Client` of the server at `url`, or without one in this process."""
    return with_local_app(terminal, job) if url is None else asyncio.run(_run_remotely(terminal, url, job))


def with_client(terminal: Terminal, url: str, job: "Callable[[Client], Awaitable[int]]") -> int:
    """Run a job that needs a server."""
    return asyncio.run(_run_remotely(terminal, url, cast(Job, job)))


def with_local_app(terminal: Terminal, job: LocalJob) -> int:
    """Run a job in this process. If it needs a model and none is set up, help to choose one and run it again."""
    try:
        return asyncio.run(_run_locally(terminal, job))
    except _FirstRun:
        from retinue.cli.setup.first_run import offer_choices

    offer_choices(terminal)
    return asyncio.run(_run_locally(terminal, job))


def with_unopened_app(terminal: Terminal, job: LocalJob) -> int:
    """Run a job that only looks at the setup, so that no database is opened or created."""
    from retinue import Retinue

    async def run() -> int:
        app = Retinue(terminal.config)
        try:
            return await job(app)
        finally:
            await app.close()

    return asyncio.run(run())


class _FirstRun(NoProvider):
    """Raised when no provider is configured, not even a disabled one, so that the user is asked to choose."""


async def _run_locally(terminal: Terminal, job: LocalJob) -> int:
    from retinue import Retinue

    gc.freeze()  # as in `run_and_exit`, and before any user's code is loaded, so that its finalizers still run
    async with Retinue(terminal.config) as app:
        try:
            return await _until_terminated(app, job(app))
        except NoProvider as error:
            if app.settings.providers or app.settings.disabled_providers:
                raise
            raise _FirstRun(str(error)) from None


async def _run_remotely(terminal: Terminal, url: str, job: Job) -> int:
    from retinue import Client

    terminal.url = url
    async with Client(url, patience=_FIRST_CONTACT_SECONDS) as first:  # so that a mistyped address fails soon
        try:
            await first.me()
        except Unauthorized as error:
            if not os.environ.get("RETINUE_TOKEN"):  # the server's answer is about a header, which we set
                raise Unauthorized(
                    "RETINUE_TOKEN is not set. Put a token of this server in it. Make one in the web UI under "
                    "Settings > Tokens, or in the server's folder with `retinue tokens create`."
                ) from None
            hint = "" if "RETINUE_TOKEN" in str(error) else " Put a token of this server in RETINUE_TOKEN."
            raise Unauthorized(f"{error}{hint}") from None
    async with Client(url) as client:
        return await _until_terminated(client, job(client))


async def _until_terminated(app: App, work: Awaitable[int]) -> int:
    async def drain() -> NoReturn:
        await app.close()
        raise exit_codes.Terminated

    return await until_signal(signal.SIGTERM, work, drain)
