"""Health probes and metrics: /livez, /readyz and /metrics, and the middleware behind them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from retinue import __version__
from retinue.api.common.problems import Problem, problem_response
from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.core.errors import Closed, RetinueError
from retinue.core.types.api import Health
from retinue.server.metrics import Metrics
from retinue.service.services import Services
from retinue.store.reads import queries
from retinue.store.server import sessions

routes = Routes("", "Operations")

Service = Literal["database", "temporal"]
_PATHS = ("/livez", "/readyz", "/metrics")
_PROBE_SECONDS = 2
_FRESH_SECONDS = 0.5


class MonitoringMiddleware:
    """Counts each request, probes the database and Temporal, and refuses API requests on a worker node."""

    def __init__(self, app: ASGIApp, services: Services, temporal: Callable[[], Awaitable[bool]] | None) -> None:
        self.metrics = Metrics(services)
        self._app = app
        self._store = services.store
        self._is_worker = services.settings.server.role == "worker"
        self._probes: dict[Service, Callable[[], Awaitable[bool]]] = {"database": self._has_database}
        if temporal:
            self._probes["temporal"] = temporal
        self._probing: tuple[float, asyncio.Future[list[bool]]] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["path"] in _PATHS:  # a prober names the node by its address, and these tell a web page nothing
            scope["headers"] = [header for header in scope["headers"] if header[0] not in (b"host", b"cookie")]
            scope["retinue.monitoring"] = self
        elif self._is_worker and scope["path"] != "/health":
            refusal = Problem(404, "This node only runs tasks. Send requests to one with the role api or all.")
            return await problem_response(refusal)(scope, receive, send)
        began = time.monotonic()

        def counting(message: Message) -> Awaitable[None]:
            if "status" in message:
                route = getattr(scope.get("route"), "path", "other")
                self.metrics.answered(scope["method"], route, message["status"], time.monotonic() - began)
            return send(message)

        return await self._app(scope, receive, counting)

    async def reachable(self) -> dict[Service, bool]:
        """Probe each service. Anyone may ask, so those who ask together share an answer."""
        if self._probing is None or (self._probing[1].done() and self._probing[0] < time.monotonic()):
            self._probing = time.monotonic() + _FRESH_SECONDS, asyncio.gather(*map(_in_time, self._probes.values()))
        return dict(zip(self._probes, await asyncio.shield(self._probing[1]), strict=True))

    async def scrape(self) -> bytes:
        reachable = await self.reachable()
        for service, is_reachable in reachable.items():
            self.metrics.reachable.labels(service).set(is_reachable)
        self.metrics.open_tasks.clear()
        with suppress(RetinueError):
            for state, count in (await self._store.read(queries.open_tasks) if reachable["database"] else {}).items():
                self.metrics.open_tasks.labels(state).set(count)
        return self.metrics.render()

    async def _has_database(self) -> bool:
        await self._store.row(sessions.existing(""))
        return True


async def _in_time(probe: Callable[[], Awaitable[bool]]) -> bool:
    try:
        return await asyncio.wait_for(probe(), _PROBE_SECONDS)
    except (RetinueError, TimeoutError):
        return False


class Readiness(Struct):
    database: bool
    temporal: bool | None
    """Null outside a cluster."""


@routes.get("/livez", scope=None)
async def liveness() -> Health:
    """Answer 200 while the process runs. The database is not asked, since a restart wouldn't mend that."""
    return Health(status="ok", version=__version__)


@routes.get("/readyz", scope=None)
async def readiness(request: ApiRequest) -> Readiness:
    """Answer 503 while the node shuts down or can't reach the database, or on a worker, can't reach Temporal."""
    if request.services.manager.process.draining:
        raise Closed
    reachable = await _monitoring(request).reachable()
    for service, is_reachable in reachable.items():
        if not is_reachable and (service == "database" or request.services.settings.server.role == "worker"):
            raise Problem(503, f"This node can't reach its {service} server.", "storage", retry_after=1)
    return Readiness(reachable["database"], reachable.get("temporal"))


@routes.get("/metrics", scope="read", media_type="text/plain")
async def metrics(request: ApiRequest) -> Response:
    """Read this node's metrics, in Prometheus's text format."""
    return Response(await _monitoring(request).scrape(), headers=PRIVATE_HEADERS, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _monitoring(request: ApiRequest) -> MonitoringMiddleware:
    monitoring: MonitoringMiddleware = request.scope["retinue.monitoring"]
    return monitoring
