"""Showing and deleting sessions and their grants, for `retinue sessions` and the chat."""

from collections.abc import Sequence
from typing import Any

from retinue.cli.bootstrap import App, as_local
from retinue.cli.commands.timed_history import TimedHistory
from retinue.cli.session import tool_overrides
from retinue.cli.session.approvals import call_text, doubt_text, grant_text
from retinue.cli.session.lookup import find_session
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.core.content import compaction_focus
from retinue.core.errors import NotFound, suggest
from retinue.core.events import Billed, ToolGranted
from retinue.core.pagination import every_item
from retinue.core.types.sdk import SessionInfo, Turn
from retinue.core.words import counted
from retinue.session import Session, Task


def session_table(sessions: Sequence[SessionInfo]) -> list[tuple[str, ...]]:
    return [("ID", "UPDATED", "STATUS", "AGENT", "TITLE"), *map(_row, sessions)]


def _row(info: SessionInfo) -> tuple[str, ...]:
    updated = f"{info.updated_at.astimezone():%m-%d %H:%M}"
    return info.id, updated, info.status, one_line(info.agent, 20), one_line(info.title, 100)


async def print_page(
    app: App, terminal: Terminal, only: dict[str, Any], limit: int, cursor: str | None, *, as_json: bool
) -> int:
    page = await app.sessions(limit=limit, cursor=cursor, **only)
    given = {f"--{name}": value for name, value in only.items() if value is not None}
    if as_json:
        terminal.print_items(page.items, page.next)
    elif page.items:
        terminal.print_table(session_table(page.items))
        if page.next:
            again = (word for flag, value in given.items() for word in (flag, str(value)))
            terminal.note(f"There are more: {terminal.command('sessions', *again, '--cursor', page.next)}")
    else:
        terminal.note("No session fits." if given else "There are no sessions.")
    return 0


async def find_turn(session: Session, number: int | None = None) -> Task:
    """A session's last turn, or the one with this number, counted from 1. A `/compact` is no turn."""
    turns: list[Turn] = []
    async for turn in every_item(session.turns):
        if compaction_focus(turn.content) is None:
            if number is None:
                return session.task(turn.task_id)
            turns.insert(0, turn)
    if len(turns) < (number or 1):
        raise NotFound(f"Session {session.id} has {counted(len(turns), 'message')}.")
    return session.task(turns[(number or 1) - 1].task_id)


async def show_session(app: App, terminal: Terminal, session: Session) -> None:
    info, history, local = await session.info(), await session.history(), as_local(app)
    terminal.print(one_line(info.title, 500) or "Untitled", "bold")
    terminal.print(f"Session {info.id} with {info.agent}: {info.status}", "dim")
    tokens = f"{info.usage.input_tokens:,} tokens in, {info.usage.output_tokens:,} out"
    terminal.print(f"Started {info.created_at.astimezone():%Y-%m-%d %H:%M}, {tokens}", "dim")
    feedback = {turn.task_id: turn.feedback async for turn in every_item(session.turns) if turn.feedback}
    unpriced = [event for event in history if isinstance(event, Billed) and event.usage.cost is None]
    costs = {event.seq: await local.cost_of(event.model, event.usage) for event in unpriced} if local else {}
    TimedHistory(terminal, feedback, costs).replay(history)
    for call in await session.pending():
        terminal.print(f"Waiting ({call.reason}) as {call.call_id}:", "bold")
        terminal.print(call_text(call))
        if call.doubt:
            terminal.print(doubt_text(call), "error")


def show_grants(terminal: Terminal, grants: Sequence[ToolGranted]) -> None:
    for grant in grants:
        terminal.print(f"#{grant.seq} {grant_text(grant)}, allowed by {grant.by}")
    if not grants:
        terminal.note('Nothing has been allowed with "always".')


async def revoke(session: Session, terminal: Terminal, which: str) -> None:
    """Revoke the grants that `which` names: a number from the list, a tool, or `all`."""
    grants = await session.grants()
    chosen = [grant for grant in grants if which in (grant.name, f"#{grant.seq}", str(grant.seq), "all")]
    if not chosen and which != "all":
        raise NotFound(f"There is no grant {which!r:.100}.{suggest(which, (grant.name for grant in grants))}")
    for grant in chosen:
        await session.revoke(grant)
        terminal.note(f"Took back {grant_text(grant)}.")
    if not chosen:
        show_grants(terminal, chosen)


async def delete(app: App, terminal: Terminal, texts: Sequence[str], *, assume_yes: bool) -> None:
    found = [await find_session(app, text) for text in texts]  # one wrong id deletes nothing
    for session in {session.id: session for session in found}.values():
        title = one_line((await session.info()).title, 60)
        if assume_yes or not terminal.can_ask or await confirm(f"Delete '{title}' for good? [y/N] "):
            await session.delete()
            tool_overrides.delete(session.id)
            terminal.note(f"Deleted {session.id}.")


async def confirm(question: str) -> bool:
    from retinue.cli.terminal.keyboard import Keyboard

    try:
        return (await Keyboard().read(question)).strip().lower() in ("y", "yes")
    except EOFError:
        return False
