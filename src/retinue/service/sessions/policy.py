"""Gives the engine a server's rules for a session: whose resources its agent gets, and what its caller may do."""

from functools import partial

from retinue.core.types.api import OWNER
from retinue.runtime.agent.resolver import AgentResolver
from retinue.runtime.agent.sources import ProgramAgents
from retinue.runtime.sessions.policy import Policy
from retinue.service.agents.resources import SharedResources
from retinue.service.agents.source import UserAgents
from retinue.service.auth.tokens import Caller
from retinue.service.sessions.approvers import check_decision


class ServerAccounts:
    """Tells the engine about the server's users: the `Accounts` of its manager, and each request's `Policy`."""

    def __init__(self, shared: SharedResources, program: ProgramAgents) -> None:
        self.users = shared.users
        self.tables = shared.tables
        self._shared = shared
        self._program = program

    def generation(self) -> int:
        return self._shared.registry.generation()

    async def is_disabled(self, user: str | None) -> bool:
        return (await self.users.get(user or OWNER)).disabled

    def resolver(self, user: str | None, *, is_limited: bool = True, reader: str = "") -> AgentResolver:
        source = UserAgents(self._shared, user or OWNER, is_limited=is_limited, reader=reader)
        return AgentResolver(self._program, source)

    def policy(self, caller: Caller, owner: str) -> Policy:
        """The rules for a caller in a session of `owner`. Its agent always runs with its owner's resources."""
        is_limited = owner != caller.user.name or "admin" not in caller.scopes
        resolver = self.resolver(owner, is_limited=is_limited, reader=caller.user.name)
        return Policy(
            resolver, self._shared.settings.server.tasks_per_user, partial(check_decision, caller.user, owner)
        )
