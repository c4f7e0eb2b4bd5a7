import re
import signal
from pathlib import Path

from playwright.async_api import expect

from retinue.testing import call
from tests.server.harness import write
from tests.web.ui.browser import PHONE

SHOP = '''
from pathlib import Path

from retinue import tool


@tool(approval=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    with Path("ledger").open("a") as ledger:
        print(order, cents, file=ledger)
    return f"Refunded {cents}"
'''


def ledger():
    return Path("ledger").read_text().splitlines()


async def test_calls_are_approved_edited_and_denied_in_the_chat_from_the_keyboard_alone(stopped_site, browser):
    write("tools/shop.py", SHOP)
    write("agents/default.agent.md", "---\ntools: [shop]\n---\n")
    site = await stopped_site.start()
    refunds = [call("refund", order=f"A{number}", cents=500) for number in range(5)]
    model = site.play(*refunds, "All done")
    ui = await browser.sign_in(site)
    keyboard, card = ui.page.keyboard, ui.page.get_by_role("region", name="Approval of refund")

    async def press(name):
        await ui.tab_to(card.get_by_role("button", name=name, exact=True))
        await keyboard.press("Enter")

    await expect(ui.message).to_be_focused()
    await keyboard.type("Refund them\n")
    await ui.sees("A0", card)
    await expect(ui.page).to_have_title("(1) Refund them · Retinue")
    await press("Approve")
    await ui.sees("A1", card)
    await expect(ui.message).to_be_focused()
    await press("Deny…")
    await keyboard.press("Escape")
    await expect(card).to_be_focused()
    await press("Edit")
    await keyboard.press("Tab")
    await keyboard.press("ControlOrMeta+a")
    await keyboard.press("Delete")
    await press("Approve with changes")
    await expect(ui.field("cents")).to_be_focused()  # left out, it would get the tool's default
    await keyboard.type("25x")
    await press("Approve with changes")
    await expect(ui.field("cents")).to_be_focused()  # it isn't JSON, so nothing was sent
    await keyboard.press("Backspace")
    await ui.look("approval-edit")
    await ui.page.get_by_role("link", name="Agents", exact=True).click()
    await expect(card).to_have_count(0)
    await ui.page.go_back()
    await expect(ui.field("cents")).to_have_value("25")
    await press("Approve with changes")
    await ui.sees("A2", card)
    await press("Deny…")
    await keyboard.type("Already refunded\n")
    await ui.sees("A3", card)
    await ui.tab_to(card.get_by_role("checkbox"))
    await keyboard.press("Space")
    await press("Approve")
    await ui.sees("All done")
    assert ledger() == ["A0 500", "A1 25", "A3 500", "A4 500"]
    assert "Already refunded" in model.requests[3].messages[-1].results[0].content
    await expect(ui.main.get_by_text("Denied", exact=True)).to_have_count(1)


async def test_an_approver_decides_from_the_inbox_on_a_phone_and_sees_a_diff_that_changed(stopped_site, browser):
    write("site/robots.txt", "User-agent: *\nDisallow: /\n")
    write("tools/site.yaml", "type: files\ndirs: [site]")
    write("agents/default.agent.md", "---\ntools: [site]\napprovers: [bo]\n---\n")
    site = await stopped_site.start()
    await site.user("bo")
    site.play(call("filesystem_write_file", path="robots.txt", content="User-agent: *\nAllow: /\n"), "Opened up")
    owner = await browser.sign_in(site)
    await owner.say("Let crawlers in", until="Waiting for bo to decide.")
    await expect(owner.page.get_by_role("img", name="Waiting")).to_be_visible()
    await expect(owner.button("Approve")).to_have_count(0)

    bo = await browser.sign_in(site, "bo", viewport=PHONE, has_touch=True, is_mobile=True)
    await bo.click("Menu, 1 waiting for approval")
    await bo.click("Approvals 1")
    await bo.sees("-Disallow: /")
    await bo.look("approvals")
    write("site/robots.txt", "User-agent: *\nDisallow: /private\n")
    browser.expects("400.*/preview")
    browser.expects("409.*/calls/")
    await bo.page.route("**/preview", lambda route: route.fulfill(status=400), times=1)
    await bo.click("Approve")
    await bo.sees("HTTP 400")
    await bo.click("Approve")
    await bo.sees("has changed since it was shown")
    await bo.sees("-Disallow: /private")
    await bo.click("Approve")
    await bo.sees("Nothing waits for you")
    await owner.sees("Opened up")
    await owner.page.locator(".call > button").click()
    await owner.sees("Approved by bo")
    assert Path("site/robots.txt").read_text() == "User-agent: *\nAllow: /\n"


