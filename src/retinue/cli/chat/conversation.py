"""The session that a chat is in: showing it, sending to it, and moving to another."""

from collections.abc import Awaitable, Sequence
from contextlib import suppress

from retinue.cli import exit_codes
from retinue.cli.chat import workspace
from retinue.cli.options import SessionOptions
from retinue.cli.render.history import HistoryView
from retinue.cli.render.status_line import usage_parts
from retinue.cli.session import coding_prompt, recent
from retinue.cli.session.cli_session import CliSession, unfinished_tasks
from retinue.cli.session.follower import Steering, TaskFollower
from retinue.cli.session.result_printer import ResultPrinter
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.core.errors import RetinueError
from retinue.core.events import StoredEvent
from retinue.core.ids import root_of
from retinue.core.types.api import FileInfo
from retinue.core.types.sdk import IfBusy
from retinue.session import Task

_TURNS_SHOWN = 20


class Conversation:
    """The state of one `retinue chat`: its current session, its attachments and its status line."""

    def __init__(self, terminal: Terminal, cli_session: CliSession, options: SessionOptions) -> None:
        self.terminal = terminal
        self.options = options
        self.attachments: list[FileInfo] = []
        """The uploads that the next message will carry."""
        self._steering: Steering | None = None
        self._is_sending = False
        self._status: list[str] = []
        self._set_session(cli_session)

    def _set_session(self, cli_session: CliSession) -> None:
        self.cli_session = cli_session
        self._follower = TaskFollower(
            self.terminal,
            cli_session,
            streaming=self.terminal.live,
            verbose=self.options.verbose,
            steering=self._steering,
        )

    def steer_with(self, steering: Steering) -> None:
        """Let the person type while tasks run. Call it before `enter`."""
        self._steering = steering
        self._set_session(self.cli_session)

    async def enter(self) -> int:
        """Show the session so far, and carry on what is unfinished."""
        session = self.cli_session.session
        self.terminal.note(f"Chat with {(await session.info()).agent}, session {session.id}", "bold")
        if self.terminal.can_ask:
            self.terminal.hint("/help lists the commands. Ctrl-C stops a task, and Ctrl-D leaves.")
            if dirs := self.cli_session.overrides.dirs:
                is_guided = coding_prompt.has_guide(self.cli_session.settings.definition.get("instructions", ""))
                self.terminal.hint(f"It works in {', '.join(dirs)}{', and has read AGENTS.md' * is_guided}.")
        unfinished = await unfinished_tasks(session)
        ids = {task.id for task in unfinished}
        if not (history := await self._latest_turns()):
            self.welcome()
        else:
            recent.remember(session.id)
        self.show([event for event in history if root_of(event.task_id) not in ids])
        if not unfinished:
            return exit_codes.DONE
        self.terminal.note()
        return await self._follow(unfinished, None)

    async def _latest_turns(self) -> list[StoredEvent]:
        """The events of the conversation's end. If that leaves turns out, it says so."""
        session = self.cli_session.session
        if not (page := await session.turns(limit=_TURNS_SHOWN)).next:
            return await session.history()
        self.terminal.note(f"These are the last {_TURNS_SHOWN} turns. /history shows all.", "dim")
        events = [event for turn in page.items for event in await session.task(turn.task_id).steps()]
        return sorted(events, key=lambda event: event.seq)

    def welcome(self) -> None:
        definition = self.cli_session.settings.definition
        if self.terminal.can_ask:
            if message := definition.get("welcome_message", "").strip():
                self.terminal.note(f"\n{message}")
            for starter in definition.get("conversation_starters", ()):
                self.terminal.note(one_line(f"Try: {starter}", self.terminal.width - 1), "dim")

    def show(self, history: Sequence[StoredEvent], *, as_result: bool = False) -> None:
        terminal = self.terminal
        if terminal.can_paint and history:
            from retinue.cli.render.live_view import LiveView

            LiveView(terminal, verbose=self.options.verbose, with_message=True).replay(history)
        else:
            HistoryView(terminal, terminal.print if as_result else terminal.note).replay(history)

    async def move_to(self, cli_session: CliSession) -> int:
        if cli_session.session.id == self.cli_session.session.id:
            cli_session.is_new = self.cli_session.is_new
        else:
            await self.leave()
        self._set_session(cli_session)
        return await self.enter()

    async def leave(self) -> None:
        """Delete the session if it was never used, or else say how to reopen it."""
        with suppress(RetinueError):  # it would hide the error that ends the chat
            if await self.cli_session.delete_if_unused():
                return
        self.terminal.note(f"To reopen: {self.terminal.command('chat', '--session', self.cli_session.session.id)}")

    async def send(self, text: str) -> int:
        earlier = await unfinished_tasks(self.cli_session.session)  # held up by a full disk, or sent by another process
        task = await self._begin(self.start(text, "queue"))
        return await self._follow([*earlier, task], task)

    async def start(self, text: str, if_busy: IfBusy) -> Task:
        """Commit a message with its files. Piped text may be anyone's, so there `@` attaches nothing."""
        named = await workspace.mentioned_files(self.cli_session, self.terminal, text) if self.terminal.can_ask else []
        parts = [file.part() for file in (*self.attachments, *named)]
        task = await self.cli_session.start([{"type": "text", "text": text}, *parts] if parts else text, if_busy)
        self.attachments = []
        return task

    async def compact(self, focus: str) -> int:
        session = self.cli_session.session
        earlier, task = await unfinished_tasks(session), await self._begin(session.compact(focus))
        result = await self._follower.follow([*earlier, task], sent=task)
        if result.task_id == task.id and result.status == "done":  # the summary is no answer to print
            return exit_codes.DONE
        return await self._follower.print_result(ResultPrinter(self.terminal), result)

    async def retry(self) -> int:
        task = await self._begin(self.cli_session.session.retry())
        return await self._follow([task], task)

    async def _begin(self, starting: Awaitable[Task]) -> Task:
        self._is_sending = True
        task = await starting
        self.cli_session.is_new = False
        self._is_sending = False
        return task

    async def interrupted(self) -> int:
        """Handle a Ctrl-C while no task is followed. A message on its way may have arrived, so it is stopped."""
        if self._is_sending:
            self._is_sending = False
            await self.cli_session.session.stop()
        self.terminal.note("Stopped.")
        return exit_codes.INTERRUPTED

    async def _follow(self, tasks: Sequence[Task], sent: Task | None) -> int:
        result = await self._follower.follow(tasks, sent=sent)
        return await self._follower.print_result(ResultPrinter(self.terminal), result)

    async def status_line(self) -> str:
        cli_session = self.cli_session
        with suppress(RetinueError):  # the last figures will do, and the next message says what is wrong
            info = await cli_session.session.info()
            turns = (
                (await cli_session.session.turns(limit=1)).items
                if cli_session.settings.definition.get("handoffs")
                else []
            )
            agent = (turns and turns[0].handed_to) or info.agent
            self._status = [one_line(agent, 24), *usage_parts(one_line(cli_session.model, 200), info.usage)]
        notes = [] if cli_session.mode == "auto" else [f"mode {cli_session.mode}"]
        notes += [f"{len(self.attachments)} attached"] if self.attachments else []
        parts = [*self._status, *notes]
        excess = len(" · ".join(parts)) - self.terminal.width + 1
        if excess > 0 and self._status:  # the end of a model's name says most
            parts[1] = min(parts[1], f"...{parts[1][-max(len(parts[1]) - excess - 3, 12) :]}", key=len)
        return (" · " if self.terminal.can_paint else " | ").join(parts)
