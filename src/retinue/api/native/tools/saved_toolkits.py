"""Toolkits, MCP servers and APIs that are saved under a name, for any agent to use."""

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.core.types.sdk import Page
from retinue.core.types.toolkit import SavedToolkitInfo, ToolkitTrial, ToolsetUses
from retinue.service.definitions.spec import Name, StrictModel, ToolsetSpec, Word
from retinue.service.toolkits.access import UserToolkits

routes = Routes("/api", "Toolkits")


class ToolkitToTry(StrictModel):
    name: Word
    toolkit: ToolsetSpec
    """`***` stands for the secret that is saved under this name, if the address is the same."""
    agent: Name | None = None
    """Take those secrets from this agent's own toolkit of that name instead."""


class NewToolkit(ToolkitToTry):
    test: bool = True
    """Test its connection first, and save nothing if that fails."""


class ToolkitChange(StrictModel):
    toolkit: ToolsetSpec
    """All its settings. `***` keeps a stored secret, if the address is the same."""
    base_version: int | None = None
    """The version that you read. If there is a later one, the answer is 409 and nothing is saved."""
    test: bool = True
    """Test its connection first, and save nothing if that fails."""


def _toolkits(request: ApiRequest) -> UserToolkits:
    return UserToolkits(request.services.resources, request.caller, request.key)


@routes.get("/saved-toolkits", scope="read")
async def list_saved_toolkits(request: ApiRequest) -> Page[SavedToolkitInfo]:
    """List the saved toolkits that the caller manages. /api/tools has the tools and status of all they may use."""
    return Page(sorted(await _toolkits(request).all(), key=lambda each: each.name), None)


@routes.post("/saved-toolkits", scope="agents", status=201, keyed=True)
async def create_toolkit(request: ApiRequest, body: NewToolkit) -> SavedToolkitInfo:
    """Save a toolkit, which agents can then name in `tools`. An admin's is the server's, and a member's is private."""
    return await _toolkits(request).create(body.name, body.toolkit, agent=body.agent, is_tested=body.test)


@routes.get("/saved-toolkits/{name}", scope="read")
async def read_toolkit(request: ApiRequest, name: str) -> SavedToolkitInfo:
    """Read a saved toolkit's settings. Each secret reads `***`."""
    return await _toolkits(request).info(name)


@routes.put("/saved-toolkits/{name}", scope="agents")
async def update_toolkit(request: ApiRequest, name: str, body: ToolkitChange) -> SavedToolkitInfo:
    """Replace a saved toolkit's settings, for every agent that names it."""
    return await _toolkits(request).update(name, body.toolkit, base_version=body.base_version, is_tested=body.test)


@routes.delete("/saved-toolkits/{name}", scope="agents", status=204)
async def delete_toolkit(request: ApiRequest, name: str, force: bool = False) -> None:
    """Delete a saved toolkit and its grants. Without `force`, the answer is 409 and names what still uses it."""
    if await _toolkits(request).delete(name, force=force):
        await request.services.toolkit_grants.revoke(name, request.actor)


@routes.post("/toolkits/check", scope="run")
async def try_toolkit(request: ApiRequest, body: ToolkitToTry) -> ToolkitTrial:
    """Test a toolkit, an MCP server or an API without saving it, and list its tools."""
    return await _toolkits(request).try_out(body.name, body.toolkit, body.agent)


@routes.get("/tools/{name}/uses", scope="read")
async def read_toolset_uses(request: ApiRequest, name: str) -> ToolsetUses:
    """List the agents, knowledge bases and members that have a toolset. For admins, and a private toolkit's owner."""
    return await _toolkits(request).uses(name)
