"""The steps that a pipeline's nodes take, and which of their failures the run goes on from."""

from functools import partial
from typing import Any

from retinue.compat.alita.pipelines.code_step import CodeStep
from retinue.compat.alita.pipelines.errors import CallFailed, PipelineError, Refused
from retinue.compat.alita.pipelines.graph import Graph
from retinue.compat.alita.pipelines.schema import Node
from retinue.compat.alita.pipelines.template_step import TemplateStep
from retinue.compat.alita.pipelines.tool_lookup import Found, key_of, look_up
from retinue.compat.alita.pipelines.variables import Variables
from retinue.core.content import text_of
from retinue.core.errors import Denied, Expired, OutcomeUnknown, StepFailed
from retinue.core.events import CUT_OFF, UNFINISHED
from retinue.core.json_text import JsonObject, as_text
from retinue.templates.syntax import names_in
from retinue.workflows.flow import Flow

CALLER_VARIABLES = "caller_variables"
"""In `flow.state`, what a pipeline is given by the pipeline that runs it."""
_NEVER_PASSED_OVER = (OutcomeUnknown, Expired)


class Steps:
    """Takes the steps of one run. Making it finds the graph's tools, so that no node runs if one is missing."""

    def __init__(self, flow: Flow, graph: Graph, variables: Variables) -> None:
        self.flow = flow
        self.graph = graph
        self.variables = variables
        self._found = flow.choose_tools(partial(look_up, graph))

    def tool(self, node: Node, toolkit: str, name: str) -> Found:
        if (key := key_of(node.id, toolkit, name)) not in self._found:  # the node was mended before a retry
            self._found |= self.flow.choose_tools(partial(look_up, self.graph))
        return self._found[key]

    async def call(self, tool: Found, arguments: JsonObject) -> Any:
        """Call a tool or an agent. Raises `CallFailed` for an error that the run goes on from."""
        try:
            if tool["kind"] == "tool":
                return await self._without_images(tool, arguments, await self.flow.call(tool["name"], **arguments))
            return await self._delegate(tool, arguments)
        except Denied as error:
            raise Refused(f"{tool['name']} was not run. {error}") from None
        except StepFailed as error:
            has_no_answer = type(error) is StepFailed or str(error).startswith(CUT_OFF)
            was_not_run = tool["kind"] == "tool" and has_no_answer
            if was_not_run or tool["kind"] == "pipeline" or isinstance(error, (*_NEVER_PASSED_OVER, ValueError)):
                raise
            problem = f"{tool['name']} failed: {error}"
        if self.graph.tool_errors_as_results:
            return problem
        raise CallFailed(problem)

    async def prompt(self, message: str, kind: Any = str, **options: Any) -> Any:
        """Ask the model. Raises `CallFailed` if it gives no answer."""
        try:
            return await self.flow.prompt(message, kind, **options)
        except _NEVER_PASSED_OVER as error:
            raise PipelineError(str(error)) from error
        except StepFailed as error:
            raise CallFailed(str(error).removeprefix(UNFINISHED)) from None

    async def render(self, template: str, values: JsonObject) -> str:
        used = {name: value for name, value in values.items() if name in names_in(template)}
        return str(await self.flow.call(TemplateStep.spec.name, template=template, variables=used))

    async def run_code(self, code: str, values: JsonObject) -> JsonObject:
        return dict(await self.flow.call(CodeStep.spec.name, code=code, variables=values))

    async def _delegate(self, agent: Found, arguments: JsonObject) -> Any:
        if not (task := as_text(arguments.get("task") or "")).strip():
            raise PipelineError(f"the task for {agent['name']} is empty.")
        given = {name: value for name, value in arguments.items() if name not in ("task", "chat_history")}
        if agent["kind"] == "agent":
            listed = "\n".join(f"{name}: {as_text(value)}" for name, value in given.items() if value not in (None, ""))
            return await self.flow.run(agent["name"], f"{task}\n\n{listed}" if listed else task)
        own = {name: value for name, value in self.variables.own().items() if value not in (None, "")}
        ending = await self.flow.run(agent["name"], task, state={CALLER_VARIABLES: given | own})
        if ending["is_refused"]:
            raise Refused(ending["answer"])
        for name, value in ending["variables"].items():
            self.variables.write(name, value)
        return ending["answer"]

    async def _without_images(self, tool: Found, arguments: JsonObject, result: Any) -> Any:
        if not _has_images(result):
            return result
        if not tool["name"].endswith("_with_image_descriptions"):
            return text_of(result)
        task = (  # a model is shown images only in a tool's result
            f"Call {tool['name']} with {as_text(arguments)}. Reply with its whole text, and nothing else, "
            f"but with a description of each image in that image's place. {arguments.get('prompt') or ''}"
        )
        return await self.prompt(task.strip(), tools=[tool["name"]])


def _has_images(result: Any) -> bool:
    """Whether a result is a list of content parts, which it is only if there are images among them."""
    if not (isinstance(result, list) and all(isinstance(part, dict) for part in result)):
        return False
    others = [part for part in result if not (part.get("type") == "text" and isinstance(part.get("text"), str))]
    return bool(others) and all(part.get("type") == "image" and "url" in part for part in others)
