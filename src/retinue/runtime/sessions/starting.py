"""Starting a session's tasks. A request with an idempotency key starts one at most."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.content import Content, compaction_request, text_of
from retinue.core.errors import Conflict, Forbidden, TooMany, UsageError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.types.api import OWNER
from retinue.core.types.sdk import IfBusy
from retinue.models.by_hand import BY_HAND
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.loop.task_tools import pinned_fields
from retinue.runtime.sessions import inputs
from retinue.runtime.sessions.manager import SessionManager
from retinue.runtime.sessions.policy import Policy, RequestContext
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.state.outcomes import Events
from retinue.runtime.state.task import TaskState
from retinue.store.reads import queries

Opening = Callable[[dict[str, Any]], Events]
"""Makes a task's first events from the fields that it pins, which include its `task_id`."""


class TaskStarter:
    """Turns one caller's messages into tasks."""

    def __init__(
        self,
        manager: SessionManager,
        supervisor: Supervisor,
        policy: Policy,
        context: RequestContext,
        current_agent: Callable[[], Awaitable[BoundAgent]],
    ) -> None:
        self._id = supervisor.log.root_id
        self._log = supervisor.log
        self._manager = manager
        self._store = manager.store
        self._supervisor = supervisor
        self._policy = policy
        self._context = context
        self._current_agent = current_agent

    async def start(
        self, content: Content, if_busy: IfBusy, key: str | None = None, overrides: JsonObject | None = None
    ) -> str:
        """Commit a message, and return its task's id. `overrides` replace fields of the agent for this task alone."""
        content, key = await self.with_files(content), key or self._context.key
        if repeated := await self.started_with(key, content):
            return repeated
        if if_busy == "steer" or (if_busy == "reject" and self._log.tasks):
            await self._log.refresh()
        agent = await self.agent_for_new_task()
        content = await self.as_input(agent, content, self._log.head)
        if if_busy == "steer" and (steered := await self._steer(content, key)):
            return steered
        if overrides and agent.resources.is_model_fixed and overrides.keys() - {"instructions"}:
            raise Forbidden(f"Only its author can change the model of the workflow {agent.definition.name}.")
        return await self.commit_task(agent, partial(self._opening, content, if_busy), key, overrides)

    def _opening(self, content: Content, if_busy: IfBusy, pinned: dict[str, Any]) -> Events:
        busy, follows = [task.id for task in self._log.root_tasks()], self._log.head
        if busy and if_busy == "reject":
            raise Conflict(f"Session {self._id} is busy with task {busy[0]}.")
        if busy and if_busy != "parallel":
            return [e.TaskQueued(**pinned, follows=follows, content=content)]
        message = e.UserMessage(task_id=pinned["task_id"], content=content)
        return [e.TaskStarted(**pinned, follows=follows, beside=busy), message]

    async def compact(self, focus: str) -> str:
        """Commit a task that summarises the conversation once the earlier ones have ended, and return its id."""
        key = self._context.key
        if repeated := await self.started_with(key, None):
            return repeated
        agent = await self.agent_for_new_task()
        await self._log.refresh()
        if agent.workflow or agent.definition.model == BY_HAND or agent.definition.state_mode == "reply":
            raise UsageError(f"{agent.definition.name} sends no conversation to a model, so there is none to compact.")
        if self._log.head is None:
            raise UsageError("The session has no message yet.")
        focus = focus and text_of(await self.as_input(agent, focus, self._log.head))
        return await self.commit_task(agent, partial(self._opening, compaction_request(focus), "queue"), key)

    async def _steer(self, content: Content, key: str | None) -> str | None:
        """Add a message to the running task, and return that task's id. None if there is no task to steer."""
        log, input_id = self._log, keyed_id("input", self._id, key)
        target: TaskState | None = None
        checked_at = -1

        def decide() -> Events:
            nonlocal target
            target = inputs.task_to_steer(log)
            # A copy of this request may have been committed since its key was looked up.
            is_checked = not key or log.seq == checked_at
            return inputs.queued_input(target, input_id, content) if target and is_checked else []

        while True:
            checked_at = log.seq
            if repeated := await self.started_with(key, None):
                return repeated
            if await log.commit(decide, key and input_id):
                self._supervisor.retry()
            elif target:
                continue
            return target.id if target else None

    async def start_with(
        self,
        given: Sequence[e.StoredEvent],
        opening: Callable[[Sequence[e.StoredEvent], dict[str, Any]], Events],
        checked: Collection[int] = (),
    ) -> str:
        """Commit a task whose first events the caller makes from a history that it has `given`, and return its id.

        `checked` has the places in it of the events that have passed the hooks before.
        """
        key = self._context.key
        if repeated := await self.started_with(key, None):
            return repeated
        agent = await self.agent_for_new_task()
        return await self.commit_task(
            agent, partial(opening, await inputs.checked_history(agent, self._log, given, checked)), key
        )

    async def agent_for_new_task(self) -> BoundAgent:
        """The session's agent, if its user may still spend on it."""
        agent = await self._current_agent()
        await agent.resources.check_cap(agent.definition.model or "")
        return agent

    async def as_input(self, agent: BoundAgent, content: Content, follows: str | None) -> Content:
        """A person's message as the `input` hooks leave it."""
        path = (await self._supervisor.history.after(follows)).handoffs if agent.handoffs else None
        return await inputs.checked_message(await inputs.in_charge(agent, path, self._id), self._log, content)

    async def with_files(self, content: Content) -> Content:
        """Put the text of each upload that a message names into it, and attach the upload to the session."""
        if isinstance(content, str) or all(part["type"] != "file" for part in content):
            return content
        files = self._manager.process.files
        expanded = await files.expand(content, self._log.user or OWNER)
        await files.attach(self._id, (part["file_id"] for part in expanded if "file_id" in part))
        return expanded

    async def started_with(self, key: str | None, content: Content | None) -> str | None:
        """The task that an earlier request with this idempotency key began, if any."""
        if key is None or self._log.seq == 0:
            return None
        task_id = keyed_id("task", self._id, key)
        found = await self._store.read(queries.message_with_key, self._id, task_id, keyed_id("input", self._id, key))
        if found is None:
            return None
        task_id, earlier = found
        if content is not None and content != earlier:
            stored = await self.as_input(await self._current_agent(), content, self._log.head)
            if stored != earlier:
                raise UsageError("This Idempotency-Key has already been used for another message.")
        return task_id

    async def commit_task(
        self, agent: BoundAgent, opening: Opening, key: str | None, overrides: JsonObject | None = None
    ) -> str:
        """Pin the agent, commit a task's first events, and return its id."""
        task_id = keyed_id("task", self._id, key)
        pinned = await pinned_fields(agent, self._log)
        pinned |= {"task_id": task_id, "origin": self._context.origin, "setup": agent.setup_id}
        if overrides and agent.make_instructions and "instructions" in overrides:  # their caller can't know these
            overrides = overrides | {
                "instructions": f"{pinned['definition'].instructions}\n\n{overrides['instructions']}"
            }
        if overrides and agent.workflow:
            pinned["definition"] = replace(pinned["definition"], **overrides)
        elif overrides:
            model = await agent.find_model(overrides.get("model") or agent.definition.model or "")
            pinned["definition"] = replace(pinned["definition"], **overrides | {"model": model.name})
        user, most = self._log.user or OWNER, self._policy.most_tasks
        if most and self._manager.cache.unfinished[user] >= most:  # nothing is awaited until the task is counted
            raise TooMany(f"{user} has {most:,} unfinished tasks, which is the limit (server.tasks_per_user).")
        with self._supervisor.starting(task_id, agent):
            await self._log.commit(lambda: [] if key and self._log.has_seen(task_id) else opening(pinned))
        self._supervisor.retry()
        return task_id
