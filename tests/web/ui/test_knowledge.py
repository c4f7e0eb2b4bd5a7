import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as WebServer
from playwright.async_api import expect

from retinue import Client
from retinue.testing import call
from tests.documents.samples import at, pdf, word, workbook
from tests.knowledge.support import write_base, write_documents
from tests.server.harness import write
from tests.web.stage import HaltingModel

MARKUP = "<img src=x onerror=alert(1)> **bold**"
HANDBOOK = pdf(
    at(72, 700, "Welcome to the company."),
    at(72, 700, "Parental leave lasts sixteen weeks."),
    at(72, 700, "The office closes at six."),
)


def rows(ui, label):
    return ui.page.get_by_role("list", name=label, exact=True).get_by_role("listitem")


def write_folder():
    def travel(document):
        document.add_heading("Travel")
        document.add_paragraph(f"A hotel may cost 140 euros a night. {MARKUP}")

    def prices(book):
        book.active.title = "Equipment"
        for row in (["Item", "Euros"], ["Laptop", 1800], ["Desk", 400]):
            book.active.append(row)

    files = {
        "hr/handbook.pdf": HANDBOOK,
        "hr/travel.docx": word(fill=travel),
        "prices.xlsx": workbook(prices),
        "broken.pdf": b"%PDF-1.7 cut off",
        "film.mp4": bytes(21 * 2**20),
        ".git/config": b"hidden",
        "server.key": b"secret",
    }
    for name, data in files.items():
        (path := Path("team", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path("team").resolve()


async def drop(ui, path):
    """As the system does it. A drop that a script makes can't hold a folder."""
    devtools = await ui.page.context.new_cdp_session(ui.page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        await devtools.send("Input.dispatchDragEvent", {"type": step, "x": 800, "y": 400, "data": data})


async def mark_of(site, base, query):
    return "src:" + (await site.owner.ok("GET", f"/api/knowledge/{base}/search?q={query}"))["items"][0]["id"]


@pytest.mark.parametrize("browser", ["whole chromium"], indirect=True)  # for its PDF viewer
async def test_a_folder_becomes_a_base_and_a_citation_opens_the_right_page(site, ui, browser):
    await ui.go_to("Knowledge")
    await ui.sees("No knowledge bases")
    await ui.click("New base")
    await ui.fill({"Name": "team", "Description": "Our rules on leave, travel and equipment."})
    await ui.look("knowledge-new")
    await ui.click("Create")
    await ui.sees("Drop files or a folder here")
    await drop(ui, write_folder())
    await ui.sees("Uploaded 4 of 5 files · 2 left out")
    await ui.sees("larger than the limit of 20 MiB", ui.field("Not uploaded"))
    paths = ["team/broken.pdfIt can't be read", "team/hr/handbook.pdf3 passages", "team/hr/travel.docx", "team/prices"]
    await expect(rows(ui, "Documents")).to_contain_text(paths)
    await ui.sees("Ready")
    await ui.look("knowledge-base")
    await ui.fill({"Question or keywords": "hotel laptop"})
    await ui.click("Search")
    await ui.sees(MARKUP, rows(ui, "Passages"))
    await rows(ui, "Documents").last.scroll_into_view_if_needed()
    await ui.look("knowledge-documents")

    leave, hotel, laptop = [await mark_of(site, "team", each) for each in ("parental", "hotel", "laptop")]
    site.play(
        call("team__search", query="parental leave hotel laptop"),
        f"Sixteen weeks [{leave}]. Both are paid [{hotel}, {laptop}]. So is a pony [src:zzzzzzzz]. `[{leave}]`",
    )
    await ui.click("Chat with it")
    await ui.say("What do I get?", until="Sixteen weeks")
    for _ in ("live", "reloaded"):
        shown = f"Sixteen weeks1. Both are paid23. So is a pony [unknown source]. [{leave}]"
        await expect(ui.page.locator(".answer > .prose")).to_have_text(shown)
        await expect(rows(ui, "Sources")).to_contain_text(["handbook.pdf, Page 2", "travel.docx", "prices.xlsx"])
        await expect(ui.button("Copy answer")).to_be_visible()
        await ui.page.reload()
    await ui.click("Copy answer")
    copied = await ui.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("Sixteen weeks [1]. Both are paid [2] [3].")
    assert "\n[1] handbook.pdf, Page 2\n" in copied
    await ui.look("citations")
    await rows(ui, "Sources").nth(1).click()
    await ui.sees(MARKUP, ui.dialog)
    await ui.click("Close")
    await rows(ui, "Sources").nth(2).click()
    await expect(ui.dialog.get_by_role("row").nth(2).get_by_role("cell")).to_have_text(["2", "Laptop", "1800"])
    await ui.look("citation-sheet")
    await ui.click("Close")

    await ui.tab_to(number := ui.button("Source 1: handbook.pdf, Page 2"), "Shift+Tab")
    await ui.page.keyboard.press("Enter")
    await ui.sees("Parental leave lasts sixteen weeks.", ui.dialog)
    await ui.look("citation-passage")
    browser.expects("^A request to chrome(-extension)?://|favicon.ico")  # by its own PDF viewer
    async with ui.page.context.expect_page() as opening:
        await ui.click("Open the document")
    viewer = await opening.value
    await viewer.wait_for_url(re.compile(r"/citations/\w{8}/file#page=2$"))
    assert await viewer.evaluate("document.contentType") == "application/pdf"
    file = await site.owner.get(viewer.url)
    assert (file.content, file.headers["content-disposition"][:6]) == (HANDBOOK, "inline")
    await ui.page.keyboard.press("Escape")
    await expect(number).to_be_focused()


async def test_a_member_picks_a_folder_changes_sources_gives_the_base_to_her_agent_and_deletes_it(
    stopped_site, browser
):
    async def returns(request):
        return web.Response(text="Returns take 30 days.")

    (app := web.Application()).router.add_get("/returns", returns)
    async with WebServer(app) as shop:
        write("tools/disk.yaml", "type: files\ndirs: [notes]")
        for number in range(26):
            write(f"notes/day {number:02}.txt", f"Note {number}")
        write("notes/.env", "KEY=1")
        site = await stopped_site.start()
        await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [str(shop.make_url(""))]})
        ada = await site.user("ada", tools=["disk"])
        await ada.ok("POST", "/api/agents", {"name": "helper", "instructions": "Be brief."})
        await ada.ok("POST", "/api/knowledge", {"name": "notes"})
        ui = await (await browser.sign_in(site, "ada")).at("/knowledge/notes")
        async with ui.page.expect_file_chooser() as choosing:
            await ui.click("Choose a folder")
        await (await choosing.value).set_files("notes")
        await ui.sees("Uploaded 26 of 26 files · 1 left out")
        await ui.sees("26 documents")
        await ui.click("Next")
        await expect(rows(ui, "Documents")).to_have_count(1)
        await ui.fill({"Find a document": "day 07"})
        await ui.click("Delete notes/day 07.txt")
        await ui.click("Delete", ui.dialog)
        await ui.sees("25 documents")

        browser.expects("status of 422")
        await ui.click("Add a source")
        await ui.page.get_by_label("What a toolkit reaches").check()
        await ui.fill({"Toolkit": "disk", "Option 1": "space", "Value 1": "ENG"})
        await ui.sees("read with its toolkit's credentials", ui.dialog)
        await ui.click("Add")
        await ui.sees("can't be a source of documents", ui.dialog)
        await ui.look("knowledge-source")
        await ui.page.get_by_label("A web page").check()
        await ui.fill({"Address": str(shop.make_url("/returns"))})
        await ui.click("Add")
        await expect(ui.dialog).to_have_count(0)
        await ui.fill({"Find a document": "returns"})
        await ui.sees("/returns", rows(ui, "Documents"))
        await ui.click("Remove source 1")
        await ui.click("Remove")
        await ui.sees("No document matches")

    await ui.choose("Base actions", "Edit")
    await expect(ui.field("Embedding model")).to_have_count(0)
    await ui.fill({"Description": MARKUP})
    await ui.click("Save")
    await ui.sees(MARKUP, ui.field("Knowledge base"))
    await ui.click("Give to an agent")
    await ui.fill({"Agent": "helper"})
    await ui.click("Add to its tools")
    await ui.sees("helper can now search notes.")
    definition = (await ada.ok("GET", "/api/agents/helper"))["definition"]
    assert (definition["tools"], definition["instructions"]) == (["notes"], "Be brief.")

    admin = await (await browser.sign_in(site)).at("/knowledge/notes")
    await admin.sees("Only ada can search it")
    await admin.misses(re.compile("Drop files|Try a search|Sync now"))
    await admin.page.close()
    await ui.choose("Base actions", "Delete")
    await ui.click("Delete", ui.dialog)
    await ui.sees("No knowledge bases")


async def test_an_operators_base_is_pruned_by_an_admin_and_only_searched_by_a_member(stopped_site, browser):
    write_base(description="Our rules.")
    write_documents(leave="Everyone has 25 days.")
    site = await stopped_site.start()
    await site.user("ada", tools=["handbook"])
    member = await (await browser.sign_in(site, "ada")).at("/knowledge/handbook")
    await member.sees("docs/leave.md")
    await member.misses(re.compile("Drop files|Add a source|Sync now"))
    await member.page.close()

    ui = await (await browser.sign_in(site)).at("/knowledge")
    await ui.sees("1 document", rows(ui, "Bases"))
    await ui.look("knowledge-list")
    await ui.click("handbook")
    await ui.fill({"Only those that couldn't be read": True})
    await ui.sees("No document matches")
    await expect(ui.button("Base actions").or_(ui.button("Add a source"))).to_have_count(0)
    Path("docs/leave.md").unlink()
    await ui.click("Sync now")
    await ui.sees("It lists nothing")
    await ui.look("knowledge-problem")
    await ui.click("Prune")
    await ui.click("Prune", ui.dialog)
    await ui.sees("0 documents")


async def test_a_mark_counts_only_once_committed_and_a_shared_chat_shows_its_passage(site, browser):
    async with Client(site.url, site.owner.token) as client:
        base = await client.create_knowledge("notes")
        await base.upload(b"Everyone has 25 days.", "leave.txt")
        await base.sync()
    site.play(call("notes__search", query="days"), "Found it")
    await site.owner.run(session := await site.owner.session({"tools": ["notes"]}))
    await site.owner.ok("PUT", f"{session}/shares", {"users": ["*"]})
    await site.user("bob")
    ui = await (await browser.sign_in(site, "bob")).at(session)
    await ui.sees("Found it")

    mark = await mark_of(site, "notes", "days")
    model = site.script.model = HaltingModel(["zzzz]."], f"It is 25 [{mark}]. Or 30 [src:zzzz")
    await site.owner.ok("POST", f"{session}/messages", {"content": "How many?"})
    await expect(answer := ui.page.locator(".turn.last .prose")).to_have_text("It is 25. Or 30")
    model.may_go_on.set()
    await expect(answer).to_have_text("It is 251. Or 30 [unknown source].")
    await answer.get_by_role("button", name="Source 1: leave.txt").click()
    await ui.sees("Everyone has 25 days.", ui.dialog)
    await ui.sees("Only those who can search notes can open the whole document.", ui.dialog)


async def test_giving_a_base_to_everyones_agent_says_first_that_it_becomes_private(site, ui):
    await site.owner.ok("POST", "/api/agents", {"name": "helper"})
    await site.owner.ok("POST", "/api/knowledge", {"name": "notes", "is_private": False})
    await ui.at("/knowledge/notes")
    await ui.click("Give to an agent")
    await ui.fill({"Agent": "helper"})
    await ui.sees("Everyone can use helper now. With this it becomes private", ui.dialog)
    await ui.click("Add to its tools")
    await ui.sees("helper can now search notes.")
    assert (await site.owner.ok("GET", "/api/agents/helper/sharing"))["shared_with"] == []
