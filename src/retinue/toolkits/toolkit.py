"""`Toolkit`: a settings model and decorated methods, as a toolset."""

import builtins
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from types import MethodType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, overload

from msgspec.structs import replace

from retinue.config.parsing.document import ConfigDocument, KeyPath, map_texts
from retinue.config.parsing.validation import same_key, validate
from retinue.core.errors import ConfigError, OutcomeUnknown, RetinueError, ToolError, UsageError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.core.secrets import Masker
from retinue.core.types.api import ToolkitInfo
from retinue.toolkits.settings import OPERATOR_ONLY, ToolkitSettings, revealed, secrets_of
from retinue.toolkits.sources import Source
from retinue.tools.base import Tool, ToolContext
from retinue.tools.functions.function_tool import FunctionTool, ToolOptions
from retinue.tools.functions.signature import Signature
from retinue.tools.lost_replies import delivery_of
from retinue.tools.results import TextWithValue, describe_failure
from retinue.tools.toolset import model_names, sign_ins_of

if TYPE_CHECKING:
    from retinue.net.address_filter import AddressFilter

logger = logging.getLogger("retinue")
F = TypeVar("F", bound=Callable[..., Any])
_MARK = "__toolkit_tool__"
PREVIEW = "__toolkit_preview__"
"""On a tool's method, the function that stands in for `preview_NAME`."""
REQUIRES_PREVIEW = "__toolkit_requires_preview__"
"""On a tool's method, whether a failed preview refuses the call."""
# Alita's configs carry these for its platform and its indexing.
_OF_THE_PLATFORM = {"id", "name", "private", "eliteatitle", "alitatitle", "embeddingmodel", "configurationtype"}
INDEXING_TOOLS = (
    *("index_data", "search_index", "stepback_search_index", "stepback_summary_index"),
    *("list_indexes", "list_collections", "remove_index"),
)
WHO_INDEXES = "only Jira, Confluence, GitHub, Forgejo and TestRail have it, and only if `selected_tools` names it"


@overload
def reads(method: F, /) -> F: ...
@overload
def reads(*, timeout: float) -> Callable[[F], F]: ...
def reads(method: Any = None, /, *, timeout: float | None = None) -> Any:
    """Offer a method that changes nothing. It runs unasked, and again if it was cut off."""
    return _marked(method, {"idempotent": True, "timeout": timeout})


@overload
def writes(method: F, /) -> F: ...
@overload
def writes(*, timeout: float) -> Callable[[F], F]: ...
def writes(method: Any = None, /, *, timeout: float | None = None) -> Any:
    """Offer a method that changes something. It asks first, and is never run again.

    A method `preview_NAME` with the same parameters can say what a call would do, such as with a `diff`.
    """
    return _marked(method, {"writes": True, "timeout": timeout})


def repeatable(*, timeout: float) -> Callable[[F], F]:
    """Offer a method that changes only Retinue's own data. It runs unasked, and again if it was cut off."""
    return partial(_marked, options={"writes": True, "approval": False, "idempotent": True, "timeout": timeout})


def _marked(method: Any, options: ToolOptions) -> Any:
    if method is None:
        return partial(_marked, options=options)
    setattr(method, _MARK, options)
    return method


