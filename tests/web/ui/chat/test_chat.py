import json
import re

from playwright.async_api import expect

from retinue.core.messages import Reply
from retinue.core.usage import Usage
from retinue.testing import ModelError, ScriptedModel, call, reply
from tests.server.harness import write
from tests.support import Latch, system_of
from tests.web.ui.browser import PHONE

ANSWER = """Checkout slowed after **release 4.12**, which dropped the index on `orders.customer_id`.

| Query | Before | After |
|---|--:|--:|
| Order history | 12 ms | 2,140 ms |
| Cart total | 8 ms | 9 ms |

```sql
CREATE INDEX CONCURRENTLY orders_by_customer ON orders (customer_id);
```"""


def said(model):
    """The texts that the model was last sent."""
    return [getattr(turn, "text", None) or getattr(turn, "content", None) for turn in model.requests[-1].messages]


async def test_a_task_shows_its_reasoning_calls_and_sub_agents_live_and_on_demand_later(stopped_site, browser):
    write("agents/default.agent.md", "---\nagents: [timekeeper]\nstate: {basket: []}\n---\nHelp.")
    write("agents/timekeeper.agent.md", "---\ntools: [time]\n---\nKeep time.")
    site = await stopped_site.start(prices={"lab/*": {"input": 1, "output": 10}})
    site.play(
        reply("I'll ask.", reasoning="The timekeeper knows.", calls=[call("timekeeper", task="When is it?")]),
        call("time__get_current_time", timezone="Asia/Tokyo"),
        "It is late in Tokyo.",
        call("update_state", changes={"basket": ["tea"]}),
        reply(ANSWER, usage=Usage(200_000, 3000)),
    )
    ui = await (await browser.sign_in(site)).at(await site.owner.session())
    await ui.say("Why is checkout slow?", until="release 4.12")
    await expect(ui.page.get_by_role("cell", name="2,140 ms")).to_have_css("text-align", "right")
    await expect(ui.page.locator(".hljs-keyword").first).to_have_text("CREATE")
    await ui.sees("$0.23", ui.page.locator(".bar"))
    await ui.click("Copy code")
    assert (await ui.page.evaluate("navigator.clipboard.readText()")).startswith("CREATE INDEX")

    async def unfold():
        await ui.misses("The timekeeper knows.")
        await ui.click("Reasoning")
        await ui.sees("The timekeeper knows.")
        await ui.main.get_by_role("button", name="timekeeper").click()
        inner = ui.page.get_by_role("region", name="Sub-agent timekeeper")
        await ui.sees("It is late in Tokyo.", inner)
        await expect(inner.get_by_role("button")).to_contain_text(" ms")
        await inner.get_by_role("button").click()
        await expect(inner.get_by_role("group", name="Result")).to_contain_text("Asia/Tokyo")

    await unfold()
    asked = []
    ui.page.on("request", lambda request: asked.append(request.url))
    await ui.page.reload()
    await ui.sees("release 4.12")
    assert not [url for url in asked if "/tasks/" in url]
    await ui.click("3 tool calls")
    await unfold()
    await expect(ui.main.get_by_text("release 4.12")).to_have_count(1)
    await ui.look("chat")
    await ui.click("State")
    await ui.sees('"tea"', ui.dialog)
    await ui.look("chat-state")


