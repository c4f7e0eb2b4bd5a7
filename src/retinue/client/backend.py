"""Runs a `Session`'s operations as requests to a server."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, cast, get_args

from retinue.client.calls import submission
from retinue.client.catalog_view import agent_path
from retinue.client.connection import ServerRequest, converted, segment
from retinue.client.definitions import Definition, SplitAgent
from retinue.client.presets import extended
from retinue.client.state import ClientState, session_path
from retinue.client.streams import StreamCursor, event_of, reconnecting_events
from retinue.client.tool_runner import ClientToolRunner
from retinue.core import events as e
from retinue.core.agent import DEFAULT_AGENT
from retinue.core.content import Content
from retinue.core.errors import PreviewChanged, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.types.api import AgentInfo, Preview, SessionRef, SessionSettings, Shares, TaskRef
from retinue.core.types.sdk import Decision, Feedback, IfBusy, Page, Result, SessionInfo, TaskInfo, Turn
from retinue.session import Session
from retinue.tools.previews import PreviewContext, digest, preview
from retinue.tools.waits import checked_signal_name
from retinue.workflows.values import storable

_LONGEST_POLL = 25.0  # well within what proxies allow a silent request
_FINAL = get_args(e.FinalStatus)


class HttpBackend:
    """The backend of a session that a server runs. It turns what a `Session` asks for into requests."""

    def __init__(self, client_state: ClientState, session_id: str, tool_runner: ClientToolRunner | None = None) -> None:
        self.id = session_id
        self.path = session_path(session_id)
        self.connection = client_state.connection
        self._client_state = client_state
        self._tool_runner = tool_runner or client_state.tool_runner(session_id)
        self.calls = HttpCalls(self, self._tool_runner)

    @classmethod
    async def create(
        cls,
        client_state: ClientState,
        agent: Definition | str | None,
        changes: JsonObject,
        functions: Sequence[Any],
        key: str | None,
        **fields: Any,
    ) -> "HttpBackend":
        by_name = await client_state.splitter.tools(functions)
        chosen, changed = await _split(client_state, agent, changes)
        if client_state.presets and not isinstance(chosen, SplitAgent):
            path, version = agent_path(chosen or DEFAULT_AGENT), fields.get("version")
            named = await client_state.connection.get(AgentInfo, path, version=version)
            changed.sent.update(extended(named.definition, client_state.presets) | changed.sent)
        body = {**_choice(chosen, changed), **fields}
        created = await client_state.connection.json("POST", "/api/sessions", body, resend="by_key", key=key)
        backend = cls(client_state, converted(created, SessionRef).id)
        runner = backend._tool_runner
        runner.local_tools = replace(runner.local_tools.changed(chosen, changed), by_name=by_name)
        return backend

    async def reopen(
        self, agent: Definition | str | None, version: int | None, functions: Sequence[Any], deps: Any = None
    ) -> None:
        if deps is not None:
            runner = self._tool_runner
            runner.local_tools = runner.local_tools.changed(None, SplitAgent(kept={"deps": deps}))
        by_name = await self._client_state.splitter.tools(functions)
        await (self.info() if agent is None and version is None else self._change(agent, {}, version))
        tools = self._tool_runner.local_tools
        self._tool_runner.local_tools = replace(tools, by_name=tools.by_name | by_name)
        await self._tool_runner.catch_up()

    async def update(self, agent: Definition | str | None, changes: dict[str, Any]) -> None:
        changes, names = dict(changes), self._tool_runner.tool_names()
        await self._change(agent, changes, changes.pop("version", None))
        if self._tool_runner.tool_names() != names:
            await self._tool_runner.catch_up()

    async def _change(self, agent: Definition | str | None, changes: JsonObject, version: int | None) -> None:
        own = getattr(agent, "deps", None)
        changes = {"deps": self._tool_runner.local_tools.deps_of() if own is None else own} | changes
        chosen, changed = await _split(self._client_state, agent, changes)
        await self.connection.json("PATCH", self.path, {**_choice(chosen, changed), "version": version})
        self._tool_runner.local_tools = self._tool_runner.local_tools.changed(chosen, changed)

    async def start(self, content: Content, if_busy: IfBusy, key: str | None) -> str:
        return await self._begin("messages", {"content": content, "if_busy": if_busy}, key)

    async def redo(self, task_id: str | None, content: Content | None) -> str:
        if content is None:
            return await self._begin("retry", {"task_id": task_id})
        return await self._begin("edit", {"task_id": task_id, "content": content})

    async def _begin(self, route: str, body: JsonObject, key: str | None = None) -> str:
        task_id = converted(await self.post(route, body, key), TaskRef).task_id
        self._tool_runner.started(task_id)
        self._tool_runner.expect([task_id])
        return task_id

    async def post(self, route: str, body: JsonObject, key: str | None = None) -> Any:
        return await self.connection.json("POST", f"{self.path}/{route}", body, resend="by_key", key=key)

    async def branch(self, task_id: str | None) -> "HttpBackend":
        created = converted(await self.post("branch", {"task_id": task_id}), SessionRef)
        backend = HttpBackend(self._client_state, created.id)
        backend._tool_runner.local_tools = self._tool_runner.local_tools
        await backend._tool_runner.catch_up()
        return backend

    async def stop(self, task_id: str | None) -> None:
        await self.connection.json("POST", f"{self.path}/stop", {"task_id": task_id})

    async def switch(self, task_id: str) -> None:
        await self.connection.json("POST", f"{self.path}/switch", {"task_id": task_id})

    async def clear(self) -> None:
        await self.post("clear", {})

    async def compact(self, focus: str) -> str:
        return await self._begin("compact", {"focus": focus})

    async def follow(self, task_id: str | None, after: int, wait: bool) -> AsyncGenerator[e.Event, None]:
        cursor, tool_runner = StreamCursor(max(after, 0)), self._tool_runner
        request = ServerRequest("GET", f"{self.path}/events")
        if task_id is not None:
            query = {} if wait else {"wait": False, "runs": tool_runner.tool_names()}
            request = ServerRequest("GET", f"{self._task_path(task_id)}/events", query=query)

        async def is_over() -> bool:
            if task_id is None:
                return False
            status = (await self._read_result(task_id)).status
            is_at_rest = status in _FINAL or (status == "waiting" and not wait)
            return is_at_rest and not await self._events(request.path, 1, after=cursor.seq)

        with tool_runner.watched():
            stream = reconnecting_events(self.connection, request, cursor, is_over=is_over, check=tool_runner.check)
            async with aclosing(stream):
                async for event in stream:
                    yield event
                    if isinstance(event, e.TaskFinished) and event.task_id == task_id:
                        return

    async def outcome(self, task_id: str, asked: Collection[str] | None) -> Result:
        seconds = min(_LONGEST_POLL, self.connection.timeout / 2)
        known: list[str] = []  # those of `asked` that still wait, since all of them may not fit in a URL
        with self._tool_runner.watched():
            while True:
                result = await self._read_result(task_id, wait=seconds, approvals=asked is not None, asked=known)
                if result.status in _FINAL:
                    return self._tool_runner.local_tools.typed(result)
                if result.status == "waiting":
                    approvals = {call.call_id for call in result.waiting if call.is_for_a_person}
                    if asked is None or approvals.issubset(known) or not approvals.issubset(asked):
                        return result
                    known = list(approvals)
                self._tool_runner.check()

    async def _read_result(self, task_id: str, **query: Any) -> Result:
        return await self.connection.get(Result, self._task_path(task_id), runs=self._tool_runner.tool_names(), **query)

    def _task_path(self, task_id: str) -> str:
        return f"{self.path}/tasks/{segment(task_id)}"

    async def events(self, after: int, limit: int | None) -> list[e.StoredEvent]:
        if limit is not None and limit < 1:
            raise UsageError(f"limit must be at least 1, not {limit}.")
        return await self._events(f"{self.path}/events", limit, after=max(after, 0))

    async def history(self) -> list[e.StoredEvent]:
        return await self._events(f"{self.path}/history/events")

    async def steps(self, task_id: str) -> list[e.StoredEvent]:
        return await self._events(f"{self._task_path(task_id)}/events")

    async def _events(self, path: str, most: int | None = None, **query: Any) -> list[e.StoredEvent]:
        found = await self.connection.items(dict, path, most, **query)
        return [cast(e.StoredEvent, event_of(fields)) for fields in found]

    async def turns(self, limit: int, cursor: str | None) -> Page[Turn]:
        return await self.connection.get(Page[Turn], f"{self.path}/history", limit=limit, cursor=cursor)

    async def state(self) -> JsonObject:
        return await self.connection.get(JsonObject, f"{self.path}/state")

    async def pending(self) -> list[e.ToolWaiting]:
        return await self.connection.items(e.ToolWaiting, f"{self.path}/calls")

    async def tasks(self) -> list[TaskInfo]:
        return await self.connection.items(TaskInfo, f"{self.path}/tasks")

    async def info(self) -> SessionInfo:
        return await self.connection.get(SessionInfo, self.path)

    async def settings(self) -> SessionSettings:
        return await self.connection.get(SessionSettings, f"{self.path}/settings")

    async def rename(self, title: str) -> None:
        if not isinstance(title, str):  # null would leave the title as it is
            raise UsageError("A title must be text.")
        await self.connection.json("PATCH", self.path, {"title": title})

    async def rate(self, task_id: str, given: Feedback | None) -> None:
        path = f"{self._task_path(task_id)}/feedback"
        await self.connection.json("PUT" if given else "DELETE", path, given and given.to_dict())

    async def delete(self) -> None:
        await self.connection.json("DELETE", self.path)
        self._client_state.forget(self.id)


class HttpCalls:
    """Answers the waiting calls of a session that a server runs."""

    def __init__(self, backend: HttpBackend, tool_runner: ClientToolRunner) -> None:
        self._backend = backend
        self._connection = backend.connection
        self._tool_runner = tool_runner

    async def decide(self, call_id: str, decision: Decision) -> None:
        fields = {name: getattr(decision, name) for name in ("approve", "reason", "arguments", "always")}
        if decision.approve and decision.preview is not None:
            fields["preview"] = decision.preview
            if digest(await self._local_preview(call_id, decision.arguments)) not in (None, digest(decision.preview)):
                raise PreviewChanged.of(is_edited=decision.arguments is not None)
        await self._backend.post(f"calls/{segment(call_id)}", fields)

    async def claim(self, call_id: str) -> None:
        await self._backend.post(f"calls/{segment(call_id)}", {"claim": True})

    async def report(self, call_id: str, text: str) -> None:
        await self._connection.json(
            "POST", f"{self._backend.path}/calls/{segment(call_id)}", {"progress": text}, resend="never"
        )

    async def submit(self, call_id: str, result: Any, is_error: bool, state: JsonObject | None) -> None:
        await self._backend.post(f"calls/{segment(call_id)}", submission(result, is_error, state))

    async def signal(self, name: str, value: Any, key: str | None) -> None:
        route = f"signals/{segment(checked_signal_name(name))}"
        await self._backend.post(route, storable({"value": value}, "The signal's value")["value"], key)

    async def preview(self, call_id: str, arguments: JsonObject | None) -> str | None:
        body = {"arguments": arguments, "text": await self._local_preview(call_id, arguments)}
        path = f"{self._backend.path}/calls/{segment(call_id)}/preview"
        return converted(await self._connection.json("POST", path, body), Preview).text

    async def _local_preview(self, call_id: str, arguments: JsonObject | None) -> str | None:
        """Preview a call whose tool runs in this client, which the server can't do."""
        waiting = await self._backend.pending() if self._tool_runner.tool_names() else []
        call = next((call for call in waiting if call.call_id == call_id), None)
        if call is None or not hasattr(tool := self._tool_runner.tool_of(call), "preview"):
            return None
        model = (await self._backend.settings()).definition.get("model")
        context = PreviewContext(call.session_id, call.task_id, call_id, model or "", await self._backend.state())
        context = context.of((await self._backend.info()).user, self._tool_runner.deps_of(call))
        showing = preview(tool, call.arguments if arguments is None else arguments, context)
        return await asyncio.create_task(showing, context=self._tool_runner.variables_of(call))

    async def grants(self) -> list[e.ToolGranted]:
        return await self._connection.items(e.ToolGranted, f"{self._backend.path}/grants")

    async def revoke(self, name: str, seq: int | None) -> None:
        await self._connection.json("DELETE", f"{self._backend.path}/grants/{segment(name)}", query={"seq": seq})


