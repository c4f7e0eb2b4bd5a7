"""Whether a toolset really works for a user. Having tools doesn't show that its service takes the token."""

import asyncio

from retinue.core.types.api import Check, ToolsetStatus
from retinue.service.agents.resources import SharedResources, UserResources
from retinue.tools.toolset import Toolset, check


def started(
    shared: SharedResources, resources: UserResources, name: str, *, anew: bool = False
) -> "asyncio.Task[Check]":
    """A recent check of the toolset, with the user's own credentials if they have stored some, or else a new one."""
    toolset, own = resources.as_used(name), resources.keyring.stored.get(f"tool:{name}")

    async def run() -> Check:
        outcome = await check(toolset, resources.mask)
        saved = resources.saved_toolkit(name)  # `resources` also keeps the toolset open until now
        return Check(ok=outcome.ok, detail=saved.in_form_words(outcome.detail)) if saved else outcome

    key = name, resources.user.name if own else None
    return shared.checks.latest(key, (resources.as_shared(name), own), run, anew=anew)


def status_of(toolset: Toolset, outcome: Check) -> ToolsetStatus:
    return "failed" if not outcome.ok else "untested" if getattr(toolset, "is_check_partial", False) else "ready"
