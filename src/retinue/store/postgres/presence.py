"""A process's standing connection. It listens for others' commits, and holds the lock that shows that it lives."""

import asyncio
import json
import selectors
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import sql

from retinue.store.database import ChangeListener
from retinue.store.owners import UNPLACED, Messenger
from retinue.store.postgres.connecting import Connection
from retinue.store.postgres.database import PostgresDatabase

_RETRY_SECONDS = 0.25
# A restart of the server drops every lock, and the living need a moment to take theirs again.
_GRACE_SECONDS = 5
_PING, _PONG = '"ping"', '"pong"'
_PING_SECONDS = 2
_IS_HELD = "SELECT NOT pg_try_advisory_xact_lock_shared(%s) OR now() < pg_postmaster_start_time() + %s * interval '1 s'"
_HOLDERS = (
    "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database WHERE datname = current_database() "
    "AND locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = %s"
)


class Presence:
    """`Owners` on PostgreSQL. It holds this process's advisory lock, and listens for others' commits."""

    def __init__(self, database: PostgresDatabase, listener: ChangeListener, loop: asyncio.AbstractEventLoop) -> None:
        """Connect and take the lock. This blocks."""
        self.me = database.me
        self.messenger: Messenger | None = self
        self._database = database
        self._listener = listener
        self._loop = loop
        self._in_doubt_until = 0.0
        self._asking: Connection | None = None
        self._pongs: dict[str, asyncio.Event] = {}
        """By the process that was pinged."""
        self._turn = threading.Lock()
        connection = self._join()
        self._closing = threading.Event()
        self._bell, self._ringer = socket.socketpair()
        self._thread = threading.Thread(target=self._work, args=[connection], name="retinue-listener", daemon=True)
        self._thread.start()

    def is_alive(self, owner: str | None) -> bool:
        """Whether a process still holds its lock. It is True where that can't be known. This blocks."""
        if owner in (None, self.me, UNPLACED) or time.monotonic() < self._in_doubt_until:
            return owner is not None
        rows = self._ask(_IS_HELD, [self._database.lock_key(str(owner)), _GRACE_SECONDS])
        return rows is None or bool(rows[0][0])

    def has_company(self) -> bool:
        rows = self._ask(_HOLDERS, [self._database.lock_key("in use")])
        return rows is None or bool(rows[0][0] > 1)

    async def send(self, messages: Sequence[tuple[str | None, str]]) -> None:
        await asyncio.to_thread(self._notify, messages)

    def _notify(self, messages: Sequence[tuple[str | None, str]]) -> None:
        channel = self._database.channel
        notices = (
            f"NOTIFY {sql.Identifier(channel + '_' + (to or 'all')).as_string()}, {sql.quote(f'{self.me} {text}')}"
            for to, text in messages
        )
        self._ask(";".join(notices), None)

    def _ask(self, statement: str, parameters: list[int] | None) -> list[tuple[Any, ...]] | None:
        """Run a query, and return None if it fails."""
        with self._turn:
            for _ in range(0 if self._closing.is_set() else 1 + (self._asking is not None)):  # it may have gone stale
                try:
                    self._asking = self._asking or self._database.address.connect()
                    cursor = self._asking.execute(statement, parameters, prepare=False)
                    return cursor.fetchall() if parameters else []
                except psycopg.Error:
                    self._stop_asking()
        return None

    async def lives(self, owner: str | None) -> bool:
        return await asyncio.to_thread(self.is_alive, owner)

    async def responds(self, owner: str) -> bool:
        """Whether a process's event loop answers a ping. Just after an outage it may not be listening yet."""
        if time.monotonic() < self._in_doubt_until:
            return True
        if not await self.lives(owner):
            return False
        pong = self._pongs.setdefault(owner, asyncio.Event())
        await self.send([(owner, _PING)])
        with suppress(TimeoutError):
            await asyncio.wait_for(pong.wait(), _PING_SECONDS)
        return pong.is_set()

    def _on_message(self, sender: str, text: str) -> None:
        if text == _PING:
            self._loop.run_in_executor(None, self._notify, [(sender, _PONG)])
        elif text != _PONG:
            self._listener.on_message(text)
        elif pong := self._pongs.pop(sender, None):
            pong.set()

    def close(self) -> None:
        self._closing.set()
        self._ringer.close()
        self._thread.join()
        self._bell.close()
        with self._turn:
            self._stop_asking()

    def _stop_asking(self) -> None:
        connection, self._asking = self._asking, None
        if connection:
            connection.close()

    def _join(self) -> Connection:
        """Connect and listen: on a shared channel for commits, and for live text on a shared one and its own."""
        connection, channel = self._database.address.connect(), self._database.channel
        try:
            connection.execute(
                f"SET lock_timeout = '2s'; SELECT pg_advisory_lock({self._database.lock_key(self.me)}); "
                f"SELECT pg_advisory_lock_shared({self._database.lock_key('in use')}); "
                f"LISTEN {channel}; LISTEN {channel}_all; LISTEN {channel}_{self.me}"
            )
        except psycopg.Error:
            connection.close()
            raise
        return connection

    def _work(self, connection: Connection | None) -> None:
        while connection is not None:
            with suppress(psycopg.Error, OSError):
                self._listen(connection)
                connection.execute("SELECT pg_advisory_unlock_all()")  # closing returns before the lock has gone
            connection.close()
            self._in_doubt_until = float("inf")
            if connection := self._rejoin():
                self._in_doubt_until = time.monotonic() + _GRACE_SECONDS
                self._call(self._listener.on_change, None)
                self._call(self._listener.on_return)

    def _rejoin(self) -> Connection | None:
        while not self._closing.wait(_RETRY_SECONDS):
            with suppress(psycopg.Error):
                return self._join()
        return None

    def _listen(self, connection: Connection) -> None:
        driver, commits = connection.pgconn, self._database.channel.encode()
        with selectors.DefaultSelector() as selector:
            for source in (driver.socket, self._bell):
                selector.register(source, selectors.EVENT_READ)
            while not self._closing.is_set():
                driver.consume_input()
                while notice := driver.notifies():
                    sender, _, text = notice.extra.decode().partition(" ")
                    if sender == self.me:
                        continue
                    if notice.relname != commits:
                        self._call(self._on_message, sender, text)
                    else:
                        with suppress(ValueError):  # anyone who can connect can notify
                            self._call(self._listener.on_change, json.loads(text))
                selector.select()

    def _call(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # the program ended its loop without closing us
            self._loop.call_soon_threadsafe(callback, *arguments)
