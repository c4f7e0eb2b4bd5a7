import asyncio
import json
import subprocess
import sys

import pytest
from mcp import MCPError

from retinue.core.errors import ModelError
from retinue.testing import call
from tests.api.shop import CITING, SOURCES, citing_shop, effects, event_of, newest_session, shop
from tests.server.harness import write
from tests.support import said, system_of

GO = {"message": "Go"}
ACCEPT = {"Accept": "application/json, text/event-stream"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ORDERS = """
from pydantic import BaseModel
from retinue import Agent

class Line(BaseModel):
    item: str

agent = Agent(name="orders", output_type=list[Line])
"""


def rpc(method, params=None, **fields):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}} | fields


async def opened(person):
    """The headers of a connection of the older kind."""
    response = await person.post("/mcp", json=rpc("initialize", HELLO), headers=ACCEPT)
    return ACCEPT | {"Mcp-Session-Id": response.headers["mcp-session-id"], "MCP-Protocol-Version": "2025-11-25"}


@pytest.mark.parametrize("protocol", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
async def test_an_agent_is_a_tool_whose_conversation_can_be_continued(site, connect):
    model = site.play(call("ticket"), "It is T-17 é", "Again")

    async with connect() as client:
        [tool] = (await client.list_tools()).tools
        answer = await client.call_tool("shop", GO | {"session_id": ""})
        session_id = answer.structured_content["session_id"]
        again = await client.call_tool("shop", {"message": "More", "session_id": session_id})

    assert (tool.name, tool.description, tool.input_schema["required"]) == ("shop", "Sells.", ["message"])
    assert [part.text for part in answer.content] == ["It is T-17 é", f"session_id: {session_id}"]
    assert again.structured_content == {"output": "Again", "session_id": session_id}
    assert said(model.requests[2])[-2:] == [("assistant", "It is T-17 é"), ("user", "More")]
    assert effects() == ["ticket"]
    assert [(each["id"], each["origin"]) for each in await site.owner.items("/api/sessions")] == [(session_id, "mcp")]


async def test_every_working_agent_gets_a_name_that_models_accept(site, connect):
    for name in ("a.b", "a_b"):
        await site.owner.ok("POST", "/api/agents", {"name": name, "instructions": f"I am {name}"})
    write("agents/broken.agent.md", "---\ntemperature: hot\n---\n")
    model = site.play("One", "Two")

    async with connect() as client:
        names = {tool.title: tool.name for tool in (await client.list_tools()).tools}
        for agent in ("a.b", "a_b"):
            await client.call_tool(names[agent], GO)
        broken = await client.call_tool("broken", GO)

    assert (names.keys(), names["a_b"], "." in names["a.b"]) == ({"a.b", "a_b", "shop"}, "a_b", False)
    assert [system_of(request) for request in model.requests] == ["I am a.b", "I am a_b"]
    assert broken.is_error
    assert "temperature" in broken.content[0].text


async def test_an_agents_schema_becomes_the_tools(site, connect):
    write("agents/orders.py", ORDERS)
    site.play('[{"item": "tea"}]')

    async with connect() as client:
        schema = (await client.list_tools()).tools[0].output_schema
        answer = await client.call_tool("orders", GO)  # which the client checks against the schema

    assert schema["properties"]["output"]["items"] == {"$ref": "#/properties/output/$defs/Line"}
    assert (answer.structured_content["output"], answer.content[0].text) == ([{"item": "tea"}], '[{"item":"tea"}]')


async def test_progress_tells_what_runs_and_goes_on_while_it_is_quiet(site, connect):
    await site.start(server={"heartbeat": 0.01})
    site.play(call("hang"))
    reports = asyncio.Queue()

    async def on_progress(progress, total, message):
        reports.put_nowait((progress, message))

    async with connect() as client:
        calling = asyncio.create_task(client.call_tool("shop", GO, progress_callback=on_progress))
        seen = []
        while [message for _, message in seen].count("Running hang") < 3:
            seen.append(await reports.get())
        await site.owner.ok("POST", f"{await newest_session(site.owner)}/stop")
        answer = await calling

    assert [progress for progress, _ in seen] == list(range(1, len(seen) + 1))
    assert seen[0][1].endswith(answer.content[1].text.removeprefix("session_id: "))
    assert (answer.is_error, answer.content[0].text) == (True, "Someone stopped the task.")


async def test_cancelling_a_call_stops_its_task(site, connect):
    site.play(call("hang"))

    async with connect() as client:
        calling = asyncio.create_task(client.call_tool("shop", GO))
        await event_of(site.owner, "tool.started")
        calling.cancel()
        await asyncio.wait([calling])

        assert (await event_of(site.owner, "task.finished"))["status"] == "stopped"


@pytest.mark.parametrize("how", ["dropped", "deleted"])
async def test_an_older_connection_that_ends_without_a_word_stops_its_task(site, how):
    shop()
    site.play(call("hang"))
    headers, request = await opened(site.owner), rpc("tools/call", {"name": "shop", "arguments": GO})

    async with site.owner.stream("POST", "/mcp", json=request, headers=headers):
        await event_of(site.owner, "tool.started")
        if how == "deleted":
            await site.owner.ok("DELETE", "/mcp", headers=headers)
            await event_of(site.owner, "task.finished")

    assert (await event_of(site.owner, "task.finished"))["status"] == "stopped"


async def test_a_restart_ends_the_call_and_its_task(site, connect, caplog):
    site.play(call("hang"))

    async with connect() as client:
        calling = asyncio.create_task(client.call_tool("shop", GO))
        await event_of(site.owner, "tool.started")
        await site.start()
        [outcome] = await asyncio.gather(calling, return_exceptions=True)

    assert isinstance(outcome, MCPError) or outcome.is_error
    assert (await event_of(site.owner, "task.finished"))["status"] == "stopped"
    assert effects() == ["hang"]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.slow
async def test_a_mistake_is_told_to_the_calling_model(site, connect):
    shop(name="other")
    site.play("Hello", "Mine", ModelError("no such luck", code="rejected"))
    async with connect(await site.user("bo")) as client:
        theirs = (await client.call_tool("shop", GO)).structured_content["session_id"]

    async with connect() as client:
        others = (await client.call_tool("other", GO)).structured_content["session_id"]
        for arguments, words in [
            ({}, "message: Field required"),
            ({"message": 5}, "message: "),
            ({"message": " "}, "message is empty"),
            (GO | {"model": "x"}, "model: "),
            (GO | {"session_id": "ses_\x00"}, "no session"),
            (GO | {"session_id": theirs}, "no session"),
            (GO | {"session_id": others}, "with the agent other"),
            (GO, "no such luck"),
        ]:
            answer = await client.call_tool("shop", arguments)
            assert answer.is_error
            assert words in answer.content[0].text
        with pytest.raises(MCPError, match="Did you mean 'shop'"):
            await client.call_tool("shoop", GO)

    assert len(await site.owner.items("/api/sessions")) == 2


async def test_a_spending_cap_holds(site, connect):
    async with connect(await site.user("cap", monthly_cap=0)) as client:
        answer = await client.call_tool("shop", GO)

    assert (answer.is_error, site.provider.bodies) == (True, [])
    assert "cap" in answer.content[0].text


async def test_a_connection_is_its_tokens_alone(site):
    headers = await opened(site.owner)
    narrow = await site.client((await site.services.tokens.issue(await site.services.owner(), "narrow", ["run"])).token)
    viewer = await site.user("vi", role="viewer")

    for person, status in [(site.nobody, 401), (viewer, 403), (narrow, 404), (site.owner, 200)]:
        response = await person.post("/mcp", json=rpc("tools/list"), headers=headers)
        assert response.status_code == status
        assert '"name":"default"' in response.text if status == 200 else response.json()["error"]["message"]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"[" * 100_000, b'{"jsonrpc":"2.0","id":1,"method":"\\ud800"}'], ids=len
)
async def test_a_body_that_is_no_message_is_refused(site, protocol, body):
    headers = ACCEPT | {"Content-Type": "application/json", "MCP-Protocol-Version": protocol}

    response = await site.owner.post("/mcp", content=body, headers=headers)

    assert (response.status_code, "error" in response.json()) == (400, True)


