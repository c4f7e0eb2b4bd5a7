"""An admin who has no config file: prices, usage, the default model, deleting, unsaved edits and errors."""

import re

from playwright.async_api import expect

from retinue.core.usage import Usage
from retinue.testing import ModelError, reply


async def with_a_provider(stopped_site):
    site = await stopped_site.start(providers={})
    mine = {"api_base": site.provider.url, "api_key": "sk-saved"}
    await site.owner.ok("PATCH", "/api/settings", {"providers": {"mine": mine}, "default_model": "mine/scripted"})
    return site


async def test_an_admin_prices_a_new_provider_for_a_capped_member_and_reads_the_usage(stopped_site, browser):
    site = await stopped_site.start(providers={})
    ui = await browser.sign_in(site)
    await ui.page.get_by_role("button", name="Add a provider").click()
    await ui.fill({"Provider": "Another endpoint", "Name": "mine", "Address": site.provider.url, "API key": "sk-saved"})
    await ui.click("Connect")
    site.play(ModelError("Wrong key", code="auth"), "OK", "OK")
    await ui.click("Test and save")
    await ui.sees("Check its “API key”.")
    await ui.click("Test and save")
    await ui.sees("Default agent · scripted")

    await site.user("ada", monthly_cap=5)
    ada = await browser.sign_in(site, "ada")
    await ada.say("Hello")
    await ada.sees("An admin can set it under Settings, Providers.")

    site.play(reply("Free so far", usage=Usage(10, 5)))
    await ui.say("Hello", until="Free so far")
    await ui.at("/settings/usage")
    await ui.fill({"Measure": "Cost"})
    await ui.sees("No cost is known")
    await ui.misses("$0.00 in")
    await ui.look("admin-usage-unpriced")
    await ui.click("Providers", ui.main.get_by_role("note"))
    await ui.sees("No price is known for 1 model.")
    await ui.look("admin-prices-none")
    await ui.tab_to(ui.button("Set the price of mine/scripted"))
    await ui.page.keyboard.press("Enter")
    await expect(ui.field("Input")).to_be_focused()
    await ui.page.keyboard.type("0.25")
    await ui.page.keyboard.press("Tab")
    await ui.page.keyboard.type("10")
    await ui.look("admin-price")
    await ui.page.keyboard.press("Enter")
    await ui.sees("$0.25 in · $10.00 out · Set here")
    await ui.misses("No price")
    browser.expects("422")
    await ui.click("Add price")
    await ui.fill({"Model": "mien/*", "Input": "1", "Output": "2"})
    await ui.click("Save", ui.dialog)
    await ui.sees("“Model”: there is no provider called 'mien'.")
    await ui.fill({"Model": "mine/*"})
    await ui.click("Save", ui.dialog)
    await ui.sees("$1.00 in · $2.00 out · Set here")
    await ui.look("admin-prices")
    await ui.click("Remove the price of mine/*")
    await ui.click("Remove")
    await ui.misses("$1.00 in")

    site.play(reply("Priced", usage=Usage(1_234_567, 8_901)))
    await ada.say("Again", until="Priced")
    await site.owner.ok("POST", "/api/tools/run", {"tool": "time__get_current_time"})
    await ada.at("/settings/usage")
    days = ada.page.get_by_role("region", name="By day").get_by_role("cell")
    await expect(days).to_have_text([re.compile(r"\d{4}-\d\d-\d\d"), "1,234,567", "8,901", "$0.397652"])
    _, text = await ada.downloaded(ada.click("Download CSV"))
    assert text.splitlines()[1].endswith('"ada","mine/scripted","1234567","8901","0","0","0","0.39765175","0"')
    assert "owner" not in text
    await ui.at("/settings/usage")
    models = ui.page.get_by_role("region", name="By model").get_by_role("cell")
    await expect(models).to_have_text(["mine/scripted", "1,234,577", "8,906", "$0.397652+ 15 unpriced tokens"])
    await ui.fill({"Measure": "Cost"})
    await ui.sees("$0.40 in 30 days, plus unpriced tokens")
    await ui.look("admin-usage-mixed")
    await ui.fill({"By": "User"})
    await ui.look("admin-usage")
    assert len((await ui.downloaded(ui.click("Download CSV")))[1].splitlines()) == 3

    await site.user("vi", role="viewer")
    viewer = await browser.sign_in(site, "vi")
    for person, tab in ((ada, "providers"), (viewer, "providers"), (viewer, "usage")):
        await person.at(f"/settings/{tab}")
        await person.sees("This isn't among your settings")


