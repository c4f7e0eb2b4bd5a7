"""Versions of a turn, links into a chat, and the cards and exports of calls, on a server that has no config file."""

import re

import pytest
from playwright.async_api import expect

from retinue.testing import ModelError, call
from tests.toolkits.forge.fake_github import REPO, TOKEN, FakeGitHub
from tests.web.ui.browser import PHONE


@pytest.mark.timeout(300)
async def test_a_member_chats_admins_approve_and_a_viewer_reads(stopped_site, browser):
    site = await stopped_site.start(providers={})
    async with FakeGitHub() as github:
        github.push("main", {"README.md": b"Shop"})
        github.branches["draft"] = github.branches["main"]
        provider = {"api_base": site.provider.url, "model_ids": ["scripted"]}
        settings = {"providers": {"lab": provider}, "default_model": "lab/scripted", "allowed_urls": [github.url]}
        await site.owner.ok("PATCH", "/api/settings", settings)
        toolkit = {"settings": {"base_url": github.url, "repository": REPO}, "secrets": {"access_token": TOKEN}}
        await site.owner.ok("POST", "/api/saved-toolkits", {"name": "code", "toolkit": {"type": "github", **toolkit}})
        ada, bob = await site.user("ada"), await site.user("bob")
        await site.user("vera", role="viewer")

        admin = await browser.sign_in(site)
        await share_an_agent_with_approvers(browser, admin)
        member, viewer = [await browser.sign_in(site, name) for name in ("ada", "vera")]
        await versions_come_back_with_their_files_and_writes(site, member, viewer)
        assert [issue["title"] for issue in github.issues] == ["Minutes"]
        await a_long_approval_fits_a_phone_and_says_who_decided(site, browser, member, admin, bob)
        await a_search_hit_and_a_branch_lead_to_their_turn(site, member, ada)


async def share_an_agent_with_approvers(browser, admin):
    await admin.at("/agents/_new")
    await admin.fill({"Name": "scribe", "code": True})
    await admin.click("Add a rule")
    await admin.fill({"Tool or pattern": "code__create_issue", "Rule": "Allow", "Who may approve": "owner\nbbo"})
    browser.expects("422.*/api/agents$")
    await admin.click("Create agent")
    await admin.sees("“Who may approve”: there is no user 'bbo'.")
    await admin.look("agent-approvers-refused")
    await admin.fill({"Who may approve": "owner\nbob"})
    await admin.click("Create agent")
    await admin.click("Share")
    await admin.field("Everyone who can sign in").check()
    await admin.click("Save", admin.dialog)
    await admin.sees("Everyone can use it.")


async def versions_come_back_with_their_files_and_writes(site, ui, reader):
    down = ModelError("The provider is down", code="auth")
    model = site.play(call("code__create_issue", title="Minutes"), "Filed", "Only one", down, "Going on")
    await ui.go_to("Agents")
    await ui.sees("Everyone", ui.main)
    await ui.click("Chat with scribe")
    await ui.sees("scribe · scripted")
    files = [{"name": name, "mimeType": "text/plain", "buffer": name.encode()} for name in ("a.txt", "b.txt")]
    await ui.page.locator("input[type=file]").set_input_files(files)
    await expect(ui.button("Remove b.txt")).to_be_visible()
    await expect(ui.button("Remove a.txt")).to_be_visible()
    await ui.say("File these", until="Filed")
    versions, answers = ui.page.get_by_role("group", name="Versions"), ui.page.locator(".answer .prose")

    await ui.click("Edit")
    await ui.look("chat-edit")
    await ui.click("Remove a.txt")
    await ui.click("Send", ui.page.locator(".turn"))
    await expect(answers).to_have_text(["Only one"])
    assert "b.txt" in str(model.requests[-1].messages) and "a.txt" not in str(model.requests[-1].messages)
    await ui.sees("Minutes", ui.page.get_by_role("region", name="Done in other versions"))

    await ui.click("Retry")
    await ui.sees("The provider is down")
    await ui.sees("2 / 3", versions)
    await expect(answers).to_have_text(["Only one"])
    earlier, later = [await ui.button(f"{which} version").bounding_box() for which in ("Earlier", "Later")]
    assert earlier["y"] == later["y"]
    await ui.look("chat-versions")

    await ui.tab_to(ui.button("Earlier version"))
    await ui.page.keyboard.press("Enter")
    await expect(answers).to_have_text(["Filed"])
    await expect(ui.button("Earlier version")).to_be_focused()
    await ui.misses("Other versions made")
    await ui.page.reload()
    await ui.say("Next", until="Going on")
    assert "Filed" in str(model.requests[-1].messages)

    await ui.choose("Chat actions", "Share")
    await ui.fill({"People": "vera"})
    await ui.click("Save", ui.dialog)
    await expect(ui.dialog).to_have_count(0)
    await reader.at(ui.session)
    await expect(reader.page.locator(".answer .prose")).to_have_text(["Filed", "Going on"])
    await expect(reader.page.get_by_role("group", name="Versions")).to_have_count(0)
    await expect(reader.button("Edit").or_(reader.button("Retry")).or_(reader.button("Branch"))).to_have_count(0)
    await ui.click("Later version")
    await expect(reader.page.locator(".answer .prose")).to_have_text(["Only one"])


