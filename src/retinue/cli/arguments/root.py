"""The root of the command line, and its single-word commands."""

import logging
import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from retinue import __version__
from retinue.cli.admin import access, alert_commands, trigger_commands, usage, users
from retinue.cli.arguments import agents, credentials, database, evals, knowledge, mcp, memory, sessions
from retinue.cli.command_group import AlitaJson, Allow, AsJson, CommandGroup, Config, Wait, Yes
from retinue.cli.options import SessionOptions, Url

if TYPE_CHECKING:
    from retinue import Retinue
    from retinue.cli.terminal.output import Terminal

cli = CommandGroup(
    "Durable agent runs. To begin: retinue init, then retinue chat.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_AGENT = "An agent's name, or the path of its file."


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"retinue {__version__}")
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


@cli.add()
def run(
    context: typer.Context,
    terminal: "Terminal",
    agent: Annotated[str, Argument(metavar="AGENT", help=f"{_AGENT} 'default' always exists.")],
    message: Annotated[str, Argument(metavar="MESSAGE", help="The message, or - to read standard input.")],
    options: SessionOptions,
    as_json: AlitaJson = False,
    allow: Allow = None,
    attach: Annotated[list[Path] | None, Option(metavar="FILE", help="Send this file too. Repeatable.")] = None,
    save_thread: Annotated[Path | None, Option(metavar="FILE", help="Also export the session to this file.")] = None,
    wait: Wait = False,
) -> int:
    """Send one message and print the answer."""
    from retinue.cli.commands.run import run
    from retinue.cli.session.result_printer import ResultPrinter

    is_alitas = context.parent and context.parent.info_name == "agent"
    alita_fields = {"agent": agent, "message": message} if is_alitas else None
    printer = ResultPrinter(terminal, as_json=as_json, alita_fields=alita_fields)
    terminal.on_failure = printer.no_result
    return run(terminal, printer, replace(options, agent=agent), message, allow or (), attach or (), save_thread, wait)


@cli.add(takes_config=False)
def read(
    terminal: "Terminal",
    file: Annotated[Path, Argument(metavar="FILE", help="A document, a mail, an image or text.")],
    as_json: AlitaJson = False,
) -> None:
    """Print the text that a model gets of a file, and what is missing from it."""
    from retinue.cli.commands.read import read

    read(terminal, file, as_json=as_json)


@cli.add(takes_config=False)
def demo(terminal: "Terminal") -> int:
    """Kill a run inside a payment, and see it carry on without paying twice. It needs no key."""
    from retinue.cli.demo.command import demo

    return demo(terminal)


@cli.add()
def chat(
    context: typer.Context,
    terminal: "Terminal",
    agent: Annotated[str | None, Argument(metavar="AGENT", help=_AGENT)] = None,
    *,
    options: SessionOptions,
    inventory: Annotated[str | None, Option(hidden=True)] = None,
) -> int:
    """Talk with an agent. Without one, choose from a menu."""
    if inventory is not None:
        context.fail("Alita's inventory is not supported.")
    from retinue.cli.chat import chat

    return chat(terminal, replace(options, agent=agent))


