"""Keeps a server's own tasks going: after a start, after another server has died, and after a fault has passed."""

import asyncio
import gc
import logging
from collections import OrderedDict
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from retinue.core.errors import Closed, Forbidden, RetinueError
from retinue.core.events import TaskWarning
from retinue.core.served import OWNER
from retinue.runtime.endings import Events, fail_task
from retinue.runtime.state import TaskState
from retinue.runtime.supervisor import Supervisor
from retinue.store import queries
from retinue.team.casting import Gone, HostedCasting

if TYPE_CHECKING:
    from retinue.team.team import Team

logger = logging.getLogger("retinue")
_NO_WAY_BACK = ("v1", "mcp")
_KEPT_SESSIONS = 256
_KEPT_CHARS = 16_000_000
_ROUND_SECONDS = 5.0


class Keeper:
    def __init__(self, team: "Team") -> None:
        self._team = team
        self._scheduler = team.scheduler
        self._recent: OrderedDict[str, Supervisor] = OrderedDict()
        self._dropped = 0

    def keep(self, supervisor: Supervisor) -> None:
        """A session that was just used will likely be used again, and loading it costs several queries."""
        self._recent[supervisor.log.root_id] = supervisor
        self._recent.move_to_end(supervisor.log.root_id)
        size = sum(each.log.size for each in self._recent.values())
        while len(self._recent) > _KEPT_SESSIONS or size > _KEPT_CHARS:
            dropped = self._recent.popitem(last=False)[1].log.size
            size, self._dropped = size - dropped, self._dropped + dropped
        if self._dropped > _KEPT_CHARS:  # sessions are cycles, and the collector counts objects, not their size
            self._dropped = 0
            asyncio.get_running_loop().call_soon(gc.collect)

    async def open(self, session_id: str) -> Supervisor:
        if self._scheduler.host.draining:
            raise Closed
        supervisor = self._scheduler.find(session_id) or await self._scheduler.open(session_id)
        if supervisor.is_deleted:
            self._recent.pop(session_id, None)
            raise queries.no_session(session_id)
        if not all(map(supervisor.binding_of, supervisor.log.tasks)):
            await self.take_up(supervisor)
        return supervisor

    async def run(self) -> None:
        """Until cancelled. A round is skipped while nothing can have changed, so an idle server stays idle."""
        seen = None
        while True:
            edition = self._team.tables.edition + self._scheduler.outside_changes
            with suppress(RetinueError):  # a broken database shows at the next write
                seen = edition if edition == seen or await self._round() else None
            self._scheduler.retry_faults()
            await asyncio.sleep(_ROUND_SECONDS)

    async def _round(self) -> bool:
        """True if every task that a server began is now in this one's care."""
        owners = self._scheduler.host.owners
        self._team.agents.notice_edits()
        is_settled = True
        is_cluster = self._team.settings.temporal is not None  # where Temporal says who takes a session up
        served = [] if is_cluster else await self._scheduler.store.read(queries.served_sessions)
        living = {owner for owner in {owner for _, owner in served} if await owners.lives(owner)}
        for session_id, owner in served:
            if owner in living:
                is_settled &= owner == owners.me
            else:
                with suppress(RetinueError):  # deleted meanwhile
                    is_settled &= await self.take_up(await self._scheduler.open(session_id))
        await self.stop_the_disabled()
        return is_settled

    async def stop_the_disabled(self) -> None:
        for supervisor in [each for each in self._scheduler.host.busy if isinstance(each, Supervisor)]:
            if (await self._team.users.get(supervisor.log.user or OWNER)).disabled:
                await supervisor.stop(list(supervisor.log.tasks))

    async def take_up(self, supervisor: Supervisor) -> bool:
        """False if a task must wait for the operator to mend something."""
        log, host = supervisor.log, self._scheduler.host
        served = [task for task in log.root_tasks() if task.opening.origin and task.owned_epoch != task.epoch]
        if lost := [task.id for task in served if task.opening.origin in _NO_WAY_BACK]:
            owners = await log.store.read(queries.owners, log.root_id)
            await supervisor.stop(
                [task for task in lost if task in owners and not await host.owners.lives(owners[task][0])]
            )
        if host.wake:  # the caller may be connected to another node
            unbound = supervisor.unbound()
            return all([await self._bind(supervisor, task) for task in served if task.id in unbound])
        resumable = [task for task in served if task.opening.origin not in _NO_WAY_BACK]
        return all([await self._bind(supervisor, task) for task in resumable if not supervisor.binding_of(task.id)])

    async def _bind(self, supervisor: Supervisor, task: TaskState) -> bool:
        log, casting = supervisor.log, HostedCasting(self._team, supervisor.log.user or OWNER)
        stored, setup = await log.store.read(queries.setup, log.root_id), task.opening.setup
        try:
            cast = await (
                casting.of_task(log.root_id, stored, setup)
                if setup
                else casting.reopened(log.root_id, stored, None, {})
            )
        except (Gone, Forbidden) as error:
            await log.commit(partial(_failure, task, f"The task can't carry on. {error}"))
        except RetinueError as error:
            message = self._team.engine.mask(f"The task can't carry on yet. {error}")
            warning = TaskWarning(task_id=task.id, message=message)
            if await log.commit(lambda: [] if task.finished or message in task.warnings else [warning]):
                logger.warning("Session %s: %s", log.root_id, message)
            return False
        else:
            supervisor.bind_task(task.id, cast.binding)
        return True


def _failure(task: TaskState, why: str) -> Events:
    return [] if task.finished else fail_task(task, why, "config")
