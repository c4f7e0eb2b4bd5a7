"""The life of a run: a time comes due, the run waits its turn, and it ends. Each rule is one transaction's work."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from retinue.automations.db import Tx
from retinue.automations.notices.outgoing import Notice, post
from retinue.automations.triggers.records import Delivery, Payload, QueuedRun, Run, RunOfTask, Trigger
from retinue.automations.triggers.times import times_after
from retinue.core.errors import TooMany
from retinue.core.events import FinalStatus
from retinue.core.ids import keyed_id
from retinue.core.json_text import as_text
from retinue.core.types.automation import NoticeEvent, RunCause
from retinue.core.usage import Usage
from retinue.store.server.records import TaskRow

KEPT_RUNS = 2000
MOST_QUEUED = 1000
_ON_TIME = timedelta(minutes=1)
_OVERLAP = "The run before had not ended."
_LATE = "No server was running at that time."
PAUSED = "The trigger was paused."
DELETED = "Its session was deleted."


@dataclass(frozen=True, slots=True)
class Ending:
    status: FinalStatus
    error: str | None = None
    error_code: str | None = None
    output: Any = None
    usage: Usage = Usage()  # noqa: RUF009 - it is frozen


def on_due(tx: Tx, trigger: Trigger) -> None:
    """Queue the runs for the times that have come. The next time is stored with them, so that none is taken twice."""
    assert trigger.due_at is not None
    settings, first = trigger.settings, trigger.due_at
    passed = takewhile(lambda time: time <= tx.now, times_after(settings, first))
    times = [first, *islice(passed, MOST_QUEUED)]
    trigger.due_at = next(times_after(settings, tx.now, first), None)
    if len(times) > MOST_QUEUED:  # too many to count, so the last stands for all the rest
        times[-1] = tx.now
    tx.save(trigger)
    if settings.missed == "all":
        for time in times:
            _make_up(tx, trigger, time, 0, MOST_QUEUED)
    elif settings.missed == "once":
        _make_up(tx, trigger, times[-1], len(times) - 1, 1)
    else:
        is_on_time = tx.now - times[-1] <= _ON_TIME
        if late := times[: -1 if is_on_time else None]:
            _skip_times(tx, trigger, late[-1], len(late) - 1, _LATE)
        if is_on_time and not settings.overlap and (_is_busy(tx, trigger) or tx.oldest(QueuedRun, trigger.id, 1)):
            _skip_times(tx, trigger, times[-1], 0, _OVERLAP)
        elif is_on_time:
            _make_up(tx, trigger, times[-1], 0, MOST_QUEUED)
    advance(tx, trigger)


def _make_up(tx: Tx, trigger: Trigger, time: datetime, missed: int, most_waiting: int) -> None:
    """Queue a run for a due time. If enough already wait, the last of them stands for this time too."""
    if tx.get(Run, run_id := _id_for(trigger, time)):  # the clock has been set back
        return
    last = next(iter(tx.newest(QueuedRun, trigger.id, 1)), None)
    run = tx.get(Run, last.id) if last and last.cause == "schedule" and last.due_at is None else None
    if last and run and _queue_length(tx, trigger) >= most_waiting:
        last.time = run.time = time
        run.missed += missed + 1
        tx.save(last)
        tx.save(run)
    else:
        tx.add(QueuedRun(id=run_id, parent=trigger.id, cause="schedule", time=time))
        add_run(tx, Run(id=run_id, parent=trigger.id, cause="schedule", time=time, missed=missed))


def _skip_times(tx: Tx, trigger: Trigger, time: datetime, missed: int, reason: str) -> None:
    last = next(iter(tx.newest(Run, trigger.id, 1)), None)
    if last and (last.status, last.reason) == ("skipped", reason):
        last.time, last.missed = time, last.missed + missed + 1
        tx.save(last)
    elif not tx.get(Run, run_id := _id_for(trigger, time)):
        about: dict[str, Any] = {"time": time, "missed": missed, "status": "skipped", "reason": reason}
        add_run(tx, Run(id=run_id, parent=trigger.id, cause="schedule", **about))


def _id_for(trigger: Trigger, time: datetime) -> str:
    return keyed_id("run", trigger.id, time.isoformat())


def enqueue(tx: Tx, trigger: Trigger, run_id: str, cause: RunCause, event: str, body: Any) -> None:
    """Queue a run for a delivery or for a person's request."""
    if _queue_length(tx, trigger) >= MOST_QUEUED:
        raise TooMany(f"{MOST_QUEUED:,} runs of this trigger wait to start, which is the limit.", retry_after=60)
    tx.add(QueuedRun(id=run_id, parent=trigger.id, cause=cause, time=tx.now, event=event))
    if body is not None:
        tx.add(Payload(id=run_id, parent=trigger.id, body=body))
    advance(tx, trigger)


def _queue_length(tx: Tx, trigger: Trigger) -> int:
    ends = [*tx.oldest(QueuedRun, trigger.id, 1), *tx.newest(QueuedRun, trigger.id, 1)]
    return ends[1].seq - ends[0].seq + 1 if ends else 0


