"""Deleting what is past its time: old sessions, and uploads that were never sent."""

import asyncio
import logging
from contextlib import suppress

from sqlalchemy import exists, select

from retinue.config.settings import Settings
from retinue.core.errors import RetinueError
from retinue.core.ids import now
from retinue.runtime.scheduler import Scheduler
from retinue.store import queries
from retinue.store.schema import sessions, tasks

logger = logging.getLogger("retinue")
_AT_ONCE = 50
_HOUR = 3600


async def keep_files_tidy(scheduler: Scheduler, settings: Settings) -> None:
    seconds = min(max(settings.file_retention_hours * _HOUR, 60), _HOUR)
    while True:
        with suppress(RetinueError):  # a broken database shows at the next write
            if not settings.postgres_url or await scheduler.store.is_turn("files", seconds):
                await scheduler.host.files.sweep()
        await asyncio.sleep(seconds)


async def keep_sessions_tidy(scheduler: Scheduler, days: float) -> None:
    while True:
        with suppress(RetinueError):  # a broken database shows at the next write
            if await scheduler.store.is_turn("retention", _HOUR):
                await delete_old_sessions(scheduler, days)
        await asyncio.sleep(_HOUR)


async def delete_old_sessions(scheduler: Scheduler, days: float) -> None:
    """One with an unfinished task stays, and so does one that gets a message meanwhile."""
    is_busy = exists().where(tasks.c.root_id == sessions.c.id, tasks.c.last_seq.is_(None))
    is_old = sessions.c.updated_at < now().timestamp() - days * 86400
    oldest = select(sessions.c.id, sessions.c.last_seq).where(is_old, ~is_busy).order_by(sessions.c.updated_at)
    count = 0
    while rows := await scheduler.store.rows(oldest.limit(_AT_ONCE)):
        gone = await asyncio.gather(*(scheduler.store.delete(row.id, if_at=row.last_seq) for row in rows))
        for row, is_gone in zip(rows, gone, strict=True):
            if is_gone and (supervisor := scheduler.find(row.id)):
                supervisor.give_up(queries.no_session(row.id))
        count += sum(gone)
    if count:
        await scheduler.host.files.erase_orphans()
        logger.info("Deleted %d sessions that had had no message for %g days.", count, days)
