"""An agent says who may use it, on every path that leads to one."""

import asyncio
from pathlib import Path

import pytest

from retinue import Client
from retinue.core.errors import Forbidden
from retinue.service.auth.tokens import Caller
from retinue.testing import call
from tests.server.harness import write

PROMPT = "the-private-prompt"
LITE = "/liteagent/v1"
TOOLS = """
from pathlib import Path
from retinue import tool

@tool(approval=True)
def pay() -> str:
    "Pay."
    Path("paid").touch()
    return "Paid."
"""
on_both = pytest.mark.backends("sqlite", "postgres")


async def names(person):
    return {agent["name"]: agent["shared_with"] for agent in await person.items("/api/agents")}


async def mcp(person, method, **params):
    headers = {"Accept": "application/json, text/event-stream"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for name, given in (("initialize", hello), (method, params)):
        body = {"jsonrpc": "2.0", "id": 1, "method": name, "params": given}
        response = await person.post("/mcp", json=body, headers=headers)
        headers["Mcp-Session-Id"] = response.headers.get("mcp-session-id", "")
    return response.text


@pytest.fixture
async def site(stopped_site):
    write("tools/shop.py", TOOLS)
    site = await stopped_site.start()
    await site.owner.ok("POST", "/api/agents", {"name": "cashier", "instructions": PROMPT, "tools": ["pay"]})
    return site


@pytest.mark.slow
@on_both
async def test_an_agent_that_can_act_is_private_until_it_is_shared(site):
    ada, bob = await site.user("ada", tools=["time"]), await site.user("bob", groups=["Support"])
    keyed = {"providers": {"own": {"api_base": site.provider.url, "api_key": "a-key"}}}
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [site.provider.url]})
    for name, fields in {
        "plain": {"tools": ["time"]},
        "keyed": keyed,
        "nested": {"agents": [{"name": "inner", "tools": ["pay"]}]},
        "remote": {"toolsets": {"x": {"type": "mcp", "url": site.provider.url}}},
    }.items():
        made = await site.owner.ok("POST", "/api/agents", {"name": name, **fields})
        assert made["shared_with"] == (["*"] if name == "plain" else [])
    await ada.ok("POST", "/api/agents", {"name": "adas", **keyed})
    assert await names(ada) == {"plain": ["*"], "adas": []}
    await site.owner.ok("PUT", "/api/agents/plain", {"tools": ["time", "pay"]})
    assert await names(bob) == {}
    await site.owner.ok("PUT", "/api/agents/plain", {"tools": ["time"]})
    assert await names(bob) == {}

    await ada.refused(403, "PUT", "/api/agents/cashier/sharing", {"shared_with": ["ada"]})
    await site.owner.refused(404, "PUT", "/api/agents/cashier/sharing", {"shared_with": ["adda"]})
    async with Client(site.url, site.owner.token) as client:
        assert (await client.agent_sharing("cashier")).powers == ["pay"]
        assert (await client.share_agent("cashier", ["group:Support"])).source == "chosen"
    assert list(await names(bob)) == ["cashier"]
    await bob.refused(403, "PUT", "/api/agents/cashier/sharing", {"shared_with": ["*"]})
    stale = {"shared_with": ["*"], "expected": {"shared_with": []}}
    await site.owner.refused(409, "PUT", "/api/agents/cashier/sharing", stale)
    await site.owner.ok("PATCH", "/api/users/bob", {"groups": ["support"]})
    assert await names(bob) == {}

    await ada.share("adas", " Bob ")
    assert await names(bob) == {"adas": ["bob"]}
    await ada.ok("DELETE", "/api/agents/adas")
    await site.owner.ok("POST", "/api/agents", {"name": "adas", "tools": ["pay"]})
    assert await names(bob) == {}


