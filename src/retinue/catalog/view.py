"""`Retinue.catalog`: the `CatalogView` of this process."""

from typing import Any

from retinue.catalog.catalog import Catalog
from retinue.core.agent import PLATFORM_PREFIX, Agent
from retinue.core.errors import UsageError
from retinue.core.types.api import AgentInfo, SkillInfo, ToolkitInfo
from retinue.core.types.sdk import ToolsetSummary


class LocalCatalogView:
    """Lists the agents, skills and tools of this process's `Catalog`."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    async def agents(self) -> list[AgentInfo]:
        return [self._catalog.agent_info(name) for name in self._catalog.agent_names()]

    async def agent(self, name: str, version: int | None = None) -> AgentInfo:
        return self._catalog.describe(name, await self._find(name, version))

    async def agent_tools(self, name: str, version: int | None = None) -> list[Any]:
        return list((await self._find(name, version)).tools)

    async def versions(self, name: str) -> list[str]:
        if name.startswith(PLATFORM_PREFIX):
            return await self._catalog.platform.versions(name.removeprefix(PLATFORM_PREFIX))
        await self.agent(name)  # raises, if there is none
        return []

    async def skills(self) -> list[SkillInfo]:
        return self._catalog.skill_infos()

    async def toolsets(self) -> list[ToolsetSummary]:
        toolsets = self._catalog.toolsets
        return [ToolsetSummary(name=name, is_mcp=toolsets.source_of(name) == "mcp") for name in toolsets.names()]

    async def toolkits(self) -> list[ToolkitInfo]:
        return self._catalog.toolsets.kinds()

    async def _find(self, name: str, version: int | None) -> Agent:
        agent = await self._catalog.find(name)
        if version is not None:
            raise UsageError(f"version: the agent {name} is not saved on a server, and has no numbered versions.")
        return agent
