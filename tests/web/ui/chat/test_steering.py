"""Steering messages, handoffs and hooks, as the chat and the agent's editor show them."""

import re

import pytest
from playwright.async_api import expect

from retinue.testing import call, reply
from tests.server.harness import write
from tests.support import Latch, said
from tests.web.stage import HaltingModel
from tests.web.ui.chat.test_approvals import SHOP, ledger

HOOKS = """
from retinue import Blocked, hook

@hook("input")
def no_cards(text):
    if "4111" in text:
        raise Blocked("Leave card numbers out.")

@hook("before_tool")
def limit(arguments):
    if arguments["order"] == "B2":
        raise Blocked("That order is closed.")
    return arguments | {"cents": min(arguments["cents"], 100)}
"""


@pytest.fixture
def shop():
    write("tools/shop.py", SHOP)
    write("hooks/rules.py", HOOKS)

    def shop(front_matter=""):
        write("agents/default.agent.md", f"---\ntools: [shop]\n{front_matter}\n---\n")

    return shop


async def shows_in_order(ui, texts):
    await expect(ui.page.locator(".turn :is(.bubble, .prose, .handoff, .call > button > code)")).to_have_text(texts)


async def test_typing_during_a_task_steers_it_and_stays_in_its_place(site, ui, browser):
    model = site.script.model = HaltingModel([{"call": "absent", "with": {}}, "Short notes"], "Drafting")
    await site.user("ada")
    await ui.say("Write notes", until="Drafting")
    await ui.say("Keep it short", until="sees this at its next step")
    await ui.page.reload()
    await shows_in_order(ui, ["Write notes", "Drafting", "Keep it short"])
    await ui.look("steering-unread")
    await site.owner.ok("PUT", f"{ui.session}/shares", {"users": ["ada"]})
    ada = await (await browser.sign_in(site, "ada")).at(ui.session)
    await ada.sees("Keep it short")

    model.may_go_on.set()

    for tab in (ui, ada):
        for _ in ("live", "reloaded"):
            await shows_in_order(tab, ["Write notes", "Drafting", "absent", "Keep it short", "Short notes"])
            await tab.misses("sees this")
            await tab.page.reload()
    assert said(model.requests[1])[-1] == ("user", "Keep it short")
    _, text = await ui.downloaded(ui.choose("Chat actions", "Export as Markdown"))
    assert re.findall("absent|Keep it short|Short notes", text)[-3:] == ["absent", "Keep it short", "Short notes"]
    assert text.count("Keep it short") == 1


async def test_a_question_about_an_approval_is_answered_and_decides_nothing(shop, stopped_site, browser):
    shop()
    site, latch = await stopped_site.start(), Latch()
    site.play(call("refund", order="A1", cents=500), latch.step("It was charged twice."), "Refunded")
    ui = await browser.sign_in(site)
    card = ui.page.get_by_role("region", name="Approval of refund")
    await ui.say("Refund A1", until="A1")
    await expect(ui.message).to_have_attribute("placeholder", re.compile("decides nothing"))
    await ui.click("Deny…", card)
    await card.get_by_role("textbox").fill("half typed")

    await ui.say("Yes, but why?", until="Yes, but why?")
    latch.release.set()

    await ui.sees("It was charged twice.")
    await expect(card.get_by_role("textbox")).to_have_value("half typed")
    await ui.page.reload()
    await shows_in_order(ui, ["Refund A1", "Yes, but why?", "It was charged twice."])
    await expect(card).to_be_visible()
    await ui.look("side-answer")
    await ui.click("Approve", card)
    for _ in ("live", "reloaded"):
        await shows_in_order(ui, ["Refund A1", "refund", "Yes, but why?", "It was charged twice.", "Refunded"])
        await ui.page.reload()
    assert ledger() == ["A1 500"]


async def test_the_chat_says_who_has_the_conversation(shop, stopped_site, browser):
    shop("handoffs: [billing]")
    write("agents/billing.agent.md", "---\nhandoffs: [default]\n---\nYou bill.")
    site = await stopped_site.start()
    site.play(
        reply("One moment.", calls=[call("transfer_to_billing")]), "Paid", "Sure", call("transfer_to_default"), "Hi"
    )
    ui = await browser.sign_in(site)

    await ui.say("My invoice", until="Paid")
    await ui.say("Certain?", until="Sure")

    shown = ["My invoice", "One moment.", "transfer_to_billing", "Handed over to billing", "Paid", "Certain?", "Sure"]
    for _ in ("live", "reloaded"):
        await shows_in_order(ui, shown)
        await ui.sees("billing has this conversation")
        await ui.page.reload()
    await shows_in_order(ui, shown)
    await expect(ui.button("Steps")).to_have_count(0)
    await ui.look("handoff")
    assert "*Handed over to billing.*" in (await ui.downloaded(ui.choose("Chat actions", "Export as Markdown")))[1]
    await ui.say("Something else", until="Handed over to default")
    await ui.misses("has this conversation")


async def test_what_hooks_change_and_block_is_shown(shop, stopped_site, browser):
    shop("hooks: [rules]")
    site = await stopped_site.start()
    site.play(call("refund", order="B2", cents=5), call("refund", order="A1", cents=900), "Done")
    ui = await browser.sign_in(site)
    browser.expects("status of 403")
    card = ui.page.get_by_role("region", name="Approval of refund")

    await ui.say("Refund both", until="A1")
    await ui.click("A hook changed the arguments", card)
    await ui.sees("900", card)
    await ui.main.get_by_role("button", name=re.compile("refund.*Blocked")).click()
    await ui.sees("That order is closed.")
    await ui.message.fill("To 4111")
    await ui.message.press("Enter")
    await ui.sees("Blocked: Leave card numbers out. Your message is still here.")
    await expect(ui.message).to_have_value("To 4111")
    await ui.look("hooks")
    await ui.click("Approve", card)
    await ui.sees("Done", ui.page.locator(".prose"))

    await ui.page.reload()
    await ui.click("2 tool calls")
    await ui.sees("Changed by a hook")
    await ui.look("hooks-done")
    assert ledger() == ["A1 100"]


async def test_the_editor_offers_handoffs_and_the_date_and_keeps_what_it_is_not_asked_to_change(site, ui):
    inline = {"name": "legal", "instructions": "You advise."}
    await site.owner.ok("POST", "/api/agents", {"name": "billing"})
    await site.owner.ok("POST", "/api/agents", {"name": "triage", "handoffs": [inline]})
    await ui.at("/agents/triage")
    handoffs = ui.page.get_by_role("group", name="Handoffs")

    await handoffs.get_by_label("legal").uncheck()
    await handoffs.get_by_label("legal").check()
    await handoffs.get_by_label("billing").check()
    await ui.click("Parameters and other settings")
    await ui.fill({"Tell it today's date": False})
    await handoffs.scroll_into_view_if_needed()
    await ui.look("agent-handoffs")
    await ui.click("Save")

    await ui.sees("Saved as version 2.")
    saved = (await site.owner.ok("GET", "/api/agents/triage"))["definition"]
    assert saved == {"name": "triage", "handoffs": [inline, "billing"], "knows_date": False}


async def test_a_copy_says_that_it_loses_the_hooks(shop, site, ui):
    write("agents/guarded.agent.md", "---\nhooks: [rules]\n---\nBe careful.")
    await ui.at("/agents/guarded")
    await ui.sees("rules")
    await ui.click("Make a copy")
    await ui.sees("This copy runs without the hooks rules.")
    await ui.click("Create agent")
    await ui.sees("Saved as version 1.")
