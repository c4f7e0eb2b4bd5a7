"""Toolkits that are saved on a server under a name, and users' own credentials for them."""

import json

import pytest

from retinue import Client
from retinue.core.errors import Conflict, Forbidden, NotFound, UsageError
from retinue.service.providers import toolset_checks
from retinue.testing import call
from tests.server.harness import write
from tests.toolkits.atlassian.fake_jira import FakeJira
from tests.toolkits.forge.fake_github import REPO, TOKEN, FakeGitHub
from tests.tools.mcp.support import eventually
from tests.tools.mcp.web_server import web_server

SAVED = "/api/saved-toolkits"
ADAS = "ghp_adas-own-token"
WORKFLOW = """\
from retinue import Flow, workflow

@workflow(tools=["code"])
async def hours(flow: Flow, message: str) -> str:
    return await flow.call("code__read_file", file_path="README.md")
"""


@pytest.fixture
async def github(site):
    async with FakeGitHub() as github:
        github.push("main", {"README.md": b"Shop hours are nine to five."})
        github.tokens.add(ADAS)
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [github.url]})
        yield github


@pytest.fixture
async def client(site):
    async with Client(site.url, site.owner.token) as client:
        yield client


def code(github, token=TOKEN, path="", **more):
    settings = {"base_url": github.url + path, "repository": REPO, "access_token": token}
    return {"type": "github", "settings": settings, **more}


def last_token(github):
    return github.requests[-1][0].headers["Authorization"].partition(" ")[2]


async def token_used(site, github, person, agent):
    """The token with which an agent reads a file, when this person runs it."""
    github.requests.clear()
    model = site.play(call("code__read_file", file_path="README.md"), "Read")
    await person.run(await person.session(agent))
    assert "nine to five" in model.requests[1].messages[-1].results[0].content
    return last_token(github)


async def listed(person, name="code"):
    return next((each for each in await person.items("/api/tools") if each["name"] == name), None)


@pytest.mark.slow
async def test_agents_share_a_toolkit_get_its_new_token_and_are_named_before_it_is_deleted(site, github, client):
    write("agents/filed.agent.md", "---\nname: filed\ntools: [code]\n---\nHelp.")
    await client.toolkits.create("code", code(github))
    await site.owner.ok("POST", "/api/agents", {"name": "one", "tools": ["code"]})
    await site.owner.ok("POST", "/api/agents", {"name": "two", "tools": ["code__read_*"]})
    await site.owner.share("one", "*")
    await site.owner.share("two", "*")
    ada = await site.user("ada", tools=["time", "code__read_file"])
    assert await token_used(site, github, ada, "one") == TOKEN
    assert [tool["name"] for tool in (await listed(ada))["tools"]] == ["code__read_file"]
    site.play(call("code__create_issue", title="Late", body="Again"), "Filed")
    waiting = await ada.run(session := await ada.session("one"))

    github.tokens = {"ghp_the-new-token"}
    assert "401" in (await client.toolkits.check("code")).detail
    assert (await listed(site.owner))["status"] == "failed"
    await client.toolkits.update("code", code(github, "ghp_the-new-token"))
    await ada.ok("POST", f"{session}/calls/{waiting['waiting'][0]['call_id']}", {"approve": True})
    await ada.result(session, waiting["task_id"])
    assert [issue["title"] for issue in github.issues] == ["Late"]
    await site.start()
    for agent in ("one", "two", "filed"):
        assert await token_used(site, github, ada, agent) == "ghp_the-new-token"
    assert (await listed(site.owner))["detail"].startswith("Signed in as dev")

    uses = await client.toolkits.uses("code")
    assert (uses.agents, uses.granted_to) == (["filed", "one", "two"], ["ada"])
    with pytest.raises(Conflict, match="the agents filed, one, two"):
        await client.toolkits.delete("code")
    await client.toolkits.delete("code", force=True)
    assert "code has been deleted" in await ada.refused(422, "POST", "/api/sessions", {"agent": "one"})
    assert (await ada.ok("GET", "/api/me"))["user"]["tools"] == ["time"]
    await ada.refused(409, "POST", SAVED, {"name": "code", "toolkit": code(github)})
    await client.toolkits.create("code", code(github, "ghp_the-new-token"))
    assert await token_used(site, github, ada, "one") == "ghp_the-new-token"


