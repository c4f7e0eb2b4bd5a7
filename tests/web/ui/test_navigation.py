import pytest
from playwright.async_api import expect


async def test_sections_that_hold_nothing_are_under_more_until_they_are_used(site, ui):
    links = ui.page.get_by_role("navigation", name="Main").get_by_role("link")
    await expect(links).to_have_text(["New chat", "Approvals", "Agents", "Toolkits", "Settings owner"])
    await ui.look("navigation")
    await ui.click("More")
    await ui.click("Knowledge")
    await ui.click("New base")
    await ui.fill({"Name": "handbook"})
    await ui.page.keyboard.press("Enter")
    await ui.click("More")
    await expect(links).to_have_text(["New chat", "Approvals", "Agents", "Toolkits", "Knowledge", "Settings owner"])
    await ui.at("/alerts")
    await expect(links.filter(has_text="Alerts")).to_have_attribute("aria-current", "page")


@pytest.mark.parametrize("browser", ["whole chromium"], indirect=True)
async def test_it_can_be_installed_as_an_app(site, ui):
    await ui.at("/settings/usage")
    browser = await ui.page.context.new_cdp_session(ui.page)
    found = await browser.send("Page.getAppManifest")
    manifest = found["manifest"]
    assert (found["errors"], manifest["startUrl"], manifest["display"]) == ([], f"{site.url}/", "kStandalone")
    for url in [*(icon["url"] for icon in manifest["icons"]), f"{site.url}/assets/icon-180.png"]:
        assert (await site.nobody.get(url.removeprefix(site.url))).content.startswith(b"\x89PNG")
    errors = (await browser.send("Page.getInstallabilityErrors"))["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
