"""A caller's answers to a session's waiting calls: approvals, questions, signals and client tools."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core import limits
from retinue.core.errors import Conflict, NotBound, NotFound, PreviewChanged, ToolError, UsageError, suggest
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject, check_arguments, to_text
from retinue.core.types.api import Claim
from retinue.core.types.sdk import Decision
from retinue.runtime.agent.bound_agent import BoundAgent, TaskTools
from retinue.runtime.loop.calls import previews
from retinue.runtime.loop.calls.call_hooks import CallHooks
from retinue.runtime.loop.preparation import bound_agent_of
from retinue.runtime.loop.task_tools import tools_for
from retinue.runtime.process import ProcessState
from retinue.runtime.sessions import decisions
from retinue.runtime.sessions.policy import Policy, RequestContext
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.state import outcomes
from retinue.runtime.state.call import Call
from retinue.runtime.state.drafts import Draft
from retinue.runtime.state.grants import revocations
from retinue.runtime.state.log import Decide
from retinue.runtime.state.task import TaskState
from retinue.store.reads import queries
from retinue.tools.previews import digest
from retinue.tools.results import content_of
from retinue.tools.waits import checked_signal_name
from retinue.workflows.values import storable


class LocalCalls:
    """The calls of a session that runs in this process. `decisions` makes the events, and this commits them."""

    def __init__(self, supervisor: Supervisor, process: ProcessState, policy: Policy, context: RequestContext) -> None:
        self._supervisor = supervisor
        self._log = supervisor.log
        self._process = process
        self._policy = policy
        self._context = context

    @property
    def caller(self) -> str:
        """The name that the log records for what this caller does."""
        return self._context.user or decisions.local_user()

    async def decide(self, call_id: str, decision: Decision) -> None:
        def check_caller(call: Call) -> None:
            if call.request:  # without one it isn't waiting, which the decision itself then says
                self._policy.check_decision(call.request, decision)

        async def prepare(task: TaskState, call: Call) -> Decide:
            check_caller(call)
            is_approval = decisions.still_waiting(task, call).reason == "approval" and decision.approve
            shown = (digest(decision.preview) or self._last_shown(call)) if is_approval else None
            # What can't be checked here, for want of the tool, is checked before the call runs.
            tools = await self._tools_of(task, call) if shown or decision.arguments is not None else None
            tool = tools.find(call.name) if tools else None
            if is_approval and decision.arguments not in (None, call.arguments):
                await self._check_edit(task, call, decisions.edited(decision.arguments, tool))
            if shown and tools and tool and not tool.spec.client:
                text = await self._preview(tools, task, call, decision.arguments)
                decisions.still_waiting(task, call)
                shown = previews.check_unchanged(shown, text, is_edited=decision.arguments is not None)

            def checked() -> Sequence[e.StoredEvent]:
                check_caller(call)
                return decisions.decide(self._log, task, call, decision, tool, shown)

            return checked

        await self._answer(call_id, "decide", prepare)

    async def _check_edit(self, task: TaskState, call: Call, arguments: JsonObject) -> None:
        """Show the hooks an approver's arguments. If they change them, the call asks again with theirs."""
        hooks = await self._hooks_of(task)
        if hooks is None or (changed := await hooks.arguments_for(call, arguments)) is None:
            return

        def ask_again() -> Sequence[e.StoredEvent]:
            request = replace(decisions.still_waiting(task, call), arguments=changed, preview_changed=True)
            return [e.ToolChanged(task_id=task.id, **call.identity, arguments=changed, original=arguments), request]

        await self._log.commit(ask_again)
        raise PreviewChanged("A hook has changed your arguments. The call is still waiting, with the hook's.")

    async def _hooks_of(self, task: TaskState) -> CallHooks | None:
        """A task's tool hooks, or None if it has no hooks. Raises `NotBound` if this process doesn't have them."""
        if not task.definition.hooks:
            return None
        return CallHooks(await self._agent_with_hooks(task), self._log, task)

    async def _agent_with_hooks(self, task: TaskState) -> BoundAgent:
        if (root_agent := self._supervisor.agent_of(task.id)) is None:
            raise NotBound(
                f"The hooks of {task.definition.name} must see this, so it can only be sent where the task runs."
            )
        return await bound_agent_of(task, root_agent)

    async def preview(self, call_id: str, arguments: JsonObject | None) -> str | None:
        task, call = await self.find(call_id)
        if call.request is None or (tools := await self._tools_of(task, call)) is None:
            return None
        text = await self._preview(tools, task, call, arguments)
        await self._record_shown(task, call, text)
        return text

    async def report_preview(self, call_id: str, text: str) -> None:
        """Record the preview that a client has shown of one of its own tools."""
        await self._record_shown(*await self.find(call_id), text)

    async def _record_shown(self, task: TaskState, call: Call, text: str | None) -> None:
        if shown := digest(text):
            await self._log.commit(lambda: decisions.previewed(task, call, shown, self.caller))

    def _last_shown(self, call: Call) -> str | None:
        """The digest of the last preview that the caller saw."""
        user = self._context.user
        return call.shown.get(user) if user else next(reversed(call.shown.values()), None)

    async def _tools_of(self, task: TaskState, call: Call) -> TaskTools | None:
        """The tools that a call is looked up in. None if the session was only opened to look."""
        if (root_agent := self._supervisor.agent_of(task.id)) is None:
            return None
        agent = await bound_agent_of(task, root_agent)
        tools = await tools_for(agent)
        if tools.find(call.name) is None:  # a skill may have added its toolset
            past = await self._supervisor.history.before(task)
            await agent.extend(tools, dict.fromkeys([*past.toolsets, *task.transcript.toolsets]))
        if tools.find(call.name) is None and call.parent_id:  # a tool may call one that its agent doesn't have
            with suppress(ToolError):
                await agent.reach(tools, call.name)
        return tools

    async def _preview(self, tools: TaskTools, task: TaskState, call: Call, edited: JsonObject | None) -> str | None:
        arguments = call.arguments if edited is None else decisions.edited(edited, tools.find(call.name))
        state = task.state_after(await self._supervisor.history.before(task))
        showing = previews.preview_call(self._process, tools, task, call, arguments, state, self._log.user)
        return await asyncio.create_task(showing, context=self._supervisor.variables_of(task.id))

    async def grants(self) -> list[e.ToolGranted]:
        await self._log.refresh()
        return list(self._log.grants)

    async def revoke(self, name: str, seq: int | None) -> None:
        def decide() -> Sequence[e.StoredEvent]:
            chosen = [grant for grant in self._log.grants if grant.name == name and seq in (None, grant.seq)]
            if not chosen:
                hint = suggest(name, {grant.name for grant in self._log.grants} - {name})
                raise NotFound(f"Session {self._log.root_id} has no such grant for {name!r:.100}.{hint}")
            return revocations(chosen, self.caller)

        await self._log.refresh()
        await self._log.commit(decide)

    async def claim(self, call_id: str, timeout: float | None = None) -> None:
        """Commit a client tool's start. `timeout` is the seconds that the client needs, if the tool names none."""

        async def prepare(task: TaskState, call: Call) -> Decide:
            return lambda: decisions.claim(task, call, self._process.settings.tool_timeout, timeout)

        await self._answer(call_id, "claim", prepare)

    async def context_of(self, call_id: str) -> Claim:
        """What a client needs to run a call that it has claimed. Raises `Conflict` if the call has ended since."""
        task, call = await self.find(call_id)
        state = task.state_after(await self._supervisor.history.before(task))
        return Claim(user=self._log.user, model=task.model, state=state, preview_digest=call.approved_preview)

    async def report(self, call_id: str, text: str, offset: int | None = None) -> int:
        """Stream a claimed call's progress, and return the offset to go on from.

        With the `offset` at which `text` starts, only what is new is added, and nothing if that would leave a gap.
        """
        task, call = await self.find(call_id)
        if not decisions.is_claimed(task, call):
            raise Conflict(f"Call {call_id} has not been claimed by a client.")
        progress = self._log.progress.setdefault(call_id, Draft(call.runs, self._log.announce))
        if offset is not None:
            text = text[progress.reported - offset :] if offset <= progress.reported else ""
        progress.reported += len(text)
        progress.add(self._process.mask(text)[: limits.PROGRESS_CHARS - progress.length])
        return progress.reported

    async def add_parts(self, call_id: str, parts: Sequence[JsonObject]) -> None:
        """Store pieces of a client tool's result, and give the client its time afresh. `submit` ends the call."""

        async def prepare(task: TaskState, call: Call) -> Decide:
            texts = [self._process.mask(to_text(part)) for part in parts]
            return lambda: decisions.add_parts(task, call, texts, self._process.settings.tool_timeout)

        await self._answer(call_id, "part", prepare)

    async def submit(self, call_id: str, result: Any, is_error: bool, state: JsonObject | None = None) -> None:
        async def prepare(task: TaskState, call: Call) -> Decide:
            if call.request and call.request.question:
                return self._prepare_answer(task, call, await self._as_input(task, result), is_error)
            outcome = outcomes.result(task, call, content_of(result, self._process.mask), is_error=is_error)
            outcome = replace(outcome, is_json=isinstance(outcome.content, str) and not isinstance(result, str | None))
            try:
                changes = state and deepcopy(check_arguments(state))
            except ValueError as error:
                raise UsageError(f"The state can't take these changes: {error}.") from None
            ending: Sequence[e.StoredEvent] = [outcome]
            is_clients = call.name in task.tools and task.tools[call.name].client
            if is_clients and (hooks := await self._hooks_of(task)):
                ending = await hooks.after(call, outcome, writes=task.tools[call.name].writes)
            changes = None if is_error else changes
            return lambda: decisions.submit(task, call, ending, changes, self._process.settings.tool_timeout)

        await self._answer(call_id, "submit", prepare)

    async def _as_input(self, task: TaskState, answer: Any) -> Any:
        """An answer in words as the `input` hooks leave it."""
        if not (isinstance(answer, str) and task.root.definition.hooks):
            return answer
        agent = await self._agent_with_hooks(task.root)
        return await agent.hooks.apply(answer, agent.hook_context("input", self._log, task_id=task.id))

    def _prepare_answer(self, task: TaskState, call: Call, result: Any, is_error: bool) -> Decide:
        if is_error:
            raise UsageError("A question takes no error as its answer. Deny it instead.")
        value = storable({"value": result}, "The answer")["value"]

        def checked() -> Sequence[e.StoredEvent]:
            self._policy.check_decision(decisions.still_waiting(task, call), Decision(True))
            return decisions.answer(self._log, task, call, value, self.caller)

        return checked

    async def signal(self, name: str, value: Any, key: str | None = None) -> None:
        """Send a signal. One that is sent again with its idempotency key changes nothing."""
        log, key = self._log, key or self._context.key
        name, value = checked_signal_name(name), storable({"value": value}, "The signal's value")["value"]
        receipt = key and keyed_id("signal", name, key)
        checked_at = -1

        def decide() -> Sequence[e.StoredEvent]:
            # A copy of this request may have been committed since its key was looked up.
            return decisions.signal(log, name, value, self.caller) if not key or log.seq == checked_at else []

        await log.refresh()
        while True:
            checked_at = log.seq
            if await log.has_receipt(receipt) or await log.commit(decide, receipt):
                break
        self._supervisor.retry()

    async def abandon(self, call_id: str, why: str) -> None:
        """End a claimed call as one that was cut off."""

        async def prepare(task: TaskState, call: Call) -> Decide:
            return lambda: decisions.abandon(task, call, self._process.mask(why))

        await self._answer(call_id, "submit", prepare)

    async def _answer(self, call_id: str, verb: str, prepare: Callable[[TaskState, Call], Awaitable[Decide]]) -> None:
        """Commit an answer. A request that is sent again with its key succeeds, and changes nothing."""
        log, receipt = self._log, self._context.key and keyed_id(verb, call_id, self._context.key)
        try:
            await log.commit(await prepare(*await self.find(call_id)), receipt)
        except Conflict as conflict:
            if await log.has_receipt(receipt):
                return
            if verb in ("decide", "submit") and type(conflict) is Conflict and (told := await self._decided(call_id)):
                raise Conflict(told) from None
            raise

    async def _decided(self, call_id: str) -> str | None:
        """Say who has decided a call, unless it has waited for something else since."""
        match await self._log.store.read(queries.last_decision, self._log.root_id, call_id):
            case e.ToolApproved(by=by):
                return f"{by} has already approved this call."
            case e.ToolDenied(by=by, reason=reason):
                return f"{by} has already denied this call{f': {reason}' if reason else '.'}"
            case e.ToolAnswered(by=by):
                return f"{by} has already answered this."
        return None

    async def find(self, call_id: str) -> tuple[TaskState, Call]:
        """An open call and its task. Raises `Conflict` if the call already has its result."""
        log = self._log
        await log.refresh()
        self._supervisor.retry()
        for task in log.tasks.values():
            if call_id in task.calls:
                return task, task.calls[call_id]
        if await log.store.read(queries.call_status, log.root_id, call_id):
            raise Conflict(f"Call {call_id} is not waiting: it already has its result.")
        raise NotFound(f"Session {log.root_id} has no call {call_id!r:.100}.")
