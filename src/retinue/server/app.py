"""Builds the ASGI app from all the routes."""

from functools import cache
from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match

from retinue import __version__
from retinue.api import liteagent, openai
from retinue.api.common.host_check import HostCheckMiddleware
from retinue.api.common.problems import Problem, problem_of
from retinue.api.common.routing import NATIVE, Routes
from retinue.api.incidents import alga
from retinue.api.incidents.native import ROUTES as INCIDENT_ROUTES
from retinue.api.mcp import routes as mcp
from retinue.api.native import (
    admin,
    agents,
    calls,
    catalog,
    dependents,
    evals,
    knowledge,
    media,
    memory,
    messages,
    pipelines,
    prices,
    sessions,
    triggers,
)
from retinue.api.native.access import account, audit, company_sign_in
from retinue.api.native.tools import connectors, mcp_logins, saved_toolkits, toolkits
from retinue.automations.service import Automations
from retinue.incidents.service import IncidentService
from retinue.server import monitoring
from retinue.server.openapi import describe
from retinue.server.static import add_pages
from retinue.service.services import Services

_TITLE = "Retinue"
ROUTES: list[Routes] = [
    messages.routes,
    sessions.routes,
    calls.routes,
    evals.routes,
    evals.turn_routes,
    agents.routes,
    agents.file_routes,
    agents.platform_routes,
    agents.people_routes,
    pipelines.routes,
    triggers.routes,
    triggers.webhook_routes,
    triggers.channel_routes,
    catalog.routes,
    prices.routes,
    dependents.routes,
    toolkits.routes,
    saved_toolkits.routes,
    media.routes,
    knowledge.routes,
    connectors.routes,
    account.routes,
    company_sign_in.routes,
    memory.routes,
    admin.routes,
    audit.routes,
    mcp_logins.routes,
    monitoring.routes,
    *INCIDENT_ROUTES,
    *alga.ROUTES,
    liteagent.routes,
    openai.routes,
    mcp.routes,
]


def build_app(
    services: Services, incidents: IncidentService | None = None, automations: Automations | None = None
) -> HostCheckMiddleware:
    app = FastAPIOffline(
        title=_TITLE,
        version=__version__,
        redoc_url=None,
        static_url="/docs-files",
        swagger_ui_parameters={"validatorUrl": None, "docExpansion": "list"},  # the validator is a remote service
        redirect_slashes=False,
        exception_handlers={HTTPException: _no_route},
    )
    app.state.services, app.state.incidents, app.state.automations = services, incidents, automations
    for routes in ROUTES:
        app.router.routes += routes.served()
    if alias := services.settings.server.liteagent_prefix:
        app.router.routes += liteagent.routes.served(alias)
    add_pages(app)
    app.openapi = description  # type: ignore[method-assign]
    return HostCheckMiddleware(app, services.settings.server, services.admin_settings)


@cache
def description() -> dict[str, Any]:
    """The OpenAPI description. Making it takes seconds, and it is the same for every app."""
    prepared = [each.prepared for routes in ROUTES for each in routes.served()]
    plain = get_openapi(title=_TITLE, version=__version__, routes=prepared)
    return describe(plain, [each for routes in ROUTES for each in routes.declared])


async def _no_route(request: Request, error: HTTPException) -> Response:
    problem = problem_of(error)
    if error.status_code == 404:
        problem = Problem(404, "There is no such route. /docs lists them.")
    elif error.status_code == 405:  # the router names only the methods of the first route that it tried
        alike = (route for route in request.app.routes if route.matches(request.scope)[0] == Match.PARTIAL)
        problem.headers = {"Allow": ", ".join(sorted({method for route in alike for method in route.methods}))}
    path = f"{request.scope['path']}/"
    families = (routes.family for routes in ROUTES if routes.prefix and path.startswith(f"{routes.prefix}/"))
    return next(families, NATIVE).render(problem)
