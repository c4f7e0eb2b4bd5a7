"""Acts on the events that the log has marked: a call waits or was cut off, or a trigger's task has finished."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from retinue.automations.db import RecordDb, Tx
from retinue.automations.notices import calls
from retinue.automations.notices.outgoing import Notice, post
from retinue.automations.triggers import runs
from retinue.automations.triggers.records import RunOfTask, Trigger
from retinue.automations.workers import Job
from retinue.core import events as e
from retinue.core.ids import now, root_of
from retinue.core.types.api import OWNER
from retinue.runtime.state.log import Log
from retinue.service.services import Services
from retinue.store.reads import follow_ups

_TIME_TO_ANSWER = timedelta(seconds=1)  # a program that decides its own calls needs no notice
_LEFT_AT_THE_REMINDER = 1 / 3


class LogEvent(Job, kw_only=True):
    """The event `seq` of the session that is its parent. The store writes it, in the event's own commit."""

    stage: calls.Stage = "new"


class LogEvents:
    def __init__(self, db: RecordDb, server: Services) -> None:
        self._db = db
        self._server = server

    def on_commit(self, log: Log, events: Sequence[e.StoredEvent]) -> None:
        if any(map(log.needs_follow_up, events)):
            self._db.wake(LogEvent, now())

    async def handle(self, job: LogEvent) -> None:
        found = await self._server.store.read(follow_ups.event_at, job.parent, job.seq)
        event, notice, again = found and found.event, None, None
        if found and isinstance(event, e.ToolResult):
            notice = calls.about_unknown_outcome(event, await self._context(job, found))
        elif found and isinstance(event, e.ToolWaiting):
            stage, again = _stage_of(job, event, found)
            if stage:
                users = await self._server.users.all()
                notice = calls.about_wait(event, stage, await self._context(job, found), users)
        await self._db.write(_finish, job, event, notice, again)

    async def _context(self, job: LogEvent, found: follow_ups.Found) -> calls.Context:
        def trigger_of(tx: Tx) -> Trigger | None:
            link = tx.get(RunOfTask, root_of(found.event.task_id))
            return tx.get(Trigger, link.parent) if link else None

        user, trigger = found.user or OWNER, await self._db.read(trigger_of)
        watchers = [user, *(trigger.readers if trigger else found.readers if found.origin == "trigger" else ())]
        return calls.Context(job.parent, found.agent, user, found.origin in e.UNATTENDED, watchers)


def _stage_of(
    job: LogEvent, call: e.ToolWaiting, found: follow_ups.Found
) -> tuple[calls.Stage | None, tuple[calls.Stage, datetime] | None]:
    """Which notice a wait needs now, if any, and for which one to look again when."""
    began, ends = call.time or now(), call.expires_at
    if found.ended_at and found.ended_at < ends:
        return None, None
    if now() >= ends or found.ended_at:
        return "expired", None
    if job.stage == "expired":  # the clock has been set back
        return None, ("expired", ends)
    if job.stage == "expiring":
        return "expiring", ("expired", ends)
    if found.origin not in e.UNATTENDED and now() < began + _TIME_TO_ANSWER < ends:
        return None, ("new", began + _TIME_TO_ANSWER)
    reminder = ends - (ends - began) * _LEFT_AT_THE_REMINDER
    return "new", ("expiring", reminder) if reminder > now() else ("expired", ends)


def _finish(
    tx: Tx,
    seen: LogEvent,
    event: e.StoredEvent | None,
    notice: Notice | None,
    again: tuple[calls.Stage, datetime] | None,
) -> None:
    if (job := tx.get(LogEvent, seen.id)) is None or (job.stage, job.due_at) != (seen.stage, seen.due_at):
        return  # another process has handled it
    if notice:
        post(tx, notice)
    if isinstance(event, e.TaskFinished):
        runs.finish_task(
            tx, event.task_id, runs.Ending(event.status, event.error, event.error_code, event.output, event.usage)
        )
    if again:
        job.stage, job.due_at = again
        tx.save(job)
    else:
        tx.remove(job)