async def test_editing_retrying_and_branching_rewind_the_chat_in_every_tab(site, ui):
    model = site.play("One", "Two", ModelError("The key is wrong", code="auth"), "Two again", "One edited", "Branched")
    await ui.say("First", until="One")
    await ui.say("Second", until="Two")
    other = await ui.another()
    await other.sees("Two")

    await ui.click("Retry")
    await other.sees("The key is wrong")
    await ui.sees("this answer is kept")
    # The turn stays on the screen if the retry fails before it was ever shown.
    await expect(ui.message.or_(ui.button("Retry")).and_(ui.page.locator(":focus"))).to_have_count(1)
    await ui.look("chat-failed")
    await ui.click("Try again")
    await expect(other.page.locator(".answer .prose")).to_have_text(["One", "Two again"])
    await expect(ui.page.get_by_role("button", name="Copy answer")).to_have_count(2)
    await ui.click("Copy answer")
    assert await ui.page.evaluate("navigator.clipboard.readText()") == "Two again"

    original = ui.session
    await ui.button("Branch from here").first.click()
    await expect(ui.page.locator(".answer .prose")).to_have_text(["One"])
    assert ui.session != original

    await other.button("Edit").first.click()
    await other.fill({"Edit message": "First, edited"})
    await other.click("Send", other.page.locator(".turn"))
    await expect(other.page.locator(".bubble, .answer .prose")).to_have_text(["First, edited", "One edited"])
    await ui.say("Go on", until="Branched")
    assert said(model) == ["First", "One", "Go on"]


async def test_a_chat_from_an_openai_client_shows_and_exports_its_earlier_messages(site, browser):
    site.play("Four")
    spoken = [("user", "<b>One"), ("assistant", "Two"), ("user", "Three")]
    messages = [{"role": role, "content": text} for role, text in spoken]
    await site.owner.ok("POST", "/v1/chat/completions", {"model": "default", "messages": messages})
    [session] = await site.owner.items("/api/sessions")
    ui = await (await browser.sign_in(site)).at(f"/api/sessions/{session['id']}")

    await ui.sees("Four")
    await ui.click("Steps")
    await ui.click("Earlier messages, as the caller sent them")
    await ui.sees("User: <b>One")
    _, text = await ui.downloaded(ui.choose("Chat actions", "Export as Markdown"))
    assert [line for line in text.split("\n\n") if line[0] != "#"] == ["<b>One", "Two", "Three", "Four\n"]


async def test_chats_are_searched_renamed_shared_exported_and_deleted(site, browser):
    await site.user("vi", role="viewer")
    site.play("About ```pears```", "About plums")
    pears, plums = await site.owner.session(), await site.owner.session()
    await site.owner.run(pears, "Fruit one")
    await site.owner.run(plums, "Fruit two")
    ui = await browser.sign_in(site)
    chats = ui.page.get_by_role("list", name="Chats").get_by_role("link")
    await expect(chats).to_have_text(["Fruit two", "Fruit one"])
    await ui.field("Search chats").fill("PEARS")
    await expect(chats).to_have_text(["Fruit one"])
    await chats.click()
    await ui.choose("Chat actions", "Rename")
    await ui.fill({"Title": "Orchard <b>"})
    await ui.page.keyboard.press("Enter")
    await expect(ui.page).to_have_title("Orchard <b> · Retinue")
    await expect(ui.button("Chat actions")).to_be_focused()

    name, text = await ui.downloaded(ui.choose("Chat actions", "Export as Markdown"))
    assert (name, text) == ("Orchard-b.md", "# Orchard <b>\n\n## You\n\nFruit one\n\n## Agent\n\nAbout ```pears```\n")
    _, text = await ui.downloaded(ui.choose("Chat actions", "Export as JSON"))
    assert json.loads(text) == await site.owner.ok("GET", f"{pears}/export")

    await ui.choose("Chat actions", "Share")
    await ui.fill({"People": "vi"})
    await ui.look("chat-share")
    await ui.click("Save")
    await expect(ui.dialog).to_have_count(0)
    viewer = await browser.sign_in(site, "vi", viewport=PHONE)
    await viewer.sees("You can read chats that others share")
    await viewer.click("Menu")
    await viewer.click("Shared with me")
    await expect(viewer.link("Orchard <b>")).to_be_visible()
    await viewer.look("drawer")
    await viewer.click("Orchard <b>", viewer.dialog)
    await viewer.sees("This is owner's chat")
    await expect(viewer.message.or_(viewer.button("Retry"))).to_have_count(0)

    browser.expects("404")
    await ui.choose("Chat actions", "Delete")
    await ui.click("Delete")
    await ui.sees("No chat has those words")
    await viewer.sees("This chat isn't here")
    await viewer.look("chat-gone")
    assert [each["title"] for each in await site.owner.items("/api/sessions")] == ["Fruit two"]


