"""What arrives through the API can't reach commands, variables, private addresses or other people's keys."""

import json
import logging
from pathlib import Path

import pytest

from retinue import Client, tool
from retinue.core.errors import ConfigError
from retinue.server import serving
from retinue.service.services import open_services
from retinue.testing import call
from tests.models.hosts import DONE, delta, finish, piece, stream
from tests.net.raw_server import Answer, RawServer, json_answer
from tests.server.harness import MODEL_KEY, write
from tests.tools.api.support import openapi, parameter

KEY = "sk-adas-own-secret"


def chat_answer(text):
    return stream(delta(content=text), finish(), DONE)


def with_provider(url, **more):
    return {"model": "own/m", "providers": {"own": {"api_base": url, "api_key": KEY, **more}}}


def with_api(url, **more):
    return {"toolsets": {"api": {"type": "openapi", "spec": openapi(), "url": url, **more}}}


async def allow(site, *urls):
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": urls})


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}, {"Host": "x@localhost"}],
)
async def test_another_site_is_refused_even_with_a_token(site, headers):
    response = await site.owner.post("/api/sessions", content="{}", headers={"Content-Type": "text/plain", **headers})
    assert response.status_code == 403
    assert "server.public_url" in response.json()["detail"]
    assert "access-control-allow-origin" not in response.headers
    assert await site.owner.items("/api/sessions") == []


async def test_it_listens_on_loopback_unless_told_otherwise(site):
    assert site.url.startswith("http://127.0.0.1:")


async def test_it_works_under_its_public_name_and_allowed_hosts(stopped_site):
    public = {"public_url": "https://agents.example.com/team/", "allowed_hosts": ["*.lan.example"]}
    site = await stopped_site.start(server=public)
    through_proxy = {"Host": "agents.example.com", "Origin": "https://agents.example.com"}
    link = (await site.owner.ok("POST", "/api/users/owner/link", headers=through_proxy))["url"]
    assert link.startswith("https://agents.example.com/team/sign-in?")
    response = await site.nobody.post("/api/sign-in/link", json={"code": link.partition("=")[2]}, headers=through_proxy)
    assert "Secure" in response.headers["set-cookie"]
    cookie = {"Cookie": response.headers["set-cookie"].partition(";")[0]}
    await site.nobody.ok("POST", "/api/sessions", {}, headers=through_proxy | cookie)
    await site.owner.ok("GET", "/api/me", headers={"Host": "box.lan.example:8000"})
    await site.owner.refused(403, "GET", "/api/me", headers={"Host": "agents.example.com.other.example"})


async def test_a_link_has_the_name_by_which_the_admin_came(stopped_site):
    site = await stopped_site.start(server={"allowed_hosts": ["box.lan"]})
    link = await site.owner.ok("POST", "/api/users/owner/link", headers={"Host": "box.lan:8000"})
    assert link["url"].startswith("http://box.lan:8000/sign-in?")


async def test_a_server_on_a_new_port_links_to_itself_and_a_command_to_the_last_start(site):
    await site.services.welcome()
    await site.stop()
    async with serving(site.config(), port=0) as moved:
        assert await moved.services.address() == moved.url
    async with open_services(site.config()) as command:
        assert await command.address() == site.url


