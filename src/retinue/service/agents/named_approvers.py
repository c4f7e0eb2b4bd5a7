"""Checks the approvers of an agent that is being saved. A call can't be approved if nobody of those names may."""

from collections.abc import Iterator

from retinue.core.errors import UsageError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.service.auth.users import Users, user_name
from retinue.service.definitions.spec import family

_ROLES = ("role:admin", "role:member")


async def check_approvers(users: Users, spec: JsonObject, before: JsonObject | None = None) -> None:
    """Raise `UsageError` unless each approver in a definition, and in those inside it, can approve.

    A user whom the version `before` names may stay, so that disabling them holds up no other edit.
    """
    if not (named := [(path, name) for path, name in _approvers(spec) if name not in _ROLES]):
        return
    known = {user.name: user for user in await users.all()}
    kept = {name for _, name in _approvers(before or {}) if name in known}
    for path, name in named:
        if name not in kept and (problem := _problem_with(name, known)):
            place = f" (in its agent {path[-1]})" if path else ""
            raise UsageError(f"approvers: {problem[0]}{place}.{problem[1]}")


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
