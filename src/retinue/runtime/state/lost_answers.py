"""Finding out whether a commit was made, when the database's answer to it was lost."""

import asyncio
import time
from collections.abc import Sequence
from math import inf

from retinue.core import events as e
from retinue.store.database import DatabaseUnavailable
from retinue.store.reads import queries
from retinue.store.store import Store

_RETRY_SECONDS = 0.25
_PATIENCE_SECONDS = 2


async def stored_since(
    store: Store, root_id: str, created_at: float, sent: Sequence[e.StoredEvent], *, by_run: bool
) -> list[e.StoredEvent]:
    """If the `sent` events were stored, return them with all that has followed. Otherwise return nothing.

    A run that starts a call waits for as long as the database is away, or the call would count as cut off though it
    never ran. Any other caller soon gets `DatabaseUnavailable`.
    """
    starts_a_call = by_run and any(isinstance(event, e.ToolStarted) for event in sent)
    give_up_at = inf if starts_a_call else time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return await _look(store, root_id, created_at, sent)
        except DatabaseUnavailable:
            if time.monotonic() > give_up_at:
                raise
        await asyncio.sleep(_RETRY_SECONDS)


async def _look(store: Store, root_id: str, created_at: float, sent: Sequence[e.StoredEvent]) -> list[e.StoredEvent]:
    if await store.ends_at(root_id, seen := sent[0].seq - 1):
        return []
    stored = await store.read(queries.events_after, root_id, seen, None, created_at)
    if list(map(_identity, stored[: len(sent)])) != list(map(_identity, sent)):
        return []
    if takeovers := [event for event in sent if isinstance(event, e.TaskResumed)]:  # two nodes' are otherwise alike
        owners = await store.read(queries.owners, root_id)
        if any(owners.get(event.task_id) != (store.owner_of(event), event.epoch) for event in takeovers):
            return []
    return stored


def _identity(event: e.StoredEvent) -> tuple[object, ...]:
    """What tells an event from another process's in the same place. Its time is exact to the microsecond."""
    return event.type, event.task_id, getattr(event, "call_id", None), event.time
