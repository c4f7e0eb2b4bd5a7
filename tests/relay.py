"""A loopback relay in front of one of our servers, in which a test can hold data back or lose it."""

import asyncio
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple


class Commit(NamedTuple):
    """A COMMIT that the relay has kept from PostgreSQL. Until the test ends it, its client waits for the answer."""

    data: bytes
    client: asyncio.StreamWriter
    server: asyncio.StreamWriter
    answer: asyncio.Future

    async def deliver(self):
        """Pass it on, and return PostgreSQL's answer, which the client has not got."""
        self.server.write(self.data)
        return await self.answer

    def hang_up_on_client(self):
        self.client.transport.abort()

    def hang_up_on_server(self):
        self.server.transport.abort()


class Relay:
    """While `is_open` is clear, nothing passes and nothing is refused."""

    def __init__(self, address):
        self.address = None
        self.is_open = asyncio.Event()
        self.is_open.set()
        self.refuses = False
        """Whether new connections are closed at once."""
        self._target = address.split(":")
        self._writers = []
        self._pumps = set()
        self._wanted = None

    @classmethod
    @asynccontextmanager
    async def to(cls, address):
        relay = cls(address)
        async with await asyncio.start_server(relay._connect, "127.0.0.1", 0) as listener:
            relay.address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            try:
                yield relay
            finally:
                relay.refuses = True
                relay.hang_up()
                relay.is_open.set()
                await asyncio.gather(*relay._pumps)

    def hang_up(self):
        for writer in self._writers:
            writer.transport.abort()

    def catch_commit(self, event_type):
        """A future for the `Commit` of the next transaction that stores such an event."""
        self._wanted = event_type.encode(), asyncio.get_running_loop().create_future()
        return self._wanted[1]

    async def _connect(self, from_client, client):
        self._pumps.add(asyncio.current_task())
        if self.refuses:
            client.transport.abort()
            return
        from_server, server = await asyncio.open_connection(*self._target)
        self._writers += [client, server]
        has_event, caught = False, None

        def on_request(data):
            nonlocal has_event, caught
            has_event = self._wanted is not None and (has_event or self._wanted[0] in data)
            if not (has_event and b"COMMIT" in data):
                server.write(data)
                return
            caught = Commit(data, client, server, asyncio.get_running_loop().create_future())
            self._wanted[1].set_result(caught)
            self._wanted = None

        def is_holding():
            return caught is not None and not caught.answer.done()

        async def pump(reader, take, onward):
            with suppress(OSError):
                while data := await reader.read(65536):
                    await self.is_open.wait()
                    take(data)
            if not is_holding():
                onward.transport.abort()

        def on_answer(data):
            (caught.answer.set_result if is_holding() else client.write)(data)

        await asyncio.gather(pump(from_client, on_request, server), pump(from_server, on_answer, client))
