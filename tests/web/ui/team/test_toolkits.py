import re
import socket
from uuid import uuid4

import httpx2
import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.gitea import PASSWORD
from tests.server.harness import write
from tests.toolkits.atlassian.fake_confluence import FakeConfluence
from tests.toolkits.atlassian.fake_jira import FakeJira
from tests.toolkits.testrail.fake_testrail import FakeTestRail
from tests.tools.mcp.support import everything
from tests.tools.mcp.web_server import web_server


@pytest.fixture
async def empty(stopped_site):
    """A server with no config, once an admin has saved a provider."""
    site = await stopped_site.start(providers={})
    provider = {"api_base": site.provider.url, "model_ids": ["scripted"]}
    await site.owner.ok("PATCH", "/api/settings", {"providers": {"lab": provider}, "default_model": "lab/scripted"})
    await site.user("ada")
    return site


class GiteaUser:
    def __init__(self, url, name):
        self._url, self._name = f"{url}/api/v1", name

    async def ask(self, method, path, body=None):
        async with httpx2.AsyncClient(auth=(self._name, PASSWORD), verify=False) as http:
            response = (await http.request(method, self._url + path, json=body)).raise_for_status()
        return response.content and response.json()

    async def token(self):
        self._token = await self.ask("POST", f"/users/{self._name}/tokens", {"name": uuid4().hex, "scopes": ["all"]})
        return self._token["sha1"]

    async def revoke(self):
        await self.ask("DELETE", f"/users/{self._name}/tokens/{self._token['id']}")


def status(tab):
    return tab.page.locator(".bar .badge")


async def run_tool(tab, tool, expected, **arguments):
    await tab.fill({"Tool": tool, **arguments})
    await tab.click("Run")
    await expect(tab.page.get_by_role("group", name="Result")).to_contain_text(expected)


async def test_a_gitea_is_saved_shared_used_with_a_members_own_token_renewed_and_deleted(empty, browser, gitea):
    site, dev, author = empty, GiteaUser(gitea, "dev"), GiteaUser(gitea, "author")
    ui, token = await browser.sign_in(site), await dev.token()
    await ui.click("Toolkits")
    await ui.look("toolkits-empty")
    await ui.click("Forgejo")
    await ui.fill({"Name": "code", "Address": gitea, "Access token": "wrong-token"})
    await expect(ui.page.locator("input[type=password]")).to_have_count(1)
    await ui.click("Save")
    await ui.sees("is a private address")
    await ui.look("toolkit-private-address")
    await ui.click("Allow this address")
    await ui.sees("401")
    await ui.look("toolkit-refused")
    await ui.click("Agents")
    await ui.page.go_back()
    await expect(ui.field("Address")).to_have_value(gitea)
    await ui.fill({"Access token": token})
    await ui.field("Access token").press("Enter")
    await ui.sees("Signed in as dev")
    await expect(status(ui)).to_have_text("Ready")

    await ui.click("Give to an agent")
    await ui.click("Give")
    await expect(ui.link("code-agent")).to_be_visible()
    await ui.click("Grant")
    await ui.fill({"Member": "ada"})
    await ui.look("toolkit-grant")
    await ui.click("Grant", ui.dialog)
    await ui.sees("All its tools")
    await run_tool(ui, "code__get_me", "dev")
    await ui.look("toolkit-saved")

    ada = await (await browser.sign_in(site, "ada")).at("/agents/_new")
    await ada.fill({"Name": "adas", "code": True})
    await ada.click("Create agent")
    await ada.sees("Saved as version 1.")
    await ada.at("/toolkits/code")
    await ada.sees("Signed in as dev")
    await expect(ada.button("Edit").or_(ada.button("Delete")).or_(ada.button("Grant"))).to_have_count(0)
    await ada.click("your own credentials")
    await ada.click("Add")
    await ada.fill({"For": "Toolkit: code", "Access token": await author.token()})
    await ada.look("credentials-add")
    await ada.click("Store")
    await ada.sees("Signed in as author")
    await ada.look("credentials")
    await ada.click("Toolkits")
    await ada.click("code")
    await run_tool(ada, "code__get_me", "author")
    await ada.at("/settings/credentials")
    await ada.click("Delete code")
    await ada.sees("no longer act under your name: adas")
    await expect(ada.dialog).not_to_contain_text("code-agent")  # it is private
    await ada.click("Delete", ada.dialog)
    await ada.sees("None stored")

    await dev.revoke()
    await ui.click("Test connection")
    await expect(status(ui)).to_have_text("Failed")
    await ui.look("toolkit-failed")
    await ui.click("Edit")
    await expect(ui.field("Access token")).to_have_value("***")
    browser.expects("status of 422")
    await ui.fill({"Address": f"{gitea}/elsewhere"})
    await ui.click("Test connection")
    await ui.sees("only to the address that it was saved for")
    await ui.look("toolkit-edit")
    await ui.fill({"Address": gitea})
    await ui.field("Access token").press("End")
    await ui.page.keyboard.insert_text(renewed := await dev.token())
    await ui.click("Save")
    await expect(status(ui)).to_have_text("Ready")
    model = site.play(call("code__get_me"), "It is dev")
    await ada.at("/agents/adas")
    await ada.click("Try it")
    await ada.say("Who am I?", until="It is dev")
    assert not model.requests[1].messages[-1].results[0].is_error

    await site.user("vic", role="viewer", tools=["code"])
    vic = await (await browser.sign_in(site, "vic")).at("/toolkits")
    await vic.sees("Ready")
    await vic.misses("Set one up")
    await vic.click("code")
    await vic.sees("Signed in as dev")
    await expect(vic.main.get_by_role("button").locator("visible=true")).to_have_text([re.compile(r"\d+ tools")])
    await vic.look("toolkit-viewer")
    await vic.at("/settings/credentials")
    await vic.sees("This isn't among your settings")

    await ui.click("Delete")
    for text in ("adas", "code-agent", "taken away from ada, vic"):
        await ui.sees(text, ui.dialog)
    await ui.look("toolkit-delete")
    await ui.click("Delete anyway")
    await ui.sees("None yet")
    kept = await ui.page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
    assert token not in kept and renewed not in kept


