"""What a server answers with, beyond sessions and events. Its routes render these, and `Client` reads them."""

from datetime import date, datetime
from typing import Literal

from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.core.record import Record
from retinue.core.usage import Usage

Role = Literal["admin", "member", "viewer"]
Scope = Literal["read", "run", "approve", "agents", "account", "admin"]
CredentialKind = Literal["provider", "tool", "connector"]
ConnectorStatus = Literal["checking", "ready", "failed"]
ToolsetStatus = Literal["ready", "failed", "checking", "untested"]
McpLogin = Literal["needed", "done"]
LocalModelStatus = Literal["available", "preparing", "downloading", "failed", "downloaded", "chosen"]
AuditOutcome = Literal["done", "refused", "unknown"]
SignInRefusal = Literal["domain", "group", "disabled", "denied", "expired", "taken", "failed"]
OWNER = "owner"
"""The first admin. Sessions from the terminal and from embedded code are theirs."""


class Health(Record, frozen=True, kw_only=True):
    status: Literal["ok"]
    version: str


class ServerInfo(Record, frozen=True, kw_only=True):
    version: str
    providers: list[str]
    default_model: str | None
    """None if the first provider's own default is used."""
    is_model_fixed: bool
    """The operator's config names the default model."""
    is_demo: bool
    """The scripted demo is all that there is."""
    can_transcribe: bool
    can_speak: bool
    has_platform: bool


class SignInState(Record, frozen=True, kw_only=True):
    is_signed_in: bool
    company_label: str | None = None
    """What the OpenID Connect provider is called, if there is one."""
    refusal: SignInRefusal | None = None
    """Why someone whom the proxy names is not let in."""


class SignOutPage(Record, frozen=True, kw_only=True):
    url: str | None


class SignInSetup(Record, frozen=True, kw_only=True):
    settings: JsonObject
    """The keys of the config's `sign_in`. Each secret reads `***`."""
    is_fixed: bool
    """They come from the operator's config."""
    redirect_uri: str
    sign_out_uri: str
    """The provider must allow these two."""
    your_peer: str
    """The address that this request's connection came from, which behind a proxy is the proxy's."""
    owner_has_password: bool


class LinkHolder(Record, frozen=True, kw_only=True):
    user: str
    has_password: bool = False


class CompanyAccount(Record, frozen=True, kw_only=True):
    issuer: str
    """The provider's address, or `proxy`."""
    subject: str
    email: str | None
    """Only an address that has been verified."""
    follows_groups: bool
    """Their role follows from their groups, and was not set by an admin."""
    confirmed_until: datetime
    """When their access ends, unless the provider or the proxy vouches for them again."""
    lockout: str | None
    """Why they are disabled until their next sign-in. None if they aren't, or if an admin has disabled them."""


class User(Record, frozen=True, kw_only=True):
    name: str
    role: Role
    tools: list[str]
    """The toolsets and tools that a member's own agents may use, as names or `*` patterns."""
    monthly_cap: float | None
    """In US dollars, for each calendar month in UTC."""
    disabled: bool
    has_password: bool
    created_at: datetime
    is_service: bool = False
    """A service account is for triggers and programs. It can have tokens, but nobody can sign in as it."""
    groups: list[str] = []  # noqa: RUF012 - msgspec copies it
    """Agents can be shared with these. An admin sets them, unless the user has a company account."""
    group_tools: list[str] = []  # noqa: RUF012 - msgspec copies it
    """What the groups of their company account grant, besides `tools`."""
    company: CompanyAccount | None = None


class People(Record, frozen=True, kw_only=True):
    users: list[str]
    groups: list[str]


class AuditEntry(Record, frozen=True, kw_only=True):
    id: str
    time: datetime
    actor: str
    """A user, `(command line)` or `(server)`. Empty for someone who is not signed in."""
    area: str
    action: str
    target: str
    outcome: AuditOutcome
    """`unknown` while the change is under way, and for good if a crash or a fault cut it off."""
    details: JsonObject
    address: str | None
    via: str | None
    """The id of the API token that was used, or `browser`."""


class Identity(Record, frozen=True, kw_only=True):
    user: User
    scopes: list[Scope]
    spent_this_month: float


