"""The saved toolkits as one caller reaches them. Every route asks here, so access is checked once."""

import re
import time

from retinue.core.errors import Conflict, Forbidden, NotFound, UsageError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.types.toolkit import SavedToolkitInfo, ToolkitTrial, ToolsetUses
from retinue.service.agents import trust
from retinue.service.agents.resources import SharedResources
from retinue.service.auth.tokens import Caller
from retinue.service.cache import moment
from retinue.service.definitions import secrets
from retinue.service.definitions.spec import ToolsetSpec
from retinue.service.providers.saved_toolkits import SavedToolkit
from retinue.service.toolkits import trials, uses
from retinue.tools.toolset import safe_name

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*")
_LONGEST_NAME = 40
_MOST_OF_A_MEMBER = 100
Given = ToolsetSpec | JsonObject


class UserToolkits:
    """An admin's toolkits are the server's, and a member's are private. `key` is the request's idempotency key."""

    def __init__(self, shared: SharedResources, caller: Caller, key: str | None = None) -> None:
        self._shared = shared
        self._saved = shared.saved_toolkits
        self._toolsets = shared.catalog.toolsets
        self._caller = caller
        self._user = caller.user
        self._is_admin = "admin" in caller.scopes
        self._key = key

    async def all(self) -> list[SavedToolkitInfo]:
        """The caller's own. An admin also has the server's, and learns of members' but not of their settings."""
        return [self._info(saved) for saved in (await self._saved.stored()).values() if self._knows(saved)]

    async def info(self, name: str) -> SavedToolkitInfo:
        return self._info(await self._find(name))

    async def create(self, name: str, given: Given, *, agent: str | None, is_tested: bool) -> SavedToolkitInfo:
        """Save a new toolkit. With `agent`, `***` takes a secret from that agent's own toolkit of this name."""
        if not (len(name) <= _LONGEST_NAME and _NAME.fullmatch(name)):
            raise UsageError(f"“Name” must be up to {_LONGEST_NAME} ASCII letters, digits, - and single _.")
        stored, owner = await self._saved.stored(), None if self._is_admin else self._user.name
        before, toolkit_id = stored.get(name), keyed_id("toolkit", f"{self._user.name} {name}", self._key)
        if before and before.entry and before.id == toolkit_id:
            return self._info(before)
        taken = Conflict(f"The name {name} is taken. Choose another.")
        if (before and (before.entry or owner)) or await self._is_anothers(name):
            raise taken
        if owner and sum(each.owner == owner for each in stored.values()) >= _MOST_OF_A_MEMBER:
            raise Conflict(f"A member may have up to {_MOST_OF_A_MEMBER} toolkits.")
        inline = await self._inline(agent, name, is_moved=True) if agent else None
        entry = await self._checked(name, given, inline, is_tested)
        author = self._user.name
        saved = SavedToolkit(name=name, id=toolkit_id, entry=entry, owner=owner, saved_by=author, saved_at=time.time())
        if not await self._saved.replace(name, before, saved):
            raise taken
        return self._info(saved)

    async def update(self, name: str, given: Given, *, base_version: int | None, is_tested: bool) -> SavedToolkitInfo:
        """Replace a toolkit's settings. With `base_version`, only if that is still the latest."""
        before = await self._to_change(name)
        entry = trials.completed(self._toolsets, name, given, before.entry)
        if entry == before.entry:
            return self._info(before)
        if base_version not in (None, before.version):
            raise Conflict(f"{before.saved_by} has changed {name} meanwhile. Nothing was saved.")
        saved = before.next(await self._checked(name, given, before.entry, is_tested), self._user)
        if not await self._saved.replace(name, before, saved):
            raise Conflict(f"Someone else has changed {name} meanwhile. Nothing was saved.")
        return self._info(saved)

    async def delete(self, name: str, *, force: bool) -> bool:
        """Delete a toolkit, and return whether grants could name it. Without `force`, only if nothing uses it."""
        saved = await self._find(name)
        is_hidden = self._toolsets.has(name)  # its agents and grants then mean the operator's
        if not (force or is_hidden) and (users := uses.in_words(await self.uses(name))):
            raise Conflict(f"{name} is used by {users}, which would stop working. Nothing was deleted.")
        # The server keeps the name, so that its agents can say what became of it and no member takes its place.
        if not await self._saved.replace(name, saved, None if saved.owner else saved.next(None, self._user)):
            raise Conflict(f"Someone else has changed {name} meanwhile. Nothing was deleted.")
        return not (saved.owner or is_hidden)

    async def uses(self, name: str) -> ToolsetUses:
        """What depends on a saved toolkit, or for an admin also on a toolset of the operator's."""
        is_operators = self._is_admin and self._toolsets.has(name)
        return await uses.uses_of(self._shared, name, None if is_operators else (await self._find(name)).owner)

    async def try_out(self, name: str, given: Given, agent: str | None) -> ToolkitTrial:
        """Try settings. `***` takes a secret from the saved toolkit of this name, or from `agent`'s own."""
        saved = (await self._saved.stored()).get(name)
        before = saved.entry if saved and self._may_change(saved) else None
        before = await self._inline(agent, name, is_moved=False) if agent else before
        await self._shared.admin_settings.current()
        entry = trials.completed(self._toolsets, name, given, before)
        return await trials.try_out(self._toolsets, name, entry | {"selected_tools": [], "excluded_tools": []})

    async def _checked(self, name: str, given: Given, before: JsonObject | None, is_tested: bool) -> JsonObject:
        entry = trials.completed(self._toolsets, name, given, before)
        await self._shared.admin_settings.current()
        if address := await trials.private_address(self._toolsets, name, entry):
            raise Forbidden(trials.needs_allowing(address))
        if is_tested and (trial := await trials.try_out(self._toolsets, name, entry)).status == "failed":
            raise UsageError(f"{name} failed its test, and was not saved. {trial.detail}")
        return entry

    async def _inline(self, agent: str, name: str, *, is_moved: bool) -> JsonObject | None:
        """A toolkit inside a saved agent, with its secrets. Only who entered them may take them out of it."""
        self._caller.require("agents")
        registry, vault = self._shared.registry, self._shared.vault
        latest = await registry.to_change(agent, self._user)
        entry: JsonObject | None = secrets.unseal(latest.sealed, vault).get("toolsets", {}).get(name)
        if is_moved and entry:
            owner = await self._shared.users.get(latest.info.owner or "")
            if not (owner.role == "admin" if self._is_admin else owner.name == self._user.name):
                raise Forbidden(f"Only {owner.name} can save this toolkit, since {agent} is their agent.")
            history = await registry.history(agent)
            own = trust.secrets_entered_by(self._user, history, lambda spec: secrets.unseal(spec, vault))
            if not self._is_admin and any(held - own for *_, held in secrets.secrets_in({"toolsets": {name: entry}})):
                raise Forbidden(f"Someone else entered the secret of {name}, so it stays inside {agent}.")
        return entry

    async def _is_anothers(self, name: str) -> bool:
        """Whether a toolset, a connector or a knowledge base has this name. They share grants."""
        operators = [*map(safe_name, self._toolsets.names()), *self._shared.settings.connectors]
        return self._toolsets.has(name) or name in operators or name in await self._shared.saved_bases.current()

    async def _find(self, name: str) -> SavedToolkit:
        if not ((saved := (await self._saved.stored()).get(name)) and self._knows(saved)):
            raise NotFound(f"There is no saved toolkit {name!r:.100} that you may manage.")
        return saved

    async def _to_change(self, name: str) -> SavedToolkit:
        if not self._may_change(saved := await self._find(name)):
            raise Forbidden(f"{name} is {saved.owner}'s private toolkit. An admin can only delete it.")
        return saved

    def _knows(self, saved: SavedToolkit) -> bool:
        return saved.entry is not None and (self._is_admin or saved.owner == self._user.name)

    def _may_change(self, saved: SavedToolkit) -> bool:
        is_own = saved.owner == self._user.name and "agents" in self._caller.scopes
        return is_own if saved.owner else self._is_admin

    def _info(self, saved: SavedToolkit) -> SavedToolkitInfo:
        assert saved.entry
        shown = secrets.mask({"toolsets": {saved.name: saved.entry}})["toolsets"][saved.name]
        return SavedToolkitInfo(
            name=saved.name,
            type=saved.entry["type"],
            toolkit=shown if saved.owner in (None, self._user.name) else None,
            owner=saved.owner,
            version=saved.version,
            saved_by=saved.saved_by,
            saved_at=moment(saved.saved_at),
        )
