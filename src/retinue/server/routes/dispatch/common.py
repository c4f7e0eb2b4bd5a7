"""What dispatch's routes share."""

from typing import Annotated

from fastapi import Path
from pydantic import StringConstraints

from retinue.dialects.alga.protocol import dispatch_of
from retinue.dispatch.fields import TEXT_CHARS
from retinue.dispatch.ledger import Ledger
from retinue.dispatch.records import Actor
from retinue.http.routing import Routes
from retinue.http.visit import Visit

Number = Annotated[int, Path(ge=1, le=2**53)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=TEXT_CHARS)]
Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=TEXT_CHARS)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def dispatch_routes() -> Routes:
    return Routes("/api/dispatch", "Dispatch")


def ledger_of(visit: Visit) -> Ledger:
    (dispatch := dispatch_of(visit)).check_is_open()
    return dispatch.ledger


def actor_of(visit: Visit) -> Actor:
    return Actor.user(visit.caller.user.name)