@pytest.mark.slow
async def test_no_path_leads_to_an_agent_that_is_not_shared(site):
    ada, bob = await site.user("ada", tools=["time"]), await site.user("bob")
    await site.owner.share("cashier", "bob")
    for name, field in (("front", "agents"), ("desk", "handoffs")):
        await site.owner.ok("POST", "/api/agents", {"name": name, field: ["cashier"]})
    assert (await site.owner.ok("GET", "/api/agents/front/sharing"))["less_shared_agents"] == ["cashier"]
    site.play(*["Hello"] * 30)
    await bob.run(bobs := await bob.session("cashier"))
    await bob.ok("PUT", f"{bobs}/shares", {"users": ["ada"]})
    turn = await ada.run(adas := await ada.session())
    replay = f"{adas}/tasks/{turn['task_id']}/replay"
    chat = {"model": "cashier", "messages": [{"role": "user", "content": "Hi"}]}
    requests = [
        ("GET", "/api/agents/cashier", None),
        ("GET", "/api/agents/cashier?version=1", None),
        ("GET", "/api/agents/cashier/versions", None),
        ("GET", "/api/agents/cashier/sharing", None),
        ("GET", "/api/agent-files/cashier", None),
        ("GET", "/v1/models/cashier", None),
        ("GET", f"{LITE}/agent?agentId=cashier", None),
        ("POST", f"{LITE}/initSession?agentId=cashier", None),
        ("POST", "/v1/chat/completions", chat),
        ("POST", "/v1/responses", {"model": "cashier", "input": "Hi"}),
        ("POST", "/api/sessions", {"agent": "cashier"}),
        ("POST", "/api/sessions", {"agent": "cashier", "version": 1}),
        ("POST", "/api/sessions", {"agent": "front"}),
        ("POST", "/api/sessions", {"agent": "desk"}),
        ("POST", "/api/sessions", {"agent": {"agents": ["cashier"]}}),
        ("POST", "/api/sessions", {"changes": {"handoffs": ["cashier"]}}),
        ("POST", "/api/agents", {"name": "wrapper", "agents": ["cashier"]}),
        ("POST", "/api/triggers", {"agent": "cashier", "every": "1d"}),
        ("POST", replay, {"agent": "cashier"}),
        ("POST", "/api/evals/attempts", {"case": {"name": "c", "message": "Hi", "agent": "cashier"}}),
        ("POST", "/api/tools/run", {"tool": "pay", "agent": "cashier"}),
        ("PATCH", adas, {"agent": "cashier"}),
    ]
    branch = f"/api/sessions/{(await ada.ok('POST', f'{bobs}/branch', {}))['id']}"
    requests += [("POST", f"{branch}/messages", {"content": "Hi"})]
    for method, path, body in requests:
        response = await ada.request(method, path, json=body)
        assert "not shared with ada" in response.text and PROMPT not in response.text, (path, body, response.text)
    for path in ("/v1/models", f"{LITE}/agent/list", "/api/agents/cashie", "/v1/models/cashie"):
        assert "cashier" not in (await ada.get(path)).text.replace('["cashier"]', "")
    for path in (f"{bobs}/settings", f"{branch}/settings"):
        assert PROMPT not in str(await ada.ok("GET", path))
    assert "cashier" not in await mcp(ada, "tools/list")
    assert "no tool called" in await mcp(ada, "tools/call", name="cashier", arguments={"message": "Hi"})
    as_ada = {"agent": "cashier", "every": "1d", "user": "ada"}
    await site.owner.refused(403, "POST", "/api/triggers", as_ada)

    await site.owner.share("cashier", "ada")
    for method, path, body in requests:
        response = await ada.request(method, path, json=body)
        assert response.is_success and "not shared" not in response.text, (path, body, response.text)
    assert "Hello" in await mcp(ada, "tools/call", name="cashier", arguments={"message": "Hi"})


@pytest.mark.slow
@pytest.mark.backends("sqlite", "postgres", "split")
@pytest.mark.parametrize("way", ["itself", "sub-agent", "handoff", "after a restart", "before the task is stopped"])
async def test_a_call_that_waits_can_not_be_approved_once_the_agent_is_withdrawn(site, way, tmp_path):
    ada = await site.user("ada")
    await site.owner.share("cashier", "ada")
    await site.owner.ok("POST", "/api/agents", {"name": "middle", "agents": ["cashier"]})
    agent, steps = {
        "sub-agent": ({"agents": ["middle"]}, [call("middle", task="Pay"), call("cashier", task="Pay")]),
        "handoff": ({"handoffs": ["cashier"]}, [call("transfer_to_cashier")]),
    }.get(way, ("cashier", []))
    site.play(*steps, call("pay"), *["Done"] * 3)
    [waiting] = (first := await ada.run(session := await ada.session(agent)))["waiting"]

    if way in ("after a restart", "before the task is stopped"):  # nothing has stopped the task yet
        await site.services.agent_access.share(Caller.of(await site.services.owner()), "cashier", [])
        if way == "after a restart":
            await site.start()
    else:
        await site.owner.share("cashier")
    await ada.post(f"{session}/calls/{waiting['call_id']}", json={"approve": True})
    assert (await ada.result(session, first["task_id"]))["status"] in ("stopped", "failed")
    assert not (tmp_path / "paid").exists()
    if agent == "cashier":
        for verb in ("messages", "edit"):
            await ada.refused(403, "POST", f"{session}/{verb}", {"content": "Again"})
        await ada.refused(403, "POST", f"{session}/retry")
        await ada.ok("PATCH", session, {"agent": "default"})
        assert (await ada.run(session))["status"] == "done"


