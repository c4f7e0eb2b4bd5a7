"""Opening the store, and joining the processes that share it."""

import asyncio
from pathlib import Path

from retinue.core.errors import ConfigError
from retinue.core.extras import how_to_install
from retinue.core.ids import new_id
from retinue.store.database import ChangeListener
from retinue.store.owners import FileOwners, Owners
from retinue.store.sqlite.database import DATABASE_ERRORS, SqliteDatabase
from retinue.store.store import Store


async def open_store(where: Path | str) -> tuple[Store, Owners]:
    """Open the database at a SQLite file's path or a PostgreSQL URL, and register this process with it."""
    loop = asyncio.get_running_loop()
    if isinstance(where, Path):
        return await asyncio.to_thread(_open_file, where, loop)
    return await asyncio.to_thread(_open_server, where, loop)


async def close_store(store: Store, owners: Owners) -> None:
    """Finish the queued writes, and leave the processes that share the database."""

    def close() -> None:
        store.close()
        owners.close()

    if isinstance(store.database, SqliteDatabase):
        close()
    else:
        store.refuse_writes()
        await asyncio.shield(asyncio.to_thread(close))  # on a network that is cut, it takes until the timeouts


def needs_cluster_extra(setting: str, error: ImportError) -> ConfigError:
    return ConfigError(
        f"{setting} needs the cluster extra, and {error.name or 'its driver'} is not installed. "
        f"{how_to_install('cluster')}"
    )


def _open_file(path: Path, loop: asyncio.AbstractEventLoop) -> tuple[Store, Owners]:
    database = SqliteDatabase(path)
    owners = None
    try:
        owners = FileOwners(database.lock_folder)
        return Store(database, owners.me, loop), owners
    except DATABASE_ERRORS as error:
        if owners:
            owners.close()
        raise database.explain(error) from error


def _open_server(url: str, loop: asyncio.AbstractEventLoop) -> tuple[Store, Owners]:
    try:
        from retinue.store.postgres.database import PostgresDatabase
        from retinue.store.postgres.presence import Presence
    except ImportError as error:
        raise needs_cluster_extra("A PostgreSQL database_url", error) from None
    database, listener = PostgresDatabase(url, new_id("owner")), ChangeListener()
    presence = None
    try:
        presence = Presence(database, listener, loop)
        return Store(database, database.me, loop, listener), presence
    except database.errors as error:
        if presence:
            presence.close()
        raise database.explain(error) from error
