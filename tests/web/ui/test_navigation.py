import pytest
from playwright.async_api import expect

from tests.web.ui.browser import PHONE

USUAL = ["New chat", "Approvals", "Agents", "Toolkits"]


def links_of(tab):
    return tab.page.get_by_role("navigation", name="Main").get_by_role("link")


@pytest.mark.parametrize("browser", ["whole chromium"], indirect=True)
async def test_sections_that_hold_nothing_are_under_more_and_a_phone_can_install_it(stopped_site, browser):
    site = await stopped_site.start(providers={})
    ui = await browser.sign_in(site)
    links = links_of(ui)
    await expect(links).to_have_text([*USUAL, "Settings owner"])
    await ui.look("navigation")
    await ui.click("More")
    await ui.click("Knowledge")
    await ui.click("New base")
    await ui.fill({"Name": "handbook"})
    await ui.page.keyboard.press("Enter")
    await ui.click("More")
    await expect(links).to_have_text([*USUAL, "Knowledge", "Settings owner"])
    await ui.at("/alerts")
    await expect(links.filter(has_text="Alerts")).to_have_attribute("aria-current", "page")

    ada = await site.user("ada")
    await site.user("vic", role="viewer")
    await ada.ok("POST", "/api/triggers", {"agent": "default", "name": "daily", "every": "1d"})
    for name, own in (("vic", []), ("ada", ["Automations"])):
        phone = await browser.sign_in(site, name, viewport=PHONE)
        await phone.click("Menu")
        await expect(links_of(phone)).to_have_text([*USUAL[:2], *own, *USUAL[2:], f"Settings {name}"])
        await phone.click("Agents", phone.dialog)
        await expect(phone.dialog).to_have_count(0)

    await phone.at("/settings/usage")
    devtools = await phone.page.context.new_cdp_session(phone.page)
    found = await devtools.send("Page.getAppManifest")
    manifest = found["manifest"]
    assert (found["errors"], manifest["startUrl"], manifest["display"]) == ([], f"{site.url}/", "kStandalone")
    for url in [*(icon["url"] for icon in manifest["icons"]), f"{site.url}/assets/icon-180.png"]:
        assert (await site.nobody.get(url.removeprefix(site.url))).content.startswith(b"\x89PNG")
    errors = (await devtools.send("Page.getInstallabilityErrors"))["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
