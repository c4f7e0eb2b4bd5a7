"""`CommandGroup`, which runs commands and gives them what they need, and the options that many of them share."""

import inspect
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial, wraps
from inspect import Parameter
from typing import Annotated, Any, Self, TypeVar

import typer
from typer import Option
from typer.main import get_command_name

from retinue.cli.options import SessionOptions, session_flags

F = TypeVar("F", bound=Callable[..., Any])


def _or_output_json(context: typer.Context, as_json: bool) -> bool:
    return as_json or context.find_root().params.get("output") == "json"


Config = Annotated[str | None, Option("--config", metavar="FILE", help="Read this in place of config.yaml.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
AlitaJson = Annotated[bool, Option("--json", help="Print one JSON object.", callback=_or_output_json)]
"""`--json`, which Alita's `--output json` before the command's name also switches on."""
Yes = Annotated[bool, Option("--yes", "-y", help="Don't ask first.")]
Wait = Annotated[bool, Option("--wait", help="Stay until it ends, through long sleeps and waits for others.")]


def _checked_patterns(patterns: list[str] | None) -> list[str] | None:
    from retinue.core.approval.rules import check_patterns

    try:
        check_patterns(patterns or ())
    except ValueError as error:
        raise typer.BadParameter(f"{error}.") from None
    return patterns


Allow = Annotated[
    list[str] | None,
    Option(
        "--allow",
        metavar="PATTERN",
        callback=_checked_patterns,
        help="Approve calls to matching tools, or commands as in 'TOOL(git diff *)', unless they may repeat an action.",
    ),
]


class CommandGroup(typer.Typer):
    """A Typer whose commands take `--config`, and whose errors become a message and an exit status.

    A command returns its exit status, or None for success. As with pytest's fixtures, it names what it needs:

    - `terminal`: the `Terminal`.
    - `options`: the `SessionOptions`, whose flags the command then takes.
    - `app` or `unopened_app`, as the first parameter of an async command: a `Retinue`, or one that opens no database.
    - `services`, likewise: a server's `Services`, if the group was given `with_services`.
    """

    def __init__(self, help: str, *, takes_config: bool = True, with_services: Any = None, **settings: Any) -> None:
        super().__init__(help=help, rich_markup_mode=None, **settings)
        self._with_services = with_services
        self._takes_config = takes_config

    def add(self, name: str | None = None, *, takes_config: bool = True) -> Callable[[F], F]:
        """Add the decorated function as a command. Its docstring is its help."""

        def register(function: F) -> F:
            self.command(name or get_command_name(function.__name__))(
                _as_callback(function, takes_config and self._takes_config, self._with_services)
            )
            return function

        return register

    def add_list(self, function: F) -> F:
        """Add the decorated function as the command `list`, which also runs if no command is named."""
        self.callback(invoke_without_command=True)(_as_callback(function, self._takes_config, self._with_services))
        return self.add("list")(function)

    def narrowed_to(self, name: str) -> Self:
        """Return a group with just this command, if there is one. Typer prepares all that a group has at each start."""
        narrowed = copy(self)
        narrowed.registered_groups = [group for group in self.registered_groups if group.name == name]
        narrowed.registered_commands = [command for command in self.registered_commands if command.name == name]
        return narrowed if narrowed.registered_groups or narrowed.registered_commands else self


def _as_callback(function: Callable[..., Any], takes_config: bool, with_services: Any) -> Callable[..., None]:
    """Wrap a command in a function whose signature has what Typer should read from the command line."""
    parameters = inspect.signature(function).parameters

    @wraps(function)
    def callback(context: typer.Context, **given: Any) -> None:
        if context.invoked_subcommand is None:
            from retinue.cli.bootstrap import run_and_exit, with_local_app, with_unopened_app
            from retinue.cli.terminal.output import open_terminal

            terminal = open_terminal(_config_of(context))
            given |= {"context": context, "terminal": terminal}
            if "options" in parameters:
                given["options"] = SessionOptions(**{name: given[name] for name in session_flags()})
            command = partial(function, **{name: given[name] for name in parameters if name in given})
            runners = {"app": with_local_app, "unopened_app": with_unopened_app, "services": with_services}
            runner = runners.get(next(iter(parameters)))
            run_and_exit(terminal, partial(runner, terminal, command) if runner else command)

    def shown() -> Iterator[Parameter]:
        yield Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
        for name, parameter in parameters.items():
            if name == "options":
                yield from session_flags().values()
            elif name not in ("context", "terminal", "app", "unopened_app", "services"):
                yield parameter.replace(kind=Parameter.KEYWORD_ONLY)
        if takes_config:
            yield Parameter("config", Parameter.KEYWORD_ONLY, default=None, annotation=Config)

    callback.__signature__ = signature = inspect.Signature(list(shown()))  # type: ignore[attr-defined]
    callback.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    return callback


def _config_of(context: Any) -> str | None:
    """Find the value of `--config`, which may also come before the command's name."""
    config: str | None = context.params.get("config")
    return _config_of(context.parent) if config is None and context.parent else config