async def test_a_trigger_stops_running_an_agent_that_was_withdrawn(site):
    ada = await site.user("ada")
    await site.owner.share("cashier", "*")
    trigger = f"/api/triggers/{(await ada.ok('POST', '/api/triggers', {'agent': 'cashier', 'every': '1d'}))['id']}"
    await site.owner.share("cashier")
    await ada.ok("POST", f"{trigger}/runs")
    async with asyncio.timeout(30):
        while (run := (await ada.items(f"{trigger}/runs"))[0])["status"] in ("queued", "running"):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert run["status"] == "failed" and "not shared with ada" in run["reason"]


@pytest.mark.slow
async def test_a_files_agent_is_everyones_unless_an_admin_or_the_config_says_otherwise(site):
    write("agents/triage.agent.md", "---\nname: triage\ntools: [pay]\n---\nSort.")
    write("agents/lead.agent.md", "---\nname: lead\nagents: [agents/triage.agent.md]\n---\nLead.")
    await site.start()
    ada = await site.user("ada")
    await ada.session("lead")
    await ada.refused(403, "PUT", "/api/agents/triage/sharing", {"shared_with": []})
    await site.owner.share("triage")
    async with Client(site.url, ada.token) as client:
        for name in ("triage", "lead"):
            with pytest.raises(Forbidden, match="triage is not shared"):
                await client.create_session(name)
    Path("agents/triage.agent.md").rename("aside.md")
    await site.start()
    await ada.ok("POST", "/api/agents", {"name": "triage"})
    await ada.ok("DELETE", "/api/agents/triage")
    Path("aside.md").rename("agents/triage.agent.md")
    await site.start()
    assert await names(ada) == {"lead": ["*"]}
    await site.start(shared_agents={"triage": "Ada", "lead": []})
    assert await names(ada) == {"triage": ["ada"]}
    await site.owner.refused(409, "PUT", "/api/agents/triage/sharing", {"shared_with": []})


async def test_an_agent_is_saved_only_with_approvers_who_can_approve(site):
    owner = site.owner
    await site.user("bob")
    await site.user("vic", role="viewer")
    await site.user("dan", disabled=True)
    for name, why in {
        "bobb": "there is no user 'bobb'. Did you mean 'bob'?",
        "zoe": "there is no user 'zoe'. They must first be added",
        "vic": "vic is a viewer",
        "dan": "dan is disabled",
        "role:viewer": "'role:viewer' can't approve. Give users' names, role:admin or role:member.",
        "group:support": "'group:support' can't approve",
    }.items():
        refusal = await owner.refused(422, "POST", "/api/agents", {"name": "a", "approvers": ["bob", name]})
        assert refusal.startswith(f"approvers: {why}")
    inner = {"name": "a", "agents": [{"name": "inner", "approvers": ["zoe"]}]}
    assert "'zoe' (in its agent inner)" in await owner.refused(422, "POST", "/api/agents", inner)

    def nested(name, outer, own):
        return {"name": name, "approvers": outer, "agents": [{"name": "inner", "approvers": own}]}

    for own in (["owner"], ["role:admin"]):
        refusal = await owner.refused(422, "POST", "/api/agents", nested("a", ["bob"], own))
        assert "nobody could approve the calls of its agent inner" in refusal
    await owner.ok("POST", "/api/agents", nested("b", ["role:member"], ["bob", "owner"]))

    agent = {"name": "a", "approvers": ["Bob", "role:Admin"]}
    await owner.ok("POST", "/api/agents", agent)
    await owner.refused(422, "PUT", "/api/agents/a", agent | {"approvers": ["zoe"]})
    await owner.ok("PATCH", "/api/users/bob", {"disabled": True})
    assert (await owner.ok("PUT", "/api/agents/a", agent | {"instructions": "Other"}))["version"] == 2
