"""The agent API as MCP tools, with the real client."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from retinue.incidents.agents.feeds import Feeds

PATH = "/api/v1/agent/mcp"


@pytest.fixture(params=["2025-06-18", "2026-07-28"])
def connect(request, room, monkeypatch):
    is_legacy = request.param < "2026"
    if is_legacy:
        monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", request.param)

    @asynccontextmanager
    async def connect(peer):
        async with httpx2.AsyncClient(headers=peer.http.headers, timeout=60, verify=False) as http:
            transport = streamable_http_client(room.site.url + PATH, http_client=http)
            async with Client(transport, mode="legacy" if is_legacy else "auto") as client:
                assert client.protocol_version == request.param
                yield client

    return connect


async def use(host, name, **arguments):
    result = await host.call_tool(name, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def is_online(room):
    return (await room.items("agents"))[0]["online"]


@pytest.mark.slow
async def test_a_host_waits_for_an_alert_and_resolves_it_across_a_restart(room, connect):
    async with connect(await room.agent("host", "investigate", online=False)) as host:
        tools = {tool.name: tool.annotations for tool in (await host.list_tools()).tools}
        assert tools["get_alert"].read_only_hint and tools["resolve_alert"].destructive_hint
        assert not tools["set_outcome"].destructive_hint and "resolve_incident" not in tools
        assert not await is_online(room)

        waiting = asyncio.create_task(use(host, "wait_for_work"))
        await room.until(lambda: is_online(room))
        alert = await room.fire(note="half of \ud83d")
        [event] = (await waiting)["events"]
        assert (event["type"], event["chat_id"]) == ("message", alert["chat"])
        assert await use(host, "wait_for_work", timeout_seconds=0) == {"events": []}

        await use(host, "post_message", chat_id=alert["chat"], text="Looking", idempotency_key="k")
        await room.start()
        await use(host, "post_message", chat_id=alert["chat"], text="Looking", idempotency_key="k")
        await use(host, "resolve_alert", chat_id=alert["chat"], root_cause="Disk", resolution=None)

    assert [post["text"] for post in await room.thread(alert["chat"])].count("Looking") == 1
    assert (await room.investigation(alert))["status"] == "complete"


async def test_a_refusal_is_a_result_that_says_why(room, connect):
    holder, alert = await room.agent("holder", "investigate"), await room.fire()
    async with connect(await room.agent("host", "investigate", online=False)) as host:
        foreign = await host.call_tool("set_outcome", {"chat_id": alert["chat"], "root_cause": "Mine"})
        homeless = await host.call_tool("set_outcome", {"root_cause": "Mine"})
        endless = await host.call_tool("wait_for_work", {"timeout_seconds": 1e9})

    assert foreign.is_error and "assigned" in foreign.content[0].text
    assert homeless.is_error and "chat_id" in homeless.content[0].text
    assert endless.is_error and "300" in endless.content[0].text
    assert (await room.investigation(alert))["agent_id"] == holder.id


@pytest.mark.parametrize("way", ["hangs up", "cancels"])
async def test_a_wait_that_was_given_up_takes_nothing(room, monkeypatch, way):
    has_ended, poll = asyncio.Event(), Feeds.poll

    async def watched(*arguments):
        try:
            return await poll(*arguments)
        finally:
            has_ended.set()

    monkeypatch.setattr(Feeds, "poll", watched)
    peer = await room.agent("host", "investigate", online=False)
    peer.http.headers["Accept"] = "application/json, text/event-stream"
    wait = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    wait["params"] = {"name": "wait_for_work", "arguments": {"timeout_seconds": 300}}
    async with peer.http.stream("POST", PATH, json=wait):
        await room.until(lambda: is_online(room))
        if way == "cancels":
            await peer.ok(
                "POST", PATH, {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
            )
            await has_ended.wait()
    await has_ended.wait()

    alert = await room.fire()

    assert alert["chat"] in (await peer.http.post(PATH, json=wait)).text


async def test_only_an_agent_token_opens_it_and_opens_no_other(room):
    peer, body = await room.agent("host", "investigate", online=False), {"jsonrpc": "2.0", "id": 1, "method": "ping"}

    for person, path in ((room.site.owner, PATH), (room.site.nobody, PATH), (peer.http, "/mcp")):
        assert (await person.post(path, json=body)).status_code == 401
