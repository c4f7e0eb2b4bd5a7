"""What the names in an agent stand for when one user runs it."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from retinue.catalog.catalog import Catalog
from retinue.config.agents.agent_files import is_agent_path
from retinue.config.settings import Settings
from retinue.config.vault import Vault
from retinue.core.agent import PLATFORM_PREFIX, Agent, Skill, WorkflowCode
from retinue.core.errors import ConfigError, Forbidden
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model
from retinue.core.types.api import OWNER, User
from retinue.hooks.definition import Hook
from retinue.memory.toolset import MemoryToolset
from retinue.models.by_hand import BY_HAND
from retinue.service.agents import trust
from retinue.service.agents.access import AgentAccess
from retinue.service.agents.registry import AgentRegistry, SavedAgent
from retinue.service.agents.user_toolsets import LatestVersion, deleted, personal
from retinue.service.auth import spending, tool_grants
from retinue.service.auth.keyring import Keyring
from retinue.service.auth.users import Users
from retinue.service.cache import Tables
from retinue.service.definitions import from_spec, secrets
from retinue.service.definitions.spec import children_of, family
from retinue.service.providers.admin_settings import AdminSettings
from retinue.service.providers.credentials import Credentials
from retinue.service.providers.pool import Pooled, ResourcePool
from retinue.service.providers.saved_toolkits import SavedToolkit, SavedToolkits
from retinue.service.providers.toolset_checks import ToolsetChecks
from retinue.service.providers.user_models import UserModels
from retinue.service.saved_bases import SavedBases
from retinue.tools.selection import Selection
from retinue.tools.toolset import FixedToolset, MissingToolset, Toolset


@dataclasses.dataclass(frozen=True, slots=True)
class SharedResources:
    """What the agents of all users are made from."""

    catalog: Catalog
    registry: AgentRegistry
    users: Users
    credentials: Credentials
    admin_settings: AdminSettings
    tables: Tables
    vault: Vault
    pool: ResourcePool
    saved_bases: SavedBases
    access: AgentAccess
    saved_toolkits: SavedToolkits
    checks: ToolsetChecks = dataclasses.field(default_factory=ToolsetChecks)

    @property
    def settings(self) -> Settings:
        return self.catalog.toolsets.settings

    async def of(self, user: User, own_providers: JsonObject | None = None) -> "UserResources":
        """The part that one user may use. `own_providers` are those that their agent brings."""
        await self.saved_bases.current()
        keyring, saved = await self.credentials.keyring(user.name), await self.admin_settings.providers()
        models = UserModels(self.catalog, self.admin_settings, self.pool, keyring, saved, own_providers or {})
        return UserResources(self, user, keyring, models, await self.saved_toolkits.stored())


class UserResources:
    """The `Resources` of one agent, as one user runs it: their granted tools, own credentials and spending cap."""

    def __init__(
        self,
        shared: SharedResources,
        user: User,
        keyring: Keyring,
        models: UserModels,
        toolkits: dict[str, SavedToolkit],
    ) -> None:
        self.mask = shared.catalog.mask
        self.models = models
        self.is_model_fixed = False
        self._has_users_model = False
        """The user chose the agent's model, and not its author."""
        self._users_providers: set[str] = set()
        self._shared = shared
        self._catalog = shared.catalog
        self._user = user
        self.keyring = keyring
        self._saved_toolkits = toolkits
        self._author = user.name
        self._authors_tools: set[str] = set()
        """The names in the agent's latest version, as opposed to those that the user has added."""
        self._is_author_admin = False
        self._others_entries: list[JsonObject] = []
        """The toolkits inside the agent, if someone else wrote it."""
        self._others_toolsets: Sequence[str] = ()
        """The names of those that came with a branch of someone else's chat."""
        self._allowlists = _allowlists_of(shared.users, user)
        self._trusted_children: Sequence[Agent | str] = ()
        self._may_name_paths = False
        self._is_earlier_version = False
        self._removed_toolsets: set[str] = set()
        self._held: list[Pooled[Any]] = []
        self._named_agents: set[str] = set()
        """The agents that have been looked up, here or for any sub-agent or handoff of the same session."""
        self._notes_agent: str | None = ""
        """For another member's agent, the name that its notes are kept under. None if it may have none."""

    @property
    def user(self) -> User:
        return self._user

    async def make(
        self,
        base: Agent | SavedAgent | JsonObject,
        sealed_changes: JsonObject,
        *,
        is_limited: bool = False,
        others_toolsets: Sequence[str] = (),
    ) -> Agent:
        """Make the agent to run, from the operator's, a saved one or the user's own definition, and their changes.

        It also widens or narrows these resources, by how far that agent's author is trusted.
        """
        shared, user, unseal = self._shared, self._user, partial(secrets.unseal, vault=self._shared.vault)
        owner = await shared.users.get(base.info.owner or "") if isinstance(base, SavedAgent) else user
        spec = {} if isinstance(base, Agent) else base if isinstance(base, dict) else base.sealed
        spec, changes = unseal(spec), unseal(sealed_changes)
        latest = None
        if isinstance(base, SavedAgent) and owner.role != "admin":
            self._notes_agent = "" if owner.name == user.name else f"{owner.name}/{base.info.name}"
            spec = trust.without_allow_rules(spec)
        if isinstance(base, SavedAgent) and (newer := await self._newer_than(base)):
            latest = unseal(newer.sealed)
            entered = trust.secrets_entered_by(user, await shared.registry.history(base.info.name), unseal)
            spec, self._removed_toolsets = trust.with_latest_secrets(spec, latest, entered)
            if owner.name != user.name:
                spec = trust.under_latest_rules(spec, latest)
        self._is_author_admin = owner.role == "admin"
        self._others_toolsets = others_toolsets
        self._others_entries = [entry for _, entry, _ in secrets.secrets_in(spec) if owner.name != user.name]
        agent = self._with_saved(base) if isinstance(base, Agent) else from_spec.agent_from(spec, self._own_toolset)
        self._author = OWNER if isinstance(base, Agent) else owner.name
        self._authors_tools = {name for _, member in family(latest or spec) for name in member.get("tools", ())}
        self._authors_tools |= {name for name in agent.tools if isinstance(name, str) and isinstance(base, Agent)}
        if is_limited and isinstance(base, dict):
            tool_grants.refuse_allow_rules(spec)
        if latest is not None and owner.role == "admin":
            self._trust_what_remains(agent, spec, latest)
        elif isinstance(base, Agent) or owner.role == "admin":
            self._trust(agent)
            self._may_name_paths = isinstance(base, Agent) and self._shared.registry.is_file(base.name)
        else:
            tool_grants.refuse_allow_rules(spec)
            self._allowlists += _allowlists_of(shared.users, owner) if owner.name != user.name else []
        is_limited = is_limited or user.role != "admin"
        is_others = user.name != (OWNER if isinstance(base, Agent) else owner.name)
        has_others_rules = is_others and (is_limited or "approval" not in changes)
        self.is_model_fixed = is_limited and is_others and bool(agent.workflow or agent.pipeline)
        if self.is_model_fixed:
            changes = tool_grants.for_a_workflow(agent, changes)
        self._users_providers = {name for _, member in family(changes) for name in member.get("providers", ())}
        self._has_users_model = not is_others or "model" in changes or bool(self._users_providers)
        if changes and is_limited:
            is_own = not isinstance(base, Agent) and owner.name == user.name
            changes = tool_grants.tightened(Agent() if is_own else agent, changes)
        for _, member in (*family(spec), *family(changes)):
            self.models.own = {**self.models.own, **member.get("providers", {})}
        if not changes:
            return agent
        self._refuse_moved_toolkits(latest or spec, changes)
        brought = [tool["name"] for tool in changes.get("client_tools", ()) if tool.get("approval")]
        if not isinstance(base, Agent):  # each kind of tool that the changes don't name stays
            changes = {key: spec[key] for key in from_spec.KINDS_OF_TOOLS if key in spec} | changes
            changes |= {"tools": changes.get("tools", [])}
        fields = from_spec.fields_from(changes, self._own_toolset, agent if isinstance(base, Agent) else None)
        agent = dataclasses.replace(agent, **fields)
        return trust.asking_for(agent, brought) if has_others_rules else agent

    def _refuse_moved_toolkits(self, spec: JsonObject, changes: JsonObject) -> None:
        """Raise if changes take the author's private toolkit out of a sub-agent, and so from under its rules."""
        for name in changes.get("tools", ()):
            saved = self.saved_toolkit(name) if name in self._authors_tools else None
            if saved and saved.owner not in (None, self._user.name) and name not in spec.get("tools", ()):
                raise _private(name)

    def _with_saved(self, agent: Agent) -> Agent:
        """Let a file's agent have the saved toolkits that were taken for missing when the file was read."""
        if not any(isinstance(each, MissingToolset) for each in agent.tools):
            return agent

        def is_the_servers(name: str) -> bool:
            return bool((saved := self.saved_toolkit(name)) and saved.entry and not saved.owner)

        tools = [t.name if isinstance(t, MissingToolset) and is_the_servers(t.name) else t for t in agent.tools]
        return dataclasses.replace(agent, tools=tools)

    def _trust(self, agent: Agent) -> None:
        """Allow the tools and sub-agents that the operator or an admin gave an agent, whoever runs it."""
        self._trusted_children = [*agent.agents, *agent.handoffs]
        if self._allowlists:
            names = [tool for tool in agent.tools if isinstance(tool, str)]
            names += [name for skill in self.skills(agent.skills).values() for name in skill.required_tool_servers]
            self._allowlists = [tool_grants.ToolAllowlist(self._shared.users, self._user, names)]

    async def _newer_than(self, saved: SavedAgent) -> SavedAgent | None:
        """The agent's latest version, if that is another and the user is no admin."""
        latest = None if self._user.role == "admin" else await self._shared.registry.saved(saved.info.name)
        return latest if latest and latest.info.version != saved.info.version else None

    def _trust_what_remains(self, agent: Agent, spec: JsonObject, latest: JsonObject) -> None:
        """Allow an earlier version only the tools and sub-agents that the latest still has."""
        is_current = trust.sub_agents_in(latest)
        children = zip([*agent.agents, *agent.handoffs], children_of(spec), strict=True)
        # A name that is no platform's lends nothing, and staying trusted keeps a member's agent from taking its place.
        trusted = [
            child
            for child, given in children
            if is_current(given) or (isinstance(given, str) and not given.startswith(PLATFORM_PREFIX))
        ]
        self._trust(Agent(tools=latest.get("tools", ()), skills=latest.get("skills"), agents=trusted))
        self._is_earlier_version = True

    def _own_toolset(self, name: str, entry: JsonObject) -> Toolset:
        if name in self._removed_toolsets:
            return FixedToolset(name, Forbidden("The agent's latest version no longer has it."))
        make = partial(from_spec.toolset_from, self._catalog.toolsets, name, entry)
        toolset = self._hold(self._shared.pool.acquire([self._user.name, name, entry], make))
        # Another member must not get to act as the user, and a secret that the user wrote here is meant to be used.
        is_own = name not in self._others_toolsets and not secrets.has_secrets(entry)
        is_personal = self._is_author_admin if entry in self._others_entries else is_own
        return self._personal(toolset, is_inline=True) if is_personal else toolset

    def _hold(self, pooled: Pooled[Toolset]) -> Toolset:
        if pooled not in self._held:
            self._held.append(pooled)
        return pooled.held

    async def model(self, name: str | None) -> Model:
        return await self.models.model(name)

    def skills(self, choices: Sequence[str | Skill] | None) -> dict[str, Skill]:
        return self._catalog.skills(choices)

    def hooks(self, choices: Sequence[object] | None) -> list[Hook]:
        return self._catalog.hooks(choices)

    def skill_problems(self, names: Iterable[str]) -> list[str]:
        return self._catalog.skill_problems(names)

    def toolset(self, name: str, *, lenient: bool = False) -> Selection:
        selection = self._find(name, lenient=lenient)
        if (saved := self.saved_toolkit(name)) and saved.owner:  # a private toolkit needs no grant
            return selection
        try:
            only_for = getattr(selection.toolset, "only_for", None)  # a private knowledge base's owner
            if only_for not in (None, self._user.name):
                raise Forbidden(f"tools: {name!r:.100} is another user's private knowledge base.")
            for allowlist in self._allowlists:
                if allowlist.user.name != only_for:
                    selection = allowlist.narrowed(selection, name)
        except Forbidden as error:
            if not (lenient or self._is_earlier_version):
                raise
            return Selection(FixedToolset(name, error))
        return selection

    def any_toolset(self, name: str) -> Selection:
        return self._find(name, lenient=False)

    def _find(self, name: str, *, lenient: bool) -> Selection:
        if not (saved := self.saved_toolkit(name)):
            try:
                selection = self._catalog.toolset(name, lenient=lenient)
            except ConfigError as error:  # whoever named it may have no files to look in
                raise ConfigError(
                    re.sub(r" in \S.* or the config\.", " on this server.", str(error), count=1)
                ) from None
            return Selection(self._personal(selection.toolset), selection.pattern)
        # An agent may have its author's private toolkits, and what a user adds to it may have theirs.
        if saved.owner not in (None, self._author if name in self._authors_tools else self._user.name):
            refusal = _private(name)
            if not (lenient or self._is_earlier_version or self._user.role == "admin"):  # who may edit their agents
                raise refusal
            return Selection(FixedToolset(saved.name, refusal))
        if not saved.entry:
            if not lenient:
                raise deleted(saved.name)
            return Selection(FixedToolset(saved.name, deleted(saved.name)))
        keyring = None if saved.owner else partial(self._shared.credentials.keyring, self._user.name)
        toolset = LatestVersion(self._shared.saved_toolkits, saved, self._shared.pool, keyring)
        return Selection(toolset, "*" if name == saved.name else name)

    def saved_toolkit(self, name: str) -> SavedToolkit | None:
        return self._shared.saved_toolkits.named_in(self._saved_toolkits, name)

    def as_shared(self, name: str) -> Toolset:
        """A whole toolset with its own credentials. Access to it is for the caller to check."""
        if not (saved := self.saved_toolkit(name)):
            return self._catalog.any_toolset(name).toolset
        return (
            self._hold(self._shared.saved_toolkits.opened(saved)) if saved.entry else FixedToolset(name, deleted(name))
        )

    def as_used(self, name: str) -> Toolset:
        """`as_shared`, with the user's own credentials if they have stored some."""
        saved = self.saved_toolkit(name)
        return self.as_shared(name) if saved and saved.owner else self._personal(self.as_shared(name))

    def _personal(self, shared: Toolset, *, is_inline: bool = False) -> Toolset:
        if isinstance(shared, MemoryToolset):
            return shared.for_agent(self._notes_agent)
        own = personal(self._shared.pool, self.keyring, shared, is_inline=is_inline)
        return self._hold(own) if own else shared

    def adopt(self, toolset: Toolset) -> Selection:
        return Selection(toolset) if self._shared.pool.holds(toolset) else self._catalog.adopt(toolset)

    async def sub_agent(self, choice: Agent | str, session_id: str) -> tuple[Agent, "UserResources"]:
        is_trusted = any(child is choice for child in self._trusted_children)
        if isinstance(choice, Agent) and not is_trusted:
            return choice, self
        base: Agent | SavedAgent
        if isinstance(choice, Agent):
            base = choice
        elif is_trusted and is_agent_path(choice) and self._may_name_paths:
            base = self._catalog.agent(choice, session_id)
            if self._shared.registry.is_file(base.name):
                await self._admit(base.name)
        else:
            base = await self.find_agent(choice, None, session_id, is_trusted=is_trusted)
        owner = base.info.owner if isinstance(base, SavedAgent) and is_trusted else None
        if owner and owner != self._user.name and (await self._shared.users.get(owner)).role != "admin":
            raise Forbidden(
                f"agents: {choice} is a member's, so the operator's and admins' agents can't delegate to it."
            )
        providers = dict(self.models.own) if isinstance(choice, Agent) else {}
        if isinstance(choice, Agent) and (choice.workflow or choice.pipeline) and self._user.role != "admin":
            providers = {name: each for name, each in providers.items() if name not in self._users_providers}
        resources = await self._shared.of(self._user, providers)
        resources._held += self._held
        resources._named_agents = self._named_agents
        agent = await resources.make(base, {})
        if self._notes_agent != "":  # a sub-agent's answer reaches its caller's author, so it sees no more than they do
            resources._notes_agent = self._notes_agent if resources._notes_agent in ("", self._notes_agent) else None
        resources.is_model_fixed &= self._has_users_model
        resources._has_users_model |= self._has_users_model and agent.model is None and not resources.is_model_fixed
        resources._users_providers = self._users_providers & providers.keys()
        return agent, resources

    async def find_agent(
        self, name: str, version: int | None, session_id: str, *, is_trusted: bool = False
    ) -> Agent | SavedAgent:
        """Find an agent by name. A platform's needs a grant, as a toolset does, since it has its own credentials."""
        if not name.startswith(PLATFORM_PREFIX):
            await self._admit(name)
            return await self._shared.registry.find(name, version, session_id)
        for allowlist in [] if is_trusted else self._allowlists:
            if not (allowlist.covers(name) or allowlist.covers(name.rpartition("@")[0])):
                raise allowlist.refusal("agent", name)
        return await self._catalog.find(name)

    async def _admit(self, name: str) -> None:
        await self._shared.access.check(await self._shared.users.get(self._user.name), name)
        self._named_agents.add(name)

    async def check_access(self) -> None:
        if self._named_agents:
            user = await self._shared.users.get(self._user.name)
            for name in list(self._named_agents):
                await self._shared.access.check_shared(user, name)

    async def pipeline(self, text: str, step_limit: int) -> WorkflowCode:
        return await self._catalog.pipeline(text, step_limit)

    async def check_cap(self, model: str) -> bool:
        """Raise if the user is disabled or past their cap. An endpoint that the agent brought isn't capped."""
        user = await self._shared.users.get(self._user.name)
        if user.disabled:
            raise Forbidden(f"The user {user.name} has been disabled.")
        await self.check_access()
        provider, slash, _ = model.partition("/")
        if user.monthly_cap is None or model == BY_HAND or (slash and provider in self.models.own):
            return False
        await spending.check_cap(self._shared.tables, user)
        return True


def _allowlists_of(users: Users, user: User) -> list[tool_grants.ToolAllowlist]:
    return [] if user.role == "admin" else [tool_grants.ToolAllowlist(users, user)]


def _private(name: str) -> Forbidden:
    return Forbidden(f"tools: {name!r:.100} is another user's private toolkit.")
