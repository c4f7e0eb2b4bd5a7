"""Dispatch's place in a server's life."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from retinue.core.errors import Closed, TooMany, Unauthorized
from retinue.core.ids import now
from retinue.dispatch import clock, notices, presence, retention, tokens
from retinue.dispatch.backend import AgentBackend
from retinue.dispatch.feeds import Feeds
from retinue.dispatch.ledger import Ledger
from retinue.dispatch.on_call.roster import Roster
from retinue.dispatch.on_call.runner import Runner
from retinue.dispatch.records import Enrolled
from retinue.team.team import Team

_MINUTE = 60


class Dispatch:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.ledger = Ledger(team)
        self.feeds = Feeds(self.ledger, team.scheduler.host)
        self._started_at = now()
        self._minute = time.monotonic()
        self._requests: Counter[str] = Counter()

    def backend(self, agent: Enrolled) -> AgentBackend:
        return AgentBackend(self.ledger, agent, self._started_at)

    async def admit(self, token: str | None) -> AgentBackend:
        """The agent of a bearer token. This counts as one of its requests to this process."""
        self.check_is_open()
        if not token:
            raise Unauthorized("Send an agent token, as `Authorization: Bearer TOKEN`.")
        agent = await self.ledger.read(tokens.agent_with, token)
        if time.monotonic() - self._minute >= _MINUTE:
            self._minute, self._requests = time.monotonic(), Counter()
        self._requests[agent.id] += 1
        if self._requests[agent.id] > (most := self.ledger.settings.requests_per_minute):
            limit = f"An agent may make {most:,} requests a minute (dispatch.requests_per_minute)."
            raise TooMany(limit, retry_after=_MINUTE)
        return self.backend(agent)

    def check_is_open(self) -> None:
        if self.team.scheduler.host.draining:
            raise Closed

    async def start(self) -> None:
        """Its jobs end with the server's others, when that drains."""
        ledger, scheduler = self.ledger, self.team.scheduler
        await ledger.follow()
        scheduler.on_outside_change.append(ledger.catch_up)
        await ledger.write(presence.bury, lambda process: not scheduler.host.owners.is_alive(process))
        roster = Roster(self.team, ledger)
        await roster.post()
        runner = Runner(self.team, ledger, self._started_at)
        jobs = [
            self._end_streams_at_last(),
            clock.keep_time(ledger),
            self.feeds.keep_leases(),
            roster.keep(),
            runner.run(),
        ]
        if ledger.settings.retention_days:
            jobs.append(retention.keep_tidy(ledger, ledger.settings.retention_days))
        server = self.team.settings.server
        if ledger.settings.notify and (server.public_url or server.role != "worker"):  # or its links would lead nowhere
            jobs.append(notices.send_notices(self.team, ledger, ledger.settings.notify))
        for job in jobs:
            scheduler.host.spawn(job)

    async def _end_streams_at_last(self) -> None:
        try:
            await asyncio.Future()
        finally:
            self.ledger.hub.close()


@asynccontextmanager
async def dispatching(team: Team) -> AsyncIterator[Dispatch]:
    dispatch = Dispatch(team)
    await dispatch.start()
    yield dispatch
