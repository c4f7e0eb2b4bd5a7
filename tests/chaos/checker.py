"""What must hold after any faults. It reads only the log and the ledger."""

from collections import Counter

from tests.support import check_log, of_type


def violations(acknowledged, logs, effects):
    """`acknowledged` has the session and task of each order's message, and `logs` each session's events."""
    for session_id, events in logs.items():
        try:
            check_log(events)
        except AssertionError as error:
            yield f"{session_id}: the log has a gap, a repeat or a call without a result. {error}"
    events = [event for log in logs.values() for event in log]
    messages = Counter(event.content for event in of_type(events, "user.message"))
    for order, (session_id, task_id) in acknowledged.items():
        if task_id not in {end.task_id for end in of_type(logs.get(session_id, []), "task.finished")}:
            yield f"Order {order} was acknowledged, and has not finished."
        if messages[order] != 1:
            yield f"Order {order} is in the log {messages[order]} times."
    started = {event.call_id for event in of_type(events, "tool.started")}
    for (tool, order), count in Counter((effect.tool, effect.order) for effect in effects).items():
        if count > 1:
            yield f"Order {order}: {tool} took effect {count} times."
    yield from (f"{effect} was never recorded as started." for effect in effects if effect.call_id not in started)
    acted = {effect.call_id for effect in effects}
    failed = [end for end in of_type(events, "task.finished") if end.error_code in ("mismatch", "workflow", "step")]
    yield from (f"The workflow {end.task_id} failed: {end.error}" for end in failed)
    blamed = [end for end in of_type(events, "task.finished") if end.error_code == "crashed"]
    yield from (f"{end.task_id} was blamed for the faults: {end.error}" for end in blamed)
    for result in of_type(events, "tool.result"):
        if (
            not (result.outcome_unknown or result.name.startswith("flow."))
            and (result.call_id in acted) == result.is_error
        ):
            yield f"The result of {result.call_id} says the opposite of the ledger."


def disturbances(logs):
    """What a restart that is only rolling must not cause."""
    for events in logs.values():
        yield from (f"{e.task_id} is {e.status}." for e in of_type(events, "task.finished") if e.status != "done")
        yield from (f"{e.call_id} was cut off." for e in of_type(events, "tool.result") if e.outcome_unknown)
