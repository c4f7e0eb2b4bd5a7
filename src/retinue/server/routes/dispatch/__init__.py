"""What operators see of dispatch, and do to it."""

from retinue.http.routing import Routes
from retinue.server.routes.dispatch import agents, alerts, incidents, knowledge, live

ROUTES: list[Routes] = [live.routes, alerts.routes, incidents.routes, agents.routes, knowledge.routes]
