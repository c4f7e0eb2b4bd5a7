"""Shows a session's past turns, in the terminal or as Markdown."""

import re
from collections.abc import Callable, Iterable

from retinue.cli.render.task_view import TaskView, change_text, describe, is_sub_agent_message, with_given_turns
from retinue.cli.terminal.output import Style, Terminal
from retinue.cli.terminal.sanitize import one_line, sanitized
from retinue.core import events
from retinue.core.json_text import JsonObject, exact_json
from retinue.core.types.sdk import SessionInfo


class HistoryView(TaskView):
    """Shows past events as plain lines, through `write`. It also says who approved what."""

    def __init__(self, terminal: Terminal, write: Callable[[str, Style], None]) -> None:
        super().__init__(terminal, streaming=False, with_message=True)
        self._write_line = write

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.ToolApproved):
            self._line(f"* {event.name} was approved by {event.by}")
        elif isinstance(event, events.ToolWaiting) and event.reason == "input" and event.question:
            self._line(f"* Question: {event.question.text}")
        elif isinstance(event, events.ToolAnswered):
            self._line(f"* {event.name} was answered by {event.by}")
        super().show(event)

    def _reply(self, message: events.AssistantMessage) -> None:
        if message.text.strip():
            self._note(message.text.strip())

    def _note(self, text: str, style: Style = "plain") -> None:
        self._write_line(text, style)


def as_markdown(info: SessionInfo, history: Iterable[events.StoredEvent]) -> str:
    blocks = [f"# {one_line(info.title, 500) or 'Untitled'}", f"Session `{info.id}` with {info.agent}."]
    not_run: dict[str | None, JsonObject] = {}
    for event in with_given_turns(history):
        if is_sub_agent_message(event):
            continue
        match event:
            case events.UserMessage():
                blocks += ["## You", describe(event.content), "## Assistant"]
            case events.InputQueued():
                blocks += ["## You, meanwhile", describe(event.content), "## Assistant"]
            case events.AgentChanged() if event.is_new:
                blocks.append(f"*{one_line(event.agent, 200)} takes over.*")
            case events.ToolChanged():
                blocks.append(_fenced(change_text(event)))
            case events.AssistantMessage():
                blocks += [event.text.strip()] if event.text.strip() else []
                not_run |= {call.id: call.arguments for call in event.tool_calls}
            case events.ToolWaiting() if event.reason == "approval":
                not_run[event.call_id] = event.arguments
            case events.ToolApproved():
                blocks.append(f"*`{event.name}` was approved by {one_line(event.by, 200)}.*")
            case events.ToolDenied():
                blocks.append(f"*`{event.name}` was denied by {one_line(event.by, 200)}.*")
            case events.ToolResult() if event.is_error and event.seq and event.call_id in not_run:
                arguments = _fenced(exact_json(not_run[event.call_id]))
                blocks += [f"Call of `{event.name}`, which was not run:", arguments, _fenced(describe(event.content))]
            case events.TaskStarted():
                not_run.pop(event.parent_call_id, None)
            case events.ToolStarted():
                not_run.pop(event.call_id, None)
                blocks += [f"Call of `{event.name}`:", _fenced(exact_json(event.arguments))]
            case events.ToolResult():
                blocks += [
                    f"{'Error' if event.is_error else 'Result'} of `{event.name}`:",
                    _fenced(describe(event.content)),
                ]
            case events.TaskFinished(status="failed"):
                blocks += ["The task failed:", _fenced(event.error or "")]
            case events.TaskFinished(status="stopped"):
                blocks.append("*Stopped.*")
    return "\n\n".join(map(sanitized, blocks)) + "\n"


def _fenced(text: str) -> str:
    """Put text in a code fence that nothing in the text can close."""
    text = sanitized(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