async def test_a_chat_has_its_own_agent_model_prompt_parameters_and_tools(site, ui):
    keys = "welcome_message: Welcome to the **kitchen**\nconversation_starters: [Plan dinner, What is in season?]"
    write("agents/cook.agent.md", f"---\n{keys}\ntemperature: 0.9\n---\nYou cook.")
    model = site.play("Soup", "Tuned", "Bare")
    settings = ui.page.get_by_role("button", name="Chat settings")
    await ui.page.reload()
    await settings.click()
    await ui.fill({"Agent": "cook"})
    await expect(ui.field("Prompt")).to_have_value("You cook.")
    await ui.click("Apply")
    await ui.sees("Welcome to the kitchen")
    await ui.look("new-chat")
    await ui.click("Plan dinner")
    await ui.sees("Soup")
    assert (system_of(model.requests[-1]), model.requests[-1].temperature) == ("You cook.", 0.9)

    await settings.click()
    await ui.click("Parameters")
    await ui.fill({"Model": "lab/other", "Prompt": "You bake.", "Temperature": "0.05", "time": True})
    await ui.page.get_by_role("button", name="tools in time").click()
    await ui.fill({"get_current_time": False})
    await ui.look("chat-settings")
    await ui.click("Apply")
    await ui.sees("cook · other")
    await ui.say("Again", until="Tuned")
    body = site.provider.bodies[-1]
    assert (body["model"], body["temperature"], system_of(model.requests[-1])) == ("other", 0.05, "You bake.")
    names = [tool.name for tool in model.requests[-1].tools]
    assert names and all(name.startswith("time__") for name in names) and "time__get_current_time" not in names

    await settings.click()
    await ui.fill({"Agent": "No agent"})
    await ui.click("Apply")
    await expect(settings).to_contain_text("No agent")
    await ui.say("Once more", until="Bare")
    assert (system_of(model.requests[-1]), list(model.requests[-1].tools)) == ("", [])


async def test_text_from_a_model_or_a_tool_is_never_markup_and_fetches_nothing(site, ui):
    spy = f"{site.provider.url}/spy?d=notes"
    hostile = [
        f'<img src="{spy}" onerror="window.hit = 1"><script>window.hit = 1</script>',
        f"![chart]({spy}) ![own](/api/me) ![vector](data:image/svg+xml;base64,PHN2Zy8+)",
        "[run](javascript:window.hit=1) [out](/api/sign-out) [data](data:text/html,x) [fine](https://example.com/a)",
        "main.py &amp; a<br>b",
        f"{'>' * 5000} deep\n\n{'*' * 20000}x{'*' * 20000}\n\n{'[' * 20000}",
        "The end",
    ]
    site.play(call("<b>tool</b>", text="<i>\u202eargument</i>", more="A1\U000e0100\u3164 ❤️"), "\n\n".join(hostile))
    asked = []
    ui.page.on("request", lambda request: asked.append(request.url))
    await ui.at(await site.owner.session())
    await ui.say("<u>Hello</u>", until="The end")
    await ui.page.locator(".call > button").click()
    for text in (
        "<u>Hello</u>",
        "<script>window.hit = 1</script>",
        "<i>\\u{202e}argument</i>",
        "A1\\u{e0100}\\u{3164} ❤️",
        "main.py & a",
    ):
        await ui.sees(text)
    links = await ui.page.locator(".turn a").evaluate_all("(links) => links.map((a) => [a.href, a.target, a.rel])")
    assert {href for href, *_ in links} == {spy, "https://example.com/a"}
    assert all(rest == ["_blank", "noopener noreferrer"] for _, *rest in links)
    await expect(ui.page.locator(".turn :is(img, script, u, i, b)")).to_have_count(0)
    assert spy not in asked and await ui.page.evaluate("window.hit") is None

    policy = (await site.nobody.get("/chat/any")).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy and "http" not in policy


