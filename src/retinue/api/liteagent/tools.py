"""Translates LiteAgent's tool documents into a definition's toolsets and client tools."""

import asyncio
import re
from typing import Any

from pydantic import ValidationError

from retinue.api.liteagent.requests import ADDRESS, LiteApiKey, LiteClientTools, LiteOpenSpec
from retinue.core.errors import RetinueError, UsageError
from retinue.core.json_text import JsonObject, to_text
from retinue.core.secrets import MASK
from retinue.service.definitions.from_spec import toolset_from
from retinue.service.services import Services
from retinue.tools.api import parsing
from retinue.tools.api.operation import described
from retinue.tools.api.references import References
from retinue.tools.api.schemas import arguments_schema

_TYPES = {"openapi": "openapi", "jsonrpcHttp": "openrpc", "opentool": "opentool"}
_REFUSED = {
    "mcpStdio": "mcpStdio would run a command on the server. Use mcpHttp, or have the operator add it to mcp.json",
    "openmodbus": "openmodbus is not supported. Run such tools in the client, through callbackOpenTool",
    "serialport": "serialport is not supported. Run such tools in the client, through callbackOpenTool",
}
_TOOLSET_PREFIX = re.compile(r"^(spec|preset)\d+__")
_FUNCTION_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MOST_FUNCTIONS = 1000
_CALLBACK_SECONDS = 60.0


def shown_function(name: str) -> str:
    """Return a function's name as its document has it, without the toolset's prefix that the model sees."""
    return _TOOLSET_PREFIX.sub("", name)


async def toolset_of(services: Services, spec: LiteOpenSpec, name: str, field: str) -> JsonObject:
    """Translate a tool document into a toolset's entry. These clients can't approve, so its tools run unasked."""
    if spec.protocol in _REFUSED:
        raise UsageError(f"{field}.protocol: {_REFUSED[spec.protocol]}.")
    document = await asyncio.to_thread(_read, spec.open_spec, f"{field}.openSpec")
    entry: JsonObject = {"approval": "allow", "headers": _authorization(spec.api_key)}
    if spec.protocol == "mcpHttp":
        url, token = _mcp_server(document, f"{field}.openSpec")
        key = _authorization(LiteApiKey.model_construct(api_key=token, type="bearer"))
        entry |= {"type": "mcp", "url": url, "headers": key or entry["headers"]}
    else:
        has_its_own = spec.protocol == "opentool" and document.get("server")
        url_given = None if has_its_own else spec.server_url or None
        entry |= {"type": _TYPES[spec.protocol], "spec": spec.open_spec, "url": url_given}
    try:
        await _try_out(services, name, entry)
    except RetinueError as error:
        why = str(error).replace(f"The description of {name}: ", "").replace("base_url", "serverUrl")
        raise UsageError(f"{field}: {why}") from None
    return entry


async def _try_out(services: Services, name: str, entry: JsonObject) -> None:
    """Raise if a description is broken. A task would only warn of it, and these clients are shown no warnings."""
    toolset = toolset_from(services.catalog.toolsets, name, entry)
    try:
        if entry["type"] != "mcp":  # reading a description contacts nobody
            await toolset.tools()
    finally:
        await toolset.close()


def _read(text: str, field: str) -> JsonObject:
    try:
        document = parsing.parse(text.encode())
    except ValueError as error:
        raise UsageError(f"{field}: {str(error).rstrip('.')}.") from None
    if not isinstance(document, dict):
        raise UsageError(f"{field}: must hold the document itself, as a JSON object.")
    return document


def _authorization(key: LiteApiKey | None) -> dict[str, str]:
    if key is None or not key.api_key:
        return {}
    is_whole = key.type == "original" or key.api_key == MASK
    return {"Authorization": key.api_key if is_whole else f"{key.type.title()} {key.api_key}"}


def _mcp_server(document: JsonObject, field: str) -> tuple[str, str]:
    """Read an MCP server's URL and access token. Its entry may stand under a name."""
    entry = document if "url" in document else next(iter(document.values()), None)
    try:
        url = ADDRESS.validate_python(entry.get("url") if isinstance(entry, dict) else None)
    except ValidationError:
        raise UsageError(f"{field}: needs a `url` that is http(s), without a user name or password.") from None
    match entry:
        case {"oAuthTokens": {"accessToken": str(token)}}:
            return url, token
        case {"oAuthTokens": tokens} if tokens:
            raise UsageError(f"{field}: `oAuthTokens` needs an `accessToken`.")
    return url, ""


def masked_url(url: str) -> str:
    return f"{url.partition('?')[0]}?{MASK}" if "?" in url else url


def masked_mcp_server(text: str) -> str:
    document = _read(text, "openSpec")
    url, token = _mcp_server(document, "openSpec")
    entry = {"url": masked_url(url), **({"oAuthTokens": {"accessToken": MASK}} if token else {})}
    return to_text(entry if "url" in document else {str(next(iter(document))): entry})


def client_tools_of(given: LiteClientTools, field: str) -> tuple[list[JsonObject], list[str]]:
    """Read an OpenTool document. Returns its tools, and the names of those that stream. This blocks."""
    document = _read(given.opentool, field := f"{field}.opentool")
    functions = document.get("functions")
    if not isinstance(functions, list) or len(functions) > _MOST_FUNCTIONS:
        raise UsageError(f"{field}: needs `functions`, a list of up to {_MOST_FUNCTIONS:,}.")
    references, tools = References(document, None), {}
    for index, function in enumerate(functions):
        try:
            tool = _client_tool(references, function)
            if tool["name"] in tools:
                raise ValueError(f"an earlier one is also called {tool['name']}")
        except ValueError as error:
            raise UsageError(f"{field}: functions.{index}: {error}.") from None
        tools[tool["name"]] = tool | {"timeout": given.timeout or _CALLBACK_SECONDS}
    return list(tools.values()), [function["name"] for function in functions if function.get("stream") is not None]


def _client_tool(references: References, function: Any) -> JsonObject:
    if not (isinstance(function, dict) and _is_named(function) and _FUNCTION_NAME.fullmatch(function["name"])):
        raise ValueError("needs a `name` of 1 to 64 ASCII letters, digits, `_` and `-`")
    parameters = function.get("parameters") or []
    if not (isinstance(parameters, list) and all(map(_is_named, parameters))):
        raise ValueError("`parameters` must be a list of objects, each with a `name`")
    properties = {each["name"]: described(each.get("schema"), each) for each in parameters}
    required = list({each["name"]: None for each in parameters if each.get("required") is True})
    schema = arguments_schema(references, properties, required)
    return {"name": function["name"], "description": str(function.get("description") or ""), "parameters": schema}


def _is_named(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get("name"), str)
