"""The connection that writes to a SQLite file."""

import sqlite3
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import cast

from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.store.sqlite.wal import WAL_BYTES, DiskReserve, Traces, Wal, is_full

BUSY_SECONDS = 30
# A deferred transaction fails at once, without waiting, when another process wrote first.
BEGIN_WRITE = "BEGIN IMMEDIATE"
_MEASURE_SECONDS = 0.01
_SHORT_READ_SECONDS = 0.25
_ERRORS = (sqlite3.Error, OSError)
# On macOS only fullfsync reaches the disk; elsewhere it has no effect. `wal.py` makes the checkpoints.
_SETTINGS = (
    "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON; "
    f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={WAL_BYTES}"
)


def connect(path: Path) -> sqlite3.Connection:
    try:
        return _connect(path)
    except sqlite3.Error as error:
        if not is_full(error):
            raise
    DiskReserve(path).release_enough_to_open()
    return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript(_SETTINGS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


class SqliteConnection:
    """The connection that writes to a SQLite file."""

    def __init__(self, path: Path) -> None:
        self._cursor = connect(path).cursor()
        self._wal = Wal(path, self._cursor, partial(connect, path))
        self._reserve = DiskReserve(path)
        self._is_patient = True
        self._data_version: int | None = None
        self._next_measure = 0.0
        self._is_short_of_room = False
        self._not_zeroing: ExitStack | None = None
        self.has_traces = False

    def begin(self, *, is_patient: bool, is_exclusive: bool) -> DBAPICursor:
        self._set_patience(is_patient)
        return cast(DBAPICursor, self._cursor.execute(BEGIN_WRITE))

    def _set_patience(self, is_patient: bool) -> None:
        if is_patient != self._is_patient:
            self._cursor.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000 * is_patient}")
            self._is_patient = is_patient

    def commit(self, topics: Collection[str], *, deletes: bool) -> None:
        if deletes:
            self._wal.record(Traces.IN_FREE_PAGES_TOO if self._not_zeroing else Traces.IN_THE_LOG)
        self._cursor.execute("COMMIT")
        if deletes:
            self._zero_again()
        elif time.monotonic() >= self._next_measure:
            self._limit_wal_size()

    def _limit_wal_size(self) -> None:
        with suppress(*_ERRORS):  # the commit is safe in the log, and a later one tries again
            size = self._wal.size()
            if not self._is_short_of_room:
                self._reserve.top_up(size)
            if size > WAL_BYTES:
                self._set_patience(False)
                self._wal.checkpoint()
        self._next_measure = time.monotonic() + _MEASURE_SECONDS

    def roll_back(self) -> bool:
        with suppress(Exception):  # the failure may have ended the transaction
            self._cursor.execute("ROLLBACK")
        self._zero_again()
        return True

    def _zero_again(self) -> None:
        block, self._not_zeroing = self._not_zeroing, None
        if block:
            block.close()

    def make_room(self, error: Exception, failures: int, *, to_delete: bool) -> bool:
        """Free space by a checkpoint. A deletion also gets the reserve, and then zeroes less."""
        if not is_full(error) or failures > 1 + to_delete:
            return False
        if to_delete:
            self._reserve.release()
            self._is_short_of_room = True
        is_reusable = False
        with suppress(*_ERRORS):
            is_reusable = self._wal.checkpoint()
        if failures > 1:
            self._not_zeroing = ExitStack()
            self._not_zeroing.enter_context(self._wal.without_zeroing())
        return is_reusable or to_delete

    def changed_by_others(self) -> bool:
        before = self._data_version
        [(self._data_version,)] = self._cursor.execute("PRAGMA data_version").fetchall()
        if self._data_version != before:
            self.has_traces = bool(self._wal.traces())
        return bool(self._data_version != before)

    def scrub(self) -> None:
        """Erase deleted rows. The first try waits for ordinary reads but not for a backup, as all writes wait too."""
        give_up_at = time.monotonic() + (0 if self.has_traces else _SHORT_READ_SECONDS)
        self.has_traces = True
        self._set_patience(False)
        while not self._erase_traces():
            if time.monotonic() >= give_up_at:
                return
            time.sleep(0.002)
        self.has_traces = self._is_short_of_room = False
        self._reserve.top_up(0)

    def _erase_traces(self) -> bool:
        try:
            return self._wal.erase_traces()
        except _ERRORS as error:
            if is_full(error):
                self._reserve.release()
                self._is_short_of_room = True
            return False

    def close(self) -> None:
        self._wal.close()
        self._cursor.connection.close()
