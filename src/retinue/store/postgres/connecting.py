"""Connections to PostgreSQL, and their failures in plain words."""

import re
import time
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.exc import DBAPIError

from retinue.core.errors import ConfigError, StorageError
from retinue.core.text import mend
from retinue.store.database import DatabaseUnavailable

Connection = psycopg.Connection[tuple[Any, ...]]
# Without these, a machine that vanishes is noticed only after two hours. The URL can change them.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
    "fallback_application_name": "retinue",
}
# The same for the server's end. It sends no keepalive while a notice is unacknowledged, so it needs the timeout too.
_SESSION = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = '15s'; SET jit = off"
)
_SLOW_FAILURE_SECONDS = 1.0
_GOING_AWAY = ("08", "57P", "25P03", "25006")  # a lost connection, a shutdown, our own timeout, a demoted primary


class _Cursor(psycopg.Cursor[tuple[Any, ...]]):
    """Tries a statement again with U+FFFD for the text that no column can hold, such as NUL. The log escapes it."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        try:
            return super().execute(query, params, **options)
        except (psycopg.DataError, UnicodeEncodeError) as error:
            if getattr(error, "sqlstate", None) or not isinstance(params, dict):  # the server has seen it
                raise
        return super().execute(query, {name: storable(value) for name, value in params.items()}, **options)


def storable(value: Any) -> Any:
    return mend(value).replace("\0", "\ufffd") if isinstance(value, str) else value


class Address:
    """A PostgreSQL URL, checked, from which connections are opened."""

    def __init__(self, url: str) -> None:
        self.url = re.sub(r"^[^:]+", "postgresql", url)  # libpq knows no +driver
        try:
            self.options: dict[str, Any] = conninfo_to_dict(self.url)
        except (psycopg.ProgrammingError, UnicodeError) as error:  # its message may quote the password
            unknown = re.search(r'invalid URI query parameter: ("\w+")', str(error))
            raise _unreadable(f"PostgreSQL has no option {unknown[1]}. Take it out." if unknown else None) from None
        if "@" in "".join(str(self.options.get(part)) for part in ("host", "port", "dbname")):
            raise _unreadable(None)
        port = f":{self.options['port']}" if "port" in self.options else ""
        self.name = f"{self.options.get('host', 'localhost')}{port}/{self.options.get('dbname', '')}"
        self._failure: tuple[float, str] = (0.0, "")

    def connect(self) -> Connection:
        """Open a connection, on which transactions are explicit. This blocks."""
        if (began := time.monotonic()) < self._failure[0]:  # or each request in the queue waits out its own timeout
            raise psycopg.OperationalError(self._failure[1])
        options: dict[str, Any] = _DEFAULTS | self.options | {"client_encoding": "utf8"}
        try:
            connection = psycopg.connect(autocommit=True, cursor_factory=_Cursor, **options)
        except psycopg.OperationalError as error:
            if time.monotonic() - began > _SLOW_FAILURE_SECONDS:
                self._failure = time.monotonic() + _SLOW_FAILURE_SECONDS, str(error)
            raise
        try:
            connection.execute(_SESSION)
        except psycopg.Error:
            connection.close()
            raise
        return connection

    def explain(self, error: Exception) -> StorageError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        state = getattr(cause, "sqlstate", None)
        text = str(cause).strip().partition("\n")[0].rpartition("FATAL:")[2].strip().rstrip(".")
        is_suspended = state.startswith(_GOING_AWAY) if state else isinstance(cause, psycopg.OperationalError)
        if missing := re.search(r'database ("[^"]+") does not exist', text):
            text += f". Make it with CREATE DATABASE {missing[1]}"
        return (DatabaseUnavailable if is_suspended else StorageError)(f"Can't use PostgreSQL at {self.name}: {text}.")


def _unreadable(why: str | None) -> ConfigError:
    usual = "write it as postgresql://USER:PASSWORD@HOST:5432/NAME, with any other @ / ? % as %40 %2F %3F %25."
    return ConfigError(f"database_url: {why or usual}")
