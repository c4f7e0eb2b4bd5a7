"""`retinue approve`, `answer` and `signal`. Each ends a wait, and follows the task that goes on."""

from msgspec.structs import replace

from retinue.cli import exit_codes
from retinue.cli.bootstrap import App, with_app
from retinue.cli.options import SessionOptions
from retinue.cli.session.approvals import call_text, doubt_text, read_arguments, show_preview
from retinue.cli.session.cli_session import CliSession, unfinished_tasks
from retinue.cli.session.follower import TaskFollower, send_decision
from retinue.cli.session.lookup import ambiguous_id, is_id_prefix
from retinue.cli.session.questions import Answer
from retinue.cli.session.result_printer import ResultPrinter
from retinue.cli.terminal.output import Terminal
from retinue.core.errors import ConfigError, NotBound, NotFound, PreviewChanged, UsageError
from retinue.core.events import ToolWaiting
from retinue.core.ids import root_of
from retinue.core.types.sdk import Decision
from retinue.tools.schemas.answers import read_value

_LEFT_TO_SERVER = "The server carries this task on: now if it is running, and otherwise when it starts."
_LEFT_TO_PROGRAM = "The program that owns this task has its functions, and will carry it on when it next opens it."


def approve(
    terminal: Terminal, url: str | None, call: str | None, decision: Decision, arguments: str | None, *, as_json: bool
) -> int:
    """Decide the call that `call` names, with any edited `arguments`. Without one, list those that wait."""
    if call is None:
        return with_app(terminal, url, lambda app: _list_waiting(app, terminal, as_json=as_json))
    printer = ResultPrinter(terminal, as_json=as_json)
    terminal.on_failure = printer.no_result
    if arguments is not None:
        decision = replace(decision, arguments=read_arguments(arguments))
    return with_app(terminal, url, lambda app: _decide(app, terminal, printer, call, decision))


def answer(terminal: Terminal, url: str | None, call: str, value: str, *, as_json: bool) -> int:
    printer = ResultPrinter(terminal, as_json=as_json)
    terminal.on_failure = printer.no_result
    return with_app(terminal, url, lambda app: _decide(app, terminal, printer, call, value))


def signal(terminal: Terminal, url: str | None, session: str, name: str, value: str | None, *, as_json: bool) -> int:
    printer = ResultPrinter(terminal, as_json=as_json)
    terminal.on_failure = printer.no_result

    async def job(app: App) -> int:
        cli_session = await CliSession.open(app, terminal.config, SessionOptions(session=session))
        printer.session_id = cli_session.session.id
        waits = (call for call in await cli_session.session.pending() if call.reason == "signal")
        wait = next((call for call in waits if call.arguments["signal"] == name), None)
        schema = wait.arguments.get("schema", {}) if wait else {}
        await cli_session.session.signal(name, None if value is None else read_value(value, schema))
        if wait is None:
            terminal.note(f"Nothing waits for {name} yet, so the signal is kept.")
            printer.no_result((await cli_session.session.info()).status, None)
            return exit_codes.DONE
        terminal.note(f"Sent {name} to session {cli_session.session.id}.")
        return await _follow(terminal, printer, cli_session, wait)

    return with_app(terminal, url, job)


async def _list_waiting(app: App, terminal: Terminal, *, as_json: bool) -> int:
    calls = await app.pending()
    if as_json:
        terminal.print_items(calls)
        return exit_codes.DONE
    for call in calls:
        waits = ", waits for a client" if call.reason == "client" else ""
        terminal.print(call.call_id, "bold")
        expiry = call.expires_at.astimezone()
        terminal.print(f"Session {call.session_id}{waits}, expires {expiry:%Y-%m-%d %H:%M}", "dim")
        terminal.print(call_text(call))
        if call.doubt:
            terminal.print(doubt_text(call), "error")
        terminal.print()
    terminal.note(f"Decide with: {terminal.command('approve', 'ID')} [--deny]" if calls else "Nothing is waiting.")
    if calls:
        terminal.note(f"See what led to one with: {terminal.command('sessions', 'show', 'SESSION')}")
    if any(call.question for call in calls):
        terminal.note(f"Answer with: {terminal.command('answer', 'ID', 'VALUE')}")
    return exit_codes.DONE


async def _decide(app: App, terminal: Terminal, printer: ResultPrinter, text: str, given: Decision | str) -> int:
    """Apply a decision to a call, or answer its question with what a person typed."""
    call = await _find(app, terminal, text)
    decision: Decision | Answer
    if isinstance(given, Decision):
        decision = given
    elif call.question:
        decision = Answer(read_value(given, call.question.schema))
    else:
        raise UsageError(f"{call.name} waits for an approval. Run: {terminal.command('approve', call.call_id)}")
    if call.reason == "input" and isinstance(decision, Decision) and decision.approve:
        raise UsageError(f"This is a question. Run: {terminal.command('answer', call.call_id, 'VALUE')}")
    printer.session_id = call.session_id
    cli_session = await CliSession.open(app, terminal.config, SessionOptions(session=call.session_id))
    session = cli_session.session
    if call.doubt and isinstance(decision, Decision) and decision.approve:
        terminal.note(doubt_text(call), "error")
    try:
        await send_decision(session, call, decision)
    except PreviewChanged:
        assert isinstance(decision, Decision)
        show_preview(terminal, await session.preview(call.call_id, arguments=decision.arguments))
        raise PreviewChanged(
            "Nothing was approved: the call would do what is above, and not what you were shown before. "
            "To approve that, run this command again."
        ) from None
    verb = "Answered" if isinstance(decision, Answer) else "Approved" if decision.approve else "Denied"
    terminal.note(f"{verb} {call.name} in session {session.id}.")
    return await _follow(terminal, printer, cli_session, call)


async def _follow(terminal: Terminal, printer: ResultPrinter, cli_session: CliSession, call: ToolWaiting) -> int:
    """Follow the task of a call whose wait has just ended, and those queued behind it."""
    session, task_id = cli_session.session, root_of(call.task_id)
    later = [task for task in await unfinished_tasks(session) if task.id != task_id]
    follower = TaskFollower(terminal, cli_session, streaming=printer.streaming)
    try:
        result = await follower.follow([session.task(task_id), *later], after=call.seq)
    except NotBound:
        info = await session.info()
        terminal.note(_LEFT_TO_SERVER if info.origin else _LEFT_TO_PROGRAM)
        terminal.note(f"To see how it went: {terminal.command('sessions', 'show', session.id)}")
        printer.no_result(info.status, None)
        return exit_codes.DONE
    except (ConfigError, NotFound) as error:
        resume = terminal.command(*(["chat", "--session"] if terminal.url else ["sessions", "resume"]), session.id)
        raise ConfigError(f"The decision is saved, but the task can't go on. {error} Then run: {resume}") from None
    return await follower.print_result(printer, result)


async def _find(app: App, terminal: Terminal, text: str) -> ToolWaiting:
    named = [
        call for call in await app.pending() if is_id_prefix(text, call.call_id) or is_id_prefix(text, call.session_id)
    ]
    calls = [call for call in named if call.is_for_a_person]
    if len(calls) > 1:
        raise ambiguous_id(text, [call.call_id for call in calls])
    if calls:
        return calls[0]
    if named:
        raise UsageError(f"{named[0].name} waits for a client to run it, not for an approval.")
    raise NotFound(
        f"Nothing waits under '{text}'. It may have been decided or have expired. "
        f"To see what waits: {terminal.command('approve')}"
    )
