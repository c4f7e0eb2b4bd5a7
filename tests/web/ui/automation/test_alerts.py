import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.incidents.on_call.test_local_agents import put_on_call
from tests.incidents.support import ALL, API, Peer, Room
from tests.web.ui.browser import PHONE


@pytest.fixture
async def room(stopped_site):
    room = await Room(stopped_site).start()
    yield room
    await room.close()


async def test_tokens_are_made_a_test_alert_is_sent_and_its_investigation_is_followed_live(room, browser):
    site = room.site
    ui = await (await browser.sign_in(site)).at("/alerts")
    await ui.sees("Nothing is firing")
    await ui.click("On call")
    await ui.click("Agent token")
    await ui.click("Add a selector")
    await ui.fill({"Name": "sleuth", "Label": "team", "Value": "db"})
    await ui.look("on-call-token")
    await ui.click("Make token")
    http = await site.client(await ui.field("Token").input_value())
    await ui.click("Close")
    await ui.sees("Offline")
    [listed] = await room.items("agents")
    room.peers.append(sleuth := await Peer(http, listed["id"], "sleuth").connect())
    await ui.sees("Online")
    await ui.click("Webhook token")
    await ui.fill({"What it is for": "Alertmanager"})
    await ui.click("Make token")
    sender = await site.client(await ui.field("Token").input_value())
    await ui.click("Close")
    await ui.look("on-call")

    await ui.go_to("Alerts")
    hostile = {"labels": {"alertname": "<b>Disk</b>"}, "generatorURL": "javascript:alert(1)", "status": "firing"}
    await sender.ok("POST", "/webhooks/alerts", {"alerts": [hostile]})
    await ui.click("Send a test alert")
    await ui.fill({"Summary": "Replica lag is 9 minutes", "Labels": "alertname=ReplicaLag\nseverity: high\nteam=db"})
    await ui.click("Send")
    chat = (await sleuth.expect())["chat_id"]
    await expect(ui.link("ReplicaLag")).to_be_visible()
    await ui.look("alerts")
    await ui.click("<b>Disk</b>")
    await ui.click("Acknowledge")
    await ui.sees("Acknowledged")
    await expect(ui.link("Source")).to_have_count(0)
    await ui.look("alert")
    await ui.click("Resolve")
    await expect(ui.button("Reopen")).to_be_visible()

    await ui.click("Back")
    await ui.click("ReplicaLag")
    await ui.click("Investigation")
    await sleuth.send(chat, text="The **standby** is replaying one long vacuum.")
    await sleuth.op(chat, "set_outcome", root_cause="A vacuum of `orders`.", resolution="Let it finish.")
    await ui.sees("A vacuum of orders.")
    await ui.say("Thanks @sleuth, is it safe to wait?")
    assert "safe to wait" in (await sleuth.expect(sender_name="owner"))["text"]
    await ui.look("investigation")
    await ui.click("Pause")
    await ui.click("Pause", ui.dialog)
    await expect(ui.button("Resume")).to_be_visible()
    await ui.click("Back")
    await ui.sees("Paused")
    await ui.look("investigations")


async def test_a_direct_chat_shows_typing_and_drafts(room, browser):
    agent = await room.agent("hermes")
    ui = await (await browser.sign_in(room.site)).at("/alerts/agents")
    await ui.click("hermes")
    await ui.say("How is the disk?")
    await agent.expect("typing", chat_id="alga_dm")
    await agent.expect(chat_id="alga_dm", text="How is the disk?")
    await agent.ok("POST", f"{API}/typing", {"chat_id": "alga_dm", "active": True})
    await ui.sees("hermes is typing")
    await agent.ok("POST", f"{API}/drafts", {"chat_id": "alga_dm", "draft_id": "d", "text": "It is at"})
    await ui.sees("Draft")
    await ui.look("direct-chat")
    await agent.send("alga_dm", text="It is at 40%.")
    await expect(ui.page.locator(".post .prose")).to_have_text(["How is the disk?", "It is at 40%."])


async def test_a_post_that_is_sent_again_arrives_once(room, browser):
    agent = await room.agent("hermes")
    browser.expects("400.*/messages")

    async def lose_the_answer(route):
        await route.fetch()
        await route.fulfill(status=400, body="A proxy's page")

    ui = await (await browser.sign_in(room.site)).at("/alerts/agents")
    await ui.click("hermes")
    await ui.sees("No messages yet")
    await ui.page.route("**/messages", lose_the_answer, times=1)
    await ui.message.fill("Restart it")
    await ui.click("Send")
    await ui.sees("HTTP 400")
    await ui.page.reload()
    await ui.click("Send")

    await expect(ui.message).to_have_value("")
    assert [post["text"] for post in await room.thread(f"alga_dm:{agent.id}")] == ["Restart it"]


