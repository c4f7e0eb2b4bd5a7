"""What the server has: its health, models, tools and skills, and what has been spent."""

from datetime import date

from retinue import __version__
from retinue.core.errors import Closed
from retinue.core.records import Page
from retinue.core.served import Health, ModelList, ServerInfo, SkillInfo, Spending, ToolsetInfo
from retinue.http.routing import Routes
from retinue.http.visit import Visit
from retinue.server.shapes import Cursor, Limit
from retinue.team import offers, spending
from retinue.team.users import user_name

routes = Routes("", "Models, tools and usage")


@routes.get("/health", scope=None)
async def health(visit: Visit) -> Health:
    """503 once the server is shutting down."""
    if visit.team.scheduler.host.draining:
        raise Closed
    return Health(status="ok", version=__version__)


@routes.get("/api/server", scope="read")
async def read_server(visit: Visit) -> ServerInfo:
    """What is set up here. No other service is asked."""
    return await offers.server(visit.team, __version__)


@routes.get("/api/models", scope="read")
async def list_models(visit: Visit) -> ModelList:
    """Each as `provider/model`."""
    return await offers.models(visit.team, visit.caller.user)


@routes.get("/api/tools", scope="read")
async def list_tools(visit: Visit) -> Page[ToolsetInfo]:
    """The toolsets that the caller's own agents may use."""
    return Page(await offers.toolsets(visit.team, visit.caller.user), None)


@routes.get("/api/mcp-servers", scope="read")
async def list_mcp_servers(visit: Visit) -> Page[ToolsetInfo]:
    """The MCP servers among them, each with its tools or the reason why it can't be reached."""
    return Page(await offers.toolsets(visit.team, visit.caller.user, only_mcp=True), None)


@routes.get("/api/skills", scope="read")
async def list_skills(visit: Visit) -> Page[SkillInfo]:
    """The operator's, each with its description."""
    return Page(offers.skills(visit.team), None)


@routes.get("/api/usage", scope="read")
async def read_usage(
    visit: Visit,
    user: str | None = None,
    since: date | None = None,
    until: date | None = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[Spending]:
    """By UTC day, user and model. The caller's own, unless an admin names a `user`, or `*` for everyone."""
    whose = user_name(user or visit.caller.user.name)
    if whose != visit.caller.user.name:
        visit.caller.require("admin")
    return await spending.by_day(visit.team.tables, None if whose == "*" else whose, since, until, limit, cursor)
