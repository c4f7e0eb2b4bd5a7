"""`retinue usage` and `retinue prices`. `--help` loads this module, so it imports nothing slow at the top."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from retinue.cli.admin.services import with_services
from retinue.cli.command_group import AsJson, CommandGroup
from retinue.cli.options import Url

if TYPE_CHECKING:
    from retinue import Client
    from retinue.cli.terminal.output import Terminal
    from retinue.core.types.api import Spending
    from retinue.service.agents.price_list import PriceList
    from retinue.service.services import Services

T = TypeVar("T")
prices = CommandGroup("List and set the prices of the server's models.")

Model = Annotated[str, Argument(metavar="MODEL", help="As provider/model, or a pattern such as 'lab/*'.")]
_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d"], "metavar": "DATE"}


def usage(
    terminal: "Terminal",
    since: Annotated[datetime | None, Option(help="The first day, in UTC.", **_DAY)] = None,
    until: Annotated[datetime | None, Option(help="The last day.", **_DAY)] = None,
    user: Annotated[str | None, Option("--user", metavar="NAME", help="Only this user's.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List a server's tokens and cost by day, user and model. An admin gets everyone's."""
    from retinue.cli.terminal.sanitize import one_line
    from retinue.core.csv_text import exact_dollars, usage_csv

    first, last = (day.date() if day else None for day in (since, until))

    async def remotely(client: "Client") -> "list[Spending]":
        whose = user or ("*" if "admin" in (await client.me()).scopes else None)
        return await client.usage(since=first, until=last, user=whose)

    async def locally(services: "Services") -> "list[Spending]":
        from retinue.service.auth import spending

        whose = None if user in (None, "*") else (await services.users.get(user or "")).name
        return await spending.all_days(services.tables, whose, first, last)

    found = _run(terminal, url, remotely, locally)
    if as_json:
        return terminal.print_items(found)
    if as_csv:
        return terminal.print(usage_csv(found).replace("\r\n", "\n"))
    rows = [("DAY", "USER", "MODEL", "IN", "OUT", "DOLLARS")]
    for row in found:
        tokens = f"{row.usage.input_tokens:,}", f"{row.usage.output_tokens:,}"
        if (dollars := exact_dollars(row.usage.cost)) and row.unpriced_tokens:
            dollars += f" + {row.unpriced_tokens:,} unpriced tokens"
        rows.append((str(row.day), row.user, one_line(row.model, 200), *tokens, dollars or "no price"))
    return terminal.print_table(rows)


@prices.add_list
def list_prices(terminal: "Terminal", url: Url = None, as_json: AsJson = False) -> None:
    """List each model's price, in US dollars for a million tokens."""
    from retinue.cli.terminal.sanitize import one_line
    from retinue.core.csv_text import exact_dollars

    found = _run(terminal, url, lambda client: client.prices(), _on_list(lambda prices: prices.all()))
    if as_json:
        return terminal.print_items(found)
    rows = [(one_line(p.model, 200), exact_dollars(p.input), exact_dollars(p.output), p.source) for p in found]
    return terminal.print_table([("MODEL", "IN", "OUT", "SOURCE"), *rows])


@prices.add("set")
def set_price(
    terminal: "Terminal",
    model: Model,
    sent: Annotated[float, Option("--input", min=0, metavar="DOLLARS", help="For a million tokens that are sent.")],
    written: Annotated[float, Option("--output", min=0, metavar="DOLLARS", help="For a million that are written.")],
    cache_read: Annotated[float | None, Option(min=0, metavar="DOLLARS", help="For a million cached ones.")] = None,
    cache_write: Annotated[float | None, Option(min=0, metavar="DOLLARS", help="For caching a million.")] = None,
    url: Url = None,
) -> None:
    """Set a price. It counts from the next reply."""
    from retinue.config.parsing.validation import as_usage_error
    from retinue.config.sections.general import Price

    with as_usage_error():
        price = Price(input=sent, output=written, cache_read=cache_read, cache_write=cache_write)
    locally = _audited(lambda prices: prices.set(model, price), "set_price", model, price.model_dump(exclude_none=True))
    saved = _run(terminal, url, lambda client: client.set_price(model, **price.model_dump()), locally)
    terminal.note(f"Set the price of {saved.model}.")


@prices.add()
def remove(terminal: "Terminal", model: Model, url: Url = None) -> None:
    """Remove a price that was set here or in the web UI."""
    locally = _audited(lambda prices: prices.remove(model), "delete_price", model, {})
    _run(terminal, url, lambda client: client.delete_price(model), locally)
    terminal.note(f"Removed the price of {model}.")


def _on_list(job: "Callable[[PriceList], Awaitable[T]]") -> "Callable[[Services], Awaitable[T]]":
    async def run(services: "Services") -> T:
        return await job(services.prices(await services.owner()))

    return run


def _audited(
    change: "Callable[[PriceList], Awaitable[T]]", action: str, model: str, details: dict[str, Any]
) -> "Callable[[Services], Awaitable[T]]":
    async def run(services: "Services") -> T:
        from retinue.service.auth.audit import COMMAND_LINE

        async with services.audit.recording(COMMAND_LINE, "prices", action, model, **details):
            return await _on_list(change)(services)

    return run


def _run(
    terminal: "Terminal",
    url: str | None,
    remotely: "Callable[[Client], Awaitable[T]]",
    locally: "Callable[[Services], Awaitable[T]]",
) -> T:
    """Do a job through a server's API, or without `url` on its database."""
    from retinue.cli.bootstrap import with_app

    results: list[T] = []

    async def through_api(client: Any) -> int:
        results.append(await remotely(client))
        return 0

    async def on_database(services: "Services") -> None:
        results.append(await locally(services))

    if url:
        with_app(terminal, url, through_api)
    else:
        with_services(terminal, on_database)
    return results[0]
