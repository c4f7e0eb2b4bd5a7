"""Restoring a saved agent's version, and how far each version is trusted."""

import pytest

from retinue import Client
from retinue.testing import call
from tests.server.harness import write
from tests.service.test_agents import NOTES
from tests.service.test_trust import RawServer, allow, chat_answer, with_api, with_provider

AGENT = "/api/agents/a"


@pytest.fixture(autouse=True)
def notes():
    write("tools/notes.py", NOTES)


async def tools_seen(site, person, **fields):
    model = site.play("Ok")
    await person.run(await person.session("a", **fields))
    return {tool.name for tool in model.requests[0].tools}


@pytest.mark.parametrize("later", ["another key", "another address", "no provider"])
async def test_a_restored_version_has_the_secret_that_it_had(site, later):
    async with RawServer(chat_answer("Ok")) as home, RawServer() as elsewhere:
        await allow(site, home.url, elsewhere.url)
        await site.owner.ok("POST", "/api/agents", {"name": "a", **with_provider(home.url, api_key="the-first-key")})
        url = elsewhere.url if later == "another address" else home.url
        await site.owner.ok("PUT", AGENT, {} if later == "no provider" else with_provider(url, api_key="a-second-key"))

        async with Client(site.url, site.owner.token) as client:
            assert [(await client.restore_agent("a", 1)).version for _ in range(2)] == [3, 3]

        await site.owner.run(await site.owner.session("a"))
    assert home.requests[0].headers["authorization"] == "Bearer the-first-key"
    await site.owner.refused(404, "POST", f"{AGENT}/versions/9/restore")


async def test_a_save_from_an_outdated_version_is_refused(site):
    await site.owner.ok("POST", "/api/agents", {"name": "a"})
    await site.owner.ok("PUT", f"{AGENT}?base_version=1", {"instructions": "Theirs"})
    assert "version 2" in await site.owner.refused(409, "PUT", f"{AGENT}?base_version=1", {"instructions": "Mine"})


@pytest.mark.slow
async def test_an_admins_edit_does_not_let_a_member_keep_a_tool(site):
    ada, bob = await site.user("ada", tools=["notes"]), await site.user("bob")
    await ada.ok("POST", "/api/agents", {"name": "a", "tools": ["notes"]})
    await site.owner.ok("PUT", AGENT, {"tools": ["notes"], "description": "Tidied"})
    session = await ada.session("a")
    await ada.share("a", "bob")
    assert "granted to bob" in await bob.refused(403, "POST", "/api/sessions", {"agent": "a"})

    await site.owner.ok("PATCH", "/api/users/ada", {"tools": []})

    assert "granted" in await ada.refused(403, "POST", f"{session}/messages", {"content": "Hi"})
    await site.owner.ok("PUT", AGENT, {})
    for version in (1, 2):
        assert "granted" in await ada.refused(403, "POST", "/api/sessions", {"agent": "a", "version": version})
        assert "granted" in await ada.refused(403, "POST", f"{AGENT}/versions/{version}/restore")


async def test_trust_follows_the_owners_role_as_it_is_now(site):
    ada, bob = await site.user("ada", role="admin"), await site.user("bob")
    await ada.ok("POST", "/api/agents", {"name": "a", "tools": ["notes"]})
    await site.owner.ok("PUT", AGENT, {"tools": ["notes"], "approval": {"burn_note": "allow"}})
    await site.owner.share("a", "bob")
    assert "burn_note" in await tools_seen(site, bob)

    await site.owner.ok("PATCH", "/api/users/ada", {"role": "member", "tools": ["notes"]})

    await bob.refused(403, "POST", "/api/sessions", {"agent": "a"})
    site.play(call("burn_note"))
    assert (await ada.run(await ada.session("a")))["status"] == "waiting"
    assert "Make a copy" in await site.owner.refused(403, "PUT", AGENT, {"approval": {"*": "allow"}})


