"""Builds the agents of a server's sessions, with the tools, credentials and rules of one user."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from retinue.core.agent import Agent
from retinue.core.agent_ref import AgentRef
from retinue.core.errors import Forbidden, NoProvider, NotBound
from retinue.core.json_text import JsonObject
from retinue.core.types.api import SessionSettings
from retinue.net.address_filter import read_url
from retinue.net.errors import NetError, Refused
from retinue.runtime.agent.bound_agent import BoundAgent, bind
from retinue.runtime.agent.setup import Setup, digest_of
from retinue.runtime.agent.sources import AgentGone
from retinue.service.agents.registry import SavedAgent
from retinue.service.agents.resources import SharedResources
from retinue.service.definitions import from_spec, secrets
from retinue.service.definitions.spec import AgentSpec, family, read_spec

Choice = str | AgentRef | AgentSpec | JsonObject
"""An agent as a request gives it: a name, a name with a version, or a definition."""


class UserAgents:
    """The `AgentSource` of a server. Its input came through the API, so it is checked and its secrets encrypted."""

    def __init__(self, shared: SharedResources, user: str, *, is_limited: bool = True, reader: str = "") -> None:
        """`is_limited` holds what arrives to a member's rules on approvals, even if `user` is an admin.

        `reader` is whom agents are described to, if that is not `user`.
        """
        self._reader = reader or user
        self._shared = shared
        self._registry = shared.registry
        self._user = user
        self._is_limited = is_limited

    def generation(self) -> int:
        return self._registry.generation()

    def stored(self, session_id: str, setup: Setup, changes: dict[str, Any]) -> AgentRef:
        return _without_objects(session_id, setup)

    async def chosen(self, choice: Choice, before: AgentRef | None) -> AgentRef:
        if isinstance(choice, str | AgentRef):
            return AgentRef(choice) if isinstance(choice, str) else choice
        definition = await self.sealed(choice, before.definition if before else None)
        return AgentRef(definition=definition, is_limited=self._is_limited)

    async def changed(self, ref: AgentRef, changes: dict[str, Any]) -> AgentRef:
        sealed = await self.sealed(changes, (ref.definition or {}) | ref.changes)
        return replace(ref.changed(sealed), is_limited=ref.is_limited or self._is_limited)

    async def build(self, session_id: str, ref: AgentRef) -> tuple[Setup, BoundAgent]:
        resources = await self._shared.of(await self._shared.users.get(self._user))
        base: Agent | SavedAgent | JsonObject = ref.definition or {}
        if ref.name is not None:
            await self._check_same_agent(ref.name, ref.created_at)
            base = await resources.find_agent(ref.name, ref.version, session_id)
            if ref.created_at is None:
                ref = replace(ref, created_at=base.created_at if isinstance(base, SavedAgent) else 0.0)
        made = await resources.make(base, ref.changes, is_limited=ref.is_limited, others_toolsets=ref.others_toolsets)
        agent = await bind(made, resources)
        agent.setup_id = digest_of(ref) + (f"@{base.info.version}" if isinstance(base, SavedAgent) else "")
        return Setup(ref, msgspec.to_builtins(agent.definition), is_served=True), agent

    async def _check_same_agent(self, name: str, created_at: float | None) -> None:
        """Raise if a session's saved agent was deleted. Anyone may take its name then, but not its sessions."""
        if self._registry.is_file(name):
            return
        saved = await self._registry.saved(name)
        if (created_at and not saved) or (saved and created_at not in (None, saved.created_at)):
            raise AgentGone(f"This session's agent {name} has been deleted. Give the session another.")

    async def describe(self, setup: Setup) -> SessionSettings:
        ref, registry = setup.ref, self._registry
        is_saved = setup.is_served and ref.name and not registry.is_file(ref.name)
        saved = await registry.saved(str(ref.name), ref.version) if is_saved else None
        base = saved.sealed if saved else ref.definition or setup.base
        if ref.name and not await self._shared.access.may_use(await self._shared.users.get(self._reader), ref.name):
            base = {"name": ref.name}
        brought = {*(tool["name"] for tool in ref.changes.get("client_tools", ())), *ref.changes.get("toolsets", ())}
        if brought and "tools" in base:
            base = base | {"tools": [name for name in base["tools"] if name not in brought]}
        definition = secrets.mask({"model": setup.base.get("model")} | base | ref.changes)
        changes = secrets.mask(ref.changes)
        return SessionSettings(agent=ref.name, version=ref.version, definition=definition, changes=changes)

    async def sealed(self, given: AgentSpec | JsonObject, before: JsonObject | None) -> JsonObject:
        """Check a definition, and encrypt its secrets. An address or a tool that could not be used is refused now."""
        spec, shared, toolsets = read_spec(given), self._shared, self._shared.catalog.toolsets
        await shared.admin_settings.current()
        if inner_tools := [name for path, member in family(spec) if path for name in member.get("tools", ())]:
            resources = await shared.of(await shared.users.get(self._user))
            for name in inner_tools:
                resources.toolset(name)
        for text in filter(None, (member.get("pipeline") for _, member in family(spec))):
            await shared.catalog.pipeline(text)
        addresses = list(secrets.addresses(spec))
        for field, entry in secrets.toolkits(spec):
            addresses += from_spec.sort_settings(toolsets.kind(entry["type"]), field, entry)
        for field, address in addresses:
            with suppress(NetError):  # a name may well resolve later
                try:
                    await toolsets.address_filter.addresses_for(read_url(address))
                except Refused as error:
                    raise Forbidden(f"{field}: {error}") from None
        return secrets.seal(spec, shared.vault, before)

    async def validate(self, sealed: JsonObject) -> None:
        """Raise what a session of this definition would, apart from a missing provider, which may be added later."""
        self.generation()  # which takes in edited files
        with suppress(NoProvider):
            await self.build("", AgentRef(definition=sealed, is_limited=self._is_limited))


def for_another_user(setup: Setup) -> Setup:
    """The setup of a branch that is made from a shared session. It lacks whatever holds a secret.

    The toolsets that remain are marked, so that they don't get the reader's credentials.
    """
    ref = _without_objects("that was shared", setup)
    definition = ref.definition and secrets.without_secrets(ref.definition)
    changes = secrets.without_secrets(ref.changes)
    others = tuple(sorted({*secrets.toolset_names(definition or {}), *secrets.toolset_names(changes)}))
    return Setup(
        replace(ref, definition=definition, changes=changes, others_toolsets=others), setup.base, is_served=True
    )


def _without_objects(session_id: str, setup: Setup) -> AgentRef:
    if setup.unstored:
        raise NotBound(f"Session {session_id} has Python objects of the program that made it. Give it another agent.")
    return setup.ref
