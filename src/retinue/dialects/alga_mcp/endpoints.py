"""The route. It checks the agent's token and the body's size; the `mcp` package does the rest."""

from typing import cast

from starlette.responses import Response

from retinue.dialects.alga.protocol import TAG, agent_of, dispatch_of
from retinue.dialects.mcp.endpoints import BODY, error_response, loaded
from retinue.http.routing import Dialect, Routes
from retinue.http.visit import Visit

routes = Routes("/api/v1/agent/mcp", TAG, Dialect("alga", error_response))


@routes.post("", scope=None, streams=True, media_type="application/json", describe=BODY)
async def send_mcp_message(visit: Visit) -> Response:
    """MCP's streamable HTTP transport, under an agent token. Its tools are the ops, the reads and `wait_for_work`."""
    backend = await agent_of(visit)
    body = await visit.body()
    service = await loaded(
        visit, "retinue.dialects.alga_mcp.service", lambda module: module.Service(dispatch_of(visit))
    )
    return cast(Response, await service.response(backend, body))
