"""Checking a toolkit's settings, and trying them without saving them."""

from contextlib import suppress

from retinue.catalog.toolsets import Toolsets
from retinue.config.tool_files import DESCRIBED
from retinue.core.errors import RetinueError, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.types.toolkit import ToolkitTrial
from retinue.net.address_filter import read_url
from retinue.net.errors import NetError, Refused
from retinue.service.agents.toolset_status import status_of
from retinue.service.definitions import from_spec, secrets
from retinue.service.definitions.form_words import in_form_words
from retinue.service.definitions.spec import ToolsetSpec, read_spec
from retinue.tools.api.toolset import ApiTools
from retinue.tools.toolset import check


def completed(toolsets: Toolsets, name: str, given: ToolsetSpec | JsonObject, before: JsonObject | None) -> JsonObject:
    """Check a toolkit's settings, and fill in each `***` from `before`, whose address must be the same."""
    spec = read_spec({"toolsets": {name: given}})
    entry: JsonObject = spec["toolsets"][name]
    try:
        if entry["type"] not in ("mcp", *DESCRIBED):
            from_spec.sort_settings(kind := toolsets.kind(entry["type"]), f"toolsets.{name}", entry)
            if kind.sign_ins and len(given_secrets := sorted(entry.get("secrets", {}).keys() & kind.credentials)) > 1:
                raise UsageError(f"Give only one of {' and '.join(given_secrets)}. The other would be ignored.")
        entry |= secrets.filled_in(spec, {"toolsets": {name: before}} if before else {})["toolsets"][name]
        from_spec.toolset_from(toolsets, name, entry)
    except RetinueError as error:
        raise UsageError(in_form_words(str(error), name, entry)) from None
    return entry


async def private_address(toolsets: Toolsets, name: str, entry: JsonObject) -> str | None:
    """The first of a toolkit's addresses that callers may not name."""
    given = [address for _, address in secrets.addresses({"toolsets": {name: entry}})]
    return await _first_refused(toolsets, *given, *from_spec.addresses_in(entry.get("settings", {})).values())


async def _first_refused(toolsets: Toolsets, *addresses: str) -> str | None:
    for address in addresses:
        with suppress(NetError):  # the test says what is wrong with any other
            url = read_url(address)
            try:
                await toolsets.address_filter.addresses_for(url)
            except Refused:
                return str(url.origin())
    return None


async def try_out(toolsets: Toolsets, name: str, entry: JsonObject) -> ToolkitTrial:
    """Test a toolkit's connection, and list its tools."""
    if address := await private_address(toolsets, name, entry):
        return ToolkitTrial(status="failed", detail=needs_allowing(address), tools=[], private_address=address)
    toolset, specs = from_spec.toolset_from(toolsets, name, entry), []
    try:
        outcome = await check(toolset, toolsets.mask)
        server = toolset.server if isinstance(toolset, ApiTools) else None  # its description may name another address
        if outcome.ok or server:
            specs = [tool.spec for tool in await toolset.tools()]
    finally:
        await toolset.close()
    if server and (address := await _first_refused(toolsets, server)):
        return ToolkitTrial(status="failed", detail=needs_allowing(address), tools=specs, private_address=address)
    detail = in_form_words(outcome.detail, name, entry)
    return ToolkitTrial(status=status_of(toolset, outcome), detail=detail, tools=specs)


def needs_allowing(address: str) -> str:
    return f"{address} is a private address, so nothing was sent to it. An admin must allow it first."
