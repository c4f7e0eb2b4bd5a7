"""Starting a queued run. Its session and task have ids that follow from its own, so a second attempt starts nothing."""

from datetime import datetime
from typing import Any

from retinue.automations.db import RecordDb, Tx
from retinue.automations.triggers import runs
from retinue.automations.triggers.records import Delivery, Payload, QueuedRun, Run, RunOfTask, Trigger
from retinue.config.parsing.document import texts_in
from retinue.config.sections.triggers import is_template
from retinue.core.agent_ref import AgentRef
from retinue.core.errors import Closed, Forbidden, StorageError, TooMany, UsageError
from retinue.core.ids import keyed_id, now
from retinue.core.json_text import JsonObject, as_text
from retinue.core.types.api import User
from retinue.jobs.timers import log_unexpected
from retinue.service.auth.tokens import Caller
from retinue.service.services import Services
from retinue.templates.rendering import RenderingInterrupted, TemplateError, fill
from retinue.tools.sandbox.slots import slot

_DEFAULT_BUDGET = {"tokens": 2_000_000, "seconds": 3600}
_PASSING = (Closed, RenderingInterrupted, StorageError, TooMany)


class Starter:
    def __init__(self, db: RecordDb, server: Services) -> None:
        self._db = db
        self._server = server

    async def start(self, queued: QueuedRun) -> None:
        """Start a run, skip it or fail it. If this raises, it should be tried again."""
        if (trigger := await self._db.read(Tx.get, Trigger, queued.parent)) is None:
            return
        try:
            if queued.message is None:
                await self._prepare(trigger, queued)
            if ready := await self._db.read(_if_ready, queued.id):
                await self._commit_task(trigger, *ready)
        except _PASSING:
            raise
        except Exception as error:
            log_unexpected(error)
            await self._db.write(_fail, queued, self._server.mask(str(error)) or type(error).__name__)
        await self._db.write(_started, queued)

    async def _prepare(self, trigger: Trigger, queued: QueuedRun) -> None:
        """Render the run's message, and store it with the ids of its session and task."""
        settings, payload = trigger.settings, await self._db.read(Tx.get, Payload, queued.id)
        body = payload.body if payload else {}
        times = {"time": _shown(queued.time, trigger), "last_run": _shown(trigger.last_good_at, trigger)}
        parts: JsonObject | None = {"message": settings.message, "session": settings.session}
        condition = settings.filter if queued.cause == "webhook" else None
        if parts and (condition or any(is_template(text) for _, text in texts_in(parts))):
            try:
                async with slot():
                    parts = await fill(parts, times | {"body": body, "event": queued.event}, condition)
            except RenderingInterrupted:
                raise
            except TemplateError as error:
                why = f"A template can't be rendered: {error}."
                if queued.cause != "webhook":
                    raise UsageError(why) from None
                return await self._db.write(_skip, queued, why)
        if parts is None:
            return await self._db.write(_skip, queued, "It doesn't match the filter.")
        definition = (await self._server.agents.describe(trigger.agent)).definition
        is_code = definition.get("workflow") or definition.get("pipeline")
        message = parts["message"]
        if settings.message is None:
            message = body if settings.webhook or definition.get("input_schema") else "It is time for your run."
        text = as_text(message)
        if not (is_code or settings.webhook):
            text = f"{text}\n\n{_about_times(trigger, queued)}"
        about = times | {"name": trigger.name, "event": queued.event}
        state = {"trigger": about} if definition.get("workflow") else None
        key = None if parts["session"] in (None, "") else f"{trigger.user} {trigger.agent} {parts['session']}"
        return await self._db.write(_store_message, queued, text, state, keyed_id("ses", trigger.id, key or queued.id))

    async def _commit_task(self, trigger: Trigger, queued: QueuedRun, run: Run) -> None:
        server = self._server
        user = await self._runs_as(trigger)
        definition = (await server.agents.describe(trigger.agent)).definition
        agent = AgentRef(trigger.agent, created_at=trigger.agent_created_at)
        changes = _changes(trigger, user, definition)
        sessions, title = server.sessions(Caller.of(user), "trigger"), _title(trigger, queued)
        session = await sessions.create(agent, changes, title=title, session_id=run.session_id)
        if session.log.seq:  # the trigger may have changed since the session's first run
            await session.update(None, changes)
        await self._db.write(_share, trigger.id, session.id)
        overrides = queued.state and {"state": (definition.get("state") or {}) | queued.state}
        await session.start(queued.message or "", "queue", run.id, overrides)

    async def _runs_as(self, trigger: Trigger) -> User:
        owner, user = await self._server.users.get(trigger.owner), await self._server.users.get(trigger.user)
        check_may_run_as(owner, user)
        return user


