"""Finds what would miss an agent, a knowledge base or a provider, so that a person is told before deleting it."""

from collections.abc import Callable, Iterator

from retinue.core.errors import NotFound
from retinue.core.json_text import JsonObject
from retinue.core.types.admin import Dependent
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tokens import Caller
from retinue.service.definitions.spec import family


async def of_agent(shared: SharedResources, caller: Caller, name: str) -> list[Dependent]:
    """The other agents that delegate or hand off to an agent which the caller may change."""
    await shared.registry.to_change(name, caller.user)

    def uses(definition: JsonObject) -> Iterator[str]:
        for _, member in family(definition):
            if name in member.get("agents", ()):
                yield "has it as a sub-agent"
            if name in member.get("handoffs", ()):
                yield "hands conversations to it"

    return await _agents(shared, caller, uses, but=name)


async def of_base(shared: SharedResources, caller: Caller, name: str) -> list[Dependent]:
    """The agents that have a knowledge base, or one of its tools."""

    def uses(definition: JsonObject) -> Iterator[str]:
        tools = (tool for _, member in family(definition) for tool in member.get("tools", ()))
        if any(isinstance(tool, str) and tool.partition("__")[0] == name for tool in tools):
            yield "searches it"

    return await _agents(shared, caller, uses)


async def of_provider(shared: SharedResources, caller: Caller, name: str) -> list[Dependent]:
    """The default model, the agents and the knowledge bases that use a provider's models."""
    settings = shared.settings
    providers = [*settings.providers, *await shared.admin_settings.providers()]
    if name not in providers:
        raise NotFound(f"There is no provider called {name!r:.100}.")

    def is_its(model: object) -> bool:
        if not isinstance(model, str) or model.lower() == "none":
            return False
        provider, slash, _ = model.partition("/")
        return name == (provider if slash else settings.default_provider or providers[0])

    def uses(definition: JsonObject) -> Iterator[str]:
        members = [member for _, member in family(definition)]
        if not any(name in member.get("providers", ()) for member in members):  # its own would hide the server's
            for member in members:
                if is_its(model := member.get("model")):
                    yield f"uses {model}"
                yield from (f"falls back on {each}" for each in member.get("fallback_models", ()) if is_its(each))

    found = []
    if is_its((default := await shared.admin_settings.default_model(settings)) or ""):
        others = [each for each in providers if each != name]
        after = f"A model of {others[0]} takes over" if others else "No model is left"
        after = "The operator's config names it, so those fail" if settings.default_model else after
        what = default or "One of its models"
        detail = f"{what} is the default, for chats and agents that name no model. {after}."
        found.append(Dependent(kind="default_model", name=default or name, detail=detail))
    found += await _agents(shared, caller, uses)
    bases, _ = await shared.saved_bases.with_operators()
    for base in bases:
        if model := next(filter(is_its, map(base.model, ("embedding_model", "reranker_model"))), None):
            detail = f"The knowledge base {base.name} uses {model}."
            found.append(Dependent(kind="knowledge", name=base.name, detail=detail))
    return found


async def _agents(
    shared: SharedResources, caller: Caller, uses: Callable[[JsonObject], Iterator[str]], but: str = ""
) -> list[Dependent]:
    """The agents for which `uses` yields a phrase. Only an admin is told the names of other users' agents."""
    found = []
    for agent in await shared.registry.all():
        if agent.name != but and (how := " and ".join(dict.fromkeys(uses(agent.definition)))):
            is_named = "admin" in caller.scopes or agent.owner in (None, caller.user.name)
            is_named = is_named and await shared.access.may_use(caller.user, agent.name)
            who = f"The agent {agent.name}" if is_named else "Someone else's agent"
            found.append(Dependent(kind="agent", name=agent.name if is_named else None, detail=f"{who} {how}."))
    return found
