"""A stale form undoes nobody's edit, and a form that is sent again creates nothing twice."""

import pytest
from playwright.async_api import expect

from tests.incidents.support import DISPATCH, Room

INCIDENT = f"{DISPATCH}/incidents/1"


@pytest.fixture
async def ui(stopped_site, browser):
    room = await Room(stopped_site).start()
    await room.ok("POST", "incidents", {"title": "Down", "status": "active"})
    browser.expects("status of (409|500)")
    yield await browser.sign_in(stopped_site)
    await room.close()


async def edit_against_a_colleague(ui, colleague, read, *, label, field, other):
    """With a form open, a colleague changes the field behind `label`, and the `other` fields."""
    await colleague({field: "Theirs", **other})
    await ui.fill({label: "Mine"})
    await ui.click("Save")
    await ui.sees("Someone else has changed this")
    await ui.sees("Theirs", ui.page.locator("form .arguments"))
    await expect(ui.page.locator("form .arguments")).to_be_in_viewport()
    await expect(ui.field(label).last).to_have_value("Mine")
    assert (await read())[field] == "Theirs"
    await ui.look(f"conflict-{field}")
    await ui.click("Save")
    await expect(ui.page.get_by_text("Someone else has changed this")).to_have_count(0)
    assert {field: "Mine", **other}.items() <= (await read()).items()


async def test_an_incident_and_its_documents(stopped_site, ui):
    owner = stopped_site.owner

    async def read():
        return (await owner.ok("GET", INCIDENT))["incident"]

    def colleague(changes):
        return owner.ok("PATCH", INCIDENT, changes)

    await ui.at("/alerts/incidents/1/resolution")
    await ui.choose("Incident actions", "Edit")
    await edit_against_a_colleague(ui, colleague, read, label="Title", field="title", other={"priority": "P1"})
    await ui.click("Edit Summary")
    await edit_against_a_colleague(ui, colleague, read, label="Markdown", field="summary", other={})


async def test_resolving_keeps_a_saved_post_mortem(ui):
    await ui.at("/alerts/incidents/1/resolution")
    await ui.click("Edit Post-mortem")
    await ui.fill({"Markdown": "What we learned"})
    await ui.click("Save")
    await expect(ui.button("Edit Post-mortem")).to_be_visible()
    await ui.click("Resolve")
    await ui.click("Resolve", ui.dialog)
    await expect(ui.button("Reopen")).to_be_visible()
    await ui.sees("What we learned", ui.page.get_by_role("region", name="Post-mortem"))
    await ui.look("post-mortem-kept")


async def test_a_note_and_an_agent(stopped_site, ui):
    owner = stopped_site.owner
    note = {"kind": "fact", "title": "Disks", "body_markdown": "They fill."}
    path = f"{DISPATCH}/knowledge/{(await owner.ok('POST', f'{DISPATCH}/knowledge', note))['id']}"
    await ui.at("/alerts/knowledge")
    await ui.page.get_by_text("Disks").click()
    await ui.click("Edit")
    await edit_against_a_colleague(
        ui,
        lambda changes: owner.ok("PATCH", path, changes),
        lambda: owner.ok("GET", path),
        label="Markdown",
        field="body_markdown",
        other={"tags": ["storage"]},
    )

    async def read_agent():
        return (await owner.ok("GET", "/api/agents/a"))["definition"]

    await owner.ok("POST", "/api/agents", {"name": "a"})
    await ui.at("/agents/a")
    await expect(ui.field("Prompt")).to_be_visible()
    await edit_against_a_colleague(
        ui,
        lambda changes: owner.ok("PUT", "/api/agents/a", changes),
        read_agent,
        label="Prompt",
        field="instructions",
        other={"description": "Kept"},
    )


async def test_a_stale_user_form_does_not_let_a_disabled_user_back_in(stopped_site, ui):
    await stopped_site.user("ada")
    await ui.at("/settings/users")
    await ui.click("Edit ada")
    await stopped_site.owner.ok("PATCH", "/api/users/ada", {"disabled": True})
    await ui.fill({"Monthly cap in US dollars": "5"})
    await ui.page.evaluate("history.pushState(null, '', '/approvals')")
    await ui.sees("Nothing waits for you")
    await ui.page.go_back()
    await ui.click("Edit ada")
    await ui.sees("Your unsaved changes are back")
    await ui.click("Save")
    await expect(ui.dialog).to_have_count(0)
    ada = await stopped_site.owner.ok("GET", "/api/users/ada")
    assert (ada["disabled"], ada["monthly_cap"]) == (True, 5)