async def a_long_approval_fits_a_phone_and_says_who_decided(site, browser, member, admin, bob):
    page = "\n".join(f"Line {number} of the page" for number in range(400))
    write = call("code__create_file", file_path="index.md", file_contents=page, branch="draft")
    site.play(call("code__create_issue"), write, "Left alone")
    await member.at("/?agent=scribe")
    await member.sees("scribe · scripted")
    await member.say("Publish it", until="owner or bob")
    await expect(member.button("Approve")).to_have_count(0)
    await member.sees("Not run")
    await member.misses("Failed")

    await admin.page.set_viewport_size(PHONE)
    for path in (member.session, "/approvals"):
        await admin.at(path)
        card = admin.page.get_by_role("region", name="Approval of code__create_file")
        diff, arguments = card.get_by_role("group", name="What it would do"), card.locator(".arguments")
        await expect(diff).to_be_in_viewport()
        await expect(admin.button("Approve")).to_be_in_viewport()
        assert (await diff.bounding_box())["y"] < (await arguments.bounding_box())["y"]
    await admin.look("approval-long")
    await expect(arguments).not_to_contain_text("Line 399")
    await card.get_by_role("button", name=re.compile("Show all .* of file_contents")).click()
    await admin.sees("Line 399", arguments)

    async def bob_is_quicker(route):
        await bob.ok("POST", route.request.url.removeprefix(site.url), {"approve": False, "reason": "Not yet"})
        await route.continue_()

    browser.expects("status of 409")
    await admin.page.route(re.compile(r"/calls/[^/]+$"), bob_is_quicker)
    await admin.click("Approve")
    await admin.sees("bob has already denied this call: Not yet")
    await member.sees("Left alone")
    _, text = await member.downloaded(member.choose("Chat actions", "Export as Markdown"))
    assert "`code__create_file` was denied by bob" in text and "which was not run" in text and "Line 399" in text


async def a_search_hit_and_a_branch_lead_to_their_turn(site, ui, ada):
    site.play("The heron nests early", "A stork", *(f"Answer {number}\n\n" * 5 for number in range(14)))
    session = await ada.session()
    await ada.run(session, "Which bird?")
    retried = await ada.ok("POST", f"{session}/retry")
    await ada.result(session, retried["task_id"])
    for number in range(14):
        await ada.run(session, f"Question {number}")
    chats, linked = ui.page.get_by_role("list", name="Chats"), ui.page.locator(".turn.linked")

    async def search(words):
        await ui.fill({"Search chats": words})
        await expect(chats.locator(f"a[href$='q={words}']")).to_have_count(1)
        await chats.get_by_role("link").click()

    await search("STORK")
    await expect(linked.get_by_text("A stork")).to_be_in_viewport()
    await search("heron")
    await ui.sees("in another version", linked)
    await ui.look("chat-match")
    await ui.click("Go to that version")
    await expect(linked.get_by_text("The heron nests early")).to_be_in_viewport()

    await ui.fill({"Search chats": ""})
    await ui.click("Branch from here")
    await expect(chats.get_by_role("img", name="Branch")).to_have_count(1)
    await ui.look("chat-branch")
    await ui.click("Source")
    await ui.sees("The heron nests early", linked)
    assert ui.session.startswith(f"{session}?turn=")
