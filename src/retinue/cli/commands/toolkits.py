"""`retinue toolkit list`, `tools` and `test`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from retinue import Retinue
from retinue.cli import exit_codes
from retinue.cli.bootstrap import App
from retinue.cli.session import approvals
from retinue.cli.session.result_printer import ResultPrinter
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.config.parsing.json_text import read_json
from retinue.config.sections.general import absolute
from retinue.config.tool_files import read_tool_file
from retinue.core.agent import Agent
from retinue.core.errors import NotFound, UsageError, suggest
from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject, check_arguments
from retinue.core.messages import ToolSpec
from retinue.core.text import load_json
from retinue.core.types.api import Check
from retinue.core.types.sdk import Decision
from retinue.models.by_hand import BY_HAND, message_for
from retinue.tools.toolset import Toolset


async def list_types(app: Retinue, terminal: Terminal, *, failed: bool, as_json: bool) -> int:
    kinds = [kind for kind in await app.catalog.toolkits() if kind.error or not failed]
    names = {kind.type: [file.name for file in app.settings.tool_files if file.type == kind.type] for kind in kinds}
    if as_json:
        terminal.print_items([kind.to_dict() | {"configured": names[kind.type]} for kind in kinds])
    elif failed:
        terminal.print("\n".join(f"{kind.type}: {kind.error}" for kind in kinds) or "Every toolkit loads.")
    else:
        about = {kind.type: one_line(kind.error or kind.description, 300) for kind in kinds}
        rows = [(k.type, str(len(k.tools)), ", ".join(names[k.type]) or "-", about[k.type]) for k in kinds]
        terminal.print_table([("TYPE", "TOOLS", "CONFIGURED AS", "DESCRIPTION"), *rows])
    return exit_codes.DONE


async def list_tools(app: Retinue, terminal: Terminal, kind: str, file: Path | None, *, as_json: bool) -> int:
    is_a_type = file is None and kind not in dict(app.toolsets())
    specs = app.toolkit_type(kind).tools if is_a_type else await app.tools(_find_toolset(app, kind, file))
    print_tools(terminal, specs, as_json=as_json)
    return exit_codes.DONE


def print_tools(terminal: Terminal, specs: Sequence[ToolSpec], *, as_json: bool) -> None:
    if as_json:
        terminal.print_items(specs)
    else:
        rows = [(spec.name, "ask" if spec.approval else "allow", _signature(spec)) for spec in specs]
        terminal.print_table([("TOOL", "APPROVAL", "ARGUMENTS"), *rows])


def _signature(spec: ToolSpec) -> str:
    required = spec.parameters.get("required", ())
    names = (name if name in required else f"[{name}]" for name in spec.parameters.get("properties", ()))
    return one_line(" ".join(names), 500)


def _find_toolset(app: Retinue, kind: str, file: Path | None) -> Toolset | str:
    """Return the toolkit of `file`, or else the name of the one that is configured under this name or type."""
    if file is not None:
        config = read_tool_file(absolute(file), kind)
        if kind.lower() not in (config.type, config.name.lower()):
            raise UsageError(f"{file} is the config of a {config.type} toolkit, not of {kind}.")
        return app.toolkit_from_file(file, kind)
    if kind in dict(app.toolsets()):
        return kind
    names = [each.name for each in app.settings.tool_files if each.type == kind.lower()]
    if len(names) != 1:
        app.toolkit_type(kind)  # raises, if there is no such type
        problem = f"Name one of {', '.join(names)}" if names else "None is configured"
        raise UsageError(f"Which {kind} toolkit? {problem}, or give its file with --config.")
    return names[0]


@dataclass(frozen=True)
class ToolkitTest:
    """The arguments of `retinue toolkit test`."""

    kind: str
    file: Path | None
    tool: str | None
    arguments_file: Path | None
    pairs: Sequence[str]
    assume_yes: bool
    as_json: bool


async def run_test(app: Retinue, terminal: Terminal, test: ToolkitTest) -> int:
    """Check a toolkit's connection, or run one of its tools in a new session."""
    toolset = _find_toolset(app, test.kind, test.file)
    if test.tool is None:
        return print_check(terminal, await app.check(toolset), as_json=test.as_json)
    return await run_by_hand(app, terminal, test, toolset, await app.tools(toolset))


def print_check(terminal: Terminal, outcome: Check, *, as_json: bool) -> int:
    if as_json:
        terminal.print_json(outcome.to_dict())
    elif outcome.ok:
        terminal.print(outcome.detail)
    else:
        terminal.note(f"Error: {outcome.detail}", "error")
    return exit_codes.DONE if outcome.ok else exit_codes.FAILED


async def run_by_hand(
    app: App, terminal: Terminal, test: ToolkitTest, toolset: Toolset | str, tools: Sequence[ToolSpec]
) -> int:
    assert test.tool is not None
    specs = {spec.name.rpartition("__")[2]: spec for spec in tools}
    if (spec := specs.get(test.tool.rpartition("__")[2])) is None:
        name = toolset if isinstance(toolset, str) else toolset.name
        raise NotFound(f"{name} has no tool {test.tool!r}.{suggest(test.tool, specs)}")
    message = message_for(spec.name, _arguments(spec, test))
    session = await app.create_session(Agent("by-hand", model=BY_HAND, tools=[toolset], skills=[]), title=spec.name)

    async def preview(call: ToolWaiting, edited: JsonObject | None) -> str | None:
        return await session.preview(call.call_id, arguments=edited)

    async def decide(call: ToolWaiting) -> Decision | bool | None:
        if test.assume_yes:
            return True
        if terminal.can_ask:
            decision = await approvals.ask(
                terminal, call, partial(preview, call), can_grant=False, takes_typed_ahead=False
            )
            return decision if isinstance(decision, Decision) else False
        approvals.show_call(terminal, call, await session.preview(call.call_id))
        return Decision(False, "it changes something, and there is no terminal to ask on. Add --yes")

    printer = ResultPrinter(terminal, as_json=test.as_json)
    printer.session_id, printer.streaming = session.id, False
    return printer.result(await session.run(message, on_approval=decide), interrupted=False, previews={})


def _arguments(spec: ToolSpec, test: ToolkitTest) -> JsonObject:
    arguments = read_json(absolute(test.arguments_file)).data if test.arguments_file else {}
    for pair in test.pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"--param must be KEY=VALUE, not {pair!r}.")
        arguments[name], schema = text, spec.parameters.get("properties", {}).get(name, {})
        if {option.get("type") for option in schema.get("anyOf", [schema])} - {"null"} != {"string"}:
            with suppress(ValueError, RecursionError):  # so a title of 404 stays text
                arguments[name] = check_arguments({name: load_json(text)})[name]
    return arguments
