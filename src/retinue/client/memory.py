"""`Client.memory`: the notes that a server's agents keep about the token's user."""

from retinue.client.connection import Connection, converted, segment
from retinue.core.types.sdk import Note

_PATH = "/api/memory"


class RemoteMemory:
    """The `Memory` of a server's user."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def all(self, end_user: str | None = None) -> list[Note]:
        return await self._connection.items(Note, _PATH, end_user=end_user)

    async def add(self, text: str, end_user: str | None = None) -> Note:
        body = {"text": text, "end_user": end_user}
        return converted(await self._connection.json("POST", _PATH, body, resend="by_key"), Note)

    async def update(self, note_id: str, text: str) -> Note:
        return converted(await self._connection.json("PUT", f"{_PATH}/{segment(note_id)}", {"text": text}), Note)

    async def delete(self, note_id: str) -> None:
        await self._connection.json("DELETE", f"{_PATH}/{segment(note_id)}")

    async def clear(self, end_user: str | None = None) -> None:
        await self._connection.json("DELETE", _PATH, query={"end_user": end_user})