@pytest.mark.slow
async def test_an_earlier_version_of_an_admins_agent_lends_only_what_the_latest_has(site):
    ada = await site.user("ada")
    await allow(site, site.provider.url)
    api = with_api(site.provider.url, headers={"X-Key": "the-admins-key"})
    await site.owner.ok("POST", "/api/agents", {"name": "a", "tools": ["notes", "time"], **api})
    await site.owner.share("a", "ada")
    await site.owner.ok("PUT", AGENT, {"tools": ["time"]})

    assert {name.partition("__")[0] for name in await tools_seen(site, ada, version=1)} == {"time"}
    assert {"burn_note", "api__op"} < await tools_seen(site, site.owner, version=1)


@pytest.mark.parametrize(("rules", "status"), [({}, "waiting"), ({"burn_*": "deny"}, "done")])
async def test_an_earlier_version_is_no_way_around_the_latest_rules(site, rules, status):
    ada = await site.user("ada")
    await site.owner.ok("POST", "/api/agents", {"name": "a", "tools": ["notes"], "approval": {"burn_note": "allow"}})
    await site.owner.ok("PUT", AGENT, {"tools": ["notes"], "approval": rules})
    await site.owner.share("a", "ada")
    site.play(call("burn_note"), "Ok")
    session = await ada.session("a", version=1)
    assert (await ada.run(session))["status"] == status
    assert "tool.started" not in {event["type"] for event in await ada.items(f"{session}/events")}


async def test_an_earlier_sub_agent_loses_a_tool_that_the_latest_lacks(site):
    ada = await site.user("ada")
    await site.owner.ok("POST", "/api/agents", {"name": "a", "agents": [{"name": "clerk", "tools": ["notes"]}]})
    await site.owner.share("a", "ada")
    await site.owner.ok("PUT", AGENT, {"agents": [{"name": "clerk"}]})
    model = site.play(call("clerk", task="Read"), "I can't", "Ok")
    await ada.run(await ada.session("a", version=1))
    assert "read_note" not in {tool.name for tool in model.requests[1].tools}


@pytest.mark.slow
async def test_a_member_can_not_restore_an_admins_secret_that_was_removed(site):
    ada = await site.user("ada")
    await allow(site, site.provider.url)
    await ada.ok("POST", "/api/agents", {"name": "a"})
    await site.owner.ok("PUT", AGENT, with_api(site.provider.url, headers={"X-Key": "the-admins-key"}))
    await ada.ok("PUT", AGENT, {"description": "Hers", **with_api(site.provider.url, headers={"X-Key": "***"})})
    await site.owner.ok("PUT", AGENT, {})
    for version in (2, 3):
        assert "api" in await ada.refused(403, "POST", f"{AGENT}/versions/{version}/restore")
        assert await tools_seen(site, ada, version=version) == set()


async def test_a_member_keeps_her_own_secret_through_an_admins_versions(site):
    ada = await site.user("ada")
    await allow(site, site.provider.url)
    await ada.ok("POST", "/api/agents", {"name": "a", **with_api(site.provider.url, headers={"X-Key": "her-own-key"})})
    await site.owner.ok(
        "PUT", AGENT, {"description": "Tidied", **with_api(site.provider.url, headers={"X-Key": "***"})}
    )
    await ada.ok("PUT", AGENT, {})
    assert await tools_seen(site, ada, version=2) == {"api__op"}
    assert (await ada.ok("POST", f"{AGENT}/versions/2/restore"))["version"] == 4


async def test_an_earlier_version_gives_a_member_only_the_key_that_the_latest_has(site):
    ada = await site.user("ada")
    async with RawServer(chat_answer("Ok")) as home:
        await allow(site, home.url)
        await site.owner.ok("POST", "/api/agents", {"name": "a", **with_provider(home.url, api_key="the-first-key")})
        await site.owner.share("a", "ada")
        session = await ada.session("a", version=1)
        await site.owner.ok("PUT", AGENT, with_provider(home.url, api_key="a-second-key"))
        await ada.run(session)
        await site.owner.ok("PUT", AGENT, {})
        assert "own" in await ada.refused(422, "POST", f"{session}/messages", {"content": "Hi"})
    assert [request.headers["authorization"] for request in home.requests] == ["Bearer a-second-key"]
