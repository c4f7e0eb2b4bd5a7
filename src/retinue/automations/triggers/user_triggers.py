"""What one caller can do with triggers: list, make, edit, pause and run them, and read their past."""

import secrets
import sys
from base64 import b64encode
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace
from pydantic import ValidationError

from retinue.automations.db import Entry, RecordDb, Tx
from retinue.automations.triggers import definitions, runs, views
from retinue.automations.triggers.records import Delivery, QueuedRun, Run, Trigger
from retinue.automations.triggers.starter import check_may_run_as
from retinue.automations.triggers.times import schedule_of, times_after
from retinue.config.parsing.validation import problems_text
from retinue.config.sections.triggers import MOST_TRIGGERS, TriggerSettings
from retinue.core.errors import Conflict, Forbidden, NotFound, UsageError
from retinue.core.ids import keyed_id, now
from retinue.core.json_text import JsonObject
from retinue.core.pagination import cut, number_in, page_of
from retinue.core.secrets import MASK
from retinue.core.types.automation import DeliveryInfo, Schedule, TriggerInfo, TriggerRun
from retinue.core.types.sdk import Page
from retinue.service.agents.registry import SavedAgent
from retinue.service.auth.tokens import Caller
from retinue.service.services import Services
from retinue.store.reads.visibility import EVERYONE

E = TypeVar("E", bound=Entry)
T = TypeVar("T")


