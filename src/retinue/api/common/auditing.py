"""Records requests in the audit log. A route that changes something is recorded unless it is listed here as daily work.

An entry has the names of the body's fields. It has a value only if the field is one of `_SHOWN`.
"""

import re
from dataclasses import replace
from typing import Any

from retinue.api.common.request import ApiRequest
from retinue.core.json_text import JsonObject
from retinue.service.auth.audit import Change

_DAILY_WORK = re.compile(
    r"/(mcp|v1/.*)"
    r"|/api/sessions(?!.*/shares$).*"
    r"|/api/(agent-files|audio|connectors|evals|files|memory|pipelines)(/.*)?"
    r"|/api/dispatch/(alerts|chats|incidents|investigations|knowledge|memories)(/.*)?"
    r"|/liteagent/v1/(?!agent/|preset).*"
    r"|.*/(check|preview|test)"
)
_SHOWN = {
    *("role", "tools", "groups", "monthly_cap", "disabled", "is_service", "follows_groups"),
    *("scopes", "days", "user", "users", "shared_with", "is_private", "approvers", "approval"),
    *("agent", "tool", "model", "default_model", "allowed_urls", "public_url"),
}
_AREAS = {"me": "users", "sign-out": "sign-in", "local-models": "settings", "saved-toolkits": "toolkits"}
_FAULTS = (500, 503)
"""After these, nobody knows whether the change was made."""
_MOST_ITEMS = 100
_MOST_CHARS = 200


def is_audited(method: str, path: str) -> bool:
    """Whether a route that needs a scope is recorded, unless its declaration says otherwise."""
    return method != "GET" and not _DAILY_WORK.fullmatch(path)


async def begin(request: ApiRequest, path: str, action: str) -> None:
    """Record a request before it changes anything, so that a crash can't leave a change without an entry."""
    request.audited_change = _change(request, path, action, with_body=True)
    await request.services.audit.write(request.audited_change, "unknown")


async def end(request: ApiRequest, path: str, action: str, status: int) -> None:
    """Record that a request has succeeded, or was refused for lack of rights. Another refusal leaves no entry."""
    if status in _FAULTS:
        return
    change = _change(request, path, action, with_body=status < 400)
    if begun := request.audited_change:
        change = replace(begun, target=change.target, details=change.details)
    await request.services.audit.write(change, "done" if status < 400 else "refused" if status == 403 else None)


def _change(request: ApiRequest, path: str, action: str, *, with_body: bool) -> Change:
    body = request.parsed_body if with_body and isinstance(request.parsed_body, dict) else {}
    named = [*map(request.query_params.get, ("agentId", "model")), *map(body.get, ("name", "tool", "agent", "model"))]
    target = " ".join(map(str, request.path_params.values()))
    target = target or next((name for name in named if isinstance(name, str)), "")
    details = _details(body) | request.audit_details
    if not details.get("fields"):
        details.pop("fields", None)
    return Change(request.actor, _area_of(path), action, target, details)


def _area_of(path: str) -> str:
    if path.startswith("/liteagent"):
        return "agents" if "/agent/" in path else "settings"
    if re.search(r"tokens|/dispatch/agents", path):
        return "tokens"
    area = path.removeprefix("/api").split("/")[1]
    return _AREAS.get(area, area)


def _details(body: JsonObject) -> JsonObject:
    others = sorted(body.keys() - _SHOWN - {"name", "expected"})
    shown = {name: _short(value) for name, value in body.items() if name in _SHOWN}
    return shown | {"fields": _short(others)}


def _short(value: Any) -> Any:
    """Cut a value down. A text loses what follows a `?`, which in an address may be a secret."""
    if isinstance(value, list):
        return [_short(item) for item in value[:_MOST_ITEMS]]
    if isinstance(value, dict):  # rules for approvals. A command in one's pattern may hold a secret
        rules = [(key, rule) for key, rule in value.items() if rule in ("allow", "ask", "deny")]
        return [f"{_short(re.sub(r'(?s)[(].*', '(...)', key))}: {rule}" for key, rule in rules[:_MOST_ITEMS]]
    return value.partition("?")[0][:_MOST_CHARS] if isinstance(value, str) else value
