"""Alga's envelopes and errors, and the way from a request to its agent."""

from typing import Any

from starlette.responses import Response

from retinue.core.jsontext import JsonObject
from retinue.core.limits import MIB
from retinue.dispatch.backend import AgentBackend, Paged
from retinue.dispatch.service import Dispatch
from retinue.http.problems import Problem, plain_status
from retinue.http.rendering import json_response
from retinue.http.routing import Dialect
from retinue.http.visit import Visit

TAG = "Alga"
OK = {"status": "ok"}
REPLAYED = {"Idempotent-Replayed": "true"}
_CODES = {400: "validation_failed", 401: "unauthorized", 403: "forbidden", 404: "not_found", 409: "conflict"}
_CODES |= {413: "validation_failed", 415: "validation_failed", 429: "rate_limited"}


def _refusal(problem: Problem) -> Response:
    status = plain_status(problem)
    details = [{"field": each.field, "message": each.detail} for each in problem.fields]
    error = {"code": _CODES.get(status, "internal"), "message": problem.detail, "details": details}
    return json_response({"error": error}, status, problem.headers)


ALGA = Dialect("alga", _refusal)


def dispatch_of(visit: Visit) -> Dispatch:
    dispatch: Dispatch = visit.app.state.dispatch
    return dispatch


async def agent_of(visit: Visit) -> AgentBackend:
    """A route calls this first, so that no body is read for a stranger."""
    backend = await dispatch_of(visit).admit(visit.bearer)
    visit.most_bytes = MIB
    return backend


def key_of(visit: Visit) -> str | None:
    return visit.headers.get("idempotency-key")


def query_of(visit: Visit) -> JsonObject:
    return dict(visit.query_params)


def bare(value: Any, status: int = 200, backend: AgentBackend | None = None) -> Response:
    return json_response(value, status, REPLAYED if backend and backend.was_replayed else None)


def data(value: Any, status: int = 200, backend: AgentBackend | None = None) -> Response:
    return bare({"data": value}, status, backend)


def paged(page: Paged) -> Response:
    items, total = page
    return bare({"data": {"items": items, "total": total}, "meta": {"total": total}})
