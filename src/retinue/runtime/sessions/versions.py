"""The versions of a conversation: an edit or a retry makes one, a switch goes to one, and a search finds one."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core.content import Content
from retinue.core.errors import Conflict, UsageError
from retinue.core.ids import keyed_id, new_id
from retinue.core.types.api import Match
from retinue.runtime.context.task_chain import TaskChain
from retinue.runtime.loop.task_tools import tools_for
from retinue.runtime.loop.workflow_replay import Replayer
from retinue.runtime.process import ProcessState
from retinue.runtime.sessions.starting import TaskStarter
from retinue.runtime.sessions.supervisor import Supervisor
from retinue.runtime.state.log import Log
from retinue.runtime.state.outcomes import Events
from retinue.store.reads import matches, queries


async def redo(
    starter: TaskStarter,
    supervisor: Supervisor,
    process: ProcessState,
    task_id: str | None,
    content: Content | None,
    key: str | None,
) -> str:
    """Start a task in place of an earlier one, with its message again or with another.

    A workflow that failed or was stopped is continued instead: the new task follows it, and keeps its steps.
    """
    log, is_retry = supervisor.log, content is None
    content = None if content is None else await starter.with_files(content)
    if repeated := await starter.started_with(key, content):
        return repeated
    agent = await starter.agent_for_new_task()
    chain = await TaskChain.since(log, task_id)
    if chain.head is None:
        raise UsageError("The session has no message yet.")
    replaced = chain.task(task_id or chain.head)
    content = content and await starter.as_input(agent, content, replaced.follows)
    await log.refresh()
    resent = keyed_id("task", log.root_id, key)  # the same request, sent again, may be ahead of this one
    await supervisor.stop([task.id for task in log.root_tasks() if task.id != resent])
    content = content or await log.store.read(queries.message_of, log.root_id, replaced.id) or ""
    # A correction belongs to its message. Without it, a retry would do what the user had called off.
    steered = await log.store.read(queries.inputs_of, log.root_id, replaced.first_seq) if is_retry else []
    steered = [replace(each, input_id=new_id("input")) for each in steered if each.task_id == replaced.id]
    continues: list[str] = []
    if is_retry and agent.workflow and replaced.id == chain.head:
        replayer = Replayer(log, process, agent, await tools_for(agent))
        continues = await replayer.continued_by_retry(replaced.id)
    continued, _ = await log.store.read(queries.workflow_run, log.root_id, replaced.id)
    if continued and not continues:  # a workflow starts over, in the place of its first try
        head, chain = chain.head, await TaskChain.since(log, continued[0])
        if chain.head != head:
            raise overtaken(log)
    follows = chain.head if continues else chain.task(continued[0] if continued else replaced.id).follows
    doubts = await chain.rewound_writes(follows)
    fallback = chain.head if is_retry and replaced.status == "done" and not agent.workflow else None
    given = await log.store.read(queries.given_history, log.root_id, replaced.first_seq)
    kept: list[Any] = [*given.split()[0], e.UserMessage(content=content)] if given else []

    def opening(pinned: dict[str, Any]) -> Events:
        if log.tasks or log.head != chain.head:
            raise overtaken(log)
        rest: Events = [e.UserMessage(content=content), *([e.HistoryGiven(events=kept)] if kept else []), *doubts]
        rest += [] if agent.workflow else steered
        started = e.TaskStarted(**pinned, follows=follows, continues=continues, falls_back_to=fallback)
        return [started, *(replace(event, task_id=started.task_id) for event in rest)]

    return await starter.commit_task(agent, opening, key)


async def switch(log: Log, task_id: str) -> None:
    """Go back to the version of the conversation that a task is in."""
    await log.refresh()
    seq, chain = log.seq, await TaskChain.of(log)
    if (tip := chain.latest_through(task_id)) == chain.head:
        return
    doubts, restored = await chain.rewound_writes(tip), {task.id for task in chain.up_to(tip)}

    def decide() -> Events:
        if log.tasks:
            raise Conflict("A task is unfinished. Wait for it or stop it, and then switch.")
        if log.seq != seq:
            raise overtaken(log)
        settled = log.doubts.after_switch(lambda doubt: doubt.replaced_task in restored)
        return [*doubts, *settled, e.SessionSwitched(head=tip)]

    await log.commit(decide)


async def find(log: Log, search: str, among: Collection[str] | None) -> Match:
    """The turn with the most words of a search. Of equals, it is the latest in the conversation as it stands."""
    counts, chain = await log.store.read(matches.counts, log.root_id, search), await TaskChain.of(log)
    current = {task.id for task in chain.up_to(chain.head)}
    found = [task for task in chain.tasks() if task.id in counts and (among is None or task.id in among)]
    best = max(found, key=lambda task: (counts[task.id], task.id in current, task.first_seq), default=None)
    return Match(task_id=best.id, replaced_by=chain.parting_from(best.id)) if best else Match()


def overtaken(log: Log) -> Conflict:
    return Conflict(f"Another message reached session {log.root_id} meanwhile. Look at it, and try again.")
