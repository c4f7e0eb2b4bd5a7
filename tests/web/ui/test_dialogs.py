"""Each dialog can be worked with the keyboard alone, and keeps its unsaved edits. One walk opens them all."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from retinue import Client
from retinue.testing import call
from tests.incidents.support import Room
from tests.toolkits.forge.fake_github import REPO, TOKEN, FakeGitHub
from tests.web.ui.browser import PHONE

SOURCES = Path(__file__).resolve().parents[3] / "web/ui/src"
NOT_OPENED = ["Prune .+\\?", "Stop using the local model\\?"]
"""These need the operator's folder and a download. Each is a plain confirmation, like many that are opened."""
ONLY_PICK = ("Silence", "Attach ", "Assign", "Give ", "Grant ", "Communications lead")
"""The titles of the dialogs that make one choice and keep no draft, or that keep it even when they are closed."""

_WATCH = """(dialog) => {
    const isOffered = (each) => each.checkVisibility({ visibilityProperty: true }) && !each.matches(":disabled");
    const all = (selector) => [...dialog.querySelectorAll(selector)].filter(isOffered);
    const start = document.activeElement, fields = all("input, select, textarea");
    const controls = "a[href], button, input:not([type=radio]), input:checked, select, textarea, summary";
    window.walk = { unreached: new Set(all(controls)), outside: [], isRound: false, submits: 0 };
    window.onFocus ??= (event) => walk.onFocus(event);
    addEventListener("focusin", onFocus);
    walk.onFocus = ({ target }) => {
        walk.unreached.delete(target);
        if (!dialog.contains(target)) walk.outside.push(target.outerHTML);
        walk.isRound ||= target === start;
    };
    return {
        title: dialog.querySelector("h2").textContent,
        hasFocus: fields.length && !dialog.matches(".drawer") ? fields.includes(start) : dialog.contains(start),
        controls: walk.unreached.size,
        hasForm: Boolean(dialog.querySelector("form")),
        hasField: fields.some((each) => !each.readOnly),
    };
}"""
_HOLD_SUBMIT = """(form) => {
    form.noValidate = true;
    const hold = (event) => (event.preventDefault(), event.stopPropagation(), walk.submits++);
    form.addEventListener("submit", hold, { once: true });
}"""
_KEY_THAT_EDITS = """() => {
    const field = document.activeElement;
    if (field.matches("select, [type=radio]")) return field.selectedIndex > 0 ? "ArrowUp" : "ArrowDown";
    field.select();
    return "7";
}"""
_VALUES = """(dialog) => [...dialog.querySelectorAll("input, select, textarea")]
    .map((each) => (each.matches("[type=radio], [type=checkbox]") ? each.checked : each.value))"""


class Walk:
    def __init__(self, ui):
        self.ui, self.keys, self.titles = ui, ui.page.keyboard, []

    async def visit(self, path):
        """Without loading the page again."""
        await self.ui.page.evaluate(
            "(path) => history.pushState(null, '', path)", path.replace("/api/sessions", "/chat")
        )

    async def open(self, opener):
        """Press a button, or a menu's item that is given as `menu > item`. Return the button."""
        name, _, item = opener.partition(" > ")
        button = self.ui.main.get_by_role("button", name=re.compile(f"^{re.escape(name).replace('/', '.')}(:|$)")).first
        await button.press("Enter")
        if item:
            await self.ui.page.get_by_role("menuitem", name=item).press("Enter")
        await self.settle()
        return button

    async def settle(self):
        await expect(self.ui.dialog).to_have_count(1)
        await expect(self.ui.dialog.locator(".loading")).to_have_count(0)

    async def go_round(self):
        """The focus is in the dialog, and Tab takes it to every control and nowhere else."""
        found = await self.ui.dialog.evaluate(_WATCH)
        self.titles.append(found["title"])
        for presses in range(1, 4 * found["controls"]):
            await self.keys.press("Tab")
            if presses >= found["controls"] and await self.ui.page.evaluate("walk.isRound"):
                break
        walked = await self.ui.page.evaluate(
            "[walk.isRound, walk.outside, [...walk.unreached].map((e) => e.outerHTML)]"
        )
        assert (found["hasFocus"], *walked) == (True, True, [], []), found["title"]
        return found

    async def escape_to(self, target):
        await self.keys.press("Escape")
        await expect(self.ui.dialog).to_have_count(0)
        await expect(target).to_be_focused()

    async def check(self, path, *openers):
        await self.visit(path)
        for opener in openers:
            button = await self.open(opener)
            found = await self.go_round()
            if found["hasForm"]:
                await self.ui.dialog.locator("form").evaluate(_HOLD_SUBMIT)
                await self.ui.dialog.locator("[type=submit]").press("Enter")
                assert await self.ui.page.evaluate("walk.submits") == 1, found["title"]
            await self.escape_to(button)
            if found["hasForm"] and found["hasField"] and not found["title"].startswith(ONLY_PICK):
                await self.check_draft(path, opener)

    async def leave_and_reopen(self, path, opener):
        await self.visit("/approvals")
        await self.ui.sees("Nothing waits for you")
        await self.visit(path)
        await self.open(opener)

    async def check_draft(self, path, opener):
        dialog = self.ui.dialog
        await self.open(opener)
        before = await dialog.evaluate(_VALUES)
        await self.keys.press(await self.ui.page.evaluate(_KEY_THAT_EDITS))
        await self.settle()
        edited = await dialog.evaluate(_VALUES)
        await self.leave_and_reopen(path, opener)
        assert before != edited == await dialog.evaluate(_VALUES), opener
        await self.ui.sees("Your unsaved changes are back", dialog)
        await dialog.get_by_role("button", name="Close", exact=True).press("Enter")
        await expect(dialog).to_have_count(0)
        # The page would ask before it is closed if any draft were left.
        assert await self.ui.page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))"), opener

    async def submit(self, path, opener, typed, then):
        """Type into the first field and press Enter. The dialog that follows has the focus, and gives it back."""
        await self.visit(path)
        button = await self.open(opener)
        await self.keys.type(typed)
        await self.keys.press("Enter")
        await self.ui.sees(then, self.ui.dialog)
        await self.settle()
        await self.go_round()
        await self.escape_to(button)


