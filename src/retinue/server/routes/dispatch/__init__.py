"""What operators do with alerts, investigations and incidents."""

from retinue.http.routing import Routes

ROUTES: list[Routes] = []
