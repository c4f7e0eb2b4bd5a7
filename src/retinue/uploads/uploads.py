"""Uploads. One waits until a message takes it, and then lasts as long as a session that holds it."""

import asyncio
import os
import time
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import msgspec

from retinue.config.data_folders import UPLOAD, ignore_in_git, is_in_git
from retinue.config.settings import Settings
from retinue.core import limits
from retinue.core.content import Part, image, size_of
from retinue.core.errors import Conflict, NotFound, StorageError, ToolError, TooMany, UsageError
from retinue.core.ids import new_id
from retinue.core.json_text import to_text
from retinue.core.types.api import FileInfo, FileText
from retinue.documents.document import MOST_IMAGES, Document, Unreadable
from retinue.documents.reader import FILE_BYTES, read_document, read_text
from retinue.store.files import FileTable
from retinue.store.opening import needs_cluster_extra
from retinue.store.rows import label
from retinue.store.store import Store
from retinue.tools.base import Tool
from retinue.uploads.blobs import LocalBlobStore, unlink_all

_UNSENT_FILES = 5000
_UNSENT_BYTES = 1024 * limits.MIB
_HOUR = 3600
_PACKED = b"\0document\0"  # a stored text without this start is the text alone


class Uploads:
    """Adds, reads and erases uploads. Their rows are in the database, and their bytes in a blob store."""

    def __init__(self, store: Store, blobs: LocalBlobStore, settings: Settings) -> None:
        self._table = table = FileTable(store)
        self.attach, self.page, self.sent_in = table.attach, table.page, table.sent_in
        self._blobs = blobs
        self._retention = settings.file_retention_hours * _HOUR

    async def add(
        self, user: str, name: str, data: bytes, *, keep_unreadable: bool = False, from_repository: bool = False
    ) -> FileInfo:
        """Store a file and what a model gets of it. One from a repository keeps its folders, and HTML stays source."""
        name = label(name if from_repository else PureWindowsPath(name).name)[-255:] or "file"
        if len(data) > FILE_BYTES and not keep_unreadable:
            raise UsageError(f"file: {name} is larger than the limit of {FILE_BYTES:,} bytes.")
        count, size = await self._table.unsent(user)
        if count >= _UNSENT_FILES or size + len(data) > _UNSENT_BYTES:
            raise TooMany(f"{user} has too many unsent uploads. Send or delete some.", retry_after=_HOUR)
        file_id = new_id("file")
        paths = self._blobs.paths_of(file_id)
        try:
            await asyncio.to_thread(_write, paths[0], data)
            try:
                if not data:
                    raise Unreadable("it is empty")
                document = await read_document(data, name, as_source=from_repository)
            except Unreadable as error:
                if not keep_unreadable:
                    raise UsageError(f"file: {name} can't be attached: {error}.") from None
                document = Document("application/octet-stream", f"(It can't be shown: {error}.)")
            if not _is_read_as_it_is(media_type := document.media_type):
                await asyncio.to_thread(_write, paths[1], _PACKED + msgspec.msgpack.encode(document))
            await self._blobs.publish(paths)
            return await self._table.add(user, file_id, name, media_type, len(data))
        except BaseException:
            unlink_all(paths)
            raise

    async def find(self, file_id: str, user: str) -> FileInfo:
        """Return a file that is the user's own, in a session of theirs, or in a chat that is shared with them."""
        if (file := await self._table.find(file_id, user)) is None:
            raise NotFound(f"There is no file {file_id!r:.100}. An upload that isn't sent is removed after a while.")
        return file

    async def content(self, file: FileInfo) -> bytes:
        return await self._blobs.read(self._blobs.paths_of(file.id)[0], file.name)

    async def document(self, file: FileInfo) -> Document:
        if _is_read_as_it_is(file.media_type):
            data = await self.content(file)
            is_text = file.media_type == "text/plain"
            return await read_text(data, file.name) if is_text else Document(file.media_type, images=[data])
        stored = await self._blobs.read(self._blobs.paths_of(file.id)[1], file.name)
        if stored.startswith(_PACKED):
            return msgspec.msgpack.decode(stored[len(_PACKED) :], type=Document)
        return Document(file.media_type, stored.decode())

    async def text(self, file: FileInfo) -> FileText:
        return text_for_people(await self.document(file))

    async def parts(self, file: FileInfo, room: int = MOST_IMAGES) -> list[Part]:
        """Return a file as parts of a message. The log keeps them, so a session doesn't depend on the folder.

        `room` is for the images inside a document. Their parts follow its text, and each says what it `shows`.
        """
        document, about = await self.document(file), {"file_id": file.id, "name": file.name}
        if len(document.images) == 1 and not document.shown:
            return [{**image(document.images[0]), **about}]
        if len(document.images) > room:
            note = f"Its images from number {room + 1} on are left out, since one message takes {MOST_IMAGES} of them."
            document = msgspec.structs.replace(document, images=document.images[:room], notes=[*document.notes, note])
        text = {"type": "text", "text": f"<file name={to_text(file.name)}>\n{document.shown}\n</file>", **about}
        inside = []
        for number, data in enumerate(document.images, 1):
            what = f"page {document.pages[number]}" if number in document.pages else f"image {number}"
            inside.append({**image(data), **about, "shows": f"{what} of {file.name}"})
        return [text | ({"notes": "\n".join(document.notes)} if document.notes else {}), *inside]

    async def expand(self, content: list[Part], user: str) -> list[Part]:
        parts: list[Part] = []
        size, room = 0, MOST_IMAGES
        for part in content:
            added = await self.parts(await self.find(part["id"], user), room) if part["type"] == "file" else [part]
            parts += added
            room -= len(added) - 1
            if (size := size + size_of(added)) > limits.MESSAGE_CHARS:
                raise UsageError(
                    f"content: with its files, it is past the limit of {limits.MESSAGE_CHARS:,} characters."
                )
        return parts

    async def delete(self, file: FileInfo, user: str) -> None:
        if not await self._erase(await self._table.delete_unsent(file.id, user)):
            raise Conflict(f"{file.name} has been sent in a message, and goes when its sessions are deleted.")

    async def erase_orphans(self) -> None:
        await self._erase(await self._table.delete_orphans())

    async def sweep(self) -> None:
        """Erase the files that no session holds, the unsent ones that have expired, and those without a row."""
        await self._erase(await self._table.delete_expired(time.time() - self._retention))
        await self._blobs.remove_strays(await self._table.ids(), await self._table.first_swept_at())

    async def _erase(self, file_ids: list[str]) -> int:
        if file_ids:
            await self._blobs.remove([path for each in file_ids for path in self._blobs.paths_of(each)])
        return len(file_ids)


