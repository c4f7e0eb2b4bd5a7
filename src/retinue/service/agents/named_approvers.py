"""Checks the approvers of an agent that is being saved. A call can't be approved if nobody of those names may."""

from collections.abc import Iterator

from retinue.core.errors import UsageError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.service.auth.users import Users, is_among, user_name
from retinue.service.definitions.spec import children_of, family

_ROLES = ("role:admin", "role:member")


async def check_approvers(users: Users, spec: JsonObject, before: JsonObject | None = None) -> None:
    """Raise `UsageError` unless each approver in a definition, and in those inside it, can approve.

    A user whom the version `before` names may stay, so that disabling them holds up no other edit.
    """
    if not (named := list(_approvers(spec))):
        return
    known = {user.name: user for user in await users.all()}
    kept = {*_ROLES, *(name for _, name in _approvers(before or {}) if name in known)}
    for path, name in named:
        if name not in kept and (problem := _problem_with(name, known)):
            place = f" (in its agent {path[-1]})" if path else ""
            raise UsageError(f"approvers: {problem[0]}{place}.{problem[1]}")
    _check_nested(spec, [], list(known.values()))


def _check_nested(spec: JsonObject, outer: list[list[str]], users: list[User]) -> None:
    """Whoever approves a sub-agent's call must be among its own approvers, and among those of each agent above it."""
    lists = [*outer, spec["approvers"]] if spec.get("approvers") else outer
    has_common_role = any(all(role in map(user_name, names) for names in lists) for role in _ROLES)
    if len(lists) > 1 and not (has_common_role or any(is_among(user, lists) for user in users)):
        raise UsageError(
            f"approvers: nobody could approve the calls of its agent {spec.get('name', 'agent')}. "
            "Someone must be an approver both of that agent and of those above it."
        )
    for child in children_of(spec):
        if isinstance(child, dict):
            _check_nested(child, lists, users)


def _approvers(spec: JsonObject) -> Iterator[tuple[tuple[str, ...], str]]:
    return ((path, user_name(name)) for path, member in family(spec) for name in member.get("approvers", ()))


def _problem_with(name: str, known: dict[str, User]) -> tuple[str, str] | None:
    """Why someone can't approve, and what to do about it."""
    if ":" in name:
        return f"{name!r:.100} can't approve", f" Give users' names, {' or '.join(_ROLES)}."
    if (user := known.get(name)) is None:
        advice = suggest(name[:100], known) or " They must first be added, or sign in once."
        return f"there is no user {name!r:.100}", advice
    if user.role == "viewer":
        return f"{name} is a viewer, and can't approve", " An admin can make them a member."
    if user.disabled and not (user.company and user.company.lockout):  # a sign-in ends a lockout
        return f"{name} is disabled, and can't approve", " An admin can enable them."
    return None
