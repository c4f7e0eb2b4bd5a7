"""The two routes that aren't an agent's: making its token, and the webhook that alerts arrive at."""

from functools import partial
from typing import Any

from pydantic import ConfigDict, model_validator
from starlette.responses import Response

from retinue.core.errors import Unauthorized
from retinue.dialects.alga.protocol import ALGA, REPLAYED, TAG, bare, dispatch_of, key_of
from retinue.dispatch import intake, tokens
from retinue.dispatch.backend import checked_key
from retinue.dispatch.outbox import plain
from retinue.dispatch.payloads import PAYLOAD_BYTES, read_payload
from retinue.http.problems import text_response
from retinue.http.rendering import json_response
from retinue.http.routing import Dialect, Routes
from retinue.http.visit import Visit

token_routes = Routes("/api/v1/agent-tokens", TAG, ALGA)
webhook_routes = Routes("/webhooks", TAG, Dialect("alga", partial(text_response, end="\n")))


class AlgaToken(tokens.NewAgentToken):
    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return {name: v for name, v in given.items() if v not in (None, "", [])} if isinstance(given, dict) else given


@token_routes.post("", scope="admin", status=201)
async def create_agent_token(visit: Visit, body: AlgaToken) -> Response:
    agent, token = await dispatch_of(visit).ledger.write(tokens.enrol, body)
    names = ("id", "name", "agent_type", "capabilities", "scope", "enabled", "expires_at", "created_at")
    shown = {name: getattr(agent, name) for name in names}
    return bare(plain(**shown, label_selectors=agent.selectors, token=token), 201)


@webhook_routes.post("/alerts", scope=None, status=202, keyed=True)
async def receive_alerts(visit: Visit) -> Response:
    """Alertmanager's or Grafana's webhook. It takes a webhook token, also as `?token=`, or an admin's as bearer."""
    dispatch = dispatch_of(visit)
    dispatch.check_is_open()
    sender = await _sender(visit)
    visit.most_bytes = PAYLOAD_BYTES
    key = checked_key(key_of(visit))
    is_repeated = await intake.receive(dispatch.ledger, read_payload(await visit.json()), sender, key)
    return json_response({"status": "queued"}, 202, REPLAYED if is_repeated else None)


async def _sender(visit: Visit) -> str:
    if visit.bearer and not visit.bearer.startswith("alga_"):
        caller = await visit.identify()
        caller.require("admin")
        return caller.user.name
    if not (token := visit.bearer or visit.query_params.get("token", "").strip()):
        raise Unauthorized("Send a webhook token, as `Authorization: Bearer TOKEN` or as `?token=`.")
    return (await dispatch_of(visit).ledger.read(tokens.sender_with, token)).id
