import json

import pytest

from retinue.testing import call
from tests.api.liteagent.support import (
    ANSWER,
    Lite,
    capability,
    client_tools,
    contents,
    function,
    lines,
    opentool,
    stored_bytes,
    sub_agent,
    task,
)
from tests.net.raw_server import RawServer, json_answer
from tests.server.harness import MODEL_KEY
from tests.support import system_of
from tests.tools.api.support import openapi
from tests.tools.mcp.web_server import web_server

OK = json_answer({"choices": [{"message": {"role": "assistant", "content": "Ok"}, "finish_reason": "stop"}]})
RPC_RESULT = json_answer({"jsonrpc": "2.0", "id": 1, "result": {"n": 1}})


def spec(protocol, document, **more):
    return {"protocol": protocol, "openSpec": document if isinstance(document, str) else json.dumps(document), **more}


@pytest.fixture
async def host(stopped_site):
    """A server that callers may name. A test gives it its answers."""
    async with RawServer() as host:
        await stopped_site.start(server={"allowed_urls": [host.url]})
        yield host


@pytest.fixture
async def member(stopped_site, host):
    return Lite(await stopped_site.user("ada"))


async def test_an_empty_base_url_is_our_provider_with_our_key(stopped_site):
    async with RawServer(OK) as ours:
        site = await stopped_site.start(providers={"lab": {"api_base": ours.url, "api_key": MODEL_KEY}})
        lite = Lite(site.owner)
        await lite.chat(await lite.session(llmConfig={"model": "m", "apiKey": "theirs", "headers": {"X-Org": "x"}}))
    [sent] = ours.requests
    assert (sent.headers["authorization"], "x-org" in sent.headers) == (f"Bearer {MODEL_KEY}", False)
    assert [sent.json.get(key) for key in ("model", "temperature", "max_tokens", "top_p")] == ["m", None, None, None]


async def test_a_tasks_own_model_is_for_that_task_and_gets_none_of_our_keys(stopped_site, host, member, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "of-the-environment")
    host.answers += [OK, OK]
    stopped_site.play("Ours")
    session, config = await member.session(), {"baseUrl": host.url, "model": "org/m", "temperature": 0.5}
    frames = await member.chat(session, task(llmConfig=config | {"apiKey": "${OPENAI_API_KEY}"}))
    assert frames[-3]["completions"]["model"] == "org/m"
    await member.chat(session, task(llmConfig=config))
    assert contents(await member.chat(session), "agent>user text") == ["Ours"]
    assert [sent.headers.get("authorization") for sent in host.requests] == ["Bearer ${OPENAI_API_KEY}", None]
    assert [host.requests[0].json.get(key) for key in ("model", "temperature", "top_p")] == ["org/m", 0.5, None]
    assert b"OPENAI_API_KEY" not in stored_bytes()


@pytest.mark.parametrize(
    ("config", "thinks", "sent"),
    [
        ({"adapter": "qwen"}, True, {"enable_thinking": True}),
        ({"adapter": "deepseek"}, False, {"thinking": {"type": "disabled"}}),
        ({"supportsDeepThinking": True}, True, {"reasoning_effort": "medium"}),
        ({}, True, {}),
        ({"adapter": "glm"}, None, {}),
    ],
)
async def test_thinking_is_asked_for_in_the_vendors_way(host, member, config, thinks, sent):
    host.answers.append(OK)
    await member.chat(
        await member.session(llmConfig={"baseUrl": host.url, "model": "m", **config}, enableThinking=thinks)
    )
    body = host.requests[0].json
    assert {key: body[key] for key in body.keys() & {"enable_thinking", "thinking", "reasoning_effort"}} == sent


@pytest.mark.parametrize(
    ("protocol", "key", "target", "authorization"),
    [
        ("openapi", "bearer", "/things", "Bearer k"),
        ("jsonrpcHttp", "basic", "/", "Basic k"),
        ("opentool", "original", "/opentool/call", "k"),
    ],
)
async def test_a_members_described_tools_run_unasked(stopped_site, host, member, protocol, key, target, authorization):
    documents = {
        "openapi": openapi("post"),
        "jsonrpcHttp": {"openrpc": "1.2.6", "methods": [{"name": "op", "params": []}]},
        "opentool": opentool(function("op"), server={"url": host.url}),
    }
    host.answers.append(json_answer({"n": 1}) if protocol == "openapi" else RPC_RESULT)
    stopped_site.play(lambda request: call(request.tools[0].name), "Done")
    url = f"{host.url}/passed-over" if protocol == "opentool" else host.url
    given = spec(protocol, documents[protocol], serverUrl=url, apiKey={"type": key, "apiKey": "k"}, openToolId="old")
    frames = await member.chat(await member.session(openSpecList=[given]))
    [sent] = host.requests
    assert (sent.method, sent.target, sent.headers["authorization"]) == ("POST", target, authorization)
    assert contents(frames, "agent>tool toolCalls")[0][0]["name"] == "op"
    assert contents(frames, "tool>agent toolReturn")[0]["result"] == {"n": 1}
    assert not contents(frames, "functionCall")


