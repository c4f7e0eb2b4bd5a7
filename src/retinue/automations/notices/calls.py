"""The notices about a call: it waits, it is about to expire, it has expired, or nobody knows how it ended."""

from dataclasses import dataclass
from typing import Literal

from retinue.automations.notices.outgoing import Notice
from retinue.core import events as e
from retinue.core.ids import now
from retinue.core.json_text import JsonObject, to_text
from retinue.core.types.api import User
from retinue.memory.privacy import shown_arguments
from retinue.service.sessions.approvers import may_approve

Stage = Literal["new", "expiring", "expired"]


@dataclass(frozen=True, slots=True)
class Context:
    """The session that a call is in. Its title is left out, since it may tell of a private chat."""

    session_id: str
    agent: str
    user: str
    is_unattended: bool
    watchers: list[str]
    """Those who hear of what goes wrong: its user, and whoever its trigger names."""


def about_wait(call: e.ToolWaiting, stage: Stage, context: Context, users: list[User]) -> Notice:
    asked = [user.name for user in users if may_approve(user, context.user, call)]
    is_question = call.reason == "input"
    what = "has a question" if is_question else f"asks to run {call.name}"
    title, text = f"{context.agent} {what}", f"It expires in {_span((call.expires_at - now()).total_seconds())}."
    if stage == "expiring":
        title = f"About to expire: {title}"
    elif stage == "expired":
        title = f"Expired: {context.agent} {'had a question' if is_question else f'asked to run {call.name}'}"
        text = "Nobody answered in time." if is_question else "Nobody decided in time, so it did not run."
    if call.doubt and stage != "expired":
        text = f"An earlier call may already have done this. {text}"
    question = call.question.text if is_question and call.question else None
    arguments = shown_arguments(call.name, call.arguments)  # the operator's channels are told too
    return Notice(
        type=stage if stage != "new" else "question" if is_question else "approval",
        title=title,
        text=f"{text} The run is {context.user}'s.",
        path=f"/chat/{context.session_id}" if stage == "expired" else f"/approvals?call={call.call_id}",
        fields=_fields(call, context) | {"expires_at": f"{call.expires_at:%Y-%m-%dT%H:%M:%SZ}"},
        detail=question or to_text(arguments),
        detail_fields={"question": question} if question else {"arguments": arguments},
        is_unattended=context.is_unattended,
        users=[*asked, *(context.watchers if stage == "expired" else ())],
    )


def about_unknown_outcome(result: e.ToolResult, context: Context) -> Notice:
    return Notice(
        type="unknown",
        title=f"Outcome unknown: {context.agent} was running {result.name}",
        text=f"The call was cut off, and may or may not have taken effect. The run is {context.user}'s.",
        path=f"/chat/{context.session_id}?call={result.call_id}",
        fields=_fields(result, context),
        is_unattended=context.is_unattended,
        users=context.watchers,
    )


def _fields(call: e.CallEvent, context: Context) -> JsonObject:
    about = {"agent": context.agent, "user": context.user, "session_id": context.session_id}
    return about | {"task_id": call.task_id, "call_id": call.call_id, "tool": call.name}


def _span(seconds: float) -> str:
    """A length of time in round words, which unlike a time of day needs no time zone."""
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 1.9 * unit[1]), ("seconds", 1))
    return f"{max(round(seconds / size), 2)} {name}"