def add_run(tx: Tx, run: Run) -> Run:
    """Store a run, and forget the oldest ones that have ended."""
    tx.add(run)
    for old in tx.newest(Run, run.parent, 10, run.seq - KEPT_RUNS + 1) if run.seq > KEPT_RUNS else ():
        if old.status not in ("queued", "running") or (old.task_id and is_gone(tx, old)):
            tx.remove(old)
            tx.remove_key(RunOfTask, old.task_id or "")
    return run


def advance(tx: Tx, trigger: Trigger) -> None:
    """Make the oldest queued run due, if it may start."""
    settings = trigger.settings
    may_overlap = bool(settings.webhook) if settings.overlap is None else settings.overlap
    for queued in tx.oldest(QueuedRun, trigger.id, 1):
        if queued.due_at is None and (may_overlap or not _is_busy(tx, trigger)):
            queued.due_at = tx.now
            tx.save(queued)


def _is_busy(tx: Tx, trigger: Trigger) -> bool:
    run = tx.get(Run, trigger.last_started or "")
    return run is not None and run.status == "running" and not is_gone(tx, run)


def is_gone(tx: Tx, run: Run) -> bool:
    """Whether a run's session has been deleted. No event tells of that."""
    return not (task_of(tx, run) or tx.get(QueuedRun, run.id))


def task_of(tx: Tx, run: Run) -> TaskRow | None:
    """A run's task, if it has been committed and its session still exists."""
    return tx.table.task(run.session_id or "", run.task_id or "")


def dequeue(tx: Tx, run_id: str) -> None:
    tx.remove_key(QueuedRun, run_id)
    tx.remove_key(Payload, run_id)


def skip(tx: Tx, queued: QueuedRun, reason: str) -> None:
    """Take a run out of the queue without starting it."""
    dequeue(tx, queued.id)
    for record in (tx.get(Run, queued.id), tx.get(Delivery, queued.id)):
        if record:
            record.status, record.reason = "skipped", reason
            tx.save(record)


def skip_waiting(tx: Tx, trigger: Trigger, reason: str) -> None:
    for queued in tx.oldest(QueuedRun, trigger.id):
        if queued.message is None:  # or its task may exist already
            skip(tx, queued, reason)


def pause(tx: Tx, trigger: Trigger, reason: str) -> None:
    trigger.paused_because, trigger.due_at = reason, None
    tx.save(trigger)
    skip_waiting(tx, trigger, PAUSED)


def finish_task(tx: Tx, task_id: str, ending: Ending) -> None:
    """End the run that this task belongs to, if any."""
    if (link := tx.get(RunOfTask, task_id)) and (run := tx.get(Run, link.run_id)):
        finish(tx, run, ending)


def finish(tx: Tx, run: Run, ending: Ending) -> None:
    run.status, run.reason, run.usage = ending.status, ending.error and ending.error[:1000], ending.usage
    run.finished_at = tx.now
    tx.save(run)
    dequeue(tx, run.id)
    tx.remove_key(RunOfTask, run.task_id or "")
    if (trigger := tx.get(Trigger, run.parent)) is None or trigger.is_removed:
        return
    if ending.status == "done":
        trigger.failures = 0
        trigger.last_good_at = max(filter(None, (trigger.last_good_at, run.started_at)))
        _tell(tx, trigger, run, "finished", "has finished", "", as_text(ending.output))
    elif ending.status == "failed":
        trigger.failures += 1
        code = f"Its error code is {ending.error_code}." if ending.error_code else ""
        _tell(tx, trigger, run, "failed", "has failed", code, run.reason or "")
        if trigger.failures >= trigger.settings.pause_after and not trigger.paused_because:
            count = "A run has" if trigger.failures == 1 else f"{trigger.failures} runs in a row have"
            pause(tx, trigger, f"{count} failed.")
            _tell(tx, trigger, run, "paused", "is paused", f"{count} failed. Resume it once that is mended.", "")
    tx.save(trigger)
    advance(tx, trigger)


def _tell(tx: Tx, trigger: Trigger, run: Run, kind: NoticeEvent, verb: str, text: str, detail: str) -> None:
    named = trigger.agent if trigger.name == trigger.agent else f"{trigger.agent} ({trigger.name})"
    has_page = run.session_id and kind != "paused"
    about = {"agent": trigger.agent, "trigger_id": trigger.id, "trigger": trigger.name, "run_id": run.id}
    notice = Notice(
        type=kind,
        title=f"{'The trigger' if kind == 'paused' else 'A run'} of {named} {verb}",
        text=text,
        path=f"/chat/{run.session_id}" if has_page else f"/automations/{trigger.id}",
        fields=about | {"user": trigger.user, "session_id": run.session_id, "task_id": run.task_id},
        detail=detail,
        detail_fields={"output" if kind == "finished" else "error": detail[:100_000]} if detail else {},
        users={trigger.user, *trigger.readers},
    )
    post(tx, notice)
