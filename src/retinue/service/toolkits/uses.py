"""What depends on a toolset: the agents and knowledge bases that name it, and the members who were granted it."""

from collections.abc import Iterable
from contextlib import suppress

from retinue.core.errors import RetinueError
from retinue.core.types.api import AgentInfo, User
from retinue.core.types.toolkit import ToolsetUses
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.service.definitions.spec import family
from retinue.tools.toolset import safe_name


def is_part_of(toolset: str, name: str) -> bool:
    """Whether a name in an agent or a grant is the toolset's, or that of some of its tools."""
    return name == toolset or name.startswith(f"{safe_name(toolset)}__")


def agents_naming(toolset: str, agents: Iterable[AgentInfo]) -> list[str]:
    def names(agent: AgentInfo) -> bool:
        tools = (tool for _, member in family(agent.definition) for tool in member.get("tools", ()))
        return any(isinstance(tool, str) and is_part_of(toolset, tool) for tool in tools)

    return [agent.name for agent in agents if names(agent)]


async def uses_of(shared: SharedResources, name: str, owner: str | None) -> ToolsetUses:
    """`owner` is the member whose private toolkit it is, which nobody else's agent or base can use."""
    toolsets = shared.catalog.toolsets
    bases = [each.base for each in (await shared.saved_bases.current()).values()]
    for base_name in toolsets.knowledge_names():
        with suppress(RetinueError):  # its file is broken
            bases.append(toolsets.knowledge_base(base_name))
    reading = (base for base in bases if any(source.get("toolkit") == name for source in base.settings.sources))

    def is_granted(user: User) -> bool:
        has_some = any(is_part_of(name, pattern) for pattern in (*user.tools, *user.group_tools))
        return user.role != "admin" and (has_some or ToolAllowlist(shared.users, user).covers(name))

    return ToolsetUses(
        agents=agents_naming(name, (agent for agent in await shared.registry.all() if owner in (None, agent.owner))),
        knowledge_bases=sorted(base.name for base in reading if owner in (None, base.owner)),
        granted_to=[] if owner else [user.name for user in await shared.users.all() if is_granted(user)],
    )


def in_words(uses: ToolsetUses) -> str:
    """The agents and knowledge bases, such as `the agents a, b and the knowledge base c`. Empty if there is none."""
    kinds = (("agent", uses.agents), ("knowledge base", uses.knowledge_bases))
    return " and ".join(f"the {kind}{'s' * (len(names) > 1)} {', '.join(names)}" for kind, names in kinds if names)