@pytest.mark.process
def test_a_server_starts_without_the_mcp_package():
    code = (
        "import sys, retinue.server; sys.exit(any(name.split('.')[0] in ('mcp', 'mcp_types') for name in sys.modules))"
    )

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_an_answer_lists_its_sources(site, connect):
    citing_shop()
    await site.start()
    site.play(call("terms"), CITING)
    async with connect() as client:
        answer = await client.call_tool("shop", GO)
    assert (answer.content[0].text, answer.structured_content["output"]) == (CITING + SOURCES, CITING)
    assert [each["mark"] for each in answer.structured_content["sources"]] == ["[src:abcd2345]"]


@pytest.mark.slow
async def test_a_handoff_is_reported_lasts_and_keeps_the_tools_output_schema(site, connect):
    shop("handoffs: [orders]")
    write("agents/orders.py", ORDERS)
    site.play(call("transfer_to_orders"), '[{"item": "jam"}]', "[]")
    reports = []

    async def on_progress(progress, total, message):
        reports.append(message)

    async with connect() as client:
        await client.list_tools()
        first = (await client.call_tool("shop", GO, progress_callback=on_progress)).structured_content
        second = (await client.call_tool("shop", GO | {"session_id": first["session_id"]})).structured_content

    assert (json.loads(first["output"]), second["output"]) == ([{"item": "jam"}], "[]")
    assert "Handed over to orders" in reports
