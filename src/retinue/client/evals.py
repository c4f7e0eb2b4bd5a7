"""The backend of `Client.evals`. The server makes each run, in a request of its own."""

from collections.abc import AsyncGenerator
from typing import Any, Self, get_args

from msgspec.structs import replace

from retinue.client.catalog_view import agent_path
from retinue.client.connection import Connection, converted, segment
from retinue.client.definitions import Splitter
from retinue.core.agent import PLATFORM_PREFIX
from retinue.core.content import compaction_focus
from retinue.core.errors import UsageError
from retinue.core.events import FinalStatus
from retinue.core.json_text import JsonObject, to_canonical
from retinue.core.types.sdk import Page, Turn
from retinue.evals.backend import Candidate
from retinue.evals.cases import Case, Expect
from retinue.evals.results import Attempt, Replay, SavedCase

_RUN_SECONDS = 3600


class RemoteEvals:
    """Implements `EvalBackend`."""

    def __init__(self, connection: Connection, splitter: Splitter) -> None:
        self._connection = connection
        self._splitter = splitter

    async def opened(self) -> Self:
        return self

    async def replay(
        self, session_id: str, task_id: str | None, candidate: Candidate, max_cost: float | None
    ) -> AsyncGenerator[Replay, None]:
        if task_id is None:
            turns = await self._connection.items(Turn, f"/api/sessions/{segment(session_id)}/history")
            asked = [turn for turn in reversed(turns) if compaction_focus(turn.content) is None]
            task_ids = [turn.task_id for turn in asked if turn.status in get_args(FinalStatus)]
        for each in task_ids if task_id is None else [task_id]:
            body = await self._fields(candidate) | {"max_cost": max_cost}
            yield (turn := converted(await self._run(f"{_turn_path(session_id, each)}/replay", body), Replay))
            if max_cost is not None and (max_cost := max_cost - (turn.replayed.usage.cost or 0)) <= 0:
                return

    async def attempt(self, case: Case, candidate: Candidate, judge: Any, max_cost: float | None) -> Attempt:
        if not isinstance(judge, str | None):
            raise UsageError(f"A server calls the judge, so give its name as provider/model, not {judge!r:.80}.")
        body = await self._fields(candidate) | {"case": case.to_dict(), "judge": judge, "max_cost": max_cost}
        return converted(await self._run("/api/evals/attempts", body), Attempt)

    async def _run(self, path: str, body: JsonObject) -> Any:
        return await self._connection.json("POST", path, body, resend="never", slowness=_RUN_SECONDS)

    async def _fields(self, candidate: Candidate) -> JsonObject:
        agent = candidate.agent
        agent = agent if isinstance(agent, str | None) else (await self._splitter.agent(agent)).sent
        changes = (await self._splitter.changes(candidate.changes)).sent
        return {"agent": agent, "version": candidate.version, "changes": changes or None}

    async def describe(self, candidate: Candidate) -> str:
        name, saved = candidate.agent, None
        if isinstance(name, str) and not name.startswith(PLATFORM_PREFIX):
            saved = await self._connection.get(dict, agent_path(name), version=candidate.version)
        return to_canonical([await self._fields(candidate), saved])

    async def add(self, session_id: str, task_id: str, name: str | None, expect: Expect | None) -> SavedCase:
        body = {"name": name, "expect": expect and _as_json(expect)}
        return converted(await self._connection.json("PUT", f"{_turn_path(session_id, task_id)}/case", body), SavedCase)

    async def draft(self, session_id: str, task_id: str, name: str | None, expect: Expect | None) -> SavedCase:
        draft = await self._connection.get(SavedCase, f"{_turn_path(session_id, task_id)}/case")
        changes = ({"name": name} if name else {}) | ({"expect": _as_json(expect)} if expect else {})
        return replace(draft, case=draft.case | changes)

    async def saved(self, agent: str | None) -> list[SavedCase]:
        return (await self._connection.get(Page[SavedCase], "/api/evals/cases", agent=agent)).items


def _turn_path(session_id: str, task_id: str) -> str:
    return f"/api/sessions/{segment(session_id)}/tasks/{segment(task_id)}"


def _as_json(expect: Expect) -> JsonObject:
    return expect.model_dump(mode="json", exclude_defaults=True)
