"""Triggers, the webhooks that start them, and the channels that notices go to."""

from typing import Any
from urllib.parse import parse_qs

from pydantic import ConfigDict, Field

from retinue.api.common.problems import Problem
from retinue.api.common.request import ApiRequest, parse_json
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.automations.notices.user_channels import UserChannels
from retinue.automations.service import Automations
from retinue.automations.triggers.user_triggers import UserTriggers, preview
from retinue.automations.triggers.webhooks import BODY_BYTES
from retinue.config.sections.notices import ChannelSettings
from retinue.config.sections.triggers import TriggerKeys
from retinue.core.errors import Closed, TooMany, Unauthorized
from retinue.core.types.api import Check
from retinue.core.types.automation import ChannelInfo, DeliveryInfo, DeliveryReceipt, Schedule, TriggerInfo, TriggerRun
from retinue.core.types.sdk import Page
from retinue.service.definitions.spec import Name, StrictModel

routes = Routes("/api/triggers", "Triggers")
webhook_routes = Routes("/webhooks/triggers", "Triggers")
channel_routes = Routes("/api/channels", "Notices")


class TriggerBody(TriggerKeys):
    model_config = ConfigDict(defer_build=False)


class NewTrigger(TriggerBody):
    agent: Name


class NewChannel(ChannelSettings):
    model_config = ConfigDict(defer_build=False)


class ManualRun(StrictModel):
    body: Any = None
    """For a webhook's templates, in place of a delivery's."""
    event: str = Field(default="", max_length=100)


def _automations(request: ApiRequest) -> Automations:
    automations: Automations = request.app.state.automations
    return automations


def _channels(request: ApiRequest) -> UserChannels:
    return _automations(request).channels(request.caller, request.key)


async def _triggers(request: ApiRequest) -> UserTriggers:
    await _automations(request).sync.refresh()
    return _automations(request).triggers(request.caller, request.key)


@routes.get("", scope="read")
async def list_triggers(
    request: ApiRequest, agent: str | None = None, limit: Limit = 100, cursor: Cursor = None
) -> Page[TriggerInfo]:
    """List the caller's triggers, and those that name them. An admin sees all."""
    return await (await _triggers(request)).page(limit, cursor, agent)


@routes.post("", scope="run", status=201, keyed=True)
async def create_trigger(request: ApiRequest, body: NewTrigger) -> TriggerInfo:
    """Make a trigger for any agent. A webhook without a `secret` gets one, which only this answer shows."""
    return await (await _triggers(request)).create(body.agent, body.model_dump(exclude_unset=True, exclude={"agent"}))


@routes.post("/preview", scope="read")
async def preview_trigger(body: TriggerBody) -> Schedule:
    """Check a trigger's settings, and say when it would run."""
    return preview(body.model_dump(exclude_unset=True))


@routes.get("/{trigger_id}", scope="read")
async def read_trigger(request: ApiRequest, trigger_id: str) -> TriggerInfo:
    """Read a trigger, with its next times and its last run."""
    return await (await _triggers(request)).get(trigger_id)


@routes.put("/{trigger_id}", scope="run")
async def change_trigger(request: ApiRequest, trigger_id: str, body: TriggerBody) -> TriggerInfo:
    """Replace the settings of a trigger that was made here. A secret that is `***` or left out stays."""
    return await (await _triggers(request)).update(trigger_id, body.model_dump(exclude_unset=True))


@routes.delete("/{trigger_id}", scope="run", status=204)
async def delete_trigger(request: ApiRequest, trigger_id: str) -> None:
    """Delete a trigger that was made here. The sessions of its runs stay."""
    await (await _triggers(request)).delete(trigger_id)


@routes.post("/{trigger_id}/pause", scope="run")
async def pause_trigger(request: ApiRequest, trigger_id: str) -> TriggerInfo:
    """Start no more runs. Those that have begun go on."""
    return await (await _triggers(request)).pause(trigger_id)


@routes.post("/{trigger_id}/resume", scope="run")
async def resume_trigger(request: ApiRequest, trigger_id: str) -> TriggerInfo:
    """Start runs again. The times that passed meanwhile are not made up."""
    return await (await _triggers(request)).resume(trigger_id)


@routes.post("/{trigger_id}/runs", scope="run", status=202, keyed=True)
async def run_trigger(request: ApiRequest, trigger_id: str, body: ManualRun | None = None) -> TriggerRun:
    """Run a trigger now, even if it is paused."""
    given = body or ManualRun()
    return await (await _triggers(request)).run_now(trigger_id, given.body, given.event)


@routes.get("/{trigger_id}/runs", scope="read")
async def list_trigger_runs(
    request: ApiRequest, trigger_id: str, limit: Limit = 50, cursor: Cursor = None
) -> Page[TriggerRun]:
    """List a trigger's runs, newest first."""
    return await (await _triggers(request)).runs(trigger_id, limit, cursor)


@routes.post("/{trigger_id}/runs/{run_id}/stop", scope="run", status=204)
async def stop_trigger_run(request: ApiRequest, trigger_id: str, run_id: str) -> None:
    """Stop a run, whoever it runs as."""
    await (await _triggers(request)).stop(trigger_id, run_id)


@routes.get("/{trigger_id}/deliveries", scope="read")
async def list_deliveries(
    request: ApiRequest, trigger_id: str, limit: Limit = 50, cursor: Cursor = None
) -> Page[DeliveryInfo]:
    """List what came to a webhook in the last 30 days, newest first."""
    return await (await _triggers(request)).deliveries(trigger_id, limit, cursor)


@webhook_routes.post("/{name}", scope=None, status=202, most_bytes=BODY_BYTES)
async def receive_delivery(request: ApiRequest, name: str) -> DeliveryReceipt:
    """Take a delivery that is signed with the webhook's secret, or has it as a bearer token. Its body is JSON."""
    automations = _automations(request)
    if request.services.manager.process.draining:
        raise Closed
    await automations.sync.refresh()
    trigger = await automations.webhooks.find(name)
    try:
        return await automations.webhooks.receive(trigger, request.headers, await request.body(), _read_body)
    except (Problem, Unauthorized, TooMany) as error:
        await automations.webhooks.note_refusal(trigger, request.problem_of(error).detail)
        raise


def _read_body(raw: bytes) -> Any:
    if raw.startswith(b"payload="):  # a form, as GitHub sends by default
        raw = parse_qs(raw.decode("latin-1"), encoding="latin-1").get("payload", [""])[0].encode("latin-1")
    return parse_json(raw) if raw.strip() else {}


@channel_routes.get("", scope="account")
async def list_channels(request: ApiRequest) -> Page[ChannelInfo]:
    """List the caller's channels. An admin also gets those of the operator's config."""
    return Page(await _channels(request).all(), None)


@channel_routes.post("", scope="account", status=201, keyed=True)
async def create_channel(request: ApiRequest, body: NewChannel) -> ChannelInfo:
    """Add a channel, which is told of what the caller can decide, and of their triggers' runs."""
    request.caller.require("read")
    return await _channels(request).add(**body.model_dump(exclude_unset=True))


@channel_routes.delete("/{channel_id}", scope="account", status=204)
async def delete_channel(request: ApiRequest, channel_id: str) -> None:
    """Remove one of the caller's channels."""
    await _channels(request).remove(channel_id)


@channel_routes.post("/{channel_id}/test", scope="account")
async def test_channel(request: ApiRequest, channel_id: str) -> Check:
    """Send a channel a notice now, and say how that went."""
    return await _channels(request).test(channel_id)
