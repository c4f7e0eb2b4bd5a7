"""Calls that wait: for an approval, an answer, a signal, or a client to run them."""

from typing import Annotated, Any, Literal

from fastapi import Body, Query
from pydantic import Field, model_validator

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit, LoggedEvent
from retinue.api.native.messages import ImagePart, TextPart
from retinue.core.content import image
from retinue.core.events import ToolGranted, ToolWaiting
from retinue.core.json_text import JsonObject
from retinue.core.pagination import page_of
from retinue.core.record import Record
from retinue.core.types.api import PendingCall, Preview
from retinue.core.types.sdk import Decision, Page
from retinue.service.definitions.spec import Seconds, StrictModel
from retinue.store.rows import place_of

routes = Routes("/api", "Approvals and client tools")
_GOES_WITH = {
    "approve": {"reason", "arguments", "always", "preview"},
    "claim": {"timeout"},
    "progress": {"offset"},
    "result": {"is_error", "state"},
    "parts": {"is_error", "state"},
    "cut_off": set(),
}


class CallAnswer(StrictModel):
    """An answer to a call, with exactly one of `approve`, `claim`, `progress`, `result`, `parts` and `cut_off`."""

    approve: bool = False
    reason: str | None = None
    """Why it is denied, for the model."""
    arguments: JsonObject | None = None
    """Run with these instead."""
    always: bool | str = False
    """Allow this tool for the rest of the session. If the call runs a command, allow only that command."""
    preview: str | None = None
    """The preview that was shown. By default, the last one that the caller fetched, if any.

    If the call would now do something else, the answer is 409 with the code `preview_changed`.
    """
    claim: Literal[True] = True
    """Take a client tool's call before running it. Whoever comes second gets 409.

    The answer has the `model` that made the call, and the `state`.
    """
    timeout: Seconds | None = None
    """Until the result is due, for a tool that has no `timeout` of its own."""
    progress: str = ""
    """Text for whoever watches a claimed call. It isn't stored."""
    offset: Annotated[int, Field(ge=0)] | None = None
    """How many characters came before it, so that it can be sent again. The answer has the `offset` to go on from."""
    result: Any = None
    """A client tool's result, the answer to a question, or the result of a cut-off step that did happen."""
    parts: list[Annotated[TextPart | ImagePart, Field(discriminator="type")]] = []  # noqa: RUF012 - pydantic copies it
    """A result that has images."""
    cut_off: Annotated[str, Field(max_length=10_000)] = ""
    """Why the client can't tell how a call that it claimed has ended."""
    is_error: bool = False
    state: JsonObject | None = None
    """Keys of the session's state to replace, with the result."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> "CallAnswer":
        if len(verbs := self.model_fields_set & _GOES_WITH.keys()) != 1:
            raise ValueError("needs exactly one of `approve`, `claim`, `progress`, `result`, `parts` and `cut_off`")
        if stray := self.model_fields_set - verbs - _GOES_WITH[verb := verbs.pop()] - {verb}:
            raise ValueError(f"`{min(stray)}` doesn't go with `{verb}`")
        return self

    def value(self) -> Any:
        """Return the result as a Python tool would have returned it."""
        parts = [image(part.url) if isinstance(part, ImagePart) else part.text for part in self.parts]
        if any(isinstance(part, ImagePart) for part in self.parts):
            return parts
        return "\n".join(map(str, parts)) if parts else self.result


class PreviewRequest(StrictModel):
    arguments: JsonObject | None = None
    """Preview the call with these instead."""
    text: str | None = None
    """From a client that has the tool itself: the preview that it shows, so that an approval is bound to it."""


class CallHistory(Record, frozen=True, kw_only=True):
    session_id: str
    """The root session, also where a sub-agent made the call."""
    events: list[LoggedEvent]
    """Oldest first."""


@routes.get("/approvals", scope="read")
async def list_approvals(
    request: ApiRequest,
    clients: Annotated[bool, Query(description="Also the calls that wait for a client.")] = False,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[PendingCall]:
    """List the approvals and questions in the caller's sessions, and those that name the caller. Oldest first."""
    return await request.sessions.pending(limit=limit, cursor=cursor, clients=clients)


