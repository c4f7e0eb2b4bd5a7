"""`Client.toolkits` and `Client.credentials`: a server's saved toolkits, and the user's own keys."""

from retinue.client.connection import SLOW_ROUTE_SECONDS, Connection, converted, segment
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Check, CredentialInfo, CredentialKind
from retinue.core.types.toolkit import CredentialTarget, SavedToolkitInfo, ToolkitTrial, ToolsetUses

_SAVED = "/api/saved-toolkits"


class Toolkits:
    """The toolkits, MCP servers and APIs that are saved on a server. See docs/guides/tools/saved-toolkits.md."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def all(self) -> list[SavedToolkitInfo]:
        """List those that the user manages. `Client.tools` has the status of all that they may use."""
        return await self._connection.items(SavedToolkitInfo, _SAVED)

    async def get(self, name: str) -> SavedToolkitInfo:
        """Read one's settings, in which each secret reads `***`."""
        return await self._connection.get(SavedToolkitInfo, f"{_SAVED}/{segment(name)}")

    async def create(self, name: str, toolkit: JsonObject, *, test: bool = True) -> SavedToolkitInfo:
        """Test one and save it. `toolkit` is written as an entry of an agent's `toolsets`."""
        body = {"name": name, "toolkit": toolkit, "test": test}
        answer = await self._connection.json("POST", _SAVED, body, resend="by_key", slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, SavedToolkitInfo)

    async def update(
        self, name: str, toolkit: JsonObject, *, test: bool = True, base_version: int | None = None
    ) -> SavedToolkitInfo:
        """Replace one's settings. `***` keeps a stored secret, if the address is the same."""
        body = {"toolkit": toolkit, "test": test, "base_version": base_version}
        answer = await self._connection.json("PUT", f"{_SAVED}/{segment(name)}", body, slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, SavedToolkitInfo)

    async def delete(self, name: str, *, force: bool = False) -> None:
        """Delete one. Without `force`, it raises `Conflict` and names what still uses it."""
        await self._connection.json("DELETE", f"{_SAVED}/{segment(name)}", query={"force": force})

    async def try_out(self, name: str, toolkit: JsonObject) -> ToolkitTrial:
        """Test settings without saving them, and list their tools."""
        body = {"name": name, "toolkit": toolkit}
        answer = await self._connection.json("POST", "/api/toolkits/check", body, slowness=SLOW_ROUTE_SECONDS)
        return converted(answer, ToolkitTrial)

    async def check(self, name: str) -> Check:
        """Test any toolset of the server, with the stored secret or the user's own credentials."""
        path = f"/api/tools/{segment(name)}/check"
        return converted(await self._connection.json("POST", path, slowness=SLOW_ROUTE_SECONDS), Check)

    async def uses(self, name: str) -> ToolsetUses:
        """List the agents, knowledge bases and members that have one."""
        return await self._connection.get(ToolsetUses, f"/api/tools/{segment(name)}/uses")


class Credentials:
    """The keys that the user's tasks use in place of the shared ones. See docs/operations/people.md."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def all(self) -> list[CredentialInfo]:
        """List those that are stored, without their values."""
        return await self._connection.items(CredentialInfo, "/api/credentials")

    async def targets(self) -> list[CredentialTarget]:
        """List what they can be stored for, each with the keys that it takes."""
        return await self._connection.items(CredentialTarget, "/api/credentials/targets")

    async def store(self, kind: CredentialKind, name: str, values: dict[str, str]) -> CredentialInfo:
        """Store some, for the address that the provider, toolset or connector has now."""
        answer = await self._connection.json("PUT", f"/api/credentials/{kind}/{segment(name)}", {"values": values})
        return converted(answer, CredentialInfo)

    async def delete(self, kind: CredentialKind, name: str) -> None:
        """Delete some. The user's tasks go back to the shared ones."""
        await self._connection.json("DELETE", f"/api/credentials/{kind}/{segment(name)}")
