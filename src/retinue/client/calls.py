"""Runs one call of a client's own function for the server."""

import asyncio
import math
from contextlib import suppress
from typing import Any

from retinue.client.connection import Connection, converted, json_request, new_key, segment
from retinue.client.problems import RetryableError
from retinue.client.tool_context import RemoteContext
from retinue.core.agent import LONGEST_WAIT
from retinue.core.errors import Closed, Conflict, Forbidden, NotFound, RetinueError, Unauthorized, UsageError
from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject, check_arguments
from retinue.core.secrets import Masker
from retinue.core.text import load_json
from retinue.core.types.api import Claim
from retinue.tools.base import Tool
from retinue.tools.lost_replies import leaves_outcome_open
from retinue.tools.previews import PreviewContext, digest, preview
from retinue.tools.results import content_of, describe_failure

_NO_MASK = Masker()  # the server masks its own secrets
_CHANGED = "The call was not run: it would no longer do what was approved. Look at how things stand, and call again."
_REASON_CHARS = 10_000
_REFUSALS = (Closed, Conflict, Forbidden, NotFound, Unauthorized, UsageError)


def submission(value: Any, is_error: bool = False, state: JsonObject | None = None) -> JsonObject:
    content = content_of(value, _NO_MASK)
    body: JsonObject = {"result" if isinstance(content, str) else "parts": content}
    if isinstance(content, str) and not isinstance(value, str):
        with suppress(ValueError):  # a question or a workflow needs the value itself, and not its text
            body = check_arguments({"result": None if value is None else load_json(content)})
    return {**body, "is_error": is_error, "state": state or None}


class LocalCall:
    """Claims a call, runs its function once, and gets the outcome to the server however long that takes."""

    def __init__(
        self,
        connection: Connection,
        session_path: str,
        call: ToolWaiting,
        tool: Tool,
        previewed_turn: asyncio.Lock,
        deps: Any,
    ) -> None:
        """Calls that are bound to a preview hold `previewed_turn`, since each may change what the next would do."""
        self.has_outcome = False
        """The function has ended, and only the delivery is left."""
        self._connection = connection
        self._path = f"{session_path}/calls/{segment(call.call_id)}"
        self._call = call
        self._tool = tool
        self._deps = deps
        self._previewed_turn = previewed_turn
        self._running: asyncio.Task[JsonObject] | None = None

    @property
    def is_claimed(self) -> bool:
        return self._running is not None

    async def run(self) -> None:
        if (claim := await self._claim()) is None:
            return
        context = RemoteContext(self._call, claim, self._deps)
        running = self._running = asyncio.create_task(self._invoke_as_approved(claim, context))
        running.add_done_callback(lambda _: context.close())
        try:
            await self._report(context, running)
            await asyncio.wait([running])
        finally:
            running.cancel()
        self.has_outcome = True
        await self._deliver(
            {"cut_off": "the client running it was closed"} if running.cancelled() else running.result()
        )

    def cut_off(self) -> None:
        """Stop the function, and tell the server so."""
        if self._running:
            self._running.cancel()

    async def _claim(self) -> Claim | None:
        """Claim the call. Returns None if another client was first, or the call has ended."""
        seconds = self._tool.spec.timeout
        # The function's time is kept here. The server waits longer, for a result that is delayed by an outage.
        due = seconds and min(seconds + max(self._connection.patience, self._connection.timeout), LONGEST_WAIT)
        with suppress(Conflict, NotFound):
            return converted(await self._post_until_answered({"claim": True, "timeout": due}), Claim)
        return None

    async def _invoke_as_approved(self, claim: Claim, context: RemoteContext) -> JsonObject:
        if claim.preview_digest is None:
            return await self._invoke(context)
        call = self._call
        looking = PreviewContext(call.session_id, call.task_id, call.call_id, claim.model, context.state)
        looking = looking.of(claim.user, self._deps)
        async with self._previewed_turn:
            if digest(await preview(self._tool, call.arguments, looking)) not in (None, claim.preview_digest):
                return submission(_CHANGED, is_error=True)
            return await self._invoke(context)

    async def _invoke(self, context: RemoteContext) -> JsonObject:
        seconds = self._tool.spec.timeout
        try:
            async with asyncio.timeout(seconds) as timeout:
                self._tool.check(self._call.arguments)  # the server knows only the schema
                value = await self._tool.run(self._call.arguments, context)
        except asyncio.CancelledError:
            if (me := asyncio.current_task()) and me.cancelling():
                raise
            return {"cut_off": "it was cancelled from within"}
        except (Exception, SystemExit) as error:
            if timeout.expired():
                return {"cut_off": f"it timed out after {seconds:g} seconds"}
            if leaves_outcome_open(error):
                return {"cut_off": describe_failure(error)[:_REASON_CHARS]}
            return submission(describe_failure(error), is_error=True)
        return submission(value, state=dict(context.changes))

    async def _report(self, context: RemoteContext, running: asyncio.Task[JsonObject]) -> None:
        """Send the function's progress until it ends. A server that has restarted asks for the text from its start."""
        offset = 0
        with suppress(RetinueError):  # progress is never worth a result
            while True:
                context.has_news.clear()
                if text := context.progress_from(offset):
                    body = {"progress": text, "offset": offset}
                    offset = (await self._connection.json("POST", self._path, body, patience=math.inf))["offset"]
                elif running.done():
                    return
                else:
                    await context.has_news.wait()

    async def _deliver(self, outcome: JsonObject) -> None:
        with suppress(Conflict, NotFound):  # it was stopped, or its time ran out
            try:
                await self._post_until_answered(outcome)
            except UsageError as refusal:
                # The function has done its work, so this must not read as its failure.
                note = f"[The tool has run, but what it gave back could not be delivered. {refusal}]"
                await self._post_until_answered(submission(note, outcome.get("is_error", False), outcome.get("state")))

    async def _post_until_answered(self, body: JsonObject) -> Any:
        """Post until the server accepts or refuses it. After a fault there, or a proxy's odd answer, try again."""
        request = json_request("POST", self._path, body, new_key())
        outage = self._connection.outage(math.inf)
        while True:
            try:
                return self._connection.parsed(await self._connection.send(request, patience=math.inf))
            except _REFUSALS:
                raise
            except RetinueError as error:
                await outage.wait(RetryableError(error))
