"""What an agent looks like as a tool, and its answer as a tool's result."""

from contextlib import suppress
from typing import Annotated, Any

from mcp import types
from pydantic import ConfigDict, Field

from retinue.api.common.citations import source_list
from retinue.core.agent import DEFAULT_AGENT, Agent
from retinue.core.errors import RetinueError
from retinue.core.events import TaskFinished
from retinue.core.json_text import JsonObject, to_text
from retinue.core.types.api import User
from retinue.service.definitions.spec import StrictModel
from retinue.service.services import Services
from retinue.tools.schemas.output_type import OutputType
from retinue.tools.toolset import model_names

_INPUT = {
    "type": "object",
    "properties": {
        "message": {"type": "string", "description": "What to ask. The agent sees nothing else of your conversation."},
        "session_id": {"type": "string", "description": "From an earlier result, to continue that conversation."},
    },
    "required": ["message"],
    "additionalProperties": False,
}


class Arguments(StrictModel):
    model_config = ConfigDict(strict=True)

    message: str
    session_id: Annotated[str, Field(max_length=200)] | None = None


async def agents_by_tool(services: Services, user: User) -> dict[str, str]:
    """Map tools' names to agents' names. A client shows them to its own model, so any model must accept them."""
    agents = [info.name for info in await services.agents.all()] or [DEFAULT_AGENT]
    names = model_names("", agents).items()  # of them all, so that a tool has one name for every user
    return {name.removeprefix("__"): agent for agent, name in names if await services.agent_access.may_use(user, agent)}


async def list_tools(services: Services, user: User) -> list[types.Tool]:
    tools = []
    for tool, name in (await agents_by_tool(services, user)).items():
        try:
            description, schema = await _about(services, name)
        except RetinueError:
            continue  # a broken file, which a call would explain
        fields = {
            "name": tool,
            "title": name,
            "description": description or f"Ask the agent {name}.",
            "inputSchema": _INPUT,
            "outputSchema": _output_schema(schema),
        }
        tools.append(types.Tool.model_validate(fields))
    return tools


async def _about(services: Services, name: str) -> tuple[str, JsonObject | None]:
    agent = await services.agents.find(name)
    if not isinstance(agent, Agent):
        return agent.info.description, agent.sealed.get("output_schema")
    takes = agent.workflow and agent.workflow.input_schema
    description = (
        f"{agent.description} Its message is JSON of this schema: {to_text(takes)}" if takes else agent.description
    )
    return description.strip(), None if agent.output_type in (None, str) else OutputType(agent.output_type).schema


def _output_schema(of_agent: JsonObject | None) -> JsonObject:
    """Wrap an agent's output schema in an object with the session's id. Protocols before 2026 demand an object."""
    output = {"type": "string"} if of_agent is None else _moved(of_agent, "#/properties/output")
    properties = {"output": output, "session_id": {"type": "string"}}
    family = {"$schema": output.pop("$schema")} if "$schema" in output else {}
    return {**family, "type": "object", "properties": properties, "required": list(properties)}


def _moved(schema: Any, place: str) -> Any:
    """Copy a schema so that its references still work inside another. One with an `$id` is its own root."""
    if isinstance(schema, list):
        return [_moved(item, place) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(schema.get("$id"), str):
        return dict(schema)
    moved = {key: _moved(value, place) for key, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and (target == "#" or target.startswith("#/")):
        moved["$ref"] = place + target[1:]
    return moved


async def result_of(services: Services, end: TaskFinished) -> types.CallToolResult:
    if end.status != "done":
        return failure(end.error or "Someone stopped the task.", end.session_id)
    output = end.output
    if end.handoffs and not isinstance(output, str):
        with suppress(RetinueError):  # the agent has gone, and its tool with it
            if (await _about(services, end.handoffs[0]))[1] is None:  # its tool has promised text
                output = to_text(output)
    text = end.output + source_list(end.citations) if isinstance(end.output, str) else to_text(end.output)
    # Some clients show their model only the structured content.
    sources = [{"mark": f"[src:{c.id}]", "name": c.name, "source": c.url or c.source} for c in end.citations]
    return types.CallToolResult(
        content=_texts(text, end.session_id),
        structured_content={
            "output": output,
            "session_id": end.session_id,
            **({"sources": sources} if sources else {}),
        },
    )


def failure(why: str, session_id: str | None = None) -> types.CallToolResult:
    return types.CallToolResult(content=_texts(why, session_id), is_error=True)


def _texts(text: str, session_id: str | None) -> list[types.ContentBlock]:
    texts = [text, f"session_id: {session_id}"] if session_id else [text]
    return [types.TextContent(text=each) for each in texts]
