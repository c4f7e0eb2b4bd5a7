"""Puts incident response together for a server, and starts its background work."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from retinue.core.errors import Closed, TooMany, Unauthorized
from retinue.incidents.agents import presence, tokens
from retinue.incidents.agents.backend import AgentBackend
from retinue.incidents.agents.db_queue import DbQueue
from retinue.incidents.agents.feeds import Feeds
from retinue.incidents.agents.roster import Roster
from retinue.incidents.chat import peers
from retinue.incidents.db import records as r
from retinue.incidents.db.database import IncidentDb
from retinue.incidents.db.internal_records import AgentEvent, Commit
from retinue.incidents.db.transaction import WriteTx
from retinue.incidents.lifecycle import incidents, investigations, retention, scheduling, silences, tasks
from retinue.incidents.outgoing import notices
from retinue.jobs.once import Receipt
from retinue.jobs.storage import Record
from retinue.jobs.timers import run_timers
from retinue.runtime.process import ProcessState
from retinue.service.auth.tokens import Caller
from retinue.service.services import Services
from retinue.service.sessions.access import UserSessions

_MINUTE = 60
_ON_DEADLINE: dict[type[Record], Callable[[WriteTx, Any], None]] = {
    r.RegisteredAgent: presence.on_deadline,
    r.Alert: silences.on_deadline,
    r.Investigation: investigations.on_deadline,
    r.Incident: incidents.on_deadline,
    r.IncidentTask: tasks.on_deadline,
    r.PeerAsk: peers.on_deadline,
    r.KnowledgeNote: WriteTx.remove,
    r.AgentMemory: WriteTx.remove,
}


def open_db(services: Services) -> IncidentDb:
    """The incident tables of a server's database. Each write assigns the work that it has made ready."""
    return IncidentDb(services.store, services.settings.dispatch, scheduling.assign_work)


class IncidentService:
    """Incident response in a running server: what its routes call. Make one with `start_incidents`."""

    def __init__(self, db: IncidentDb, process: ProcessState) -> None:
        self.db = db
        self.feeds = Feeds(db, process)
        self._process = process
        self._minute = time.monotonic()
        self._requests: Counter[str] = Counter()

    async def admit(self, token: str | None) -> AgentBackend:
        """Find the agent of a bearer token, and count the request against its rate limit in this process."""
        self.check_is_open()
        if not token:
            raise Unauthorized("Send an agent token, as `Authorization: Bearer TOKEN`.")
        agent = await self.db.read(tokens.find_agent, token)
        if time.monotonic() - self._minute >= _MINUTE:
            self._minute, self._requests = time.monotonic(), Counter()
        self._requests[agent.id] += 1
        if self._requests[agent.id] > (most := self.db.settings.requests_per_minute):
            limit = f"An agent may make {most:,} requests a minute (dispatch.requests_per_minute)."
            raise TooMany(limit, retry_after=_MINUTE)
        return AgentBackend(self.db, agent)

    def check_is_open(self) -> None:
        if self._process.draining:
            raise Closed


async def start_incidents(services: Services) -> IncidentService:
    """Start the timers, the notices and the server's own agents on call. They end when the server drains."""

    async def owners_sessions() -> UserSessions:
        return services.sessions(Caller.of(await services.owner()), "alga")

    db, process, server = open_db(services), services.manager.process, services.settings.server
    service, roster = IncidentService(db, process), Roster(db, services.catalog, services.agents)
    await db.subscribe_to_commits()
    services.manager.on_outside_change.append(db.catch_up)
    await db.write(presence.end_dead_leases, lambda owner: not process.owners.is_alive(owner))
    await roster.refresh()
    process.spawn(db.follow())
    process.spawn(run_timers(db, _ON_DEADLINE, expiring=(AgentEvent, Receipt, Commit)))
    process.spawn(service.feeds.renew_leases())
    process.spawn(roster.follow())
    process.spawn(DbQueue(db, services.catalog, services.agents, process, owners_sessions).run(services.mask))
    if db.settings.retention_days:
        process.spawn(retention.run_retention(db, db.settings.retention_days))
    if db.settings.notify and (server.public_url or server.role != "worker"):  # or its links would lead nowhere
        process.spawn(notices.send_notices(db, db.settings.notify, services.address, services.mask))
    return service
