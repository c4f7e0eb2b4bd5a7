"""Routes that say what would miss an agent, a knowledge base or a provider if it were deleted."""

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.automations.service import Automations
from retinue.core.types.admin import Dependent
from retinue.core.types.sdk import Page
from retinue.service.agents import dependents
from retinue.service.auth.tokens import Caller

routes = Routes("/api", "Before deleting")


@routes.get("/agents/{name}/dependents", scope="agents")
async def list_agent_dependents(request: ApiRequest, name: str) -> Page[Dependent]:
    """List the agents that delegate or hand off to an agent, and the triggers that start it."""
    found = await dependents.of_agent(request.services.resources, request.caller, name)
    automations: Automations = request.app.state.automations
    await automations.sync.refresh()
    seen = {trigger.id for trigger in await automations.triggers(request.caller).all()}
    for trigger in await automations.triggers(Caller.of(await request.services.owner())).all():
        if trigger.agent == name and trigger.status != "ended":
            shown = trigger.name if trigger.id in seen else None
            who = f"The trigger {shown}" if shown else "Someone else's trigger"
            fate = "its runs will fail" if trigger.source == "api" else "is deleted with it"
            found.append(Dependent(kind="trigger", name=shown, detail=f"{who} starts it, and {fate}."))
    return Page(found, None)


@routes.get("/knowledge/{name}/dependents", scope="agents")
async def list_base_dependents(request: ApiRequest, name: str) -> Page[Dependent]:
    """List the agents that search a knowledge base."""
    from retinue.service.knowledge.access import UserKnowledge  # slow to import

    await UserKnowledge(request.services.resources, request.caller).info(name)  # raises unless they may know of it
    return Page(await dependents.of_base(request.services.resources, request.caller, name), None)


@routes.get("/providers/{name}/dependents", scope="admin")
async def list_provider_dependents(request: ApiRequest, name: str) -> Page[Dependent]:
    """List the agents and knowledge bases that use a provider's models, and the default model if it is one."""
    return Page(await dependents.of_provider(request.services.resources, request.caller, name), None)