@pytest.mark.backends("sqlite", "postgres")
async def test_an_admin_saves_the_servers_address(site):
    by_name = {"Host": "agents.example.com", "Origin": "https://agents.example.com"}
    assert "Settings, Sign-in" in await site.owner.refused(403, "GET", "/api/me", headers=by_name)
    await (await site.user("ada")).refused(403, "PATCH", "/api/settings", {"public_url": "https://agents.example.com"})
    for wrong in ("agents.example.com", "https://*", "https://ada@agents.example.com", "javascript:alert(1)"):
        await site.owner.refused(422, "PATCH", "/api/settings", {"public_url": wrong})
    saved = await site.owner.ok("PATCH", "/api/settings", {"public_url": " https://Agents.example.com/ "})
    assert saved["public_url"] == "https://Agents.example.com"
    await site.owner.ok("PATCH", "/api/settings", {"public_url": "https://agents.example.com"})
    await site.stop()
    await site.start()

    link = (await site.owner.ok("POST", "/api/users/ada/link"))["url"]
    assert link.startswith("https://agents.example.com/sign-in?")
    response = await site.nobody.post("/api/sign-in/link", json={"code": link.partition("=")[2]}, headers=by_name)
    assert "Secure" in response.headers["set-cookie"]
    await site.owner.refused(403, "GET", "/api/me", headers={"Host": "other.example.com"})
    await site.owner.ok("PATCH", "/api/settings", {"public_url": None})
    await site.owner.refused(403, "GET", "/api/me", headers=by_name)


async def test_the_operators_address_may_come_from_a_variable_and_wins(site, monkeypatch):
    await site.owner.ok("PATCH", "/api/settings", {"public_url": "https://saved.example"})
    await site.stop()
    monkeypatch.setenv("RETINUE_PUBLIC_URL", "https://agents.example.com")
    await site.start()
    await site.owner.ok("GET", "/api/me", headers={"Host": "agents.example.com"})
    await site.owner.refused(403, "GET", "/api/me", headers={"Host": "saved.example"})
    refusal = await site.owner.refused(422, "PATCH", "/api/settings", {"public_url": "https://other.example"})
    assert "has set its address to https://agents.example.com" in refusal


@pytest.mark.parametrize(
    "definition",
    [
        {"toolsets": {"x": {"type": "mcp", "command": "touch", "args": ["touched"]}}},
        {"toolsets": {"x": {"type": "stdio", "command": "touch", "args": ["touched"]}}},
        {"mcps": {"x": {"command": "touch", "args": ["touched"]}}},
        {"providers": {"x": {"type": "local", "api_base": "http://localhost", "model": "model.gguf"}}},
        {"toolsets": {"x": {"type": "mcp", "url": "file:///etc/hostname"}}},
    ],
)
async def test_not_even_an_admin_can_name_a_command_or_a_file(site, definition):
    await site.owner.refused(422, "POST", "/api/sessions", {"agent": definition})
    await site.owner.refused(422, "POST", "/api/agents", {"name": "a", **definition})
    assert not Path("touched").exists()


async def test_a_path_is_never_read(site):
    write("private.agent.md", "The private prompt.")
    write("private.json", json.dumps(openapi()))
    await site.owner.refused(404, "POST", "/api/sessions", {"agent": "private.agent.md"})
    await site.owner.refused(404, "POST", "/api/sessions", {"agent": {"agents": ["private.agent.md"]}})
    definition = with_api(site.provider.url, spec="private.json")
    await allow(site, site.provider.url)
    assert "toolsets.api.spec" in await site.owner.refused(422, "POST", "/api/sessions", {"agent": definition})


async def test_variables_are_not_expanded(site, monkeypatch):
    monkeypatch.setenv("DEMO_KEY", "demo123456")
    async with RawServer(json_answer({})) as api:
        await allow(site, api.url)
        site.play(call("api__op"), "Ok")
        definition = with_api(api.url + "/${DEMO_KEY}", headers={"X-Note": "${DEMO_KEY} $DEMO_KEY"})
        await site.owner.run(await site.owner.session(definition | {"instructions": "${DEMO_KEY}"}))
    assert api.requests[0].headers["x-note"] == "${DEMO_KEY} $DEMO_KEY"
    assert "demo123456" not in api.requests[0].target + json.dumps(site.provider.bodies)


