"""The links that lead to one call, and what its approver can do in its chat."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.automations.support import decide, each_session, runs, the_trigger, write_agent
from tests.server.harness import write
from tests.web.ui.browser import PHONE

LONG = "A line.\n\n" * 60
NOTES = """
from retinue import workflow

def note(number: int) -> str:
    return f"Noted {number}"

@workflow(tools=[note])
async def notes(flow, text: str) -> str:
    for number in range(50):
        await flow.call(note, number=number)
    return "Done"
"""


@pytest.fixture
async def site(stopped_site):
    write_agent(approvers=["ada"])
    await stopped_site.start()
    each_session(stopped_site, call("pay", to="ada"), "Paid")
    await stopped_site.user("bob")
    stopped_site.ada = await stopped_site.user("ada")
    return stopped_site


async def waiting_call(site, agent="clerk"):
    session = await site.owner.session(agent)
    return session, (await site.owner.run(session))["waiting"][0]["call_id"]


async def test_a_link_opens_at_its_call_and_then_says_what_became_of_it(site, browser):
    (stopped, first), (_, second), (_, third) = [await waiting_call(site) for _ in range(3)]
    ui = await (await browser.sign_in(site, "ada", viewport=PHONE)).at(f"/approvals?call={third}")
    await ui.sees("See 2 more waiting")
    await expect(ui.button("Approve")).to_be_in_viewport()
    await ui.look("linked-call")
    await ui.click("Deny…")
    await ui.fill({"Reason": "<b>Too much</b>"})
    await ui.click("Deny")
    await ui.sees("Denied by ada: <b>Too much</b>")
    await ui.look("linked-call-denied")

    await ui.at(f"/approvals?call={first}")
    await expect(ui.button("Approve")).to_be_visible()
    await site.owner.ok("POST", f"{stopped}/stop")
    await ui.sees("Its task was stopped before anyone decided.")
    await decide(site.ada)
    await ui.at(f"/approvals?call={second}")
    await ui.sees("Approved by ada. It has run.")

    browser.expects("status of 404")
    stranger = await (await browser.sign_in(site, "bob")).at(f"/approvals?call={second}")
    await stranger.sees("It is not for bob to decide")
    await stranger.look("linked-call-missing")


async def test_a_link_says_that_its_call_has_expired(site, browser):
    write_agent(approval_timeout=0.05)
    session = await site.owner.session("clerk")
    async with site.owner.events(f"{session}/messages", {"content": "Pay"}) as events:
        [call_id] = [event["call_id"] async for event in events if event["type"] == "tool.waiting"]
    ui = await (await browser.sign_in(site)).at(f"/approvals?call={call_id}")
    await ui.sees(re.compile("This expired on .* Nobody decided in time."))
    await ui.look("linked-call-expired")


async def test_an_approver_reads_and_decides_in_the_chat_and_is_offered_nothing_else(site, browser):
    site.play("A private answer", call("pay", to="ada"), "Paid")
    session = await site.owner.session("clerk")
    for message in ("A private message", "Pay Ada"):
        await site.owner.run(session, message)
    ui = await (await browser.sign_in(site, "ada")).at("/approvals")
    await ui.click("Pay Ada")
    await ui.sees("You can read the task that asked you.")
    await ui.look("approvers-chat")
    await ui.click("Approve")
    await ui.sees("Paid")
    await ui.misses("A private")
    await expect(ui.page.get_by_role("button", name=re.compile("Branch|Retry|Edit|State|Send"))).to_have_count(0)
    for choice in ("Export as Markdown", "Export as JSON"):
        assert "Paid" in (await ui.downloaded(ui.choose("Chat actions", choice)))[1]
    assert Path("paid").read_text() == "ada "


async def test_a_service_accounts_run_is_read_by_those_named_and_decided_by_an_admin(site, browser):
    await site.owner.ok("POST", "/api/users", {"name": "bot", "is_service": True})
    await site.user("boss", role="admin")
    write_agent({"every": "1d", "user": "bot", "shared_with": ["bob"]})
    await site.owner.ok("POST", f"{(trigger := await the_trigger(site.owner))}/runs")
    [run] = await runs(site.owner, trigger, "waiting")
    [pending] = await site.owner.items("/api/approvals")

    reader = await (await browser.sign_in(site, "bob")).at(f"/approvals?call={pending['call']['call_id']}")
    await reader.sees("Waiting for owner or role:admin to decide.")
    await reader.click("Shared with me")
    await reader.sees("Nobody has shared a chat with you.")
    admin = await (await browser.sign_in(site, "boss")).at(f"/chat/{run['session_id']}")
    await admin.click("Approve")
    await admin.sees("Paid")
    await reader.sees("Approved by boss.")


async def test_a_chat_opens_at_a_call_in_a_turn_that_is_long_past(site, browser):
    site.play(LONG, call("note", text="the one"), LONG, *[LONG] * 35)
    session = await site.owner.session("clerk")
    for _ in range(37):
        await site.owner.run(session)
    [noted] = [each for each in await site.owner.items(f"{session}/events") if each["type"] == "tool.result"]
    ui = await (await browser.sign_in(site, viewport=PHONE)).at(f"{session}?call={noted['call_id']}")
    await expect(ui.field("Result")).to_be_in_viewport()
    await expect(ui.field("Result")).to_have_text("noted")
    await ui.look("chat-at-call")


async def test_a_chat_opens_at_a_workflows_step_on_an_earlier_page(site, browser):
    write("agents/notes.py", NOTES)
    await site.owner.run(session := await site.owner.session("notes"))
    results = [each for each in await site.owner.items(f"{session}/events") if each["type"] == "tool.result"]
    ui = await (await browser.sign_in(site, viewport=PHONE)).at(f"{session}?call={results[3]['call_id']}")
    await expect(ui.field("Result")).to_have_text("Noted 3")
    await expect(ui.field("Result")).to_be_in_viewport()
