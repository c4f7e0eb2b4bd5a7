"""Who may approve a call, or answer its question, on a server."""

from retinue.core.errors import Forbidden
from retinue.core.events import ToolWaiting
from retinue.core.types.api import User
from retinue.core.types.sdk import Decision
from retinue.service.auth.users import is_among


def check_decision(user: User, owner: str, request: ToolWaiting, decision: Decision) -> None:
    """Raise `Forbidden` unless the user may decide a call so, in a session of `owner`."""
    if may_approve(user, owner, request):
        return
    if user.name != owner:
        raise Forbidden(f"Call {request.call_id} is not for {user.name} to decide.")
    if decision.approve:  # the session's user could stop the task, and so may always deny
        verb = "answered" if request.reason == "input" else "approved"
        named = " and one of ".join(", ".join(names) for names in request.approvers)
        raise Forbidden(f"Call {request.call_id} must be {verb} by one of {named}.")


def may_approve(user: User, owner: str, request: ToolWaiting) -> bool:
    """Whether a user may approve a call in a session of `owner`."""
    if request.approvers:
        return is_among(user, request.approvers)
    return user.role != "viewer" and user.name == owner
