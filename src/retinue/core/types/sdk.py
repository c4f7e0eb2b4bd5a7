"""What the SDK hands back: results, listings, and the answer to an approval."""
# ruff: noqa: RUF012 - msgspec copies mutable defaults

from datetime import datetime
from typing import Any, Generic, Literal, Protocol, TypeVar

from msgspec import Struct

from retinue.core.content import Content
from retinue.core.events import Citation, ToolWaiting
from retinue.core.json_text import JsonObject
from retinue.core.record import Record
from retinue.core.usage import Usage

Status = Literal["queued", "running", "waiting", "done", "stopped", "failed"]
SessionStatus = Literal[Status, "new", "interrupted"]
Rating = Literal["good", "bad"]
IfBusy = Literal["queue", "steer", "reject", "parallel"]
T = TypeVar("T")


class Result(Record, frozen=True, kw_only=True):
    """How a task ended, or what it waits for."""

    session_id: str
    task_id: str
    status: Status
    """`done`, `stopped`, `failed` or `waiting`."""
    output: Any = None
    """The answer's text, or an instance of the agent's `output_type`. While it waits, its latest side answer."""
    error: str | None = None
    error_code: str | None = None
    usage: Usage = Usage()
    warnings: list[str] = []
    """What the user should know although the task went on, such as a part of a file that the model didn't get."""
    citations: list[Citation] = []
    """The passages that the answer cites, each by a mark `[src:ID]`. A tool has really returned each."""
    waiting: list[ToolWaiting] = []
    """The calls that hold this task up: its own, or those of the task that it is queued behind."""
    handed_to: str | None = None
    """The agent that answered, if the conversation has been handed to another than the session's."""


class Decision(Struct, frozen=True):
    """An answer to an approval, for when True or False says too little."""

    approve: bool
    reason: str = ""
    """Why it was denied, for the model."""
    arguments: JsonObject | None = None
    """Run with these instead."""
    always: bool | str = False
    """Allow this tool for the rest of the session. If the call runs a command, allow only that command.

    A pattern such as `git diff *` allows the commands that fit it.
    """
    by: str | None = None
    """Who decided. None means the user that this process runs as."""
    preview: str | None = None
    """The preview that was shown. None means the last one that was fetched, if any."""


class SessionInfo(Record, frozen=True, kw_only=True):
    id: str
    agent: str
    title: str
    """The name it was given, or else the start of its first message."""
    status: Status | Literal["new", "interrupted"]
    """That of its oldest unfinished task, or else of its last. `interrupted` means that no process is running it."""
    created_at: datetime
    updated_at: datetime
    usage: Usage
    user: str | None = None
    """Whose it is, on a server."""
    origin: str | None = None
    """The server's protocol that it was made through. None for the terminal and embedded code."""
    last_seq: int = 0
    """The end of its log, from which a stream can go on."""
    is_partial: bool = False
    """The caller can read only the tasks that asked them something, and can't branch from it."""
    branched_from: str | None = None
    """For a branch, the session that it was copied from. That one may have been deleted since."""
    branched_at: str | None = None
    """The last task that the two have in common."""


class TaskInfo(Record, frozen=True, kw_only=True):
    id: str
    follows: str | None
    status: Status
    first_seq: int
    created_at: datetime
    usage: Usage


class Feedback(Record, frozen=True):
    """What a session's user thought of an answer."""

    rating: Rating
    note: str = ""


class ReplacedWrite(Record, frozen=True, kw_only=True):
    """A call that may have changed something, in a version of the conversation that has been replaced."""

    version: str
    """The task that begins that version."""
    name: str
    arguments: str
    """The start of their JSON."""
    status: Literal["done", "failed", "unknown"]


class Turn(Record, frozen=True, kw_only=True):
    """A task in brief: what was asked, and how it ended."""

    task_id: str
    status: Status
    content: Content
    output: Any
    error: str | None
    usage: Usage
    created_at: datetime
    finished_at: datetime | None
    first_seq: int
    calls: int
    """How many tool calls it has made, those of sub-agents included."""
    unknown_calls: int = 0
    """How many of them were cut off, with their outcome unknown."""
    has_steps: bool = True
    """False if its log holds only the message and the answer: no call, reasoning or warning."""
    warnings: list[str] = []
    """Such as that its answer was cut off."""
    citations: list[Citation] = []
    retry_steps: list[str] | None = None
    """As in `task.finished`. It is set if a retry continues a workflow, and doesn't start it over."""
    handed_to: str | None = None
    """As in `Result`."""
    handoffs: list[str] | None = None
    """As in `task.finished`."""
    steering: list[Content] = []
    """The messages that were sent to steer it."""
    feedback: Feedback | None = None
    versions: list[str] = []
    """If it was edited or retried, the tasks that have stood in its place, oldest first. It is one of them."""
    replaced_writes: list[ReplacedWrite] = []
    """What the other versions, and the turns after them, have done. That stays done. These are the last 100."""
    later_error: str | None = None
    """Why its newest version failed, if that is not this one."""


class ModelListing(Record, frozen=True):
    models: list[str]
    """Each as `provider/model`."""
    errors: dict[str, str]
    """Why a provider could not be asked, by its name."""


class PlatformAgent(Record, frozen=True, kw_only=True):
    id: int
    name: str
    description: str = ""


class ToolsetSummary(Record, frozen=True, kw_only=True):
    name: str
    is_mcp: bool


class Page(Record, Generic[T], frozen=True):
    items: list[T]
    next: str | None
    """Pass it as `cursor` for the next page. None on the last."""


class Note(Record, frozen=True, kw_only=True):
    """What an agent with the `memory` toolset knows about its user."""

    id: str
    text: str
    end_user: str | None
    """Whom it is about, if that is someone whom the user's program serves."""
    agent: str | None
    """As `owner/name`, another member's agent that wrote it. No other agent is shown it."""
    created_at: datetime
    updated_at: datetime


class Memory(Protocol):
    """The notes that agents keep about a user. It is the `memory` of both a `Retinue` and a `Client`."""

    async def all(self, end_user: str | None = None) -> list[Note]:
        """List the user's notes or an end user's, oldest first. With `*`, list the user's and every end user's."""

    async def add(self, text: str, end_user: str | None = None) -> Note:
        """Add a note. If one has the same text, that one is returned. Raises `Conflict` if the memory is full."""

    async def update(self, note_id: str, text: str) -> Note:
        """Replace a note's text."""

    async def delete(self, note_id: str) -> None:
        """Delete a note, and erase it from the database."""

    async def clear(self, end_user: str | None = None) -> None:
        """Delete the notes that `all` lists."""
