"""Routes that replay a turn, run a case, and keep cases. Each run is one request, and only its cost is stored."""

from contextlib import aclosing
from typing import Annotated, Self

from pydantic import Field, model_validator

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.sessions import AgentFields
from retinue.core.agent import DEFAULT_AGENT
from retinue.core.errors import UsageError
from retinue.core.types.sdk import Page
from retinue.evals.backend import Candidate
from retinue.evals.cases import Case, Expect
from retinue.evals.results import Attempt, Replay, SavedCase
from retinue.service.definitions.spec import AgentSpec, Name, StrictModel

routes = Routes("/api/evals", "Replays and evals")
turn_routes = Routes("/api/sessions/{session_id}/tasks/{task_id}", "Replays and evals")


class ReplayRequest(AgentFields):
    draft: AgentSpec | None = None
    """A whole definition to try as the next version of the saved `agent`. `***` keeps a stored secret."""
    max_cost: Annotated[float, Field(gt=0, le=1e12)] | None = None
    """The run fails once it has spent this many dollars."""

    @model_validator(mode="after")
    def _has_a_name_to_draft(self) -> Self:
        if self.draft is not None and (self.version or not isinstance(self.agent, str)):
            raise ValueError("`draft` needs the name of an `agent`, and no `version`")
        return self

    async def candidate(self, request: ApiRequest, default: str | None = None) -> Candidate:
        choice = await request.agents.draft(str(self.agent), self.draft) if self.draft else self.choice()
        return Candidate(choice or default, None, self.changed())


class AttemptRequest(ReplayRequest):
    case: Case
    judge: Name | None = None
    """The model that judges the rubric, in place of the case's."""


class NewCase(StrictModel):
    name: str | None = None
    """By default, the start of its message."""
    expect: Expect | None = None
    """By default, the note of its feedback as a rubric. A turn that isn't rated bad must keep its calls and answer."""


@turn_routes.post("/replay", scope="run")
async def replay_turn(request: ApiRequest, session_id: str, task_id: str, body: ReplayRequest | None = None) -> Replay:
    """Run a finished turn again with its recorded tool results, and compare the two. No real tool runs.

    Without `agent`, it is the session's own, as it is now.
    """
    body, evals = body or ReplayRequest(), await request.services.evals(request.caller)
    async with aclosing(evals.replay(session_id, task_id, await body.candidate(request), body.max_cost)) as turns:
        return await anext(turns)


@turn_routes.get("/case", scope="read")
async def draft_case(request: ApiRequest, session_id: str, task_id: str) -> SavedCase:
    """Make a case of a finished turn, without keeping it."""
    return await (await request.services.evals(request.caller)).draft(session_id, task_id, None, None)


@turn_routes.put("/case", scope="run")
async def add_case(request: ApiRequest, session_id: str, task_id: str, body: NewCase | None = None) -> SavedCase:
    """Add a turn to its agent's evals. Whoever can read the session has the case, until the session is deleted."""
    body = body or NewCase()
    return await (await request.services.evals(request.caller)).add(session_id, task_id, body.name, body.expect)


@turn_routes.delete("/case", scope="run", status=204)
async def remove_case(request: ApiRequest, session_id: str, task_id: str) -> None:
    """Take a turn out of the evals."""
    await (await request.services.evals(request.caller)).remove(session_id, task_id)


@routes.get("/cases", scope="read")
async def list_cases(request: ApiRequest, agent: str | None = None) -> Page[SavedCase]:
    """List the cases of the sessions that the caller can read. An admin also gets those of the evals folder's YAML."""
    return Page(await (await request.services.evals(request.caller)).saved(agent), None)


@routes.post("/attempts", scope="run")
async def run_case(request: ApiRequest, body: AttemptRequest) -> Attempt:
    """Run a case once, and check the run. Without `agent`, it is the case's."""
    if not isinstance(body.case.agent, str | None):
        raise UsageError("case.agent must be a name. Send a definition as `agent`.")
    candidate = await body.candidate(request, body.case.agent or DEFAULT_AGENT)
    return await (await request.services.evals(request.caller)).attempt(body.case, candidate, body.judge, body.max_cost)
