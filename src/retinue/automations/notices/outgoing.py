"""Putting a notice into the outbox, for each channel that wants it. A storm of them becomes one message a minute."""
# ruff: noqa: RUF012 - msgspec copies mutable defaults

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from retinue.automations.db import Entry, Tx
from retinue.config.sections.notices import ChannelSettings
from retinue.config.settings import Settings
from retinue.core.ids import keyed_id, new_id
from retinue.core.json_text import JsonObject
from retinue.core.types.automation import NoticeEvent
from retinue.jobs.outbox import Message

_WINDOW = timedelta(minutes=1)
_SINGLY = 5
_LISTED = 100
_DETAIL_CHARS = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    type: NoticeEvent
    title: str
    text: str = ""
    path: str
    """Of the page that it links to."""
    fields: JsonObject
    detail: str = ""
    """What may be private, such as a call's arguments. It is added only for a channel that asks for `details`."""
    detail_fields: JsonObject = field(default_factory=dict)
    is_unattended: bool = True
    users: Collection[str]
    """Whose own channels it goes to. The operator's get every notice."""


class UserChannel(Entry, kw_only=True):
    """A channel of the user who is its parent."""

    sealed_url: str
    sealed_secret: str | None
    options: JsonObject
    """The rest of its `ChannelSettings`."""


class ChannelState(Entry, kw_only=True):
    """How a channel has fared. It has the channel's id."""

    window_ends_at: datetime | None = None
    in_window: int = 0
    digest_id: str | None = None
    last_sent_at: datetime | None = None
    error: str | None = None


class Outgoing(Message, kw_only=True):
    """A notice on its way to the channel that is its parent."""

    parent: str
    type: str
    title: str
    text: str = ""
    path: str
    fields: JsonObject = {}


def operators_channels(settings: Settings) -> dict[str, ChannelSettings]:
    """The channels of the config, by ids that stay the same while their addresses do."""
    seen, found = Counter[str](), {}
    for channel in settings.notify:
        seen[channel.url] += 1
        found[keyed_id("chn", channel.url, str(seen[channel.url]))] = channel
    return found


def post(tx: Tx, notice: Notice) -> None:
    for channel_id, channel in _channels(tx, notice.users):
        if notice.type not in channel.events or (channel.unattended_only and not notice.is_unattended):
            continue
        message = Outgoing(
            id=new_id("ntc"),
            parent=channel_id,
            due_at=tx.now,
            type=notice.type,
            title=notice.title,
            text=f"{notice.text}\n{notice.detail[:_DETAIL_CHARS] if channel.details else ''}".strip(),
            path=notice.path,
            fields=notice.fields | (notice.detail_fields if channel.details else {}),
        )
        if channel.group:
            _add_or_group(tx, state_of(tx, channel_id), message)
        else:
            tx.add(message)


def state_of(tx: Tx, channel_id: str) -> ChannelState:
    return tx.get(ChannelState, channel_id) or tx.add(ChannelState(id=channel_id))


def _channels(tx: Tx, users: Collection[str]) -> Iterator[tuple[str, ChannelSettings]]:
    yield from operators_channels(tx.settings).items()
    for user in set(users):
        for channel in tx.oldest(UserChannel, user):
            yield channel.id, ChannelSettings.model_construct(**channel.options)


def _add_or_group(tx: Tx, state: ChannelState, message: Outgoing) -> None:
    ends_at = state.window_ends_at
    if ends_at is None or not tx.now < ends_at <= tx.now + _WINDOW:
        storm_goes_on = bool(state.digest_id and ends_at and tx.now < ends_at + _WINDOW)
        state.window_ends_at = ends_at = tx.now + _WINDOW
        state.in_window, state.digest_id = _SINGLY * storm_goes_on, None
    state.in_window += 1
    if state.in_window <= _SINGLY:
        tx.add(message)
    elif (digest := tx.get(Outgoing, state.digest_id or "")) and not digest.attempts:
        _join(digest, message)
        tx.save(digest)
    else:
        message.due_at, state.digest_id = ends_at, message.id
        tx.add(message)
    tx.save(state)


def _join(digest: Outgoing, message: Outgoing) -> None:
    """Add a notice to the one that is held back, which becomes a digest when the second comes."""
    if digest.type != "digest":
        digest.fields = {"counts": {digest.type: 1}, "notices": [_listed(digest)]}
    counts = Counter(digest.fields["counts"]) + Counter([message.type])
    listed = [*digest.fields["notices"], _listed(message)][:_LISTED]
    titles = Counter(each["title"] for each in listed).most_common(10)
    lines = [title if count == 1 else f"{title} ({count} times)" for title, count in titles]
    rest = counts.total() - sum(count for _, count in titles)
    digest.type, digest.fields = "digest", {"counts": dict(counts), "notices": listed}
    digest.title = f"{counts.total():,} more notices: {', '.join(f'{n:,} {kind}' for kind, n in counts.most_common())}"
    digest.text = "\n".join([*lines, *([f"And {rest:,} more."] if rest else [])])
    digest.path = "/approvals" if counts.keys() & {"approval", "question", "expiring"} else "/automations"


def _listed(message: Outgoing) -> JsonObject:
    short = {key: value for key, value in message.fields.items() if key not in ("arguments", "output")}
    return {"id": message.id, "type": message.type, "title": message.title, "path": message.path} | short
