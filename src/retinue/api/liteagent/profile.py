"""What LiteAgent says about a session beyond its agent's definition. It is stored beside the session, encrypted."""

import msgspec
from msgspec import Struct

from retinue.core.types.sdk import IfBusy
from retinue.store.server.key_values import EncryptedKeyValues
from retinue.tools.toolset import safe_name

KIND = "liteagent"


class Member(Struct, kw_only=True):
    """An agent, or one of its sub-agents."""

    streaming: list[str] = []
    """Its client functions that answer with a stream."""
    is_legacy: bool = False
    """It came from SDK 0.1, which reads a call's arguments under another name."""


class Profile(Struct, kw_only=True):
    """A session's LiteAgent settings. The defaults are for a session or an agent that was made some other way."""

    agent_id: str | None = None
    is_simple: bool = False
    if_busy: IfBusy = "parallel"
    thinks: bool | None = None
    has_tools: bool = False
    takes_tools: bool = True
    members: dict[str, Member] = {}
    """By place."""
    windows: dict[str, int] = {}
    """The sizes of context windows, by model."""
    preset_prompts: list[str] = []
    extra_prompt: str = ""

    @classmethod
    async def of(cls, key_values: EncryptedKeyValues, session_id: str) -> "Profile":
        return msgspec.convert(await key_values.get(KIND, session_id, "profile") or {}, cls)

    async def save(self, key_values: EncryptedKeyValues, session_id: str) -> None:
        await key_values.put(KIND, session_id, "profile", msgspec.to_builtins(self))


def place_of(parent: str, name: str) -> str:
    """Return a sub-agent's place, such as `.editor.researcher`. Its id is the root session's with that appended."""
    return f"{parent}.{safe_name(name)}"


def split_session_id(session_id: str) -> tuple[str, str]:
    """Split an id into the root session's id and the sub-agent's place."""
    root_id, dot, rest = session_id.partition(".")
    return root_id, dot + rest
