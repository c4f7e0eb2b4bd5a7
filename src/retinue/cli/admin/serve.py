"""`retinue serve`: runs the server until it gets a signal."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress

from retinue.cli import exit_codes
from retinue.cli.setup.first_run import as_commands, offer_choices
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.signals import ECHO_SECONDS
from retinue.config.loader import load_settings
from retinue.config.sections.general import Role
from retinue.config.settings import Settings
from retinue.server import Server, serving, static
from retinue.server.logs import start_logging
from retinue.service.auth.tokens import TOKEN_VARIABLE

logger = logging.getLogger("retinue")


def serve(terminal: Terminal, host: str | None, port: int | None, role: Role | None = None) -> None:
    settings = load_settings(terminal.config)
    has_model = settings.providers or settings.disabled_providers
    has_data = settings.postgres_url or settings.database_path.exists()
    if terminal.can_ask and not (has_model or static.is_built() or has_data):
        offer_choices(terminal)
        settings = load_settings(terminal.config)
    settings.server.role = role or settings.server.role
    start_logging(settings, terminal.out)
    _allow_many_connections()
    if sys.platform == "win32":
        asyncio.run(_serve(terminal, settings, host, port))
    else:
        import uvloop

        uvloop.run(_serve(terminal, settings, host, port))


async def _serve(terminal: Terminal, settings: Settings, host: str | None, port: int | None) -> None:
    signalled = _on_signals()
    async with serving(settings, host=host, port=port) as server:
        if settings.server.role != "worker":
            await _print_welcome(terminal, server)
        logger.info("Listening on %s", server.url)
        gc.freeze()  # or each full collection walks all the modules that have been loaded
        await signalled.wait()
        logger.info(
            "Shutting down. Running tools get %g seconds; tasks carry on at the next start.", settings.drain_timeout
        )


def _on_signals() -> asyncio.Event:
    """Return an event that SIGTERM or Ctrl-C sets, to drain the server. A second Ctrl-C exits at once."""
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    times: list[float] = []

    def handle(number: int, _: object) -> None:
        times.append(time.monotonic())
        if number == signal.SIGINT and times[-1] - times[0] > ECHO_SECONDS:
            os._exit(exit_codes.INTERRUPTED)  # the log is safe at any moment
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(signalled.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return signalled


async def _print_welcome(terminal: Terminal, server: Server) -> None:
    services = server.services
    link, token = await services.welcome()
    if services.settings.logging.is_json:  # a collector reads every line
        for what, secret in (("Sign in with this link, which works once", link), ("The owner's API token", token)):
            if secret:
                logger.warning("%s: %s", what, secret)
        return
    terminal.print(f"Retinue is at {await services.address()}", "bold")
    if link:
        terminal.print(f"Sign in with this link, which works once:\n  {link}")
    if token:
        terminal.print(f"The owner's API token, which is shown only now:\n  export {TOKEN_VARIABLE}={token}")
    if not (services.settings.providers or await services.admin_settings.providers()):
        by_command = f"{as_commands(terminal)}\nThen start the server again."
        terminal.note(f"No model is set up yet. {'Sign in to choose one.' if static.is_built() else by_command}")


def _allow_many_connections() -> None:
    """Raise the limit on open files, which is usually 256 or 1,024. Each stream holds two sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
