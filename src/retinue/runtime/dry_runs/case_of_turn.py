"""Makes a case of a stored turn."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import reduce
from typing import Any

from retinue.core import events as e
from retinue.core.content import Content, text_of
from retinue.core.errors import UsageError
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.core.types.sdk import Feedback
from retinue.evals.cases import Case, Expect, ExpectedCall, HistoryTurn, ToolAnswer, ToolSchema
from retinue.runtime.agent.setup import Setup
from retinue.runtime.dry_runs.recording import RecordedCall, Recording, StoredSession, given_calls
from retinue.runtime.dry_runs.scripts import was_answered
from retinue.runtime.loop.system_tools import SYSTEM_TOOLS
from retinue.runtime.state.outcomes import HANDED_OVER
from retinue.runtime.state.transcript import AFTER_SUMMARY, summary_text
from retinue.store.rows import label, preview_of
from retinue.tools.waits import SLEEP
from retinue.workflows.execution import COMPARED_ARGUMENTS
from retinue.workflows.values import value_of

_NAME_CHARS = 200
_QUOTED_CHARS = 4000
_ANY_OTHER_CALL = ToolAnswer(name="*", result="The call went through. This is a test, so it has no data to give.")


def case_of(
    stored: StoredSession, task_id: str, agent: str, name: str | None, expect: Expect | None, feedback: Feedback | None
) -> Case:
    """The case that sends a turn's message after the same history, with the tools answering as they did."""
    turn = stored.turn(task_id)
    if name is not None and not 0 < len(label(name)) <= _NAME_CHARS:
        raise UsageError(f"A case's name has 1 to {_NAME_CHARS} characters.")
    earlier = [stored.task(each) for each in stored.before(turn)]
    given, given_steps = next((event.split() for event in turn.own if isinstance(event, e.HistoryGiven)), ([], []))
    paths = [event.path for event in given if isinstance(event, e.HandoffRequested)]
    paths += [past.end.handoffs or [] for past in earlier]
    calls = filter(_is_the_worlds, [*given_calls(given_steps), *turn.calls()])
    usual = _expected(turn, feedback)
    # A mended agent may well make calls that the record lacks, and must still be able to pass.
    is_open = not turn.opening.definition.workflow and (_is_bad(feedback) or expect not in (None, usual))
    day = turn.opening.today or turn.opening.date
    return Case(
        name=label(name or "") or preview_of(turn.message) or turn.id,
        agent=agent,
        date=date.fromisoformat(day.rpartition(" ")[2]) if day else None,
        history=[*(HistoryTurn(role="system", content=note) for note in turn.callers_notes), *_history(given, earlier)],
        state=reduce(_changed, [*given, *(event for past in earlier for event in past.own)], {}),
        handoffs=paths[-1][1:] if paths else [],
        message=_with_steering(turn),
        tools=[*map(_answer_of, calls), *([_ANY_OTHER_CALL] if is_open else [])],
        extra_tools=_schemas(turn.callers_tools),
        expect=expect or usual,
    )


def with_changes(case: Case, turn: Recording, setup: Setup) -> Case:
    """Give a case the tools and the prompt that its session had added to a named agent, as `--dir` does."""
    changed, update = {*setup.ref.changes, *setup.unstored} if setup.ref.name else set(), dict[str, Any]()
    if "tools" in changed:
        update["extra_tools"] = _schemas(turn.tools())
    if "instructions" in changed and not setup.base.get("instructions"):
        added = turn.opening.definition.instructions.strip()
        update["history"] = [*([HistoryTurn(role="system", content=added)] if added else []), *case.history]
    return case.model_copy(update=update)


def _schemas(specs: Iterable[ToolSpec]) -> list[ToolSchema]:
    return [ToolSchema(name=spec.name, description=spec.description, parameters=spec.parameters) for spec in specs]


def _is_bad(feedback: Feedback | None) -> bool:
    return feedback is not None and feedback.rating == "bad"


