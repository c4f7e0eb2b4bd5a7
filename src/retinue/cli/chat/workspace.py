"""What the chat does with this machine's files: `@file`, `!command` and `/undo`."""

import os
import re
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from retinue.cli import exit_codes
from retinue.cli.session.cli_session import CliSession, unfinished_tasks
from retinue.cli.session.follower import GO_ON
from retinue.cli.session.tool_overrides import journal
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.core.content import typed_text
from retinue.core.errors import OutcomeUnknown, ToolError, UsageError
from retinue.core.types.api import FileInfo
from retinue.core.words import fold
from retinue.tools.functions.threads import in_own_thread

MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n]{1,500})"|([^\s"]{1,500}))""")
UNFINISHED_MENTION = re.compile(r"""(?<![^\s(\[])@("[^"\n]*|[^\s"]*)\Z""")
_SHELL = re.compile(r"!(?!\[)([^\n]*)")  # `![` begins a Markdown image
_AFTER_A_NAME = ".,;:!?)]'"
_MOST_MENTIONS = 20
_MOST_LOOKED_AT = 20_000
_MOST_OFFERED = 50
_LONGEST_COMMAND = 24 * 3600
_PATHS_SHOWN = 20
_TURNS_LOOKED_AT = 50


async def mentioned_files(cli_session: CliSession, terminal: Terminal, text: str) -> list[FileInfo]:
    """Upload the files that a message names with `@`. Pasted text may name any, so only the folders' own count."""
    names = dict.fromkeys(quoted or plain for quoted, plain in MENTION.findall(text))
    if not names:
        return []
    files, skills = cli_session.files(), {skill.name for skill in await cli_session.app.catalog.skills()}
    found = dict.fromkeys(filter(None, (_file_named(cli_session.folder, name, skills) for name in names)))
    if len(found) > _MOST_MENTIONS:
        raise UsageError(f"The message names {len(found)} files with @, and the limit is {_MOST_MENTIONS}.")
    uploads = []
    for path in found:
        try:
            name, data = await files.read_attachment(path)
            is_markup = name.lower().endswith((".html", ".htm", ".xhtml"))  # it is wanted as source, not as a page
            uploads.append(await cli_session.app.upload(data, f"{name}.txt" if is_markup else name))
        except (ToolError, UsageError, OSError) as error:
            terminal.note(f"@{path} is not attached: {exit_codes.error_text(error)}", "warning")
        else:
            terminal.note(f"(attached {path})", "dim")
    return uploads


def _file_named(folder: Path, name: str, skills: set[str]) -> str | None:
    forms = (name, name.rstrip(_AFTER_A_NAME), re.sub(r":\d[\d:-]*$", "", name.rstrip(_AFTER_A_NAME)))
    # os.path takes a name that is too long for no file, where Path raises.
    return next((each for each in forms if each not in skills and os.path.isfile(folder / each)), None)  # noqa: PTH113


async def file_choices(cli_session: CliSession, typed: str) -> list[str]:
    """What Tab offers after `@`: the next part of each path that starts so, or else the paths that contain it."""
    files, wanted = cli_session.files(), fold(typed)
    paths = await in_own_thread(lambda: list(islice(files.file_names(), _MOST_LOOKED_AT)))
    depth = typed.count("/") + 1
    starting = (path.split("/", depth) for path in paths if fold(path).startswith(wanted))
    names = sorted({"/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in starting})
    return (names or sorted((path for path in paths if wanted in fold(path)), key=len))[:_MOST_OFFERED]


def shell_command(line: str) -> str | None:
    """The command of a line that starts with `!`. Anything of several lines is a message."""
    return match[1].strip() if (match := _SHELL.fullmatch(line.rstrip())) else None


async def run_shell(cli_session: CliSession, terminal: Terminal, command: str) -> FileInfo:
    """Run the person's own command, show what it writes, and upload that for the model."""
    from retinue.toolkits.files.shell import run_command

    if not command:
        raise UsageError("Put a command after the !, as in !git status.")
    try:
        output = await run_command(command, cli_session.folder, os.environ, _LONGEST_COMMAND, terminal.stream)
    except (ToolError, OutcomeUnknown) as error:
        output = str(error)
        terminal.note(output.partition("\n")[0], "warning")
    terminal.hint("(your next message takes this output; /attach none drops it)")
    text = cli_session.mask(f"The user ran this command themselves:\n$ {command}\n{output}".replace("\0", ""))
    name = re.sub(r"[/\\:]", " ", one_line(command, 60))
    return await cli_session.app.upload(text.encode(errors="replace"), f"output of {name}.txt")


async def undo(cli_session: CliSession, terminal: Terminal, *, skips_refused: bool) -> int:
    """Put back the files that the file tools changed in the latest task that has such edits."""
    session = cli_session.session
    if await unfinished_tasks(session):
        raise UsageError("A task is unfinished. Let it end, or stop it, and then undo.")
    turns = (await session.turns(limit=_TURNS_LOOKED_AT)).items
    asked = {turn.task_id: typed_text(turn.content) for turn in turns}
    pairs = pairwise(turns)
    goes_on_from = {turn.task_id: earlier.task_id for turn, earlier in pairs if asked[turn.task_id] == GO_ON}
    undone = await in_own_thread(
        lambda: journal().undo(session.id, goes_on_from=goes_on_from, skips_refused=skips_refused)
    )
    if undone is None:
        terminal.note(terminal.wrapped("There are no edits to undo. What commands have changed can't be undone."))
        return exit_codes.DONE

    def show(paths: dict[Path, str]) -> None:
        for path, fate in islice(paths.items(), _PATHS_SHOWN):
            terminal.note(f"  {_shown(path, cli_session.folder)} {fate}")
        if len(paths) > _PATHS_SHOWN:
            terminal.note(f"  and {len(paths) - _PATHS_SHOWN:,} more")

    if not undone.is_done:
        terminal.note("Nothing was undone, since later work would be lost:", "warning")
        show(undone.refused)
        terminal.hint("/undo rest leaves these as they are, and undoes the task's other edits.")
        return exit_codes.FAILED
    what = asked.get(undone.task_id)
    terminal.note(one_line(f"Undid the edits for: {what}", terminal.width - 1) if what else "Undid a task's edits:")
    show(dict.fromkeys(undone.restored, "is restored") | dict.fromkeys(undone.removed, "is removed"))
    show({path: f"is left, since it {why}" for path, why in undone.refused.items()})
    return exit_codes.DONE


def _shown(path: Path, folder: Path) -> Path:
    with suppress(ValueError):
        return path.relative_to(folder)
    return path
