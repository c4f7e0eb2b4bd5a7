"""Starts the task of one request, for chat completions and responses alike. Each request has a session of its own."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from retinue.api.common.request import ApiRequest
from retinue.api.openai.conversations import ConversationState, Digests, Hints, chat_of, standing
from retinue.api.openai.errors import invalid, no_model
from retinue.api.openai.exchange import Exchange
from retinue.api.openai.history import Placed, notes_in, read_conversation, with_handoffs
from retinue.api.openai.request import ChatRequest
from retinue.api.openai.resends import Attempt, attempt_of, busy
from retinue.api.openai.side_requests import HEADER as SIDE_REQUEST
from retinue.api.openai.side_requests import is_side_request
from retinue.core.errors import Blocked, CapReached, ConfigError, Conflict, NotFound, RetinueError, TooMany, UsageError
from retinue.core.events import StoredEvent
from retinue.core.json_text import JsonObject
from retinue.memory.scopes import is_end_user
from retinue.runtime.sessions.backend import LocalBackend
from retinue.service.agents.source import Choice
from retinue.service.sessions.stateless import StatelessTurn
from retinue.session import Task
from retinue.store.rows import label

_BARE: JsonObject = {"knows_date": False, "skills": [], "lazy_tools_mode": False}
_WITHOUT_THE_AGENT: JsonObject = {"instructions": "", "skills": [], "output_schema": None}
OnSession = Callable[[str], Awaitable[None]]
"""It gets the id of a new session before its task starts."""


@dataclass(frozen=True, slots=True)
class Earlier:
    """The part of a conversation that the server has kept, and that a request's messages follow."""

    events: Sequence[StoredEvent] = ()
    notes: Sequence[str] = ()
    checked: Collection[int] = ()
    """The places of the events that have passed this agent's hooks."""
    taken: Collection[str] = ()
    """The fields of the request's messages that `events` already holds."""


@dataclass(frozen=True, slots=True)
class TurnRequest:
    """One request for an answer."""

    request: ApiRequest
    body: ChatRequest
    placed: Sequence[Placed]
    previous: str | None
    """The session of the request that it says it follows."""
    sending: Attempt
    is_agent: bool
    only_talks: bool
    digests: Digests | None
    """None if it can't act, and follows nothing that could."""

    @classmethod
    async def of(
        cls, request: ApiRequest, body: ChatRequest, placed: Sequence[Placed], previous: str | None = None
    ) -> "TurnRequest":
        """Identify a request. Raises if it names no model, or is a resend that must not run."""
        is_agent = await names_an_agent(request, body.model)
        only_talks = is_agent and is_side_request(body.messages, request.headers.get(SIDE_REQUEST, ""))
        may_act = is_agent and not only_talks
        sending = await attempt_of(request, may_act=may_act)
        digests = Digests(request.user_name, body.messages, previous) if may_act or previous else None
        return cls(request, body, placed, previous, sending, is_agent, only_talks, digests)

    async def start(self, earlier: Earlier, instructions: str = "", on_session: OnSession | None = None) -> Exchange:
        """Start its task, or find the one whose answer is to be sent again."""
        if self.sending.answered_by:
            session = await self.request.sessions.open(self.sending.session_id)
            task_id = self.sending.answered_by
        else:
            session, task_id = await self._start_task(earlier, instructions, on_session)
        tools = {tool.name for tool in self.body.offered()[0]}
        return Exchange(session, Task(session, task_id), tools, self.body.stops(), self._mark_answered)

    async def _mark_answered(self, text: str, call_ids: Sequence[str]) -> None:
        if self.digests:
            digest = self.digests.of_answer(text, call_ids)
            with suppress(RetinueError):  # the next turn then doubts this one's writes, which is the safe side
                await self.request.services.store.mark_answered(self.sending.session_id, digest)

    async def _start_task(
        self, earlier: Earlier, instructions: str, on_session: OnSession | None
    ) -> tuple[LocalBackend, str]:
        tools, must_call = self.body.offered()
        changes = (_WITHOUT_THE_AGENT if self.only_talks else {}) | self.body.changes()
        placed = [each for each in self.placed if each[0] not in earlier.taken]
        notes = [*([instructions] if instructions.strip() else []), *earlier.notes, *notes_in(placed)]
        events = await read_conversation(placed, self.request.sessions, earlier.events)
        found = await self._standing()
        if found.handoffs and found.handoffs[0] == self.body.model and not self.previous:
            events = with_handoffs(events, found.handoffs)
        copied = (place for place, event in enumerate(events) if event.seq and place >= len(earlier.events))
        turn = StatelessTurn(
            doubts=found.doubts,
            barred=found.barred,
            notes=notes,
            tools=[tool.spec() for tool in tools],
            must_call=must_call,
            only_talks=self.only_talks,
        )
        session = await self._create_session(changes, found)
        if on_session:
            await on_session(session.id)

        def opening(given: Sequence[StoredEvent], pinned: dict[str, Any]) -> list[StoredEvent]:
            return turn.opening(given, pinned, session.log.head)

        try:
            return session, await session.starter.start_with(events, opening, {*earlier.checked, *copied})
        except (UsageError, TooMany, CapReached, Blocked) as error:
            # A client that keeps trying would fill the list with sessions that never ran.
            if await self.request.services.store.delete(session.id, if_at=0):  # unless one with the same key has begun
                await session.delete()
            raise invalid("tools", str(error)) if isinstance(error, UsageError) else error from None

    async def _standing(self) -> ConversationState:
        if self.digests is None:
            return ConversationState(None)
        # Chat apps stream, and "regenerate" sends the same request. A program that doesn't stream means it anew.
        same_body = self.sending.id_prefix if self.body.stream else None
        hints = Hints(chat_of(self.request.user_name, self.request.headers), same_body, self.previous)
        return await self.request.services.store.read(standing, self.digests.places, hints)

    async def _create_session(self, changes: JsonObject, found: ConversationState) -> LocalBackend:
        sending, digests, model = self.sending, self.digests, self.body.model
        row = {
            "key_digest": sending.key_digest,
            "body_digest": sending.body_digest,
            "try_number": sending.try_number,
            "conversation": digests and (found.conversation or sending.session_id),
            "messages_digest": digests and digests.places[-1].messages,
            "answer_digest": None,
            "created_at": sending.created_at,
        }
        agent: Choice = model if self.is_agent else {"name": label(model), "model": model, **_BARE}
        memory = _end_user(self.request, self.body) if self.is_agent and not self.only_talks else None
        try:
            return await self.request.sessions.create(
                agent, changes, session_id=sending.session_id, completion=row, memory=memory
            )
        except Conflict:
            raise busy() from None


def _end_user(request: ApiRequest, body: ChatRequest) -> str | None:
    """Whom a request is for. Open WebUI's header comes first, since its users can choose what the body says."""
    named = request.headers.get("x-openwebui-user-id", body.user or body.safety_identifier)
    return named if is_end_user(named) else None


async def names_an_agent(request: ApiRequest, name: str) -> bool:
    """Whether the name is an agent's rather than a provider's model. Raises if it is neither."""
    services = request.services
    services.agents.reload_if_edited()
    try:
        if services.agents.is_file(name) or await services.agents.saved(name):
            return True
        if "/" not in name:
            await services.agent_access.check(request.caller.user, name)  # raises, with the nearest name
        await (await services.resources.of(request.caller.user)).model(name)
    except NotFound as error:
        raise no_model(f"{error} A model is named as provider/model.") from None
    except ConfigError as error:
        raise no_model(str(error)) from None
    return False
