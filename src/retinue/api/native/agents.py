"""Routes that list, save, import and export agents."""

from typing import Annotated

from fastapi import Path, Query, UploadFile
from starlette.responses import Response

from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.config.parsing.document import FILE_BYTES
from retinue.core.pagination import page_of
from retinue.core.types.api import AgentInfo, AgentSharing, People, ReadAgentFile
from retinue.core.types.sdk import Page, PlatformAgent
from retinue.service.agents import catalog
from retinue.service.definitions import markdown
from retinue.service.definitions.spec import AgentSpec, Changes, Names

routes = Routes("/api/agents", "Agents")
file_routes = Routes("/api/agent-files", "Agents")
platform_routes = Routes("/api/platform", "Agents")
people_routes = Routes("/api/people", "Agents")
_LAST_VERSION = 2**31 - 1
AgentVersion = Annotated[int | None, Query(ge=1, le=_LAST_VERSION)]


@routes.get("", scope="read")
async def list_agents(request: ApiRequest, limit: Limit = 1000, cursor: Cursor = None) -> Page[AgentInfo]:
    """List the agents that the caller may use: the operator's files, and the latest version of each saved one."""
    return page_of(
        await request.services.agent_access.all(request.caller.user), lambda agent: agent.name, limit, cursor
    )


@platform_routes.get("/agents", scope="run")
async def list_platform_agents(request: ApiRequest) -> Page[PlatformAgent]:
    """List the Alita platform's agents, if any. A session names one as `platform:NAME` or `platform:NAME@VERSION`."""
    return Page(await request.services.catalog.platform.agents(), None)


@platform_routes.get("/agents/{name}/versions", scope="run")
async def list_platform_versions(request: ApiRequest, name: str) -> Page[str]:
    """List the versions of a platform agent, given its name or id."""
    return Page(await catalog.platform_versions(request.services.resources, name), None)


@file_routes.post("", scope="agents", most_bytes=2 * FILE_BYTES)
async def read_agent_file(request: ApiRequest, file: UploadFile) -> ReadAgentFile:
    """Read the definition in an `.agent.md`. Nothing is saved, and no variable is expanded."""
    return markdown.read(file.filename or "", await file.read())


@file_routes.get("/{name}", scope="read", media_type="text/markdown")
async def export_agent(request: ApiRequest, name: str, version: AgentVersion = None) -> Response:
    """Export an agent as an `.agent.md`, without its secrets."""
    text = markdown.write((await request.services.agent_access.describe(request.caller.user, name, version)).definition)
    headers = {**PRIVATE_HEADERS, "Content-Disposition": "attachment"}
    return Response(text.encode(), 200, headers, "text/markdown")


@routes.post("", scope="agents", status=201, keyed=True)
async def create_agent(request: ApiRequest, body: AgentSpec) -> AgentInfo:
    """Check a definition, and save it as version 1."""
    return await request.agents.create(body)


@routes.get("/{name}", scope="read")
async def read_agent(request: ApiRequest, name: str, version: AgentVersion = None) -> AgentInfo:
    """Read an agent's definition, by default the latest version's."""
    return await request.services.agent_access.describe(request.caller.user, name, version)


@routes.put("/{name}", scope="agents")
async def update_agent(request: ApiRequest, name: str, body: AgentSpec, base_version: AgentVersion = None) -> AgentInfo:
    """Save a whole definition as the next version. `***` keeps a stored secret.

    With `base_version`, the answer is 409 if someone has saved a later one.
    """
    saved = await request.agents.update(name, body, base_version)
    request.audit(version=saved.version)
    return saved


@routes.post("/{name}/versions/{version}/restore", scope="agents")
async def restore_agent(
    request: ApiRequest, name: str, version: Annotated[int, Path(ge=1, le=_LAST_VERSION)]
) -> AgentInfo:
    """Save an earlier version as the next one, with the secrets that it had."""
    return await request.agents.restore(name, version)


@routes.delete("/{name}", scope="agents", status=204)
async def delete_agent(request: ApiRequest, name: str) -> None:
    """Delete an agent with all its versions. Its sessions can still be read, and can be given another agent."""
    await request.services.agents.delete(name, request.caller.user)


@routes.get("/{name}/versions", scope="read")
async def list_versions(request: ApiRequest, name: str, limit: Limit = 100, cursor: Cursor = None) -> Page[AgentInfo]:
    """List an agent's versions, newest first."""
    versions = await request.services.agent_access.versions(request.caller.user, name)
    return page_of(versions, lambda agent: f"{_LAST_VERSION - (agent.version or 0):010}", limit, cursor)


class AgentSharingChange(Changes):
    shared_with: Names | None
    """Users, `group:NAME`, or `*` for everyone. Null goes back to the default."""


@routes.get("/{name}/sharing", scope="read")
async def read_agent_sharing(request: ApiRequest, name: str) -> AgentSharing:
    """Say who may use an agent, and why."""
    return await request.services.agent_access.explain(request.caller.user, name)


@routes.put("/{name}/sharing", scope="agents")
async def share_agent(request: ApiRequest, name: str, body: AgentSharingChange) -> AgentSharing:
    """Let these, and no others, use an agent. The tasks of those who lose it are stopped."""
    sharing = await request.services.agent_access.share(request.caller, name, body.shared_with, body.expected)
    await request.services.stop_disabled_users()
    return sharing


@people_routes.get("", scope="agents")
async def list_people(request: ApiRequest) -> People:
    """List the names of the users and groups that an agent can be shared with."""
    users = [user for user in await request.services.users.all() if not user.disabled]
    ruled = {rule.group for rule in (await request.services.company.settings.current()).groups}
    groups = ruled.union(*(user.groups for user in users))
    return People(users=[user.name for user in users], groups=sorted(groups))
