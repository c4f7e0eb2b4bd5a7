"""Company sign-in, sharing an agent and the audit log, set up in the browser on a server with nothing in it."""

import pytest
from playwright.async_api import expect

from retinue.service.auth.audit import COMMAND_LINE, Change
from retinue.testing import call
from tests.oidc.company import SECRET, company_for
from tests.server.harness import write
from tests.service.test_agent_sharing import TOOLS


@pytest.fixture
async def site(stopped_site):
    write("tools/shop.py", TOOLS)
    return await stopped_site.start(providers={})


async def through_company(browser, site, account, page="/"):
    tab = await browser.open(site.url + page)
    tab.base = site.url
    await tab.click("Continue with Acme")
    await tab.fill({"Account": account})
    await tab.click("Log in")
    return tab


@pytest.mark.timeout(300)
async def test_an_admin_sets_company_sign_in_up_shares_an_agent_and_reads_what_happened(site, browser, tmp_path):
    owner = await browser.sign_in(site)
    site.play("OK")
    await owner.page.get_by_role("button", name="Add a provider").click()
    await owner.fill({"Provider": "Ollama", "Address": site.provider.url})
    await owner.click("Connect")
    await owner.click("Test and save")
    await owner.sees("Default agent · scripted")

    async with company_for(site.url) as company:
        for name, group in (("ivy", "it"), ("ada", "support"), ("vic", "board"), ("sam", "sales")):
            await company.hire(name, group)
        await owner.at("/settings/sign-in")
        await owner.fill({"OpenID Connect": True})
        await expect(owner.field("Redirect address to copy")).to_have_value(f"{site.url}/sign-in/callback")
        await owner.sees("The owner has no password")
        await owner.fill({"Issuer": company.issuer, "Client ID": "retinue", "Client secret": "wrong"})
        await owner.fill({"Name on the button": "Acme", "Allowed domains": "acme.example"})
        await owner.click("Test and save")
        await owner.sees("Nobody could get in")
        for group, role in (("it", "Admin"), ("board", "Viewer"), ("support", "Member")):
            await owner.click("Add group")
            await owner.fill({"Group": group, "Role": role})
        await owner.click("Tools: none")
        await owner.fill({"time": True})
        await owner.click("Test and save")
        await owner.sees("doesn't accept this client ID and secret")
        await owner.look("sign-in-groups")
        await owner.fill({"Client secret": SECRET})
        await owner.field("Client secret").press("Enter")
        await owner.sees("Saved.")
        await expect(owner.field("Client secret")).to_have_value("***")
        await owner.look("sign-in-settings")
        await owner.click("Account")
        await owner.fill({"New password": "the owners password"})
        await owner.click("Set password")
        await owner.sees("Your password is set")

        sam = await through_company(browser, site, "sam")
        await sam.sees("none of the groups that may sign in")
        await sam.look("sign-in-refused")

        ivy = await through_company(browser, site, "ivy", "/agents/_new")
        await ivy.fill({"Name": "cashier", "Prompt": "You pay.", "shop": True})
        await ivy.click("Create agent")
        await ivy.sees("It is private until it is shared, since shop may write or hold credentials.")
        await ivy.look("agent-private")

        ada = await through_company(browser, site, "ada", "/agents")
        await ada.sees("No agents yet")
        await ivy.tab_to(ivy.button("Share"))
        await ivy.page.keyboard.press("Enter")
        await expect(ivy.dialog).to_be_visible()
        await ivy.page.keyboard.press("ArrowDown")
        await ivy.tab_to(ivy.field("support"))
        await ivy.page.keyboard.press("Space")
        await ivy.look("agent-sharing")
        await ivy.page.keyboard.press("Enter")
        await ivy.sees("Only ivy@acme.example, the group support, and the admins can use it.")

        await ada.page.reload()
        await ada.sees("Shared")
        await ada.look("agents-shared")
        await ada.click("Chat with cashier")
        site.play(call("pay"), "Paid it")
        await ada.say("Pay the bill")
        await ada.click("Approve")
        await ada.sees("Paid it")
        assert (tmp_path / "paid").exists()

        vic = await through_company(browser, site, "vic", "/settings/audit")
        await vic.sees("This isn't among your settings")
        await vic.click("Account")
        await vic.sees("vic@acme.example · Groups: board")
        await vic.look("account-company")
        browser.expects("403")
        await vic.at("/agents/cashier")
        await vic.sees("not shared with vic@acme.example")
        await vic.at("/settings")
        await vic.click("Sign out")
        await vic.click("Sign out of the company")
        await vic.click("Continue with Acme")
        await expect(vic.field("Account")).to_be_visible()

        await ivy.click("Share")
        await ivy.field("Only ivy@acme.example and the admins").check()
        await ivy.click("Save", ivy.dialog)
        await expect(ivy.dialog).to_have_count(0)
        await ada.message.fill("Once more")
        await ada.click("Send")
        await ada.sees("not shared with ada@acme.example")
        await ada.at("/")
        await ada.sees("The agent cashier is no longer shared with you.")
        await ada.click("Use the default")

        await company.remove("ada")
        await site.services.company.recheck()
        browser.expects("401")
        await ada.page.reload()
        await expect(ada.button("Continue with Acme")).to_be_visible()
        await ivy.at("/settings/users")
        await ivy.sees("Locked out")
        await ivy.look("users-company")
        await ivy.click("Edit vic@acme.example")
        await ivy.fill({"Role": "Member: chats, and makes agents", "shop": True})
        await ivy.look("user-company")
        await ivy.click("Save")
        await ivy.sees("Company account · Member · shop · Groups: board")

        await ivy.click("Audit log")
        await ivy.sees("Lock out ada@acme.example")
        await ivy.look("audit")
        await ivy.fill({"What": "Decided calls"})
        entries = ivy.page.get_by_role("list", name="Entries").get_by_role("listitem")
        await expect(entries).to_contain_text(["ada@acme.example · Approve call pay"])
        await expect(entries).to_have_count(1)
        name, text = await ivy.downloaded(ivy.click("Export CSV"))
        assert (name, len(text.splitlines())) == ("audit.csv", 2) and "approve_call" in text
        await ivy.fill({"What": "Everything", "Outcome": "Refused"})
        await expect(entries).to_contain_text(["Not signed in · Sign in sam@acme.example"])
        await site.services.audit.write(Change(COMMAND_LINE, "users", "change_user", "vic", {}), "unknown")
        await ivy.fill({"Outcome": "Unknown"})
        await expect(entries).to_contain_text(["Outcome unknown"])
        await ivy.look("audit-unknown")

        await site.user("sam")
        await company.hire("sam", "support")
        sam = await (await browser.sign_in(site, "sam")).at("/settings")
        await sam.look("account-connect")
        await sam.click("Connect")
        await sam.fill({"Account": "sam"})
        await sam.click("Log in")
        await sam.sees("sam@acme.example · Groups: support")
        await ivy.click("Users")
        await ivy.click("Edit sam")
        await ivy.click("Disconnect")
        await ivy.sees("The provider no longer decides their access.")
        await ivy.click("Disconnect")
        await expect(ivy.button("Sign-in link for sam")).to_be_visible()

        await company.set(isDown=True)
        browser.expects("502")
        await ada.click("Continue with Acme")
        await ada.sees("sign-in can't be reached")
        await ada.click("Sign in with a password")
        await ada.look("sign-in-down")
        await ada.fill({"Name": "owner", "Password": "the owners password"})
        await ada.click("Sign in")
        await expect(ada.link("Agents")).to_be_visible()


