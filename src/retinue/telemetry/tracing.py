"""OpenTelemetry traces, under the GenAI conventions.

A span is written when its step ends, and its ids are digests of the log's. So a task that moves between processes is
one trace, with nothing handed from one to the next.
"""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from retinue.config.sections.general import TracingSettings
from retinue.core import events as e
from retinue.core.content import text_of, typed_text
from retinue.core.ids import root_of
from retinue.core.json_text import as_text, to_stored, to_text
from retinue.core.secrets import Masker
from retinue.core.text import mend
from retinue.core.usage import Usage
from retinue.runtime.state.log import Log
from retinue.store.rows import label
from retinue.telemetry.steps import Step, outcome_of, steps_in

_TEXT_CHARS = 16_000
_EXPORT_SECONDS = 5
Attributes = dict[str, Any]


class _ChosenIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Tracing:
    """Exports a span for each step that a commit ends."""

    def __init__(self, settings: TracingSettings, mask: Masker) -> None:
        self._has_content = settings.content
        self._mask = mask
        self._ids = _ChosenIds()
        about = {
            "service.name": settings.project_name,
            "service.version": settings.service_version or version("retinue"),
            "deployment.environment.name": settings.deployment_environment,
            "openinference.project.name": settings.project_name,
        }
        resource = Resource.create({name: value for name, value in about.items() if value})
        self._provider = TracerProvider(TraceIdRatioBased(settings.sample), resource, False, id_generator=self._ids)
        endpoint = (settings.endpoint or "").rstrip("/")
        endpoint += "" if urlsplit(endpoint).path else "/v1/traces"
        exporter = OTLPSpanExporter(endpoint, headers=settings.headers or None, timeout=_EXPORT_SECONDS)
        delay = None if settings.batch else 1  # a slow collector must never hold up the event loop
        self._provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=delay))
        self._tracer = self._provider.get_tracer("retinue", version("retinue"))

    def close(self) -> None:
        """Send what is left. This blocks."""
        self._provider.shutdown()

    def observe(self, log: Log, events: Sequence[e.StoredEvent]) -> None:
        for step in steps_in(log, events):
            task, end = step.task, step.end
            if isinstance(end, e.TaskFinished):
                caller = task.opening.parent_call_id if isinstance(task.opening, e.TaskStarted) else None
                self._write(log, step, "invoke_agent", task.opening.agent, task.id, caller, self._of_task(step, end))
            elif isinstance(end, e.ToolResult):
                parent = end.parent_call_id or task.id
                self._write(log, step, "execute_tool", end.name, end.call_id, parent, self._of_call(step, end))
            else:
                provider, _, model = end.model.partition("/")
                named = {"gen_ai.provider.name": provider, "gen_ai.request.model": model or provider}
                named["gen_ai.agent.name"] = label(task.definition.name)
                self._write(log, step, "chat", model or provider, str(end.seq), task.id, named | self._of_reply(end))

    def _write(
        self, log: Log, step: Step, operation: str, subject: str, own: str, parent: str | None, more: Attributes
    ) -> None:
        self._ids.trace_id, self._ids.span_id = _id(16, log.root_id, root_of(step.task.id)), _id(8, log.root_id, own)
        context = Context()
        if parent:
            above = trace.SpanContext(self._ids.trace_id, _id(8, log.root_id, parent), is_remote=False)
            context = trace.set_span_in_context(trace.NonRecordingSpan(above), context)
        attributes = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": log.root_id,
            "retinue.task.id": step.task.id,
            **{name: value for name, value in more.items() if value is not None},
        }
        kind = trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL
        began, ended = (int(time.timestamp() * 1e9) for time in (step.began_at, step.ended_at))
        span = self._tracer.start_span(f"{operation} {label(subject)}", context, kind, attributes, start_time=began)
        if "error.type" in attributes:
            span.set_status(trace.StatusCode.ERROR)
        span.end(max(began, ended))

    def _of_task(self, step: Step, end: e.TaskFinished) -> Attributes:
        transcript = step.task.transcript
        unseen = map(typed_text, transcript.inputs.values())
        output = "" if end.output is None else as_text(end.output)
        return {
            "gen_ai.agent.name": label(step.task.opening.agent),
            "gen_ai.provider.name": step.task.model.partition("/")[0],
            "retinue.task.handed_to": end.handed_to and label(end.handed_to),
            "retinue.task.status": end.status,
            "error.type": (end.error_code or "_OTHER") if end.status == "failed" else None,
            "gen_ai.input.messages": self._messages("user", transcript.asked, *transcript.steered, *unseen),
            "gen_ai.output.messages": self._messages("assistant", output, finish_reason=end.status),
            **_tokens(end.usage),
        }

    def _of_call(self, step: Step, end: e.ToolResult) -> Attributes:
        call = step.task.calls.get(end.call_id)
        attributes = {
            "gen_ai.tool.name": label(end.name),
            "gen_ai.tool.call.id": end.call_id,
            "error.type": outcome_of(end) if end.is_error else None,
            "retinue.tool.blocked": end.blocked,
        }
        if self._has_content:
            attributes["gen_ai.tool.call.arguments"] = self._shown(to_text(call.arguments)) if call else None
            attributes["gen_ai.tool.call.result"] = self._shown(text_of(end.content))
        return attributes

    def _of_reply(self, end: e.AssistantMessage | e.ModelRetry | e.ContextCompacted) -> Attributes:
        if isinstance(end, e.ModelRetry):
            return {"error.type": "_OTHER"}
        if isinstance(end, e.ContextCompacted):
            return {"retinue.compaction": True, **_tokens(end.usage)}
        return {
            "retinue.side_answer": True if end.answers else None,
            "gen_ai.response.finish_reasons": [end.finish_reason] if end.finish_reason else None,
            "gen_ai.output.messages": self._messages("assistant", end.text, finish_reason=end.finish_reason),
            **_tokens(end.usage),
        }

    def _messages(self, role: str, *texts: str, **more: Any) -> str | None:
        if not (self._has_content and any(texts)):
            return None
        parts = ([{"type": "text", "content": self._shown(text)}] for text in texts if text)
        return to_stored([{"role": role, "parts": each, **more} for each in parts])

    def _shown(self, text: str) -> str:
        return self._mask(mend(text))[:_TEXT_CHARS]


def _tokens(usage: Usage) -> Attributes:
    return {"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens}


def _id(size: int, *parts: str) -> int:
    return int.from_bytes(sha256(ascii(parts).encode()).digest()[:size])
