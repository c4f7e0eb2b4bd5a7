"""`retinue audit` and `retinue agent share`. `--help` loads this module, so it imports nothing slow at the top."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from retinue.cli.admin.services import with_services
from retinue.cli.command_group import AsJson

if TYPE_CHECKING:
    from retinue.cli.terminal.output import Terminal
    from retinue.service.services import Services


def audit(
    terminal: "Terminal",
    actor: Annotated[str | None, Option(metavar="NAME", help="Only what this user did.")] = None,
    area: Annotated[
        str | None, Option("--area", metavar="AREA", help="Such as sign-in, users, agents or calls.")
    ] = None,
    refused: Annotated[bool, Option("--refused", help="Only what was refused.")] = False,
    search: Annotated[str | None, Option(metavar="TEXT", help="In the action, the target or the details.")] = None,
    since: Annotated[datetime | None, Option(metavar="DATE", help="From this local date or time on.")] = None,
    until: Annotated[datetime | None, Option(metavar="DATE", help="Before this one.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=10**6, help="How many to list.")] = 50,
    as_csv: Annotated[bool, Option("--csv", help="Print all that match, as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the server's audit log, newest first."""
    from retinue.cli.terminal.sanitize import one_line
    from retinue.core.json_text import to_stored
    from retinue.service.auth.audit import Filter

    only = Filter(actor and actor.strip().lower(), area, "refused" if refused else None, search, since, until)

    async def job(services: "Services") -> None:
        if as_csv:
            async for piece in services.audit.as_csv(only):
                terminal.out.write(piece.replace("\r\n", "\n"))
            terminal.out.flush()
            return
        entries = (await services.audit.page(only, limit)).items
        if as_json:
            terminal.print_items(entries)
            return
        rows = [("TIME", "WHO", "ACTION", "TARGET", "DETAILS")]
        for each in entries:
            time, action = f"{each.time.astimezone():%Y-%m-%d %H:%M:%S}", each.action
            action += {"done": "", "refused": " (refused)", "unknown": " (outcome unknown)"}[each.outcome]
            details = one_line(to_stored(each.details), 200) if each.details else ""
            rows.append((time, one_line(each.actor, 60), action, one_line(each.target, 60), details))
        terminal.print_table(rows)

    with_services(terminal, job)


def share(
    context: typer.Context,
    terminal: "Terminal",
    name: Annotated[str, Argument(metavar="AGENT", help="One of the server's agents.")],
    people: Annotated[
        list[str] | None, Argument(metavar="[WHO]...", help="Users, and groups as group:NAME. They replace the list.")
    ] = None,
    everyone: Annotated[bool, Option("--everyone", help="Everyone who can sign in.")] = False,
    private: Annotated[bool, Option("--private", help="Only its owner and the admins.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say who may use an agent on the server. With only its name, print who may."""
    from retinue.cli.terminal.sanitize import one_line
    from retinue.service.auth.audit import COMMAND_LINE
    from retinue.service.auth.tokens import Caller

    if bool(people) + everyone + private > 1:
        context.fail("Give only one of WHO, --everyone and --private.")

    async def job(services: "Services") -> None:
        access, owner = services.agent_access, await services.owner()
        if people or everyone or private:
            chosen = ["*"] if everyone else people or []
            async with services.audit.recording(
                COMMAND_LINE, "agents", "share_agent", name, shared_with=chosen
            ) as change:
                change.details["shared_with"] = (await access.share(Caller.of(owner), name, chosen)).shared_with
        sharing = await access.explain(owner, name)
        if as_json:
            terminal.print_json(sharing.to_dict())
            return
        listed = [*filter(None, [sharing.owner]), *sharing.shared_with, "the admins"]
        who = "everyone" if "*" in sharing.shared_with else ", ".join(dict.fromkeys(listed))
        terminal.print(one_line(f"{name} can be used by: {who}", 10_000))
        for other in sharing.less_shared_agents:
            terminal.note(f"Warning: it needs the agent {other}, which is shared with fewer people.", "warning")

    with_services(terminal, job)
