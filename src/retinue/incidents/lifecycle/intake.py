"""Stores incoming alerts: deduplication, triage, and an investigation for each."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from retinue.config.sections.incidents import Severity
from retinue.core.errors import TooMany
from retinue.core.pagination import batches
from retinue.incidents.common.selectors import score
from retinue.incidents.db import records as r
from retinue.incidents.db.database import IncidentDb
from retinue.incidents.db.transaction import ReadTx, WriteTx
from retinue.incidents.lifecycle import alerts, correlation, investigations, scheduling
from retinue.incidents.lifecycle.correlation import Triaged
from retinue.incidents.lifecycle.payloads import IncomingAlert
from retinue.jobs.once import run_once
from retinue.store.rows import label

_PER_TRANSACTION = 200
_RETRY_SECONDS = 30
_CLOCK_SKEW = timedelta(minutes=5)
_SEVERITIES: dict[str, Severity] = {"page": "critical", "critical": "critical", "high": "high", "info": "info"}


async def receive(db: IncidentDb, batch: Sequence[IncomingAlert], sender: str, key: str | None = None) -> bool:
    """Store a webhook's alerts. Returns True if an earlier request with this key had stored them all.

    A large payload takes several transactions, so that it holds up no other writer.
    """
    parts = list(batches(batch, _PER_TRANSACTION))
    refused, repeated = 0, bool(parts)
    for index, part in enumerate(parts):
        left_out, was_repeated = await db.write(_store_once, part, sender, key and f"{index} {key}")
        refused, repeated = refused + left_out, repeated and was_repeated
    if refused:
        raise TooMany(
            f"{db.settings.max_pending:,} investigations are waiting, which is the limit (dispatch.max_pending). "
            f"{refused:,} of these alerts were not stored. Send them again later.",
            retry_after=_RETRY_SECONDS,
        )
    return repeated


def _store_once(tx: WriteTx, batch: Sequence[IncomingAlert], sender: str, key: str | None) -> tuple[int, bool]:
    return run_once(tx, sender, key, lambda: store_alerts(tx, batch), is_final=lambda refused: not refused)


def store_alerts(tx: WriteTx, batch: Sequence[IncomingAlert]) -> int:
    """Store or resolve each alert, and open investigations. Returns how many there was no room for."""
    joined: defaultdict[str, list[Triaged]] = defaultdict(list)
    refused = 0
    for incoming in batch:
        latest = tx.first(r.Alert, "-number", fingerprint=incoming.fingerprint)
        if latest and latest.status != "firing":
            latest = tx.first(r.Alert, open_fingerprint=incoming.fingerprint) or latest
        if latest and _has_ended_silently(latest, incoming):
            alerts.resolve(tx, latest, r.SYSTEM, incoming.starts_at)
        if incoming.is_firing and not (latest and latest.status == "firing"):
            refused += not _fire(tx, incoming, latest, joined)
        elif not incoming.is_firing and latest and latest.status == "firing":
            alerts.resolve(tx, latest, r.SYSTEM, incoming.ends_at)
        elif not incoming.is_firing and (latest is None or _is_a_later_firing(latest, incoming)):
            tx.add(_alert(tx, incoming, _triage(tx, incoming.labels), latest))
    for investigation_id, more in joined.items():
        correlation.announce(tx, tx.need(r.Investigation, investigation_id), more)
    return refused


def _is_a_later_firing(resolved: r.Alert, incoming: IncomingAlert) -> bool:
    """Whether a resolution is of a firing that began after the stored one ended, and that was never reported."""
    began, ended = incoming.starts_at, resolved.ends_at
    return bool(incoming.has_stable_start and began and ended and began > ended)


def _has_ended_silently(alert: r.Alert, incoming: IncomingAlert) -> bool:
    """Whether the alert ended and began again. Alertmanager reports no end while it is silenced or inhibited."""
    if not (alert.status == "firing" and incoming.is_firing and incoming.has_stable_start and incoming.starts_at):
        return False
    return incoming.starts_at > max(alert.starts_at, alert.created_at) + _CLOCK_SKEW


def _fire(tx: WriteTx, incoming: IncomingAlert, before: r.Alert | None, joined: dict[str, list[Triaged]]) -> bool:
    triage = _triage(tx, incoming.labels)
    alert = _alert(tx, incoming, triage, before)
    if alert.silenced or triage.decision == "suppress":
        alert.silenced = True
        tx.add(alert)
    elif related := _join(tx, alert):
        joined[related.id].append((tx.add(alert), triage))
    elif tx.counters.pending < tx.settings.max_pending:
        alert.investigation_id = r.new_uuid()
        _open(tx, tx.add(alert), triage, alert.investigation_id)
    else:
        tx.counters.alerts -= 1  # its number is unused
        return False
    return True


def investigate(tx: WriteTx, alert: r.Alert) -> None:
    """Handle a stored alert that has no investigation as if it had just fired, even if a rule would suppress it."""
    triage = _triage(tx, alert.labels)
    if triage.decision == "suppress":
        triage.decision, triage.reason = "investigate", "as it was unsilenced"
    if related := _join(tx, alert):
        tx.save(alert)
        correlation.announce(tx, related, [(alert, triage)])
    else:
        alert.investigation_id = r.new_uuid()
        tx.save(alert)
        _open(tx, alert, triage, alert.investigation_id)


def _join(tx: WriteTx, alert: r.Alert) -> r.Investigation | None:
    """Link an alert to its related investigation, if there is one. The caller saves it, and announces it."""
    if related := correlation.find_related(tx, correlation.key_of(alert), alert.labels):
        alert.investigation_id, alert.incident_number = related.id, related.incident_number
        alert.acknowledged |= related.agent_id is not None
        related.alert_count += 1
    return related


def _open(tx: WriteTx, alert: r.Alert, triage: r.Triage, investigation_id: str) -> None:
    investigation = r.Investigation(
        id=investigation_id,
        kind="alert",
        chat_id=f"alert_{alert.number}",
        title=alert.name,
        severity=alert.severity,
        labels=alert.labels,
        alert_count=1,
        correlation_key=correlation.key_of(alert),
        triage=triage,
    )
    if triage.decision == "investigate" and (why := scheduling.why_unattended(tx, alert.labels)):
        _report_unattended(tx, investigation, why)
    investigations.begin(tx, investigation, tx.settings.batch_window)
    if triage.decision == "incident":
        correlation.declare_by_triage(tx, investigation, alert)


def _report_unattended(tx: WriteTx, investigation: r.Investigation, why: str) -> None:
    """Tell operators that no agent takes an alert. A storm sends one notice an hour for each alerting rule."""
    investigation.reason = why
    if tx.settings.notify:
        title, rule = f"Nobody is investigating {investigation.title}", investigation.labels.get("alertname")
        report = partial(investigations.report, tx, investigation, "unattended", title, why)
        run_once(tx, "unattended", f"{tx.now:%F %H} {rule}", report)


def _alert(tx: WriteTx, incoming: IncomingAlert, triage: r.Triage, before: r.Alert | None) -> r.Alert:
    """Make the record of a new firing. It inherits a person's silence from the firing `before`."""
    tx.counters.alerts += 1
    silenced_until = before.silenced_until if before and before.labels == incoming.labels else None
    starts_at = incoming.starts_at or (None if incoming.is_firing else incoming.ends_at) or tx.now
    ends_at = None if incoming.is_firing else max(starts_at, min(incoming.ends_at or tx.now, tx.now))
    times = (("fired", starts_at), ("resolved", ends_at))
    name = label(incoming.labels.get("alertname") or incoming.annotations.get("summary", ""))[:200]
    return r.Alert(
        number=tx.counters.alerts,
        fingerprint=incoming.fingerprint,
        name=name or f"Alert {tx.counters.alerts}",
        status="firing" if incoming.is_firing else "resolved",
        severity=triage.severity,
        labels=incoming.labels,
        annotations=incoming.annotations,
        values=incoming.values,
        generator_url=incoming.generator_url,
        links=incoming.links,
        left_out=incoming.left_out,
        starts_at=starts_at,
        ends_at=ends_at,
        silenced=silenced_until is not None,
        silenced_until=silenced_until,
        events=[r.AlertChange(what, time, r.SYSTEM) for what, time in times if time],
    )


