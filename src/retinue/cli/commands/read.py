"""`retinue read`: show what a model gets of a file."""

import asyncio
from pathlib import Path

from retinue.cli.terminal.output import Terminal
from retinue.core.errors import UsageError
from retinue.core.types.api import FileText
from retinue.documents.document import Unreadable
from retinue.documents.reader import FILE_BYTES, read_document
from retinue.uploads.uploads import read_upload, text_for_people


def read(terminal: Terminal, path: Path, *, as_json: bool) -> None:
    """Print a file's text. It needs no config, and stores nothing."""
    try:
        if len(data := read_upload(path)) > FILE_BYTES:
            raise Unreadable(f"it is larger than the limit of {FILE_BYTES:,} bytes")
        found = text_for_people(asyncio.run(read_document(data, path.name)))
    except Unreadable as error:
        raise UsageError(f"{path} can't be read: {error}.") from None
    if as_json:
        terminal.print_json(found.to_dict())
    else:
        show_text(terminal, found)


def show_text(terminal: Terminal, found: FileText) -> None:
    terminal.print(found.text)
    if found.image_count:
        terminal.note(f"Images that a model also gets: {found.image_count}", "dim")
    for note in found.notes:
        terminal.note(f"Warning: {note}", "warning")