class Toolkit:
    """The base of a toolkit. Annotate `settings` with a `ToolkitSettings`, and mark methods `@reads` or `@writes`.

    One instance serves every session, so what belongs to one goes in its `ToolContext`'s state.
    """

    settings: ToolkitSettings
    type: ClassVar[str]
    """What a config's `type` says. By default the class's name in lower case."""
    title: ClassVar[str]
    credentials: ClassVar[Sequence[str]] = ()
    """The settings that a server's user can replace with their own."""
    sign_ins: ClassVar[Mapping[str, Sequence[str]]] = {}
    """If there are several ways to sign in, the title and the `credentials` of each. A form shows one at a time."""
    open_to_callers: ClassVar[bool] = False
    """Its settings may come through the API: they name no path, and it connects only through `Service`."""
    absent: ClassVar[Mapping[str, str]] = {}
    """Tools that a config may select and that it lacks, each with the reason."""
    _signatures: ClassVar[dict[tuple[str, object], Signature]]
    _indexed_as: ClassVar[str] = ""
    """For one that has Alita's indexing tools, whose arguments its `index_data` takes."""
    _is_personal = False
    _make_indexing: "Callable[[Toolkit], Toolkit] | None" = None
    _indexing: "Toolkit | None" = None

    def __init_subclass__(cls) -> None:
        cls.type = vars(cls).get("type", cls.__name__.lower().removesuffix("toolkit"))
        cls.title = vars(cls).get("title", cls.__name__.removesuffix("Toolkit"))

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        """It does no I/O. Its tools are called `name__method`, and `name` defaults to its type."""
        try:
            self._set_up(name or self.type, ConfigDocument(type(self).__name__, settings), None)
        except ConfigError as error:
            raise UsageError(str(error)) from None

    @classmethod
    def _from_document(
        cls, name: str, document: ConfigDocument, address_filter: "AddressFilter | None" = None
    ) -> "Toolkit":
        """Make a toolkit from a config. With `address_filter`, the settings are not the operator's own."""
        if address_filter and not cls.open_to_callers:
            raise document.error(("type",), f"a {cls.type} toolkit can be set up only in the operator's files.")
        made = cls.__new__(cls)
        made._set_up(name, document, address_filter)
        if address_filter and (key := next((key for key in OPERATOR_ONLY if getattr(made.settings, key, None)), None)):
            raise document.error((key,), "can be set only in the operator's files.")
        return made

    def _set_up(self, name: str, document: ConfigDocument, address_filter: "AddressFilter | None") -> None:
        self.name = name
        self.settings = self._read_settings(document)
        self._address_filter = address_filter
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._secrets = list(secrets_of(self.settings))

    @classmethod
    def _read_settings(cls, document: ConfigDocument) -> ToolkitSettings:
        model = cls._settings_model()
        return validate(model, _flattened(document, {same_key(name) for name in model.model_fields}))

    @classmethod
    def _settings_model(cls) -> "builtins.type[ToolkitSettings]":
        owner = next(base for base in cls.__mro__ if "settings" in inspect.get_annotations(base))
        is_text = isinstance(inspect.get_annotations(owner)["settings"], str)
        model = inspect.get_annotations(owner, eval_str=is_text)["settings"]
        if not (isinstance(model, type) and issubclass(model, ToolkitSettings)):
            raise UsageError(f"{cls.__name__}.settings must be annotated with a subclass of ToolkitSettings.")
        return model

    @classmethod
    def schema(cls) -> JsonObject:
        """The JSON Schema of its settings. A secret has `writeOnly`, and the `format` password."""
        return cls._settings_model().model_json_schema()

    @classmethod
    def specs(cls) -> list[ToolSpec]:
        """All its tools, under their own names. It needs no settings."""
        return [tool.spec for tool in cls.__new__(cls)._all_tools()]

    @classmethod
    @cache  # the schemas take a server's event loop some 50 ms for each kind
    def info(cls) -> ToolkitInfo:
        """Its type, settings and tools, as listings show them."""
        return ToolkitInfo(
            type=cls.type,
            title=cls.title,
            description=inspect.cleandoc(vars(cls).get("__doc__") or "").partition("\n\n")[0],
            settings=cls.schema(),
            credentials=list(cls.credentials),
            sign_ins=sign_ins_of(cls),
            open_to_callers=cls.open_to_callers,
            tools=cls.specs(),
        )

    async def check(self) -> str:
        """Try the settings without changing anything. Say whom or what they reach, or raise `ToolError`."""
        return f"The settings are valid. {self.title} has no check of its connection."

    @property
    def is_check_partial(self) -> bool:
        """Whether it has secrets that `check` doesn't try."""
        return bool(self._secrets) and type(self).check is Toolkit.check

    def source(self, options: JsonObject) -> Source:
        """The documents that a knowledge base reads through it. `options` are the other keys of that entry."""
        raise ConfigError(f"A {self.type} toolkit can't be a source of documents.")

    def offers(self, tool: str) -> bool:
        """Whether the settings leave this tool in."""
        selected, excluded = self.settings.selected_tools, self.settings.excluded_tools
        return (not selected or tool in selected) and tool not in excluded

    def model_names(self, tools: Sequence[str]) -> Mapping[str, str]:
        """What the model calls each of its tools."""
        return model_names(self.name, tools)

    async def tools(self) -> Sequence[Tool]:
        """The tools that its settings leave in."""
        return [*self._offered, *await self._indexing.tools()] if self._indexing else self._offered

    def _use_indexing(self, make: "Callable[[Toolkit], Toolkit]") -> None:
        """Take the indexing tools, if its settings select any. They need a database, which it doesn't have."""
        if self._indexed_as and not set(INDEXING_TOOLS).isdisjoint(self.settings.selected_tools):
            self._make_indexing, self._indexing = make, make(self)

    def _must_ask(self, tool: str, arguments: JsonObject) -> bool:
        """Whether a person must approve this call, whatever the rules allow."""
        return False

    @property
    def _is_operators(self) -> bool:
        """False if its settings came through the API, or it has a user's own credentials."""
        return not (self._address_filter or self._is_personal)

    async def close(self) -> None:
        """Close its services."""
        for close in self._closers:
            await close()

    @property
    def address(self) -> str:
        """Where its credentials go."""
        return " ".join(str(value) for key, value in self.settings if key.endswith(("url", "host")))

    def with_credentials(self, values: Mapping[str, str]) -> Self:
        """A copy that acts with a user's own credentials."""
        if unknown := values.keys() - set(self.credentials):
            takes = ", ".join(self.credentials) or "none"
            raise UsageError(f"{self.name} takes no credential {min(unknown)!r:.80}. It takes: {takes}.")
        kept = revealed(self.settings.model_dump(exclude_unset=True, exclude=set(self.credentials)))
        if headers := kept.get("custom_headers"):  # these two would take the place of the user's
            kept["custom_headers"] = {k: v for k, v in headers.items() if k.lower() not in ("authorization", "cookie")}
        made = type(self).__new__(type(self))
        made._set_up(self.name, ConfigDocument(self.name, {**kept, **values}), self._address_filter)
        made._is_personal = True
        if self._make_indexing:
            made._use_indexing(self._make_indexing)
        return made

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _hide(self, secret: str) -> None:
        """Mask a secret that is derived from the settings."""
        self._secrets.append(secret)

    def _mask(self, text: str) -> str:
        return Masker(self._secrets)(text)

    def _all_tools(self) -> Sequence[Tool]:
        names = dict.fromkeys(name for base in reversed(type(self).__mro__) for name in vars(base))
        marks: dict[str, Any] = {name: getattr(inspect.getattr_static(self, name), _MARK, None) for name in names}
        return [self._method_tool(name, mark) for name, mark in marks.items() if mark]

    def _method_tool(self, name: str, options: Any) -> Tool:
        """Building a signature is slow, and a server makes a toolkit for each task. So the class keeps them."""
        kind, method = type(self), getattr(self, name)
        if "_signatures" not in vars(kind):
            kind._signatures = {}
        kept = kind._signatures if inspect.ismethod(method) and name not in vars(self) else {}
        if (key := (name, getattr(method, "__func__", None))) not in kept:
            kept[key] = Signature(method, name)
        return FunctionTool(method, options | {"name": name}, kept[key])

    @cached_property
    def _offered(self) -> Sequence[Tool]:
        tools = {tool.spec.name: tool for tool in self._all_tools()}
        for name in (*self.settings.selected_tools, *self.settings.excluded_tools):
            if name not in tools and not (self._indexed_as and name in INDEXING_TOOLS):
                reason = self.absent.get(name) or (name in INDEXING_TOOLS and WHO_INDEXES)
                hint = f" It is not supported: {reason}." if reason else suggest(name, tools)
                logger.warning("The toolkit %s has no tool %r.%s", self.name, name, hint)
        names = self.model_names([name for name in tools if self.offers(name)])
        return [_ToolkitTool(self, tools[own], shown) for own, shown in names.items()]