@pytest.mark.process
async def test_a_stored_secret_is_never_shown_and_goes_only_to_its_address(site, github, client):
    body, key = {"name": "code", "toolkit": code(github)}, {"Idempotency-Key": "once"}
    saved = await site.owner.ok("POST", SAVED, body, headers=key)
    assert await site.owner.ok("POST", SAVED, body, headers=key) == saved
    await site.owner.refused(409, "POST", SAVED, body)
    shown, ada = saved["toolkit"], await site.user("ada", tools=["*"])
    assert shown["secrets"] == {"access_token": "***"}
    assert (await client.toolkits.try_out("code", shown)).status == "ready"
    assert (await client.toolkits.update("code", shown | {"selected_tools": ["read_file"]})).version == 2
    with pytest.raises(Conflict, match="meanwhile"):
        await client.toolkits.update("code", shown, base_version=1)

    github.requests.clear()
    for moved in (code(github, "***", "/elsewhere"), code(github, "***") | {"type": "forgejo"}):
        for attempt in (client.toolkits.try_out, client.toolkits.update):
            with pytest.raises(UsageError, match="only to the address that it was saved for"):
                await attempt("code", moved)
    await ada.refused(422, "POST", "/api/toolkits/check", {"name": "code", "toolkit": shown})
    await ada.refused(404, "PUT", f"{SAVED}/code", {"toolkit": shown})
    assert github.requests == []
    seen = [await site.owner.items(path) for path in (SAVED, "/api/tools", "/api/credentials/targets")]
    assert TOKEN not in json.dumps(seen) and TOKEN.encode() not in site.stored_bytes()


async def test_what_cannot_work_is_not_saved_and_errors_name_the_forms_fields(site, github, client):
    both = code(github)
    both["settings"]["token"] = ADAS
    for name, toolkit, said in [
        ("code", code(github, "ghp_wrong"), "code failed its test, and was not saved. GitHub answered 401"),
        ("code", both, "Give only one of “Access token” and"),
        ("code", {"type": "forgejo"}, "“Address” is missing."),
        ("code", {"type": "jira", "settings": {"base_url": github.url, "api_key": "k"}}, "“API key” needs “Username”"),
        ("code", {"type": "github", "settings": {"base_url": github.url}}, "Set “Access token”."),
        ("code", {"type": "openapi", "spec": "todo.yaml"}, "“Description” must be"),
        ("a__b", code(github), "“Name” must be"),
    ]:
        with pytest.raises(UsageError) as refused:
            await client.toolkits.create(name, toolkit)
        assert said in str(refused.value) and "toolsets" not in str(refused.value)
    await client.create_knowledge("notes")
    for name in ("time", "notes"):
        with pytest.raises(Conflict, match="is taken"):
            await client.toolkits.create(name, code(github))
    async with web_server() as web:
        server = {"type": "mcp", "url": f"{web.base}/mcp"}
        assert (await client.toolkits.try_out("web", server)).private_address == web.base
        with pytest.raises(Forbidden, match="An admin must allow it"):
            await client.toolkits.create("web", server, test=False)
        paths = {"/a": {"get": {"operationId": "a"}}}
        api = {"type": "openapi", "spec": {"openapi": "3.0.0", "servers": [{"url": web.base}], "paths": paths}}
        assert (await client.toolkits.try_out("api", api)).private_address == web.base
        assert web.headers == {}
        with pytest.raises(UsageError, match="no operation matches 'b'"):
            await client.toolkits.create("api", api | {"url": github.url, "selected_tools": ["b"]})
    assert await client.toolkits.all() == []
    await client.toolkits.create("code", code(github, "ghp_wrong"), test=False)
    assert (await listed(site.owner))["status"] == "failed"
    await site.owner.refused(409, "POST", "/api/knowledge", {"name": "code"})


