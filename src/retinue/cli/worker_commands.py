"""The grammar of `retinue worker`."""

from typing import Annotated

import typer
from typer import Argument, Option

from retinue.cli.grammar import Config, do, terminal_of


def add_to(cli: typer.Typer) -> None:
    cli.command()(worker)


def worker(
    context: typer.Context,
    agent: Annotated[str, Argument(metavar="AGENT", help="An agent's name, or the path of its file.")],
    url: Annotated[str | None, Option("--url", metavar="URL", help="The server. Or set ALGA_SERVER_URL.")] = None,
    token: Annotated[
        str | None, Option("--token", metavar="TOKEN", help="An agent token. ALGA_AGENT_TOKEN keeps it out of `ps`.")
    ] = None,
    config: Config = None,
) -> None:
    """Put an agent of this folder on call for another Retinue or an Alga."""
    from retinue.cli.launch import with_app
    from retinue.cli.worker.duty import work

    terminal = terminal_of(context, config)
    do(terminal, lambda: with_app(terminal, lambda app: work(app, terminal, agent, url, token)))
