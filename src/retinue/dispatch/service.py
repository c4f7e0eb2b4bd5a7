"""Dispatch's place in a server's life."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from retinue.team.team import Team


@asynccontextmanager
async def dispatching(team: Team) -> AsyncIterator[object]:
    yield None
