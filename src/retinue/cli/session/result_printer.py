"""How `run`, `approve` and `sessions resume` end: the answer, or one JSON object."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from retinue.cli import exit_codes
from retinue.cli.render.task_view import sources_of
from retinue.cli.session.approvals import show_call
from retinue.cli.terminal.output import Terminal
from retinue.core.events import ToolWaiting
from retinue.core.json_text import JsonObject, exact_json
from retinue.core.types.sdk import Result, Status
from retinue.tools.schemas.answers import expected


class ResultPrinter:
    """Prints how a task ended, as text or as one JSON object, and picks the exit status."""

    def __init__(self, terminal: Terminal, *, as_json: bool = False, alita_fields: JsonObject | None = None) -> None:
        """`alita_fields` are added to the JSON object, along with Alita's `response`."""
        self._alita_fields = alita_fields
        self._terminal = terminal
        self._as_json = as_json
        self._printed = False
        self.streaming = terminal.live and not as_json
        self.session_id: str | None = None

    def result(self, result: Result, *, interrupted: bool, previews: Mapping[str, str | None]) -> int:
        """Print how a task ended, and return the exit status."""
        if result.status == "waiting":
            self._explain_wait(result.session_id, result.waiting, previews)
        elif result.status == "failed":
            self._terminal.note(f"Error: {result.error}", "error")
        elif result.status == "stopped":
            self._terminal.note("Stopped.")
        if self._as_json:
            self._print_object(result)
        elif result.status == "done" and not self.streaming:
            output = _plain(result.output)
            self._terminal.print(output if isinstance(output, str) else exact_json(output))
            for line in sources_of(result.citations):
                self._terminal.note(line)
        if interrupted and result.status != "done":
            return exit_codes.INTERRUPTED
        return {"done": exit_codes.DONE, "waiting": exit_codes.WAITING}.get(result.status, exit_codes.FAILED)

    def no_result(self, status: str, error: str | None) -> None:
        if self._as_json:
            self._print_object(Result(session_id="", task_id="", status=cast(Status, status), error=error))

    def _print_object(self, result: Result) -> None:
        if not self._printed:  # closing the app can still fail after the result is out
            self._printed, output = True, _plain(result.output)
            fields: JsonObject = {
                "session_id": self.session_id,
                "status": result.status,
                "output": output,
                "error": result.error,
                "usage": result.usage.to_dict(),
                "warnings": list(result.warnings),
                "waiting": [call.to_dict() for call in result.waiting],
                **({"citations": [each.to_dict() for each in result.citations]} if result.citations else {}),
            }
            more = self._alita_fields | {"response": output} if self._alita_fields else {}
            self._terminal.print_json(fields | more)

    def _explain_wait(
        self, session_id: str, waiting: Sequence[ToolWaiting], previews: Mapping[str, str | None]
    ) -> None:
        terminal = self._terminal
        for call in waiting:
            if call.reason not in ("timer", "signal"):  # those were shown as they began
                show_call(terminal, call, previews.get(call.call_id))
            if call.reason == "approval":
                terminal.note(f"To run it:  {terminal.command('approve', call.call_id)}")
                terminal.note(f"To refuse:  {terminal.command('approve', call.call_id, '--deny')}")
            if call.question:
                label = "To answer: " if call.reason == "input" else "If it has happened:"
                command = terminal.command("answer", call.call_id, "VALUE")
                terminal.note(f"{label} {command}  ({expected(call.question.schema)})")
            if call.reason == "signal":
                terminal.note(
                    f"To send it: {terminal.command('signal', session_id, call.arguments['signal'], 'VALUE')}"
                )
        if any(call.reason == "timer" for call in waiting) and not terminal.url:
            terminal.note(f"To carry it on: {terminal.command('sessions', 'resume', session_id, '--wait')}")


def _plain(output: Any) -> Any:
    if output is None or isinstance(output, str):
        return output
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(output, serialize_unknown=True, inf_nan_mode="null")
