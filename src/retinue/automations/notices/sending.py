"""Sending one notice to one address: to a webhook as JSON or for Slack, or to another service through Apprise."""

import asyncio
import re
from dataclasses import dataclass, field
from datetime import datetime
from html import escape
from typing import NamedTuple

from yarl import URL

from retinue.automations import signatures
from retinue.automations.notices import services
from retinue.config.sections.notices import Receiver
from retinue.core.errors import RetinueError
from retinue.core.json_text import JsonObject, to_stored
from retinue.jobs.outbox import SEND_SECONDS, SendResult
from retinue.net.client import HttpClient
from retinue.net.headers import retry_after

_PAUSE_SECONDS = 1.0  # Slack takes one message a second
_SLACK = "hooks.slack.com"
_SLACK_CHARS = 2500
_REASON = re.compile(rb"[a-z_]{1,60}")  # such as channel_is_archived. A longer answer might quote the secret URL


@dataclass(frozen=True, slots=True, kw_only=True)
class Content:
    """What a receiver is sent."""

    id: str
    type: str
    time: datetime
    title: str
    text: str
    link: str
    fields: JsonObject = field(default_factory=dict)
    """More for a program to read. Only JSON has them."""


class Attempt(NamedTuple):
    result: SendResult
    error: str | None = None


def is_webhook(receiver: Receiver) -> bool:
    """Whether Retinue posts to it itself."""
    is_http = receiver.url.lower().startswith(("http://", "https://"))
    return is_http and (receiver.format is not None or not services.has_own_format(receiver.url))


async def send(http: HttpClient, receiver: Receiver, content: Content, *, to: str | None = None) -> Attempt:
    """Try once. `to` replaces the recipients of a mail server's URL."""
    if is_webhook(receiver):
        return await _post(http, receiver, content)
    error = await asyncio.to_thread(services.notify, receiver.url, content.title, content.text, content.link, to)
    return Attempt(SendResult(is_accepted=error is None, pause=_PAUSE_SECONDS if error else 0), error)


async def _post(http: HttpClient, receiver: Receiver, content: Content) -> Attempt:
    url, pause = URL(receiver.url), _PAUSE_SECONDS
    is_slack = receiver.format == "slack" or (receiver.format is None and url.host == _SLACK)
    body = to_stored((_for_slack if is_slack else _as_json)(content)).encode()
    signed = signatures.standard_headers(receiver.secret, content.id, body) if receiver.secret else {}
    headers = {"Content-Type": "application/json", "Idempotency-Key": content.id, **signed, **receiver.headers}
    try:
        async with asyncio.timeout(SEND_SECONDS):
            with await http.request("POST", url, headers=headers, body=body) as response:
                if response.status < 300:
                    return Attempt(SendResult(is_accepted=True, pause=pause if url.host == _SLACK else 0))
                pause = max(pause, retry_after(response.headers) or 0)
                said = _REASON.fullmatch((await response.chunk()).strip())
                cause = f"It answered {response.status}{f' {said[0].decode()}' if said else ''}."
    except (RetinueError, TimeoutError, ValueError) as error:
        cause = str(error).replace(url.raw_path_qs, "/…") if len(url.raw_path_qs) > 1 else str(error)
    return Attempt(SendResult(is_accepted=False, pause=pause), cause or "It timed out.")


def _as_json(content: Content) -> JsonObject:
    about = {"id": content.id, "type": content.type, "time": f"{content.time:%Y-%m-%dT%H:%M:%SZ}"}
    return about | {"title": content.title, "text": content.text, "url": content.link} | content.fields


def _for_slack(content: Content) -> JsonObject:
    """Format a notice for Slack, so that its text can mention nobody and link nowhere."""
    title, text, link = content.title[:300], content.text[:_SLACK_CHARS], escape(content.link, quote=False)
    opening = {"type": "mrkdwn", "text": f"<{link}|Open in Retinue>", "verbatim": True}
    parts = [*({"type": "plain_text", "text": part, "emoji": False} for part in (title, text) if part), opening]
    # Others with this format take a bare @channel.
    plain = escape(f"{title}\n{text}", quote=False).replace("@", "@\u200b")
    return {
        "text": f"{plain}\n<{link}|Open in Retinue>",
        "blocks": [{"type": "section", "text": part} for part in parts],
        "unfurl_links": False,
    }
