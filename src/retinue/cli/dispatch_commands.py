"""The grammar of the commands for alerts and the agents that take them."""

import typer

from retinue.cli import worker_commands


def add_to(cli: typer.Typer) -> None:
    worker_commands.add_to(cli)
