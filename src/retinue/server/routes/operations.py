"""What an operator's tools ask."""

from retinue.http.routing import Routes

ROUTES: list[Routes] = []
