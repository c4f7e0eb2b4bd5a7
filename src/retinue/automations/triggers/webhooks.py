"""Taking a webhook's deliveries. Each is stored before it is acknowledged, and one that comes again runs nothing."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from retinue.automations import signatures
from retinue.automations.db import RecordDb, Tx
from retinue.automations.triggers import definitions, runs
from retinue.automations.triggers.records import Delivery, Run, Trigger
from retinue.config.vault import Vault
from retinue.core.errors import NotFound, TooMany
from retinue.core.ids import keyed_id
from retinue.core.limits import MIB
from retinue.core.types.automation import DeliveryReceipt
from retinue.store.rows import label

BODY_BYTES = 5 * MIB
_KEPT = timedelta(days=30)
_RETRY_WINDOW = timedelta(minutes=5)
_MINUTE = 60
_ID_HEADERS = ("webhook-id", "x-github-delivery", "x-atlassian-webhook-identifier", "idempotency-key")
_EVENT_HEADERS = ("x-forgejo-event", "x-gitea-event", "x-github-event")
_EVENT_KEYS = ("webhookEvent", "type")  # Jira's, and that of Standard Webhooks


class _Identity(NamedTuple):
    """What tells a delivery from the others."""

    key: str
    is_certain: bool
    """False if only its body does. The same body is then taken for a retry only if it comes soon."""


class Webhooks:
    def __init__(self, db: RecordDb, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        self._minute = time.monotonic()
        self._counts: Counter[str] = Counter()
        """In this minute: each trigger's deliveries, and each reason for which some were refused."""

    async def find(self, name: str) -> Trigger:
        if (trigger := await self._db.read(definitions.holder_of, name.lower())) is None:
            raise NotFound(f"There is no webhook called {name!r:.100}.")
        return trigger

    async def receive(
        self, trigger: Trigger, headers: Mapping[str, str], raw: bytes, parse: Callable[[bytes], Any]
    ) -> DeliveryReceipt:
        """Check and store a delivery. `parse` reads its body, once the sender is known to have the secret."""
        signatures.verify(self._vault.open(trigger.sealed_secret or ""), headers, raw)
        if self._count(trigger.id) > (most := trigger.settings.per_minute):
            raise TooMany(f"This webhook takes {most:,} deliveries a minute (per_minute).", retry_after=_MINUTE)
        body = parse(raw)
        event = _event_of(headers, body)
        return await self._db.write(_store, trigger.id, _identity_of(headers, event, raw), event, body)

    async def note_refusal(self, trigger: Trigger, reason: str) -> None:
        """List a refused delivery. Anyone can send one, so each reason costs at most a write a minute."""
        if self._count(f"{trigger.id} {reason[:20]}") == 1:
            await self._db.write(_store_refusal, trigger.id, reason)

    def _count(self, key: str) -> int:
        if time.monotonic() - self._minute >= _MINUTE:
            self._minute, self._counts = time.monotonic(), Counter()
        self._counts[key] += 1
        return self._counts[key]


def _event_of(headers: Mapping[str, str], body: Any) -> str:
    in_body = (body.get(key) for key in _EVENT_KEYS) if isinstance(body, dict) else ()
    named = (*(headers.get(name) for name in _EVENT_HEADERS), *in_body)
    return label(next((each for each in named if each and isinstance(each, str)), "")[:100])


def _identity_of(headers: Mapping[str, str], event: str, raw: bytes) -> _Identity:
    by_body = f"{event} {sha256(raw).hexdigest()}"
    if "x-gitea-delivery" in headers or "x-forgejo-delivery" in headers:  # their redelivery has a new id
        return _Identity(by_body, is_certain=True)
    given = next((headers[name] for name in _ID_HEADERS if headers.get(name)), None)
    return _Identity(given or by_body, is_certain=given is not None)


def _store(tx: Tx, trigger_id: str, identity: _Identity, event: str, body: Any) -> DeliveryReceipt:
    if (trigger := tx.get(Trigger, trigger_id)) is None or trigger.is_removed:
        raise NotFound("This webhook has just been removed.")
    delivery_id, earlier = _find_earlier(tx, trigger, identity)
    if earlier and not _ran_nothing(tx, earlier):
        earlier.repeats += 1
        tx.save(earlier)
        return DeliveryReceipt(id=earlier.id, status="duplicate")
    if earlier:  # the trigger may have been mended since
        tx.remove(earlier)
        tx.remove_key(Run, earlier.id)
    delivery = Delivery(id=delivery_id, parent=trigger.id, event=event, due_at=tx.now + _KEPT)
    if trigger.paused_because or event == "ping":
        delivery.status, delivery.reason = "skipped", runs.PAUSED if trigger.paused_because else "It is only a ping."
    else:
        runs.enqueue(tx, trigger, delivery.id, "webhook", event, body)
    tx.add(delivery)
    return DeliveryReceipt(id=delivery.id, status="skipped" if delivery.reason else "accepted")


def _ran_nothing(tx: Tx, delivery: Delivery) -> bool:
    """Whether a delivery was skipped, or its run failed before it had a task."""
    run = tx.get(Run, delivery.id)
    return delivery.status == "skipped" or (run is not None and run.status == "failed" and run.task_id is None)


def _find_earlier(tx: Tx, trigger: Trigger, identity: _Identity) -> tuple[str, Delivery | None]:
    """The id for a delivery, and the stored one that it repeats."""
    if identity.is_certain:
        return (delivery_id := keyed_id("run", trigger.id, identity.key)), tx.get(Delivery, delivery_id)
    period = int(tx.now.timestamp() // _RETRY_WINDOW.total_seconds())
    ids = [keyed_id("run", trigger.id, f"{identity.key} {each}") for each in (period, period - 1)]
    recent = (each for key in ids if (each := tx.get(Delivery, key)) and tx.now - each.created_at < _RETRY_WINDOW)
    return (earlier.id, earlier) if (earlier := next(recent, None)) else (ids[0], None)


def _store_refusal(tx: Tx, trigger_id: str, reason: str) -> None:
    if tx.get(Trigger, trigger_id):
        tx.remove_key(Delivery, refusal_id := keyed_id("run", trigger_id, f"refused {reason[:20]}"))
        tx.add(Delivery(id=refusal_id, parent=trigger_id, status="refused", reason=reason, due_at=tx.now + _KEPT))