@pytest.mark.parametrize("is_named", [True, False])
async def test_a_remote_mcp_server(stopped_site, is_named):
    async with web_server() as server:
        site = await stopped_site.start(server={"allowed_urls": [server.base]})
        site.play(lambda request: call(request.tools[0].name, x=1), "Done")
        entry, lite = {"url": f"{server.base}/mcp", "oAuthTokens": {"accessToken": "t"}}, Lite(site.owner)
        frames = await lite.chat(
            await lite.session(openSpecList=[spec("mcpHttp", {"a": entry} if is_named else entry)])
        )
        await site.stop()
    assert (server.ran, server.headers["Authorization"]) == ([{"x": 1}], "Bearer t")
    assert contents(frames, "tool>agent toolReturn")[0]["result"] == {"result": "acted"}


async def test_a_private_address_is_refused_wherever_it_is_named(site, lite):
    async with RawServer() as private:
        config, api = {"baseUrl": private.url, "model": "m"}, spec("openapi", openapi(), serverUrl=private.url)
        for path, body, field in [
            ("/initSimple", capability(llmConfig=config), "llmConfig.baseUrl"),
            ("/initSession", capability(openSpecList=[api]), "openSpecList.0"),
            ("/initSession", capability(openSpecList=[spec("mcpHttp", {"url": private.url})]), "openSpecList.0"),
            (
                "/agent/create",
                sub_agent("a", subAgentList=[sub_agent("b", openSpecList=[api])]),
                "capability.subAgentList.0.capability.openSpecList.0",
            ),
            ("/presetOpenSpecList", [{"systemPrompt": "", "openSpec": api}], "0.openSpec"),
            ("/chat", task(llmConfig=config), "llmConfig.baseUrl"),
        ]:
            refusal = await lite.refused(403, path, body, sessionId=await lite.session())
            assert refusal.startswith(f"{field}: ")
            assert "allowed_urls" in refusal
        site.play(lambda request: call(request.tools[0].name), "Refused")
        inside = spec("openapi", openapi(root={"servers": [{"url": private.url}]}))
        frames = await lite.chat(await lite.session(openSpecList=[inside]))
    assert "allowed_urls" in contents(frames, "tool>agent toolReturn")[0]["result"]["error"]
    assert private.connections == 0


@pytest.mark.slow
async def test_presets_are_an_admins_and_reach_everyones_later_sessions(stopped_site, host, member):
    site, admin = stopped_site, Lite(stopped_site.owner)
    own = spec("openapi", openapi(), serverUrl=host.url)
    earlier, agent = await member.session(), await member.agent(openSpecList=[own])
    key = {"type": "bearer", "apiKey": "SECRET-of-the-admin"}
    preset = {"systemPrompt": "Be kind.", "openSpec": spec("openapi", openapi("post"), serverUrl=host.url, apiKey=key)}
    await member.refused(403, "/presetOpenSpecList", [preset])
    assert await admin.ok("/presetOpenSpecList", preset) == {}
    await site.start(server={"allowed_urls": [host.url]})
    plain, stored = await member.session(), await member.session_of(agent)
    await admin.ok("/presetOpenSpecList", [])

    host.answers.append(json_answer({}))
    model = site.play(*"abc", call("preset1__op"), "d")
    for session in (earlier, await member.session(), plain, stored):
        assert lines(await member.chat(session))[-3:] == ANSWER
    assert [(system_of(request), [tool.name for tool in request.tools]) for request in model.requests[:4]] == [
        ("Be brief.", []),
        ("Be brief.", []),
        ("Be brief.\n\nBe kind.", ["preset1__op"]),
        ("Be brief.\n\nBe kind.", ["spec1__op", "preset1__op"]),
    ]
    assert host.requests[0].headers["authorization"] == "Bearer SECRET-of-the-admin"
    assert b"SECRET" not in stored_bytes() + (await member.person.get(f"/api/sessions/{plain}/settings")).content


def nested(depth):
    return {"subAgentList": [sub_agent("a", **nested(depth - 1))]} if depth else {}


def functions(*listed):
    return {"callbackOpenTool": {"opentool": opentool(*listed)}}


