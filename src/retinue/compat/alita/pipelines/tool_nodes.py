"""The nodes that call tools and agents."""

from typing import Any

from retinue.compat.alita.pipelines import schema
from retinue.compat.alita.pipelines.errors import CallFailed, PipelineError
from retinue.compat.alita.pipelines.mappings import formatted, mapped, value_from, value_in
from retinue.compat.alita.pipelines.steps import Steps
from retinue.compat.alita.pipelines.tool_lookup import Found
from retinue.core.json_text import JsonObject, as_text


async def call_tool(node: schema.ToolNode, steps: Steps) -> None:
    result, variables = await _call_mapped(node, steps), steps.variables
    if not node.output:
        variables.say(result)
    elif "messages" not in node.output:
        variables.write(node.output[0], result)
    else:
        keys = result if isinstance(result, dict) else {}
        for name in node.output:
            if name == "messages" and name not in keys:
                variables.say(result)
            else:
                variables.write(name, keys.get(name, result))


async def call_agent(node: schema.AgentNode, steps: Steps) -> None:
    variables = steps.variables
    for name in node.output:  # so that `written` shows which of them a pipeline gives back
        variables.written.pop(name, None)
    answer = await _call_mapped(node, steps)
    variables.say(answer)
    for name in node.output:
        if name != "messages" and variables.written.get(name) is None:
            variables.write(name, answer)


async def call_prompted_tool(node: schema.PromptedToolNode, steps: Steps) -> None:
    _store(node, steps, await _call_prompted(node, steps))


async def loop(node: schema.LoopNode, steps: Steps) -> None:
    tool = steps.tool(node, node.toolkit_name, node.tool)
    each = dict(tool["parameters"])
    shared = {"$defs": each.pop("$defs")} if "$defs" in each else {}
    kind = {"type": "object", "properties": {"calls": {"type": "array", "items": each}}, "required": ["calls"]}
    written = await _ask_for_arguments(node, steps, tool, "each call", kind | shared)
    await _call_each(node, steps, tool, written["calls"])


async def loop_from_tool(node: schema.LoopFromToolNode, steps: Steps) -> None:
    result = await _call_prompted(node, steps)
    items = result if isinstance(result, list) else [result]
    if not all(isinstance(item, dict) for item in items):
        raise PipelineError(f"{node.tool} must give objects to loop over, not {result!r:.200}.")

    def argument(source: schema.Source, item: JsonObject) -> Any:
        if source.source == "tool":
            return value_in(source, item, steps.variables.values | item)
        return value_from(source, node.input, steps.variables)

    calls = [{name: argument(source, item) for name, source in node.variables_mapping.items()} for item in items]
    await _call_each(node, steps, steps.tool(node, node.loop_toolkit_name, node.loop_tool), calls)


async def index(node: schema.IndexerNode, steps: Steps) -> None:
    documents = await _call_mapped(node, steps)
    steps.variables.say(await steps.call(steps.tool(node, "", node.indexer_tool), {"documents": documents}))


async def _call_mapped(node: schema.ToolNode, steps: Steps) -> Any:
    arguments = mapped(node.input_mapping, node.input, steps.variables)
    return await steps.call(steps.tool(node, node.toolkit_name, node.tool), arguments)


async def _call_prompted(node: schema.PromptedToolNode, steps: Steps) -> Any:
    tool = steps.tool(node, node.toolkit_name, node.tool)
    return await steps.call(tool, await _ask_for_arguments(node, steps, tool, "one call", tool["parameters"]))


async def _ask_for_arguments(
    node: schema.PromptedToolNode, steps: Steps, tool: Found, calls: str, kind: JsonObject
) -> JsonObject:
    variables = steps.variables
    given = {name: variables.values.get(name, "") for name in node.input if name != "messages"}
    history = variables.messages if "messages" in node.input else []
    given |= {"user_input": variables.values["input"]} if "messages" in node.input else {}
    fields = given | {"last_message": as_text(given)}
    task = formatted(node.task, fields, fields) or "Do what the user asks."
    request = (
        f"Write the arguments for {calls} of the tool {tool['name']}: {tool['description']}\n\n"
        f"Task: {task}\n\nUse only this data: {as_text(given)}"
    )
    return dict(await steps.prompt(request, kind, history=history))


async def _call_each(node: schema.ToolNode, steps: Steps, tool: Found, calls: list[JsonObject]) -> None:
    results = []
    for arguments in calls:
        try:
            results.append(await steps.call(tool, arguments))
        except CallFailed as error:
            results.append(f"Error: {error}")
    _store(node, steps, "".join(f"{result}\n\n" for result in results))


def _store(node: schema.Node, steps: Steps, result: Any) -> None:
    steps.variables.say(result)
    if node.output and node.output[0] != "messages":
        steps.variables.write(node.output[0], result)
