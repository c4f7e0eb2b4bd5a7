"""`Client.catalog`: the `CatalogView` of a server."""

from typing import Any

from retinue.client.connection import SLOW_ROUTE_SECONDS, Connection, converted, segment
from retinue.core.agent import PLATFORM_PREFIX
from retinue.core.errors import ConfigError
from retinue.core.types.api import AgentInfo, SkillInfo, ToolkitInfo
from retinue.core.types.sdk import Page, ToolsetSummary


def agent_path(name: str) -> str:
    return f"/api/agents/{segment(name)}"


class RemoteCatalogView:
    """Reads a server's agents, skills and tools."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def agents(self) -> list[AgentInfo]:
        return await self._connection.items(AgentInfo, "/api/agents")

    async def agent(self, name: str, version: int | None = None) -> AgentInfo:
        info = await self._connection.get(AgentInfo, agent_path(name), version=version)
        if info.error:
            raise ConfigError(info.error)
        return info

    async def agent_tools(self, name: str, version: int | None = None) -> list[Any]:
        return list((await self.agent(name, version)).definition.get("tools", ()))

    async def versions(self, name: str) -> list[str]:
        if name.startswith(PLATFORM_PREFIX):
            path = f"/api/platform/agents/{segment(name.removeprefix(PLATFORM_PREFIX))}/versions"
            return await self._connection.items(str, path)
        found = await self._connection.items(AgentInfo, f"{agent_path(name)}/versions")
        return [str(info.version) for info in found if info.version]

    async def skills(self) -> list[SkillInfo]:
        return await self._connection.items(SkillInfo, "/api/skills")

    async def toolsets(self) -> list[ToolsetSummary]:
        answer = await self._connection.json("GET", "/api/tools", slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, Page[ToolsetSummary]).items

    async def toolkits(self) -> list[ToolkitInfo]:
        return await self._connection.items(ToolkitInfo, "/api/toolkits")
