import re

import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.automations.support import SECRET, Inbox, Mailbox, deliver, each_session, runs, the_trigger, write_agent
from tests.server.harness import write

MARKUP = "<img src=x onerror=alert(1)> **bold**"
REPORT = """
from pydantic import BaseModel
from retinue import workflow

class Job(BaseModel):
    since: str

@workflow
async def report(flow, job: Job) -> str:
    raise ValueError(f"No data since {job.since}")
"""


@pytest.fixture
async def site(stopped_site):
    write_agent()
    await stopped_site.start()
    each_session(stopped_site, call("pay", to="ada"), "Done")
    return stopped_site


def rows(ui, label):
    return ui.page.get_by_role("list", name=label, exact=True).get_by_role("listitem")


async def test_a_schedule_is_made_run_stopped_paused_edited_and_deleted(site, browser):
    browser.expects("status of 422")
    ui = await browser.sign_in(site, timezone_id="Asia/Calcutta")
    await ui.go_to("Automations")
    await ui.sees("No triggers")
    await ui.look("automations-empty")
    await ui.click("New trigger")
    await ui.fill({"Agent or workflow": "clerk", "Name": MARKUP, "Message": "Pay Ada", "Cron expression": "0 25 * * *"})
    await ui.sees("bad hour", preview := ui.field("Preview"))
    await ui.fill({"It starts": "Once", "Time": "2020-01-31T14:30"})
    await ui.sees("That time has passed", preview)
    await ui.fill({"It starts": "On a schedule", "Preset": "Every Monday at 9:00"})
    await ui.sees(re.compile(r"At 09:00 on Monday \(Asia/"), preview)
    await expect(rows(ui, "Next times")).to_have_text([re.compile("^Mon.* 09:00")] * 3)
    await ui.look("trigger-new")
    await ui.click("More")
    await ui.fill({"Tokens": "5000", "Shared with": "nobody"})
    browser.expects("status of 404")
    await ui.click("Create")
    await ui.sees("nobody", ui.page.get_by_role("alert"))
    await ui.look("trigger-more")
    await ui.fill({"Shared with": "*"})
    await ui.click("Create")
    await expect(ui.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    trigger = await the_trigger(site.owner)

    await ui.click("Run now")
    await ui.sees("Waiting", rows(ui, "Runs"))
    await ui.click("Stop")
    await ui.sees("Stopped", rows(ui, "Runs"))
    await site.owner.ok("POST", f"{trigger}/runs")
    await expect(rows(ui, "Runs")).to_have_text([re.compile("By hand.*tokens.*Waiting"), re.compile("Stopped")])
    await ui.look("trigger")
    await ui.click("Pause")
    await ui.sees("owner paused it.")
    await ui.click("Back")
    await ui.sees("owner paused it.", rows(ui, "Triggers"))
    await ui.click(MARKUP)
    await ui.click("Resume")

    await ui.choose("Trigger actions", "Edit")
    settings = (await site.owner.ok("GET", trigger))["settings"]
    await site.owner.ok("PUT", trigger, settings | {"pause_after": 2})
    await ui.fill({"It starts": "At an interval", "Interval": "90m", "Name": "Payroll", "Time zone": ""})
    await ui.click("Save")
    await expect(ui.dialog).to_have_count(0)
    kept = {"message": "Pay Ada", "shared_with": ["*"], "budget": {"tokens": 5000}, "pause_after": 2}
    assert (await site.owner.ok("GET", trigger))["settings"] == kept | {"every": "90m", "name": "Payroll"}
    other = await ui.another()
    await other.sees("Every 90 minutes")
    await ui.choose("Trigger actions", "Delete")
    await ui.click("Delete")
    await ui.sees("No triggers")
    await other.sees("This trigger isn't here")


async def test_a_webhook_shows_its_secret_once_and_says_what_became_of_each_delivery(site, browser):
    each_session(site, "Reviewed")
    ui = await (await browser.sign_in(site)).at("/automations?agent=clerk")
    await ui.click("New trigger")
    await ui.fill({"It starts": "By a webhook", "Webhook name": "pulls", "Message": "See {{ body.n }}"})
    await ui.fill({"Filter": "body.n > 1"})
    await ui.look("webhook-new")
    await ui.click("Create")
    await ui.sees("it is not shown again")
    await ui.look("webhook-secret")
    await ui.click("Copy", ui.dialog)
    secret = await ui.page.evaluate("navigator.clipboard.readText()")
    await ui.click("Done")
    await expect(ui.page.get_by_role("textbox", name="Address")).to_have_value(f"{site.url}/webhooks/triggers/pulls")
    await ui.choose("Trigger actions", "Edit")
    await ui.fill({"Name": "Reviews"})
    await ui.click("Save")
    await ui.click("Deliveries")
    assert secret not in await ui.page.content()

    await deliver(site, {"n": 1}, "1", event=MARKUP, secret=secret)
    for _ in range(2):
        await deliver(site, {"n": 2}, "2", secret=secret)
    await deliver(site, {"n": 3}, "3", secret="another")
    said = ["signature doesn't match.*Refused", "came 1 more time.*Started", "<img.*match the filter.*Skipped"]
    await expect(rows(ui, "Deliveries")).to_have_text([*map(re.compile, said)])
    await ui.look("webhook-deliveries")
    await ui.click("Run now")
    await ui.fill({"Body": '{"n": 7}'})
    await ui.look("webhook-test")
    await ui.click("Run")
    await expect(rows(ui, "Runs")).to_have_text([re.compile("By hand.*Done"), re.compile("By a delivery.*Done")])
    await rows(ui, "Runs").first.get_by_role("link").click()
    await ui.sees("See 7", ui.main)
    await ui.look("trigger-chat")

    await ui.page.reload()
    await ui.sees("No chats yet.")
    await ui.field("Search chats").fill("See")
    await expect(rows(ui, "Chats")).to_have_count(2)
    await ui.click("Automations", ui.main)
    await ui.sees("Reviews", rows(ui, "Triggers"))


async def test_a_workflow_gets_its_input_and_its_failure_is_told(site, browser):
    write("agents/report.py", REPORT)
    ui = await (await browser.sign_in(site)).at("/automations?agent=report")
    await ui.click("New trigger")
    await ui.sees("with the keys since")
    await ui.fill({"Input": f'{{"since": "{MARKUP}"}}'})
    await ui.click("More")
    await ui.fill({"Failures in a row that pause it": "1"})
    await ui.click("Create")
    await ui.click("Run now")
    await ui.sees(f"No data since {MARKUP}", rows(ui, "Runs"))
    await ui.sees("A run has failed.")
    await ui.look("trigger-failed")
    await ui.at("/automations")
    await ui.sees("Last run just now: failed")


async def test_a_files_triggers_are_paged_and_a_reader_is_offered_no_changes(site, browser):
    shared = {"schedule": "0 9 * * 1-5", "timezone": "Europe/Oslo", "shared_with": ["ada"]}
    await site.user("ada")
    write_agent(*({"name": f"Team {number}", **shared} for number in range(120)))
    ui = await (await browser.sign_in(site, "ada")).at("/automations")
    await expect(rows(ui, "Triggers")).to_have_count(50)
    await ui.look("automations")
    for button, first in (("Next", "Team 50"), ("Next", "Team 100"), ("Previous", "Team 50")):
        await ui.click(button)
        await expect(rows(ui, "Triggers").first).to_contain_text(first)
    await ui.click("Team 50")
    await ui.sees("Edit the file to change it. Only an admin can run or pause it.")
    await expect(ui.main.get_by_role("button")).to_have_text(["Settings"])


async def test_channels_are_added_tested_and_removed(stopped_site, browser):
    async with Inbox.open() as inbox, Mailbox.open() as mailbox:
        inbox.status = 410
        site = await stopped_site.start(notify=[{"url": inbox.url, "name": "Team"}], mail_url=mailbox.url)
        ui = await (await browser.sign_in(site)).at("/automations/channels")
        await ui.click("Add channel")
        await ui.fill({"Address": "ada@example.com", "Name": MARKUP, "A trigger's run has finished": False})
        await ui.look("channel-new")
        await ui.click("Add")
        await ui.click(f"Test {MARKUP}")
        await ui.sees("It was sent.")
        assert (await mailbox.mails.get())[0] == ["ada@example.com"]
        assert "finished" not in (await site.owner.items("/api/channels"))[1]["events"]
        await ui.click("Test Team")
        await ui.sees(re.compile("The test failed.*410"))
        await ui.look("channels")
        await ui.page.reload()
        await ui.sees(re.compile("Last error.*410"))
        await ui.click(f"Remove {MARKUP}")
        await ui.click("Remove")
        await expect(rows(ui, "Channels")).to_have_count(1)
        await expect(ui.button("Remove Team")).to_have_count(0)


async def test_a_saved_agent_keeps_its_triggers_and_its_copy_has_none(site, browser):
    each_session(site, "Done")
    triggers = [{"webhook": "pulls", "secret": SECRET}]
    await site.owner.ok("POST", "/api/agents", {"name": "saved", "triggers": triggers})
    ui = await (await browser.sign_in(site)).at("/agents/saved")
    await ui.sees("At each delivery to")
    await ui.look("agent-triggers")
    await ui.fill({"Prompt": "Be brief."})
    await ui.click("Save")
    await ui.sees("Saved as version 2.")
    await ui.choose("Agent actions", "Make a copy")
    await ui.sees("Triggers are not copied")
    await ui.click("Create agent")
    await ui.sees("Saved as version 1.")

    await deliver(site, {}, "1")
    await runs(site.owner, await the_trigger(site.owner), "done")
    await ui.at("/agents/saved")
    await ui.click("pulls")
    await ui.sees("It is a part of that agent.")
    await expect(ui.button("Trigger actions")).to_have_count(0)


async def test_a_service_account_gets_a_token_and_no_sign_in_link(site, browser):
    ui = await (await browser.sign_in(site)).at("/settings/users")
    await ui.click("Add user")
    await ui.fill({"Name": "bot", "Service account": True})
    await ui.look("service-account-new")
    await ui.click("Add")
    await ui.sees("Service account · Member")
    await expect(ui.dialog.or_(ui.button("Sign-in link for bot"))).to_have_count(0)
    await ui.look("service-account")
    await ui.click("Tokens of bot")
    await ui.click("New token")
    await ui.fill({"What it is for": "Builds"})
    await expect(ui.field("Manage users and settings")).to_have_count(0)
    await ui.click("Make token")
    bot = await site.client(await ui.field("Token").input_value())
    assert (await bot.ok("GET", "/api/me"))["user"].items() >= {"name": "bot", "is_service": True}.items()
    await ui.click("Close")
    await expect(ui.button("Revoke Builds")).to_be_visible()