def titles_in_the_sources():
    """For each dialog with a literal title, a pattern that it matches."""
    code = "\n".join(path.read_text("utf-8") for path in SOURCES.rglob("*.tsx"))
    for title in re.findall(
        r"<(?:Dialog|Confirm|ConfirmDeletion|NewToken)\s+title=(\".*?\"|\{.*?\}(?=\s+\w+=))", code, re.S
    ):
        texts = [plain or filled for plain, filled in re.findall(r'"(.*?)"|`(.*?)`', title)]
        if texts:
            yield "|".join(
                ".+".join(map(re.escape, re.split(r"\$\{.*?\}", text))).replace("\\ ", " ") for text in texts
            )


async def one_of_everything(site, github):
    """Return the paths of the pages that have dialogs and ids."""
    owner, room = site.owner, Room(site)
    mine = {"api_base": site.provider.url, "api_key": "sk-saved", "model_ids": ["scripted"]}
    await owner.ok("PATCH", "/api/settings", {"providers": {"mine": mine}, "allowed_urls": [github.url]})
    await owner.ok("PUT", "/api/prices", {"model": "mine/scripted", "input": 1, "output": 1})
    await owner.ok("PUT", "/api/credentials/provider/mine", {"values": {"api_key": "sk-own"}})
    await owner.ok("POST", "/api/memory", {"text": "Tea"})
    proxy = {"addresses": ["127.0.0.1"], "secret": "what-only-the-proxy-knows"}
    await owner.ok("PATCH", "/api/settings/sign-in", {"proxy": proxy, "default_role": "member"})
    await site.nobody.ok(
        "GET", "/api/me", headers={"X-Forwarded-User": "sam", "X-Retinue-Proxy-Secret": proxy["secret"]}
    )

    toolkit = {
        "type": "github",
        "settings": {"base_url": github.url, "repository": REPO},
        "secrets": {"access_token": TOKEN},
    }
    await owner.ok("POST", "/api/saved-toolkits", {"name": "repo", "toolkit": toolkit})
    await owner.ok("POST", "/api/agents", {"name": "helper", "toolsets": {"own": toolkit}})
    trigger = await owner.ok(
        "POST", "/api/triggers", {"agent": "helper", "name": "hook", "webhook": "hook", "secret": "a-secret"}
    )
    await owner.ok("POST", "/api/channels", {"url": github.url, "name": "pager", "events": ["approval"]})
    async with Client(site.url, owner.token) as client:
        await (base := await client.create_knowledge("notes")).upload(b"Leave lasts a week.", "leave.txt")
        await base.sync()
        [passage] = await base.search("leave")
    await owner.ok("POST", "/api/knowledge", {"name": "pages", "sources": [f"{github.url}/page"]})

    await owner.ok("POST", "/api/agents", {"name": "reader", "tools": ["notes"]})
    site.play("Seen", call("notes__search", query="leave"), f"A week [src:{passage.id}].")
    file = await owner.ok("POST", "/api/files", files={"file": ("a.txt", b"Text")})
    chat = await owner.session("reader")
    first = await owner.run(chat, [{"type": "file", "id": file["id"]}])
    await owner.run(chat, "How long?")
    await owner.ok("PUT", f"{chat}/tasks/{first['task_id']}/case")

    await room.agent("sleuth", "investigate", online=False)
    alert = await room.fire(alertname="DiskFull")
    await room.ok("POST", "incidents", {"title": "Down"})
    await room.ok("POST", "knowledge", {"kind": "fact", "title": "Disks", "body_markdown": "They fill."})
    return chat, f"/automations/{trigger['id']}", f"/alerts/investigations/{alert['investigation_id']}"