@pytest.mark.slow
async def test_a_calls_error_names_no_config_key(site, github, client):
    paths = {"/user": {"get": {"operationId": "me"}}}
    api = {"type": "openapi", "spec": {"openapi": "3.0.0", "paths": paths}, "url": f"{github.url}/api/v3"}
    await client.toolkits.create("api", api)
    await client.toolkits.create("code", code(github))

    async def errors(tools, *calls):
        model = site.play(list(calls), "Failed")
        await site.owner.run(await site.owner.session({"tools": tools}))
        return [result.content for result in model.requests[1].messages[-1].results]

    async with FakeJira(False) as jira:
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [jira.url]})
        await client.toolkits.create("bugs", {"type": "jira", "settings": jira.settings | {"cloud": True}}, test=False)
        [wrong] = await errors(["bugs"], call("bugs__search_using_jql", jql="project = SHOP"))
    assert "Check the toolkit's “Address”. For Data Center, untick “Cloud”." in wrong
    github.requests.clear()
    for refused in await errors(["api", "code"], call("code__get_me"), call("api__me")):
        assert "An admin must allow it first" in refused and "allowed_urls" not in refused
    assert github.requests == []


@pytest.mark.slow
async def test_the_status_follows_a_token_that_is_revoked(site, github, client, monkeypatch):
    monkeypatch.setattr(toolset_checks, "_LIFE_SECONDS", 0)
    async with web_server(protected=True) as web:
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [web.base, github.url]})
        server, web.access = {"type": "mcp", "url": f"{web.base}/mcp"}, "first-token"
        assert "Fill in “Token”" in (await client.toolkits.try_out("web", server)).detail
        await client.toolkits.create("web", server | {"headers": {"Authorization": "Bearer first-token"}})
        assert (await client.toolkits.check("web")).ok
        web.access = "second-token"
        assert "401" in (await client.toolkits.check("web")).detail
        await client.toolkits.delete("web")

    paths = {path: {"get": {"operationId": name}} for path, name in (("/user", "me"), ("/user/repos", "repos"))}
    api = {"type": "openapi", "spec": {"openapi": "3.0.0", "paths": paths}, "url": f"{github.url}/api/v3"}
    api |= {"headers": {"Authorization": f"Bearer {ADAS}"}, "selected_tools": ["repos"]}
    await client.toolkits.create("api", api)
    assert (await listed(site.owner, "api"))["status"] == "untested"
    await client.toolkits.update("api", api | {"check_tool": "me"})
    ready = await listed(site.owner, "api")
    assert (ready["status"], [tool["name"] for tool in ready["tools"]]) == ("ready", ["api__repos"])
    github.tokens.remove(ADAS)
    assert "401" in (await listed(site.owner, "api"))["error"]


@pytest.mark.slow
async def test_a_members_toolkit_is_hers_and_is_lent_only_through_her_agents(site, github, client):
    ada, bob = await site.user("ada"), await site.user("bob", tools=["*"])
    await ada.ok("POST", SAVED, {"name": "code", "toolkit": code(github, ADAS)})
    await ada.ok("POST", "/api/agents", {"name": "adas", "tools": ["code__read_file"]})
    await ada.share("adas", "*")
    assert await token_used(site, github, ada, {"tools": ["code"]}) == ADAS
    assert await token_used(site, github, bob, "adas") == ADAS
    for request in ({"agent": {"tools": ["code"]}}, {"agent": "adas", "changes": {"tools": ["code"]}}):
        assert "private" in await bob.refused(403, "POST", "/api/sessions", request)
    source = {"name": "notes", "sources": [{"toolkit": "code"}]}
    for other in (bob, site.owner):
        assert (await listed(other), await other.items("/api/connectors")) == (None, [])
        await other.refused(404, "POST", "/api/tools/code/check")
        await other.refused(404, "PUT", "/api/credentials/tool/code", {"values": {"access_token": "theirs"}})
        await other.refused(422, "POST", "/api/knowledge", source)
    assert [(each.owner, each.toolkit) for each in await client.toolkits.all()] == [("ada", None)]
    with pytest.raises(Forbidden):
        await client.toolkits.update("code", code(github, "***"))
    await site.owner.ok("PUT", "/api/agents/adas", {"tools": ["code__read_file"], "instructions": "Be brief."})

    await ada.ok("PUT", "/api/agents/adas", {})
    await bob.refused(403, "POST", "/api/sessions", {"agent": "adas", "version": 1})
    await client.toolkits.delete("code")
    with pytest.raises(NotFound):
        await client.toolkits.get("code")
    gone = await ada.refused(422, "POST", "/api/sessions", {"agent": {"tools": ["code"]}})
    assert "called 'code' on this server" in gone


