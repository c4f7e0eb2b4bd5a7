"""Bringing this machine's search index up to date with what the database holds. It asks no model and no source."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from retinue.core.pagination import batches
from retinue.knowledge import index
from retinue.store.knowledge import reads
from retinue.store.store import Store

_DOCUMENTS_AT_ONCE = 50
_WAIT_SECONDS = 0.1


async def update_index(store: Store, base_id: str, path: Path, *, waits: bool) -> None:
    """Take in the documents that have changed. Unless it `waits`, an update that is under way will do."""
    run = asyncio.get_running_loop().run_in_executor
    thread = ThreadPoolExecutor(1, "retinue-index")  # so that the close comes after whatever a cancellation cut short
    update = await run(thread, index.IndexUpdate, path)
    try:
        while not await run(thread, update.begin):
            if not waits:
                return
            await asyncio.sleep(_WAIT_SECONDS)
        base, wanted = await store.read(reads.versions, base_id)
        if base is None:
            return
        held = await run(thread, update.versions, base.model)
        await run(thread, update.remove, [key for key, version in held.items() if wanted.get(key) != version])
        missing = [key for key, version in wanted.items() if held.get(key) != version]
        for some in batches(missing, _DOCUMENTS_AT_ONCE):
            await run(thread, update.add, await store.read(reads.indexable, base_id, some, base.model))
        await run(thread, update.commit, base.revision, base.model)
    finally:
        closed = run(thread, update.close)
        thread.shutdown(wait=False)
        await asyncio.shield(closed)