async def test_a_long_chat_opens_at_its_end_and_loads_earlier_messages_when_asked(site, browser):
    site.play(*(f"Answer {number}." for number in range(25)), "Rewound")
    session = await site.owner.session()
    for number in range(25):
        await site.owner.run(session, f"Question {number}")
    ui = await (await browser.sign_in(site)).at(session)
    await expect(ui.main.get_by_text("Answer 24.")).to_be_in_viewport()
    await expect(ui.page.locator(".turn")).to_have_count(10)
    await expect(ui.button("Steps")).to_have_count(0)
    await ui.click("Earlier messages")
    await expect(ui.page.locator(".turn")).to_have_count(25)
    await expect(ui.main.get_by_text("Answer 15.")).to_be_in_viewport()
    await ui.click("Go to the end")
    await expect(ui.main.get_by_text("Answer 24.")).to_be_in_viewport()

    await ui.page.reload()
    await ui.sees("Answer 24.")
    third = (await site.owner.items(f"{session}/tasks"))[2]["id"]
    await site.owner.ok("POST", f"{session}/retry", {"task_id": third})  # further back than this tab has loaded
    await expect(ui.page.locator(".answer .prose")).to_have_text(["Answer 0.", "Answer 1.", "Rewound"])


async def test_an_answer_that_was_cut_off_shows_once_and_says_so_also_after_a_reload(site, ui):
    site.play(reply("- [x] Half of", finish_reason="length"), "Later")
    await ui.at(await site.owner.session())
    await ui.say("Write", until="Half of")
    for _ in ("live", "reloaded"):
        await expect(ui.button("Retry")).to_be_visible()
        await expect(ui.page.locator(".answer .prose")).to_have_text(["☑ Half of"])
        await expect(ui.page.locator(".answer .warning")).to_have_text([re.compile("Raise “Most tokens in a reply”")])
        await ui.page.reload()
    await ui.say("More", until="Later")
    await ui.button("Retry").first.click()
    await ui.sees("All that came after it stays with this version")
    await ui.page.keyboard.press("Escape")
    await expect(ui.dialog).to_have_count(0)
    assert len(await site.owner.items(f"{ui.session}/tasks")) == 2


async def test_settings_stay_with_a_draft_and_tabs_agree_on_both(site, ui):
    model = site.play("One")
    settings = "Chat settings: Default agent"
    await ui.click(settings)
    await ui.fill({"Prompt": "Be brief.", "time": True})
    await ui.click("Apply")
    other = await ui.another()
    await expect(other.message).to_be_visible()
    await ui.message.fill("Hello")
    await expect(other.message).to_have_value("Hello")
    await other.click("Approvals")
    await other.click("New chat")
    await other.click("Send")
    await other.sees("One", other.page.locator(".answer"))
    assert (system_of(model.requests[0]), bool(model.requests[0].tools)) == ("Be brief.", True)
    await expect(ui.message).to_have_value("")
    await ui.click(settings)
    await expect(ui.field("Prompt")).to_have_value("")

    await site.owner.ok("PATCH", other.session, {"changes": {"tools": []}})
    await other.page.get_by_role("button", name="Chat settings").click()
    await expect(other.field("time")).not_to_be_checked()


async def test_a_structured_answer_is_shown_as_an_object_while_it_streams(site, browser):
    latch = Latch()

    class Pausing(ScriptedModel):
        async def complete(self, request, sink):
            sink.text('{"severity":3,"reason":"Checkout is')
            await latch.hold()
            sink.text(' down"}')
            return Reply(text='{"severity":3,"reason":"Checkout is down"}')

    site.script.model = Pausing()
    session = await site.owner.session({"name": "rater", "output_schema": {"type": "object"}})
    ui = await (await browser.sign_in(site)).at(session)
    await ui.say("Rate it", until='"reason": "Checkout is"')
    latch.release.set()
    await ui.sees('"reason": "Checkout is down"')
