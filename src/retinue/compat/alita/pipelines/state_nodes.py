"""The nodes that work out new values: with the model, a script or a template."""

from contextlib import suppress
from typing import Any

from retinue.compat.alita.pipelines import schema
from retinue.compat.alita.pipelines.errors import PipelineError
from retinue.compat.alita.pipelines.mappings import mapped, value_from
from retinue.compat.alita.pipelines.steps import Steps
from retinue.compat.alita.pipelines.variables import Message, Variables, as_messages
from retinue.core.json_text import JsonObject, as_text, check_arguments
from retinue.core.text import load_json

_RESPONSE = "elitea_response"
_JSON_TYPES = {
    **dict.fromkeys(("int", "number"), "integer"),
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


async def ask_model(node: schema.LlmNode, steps: Steps) -> None:
    variables = steps.variables
    given = mapped(node.input_mapping, node.input, variables)
    history, task = _conversation(given, variables)
    offered = [steps.tool(node, toolkit, name) for toolkit, name in node.offered()]
    instructions = str(given.get("system") or "")
    if missing := [tool["name"] for tool in offered if tool["kind"] == "missing"]:
        instructions += f"\n\nThese tools are missing. Say so if you need them: {', '.join(missing)}."
    outputs = [name for name in node.output if name != "messages"]
    is_structured = node.structured_output and bool(outputs)
    reply = await steps.prompt(
        task,
        _schema_of(outputs, variables) if is_structured else str,
        instructions=instructions.strip(),
        history=history,
        tools=[tool["name"] for tool in offered if tool["kind"] != "missing"],
    )
    values = reply if is_structured else dict.fromkeys(outputs[:1], reply)
    for name in (*outputs, _RESPONSE):
        if name in values:
            variables.write(name, values[name])
    said = values.get(_RESPONSE) or as_text({name: values[name] for name in outputs}) if is_structured else reply
    asked = [] if variables.messages[-1:] == [turn := {"role": "user", "content": task}] else [turn]
    variables.add_messages([*asked, {"role": "assistant", "content": as_text(said)}], after=history)


def _conversation(given: JsonObject, variables: Variables) -> tuple[list[Message], str]:
    """The earlier turns, and the message that the model answers."""
    if "system" in given or "task" in given:
        history, task = as_messages(given.get("chat_history")), str(given.get("task") or "")
    else:
        history, task = variables.messages, ""
    if history and history[-1]["role"] == "user" and task.strip() in ("", history[-1]["content"].strip()):
        return history[:-1], history[-1]["content"]
    return history, task if task.strip() else variables.text("input")


def _schema_of(outputs: list[str], variables: Variables) -> JsonObject:
    kinds = {name: variable.type for name, variable in variables.declared.items()}
    response = {"type": ["string", "null"], "description": "What to tell the user."}
    properties: JsonObject = {name: {"type": _JSON_TYPES.get(kinds.get(name, ""), "string")} for name in outputs}
    return {"type": "object", "properties": {_RESPONSE: response} | properties, "required": list(properties)}


async def run_code(node: schema.CodeNode, steps: Steps) -> None:
    variables = steps.variables
    if not isinstance(code := value_from(node.code, node.input, variables), str):
        raise PipelineError(f"its code must be text, not {code!r:.80}.")
    names = [name for name in node.input if name != "messages"] or list(variables.values)
    seen = {name: variables.values[name] for name in names if name in variables.values and name != "messages"}
    report = await steps.run_code(code, seen)
    whole = report.get("result", report.get("error", "Execution result is missing"))
    for name in node.output or ["messages"]:
        if name == "messages":
            variables.say(report)
        else:
            variables.write(name, report.get(name, whole))
    if node.structured_output:
        for name, value in _changes_in(report.get("result")).items():
            variables.write(name, value)


def _changes_in(result: Any) -> JsonObject:
    if isinstance(result, list):
        return {"result": result}
    with suppress(ValueError):
        result = _json_in(result) if isinstance(result, str) else result
    return result if isinstance(result, dict) else {}


async def modify_state(node: schema.StateModifierNode, steps: Steps) -> None:
    variables = steps.variables
    if node.output:
        seen = {name: variables.values[name] for name in node.input or ["messages"] if name in variables.values}
        text = await steps.render(node.template, seen)
        variables.write(node.output[0], _converted(text, variables.values.get(node.output[0])))
    for name in node.variables_to_clean:
        variables.clear(name)


def _converted(text: str, present: Any) -> Any:
    """The text as the type of a variable's present value, or as it is if it isn't one."""
    with suppress(ValueError):
        if isinstance(present, bool):
            return text.strip().lower() in ("true", "1", "yes", "on")
        if isinstance(present, int | float):
            return _storable(type(present)(text))
        if isinstance(present, list | dict):
            return _json_in(text)
    return text


def _json_in(text: str) -> Any:
    try:
        return _storable(load_json(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _storable(value: Any) -> Any:
    return check_arguments({"value": value})["value"]
