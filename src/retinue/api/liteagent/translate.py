"""Translates the log's events into LiteAgent's messages and chunks. Streams and history both use it, so they agree."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from retinue.api.common.citations import source_list
from retinue.api.liteagent.callbacks import read_json, read_part
from retinue.api.liteagent.capability import SUB_AGENT_FUNCTION
from retinue.api.liteagent.models import shown_model
from retinue.api.liteagent.profile import Member, Profile, place_of
from retinue.api.liteagent.responses import (
    STREAM_EVENTS,
    Kind,
    LiteChunk,
    LiteCompletions,
    LiteLimits,
    LiteMessage,
    LiteUsage,
    Party,
)
from retinue.api.liteagent.tools import shown_function
from retinue.core import events as e
from retinue.core.agent import Definition
from retinue.core.content import Content, text_of
from retinue.core.ids import now, parent_of, root_of
from retinue.core.json_text import JsonObject, as_text, to_text
from retinue.core.messages import ToolCall
from retinue.tools.toolset import safe_name

LiteOutput = LiteMessage | LiteChunk
_LOOP_LIMITS = {
    "max_iterations": "maxLlmRequests",
    "max_rounds": "maxToolRounds",
    "max_calls": "maxToolCalls",
    "max_repeats": "maxConsecutiveIdenticalToolRounds",
}


@dataclass(slots=True)
class MessageBuilder:
    """Builds the messages and chunks of one task, stamped with `time`."""

    session_id: str
    task_id: str
    agent_id: str | None
    time: datetime = field(default_factory=now)

    def message(self, role: Party, to: Party, kind: Kind, content: Any, **more: Any) -> LiteMessage:
        return LiteMessage(
            session_id=self.session_id,
            original_task_id=root_of(self.task_id),
            task_id=self.task_id,
            role=role,
            to=to,
            type=kind,
            content=content,
            create_time=self.time,
            parent_task_id=parent_of(self.task_id) or None,
            agent_id=self.agent_id,
            **more,
        )

    def status(
        self, status: str, description: JsonObject | None = None, role: Party = "agent", to: Party = "client"
    ) -> LiteMessage:
        content = {"status": status, "taskId": self.task_id, **({"description": description} if description else {})}
        return self.message(role, to, "taskStatus", content)

    def chunk(self, to: Party, kind: Kind, part: Any) -> LiteChunk:
        return LiteChunk(
            session_id=self.session_id,
            task_id=self.task_id,
            role="agent",
            to=to,
            type=kind,
            part=part,
            create_time=self.time,
            agent_id=self.agent_id,
        )

    def end_of_chunks(self, status: str) -> LiteChunk:
        return self.chunk("client", "taskStatus", {"status": status, "taskId": self.task_id})


class EventTranslator:
    """Translates a session's events, given in order. It skips tasks whose start it has not seen."""

    def __init__(self, root_id: str, profile: Profile) -> None:
        self._root_id = root_id
        self._profile = profile
        self._turns: dict[str, _Turn] = {}

    def translate(self, event: e.Event) -> list[LiteOutput]:
        if isinstance(event, e.TaskStarted):
            self._begin(event)
        if (turn := self._turns.get(event.task_id)) is None:
            return []
        if isinstance(event, e.TaskFinished):
            del self._turns[event.task_id]
        turn.builder.time = getattr(event, "time", None) or now()
        return list(turn.translate(event))

    def unfinished(self) -> list[MessageBuilder]:
        """Return a builder for each unfinished task. Sub-agents come before their callers."""
        return [replace(turn.builder, time=now()) for turn in reversed(self._turns.values())]

    def _begin(self, event: e.TaskStarted) -> None:
        place = ""
        if parent_id := parent_of(event.task_id):
            if parent_id not in self._turns:
                return
            place = place_of(self._turns[parent_id].place, event.agent)
        builder = MessageBuilder(self._root_id + place, event.task_id, None if place else self._profile.agent_id)
        self._turns[event.task_id] = _Turn(builder, place, event.definition, self._profile)


