"""Reading one document of a source into the rows that store it."""

import asyncio
import re
import time
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from retinue.core.ids import keyed_id
from retinue.core.secrets import Masker
from retinue.core.text import mend
from retinue.documents.document import TEXT_CHARS, TOO_LONG, Document, Unreadable
from retinue.documents.reader import read_document
from retinue.knowledge.passages import split
from retinue.knowledge.terms import language_of
from retinue.store.knowledge.rows import About, DocumentRow, Known, PassageRow
from retinue.toolkits.sources import Entry
from retinue.tools.results import cause_of

_MARKDOWN = (".md", ".markdown", ".mdx")
_SCANS = "Scanned pages hold no text to search: {}."


class Reading(NamedTuple):
    document: DocumentRow
    passages: list[PassageRow] | None
    """None if those that are stored stay."""


def document_id(base_id: str, source: str) -> str:
    return keyed_id("doc", base_id, source)


def stamp_of(entry: Entry, language: str | None) -> str | None:
    return entry.stamp and sha256(ascii((entry.stamp, language)).encode()).hexdigest()[:24]


async def read_entry(
    entry: Entry, key: str, source_id: str, known: Known | None, language: str | None, mask: Masker
) -> Reading:
    """Load and split a document. If that fails, the row says why."""
    about = About(
        source=mend(entry.source), title=mend(entry.title)[:500], url=entry.url, metadata=mend(entry.metadata)
    )
    row = DocumentRow(id=key, source_id=source_id, about=about, stamp=stamp_of(entry, language), read_at=time.time())
    try:
        content = await entry.load()
        data = mend(content).encode() if isinstance(content, str) else content
        row.digest = sha256(ascii((about, language)).encode() + data).hexdigest()[:32]
        if known and known.digest == row.digest:
            return Reading(row, None)
        document = Document("text/markdown", mend(content)) if isinstance(content, str) else None
        document = document or await read_document(data, entry.file_name)
        return Reading(row, await asyncio.to_thread(_split, row, document, entry.file_name.lower(), language))
    except Unreadable as error:
        row.error, row.digest = f"It can't be read: {error}.", None
        return Reading(row, [])
    except Exception as error:  # it may pass, so the text that is stored stays, and the next sync tries again
        row.error, row.stamp, row.digest = mask(f"It could not be loaded. {cause_of(error):.500}"), None, None
        return Reading(row, None if known else [])


def _split(row: DocumentRow, document: Document, file_name: str, language: str | None) -> list[PassageRow]:
    if len(text := document.text) > TEXT_CHARS:
        raise Unreadable(TOO_LONG)
    if not text.strip():
        raise Unreadable("it is a picture, and holds no text" if document.images else "it is empty")
    heading = re.match(r"\s*(?:Title: |# (?!Page \d|Slide \d|Sheet: ))(.+)", text)
    title = row.about.title or (heading and heading[1][:200]) or file_name or row.about.source
    scans = [_SCANS.format(", ".join(map(str, sorted(document.pages.values()))))] if document.pages else []
    row.about = replace(row.about, title=title, notes=[*document.notes, *scans])
    is_markdown = document.media_type != "text/plain" or file_name.endswith(_MARKDOWN)
    passages = split(row.id, title, text, is_markdown=is_markdown, has_header=file_name.endswith((".csv", ".tsv")))
    row.language, row.passages = language or language_of(text), len(passages)
    return passages
