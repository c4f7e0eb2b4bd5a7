"""Indexing new texts in batches, apart from the commits that stored them."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from sqlalchemy import Connection, func, select, text, tuple_

from retinue.core.errors import RetinueError
from retinue.store.schema import IS_UNINDEXED, search_filters, texts
from retinue.store.search_index.filters import filter_id, filters_of, place_of, sliced
from retinue.store.search_index.writes import Addition, Text
from retinue.store.store import Store

_PAUSE_SECONDS = 60
_LULL_SECONDS = 2
_FEWEST_TEXTS = 100
"""Fewer are quick to search as they are, and not worth rewriting a block for."""
_MOST_TEXTS = 1000
_MOST_CHARS = 500_000
_BLOCK_FILTERS = 4096
"""A block with so many takes no new session. It takes as many again from its own, so that each is in few blocks."""
_KEY = (texts.c.root_id, texts.c.seq)
_UNINDEXED = select(*_KEY, texts.c.text).where(text(IS_UNINDEXED)).order_by(*_KEY).limit(_FEWEST_TEXTS)
_BACKLOG = select(func.count()).select_from(_UNINDEXED.with_only_columns(*_KEY).subquery())


async def keep_up(store: Store) -> None:
    """Index at the first lull after any work, so that a server at rest has none left. Else do so each minute."""
    while True:
        indexed = seen = store.appends
        await try_to_catch_up(store)
        due_at = time.monotonic() + _PAUSE_SECONDS
        while (seconds := due_at - time.monotonic()) > 0:
            await asyncio.sleep(min(seconds, _LULL_SECONDS))
            if indexed != seen == store.appends:
                break
            seen = store.appends


async def try_to_catch_up(store: Store) -> None:
    with suppress(RetinueError):  # a broken database shows at the next write
        await catch_up(store)


async def catch_up(store: Store) -> None:
    """Index texts until few are left. Any number of processes may do so at once, and be killed at any point."""
    while batch := await store.read(_next_batch):
        for block, its_texts in batch.items():
            await store.add_to_index(await asyncio.to_thread(_addition, block, its_texts))


def _next_batch(connection: Connection) -> dict[int, list[Text]]:
    """Some unindexed texts, by the block that is to take them."""
    if (connection.scalar(_BACKLOG) or 0) < _FEWEST_TEXTS:
        return {}
    found = _unindexed(connection)
    blocks, batch = _blocks_for(connection, {each.root_id for each in found}), defaultdict(list)
    for each in found:
        batch[blocks[each.root_id]].append(each)
    return batch


def _unindexed(connection: Connection) -> list[Text]:
    found, chars, page = list[Text](), 0, _UNINDEXED
    while rows := connection.execute(page).all():
        for row in rows:
            found.append(Text(*row))
            chars += len(row.text)
            if chars >= _MOST_CHARS or len(found) == _MOST_TEXTS:
                return found
        page = _UNINDEXED.where(tuple_(*_KEY) > found[-1][:2])
    return found


def _blocks_for(connection: Connection, root_ids: set[str]) -> dict[str, int]:
    """For each session, the block of its latest filter if that has room, or else the newest block."""
    key, owner = search_filters.c.id, search_filters.c.root_id
    last = select(func.coalesce(func.max(key), 0))

    def size_of(block: int) -> int:
        return place_of(connection.scalar(last.where(key < filter_id(block + 1))) or 0)[1] + 1

    newest = place_of(connection.scalar(last) or 0)[0]
    newest += size_of(newest) >= _BLOCK_FILTERS
    latest = connection.execute(select(owner, func.max(key)).where(owner.in_(root_ids)).group_by(owner))
    own = {root_id: place_of(each)[0] for root_id, each in latest}
    with_room = {block for block in set(own.values()) if size_of(block) < 2 * _BLOCK_FILTERS}
    return {each: own[each] if own.get(each) in with_room else newest for each in root_ids}


def _addition(block: int, its_texts: list[Text]) -> Addition:
    said = defaultdict(list)
    for each in its_texts:
        said[each.root_id].append(each.text)
    filters = filters_of(said.values())
    owners = [root_id for root_id, its_filters in zip(said, filters, strict=True) for _ in its_filters]
    return Addition(block, its_texts, owners, sliced([each for its_filters in filters for each in its_filters]))