@routes.get("/calls/{call_id}", scope="read")
async def read_call(
    request: ApiRequest,
    call_id: str,
    session_id: Annotated[str | None, Query(description="Needed for a call that has never waited.")] = None,
) -> CallHistory:
    """Find a call by its id, and read what has become of it."""
    root_id, events = await request.sessions.find_call(call_id, session_id)
    shown: list[Any] = [event.to_dict() for event in events]
    return CallHistory(session_id=root_id, events=shown)


@routes.get("/sessions/{session_id}/calls", scope="read")
async def list_calls(
    request: ApiRequest, session_id: str, limit: Limit = 1000, cursor: Cursor = None
) -> Page[ToolWaiting]:
    """List the session's calls that wait, for whatever reason."""
    return page_of(await (await request.sessions.read(session_id)).pending(), place_of, limit, cursor)


@routes.get("/sessions/{session_id}/calls/{call_id}/preview", scope="approve")
async def preview_call(request: ApiRequest, session_id: str, call_id: str) -> Preview:
    """Preview what a waiting call would do now, if its tool can tell. The caller's approval is bound to that."""
    return Preview(text=await (await request.sessions.calls_to_decide(session_id, call_id)).preview(call_id, None))


@routes.post("/sessions/{session_id}/calls/{call_id}/preview", scope="approve")
async def preview_edited_call(request: ApiRequest, session_id: str, call_id: str, body: PreviewRequest) -> Preview:
    """Preview what a waiting call would do with other arguments. The call itself stays as it is."""
    calls = await request.sessions.calls_to_decide(session_id, call_id)
    if body.text is None:
        return Preview(text=await calls.preview(call_id, body.arguments))
    await calls.report_preview(call_id, body.text)
    return Preview(text=body.text)


@routes.post("/sessions/{session_id}/calls/{call_id}", scope=("approve", "run"), keyed=True)
async def answer_call(request: ApiRequest, session_id: str, call_id: str, body: CallAnswer) -> dict[str, Any]:
    """Decide a call or answer its question, with the scope `approve`. A client's actions on it need `run`."""
    given = body.model_fields_set
    if given & {"result", "parts"}:
        await request.sessions.submit(session_id, call_id, body.value(), body.is_error, body.state)
        return {}
    request.caller.require("approve" if "approve" in given else "run")
    if "approve" in given:
        decision = Decision(body.approve, body.reason or "", body.arguments, body.always, preview=body.preview)
        await request.sessions.decide(session_id, call_id, decision)
        return {}
    calls = await request.sessions.calls(session_id)
    if "claim" in given:
        await calls.claim(call_id, body.timeout)
        return (await calls.context_of(call_id)).to_dict()
    if "progress" in given:
        return {"offset": await calls.report(call_id, body.progress, body.offset)}
    await calls.abandon(call_id, body.cut_off)
    return {}


@routes.post("/sessions/{session_id}/signals/{name}", scope="run", status=202, keyed=True)
async def send_signal(
    request: ApiRequest, session_id: str, name: str, value: Annotated[Any, Body()] = None
) -> dict[str, Any]:
    """End a workflow's wait for this signal. The JSON body is its value. If nothing waits yet, the signal is kept."""
    await (await request.sessions.calls(session_id)).signal(name, value)
    return {}


@routes.get("/sessions/{session_id}/grants", scope="read")
async def list_grants(
    request: ApiRequest, session_id: str, limit: Limit = 1000, cursor: Cursor = None
) -> Page[ToolGranted]:
    """List what has been allowed with `always`, and still is. Oldest first."""
    return page_of(await request.sessions.grants(session_id), lambda grant: f"{grant.seq:016}", limit, cursor)


@routes.delete("/sessions/{session_id}/grants/{name}", scope=("approve", "run"), status=204)
async def revoke_grant(
    request: ApiRequest,
    session_id: str,
    name: str,
    seq: Annotated[int | None, Query(description="Only the grant with this `seq`.")] = None,
) -> None:
    """Revoke a tool's grants, so that its next call asks again."""
    await request.sessions.revoke(session_id, name, seq)
