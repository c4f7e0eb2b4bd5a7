"""What one caller can do with channels: list, add, remove and test them."""

from typing import Any

from retinue.automations.db import RecordDb, Tx
from retinue.automations.notices import services
from retinue.automations.notices.channels import Channel, Channels, mail_address, shown
from retinue.automations.notices.outgoing import ChannelState, Outgoing, UserChannel
from retinue.config.parsing.validation import as_usage_error
from retinue.config.sections.notices import ChannelSettings
from retinue.config.vault import Vault
from retinue.core.errors import Conflict, NotFound
from retinue.core.ids import keyed_id, new_id, now
from retinue.core.types.api import Check
from retinue.core.types.automation import ChannelInfo
from retinue.service.auth.tokens import Caller

_MOST_CHANNELS = 20


class UserChannels:
    """The caller's own channels, and for an admin also the operator's. `key` is the request's idempotency key."""

    def __init__(self, db: RecordDb, channels: Channels, vault: Vault, caller: Caller, key: str | None) -> None:
        self._db = db
        self._channels = channels
        self._vault = vault
        self._user = caller.user.name
        self._is_admin = "admin" in caller.scopes
        self._key = key

    async def all(self) -> list[ChannelInfo]:
        own = map(self._channels.opened, await self._db.read(Tx.oldest, UserChannel, self._user))
        operators = self._channels.operators.items() if self._is_admin else ()
        channels = [*(Channel(*each, None) for each in operators), *own]
        return await self._db.read(lambda tx: [_info(each, tx.get(ChannelState, each.id)) for each in channels])

    async def add(self, url: str, **options: Any) -> ChannelInfo:
        with as_usage_error():
            settings = ChannelSettings(url=url, **options)
        await self._channels.check_users_address(settings)
        channel = UserChannel(
            id=keyed_id("chn", self._user, self._key),
            parent=self._user,
            sealed_url=self._vault.seal(settings.url),
            sealed_secret=settings.secret and self._vault.seal(settings.secret),
            options=settings.model_dump(exclude={"url", "secret"}, exclude_defaults=True),
        )
        return _info(self._channels.opened(await self._db.write(_store, channel)), None)

    async def remove(self, channel_id: str) -> None:
        if (await self._need(channel_id)).user is None:
            raise Conflict("This channel is in the operator's config. Remove it there.")
        await self._db.write(_delete, channel_id)

    async def test(self, channel_id: str) -> Check:
        """Send a notice now, and say how that went."""
        channel = await self._need(channel_id)
        self._channels.count_test(self._user)
        message = Outgoing(
            id=new_id("ntc"),
            parent=channel_id,
            created_at=now(),
            due_at=now(),
            type="test",
            title="A test from Retinue",
            text=f"{self._user} has tested this channel. It works.",
            path="/automations",
        )
        attempt = await self._channels.send(channel, message)
        return Check(ok=attempt.error is None, detail=attempt.error or "It was sent.")

    async def _need(self, channel_id: str) -> Channel:
        channel = await self._channels.find(channel_id)
        if channel is None or not (channel.user == self._user if channel.user else self._is_admin):
            raise NotFound(f"There is no channel {channel_id!r:.100}.")
        return channel


def _store(tx: Tx, channel: UserChannel) -> UserChannel:
    if earlier := tx.get(UserChannel, channel.id):
        return earlier
    if len(tx.oldest(UserChannel, channel.parent)) >= _MOST_CHANNELS:
        raise Conflict(f"A user may have up to {_MOST_CHANNELS} channels. Remove one first.")
    return tx.add(channel)


def _delete(tx: Tx, channel_id: str) -> None:
    tx.remove_key(UserChannel, channel_id)
    tx.remove_key(ChannelState, channel_id)
    tx.remove_under(Outgoing, channel_id)


def _info(channel: Channel, state: ChannelState | None) -> ChannelInfo:
    settings = channel.settings
    is_own_mail = channel.user and services.is_mail(settings.url)
    address = mail_address(settings.url) if is_own_mail else shown(settings.url)
    return ChannelInfo(
        id=channel.id,
        name=settings.name or address,
        address=address,
        user=channel.user,
        events=settings.events,
        details=settings.details,
        unattended_only=settings.unattended_only,
        last_sent_at=state.last_sent_at if state else None,
        error=state.error if state else None,
    )
