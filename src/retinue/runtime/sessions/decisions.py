"""What people and clients do to a waiting call. Each is checked against the log in the commit that records it."""

import getpass
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core import limits
from retinue.core.errors import Conflict, Denied, ToolError, TooMany, UsageError
from retinue.core.ids import first_attempt_of, now
from retinue.core.json_text import JsonObject, check_arguments
from retinue.core.messages import ToolSpec
from retinue.core.types.sdk import Decision
from retinue.runtime.loop.calls.admission import doubt_about, start
from retinue.runtime.loop.truncation import truncated
from retinue.runtime.state.call import Call
from retinue.runtime.state.grants import covers, new_grant
from retinue.runtime.state.log import Log
from retinue.runtime.state.outcomes import answered, end_call, refusal, resume_call
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.wait import CLIENT_RESULT
from retinue.tools.base import Tool
from retinue.tools.schemas.schema_tool import checked_validator, problems_with

NOBODY = "/v1"
"""Who denies a call that nobody can be asked about."""
_AWAITED = {
    "approval": "an approval",
    "client": "a client to claim it and submit a result",
    "input": "the answer to its question",
    "timer": "a timer",
    "signal": "a signal",
}


def decide(
    log: Log, task: TaskState, call: Call, decision: Decision, tool: Tool | None, preview_digest: str | None
) -> list[e.StoredEvent]:
    """The events of an approval or a denial."""
    time, request = now(), still_waiting(task, call)
    if request.reason == "timer" or (decision.approve and request.reason != "approval"):
        raise Conflict(f"Call {call.id} needs no approval: it waits for {_AWAITED[request.reason]}.")
    by = decision.by or local_user()
    if not decision.approve:
        denied = e.ToolDenied(task_id=task.id, **call.identity, reason=decision.reason, by=by)
        because = f" Their reason: {decision.reason}" if decision.reason else ""
        what = "declined to answer" if request.reason == "input" else "denied this call, so it was not run"
        is_unasked = by == NOBODY and (request.reason == "input" or call.step)
        why = decision.reason if is_unasked else f"The user {what}.{because}"
        return [*_end_overdue(task, time), denied, refusal(task, call, why, Denied)]
    arguments = call.arguments if decision.arguments is None else edited(decision.arguments, tool)
    events: list[e.StoredEvent] = [
        e.ToolApproved(task_id=task.id, **call.identity, arguments=arguments, by=by, preview_digest=preview_digest)
    ]
    events += _cleared(log, task, call, request)
    if decision.always:
        grant = new_grant(task, call.name, arguments, by, None if decision.always is True else decision.always)
        events += [grant, *_approve_alike(log, call, grant)]
    return events


def _cleared(log: Log, task: TaskState, call: Call, request: e.ToolWaiting) -> list[e.StoredEvent]:
    """The event that says that a person has dealt with the doubt that they were shown."""
    doubt = doubt_about(log, task, call, writes=True) if request.doubt else None
    if doubt is None or doubt.seq > request.seq:
        return []
    is_rewound = doubt.cause == "rewound" and (doubt.name, doubt.arguments) == (call.name, call.arguments)
    is_settled = bool(call.step) and (is_rewound or first_attempt_of(doubt.call_id) == first_attempt_of(call.id))
    cleared = e.ToolCleared(task_id=task.id, call_id=doubt.call_id, name=call.name, is_settled=is_settled)
    return [cleared] if is_settled or doubt.any_arguments else []


def answer(log: Log, task: TaskState, call: Call, value: Any, by: str) -> list[e.StoredEvent]:
    """End a call with a person's answer to its question, or with their word that its step has happened."""
    time, request = now(), still_waiting(task, call)
    assert request.question is not None
    _check_fit(value, request.question.schema, "The answer", "The question is still waiting.")
    return [*_end_overdue(task, time), *_cleared(log, task, call, request), *answered(task, call, value, by)]


def signal(log: Log, name: str, value: Any, by: str) -> list[e.StoredEvent]:
    """End the oldest wait for this signal, or keep the signal for the next one.

    It is also kept while the wait's code has results or timers to catch up with, since these may cancel the wait.
    """
    time = now()
    requests = (request for task in log.tasks.values() for request in task.requests(time))
    waits = [each for each in requests if each.reason == "signal" and each.arguments["signal"] == name]
    overdue: list[e.StoredEvent] = []

    def is_behind(wait: e.ToolWaiting) -> bool:
        return log.tasks[wait.task_id].has_new_results or bool(log.tasks[wait.task_id].overdue_calls(time))

    if wait := min(waits, key=lambda each: (is_behind(each), each.seq), default=None):
        _check_fit(value, wait.arguments.get("schema", {}), "The signal's value", "The workflow is still waiting.")
        task = log.tasks[wait.task_id]
        if not is_behind(wait):
            return answered(task, task.calls[wait.call_id], value, by)
        overdue = _end_overdue(task, time)
    if len(log.signals) >= limits.KEPT_SIGNALS:
        raise TooMany(f"The session has {limits.KEPT_SIGNALS:,} signals that nothing waits for, which is the limit.")
    return [*overdue, e.SignalKept(name=name, value=value, by=by)]