class _Turn:
    """Translates the events of one task."""

    def __init__(self, builder: MessageBuilder, place: str, definition: Definition, profile: Profile) -> None:
        self.builder = builder
        self.place = place
        self._definition = definition
        self._windows = profile.windows
        self._member = profile.members.get(place) or Member()
        self._thoughts: list[str] = []
        self._thoughts_sent = 0
        self._is_writing = False
        self._calls_made = 0
        self._tool_results: dict[str, JsonObject | None] = {}
        self._delegations: dict[str, bool] = {}
        """Both are of the present round, by call: its result for the model, and whether it is back."""
        self._streams: dict[str, list[JsonObject]] = {}
        self._stream_error: JsonObject | None = None

    def translate(self, event: e.Event) -> Iterator[LiteOutput]:
        builder = self.builder
        match event:
            case e.TextDelta() if not self.place:
                yield from self._end_thoughts()
                self._is_writing = True
                yield builder.chunk("user", "text", event.text)
            case e.ReasoningDelta() if not self.place:
                self._thoughts.append(event.text)
                yield builder.chunk("user", "reasoning", event.text)
            case e.TaskStarted():
                yield builder.status("start")
                if event.follows is None and event.definition.instructions.strip():
                    yield builder.message("developer", "agent", "text", event.definition.instructions)
            case e.UserMessage():
                content = _content_list(event.content)
                yield builder.message("user", "agent", "contentList", content)
                yield builder.message("agent", "assistant", "contentList", content)
            case e.InputQueued():
                yield builder.message("user", "agent", "contentList", _content_list(event.content))
            case e.InputDelivered():
                yield builder.message("agent", "assistant", "contentList", _content_list(event.content))
            case e.AgentChanged():
                self._definition = event.definition
            case e.AssistantMessage():
                yield from self._reply(event)
            case e.ModelRetry() | e.TaskResumed():
                yield from self._end_chunks()
            case e.ToolWaiting() if event.reason == "client":
                yield self._function_call(event)
            case e.ToolPart():
                self._streams.setdefault(event.call_id, []).append(part := read_part(event.text))
                yield self._tool_return("tool", "agent", event.call_id, part)
            case e.ToolResult() if event.call_id in self._delegations:
                yield from self._sub_agent_result(event)
            case e.ToolResult() if event.call_id in self._tool_results:
                yield from self._tool_result(event)
            case e.TaskFinished():
                yield from self._end_chunks()
                yield from self._end(event)

    def _end_thoughts(self) -> Iterator[LiteOutput]:
        """Send the reasoning so far as one message. It is due before any text, and so before the log has it."""
        if self._thoughts:
            thoughts, self._thoughts = "".join(self._thoughts), []
            self._thoughts_sent += len(thoughts)
            yield self.builder.end_of_chunks("reasoningChunkDone")
            yield self.builder.message("assistant", "agent", "reasoning", thoughts)

    def _end_chunks(self) -> Iterator[LiteOutput]:
        if self._thoughts:
            yield self.builder.end_of_chunks("reasoningChunkDone")
        if self._is_writing:
            yield self.builder.end_of_chunks("chunkDone")
        self._thoughts, self._thoughts_sent, self._is_writing = [], 0, False

    def _reply(self, reply: e.AssistantMessage) -> Iterator[LiteOutput]:
        builder = self.builder
        yield from self._end_thoughts()
        if unsent := reply.reasoning[self._thoughts_sent :]:
            yield builder.message("assistant", "agent", "reasoning", unsent)
        if self._is_writing and not reply.tool_calls and (sources := self._sources(reply.citations)):
            yield builder.chunk("user", "text", sources)
        yield from self._end_chunks()
        completions = self._completions(reply)
        if not reply.tool_calls:
            yield builder.message("assistant", "agent", "text", reply.text, completions=completions)
            return
        if reply.text.strip():
            yield builder.message("assistant", "agent", "text", reply.text)
        self._calls_made += len(reply.tool_calls)
        self._delegations = {call.id: False for call in reply.tool_calls if self._is_delegation(call)}
        self._tool_results = {call.id: None for call in reply.tool_calls if call.id not in self._delegations}
        calls = {call.id: self._shown(call) for call in reply.tool_calls}
        yield builder.message("assistant", "agent", "toolCalls", [*calls.values()], completions=completions)
        if ids := list(self._tool_results):
            yield builder.message("agent", "tool", "toolCalls", [calls[call_id] for call_id in ids])
            yield builder.status("toolsStart", {"functionCallIdList": ids})
        if ids := list(self._delegations):
            yield builder.message("agent", "subAgent", "toolCalls", [calls[call_id] for call_id in ids])
            yield builder.status("subAgentsStart", {"functionCallIdList": ids})

    def _sources(self, citations: list[e.Citation]) -> str:
        """The list to put after an answer that a person reads. A sub-agent's or a typed answer gets none."""
        return "" if self.place or self._definition.output_schema is not None else source_list(citations)

    def _completions(self, reply: e.AssistantMessage) -> LiteCompletions:
        model, used, most = shown_model(reply.model), reply.usage, self._definition.max_tokens
        window = self._windows.get(model) or self._windows.get(model.partition("/")[2])
        ratio = used.input_tokens / window if window else None
        usage = LiteUsage(used.input_tokens, used.output_tokens, used.total_tokens, ratio)
        return LiteCompletions(f"{reply.task_id}-{reply.seq}", model, usage, LiteLimits(most, window) if most else None)

    def _is_delegation(self, call: ToolCall) -> bool:
        agents, signature = self._definition.agents, self._definition.agents_tool
        return bool(agents) and call.name in ([signature.partition("(")[0]] if signature else map(safe_name, agents))

    def _shown(self, call: ToolCall) -> JsonObject:
        if call.id in self._delegations and self._definition.agents_tool is None:
            arguments = {"agentName": call.name, "prompt": call.arguments.get("task", "")}
            return self._call(call.id, SUB_AGENT_FUNCTION, arguments)
        return self._call(call.id, shown_function(call.name), call.arguments)

    def _call(self, call_id: str, name: str, arguments: JsonObject) -> JsonObject:
        former = {"parameters": arguments} if self._member.is_legacy else {}
        return {"id": call_id, "name": name, "arguments": arguments, **former}

    def _function_call(self, event: e.ToolWaiting) -> LiteMessage:
        call = self._call(event.call_id, event.name, event.arguments)
        if streams := event.name in self._member.streaming:
            self._streams[event.call_id] = []
            call["stream"] = True
        return self.builder.message("agent", "client", "functionCall", call, stream=streams)

    def _tool_return(self, role: Party, to: Party, call_id: str, result: JsonObject) -> LiteMessage:
        return self.builder.message(role, to, "toolReturn", {"id": call_id, "result": result})

    def _tool_result(self, event: e.ToolResult) -> Iterator[LiteOutput]:
        result, echoed = _result_of(event), self._streams.pop(event.call_id, None)
        if echoed is not None and event.is_error and STREAM_EVENTS not in result:  # it fell silent, or was stopped
            result = {STREAM_EVENTS: [*(echoed or [{"start": event.name, "data": {}}]), {"exception": result}]}
        parts = _stream_in(result)
        for part in parts[len(echoed or ()) :] if parts else [result]:
            yield self._tool_return("tool", "agent", event.call_id, part)
        if parts and event.is_error and self._stream_error is None:
            error = parts[-1].get("exception")
            self._stream_error = error if error and isinstance(error, dict) else {"error": as_text(error)}
        self._tool_results[event.call_id] = result
        if None not in self._tool_results.values():
            for call_id, each in self._tool_results.items():
                yield self._tool_return("agent", "assistant", call_id, each or {})
            done = {"functionCallIdList": list(self._tool_results)}
            yield self.builder.status("toolsDone", done, "tool", "agent")
            yield self.builder.status("toolsDone", done)

    def _sub_agent_result(self, event: e.ToolResult) -> Iterator[LiteOutput]:
        result = {"error" if event.is_error else "result": text_of(event.content)}
        yield self._tool_return("subAgent", "agent", event.call_id, result)
        self._delegations[event.call_id] = True
        if all(self._delegations.values()):
            done = {"functionCallIdList": list(self._delegations)}
            yield self.builder.status("subAgentsDone", done, "subAgent", "agent")

    def _end(self, end: e.TaskFinished) -> Iterator[LiteOutput]:
        if end.status == "done":
            text = end.output + self._sources(end.citations) if isinstance(end.output, str) else to_text(end.output)
            yield self.builder.message("agent", "user", "text", text)
            yield self.builder.status("exception" if self._stream_error else "done", self._stream_error)
        elif end.status == "stopped":
            yield self.builder.status("stop")
        else:
            yield self.builder.status("exception", self._failure(end))

    def _failure(self, end: e.TaskFinished) -> JsonObject:
        code, budget = end.error_code or "", self._definition.budget
        if code in _LOOP_LIMITS:
            most = getattr(self._definition, code)
            counts = {"configured": most, "observed": self._calls_made if code == "max_calls" else most + 1}
            return {"code": "tool_loop_limit_exceeded", "limit": _LOOP_LIMITS[code], **counts}
        if code == "budget_seconds" and budget and budget.seconds and end.seconds >= budget.seconds:
            limit = {"limit": "maxTaskDurationSeconds", "configured": round(budget.seconds)}
            return {"code": "task_execution_timeout", **limit}
        return {"error": end.error or code}


def _content_list(content: Content) -> list[JsonObject]:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [
        {"type": "text", "message": part["text"]}
        if part["type"] == "text"
        else {"type": "imageUrl", "message": part["url"]}
        for part in parts
    ]


def _result_of(event: e.ToolResult) -> JsonObject:
    """Return a tool's result as a JSON object, wrapping any other value."""
    value = read_json(text := text_of(event.content))
    if isinstance(value, dict) and (not event.is_error or _stream_in(value)):
        return value
    return {"error": text} if event.is_error else {"result": value}


def _stream_in(result: JsonObject) -> list[JsonObject]:
    parts = result.get(STREAM_EVENTS)
    return parts if isinstance(parts, list) and all(isinstance(part, dict) for part in parts) else []
