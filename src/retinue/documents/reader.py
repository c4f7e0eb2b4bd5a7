"""Reading any file. A document is converted in a process of its own, which a hostile file can only take down alone."""

import asyncio
import re
import sys
from contextlib import suppress
from weakref import WeakKeyDictionary

import msgspec

from retinue.core.content import image_type
from retinue.core.errors import ToolError
from retinue.core.limits import MIB
from retinue.core.text import mend
from retinue.documents.document import TEXT_CHARS, TOO_LONG, Document, NotText, Unreadable, decode

FILE_BYTES = 20 * MIB
_SECONDS = 60
_AT_ONCE = 2
_OTHER_CODE_PAGE = "It was read as Windows-1252, but seems to be in another encoding. Save it as UTF-8."
_NEVER_TEXT = (".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp")
_ONLY_TEXT = "It is named like a document, but holds plain text. It may be a failed download or a Git LFS pointer."
_SEMAPHORES: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
_DOCUMENT = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf")
_HEADER = re.compile(rb"(?im)^(from|to|subject|date|message-id|mime-version|received|content-type):")
_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.{0,500}?-->\s*)?<(!doctype html|html)", re.IGNORECASE | re.DOTALL)


def is_document(data: bytes, name: str) -> bool:
    """Whether a file is one that must be converted, even if its bytes would pass for text."""
    return bool(_DOCUMENT.match(data)) or is_pdf(data) or is_mail(data, name)


def is_pdf(data: bytes) -> bool:
    """Whether a file is a PDF. Viewers pass over whatever a program has printed before the start."""
    return data.startswith(b"%PDF-") or (b"%PDF-" in data[:1024] and data.rstrip().endswith(b"%%EOF"))


def is_mail(data: bytes, name: str) -> bool:
    head = re.split(rb"\r?\n\r?\n", data[:65_536].lstrip(), maxsplit=1)[0]
    names = {each.lower() for each in _HEADER.findall(head)}
    is_named = name.lower().endswith((".eml", ".mht", ".mhtml"))
    has_headers = len(names) >= 3 and b"mime-version" in names and bool(re.match(rb"[\w-]+:|From ", head))
    return is_named or (has_headers and not name.lower().endswith(".txt"))


def is_web_page(text: str, name: str) -> bool:
    """A saved page, or one that a program has exported under another name. Under a text file's name it is source."""
    suffix = name.lower().rpartition(".")[2] if "." in name else ""
    return suffix in ("html", "htm", "xhtml") or (suffix in ("", "doc", "xls") and bool(_PAGE.match(text)))


async def read_document(data: bytes, name: str, *, as_source: bool = False) -> Document:
    """Read a file of any kind, or raise `Unreadable`. With `as_source`, HTML stays as it is written."""
    if media_type := image_type(data):
        return Document(media_type, images=[data])
    if not is_document(data, name):
        with suppress(NotText):  # it may be a photo, and is otherwise refused as what it is
            document = await read_text(data, name)
            if as_source or not is_web_page(document.text, name):
                if len(document.text) > TEXT_CHARS:
                    raise Unreadable(TOO_LONG)
                return document
    return await _convert(data, name)


async def read_for_tool(data: bytes, name: str) -> Document:
    """Read a file that a model has asked for. It may go on to edit it, so HTML stays source."""
    try:
        return await read_document(data, name, as_source=True)
    except Unreadable as error:
        raise ToolError(f"{name} can't be read: {error}.") from None


async def read_text(data: bytes, name: str) -> Document:
    text, encoding = await asyncio.to_thread(decode, data)
    letters = [char for char in text[:10_000] if char.isalpha()] if encoding == "cp1252" else []
    looks_wrong = len(letters) > 10 and sum(map(str.isascii, letters)) < len(letters) / 2
    with_newlines = text.replace("\r\n" if "\n" in text else "\r", "\n")
    notes = [_OTHER_CODE_PAGE] * looks_wrong + [_ONLY_TEXT] * name.lower().endswith(_NEVER_TEXT)
    return Document("text/plain", with_newlines, notes=notes)


async def _convert(data: bytes, name: str) -> Document:
    async with _SEMAPHORES.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE)):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "retinue.documents.conversion"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            async with asyncio.timeout(_SECONDS):
                answer, _ = await process.communicate(msgspec.msgpack.encode((data, mend(name).encode())))
        except TimeoutError:
            raise Unreadable(f"reading it took longer than the limit of {_SECONDS} seconds") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise Unreadable("it is damaged, or needs more memory than the limit")
    outcome: Document | str = msgspec.msgpack.decode(answer, type=Document | str)
    if isinstance(outcome, str):
        raise Unreadable(outcome)
    return outcome