async def test_a_private_address_needs_the_operator_or_an_admin_and_a_refusal_names_both(site):
    ada = await site.user("ada", tools=["web_tools"])
    async with RawServer(chat_answer("Own"), Answer(b"A page")) as private:
        mcp = {"toolsets": {"m": {"type": "mcp", "url": private.url}}}
        for definition in (with_provider(private.url), with_api(private.url), mcp):
            refusal = await ada.refused(403, "POST", "/api/sessions", {"agent": definition})
            assert "server.allowed_urls" in refusal and "admin" in refusal
        await allow(site, private.url)
        session = await ada.session(with_provider(private.url))
        assert (await ada.run(session))["output"] == "Own"
        model = site.play(call("web_tools__fetch_page", url=private.url), "Ok")
        await ada.run(await ada.session({"tools": ["web_tools"]}))
        assert model.requests[1].messages[-1].results[0].content == "A page"
        await allow(site)
        assert "allowed_urls" in (await ada.run(session))["error"]
    assert len(private.requests) == 2


async def test_a_stored_key_goes_only_to_the_address_that_it_was_stored_with(site):
    async with RawServer(chat_answer("Ok")) as home, RawServer() as elsewhere:
        await allow(site, home.url, elsewhere.url)
        saved = await site.owner.ok("POST", "/api/agents", {"name": "a", **with_provider(home.url)})
        assert saved["definition"]["providers"]["own"]["api_key"] == "***"
        moved = with_provider(elsewhere.url, api_key="***")
        assert "same address" in await site.owner.refused(422, "PUT", "/api/agents/a", moved)
        await site.owner.refused(422, "POST", "/api/sessions", {"agent": "a", "changes": moved})
        await site.owner.ok("PUT", "/api/agents/a", saved["definition"] | {"instructions": "New."})
        await site.owner.run(await site.owner.session("a"))
    assert (home.requests[0].headers["authorization"], elsewhere.requests) == (f"Bearer {KEY}", [])


async def test_a_branch_of_a_shared_session_does_not_take_its_keys(site):
    ada = await site.user("ada")
    async with RawServer(chat_answer("Ok")) as own:
        await allow(site, own.url)
        await site.owner.run(session := await site.owner.session(with_provider(own.url)))
        await site.owner.ok("PUT", f"{session}/shares", {"users": ["ada"]})
        branch = (await ada.ok("POST", f"{session}/branch"))["id"]
        assert (await ada.post(f"/api/sessions/{branch}/messages", json={"content": "Hi"})).is_client_error
    assert len(own.requests) == 1


async def test_a_branch_of_a_shared_session_has_only_its_readers_tools(site):
    ada = await site.user("ada", tools=[])
    await site.owner.run(session := await site.owner.session({"tools": ["time"]}))
    await site.owner.ok("PUT", f"{session}/shares", {"users": ["ada"]})

    branch = (await ada.ok("POST", f"{session}/branch"))["id"]

    assert "time" in await ada.refused(403, "POST", f"/api/sessions/{branch}/messages", {"content": "Hi"})


@pytest.mark.slow
async def test_each_user_acts_with_their_own_credentials_while_the_address_stays(stopped_site):
    answers = [
        stream(piece("api__op", "{}", id="c", index=0), finish("tool_calls"), DONE),
        json_answer({}),
        chat_answer("Ok"),
    ] * 2
    async with RawServer(*answers) as service:
        toolkit = {"type": "openapi", "spec": openapi(), "base_url": service.url, "auth": {"token": "operators-token"}}
        write("tools/api.json", json.dumps(toolkit))
        site = await stopped_site.start(providers={"lab": {"api_base": service.url, "api_key": MODEL_KEY}})
        ada, agent = await site.user("ada", tools=["api"]), {"model": "lab/m", "tools": ["api"]}
        await ada.ok("PUT", "/api/credentials/provider/lab", {"values": {"api_key": KEY}})
        await ada.ok("PUT", "/api/credentials/tool/api", {"values": {"token": "adas-token"}})
        await ada.run(await ada.session(agent))
        await site.owner.run(await site.owner.session(agent))
    sent = [request.headers["authorization"].removeprefix("Bearer ") for request in service.requests]
    assert sent == [KEY, "adas-token", KEY, MODEL_KEY, "operators-token", MODEL_KEY]
    assert await site.owner.items("/api/credentials") == []
    await site.start()  # with lab at another address
    assert [(each["name"], each["is_usable"]) for each in await ada.items("/api/credentials")] == [
        ("lab", False),
        ("api", True),
    ]
    assert "another address" in await ada.refused(422, "POST", "/api/sessions", {})
    await ada.ok("DELETE", "/api/credentials/provider/lab")
    await ada.session()


