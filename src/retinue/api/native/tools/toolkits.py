"""Kinds of toolkit, checking one's settings, and running one tool by hand."""

from datetime import timedelta

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.core.ids import now
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Check, ToolkitInfo
from retinue.core.types.sdk import Page, Result
from retinue.models.by_hand import BY_HAND, message_for
from retinue.service.agents import catalog
from retinue.service.definitions.spec import AgentSpec, Name, StrictModel, Word

routes = Routes("/api", "Toolkits")
_WAIT = timedelta(seconds=50)  # within a proxy's usual limit


class ToolkitCheck(StrictModel):
    settings: JsonObject


class ToolRun(StrictModel):
    tool: Word
    """As a model would call it, such as `bugs__list_projects`."""
    arguments: JsonObject = {}  # noqa: RUF012 - pydantic copies it
    agent: Name | AgentSpec | None = None
    """One that has the tool, and whose approval rules then hold. Not needed for a tool of the server's own."""


@routes.get("/toolkits", scope="read")
async def list_toolkits(request: ApiRequest) -> Page[ToolkitInfo]:
    """List the kinds of toolkit, each with the schema of its settings, in which a secret has `writeOnly`."""
    return Page(request.services.catalog.toolsets.kinds(), None)


@routes.post("/toolkits/{type}/check", scope="run")
async def check_settings(request: ApiRequest, type: str, body: ToolkitCheck) -> Check:
    """Try settings without saving them."""
    return await catalog.check_settings(request.services.resources, type, body.settings)


@routes.post("/tools/{name}/check", scope="run")
async def check_toolset(request: ApiRequest, name: str) -> Check:
    """Try one of the server's toolsets, with the caller's own credentials if they have stored some."""
    return await catalog.check_toolset(request.services.resources, request.caller.user, name)


@routes.post("/tools/run", scope="run", keyed=True)
async def run_tool(request: ApiRequest, body: ToolRun) -> Result:
    """Run one tool in a new session, without a model. If it is `waiting` or still `running`, go on as with any task."""
    changes: JsonObject = {"model": BY_HAND, "skills": [], "fallback_models": [], "output_schema": None}
    agent = body.agent or {"name": "by-hand", "tools": [body.tool]}
    session = await request.sessions.create(agent, changes, title=body.tool)
    task_id = await session.start(message_for(body.tool, body.arguments), "queue")
    return await session.outcome(task_id, None, now() + _WAIT)
