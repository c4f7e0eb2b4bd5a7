"""A server's request for input is a question to the user of the call."""

import asyncio
import json

import pytest

from retinue import Decision
from retinue.testing import call
from retinue.tools.mcp import McpServer
from tests.server.harness import write
from tests.support import said, scripted
from tests.tools.mcp.support import everything

ELICIT = call("all__trigger-elicitation-request")


@pytest.mark.process
@pytest.mark.parametrize(("answer", "seen"), [({"name": "Ada"}, "Name: Ada"), (Decision(False), "declined")])
async def test_the_reference_servers_form_is_a_question(app, answer, seen):
    async with everything("stdio") as (entry, _):
        agent = scripted(ELICIT, "Done", tools=[McpServer("all", **entry, approval="allow")])
        session = await app.create_session(agent)
        [asked] = (await session.run("Go")).waiting
        assert (asked.question.text[:9], asked.question.schema["required"]) == ("all asks:", ["name"])

        assert (await session.resume(on_question=lambda _: answer)).output == "Done"
    assert seen in said(agent.model.requests[1])[-1][1]


@pytest.mark.process
async def test_a_question_that_may_be_another_sessions_is_shown_to_nobody(app):
    async with everything("stdio") as (entry, _):
        server = McpServer("all", **entry, approval="allow")
        first, second = agents = [scripted(ELICIT, "Done", tools=[server]) for _ in "ab"]
        sessions = [await app.create_session(agent) for agent in agents]

        assert [(await session.run("Go")).status for session in sessions] == ["waiting", "done"]
        assert "can't tell whom to ask" in said(second.model.requests[1])[-1][1]
        assert (len(await app.pending()), len(first.model.requests)) == (1, 1)


FORM = """
from pydantic import BaseModel
from retinue import workflow

class Order(BaseModel):
    size: int
    tags: list[str]

@workflow
async def order(flow, message: str):
    return [await flow.ask(f"Sure, {message}?", bool), (await flow.ask("What?", Order)).tags]
"""


@pytest.mark.slow
async def test_a_workflow_behind_mcp_asks_each_session_its_own_questions(site, app):
    """Retinue is both ends, on the newest protocol."""
    write("agents/order.py", FORM)
    headers = {"Authorization": f"Bearer {site.owner.token}"}
    server = McpServer("shop", url=f"{site.url}/mcp", headers=headers, approval="allow")

    async def customer(name):
        agent = scripted(call("shop__order", message=name), "Done", tools=[server])
        asked, answers = [], [{"answer": True}, {"size": 1, "tags": "no list"}, {"size": 1, "tags": f'["{name}"]'}]
        await (await app.create_session(agent)).run(
            "Go", on_question=lambda call: asked.append(call.question.text) or answers.pop(0)
        )
        assert asked == [f"shop asks: Sure, {name}?", *["shop asks: What?"] * 2]
        assert json.loads(json.loads(said(agent.model.requests[1])[-1][1])[0]) == [True, [name]]

    await asyncio.gather(customer("Ada"), customer("Bo"))
