"""What a server answers with about saved toolkits, and about what credentials can be stored for."""

from datetime import datetime

from retinue.core.json_text import JsonObject
from retinue.core.messages import ToolSpec
from retinue.core.record import Record
from retinue.core.types.api import CredentialKind, ToolsetStatus


class SavedToolkitInfo(Record, frozen=True, kw_only=True):
    name: str
    type: str
    toolkit: JsonObject | None
    """Its settings, in which each secret reads `***`. None for an admin who looks at a member's."""
    owner: str | None
    """The member whose private toolkit it is. None for one of the server's, which admins manage and grant."""
    version: int
    saved_by: str
    saved_at: datetime


class ToolkitTrial(Record, frozen=True, kw_only=True):
    status: ToolsetStatus
    detail: str
    """Whom or what it reached, or what went wrong."""
    tools: list[ToolSpec]
    """All that it has, whichever are selected."""
    private_address: str | None = None
    """The address that an admin must add to `allowed_urls` first."""


class ToolsetUses(Record, frozen=True, kw_only=True):
    """What depends on a toolset."""

    agents: list[str]
    knowledge_bases: list[str]
    granted_to: list[str]
    """The members who have been granted it, or some of its tools."""


class CredentialTarget(Record, frozen=True, kw_only=True):
    """Something that a user can store their own credentials for."""

    kind: CredentialKind
    name: str
    host: str | None
    """Where they would be sent, if that has a host."""
    sign_ins: dict[str, list[str]]
    """The ways to sign in, each with its keys."""
    agents: list[str]
    """The agents that name it."""
