"""The route. It checks the agent's token and the body's size; the `mcp` package does the rest."""

import asyncio
from importlib import import_module
from typing import Any

from starlette.responses import Response

from retinue.dialects.alga.protocol import TAG, agent_of
from retinue.dialects.mcp.endpoints import BODY, error_response
from retinue.http.routing import Dialect, Routes
from retinue.http.visit import Visit

routes = Routes("/api/v1/agent/mcp", TAG, Dialect("alga", error_response))


@routes.post("", scope=None, streams=True, media_type="application/json", describe=BODY)
async def send_mcp_message(visit: Visit) -> Response:
    """MCP's streamable HTTP transport, under an agent token. Its tools are the ops, the reads and `wait_for_work`."""
    backend = await agent_of(visit)
    body, state = await visit.body(), visit.app.state
    if not hasattr(state, "alga_mcp"):
        module: Any = await asyncio.to_thread(import_module, "retinue.dialects.alga_mcp.service")
        state.alga_mcp = getattr(state, "alga_mcp", None) or module.Service(state.dispatch)
    response: Response = await state.alga_mcp.response(backend, body)
    return response
