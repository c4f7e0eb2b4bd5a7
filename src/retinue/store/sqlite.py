"""Opening a SQLite file that several processes may share."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import cast

from filelock import FileLock
from sqlalchemy import create_engine
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from retinue.core.errors import StorageError
from retinue.store.schema import REVISION, VERSION_TABLE

DATABASE_ERRORS = (OSError, sqlite3.Error, DBAPIError)
_BUSY_SECONDS = 30
# A deferred transaction fails at once, without waiting, when another process wrote first.
_BEGIN_WRITE = "BEGIN IMMEDIATE"
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; nothing stored so far is lost",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. Check that it isn't full or over quota, and try again",
    sqlite3.SQLITE_BUSY: f"another program has kept it locked for {_BUSY_SECONDS} seconds",
    sqlite3.SQLITE_READONLY: "it is read-only. Check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "it can't be opened. Check that it is a file, and that it and its folder are writable",
    sqlite3.SQLITE_NOTADB: "it is not a SQLite database. Set history_db_path to another file",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore it from a backup",
}


def is_agentkit_database(path: Path) -> bool:
    """Opened in the ordinary way, it could have a leftover write-ahead log folded into it, or get a new one."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")} >= {"chats", "messages"}
    return False


class SqliteDatabase:
    begin_read = "BEGIN"
    errors: tuple[type[Exception], ...] = (sqlite3.Error, DBAPIError)
    readers = 1

    def __init__(self, path: Path) -> None:
        """Create or migrate the file. This blocks."""
        self.path = path.resolve()
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool, paramstyle="named")
        try:
            if is_agentkit_database(self.path):  # it stays as it is
                self.path = self.path.with_suffix(".retinue.db")
            is_current = self._is_current()
            self.lock_folder.mkdir(parents=True, exist_ok=True)
            if not is_current:
                self._migrate()
        except DATABASE_ERRORS as error:
            raise self.explain(error) from error

    @property
    def lock_folder(self) -> Path:
        return self.path.with_name(f"{self.path.name}.locks")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            # On macOS only fullfsync reaches the disk; elsewhere it has no effect.
            connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _column(self, query: str) -> set[str]:
        if not self.path.exists():
            return set()
        with closing(self._connect()) as connection:
            return {value for (value,) in connection.execute(query)}

    def _tables(self) -> set[str]:
        return self._column("SELECT name FROM sqlite_master WHERE type = 'table'")

    def _is_current(self) -> bool:
        """False if it needs migrating. A database that isn't ours to change is refused."""
        tables = self._tables()
        if not tables:
            return False
        if VERSION_TABLE not in tables:
            raise StorageError(f"{self.path} is another program's database. Set history_db_path to another file.")
        revision = max(self._column(f"SELECT version_num FROM {VERSION_TABLE}"), default="")
        if not revision.isdecimal() or int(revision) > int(REVISION):
            raise StorageError(
                f"{self.path} was written by a newer version of Retinue (schema {revision}; this version knows "
                f"{REVISION}). It has not been changed. Upgrade Retinue, or set history_db_path to another file."
            )
        return revision == REVISION

    def _migrate(self) -> None:
        with FileLock(self.lock_folder / "migration"):
            if self._is_current():  # another process got here first
                return
            from retinue.store.migrations import upgrade

            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)  # conversations are private
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql(_BEGIN_WRITE)
                upgrade(connection)
                connection.commit()

    def pen(self) -> "_Pen":
        return _Pen(self._connect())

    def explain(self, error: Exception) -> StorageError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        primary_code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        return StorageError(f"Can't use the database {self.path}: {_CAUSES.get(primary_code, cause)}.")


class _Pen:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = connection.cursor()
        self._is_patient = True
        self._data_version: int | None = None

    def begin(self, *, is_patient: bool, is_exclusive: bool) -> DBAPICursor:
        if is_patient != self._is_patient:
            self._cursor.execute(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000 * is_patient}")
            self._is_patient = is_patient
        return cast(DBAPICursor, self._cursor.execute(_BEGIN_WRITE))

    def commit(self, topics: Collection[str]) -> None:
        self._cursor.execute("COMMIT")

    def roll_back(self) -> bool:
        with suppress(Exception):  # the failure may have ended the transaction
            self._cursor.execute("ROLLBACK")
        return True

    def changed_by_others(self) -> bool:
        before = self._data_version
        [(self._data_version,)] = self._cursor.execute("PRAGMA data_version").fetchall()
        return bool(self._data_version != before)

    def scrub(self) -> None:
        # secure_delete has zeroed the pages, but their old images are still in the write-ahead log.
        self._cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        self._cursor.connection.close()
