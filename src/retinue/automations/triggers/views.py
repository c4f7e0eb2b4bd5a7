"""Triggers, runs and deliveries as a caller is shown them."""

from retinue.automations.db import Tx
from retinue.automations.triggers import definitions, runs
from retinue.automations.triggers.records import Delivery, Run, Trigger
from retinue.automations.triggers.times import schedule_of
from retinue.core.secrets import MASK
from retinue.core.types.automation import DeliveryInfo, RunStatus, TriggerInfo, TriggerRun
from retinue.service.auth.tokens import Caller
from retinue.store.reads.visibility import EVERYONE


def may_change(caller: Caller, trigger: Trigger) -> bool:
    """An admin's own trigger may run as anyone, so a token of theirs that lacks `admin` can't touch such a one."""
    is_own = caller.user.name == trigger.owner == trigger.user and trigger.source != "file"
    return "run" in caller.scopes and (is_own or "admin" in caller.scopes)


def may_see(caller: Caller, trigger: Trigger) -> bool:
    is_named = not {caller.user.name, EVERYONE}.isdisjoint({trigger.user, *trigger.readers})
    return not trigger.is_removed and (is_named or "admin" in caller.scopes)


def trigger_info(tx: Tx, trigger: Trigger, caller: Caller, base_url: str) -> TriggerInfo:
    settings, why = trigger.settings, trigger.paused_because
    if settings.webhook and not why and definitions.holder_of(tx, settings.webhook) is not trigger:
        why = f"Another trigger has the webhook {settings.webhook}. Give this one another name."
    schedule = schedule_of(settings, trigger.due_at)
    return TriggerInfo(
        id=trigger.id,
        name=trigger.name,
        agent=trigger.agent,
        source=trigger.source,
        owner=trigger.owner,
        user=trigger.user,
        settings=trigger.options | ({"secret": MASK} if settings.webhook else {}),
        when=schedule.when,
        next_times=schedule.next_times,
        url=settings.webhook and f"{base_url}/webhooks/triggers/{settings.webhook}",
        status="paused" if why else "active" if settings.webhook or trigger.due_at else "ended",
        paused_because=why,
        last_run=next((run_info(tx, run) for run in tx.newest(Run, trigger.id, 1)), None),
        may_change=may_change(caller, trigger),
    )


def run_info(tx: Tx, run: Run) -> TriggerRun:
    status: RunStatus = run.status
    reason, usage, session_id = run.reason, run.usage, run.session_id
    if status == "running":
        if task := runs.task_of(tx, run):
            # It counts as running until its end has been taken in, with the reason and what follows from it.
            status, usage = task.status if task.status in ("queued", "waiting") else status, task.usage
        elif runs.is_gone(tx, run):
            status, reason, session_id = "stopped", runs.DELETED, None
        else:
            status, session_id = "queued", None
    return TriggerRun(
        id=run.id,
        cause=run.cause,
        time=run.time,
        status=status,
        reason=reason,
        missed=run.missed,
        session_id=session_id,
        task_id=session_id and run.task_id,
        started_at=run.started_at,
        finished_at=run.finished_at,
        usage=usage,
    )


def delivery_info(delivery: Delivery) -> DeliveryInfo:
    return DeliveryInfo(
        id=delivery.id,
        time=delivery.created_at,
        event=delivery.event,
        status=delivery.status,
        reason=delivery.reason,
        repeats=delivery.repeats,
        run_id=delivery.id if delivery.status == "started" else None,
        session_id=delivery.session_id,
    )