async def test_deleting_says_first_what_depends_on_it_and_a_stale_credential_hides_no_model(stopped_site, browser):
    site = await with_a_provider(stopped_site)
    owner, ada = site.owner, await site.user("ada")
    await owner.ok("PATCH", "/api/settings", {"allowed_urls": [site.provider.url]})
    await ada.ok("POST", "/api/knowledge", {"name": "notes"})
    await ada.ok("POST", "/api/agents", {"name": "helper", "model": "mine/scripted"})
    await ada.ok("POST", "/api/agents", {"name": "lead", "agents": ["helper"], "tools": ["notes"]})
    await ada.ok("POST", "/api/triggers", {"agent": "helper", "name": "daily", "every": "1d"})
    await ada.ok("POST", "/api/channels", {"url": site.provider.url, "name": "pager", "events": ["approval", "failed"]})
    await ada.ok("POST", "/api/channels", {"url": f"{site.provider.url}/b", "name": "log", "events": ["failed"]})

    member = await (await browser.sign_in(site, "ada")).at("/agents/helper")
    await member.choose("Agent actions", "Delete")
    await expect(member.dialog.get_by_role("listitem")).to_have_text(
        ["The agent lead has it as a sub-agent.", "The trigger daily starts it, and its runs will fail."]
    )
    await member.look("admin-delete-agent")
    await member.at("/knowledge/notes")
    await member.choose("Base actions", "Delete")
    await member.sees("The agent lead searches it.")
    await member.at("/automations/channels")
    await member.click("Remove pager")
    await member.sees("No other channel of yours tells you when: a call waits for an approval.")

    kept = (await owner.ok("GET", "/api/settings"))["providers"]
    await owner.ok("PATCH", "/api/settings", {"providers": kept | {"moved": {"api_base": f"{site.provider.url}/old"}}})
    await ada.ok("PUT", "/api/credentials/provider/moved", {"values": {"api_key": "sk-adas"}})
    await owner.ok("PATCH", "/api/settings", {"providers": kept | {"moved": {"api_base": site.provider.url}}})
    await member.at("/settings/credentials")
    await member.sees("Out of date")
    await member.at("/agents/_new")
    await member.sees("No list came from moved.")
    await expect(member.page.locator("datalist option[value='mine/scripted']")).to_have_count(1)
    await owner.ok("PATCH", "/api/settings", {"providers": kept})

    ui = await (await browser.sign_in(site)).at("/settings/providers")
    browser.expects("422")
    site.play("OK", "OK")
    await ui.fill({"Default model": "mine/scriptde"})
    await ui.click("Save")
    await ui.sees("“Default model”: mine has no model called 'scriptde'. Did you mean 'mine/scripted'?")
    await ui.look("admin-default-refused")
    await ui.click("Discard changes")
    await ui.click("Remove mine")
    await ui.sees("mine/scripted is the default")
    await ui.sees("The agent helper uses mine/scripted.")
    await ui.look("admin-delete-provider")
    await ui.click("Remove")
    await expect(ui.field("Default model")).to_have_value("")


async def test_unsaved_edits_survive_another_page_and_errors_name_the_fields(stopped_site, browser):
    site = await with_a_provider(stopped_site)
    await site.owner.ok("POST", "/api/agents", {"name": "helper"})
    await site.owner.ok("POST", "/api/knowledge", {"name": "notes"})
    trigger = await site.owner.ok("POST", "/api/triggers", {"agent": "helper", "name": "daily", "every": "1d"})
    ui = await browser.sign_in(site)
    browser.expects("403|422")
    private = "an admin can add http://127.0.0.1:9 to the private addresses under Settings, Providers"
    forms = [
        ("/automations", "New trigger", {"Time zone": "Mars/Olympus"}, "Create", "“Time zone”: is not a time zone"),
        (f"/automations/{trigger['id']}", "Edit", {"Interval": "soon"}, "Save", "“Interval”: must be a number"),
        ("/automations/channels", "Add channel", {"Address": "http://127.0.0.1:9/s3cret"}, "Add", private),
        (
            "/automations/channels",
            "Add channel",
            {"Address": "ada@example.com"},
            "Add",
            "ask its operator to set up mail",
        ),
        ("/knowledge", "New base", {"Name": "No Good", "Description": "Long"}, "Create", "“Name” must be up to 40"),
        ("/knowledge/notes", "Add a source", {"Address": "http://127.0.0.1:9/a"}, "Add", "“Address”: 127.0.0.1 is"),
        ("/settings/providers", "Add provider", {"API key": "s3cret", "Address": "ftp://a/"}, "Connect", "“Address”: "),
        ("/settings/providers", "Edit mine", {"Address": "http://127.0.0.1:9/"}, "Connect", "“API key”: a stored"),
    ]

    async def visit(path):
        await ui.page.evaluate("(path) => history.pushState(null, '', path)", path)

    async def open_form(opener):
        await (ui.choose("Trigger actions", opener) if opener == "Edit" else ui.click(opener))

    for path, opener, typed, submit, error in forms:
        await visit("/approvals")
        await visit(path)
        await open_form(opener)
        await ui.fill(typed)
        await ui.page.go_back()
        await ui.sees("Nothing waits for you")
        await ui.page.go_forward()
        await open_form(opener)
        await ui.sees("Your unsaved changes are back")
        await ui.page.keyboard.press("Escape")  # which must not discard them
        for label, value in typed.items():
            await expect(ui.dialog.get_by_label(label, exact=True)).to_have_value(value)
        await ui.click(submit, ui.dialog)
        await expect(ui.dialog.get_by_role("alert")).to_contain_text(error)
        await expect(ui.dialog).not_to_contain_text("config.yaml")
        assert "s3cret" not in await ui.page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
        if opener == "Add provider":
            await ui.look("admin-restored")
        await ui.click("Cancel")
        await open_form(opener)
        await expect(ui.button(submit).last).to_be_visible()
        await expect(ui.dialog).not_to_contain_text("Your unsaved changes")
        await ui.click("Close")

    addresses = "Private addresses that toolkits may use"
    await ui.fill({addresses: "https://a.invalid\nhttps://*.invalid"})
    await ui.click("Usage")
    await ui.click("Providers")
    await ui.click("Save")
    await ui.sees(f"“{addresses}”, entry 2: ")

    await visit("/agents/helper")
    await ui.click("Add a rule")
    await ui.fill({"Tool or pattern": "shell("})
    await ui.page.go_back()
    await ui.page.go_forward()
    await ui.click("Save")
    await ui.sees("“Tool or pattern”: 'shell(' must be")
