"""Getting one reply: room in the window, retries, then fallback models. Each is logged, so that waits are visible."""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from retinue.core import events as e
from retinue.core import limits
from retinue.core.backoff import Backoff
from retinue.core.errors import ConfigError, ModelError, RetinueError
from retinue.core.ids import now
from retinue.core.messages import Model, Reply, Request, RetryPolicy
from retinue.core.usage import Usage
from retinue.models.window import least_in, least_tokens
from retinue.runtime import compaction
from retinue.runtime.drafts import ReplyDraft
from retinue.runtime.scope import TaskScope

_MOST_COMPACTIONS_IN_A_ROW = 3


class Asker:
    def __init__(self, scope: TaskScope) -> None:
        self._scope = scope
        self._task = scope.task
        self._is_capped = False
        self._priced_as = scope.task.model

    async def reply(self) -> Reply:
        """The next reply of `task.model`, which a logged retry may change."""
        task, compactions = self._task, 0
        while True:
            request = task.transcript.request(task.opening, list(task.tools.values()), self._scope.past)
            window = await self._window()
            is_full = window and not compactions and compaction.is_nearly_full(request, task.transcript, window)
            if not (is_full and await self._compact(window)):
                try:
                    return await self._attempts(request, is_shown=task.definition.state_mode != "reply")
                except ModelError as error:
                    if error.code != "context_overflow":
                        raise
                    if compactions >= _MOST_COMPACTIONS_IN_A_ROW or not await self._compact(window):
                        await self._move_on(error, None)  # a fallback may have a larger window
            compactions += 1

    async def _window(self) -> int | None:
        try:
            model = await self._scope.binding.find_model(self._task.model)
        except ConfigError:
            return None  # the attempt reports it
        window: int | None = getattr(model, "context_window", None)
        share = window * compaction.CHARS_PER_TOKEN // 4 if window else limits.RESULT_CHARS_FOR_MODEL
        self._scope.page_chars = min(share, limits.RESULT_CHARS_FOR_MODEL)
        return window

    async def _compact(self, window: int | None) -> bool:
        task = self._task
        messages = task.transcript.after([] if task.definition.state_mode == "reply" else self._scope.past.messages)
        kept = compaction.turns_to_keep(messages, window)
        if kept is None:
            return False
        older = messages[: len(messages) - kept]
        summary, usage = await compaction.summarise(older, window, partial(self._attempts, is_shown=False))
        compacted = e.ContextCompacted(task_id=task.id, summary=summary, kept=kept, model=task.model, usage=usage)
        await self._scope.commit(lambda: [compacted])
        return True

    async def _attempts(self, request: Request, *, is_shown: bool) -> Reply:
        task, retries = self._task, 0
        while True:
            policy, task.asked_at = RetryPolicy(), now()
            try:
                model = await self._scope.binding.find_model(task.model)
                policy = model.retry
                self._priced_as = task.model if "/" in task.model else model.name
                self._is_capped = await self._scope.binding.resources.check_cap(self._priced_as)
                await self._cost(Usage())  # fail before spending what can't be counted
                draft = ReplyDraft(task.attempt, self._scope.log.announce)
                task.draft = draft if is_shown else None
                reply = await self._attempt(model, request, draft)
            except (ConfigError, ModelError) as error:
                task.draft = None
                if isinstance(error, ModelError) and error.code == "context_overflow":
                    raise
                wait = _wait_before_retry(error, policy, retries) if isinstance(error, ModelError) else None
                await self._move_on(error, wait)
                retries = 0 if wait is None else retries + 1
            else:
                if (cost := await self._cost(reply.usage)) is not None:
                    reply.usage = replace(reply.usage, cost=cost)
                return reply

    async def _attempt(self, model: Model, request: Request, draft: ReplyDraft) -> Reply:
        try:
            return await model.complete(request, draft)
        except BaseException:
            # The provider bills a reply that was cut off, but reports nothing. Stopping must not be a way past a cap.
            written = least_in(str(draft.answer)) + least_in(str(draft.thoughts))
            if written and (user := self._scope.log.user):
                self._scope.host.spawn(self._charge(user, self._priced_as, Usage(least_tokens(request), written)))
            raise

    async def _charge(self, user: str, model: str, usage: Usage) -> None:
        cost = await self._scope.host.prices.cost(model, usage, needed=self._is_capped)
        with suppress(RetinueError):  # a broken database shows at the next write
            await self._scope.log.store.charge(user, model, usage, cost)

    async def _cost(self, usage: Usage) -> float | None:
        needed = self._is_capped or self._scope.budgets.counts_money()
        cost = await self._scope.host.prices.cost(self._priced_as, usage, needed=needed)
        if needed and cost is None:
            raise ConfigError(
                f"There is a budget or a cap in dollars, but the price of {self._task.model} is not known. "
                "Add it under `prices` in config.yaml."
            )
        return cost

    async def _move_on(self, error: Exception, wait: float | None) -> None:
        """Log the failure, and wait for a retry or else turn to the next model. With none left, raise `error`."""
        task = self._task
        models = list(dict.fromkeys([task.definition.model or "", *task.definition.fallback_models]))
        candidates = models[models.index(task.model) + (wait is None) :]
        if not candidates:
            raise error
        retry = e.ModelRetry(
            task_id=task.id,
            attempt=task.attempt,
            model=task.model,
            error=self._scope.host.mask(str(error)),
            next_model=candidates[0],
            wait=wait or 0.0,
        )
        await self._scope.commit(lambda: [retry])
        await asyncio.sleep(retry.wait)


def _wait_before_retry(error: ModelError, policy: RetryPolicy, retries: int) -> float | None:
    if not error.retryable or retries >= policy.max_retries:
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= policy.max_wait else None
    return round(Backoff(policy.first_wait, policy.max_wait).after(retries), 3)
