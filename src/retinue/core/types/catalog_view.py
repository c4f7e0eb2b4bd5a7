"""The interface of `Retinue.catalog` and `Client.catalog`."""

from typing import Any, Protocol

from retinue.core.types.api import AgentInfo, SkillInfo, ToolkitInfo
from retinue.core.types.sdk import ToolsetSummary


class CatalogView(Protocol):
    """The agents, skills and tools that sessions can use. It is the `catalog` of both a `Retinue` and a `Client`."""

    async def agents(self) -> list[AgentInfo]:
        """The agents in files and, on a server, the saved ones. One whose file is broken has an `error`."""

    async def agent(self, name: str, version: int | None = None) -> AgentInfo:
        """One agent, by default in its latest version. It raises `ConfigError` if the agent's file is broken."""

    async def agent_tools(self, name: str, version: int | None = None) -> list[Any]:
        """An agent's `tools`, in the form that `create_session` takes, so that you can add to them."""

    async def versions(self, name: str) -> list[str]:
        """The versions of a saved agent or of `platform:NAME`. An agent in a file has none."""

    async def skills(self) -> list[SkillInfo]:
        """The skills in the skills folder."""

    async def toolsets(self) -> list[ToolsetSummary]:
        """The toolsets that an agent's `tools` can name."""

    async def toolkits(self) -> list[ToolkitInfo]:
        """Each type of toolkit, with the schema of its settings and its tools."""
