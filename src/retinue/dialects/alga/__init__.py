"""Alga's agent API and alert webhook."""

from retinue.dialects.alga import chat, entrances, resources
from retinue.http.routing import Routes

ROUTES: list[Routes] = [chat.routes, resources.routes, entrances.token_routes, entrances.webhook_routes]
