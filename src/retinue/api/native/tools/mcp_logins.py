"""Signing in to an MCP server from a browser."""

import logging
from urllib.parse import quote

from starlette.responses import RedirectResponse, Response

from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.core.errors import RetinueError
from retinue.core.types.api import SignInLink
from retinue.service.providers import mcp_logins

routes = Routes("/api/mcp-servers/{name}", "Administration")


@routes.post("/login", scope="admin", status=201)
async def begin_mcp_login(request: ApiRequest, name: str) -> SignInLink:
    """Begin a login, and return where to send the browser. It must come back signed in as the caller is now."""
    url = await mcp_logins.begin(request.services.catalog.toolsets, name, request.own_url, _browser(request))
    return SignInLink(url=url)


@routes.get("/callback/{issuer}", scope="admin", status=303)
async def finish_mcp_login(request: ApiRequest, name: str, issuer: str) -> Response:
    """Finish a login when the browser comes back, and send it on to the web UI."""
    outcome, toolsets = "done", request.services.catalog.toolsets
    try:
        await mcp_logins.finish(toolsets, name, request.own_url, _browser(request), issuer, request.url.query)
    except RetinueError as error:
        outcome = "failed"  # the cause stays out of the address, where anyone could make the page say anything
        logging.getLogger("retinue").warning("%s", request.services.mask(str(error)))
    return RedirectResponse(f"{request.own_url}/toolkits/{quote(name, safe='')}?login={outcome}", 303, PRIVATE_HEADERS)


@routes.delete("/login", scope="admin", status=204)
async def end_mcp_login(request: ApiRequest, name: str) -> None:
    """Log out of an MCP server, for every user."""
    await mcp_logins.end(request.services.catalog.toolsets, name)


def _browser(request: ApiRequest) -> str:
    return request.caller.token_id or request.user_name
