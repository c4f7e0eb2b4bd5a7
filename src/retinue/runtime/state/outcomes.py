"""The events that end a call or a task. Every call gets a result, and none claims more than is known."""

from typing import Any

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.content import Content
from retinue.core.errors import Expired, OutcomeUnknown
from retinue.core.ids import now
from retinue.core.json_text import as_text, to_text
from retinue.core.usage import Usage
from retinue.runtime.state.call import Call
from retinue.runtime.state.citations import cited
from retinue.runtime.state.doubts import forgotten
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.wait import INPUT, SIGNAL, TIMER
from retinue.tools.waits import ASK
from retinue.workflows.errors import type_names

Events = list[e.StoredEvent]
CANCELLED = "The call was cancelled before it ran"
HANDED_OVER = "The call was handed to the caller, who sends its result with another request."


def result(task: TaskState, call: Call, content: Content, **flags: Any) -> e.ToolResult:
    return e.ToolResult(task_id=task.id, **call.identity, content=content, **flags)


def refusal(task: TaskState, call: Call, why: Content, kind: type[BaseException] | None = None) -> e.ToolResult:
    """A call's error. A workflow, or a tool that asked a question, gets it as an exception of this `kind`."""
    failure = e.Failure(types=type_names(kind) if kind else [], may_retry=call.may_run_again)
    return result(task, call, why, is_error=True, failure=failure if call.step or call.name == ASK else None)


def value_result(task: TaskState, call: Call, value: Any) -> e.ToolResult:
    """The result that holds a JSON value."""
    return result(task, call, as_text(value), is_json=not isinstance(value, str))


def answered(task: TaskState, call: Call, value: Any, by: str) -> Events:
    """End a call with a value that someone has given."""
    return [e.ToolAnswered(task_id=task.id, **call.identity, by=by), value_result(task, call, value)]


def end_children(task: TaskState, call: Call, why: str) -> Events:
    return [event for child in task.children(call) for event in end_call(task, child, why)]


def end_call(task: TaskState, call: Call, why: str) -> Events:
    """End a call and the calls that it made: with its result if the tool has returned one, or else because of `why`."""
    if child := task.sub_tasks.get(call.id):
        return _end_delegation(task, call, child, why)
    if call.uncommitted_result is not None:
        return [*end_children(task, call, why), *call.uncommitted_result]
    if call.started is None:
        return [refusal(task, call, f"{CANCELLED}: {why}.")]
    if call.may_run_again:
        return [*end_children(task, call, why), safely_cut_off(task, call, why)]
    text = (
        f"{e.CUT_OFF} ({why}): outcome unknown. It may or may not have taken effect. "
        "Find out before you try again, or tell the user."
    )
    if call.parts:
        text += f" It had sent: {' '.join(call.parts):.4000}"
    doubt = e.ToolDoubted(
        task_id=task.id,
        call_id=call.id,
        name=call.name,
        arguments=call.arguments,
        cause="cut_off",
        any_arguments=any(start.writes for start in (call.started, *call.unsafe_calls)),
    )
    return [*end_children(task, call, why), result(task, call, text, is_error=True, outcome_unknown=True), doubt]


def safely_cut_off(task: TaskState, call: Call, why: str, kind: type[BaseException] | None = None) -> e.ToolResult:
    """The error of a call that gave no result, and that may run again."""
    return refusal(task, call, f"{e.CUT_OFF}: {why}. It is safe to call again.", kind)


def resume_call(task: TaskState, call: Call) -> Events:
    """End a call whose wait is over: with its sub-agent's result, as a timer that has run out, or as expired."""
    assert call.wait is not None
    if call.started:
        return end_call(task, call, call.wait.kind.expiry)
    if call.wait.kind is TIMER:
        return [value_result(task, call, None)]
    what = {INPUT: "The question expired", SIGNAL: "The wait expired"}.get(
        call.wait.kind, "The call expired and was not run"
    )
    return [refusal(task, call, f"{what}: {call.wait.kind.expiry}.", Expired)]


