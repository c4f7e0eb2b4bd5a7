"""`Client.triggers` and `Client.channels`: a server's schedules and webhooks, and where its notices go."""

from typing import Any

from retinue.client.connection import SLOW_ROUTE_SECONDS, Connection, converted, segment
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Check
from retinue.core.types.automation import ChannelInfo, DeliveryInfo, TriggerInfo, TriggerRun
from retinue.core.types.sdk import Page


def _path(trigger_id: str, *more: str) -> str:
    return "/".join(["/api/triggers", *map(segment, (trigger_id, *more))])


class Triggers:
    """The triggers that a user owns, and those that name them. An admin has all.

    See docs/guides/automation/triggers.md.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def all(self, agent: str | None = None) -> list[TriggerInfo]:
        """List them, or only one agent's."""
        return await self._connection.items(TriggerInfo, "/api/triggers", agent=agent)

    async def get(self, trigger_id: str) -> TriggerInfo:
        """Read one, with its next times and its last run."""
        return await self._connection.get(TriggerInfo, _path(trigger_id))

    async def create(self, agent: str, settings: JsonObject) -> TriggerInfo:
        """Make one. A webhook without a `secret` gets one, shown only now. `settings` are a file's keys."""
        answer = await self._connection.json("POST", "/api/triggers", {**settings, "agent": agent}, resend="by_key")
        return converted(answer, TriggerInfo)

    async def update(self, trigger_id: str, settings: JsonObject) -> TriggerInfo:
        """Replace the settings of one that `create` made. A secret that is `***` or left out stays."""
        return converted(await self._connection.json("PUT", _path(trigger_id), settings), TriggerInfo)

    async def delete(self, trigger_id: str) -> None:
        """Delete one that `create` made. The sessions of its runs stay."""
        await self._connection.json("DELETE", _path(trigger_id))

    async def pause(self, trigger_id: str) -> TriggerInfo:
        """Start no more runs. Those that have begun go on."""
        return converted(await self._connection.json("POST", _path(trigger_id, "pause")), TriggerInfo)

    async def resume(self, trigger_id: str) -> TriggerInfo:
        """Start runs again. The times that passed meanwhile are not made up."""
        return converted(await self._connection.json("POST", _path(trigger_id, "resume")), TriggerInfo)

    async def run_now(self, trigger_id: str, body: Any = None, event: str = "") -> TriggerRun:
        """Queue a run, even if it is paused. For a webhook, `body` and `event` stand in for a delivery's."""
        given = {"body": body, "event": event}
        answer = await self._connection.json("POST", _path(trigger_id, "runs"), given, resend="by_key")
        return converted(answer, TriggerRun)

    async def stop(self, trigger_id: str, run_id: str) -> None:
        """Stop a run, whoever it runs as."""
        await self._connection.json("POST", _path(trigger_id, "runs", run_id, "stop"))

    async def runs(self, trigger_id: str, limit: int = 50, cursor: str | None = None) -> Page[TriggerRun]:
        """List its runs, newest first."""
        return await self._connection.get(Page[TriggerRun], _path(trigger_id, "runs"), limit=limit, cursor=cursor)

    async def deliveries(self, trigger_id: str, limit: int = 50, cursor: str | None = None) -> Page[DeliveryInfo]:
        """List what came to its webhook in the last 30 days, newest first."""
        path = _path(trigger_id, "deliveries")
        return await self._connection.get(Page[DeliveryInfo], path, limit=limit, cursor=cursor)


class Channels:
    """Where a user's notices go. An admin also has the operator's. See docs/guides/automation/notices.md."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def all(self) -> list[ChannelInfo]:
        """List them, each with how its last notice went."""
        return (await self._connection.get(Page[ChannelInfo], "/api/channels")).items

    async def add(self, url: str, **options: Any) -> ChannelInfo:
        """Add one. `options` are those of a channel in `notify`."""
        answer = await self._connection.json("POST", "/api/channels", {"url": url, **options}, resend="by_key")
        return converted(answer, ChannelInfo)

    async def remove(self, channel_id: str) -> None:
        """Remove one of the user's own."""
        await self._connection.json("DELETE", f"/api/channels/{segment(channel_id)}")

    async def test(self, channel_id: str) -> Check:
        """Send it a notice now, and say how that went."""
        path = f"/api/channels/{segment(channel_id)}/test"
        return converted(await self._connection.json("POST", path, resend="never", slowness=SLOW_ROUTE_SECONDS), Check)
