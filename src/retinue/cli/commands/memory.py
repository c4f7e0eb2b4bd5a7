"""Listing and changing notes, for `retinue memory`."""

from retinue.cli.bootstrap import App
from retinue.cli.commands.sessions import confirm
from retinue.cli.terminal.output import Terminal
from retinue.core.errors import NotFound, UsageError
from retinue.core.types.sdk import Note
from retinue.core.words import counted


async def list_notes(app: App, terminal: Terminal, end_user: str | None, *, as_json: bool) -> int:
    notes = await app.memory.all(end_user)
    if as_json:
        terminal.print_items(notes)
    elif not notes:
        terminal.note("There are no notes.")
    else:
        for note in notes:  # not a table, which would cut the texts
            about = [note.end_user and f"about {note.end_user}", note.agent and f"only for {note.agent}"]
            terminal.print(
                "  ".join(filter(None, [note.id, f"{note.updated_at.astimezone():%Y-%m-%d}", *about])), "dim"
            )
            terminal.print(note.text)
    return 0


async def add(app: App, terminal: Terminal, text: str, end_user: str | None) -> int:
    terminal.print((await app.memory.add(text, end_user)).id)
    return 0


async def edit(app: App, terminal: Terminal, start: str, text: str) -> int:
    note = await app.memory.update((await _find(app, start)).id, text)
    terminal.note(f"Changed {note.id}.")
    return 0


async def delete(app: App, terminal: Terminal, start: str) -> int:
    note = await _find(app, start)
    await app.memory.delete(note.id)
    terminal.note(f"Deleted {note.id}: {note.text}")
    return 0


async def clear(app: App, terminal: Terminal, end_user: str | None, *, assume_yes: bool) -> int:
    count = len(await app.memory.all(end_user))
    notes = counted(count, "note")
    if count and not (assume_yes or terminal.can_ask):
        raise UsageError(f"This deletes {notes} for good. Add --yes to go ahead.")
    if assume_yes or not count or await confirm(f"Delete {notes} for good? [y/N] "):
        await app.memory.clear(end_user)
        terminal.note(f"Deleted {notes}.")
    return 0


async def _find(app: App, start: str) -> Note:
    found = [note for note in await app.memory.all("*") if start and note.id.startswith((start, f"note_{start}"))]
    if not found:
        raise NotFound(f"There is no note {start!r:.100}. `retinue memory` lists them.")
    if len(found) > 1:
        raise UsageError(f"{len(found)} notes' ids start with {start!r:.100}. Give more of one.")
    return found[0]
