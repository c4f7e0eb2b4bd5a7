"""The route /mcp. It checks the caller and the body's size; the `mcp` package does the rest."""

import asyncio
from importlib import import_module
from typing import Any

from starlette.responses import Response

from retinue.http.problems import Problem
from retinue.http.rendering import json_response
from retinue.http.routing import Dialect, Routes
from retinue.http.visit import Visit

_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603
_MESSAGE = {
    "type": "object",
    "description": "One JSON-RPC message.",
    "required": ["jsonrpc"],
    "properties": {
        "jsonrpc": {"const": "2.0"},
        "id": {"type": ["string", "integer"]},
        "method": {"type": "string", "examples": ["initialize", "tools/list", "tools/call"]},
        "params": {"type": "object"},
    },
}
BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": _MESSAGE}}}}


def error_response(problem: Problem) -> Response:
    error = {"code": _INVALID_REQUEST if problem.status_code < 500 else _INTERNAL_ERROR, "message": problem.detail}
    return json_response({"jsonrpc": "2.0", "id": None, "error": error}, problem.status_code, problem.headers)


routes = Routes("/mcp", "MCP", Dialect("mcp", error_response))


@routes.post("", scope="run", streams=True, media_type="application/json", describe=BODY)
async def send_message(visit: Visit) -> Response:
    """MCP's streamable HTTP transport. Each agent is a tool."""
    return await _passed_on(visit)


@routes.get("", scope="run", streams=True)
async def listen(visit: Visit) -> Response:
    """Up to protocol 2025-11-25: hold the connection that `Mcp-Session-Id` names open."""
    return await _passed_on(visit)


@routes.delete("", scope="run")
async def close_connection(visit: Visit) -> Response:
    """Up to protocol 2025-11-25: end the connection that `Mcp-Session-Id` names, and stop its tasks."""
    return await _passed_on(visit)


async def _passed_on(visit: Visit) -> Response:
    body, state = await visit.body(), visit.app.state
    if not hasattr(state, "mcp"):
        module: Any = await asyncio.to_thread(import_module, "retinue.dialects.mcp.over_http")
        state.mcp = getattr(state, "mcp", None) or module.Gateway(visit.team)
    response: Response = await state.mcp.response(visit, body)
    return response