async def test_a_described_api_takes_fixed_arguments_and_keeps_their_text_secret(stopped_site):
    called = stream(piece("api__op", '{"token": "theirs"}', id="c", index=0), finish("tool_calls"), DONE)
    async with RawServer(called, json_answer({}), chat_answer("Ok")) as service:
        site = await stopped_site.start(providers={"lab": {"api_base": service.url, "api_key": MODEL_KEY}})
        await allow(site, service.url)
        api = {
            "spec": openapi(parameters=[parameter(name) for name in ("account", "limit", "token")]),
            "headers": {"Authorization": "Bearer ours"},
            "fixed_arguments": {"account": KEY, "limit": 5},
            "ask_for": ["token"],
        }
        await site.owner.ok("POST", "/api/agents", {"name": "shop", "model": "lab/m", **with_api(service.url, **api)})
        shown = (await site.owner.get("/api/agents/shop")).text
        assert KEY not in shown
        api["fixed_arguments"]["account"] = "***"
        await site.owner.ok(
            "PUT", "/api/agents/shop", {"name": "shop", "model": "lab/m", **with_api(service.url, **api)}
        )
        await site.owner.run(await site.owner.session("shop"))
    assert service.requests[1].target == f"/things?account={KEY}&limit=5&token=theirs"
    server = {"toolsets": {"crm": {"type": "mcp", "url": service.url, "ask_for": ["token"]}}}
    assert "doesn't go with" in await site.owner.refused(422, "POST", "/api/agents", {"name": "crm", **server})


async def test_a_provider_that_an_admin_saves_serves_everyone(stopped_site):
    site = await stopped_site.start(providers={})
    ada = await site.user("ada")
    await ada.refused(409, "POST", "/api/sessions", {})
    local = {"api_base": site.provider.url, "model_ids": ["scripted"]}
    await site.owner.ok("PATCH", "/api/settings", {"providers": {"ollama": local}})
    site.play("Ok")
    assert await ada.items("/api/models") == ["ollama/scripted"]
    assert (await ada.run(await ada.session()))["output"] == "Ok"


