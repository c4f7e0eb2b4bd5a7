"""The Python objects of a session's agent, which only the client has."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from pydantic import ValidationError

from retinue.client.definitions import SplitAgent, functions_in
from retinue.core.agent_ref import AgentRef
from retinue.core.types.sdk import Result
from retinue.tools.base import Tool
from retinue.tools.schemas.output_type import OutputType
from retinue.tools.schemas.pydantic_schemas import describe


@dataclass(frozen=True, slots=True)
class LocalTools:
    """The functions and the output type of one session's agent."""

    agent: AgentRef = field(default_factory=AgentRef)
    """Its definition and changes hold only the Python objects, and the name."""
    by_name: dict[str, Tool] = field(default_factory=dict)
    """For client tools that the server already knows, whichever agent has them."""

    def changed(self, agent: SplitAgent | str | None, changes: SplitAgent) -> "LocalTools":
        """Return the objects that the session has after it is given another agent, or changes to it."""
        ref = self.agent
        if isinstance(agent, SplitAgent):
            ref = AgentRef(definition=agent.kept | {"name": agent.sent.get("name")}).replacing(ref)
        elif agent is not None:
            ref = AgentRef(agent).replacing(ref)
        return replace(self, agent=ref.changed(changes.kept))

    @property
    def _objects(self) -> dict[str, Any]:
        return (self.agent.definition or {}) | self.agent.changes

    def find(self, path: tuple[str, ...]) -> Tool | None:
        return functions_in(self._objects).get(path) or self.by_name.get(path[-1])

    def deps_of(self, agents: tuple[str, ...] = ()) -> Any:
        """The `deps` of the agent that these names lead to, or else of the nearest one on the way that has any."""
        inner = self._objects.get("inner_deps", {})
        paths = (agents[:end] for end in range(len(agents), 0, -1))
        return next((inner[path] for path in paths if path in inner), self._objects.get("deps"))

    def tool_names(self) -> set[str]:
        return {path[-1] for path in functions_in(self._objects)} | self.by_name.keys()

    def typed(self, result: Result) -> Result:
        """Convert a result's output to the output type. The server has checked only its schema, not its validators."""
        output: OutputType | None = self._objects.get("output_type")
        output = output or self._objects.get("outputs", {}).get(result.handed_to)
        if output is None or result.status != "done":
            return result
        try:
            return msgspec.structs.replace(result, output=output.validate(result.output))
        except ValueError as error:
            why = describe(error) if isinstance(error, ValidationError) else str(error)
        with suppress(ValueError):  # the task is from before the agent had this output type
            OutputType(output.schema).validate(result.output)
            problem = f"The answer fits the schema, but not the output type: {why}."
            return msgspec.structs.replace(
                result, status="failed", output=None, error=problem, error_code="invalid_output"
            )
        return result