async def test_an_mcp_server_and_an_api_are_tested_and_their_tools_picked(empty, browser, gitea):
    site, dev = empty, GiteaUser(gitea, "dev")
    ui = await (await browser.sign_in(site)).at("/toolkits")
    await ui.click("OpenAPI description")
    await ui.fill({"Name": "api", "Description": f"{gitea}/swagger.v1.json", "Token": await dev.token()})
    await ui.click("Test and list its tools")
    await ui.click("Allow this address")
    await ui.sees("Its secret was not tried.")
    await ui.fill({"Test with": "userGetCurrent"})
    await ui.page.get_by_role("button", name=re.compile(r"of \d+ tools")).click()
    await ui.fill({"All": False, "Find a tool": "getVersion", "getVersion": True})
    await ui.look("toolkit-api")
    await ui.click("Save")
    await ui.sees("It has 1 tool. userGetCurrent was answered.")
    await dev.revoke()
    await ui.click("Test connection")
    await expect(status(ui)).to_have_text("Failed")

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        await ui.at("/toolkits/_new/mcp")
        await ui.fill({"Name": "down", "Address": "example/mcp"})
        browser.expects("status of 422")
        await ui.click("Save")
        await ui.sees("“Address”: must be an http(s) URL")
        await ui.fill({"Address": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"})
        await ui.click("Save")
        await ui.click("Allow this address")
        await ui.sees("could not be reached")
        assert len(await site.owner.items("/api/saved-toolkits")) == 1
        await ui.click("Save anyway")
        await expect(status(ui)).to_have_text("Failed")
        await ui.click("Back")
        await ui.look("toolkits-saved")
        await site.owner.ok("DELETE", "/api/saved-toolkits/down")

    async with everything("http") as (server, _):
        ada = await (await browser.sign_in(site, "ada")).at("/agents/_new")
        await ada.fill({"Name": "adas"})
        await ada.tab_to(ada.button("Set up a toolkit or MCP server"))
        await ada.page.keyboard.press("Enter")
        for label, text in (("Name", "demo"), ("Address", server["url"])):
            await ada.tab_to(ada.dialog.get_by_label(label, exact=True))
            await ada.page.keyboard.type(text)
        await ada.page.keyboard.press("Enter")
        await ada.sees("An admin must allow it first.")
        await expect(ada.button("Allow this address")).to_have_count(0)
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [server["url"]]})
        await ada.click("Test and list its tools")
        await ada.page.get_by_role("button", name=re.compile(r"of \d+ tools")).click()
        await ada.fill({"All": False, "echo": True})
        await ada.look("toolkit-mcp-dialog")
        await ada.click("Save and add")
        await expect(ada.field("demo")).to_be_checked()
        await ada.click("Create agent")
        model = site.play(call("demo__echo", message="Hello there"), "Echoed")
        await ada.click("Try it")
        await ada.say("Echo", until="Echoed")
        assert [tool.name for tool in model.requests[0].tools] == ["demo__echo"]
        assert "Hello there" in model.requests[1].messages[-1].results[0].content
        await ui.at("/toolkits/demo")
        await ui.sees("This is ada's private toolkit.")
        await ui.look("toolkit-private")


