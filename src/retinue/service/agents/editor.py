"""Saving agents through the API: new ones, new versions, and earlier versions restored."""

from functools import partial

from retinue.core.agent_ref import AgentRef
from retinue.core.errors import Conflict, UsageError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.types.api import AgentInfo, User
from retinue.service.agents import trust
from retinue.service.agents.named_approvers import check_approvers
from retinue.service.agents.registry import SavedAgent
from retinue.service.agents.resources import SharedResources
from retinue.service.agents.source import UserAgents
from retinue.service.auth.tokens import Caller
from retinue.service.definitions import secrets
from retinue.service.definitions.spec import AgentSpec


class AgentEditor:
    """Changes saved agents for one caller. `key` is the request's idempotency key."""

    def __init__(self, shared: SharedResources, caller: Caller, key: str | None = None) -> None:
        self._caller = caller
        self._user: User = caller.user
        self._key = key
        self._registry = shared.registry
        self._access = shared.access
        self._users = shared.users
        self._unsealed = partial(secrets.unseal, vault=shared.vault)
        self._source = UserAgents(shared, caller.user.name, is_limited="admin" not in caller.scopes)

    async def create(self, definition: AgentSpec | JsonObject) -> AgentInfo:
        sealed = await self._source.sealed(definition, None)
        if "name" not in sealed:
            raise UsageError("name is missing.")
        self._check_triggers(sealed, self._user.name)
        await check_approvers(self._users, sealed)
        await self._source.validate(sealed)
        request_key = self._key and keyed_id("agent", self._user.name, self._key)
        return await self._shown(await self._registry.add(sealed, self._user, 1, request_key))

    async def update(self, name: str, definition: AgentSpec | JsonObject, base_version: int | None = None) -> AgentInfo:
        """Save a whole definition as the next version. With `base_version`, only if that is still the latest."""
        latest = await self._registry.to_change(name, self._user)
        sealed = {"name": name} | await self._source.sealed(definition, latest.sealed)
        if sealed["name"] != name:
            raise UsageError(f"name must stay {name}. To rename an agent, create another.")
        if self._unsealed(sealed) == self._unsealed(latest.sealed):
            return await self._shown(latest.info)
        if base_version not in (None, latest.info.version):
            raise Conflict(
                f"{latest.info.author} has saved version {latest.info.version} meanwhile. Nothing was saved."
            )
        self._check_triggers(sealed, latest.info.owner)
        await check_approvers(self._users, sealed, latest.sealed)
        if (owner := await self._users.get(latest.info.owner or "")).role != "admin" and self._user.role == "admin":
            trust.refuse_new_allow_rules(sealed, latest.sealed, owner)
        await self._source.validate(sealed)
        await self._access.keep_private(latest, sealed)
        return await self._shown(await self._registry.add(sealed, self._user, (latest.info.version or 0) + 1))

    async def _shown(self, info: AgentInfo) -> AgentInfo:
        return await self._access.describe(self._user, info.name, info.version)

    async def draft(self, name: str, definition: AgentSpec | JsonObject) -> AgentRef:
        """An agent's next version, to try without saving it."""
        self._caller.require("agents")
        latest = await self._registry.to_change(name, self._user)
        sealed = await self._source.sealed(definition, latest.sealed) | {"name": name}
        return AgentRef(definition=sealed, is_limited="admin" not in self._caller.scopes)

    async def restore(self, name: str, version: int) -> AgentInfo:
        """Save an earlier version as the next one, with the secrets that it had."""
        latest = await self._registry.to_change(name, self._user)
        earlier = await self._registry.find(name, version)
        assert isinstance(earlier, SavedAgent)
        spec = self._unsealed(earlier.sealed)
        if self._user.role != "admin":
            own = trust.secrets_entered_by(self._user, await self._registry.history(name), self._unsealed)
            trust.refuse_removed_secrets(spec, self._unsealed(latest.sealed), own)
        return await self.update(name, spec, latest.info.version)

    def _check_triggers(self, spec: JsonObject, owner: str | None) -> None:
        """Require the scope `admin` of an admin whose agent's triggers run as someone else. A member's never do."""
        users = {trigger.get("user") or owner for trigger in spec.get("triggers", ())}
        if self._user.role == "admin" and users - {self._user.name}:
            self._caller.require("admin")
