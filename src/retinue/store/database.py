"""What the store needs from one kind of database."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol, TypeAlias

from sqlalchemy import Connection, Engine
from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.core.errors import StorageError

SETTINGS = "#settings"
OTHER = "#other"
"""With the id of each session, these are the topics: what a commit tells other processes that it has changed."""
Progress = Callable[[str, int, int], None]
"""A table's name, how many of its rows are done, and how many it has."""
Rows = Sequence[Sequence[Any]]
IN_USE = "Retinue is running on {}. Stop every server and chat that uses it, and try again."
NOT_EMPTY = "{} already holds data. Add --replace to put this in its place."


class DatabaseUnavailable(StorageError):
    """The database server can't be reached at present. Uncommitted work is kept until it is back."""


class AnswerLost(DatabaseUnavailable):
    """The connection broke during a commit, which may or may not have been made."""


class WriteConnection(Protocol):
    """The connection that writes. One thread uses it at a time."""

    has_traces: bool
    """Whether deleted rows remain that `scrub` could not erase yet."""

    def begin(self, *, is_patient: bool, is_exclusive: bool) -> DBAPICursor:
        """Begin a transaction. If not patient, fail rather than wait for a lock. Exclusive ones never overlap."""

    def commit(self, topics: Collection[str], *, deletes: bool) -> None:
        """Commit, and tell other processes the topics. With `deletes`, call `scrub` next."""

    def roll_back(self) -> bool:
        """Roll back. Return False if the transaction may have been committed all the same."""

    def make_room(self, error: Exception, failures: int, *, to_delete: bool) -> bool:
        """Free disk space for a write that has failed this often. True if it is worth trying again."""

    def changed_by_others(self) -> bool:
        """Whether another connection has committed since this was last asked, where nothing announces that."""

    def scrub(self) -> None:
        """Erase the traces of deleted rows, as far as that is possible without a long wait."""

    def close(self) -> None: ...


class Database(Protocol):
    """One kind of database: SQLite or PostgreSQL."""

    engine: Engine
    """Its driver takes named parameters, and leaves transactions to explicit statements."""
    errors: tuple[type[Exception], ...]
    begin_read: str
    readers: int
    """How many reads are worth running at once."""

    def connection(self) -> WriteConnection: ...

    def explain(self, error: Exception) -> StorageError: ...


class ChangeListener:
    """The callbacks for what other processes do. Each is called on the event loop."""

    def __init__(self) -> None:
        self.on_change: Callable[[Collection[str] | None], None] = lambda topics: None
        """With None, anything may have changed."""
        self.on_return: Callable[[], None] = lambda: None
        """The database was away, and is back."""
        self.on_message: Callable[[str], None] = lambda text: None


ReadConnection: TypeAlias = Connection
"""What `Store.read` gives a query. Code outside the store only passes it on."""
