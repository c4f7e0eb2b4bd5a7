"""What the server has: its health, models, tools and skills, and what has been spent."""

from datetime import date

from retinue import __version__
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit, named_user
from retinue.core.errors import Closed
from retinue.core.types.api import Health, ModelList, ServerInfo, SkillInfo, Spending, ToolsetInfo
from retinue.core.types.sdk import Page
from retinue.service.agents import catalog
from retinue.service.auth import spending

routes = Routes("", "Models, tools and usage")


@routes.get("/health", scope=None)
async def health(request: ApiRequest) -> Health:
    """Report that the server is up, with its version. The answer is 503 once it is shutting down."""
    if request.services.manager.process.draining:
        raise Closed
    return Health(status="ok", version=__version__)


@routes.get("/api/server", scope="read")
async def read_server(request: ApiRequest) -> ServerInfo:
    """Describe what is set up on this server. No other service is asked."""
    return await catalog.server(request.services.resources, __version__)


@routes.get("/api/models", scope="read")
async def list_models(request: ApiRequest) -> ModelList:
    """List the models, each as `provider/model`."""
    return await catalog.models(request.services.resources, request.caller.user)


@routes.get("/api/tools", scope="read")
async def list_tools(request: ApiRequest) -> Page[ToolsetInfo]:
    """List the toolsets that the caller's own agents may use."""
    return Page(await catalog.toolsets(request.services.resources, request.caller.user), None)


@routes.get("/api/mcp-servers", scope="read")
async def list_mcp_servers(request: ApiRequest) -> Page[ToolsetInfo]:
    """List the MCP servers that the caller may use, each with its tools or the reason why it can't be reached."""
    return Page(await catalog.toolsets(request.services.resources, request.caller.user, only_mcp=True), None)


@routes.get("/api/skills", scope="read")
async def list_skills(request: ApiRequest) -> Page[SkillInfo]:
    """List the operator's skills, each with its description."""
    return Page(catalog.skills(request.services.resources), None)


@routes.get("/api/usage", scope="read")
async def read_usage(
    request: ApiRequest,
    user: str | None = None,
    since: date | None = None,
    until: date | None = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[Spending]:
    """List the caller's spending by UTC day and model. An admin may name another `user`, or `*` for everyone."""
    whose = named_user(request, user)
    return await spending.by_day(request.services.tables, None if whose == "*" else whose, since, until, limit, cursor)
