"""`/versions`: the versions that edits and retries have left, and going back to one."""

from retinue.cli.chat.conversation import Conversation
from retinue.cli.terminal.sanitize import one_line
from retinue.core.errors import UsageError
from retinue.core.types.sdk import Turn
from retinue.session import Session


async def show_or_switch(chat: Conversation, number: str) -> None:
    """List the versions of the latest turn that has several, or go to the one with this number."""
    session, terminal = chat.cli_session.session, chat.terminal
    if (turn := await _latest_with_versions(session)) is None:
        raise UsageError("No message has been edited or retried, so there is only this version.")
    by_number = {str(place): task_id for place, task_id in enumerate(turn.versions, 1)}
    if number in by_number:
        await session.switch(by_number[number])
        chat.show(await session.history())
        terminal.note(f"Your next message follows version {number}.")
        return
    if number:
        raise UsageError(f"Give a number from 1 to {len(by_number)}.")
    for place, task_id in by_number.items():
        result = await session.task(task_id).result() if task_id != turn.task_id else turn
        mark = "*" if task_id == turn.task_id else " "
        terminal.note(
            f"{mark} {place}. {one_line(str(result.error or result.output or result.status), terminal.width - 8)}"
        )
        for write in (each for each in turn.replaced_writes if each.version == task_id):
            terminal.note(f"     ran {one_line(f'{write.name} {write.arguments}', terminal.width - 10)}", "warning")
    terminal.note("/versions NUMBER goes to one.", "dim")


async def _latest_with_versions(session: Session) -> Turn | None:
    page = await session.turns()
    while (found := next((turn for turn in page.items if turn.versions), None)) is None and page.next:
        page = await session.turns(cursor=page.next)
    return found
