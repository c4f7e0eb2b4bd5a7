"""Asks an MCP client for an approval or an answer, as an elicitation form."""

from typing import Any

from mcp import types
from mcp.server.session import ServerSession
from mcp_types.version import is_version_at_least

from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject, exact, exact_json
from retinue.core.types.sdk import Decision
from retinue.tools.schemas.answers import expected, read_value, resolved

_FORMS = types.ClientCapabilities(elicitation=types.ElicitationCapability(form=types.FormElicitationCapability()))
# Not an empty form, which some clients accept without showing it to anyone.
_APPROVAL = {
    "type": "object",
    "properties": {
        "approve": {"type": "boolean", "title": "Run it", "default": False},
        "reason": {"type": "string", "title": "If not, why", "description": "The agent is told."},
    },
    "required": ["approve"],
}
_FLAT_KEYS = ("type", "title", "description", "default", "enum", "minimum", "maximum", "minLength", "maxLength")


def can_be_asked(client: ServerSession) -> bool:
    return is_version_at_least(client.protocol_version, "2025-06-18") and client.check_client_capability(_FORMS)


def question(call: ToolWaiting, preview: str | None) -> str:
    if call.reason == "input" and call.question:
        return exact(call.question.text)
    parts = [f"May {call.name} run with these arguments?", exact_json(call.arguments, 2), preview, call.doubt]
    return exact("\n\n".join(filter(None, parts)))


def form_of(call: ToolWaiting) -> JsonObject:
    """The form for a call. The protocol allows only flat ones, so a nested value is asked for as JSON text."""
    if call.reason != "input" or call.question is None:
        return _APPROVAL
    schema = call.question.schema
    whole = resolved(schema, schema)
    fields, required = (whole["properties"], whole.get("required", [])) if "properties" in whole else _one_field(schema)
    properties = {name: _flat(resolved(field, schema)) for name, field in fields.items()}
    return {"type": "object", "properties": properties, "required": required}


def _one_field(schema: JsonObject) -> tuple[JsonObject, list[str]]:
    return {"answer": schema}, ["answer"]


def _is_flat(field: JsonObject) -> bool:
    return field.get("type") in ("string", "boolean") or (
        field.get("type") in ("number", "integer") and "enum" not in field
    )


def _flat(field: JsonObject) -> JsonObject:
    if _is_flat(field):
        return {key: value for key, value in field.items() if key in _FLAT_KEYS and value is not None}
    return {"type": "string", "description": f"Give {expected(field)}."}


def value_of(answer: types.ElicitResult, schema: JsonObject) -> Any:
    """Read an accepted form as a value of the question's schema. Raises `UsageError` if a field can't be read."""

    def read(value: Any, field: JsonObject) -> Any:
        return value if _is_flat(field) or not isinstance(value, str) else read_value(value, field)

    whole, form = resolved(schema, schema), answer.content or {}
    if "properties" not in whole:
        return read(form.get("answer"), whole)
    return {
        name: read(form[name], resolved(field, schema)) for name, field in whole["properties"].items() if name in form
    }


def as_request(call: ToolWaiting, preview: str | None) -> types.ElicitRequest:
    message = question(call, preview)
    return types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=form_of(call)))


def decision_of(answer: types.ElicitResult, preview: str | None) -> Decision:
    """Read the client's answer as a decision. Only a plain yes approves."""
    form = answer.content or {}
    if answer.action == "accept" and form.get("approve") is True:
        return Decision(True, preview=preview)
    reason = form.get("reason")
    return Decision(False, reason if isinstance(reason, str) else "")