@cli.add()
def approve(
    context: typer.Context,
    terminal: "Terminal",
    call: Annotated[str | None, Argument(metavar="ID", help="A call's id or its session's, or its start.")] = None,
    deny: Annotated[bool, Option("--deny", help="Refuse the call.")] = False,
    reason: Annotated[str, Option(metavar="TEXT", help="With --deny: why, for the model.")] = "",
    arguments: Annotated[str | None, Option(metavar="JSON", help="Run it with these arguments instead.")] = None,
    always: Annotated[bool, Option("--always", help="Allow this tool, or this command, from now on.")] = False,
    always_for: Annotated[
        str | None, Option(metavar="PATTERN", help="Allow commands such as 'git diff *' from now on.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> int:
    """List the calls that wait, or decide one."""
    grant = always_for or always
    if call is None and (deny or reason or grant or arguments is not None):
        context.fail("Name the call to decide. Without options, `retinue approve` lists them.")
    if reason and not deny:
        context.fail("--reason goes with --deny.")
    if deny and (grant or arguments is not None):
        context.fail("--deny can't go with --always or --arguments.")
    from retinue.cli.commands.approve import approve
    from retinue.core.types.sdk import Decision

    return approve(terminal, url, call, Decision(not deny, reason, always=grant), arguments, as_json=as_json)


@cli.add()
def answer(
    terminal: "Terminal",
    call: Annotated[str, Argument(metavar="ID", help="A call's id or its session's, or its start.")],
    value: Annotated[str, Argument(metavar="VALUE", help="Text, yes or no, a number, or JSON, as the question needs.")],
    url: Url = None,
    as_json: AsJson = False,
) -> int:
    """Answer a question, or give the result of a step that was cut off."""
    from retinue.cli.commands.approve import answer

    return answer(terminal, url, call, value, as_json=as_json)


@cli.add()
def signal(
    terminal: "Terminal",
    session: Annotated[str, Argument(metavar="SESSION", help="A session's id, or its start.")],
    name: Annotated[str, Argument(metavar="NAME", help="The signal's name.")],
    value: Annotated[str | None, Argument(metavar="VALUE", help="JSON, or else text.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> int:
    """Send a signal to a workflow."""
    from retinue.cli.commands.approve import signal

    return signal(terminal, url, session, name, value, as_json=as_json)


@cli.add()
async def models(app: "Retinue", terminal: "Terminal", as_json: AsJson = False) -> int:
    """List the models that your providers offer."""
    from retinue.cli.commands.models import list_models

    return await list_models(app, terminal, as_json=as_json)


@cli.add(takes_config=False)
def init(
    terminal: "Terminal",
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")] = Path(),
    config: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Write a starter folder. No file is overwritten."""
    from retinue.cli.setup.init import write_starter

    write_starter(terminal, folder)


@cli.add()
def setup(
    context: typer.Context,
    terminal: "Terminal",
    model: Annotated[
        str | None,
        Argument(metavar="MODEL", help="The model to use. With --local, a GGUF path or Hugging Face name."),
    ] = None,
    provider: Annotated[
        str | None, Option(metavar="NAME", help="openai, anthropic, ollama, ...; with --url, any name.")
    ] = None,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The endpoint's address. Without --provider it is named custom."),
    ] = None,
    key_stdin: Annotated[
        bool, Option("--key-stdin", help="Read the key from standard input, hidden on a terminal.")
    ] = False,
    local: Annotated[bool, Option("--local", help="Run a model on this machine.")] = False,
    demo: Annotated[bool, Option("--demo", help="Use the scripted demo.")] = False,
    yes: Yes = False,
) -> None:
    """Choose a model, and remember the choice."""
    remote = provider is not None or url is not None
    if remote + local + demo > 1:
        context.fail("Choose one of --provider or --url, --local, and --demo.")
    if key_stdin and not remote:
        context.fail("--key-stdin goes with --provider or --url.")
    if model and not (remote or local):
        context.fail("MODEL goes with --provider, --url or --local.")
    from retinue.cli.setup.first_run import SetupFlags, set_up

    set_up(terminal, SetupFlags(model, provider, url, key_stdin, local, demo, yes))


cli.add()(evals.replay)
cli.add("eval")(evals.evaluate)
agents.agent.add()(chat)
agents.agent.add()(run)
cli.add("config")(agents.show_config)
cli.add()(agents.doctor)
cli.command("inventory", context_settings=agents.ANY_ARGUMENTS, hidden=True)(agents.unsupported)


@cli.add()
def serve(
    terminal: "Terminal",
    host: Annotated[str | None, Option("--host", metavar="HOST", help="By default 127.0.0.1.")] = None,
    port: Annotated[int | None, Option("--port", min=0, max=65535, metavar="PORT", help="By default 8000.")] = None,
    role: Annotated[
        Literal["all", "api", "worker"] | None,
        Option("--role", case_sensitive=False, help="In a cluster: only answer requests, or only run tasks."),
    ] = None,
) -> None:
    """Host agents for people and programs."""
    from retinue.cli.admin.serve import serve

    serve(terminal, host, port, role)


@cli.add()
async def worker(
    app: "Retinue",
    terminal: "Terminal",
    agent: Annotated[str, Argument(metavar="AGENT", help=_AGENT)],
    url: Annotated[str | None, Option("--url", metavar="URL", help="The server. Or set ALGA_SERVER_URL.")] = None,
    token: Annotated[
        str | None, Option("--token", metavar="TOKEN", help="An agent token. ALGA_AGENT_TOKEN keeps it out of `ps`.")
    ] = None,
) -> int:
    """Put an agent on call for a remote server."""
    from retinue.cli.admin.worker import work

    return await work(app, terminal, agent, url, token)


cli.add()(access.audit)
agents.agent.add()(access.share)
cli.add_typer(agents.agent, name="agent")
cli.add_typer(agents.toolkit, name="toolkit")
cli.add_typer(credentials.credentials, name="credentials")
cli.add_typer(users.users, name="users")
cli.add_typer(users.tokens, name="tokens")
cli.add_typer(database.db, name="db")
cli.add()(usage.usage)
cli.add_typer(usage.prices, name="prices")
cli.add_typer(alert_commands.alerts, name="alerts")
cli.add_typer(trigger_commands.triggers, name="triggers")
cli.add_typer(trigger_commands.channels, name="channels")
cli.add_typer(sessions.sessions, name="sessions")
cli.add_typer(knowledge.knowledge, name="knowledge")
cli.add_typer(memory.memory, name="memory")
cli.add_typer(mcp.mcp, name="mcp")