async def test_a_proxy_is_trusted_from_the_form_and_a_forgotten_password_is_replaced(site, browser):
    owner = await (await browser.sign_in(site)).at("/settings/sign-in")
    await owner.fill({"A proxy names the user": True})
    await owner.sees("reach the server from 127.0.0.1")
    await owner.fill({"The proxy's addresses": "127.0.0.1", "Everyone else": "Viewer"})
    browser.expects("422")
    await owner.click("Save")
    await owner.sees("The proxy: needs a secret")
    await owner.fill({"The proxy's secret": "what-only-the-proxy-knows"})
    await owner.click("Save")
    await owner.sees("Saved.")
    await owner.look("sign-in-proxy")
    headers = {"X-Forwarded-User": "vic", "X-Retinue-Proxy-Secret": "what-only-the-proxy-knows"}
    vic = await browser.open(f"{site.url}/settings", extra_http_headers=headers)
    await expect(vic.page.get_by_role("region", name="vic")).to_contain_text("Viewer")

    spec = {"openapi": "3.0.0", "paths": {"/a": {"get": {"operationId": "a"}}}}
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [site.provider.url]})
    toolkit = {"type": "openapi", "spec": spec, "url": site.provider.url}
    await site.owner.ok("POST", "/api/saved-toolkits", {"name": "stock", "toolkit": toolkit})
    await site.user("ada", password="the forgotten one")
    await owner.click("Users")
    await owner.click("Edit ada")
    await owner.click("Grant by pattern")
    await owner.fill({"time": True, "stock": True, "Groups": "support"})
    await owner.field("Patterns").press_sequentially("jira__get_*")
    await owner.click("Save")
    await owner.sees("Member · time, stock, jira__get_* · Groups: support")
    await owner.click("Sign-in link for ada")
    ada = await browser.open(await owner.field("Link").input_value())
    await ada.fill({"New password": "one to remember"})
    await ada.look("sign-in-link")
    async with ada.page.expect_navigation():
        await ada.click("Sign in")
    await ada.at("/settings")
    await ada.click("Sign out")
    await ada.fill({"Name": "ada", "Password": "one to remember"})
    await ada.click("Sign in")
    await expect(ada.link("Agents")).to_be_visible()

    await site.owner.ok("PATCH", "/api/settings/sign-in", {"groups": [{"group": "shop", "tools": ["stock__a"]}]})
    proxy = (await site.owner.ok("GET", "/api/settings/sign-in"))["settings"]["proxy"]
    await site.owner.ok("PATCH", "/api/settings/sign-in", {"proxy": proxy | {"groups_header": "X-Groups"}})
    await site.nobody.ok("GET", "/api/me", headers=headers | {"X-Forwarded-User": "sam", "X-Groups": "shop"})
    await owner.at("/toolkits/stock")
    await owner.sees("Through a group, under Settings, Sign-in")
