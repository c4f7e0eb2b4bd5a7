"""OpenAI's clients resend a request after a timeout or a lost connection, which could repeat what its tools did.

A resend says only that it is one. So a session's id starts with a digest of its request, and the log tells the rest.
"""

import secrets
import time
from hashlib import sha256

from retinue.dialects.openai.errors import final
from retinue.http.problems import Problem
from retinue.http.visit import Visit
from retinue.store import listing

_REMEMBERED_SECONDS = 86400


async def new_session_id(visit: Visit, *, may_act: bool) -> str:
    """Refuses an automatic resend of a request that has started a tool, or still could."""
    digest = sha256(visit.caller.user.name.encode() + b" ")
    digest.update(await visit.body())
    prefix = f"ses_{digest.hexdigest()[:12]}"
    if may_act and visit.headers.get("x-stainless-retry-count", "").strip() not in ("", "0"):
        await _check_earlier(visit, prefix)
    return prefix + secrets.token_hex(7)[:13]


async def _check_earlier(visit: Visit, prefix: str) -> None:
    since = time.time() - _REMEMBERED_SECONDS
    earlier = await visit.team.tables.store.read(listing.acting_session, visit.caller.user.name, prefix, since)
    if earlier and earlier.acted:
        why = (
            f"This is an automatic resend of a request that has already started a tool, in session {earlier.id}. "
            "Look at what it did before you send it again."
        )
        raise final(Problem(409, why, "resend_refused"))
    if earlier:
        raise Problem(409, f"The same request is still running, in session {earlier.id}.", "busy", retry_after=1)
