"""What the commands' grammars share."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Option

if TYPE_CHECKING:
    from retinue.cli.launch import Job
    from retinue.cli.report import Report
    from retinue.cli.terminal import Terminal
    from retinue.team.team import Team

Config = Annotated[str | None, Option("--config", metavar="FILE", help="Read this in place of config.yaml.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]
Allow = Annotated[
    list[str] | None,
    Option("--allow", metavar="PATTERN", help="Approve calls to matching tools, unless they may repeat an action."),
]


def terminal_of(context: typer.Context, config: str | None) -> "Terminal":
    from retinue.cli.terminal import take_terminal

    while config is None and context.parent:  # `--config` may also come before the command's name
        context = context.parent  # type: ignore[assignment,unused-ignore]
        config = context.params.get("config")
    return take_terminal(config)


def wants_json(context: typer.Context, as_json: bool) -> bool:
    """`--json`, or Alita's `--output json` before the command's name."""
    return as_json or context.find_root().params.get("output") == "json"


def do(terminal: "Terminal", command: Callable[[], int], report: "Report | None" = None) -> NoReturn:
    from retinue.cli.launch import finish

    finish(terminal, command, report.no_result if report else None)


def report_to(terminal: "Terminal", as_json: bool) -> "Report":
    from retinue.cli.report import Report

    return Report(terminal, as_json=as_json)


def in_app(terminal: "Terminal", job: "Job", report: "Report | None" = None) -> NoReturn:
    from retinue.cli.launch import with_app

    do(terminal, lambda: with_app(terminal, job), report)


def in_team(terminal: "Terminal", job: "Callable[[Team], Awaitable[None]]") -> NoReturn:
    from retinue.cli.people import with_team

    do(terminal, lambda: with_team(terminal, job))