async def test_an_incident_is_run_to_its_post_mortem(room, browser):
    agent = await room.agent("sleuth", *ALL)
    alert = await room.fire(alertname="CheckoutErrors", severity="high")
    ui = await (await browser.sign_in(room.site)).at(f"/alerts/investigations/{alert['investigation_id']}")
    await ui.click("Make an incident")
    await ui.fill({"Title": "Checkout fails"})
    await ui.click("Make an incident", ui.dialog)
    await expect(ui.page.get_by_role("heading", level=1)).to_have_text("#1 Checkout fails")
    await ui.click("Give the role Communications lead")
    await ui.click("Give the role")
    await expect(ui.main.get_by_role("listitem").filter(has_text="Communications lead")).to_contain_text("owner")
    await ui.click("Add a task")
    await ui.fill({"Goal": "Check the payment provider"})
    await ui.click("Add")
    await ui.sees("Check the payment provider")
    await ui.look("incident")

    await ui.click("Chat")
    await ui.say("@sleuth what changed?")
    assert "what changed?" in (await agent.expect(chat_id="incident_coord_1", sender_name="owner"))["text"]
    await ui.click("Timeline")
    await ui.fill({"Note or status update": "A bad release. Rolling back.", "Status": "Identified"})
    await ui.click("Publish")
    await ui.sees("A bad release", ui.page.get_by_role("list", name="Timeline"))
    await ui.look("incident-timeline")
    await ui.click("Resolution")
    await ui.click("Edit Root cause")
    await ui.fill({"Markdown": "Release **4.12**"})
    await ui.click("Save")
    await ui.click("Resolve")
    await ui.click("Resolve", ui.dialog)
    await ui.sees("Release 4.12", ui.page.get_by_role("region", name="Post-mortem"))
    await ui.look("incident-resolution")
    assert (await room.ok("GET", f"alerts/{alert['number']}"))["status"] == "resolved"

    await ui.click("Back")
    await ui.click("Declare an incident")
    await ui.fill({"Title": "Search is down"})
    await ui.click("Declare")
    await ui.click("Begin triage")
    await ui.click("Begin triage", ui.dialog)
    await ui.click("Back")
    await expect(ui.page.get_by_role("list", name="Incidents").get_by_role("listitem")).to_contain_text(["Triaging"])
    await ui.look("incidents")


async def test_knowledge_is_written_searched_and_read_only_for_a_viewer(room, browser):
    agent = await room.agent("sleuth")
    await room.site.user("vi", role="viewer")
    await agent.ok("POST", f"{API}/memories", {"content": "Vacuums run on Sundays", "memory_type": "fact"})
    ui = await (await browser.sign_in(room.site)).at("/alerts/knowledge")
    await ui.click("New note")
    await ui.fill({"Title": "Replica lag", "Markdown": "1. Look for a long *vacuum*.", "Tags": "postgres"})
    await ui.click("Save")
    await ui.click("Replica lag Runbook")
    await ui.sees("Look for a long vacuum.")
    await ui.sees("Vacuums run on Sundays")
    await ui.look("knowledge")
    assert "Replica lag" in str(await agent.get("knowledge", q="vacuum"))
    await ui.fill({"Search knowledge": "kafka"})
    await ui.sees("No note has those words")

    viewer = await (await browser.sign_in(room.site, "vi")).at("/alerts/knowledge")
    await viewer.click("Replica lag Runbook")
    await expect(viewer.main.get_by_role("button")).to_have_text(["Replica lag Runbook"])