@pytest.mark.timeout(400)
async def test_each_dialog_works_by_keyboard_and_keeps_its_draft(stopped_site, browser):
    async with FakeGitHub() as github:
        github.push("main", {"README.md": b"Shop"})
        site = await stopped_site.start(providers={}, connectors={"code": {"base_url": github.url, "token": TOKEN}})
        chat, trigger, investigation = await one_of_everything(site, github)
        ui = await browser.sign_in(site)
        walk = Walk(ui)
        check, keys = walk.check, ui.page.keyboard

        in_chat = (f"Chat actions > {item}" for item in ("Rename", "Share", "Allowed tools", "Delete"))
        await check(chat, *in_chat, "Chat settings", "State", "a.txt", "Retry", "Source 1", "Attach from a repository")
        await check(chat, "Bad answer", "Add to evals")
        await check("/agents/helper", "Share", "Set up a toolkit or MCP server", "Edit own", "Agent actions > Delete")
        await check("/agents/reader/evals", "Remove a.txt")
        await check("/toolkits/repo", "Give to an agent", "Grant", "Delete")
        await check("/knowledge", "New base")
        await check(
            "/knowledge/notes", "Base actions > Edit", "Base actions > Delete", "Give to an agent", "Delete leave.txt"
        )
        await check("/knowledge/pages", "Add a source", "Remove source 1")
        await check("/automations", "New trigger")
        await check(trigger, "Run now", "Trigger actions > Edit", "Trigger actions > Delete")
        await check("/automations/channels", "Add channel", "Remove pager")
        await check("/alerts", "Send a test alert")
        await check("/alerts/1", "Silence", "Attach to an incident", "Delete")
        await check(investigation, "Make an incident", "Assign")
        await check("/alerts/incidents", "Declare an incident")
        in_incident = (f"Incident actions > {item}" for item in ("Edit", "Escalate", "Delete"))
        await check(
            "/alerts/incidents/1", *in_incident, "Begin triage", "Give the role Communications lead", "Add a task"
        )
        await check("/alerts/agents", "Agent token", "Edit sleuth", "Revoke sleuth", "Webhook token")
        await check("/alerts/knowledge", "New note")
        await ui.button("Disks Fact").press("Enter")
        await check("/alerts/knowledge", "Delete")
        await check("/settings/memory", "Add note", "Delete Tea")
        await check("/settings/credentials", "Add", "Replace mine", "Delete mine")
        await check(
            "/settings/providers",
            "Add provider",
            "Edit mine",
            "Remove mine",
            "Add price",
            "Remove the price of mine/scripted",
        )
        await check("/settings/users", "Add user", "Edit sam")
        await check("/settings/tokens", "New token")

        # A dialog that leads to another, or whose content is replaced
        await walk.submit("/settings/users", "Add user", "ada", then="It works once")
        opener = await walk.open("Edit sam")
        await ui.button("Disconnect").press("Enter")
        await ui.sees("Their user stays")
        await walk.go_round()
        await keys.press("Escape")
        await ui.sees("Edit sam", ui.dialog)
        await walk.escape_to(opener)
        await walk.submit("/alerts/agents", "Agent token", "hermes", then="retinue worker")
        await walk.submit("/settings/tokens", "New token", "CI", then="Copy it now")
        await check("/settings/tokens", "Revoke CI")
        await walk.open("Revoke CI")
        await keys.press("Tab")
        await keys.press("Enter")
        await expect(ui.button("Revoke CI")).to_have_count(0)
        await expect(ui.main).to_be_focused()

        await walk.visit("/automations")
        opener = await walk.open("New trigger")
        await ui.fill(
            {"Agent or workflow": "helper", "Name": "second", "It starts": "By a webhook", "Webhook name": "second"}
        )
        await ui.field("Name").press("Enter")
        await ui.sees("Your new webhook")
        await walk.go_round()
        await keys.press("Escape")

        await walk.visit("/settings/credentials")
        await walk.open("Replace mine")
        await ui.fill({"API key": "s3cret"})
        await walk.leave_and_reopen("/settings/credentials", "Replace mine")
        await expect(ui.field("API key")).to_have_value("s3cret")
        await ui.look("credentials-restored")
        assert "s3cret" not in await ui.page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
        await ui.field("API key").press("Enter")
        await expect(ui.dialog).to_have_count(0)
        await expect(ui.button("Replace mine")).to_be_focused()

        await walk.visit(trigger)
        await walk.open("Run now")
        await ui.fill({"Body": '{"half": '})
        await walk.leave_and_reopen(trigger, "Run now")
        await expect(ui.field("Body").and_(ui.page.locator(":invalid"))).to_have_value('{"half": ')

        await ui.page.set_viewport_size(PHONE)
        await check("/settings", "Menu")

    missed = [title for title in titles_in_the_sources() if not any(re.fullmatch(title, seen) for seen in walk.titles)]
    assert sorted(missed) == NOT_OPENED
