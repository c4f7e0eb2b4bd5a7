"""Alga's agent API and alert webhook."""

from retinue.dialects.alga import chat, entrances, resources
from retinue.dialects.alga_mcp import endpoints as mcp
from retinue.http.routing import Routes

ROUTES: list[Routes] = [chat.routes, resources.routes, mcp.routes, entrances.token_routes, entrances.webhook_routes]