async def test_a_private_toolkit_stays_under_the_rules_that_its_owner_gave_it(site, github):
    ada, bob = await site.user("ada"), await site.user("bob")
    await ada.ok("POST", SAVED, {"name": "code", "toolkit": code(github, ADAS)})
    reader = {"name": "reader", "tools": ["code"], "approval": {"code__get_me": "deny"}}
    await ada.ok("POST", "/api/agents", reader)
    await ada.ok("POST", "/api/agents", {"name": "boss", "agents": [reader]})
    await ada.share("boss", "*")
    await ada.share("reader", "*")
    lifted, lowered = {"tools": ["code"]}, {"agents": [{"name": "mine", "tools": ["code"]}]}
    for agent, changes in (("boss", lifted), ("boss", lowered), ("reader", lowered)):
        assert "private" in await bob.refused(403, "POST", "/api/sessions", {"agent": agent, "changes": changes})
    await bob.ok("POST", "/api/sessions", {"agent": "boss", "changes": {"temperature": 0}})
    await ada.ok("POST", "/api/sessions", {"agent": "boss", "changes": lifted})
    await bob.ok("POST", "/api/sessions", {"agent": "reader", "changes": {"tools": ["code"]}})


@pytest.mark.slow
async def test_a_toolkit_inside_an_agent_keeps_working_and_can_be_moved_out(site, github):
    ada = await site.user("ada")
    agent = await site.owner.ok("POST", "/api/agents", {"name": "old", "toolsets": {"code": code(github)}})
    await site.owner.share("old", "*")
    assert await token_used(site, github, ada, "old") == TOKEN
    move = {"name": "code", "agent": "old", "toolkit": agent["definition"]["toolsets"]["code"]}
    await ada.refused(403, "POST", SAVED, move)
    await ada.ok("POST", "/api/agents", {"name": "adas"})
    await site.owner.ok("PUT", "/api/agents/adas", {"toolsets": {"code": code(github)}})
    assert "Someone else entered" in await ada.refused(403, "POST", SAVED, move | {"agent": "adas"})
    await site.owner.ok("POST", SAVED, move)
    assert await token_used(site, github, site.owner, {"tools": ["code"]}) == TOKEN