class TokenInfo(Record, frozen=True, kw_only=True):
    id: str
    user: str
    name: str
    scopes: list[Scope]
    created_at: datetime
    expires_at: datetime | None


class NewToken(TokenInfo, frozen=True, kw_only=True):
    token: str
    """Shown this once. The server keeps only its hash."""


class SignInLink(Record, frozen=True, kw_only=True):
    url: str


class AgentInfo(Record, frozen=True, kw_only=True):
    name: str
    description: str
    definition: JsonObject
    """Each secret reads `***`."""
    read_only: bool
    """It comes from the operator's files, and has no versions."""
    version: int | None = None
    owner: str | None = None
    author: str | None = None
    """Who saved this version."""
    saved_at: datetime | None = None
    error: str | None = None
    """Why its file can't be read."""
    file_tools: JsonObject = {}  # noqa: RUF012 - msgspec copies it
    """Which file tools it wants from a client that offers a folder: the settings of a `files` toolkit."""
    shared_with: list[str] | None = None
    """On a server, who may use it besides its owner and the admins: users, `group:NAME`, or `*` for everyone."""


class AgentSharing(Record, frozen=True, kw_only=True):
    shared_with: list[str]
    """Users, `group:NAME`, or `*` for everyone. Its owner and the admins needn't be listed."""
    source: Literal["default", "chosen", "config"]
    """By default it is shared with everyone, but a saved agent with nobody while it has `powers`."""
    owner: str | None = None
    powers: list[str] = []  # noqa: RUF012 - msgspec copies it
    """Those of a saved agent's toolsets, tools and providers that may hold credentials or write."""
    less_shared_agents: list[str] = []  # noqa: RUF012 - msgspec copies it
    """Its sub-agents and handoffs that are shared with fewer people. Whoever lacks one can't use this agent."""


class ReadAgentFile(Record, frozen=True, kw_only=True):
    definition: JsonObject
    left_out: list[str]
    """The keys that only the operator's files can have, or that nothing knows."""


class SessionSettings(Record, frozen=True, kw_only=True):
    """What a session's next task will run with. Each secret reads `***`."""

    agent: str | None
    """None if it was given a definition."""
    version: int | None
    """None follows the agent's latest."""
    definition: JsonObject
    """With `changes` applied."""
    changes: JsonObject


class Shares(Record, frozen=True, kw_only=True):
    users: list[str]
    """`*` is everyone."""


class SessionRef(Record, frozen=True, kw_only=True):
    id: str


class Match(Record, frozen=True, kw_only=True):
    """The turn of a session that best fits a search."""

    task_id: str | None = None
    """None if no message has any of the words."""
    replaced_by: str | None = None
    """If it is in another version of the conversation, the turn at which the two part."""


class TaskRef(Record, frozen=True, kw_only=True):
    task_id: str


class PendingCall(Record, frozen=True, kw_only=True):
    session_id: str
    """The root session, also where a sub-agent made the call."""
    title: str
    agent: str
    user: str | None
    call: ToolWaiting
    may_approve: bool


class Claim(Record, frozen=True, kw_only=True):
    """What the client that took a call may need to run it."""

    user: str | None = None
    model: str
    state: JsonObject
    preview_digest: str | None = None
    """Set if the approval is bound to a preview. The client then runs the call only if its preview still matches."""


class ModelList(Record, frozen=True, kw_only=True):
    items: list[str]
    next: None = None
    errors: dict[str, str]
    """Why a provider could not be asked, by its name."""


class ToolsetInfo(Record, frozen=True, kw_only=True):
    name: str
    is_mcp: bool
    status: ToolsetStatus
    """`checking` while its test goes on, and `untested` if nothing has shown that its service takes its secret."""
    error: str | None
    tools: list[ToolSpec]
    detail: str | None = None
    """Whom or what its latest test reached."""
    saved_type: str | None = None
    """For a saved toolkit, its type."""
    has_own_credentials: bool = False
    """The caller's own credentials take the place of the shared ones."""
    credentials: list[str] = []  # noqa: RUF012 - msgspec copies it
    """The keys that a user can store their own values for."""
    login: McpLogin | None = None
    """For an MCP server that wants an OAuth sign-in, or has had one."""


