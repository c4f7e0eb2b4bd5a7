"""Opening a SQLite file that several processes may share."""

import logging
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from retinue.core.errors import StorageError
from retinue.core.ids import now
from retinue.store.owners import lock_folder_of
from retinue.store.schema import REVISION, VERSION_TABLE
from retinue.store.sqlite.connection import BEGIN_WRITE, BUSY_SECONDS, SqliteConnection, connect
from retinue.store.temporary_folders import draft_beside, remove_abandoned_drafts

logger = logging.getLogger("retinue")
DATABASE_ERRORS = (OSError, sqlite3.Error, DBAPIError)
NEW_DATABASE = Path(__file__).with_name("new_database.sql")
"""What the migrations make of an empty file. Running them would add a quarter to the first start."""
_MOUNTS = Path("/proc/self/mountinfo")
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; nothing stored so far is lost",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. Check that it isn't full or over quota, and try again",
    sqlite3.SQLITE_BUSY: f"another program has kept it locked for {BUSY_SECONDS} seconds",
    sqlite3.SQLITE_READONLY: "it is read-only. Check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "it can't be opened. Check that it is a file, and that it and its folder are writable",
    sqlite3.SQLITE_NOTADB: "it is not a SQLite database. Set history_db_path to another file",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore it from a backup",
}


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Open a file without folding a leftover write-ahead log into it, or giving it a new one."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)


def is_agentkit_database(path: Path) -> bool:
    with suppress(sqlite3.Error), closing(connect_to_read(path)) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")} >= {"chats", "messages"}
    return False


def own_file(path: Path) -> Path:
    """Return the file to use for a path. AgentKit's database stays as it is, and ours goes beside it."""
    return path.resolve().with_suffix(".retinue.db") if is_agentkit_database(path) else path.resolve()


def backup_path(path: Path, why: str) -> Path:
    """A new name in the folder of the copies that Retinue makes unasked."""
    folder = path.with_name(f"{path.name}.backups")
    folder.mkdir(0o700, exist_ok=True)
    return folder / f"{now():%Y%m%d-%H%M%S-%f}-{why}.db"


def write_snapshot(source: Path, target: Path) -> None:
    """Copy a database in one read transaction, so that writers neither wait for it nor make it start again."""
    try:
        with closing(sqlite3.connect(source, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            connection.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise explain(error, source) from error


def finish_erasing(path: Path) -> None:
    """Erase what was deleted while this process was reading, in case its deleter has since ended."""
    with suppress(sqlite3.Error), closing(SqliteConnection(path)) as connection:
        connection.changed_by_others()
        if connection.has_traces:
            connection.scrub()


def explain(error: Exception, path: Path) -> StorageError:
    cause = error.orig if isinstance(error, DBAPIError) else error
    primary_code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    return StorageError(f"Can't use the database {path}: {_CAUSES.get(primary_code, cause)}.")


def _refuse_a_lone_mount(path: Path) -> None:
    """Refuse a file mounted without its folder. The write-ahead log would be lost with the container."""
    try:
        mounts = _MOUNTS.read_bytes() if path.is_file() else b""
    except OSError:  # only Linux has the list
        return
    listed = re.sub(rb"[ \t\n\\]", lambda found: b"\\%03o" % found[0][0], bytes(path))
    if any(line.split()[4] == listed for line in mounts.splitlines()):
        raise StorageError(
            f"{path} is mounted as a single file, which loses the latest commits whenever the container is replaced. "
            f"Move it into a folder, and mount that instead, as in `-v ./data:{path.parent}`."
        )


class SqliteDatabase:
    """A SQLite file: its connections, locks and migrations."""

    begin_read = "BEGIN"
    errors: tuple[type[Exception], ...] = (sqlite3.Error, DBAPIError)
    readers = 1

    def __init__(self, path: Path, *, backs_up: bool = True) -> None:
        """Create or migrate the file. This blocks."""
        self.path = path.resolve()
        self._backs_up = backs_up
        self.engine = create_engine(
            "sqlite://", creator=lambda: connect(self.path), poolclass=NullPool, paramstyle="named"
        )
        try:
            _refuse_a_lone_mount(self.path)
            self.path = own_file(self.path)
            self.lock_folder = lock_folder_of(self.path)
            is_current = self._is_current()
            self.lock_folder.mkdir(parents=True, exist_ok=True)
            remove_abandoned_drafts(self.path.parent)
            if not is_current:
                self._migrate()
        except DATABASE_ERRORS as error:
            raise self.explain(error) from error

    @staticmethod
    def is_ours(path: Path) -> bool:
        with closing(sqlite3.connect(path)) as connection:
            return any(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [VERSION_TABLE]))

    def _column(self, query: str) -> set[str]:
        if not self.path.exists():
            return set()
        with closing(connect(self.path)) as connection:
            return {value for (value,) in connection.execute(query)}

    def _tables(self) -> set[str]:
        return self._column("SELECT name FROM sqlite_master WHERE type = 'table'")

    def _is_current(self) -> bool:
        """Whether the schema needs no migration. A database that isn't ours to change is refused."""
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
            if self._tables():
                self._upgrade()
            else:
                self._create()

    def _create(self) -> None:
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)  # conversations are private
        with closing(connect(self.path)) as connection:
            connection.executescript(f"PRAGMA journal_mode=WAL; {NEW_DATABASE.read_text('utf-8')}")
            connection.commit()

    def _upgrade(self) -> None:
        from retinue.store.migrations import upgrade

        if self._backs_up:
            self._back_up()
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql(BEGIN_WRITE)
            upgrade(connection)
            connection.commit()

    def _back_up(self) -> None:
        """Copy the file before a migration, since an older version can't open what that leaves."""
        kept = backup_path(self.path, f"before-schema-{REVISION}")
        with draft_beside(kept) as draft:
            write_snapshot(self.path, draft)
            draft.replace(kept)
        logger.warning("The database is being upgraded. A copy from before is in %s.", kept)

    def connection(self) -> SqliteConnection:
        return SqliteConnection(self.path)

    def explain(self, error: Exception) -> StorageError:
        return explain(error, self.path)