def _expected(turn: Recording, feedback: Feedback | None) -> Expect:
    run = turn.run()
    if feedback and _is_bad(feedback):
        if note := feedback.note.strip():
            return Expect(rubric=[f"The answer gives no cause for this complaint about an earlier one: {note}"])
        return Expect(
            rubric=[f"The answer is better than this one, which the user rated bad: {run.text:.{_QUOTED_CHARS}}"]
        )
    if run.status != "done":
        return Expect()
    names = [call.name for call in turn.calls() if call.sub_agent is None and call.name not in (SLEEP, *SYSTEM_TOOLS)]
    calls = [ExpectedCall(name=name) for name in names]
    if any(call.result == HANDED_OVER for call in run.calls):  # the answer came with a later request
        return Expect(calls=calls)
    if not isinstance(run.output, str) or (turn.opening.definition.workflow and not run.replies):
        return Expect(calls=calls, output=run.output)
    return Expect(calls=calls, rubric=[f"The answer agrees in substance with this one: {run.text:.{_QUOTED_CHARS}}"])


def _is_the_worlds(call: RecordedCall) -> bool:
    return was_answered(call) and call.name not in (SLEEP, *SYSTEM_TOOLS) and not call.name.startswith("transfer_to_")


def _answer_of(call: RecordedCall) -> ToolAnswer:
    assert call.result is not None
    compared = COMPARED_ARGUMENTS.get(call.name, call.arguments)
    outcome: JsonObject = {"result": value_of(call.result) if call.result.is_json else text_of(call.result.content)}
    return ToolAnswer(
        name=call.name,
        arguments={key: value for key, value in call.arguments.items() if key in compared},
        **{"error": text_of(call.result.content)} if call.result.is_error else outcome,
        state=reduce(_changed, call.changes, {}),
        passages=[each.to_dict() for each in call.result.passages],
    )


def _changed(state: JsonObject, event: e.StoredEvent) -> JsonObject:
    if not isinstance(event, e.StateUpdated):
        return state
    return {key: value for key, value in (state | event.changes).items() if key not in event.removed}


def _with_steering(turn: Recording) -> Content:
    """A turn's message, with the corrections that were sent after it."""
    added = [text_of(event.content) for event in turn.own if isinstance(event, e.InputQueued)]
    if isinstance(turn.message, str):
        return "\n\n".join([turn.message, *added])
    return [*turn.message, *({"type": "text", "text": text} for text in added)]


def _history(given: Iterable[e.StoredEvent], earlier: Sequence[Recording]) -> list[HistoryTurn]:
    """The earlier turns. A summary that someone asked for takes the place of those before it."""
    turns = list(_turns_in(given))
    for past in earlier:
        if not past.is_compaction:
            turns += _turns_of(past)
        elif summary := next((event for event in past.own if isinstance(event, e.ContextCompacted)), None):
            turns = [
                HistoryTurn(role="user", content=summary_text(summary)),
                HistoryTurn(role="assistant", content=AFTER_SUMMARY),
            ]
    return turns


def _turns_of(turn: Recording) -> Iterator[HistoryTurn]:
    yield HistoryTurn(role="user", content=text_of(_with_steering(turn)))
    calls = [_answer_of(call) for call in turn.calls() if call.result and call.task_id == turn.id and not call.step]
    yield HistoryTurn(role="assistant", content=turn.run().text, calls=calls)


def _turns_in(given: Iterable[e.StoredEvent]) -> Iterator[HistoryTurn]:
    steps: list[e.StoredEvent] = []
    for event in given:
        steps.append(event)
        if isinstance(event, e.UserMessage | e.InputDelivered):
            yield HistoryTurn(role="user", content=text_of(event.content))
        elif isinstance(event, e.AssistantMessage) and not event.tool_calls:
            calls = [_answer_of(call) for call in given_calls(steps) if call.result]
            yield HistoryTurn(role="assistant", content=event.text, calls=calls)
            steps = []
