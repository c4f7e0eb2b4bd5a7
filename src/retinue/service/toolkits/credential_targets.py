"""What one user can store their own credentials for. Listing it asks no other service."""

import re
from contextlib import suppress

from retinue.core.errors import Forbidden, RetinueError
from retinue.core.types.api import CredentialKind, User
from retinue.core.types.toolkit import CredentialTarget
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tool_grants import ToolAllowlist
from retinue.service.toolkits.uses import agents_naming
from retinue.tools.toolset import sign_ins_of


async def credential_targets(shared: SharedResources, user: User) -> list[CredentialTarget]:
    """The providers, the user's connectors, and the toolsets that they were granted or that an agent lends them."""
    resources, agents, found = await shared.of(user), await shared.access.all(user), []

    async def add(kind: CredentialKind, name: str, sign_ins: dict[str, list[str]], used_by: list[str]) -> None:
        host = re.search(r"https?://(?:[^/?#\s]*@)?([^/?#\s]+)", await shared.credentials.address(kind, name))
        found.append(CredentialTarget(kind=kind, name=name, host=host and host[1], sign_ins=sign_ins, agents=used_by))

    for name in dict.fromkeys([*shared.settings.providers, *await shared.admin_settings.providers()]):
        with suppress(RetinueError):  # it takes no key
            await add("provider", name, {"API key": ["api_key"]}, [])
    for name in sorted([*shared.catalog.toolsets.names(), *await shared.saved_toolkits.current()]):
        with suppress(RetinueError):  # it is broken, or someone's private one
            if sign_ins := sign_ins_of(await shared.credentials.toolset(name)):
                used_by = agents_naming(name, agents)
                try:
                    resources.toolset(name)
                except Forbidden:
                    if not used_by:
                        continue
                await add("tool", name, sign_ins, used_by)
    for name in filter(ToolAllowlist(shared.users, user).covers, shared.settings.connectors):
        await add("connector", name, {"Token": ["token"]}, [])
    return found