class _ToolkitTool:
    """A toolkit's tool. Its results and errors have the toolkit's secrets masked, also those in no config."""

    def __init__(self, toolkit: Toolkit, tool: Tool, name: str) -> None:
        self.spec = replace(tool.spec, name=name)
        self.toolkit = toolkit
        self.requires_preview = getattr(getattr(toolkit, tool.spec.name, None), REQUIRES_PREVIEW, False)
        self._tool = tool

    def check(self, arguments: JsonObject) -> None:
        self._tool.check(self._given(arguments))

    def must_ask(self, arguments: JsonObject) -> bool:
        return self.toolkit._must_ask(self._tool.spec.name, arguments)

    async def run(self, arguments: JsonObject, context: ToolContext) -> Any:
        try:
            return await self._masked(self._tool, arguments, context)
        except ToolError:
            raise
        except Exception as error:
            if not self.spec.writes or delivery_of(error) == "not_sent":
                raise
            # Such as an answer of another shape than expected, which comes after the write.
            raise OutcomeUnknown(self.toolkit._mask(describe_failure(error))) from error

    async def preview(self, arguments: JsonObject, context: ToolContext) -> str | None:
        name = self._tool.spec.name
        own = getattr(getattr(self.toolkit, name, None), PREVIEW, None)
        method = getattr(self.toolkit, f"preview_{name}", None) or (own and MethodType(own, self.toolkit))
        return method and await self._masked(FunctionTool(method, {"name": "preview"}), arguments, context)

    def _given(self, arguments: JsonObject) -> JsonObject:
        """Drop the nulls that models send for optional arguments that they mean to leave out."""
        required = self.spec.parameters.get("required", ())
        return {name: value for name, value in arguments.items() if value is not None or name in required}

    async def _masked(self, tool: Tool, arguments: JsonObject, context: ToolContext) -> Any:
        try:
            value = await tool.run(self._given(arguments), context)
        except RetinueError as error:
            error.args = (self.toolkit._mask(str(error)),)
            if isinstance(error, ToolError):
                raise
            raise ToolError(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise ToolError(f"{error.filename}: {error.strerror}.") from None
        if isinstance(value, TextWithValue):
            mask = Masker(self.toolkit._secrets)
            return TextWithValue(mask(str(value)), map_texts(value.value, mask))
        return self.toolkit._mask(value) if isinstance(value, str) else value


def _flattened(document: ConfigDocument, fields: set[str]) -> ConfigDocument:
    """Lift the settings that Alita nests under `settings` and `TYPE_configuration`. The inner value wins."""
    data: dict[str, Any] = {}
    lines = dict(document.lines)
    levels: list[tuple[KeyPath, Mapping[str, Any]]] = [((), document.data)]
    for path, values in levels:
        for key, value in values.items():
            plain = same_key(key)
            if plain not in fields and (plain == "settings" or plain.endswith("configuration")):
                levels += [((*path, key), value)] if isinstance(value, Mapping) and "pgvector" not in plain else []
            elif plain not in _OF_THE_PLATFORM - fields and not (path and value in (None, "")):
                data = {outer: kept for outer, kept in data.items() if not (path and same_key(outer) == plain)}
                data[key] = value
                lines |= {(key,): lines[*path, key]} if (*path, key) in lines else {}
    return ConfigDocument(document.source, data, lines)
