"""Puts a waiting question to a person, as prompts that are made from its JSON Schema."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from retinue.cli.terminal.menus import menu_index, show_menu
from retinue.cli.terminal.output import Terminal
from retinue.core.errors import UsageError
from retinue.core.events import Question
from retinue.core.json_text import JsonObject, exact
from retinue.core.types.sdk import Decision
from retinue.tools.schemas.answers import choices_of, expected, label_of, read_value, resolved

if TYPE_CHECKING:
    from retinue.cli.terminal.keyboard import Keyboard

_DECLINE = re.compile(r"/decline(?:\s+(.*))?", re.DOTALL)
_DEEPEST = 4  # a schema may refer to itself
_LEFT_OUT = object()


class Answer(NamedTuple):
    value: Any


class _Declined(Exception):
    pass


async def ask(terminal: Terminal, keyboard: "Keyboard", question: Question) -> Answer | Decision | None:
    """Read an answer, field by field. Returns a `Decision` if the person declines, and None if they leave."""
    try:
        return Answer(await _Form(terminal, keyboard, question.schema).read(question.schema, (), is_required=True))
    except _Declined as declined:
        return Decision(False, str(declined))
    except EOFError:
        return None


async def ask_to_go_on(terminal: Terminal) -> bool | str:
    """Ask whether a task at its step limit should go on. The answer is yes, no, or a message for the model."""
    from retinue.cli.terminal.held_input import held
    from retinue.cli.terminal.keyboard import Keyboard

    terminal.note()
    terminal.note("The agent has reached its limit of steps, and hasn't finished.", "warning")
    await held.set_aside(terminal)
    try:
        answer = (await Keyboard().read("Go on? [Y]es, [n]o, or say how: ")).strip()
    except EOFError:
        return False
    return {"": True, "y": True, "yes": True, "n": False, "no": False}.get(answer.lower(), answer)


class _Form:
    def __init__(self, terminal: Terminal, keyboard: "Keyboard", root: JsonObject) -> None:
        self._terminal = terminal
        self._keyboard = keyboard
        self._root = root

    async def read(self, schema: Any, path: tuple[str, ...], *, is_required: bool) -> Any:
        own = resolved(schema, self._root)
        if (fields := own.get("properties")) is not None and is_required and len(path) < _DEEPEST:
            values = {
                name: await self.read(field, (*path, name), is_required=name in own.get("required", ()))
                for name, field in fields.items()
            }
            return {name: value for name, value in values.items() if value is not _LEFT_OUT}
        if path and (description := own.get("description")):
            self._terminal.note(exact(str(description)), "dim")
        return await self._read_field(own, exact(".".join(path)) or "Answer", is_required=is_required)

    async def _read_field(self, schema: JsonObject, name: str, *, is_required: bool) -> Any:
        if choices := choices_of(schema):
            show_menu(self._terminal, f"{name}:", [label_of(each) for each in choices])
        hint = f"1-{len(choices)}" if choices else expected(schema)
        if not is_required:
            hint += "; optional" if schema.get("default") is None else f"; Enter for {label_of(schema['default'])}"
        while True:
            text = await self._keyboard.read(f"{name} ({hint}): ")
            if declined := _DECLINE.fullmatch(text.strip()):
                raise _Declined(declined[1] or "")
            if not text.strip() and not is_required:
                return _LEFT_OUT
            if (index := menu_index(text, len(choices))) is not None:
                return choices[index]
            try:
                if text.strip() or not schema:
                    return read_value(text, schema)
            except UsageError as error:
                self._terminal.note(str(error), "error")
