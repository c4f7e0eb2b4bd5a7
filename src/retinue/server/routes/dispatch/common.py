"""What dispatch's routes share."""

from collections.abc import Callable
from hashlib import sha256
from typing import Annotated, Concatenate, ParamSpec, TypeVar, cast

import msgspec
from fastapi import Path
from pydantic import StringConstraints

from retinue.core.errors import UsageError
from retinue.dialects.alga.protocol import dispatch_of, key_of
from retinue.dispatch import scheduling
from retinue.dispatch.backend import checked_key
from retinue.dispatch.fields import TEXT_CHARS
from retinue.dispatch.ledger import Ledger, once
from retinue.dispatch.records import Actor
from retinue.dispatch.transaction import Change
from retinue.http.routing import Routes
from retinue.http.visit import Visit

T = TypeVar("T")
P = ParamSpec("P")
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


async def write_once(visit: Visit, rule: Callable[Concatenate[Change, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A request that comes again with its `Idempotency-Key` changes nothing, and gets the first answer."""
    if (key := checked_key(key_of(visit))) is None:
        return await ledger_of(visit).write(rule, *args, **kwargs)
    request = sha256(ascii((visit.scope["path"], await visit.body())).encode()).hexdigest()

    def act(change: Change) -> object:
        answer = rule(change, *args, **kwargs)
        scheduling.hand_out(change)  # so that the answer shows who has the work
        return [request, msgspec.to_builtins(answer)]

    holder = f"user {visit.caller.user.name}"
    (first_request, answer), _ = await ledger_of(visit).write(
        lambda change: once(change, holder, key, lambda: act(change))
    )
    if first_request != request:
        raise UsageError("This Idempotency-Key has been used for another request.")
    return cast("T", answer)  # as JSON, which is all that a route does with it
