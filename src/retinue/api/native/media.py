"""Uploads, transcription and speech."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Form, UploadFile
from pydantic import Field
from starlette.responses import Response

from retinue.api.common.problems import Problem
from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.core.limits import MIB
from retinue.core.pagination import cut
from retinue.core.types.api import FileInfo, FileText, Transcription
from retinue.core.types.sdk import Page
from retinue.documents.reader import FILE_BYTES
from retinue.service.definitions.spec import Name, StrictModel
from retinue.service.providers import audio

routes = Routes("/api", "Files and audio")
_AUDIO_BYTES = 25 * MIB
FORM_BYTES = 64 * 1024
_NEVER_A_PAGE = {**PRIVATE_HEADERS, "Content-Security-Policy": "sandbox; default-src 'none'"}


class SpeechRequest(StrictModel):
    text: Annotated[str, Field(min_length=1, max_length=100_000)]
    voice: Name | None = None


@routes.post("/files", scope="run", status=201, most_bytes=FILE_BYTES + FORM_BYTES)
async def upload_file(request: ApiRequest, file: UploadFile) -> FileInfo:
    """Upload a document, a mail, an image or text. Send it in a message as the part `{"type": "file", "id": ...}`."""
    return await request.services.files.add(request.user_name, file.filename or "", await read_upload(file, FILE_BYTES))


@routes.get("/files", scope="read")
async def list_files(request: ApiRequest, limit: Limit = 100, cursor: Cursor = None) -> Page[FileInfo]:
    """List the caller's uploads, oldest first."""
    found = await request.services.files.page(request.user_name, limit + 1, cursor)
    return cut(found, limit, lambda file: file.id)


@routes.get("/files/{file_id}", scope="read")
async def read_file(request: ApiRequest, file_id: str) -> FileInfo:
    """Describe an upload: the caller's own, or one in a session that they can read."""
    return await request.services.files.find(file_id, request.user_name)


@routes.get("/files/{file_id}/text", scope="read")
async def read_file_text(request: ApiRequest, file_id: str) -> FileText:
    """Read the text that a model gets of an upload."""
    return await request.services.files.text(await request.services.files.find(file_id, request.user_name))


@routes.get("/files/{file_id}/content", scope="read", media_type="*/*")
async def download_file(request: ApiRequest, file_id: str) -> Response:
    """Download an upload, always as an attachment. Only an image has its own media type."""
    file = await request.services.files.find(file_id, request.user_name)
    media_type = file.media_type if file.media_type.startswith("image/") else "application/octet-stream"
    return attachment(file.name, await request.services.files.content(file), media_type)


@routes.delete("/files/{file_id}", scope="run", status=204)
async def delete_file(request: ApiRequest, file_id: str) -> None:
    """Delete an upload that has not been sent."""
    file = await request.services.files.find(file_id, request.user_name)
    await request.services.files.delete(file, request.user_name)


@routes.post("/audio/transcriptions", scope="run", most_bytes=_AUDIO_BYTES + FORM_BYTES)
async def transcribe(
    request: ApiRequest, file: UploadFile, language: Annotated[str | None, Form(pattern=r"^[A-Za-z-]{2,12}$")] = None
) -> Transcription:
    """Turn speech into text. The answer is 409 if the config has no `audio.transcription`."""
    data = await read_upload(file, _AUDIO_BYTES)
    text = await audio.transcribe(request.services.settings.audio, file.filename or "", data, language)
    return Transcription(text=text)


@routes.post("/audio/speech", scope="run", media_type="audio/*")
async def speak(request: ApiRequest, body: SpeechRequest) -> Response:
    """Turn text into speech. The answer is 409 if the config has no `audio.tts`."""
    media_type, sound = await audio.speak(request.services.settings.audio, body.text, body.voice)
    return Response(sound, 200, _NEVER_A_PAGE, media_type)


def attachment(name: str, data: bytes, media_type: str) -> Response:
    """A file to download, which a browser never shows as a page."""
    headers = {**_NEVER_A_PAGE, "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(data, 200, headers, media_type)


async def read_upload(file: UploadFile, most: int) -> bytes:
    if (file.size or 0) > most:
        raise Problem(413, f"file: it is larger than the limit of {most:,} bytes.", "too_large")
    return await file.read()
