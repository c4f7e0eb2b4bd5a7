import json
import logging
from pathlib import Path

import pytest

from retinue import __version__
from tests.api.liteagent.support import Lite, capability, client_tools, stored_bytes, sub_agent
from tests.net.raw_server import RawServer, json_answer
from tests.support import system_of
from tests.tools.api.support import openapi


@pytest.mark.slow
async def test_an_agent_is_created_read_changed_and_deleted(site, lite):
    model = site.play("a", "b")
    assert await lite.ok("/version") == {"version": __version__}
    agent, twin = await lite.agent("仓库 Manager", maxToolCalls=5, **client_tools()), await lite.agent("仓库 Manager")
    info = await lite.ok("/agent", agentId=agent)
    assert (info["agentId"], info["name"]) == (agent, "仓库 Manager")
    assert info["capability"].items() >= capability(maxToolCalls=5, **client_tools()).items()
    assert sorted(each["agentId"] for each in await lite.ok("/agent/list")) == sorted([agent, twin])

    older = await lite.session_of(agent)
    info["capability"]["systemPrompt"] = "Be long."
    assert await lite.ok("/agent/update", info | {"name": "New"}, agentId=agent) == {"agentId": agent}
    assert (await lite.ok("/agent", agentId=agent))["name"] == "New"
    newer = (await site.owner.post("/liteagent/v1/initSession", params={"agentId": agent})).json()["sessionId"]
    frames = [*await lite.chat(older), *await lite.chat(newer)]
    assert [system_of(request) for request in model.requests] == ["Be brief.", "Be long."]
    assert {frame["agentId"] for frame in frames} == {agent}
    listed = await lite.ok("/session/list", agentId=agent)
    assert [(each["sessionId"], each["agentId"], each["topic"]) for each in listed] == [
        (newer, agent, "Hi"),
        (older, agent, "Hi"),
    ]
    assert await lite.ok("/session/list", agentId=twin) == []

    assert await lite.ok("/agent/delete", agentId=agent) == {"agentId": agent}
    for path, body in [("/agent", None), ("/agent/delete", None), ("/agent/update", info), ("/initSession", {})]:
        await lite.refused(404, path, body, agentId=agent)
    assert await lite.history(older)
    assert await site.services.key_values.all("liteagent", f"agents/{agent}") == {}


async def test_agents_that_were_made_or_changed_elsewhere_have_what_sdk_0_1_needs(stopped_site):
    Path("agents").mkdir()
    Path("agents/clock.agent.md").write_text("---\nname: clock\nmodel: lab/scripted\n---\nTell time.")
    site = await stopped_site.start()
    lite = Lite(site.owner)
    agent = await lite.agent()
    await site.owner.ok("PUT", f"/api/agents/{agent}", {"instructions": "Changed."})
    blank = {"model": "", "baseUrl": "", "apiKey": ""}
    clock, changed = await lite.ok("/agent/list")
    assert clock["capability"] == {"systemPrompt": "Tell time.", "llmConfig": blank | {"model": "lab/scripted"}}
    assert changed["capability"] == {"systemPrompt": "Changed.", "llmConfig": blank}
    assert "read-only" in await lite.refused(409, "/agent/update", clock, agentId="clock")


async def test_keys_are_masked_encrypted_and_kept_by_their_mask_at_the_same_address_only(stopped_site, caplog):
    caplog.set_level(logging.DEBUG, "retinue")
    answer = json_answer({"choices": [{"message": {"role": "assistant", "content": "Ok"}, "finish_reason": "stop"}]})
    async with RawServer(answer) as host:
        site = await stopped_site.start(server={"allowed_urls": [host.url]})
        lite = Lite(site.owner)
        config = {"baseUrl": f"{host.url}/v1", "apiKey": "SECRET-1", "model": "m", "headers": {"X-Org": "SECRET-2"}}
        key = {"type": "bearer", "apiKey": "SECRET-3"}
        api = {"protocol": "openapi", "openSpec": json.dumps(openapi()), "serverUrl": f"{host.url}?k=SECRET-4"}
        tokens = {"accessToken": "SECRET-5", "refreshToken": "SECRET-6"}
        mcp = {"protocol": "mcpHttp", "openSpec": json.dumps({"mine": {"url": host.url, "oAuthTokens": tokens}})}
        given = {
            "llmConfig": config,
            "openSpecList": [api | {"apiKey": key}],
            "subAgentList": [sub_agent("child", llmConfig=config, openSpecList=[mcp])],
            "reflectPromptList": [{"llmConfig": config, "prompt": "Judge"}],
        }
        agent, session = await lite.agent(**given), await lite.session(**given)
        info = await lite.ok("/agent", agentId=agent)
        assert info["capability"]["llmConfig"]["apiKey"] == "***"
        info["capability"]["systemPrompt"] = "Changed."
        await lite.ok("/agent/update", info, agentId=agent)
        frames = await lite.chat(await lite.session_of(agent))
    assert (host.requests[0].headers["authorization"], host.requests[0].headers["x-org"]) == (
        "Bearer SECRET-1",
        "SECRET-2",
    )
    kept = (await site.services.agents.saved(agent)).sealed
    assert site.services.vault.open(kept["toolsets"]["spec1"]["headers"]["Authorization"]) == "Bearer SECRET-3"

    info["capability"]["llmConfig"]["baseUrl"] = f"{host.url}/elsewhere"
    assert (await lite.refused(400, "/agent/update", info, agentId=agent)).startswith("capability.llmConfig: ***")
    native = [await site.owner.ok("GET", path) for path in ("/api/agents", f"/api/sessions/{session}/settings")]
    shown = json.dumps([frames, await lite.ok("/agent/list"), native])
    assert b"Changed." in stored_bytes()
    assert b"SECRET" not in stored_bytes() + shown.encode() + caplog.text.encode()


async def test_sessions_are_private_and_agents_are_their_owners_to_change(site):
    site.play("Private")
    ada, bob = Lite(await site.user("ada")), Lite(await site.user("bob"))
    agent = await ada.agent()
    session = await ada.session_of(agent)
    await ada.chat(session)
    await bob.refused(403, "/agent/update", {"name": "x", "capability": capability()}, agentId=agent)
    await bob.refused(403, "/agent/delete", agentId=agent)
    assert await bob.ok("/session/list", agentId=agent) == []
    for path in ("/history", "/session/subscribe", "/stop", "/clear"):
        await bob.refused(404, path, sessionId=session)
    await ada.person.ok("PUT", f"/api/sessions/{session}/shares", {"users": ["bob"]})
    assert await bob.history(session) == await ada.history(session)
    await bob.refused(403, "/callback", {"id": "call", "result": {}}, sessionId=session)
    await Lite(site.nobody).refused(401, "/version")


async def test_the_routes_can_also_stand_under_another_prefix(stopped_site):
    site = await stopped_site.start(server={"liteagent_prefix": " api/v1/ "})
    site.play("Here too")
    usual, other = Lite(site.owner), Lite(site.owner, "/api/v1")
    assert await other.chat(session := await usual.session()) == await usual.history(session)
    await Lite(site.nobody, "/api/v1").refused(401, "/agent/list")
    described = (await site.nobody.ok("GET", "/openapi.json"))["paths"]  # Alga's routes share this prefix
    aliases = {path.replace("/liteagent/", "/api/") for path in described if path.startswith("/liteagent/")}
    assert aliases and not aliases & described.keys()
