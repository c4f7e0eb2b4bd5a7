import asyncio
import subprocess
import sys
from typing import Annotated

import pytest
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, Tool, ToolException
from langchain_core.tools import tool as lc_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from retinue import Agent, ToolContext, ToolError, client_tool, image, tool
from retinue.core.errors import UsageError
from retinue.langchain import from_langchain, to_langchain, toolset_to_langchain
from retinue.testing import ScriptedModel, call
from retinue.tools.toolset import FixedToolset
from tests.compat.plugins import outcomes, write
from tests.support import results, scripted

pytestmark = pytest.mark.slow  # LangChain takes seconds to import

PNG = image(b"\x89PNG")


class Point(BaseModel):
    x: int
    y: int = 2


@lc_tool
def area(corner: Point) -> dict:
    """Area."""
    return {"area": corner.x * corner.y}


@lc_tool
async def refuse() -> str:
    """Refuse."""
    raise ToolException("Not today")


@lc_tool
def whose(note: str, user: Annotated[str, InjectedToolArg], id: Annotated[str, InjectedToolCallId]) -> str:
    """Whose."""
    return f"{note} {user} {id}"


class Shout(BaseTool):
    name: str = "shout it"
    description: str = "Shout."

    def _run(self, text: str) -> str:
        return text.upper()


async def test_every_kind_of_tool_works_straight_in_an_agent(app):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    double = StructuredTool(name="double", description="Double.", args_schema=schema, func=lambda n: n * 2)
    tools = [area, refuse, Shout(), double, Tool("flip", lambda text: text[::-1], "Flip.")]
    calls = [
        call("area", corner={"x": 3}),
        call("refuse"),
        call("shout_it", text="a"),
        call("flip", __arg1="ab"),
    ]

    assert await outcomes(app, tools, *calls, call("double", n=4), call("double", n="four")) == [
        *('{"area": 6}', "Not today", "A", "ba", "8"),
        "Invalid arguments for double: n: 'four' is not of type 'integer'",
    ]


async def test_also_in_a_sub_agent_and_in_the_agents_folder(app):
    child = Agent("child", model=ScriptedModel(call("area", corner={"x": 1}), "Two"), tools=[area])
    head = "from retinue import Agent\nfrom langchain_core.tools import Tool\n"
    write("agents/a.py", "a = Agent('filed', tools=[Tool('up', str.upper, 'Up.')])", head)
    session = await app.create_session(scripted("Hi", agents=[child]))
    await session.run("Go")
    [spec] = (await session.events())[0].tools
    [argument] = spec.parameters["required"]
    steps = call("child", **{argument: "Go"}), call("filed", **{argument: "Go"}), call("up", __arg1="a"), "Big"

    texts = await outcomes(app, [], *steps, agents=[child, "filed"])

    assert texts == ['{"area": 2}', "Two", "A", "Big"]


async def test_our_options_apply(app):
    ours = from_langchain(area, name="size", writes=True, idempotent=True, timeout=5)
    session = await app.create_session(scripted(call("size", corner={"x": 1}), tools=[ours]))

    assert (await session.run("Go")).waiting[0].name == "size"
    assert (ours.spec.idempotent, ours.spec.timeout, ours.spec.description) == (True, 5, "Area.")


async def test_injected_arguments_are_never_the_models(app):
    with pytest.raises(UsageError, match=r"injected=\{'user'"):
        from_langchain(whose)
    with pytest.raises(UsageError, match="no injected argument 'note'"):
        from_langchain(whose, injected={"note": 1})
    ours = from_langchain(whose, injected={"user": "ann"})
    session = await app.create_session(scripted(call("whose", note="hi", user="root", id="x"), "Done", tools=[ours]))
    await session.run("Go")

    [result] = await results(session)
    assert (list(ours.spec.parameters["properties"]), result.content) == (["note"], f"hi ann {result.call_id}")


async def test_handled_errors_stay_errors_and_artifacts_stay_out(app):
    @lc_tool(response_format="content_and_artifact")
    def draw():
        """Draw."""
        return [{"type": "text", "text": "Here"}, {"type": "image_url", "image_url": {"url": PNG["url"]}}], "secret"

    handled = refuse.model_copy(update={"handle_tool_error": "Sorry"})
    session = await app.create_session(scripted(call("refuse"), call("draw"), "Done", tools=[handled, draw]))
    await session.run("Go")

    drawn = [{"type": "text", "text": "Here"}, PNG]
    assert [(r.is_error, r.content) for r in await results(session)] == [(True, "Sorry"), (False, drawn)]


def add(a: int, config: int = 1) -> int:
    """Add."""
    if a < 0:
        raise ToolError("Too small")
    return a + config


def test_ours_work_without_a_loop():
    theirs = to_langchain(add)
    failure = theirs.invoke({"type": "tool_call", "name": "add", "id": "1", "args": {"a": -1}})

    assert (theirs.invoke({"a": 1, "config": 5}), failure.status, failure.content) == ("6", "error", "Too small")
    assert theirs.invoke({"a": "x"}).startswith("Invalid arguments for add")
    assert convert_to_openai_tool(theirs)["function"]["parameters"]["required"] == ["a"]


async def test_ours_work_in_a_loop_with_their_timeouts_and_images():
    async def hang():
        await asyncio.Event().wait()

    assert (await to_langchain(add).ainvoke({"a": 1}), to_langchain(add).invoke({"a": 2})) == ("2", "3")
    assert "timed out" in await to_langchain(tool(hang, timeout=0.01)).ainvoke({})
    drawn = await to_langchain(tool(lambda: PNG, name="draw")).ainvoke({})
    assert drawn == [{"type": "image_url", "image_url": {"url": PNG["url"]}}]


@pytest.mark.parametrize(("answer", "text"), [(True, "2"), (False, "denied"), ("no", "denied")])
def test_approval_must_be_arranged(answer, text):
    guarded = tool(add, approval=True)
    with pytest.raises(UsageError, match="approve="):
        to_langchain(guarded)

    assert text in to_langchain(guarded, approve=lambda name, arguments: answer).invoke({"a": 1})


def test_a_context_must_be_given_and_a_client_tool_is_refused():
    def where(context: ToolContext):
        return context.session_id

    class Mine:
        session_id = "mine"

    with pytest.raises(UsageError, match="context="):
        to_langchain(where)
    with pytest.raises(UsageError, match="client tool"):
        to_langchain(client_tool("ask"))
    assert to_langchain(where, context=Mine()).invoke({}) == "mine"


async def test_a_toolsets_tools_run_on_its_own_loop():
    home = asyncio.get_running_loop()

    @tool
    async def at_home():
        return asyncio.get_running_loop() is home

    [theirs] = await toolset_to_langchain(FixedToolset("set", [at_home]))

    assert (await theirs.ainvoke({}), await asyncio.to_thread(theirs.invoke, {})) == ("true", "true")
    with pytest.raises(UsageError, match="ainvoke"):
        theirs.invoke({})


@pytest.mark.process
def test_an_agent_that_uses_none_of_this_imports_none_of_it():
    program = """
import asyncio, sys
from retinue import Agent, Retinue
from retinue.testing import ScriptedModel
async def main():
    async with Retinue({}) as app:
        await (await app.create_session(Agent(model=ScriptedModel("Hi"), tools=["time"]))).run("Go")
asyncio.run(main())
slow = {"langchain_core", "bs4", "lxml", "retinue.net.address_filter", "retinue.compat.agentkit.toolset"}
print(slow & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
