"""An agent's definition as it arrives through the API. It can name no command, variable or path."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from retinue.config.parsing.normalize import is_web_address
from retinue.config.parsing.validation import as_usage_error
from retinue.config.sections.providers import Api
from retinue.config.sections.triggers import Triggers
from retinue.config.tool_files import DESCRIBED
from retinue.core import limits
from retinue.core.agent import AGENT_LISTS, LONGEST_WAIT, SIGNATURE, Rule, StateMode
from retinue.core.errors import UsageError
from retinue.core.json_text import JsonObject

_RESERVED_IN_A_BODY = {"model", "models", "messages", "tools", "stream", "stream_options", "system"}
_RESERVED_IN_A_BODY |= {"input", "previous_response_id", "conversation", "prompt"}


def _address(text: str) -> str:
    if not is_web_address(text := text.strip()) or "@" in text.split("/")[2]:
        raise ValueError("must be an http(s) URL without a user name or password")
    return text


def _extra_body(body: JsonObject) -> JsonObject:
    if reserved := body.keys() & _RESERVED_IN_A_BODY:
        raise ValueError(f"can't set {min(reserved)!r}, which prices and limits depend on")
    return body


Name = Annotated[str, Field(min_length=1, max_length=200)]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Names = Annotated[list[Name], Field(max_length=1000)]
Address = Annotated[str, Field(max_length=8192), AfterValidator(_address)]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_WAIT)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Value = Annotated[str, Field(max_length=16384)]
Headers = Annotated[dict[Name, Value], Field(max_length=100)]


class StrictModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", hide_input_in_errors=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class BudgetSpec(StrictModel):
    tokens: Count | None = None
    dollars: Annotated[float, Field(gt=0, le=1e12)] | None = None
    seconds: Seconds | None = None


class ClientToolSpec(StrictModel):
    """A tool that the caller runs: each call waits until a client claims it and submits the result."""

    name: Word
    description: str = ""
    parameters: JsonObject | None = None
    """A JSON Schema."""
    approval: bool = False
    idempotent: bool = False
    writes: bool | None = None
    """Unset, it is taken to write, unless it is `idempotent` and needs no `approval`."""
    open_world: bool = False
    timeout: Seconds | None = None


class ModelOptions(StrictModel):
    api: Api | None = None
    context_window: Count | None = None
    max_tokens: Count | None = None
    images: bool = True


class ProviderSpec(StrictModel):
    type: Literal["openai", "anthropic"] = "openai"
    api: Api | None = None
    """The protocol. Unset, it follows from `type` and the address."""
    api_base: Address
    api_key: Value | None = None
    headers: Headers = {}
    model_ids: Names = []
    models: Annotated[dict[Name, ModelOptions], Field(max_length=100)] = {}


class ToolsetSpec(StrictModel):
    """Tools that the server runs: those of an API's description, a remote MCP server or a toolkit."""

    type: Word
    """`openapi`, `openrpc`, `opentool`, `mcp`, or one of /api/toolkits."""
    settings: JsonObject = {}
    """A toolkit's, apart from its secrets."""
    secrets: Headers = {}
    """A toolkit's settings that are `writeOnly`. Its `custom_headers` go in `headers`."""
    spec: str | JsonObject | None = None
    """The description, as text, as an object or by its URL. Not for `mcp`."""
    url: Address | None = None
    """The MCP server, or the API's base URL."""
    headers: Headers = {}
    api_key: Value | None = None
    """Sent where the description's security scheme says. Not for `mcp`."""
    fixed_arguments: Annotated[dict[Name, Value | bool | int | float], Field(max_length=100)] = {}
    """Values for a description's parameters, which the model is not shown. Text is kept as a secret."""
    ask_for: Names = []
    """A description's parameters that are never taken for the credential."""
    check_tool: Name | None = None
    """A description's operation that only reads and needs no arguments. Testing the connection calls it."""
    selected_tools: Names = []
    excluded_tools: Names = []
    approval: Literal["allow", "ask"] | None = None
    """For all its tools. By default, reads run and the rest ask."""
    timeout: Seconds | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> "ToolsetSpec":
        if self.type == "mcp" and (self.url is None or self.spec is not None or self.api_key is not None):
            raise ValueError("an MCP server takes `url` and `headers`, and no `spec` or `api_key`")
        if self.type in DESCRIBED and not self.spec:
            raise ValueError("needs `spec`")
        is_toolkit = self.type not in ("mcp", *DESCRIBED)
        others: tuple[str, ...] = ("spec", "url", "api_key", "approval") if is_toolkit else ("settings", "secrets")
        others += () if self.type in DESCRIBED else ("fixed_arguments", "ask_for", "check_tool")
        if stray := next((name for name in others if getattr(self, name)), None):
            raise ValueError(f"`{stray}` doesn't go with the type {self.type}")
        return self


