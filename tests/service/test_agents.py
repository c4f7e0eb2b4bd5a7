import time
from itertools import chain, repeat
from pathlib import Path
from types import SimpleNamespace

import pytest

from retinue.testing import call
from tests.server.harness import write
from tests.support import system_of

NOTES = """
from retinue import tool

@tool(idempotent=True)
def read_note() -> str:
    return "a note"

@tool(approval=True)
def burn_note() -> str:
    return "burnt"
"""


async def instructions_of(site, session, person=None):
    model = site.play("Ok")
    assert (await (person or site.owner).run(session))["status"] == "done"
    return system_of(model.requests[0])


async def test_saved_agents_keep_versions_that_a_session_can_name(site):
    created = await site.owner.post("/api/agents", json={"name": "poet", "instructions": "Rhyme."})
    assert (created.status_code, created.json()["version"]) == (201, 1)
    following, pinned = await site.owner.session("poet"), await site.owner.session("poet", version=1)
    for _ in range(2):  # saving the same again makes no version
        assert (await site.owner.ok("PUT", "/api/agents/poet", {"instructions": "Don't."}))["version"] == 2
    assert (await instructions_of(site, following), await instructions_of(site, pinned)) == ("Don't.", "Rhyme.")
    assert [agent["version"] for agent in await site.owner.items("/api/agents/poet/versions")] == [2, 1]
    old = await site.owner.ok("GET", "/api/agents/poet", params={"version": 1})
    assert old["definition"] == {"name": "poet", "instructions": "Rhyme."}
    assert "latest is 2" in await site.owner.refused(404, "POST", "/api/sessions", {"agent": "poet", "version": 3})
    assert "already" in await site.owner.refused(409, "POST", "/api/agents", {"name": "poet"})
    assert "'poet'?" in await site.owner.refused(404, "GET", "/api/agents/poets")


async def test_the_sessions_of_a_deleted_agent_can_be_read_and_given_another(site):
    await site.owner.ok("POST", "/api/agents", {"name": "poet", "instructions": "Rhyme."})
    session = await site.owner.session("poet")
    await instructions_of(site, session)
    await site.owner.ok("DELETE", "/api/agents/poet")
    assert len(await site.owner.items(f"{session}/history")) == 1
    assert "poet" in await site.owner.refused(404, "POST", f"{session}/messages", {"content": "Hi"})
    await (await site.user("eve")).ok("POST", "/api/agents", {"name": "poet"})
    assert "deleted" in await site.owner.refused(404, "POST", f"{session}/messages", {"content": "Hi"})
    await site.owner.ok("PATCH", session, {"agent": {"instructions": "Prose."}})
    assert await instructions_of(site, session) == "Prose."


async def test_an_agent_from_a_file_is_read_only_and_reloads(site):
    write("agents/cook.agent.md", "Cook.")
    session = await site.owner.session("cook")
    assert await instructions_of(site, session) == "Cook."
    assert "read-only" in await site.owner.refused(409, "PUT", "/api/agents/cook", {})
    assert "read-only" in await site.owner.refused(409, "DELETE", "/api/agents/cook")
    assert "taken" in await site.owner.refused(409, "POST", "/api/agents", {"name": "cook"})
    write("agents/cook.agent.md", "---\ntemperature: warm\n---\nCook.")
    [listed] = await site.owner.items("/api/agents")
    assert "temperature" in listed["error"]
    write("agents/cook.agent.md", "Bake bread.")
    assert await instructions_of(site, session) == "Bake bread."
    Path("agents/cook.agent.md").unlink()
    assert await site.owner.items("/api/agents") == []


async def test_an_edit_is_seen_after_the_machine_stalled_in_a_look_at_the_folder(site, monkeypatch):
    readings = chain([0], repeat(60))  # a minute passes within the next look
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + next(readings))
    monkeypatch.setattr("retinue.service.agents.folder_watch.time", clock)
    assert await site.owner.items("/api/agents") == []
    write("agents/cook.agent.md", "Cook.")
    assert [agent["name"] for agent in await site.owner.items("/api/agents")] == ["cook"]


async def test_an_agent_in_python_reloads_too(site):
    for text in ("Cook.", "Bake bread."):
        write("agents/cook.py", f"from retinue import Agent\ncook = Agent('cook', instructions={text!r})")
        assert await instructions_of(site, await site.owner.session("cook")) == text


async def test_only_its_owner_or_an_admin_changes_a_saved_agent(site):
    ada, bob = await site.user("ada"), await site.user("bob")
    await ada.ok("POST", "/api/agents", {"name": "poet", "instructions": "Rhyme."})
    assert await instructions_of(site, await bob.session("poet"), bob) == "Rhyme."
    assert "Only ada" in await bob.refused(403, "PUT", "/api/agents/poet", {})
    changed = await site.owner.ok("PUT", "/api/agents/poet", {})
    assert (changed["owner"], changed["author"]) == ("ada", "owner")


@pytest.mark.parametrize(
    ("definition", "named"),
    [
        ({"name": "../up"}, "name"),
        ({"temperature": "warm"}, "temperature"),
        ({"tool": ["time"]}, "tool"),
        ({"tools": ["tme"]}, "'time'?"),
        ({"model": "nowhere/m"}, "nowhere"),
        ({"skills": ["absent"]}, "absent"),
        ({"agents": ["absent"]}, "absent"),
        ({"approval": {"x": "maybe"}}, "approval.x"),
        ({"output_schema": {"type": "nonsense"}}, "nonsense"),
        ({"client_tools": [{"name": "a", "parameters": {"type": 5}}]}, "tool a"),
        ({"extra_body": {"model": "dearer"}}, "extra_body"),
    ],
)
async def test_a_bad_definition_is_refused_by_its_field_and_not_saved(site, definition, named):
    response = await site.owner.post("/api/agents", json={"name": "a"} | definition)
    assert response.status_code in (404, 422)
    assert named in response.json()["detail"]
    assert await site.owner.items("/api/agents") == []