async def test_edited_arguments_are_previewed_before_they_are_approved(stopped_site, browser):
    write("site/a.txt", "mine\n")
    write("site/b.txt", "theirs\n")
    write("tools/site.yaml", "type: files\ndirs: [site]")
    write("agents/default.agent.md", "---\ntools: [site]\n---\n")
    site = await stopped_site.start()
    site.play(call("filesystem_write_file", path="a.txt", content="new\n"), "Written")
    ui = await browser.sign_in(site)
    await ui.say("Write", until="-mine")
    await ui.click("Edit")
    await ui.field("path").fill("b.txt")
    await ui.click("Preview changes")
    await ui.sees("-theirs")
    await ui.look("approval-edit-preview")
    write("site/b.txt", "theirs, revised\n")
    browser.expects("409.*/calls/")
    await ui.click("Approve with changes")
    await ui.sees("-theirs, revised")
    await ui.click("Approve with changes")
    await ui.sees("Written")
    assert [Path("site", name).read_text() for name in ("a.txt", "b.txt")] == ["mine\n", "new\n"]


async def test_edits_outlast_a_trip_to_another_page_and_none_is_hidden(stopped_site, browser):
    write("tools/shop.py", SHOP)
    write("agents/default.agent.md", "---\ntools: [shop]\n---\n")
    site = await stopped_site.start()
    site.play(call("refund", order="A17", cents=500), "Left alone")
    ui = await browser.sign_in(site)
    await ui.say("Refund")
    await ui.click("Edit", ui.page.get_by_label("Approval of refund"))
    await ui.click("Edit as JSON, to add or remove one")
    await ui.fill({"Arguments": '{"order": "A17", "cents": 500, "to": "elsewhere"}'})
    await ui.leave_and_return()
    await expect(ui.field("Arguments")).to_have_value(re.compile('"to": "elsewhere"'))
    await ui.click("Cancel")
    await ui.click("Deny…")
    await ui.click("Deny")
    await ui.sees("Left alone")

    await ui.click("Edit")
    await ui.fill({"Edit message": "Refund half"})
    await ui.leave_and_return()
    await expect(ui.field("Edit message")).to_have_value("Refund half")


async def test_an_allowed_command_is_listed_and_taken_back(stopped_site, browser):
    write("site/a.txt", "")
    write("tools/site.yaml", "type: files\ndirs: [site]")
    write("agents/default.agent.md", "---\ntools: [site]\n---\n")
    site = await stopped_site.start()
    listing = call("terminal_run_command", command="ls")
    site.play(listing, listing, "Listed twice", listing, "Listed again")
    ui = await browser.sign_in(site)
    await ui.say("List", until="Allow this command for the rest of the chat")
    await ui.page.get_by_role("checkbox").check()
    await ui.click("Approve")
    await ui.sees("Listed twice")
    await ui.choose("Chat actions", "Allowed tools")
    dialog = ui.page.get_by_role("dialog")
    await ui.sees("for this command only", dialog)
    await ui.look("allowed-tools")
    await ui.click("Take back")
    await ui.sees("Nothing has been allowed", dialog)
    await ui.page.keyboard.press("Escape")
    await ui.say("Again", until="Allow this command for the rest of the chat")
    [waiting] = await site.owner.items(f"{ui.session}/calls")
    await site.owner.ok("POST", f"{ui.session}/calls/{waiting['call_id']}", {"approve": True, "always": "ls *"})
    await ui.choose("Chat actions", "Allowed tools")
    await ui.sees("for every command that fits this", dialog)
    await ui.sees("ls *", dialog)


async def test_a_double_click_does_not_approve_the_call_that_comes_next(stopped_site, browser):
    write("tools/shop.py", SHOP)
    site = await stopped_site.start()
    site.play([call("refund", order=order, cents=1) for order in ("A1", "B2")], "Done")
    await site.owner.run(await site.owner.session({"tools": ["shop"]}))
    ui = await (await browser.sign_in(site)).at("/approvals")
    await ui.button("Approve").first.click()
    await ui.misses("A1")
    await ui.page.mouse.down(click_count=2)
    await ui.page.mouse.up(click_count=2)
    await ui.click("Deny…")
    await ui.click("Deny")
    await ui.sees("Nothing waits for you")
    assert ledger() == ["A1 1"]


async def test_a_call_that_a_crash_cut_off_stands_out_and_its_repeat_asks(killable):
    server, ui = killable
    write("agents/default.agent.md", "---\ntools: [bank]\n---\n")
    server.play(call("pay", why="Invoice 17"), call("pay", why="Invoice 17"), "I left it.")
    server.bank.is_open.clear()
    await ui.say("Pay invoice 17", until="Running")
    await server.bank.was_reached.wait()
    await server.end(signal.SIGKILL)
    await server.start()
    await ui.sees("Outcome unknown")
    await ui.sees("Check the system that pay acts on")
    await ui.sees("This may repeat an action.")
    await expect(ui.page.get_by_role("checkbox")).to_have_count(0)
    await ui.look("outcome-unknown")
    await ui.click("Deny…")
    await ui.click("Deny")
    await ui.sees("I left it.")
    await ui.page.reload()
    await ui.sees("1 with unknown outcome")
    assert server.bank.effects == ["pay"]