class ToolkitInfo(Record, frozen=True, kw_only=True):
    type: str
    title: str
    description: str
    settings: JsonObject
    """A JSON Schema."""
    credentials: list[str]
    """The settings that a user can store their own values for."""
    sign_ins: dict[str, list[str]] = {}  # noqa: RUF012 - msgspec copies it
    """The ways to sign in, each with its settings. Only one is used at a time."""
    open_to_callers: bool
    """Whether a definition that comes through the API may set one up."""
    tools: list[ToolSpec]
    error: str | None = None
    """Why it can't be loaded."""


class Check(Record, frozen=True, kw_only=True):
    ok: bool
    detail: str


class Preview(Record, frozen=True, kw_only=True):
    text: str | None


class SkillInfo(Record, frozen=True, kw_only=True):
    name: str
    description: str
    required_tool_servers: list[str]


class Spending(Record, frozen=True, kw_only=True):
    day: date
    user: str
    model: str
    usage: Usage
    unpriced_tokens: int = 0
    """The tokens, in and out, of the replies that had no price. `usage.cost` leaves them out."""


class CredentialInfo(Record, frozen=True, kw_only=True):
    kind: CredentialKind
    name: str
    keys: list[str]
    is_usable: bool
    """False once the provider or tool is gone, or has another address than it was stored for."""


class FileInfo(Record, frozen=True, kw_only=True):
    id: str
    name: str
    media_type: str
    size: int
    created_at: datetime
    attached: bool
    """Until a message takes it, it is removed after `file_retention_hours`."""

    def part(self) -> dict[str, str]:
        """The file as a part of a message's content."""
        return {"type": "file", "id": self.id}


class FileText(Record, frozen=True, kw_only=True):
    """What a model gets of a file."""

    text: str
    notes: list[str]
    """What a person would see in the file, and the model doesn't. It is told the same."""
    image_count: int
    """Of photos, scanned pages and pictures, which come after the text."""


class ConnectorInfo(Record, frozen=True, kw_only=True):
    name: str
    type: str
    status: ConnectorStatus
    error: str | None


class Repository(Record, frozen=True, kw_only=True):
    name: str
    """As `owner/name`."""
    description: str
    default_branch: str
    is_private: bool


class TreeEntry(Record, frozen=True, kw_only=True):
    path: str
    kind: Literal["file", "folder", "link", "submodule"]
    size: int


class Skipped(Record, frozen=True, kw_only=True):
    path: str
    reason: str


class Estimate(Record, frozen=True, kw_only=True):
    commit: str
    """Give it as `ref` to attach exactly what was estimated."""
    files: int
    size: int
    tokens: int
    """A quarter of the bytes of text. Images, PDF and DOCX are not counted."""
    skipped: list[Skipped]
    excess: str | None
    """Why this is too much to attach."""


class Attached(Record, frozen=True, kw_only=True):
    commit: str
    files: list[FileInfo]
    skipped: list[Skipped]

    def parts(self) -> list[dict[str, str]]:
        """The files as parts of a message's content."""
        return [file.part() for file in self.files]


class Transcription(Record, frozen=True, kw_only=True):
    text: str


class SavedSettings(Record, frozen=True, kw_only=True):
    allowed_urls: list[str]
    providers: dict[str, JsonObject]
    default_model: str | None = None
    demo: bool = False
    local_model: str | None = None
    public_url: str | None = None


class ProviderPreset(Record, frozen=True, kw_only=True):
    name: str
    title: str
    type: Literal["openai", "anthropic"]
    api_base: str
    model: str | None
    needs_key: bool


class ProviderTrial(Record, frozen=True, kw_only=True):
    models: list[str]
    suggested: str | None
    error: str | None


class LocalModelInfo(Record, frozen=True, kw_only=True):
    id: str
    title: str
    about: str
    source: str
    """Its name on Hugging Face."""
    size: int
    received: int
    status: LocalModelStatus
    error: str | None


class PipelineNode(Record, frozen=True, kw_only=True):
    id: str
    type: str


class PipelineEdge(Record, frozen=True, kw_only=True):
    source: str
    target: str
    """A node's id, or `END`."""
    label: str | None


class PipelineGraph(Record, frozen=True, kw_only=True):
    entry: str
    nodes: list[PipelineNode]
    edges: list[PipelineEdge]
