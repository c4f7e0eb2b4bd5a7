"""The channels of the operator and of users, and sending them what is in the outbox."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from yarl import URL

from retinue.automations.db import RecordDb, Tx
from retinue.automations.notices import services
from retinue.automations.notices.outgoing import Outgoing, UserChannel, operators_channels, state_of
from retinue.automations.notices.sending import Attempt, Content, is_webhook, send
from retinue.config.parsing.document import map_texts
from retinue.config.sections.notices import ChannelSettings
from retinue.core.errors import ConfigError, Forbidden, RetinueError, TooMany, UsageError
from retinue.jobs.outbox import SendResult, run_outbox
from retinue.net.address_filter import read_url
from retinue.net.client import HttpClient
from retinue.net.errors import Refused
from retinue.service.services import Services

logger = logging.getLogger("retinue")
_TESTS_PER_MINUTE = 10
_MAIL_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+", re.ASCII)
# Apprise has options that read files, and services that reach this machine. A user's address can name neither.
_FOR_USERS = re.compile(
    r"(ntfys?|discord|tgram|pover|slack)://[\w.:@#/+-]+"
    r"|https://[\w.:/-]+(\?((api-version|sp|sv|sig|key|token)=[\w.%/=-]*(&|$))+)?",
    re.ASCII,
)


class Channel(NamedTuple):
    id: str
    settings: ChannelSettings
    user: str | None


class Channels:
    """All channels. A user's own are held to the addresses that a caller may name."""

    def __init__(self, db: RecordDb, server: Services) -> None:
        self._db = db
        self._server = server
        self._filter = server.catalog.toolsets.address_filter
        self.operators = operators_channels(server.settings)
        self._tests: dict[str, list[float]] = {}

    async def check_config(self) -> None:
        """Raise `ConfigError` for an address of the operator's that nothing could be sent to."""
        settings = self._server.settings
        receivers = [*settings.notify, *filter(None, [settings.dispatch.notify])]
        urls = [each.url for each in receivers if not is_webhook(each)]
        if settings.mail_url and not services.is_mail(settings.mail_url):
            raise ConfigError("mail_url must be a mail server's address: mailtos://USER:PASSWORD@HOST?from=ADDRESS")
        for url in filter(None, [*urls, settings.mail_url]):
            if not await asyncio.to_thread(services.is_known, url):
                raise ConfigError(
                    f"Notices can't be sent to {shown(url)}. docs/guides/automation/notices.md has each address's form."
                )

    async def run(self) -> None:
        """Send the outbox's notices, until this is cancelled."""

        async def send_one(message: Outgoing) -> SendResult:
            channel = await self.find(message.parent)
            if channel is None or (channel.user and (await self._server.users.get(channel.user)).disabled):
                return SendResult(is_accepted=True)
            attempt = await self.send(channel, message)
            if attempt.error:
                about = shown(channel.settings.url), message.type, attempt.error
                logger.warning("The channel %s took no %s notice, which will go again. %s", *about)
            return attempt.result

        await run_outbox(self._db, Outgoing, send_one, at_once=16)

    def count_test(self, user: str) -> None:
        """Raise `TooMany` if this user has sent too many tests, each of which may be a mail to anyone."""
        recent = self._tests[user] = [each for each in self._tests.get(user, ()) if each > time.monotonic() - 60]
        if len(recent) >= _TESTS_PER_MINUTE:
            raise TooMany(f"A user may send {_TESTS_PER_MINUTE} tests a minute.", retry_after=60)
        recent.append(time.monotonic())

    async def send(self, channel: Channel, message: Outgoing) -> Attempt:
        server, receiver, to = self._server, channel.settings, None
        content = Content(
            id=message.id,
            type=message.type,
            time=message.created_at,
            title=server.mask(message.title),
            text=server.mask(message.text),
            link=await server.address() + message.path,
            fields=map_texts(message.fields, server.mask),
        )
        try:
            async with self._client_for(channel) as http:
                if channel.user and services.is_mail(receiver.url):
                    to, receiver = mail_address(receiver.url), ChannelSettings(url=server.settings.mail_url or "")
                attempt = await send(http, receiver, content, to=to)
        except RetinueError as error:
            attempt = Attempt(SendResult(is_accepted=False), str(error))
        attempt = attempt._replace(error=attempt.error and server.mask(attempt.error))
        await self._db.write(_record_attempt, channel.id, attempt.error)
        return attempt

    @asynccontextmanager
    async def _client_for(self, channel: Channel) -> AsyncIterator[HttpClient]:
        if channel.user:
            await self.check_users_address(channel.settings)  # what is allowed may have changed
        async with HttpClient(address_filter=self._filter if channel.user else None) as http:
            yield http

    async def check_users_address(self, settings: ChannelSettings) -> None:
        url = settings.url
        if settings.headers:
            raise UsageError("headers: only the operator's channels can have them. Sign the JSON with `secret`.")
        if services.is_mail(url):
            if not _MAIL_ADDRESS.fullmatch(mail_address(url)):
                raise UsageError("url: for mail, give only your address, such as ada@example.com.")
            if not self._server.settings.mail_url:
                raise UsageError("This server can't send mail to users. Its operator can set mail_url in config.yaml.")
            return
        reached = url if is_webhook(settings) else None
        if reached is None:
            if not (_FOR_USERS.fullmatch(url) is not None and await asyncio.to_thread(services.is_known, url)):
                raise UsageError(
                    "url: must be a mail address, a webhook's URL, or an address of Slack, Teams, Google Chat, "
                    "Discord, Telegram, Pushover or ntfy, without options."
                )
            reached = await asyncio.to_thread(services.own_server, url)
        await self._server.admin_settings.current()
        try:
            # Apprise resolves a name again, so only TLS or the operator's list can vouch for where it leads.
            if reached and await self._filter.addresses_for(read_url(reached)) and url.startswith("ntfy:"):
                raise Refused("use ntfys:// for a server of your own.")
        except Refused as error:
            raise Forbidden(f"url: {error}") from None

    async def find(self, channel_id: str) -> Channel | None:
        if settings := self.operators.get(channel_id):
            return Channel(channel_id, settings, None)
        stored = await self._db.read(Tx.get, UserChannel, channel_id)
        return self.opened(stored) if stored else None

    def opened(self, stored: UserChannel) -> Channel:
        unseal = self._server.vault.open
        secrets = {"url": unseal(stored.sealed_url), "secret": stored.sealed_secret and unseal(stored.sealed_secret)}
        return Channel(stored.id, ChannelSettings.model_construct(None, **stored.options | secrets), stored.parent)


def _record_attempt(tx: Tx, channel_id: str, error: str | None) -> None:
    state = state_of(tx, channel_id)
    state.error, state.last_sent_at = error, state.last_sent_at if error else tx.now
    tx.save(state)


def mail_address(url: str) -> str:
    return url.partition("://")[2]


def shown(url: str) -> str:
    """An address without what may be secret. For most services that is all but the scheme."""
    scheme = url.partition("://")[0].lower()
    if scheme in ("http", "https"):
        return f"{scheme}://{URL(url).host}/…"
    host = re.search(r"://(?:[^?]*@)?([\w.-]+)", url) if services.is_mail(url) else None
    return f"{scheme}://{host[1] if host else '…'}"
