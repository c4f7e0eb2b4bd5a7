"""The Temporal activity that runs a session on this node for as long as it has something to do."""

import asyncio
import logging
from functools import partial

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from retinue.cluster.lease import Lease
from retinue.cluster.placement import TemporalPlacement
from retinue.cluster.workflow import CARRY_ON
from retinue.core.errors import NotFound, RetinueError
from retinue.core.ids import now
from retinue.runtime.sessions.manager import SessionManager
from retinue.runtime.sessions.recovery import Accounts
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.store.database import DatabaseUnavailable

logger = logging.getLogger("retinue")
_SHORTEST_REST = 0.1


class SessionActivity:
    """Runs a session's tasks on this node, as a Temporal activity."""

    def __init__(self, manager: SessionManager, accounts: Accounts, placement: TemporalPlacement) -> None:
        self._manager = manager
        self._accounts = accounts
        self._placement = placement
        self.sessions = 0
        """How many it has now."""

    @activity.defn(name=CARRY_ON)
    async def carry_on(self, session_id: str) -> float | None:
        """Run a session until nothing can move. Returns the seconds until its next deadline, if it has one."""
        lease = Lease()
        self.sessions += 1
        try:
            with lease.renewing(partial(self._placement.on_renewal, lease)):
                return await self._run(session_id, lease)
        except NotFound:
            return None
        except asyncio.CancelledError:
            logger.warning("Session %s: this node's lease on it has lapsed.", session_id)
            self._placement.wake(session_id)  # Temporal may have lost its workflow
            raise _elsewhere("The lease has lapsed.") from None
        except RetinueError as error:
            raise _elsewhere(type(error).__name__) from None  # Temporal gets ids only, and so not its message
        finally:
            self.sessions -= 1

    async def _run(self, session_id: str, lease: Lease) -> float | None:
        if self._manager.process.draining:
            raise _elsewhere("The node is shutting down.")
        supervisor = await self._manager.load(session_id)
        log, store = supervisor.log, self._manager.store
        self._manager.touch(supervisor)
        if any(task.is_mine for task in log.tasks.values()):  # else claiming one records it
            await store.claim(session_id, lease.placed_at, None)
        with self._placement.placed(log, lease):
            supervisor.retry()
            log.wake()  # an earlier placement here is over
            while self._placement.is_latest(log, lease) and await self._has_work(supervisor):
                if isinstance(supervisor.fault, DatabaseUnavailable) and not _has_calls_in_hand(supervisor):
                    raise _elsewhere("This node can't reach the database.")  # the others may
                await log.changed()
            is_current, seq = self._placement.is_latest(log, lease), log.seq
            deadlines = [deadline for task in log.tasks.values() if (deadline := task.next_deadline())]
        if supervisor.is_deleted:
            return None
        if not is_current:
            raise _elsewhere("The session has been placed again.")
        if log.tasks and self._manager.process.draining:
            await store.release_tasks(session_id)
            raise _elsewhere("The node is shutting down.")
        if supervisor.tasks_without_agent():
            raise _elsewhere("This node can't set the session's agent up. Its log says why.")
        if log.tasks:
            await store.rest(session_id, lease.placed_at, seq)
        return max((min(deadlines) - now()).total_seconds(), _SHORTEST_REST) if deadlines else None

    async def _has_work(self, supervisor: Supervisor) -> bool:
        """Load any missing agents, and say whether a task can move. Nothing is awaited after that is found out."""
        tried: set[str] = set()
        while not self._manager.process.draining and (missing := supervisor.tasks_without_agent()) - tried:
            tried |= missing
            await self._manager.resume(supervisor, self._accounts)
        return supervisor.has_served_work()


def _has_calls_in_hand(supervisor: Supervisor) -> bool:
    """Whether only this node knows how some call has gone. Any other would have to say "outcome unknown"."""
    calls = (call for task in supervisor.log.tasks.values() for call in task.calls.values())
    return bool(supervisor.runs) or any(call.uncommitted_result or call.unused_start for call in calls)


def _elsewhere(why: str) -> ApplicationError:
    """Make an error that has Temporal try again, on any node."""
    return ApplicationError(why, category=ApplicationErrorCategory.BENIGN)