async def test_a_stale_share_form_does_not_let_a_reader_back_in(stopped_site, ui):
    owner = stopped_site.owner
    for name in ("ada", "bob", "cy", "dee"):
        await stopped_site.user(name)
    session = await owner.session("default")
    await owner.ok("PUT", f"{session}/shares", {"users": ["ada", "bob"]})
    await ui.at(f"/chat/{session.rpartition('/')[2]}")
    await ui.choose("Chat actions", "Share")
    await expect(ui.field("People")).to_have_value("ada, bob")
    await owner.ok("PUT", f"{session}/shares", {"users": ["bob", "cy"]})
    await ui.fill({"People": "ada, dee"})
    await ui.click("Save")
    await expect(ui.dialog).to_have_count(0)
    assert (await owner.ok("GET", f"{session}/shares"))["users"] == ["cy", "dee"]


async def test_stale_chat_settings_do_not_switch_the_agent_back(stopped_site, ui):
    owner = stopped_site.owner
    await owner.ok("POST", "/api/agents", {"name": "a", "instructions": "The new agent's"})
    session = await owner.session("default")
    await ui.page.clock.install()
    await ui.at(f"/chat/{session.rpartition('/')[2]}")
    await ui.page.get_by_role("button", name="Chat settings").click()
    await expect(ui.field("Agent")).to_have_value("default")
    await owner.ok("PATCH", session, {"agent": "a"})
    await ui.page.clock.fast_forward("10:00")
    await ui.page.evaluate("dispatchEvent(new Event('visibilitychange'))")  # back from the other tab
    await expect(ui.field("Agent")).to_have_value("a")
    await ui.click("Apply")
    await expect(ui.dialog).to_have_count(0)
    assert (await owner.ok("GET", session))["agent"] == "a"


async def test_stale_defaults_keep_a_colleagues_model(stopped_site, ui):
    owner, mine = stopped_site.owner, {"api_base": stopped_site.provider.url, "api_key": "sk-a-private-key"}
    await owner.ok("PATCH", "/api/settings", {"providers": {"mine": mine}})
    await ui.at("/settings/providers")
    await ui.fill({"Private addresses that toolkits may use": "https://mine.invalid"})
    await owner.ok("PATCH", "/api/settings", {"default_model": "mine/scripted"})
    await ui.click("Save")
    await ui.sees("Saved.")
    saved = await owner.ok("GET", "/api/settings")
    assert (saved["default_model"], len(saved["allowed_urls"])) == ("mine/scripted", 1)


async def click_and_lose_the_answer(ui, button, pattern):
    async def lose(route):
        await route.fetch()
        await route.fulfill(status=500)

    await ui.page.route(pattern, lose, times=1)
    await ui.click(button)
    await ui.sees("HTTP 500")


async def test_sending_again_after_a_lost_answer_creates_nothing_twice(stopped_site, ui):
    owner = stopped_site.owner

    async def updates():
        return [each for each in (await owner.ok("GET", INCIDENT))["timeline"] if each["message"] == "Still down"]

    await ui.at("/alerts/incidents/1/timeline")
    await ui.fill({"Note or status update": "Still down", "Status": "Investigating"})
    await click_and_lose_the_answer(ui, "Publish", "**/updates")
    await ui.click("Publish")
    await expect(ui.field("Note or status update")).to_have_value("")
    assert len(await updates()) == 1
    await ui.fill({"Note or status update": "Still down", "Status": "Investigating"})  # the same on purpose
    await ui.click("Publish")
    await expect(ui.field("Note or status update")).to_have_value("")
    assert len(await updates()) == 2

    await ui.at("/settings/tokens")
    await ui.click("New token")
    await ui.fill({"What it is for": "CI"})
    await click_and_lose_the_answer(ui, "Make token", "**/api/tokens")
    await ui.click("Make token")
    await (await stopped_site.client(await ui.field("Token").input_value())).ok("GET", "/api/me")
    assert [token["name"] for token in await owner.items("/api/tokens")] == ["test", "CI"]