def check_may_run_as(owner: User, user: User) -> None:
    """Raise `Forbidden` unless a trigger of `owner` may start runs as `user`."""
    if user.name != owner.name and owner.role != "admin":
        raise Forbidden(f"user: only an admin's trigger may run as someone else, and this one is {owner.name}'s.")
    for each in (owner, user):
        if each.disabled:
            raise Forbidden(f"The user {each.name} has been disabled.")
        Caller.of(each).require("run")


def _changes(trigger: Trigger, user: User, definition: JsonObject) -> JsonObject:
    """The safeguards of a run's session. They are the session's own, so that they also hold for a retry by hand."""
    settings = trigger.settings
    is_cautious = bool(settings.webhook) if settings.cautious is None else settings.cautious
    usual = {
        "budget": _DEFAULT_BUDGET,
        "cautious": is_cautious,
        "approvers": [trigger.owner, "role:admin"] if user.is_service else None,
    }
    changes = {name: value for name, value in usual.items() if value and not definition.get(name)}
    return changes | ({"budget": trigger.options["budget"]} if "budget" in trigger.options else {})


def _shown(time: datetime | None, trigger: Trigger) -> str | None:
    return time.astimezone(trigger.settings.zone).isoformat(timespec="seconds") if time else None


def _about_times(trigger: Trigger, queued: QueuedRun) -> str:
    begins = now().astimezone(trigger.settings.zone)
    is_late = (begins - queued.time).total_seconds() > 60
    due = f" It was due at {_shown(queued.time, trigger)}." if is_late else ""
    last = _shown(trigger.last_good_at, trigger)
    since = f"The last run that ended well began at {last}." if last else "No earlier run has ended well."
    return f"(This run was started by a schedule. It is {begins:%A}, {_shown(begins, trigger)}.{due} {since})"


def _title(trigger: Trigger, queued: QueuedRun) -> str:
    if trigger.settings.webhook and isinstance(trigger.settings.message, str) and queued.message:
        return queued.message.strip().partition("\n")[0][:100] or trigger.name
    return f"{trigger.name}, {queued.time.astimezone(trigger.settings.zone):%Y-%m-%d %H:%M}"


def _skip(tx: Tx, seen: QueuedRun, reason: str) -> None:
    if (queued := tx.get(QueuedRun, seen.id)) and queued.message is None:
        runs.skip(tx, queued, reason)


def _run_of(tx: Tx, queued: QueuedRun) -> Run:
    """A queued run's record. A delivery has none until it has passed the filter."""
    if delivery := tx.get(Delivery, queued.id):
        delivery.status = "started"
        tx.save(delivery)
    new = Run(id=queued.id, parent=queued.parent, cause=queued.cause, time=queued.time)
    return tx.get(Run, queued.id) or runs.add_run(tx, new)


def _store_message(tx: Tx, seen: QueuedRun, message: str, state: JsonObject | None, session_id: str) -> None:
    queued, trigger = tx.get(QueuedRun, seen.id), tx.get(Trigger, seen.parent)
    if queued is None or trigger is None or queued.message is not None:
        return
    run = _run_of(tx, queued)
    run.status, run.started_at, run.user = "running", tx.now, trigger.user
    run.session_id, run.task_id = session_id, keyed_id("task", session_id, run.id)
    queued.message, queued.state, trigger.last_started = message, state, run.id
    changed: list[Any] = [run, queued, trigger]
    if delivery := tx.get(Delivery, run.id):
        delivery.session_id = session_id
        changed.append(delivery)
    for record in changed:
        tx.save(record)
    tx.add(RunOfTask(id=run.task_id, parent=trigger.id, run_id=run.id))
    tx.remove_key(Payload, run.id)


def _if_ready(tx: Tx, run_id: str) -> tuple[QueuedRun, Run] | None:
    """A run that has its message, and no task yet."""
    queued, run = tx.get(QueuedRun, run_id), tx.get(Run, run_id)
    return (queued, run) if queued and run and not runs.task_of(tx, run) else None


def _share(tx: Tx, trigger_id: str, session_id: str) -> None:
    if trigger := tx.get(Trigger, trigger_id):
        for user in trigger.readers - {trigger.user}:
            tx.table.set_shared(session_id, user, is_shared=True)


def _fail(tx: Tx, seen: QueuedRun, error: str) -> None:
    if (queued := tx.get(QueuedRun, seen.id)) and not runs.task_of(tx, run := _run_of(tx, queued)):
        tx.remove_key(RunOfTask, run.task_id or "")
        run.session_id = run.task_id = None
        runs.finish(tx, run, runs.Ending("failed", f"It could not start. {error}"))


def _started(tx: Tx, seen: QueuedRun) -> None:
    if (queued := tx.get(QueuedRun, seen.id)) and queued.created_at == seen.created_at:  # or it is a redelivery's
        runs.dequeue(tx, seen.id)
    if trigger := tx.get(Trigger, seen.parent):
        runs.advance(tx, trigger)
