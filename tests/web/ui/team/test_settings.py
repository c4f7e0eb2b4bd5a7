from playwright.async_api import expect

from retinue.core.usage import Usage
from retinue.testing import reply


async def test_an_admin_adds_a_user_who_sets_a_password_credentials_and_a_token_and_meets_a_cap(stopped_site, browser):
    site = await stopped_site.start(prices={"lab/*": {"input": 1, "output": 1}})
    ui = await (await browser.sign_in(site)).at("/settings/users")
    await ui.click("Add user")
    await ui.fill({"Name": "ada", "time": True, "Monthly cap in US dollars": "1.5"})
    await ui.look("settings-user")
    await ui.click("Add")
    ada = await browser.follow(await ui.field("Link").input_value())
    await ui.click("Close")
    await ui.sees("Member · $1.50 a month · time")
    await ui.look("settings-users")

    await ada.at("/settings")
    tabs = ada.page.get_by_role("navigation", name="Settings").get_by_role("link")
    await expect(tabs).to_have_text(["Account", "Memory", "Credentials", "Tokens", "Usage"])
    await ada.look("settings")
    await ada.fill({"New password": "adas long password", "Theme": "Dark"})
    await ada.click("Set password")
    await ada.sees("Your password is set")
    await ada.page.emulate_media(color_scheme="light")
    await ada.page.reload()
    await expect(ada.page.locator("html")).to_have_css("background-color", "rgb(23, 25, 24)")
    await ada.fill({"Theme": "As the system"})

    await ada.click("Credentials")
    await ada.click("Add")
    await ada.fill({"For": "Provider: lab", "API key": "adas-own-key"})
    await ada.click("Store")
    await ada.sees("Provider · 127.0.0.1")
    await ada.look("settings-credentials")

    await ada.click("Tokens")
    await ada.click("New token")
    await ada.fill({"What it is for": "CI", "Send messages": False})
    await ada.click("Make token")
    program = await site.client(await ada.field("Token").input_value())
    await ada.click("Close")
    await ada.look("settings-tokens")
    assert (await program.ok("GET", "/api/me"))["scopes"] == ["read"]
    await ada.click("Revoke CI")
    await ada.click("Revoke")
    await ada.sees("No tokens")
    await program.refused(401, "GET", "/api/me")

    site.play(reply("Costly", usage=Usage(2_000_000, 0)), reply("Cheap", usage=Usage(500_000, 0)))
    await ada.click("New chat")
    await ada.say("One", until="Costly")
    browser.expects("402")
    await ada.message.fill("Two")
    await ada.click("Send")
    await ada.sees("the cap is $1.5")
    await site.owner.run(await site.owner.session())

    await ui.click("Usage")
    await ui.sees("2.5M tokens in 30 days")
    await ui.fill({"Measure": "Cost", "By": "User"})
    await expect(ui.page.get_by_role("region", name="By user").get_by_role("row")).to_have_text(
        ["UserTokens inTokens outCost", "ada2,000,0000$2.00", "owner500,0000$0.50", "Total2,500,0000$2.50"]
    )
    heights = await ui.page.locator(".bars > :last-child > div").evaluate_all(
        "(all) => all.map((bar) => bar.offsetHeight)"
    )
    assert heights[0] > 100 and abs(heights[0] - 4 * heights[1]) <= 3
    await ui.look("settings-usage")


async def test_an_admin_adds_changes_and_removes_a_provider(site, ui):
    site.play("OK", "OK")
    await ui.at("/settings/providers")
    await ui.click("Add provider")
    await ui.fill({"Provider": "Another endpoint", "Name": "lab", "Address": site.provider.url, "API key": "a-new-key"})
    await ui.click("Connect")
    await ui.sees("There already is a provider called lab")
    await ui.fill({"Name": "second"})
    await ui.click("Connect")
    await ui.fill({"Make it the default model": True})
    await ui.click("Test and save")
    await expect(ui.dialog).to_have_count(0)
    await expect(ui.field("Default model")).to_have_value("second/scripted")
    await ui.look("settings-providers")

    await ui.click("Edit second")
    await ui.click("Connect")  # with the stored key
    await ui.click("Test and save")
    await expect(ui.dialog).to_have_count(0)
    await ui.fill({"Private addresses that toolkits may use": "http://127.0.0.1:9/jira"})
    await ui.click("Save")
    await ui.sees("Saved.")
    await ui.click("Remove second")
    await ui.click("Remove")
    await expect(ui.button("Edit second")).to_have_count(0)
    assert (await site.owner.ok("GET", "/api/settings"))["allowed_urls"] == ["http://127.0.0.1:9/jira"]
    site.play("From the first provider again")
    assert (await site.owner.run(await site.owner.session()))["status"] == "done"


async def test_a_user_reads_edits_and_deletes_their_notes(site, ui):
    await site.owner.ok("POST", "/api/memory", {"text": "Is a vegetarian, and <b>never</b> eats fish."})
    await site.owner.ok("POST", "/api/memory", {"text": f"Keeps the plan at https://wiki.example/{'long' * 30}"})
    await site.owner.ok("POST", "/api/memory", {"text": "Prefers email.", "end_user": "customer-42"})
    await ui.at("/settings/memory")
    await ui.sees("Is a vegetarian, and <b>never</b> eats fish.")
    await ui.click("Add note")
    await ui.fill({"Note": "Lives in Oslo."})
    await ui.click("Save")
    await ui.click("Edit Lives in Oslo.")
    await ui.fill({"Note": "Lives in Bergen."})
    await ui.look("settings-note")
    await ui.click("Save")
    await ui.fill({"Include end users": True})
    await ui.sees("About customer-42")
    await ui.look("settings-memory")

    await ui.click("Delete Lives in Bergen.")
    await ui.click("Delete")
    await expect(ui.page.get_by_text("Lives in Bergen.")).to_have_count(0)
    await ui.fill({"Include end users": False})
    await ui.click("Delete all")
    await ui.click("Delete")
    await ui.sees("No notes")
    assert [note["text"] for note in await site.owner.items("/api/memory", end_user="*")] == ["Prefers email."]
