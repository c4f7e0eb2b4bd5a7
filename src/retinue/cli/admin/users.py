"""`retinue users` and `retinue tokens`. `--help` loads this module, so it imports nothing slow at the top."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from retinue.cli.admin.services import with_services
from retinue.cli.command_group import AsJson, CommandGroup

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager

    from retinue.cli.terminal.output import Terminal
    from retinue.service.auth.audit import Change
    from retinue.service.services import Services

users = CommandGroup("List, add and change the server's users.", with_services=with_services)
tokens = CommandGroup("List, create and revoke the server's API tokens.", with_services=with_services)

Name = Annotated[str, Argument(metavar="NAME", help="The user's name.")]
Role = Annotated[str | None, Option("--role", metavar="ROLE", help="admin, member or viewer.")]
Tools = Annotated[
    str | None, Option(metavar="LIST", help="What a member's own agents may use, such as 'time,jira__*'.")
]
Cap = Annotated[str | None, Option(metavar="DOLLARS", help="The most to spend in a month, or none.")]
Groups = Annotated[str | None, Option(metavar="LIST", help="Their groups, with commas between.")]
AskPassword = Annotated[bool, Option("--password", help="Ask for a password, or read it from standard input.")]


@users.add_list
async def list_users(services: "Services", terminal: "Terminal", as_json: AsJson = False) -> None:
    """List the users, with this month's spending."""
    from retinue.cli.terminal.sanitize import one_line
    from retinue.service.auth import spending

    found = await services.users.all()
    if as_json:
        return terminal.print_items(found)
    rows = [("NAME", "ROLE", "THIS MONTH", "CAP", "TOOLS")]
    for user in found:
        spent = f"${await spending.this_month(services.tables, user.name):.2f}"
        cap = "none" if user.monthly_cap is None else f"${user.monthly_cap:g}"
        tools = "all" if user.role == "admin" else one_line(", ".join([*user.tools, *user.group_tools]), 200) or "none"
        role = f"{user.role}{' (service)' * user.is_service}{' (disabled)' * user.disabled}"
        rows.append((user.name, role, spent, cap, tools))
    return terminal.print_table(rows)


@users.add()
def add(
    terminal: "Terminal",
    name: Name,
    role: Role = None,
    tools: Tools = None,
    cap: Cap = None,
    groups: Groups = None,
    password: AskPassword = False,
    service: Annotated[bool, Option("--service", help="A service account, for triggers to run as.")] = False,
) -> None:
    """Add a user, by default a member. Without --password, print a link that signs them in."""

    fields = _user_fields(terminal, role, tools, cap, groups, password)

    async def job(services: "Services") -> None:
        async with _recording(services, "users", "create_user", name, fields) as entry:
            user = await services.users.add(name, is_service=service, **fields)
            entry.target = user.name
        terminal.note(f"Added {user.name}, as {user.role}.")
        if not (user.has_password or service):
            await link(services, terminal, user.name)

    with_services(terminal, job)


@users.add("set")
def change(
    context: typer.Context,
    terminal: "Terminal",
    name: Name,
    role: Role = None,
    tools: Tools = None,
    cap: Cap = None,
    groups: Groups = None,
    password: AskPassword = False,
    disconnect: Annotated[bool, Option("--disconnect", help="Disconnect their company account.")] = False,
    disabled: Annotated[bool | None, Option("--disable/--enable", help="Lock them out, or let them back in.")] = None,
) -> None:
    """Change a user."""
    fields = _user_fields(terminal, role, tools, cap, groups, password)
    if disconnect:
        fields["company"] = None
    if disabled is not None:
        fields["disabled"] = disabled
    if not fields:
        context.fail("Give at least one option to change.")

    async def job(services: "Services") -> None:
        async with _recording(services, "users", "change_user", name, fields) as entry:
            user = await services.users.update(name, **fields)
            entry.target = user.name
        terminal.note(f"Changed {user.name}.")

    with_services(terminal, job)


