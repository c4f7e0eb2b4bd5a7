"""The rows that describe uploads, and which sessions hold them."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, insert, literal, select, update

from retinue.core.types.api import FileInfo
from retinue.store.reads import shared_chats
from retinue.store.reads.visibility import owned_by
from retinue.store.rows import label
from retinue.store.schema import attachments, files, jobs, sessions
from retinue.store.store import Store

_ORPHANED = files.c.attached & ~exists().where(attachments.c.file_id == files.c.id)
_FIRST_SWEEP = "first sweep of files"


class FileTable:
    """Reads and writes the uploads' rows. Each `delete_` method returns the ids that it deleted."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, user: str, file_id: str, name: str, media_type: str, size: int) -> FileInfo:
        row = {"id": file_id, "name": name, "media_type": media_type, "size": size, "created_at": time.time()}
        await self._store.change(insert(files).values(**row, user_name=user, attached=False), topic=None)
        return _info({**row, "attached": False})

    async def unsent(self, user: str) -> tuple[int, int]:
        """Return the number and the total size of a user's uploads that no message holds."""
        query = select(func.count(), func.sum(files.c.size)).where(files.c.user_name == user, ~files.c.attached)
        [(count, size)] = await self._store.rows(query)
        return count, size or 0

    async def find(self, file_id: str, user: str) -> FileInfo | None:
        is_held = attachments.c.file_id == files.c.id
        in_session = exists().where(is_held, attachments.c.root_id == sessions.c.id, owned_by(user))
        is_own = ((files.c.user_name == user) | in_session).label("is_own")
        row = await self._store.row(select(files, is_own).where(files.c.id == label(file_id)))
        if row is None or not (row.is_own or await self._store.read(shared_chats.has_file, user, row.id)):
            return None
        return _info(row._asdict())

    async def sent_in(self, session_id: str) -> list[FileInfo]:
        """Return the files of a session's messages, newest first."""
        query = select(files).join(attachments, attachments.c.file_id == files.c.id)
        rows = await self._store.rows(query.where(attachments.c.root_id == session_id).order_by(files.c.id.desc()))
        return [_info(row._asdict()) for row in rows]

    async def page(self, user: str, limit: int, after: str | None) -> list[FileInfo]:
        query = select(files).where(files.c.user_name == user, files.c.id > label(after or ""))
        return [_info(row._asdict()) for row in await self._store.rows(query.order_by(files.c.id).limit(limit))]

    async def attach(self, session_id: str, file_ids: Iterable[str]) -> None:
        """Give files to a session. Do it before the message is committed, or a crash could let its file expire."""
        statements: list[Any] = []
        for file_id in set(file_ids):
            held = select(literal(session_id), files.c.id).where(files.c.id == file_id)
            statements.append(update(files).where(files.c.id == file_id).values(attached=True))
            adding = self._store.insert(attachments).from_select(["root_id", "file_id"], held)
            statements.append(adding.on_conflict_do_nothing())
        if statements:
            await self._store.change(*statements, topic=None)

    async def ids(self) -> set[str]:
        return {file_id for (file_id,) in await self._store.rows(select(files.c.id))}

    async def delete_unsent(self, file_id: str, user: str) -> list[str]:
        return await self._delete(files.c.id == file_id, files.c.user_name == user, ~files.c.attached)

    async def delete_orphans(self) -> list[str]:
        return await self._delete(_ORPHANED)

    async def delete_expired(self, before: float) -> list[str]:
        return await self._delete(_ORPHANED | (~files.c.attached & (files.c.created_at <= before)))

    async def first_swept_at(self) -> float:
        """Return when this database was first swept. Older files may belong to one that it was copied from."""
        if row := await self._store.row(select(jobs.c.done_at).where(jobs.c.name == _FIRST_SWEEP)):
            return float(row.done_at)
        noting = self._store.insert(jobs).values(name=_FIRST_SWEEP, done_at=(began := time.time()))
        await self._store.change(noting.on_conflict_do_nothing(), topic=None)
        return began

    async def _delete(self, *conditions: ColumnElement[bool]) -> list[str]:
        chosen = [file_id for (file_id,) in await self._store.rows(select(files.c.id).where(*conditions))]
        if not chosen:
            return []
        # The conditions are checked again as each row goes, since a message may have taken the file meanwhile.
        deletes = [delete(files).where(files.c.id == each, *conditions) for each in chosen]
        counts = await self._store.change(*deletes, scrub=True, topic=None)
        return [each for each, count in zip(chosen, counts, strict=True) if count]


def _info(row: dict[str, Any]) -> FileInfo:
    fields = {name: row[name] for name in ("id", "name", "media_type", "size", "attached")}
    return FileInfo(**fields, created_at=datetime.fromtimestamp(row["created_at"], UTC))
