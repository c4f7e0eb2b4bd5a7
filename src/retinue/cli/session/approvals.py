"""Showing a waiting call to a person, and getting their decision."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from retinue.cli.render.task_view import wait_text
from retinue.cli.session import questions
from retinue.cli.terminal.output import Style, Terminal
from retinue.core.approval import commands
from retinue.core.errors import UsageError
from retinue.core.events import ToolGranted, ToolWaiting
from retinue.core.json_text import JsonObject, exact, exact_json, parse_arguments
from retinue.core.types.sdk import Decision

if TYPE_CHECKING:
    from retinue.cli.terminal.keyboard import Keyboard

PreviewOf = Callable[[JsonObject | None], Awaitable[str | None]]
"""Previews a call with edited arguments, or with its own."""
_QUESTION = "Run it? [y]es, [n]o [REASON], [e]dit"
_ABOUT_A_STEP = "Run it again? [y]es, [n]o and fail the step, it has [h]appened, [e]dit: "
_DIFF = re.compile(r"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)
_DIFF_STYLES: dict[str, Style] = {"+": "added", "-": "removed", "@": "dim"}
_ALWAYS = re.compile(r"a(?:lways)?(?:\s+(.+))?", re.IGNORECASE)
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_LONG_TEXT = 200
_NO = re.compile(r"no?(?:[\s,.:;]+(.*))?", re.IGNORECASE | re.DOTALL)


class Typed(NamedTuple):
    """Lines that a person has typed which decide nothing."""

    lines: list[str]


def read_arguments(text: str) -> JsonObject:
    try:
        return parse_arguments(text)
    except ValueError as error:
        raise UsageError(f"Nothing was approved: {error}.") from None


def call_text(call: ToolWaiting) -> str:
    """Format a call with all its arguments. They are never shortened, since they are what a person agrees to."""
    return wait_text(call) or f"{call.name} {exact_json(call.arguments, indent=2)}"


def _fitted_call(call: ToolWaiting, width: int, preview: str | None) -> str:
    """Format a call on one line, or on one for each argument, so that a diff below it stays in sight."""
    if len(line := f"{call.name} {exact_json(call.arguments)}") < width:
        return line
    pairs = ",\n".join(f"  {exact_json(name)}: {_shown(value, preview)}" for name, value in call.arguments.items())
    return f"{call.name} {{\n{pairs}\n}}"


def _shown(value: object, preview: str | None) -> str:
    """An argument in full, unless it is a long text that the diff below shows whole."""
    if isinstance(value, str) and len(value) > _LONG_TEXT and preview and _DIFF.search(preview):
        for side in (" +", " -"):
            if value.removesuffix("\n") in "\n".join(row[1:] for row in preview.split("\n") if row[:1] in side):
                return f"({len(value):,} characters, all in the diff below)"
    return exact_json(value)


def doubt_text(call: ToolWaiting) -> str:
    return f"CAUTION, this may repeat an action: {call.doubt}"


def grant_text(grant: ToolGranted) -> str:
    if grant.pattern:
        return f"{grant.name}({exact(grant.pattern)})"
    return grant.name if grant.command is None else f"{grant.name} {exact_json(grant.command)}"


def show_call(terminal: Terminal, call: ToolWaiting, preview: str | None = None) -> None:
    if text := wait_text(call):
        terminal.note(text, "bold")
        return
    terminal.note(f"Waiting for {'approval' if call.reason == 'approval' else 'a client'}:", "bold")
    terminal.note(_fitted_call(call, terminal.width, preview))
    show_preview(terminal, preview)
    if call.preview_changed:
        terminal.note("This was approved before, but what it would do has changed since.", "warning")
    if call.doubt:
        terminal.note(doubt_text(call), "error")


def show_preview(terminal: Terminal, preview: str | None) -> None:
    if preview:
        is_diff = _DIFF.search(preview)
        for line in exact(preview.rstrip("\n")).split("\n"):
            terminal.note(line, _DIFF_STYLES.get(line[:1], "plain") if is_diff else "plain")


async def ask(
    terminal: Terminal, call: ToolWaiting, preview_of: PreviewOf, *, can_grant: bool, takes_typed_ahead: bool
) -> Decision | questions.Answer | Typed | None:
    """Show a call, and ask its question or whether to run it. None means that the person left without deciding.

    With `takes_typed_ahead`, lines that were entered before it appeared are returned. Otherwise they stay held.
    """
    from retinue.cli.terminal.held_input import held
    from retinue.cli.terminal.keyboard import Keyboard

    keyboard, preview = Keyboard(), await preview_of(None)
    edited: JsonObject | None = None
    always = "[a]lways this command" if call.always_covers == "command" else "[a]lways"
    if terminal.can_paint:
        terminal.note()
    show_call(terminal, call, preview)
    await held.set_aside(terminal)
    if takes_typed_ahead and (lines := held.take_lines()):
        return Typed(lines)
    if call.reason == "input" and call.question:
        terminal.note("/decline [REASON] declines. Ctrl-D leaves it waiting.", "dim")
        return await questions.ask(terminal, keyboard, call.question)
    prompt = _ABOUT_A_STEP if call.question else f"{_QUESTION}, {always}: " if can_grant else f"{_QUESTION}: "
    can_grant = can_grant and not call.question
    if can_grant and (example := _pattern_for(call.arguments)):
        terminal.hint(f"`a {example}` allows every such command.")
    while True:
        try:
            answer = (await keyboard.read(f"{terminal.wrapped(prompt.rstrip())} ")).strip()
        except EOFError:
            return None
        except BaseException:  # the call was decided elsewhere, or the task was stopped
            if _is_message(keyboard.typed):
                held.save_draft(keyboard.typed)
            raise
        if call.question and answer.lower() in ("h", "happened"):
            terminal.note(call.question.text)
            return await questions.ask(terminal, keyboard, call.question)
        if answer.lower() in ("y", "yes"):
            return Decision(True, arguments=edited, preview=preview)
        arguments, grant = (
            call.arguments if edited is None else edited,
            _ALWAYS.fullmatch(answer) if can_grant else None,
        )
        if grant and (grant[1] is None or commands.is_named_by(grant[1], arguments)):
            return Decision(True, arguments=edited, always=grant[1] or True, preview=preview)
        if no := _NO.fullmatch(answer):
            return Decision(False, no[1] or "")
        if grant and grant[1].endswith("*"):
            terminal.note("That pattern doesn't fit this call, or the call is no plain command.", "warning")
        elif _is_message(answer):
            return Typed([answer])
        elif answer.lower() not in ("e", "edit"):
            terminal.hint("Type one of the letters in brackets, or a sentence for the model.")
        elif change := await _edit(terminal, keyboard, arguments, preview_of):
            edited, preview = change
            if not preview:
                return Decision(True, arguments=edited)
            show_call(terminal, replace(call, arguments=edited, preview_changed=False), preview)


def _is_message(line: str) -> bool:
    """Whether a line that is no answer was meant. One word is taken for a slip, unless it asks something."""
    return len(line.split()) > 1 or line.startswith(("/", "!")) or (len(line) > 1 and line.endswith(("?", "\uff1f")))


def _pattern_for(arguments: JsonObject) -> str | None:
    """Suggest a pattern for a lone command with a subcommand. A program alone, as in `python *`, allows too much."""
    match commands.commands_in(arguments):
        case [(program, subcommand, *_)] if _SUBCOMMAND.fullmatch(subcommand) and _SUBCOMMAND.fullmatch(program):
            return f"{program} {subcommand} *"
    return None


async def _edit(
    terminal: Terminal, keyboard: "Keyboard", arguments: JsonObject, preview_of: PreviewOf
) -> tuple[JsonObject, str | None] | None:
    """Read new arguments. Returns them with their preview, or None if the person went back."""
    terminal.note("Enter runs the call, or first shows its new preview. An empty line goes back.", "dim")
    text = exact_json(arguments)
    try:
        while text := (await keyboard.read("Arguments: ", default=text)).strip():
            try:
                arguments = read_arguments(text)
                return arguments, await preview_of(arguments)
            except UsageError as error:
                terminal.note(str(error), "error")
    except EOFError:
        pass
    return None
