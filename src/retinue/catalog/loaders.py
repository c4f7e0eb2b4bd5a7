"""The interfaces through which the catalog loads other projects' files. `compat` implements them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

from retinue.config.agents.agent_files import AgentFile
from retinue.config.tool_files import ToolFile
from retinue.core.agent import Agent, WorkflowCode
from retinue.core.errors import ConfigError
from retinue.core.types.api import PipelineGraph
from retinue.core.types.sdk import PlatformAgent
from retinue.tools.toolset import Toolset

if TYPE_CHECKING:
    from retinue.toolkits import Toolkit


class AgentPlugin(Protocol):
    """A class in the agents folder that makes an agent for each session."""

    is_default: bool
    described: Agent
    """For listings. Making it runs none of the plugin's code."""

    def for_session(self, session_id: str) -> Agent: ...


class AgentPlatform(Protocol):
    """Another server that holds agents. They are named `platform:NAME` or `platform:NAME@VERSION`."""

    title: str
    is_configured: bool

    @property
    def api(self) -> Toolset:
        """The connection to it, as a toolset without tools, which `check` can try."""

    async def get(self, name: str) -> Agent: ...
    async def agents(self) -> list[PlatformAgent]: ...
    async def versions(self, agent: str) -> list[str]: ...
    def reload(self) -> None: ...


class PipelineCode(WorkflowCode, Protocol):
    """A checked pipeline, ready to run."""

    def describe(self) -> PipelineGraph: ...


class Loaders(Protocol):
    """Turns other projects' plugins, configs and tools into agents and toolsets."""

    @property
    def platform(self) -> AgentPlatform: ...

    def run_plugin(self, module: ModuleType) -> None:
        """Run a Python file of the agents or tools folder."""

    def agents_in(
        self, module: ModuleType, path: Path, seen: dict[int, object]
    ) -> Iterable[tuple[str, AgentPlugin | ConfigError]]:
        """Return the file's agent plugins by name. Those in `seen` are skipped, and the rest are added to it."""

    def toolsets_in(self, module: ModuleType, path: Path, peers: Mapping[str, Toolset]) -> list[Toolset]:
        """Return the file's tool plugins, which may call the tools of `peers`."""

    def toolkits_in(self, folder: Path) -> Mapping[Path, Callable[[], "type[Toolkit]"]]:
        """Return the files and packages that are run only when needed, each with the function that loads it."""

    def toolset_from(self, file: ToolFile) -> Toolset | None:
        """Return the toolset of a config in another project's form, or None for a config in ours."""

    def register_secrets(self, file: AgentFile) -> None:
        """Hide the secrets and configs that an agent's file refers to from every agent's prompt and file tools."""

    def agent_from(self, file: AgentFile, local_agents: Collection[str]) -> Agent:
        """Return the file's agent, with what another project's keys add to it."""

    def pipeline(self, text: str, step_limit: int) -> PipelineCode:
        """Read a pipeline's YAML. Raises `ConfigError`, which names the node at fault, if it can't run."""

    def prepared(self, agent: Agent) -> Agent:
        """Return the agent with other libraries' tools converted to ours."""