@pytest.mark.slow
@pytest.mark.parametrize("is_saved", [True, False])
async def test_a_users_credential_is_used_for_every_form_of_a_toolkit(site, github, is_saved):
    if is_saved:
        await site.owner.ok("POST", SAVED, {"name": "code", "toolkit": code(github)})
    else:
        headers = {"custom_headers": {"Authorization": f"Bearer {TOKEN}"}}
        write("tools/code.json", json.dumps({"type": "github", **code(github)["settings"], **headers}))
        await site.start()
    ada, bob = await site.user("ada", tools=["code"]), await site.user("bob")
    assert [each["name"] for each in await bob.items("/api/credentials/targets")] == ["lab"]
    await site.owner.ok("POST", "/api/agents", {"name": "named", "tools": ["code__read_file"]})
    await site.owner.ok("POST", "/api/agents", {"name": "inline", "toolsets": {"code": code(github)}})
    await site.owner.share("named", "*")
    await site.owner.share("inline", "*")
    await bob.ok("POST", "/api/agents", {"name": "bobs", "toolsets": {"code": code(github)}})
    await bob.share("bobs", "*")
    target = (await bob.items("/api/credentials/targets"))[-1]
    assert (target["agents"], target["host"]) == (["named"], github.url.removeprefix("http://"))
    assert target["sign_ins"]["Access token"] == ["access_token"]

    async with Client(site.url, ada.token) as client:
        await client.credentials.store("tool", "code", {"access_token": ADAS})
        for agent in ("named", "inline", {"tools": ["code"]}, {"toolsets": {"code": code(github, None)}}):
            assert await token_used(site, github, ada, agent) == ADAS
        assert await token_used(site, github, ada, {"toolsets": {"code": code(github)}}) == TOKEN
        assert await token_used(site, github, ada, "bobs") == await token_used(site, github, bob, "named") == TOKEN
        await bob.ok("POST", "/api/agents", {"name": "bare", "toolsets": {"code": code(github, None)}})
        github.requests.clear()
        site.play(call("code__read_file", file_path="README.md"), "Read")
        await bob.share("bare", "*")
        await ada.run(await ada.session("bare"))
        assert {request.headers.get("Authorization") for request, _ in github.requests} == {None}
        base = await client.create_knowledge("notes", sources=[{"toolkit": "code"}])
        assert ((await base.sync()).documents, last_token(github)) == (1, ADAS)
        if not is_saved:
            return
        assert ([each.path for each in await client.tree("code", REPO)], last_token(github)) == (["README.md"], ADAS)
        assert (await site.owner.ok("GET", "/api/tools/code/uses"))["knowledge_bases"] == ["notes"]
        await bob.refused(403, "GET", "/api/connectors/code/repositories")

        moved = {"toolkit": code(github, path="/elsewhere"), "test": False}
        await site.owner.ok("PUT", f"{SAVED}/code", moved)
        github.requests.clear()
        assert [each.is_usable for each in await client.credentials.all()] == [False]
        assert "another address" in (await listed(ada))["error"]
        assert "another address" in (await base.sync()).sync.problems[0]
        await ada.refused(422, "GET", "/api/connectors/code/repositories")
        assert github.requests == []


@pytest.mark.slow
async def test_a_workflow_a_trigger_and_an_imported_file_can_name_one(site, github, client):
    write("agents/hours.py", WORKFLOW)
    write("agents/alita.agent.md", "---\nname: alita\nmcps: [code]\n---\nHelp.")
    await site.start()
    await site.owner.items("/api/agents")  # which reads the files before the toolkit is there
    await client.toolkits.create("code", code(github))
    assert await token_used(site, github, site.owner, "alita") == TOKEN
    assert "nine to five" in (await site.owner.run(await site.owner.session("hours")))["output"]
    assert "hours" in (await client.toolkits.uses("code")).agents

    await client.credentials.store("tool", "code", {"access_token": ADAS})
    await client.triggers.run_now((await client.triggers.create("hours", {"every": "1d"})).id)
    await eventually(lambda: last_token(github) == ADAS)


async def test_one_stale_credential_leaves_the_other_models_listed(site):
    other = {"api_base": site.provider.url, "model_ids": ["m"]}
    await site.owner.ok("PATCH", "/api/settings", {"providers": {"other": other}})
    await site.owner.ok("PUT", "/api/credentials/provider/other", {"values": {"api_key": "their-own"}})
    await site.owner.ok(
        "PATCH", "/api/settings", {"providers": {"other": other | {"api_base": f"{site.provider.url}/2"}}}
    )
    models = await site.owner.ok("GET", "/api/models")
    assert (models["items"], "another address" in models["errors"]["other"]) == (["lab/scripted"], True)


