"""The loop: read where the task stands, take the next step, append the outcome.

It holds nothing that the log can't rebuild, so a first start, an approval and a restart all enter it the same way.
"""

import asyncio
import logging
from functools import partial

from retinue.core import events as e
from retinue.core.errors import Blocked, CapReached, Closed, ModelError, RetinueError, StorageError
from retinue.core.ids import now
from retinue.runtime.agent.bound_agent import BoundAgent
from retinue.runtime.context.omissions import omitted_after
from retinue.runtime.context.task_chain import HistoryCache
from retinue.runtime.loop import handoff, steering
from retinue.runtime.loop.calls.tool_step import CallRunner
from retinue.runtime.loop.model_step import ReplyBlocked, message_of
from retinue.runtime.loop.planner import planner_for
from retinue.runtime.loop.preparation import prepare
from retinue.runtime.loop.run_context import RunContext, Superseded, working_on
from retinue.runtime.loop.stop_conditions import must_give_up
from retinue.runtime.loop.task_tools import pinned_fields
from retinue.runtime.state.outcomes import fail_task, leave_queue
from retinue.tools.results import describe_failure

logger = logging.getLogger("retinue")


class TaskRun:
    """One pass of a task through the loop, in this process."""

    def __init__(self, context: RunContext, root_agent: BoundAgent, history: HistoryCache) -> None:
        self.context = context
        self.is_interruptible = True
        """No tool is running, so cancelling the run loses nothing."""
        self._task = context.task
        self._root_agent = root_agent
        self._history = history
        self._planner = planner_for(context)
        self._calls = CallRunner(context)

    async def run(self) -> None:
        """Take steps until the task finishes, or until it can only wait."""
        context, task = self.context, self._task
        working_on.set((context.log.root_id, task.id))
        try:
            if isinstance(task.opening, e.TaskQueued):
                await context.commit(partial(leave_queue, task.opening))
            await prepare(context, self._root_agent, self._history)
            if task.parent:
                await self._let_callers_catch_up()
            self.is_interruptible = False
            self._history.remember(task, context.past)
            while not task.finished and await self._step_within_budget():
                pass
        except (Superseded, Closed):
            raise
        except StorageError:
            await self._calls.wind_down()
            raise
        except Exception as error:
            await self._fail(error)
        finally:
            for running in self._calls.running.values():
                running.cancel()
            self._planner.close()

    async def _let_callers_catch_up(self) -> None:
        """Wait until each workflow that this task works for has seen its timers and results, which may cancel it."""
        log, process, callers, time = self.context.log, self.context.process, self._task.lineage()[1:], now()
        while not process.draining and any(caller.overdue_calls(time) for caller in callers):
            await log.changed(every_step=True)
        seq = log.seq
        while not process.draining and any(each.has_new_results and each.last_result_seq <= seq for each in callers):
            await log.changed(every_step=True)

    async def _step_within_budget(self) -> bool:
        seconds = self.context.budgets.seconds_left()
        if seconds is None or seconds <= 0 or self._task.is_blocked(now()):
            return await self._step()
        try:
            async with asyncio.timeout(seconds) as timeout:
                return await self._step()
        except TimeoutError:
            if not timeout.expired():
                raise
            return True  # the next step finds the budget used up

    async def _step(self) -> bool:
        """Take one step. Returns False if there is none to take for now."""
        context, task = self.context, self._task
        if reason := must_give_up(context):
            await context.commit(lambda: fail_task(task, *reason))
        elif task.owes_an_answer and not context.process.draining:
            await self._answer_aside()
        elif task.calls and (context.process.draining or not self._planner.is_due()):
            return await self._advance_calls()
        elif context.process.draining:
            return False
        elif path := handoff.wanted_path(context):
            await self._hand_over(path)
        elif task.transcript.inputs:
            await context.commit(partial(steering.deliveries, task))
            await prepare(context, self._root_agent, self._history)
        else:
            self.is_interruptible = not task.calls
            try:
                step = await self._planner.next_step()
            finally:
                self.is_interruptible = False
            await context.commit(step)
        return True

    async def _hand_over(self, path: list[str]) -> None:
        context = self.context
        target, warnings = await handoff.find_target(context, path)
        pinned = await pinned_fields(target, context.log, len(self._task.lineage()) - 1, patience=None)
        await context.commit(lambda: [*warnings, handoff.agent_changed(context, target, pinned)])
        context.recalled = None
        await prepare(context, self._root_agent, self._history)

    async def _answer_aside(self) -> None:
        self._calls.launch_started()
        self.is_interruptible = not self._calls.running
        try:
            step = await steering.side_answer(self.context)
        finally:
            self.is_interruptible = False
        await self.context.commit(step)

    async def _advance_calls(self) -> bool:
        calls, draining = self._calls, self.context.process.draining
        if calls.failure:
            raise calls.failure
        if await calls.run_lone_step():
            return True
        calls.launch_started()
        if not draining and calls.has_next():
            await calls.advance()
        elif calls.running and not (draining and self._task.is_blocked(now())):
            await self.context.log.changed(until=None if draining else self._task.next_deadline(), every_step=True)
        else:
            return False
        return True

    async def _fail(self, error: Exception) -> None:
        """Finish the task as failed. If the session has been deleted, this commit raises that in turn."""
        code: str
        if isinstance(error, RetinueError):
            text, code = str(error), "spending_cap" if isinstance(error, CapReached) else "config"
            code = error.code if isinstance(error, ModelError) else "blocked" if isinstance(error, Blocked) else code
        else:
            logger.error("Task %s failed unexpectedly", self._task.id, exc_info=error)
            text, code = describe_failure(error), "internal"
        task, text = self._task, self.context.process.mask(text)
        paid = [message_of(self.context, error.reply)] if isinstance(error, ReplyBlocked) else []
        usage = paid[0].usage if paid else None
        await self.context.commit(lambda: [*paid, *omitted_after(task, code), *fail_task(task, text, code, more=usage)])
