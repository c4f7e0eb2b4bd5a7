"""`Evals`: the replays and evals of a `Retinue` or a `Client`."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from retinue.core.errors import UsageError
from retinue.core.types.sdk import SessionInfo
from retinue.evals.backend import Candidate, EvalBackend
from retinue.evals.cases import MOST_REPEATS, Case, Expect
from retinue.evals.journal import Journal
from retinue.evals.report import Report
from retinue.evals.results import Replay, SavedCase
from retinue.evals.runner import EvalRunner, OnProgress, SpendingLimit, for_each
from retinue.session import Session

M = TypeVar("M", bound=BaseModel)
_MOST_AT_ONCE = 256
_Stored = str | Session | SessionInfo


class Evals:
    """Tries an agent on stored sessions and on cases. Nothing of these runs is stored, apart from what they cost."""

    def __init__(self, open_backend: Callable[[], Awaitable[EvalBackend]]) -> None:
        self._backend = open_backend

    async def replay(
        self,
        sessions: _Stored | Iterable[_Stored],
        agent: Any = None,
        *,
        task_id: str | None = None,
        version: int | None = None,
        concurrency: int = 4,
        max_cost: float | None = None,
        **changes: Any,
    ) -> AsyncGenerator[Replay, None]:
        """Run the finished turns of these sessions again, with tool results from the record. No real tool runs.

        Without `agent`, each session's own is used, as it is now. `changes` replace its fields, such as `model`.
        Once `max_cost` dollars are spent, it ends early.
        """
        _check_limits(concurrency, max_cost)
        backend, candidate, limit = await self._backend(), Candidate(agent, version, changes), SpendingLimit(max_cost)
        found: asyncio.Queue[Replay] = asyncio.Queue(concurrency)

        async def replay(session: _Stored) -> None:
            if limit.is_reached:
                return
            session_id = session if isinstance(session, str) else session.id
            async with aclosing(backend.replay(session_id, task_id, candidate, limit.left)) as turns:
                async for turn in turns:
                    limit.count(turn.replayed.usage)
                    await found.put(turn)
                    if limit.is_reached:
                        return

        chosen = [sessions] if isinstance(sessions, _Stored) else sessions
        work = asyncio.create_task(for_each(chosen, replay, concurrency))
        try:
            while not (work.done() and found.empty()):
                taking = asyncio.create_task(found.get())
                try:
                    await asyncio.wait([taking, work] if found.empty() else [taking], return_when="FIRST_COMPLETED")
                finally:
                    taking.cancel()
                if taking.done():
                    yield taking.result()
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def run(
        self,
        cases: Case | Iterable[Case | Mapping[str, Any]],
        agent: Any = None,
        *,
        version: int | None = None,
        repeat: int | None = None,
        judge: Any = None,
        concurrency: int = 4,
        max_cost: float | None = None,
        journal: str | PathLike[str] | None = None,
        on_progress: OnProgress | None = None,
        **changes: Any,
    ) -> Report:
        """Run cases, and report how each fared. `agent`, `repeat` and `judge` replace those of every case.

        No more runs begin once `max_cost` dollars are spent. With a `journal` file, an eval that was interrupted
        carries on where it was.
        """
        _check_limits(concurrency, max_cost)
        if repeat is not None and not (isinstance(repeat, int) and 1 <= repeat <= MOST_REPEATS):
            raise UsageError(f"repeat must be from 1 to {MOST_REPEATS:,}, not {repeat!r:.80}.")
        chosen = [_read(Case, case) for case in ([cases] if isinstance(cases, Case | Mapping | str) else cases)]
        if not chosen:
            raise UsageError("There are no cases to run.")
        chosen = [case.model_copy(update={"repeat": repeat or case.repeat}) for case in chosen]
        with Journal(Path(journal) if journal else None) as opened:
            about = Candidate(agent, version, changes), judge, SpendingLimit(max_cost), opened
            return await EvalRunner(await self._backend(), *about).run(chosen, concurrency, on_progress)

    async def add(
        self,
        session_id: str,
        task_id: str,
        *,
        name: str | None = None,
        expect: Expect | Mapping[str, Any] | None = None,
    ) -> SavedCase:
        """Make a case of a turn, and keep it: in a file of the evals folder, or on a `Client`'s server.

        Without `expect`, the note of its feedback becomes a rubric. A turn that isn't rated bad must keep its calls.
        """
        return await (await self._backend()).add(
            session_id, task_id, name, None if expect is None else _read(Expect, expect)
        )

    async def case_of(
        self,
        session_id: str,
        task_id: str,
        *,
        name: str | None = None,
        expect: Expect | Mapping[str, Any] | None = None,
    ) -> Case:
        """Make a case of a turn as `add` does, without keeping it."""
        given = None if expect is None else _read(Expect, expect)
        return _read(Case, (await (await self._backend()).draft(session_id, task_id, name, given)).case)

    async def cases(self, agent: str | None = None) -> list[Case]:
        """The cases of the evals folder's YAML files and those that were added on a server: all, or one agent's."""
        return [_read(Case, each.case) for each in await (await self._backend()).saved(agent)]


def _read(kind: type[M], given: object) -> M:
    try:
        return kind.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = ".".join(map(str, (kind.__name__, *error["loc"])))
        raise UsageError(f"{where}: {error['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def _check_limits(concurrency: int, max_cost: float | None) -> None:
    if not (isinstance(concurrency, int) and 1 <= concurrency <= _MOST_AT_ONCE):
        raise UsageError(f"concurrency must be from 1 to {_MOST_AT_ONCE}, not {concurrency!r:.80}.")
    if max_cost is not None and not (isinstance(max_cost, int | float) and 0 < max_cost <= 1e12):
        raise UsageError(f"max_cost must be dollars above 0, not {max_cost!r:.80}.")
