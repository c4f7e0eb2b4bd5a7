"""Alga's agent API and alert webhook."""

from retinue.http.routing import Routes

ROUTES: list[Routes] = []
