"""The main paths in Firefox. It takes long to start, so they are two long walks."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.oidc.company import SECRET, company_for
from tests.server.harness import write
from tests.web.ui.team.test_sign_in import through_company

pytestmark = [pytest.mark.timeout(400), pytest.mark.parametrize("browser", ["firefox"], indirect=True)]


async def test_a_person_chats_approves_edits_and_builds_an_agent(stopped_site, browser):
    write("site/index.md", "Old")
    write("tools/site.yaml", "type: files\ndirs: [site]")
    write("agents/default.agent.md", "---\ntools: [site]\n---\n")
    site = await stopped_site.start()
    model = site.play(
        call("filesystem_write_file", path="index.md", content="New"), "**Done**: $$x^2$$", "Other", "Bonjour"
    )
    ui = await browser.sign_in(site)

    await ui.page.locator("input[type=file]").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"Brief"}
    )
    await expect(ui.button("Remove a.txt")).to_be_visible()
    await ui.say("Update the page", until="+New")
    await ui.click("Approve")
    await expect(ui.page.locator(".answer .prose strong")).to_have_text("Done")
    await expect(ui.page.locator(".answer .katex")).to_be_visible()
    assert Path("site/index.md").read_text() == "New" and "Brief" in str(model.requests[0].messages)

    await ui.click("Edit")
    await ui.fill({"Edit message": "Something else"})
    await ui.click("Send", ui.page.locator(".turn"))
    await ui.sees("Other versions made 1 change")
    await ui.sees("Other", ui.page.locator(".prose"))
    await ui.click("Earlier version")
    await ui.sees("Update the page", ui.page.locator(".bubble"))
    await ui.page.reload()
    await ui.sees("1 / 2")

    await ui.go_to("Agents")
    await ui.click("New agent")
    await ui.fill({"Name": "french", "Prompt": "Speak French."})
    await ui.click("Create agent")
    await ui.click("Try it")
    await ui.say("Hello", until="Bonjour")
    assert "Speak French." in str(model.requests[-1].system or model.requests[-1].messages)

    for section in ("Approvals", "Toolkits", "Alerts", "Automations", "Knowledge"):
        await ui.go_to(section)
        await expect(ui.page.get_by_role("heading", level=1)).to_have_text(section)


async def test_a_team_is_set_up_on_an_empty_server_and_signs_in_through_its_company(stopped_site, browser):
    site = await stopped_site.start(providers={})
    owner = await browser.sign_in(site)
    site.play("OK", "A heron", "A stork")
    await owner.page.get_by_role("button", name="Add a provider").click()
    await owner.fill({"Provider": "Ollama", "Address": site.provider.url})
    await owner.click("Connect")
    await owner.click("Test and save")
    await owner.sees("Default agent · scripted")

    async with company_for(site.url) as company:
        await company.hire("ada", "support")
        await company.hire("vic", "board")
        await owner.at("/settings/sign-in")
        await owner.fill({"OpenID Connect": True, "Issuer": company.issuer, "Client ID": "retinue"})
        await owner.fill({"Client secret": SECRET, "Name on the button": "Acme"})
        for group, role in (("board", "Viewer"), ("support", "Member")):
            await owner.click("Add group")
            await owner.fill({"Group": group, "Role": role})
        await owner.click("Test and save")
        await owner.sees("Saved.")

        ada = await through_company(browser, site, "ada")
        await ada.say("Which bird?", until="A heron")
        await ada.click("Retry")
        await ada.sees("A stork")
        await ada.click("Earlier version")
        await ada.sees("A heron")
        await ada.choose("Chat actions", "Share")
        await ada.fill({"Everyone who can sign in": True})
        await ada.click("Save", ada.dialog)
        await expect(ada.dialog).to_have_count(0)

        vic = await through_company(browser, site, "vic", ada.page.url.removeprefix(site.url))
        await vic.sees("A heron")
        await vic.misses("A stork")

    await owner.click("Usage")
    await owner.sees("ollama/scripted")
    await owner.click("Audit log")
    await owner.sees("vic@acme.example")