def _end_delegation(task: TaskState, call: Call, child: TaskState, why: str) -> Events:
    end = child.finished
    if end and end.status == "done":
        return [value_result(task, call, end.output)]
    text = f"{e.UNFINISHED}{(end.error or 'it was stopped') if end else why}"
    if child.writes:
        done = ", ".join(
            f"{write.name} with {to_text(write.arguments):.200}"
            + ("" if write.call_id in child.ended_calls else " (outcome unknown)")
            for write in child.writes[:20]
        )
        text += f"\nIt had already called: {done}"
    # Its caller never saw those writes, and may well ask for them again.
    doubts = [forgotten(write, task.id, has_ended=write.call_id in child.ended_calls) for write in child.writes]
    is_unknown = any(write.call_id not in child.ended_calls for write in child.writes)
    failure = refusal(task, call, text, OutcomeUnknown if is_unknown else None)
    if failure.failure and child.definition.workflow:
        doubts = [replace(doubt, known_to=child.id) if doubt.cause == "rewound" else doubt for doubt in doubts]
        is_mismatch = end is not None and end.error_code == "mismatch"
        types = failure.failure.types or (end.error_types if end else [])
        details = replace(failure.failure, types=types, sub_task=child.id, is_mismatch=is_mismatch)
        failure = replace(failure, failure=details)
    return [*doubts, *([] if end else stop_task(child)), failure]


def leave_queue(queued: e.TaskQueued) -> Events:
    names = ("agent", "follows", "definition", "tools", "notes", "late_toolsets", "origin", "setup", "date", "today")
    pinned: dict[str, Any] = {name: getattr(queued, name) for name in names}
    message = e.UserMessage(task_id=queued.task_id, content=queued.content)
    return [e.TaskStarted(task_id=queued.task_id, **pinned), message]


def finish(task: TaskState, status: e.FinalStatus, more: Usage | None = None, **fields: Any) -> e.TaskFinished:
    """The event that ends a task. `more` is the usage of a reply in the same commit."""
    usage = task.meter.usage + more if more else task.meter.usage
    seconds = round(task.meter.seconds(now()), 6)
    if task.definition.workflow and status != "done" and (failed := fields.get("retry_steps", [])) is not None:
        fields["retry_steps"] = [*failed, *(call.step for call in task.calls.values() if call.step)]
    fields |= {
        "handoffs": task.transcript.handoffs,
        "inputs": len(task.transcript.steered) + len(task.transcript.inputs),
    }
    if status == "done":
        fields["citations"] = cited(fields.get("output"), task.root.retrieved)
    return e.TaskFinished(
        task_id=task.id, status=status, usage=usage, seconds=seconds, warnings=[*task.warnings], **fields
    )


def hand_over(task: TaskState | None, output: str) -> Events:
    """Finish a task that waits for the caller's tools, since their results will come in another request."""
    if task is None or not task.is_blocked(now()):
        return []
    events: Events = []
    for call in (call for call in task.calls.values() if call.parent_id is None):
        if call.request and call.request.reason == "client":
            events.append(result(task, call, HANDED_OVER))
        else:
            events += end_call(task, call, "calls run one at a time, so make it again if it is still needed")
    return [*events, finish(task, "done", output=output)]


def stop_task(task: TaskState) -> Events:
    events = end_open_calls(task, "the task was stopped")
    text, thoughts = (str(task.draft.answer), str(task.draft.thoughts)) if task.draft else ("", "")
    if text or thoughts:  # what the user has seen stays in the conversation
        events.append(
            e.AssistantMessage(
                task_id=task.id,
                text=text,
                reasoning=thoughts,
                model=task.model,
                attempt=task.attempt,
                finish_reason="stopped",
            )
        )
    return [*events, finish(task, "stopped", output=text or None)]


def fail_task(task: TaskState, error: str, code: str, **fields: Any) -> Events:
    return [*end_open_calls(task, "the task failed"), finish(task, "failed", error=error, error_code=code, **fields)]


def end_open_calls(task: TaskState, why: str) -> Events:
    if isinstance(task.opening, e.TaskQueued):  # its message still joins the conversation
        return leave_queue(task.opening)
    return [event for call in task.calls.values() if call.parent_id is None for event in end_call(task, call, why)]
