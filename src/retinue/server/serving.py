"""Starting and stopping the server."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import uvicorn

from retinue.automations.service import Automations
from retinue.config.loader import ConfigSource, load_settings
from retinue.config.sections.general import ServerSettings
from retinue.core.errors import ConfigError
from retinue.incidents.service import start_incidents
from retinue.server.agentkit_import import import_agentkit
from retinue.server.app import build_app
from retinue.server.logs import log_endings
from retinue.server.monitoring import MonitoringMiddleware
from retinue.server.peers import PeerMiddleware
from retinue.service.services import Services, open_services
from retinue.store.opening import needs_cluster_extra

if TYPE_CHECKING:
    from retinue.cluster.node import Node

_BACKLOG = 4096
_LAST_WORDS_SECONDS = 2


@dataclass(frozen=True)
class Server:
    """A running server."""

    services: Services
    url: str
    """Where it listens. Links use `server.public_url` where that is set."""


class _Uvicorn(uvicorn.Server):
    """A uvicorn server that leaves signals to its caller, which must drain before uvicorn waits for open streams."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.is_up = asyncio.Event()
        self._stopping = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.is_up.set()

    async def main_loop(self) -> None:
        """Renew the Date header each second. uvicorn's own loop wakes ten times as often, to see if it should stop."""
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._stopping.wait()

    def stop(self) -> None:
        self.should_exit = True
        self._stopping.set()


@asynccontextmanager
async def serving(
    config: ConfigSource = None, *, host: str | None = None, port: int | None = None
) -> AsyncIterator[Server]:
    """Serve until the block ends. Then running tools get `drain_timeout`, and tasks are left for the next start."""
    settings = load_settings(config)
    address = settings.server
    address.host, address.port = address.host if host is None else host, address.port if port is None else port
    if address.role != "all" and settings.temporal is None:
        raise ConfigError(f"A server can have the role {address.role} only in a cluster. Set `temporal: {{address}}`.")
    with _listen(address) as listener:
        address.port = listener.getsockname()[1]
        async with open_services(settings) as services, _joined(services) as node:
            services.own_url = address.local_url
            incidents, automations = await start_incidents(services), Automations(services)
            app = build_app(services, incidents, automations)
            logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
            options = uvicorn.Config(
                PeerMiddleware(MonitoringMiddleware(app, services, node.is_connected if node else None)),
                proxy_headers=False,
                log_config=None,
                access_log=False,
                server_header=False,
                ws="none",
                lifespan="on",
                backlog=_BACKLOG,
                timeout_keep_alive=75,  # longer than a proxy's or a client's, so that they are the ones to close
                timeout_graceful_shutdown=_LAST_WORDS_SECONDS,
            )
            server = _Uvicorn(options)
            services.manager.on_commit.append(log_endings)
            await import_agentkit(services)
            await automations.start_work()  # first, so that it hears of what a resumed task commits
            await services.start_work()
            if node:
                node.start_work()
            running = asyncio.create_task(server.serve([listener]))
            starting = asyncio.create_task(server.is_up.wait())
            try:
                await asyncio.wait((running, starting), return_when=asyncio.FIRST_COMPLETED)
                if not running.done():
                    yield Server(services, address.local_url)
            finally:
                starting.cancel()
                if node:
                    node.stop_polling()
                await services.drain()  # meanwhile, requests get 503 with Retry-After
                server.stop()
                await running


@asynccontextmanager
async def _joined(services: Services) -> AsyncIterator["Node | None"]:
    if services.settings.temporal is None:
        yield None
        return
    try:
        from retinue.cluster.node import Node
    except ImportError as error:
        raise needs_cluster_extra("temporal", error) from None
    node = Node(services.manager, services.accounts, services.key_values, services.settings.temporal)
    await node.join()
    try:
        yield node
    finally:
        await node.leave()


def _listen(address: ServerSettings) -> socket.socket:
    host = address.host.strip("[]")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server((host, address.port), family=family, backlog=_BACKLOG, dualstack_ipv6=both)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError, TypeError) as error:
        if (code := getattr(error, "errno", None)) == errno.EADDRINUSE:
            raise ConfigError(
                f"Port {address.port} is taken. Stop what uses it, or choose another with --port."
            ) from None
        if code == errno.EACCES:
            raise ConfigError(f"This user may not listen on port {address.port}. Choose another with --port.") from None
        raise ConfigError(f"Can't listen on {host!r}: it is no address of this machine. Check --host.") from None