@pytest.mark.process
async def test_no_key_is_in_the_database_the_log_or_an_answer_even_when_a_service_echoes_it(stopped_site, caplog):
    caplog.set_level(logging.DEBUG, "retinue")
    keys = [MODEL_KEY, KEY, "in-a-header-1", "in-a-query-2", "personal-key-3", "admins-key-4"]

    class Echo(RawServer):
        async def receive(self, reader):
            request = await super().receive(reader)
            self.answers.append(json_answer({"error": {"message": f"Bad: {request.target} {request.headers}"}}, 401))
            return request

    async with Echo() as echo:
        lab = {"api_base": echo.url, "api_key": MODEL_KEY}
        site = await stopped_site.start(providers={"lab": lab, "good": stopped_site.config()["providers"]["lab"]})
        ada, shown = await site.user("ada"), []
        saved = {"allowed_urls": [echo.url], "providers": {"saved": lab | {"api_key": keys[5]}}}
        shown.append(await site.owner.ok("PATCH", "/api/settings", saved))
        shown.append(await ada.ok("PUT", "/api/credentials/provider/lab", {"values": {"api_key": keys[4]}}))
        site.play(call("api__op"), "Ok", "Ok")
        secretive = {"url": f"{echo.url}/?key={keys[3]}", "headers": {"X-Api-Key": keys[2]}}
        for number, (person, definition) in enumerate(
            [
                (site.owner, {"model": "lab/m"}),
                (ada, {"model": "lab/m"}),
                (ada, {"model": "saved/m"}),
                (ada, with_provider(f"{echo.url}/?key={keys[3]}", headers=secretive["headers"])),
                (ada, with_api(**secretive) | {"model": "good/m"}),
                (ada, {"toolsets": {"m": {"type": "mcp", **secretive}}, "model": "good/m"}),
            ]
        ):
            shown.append(await person.ok("POST", "/api/agents", {"name": f"a{number}", **definition}))
            shown.append(await person.run(session := await person.session(definition)))
            for path in (f"{session}/export", f"{session}/settings", "/api/agents", "/api/models", "/api/credentials"):
                shown.append(await person.ok("GET", path))
    assert all(key in str(echo.requests) for key in keys)
    for place in (json.dumps(shown), caplog.text, site.stored_bytes().decode("latin-1"), str(site.provider.bodies)):
        assert [key for key in (*keys, ada.token) if key in place] == []


async def test_a_wrong_secret_key_stops_the_start(site, monkeypatch):
    assert Path(site.services.settings.data_dir, "secret.key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("RETINUE_SECRET_KEY", "A" * 43 + "=")
    with pytest.raises(ConfigError, match="another key"):
        await site.start()


@pytest.mark.parametrize("pattern", ["*", "shell"])
@pytest.mark.parametrize(
    ("agent", "user", "status"),
    [
        ("filed", "owner", "done"),
        ("filed", "ada", "waiting"),
        ("filed", "root", "waiting"),
        ("saved", "root", "done"),
        ("saved", "ada", "waiting"),
        ("saved", "owner", "waiting"),
    ],
)
async def test_only_your_own_agent_can_allow_a_tool_that_asks_on_your_machine(site, pattern, agent, user, status):
    write("agents/filed.agent.md", f"---\napproval: {{'{pattern}': allow, 'wipe*': deny}}\n---\nHelp.")
    people = {"owner": site.owner, "ada": await site.user("ada"), "root": await site.user("root", role="admin")}
    await people["root"].ok("POST", "/api/agents", {"name": "saved", "approval": {pattern: "allow", "wipe*": "deny"}})
    site.play([call("wipe"), call("look"), call("shell")], "Done")
    ran = []

    def local(name, **options):
        return tool(name=name, description="Local.", **options)(lambda: ran.append(name))

    async with Client(site.url, token=people[user].token) as client:
        tools = [local("shell", approval=True), local("wipe", approval=True), local("look")]
        session = await client.create_session(agent, tools=tools)
        assert (await session.run("Go")).status == status
        assert ("shell" in ran, "wipe" in ran) == (status == "done", False)
        waits = [event for event in await session.events() if event.type == "tool.waiting"]
        assert [each.name for each in waits if each.reason == "approval"] == ["shell"] * (status == "waiting")


async def test_rules_for_commands_give_a_member_no_way_around_approvals(site):
    write("agents/ops.agent.md", "---\napproval:\n  shell(ls *): allow\n  wipe: deny\n---\n")
    ada, ran = await site.user("ada"), []
    for rules in ({"shell(rm *)": "allow"}, {"wipe(all)": "ask"}):
        body = {"agent": "ops", "changes": {"approval": rules}}
        assert "only tighten" in await ada.refused(403, "POST", "/api/sessions", body)
    site.play(call("shell", command="ls"), "Listed")
    async with Client(site.url, token=ada.token) as client:
        shell = tool(lambda command: ran.append(command), name="shell", approval=True)
        result = await (await client.create_session("ops", tools=[shell])).run("Go")
    assert (result.status, ran) == ("waiting", [])
