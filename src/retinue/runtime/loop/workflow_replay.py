"""Replays a workflow's code against its record: to go on with a run, and to find out whether a retry can."""

import asyncio
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from typing import Any

from retinue.core import events as e
from retinue.core.content import text_of
from retinue.core.errors import StepFailed, UsageError
from retinue.core.ids import now
from retinue.core.messages import AssistantTurn, UserTurn
from retinue.core.pagination import batches
from retinue.runtime.agent.bound_agent import BoundAgent, TaskTools
from retinue.runtime.context.history import past_of
from retinue.runtime.context.task_chain import TaskChain
from retinue.runtime.process import ProcessState
from retinue.runtime.state.log import Log
from retinue.runtime.state.task import TaskState
from retinue.runtime.state.transcript import Past, merged_state
from retinue.store.reads import queries
from retinue.workflows.available import AvailableTools
from retinue.workflows.execution import Execution, without_retried_steps
from retinue.workflows.flow import CheckedFlow, Flow
from retinue.workflows.values import storable

_EVENTS_AT_ONCE = 500
_FAULTS_IN_CODE = (ArithmeticError, AttributeError, ImportError, LookupError, NameError, TypeError, UsageError)


class InvalidInput(Exception):
    """The message doesn't fit the workflow's type."""


@dataclass(frozen=True, slots=True)
class Replayer:
    """Runs one agent's code against records of one session. It takes no step, and commits nothing."""

    log: Log
    process: ProcessState
    agent: BoundAgent
    tools: TaskTools
    caller: TaskState | None = None
    """The task that it works for, if it is a sub-agent."""

    async def record_of(self, task_ids: list[str], to_seq: int) -> list[e.StoredEvent]:
        return await self.log.store.read(queries.own_events, self.log.root_id, task_ids, to_seq)

    async def replay(self, events: list[e.StoredEvent], past: Past | None = None) -> Execution:
        """Bring the code to the end of a record. `past` is what its first task inherited, if that is at hand."""
        code, sub_agents = self.agent.workflow, self.agent.sub_agents
        opening = next(event for event in events if isinstance(event, e.TaskStarted))
        message = next(event for event in events if isinstance(event, e.UserMessage))
        past = past or await self._past_of(opening)
        execution = Execution(code, opening.time or now())
        agents = {name: each.agent for name, each in sub_agents.items()}
        state = deepcopy(merged_state(opening.definition.state, past.state))
        pipelines = [name for name, each in sub_agents.items() if each.is_pipeline]
        available = AvailableTools(self.tools.shown, agents, pipelines, [*map(self.process.mask, self.tools.problems)])
        history, clock = list(_texts_of(past)), self.process.workflow_clock
        is_sub_agent = self.caller is not None
        flow = CheckedFlow(execution, agents, clock, state, history, available, is_sub_agent, self.tools.by_name)
        execution.start(_main(code, execution, flow, text_of(message.content)))
        events = without_retried_steps(events, execution)
        try:
            execution.look_ahead(events)
            for some in batches(events, _EVENTS_AT_ONCE):
                execution.replay(some)
                await asyncio.sleep(0)  # a long record must not hold other sessions up
        except BaseException:
            execution.close()
            raise
        return execution

    async def _past_of(self, opening: e.TaskStarted) -> Past:
        if self.caller and opening.follows:
            turns = await (await TaskChain.of(self.log)).turns_of(self.caller, opening.agent, opening.seq)
            return reduce(lambda past, turn: turn.extend(past), turns.values(), Past())
        return await past_of(self.log, opening.follows, opening.beside)

    async def began_with(self, task_id: str, message: str) -> bool:
        """Whether a task was this agent's, with this message and state. Mended code may ask for another."""
        first_seq, _ = await self.log.store.read(queries.task_span, self.log.root_id, task_id)
        opening, sent = await self.record_of([task_id], first_seq + 1)
        assert isinstance(opening, e.TaskStarted) and isinstance(sent, e.UserMessage)
        own = self.agent.definition
        return (opening.agent, opening.definition.state, sent.content) == (own.name, own.state, message)

    async def continued_by_retry(self, task_id: str) -> list[str]:
        """The tasks whose finished steps a retry of this one keeps. Empty if it has to start over to get anywhere."""
        earlier, end = await self.log.store.read(queries.workflow_run, self.log.root_id, task_id)
        if self.agent.workflow is None or end is None or end.retry_steps is None:
            return []
        events = await self.record_of(task_ids := [*earlier, task_id], end.seq)
        is_mismatch, error = await self._outcome(events)
        if is_mismatch:
            # If the code matches with the failed steps left in, it is unchanged, and later steps depend on them.
            last_step = max((event.seq for event in events if isinstance(event, e.CallEvent)), default=end.seq)
            has_changed, _ = await self._outcome([event for event in events if event.seq <= last_step])
            return task_ids if has_changed else []
        # Code that is still to be mended must not cost the run its steps.
        is_to_be_mended = isinstance(error, _FAULTS_IN_CODE) and not isinstance(error, StepFailed)
        return task_ids if error is None or is_to_be_mended else []

    async def _outcome(self, events: list[e.StoredEvent]) -> tuple[bool, BaseException | None]:
        """Whether the code disagrees with a record, and what it raises by the record's end."""
        execution = await self.replay(events)
        outcome = execution.mismatch is not None, execution.error
        execution.close()
        return outcome


async def _main(code: Any, execution: Execution, flow: Flow, message: str) -> tuple[Any, e.StateUpdated]:
    """Run a workflow's function. Returns its result as JSON, and what it has changed in the state."""
    try:
        given = code.read(message, execution.value)
    except ValueError as error:
        raise InvalidInput(str(error).replace("the answer", "it")) from None
    before = deepcopy(flow.state)
    output = storable({"output": await code(flow, given)}, "The workflow's result")["output"]
    state = storable(flow.state, "flow.state")
    changes = {key: value for key, value in state.items() if key not in before or before[key] != value}
    return output, e.StateUpdated(changes=changes, removed=[key for key in before if key not in state])


def _texts_of(past: Past) -> Iterator[dict[str, str]]:
    for turn in past.messages:
        if isinstance(turn, UserTurn):
            yield {"role": "user", "content": text_of(turn.content)}
        elif isinstance(turn, AssistantTurn) and turn.text:
            yield {"role": "assistant", "content": turn.text}
