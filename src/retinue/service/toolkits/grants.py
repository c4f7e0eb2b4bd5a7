"""Takes a deleted toolkit away from users and groups, or they would get the next one of its name."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

from retinue.core.errors import Conflict
from retinue.service.agents.access import GROUP
from retinue.service.auth.audit import Actor, AuditLog
from retinue.service.auth.company.sign_in import CompanySignIn
from retinue.service.auth.users import Users
from retinue.service.cache import Tables
from retinue.service.toolkits.uses import is_part_of


class ToolkitGrants:
    def __init__(self, tables: Tables, users: Users, company: CompanySignIn, audit: AuditLog) -> None:
        self._tables = tables
        self._users = users
        self._company = company
        self._audit = audit

    async def revoke(self, toolkit: str, actor: Actor) -> None:
        """Revoke every grant that names a toolkit, apart from those in the operator's config."""
        for user in await self._users.all():
            await self._from_user(toolkit, user.name, user.tools, actor)
        if not self._company.settings.is_fixed:
            await self._from_groups(toolkit, actor)

    async def _from_user(self, toolkit: str, name: str, tools: list[str], actor: Actor) -> None:
        while (kept := _without(toolkit, tools)) != tools:
            with suppress(Conflict):  # an admin has just changed them
                async with self._audit.recording(actor, "users", "revoke_toolkit", name, toolkit=toolkit):
                    await self._users.update(name, {"tools": tools}, tools=kept)
            self._tables.invalidate()
            tools = (await self._users.get(name)).tools

    async def _from_groups(self, toolkit: str, actor: Actor) -> None:
        while True:
            rules = (await self._company.settings.shown())["groups"]
            kept = [rule | {"tools": _without(toolkit, rule["tools"])} for rule in rules]
            if not (groups := [rule["group"] for rule, now in zip(rules, kept, strict=True) if rule != now]):
                return
            with suppress(Conflict):  # an admin has just changed them
                async with AsyncExitStack() as entries:
                    for group in groups:
                        entry = self._audit.recording(actor, "users", "revoke_toolkit", GROUP + group, toolkit=toolkit)
                        await entries.enter_async_context(entry)
                    await self._company.change({"groups": kept}, {"groups": rules})


def _without(toolkit: str, tools: Sequence[str]) -> list[str]:
    return [each for each in tools if not is_part_of(toolkit, each)]