class UserTriggers:
    """The triggers as one caller reaches them. `key` is the request's idempotency key."""

    def __init__(self, db: RecordDb, server: Services, caller: Caller, key: str | None = None) -> None:
        self._db = db
        self._server = server
        self._caller = caller
        self._key = key

    async def page(self, limit: int = 100, cursor: str | None = None, agent: str | None = None) -> Page[TriggerInfo]:
        base_url = await self._server.address()

        def read(tx: Tx) -> Page[TriggerInfo]:
            seen = [
                each for each in tx.all(Trigger) if views.may_see(self._caller, each) and agent in (None, each.agent)
            ]
            page = page_of(seen, lambda each: f"{each.agent} {each.seq:08} {each.id}", limit, cursor)
            return Page([views.trigger_info(tx, each, self._caller, base_url) for each in page.items], page.next)

        return await self._db.read(read)

    async def all(self) -> list[TriggerInfo]:
        return (await self.page(sys.maxsize)).items

    async def get(self, trigger_id: str) -> TriggerInfo:
        base_url = await self._server.address()
        return await self._db.read(
            lambda tx: views.trigger_info(tx, self._seen(tx, trigger_id), self._caller, base_url)
        )

    async def create(self, agent: str, given: JsonObject) -> TriggerInfo:
        """Make a trigger. A webhook without a secret gets one, which is shown only now."""
        caller, made = self._caller, bool(given.get("webhook") and not given.get("secret"))
        settings = read_settings(given | {"secret": _new_secret()} if made else given)
        self._server.agents.reload_if_edited()
        await self._server.agent_access.check(caller.user, agent)
        found = await self._server.agents.find(agent)
        created_at = found.created_at if isinstance(found, SavedAgent) else 0.0
        trigger_id = keyed_id("trg", caller.user.name, self._key)
        is_repeat = self._key is not None and await self._db.read(Tx.get, Trigger, trigger_id) is not None
        await self._check(agent, caller.user.name, settings, is_retimed=not is_repeat)

        def store(tx: Tx) -> Trigger:
            if earlier := tx.get(Trigger, trigger_id):
                return earlier
            about: dict[str, Any] = {"agent": agent, "agent_created_at": created_at, "owner": caller.user.name}
            trigger = Trigger(id=trigger_id, parent=f"{definitions.BY_ITSELF}{caller.user.name}", source="api", **about)
            if _is_full(tx, trigger):
                raise Conflict(f"A user may have up to {MOST_TRIGGERS:,} triggers.")
            self._apply(tx, trigger, settings)
            return trigger

        stored = await self._db.write(store)
        info = await self.get(stored.id)
        secret = self._server.vault.open(stored.sealed_secret) if made and stored.sealed_secret else None
        return replace(info, settings=info.settings | {"secret": secret}) if secret else info

    async def update(self, trigger_id: str, given: JsonObject) -> TriggerInfo:
        """Replace a trigger's settings. A secret that is `***` or left out stays."""
        before = await self._db.read(self._to_edit, trigger_id)
        if given.get("webhook") and given.get("secret") in (None, "", MASK):
            given = given | {"secret": before.sealed_secret and self._server.vault.open(before.sealed_secret)}
        settings = read_settings(given)
        await self._check(before.agent, before.owner, settings, is_retimed=settings.at != before.settings.at)
        await self._db.write(lambda tx: self._apply(tx, self._to_edit(tx, trigger_id), settings))
        return await self.get(trigger_id)

    async def delete(self, trigger_id: str) -> None:
        await self._db.write(lambda tx: definitions.delete(tx, self._to_edit(tx, trigger_id)))

    async def pause(self, trigger_id: str) -> TriggerInfo:
        why = f"{self._caller.user.name} paused it."
        await self._db.write(lambda tx: runs.pause(tx, self._to_change(tx, trigger_id), why))
        return await self.get(trigger_id)

    async def resume(self, trigger_id: str) -> TriggerInfo:
        await self._db.write(lambda tx: definitions.resume(tx, self._to_change(tx, trigger_id)))
        return await self.get(trigger_id)

    async def run_now(self, trigger_id: str, body: Any = None, event: str = "") -> TriggerRun:
        """Queue a run, even of a paused trigger. `body` and `event` stand in for a delivery's, unfiltered."""
        run_id = keyed_id("run", f"{trigger_id} {self._caller.user.name}", self._key)

        def queue(tx: Tx) -> TriggerRun:
            trigger = self._to_change(tx, trigger_id)
            if (run := tx.get(Run, run_id)) is None:
                runs.enqueue(tx, trigger, run_id, "manual", event, body)
                run = runs.add_run(tx, Run(id=run_id, parent=trigger.id, cause="manual", time=tx.now))
            return views.run_info(tx, run)

        return await self._db.write(queue)

    async def stop(self, trigger_id: str, run_id: str) -> None:
        """Stop a run, or take it out of the queue. Its session may be a service account's, which nobody else opens."""

        def take(tx: Tx) -> Run:
            trigger, run = self._to_change(tx, trigger_id), tx.get(Run, run_id)
            if run is None or run.parent != trigger.id:
                raise NotFound(f"This trigger has no run {run_id!r:.100}.")
            if queued := tx.get(QueuedRun, run.id):
                if queued.message is not None:
                    raise Conflict("This run is just starting. Try again in a moment.")
                runs.skip(tx, queued, f"{self._caller.user.name} stopped it.")
                runs.advance(tx, trigger)
            return run

        if (run := await self._db.write(take)).status == "running" and run.user and run.session_id:
            sessions = self._server.sessions(Caller.of(await self._server.users.get(run.user)), "trigger")
            await (await sessions.open(run.session_id)).stop(run.task_id)

    async def runs(self, trigger_id: str, limit: int = 50, cursor: str | None = None) -> Page[TriggerRun]:
        return await self._past(Run, views.run_info, trigger_id, limit, cursor)

    async def deliveries(self, trigger_id: str, limit: int = 50, cursor: str | None = None) -> Page[DeliveryInfo]:
        return await self._past(Delivery, lambda _, each: views.delivery_info(each), trigger_id, limit, cursor)

    async def _past(
        self, kind: type[E], view: Callable[[Tx, E], T], trigger_id: str, limit: int, cursor: str | None
    ) -> Page[T]:
        def read(tx: Tx) -> Page[T]:
            found = tx.newest(kind, self._seen(tx, trigger_id).id, limit + 1, number_in(cursor) if cursor else None)
            page = cut(found, limit, lambda each: each.seq)
            return Page([view(tx, each) for each in page.items], page.next)

        return await self._db.read(read)

    async def _check(self, agent: str, owner: str, settings: TriggerSettings, *, is_retimed: bool) -> None:
        users = self._server.users
        if settings.user not in (None, self._caller.user.name):
            self._caller.require("admin")
        check_may_run_as(await users.get(owner), await users.get(settings.user or owner))
        await self._server.agent_access.check_shared(await users.get(settings.user or owner), agent)
        for name in set(settings.shared_with) - {EVERYONE}:
            await users.get(name)
        if settings.at and is_retimed and next(times_after(settings, now()), None) is None:
            raise UsageError(f"at: that time has passed, in the time zone {settings.timezone}.")

    def _apply(self, tx: Tx, trigger: Trigger, settings: TriggerSettings) -> None:
        if settings.webhook and definitions.holder_of(tx, settings.webhook) not in (None, trigger):
            raise Conflict(f"Another trigger has the webhook {settings.webhook}. Choose another name.")
        definitions.apply(tx, trigger, settings, self._server.vault)

    def _seen(self, tx: Tx, trigger_id: str) -> Trigger:
        if (trigger := tx.get(Trigger, trigger_id)) is None or not views.may_see(self._caller, trigger):
            raise NotFound(f"There is no trigger {trigger_id!r:.100}.")
        return trigger

    def _to_change(self, tx: Tx, trigger_id: str) -> Trigger:
        if not views.may_change(self._caller, trigger := self._seen(tx, trigger_id)):
            raise Forbidden(f"Only {trigger.owner} or an admin may change or run this trigger.")
        return trigger

    def _to_edit(self, tx: Tx, trigger_id: str) -> Trigger:
        if (trigger := self._to_change(tx, trigger_id)).source != "api":
            place = "file" if trigger.source == "file" else "definition"
            raise Conflict(f"This trigger is in the {place} of the agent {trigger.agent}. Change it there.")
        return trigger


def read_settings(given: JsonObject) -> TriggerSettings:
    try:
        return TriggerSettings.model_validate(given)
    except ValidationError as error:
        raise UsageError(problems_text(error).removeprefix(": ")) from None


def preview(given: JsonObject) -> Schedule:
    """When a trigger with these settings would run, if it were made now."""
    settings = read_settings(given | {"secret": _new_secret()} if given.get("webhook") else given)
    return schedule_of(settings, next(times_after(settings, now()), None))


def _is_full(tx: Tx, new: Trigger) -> bool:
    may_be = tx.table.last_seq(Trigger.__name__, new.parent) >= MOST_TRIGGERS
    return may_be and len(tx.oldest(Trigger, new.parent)) >= MOST_TRIGGERS


def _new_secret() -> str:
    """A secret in the form of Standard Webhooks. Other senders take it as it stands."""
    return f"whsec_{b64encode(secrets.token_bytes(24), altchars=b'AB').decode()}"
