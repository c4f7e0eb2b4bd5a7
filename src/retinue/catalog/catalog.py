"""The agents, tools and skills that the operator's folders hold. Each folder is read when first needed."""

import asyncio
import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from retinue.catalog.file_cache import AgentFileCache
from retinue.catalog.hook_files import HookFiles
from retinue.catalog.loaders import AgentPlugin, PipelineCode
from retinue.catalog.toolsets import Toolsets
from retinue.config.agents.agent_files import AgentFile, is_agent_path, load_agent_file, read_agent_folder
from retinue.config.agents.prompt_variables import fill
from retinue.config.agents.skill_files import read_skill, read_skill_folder
from retinue.core.agent import DEFAULT_AGENT, PLATFORM_PREFIX, Agent, Skill
from retinue.core.errors import ConfigError, NotFound, UsageError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model
from retinue.core.types.api import AgentInfo, SkillInfo
from retinue.core.words import named_by
from retinue.hooks.definition import Hook
from retinue.models import Models
from retinue.tools.plugin_modules import load_modules, plugin_error
from retinue.tools.selection import Selection
from retinue.tools.toolset import Toolset

_Found = Agent | AgentFile | AgentPlugin | ConfigError

logger = logging.getLogger("retinue")


class Catalog:
    """Finds agents, toolsets, skills and models by name."""

    is_model_fixed = False

    def __init__(self, models: Models, toolsets: Toolsets) -> None:
        self.mask = toolsets.mask
        self.models = models
        self.toolsets = toolsets
        self.platform = toolsets.loaders.platform
        self._loaders = toolsets.loaders
        self._settings = toolsets.settings
        self._files = AgentFileCache()
        self._reported: set[ConfigError] = set()
        self._completed: dict[Path, tuple[AgentFile, Agent]] = {}

    async def model(self, name: str | None) -> Model:
        return await self.models.get(name)

    def toolset(self, name: str, *, lenient: bool = False) -> Selection:
        return self.toolsets.find(name, lenient=lenient)

    def any_toolset(self, name: str) -> Selection:
        return self.toolsets.find(name)

    def adopt(self, toolset: Toolset) -> Selection:
        return self.toolsets.adopt(toolset)

    async def sub_agent(self, choice: Agent | str, session_id: str) -> tuple[Agent, "Catalog"]:
        return await self.find(choice, session_id) if isinstance(choice, str) else choice, self

    async def pipeline(self, text: str, step_limit: int = Agent.max_iterations) -> PipelineCode:
        return await asyncio.to_thread(self._loaders.pipeline, text, step_limit)  # a long one takes seconds to parse

    def hooks(self, choices: Sequence[object] | None) -> list[Hook]:
        hooks: list[Hook] = []
        for choice in self._settings.hooks if choices is None else choices:
            if not isinstance(choice, Hook | str):
                name = getattr(choice, "__name__", choice)
                raise UsageError(f'{name!r:.80} is not a hook. Mark it with its point, as in @hook("input").')
            hooks += self._hook_files.find(choice) if isinstance(choice, str) else [choice]
        return hooks

    @cached_property
    def _hook_files(self) -> HookFiles:
        return HookFiles(self._settings)

    async def check_access(self) -> None:
        pass

    async def check_cap(self, model: str) -> bool:
        return False

    def reload(self) -> None:
        """Read the agents, skills and hooks again when they are next needed."""
        for name in ("_agents", "_default", "_skills", "_hook_files"):
            vars(self).pop(name, None)
        self._completed.clear()
        self.platform.reload()

    def agent_names(self) -> list[str]:
        """Return every agent's name, also those of broken files."""
        return sorted(self._agents)

    def agents(self) -> list[Agent]:
        working = []
        for name in self.agent_names():
            try:
                working.append(self.agent(name))
            except ConfigError as broken:
                self._report(broken)
        return working

    def agent_info(self, name: str) -> AgentInfo:
        """Describe one of `agent_names` for a listing. A broken one is described by its `error`."""
        try:
            return self.describe(name, self.agent(name))
        except ConfigError as error:
            return AgentInfo(name=name, description="", definition={}, read_only=True, error=self.mask(str(error)))

    def describe(self, name: str, agent: Agent) -> AgentInfo:
        """Describe the agent that was found under `name`."""
        definition = msgspec.to_builtins(agent.definition())
        if isinstance(agent.output_type, dict):
            definition["output_schema"] = agent.output_type
        about: JsonObject = {"description": agent.description, "file_tools": self.file_access(name)}
        return AgentInfo(name=agent.name, definition=definition, read_only=True, **about)

    def source_of(self, name: str) -> str:
        """Return the name or absolute path by which `agent` finds the same one later, from any working directory."""
        name = self._default if name == DEFAULT_AGENT else name
        return str(Path(name).resolve()) if is_agent_path(name) and name not in self._agents else name

    def prepared(self, agent: Agent) -> Agent:
        """Return the agent with other libraries' tools converted to ours."""
        return self._loaders.prepared(agent)

    async def find(self, name: str, session_id: str = "") -> Agent:
        """Return an agent as `agent` does, or fetch one of the platform's."""
        return await self.platform.get(name) if name.startswith(PLATFORM_PREFIX) else self.agent(name, session_id)

    def agent(self, name: str, session_id: str = "") -> Agent:
        """Return an agent by its name or the path of its file. Without a session, it is only good for listings."""
        found = self._look_up(name)
        if isinstance(found, Agent):
            return found
        if isinstance(found, AgentFile):
            return self._from_file(found)
        if not session_id:
            return found.described
        agent = found.for_session(session_id)  # it runs without the toolsets that can't be found
        return dataclasses.replace(agent, tools=[self.toolsets.name_or_missing(str(name)) for name in agent.tools])

    def _from_file(self, file: AgentFile) -> Agent:
        known, agent = self._completed.get(file.path, (None, file.agent))
        if known != file:
            agent = self._loaders.agent_from(file, self._agents)
            self._completed[file.path] = file, agent
        # Only now are the secrets of its toolkits known, whatever their variables are called.
        filled = self.mask(fill(str(agent.instructions), file.variables))
        return agent if filled == agent.instructions else dataclasses.replace(agent, instructions=filled)

    def _look_up(self, name: str) -> Agent | AgentFile | AgentPlugin:
        found = self._agents.get(self._default if name == DEFAULT_AGENT else name)
        if found is None:
            alike = [agent for known, agent in self._agents.items() if known.casefold() == name.casefold()]
            found = alike[0] if len(alike) == 1 else None
        if isinstance(found, ConfigError):
            raise found
        if found is not None:
            return found
        if is_agent_path(name):
            return load_agent_file(Path(name), self._settings)
        if name == DEFAULT_AGENT:
            return self._settings.fallback_agent(name)
        if (misnamed := self._settings.plugins.agents_dir / f"{Path(name).name}.md").is_file():
            raise NotFound(f"{misnamed} is not read as an agent. Rename it to {misnamed.stem}.agent.md.")
        known = f" Agents: {', '.join(sorted(self._agents))}." if self._agents else " `retinue init` makes one."
        folder = self._settings.plugins.agents_dir
        raise NotFound(f"There is no agent called {name!r} in {folder}.{suggest(name, self._agents) or known}")

    def file_access(self, agent: str | None) -> JsonObject:
        """The settings of the file tools that an agent gets with `--dir`."""
        file = None if (agent or "").startswith(PLATFORM_PREFIX) else self._look_up(agent or DEFAULT_AGENT)
        return file.file_access if isinstance(file, AgentFile) else {}

    def skills(self, choices: Sequence[str | Skill] | None) -> dict[str, Skill]:
        """Return the chosen skills, or for None all of the folder's. `skill_problems` names the broken ones."""
        if choices is None:
            return self._skills[0]
        chosen = {}
        for choice in choices:
            if isinstance(choice, Skill) or "\n" in choice:  # with a line break, it is the document itself
                skill = choice if isinstance(choice, Skill) else read_skill(choice, "An inline skill")
                chosen[skill.name] = skill
            elif choice in self._skills[0]:
                chosen[choice] = self._skills[0][choice]
            elif choice not in self._skills[1]:
                folder, hint = self._settings.plugins.skills_dir, suggest(str(choice), self._skills[0])
                raise ConfigError(f"There is no skill called {choice!r} in {folder}.{hint}")
        return chosen

    def skill_infos(self) -> list[SkillInfo]:
        return [
            SkillInfo(name=name, description=skill.description, required_tool_servers=list(skill.required_tool_servers))
            for name, skill in self.skills(None).items()
        ]

    def broken_skills(self) -> dict[str, ConfigError]:
        return self._skills[1]

    def skill_problems(self, names: Iterable[str]) -> list[str]:
        if not (names := list(names)):
            return []
        working, broken = self._skills
        named = [name for name in named_by(names, [*working, *broken]) if name in broken]
        return [f"The skill '{name}' is missing. {broken[name]}" for name in named]

    @cached_property
    def _skills(self) -> tuple[dict[str, Skill], dict[str, ConfigError]]:
        return read_skill_folder(self._settings)

    def _report(self, broken: ConfigError) -> None:
        if broken not in self._reported:
            self._reported.add(broken)
            logger.warning("Skipped an agent. %s", broken)

    @cached_property
    def _default(self) -> str:
        """The default agent's name: `default` if there is one, or else the first plugin that claims to be it."""
        usable = {name: found for name, found in self._agents.items() if not isinstance(found, ConfigError)}
        flagged = (name for name, found in usable.items() if getattr(found, "is_default", False))
        return DEFAULT_AGENT if DEFAULT_AGENT in usable else next(flagged, DEFAULT_AGENT)

    @cached_property
    def _agents(self) -> dict[str, _Found]:
        agents, broken = read_agent_folder(self._settings, None, self._files.load)
        found: dict[str, _Found] = {**agents}
        for path, name, agent in self._python_agents():
            if isinstance(agent, ConfigError):
                if name in found or broken.setdefault(name, agent) is not agent:
                    self._report(agent)
            elif found.setdefault(name, agent) is not agent:
                found[name] = ConfigError(f"{path}: another agent is also called {name!r}. Rename one.")
        other_agents, other_broken = read_agent_folder(
            self._settings, self._settings.other_agents_dir, self._files.load
        )
        for file in (*agents.values(), *other_agents.values()):
            self._loaders.register_secrets(file)
        return {**other_broken, **other_agents, **broken, **found}

    def _python_agents(self) -> Iterator[tuple[Path, str, _Found]]:
        seen: dict[int, object] = {}  # several files may import one agent
        folder = self._settings.plugins.agents_dir
        for path, module in load_modules(folder, self._loaders.run_plugin, self._settings.scripts_in(folder)):
            if isinstance(module, ConfigError):
                self._reported.add(module)  # by the loader
                yield path, path.stem, module
                continue
            yield from ((path, name, plugin) for name, plugin in self._loaders.agents_in(module, path, seen))
            for agent in vars(module).values():
                if isinstance(agent, Agent) and id(agent) not in seen:
                    seen[id(agent)] = agent
                    try:
                        yield path, agent.name, self._loaders.prepared(agent)
                    except UsageError as error:
                        yield path, agent.name, plugin_error(error, path)