def blob_store_for(settings: Settings) -> LocalBlobStore:
    if settings.uploads_s3 is None:
        return LocalBlobStore(settings.uploads_dir)
    try:
        from retinue.uploads.s3 import S3BlobStore
    except ImportError as error:
        raise needs_cluster_extra("uploads_s3", error) from None
    return S3BlobStore(settings.uploads_dir, settings.uploads_s3)


def text_for_people(document: Document) -> FileText:
    return FileText(text=document.text, notes=document.notes, image_count=len(document.images))


def _is_read_as_it_is(media_type: str) -> bool:
    return media_type in ("text/plain", "image/png", "image/jpeg", "image/gif", "image/webp")


def read_upload(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from None


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if is_in_git(path.parent):
            ignore_in_git(path.parent, UPLOAD)
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise StorageError(f"Can't write to uploads_dir, {path.parent}: {error.strerror}.") from None


async def find_attachment(files: Uploads, root_id: str, tools: Mapping[str, Tool], name: str) -> tuple[str, bytes]:
    sent = await files.sent_in(root_id)
    if file := next((file for file in sent if name in (file.id, file.name)), None):
        return file.name, await files.content(file)
    for tool in tools.values():
        if read := getattr(getattr(tool, "toolkit", None), "read_attachment", None):
            found: tuple[str, bytes] = await read(name)
            return found
    names = ", ".join(dict.fromkeys(file.name for file in sent)) or "none"
    raise ToolError(f"There is no file {name!r:.200}. The user can attach one. Attached so far: {names:.2000}.")
