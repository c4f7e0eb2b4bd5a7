"""A store in memory, for runs that must leave nothing behind."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, create_engine
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.pool import StaticPool

from retinue.core.errors import Closed
from retinue.core.usage import Usage
from retinue.store.rows import SharedWrite
from retinue.store.schema import metadata
from retinue.store.statements import Statements
from retinue.store.store import Store

T = TypeVar("T")


class ScratchStore(Store):
    """Holds logs in an in-memory SQLite database. Only what users spend goes to the `real` store."""

    def __init__(self, real: Store, owner: str) -> None:
        engine = create_engine(
            "sqlite://", creator=partial(sqlite3.connect, ":memory:"), poolclass=StaticPool, paramstyle="named"
        )
        metadata.create_all(engine)
        connection = engine.connect()
        self.places_tasks = False
        self.appends = 0
        self._real = real
        self._owner = owner
        self._sql = Statements.of(engine.dialect)
        self._readers = cast(Any, _Reader(connection))
        self._writer = cast(Any, _Writer(connection))

    async def charge(self, user: str, model: str, usage: Usage, cost: float | None) -> None:
        await self._real.charge(user, model, usage, cost)


def _soon(value: T) -> "asyncio.Future[T]":
    """A result that comes in the event loop's next round, so that a busy run lets other work in."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()
    loop.call_soon(lambda: None if future.cancelled() else future.set_result(value))
    return future


class _Reader:
    """Reads on the event loop, since there is no disk to wait for."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, query: "partial[T]") -> "asyncio.Future[T]":
        if self._connection.closed:
            raise Closed
        return _soon(query.func(self._connection, *query.args, **query.keywords))

    def close(self) -> None:
        self._connection.close()
        self._connection.engine.dispose()


class _Writer:
    """Commits on the event loop, likewise."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._driver = cast(sqlite3.Connection, connection.connection.driver_connection)

    def submit(
        self, write: Callable[[DBAPICursor], T], *, shared: Sequence[SharedWrite] = (), **_: object
    ) -> "asyncio.Future[T]":
        if self._connection.closed:
            raise Closed
        with self._driver:
            result = write(cursor := cast(DBAPICursor, self._driver.cursor()))
            for each in () if result is False else shared:
                each.write(cursor)
        return _soon(result)

    def wake(self) -> None:
        pass

    def close(self) -> None:
        pass
