import threading

from playwright.async_api import expect

from retinue.models.local.names import folder_of
from retinue.testing import ModelError
from tests.models.test_local_download import DEFAULT_REPO, hub  # noqa: F401


async def test_a_newcomer_follows_the_link_tries_the_demo_and_then_adds_a_provider(stopped_site, browser):
    site = await stopped_site.start(providers={})
    ui = await browser.sign_in(site)
    await ui.sees("Choose a model to begin with")
    await ui.look("setup")
    await ui.page.get_by_role("button", name="Try the demo").click()
    await ui.sees("This is a scripted demo")
    await ui.look("new-chat-demo")
    await ui.say("Hello", until="[Scripted demo, not a real model]")

    await ui.at("/setup")
    await ui.page.get_by_role("button", name="Add a provider").click()
    await ui.fill({"Provider": "Ollama"})
    await expect(ui.field("Address")).to_have_value("http://localhost:11434/v1")
    await ui.fill({"Address": site.provider.url, "API key": " 'sk-pasted-key' "})
    await ui.click("Connect")
    await expect(ui.field("Model")).to_have_value("scripted")
    site.play(ModelError("Wrong key sk-pasted-key", code="auth"), "OK", "A real answer")
    await ui.click("Test and save")
    await ui.sees("Wrong key ***")
    await ui.look("setup-provider")
    assert (await site.owner.ok("GET", "/api/settings"))["providers"] == {}
    await ui.click("Test and save")
    await ui.sees("Default agent · scripted")
    await ui.misses("scripted demo")
    await ui.say("Hello", until="A real answer")
    saved = await site.owner.ok("GET", "/api/settings")
    assert (saved["default_model"], saved["providers"]["ollama"]["api_key"]) == ("ollama/scripted", "***")


async def test_a_local_model_is_downloaded_from_the_short_list(stopped_site, browser, hub):  # noqa: F811
    site = await stopped_site.start(providers={})
    ui = await browser.sign_in(site)
    await ui.page.get_by_role("button", name="Run a local model").click()
    await ui.click("Download Qwen3 4B Instruct")
    await ui.sees(f"Hugging Face has no repository {DEFAULT_REPO}")

    may_send = threading.Event()
    hub.repo, hub.tamper = DEFAULT_REPO, lambda name, body: may_send.wait(60) and body
    await ui.click("Download Qwen3 4B Instruct")
    await expect(ui.page.get_by_role("progressbar")).to_be_visible()
    await ui.look("setup-local")
    may_send.set()
    await ui.sees("Default agent · qwen3-4b-instruct-2507-q4_k_m")
    assert [path.name for path in folder_of(DEFAULT_REPO).glob("*.gguf")] == ["Tiny-Q4_K_M.gguf"]


async def test_signing_in_and_out_keeps_the_address_and_forgets_the_drafts(site, browser):
    await site.user("ada", password="adas password")
    link = (await site.owner.ok("POST", "/api/users/ada/link"))["url"]
    await browser.follow(link)
    ui = await browser.open(link)
    await ui.sees("That link has been used")
    await ui.look("sign-in")

    await ui.at("/approvals")
    browser.expects("401.*/api/sign-in")
    await ui.fill({"Name": "Ada", "Password": "not hers"})
    await ui.click("Sign in")
    await expect(ui.page.get_by_role("alert")).to_contain_text("password")
    await ui.fill({"Password": "adas password"})
    await ui.page.keyboard.press("Enter")
    await ui.sees("Nothing waits for you")
    await ui.look("approvals-empty")

    await ui.click("New chat")
    await ui.message.fill("Private words")
    await ui.at("/settings")
    browser.expects("401")  # a poll may be on its way
    await ui.click("Sign out")
    await ui.sees("Sign in to Retinue")
    assert "Private" not in await ui.page.evaluate("JSON.stringify(localStorage)")


async def test_a_scanner_that_opens_a_link_in_a_browser_leaves_it_for_the_person(site, browser):
    await site.user("ada")
    link = (await site.owner.ok("POST", "/api/users/ada/link"))["url"]
    scanner = await browser.open(link)
    await scanner.sees("This link signs you in as ada")
    await scanner.look("sign-in-link")

    ui = await browser.follow(link)

    await expect(ui.message).to_be_visible()
    assert ("rtn_" in ui.page.url, await scanner.page.context.cookies()) == (False, [])
    browser.expects("401.*/api/sign-in/link")
    await scanner.click("Sign in")
    await scanner.sees("That link has been used")
