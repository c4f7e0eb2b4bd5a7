import random
import signal

from playwright.async_api import expect

from tests.web.stage import HaltingModel

_HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def answer_in(tab):
    return expect(tab.page.locator(".turn.last .answer .prose"))


async def test_an_answer_carries_on_through_a_reload_a_second_tab_and_a_killed_server(killable):
    server, ui = killable
    model = server.script.model = HaltingModel(["Begun anew 🙂 and ended."], "One 🙂 ")
    await ui.say("Count", until="One 🙂")
    await expect(ui.page.get_by_role("img", name="Running")).to_be_visible()
    model.say("two ")
    await ui.page.reload()
    other = await ui.another()
    await answer_in(other).to_have_text("One 🙂 two")
    await other.page.evaluate(_HIDE, True)
    model.say("three")
    await answer_in(ui).to_have_text("One 🙂 two three")
    await other.page.evaluate(_HIDE, False)
    await answer_in(other).to_have_text("One 🙂 two three")

    await server.end(signal.SIGKILL)
    await ui.sees("The server can't be reached")
    await ui.look("chat-outage")
    model = server.script.model = HaltingModel([" and ended."], "Anew 🙂")
    await server.start()
    for tab in (ui, other):
        await answer_in(tab).to_have_text("Anew 🙂")
    model.may_go_on.set()
    for tab in (ui, other):
        await expect(tab.button("Retry")).to_be_visible()
        await answer_in(tab).to_have_text("Anew 🙂 and ended.")
        await tab.misses("can't be reached")


async def test_a_message_queues_behind_a_task_and_stop_ends_both(site, ui):
    site.script.model = HaltingModel([], "Half an answer")
    await ui.say("First", until="Half an answer")
    await site.owner.ok("POST", f"{ui.session}/messages", {"content": "Second"})
    await ui.sees("Queued")
    await ui.say("Shorter")
    await ui.page.reload()
    await expect(ui.page.locator(".bubble")).to_have_text(["First", "Shorter", "Second"])
    await ui.click("Stop")
    await expect(ui.main.get_by_text("Stopped.", exact=True)).to_have_count(2)
    await expect(ui.button("Stop")).to_have_count(0)
    shown = await ui.page.locator(".answer .prose").all_inner_texts()
    await ui.page.reload()
    await expect(ui.main.get_by_text("Stopped.", exact=True)).to_have_count(2)
    await ui.sees("The agent sees this with the next message.")
    assert await ui.page.locator(".answer .prose").all_inner_texts() == shown


PIECES = [
    "# Title\n",
    "Some *text* and `code`,\r\nwrapped.\n\n",
    "1. one\n\n2. two\n   - inner\n\n",
    "- a\n- b\n",
    "```\nfenced\n\nstill\n```\n",
    "| a | b |\n|---|---|\n| 1 | 2 |\n\n",
    "> quote\nlazy\n\n",
    "$$\na\n=\n- b\n# c\n$$\n",
    "Say \\(x_1\\):\n\\[\n+ y\n\\]\n\n",
    "Underlined\n---\n",
    "    indented\n\n    more\n",
    "\n",
]


async def test_markdown_that_streams_in_any_pieces_ends_as_it_does_whole(site, ui):
    chance = random.Random(6)
    text = "".join(chance.choices(PIECES, k=60)) + "\nThe end"
    model = site.script.model = HaltingModel([""], text[0])
    await ui.say("Write")
    await expect(ui.page.locator(".streaming")).to_be_attached()
    place = 1
    while place < len(text):
        model.say(text[place : (place := place + chance.randint(1, 12))])
        await ui.page.evaluate("new Promise(requestAnimationFrame)")
    await ui.sees("The end")
    await expect(ui.page.locator(".katex").first).to_be_attached()
    streamed = await ui.page.locator(".answer .prose").inner_html()
    await ui.page.reload()
    await ui.sees("The end")
    await expect(ui.page.locator(".katex").first).to_be_attached()
    assert await ui.page.locator(".answer .prose").inner_html() == streamed


_WATCH = """() => {
    window.changed = 0;
    const observer = new MutationObserver((changes) => { window.changed += changes.length; });
    window.finished = [...document.querySelector(".streaming").children].slice(0, -2);
    const all = { subtree: true, childList: true, characterData: true, attributes: true };
    for (const block of finished) observer.observe(block, all);
    return finished.length;
}"""


async def test_a_long_answer_leaves_its_finished_blocks_alone(site, ui):
    def paragraphs(numbers):
        return "".join(f"Paragraph {number} has **bold** text{' and more' * 22}.\n\n" for number in numbers)

    model = site.script.model = HaltingModel(["The end"], paragraphs(range(200)))
    await ui.say("Write 20,000 tokens", until="Paragraph 199")
    assert await ui.page.evaluate(_WATCH) == 198
    for start in range(200, 400, 10):
        model.say(paragraphs(range(start, start + 10)))
        await ui.sees(f"Paragraph {start + 9} ")
    model.may_go_on.set()
    await expect(ui.button("Retry")).to_be_in_viewport()
    assert await ui.page.evaluate("[changed, finished.every((block) => block.isConnected)]") == [0, True]
