"""The grammar of the commands for alerts and the agents that take them."""

import typer


def add_to(cli: typer.Typer) -> None:
    pass
