"""The MCP server, whatever its transport."""

import json
from collections.abc import Callable
from contextlib import aclosing, suppress

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server

from retinue import __version__
from retinue.api.mcp import elicitation, tools
from retinue.api.mcp.calls import CallFollower, Context, Peer, PendingQuestions
from retinue.config.parsing.validation import as_usage_error
from retinue.core import events as e
from retinue.core.content import read_message
from retinue.core.errors import Closed, ConfigError, RetinueError, UsageError, suggest
from retinue.core.text import load_json
from retinue.service.services import Services
from retinue.service.sessions.access import UserSessions
from retinue.session import Session, Task

_INSTRUCTIONS = "Each tool is an agent. To continue a conversation with one, pass the session_id of its last result."
_STATE = "mcp request"
_SHUT_DOWN = "Retinue has shut down, and the task is stopped. Tools that it had started may have taken effect."


class AgentMcpServer:
    """Offers each agent as an MCP tool. A call starts a task, and returns its answer."""

    def __init__(self, services: Services, peer_of: Callable[[Context], Peer]) -> None:
        self._services = services
        self._peer_of = peer_of
        self._unattended: dict[str, Task] = {}
        """The tasks whose callers are away with questions."""
        self.server = Server(
            "retinue",
            version=__version__,
            title="Retinue",
            instructions=_INSTRUCTIONS,
            get_tool_input_schema=lambda name: None,  # no argument comes as a header, so it needn't list the tools
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def close(self) -> None:
        """Stop the tasks whose callers are away with questions, once no caller can come back."""
        for task in list(self._unattended.values()):
            await _stop(task)

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        user = (await self._peer_of(context).sessions(self._services)).user
        return types.ListToolsResult(tools=await tools.list_tools(self._services, user))

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        peer, join = self._peer_of(context), self._rejoin if params.request_state else self._start
        try:
            with anyio.CancelScope(shield=True):  # a task that has been committed must come into our hands
                joined = await join(await peer.sessions(self._services), params)
        except RetinueError as error:
            return tools.failure(self._services.mask(str(error)))
        (session, task, seq), outcome = joined, None
        follower = CallFollower(self._services, peer, context, session, task)
        try:
            outcome = await follower.follow(seq, params.input_responses or {} if seq else {})
        except RetinueError as error:
            why = _SHUT_DOWN if isinstance(error, Closed) else self._services.mask(str(error))
            return tools.failure(why, session.id)
        finally:
            if outcome is None:
                await _stop(task)
        if isinstance(outcome, PendingQuestions):
            return self._ask(session, task, outcome)
        if outcome is None:
            return tools.failure("The caller has left.", session.id)
        return await tools.result_of(self._services, outcome)

    async def _start(self, sessions: UserSessions, params: types.CallToolRequestParams) -> tuple[Session, Task, int]:
        agents = await tools.agents_by_tool(self._services, sessions.user)
        if params.name not in agents:
            why = f"There is no tool called {params.name!r:.100}.{suggest(params.name[:100], agents)}"
            raise MCPError(types.INVALID_PARAMS, why)
        with as_usage_error():
            given = tools.Arguments.model_validate(params.arguments or {})
        content, agent = read_message(given.message), agents[params.name]
        if session_id := (given.session_id or "").strip():  # models fill what is optional with blanks
            session = Session(await sessions.open(session_id))
            if (its_agent := (await session.info()).agent) != agent:
                raise UsageError(f"session_id: that is a conversation with the agent {its_agent}, not with {agent}.")
        else:
            session = Session(await sessions.create(agent))
        return session, await session.start(content), 0

    def _ask(self, session: Session, task: Task, asking: PendingQuestions) -> types.InputRequiredResult:
        self._unattended[task.id] = task
        self._services.manager.process.spawn(self._stop_if_unanswered(task, asking.calls))
        return types.InputRequiredResult(
            input_requests={
                call.call_id: elicitation.as_request(call, asking.previews[call.call_id]) for call in asking.calls
            },
            request_state=self._services.vault.seal(json.dumps([_STATE, session.id, task.id, asking.seq])),
        )

    async def _rejoin(self, sessions: UserSessions, params: types.CallToolRequestParams) -> tuple[Session, Task, int]:
        state = None
        with suppress(ConfigError, ValueError):
            state = load_json(self._services.vault.open(params.request_state or ""))
        if not (isinstance(state, list) and state[:1] == [_STATE]):  # the vault also seals other things
            raise MCPError(types.INVALID_PARAMS, "requestState is not one that this server gave out.")
        _, session_id, task_id, seq = state
        session = Session(await sessions.open(session_id))
        self._unattended.pop(task_id, None)
        return session, session.task(task_id), seq

    async def _stop_if_unanswered(self, task: Task, calls: list[e.ToolWaiting]) -> None:
        """Stop a task if a question of it expires. Its caller holds no connection, so only that shows they are gone."""
        open_ids = {call.call_id for call in calls}
        with suppress(RetinueError):
            async with aclosing(task.events(min(call.seq for call in calls))) as events:
                async for event in events:
                    if isinstance(event, e.ToolApproved | e.ToolDenied | e.ToolAnswered):
                        open_ids.discard(event.call_id)
                    elif isinstance(event, e.ToolResult) and event.call_id in open_ids:
                        await _stop(task)
                    if not open_ids and task.id not in self._unattended:
                        return
        self._unattended.pop(task.id, None)


async def _stop(task: Task) -> None:
    with anyio.CancelScope(shield=True), suppress(RetinueError):  # deleted, or left for the next start to stop
        await task.stop()
