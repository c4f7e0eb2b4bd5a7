"""An admin signs the server in to one of the operator's MCP servers. The login is everyone's, as the command's is."""

from collections.abc import Awaitable
from typing import TypeVar
from urllib.parse import quote, urlsplit

from retinue.config.mcp import McpSettings
from retinue.core.errors import NotFound, UsageError
from retinue.net.errors import NetError
from retinue.team.team import Team

T = TypeVar("T")


async def begin(team: Team, name: str, base_url: str, browser: str) -> str:
    """The address to send the browser to. Only the same `browser` can finish."""
    from retinue.tools.mcp import oauth
    from retinue.tools.mcp.errors import LoginNeeded

    entry, scopes = _entry(team, name), list[str]()
    try:
        await team.engine.catalog.toolsets.find(name).toolset.tools()
    except LoginNeeded as error:
        scopes += error.scopes
    timeout = entry.timeout or team.settings.mcp_timeout
    url = await _explained(name, oauth.begin_login(entry, timeout, scopes, _callback(base_url, name), browser))
    if urlsplit(url).scheme not in ("http", "https"):
        raise NetError(f"The MCP server {name!r} names a sign-in page that is no web address.")
    return url


async def finish(team: Team, name: str, base_url: str, browser: str, issuer: str, query: str) -> None:
    from retinue.tools.mcp import oauth

    callback = _callback(base_url, name)
    await _explained(name, oauth.finish_login(_entry(team, name), callback, issuer, query, browser))


async def end(team: Team, name: str) -> None:
    from retinue.tools.mcp import oauth

    await _explained(name, oauth.log_out(_entry(team, name)))
    await team.engine.catalog.toolsets.find(name).toolset.close()


def _callback(base_url: str, name: str) -> str:
    return f"{base_url}/api/mcp-servers/{quote(name, safe='')}/callback"


def _entry(team: Team, name: str) -> McpSettings:
    from retinue.tools.mcp import oauth

    if name not in team.settings.mcps:
        raise NotFound(f"No MCP server is called {name!r:.100}.")
    if not oauth.needs_a_person(entry := team.settings.mcps[name]):
        raise UsageError(f"The MCP server {name!r} takes its credentials from its entry, so there is no sign-in.")
    return entry


async def _explained(name: str, work: Awaitable[T]) -> T:
    import httpx2
    from mcp.client.oauth import OAuthError

    from retinue.tools.mcp.failures import describe_error

    try:
        return await work
    except (OAuthError, httpx2.HTTPError, ValueError) as error:
        raise NetError(f"The sign-in to {name!r} failed: {describe_error(error).rstrip('.')}.") from None