async def _split(
    client_state: ClientState, agent: Definition | str | None, changes: JsonObject
) -> tuple[SplitAgent | str | None, SplitAgent]:
    chosen = agent if isinstance(agent, str | None) else await client_state.splitter.agent(agent, changes.get("deps"))
    changed = await client_state.splitter.changes(changes, changes.get("deps", getattr(agent, "deps", None)))
    if isinstance(chosen, SplitAgent):
        chosen.sent.update(extended(chosen.sent, client_state.presets))
    # A change replaces its field whole, so it needs the presets' part too.
    added = extended(changed.sent, client_state.presets)
    changed.sent.update({name: value for name, value in added.items() if name in changed.sent})
    return chosen, changed


def _choice(agent: SplitAgent | str | None, changes: SplitAgent) -> JsonObject:
    return {"agent": agent.sent if isinstance(agent, SplitAgent) else agent, "changes": changes.sent or None}


class RemoteSession(Session):
    """A `Session` that a server runs, which can also be shared with other users."""

    def __init__(self, backend: HttpBackend) -> None:
        super().__init__(backend)
        self._remote = backend

    async def branch(self, task_id: str | None = None) -> "RemoteSession":
        """Make a new session with this one's history up to a finished task, by default the last."""
        return RemoteSession(await self._remote.branch(task_id))

    async def share(self, users: Sequence[str]) -> None:
        """Let these users, and no others, read the session and branch from it. `*` is everyone."""
        await self._remote.connection.json("PUT", f"{self._remote.path}/shares", {"users": users})

    async def shared_with(self) -> list[str]:
        """List the users that it is shared with."""
        return (await self._remote.connection.get(Shares, f"{self._remote.path}/shares")).users