BAD_CAPABILITIES = [
    ({"systemPrompt": None}, "systemPrompt: "),
    ({"auto": True}, "auto: planner mode is not supported"),
    ({"llmConfigList": [{"model": "m"}]}, "llmConfigList: planner"),
    ({"taskPipelineStrategy": "later"}, "taskPipelineStrategy: "),
    ({"llmConfig": {}}, "llmConfig.model: "),
    ({"llmConfig": {"model": "nowhere/m"}}, "llmConfig.model: "),
    ({"llmConfig": {"model": "m", "provider": "cactus"}}, "llmConfig.provider: "),
    ({"llmConfig": {"model": "m", "providerOptions": {"a": 1}}}, "llmConfig.providerOptions: "),
    ({"llmConfig": {"model": "m", "baseUrl": "file:///model"}}, "llmConfig.baseUrl: "),
    ({"openSpecList": [spec("mcpStdio", {"a": {"command": "true"}})]}, "openSpecList.0.protocol: mcpStdio would run"),
    ({"openSpecList": [spec("mcpHttp", {"a": {"command": "true"}})]}, "openSpecList.0.openSpec: needs a `url`"),
    ({"openSpecList": [spec("openmodbus", {})]}, "openSpecList.0.protocol: openmodbus is not supported"),
    ({"openSpecList": [spec("serialport", {})]}, "openSpecList.0.protocol: serialport is not supported"),
    ({"openSpecList": [{"protocol": "openapi"}]}, "openSpecList.0.openSpec: "),
    ({"openSpecList": [spec("openapi", "config.yaml")]}, "openSpecList.0.openSpec: must hold the document"),
    ({"openSpecList": [spec("openapi", "{")]}, "openSpecList.0.openSpec: "),
    (
        {"openSpecList": [spec("openapi", openapi())]},
        "openSpecList.0: it gives no full http(s) address to call. Set serverUrl",
    ),
    ({"openSpecList": [spec("opentool", openapi())]}, "openSpecList.0: "),
    ({"callbackOpenTool": {"opentool": "[]"}}, "callbackOpenTool.opentool: "),
    (client_tools(timeout=0), "callbackOpenTool.timeout: "),
    (functions(function("a b")), "callbackOpenTool.opentool: functions.0: needs a `name`"),
    (functions(function("a"), function("a")), "callbackOpenTool.opentool: functions.1: "),
    (
        functions({"name": "a", "parameters": {"type": "object"}}),
        "callbackOpenTool.opentool: functions.0: `parameters`",
    ),
    ({"subAgentList": [sub_agent("a b")]}, "subAgentList.0.name: "),
    ({"subAgentList": [sub_agent("a"), sub_agent("a")]}, "subAgentList.1.name: "),
    ({"subAgentList": [sub_agent("a", auto=True)]}, "subAgentList.0.capability.auto: "),
    (
        {"subAgentList": [sub_agent("a", llmConfig={"model": "nowhere/m"})]},
        "subAgentList.0.capability.llmConfig.model: ",
    ),
    (nested(6), "subAgentList.0.capability."),
    ({"skills": ["Just text"]}, "skills.0: needs front matter"),
    ({"skills": ["---\nname: a--b\ndescription: d\n---\nBody"]}, "skills.0: needs front matter"),
    ({"skills": [f"---\nname: a\ndescription: {'d' * 1025}\n---\nBody"]}, "skills.0: needs a `description`"),
    ({"skills": ["---\nname: a\ndescription: d\n---\n"]}, "skills.0: has no instructions"),
    ({"skills": ["---\nname: [\n---\nBody"]}, "skills.0"),
]


async def test_a_bad_capability_gets_a_400_that_names_its_field(site, lite):
    for fields, start in BAD_CAPABILITIES:
        assert (await lite.refused(400, "/initSession", capability(**fields))).startswith(start)
        agent = {"name": "a", "capability": capability(**fields)}
        assert (await lite.refused(400, "/agent/create", agent)).startswith(f"capability.{start}")
    assert await site.owner.items("/api/sessions") == await lite.ok("/agent/list") == []
    await lite.session(auto=False, llmConfigList=[], llmConfig={"model": "", "providerOptions": {}}, **nested(5))


async def test_other_bad_requests_name_their_field(site, lite):
    session = await lite.session(**client_tools())
    for path, body, field in [
        ("/chat", {}, "content"),
        ("/chat", task(" "), "content"),
        ("/chat", {"content": [{"type": "audio", "message": ""}]}, "content.0.type"),
        ("/chat", {"content": [{"type": "imageUrl", "message": "cat.png"}]}, "content.0.message"),
        ("/chat", task(llmConfig={"model": "nowhere/m"}), "llmConfig.model"),
        ("/chat", task(llmConfig={"model": "", "supportsToolCall": False}), "llmConfig.supportsToolCall"),
        ("/callback", {"id": "a", "result": "text"}, "result"),
        ("/streamCallback", {"event": "data"}, "toolReturn"),
        ("/presetOpenSpecList", [{}], "0.systemPrompt"),
        ("/agent", None, "agentId"),
    ]:
        assert (await lite.refused(400, path, body, sessionId=session)).startswith(f"{field}: ")
    assert (await lite.refused(400, "/history")).startswith("sessionId: ")
    assert (await site.owner.post("/liteagent/v1/initSession")).text.startswith("agentId: ")
    assert await lite.history(session) == []


async def test_a_server_without_providers_serves_clients_that_bring_one(stopped_site):
    async with RawServer(OK) as host:
        site = await stopped_site.start(providers={}, server={"allowed_urls": [host.url]})
        lite = Lite(site.owner)
        assert (await lite.refused(400, "/initSession", capability())).startswith("llmConfig: ")
        assert lines(await lite.chat(await lite.session(llmConfig={"baseUrl": host.url, "model": "m"})))[-3:] == ANSWER
