"""Signing in to an MCP server from a browser."""

import logging
from urllib.parse import quote

from starlette.responses import RedirectResponse, Response

from retinue.core.errors import RetinueError
from retinue.core.served import SignInLink
from retinue.http.rendering import PRIVATE_HEADERS
from retinue.http.routing import Routes
from retinue.http.visit import Visit
from retinue.team import mcp_logins

routes = Routes("/api/mcp-servers/{name}", "Administration")


@routes.post("/login", scope="admin", status=201)
async def begin_mcp_login(visit: Visit, name: str) -> SignInLink:
    """Where to send the browser. It must come back signed in as the caller is now."""
    return SignInLink(url=await mcp_logins.begin(visit.team, name, visit.own_url, _browser(visit)))


@routes.get("/callback/{issuer}", scope="admin", status=303)
async def finish_mcp_login(visit: Visit, name: str, issuer: str) -> Response:
    """The browser comes back here, and goes on to the web UI."""
    outcome = "done"
    try:
        await mcp_logins.finish(visit.team, name, visit.own_url, _browser(visit), issuer, visit.url.query)
    except RetinueError as error:
        outcome = "failed"  # the cause stays out of the address, where anyone could make the page say anything
        logging.getLogger("retinue").warning("%s", visit.team.engine.mask(str(error)))
    return RedirectResponse(f"{visit.own_url}/toolkits/{quote(name, safe='')}?login={outcome}", 303, PRIVATE_HEADERS)


@routes.delete("/login", scope="admin", status=204)
async def end_mcp_login(visit: Visit, name: str) -> None:
    """Sign the server out of it, for every user."""
    await mcp_logins.end(visit.team, name)


def _browser(visit: Visit) -> str:
    return visit.caller.token_id or visit.caller.user.name
