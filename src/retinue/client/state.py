"""What all of one client's sessions share."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Sequence

from retinue.client.connection import Connection, segment
from retinue.client.definitions import Splitter
from retinue.client.presets import Preset
from retinue.client.tool_runner import ClientToolRunner
from retinue.core.types.api import Identity

logger = logging.getLogger("retinue")
_REMEMBERED_SESSIONS = 10_000
_CUT_OFF_REPORT_SECONDS = 2


def session_path(session_id: str) -> str:
    return f"/api/sessions/{segment(session_id)}"


class ClientState:
    """Holds a client's connection, its presets, and the tool runner of each of its sessions."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.splitter = Splitter(self._user_name)
        self.presets: Sequence[Preset] = ()
        self._tool_runners: OrderedDict[str, ClientToolRunner] = OrderedDict()
        self._at_work: set[ClientToolRunner] = set()

    async def _user_name(self) -> str:
        return (await self.connection.get(Identity, "/api/me")).user.name

    def tool_runner(self, session_id: str) -> ClientToolRunner:
        """Return a session's tool runner. It is remembered, so that reopening the session finds its functions again."""
        tool_runner = self._tool_runners.pop(session_id, None) or self.new_tool_runner(session_id)
        self._tool_runners[session_id] = tool_runner
        if len(self._tool_runners) > _REMEMBERED_SESSIONS:
            self._tool_runners.popitem(last=False)
        return tool_runner

    def new_tool_runner(self, session_id: str) -> ClientToolRunner:
        """Make a tool runner that starts without functions, and isn't remembered."""
        return ClientToolRunner(self.connection, session_path(session_id), self._at_work)

    def forget(self, session_id: str) -> None:
        self._tool_runners.pop(session_id, None)

    async def close(self, seconds: float) -> None:
        """Give running functions this long to end and deliver. The server is told of those that are then cut off."""
        tool_runners = {*self._at_work, *self._tool_runners.values()}
        going = [worker for tool_runner in tool_runners for worker in tool_runner.retire()]
        try:
            if going and (await asyncio.wait(going, timeout=seconds))[1]:
                for tool_runner in tool_runners:
                    for call, _ in tool_runner.calls.values():
                        call.cut_off()
                await asyncio.wait(going, timeout=_CUT_OFF_REPORT_SECONDS)
        finally:
            for tool_runner in tool_runners:
                for call_id, (call, worker) in tool_runner.calls.items():
                    if call.is_claimed and not worker.done():
                        logger.warning("The server could not be told how call %s ended.", call_id)
                    worker.cancel()
            await asyncio.gather(*going, return_exceptions=True)
            await self.splitter.close()
            await self.connection.close()
