"""Runs a task's tool calls. A tool runs only after its `tool.started` is committed, and once for each such event."""

import asyncio
from collections.abc import Sequence
from typing import Any

from retinue.core import events as e
from retinue.core.ids import new_child_id, now
from retinue.runtime.loop.calls.admission import admit, must_preview_first, requires_preview, spec_of
from retinue.runtime.loop.calls.call_hooks import CallHooks
from retinue.runtime.loop.calls.call_order import wait_for_turn
from retinue.runtime.loop.calls.previews import preview_call
from retinue.runtime.loop.calls.tool_context import CallContext, SubAgentStart
from retinue.runtime.loop.run_context import RunContext
from retinue.runtime.state.call import Call
from retinue.runtime.state.doubts import forgotten
from retinue.runtime.state.outcomes import Events, end_call, end_children, refusal, result, resume_call, safely_cut_off
from retinue.runtime.state.task import TaskState
from retinue.tools.lost_replies import leaves_outcome_open
from retinue.tools.previews import digest, failure_in
from retinue.tools.results import content_of, describe_failure, exact_content_of

_CRASH = "the process running it ended"


class CallRunner:
    """Moves a task's open calls on: admits each, runs those that have started, and commits their results."""

    def __init__(self, run: RunContext) -> None:
        self.running: dict[str, asyncio.Task[None]] = {}
        self.failure: Exception | None = None
        """Why a result could not be recorded."""
        self._run = run
        self._task = run.task
        self._nested_values: dict[str, list[Any]] = {}
        self._checked: tuple[Call, int, str | None] | None = None
        """The call that was just previewed, the approval that this was for, and the preview."""
        self._invoked: set[str] = set()
        for call in self._task.calls.values():
            if call.started and call.started is call.unused_start:
                call.cut_off, call.unused_start = False, None

    def has_next(self) -> bool:
        calls = self._task.current_calls()
        is_due = any(self._needs_no_check(call) or call.can_resume(now()) for call in calls)
        return is_due or self._next_to_check() is not None

    async def advance(self) -> None:
        """Commit what comes next. A call that was approved with a preview starts only if that still holds."""
        run, task = self._run, self._task
        if call := self._next_to_check():
            approval = call.approved_as_of
            text = await preview_call(run.process, run.tools, task, call, call.arguments, run.state, run.log.user)
            self._checked = call, approval, text
        try:
            await run.commit(self._next_events)
        finally:
            self._checked = None

    def _is_bound_to_preview(self, call: Call) -> bool:
        """Whether its preview must be compared before it starts. Not for a client's tool, or a call that ran before."""
        if call.approved_preview is None or call.runs or call.cut_off:
            return False
        spec = spec_of(self._run, call)
        return spec is not None and not spec.client

    def _needs_check(self, call: Call) -> bool:
        return _needs_admission(call) and (self._is_bound_to_preview(call) or must_preview_first(self._run, call))

    def _needs_no_check(self, call: Call) -> bool:
        return _needs_admission(call) and not self._needs_check(call)

    def _next_to_check(self) -> Call | None:
        """The next call whose preview is to be checked. It waits for other writes, which may change the preview."""
        calls = self._task.current_calls()
        bound = next(filter(self._needs_check, calls), None)
        if bound is None or any(map(self._needs_no_check, calls)):
            return None
        writing = (call for call in calls if call.started and call.started.writes and not call.wait)
        return None if any(not self._task.children(call) for call in writing) else bound

    def _next_events(self) -> Events:
        """The events to commit next. Results come first and alone, since their doubts bear on what may start."""
        calls = self._task.current_calls()
        events = self._endings(calls) or [admit(self._run, call) for call in calls if self._needs_no_check(call)]
        if events or self._checked is None:
            return events
        call, approval, text = self._checked
        if call is not self._next_to_check() or call.approved_as_of != approval:
            return []
        if requires_preview(self._run, call) and (why := failure_in(text)):
            return [refusal(self._task, call, why)]
        return [admit(self._run, call, preview_changed=call.approved_preview not in (None, digest(text)))]

    def _endings(self, calls: list[Call]) -> Events:
        events: Events = []
        for call in calls:
            if not call.cut_off:
                if call.can_resume(now()):
                    events += resume_call(self._task, call)
            elif call.parent_id is None:
                has_tool = self._run.tools.find(call.name) is not None
                runs_again = has_tool and call.may_run_again and call.uncommitted_result is None
                events += (end_children if runs_again else end_call)(self._task, call, _CRASH)
        return events

    async def run_lone_step(self) -> bool:
        """Run a workflow's only open step without an asyncio task of its own. False if there is no such step.

        Its function has no context, so it can't make calls, and nothing else can happen in the task meanwhile.
        """
        if len(self._task.calls) != 1:
            return False
        [call] = self._task.calls.values()
        is_due = call.step and call.is_at_work and not call.wait and call.id not in self.running
        if not is_due or getattr(self._run.tools.find(call.name), "takes_context", True):
            return False
        if self._run.budgets.seconds_left() is not None:  # its timeout would cancel the tool, and not end the run
            return False
        await self._run_call(call)
        return True

    def launch_started(self) -> None:
        """Run what the log says has started, and cancel what it says is no longer ours to run."""
        due = {call.id: call for call in self._task.calls.values() if call.started and not (call.wait or call.cut_off)}
        for call_id in self.running.keys() - due.keys():
            self.running.pop(call_id).cancel()
        for call in due.values():
            if call.id not in self.running:
                self.running[call.id] = asyncio.create_task(self._run_call(call))

    async def wind_down(self) -> None:
        """Let the running tools end, once nothing can be stored. The next run takes up calls that never began."""
        for call in self._task.calls.values():
            if call.is_at_work and not (call.wait or call.parent_id or call.id in self._invoked):
                call.unused_start = call.started
                if held_back := self.running.get(call.id):
                    held_back.cancel()
        if self.running:  # their results stay in memory for when the database is back
            await asyncio.wait(self.running.values())

    async def _run_call(self, call: Call) -> None:
        try:
            await wait_for_turn(self._run, call)
            if not self._run.may_act():  # the node may have been frozen or cut off since it recorded the start
                await self._run.wait_for_lease()
            self._invoked.add(call.id)
            outcome = await self._invoke(call)
            await self._run.commit(lambda: self._events_of(call, outcome) if call.id in self._task.calls else [])
        except Exception as error:
            self.failure = error
            self._run.log.wake()

    async def _invoke(self, call: Call) -> SubAgentStart | str:
        """Run the tool, and put its result on the call. Returns a sub-agent to start, or why a result is missing."""
        run, mask = self._run, self._run.process.mask
        spec, tool = spec_of(run, call), run.tools.find(call.name)
        assert tool is not None
        seconds = (spec or tool.spec).timeout or run.process.settings.tool_timeout
        timeout = asyncio.timeout(seconds)
        context = CallContext(run, call, self._nested_values, timeout)
        try:
            async with timeout:
                value = await tool.run(call.arguments, context)
        except asyncio.CancelledError:
            if (me := asyncio.current_task()) and me.cancelling():
                raise
            return "it was cancelled from within"
        except (Exception, SystemExit) as error:
            if timeout.expired():
                return self._cut_off(call, f"it timed out after {seconds:g} seconds", TimeoutError)
            if leaves_outcome_open(error):
                return self._cut_off(call, mask(describe_failure(error)), type(error))
            failed = refusal(self._task, call, content_of(describe_failure(error), mask), type(error))
            await self._keep(call, [failed, *_doubts_for_retry(self._task, call, call.unsafe_calls)])
        else:
            if isinstance(value, SubAgentStart):
                return value
            await self._keep(call, self._result_of(call, value, context.passages), context.effects)
            self._nested_values.get(call.id, []).append(value)
        return "the tool that called it has returned"

    async def _keep(self, call: Call, ending: Events, effects: Sequence[e.StoredEvent] = ()) -> None:
        """Put a tool's result on its call, once the hooks have seen it. `ending` starts with that result."""
        hooks, (outcome, *rest) = CallHooks(self._run.agent, self._run.log, self._task), ending
        if hooks.applies("after_tool", call):
            assert isinstance(outcome, e.ToolResult) and call.started is not None
            writes = call.started.writes
            # A stop may come meanwhile, and must neither lose the fact that it ran nor show what it gave.
            call.uncommitted_result = [*effects, *hooks.withheld(call, "its hooks were cut off.", writes=writes)]
            ending = [*await hooks.after(call, outcome, writes=writes), *rest]
        call.uncommitted_result = [*effects, *ending]

    def _cut_off(self, call: Call, why: str, kind: type[BaseException]) -> str:
        """Return `why`. A step that is safe to repeat fails with the class of the exception too."""
        if call.step and call.may_run_again:
            call.uncommitted_result = [safely_cut_off(self._task, call, why, kind)]
        return why

    def _result_of(self, call: Call, value: Any, passages: list[e.Citation]) -> Events:
        task, mask = self._task, self._run.process.mask
        if not call.step:
            return [result(task, call, content_of(value, mask), passages=passages)]
        try:
            content, is_json = exact_content_of(value, mask)
        except ValueError as error:
            why = mask(f"{call.name} has run, but its value can't be stored: {error}.")
            assert call.started is not None
            return [result(task, call, why, is_error=True), *_doubts_for_retry(task, call, [call.started])]
        return [result(task, call, content, is_json=is_json, passages=passages)]

    def _events_of(self, call: Call, outcome: SubAgentStart | str) -> Events:
        if isinstance(outcome, str):
            return end_call(self._task, call, outcome)
        child: dict[str, Any] = {"session_id": outcome.session_id, "task_id": new_child_id(self._task.id)}
        opening = e.TaskStarted(**child, **outcome.pinned, follows=outcome.follows, parent_call_id=call.id)
        given = [e.HistoryGiven(**child, events=outcome.history)] if outcome.history else []
        return [opening, e.UserMessage(**child, content=outcome.message), *given]


def _doubts_for_retry(task: TaskState, call: Call, done: list[e.ToolStarted]) -> Events:
    """Doubt the writes of a step that has failed after making them, since a retry would make them again."""
    return [forgotten(write, task.id, has_ended=True) for write in done if write.writes] if call.step else []


def _needs_admission(call: Call) -> bool:
    return call.cut_off or not (call.started or call.wait)