def _triage(tx: ReadTx, labels: r.Labels) -> r.Triage:
    severity = _SEVERITIES.get(labels.get("severity", "").strip().lower(), "warning")
    for number, rule in enumerate(tx.settings.triage, 1):
        if score(rule.selectors, labels):
            reason = f"by rule {number} of dispatch.triage"
            return r.Triage(id=r.new_uuid(), decision=rule.decision, severity=rule.severity or severity, reason=reason)
    return r.Triage(id=r.new_uuid(), decision="investigate", severity=severity, reason="by its severity label")


def fire_test(tx: WriteTx, actor: r.Actor, labels: r.Labels, summary: str | None = None) -> r.Alert:
    """Fire a new test alert. By default it gets an investigation of its own."""
    number = tx.counters.alerts + 1
    labels = {"alertname": "TestAlert", "severity": "warning", "job": f"test-{number}", **labels}
    annotations = {"summary": summary or f"A test alert from {actor.name}. Nothing is wrong."}
    if store_alerts(tx, [IncomingAlert(f"test-{r.new_uuid()}", True, labels, annotations, {}, None, None, "")]):
        raise TooMany("Too many investigations are waiting (dispatch.max_pending).", retry_after=_RETRY_SECONDS)
    return tx.need(r.Alert, number)