@pytest.mark.slow
async def test_a_toolkit_in_someone_elses_chat_gets_no_credentials_in_a_branch(site, github, client):
    await client.toolkits.create("code", code(github))
    ada, bob = await site.user("ada", tools=["code"]), await site.user("bob")
    await ada.ok("PUT", "/api/credentials/tool/code", {"values": {"access_token": ADAS}})
    bare = {"toolsets": {"code": code(github, None)}}

    async def branch_of(session):
        return f"/api/sessions/{(await ada.ok('POST', f'{session}/branch', {}))['id']}"

    async def sent(session):
        github.requests.clear()
        site.play(call("code__read_file", file_path="README.md"), "Read")
        await ada.run(session)
        return {request.headers.get("Authorization") for request, _ in github.requests}

    for fields in ({"agent": bare}, {"changes": bare}):
        await bob.ok("PUT", f"{(bobs := await bob.session(**fields))}/shares", {"users": ["ada"]})
        branch = await branch_of(bobs)
        assert await sent(branch) == {None}
        await ada.ok("PATCH", branch, fields)  # as a form sends back what it has read
        await ada.ok("PATCH", branch, {"changes": {"temperature": 0}})
        assert await sent(await branch_of(branch)) == {None}
    await site.start()
    assert await sent(branch) == {None}
    await ada.ok("PATCH", branch, {"agent": {"name": "hers", **bare}})
    assert await sent(branch) == {f"Bearer {ADAS}"}


@pytest.mark.slow
async def test_a_group_is_granted_a_toolkit_until_it_is_deleted_and_the_audit_log_tells(site, github, client):
    await client.toolkits.create("code", code(github))
    await client.toolkits.update("code", code(github, ADAS))
    await site.owner.ok("POST", "/api/agents", {"name": "private", "tools": ["code"]})
    await site.owner.ok("POST", "/api/users", {"name": "bob", "tools": ["code", "time"]})
    secret = "what-only-the-proxy-knows"
    proxy = {"addresses": ["127.0.0.1"], "secret": secret, "groups_header": "X-Groups"}
    groups = [{"group": "support", "tools": ["code__read_file", "time"]}]
    await site.owner.ok("PATCH", "/api/settings/sign-in", {"proxy": proxy, "groups": groups})
    ada = await site.client(None)
    ada.headers.update({"X-Forwarded-User": "ada", "X-Groups": "support", "X-Retinue-Proxy-Secret": secret})
    assert await token_used(site, github, ada, {"tools": ["code"]}) == ADAS
    assert (await client.toolkits.uses("code")).granted_to == ["ada", "bob"]
    assert [(each["name"], each["agents"]) for each in await ada.items("/api/credentials/targets")][-1] == ("code", [])

    count = len(await site.owner.items("/api/audit"))
    await client.toolkits.check("code")
    await client.toolkits.try_out("code", code(github))
    site.play("One", "Two")
    first = await ada.run(session := await ada.session())
    await ada.result(session, (await ada.ok("POST", f"{session}/retry"))["task_id"])
    await ada.ok("POST", f"{session}/switch", {"task_id": first["task_id"]})
    assert len(await site.owner.items("/api/audit")) == count

    await ada.ok("PUT", "/api/credentials/tool/code", {"values": {"access_token": ADAS}})
    await client.toolkits.delete("code", force=True)
    await client.toolkits.create("code", code(github))
    await ada.refused(403, "POST", "/api/sessions", {"agent": {"tools": ["code"]}})
    assert (await ada.ok("GET", "/api/me"))["user"]["group_tools"] == ["time"]
    entries = (await client.audit.entries(search="code")).items[::-1]
    assert [(each.area, each.action, each.target) for each in entries if each.actor != "(server)"] == [
        ("toolkits", "create_toolkit", "code"),
        ("toolkits", "update_toolkit", "code"),
        ("agents", "create_agent", "private"),
        ("users", "create_user", "bob"),
        ("settings", "change_sign_in_settings", ""),
        ("credentials", "store_credentials", "tool code"),
        ("users", "revoke_toolkit", "bob"),
        ("users", "revoke_toolkit", "group:support"),
        ("toolkits", "delete_toolkit", "code"),
        ("toolkits", "create_toolkit", "code"),
    ]
    exported = (await site.owner.get("/api/audit/export")).text
    assert not any(each in exported for each in (TOKEN, ADAS, secret))
