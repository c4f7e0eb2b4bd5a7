"""The agents that take alerts, and the tokens that let agents and alerts in."""

from collections import Counter
from uuid import UUID

from retinue.api.common.request import ApiRequest
from retinue.api.incidents.native.common import db_of, operator_routes
from retinue.core.edit_conflicts import check_expected
from retinue.core.types.sdk import Page
from retinue.incidents import views
from retinue.incidents.agents import tokens
from retinue.incidents.db.transaction import WriteTx
from retinue.incidents.views import AgentStatus, IssuedAgentToken, IssuedWebhookToken, WebhookTokenInfo
from retinue.service.definitions.spec import StrictModel

routes = operator_routes()


class NewWebhookToken(StrictModel):
    name: tokens.Line


async def _id_for(request: ApiRequest) -> str | None:
    """Derive a new record's id from the `Idempotency-Key`, so that a repeated request makes no second one."""
    request_id = await request.request_id()
    return request_id and str(UUID(request_id, version=4))


@routes.get("/agents", scope="read")
async def list_dispatch_agents(request: ApiRequest) -> Page[AgentStatus]:
    """List every agent that takes alerts, oldest first."""
    return Page(await db_of(request).read(views.agents), None)


@routes.post("/agents", scope="admin", status=201, keyed=True)
async def create_agent_token(request: ApiRequest, body: tokens.NewAgentToken) -> IssuedAgentToken:
    """Register an agent that runs elsewhere. The answer shows its token this once."""
    agent, token = await db_of(request).write(tokens.register, body, await _id_for(request))
    return IssuedAgentToken(**views.agent_fields(agent, Counter()), token=token)


@routes.patch("/agents/{agent_id}", scope="admin")
async def change_agent_token(request: ApiRequest, agent_id: str, body: tokens.AgentTokenChanges) -> AgentStatus:
    """Change the given fields of an agent. Work that it may no longer do goes to others."""

    def edit(tx: WriteTx) -> None:
        check_expected(views.agent(tx, agent_id), body.expected, body.changes("json"))
        tokens.change_agent(tx, agent_id, body)

    await db_of(request).write(edit)
    return await db_of(request).read(views.agent, agent_id)


@routes.delete("/agents/{agent_id}", scope="admin", status=204)
async def revoke_agent_token(request: ApiRequest, agent_id: str) -> None:
    """Delete an agent. Its streams end, its work goes to others, and its direct chat is deleted."""
    await db_of(request).write(tokens.revoke, agent_id)


@routes.get("/webhook-tokens", scope="admin")
async def list_webhook_tokens(request: ApiRequest) -> Page[WebhookTokenInfo]:
    """List the senders' tokens, oldest first. The tokens themselves are never shown."""
    return Page(await db_of(request).read(views.webhook_tokens), None)


@routes.post("/webhook-tokens", scope="admin", status=201, keyed=True)
async def create_webhook_token(request: ApiRequest, body: NewWebhookToken) -> IssuedWebhookToken:
    """Make a token for a sender of alerts. The answer has the webhook's address, and shows the token this once."""
    made, token = await db_of(request).write(tokens.issue_for_webhook, body.name, await _id_for(request))
    url = views.webhook_url(request.own_url)
    return IssuedWebhookToken(id=made.id, name=made.name, created_at=made.created_at, token=token, url=url)


@routes.delete("/webhook-tokens/{token_id}", scope="admin", status=204)
async def revoke_webhook_token(request: ApiRequest, token_id: str) -> None:
    """Revoke a sender's token. Alerts that are sent with it are refused from now on."""
    await db_of(request).write(tokens.revoke_for_webhook, token_id)