async def test_confluence_and_testrail_are_set_up_through_their_forms(site, ui):
    async with FakeConfluence(cloud=False) as wiki, FakeTestRail() as rail:
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [wiki.url, rail.url]})
        await ui.at("/toolkits")
        await ui.click("Confluence")
        await ui.fill({"Name": "wiki", "Address": wiki.settings["base_url"], "Sign in with": "Token"})
        await ui.fill({"Token": wiki.settings["token"], "Space": "ENG"})
        await ui.click("Save")
        await ui.sees("untick “Cloud”")
        await ui.fill({"Cloud": False})
        await ui.look("toolkit-confluence")
        await ui.click("Save")
        await expect(status(ui)).to_have_text("Ready")

        await ui.at("/toolkits")
        await ui.click("TestRail")
        await ui.fill(
            {"Name": "qa", "Address": rail.settings["url"], "Email": rail.settings["email"], "Password": "no"}
        )
        await ui.click("Save")
        await ui.sees("401")
        await ui.fill({"Password": rail.settings["password"]})
        await ui.look("toolkit-testrail")
        await ui.click("Save")
        await ui.sees("who can see 2 projects")
        await run_tool(ui, "qa__get_projects", "Shop")


async def test_an_agents_own_toolkit_is_tested_with_its_stored_secret_and_then_saved_for_others(site, ui):
    async with FakeJira(True) as jira:
        jira.add("Cart is slow")
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [jira.settings["base_url"]]})
        own = {"bugs": {"type": "jira", "settings": jira.settings}}
        await site.owner.ok("POST", "/api/agents", {"name": "triage", "toolsets": own})
        await ui.at("/agents/triage")
        await ui.click("Edit bugs")
        await expect(ui.field("API key")).to_have_value("***")
        await ui.click("Test connection")
        await ui.sees("Signed in to")
        await ui.page.get_by_role("button", name="18 of 18 tools").click()
        await ui.fill({"Only those that read": True})
        await ui.look("toolkit-dialog")
        await ui.click("Done")
        await expect(ui.dialog).to_have_count(0)
        await ui.click("Save")
        await ui.sees("Saved as version 2.")
        model = site.play(call("bugs__search_using_jql", jql="project = SHOP"), "One bug", "No tools")
        await ui.click("Try it")
        await ui.say("What is open?", until="One bug")
        await ui.page.get_by_role("button", name="Chat settings").click()
        await ui.fill({"bugs": False})
        await ui.click("Apply")
        await expect(ui.dialog).to_have_count(0)
        await ui.say("And now?", until="No tools")

        await ui.at("/agents/triage")
        await ui.button("Save as a toolkit: bugs").scroll_into_view_if_needed()
        await ui.look("agent-own-toolkit")
        await ui.click("Save as a toolkit: bugs")
        await ui.sees("bugs is now a saved toolkit")
        await ui.click("Save")
        await ui.sees("Saved as version 3.")
        await ui.at("/toolkits/bugs")
        await expect(ui.link("triage")).to_be_visible()
        await run_tool(ui, "bugs__search_using_jql", "Cart is slow", JQL="project = SHOP")
    assert [bool(request.tools) for request in model.requests] == [True, True, False]
    assert "Cart is slow" in model.requests[1].messages[-1].results[0].content
    assert not any(tool.writes for tool in model.requests[0].tools)


async def test_an_mcp_server_is_signed_in_to_and_its_tool_run_with_approval(stopped_site, browser):
    async with web_server(protected=True) as web:
        servers = {"web": {"url": f"{web.base}/mcp"}, "gone": {"command": "no-such-program"}}
        write("skills/review/SKILL.md", "---\nname: review\ndescription: Review a change.\n---\nSteps.")
        site = await stopped_site.start(mcps=servers)
        ui = await (await browser.sign_in(site)).at("/toolkits")
        for text in ("Needs sign-in", "no-such-program", "Review a change."):
            await ui.sees(text)
        await ui.look("toolkits")
        await ui.click("web")
        await ui.click("Sign in")
        await ui.sees("Signed in.")
        assert web.asked["redirect_uri"].startswith(f"{site.url}/api/mcp-servers/web/callback/")

        await ui.click("Run")
        await ui.sees("Run web__act?")
        await ui.look("toolset")
        assert web.ran == []
        await ui.click("Approve")
        await expect(ui.page.get_by_role("group", name="Result")).to_have_text("acted")
        await ui.click("Sign out")
        await ui.sees("This server wants a sign-in")

        await ui.at(f"{web.asked['redirect_uri']}?code=made-up&state=made-up")
        await ui.sees("The sign-in did not go through")
    assert (web.ran, web.grants) == ([{}], ["authorization_code"])
