"""Declaring routes. Each must name the scope that it needs, and the caller is checked before a body is read."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar

from fastapi import params
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Send
from starlette.types import Scope as AsgiScope

from retinue.api.common import auditing
from retinue.api.common.problems import Problem, problem_response
from retinue.api.common.rendering import PRIVATE_HEADERS, json_response
from retinue.api.common.request import BODY_BYTES, PUBLIC_BODY_BYTES, ApiRequest
from retinue.core.types.api import Scope
from retinue.service.sessions.access import Origin

logger = logging.getLogger("retinue")
Endpoint = TypeVar("Endpoint", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class ApiFamily:
    """What the routes of one protocol share: their sessions' origin, their errors' shape, and use of the cookie."""

    origin: Origin
    render: Callable[[Problem], Response]
    takes_cookie: bool = False


NATIVE = ApiFamily("api", problem_response, takes_cookie=True)


@dataclass(frozen=True)
class Declaration:
    """One route, as it was declared."""

    method: str
    path: str
    endpoint: Callable[..., Awaitable[Any]]
    tag: str
    family: ApiFamily
    scopes: tuple[Scope, ...]
    """The caller needs one of these. With none, the route is public."""
    status: int = 200
    streams: bool = False
    """It can also answer with server-sent events."""
    media_type: str | None = None
    """Of an answer that is not JSON."""
    keyed: bool = False
    """It honours `Idempotency-Key`."""
    most_bytes: int | None = None
    audited: bool | None = None
    """Whether the audit log gets an entry. By default it does if the route changes something, as `auditing` says."""
    describe: dict[str, Any] | None = None
    """Merged into its operation in the OpenAPI description."""

    @cached_property
    def is_audited(self) -> bool:
        by_default = auditing.is_audited(self.method, self.path)
        return bool(self.scopes) and (by_default if self.audited is None else self.audited)


class _Verb:
    def __init__(self, method: str, routes: "Routes") -> None:
        self._method = method
        self._routes = routes

    def __call__(
        self, path: str, *, scope: Scope | tuple[Scope, ...] | None, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Declare the decorated function as a route. `options` are fields of `Declaration`."""
        routes, scopes = self._routes, (scope,) if isinstance(scope, str) else scope or ()

        def declare(endpoint: Endpoint) -> Endpoint:
            where = self._method, routes.prefix + path
            routes.declared.append(Declaration(*where, endpoint, routes.tag, routes.family, scopes, **options))
            return endpoint

        return declare


class Routes:
    """A group of routes under one prefix. An endpoint returns a `Response`, None, or what msgspec can encode."""

    def __init__(self, prefix: str, tag: str, family: ApiFamily = NATIVE) -> None:
        self.prefix, self.tag, self.family = prefix, tag, family
        self.declared: list[Declaration] = []
        verbs = (_Verb(method, self) for method in ("GET", "POST", "PUT", "PATCH", "DELETE"))
        self.get, self.post, self.put, self.patch, self.delete = verbs

    def served(self, alias: str | None = None) -> list["ServedRoute"]:
        """Return the routes for the router. With `alias`, they are under that prefix instead."""
        if alias is None:
            return self._served
        return [ServedRoute(alias + each.path.removeprefix(self.prefix), each) for each in self.declared]

    @cached_property
    def _served(self) -> list["ServedRoute"]:
        return [ServedRoute(each.path, each) for each in self.declared]


class ServedRoute(Route):
    """A route that FastAPI prepares at its first request. That takes milliseconds, and most routes are never used."""

    def __init__(self, path: str, declared: Declaration) -> None:
        super().__init__(path, declared.endpoint)
        self.methods = {declared.method}
        self._declared = declared

    @cached_property
    def prepared(self) -> APIRoute:
        declared = self._declared
        prefix = "" if declared.family is NATIVE else f"{declared.family.origin}_"
        route: APIRoute = type("Route", (_Route,), {"declared": declared})(
            self.path,
            _rendering(declared),
            methods=[declared.method],
            response_model=None,
            status_code=declared.status,
            tags=[declared.tag],
            operation_id=prefix + declared.endpoint.__name__,
        )
        return route

    async def handle(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        scope["route"] = self
        await self.prepared.handle(scope, receive, send)


def _rendering(declared: Declaration) -> Callable[..., Awaitable[Response]]:
    @wraps(declared.endpoint)
    async def endpoint(**arguments: Any) -> Response:
        if declared.is_audited:  # here, since the body has been checked by now
            await auditing.begin(arguments["request"], declared.path, declared.endpoint.__name__)
        value = await declared.endpoint(**arguments)
        if value is None:
            return Response(status_code=declared.status, headers=PRIVATE_HEADERS)
        return value if isinstance(value, Response) else json_response(value, declared.status)

    endpoint.__signature__ = inspect.signature(declared.endpoint).replace(return_annotation=Response)  # type: ignore[attr-defined]
    return endpoint


class _Route(APIRoute):
    declared: Declaration

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        declared, answer = self.declared, super().get_route_handler()
        takes_json = self.body_field is not None and not isinstance(self.body_field.field_info, params.Form)

        async def handle(plain: Request) -> Response:
            request = ApiRequest(plain.scope, plain.receive)
            try:
                await _admit(request, declared)
                if takes_json and await request.body():
                    _expect_json(request)
                    await request.json()
                response = await answer(request)
            except Exception as error:
                response = declared.family.render(request.problem_of(error))
            if declared.is_audited and hasattr(request, "caller"):
                await auditing.end(request, declared.path, declared.endpoint.__name__, response.status_code)
            logger.debug("%s %a %s", declared.method, request.scope["path"], response.status_code)
            return response

        return handle


async def _admit(request: ApiRequest, declared: Declaration) -> None:
    request.origin, request.takes_cookie = declared.family.origin, declared.family.takes_cookie
    request.most_bytes = declared.most_bytes or (BODY_BYTES if declared.scopes else PUBLIC_BODY_BYTES)
    if declared.scopes:
        request.caller = await request.identify()
        request.caller.require(*declared.scopes)


def _expect_json(request: ApiRequest) -> None:
    """Require a JSON content type, unless a token is sent. No other site's page can send one, so `curl -d` works."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json":
        return
    if not request.bearer:
        raise Problem(415, "Send the body as `Content-Type: application/json`.")
    others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
    request.scope["headers"] = [*others, (b"content-type", b"application/json")]
    del request._headers
