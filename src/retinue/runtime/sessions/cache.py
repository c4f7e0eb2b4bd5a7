"""Which sessions are in memory, and how many unfinished tasks each user has in this process."""

import asyncio
import gc
import time
from collections import Counter, OrderedDict
from dataclasses import dataclass
from math import inf
from weakref import WeakValueDictionary

from retinue.runtime.sessions.placement import Placement
from retinue.runtime.sessions.supervisor import Supervisor

_KEPT_SESSIONS = 256
_KEPT_CHARS = 16_000_000
_KEPT_BUSY = 256
_SOON_SECONDS = 10.0  # a parked session is loaded this long before its deadline, and its own timer is then exact
_PARKS_A_COLLECTION = 64  # memory that their garbage once took is never given back to the system


@dataclass(slots=True)
class Parked:
    """All that stays in memory of a session whose tasks only wait."""

    user: str | None
    seq: int
    until: float
    """Its first deadline, in Unix seconds."""


class SessionCache:
    """Holds a session while it is busy, was used lately, or a caller has it. Many that only wait are parked."""

    def __init__(self) -> None:
        self.open: WeakValueDictionary[str, Supervisor] = WeakValueDictionary()
        self.busy: set[Supervisor] = set()
        """Those with unfinished work, which must go on even if the program drops the session."""
        self.parked: dict[str, Parked] = {}
        self.unfinished: Counter[str | None] = Counter()
        """By user. The tasks of parked sessions count too."""
        self._counts: dict[str, int] = {}
        self._recent: OrderedDict[str, Supervisor] = OrderedDict()
        self._dropped = 0
        self._next_due = inf
        """No parked session has an earlier deadline, so an idle server goes through none of them."""

    def update(self, supervisor: Supervisor) -> None:
        """Record whether a session is busy, and count its tasks. One that is in use again is no longer parked."""
        log = supervisor.log
        if log.tasks and supervisor.has_agent:
            self.busy.add(supervisor)
        elif supervisor.is_deleted or not supervisor.runs:
            self.busy.discard(supervisor)
        is_current = self.open.get(log.root_id) is supervisor  # a new session may have a deleted one's id
        if is_current and (supervisor.has_agent or not log.tasks or log.root_id not in self.parked):
            self._count(log.root_id, log.user, supervisor.count_unfinished() if log.user else 0)

    def forget(self, session_id: str) -> None:
        """Drop a parked session that another process has deleted."""
        if parked := self.parked.get(session_id):
            self._count(session_id, parked.user, 0)

    def _count(self, session_id: str, user: str | None, tasks: int) -> None:
        self.parked.pop(session_id, None)
        self.unfinished[user] += tasks - self._counts.pop(session_id, 0)
        if tasks:
            self._counts[session_id] = tasks

    def touch(self, supervisor: Supervisor, placement: Placement) -> None:
        """Keep a session among the recent ones. It will likely be used again, and loading it costs several queries."""
        self._recent[supervisor.log.root_id] = supervisor
        self._recent.move_to_end(supervisor.log.root_id)
        size = sum(each.log.size for each in self._recent.values())
        while len(self._recent) > _KEPT_SESSIONS or size > _KEPT_CHARS:
            oldest = self._recent.popitem(last=False)[1]
            size -= oldest.log.size
            self._collect_after(oldest.log.size)
            self.park(oldest, placement)

    def park(self, supervisor: Supervisor, placement: Placement) -> None:
        """Let a waiting session leave memory. Whoever still has it can use it as before.

        This happens only once many are busy, since a task that comes back gets its tools afresh, as after a restart.
        """
        log = supervisor.log
        if len(self.busy) <= _KEPT_BUSY or supervisor not in self.busy or log.root_id in self._recent:
            return
        until = supervisor.idle_until() if placement.may_park(log) else None
        if until and until.timestamp() >= time.time() + 2 * _SOON_SECONDS:
            supervisor.cancel_timer()
            self.busy.discard(supervisor)
            self.parked[log.root_id] = Parked(log.user, log.seq, until.timestamp())
            self._next_due = min(self._next_due, until.timestamp())
            self._collect_after(_KEPT_CHARS // _PARKS_A_COLLECTION)

    def park_waiting(self, placement: Placement) -> None:
        for supervisor in list(self.busy):
            self.park(supervisor, placement)

    def mark_due(self, session_id: str) -> bool:
        """Have `due` name a parked session until it is running again. Returns False if it is not parked."""
        if parked := self.parked.get(session_id):
            parked.until = self._next_due = 0
        return parked is not None

    def due(self) -> list[str]:
        """The parked sessions whose deadlines are near."""
        if self._next_due >= (soon := time.time() + _SOON_SECONDS):
            return []
        self._next_due = min((parked.until for parked in self.parked.values()), default=inf)
        return [session_id for session_id, parked in self.parked.items() if parked.until < soon]

    def _collect_after(self, chars: int) -> None:
        self._dropped += chars
        if self._dropped > _KEPT_CHARS:  # sessions are cycles, and the collector counts objects, not their size
            self._dropped = 0
            asyncio.get_running_loop().call_soon(gc.collect)
