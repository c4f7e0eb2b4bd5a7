"""Runs a workflow to its end on the real engine, with scripted people and signals, and without waiting."""

import dataclasses
import inspect
import tempfile
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from retinue.core import events as e
from retinue.core.agent import Agent
from retinue.core.errors import UsageError
from retinue.core.ids import now
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model, ToolSpec
from retinue.core.types.sdk import Decision, Result
from retinue.session import Session
from retinue.tools.functions.function_tool import as_tool
from retinue.tools.schemas.schema_tool import SchemaTool
from retinue.workflows.definition import WorkflowFunction
from retinue.workflows.definition import workflow as as_workflow

if TYPE_CHECKING:  # a scripted model must load without the engine
    from retinue.runtime.sessions.supervisor import Supervisor


@dataclasses.dataclass(frozen=True)
class WorkflowRun:
    """What a workflow did under `run_workflow`."""

    result: Result
    steps: list[tuple[str, JsonObject]]
    """The name and the arguments of each call, in order. Those of sub-agents are left out."""
    waited: timedelta
    """How much time was skipped."""


async def run_workflow(
    workflow: Agent,
    message: Any = "Go",
    *,
    answers: Iterable[Any] = (),
    signals: Mapping[str, Any] | None = None,
    results: Mapping[str, Any] | None = None,
    approve: bool | Callable[[e.ToolWaiting], bool | Decision] = True,
    model: Model | None = None,
) -> WorkflowRun:
    """Run a workflow in a temporary database. Sleeps are skipped, and so is the wait for anything that has no script.

    `answers` answer its questions in order. `signals` are sent by name. `results` stand in for its tools and agents,
    by name: each is a value, an exception to raise, or a function of the step's arguments. `model` is the workflow's.
    A step with a `doubt` is failed, unless `approve` returns a `Decision` for it.
    """
    from retinue.app import Retinue

    agent = _with_stand_ins(workflow, results or {})
    with tempfile.TemporaryDirectory() as folder:
        config = {"data_dir": folder, "history_db_path": Path(folder, "test.db"), "drain_timeout": 0.01}
        async with Retinue(config) as app:
            session = await app.create_session(dataclasses.replace(agent, model=model or agent.model))
            manager = await app._engine.opened()
            driver = _Driver(session, await manager.load(session.id), list(answers), approve)
            manager.process.workflow_clock = driver.clock
            for name, value in (signals or {}).items():
                await session.signal(name, value)
            task = await session.start(message)
            await driver.drive(task.id)
            calls = [each for each in await task.steps() if isinstance(each, e.ToolStarted | e.ToolWaiting)]
            steps = {each.call_id: (each.name, each.arguments) for each in calls if each.task_id == task.id}
            return WorkflowRun(await task.result(), list(steps.values()), driver.skipped)


@dataclasses.dataclass
class _Driver:
    """Plays the people, and moves the clock on to the next deadline whenever nothing else can happen."""

    session: Session
    supervisor: "Supervisor"
    answers: list[Any]
    approve: bool | Callable[[e.ToolWaiting], bool | Decision]
    skipped: timedelta = timedelta()

    def clock(self) -> datetime:
        return now() + self.skipped

    async def drive(self, task_id: str) -> None:
        log, deadlines = self.supervisor.log, dict[str, datetime]()
        while task := log.tasks.get(task_id):
            if self.supervisor.fault:
                raise self.supervisor.fault
            if not task.is_blocked(now()):
                await log.changed()
                continue
            waiting = [request for member in task.family() for request in member.requests(now())]
            for request in waiting:
                deadlines.setdefault(request.call_id, request.expires_at + self.skipped)
            if not await self._answer_one(waiting):
                first = min(waiting, key=lambda request: deadlines[request.call_id])
                self.skipped = max(self.skipped, deadlines[first.call_id] - now())
                await self._expire(first)

    async def _answer_one(self, waiting: list[e.ToolWaiting]) -> bool:
        for request in waiting:
            if request.reason == "approval":
                given = self.approve(request) if callable(self.approve) else self.approve
                is_repeat = bool(request.doubt and request.step)
                answer = given if isinstance(given, Decision) else Decision(given and not is_repeat)
            elif request.reason == "input" and self.answers:
                answer = self.answers.pop(0)
            else:
                continue
            if not isinstance(answer, Decision):
                await self.session.answer(request.call_id, answer)
            elif answer.approve:
                await self.session.approve(request.call_id)
            else:
                await self.session.deny(request.call_id, answer.reason)
            return True
        return False

    async def _expire(self, request: e.ToolWaiting) -> None:
        from retinue.runtime.state.outcomes import resume_call

        task = self.supervisor.log.tasks[request.task_id]
        await self.supervisor.log.commit(
            lambda: resume_call(task, call) if (call := task.calls.get(request.call_id)) else []
        )


def _with_stand_ins(workflow: Agent, results: Mapping[str, Any]) -> Agent:
    if not (isinstance(workflow, Agent) and (workflow.workflow or workflow.pipeline)):
        raise UsageError(f"run_workflow takes a pipeline, or a function with @workflow, not {workflow!r:.80}.")
    definition = workflow.definition()
    agents = [
        _agent_stand_in(name, agent, results[name]) if name in results else agent
        for name, agent in zip(definition.agents, workflow.agents, strict=True)
    ]
    own = dict(zip(definition.tools, workflow.tools, strict=True))
    replaced = {name for name in results if name not in definition.agents}
    toolsets = {name.partition("__")[0] for name in replaced if "__" in name}
    if unknown := [name for name in replaced if name not in own and not any(map(name.startswith, _prefixes(own)))]:
        raise UsageError(f"results: the workflow has no tool or agent called {unknown[0]}.")
    tools = [tool for name, tool in own.items() if name not in replaced and name.partition("__")[0] not in toolsets]
    tools += [_tool_stand_in(name, own.get(name), results[name]) for name in replaced]
    return dataclasses.replace(workflow, tools=tools, agents=agents)


def _prefixes(names: Iterable[str]) -> list[str]:
    return [f"{name.partition('__')[0]}__" for name in names]


async def _outcome(result: Any, *args: Any, **arguments: Any) -> Any:
    if isinstance(result, BaseException):
        raise result
    value = result(*args, **arguments) if callable(result) else result
    return await value if inspect.isawaitable(value) else value


def _tool_stand_in(name: str, original: Any, result: Any) -> SchemaTool:
    spec = as_tool(original).spec if callable(original) else ToolSpec(name=name, parameters={"type": "object"})
    return SchemaTool(spec, lambda arguments, context: _outcome(result, **arguments))


def _agent_stand_in(name: str, original: Agent | str, result: Any) -> Agent:
    async def stand_in(flow: Any, message: str) -> Any:
        return await _outcome(result, message)

    agent = as_workflow(stand_in, name=name, output_type=getattr(original, "output_type", None))
    cast(WorkflowFunction, agent.workflow).stands_in_for = original
    return agent