def _recording(
    services: "Services", area: str, action: str, target: str, fields: dict[str, Any]
) -> "AbstractAsyncContextManager[Change]":
    from retinue.service.auth.audit import COMMAND_LINE

    details = {name: value for name, value in fields.items() if name != "password"}
    details |= {"fields": ["password"]} if "password" in fields else {}
    return services.audit.recording(COMMAND_LINE, area, action, target, **details)


def _user_fields(
    terminal: "Terminal", role: Role, tools: Tools, cap: Cap, groups: Groups, password: AskPassword
) -> dict[str, Any]:
    from retinue.core.errors import UsageError

    fields: dict[str, Any] = {} if role is None else {"role": role.strip().lower()}
    if tools is not None:
        fields["tools"] = tools.replace(",", " ").split()
    if groups is not None:
        fields["groups"] = groups.split(",")
    if cap is not None:
        try:
            fields["monthly_cap"] = None if cap.strip().lower() == "none" else float(cap.strip().removeprefix("$"))
        except ValueError:
            raise UsageError("--cap must be a number of dollars, or none.") from None
    if password:
        fields["password"] = _read_password(terminal)
    return fields


def _read_password(terminal: "Terminal") -> str:
    """Read a password from the keyboard or a pipe. Other users and the shell's history could read an argument."""
    if terminal.can_ask:
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


@users.add()
async def link(services: "Services", terminal: "Terminal", name: Name) -> None:
    """Print a link that signs a user in once, within a day. With it they can replace a forgotten password."""
    user = await services.users.get(name)
    async with _recording(services, "users", "create_link", user.name, {}):
        url = await services.sign_in_link(user)
    terminal.note("This link signs them in once, within a day:")
    terminal.print(url)


@tokens.add_list
async def list_tokens(
    services: "Services",
    terminal: "Terminal",
    user: Annotated[str | None, Option("--user", metavar="NAME", help="Only this user's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the server's API tokens."""
    found = await services.tokens.all(user and (await services.users.get(user)).name)
    if as_json:
        return terminal.print_items(found)
    rows = [
        (t.id, t.user, ",".join(t.scopes), f"{t.expires_at:%Y-%m-%d}" if t.expires_at else "never", t.name)
        for t in found
    ]
    return terminal.print_table([("ID", "USER", "SCOPES", "EXPIRES", "NAME"), *rows])


@tokens.add()
async def create(
    services: "Services",
    terminal: "Terminal",
    user: Annotated[str, Argument(metavar="USER", help="Whose it is.")] = "owner",
    name: Annotated[str, Option("--name", metavar="TEXT", help="What it is for.")] = "command line",
    scope: Annotated[
        list[str] | None, Option("--scope", metavar="SCOPE", help="read, run, approve, agents, account or admin.")
    ] = None,
    days: Annotated[float | None, Option(metavar="N", help="Let it expire.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token. Without --scope, it can do all that its user can."""
    scopes: Any = " ".join(scope).lower().replace(",", " ").split() if scope else None
    async with _recording(services, "tokens", "create_token", name, {"user": user}) as entry:
        made = await services.tokens.issue(await services.users.get(user), name, scopes, days)
        entry.details = {"id": made.id, "user": made.user, "scopes": made.scopes}
    if as_json:
        return terminal.print_json(made.to_dict())
    terminal.note(f"A token for {made.user}, with the id {made.id}. It is shown only now.")
    return terminal.print(made.token)


@tokens.add()
async def revoke(
    services: "Services",
    terminal: "Terminal",
    token_id: Annotated[str, Argument(metavar="ID", help="As `tokens` lists it.")],
) -> None:
    """Revoke a token."""
    async with _recording(services, "tokens", "revoke_token", token_id.strip(), {}):
        await services.tokens.revoke(token_id.strip())
    terminal.note(f"Revoked {token_id}.")