async def test_a_storm_is_one_row_and_its_thread_is_near_the_top_on_a_phone(room, browser):
    for number in range(50):
        links = {"annotations": {"runbook_url": "https://wiki.example/disk"}, "panelURL": "https://grafana.example/p"}
        await room.webhook({"labels": {"alertname": "DiskFull", "team": "db", "instance": f"db-{number}"}, **links})
    times = {"startsAt": "2026-03-01T09:00:00Z", "endsAt": "2026-03-01T09:20:00Z"}
    await room.webhook({"labels": {"alertname": "Blip"}, "status": "resolved", **times})
    await room.fire(alertname="ReplicaLag", severity="critical", job="postgres")
    ui = await (await browser.sign_in(room.site, viewport=PHONE, timezone_id="UTC")).at("/alerts")
    rows = ui.page.get_by_role("list", name="Alerts").get_by_role("listitem")

    await expect(rows).to_contain_text(["ReplicaLag", "50 alerts"])
    await ui.look("alert-groups")
    await ui.fill({"Show": "Resolved", "Search alerts": "blip"})
    await ui.click("Blip")
    await ui.sees("Began 1 Mar 2026, 09:00 · ended 1 Mar 2026, 09:20 · lasted 20 min")
    await ui.look("alert-resolved")
    await ui.click("Back")
    await expect(rows).to_contain_text(["Blip"])
    await ui.page.wait_for_url("**/alerts?*search=blip*")
    await ui.page.reload()
    await expect(ui.field("Search alerts")).to_have_value("blip")

    await ui.fill({"Show": "Firing", "Search alerts": ""})
    await ui.click("DiskFull")
    await expect(rows.first).to_contain_text("instance=db-49")
    await ui.look("alerts-of-a-name")
    await ui.click("DiskFull")
    await expect(ui.link("Runbook")).to_have_attribute("href", "https://wiki.example/disk")
    await expect(ui.link("Panel")).to_have_attribute("href", "https://grafana.example/p")
    await ui.look("alert-links")

    await ui.at("/alerts")
    await ui.click("Waiting 2")
    await ui.fill({"Search investigations": "db-37"})
    await expect(ui.link("ReplicaLag")).to_have_count(0)
    await ui.look("investigation-search")
    await ui.click("DiskFull")
    await ui.say("We deployed at noon")
    await ui.sees("Waits for an agent")
    assert (await ui.message.bounding_box())["y"] < PHONE["height"]
    await ui.look("investigation-storm")
    agent = await room.agent("sleuth")
    await ui.misses("Waits for an agent")
    await agent.op("alert_1", "set_outcome", root_cause="The **WAL** grows.")
    await expect(ui.page.get_by_role("log").locator(".prose strong")).to_have_text("WAL")
    await ui.click("Silence")
    await ui.look("silence")
    await ui.click("Silence", ui.dialog)
    await ui.sees("owner: The investigation is cancelled: Its alerts are silenced")
    await ui.click("Unsilence")
    await ui.sees("Has findings")
    await ui.look("investigation-outcome")


async def test_an_incident_takes_an_alert_marks_what_is_internal_and_keeps_typed_text(room, browser):
    await room.ok("POST", "incidents", {"title": "Checkout fails"})
    await room.ok("POST", "incidents/1/updates", {"message": "It was **our** typo", "internal": True})
    await room.fire(alertname="CartErrors")
    ui = await (await browser.sign_in(room.site)).at("/alerts/1")
    await ui.click("Attach to an incident")
    await ui.fill({"Incident": "#1 Checkout fails"})
    await ui.click("Attach")
    await ui.click("Incident 1")
    await expect(ui.page.get_by_role("note")).to_contain_text("Internal")
    await ui.sees("CartErrors")
    await ui.look("incident-internal")

    await ui.click("Add a task")
    await ui.fill({"Goal": "Half a thought"})
    for _ in range(3):
        await ui.page.keyboard.press("Escape")
    await expect(ui.field("Goal")).to_have_value("Half a thought")
    await ui.click("Cancel")
    await ui.click("Timeline")
    await ui.fill({"Note or status update": "Rolling back"})
    await ui.click("Resolution")
    await ui.click("Edit Root cause")
    await ui.fill({"Markdown": "Release 4.12"})
    await ui.page.keyboard.press("Escape")
    await ui.click("Timeline")
    await expect(ui.field("Note or status update")).to_have_value("Rolling back")
    await ui.look("incident-timeline-internal")
    await ui.click("Resolution")
    await ui.field("Markdown").press("Escape")
    await expect(ui.field("Markdown")).to_have_value("Release 4.12")


async def test_an_open_page_follows_the_clock_and_a_deletion(room, browser):
    browser.expects("404.*/incidents/1")
    await room.ok("POST", "incidents", {"title": "Down"})
    ui = await browser.sign_in(room.site)
    await ui.page.clock.install()
    await ui.at("/alerts/incidents/1")
    await ui.sees("opened just now")

    await ui.page.clock.fast_forward("02:00:00")
    await ui.sees("opened 2 hours ago")
    await room.ok("DELETE", "incidents/1")
    await ui.sees("There is no incident 1")


@pytest.mark.parametrize("chat", ["direct", "incident"])
async def test_an_approval_is_given_in_the_chat_that_led_to_it(room, browser, chat):
    put_on_call("{capabilities: [command]}")
    room.site.play(call("wipe"), "Wiped")
    await room.start()
    [medic] = await room.items("agents")
    ui = await browser.sign_in(room.site)
    if chat == "direct":
        await (await ui.at(f"/alerts/agents/{medic['id']}")).say("Clean up")
    else:
        await room.ok("POST", "incidents", {"title": "Down"})
        await ui.at("/alerts/incidents/1/chat")

    await ui.sees("Run wipe?")
    await ui.look(f"{chat}-chat-approval")
    await ui.click("See its steps")
    await ui.click("On call" if chat == "direct" else "Incident")
    await ui.click("Approve")

    await ui.sees("owner: Approved wipe")
    await ui.sees("Wiped")
