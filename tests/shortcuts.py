"""Fixtures that spare every test a fixed cost. None changes what the code under test decides."""

import asyncio
import shutil
from types import SimpleNamespace

import certifi
import pytest
from filelock import FileLock
from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache

from retinue.store.sqlite import connection
from retinue.store.sqlite.database import SqliteDatabase
from tests import forking

_REALLY_MIGRATE = ("tests/store", "tests/cli/database", "tests/telemetry", "tests/upgrades")
_REALLY_SYNC = ("tests/store", "tests/crashes")
_HURRIED = SimpleNamespace(**vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 5)})


@pytest.fixture(scope="session", autouse=True)
def one_authority(request, tmp_path_factory):
    """No test on loopback needs the system's certificates, which each HTTP client would load. S3's wants one."""
    only = tmp_path_factory.mktemp("authorities") / "one.pem"
    only.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]))
    with pytest.MonkeyPatch.context() as patch:
        if not any(item.get_closest_marker("real") for item in request.session.items):
            patch.setenv("SSL_CERT_FILE", str(only))
            patch.setenv("SSL_CERT_DIR", str(only.parent))
        yield


@pytest.fixture(scope="session", autouse=True)
def forked_commands(one_authority):
    with forking.forked_commands():
        yield


class _Compilations(LRUCache):
    """SQLAlchemy's keys begin with an engine's own dialect object. Here its kind stands for it."""

    def get(self, key, default=None):
        return super().get(_by_kind(key), default)

    def __setitem__(self, key, value):
        super().__setitem__(_by_kind(key), value)


def _by_kind(key):
    dialect, *rest = key
    return type(dialect), dialect.paramstyle, *rest


@pytest.fixture(scope="session", autouse=True)
def shared_compilations():
    """A server compiles each statement once. Without this, so would each test."""
    compilations = _Compilations(2000)
    event.listen(Engine, "engine_connect", lambda opened: opened.execution_options(compiled_cache=compilations))


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    return SqliteDatabase(tmp_path_factory.mktemp("empty") / "retinue.db").path


@pytest.fixture(autouse=True)
def remembered_migrations(request, empty_database, monkeypatch):
    """Migrating takes longer than most tests. Outside the store's own, a new file is a copy of an empty one."""
    migrate = SqliteDatabase._migrate

    def copy_or_migrate(database):
        with FileLock(database.lock_folder / "migration"):
            if not database.path.exists():
                shutil.copy(empty_database, draft := database.lock_folder / "new")
                draft.replace(database.path)
        migrate(database)

    if not request.node.nodeid.startswith(_REALLY_MIGRATE):
        monkeypatch.setattr(SqliteDatabase, "_migrate", copy_or_migrate)


@pytest.fixture(autouse=True)
def no_needless_waits(request, monkeypatch):
    """Spare each test uvicorn's sleeps as it stops, and syncing to the disk, which only a power cut would show."""
    monkeypatch.setattr("uvicorn.server.asyncio", _HURRIED)
    if not request.node.nodeid.startswith(_REALLY_SYNC):
        monkeypatch.setattr(connection, "_SETTINGS", f"{connection._SETTINGS}; PRAGMA synchronous=OFF")
