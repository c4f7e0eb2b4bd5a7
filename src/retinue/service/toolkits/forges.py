"""Saved GitHub and Forgejo toolkits as connectors, from which a user picks files to attach."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, cast

from retinue.core.types.api import ConnectorInfo, ConnectorStatus, User
from retinue.service.agents import toolset_status
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.service.connectors.connectors import browsing

if TYPE_CHECKING:
    from retinue.service.connectors.browser import RepositoryBrowser
    from retinue.toolkits.forge.toolkit import Forge

_TYPES = {"github": "github", "forgejo": "forgejo", "gitea": "forgejo"}


async def saved_forges(shared: SharedResources, user: User) -> dict[str, str]:
    """By name, the type of each that the user has whole, and that can read files anyway."""
    grants, found = ToolAllowlist(shared.users, user), dict[str, str]()
    for name, saved in (await shared.saved_toolkits.current()).items():
        kind = _TYPES.get((saved.entry or {})["type"])
        is_allowed = saved.owner == user.name if saved.owner else grants.covers(name)
        if kind and is_allowed and name not in shared.settings.connectors:
            offers = getattr(shared.saved_toolkits.opened(saved).held, "offers", None)
            found |= {name: kind} if offers and offers("read_file") else {}
    return found


async def connectors(shared: SharedResources, user: User) -> list[ConnectorInfo]:
    """Each with the status of its latest check. It waits for none."""
    resources, found = await shared.of(user), []
    for name, kind in (await saved_forges(shared, user)).items():
        check = toolset_status.started(shared, resources, name)
        error = check.result().detail if check.done() and not check.result().ok else None
        status: ConnectorStatus = "failed" if error else "ready" if check.done() else "checking"
        found.append(ConnectorInfo(name=name, type=kind, status=status, error=error))
    return found


@asynccontextmanager
async def opened(shared: SharedResources, user: User, name: str) -> AsyncIterator["RepositoryBrowser"]:
    """Open one of `saved_forges`, with the user's own credentials if they have stored some."""
    resources = await shared.of(user)
    forge = resources.as_used(name)
    await forge.tools()  # raises, if those are stale
    with browsing(cast("Forge", forge)) as browser:
        yield browser
