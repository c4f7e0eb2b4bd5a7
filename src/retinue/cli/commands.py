"""The command line's grammar. Each command imports its work only when it runs, which keeps `--help` quick."""

import logging
import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from retinue.cli import VERSION_LINE, agent_commands, database_commands, dispatch_commands, server_commands
from retinue.cli.grammar import AsJson, Config, do, terminal_of, wants_json
from retinue.cli.start import (
    AgentVersion,
    Dirs,
    MaxTokens,
    Model,
    Reopen,
    Start,
    StepLimit,
    Temperature,
    ToolkitConfigs,
    Url,
    Verbose,
    Verbosity,
)

if TYPE_CHECKING:
    from retinue.cli.launch import Job
    from retinue.cli.report import Report
    from retinue.cli.terminal import Terminal

cli = typer.Typer(
    help="Durable agent runs. To begin: retinue init, then retinue chat.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
sessions = typer.Typer(rich_markup_mode=None)

_AGENT = "An agent's name, or the path of its file."
Allow = Annotated[
    list[str] | None,
    Option("--allow", metavar="PATTERN", help="Approve calls to matching tools, unless they may repeat an action."),
]
SessionId = Annotated[str, Argument(metavar="ID", help="A session's id, or its start.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]


def _report(terminal: "Terminal", as_json: bool) -> "Report":
    from retinue.cli.report import Report

    return Report(terminal, as_json=as_json)


def _in_app(terminal: "Terminal", job: "Job", report: "Report | None" = None) -> NoReturn:
    from retinue.cli.launch import with_app

    do(terminal, lambda: with_app(terminal, job), report)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(VERSION_LINE)
        raise typer.Exit


class Output(StrEnum):
    text = "text"
    json = "json"


@cli.callback()
def _root(
    config: Config = None,
    env_file: Annotated[str | None, Option(metavar="FILE", help="Load this in place of .env.")] = None,
    output: Annotated[
        Output, Option(case_sensitive=False, help="json is the same as a command's --json.")
    ] = Output.text,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Log what happens.")] = False,
    debug: Annotated[bool, Option("--debug", help="Log it in detail.")] = False,
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    if env_file:
        os.environ["RETINUE_ENV_FILE"] = env_file
    if verbose or debug:
        logging.getLogger("retinue").setLevel(logging.DEBUG if debug else logging.INFO)


@cli.command()
def run(
    context: typer.Context,
    agent: Annotated[str, Argument(metavar="AGENT", help=f"{_AGENT} 'default' always exists.")],
    message: Annotated[str, Argument(metavar="MESSAGE", help="The message, or - to read standard input.")],
    model: Model = None,
    session: Reopen = None,
    url: Url = None,
    dirs: Dirs = None,
    toolkit_configs: ToolkitConfigs = None,
    temperature: Temperature = None,
    max_tokens: MaxTokens = None,
    step_limit: StepLimit = None,
    version: AgentVersion = None,
    verbose: Verbose = Verbosity.default,
    as_json: AsJson = False,
    allow: Allow = None,
    save_thread: Annotated[Path | None, Option(metavar="FILE", help="Also export the session to this file.")] = None,
    config: Config = None,
) -> None:
    """Send one message and print the answer."""
    from retinue.cli.report import Report
    from retinue.cli.run import run

    def as_alita_has_it(fields: dict[str, Any]) -> dict[str, Any]:
        return {"agent": agent, "message": message, "response": fields["output"]}

    terminal, is_alitas = terminal_of(context, config), context.parent and context.parent.info_name == "agent"
    report = Report(terminal, as_json=wants_json(context, as_json), more=as_alita_has_it if is_alitas else None)
    start = Start(
        agent=agent,
        version=version,
        session=session,
        url=url,
        model=model,
        temperature=temperature,
        max_tokens=max_tokens,
        step_limit=step_limit,
        dirs=dirs or (),
        toolkit_configs=toolkit_configs or (),
        verbose=verbose,
    )
    do(terminal, lambda: run(terminal, report, start, message, allow=allow or (), save_to=save_thread), report)


@cli.command()
def chat(
    context: typer.Context,
    agent: Annotated[str | None, Argument(metavar="AGENT", help=_AGENT)] = None,
    model: Model = None,
    session: Reopen = None,
    url: Url = None,
    dirs: Dirs = None,
    toolkit_configs: ToolkitConfigs = None,
    temperature: Temperature = None,
    max_tokens: MaxTokens = None,
    step_limit: StepLimit = None,
    version: AgentVersion = None,
    verbose: Verbose = Verbosity.default,
    inventory: Annotated[str | None, Option(hidden=True)] = None,
    config: Config = None,
) -> None:
    """Talk with an agent. Without one, choose from a menu."""
    if inventory is not None:
        context.fail("Alita's inventory is not supported.")
    from retinue.cli.chat import chat

    terminal = terminal_of(context, config)
    start = Start(
        agent=agent,
        version=version,
        session=session,
        url=url,
        model=model,
        temperature=temperature,
        max_tokens=max_tokens,
        step_limit=step_limit,
        dirs=dirs or (),
        toolkit_configs=toolkit_configs or (),
        verbose=verbose,
    )
    do(terminal, lambda: chat(terminal, start))


@cli.command()
def approve(
    context: typer.Context,
    call: Annotated[str | None, Argument(metavar="ID", help="A call's id or its session's, or its start.")] = None,
    deny: Annotated[bool, Option("--deny", help="Refuse the call.")] = False,
    reason: Annotated[str, Option(metavar="TEXT", help="With --deny: why, for the model.")] = "",
    arguments: Annotated[str | None, Option(metavar="JSON", help="Run it with these arguments instead.")] = None,
    always: Annotated[bool, Option("--always", help="Allow this tool for the rest of the session.")] = False,
    url: Url = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List the calls that wait, or decide one."""
    if call is None and (deny or reason or always or arguments is not None):
        context.fail("Name the call to decide. Without options, `retinue approve` lists them.")
    if reason and not deny:
        context.fail("--reason goes with --deny.")
    if deny and (always or arguments is not None):
        context.fail("--deny can't go with --always or --arguments.")
    from retinue.cli.approvals import read_arguments
    from retinue.cli.approve import decide, list_waiting
    from retinue.cli.venue import with_venue
    from retinue.core.records import Decision

    terminal = terminal_of(context, config)
    if call is None:
        do(terminal, lambda: with_venue(terminal, url, lambda venue: list_waiting(venue, terminal, as_json=as_json)))

    def decision() -> Decision:
        return Decision(not deny, reason, None if arguments is None else read_arguments(arguments), always)

    report = _report(terminal, as_json)
    do(terminal, lambda: with_venue(terminal, url, lambda at: decide(at, terminal, report, call, decision())), report)


@cli.command()
def models(context: typer.Context, as_json: AsJson = False, config: Config = None) -> None:
    """List the models that your providers offer."""
    from retinue.cli.models import list_models

    terminal = terminal_of(context, config)
    _in_app(terminal, lambda app: list_models(app, terminal, as_json=as_json))


@cli.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")] = Path(),
    config: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Write a starter folder. No file is overwritten."""
    from retinue.cli.starter import write_starter

    terminal = terminal_of(context, config)
    do(terminal, lambda: write_starter(terminal, folder))


@cli.command()
def setup(
    context: typer.Context,
    model: Annotated[
        str | None,
        Argument(metavar="MODEL", help="The model to use. With --local, a GGUF path or Hugging Face name."),
    ] = None,
    provider: Annotated[str | None, Option(metavar="NAME", help="openai, anthropic, openrouter, ollama, ...")] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="The endpoint's address.")] = None,
    key_stdin: Annotated[bool, Option("--key-stdin", help="Read the key from standard input.")] = False,
    local: Annotated[bool, Option("--local", help="Run a model on this machine.")] = False,
    demo: Annotated[bool, Option("--demo", help="Use the scripted demo.")] = False,
    yes: Yes = False,
    config: Config = None,
) -> None:
    """Choose a model, and remember the choice."""
    remote = provider is not None or url is not None
    if remote + local + demo > 1:
        context.fail("Choose one of --provider or --url, --local, and --demo.")
    if key_stdin and not remote:
        context.fail("--key-stdin goes with --provider or --url.")
    if model and not (remote or local):
        context.fail("MODEL goes with --provider, --url or --local.")
    from retinue.cli.first_run import SetupFlags, set_up

    terminal = terminal_of(context, config)
    do(terminal, lambda: set_up(terminal, SetupFlags(model, provider, url, key_stdin, local, demo, yes)))


agent_commands.agent.command()(chat)
agent_commands.agent.command()(run)
cli.add_typer(agent_commands.agent, name="agent")
cli.add_typer(agent_commands.toolkit, name="toolkit")
cli.command("config")(agent_commands.show_config)
cli.command()(agent_commands.doctor)
cli.command("inventory", context_settings=agent_commands.ANY_ARGUMENTS, hidden=True)(agent_commands.unsupported)
cli.command()(server_commands.serve)
cli.add_typer(server_commands.users, name="users")
cli.add_typer(server_commands.tokens, name="tokens")
cli.add_typer(database_commands.db, name="db")
dispatch_commands.add_to(cli)
cli.add_typer(sessions, name="sessions")


@sessions.callback(invoke_without_command=True)
@sessions.command("list")
def list_sessions(
    context: typer.Context,
    limit: Annotated[int, Option(min=1, metavar="N", help="The most to list.")] = 50,
    cursor: Annotated[str | None, Option(metavar="TEXT", help="Go on from where an earlier list ended.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List sessions, newest first."""
    if context.invoked_subcommand is None:
        from retinue.cli.sessions import list_sessions

        terminal = terminal_of(context, config)
        _in_app(terminal, lambda app: list_sessions(app, terminal, limit, cursor, as_json=as_json))


@sessions.command()
def show(context: typer.Context, session: SessionId, config: Config = None) -> None:
    """Print a session's conversation."""
    from retinue.cli.sessions import show

    terminal = terminal_of(context, config)
    _in_app(terminal, lambda app: show(app, terminal, session))


@sessions.command()
def resume(
    context: typer.Context, session: SessionId, as_json: AsJson = False, allow: Allow = None, config: Config = None
) -> None:
    """Carry on unfinished tasks, and print the answer."""
    from retinue.cli.run import resume

    terminal = terminal_of(context, config)
    report = _report(terminal, as_json)
    _in_app(terminal, lambda app: resume(app, terminal, report, session, allow or []), report)


@sessions.command()
def rename(
    context: typer.Context, session: SessionId, title: Annotated[str, Argument(metavar="TITLE")], config: Config = None
) -> None:
    """Give a session a title."""
    from retinue.cli.sessions import rename

    _in_app(terminal_of(context, config), lambda app: rename(app, session, title))


@sessions.command()
def export(context: typer.Context, session: SessionId, config: Config = None) -> None:
    """Print a session and all its events as JSON."""
    from retinue.cli.sessions import export

    terminal = terminal_of(context, config)
    _in_app(terminal, lambda app: export(app, terminal, session))


@sessions.command()
def delete(
    context: typer.Context,
    ids: Annotated[list[str], Argument(metavar="ID")],
    yes: Yes = False,
    config: Config = None,
) -> None:
    """Erase sessions for good."""
    from retinue.cli.sessions import delete

    terminal = terminal_of(context, config)
    _in_app(terminal, lambda app: delete(app, terminal, ids, assume_yes=yes))


mcp = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Use MCP servers, or be one.")
cli.add_typer(mcp, name="mcp")
Server = Annotated[str, Argument(metavar="SERVER")]


@mcp.command("list")
def list_mcp(
    context: typer.Context,
    server: Annotated[str | None, Argument(metavar="[SERVER]", help="List this one's tools.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Connect to each server, and say what it offers."""
    from retinue.cli.mcp import list_servers

    terminal = terminal_of(context, config)
    do(terminal, lambda: list_servers(terminal, server, as_json=as_json))


@mcp.command("serve")
def serve_mcp(
    context: typer.Context,
    folder: Annotated[str, Argument(metavar="[DIR]", help="Work in this folder, wherever the client starts it.")] = ".",
    config: Config = None,
) -> None:
    """Offer the agents as MCP tools, on standard input and output."""
    from retinue.cli.mcp_serve import serve

    terminal = terminal_of(context, config)
    do(terminal, lambda: serve(terminal, folder))


@mcp.command()
def login(
    context: typer.Context,
    server: Server,
    scope: Annotated[list[str] | None, Option("--scope", metavar="SCOPE", help="Ask for this scope too.")] = None,
    config: Config = None,
) -> None:
    """Log in to a server, in a browser."""
    from retinue.cli.mcp import log_in

    terminal = terminal_of(context, config)
    do(terminal, lambda: log_in(terminal, server, scope or []))


@mcp.command()
def logout(context: typer.Context, server: Server, config: Config = None) -> None:
    """Forget a server's tokens."""
    from retinue.cli.mcp import log_out

    terminal = terminal_of(context, config)
    do(terminal, lambda: log_out(terminal, server))