class AgentSpec(StrictModel):
    """An agent's definition. Every field is optional, so the same shape says what a session changes about it."""

    name: Name = "agent"
    description: str = ""
    welcome_message: str = ""
    conversation_starters: Annotated[list[str], Field(max_length=100)] = []
    model: Name | None = None
    """`provider/model`. Null is the server's default."""
    instructions: str = ""
    knows_date: bool = True
    """Tell the model today's date."""
    pipeline: str | None = None
    """A graph in YAML that decides its steps, in place of a model."""
    tools: Names = []
    """The server's toolsets and tools, by name."""
    client_tools: Annotated[list[ClientToolSpec], Field(max_length=1000)] = []
    toolsets: Annotated[dict[Word, ToolsetSpec], Field(max_length=100)] = {}
    added_toolsets: Annotated[dict[Word, ToolsetSpec], Field(max_length=100)] = {}
    """For a session's changes: these join the agent's `toolsets` instead of replacing them."""
    excluded_toolsets: Names = []
    """For a session's changes: those of the agent's `toolsets` to leave out."""
    providers: Annotated[dict[Word, ProviderSpec], Field(max_length=1000)] = {}
    """Endpoints of its own, which `model` can name."""
    lazy_tools_mode: bool | None = None
    agents: Annotated[list["Name | AgentSpec"], Field(max_length=100)] = []
    """Sub-agents, by name or by definition."""
    agents_tool: Annotated[str, Field(pattern=SIGNATURE)] | None = None
    """Offer them all through one tool, given with the names of its arguments: `delegate(agent, task)`."""
    handoffs: Annotated[list["Name | AgentSpec"], Field(max_length=100)] = []
    """Agents that it may hand the conversation to, by name or by definition."""
    remembers: bool = False
    """As a sub-agent, it sees its own earlier tasks of the conversation."""
    skills: Annotated[list[str], Field(max_length=1000)] | None = None
    """Names or whole SKILL.md texts. Null is all of the server's."""
    state: JsonObject | None = None
    state_mode: StateMode = "tool"
    budget: BudgetSpec | None = None
    session_budget: BudgetSpec | None = None
    approval: Annotated[dict[Name, Rule], Field(max_length=1000)] = {}
    always_ask: bool = False
    """Every call that isn't denied asks, whatever a rule or an earlier "always" allows."""
    cautious: bool = False
    """Where no rule says otherwise, only tools that are known just to read run unasked, in its sub-agents too."""
    approvers: Names = []
    """The only users who may approve its calls: names, or `role:admin`. Empty means the session's user."""
    approval_timeout: Seconds | None = None
    max_iterations: Count = 25
    max_repeats: Count = 5
    max_rounds: Count | None = None
    max_calls: Count | None = None
    parallel_tool_calls: bool = True
    temperature: Annotated[float, Field(ge=0, le=100)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    max_tokens: Count | None = None
    reasoning_effort: Name | None = None
    extra_body: Annotated[JsonObject, AfterValidator(_extra_body)] = {}
    fallback_models: Names = []
    output_schema: JsonObject | None = None
    """A JSON Schema that the answer must fit."""
    output_retries: Annotated[int, Field(ge=0, le=100)] = 2
    triggers: Triggers = []
    """The schedules and webhooks that start it. They count only in a saved agent."""


def read_spec(given: AgentSpec | JsonObject) -> JsonObject:
    """The fields that were given, checked, as JSON."""
    with as_usage_error():
        spec = AgentSpec.model_validate(given).model_dump(exclude_unset=True)
    if any(len(path) > limits.SUB_AGENT_DEPTH for path, _ in family(spec)):
        raise UsageError(f"agents: sub-agents may be nested only {limits.SUB_AGENT_DEPTH} levels deep.")
    return spec


def children_of(spec: JsonObject) -> list[JsonObject | str]:
    """A definition's sub-agents, and then the agents that it may hand a conversation to."""
    return [child for name in AGENT_LISTS for child in spec.get(name, ())]


def family(spec: JsonObject, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], JsonObject]]:
    """A definition and those inside it, each with the names that lead to it."""
    yield path, spec
    for child in children_of(spec):
        if isinstance(child, dict):
            yield from family(child, (*path, child.get("name", "agent")))


class Changes(StrictModel):
    expected: JsonObject = {}
    """Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved."""

    def changes(self, mode: str = "python") -> dict[str, Any]:
        """The fields that were given."""
        return self.model_dump(mode=mode, exclude_unset=True, exclude={"expected"})
