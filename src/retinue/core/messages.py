"""What a model is sent and what it answers, in no provider's dialect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol, runtime_checkable

from msgspec import Struct

from retinue.core.content import Content
from retinue.core.jsontext import JsonObject
from retinue.core.usage import Usage


class ToolSpec(Struct, frozen=True, kw_only=True):
    """A tool as a task pins it: what the model is told, and how its calls are treated."""

    name: str
    description: str = ""
    parameters: JsonObject
    approval: bool = False
    """Ask a person first, unless the agent's rules say otherwise."""
    idempotent: bool = False
    """Running a call twice does no harm, so one that was cut off may run again."""
    writes: bool = False
    """Known to change something outside."""
    open_world: bool = False
    """The model chooses whom it contacts, so even a read can carry data out."""
    timeout: float | None = None
    client: bool = False
    """Run by a client, not by Retinue."""


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    """Ours, and unique. A provider's own ids repeat, or aren't valid elsewhere."""
    name: str
    arguments: JsonObject
    error: str | None = None
    """Why the model's arguments could not be read. Such a call never runs, and `arguments` is empty."""
    provider_data: JsonObject | None = None
    """What the same model must be sent back with this call, such as a thought signature."""


@dataclass(slots=True)
class _Message:
    encoded: dict[str, bytes] = field(default_factory=dict, init=False, repr=False, compare=False)
    """An adapter keeps its rendering here, so that a long history is encoded once."""


@dataclass(slots=True)
class UserTurn(_Message):
    role: ClassVar[Literal["user"]] = "user"
    content: Content


@dataclass(slots=True)
class AssistantTurn(_Message):
    role: ClassVar[Literal["assistant"]] = "assistant"
    text: str
    tool_calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    model: str = ""
    """Who wrote it. Reasoning and provider data go back to this model only."""
    provider_data: JsonObject | None = None


@dataclass(slots=True, frozen=True)
class CallResult:
    call_id: str
    name: str
    content: Content
    is_error: bool = False


@dataclass(slots=True)
class ResultsTurn(_Message):
    """The results of every call of the turn before it, in the order of the calls."""

    role: ClassVar[Literal["tool"]] = "tool"
    results: Sequence[CallResult]


Message = UserTurn | AssistantTurn | ResultsTurn


@dataclass(slots=True, kw_only=True)
class Request:
    """One call to a model. Unset parameters are left out of what the provider is sent.

    `messages` starts with a user turn and ends with a user or results turn. Assistant turns alternate
    with the others. No content and no part is blank, and an assistant turn has text or calls.
    """

    messages: Sequence[Message]
    system: str = ""
    tools: Sequence[ToolSpec] = ()
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    output_schema: JsonObject | None = None
    """`system` already asks for this shape. An adapter may also have the provider enforce it."""
    must_call: str | None = None
    """The one of `tools` that the reply must call, or `*` for any."""
    extra_body: JsonObject = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Reply:
    text: str = ""
    reasoning: str = ""
    tool_calls: Sequence[ToolCall] = ()
    usage: Usage = field(default_factory=Usage)
    finish_reason: str = "stop"
    """`stop`, `tool_calls`, `length` or `refusal`."""
    provider_data: JsonObject | None = None
    """What the same model must be sent back with this reply, such as signed thinking blocks."""
    warnings: Sequence[str] = ()


class DeltaSink(Protocol):
    """Takes a reply as it streams. The pieces add up to exactly `Reply.text` and `Reply.reasoning`."""

    def text(self, piece: str, /) -> None: ...
    def reasoning(self, piece: str, /) -> None: ...


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    max_retries: int = 3
    first_wait: float = 0.5
    """Seconds before the first retry. Each later wait is twice as long."""
    max_wait: float = 60.0
    """A provider that asks for a longer wait than this is not retried."""


@runtime_checkable
class Model(Protocol):
    @property
    def name(self) -> str:
        """`provider/model`."""

    @property
    def retry(self) -> RetryPolicy: ...

    async def complete(self, request: Request, sink: DeltaSink) -> Reply:
        """Make one attempt, or raise `ModelError`. Retries and fallbacks are the loop's, which logs them."""