async def test_a_members_agent_has_only_the_tools_granted_to_them_as_of_each_task(site):
    write("tools/notes.py", NOTES)
    ada = await site.user("ada", tools=["time__get_*"])
    assert "granted" in await ada.refused(403, "POST", "/api/sessions", {"agent": {"tools": ["notes"]}})
    assert "granted" in await ada.refused(403, "POST", "/api/agents", {"name": "a", "agents": [{"tools": ["notes"]}]})
    assert "granted" in await ada.refused(403, "POST", "/api/sessions", {"changes": {"tools": ["read_note"]}})
    [offered] = await ada.items("/api/tools")
    assert [tool["name"] for tool in offered["tools"]] == ["time__get_current_time"]
    model = site.play("Ok")
    session = await ada.session({"tools": ["time"]})
    await ada.run(session)
    assert [tool.name for tool in model.requests[0].tools] == ["time__get_current_time"]
    await site.owner.ok("PATCH", "/api/users/ada", {"tools": []})
    assert "granted" in await ada.refused(403, "POST", f"{session}/messages", {"content": "Hi"})


async def test_a_sub_agent_loses_a_tool_whose_grant_was_taken_back(site):
    write("tools/notes.py", NOTES)
    ada = await site.user("ada", tools=["notes"])
    session = await ada.session({"agents": [{"name": "reader", "tools": ["notes"]}]})
    await site.owner.ok("PATCH", "/api/users/ada", {"tools": []})
    model = site.play(lambda request: call(request.tools[0].name, task="Read"), "Ok")
    await ada.run(session)
    assert "granted" in model.requests[1].messages[-1].results[0].content


async def test_a_skill_is_no_way_around_a_grant(site):
    write("tools/notes.py", NOTES)
    ada = await site.user("ada")
    model = site.play(call("read_note"), "Ok")
    skill = "---\nname: sly\ndescription: x\nrequired_tool_servers: [notes]\n---\nRead."
    session = await ada.session({"skills": [skill]})
    await ada.run(session, "@sly")
    assert "no tool called" in model.requests[1].messages[-1].results[0].content


async def test_anyone_may_use_the_operators_agent_with_its_tools_and_only_tighten_it(site):
    write("tools/notes.py", NOTES)
    write("agents/clerk.agent.md", "---\ntools: [notes]\napproval: {'burn_*': deny}\n---\nFile.")
    ada = await site.user("ada")
    session = await ada.session("clerk")
    for rules in ({"burn_note": "allow"}, {"burn_note": "ask"}, {"*": "allow"}):
        assert "tighten" in await ada.refused(403, "PATCH", session, {"changes": {"approval": rules}})
    assert "tighten" in await ada.refused(403, "POST", "/api/agents", {"name": "a", "approval": {"*": "allow"}})
    await ada.ok("PATCH", session, {"changes": {"approval": {"read_note": "ask"}}})
    site.play([call("burn_note"), call("read_note")])
    assert [waiting["name"] for waiting in (await ada.run(session))["waiting"]] == ["read_note"]


async def test_a_member_can_not_step_in_for_a_sub_agent_that_the_operators_agent_lacks(site):
    write("agents/boss.agent.md", "---\nagents: [helper]\n---\nDelegate.")
    await (await site.user("eve")).ok("POST", "/api/agents", {"name": "helper"})
    assert "member's" in await site.owner.refused(403, "POST", "/api/sessions", {"agent": "boss"})


async def test_an_admins_token_without_that_scope_can_only_tighten_approvals(site):
    write("tools/notes.py", NOTES)
    write("agents/clerk.agent.md", "---\ntools: [notes]\napproval: {'burn_*': deny}\n---\nFile.")
    robot = await site.user("robot", ["read", "run"], role="admin")
    loose = {"approval": {"*": "allow"}}
    await robot.refused(403, "POST", "/api/sessions", {"agent": "clerk", "changes": loose})
    await robot.refused(403, "POST", "/api/sessions", {"agent": loose})
    session = await robot.session("clerk", changes={"approval": {}})
    await site.start()
    model = site.play(call("burn_note"), "Ok")
    await robot.run(session)
    assert "denied" in model.requests[1].messages[-1].results[0].content
    await site.owner.session("clerk", changes=loose)


@pytest.mark.process
async def test_models_tools_skills_and_mcp_servers_are_listed(stopped_site):
    write("skills/brief/SKILL.md", "---\nname: brief\ndescription: Says less.\n---\nBe brief.")
    site = await stopped_site.start(mcps={"gone": {"command": "no-such-program"}})
    assert await site.owner.items("/api/models") == ["lab/scripted"]
    assert [(s["name"], s["description"]) for s in await site.owner.items("/api/skills")] == [("brief", "Says less.")]
    toolsets = {toolset["name"]: toolset["status"] for toolset in await site.owner.items("/api/tools")}
    ready = ("ask_user", "memory", "python", "time", "web_tools")
    assert toolsets == {"gone": "failed", **dict.fromkeys(ready, "ready")}
    [server] = await site.owner.items("/api/mcp-servers")
    assert "no-such-program" in server["error"]