def _end_overdue(task: TaskState, time: datetime) -> list[e.StoredEvent]:
    """End the timers that ran out while no process was up, so that the code sees them before what comes later."""
    return [event for call in task.overdue_calls(time) for event in resume_call(task, call)]


def _check_fit(value: Any, schema: JsonObject, what: str, consequence: str) -> None:
    if schema and (problems := problems_with(checked_validator(schema, "The expected type"), value)):
        raise UsageError(f"{what} is of the wrong type: {problems}. {consequence}")


def _approve_alike(log: Log, call: Call, grant: e.ToolGranted) -> Iterator[e.ToolApproved]:
    """Approve the other waiting calls that a new grant covers, apart from those in doubt."""
    for task in log.tasks.values():
        for request in task.requests(now()):
            is_other = request.reason == "approval" and request.call_id != call.id and request.doubt is None
            spec = task.tools.get(request.name) or ToolSpec(
                name=request.name, description="", parameters={}, approval=True
            )
            if is_other and covers([grant], task, spec, request.arguments):
                identity = task.calls[request.call_id].identity
                yield e.ToolApproved(task_id=task.id, **identity, arguments=request.arguments, by=grant.by)


def previewed(task: TaskState, call: Call, digest: str, by: str) -> list[e.StoredEvent]:
    """Record the preview that someone was shown, unless it is the one that they last saw."""
    if call.id not in task.calls or call.request is None or call.shown.get(by) == digest:
        return []
    return [e.ToolPreviewed(task_id=task.id, **call.identity, digest=digest, by=by)]


def claim(task: TaskState, call: Call, tool_timeout: float, asked_for: float | None = None) -> list[e.StoredEvent]:
    """Start a client's call. From now on it has a tool's time limit, so that a dead client can't hold the task."""
    if (reason := still_waiting(task, call).reason) != "client":
        raise Conflict(f"Call {call.id} waits for {_AWAITED[reason]}, not for a client.")
    spec = task.tools[call.name]
    seconds = spec.timeout or asked_for or tool_timeout
    return [replace(start(task, call, spec), expires_at=now() + timedelta(seconds=seconds))]


def is_claimed(task: TaskState, call: Call) -> bool:
    return call.id in task.calls and call.wait is not None and call.wait.kind is CLIENT_RESULT


def add_parts(task: TaskState, call: Call, texts: list[str], tool_timeout: float) -> list[e.StoredEvent]:
    """Store pieces of a client's result, and renew its time limit. They may fill half of a result's size."""
    events = [] if is_claimed(task, call) else claim(task, call, tool_timeout)
    if call.parts_chars + sum(map(len, texts)) > (most := limits.MESSAGE_CHARS // 2):
        raise UsageError(f"The parts of call {call.id} would pass the limit of {most:,} characters. End it.")
    due = now() + timedelta(seconds=task.tools[call.name].timeout or tool_timeout)
    return [*events, *(e.ToolPart(task_id=task.id, **call.identity, text=text, expires_at=due) for text in texts)]


def submit(
    task: TaskState, call: Call, ending: Sequence[e.StoredEvent], changes: JsonObject | None, tool_timeout: float
) -> list[e.StoredEvent]:
    """End a client's call with its result."""
    # A result is a fact, so it is taken from a client that didn't claim first, and for as long as the call is open.
    events = [] if is_claimed(task, call) else claim(task, call, tool_timeout)
    if changes:
        events.append(e.StateUpdated(task_id=task.id, changes=changes))
    return list(truncated(task, [*events, *ending]))


def abandon(task: TaskState, call: Call, why: str) -> list[e.StoredEvent]:
    """End a claimed call whose client can't tell how it went."""
    if not is_claimed(task, call):
        raise Conflict(f"Call {call.id} has not been claimed by a client, or has already ended.")
    return end_call(task, call, why)


def still_waiting(task: TaskState, call: Call) -> e.ToolWaiting:
    """A call's request. Raises `Conflict` if it can no longer be answered."""
    if call.id not in task.calls or call.request is None or call.cut_off:
        raise Conflict(f"Call {call.id} is not waiting: it has already been decided, claimed or ended.")
    if call.request.expires_at <= now():
        raise Conflict(f"Call {call.id} expired at {call.request.expires_at:%Y-%m-%d %H:%M:%S} UTC.")
    return call.request


def edited(arguments: JsonObject, tool: Tool | None) -> JsonObject:
    try:
        arguments = deepcopy(check_arguments(arguments))
        if tool is not None:
            tool.check(arguments)
    except (ValueError, ToolError) as error:
        raise UsageError(f"The call is still waiting. {str(error)[:1].upper()}{str(error)[1:]}.") from None
    return arguments


def local_user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "local user"
