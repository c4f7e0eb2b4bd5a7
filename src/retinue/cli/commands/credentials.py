"""What `retinue credentials` does."""

import sys
from typing import TYPE_CHECKING, TypeVar

import typer

from retinue.cli import exit_codes
from retinue.cli.terminal.output import Terminal
from retinue.core.errors import NotFound, suggest
from retinue.core.types.api import CredentialInfo
from retinue.core.types.toolkit import CredentialTarget

if TYPE_CHECKING:
    from retinue import Client

T = TypeVar("T", CredentialInfo, CredentialTarget)


async def list_all(client: "Client", terminal: Terminal, *, as_json: bool) -> int:
    stored, targets = await client.credentials.all(), await client.credentials.targets()
    if as_json:
        terminal.print_items(stored, targets=[each.to_dict() for each in targets])
        return exit_codes.DONE
    states = {name: "yes" if each.is_usable else "out of date" for name, each in _by_name(stored).items()}
    keys = {name: " or ".join(map("+".join, each.sign_ins.values())) for name, each in _by_name(targets).items()}
    rows = [(name, states.get(name, "no"), keys.get(name, "-")) for name in keys | states]
    terminal.print_table([("FOR", "STORED", "KEYS"), *rows])
    return exit_codes.DONE


async def store(client: "Client", terminal: Terminal, name: str, keys: list[str]) -> int:
    target = _named(await client.credentials.targets(), name, "Nothing that takes credentials is called")
    values = {key: _value(terminal, key) for key in keys or next(iter(target.sign_ins.values()))}
    await client.credentials.store(target.kind, target.name, values)
    terminal.note(f"Stored. They are sent only to {target.host or target.name}.")
    return exit_codes.DONE


async def delete(client: "Client", terminal: Terminal, name: str) -> int:
    stored = _named(await client.credentials.all(), name, "You have stored no credentials for")
    await client.credentials.delete(stored.kind, stored.name)
    terminal.note(f"Deleted your credentials for {stored.name}.")
    return exit_codes.DONE


def _value(terminal: Terminal, key: str) -> str:
    """Never from an argument, which other users of the machine and the shell's history would see."""
    return str(typer.prompt(key, hide_input=True, err=True)) if terminal.can_ask else sys.stdin.readline()


def _by_name(items: list[T]) -> dict[str, T]:
    return {f"{each.kind}/{each.name}": each for each in items}


def _named(items: list[T], name: str, problem: str) -> T:
    if name not in (known := _by_name(items)):
        raise NotFound(f"{problem} {name!r:.100}.{suggest(name[:100], known)}")
    return known[name]
