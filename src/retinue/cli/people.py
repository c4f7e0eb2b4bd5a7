"""`retinue users` and `retinue tokens`. They work on the database, whether or not a server is running."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import typer

from retinue.cli import exits
from retinue.cli.literal import one_line
from retinue.cli.terminal import Terminal
from retinue.core.errors import UsageError
from retinue.core.served import User
from retinue.team import spending
from retinue.team.team import Team, open_team


def with_team(terminal: Terminal, job: Callable[[Team], Awaitable[None]]) -> int:
    async def run() -> None:
        async with open_team(terminal.config) as team:
            await job(team)

    asyncio.run(run())
    return exits.DONE


def read_password(terminal: Terminal) -> str:
    """Never from the command line, which other users and the shell's history can read."""
    if terminal.can_ask:
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


def user_fields(role: str | None, tools: str | None, cap: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = {} if role is None else {"role": role.strip().lower()}
    if tools is not None:
        fields["tools"] = tools.replace(",", " ").split()
    if cap is not None:
        try:
            fields["monthly_cap"] = None if cap.strip().lower() == "none" else float(cap.strip().removeprefix("$"))
        except ValueError:
            raise UsageError("--cap must be a number of dollars, or none.") from None
    return fields


async def list_users(team: Team, terminal: Terminal, *, as_json: bool) -> None:
    users = await team.users.all()
    if as_json:
        return terminal.print_items(users)
    rows = [await _user_row(team, user) for user in users]
    return terminal.print_table([("NAME", "ROLE", "THIS MONTH", "CAP", "TOOLS"), *rows])


async def _user_row(team: Team, user: User) -> tuple[str, ...]:
    spent = f"${await spending.this_month(team.tables, user.name):.2f}"
    cap = "none" if user.monthly_cap is None else f"${user.monthly_cap:g}"
    tools = "all" if user.role == "admin" else one_line(", ".join(user.tools), 200) or "none"
    return user.name, f"{user.role} (disabled)" if user.disabled else user.role, spent, cap, tools


async def add_user(team: Team, terminal: Terminal, name: str, fields: dict[str, Any]) -> None:
    user = await team.users.add(name, **fields)
    terminal.note(f"Added {user.name}, as {user.role}.")
    if not user.has_password:
        await print_link(team, terminal, user.name)


async def change_user(team: Team, terminal: Terminal, name: str, fields: dict[str, Any]) -> None:
    terminal.note(f"Changed {(await team.users.update(name, **fields)).name}.")


async def print_link(team: Team, terminal: Terminal, name: str) -> None:
    link = await team.sign_in_link(await team.users.get(name))
    terminal.note("This link signs them in once, within a day:")
    terminal.print(link)


async def list_tokens(team: Team, terminal: Terminal, user: str | None, *, as_json: bool) -> None:
    tokens = await team.tokens.all(user and (await team.users.get(user)).name)
    if as_json:
        return terminal.print_items(tokens)
    rows = [
        (t.id, t.user, ",".join(t.scopes), f"{t.expires_at:%Y-%m-%d}" if t.expires_at else "never", t.name)
        for t in tokens
    ]
    return terminal.print_table([("ID", "USER", "SCOPES", "EXPIRES", "NAME"), *rows])


async def create_token(
    team: Team, terminal: Terminal, user: str, name: str, scopes: Sequence[str], days: float | None, *, as_json: bool
) -> None:
    chosen: Any = [scope for listed in scopes for scope in listed.lower().replace(",", " ").split()]
    made = await team.tokens.issue(await team.users.get(user), name, chosen if scopes else None, days)
    if as_json:
        return terminal.print_json(made.to_dict())
    terminal.note(f"A token for {made.user}, with the id {made.id}. It is shown only now.")
    return terminal.print(made.token)


async def revoke_token(team: Team, terminal: Terminal, token_id: str) -> None:
    await team.tokens.revoke(token_id.strip())
    terminal.note(f"Revoked {token_id}.")
