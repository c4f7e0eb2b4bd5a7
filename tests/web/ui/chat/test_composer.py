import base64
import io
import wave

import pytest
from playwright.async_api import expect

from retinue.core.content import text_of
from tests.documents import samples
from tests.net.raw_server import Answer, RawServer, json_answer
from tests.server.harness import write
from tests.toolkits.forge.fake_github import REPO, TOKEN, FakeGitHub

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
_BRING = """(box, [kind, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    box.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options));
}"""


async def test_files_come_by_picker_drop_and_paste_and_stay_through_a_reload_and_an_edit(site, ui, browser):
    model = site.play("Read them", "Read them again")
    write("notes.txt", "Picked words")
    async with ui.page.expect_file_chooser() as chooser:
        await ui.click("Attach files")
    await (await chooser.value).set_files("notes.txt")
    await ui.sees("notes.txt")
    for kind, name, data in (
        ("drop", "dropped.md", b"Dropped words"),
        ("paste", "shot.png", PIXEL),
        ("drop", "no.txt", b"x"),
    ):
        await ui.message.evaluate(_BRING, [kind, name, list(data)])
        await ui.sees(name)
    await ui.click("Remove no.txt")
    browser.expects("422.*/api/files")
    await ui.message.evaluate(_BRING, ["drop", "junk.bin", [0, 1, 255]])
    await ui.sees("junk.bin can't be attached")
    await ui.message.fill("Read these")
    await ui.look("composer-files")

    await ui.page.reload()
    await expect(ui.message).to_have_value("Read these")
    await ui.message.press("Enter")
    await ui.sees("Read them")
    await expect(ui.page.get_by_role("img", name="shot.png")).to_be_visible()
    await ui.click("notes.txt")
    assert await ui.downloaded(ui.click("Download")) == ("notes.txt", "Picked words")
    await ui.click("Close")
    await ui.click("Edit")
    await ui.fill({"Edit message": "Read these well"})
    await ui.click("Send", ui.page.locator(".turn"))
    await ui.sees("Read them again")
    [turn] = model.requests[-1].messages
    assert [part["type"] for part in turn.content].count("image") == 1
    assert all(words in text_of(turn.content) for words in ("Read these well", "Picked words", "Dropped words"))


async def test_a_repositorys_files_are_picked_with_an_estimate(stopped_site, browser):
    async with FakeGitHub() as github:
        github.push("main", {"README.md": b"x" * 400, "src/cart.py": b"total = 12\n" * 400, "src/old.py": b"y" * 8000})
        site = await stopped_site.start(connectors={"code": {"base_url": github.url, "token": TOKEN}})
        model = site.play("Seen")
        ui = await browser.sign_in(site)
        await ui.click("Attach from a repository")
        await ui.fill({"Repository": REPO, "src/": True})
        await ui.sees("About 3.1K tokens in 2 files")
        await ui.click("Open src")
        await expect(ui.field("cart.py")).to_be_checked()
        await ui.fill({"Leave out": "old.*"})
        await ui.sees("About 1.1K tokens in 1 file")
        await ui.look("repository-picker")
        await ui.click("Cancel")
        await ui.click("Attach from a repository")
        await ui.sees("About 1.1K tokens in 1 file")
        await ui.click("Attach")
        await expect(ui.dialog).to_have_count(0)
        await ui.say("Review", until="Seen")
    sent = text_of(model.requests[0].messages[0].content)
    assert "total = 12" in sent and "yyy" not in sent


async def test_skills_are_completed_in_any_script(stopped_site, browser):
    for name in ("翻译", "U\u0308bersicht"):
        write(f"skills/{name}/SKILL.md", "Steps.")
    site = await stopped_site.start()
    site.play("Done")
    ui = await (await browser.sign_in(site)).at(await site.owner.session())
    await expect(ui.message).to_have_attribute("placeholder", "Message, or @ for a skill")
    await ui.message.fill("这句话")
    await ui.message.press("Home")
    for typed in ("请用＠翻", "@über"):
        await ui.page.keyboard.type(typed)
        await expect(ui.page.get_by_role("option")).to_have_count(1)
        await ui.page.keyboard.press("Tab")
    await expect(ui.message).to_have_value("请用＠翻译 @U\u0308bersicht 这句话")
    await ui.page.keyboard.press("Enter")
    await ui.sees("Using the skill 翻译.")


async def test_skills_are_completed_and_enter_sends_only_when_it_should(stopped_site, browser):
    for name in ("release-notes", "review"):
        write(f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: How to do {name}.\n---\nSteps of {name}.")
    site = await stopped_site.start()
    model = site.play("Done")
    ui = await (await browser.sign_in(site)).at(await site.owner.session())
    keyboard, options = ui.page.keyboard, ui.page.get_by_role("option")
    await expect(ui.message).to_have_attribute("placeholder", "Message, or @ for a skill")
    await keyboard.type("a@re")
    await expect(options).to_have_count(0)
    await keyboard.type(" @re")
    await expect(options).to_have_count(2)
    await ui.look("skill-completion")
    await keyboard.press("ArrowDown")
    await keyboard.press("Enter")
    await keyboard.press("Shift+Enter")
    await expect(ui.message).to_have_value("a@re @review \n")

    devtools = await ui.page.context.new_cdp_session(ui.page)
    await devtools.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    await devtools.send("Input.insertText", {"text": "日本"})
    await ui.message.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari sends it
    await keyboard.type("!")
    await keyboard.press("Enter")
    await ui.sees("Using the skill review.")
    await ui.sees("Done")
    assert len(model.requests) == 1 and text_of(model.requests[0].messages[0].content).startswith(
        "a@re @review \n日本!"
    )


async def test_a_draft_survives_a_failed_send_and_is_sent_once(site, ui, browser):
    site.play("Got it")
    browser.expects("400.*/messages")

    async def lose_the_answer(route):
        await route.fetch()
        await route.fulfill(status=400, body="A proxy's page")

    await ui.page.route("**/messages", lose_the_answer, times=1)
    await ui.message.fill("Pay the invoice")
    await ui.click("Send")
    await ui.sees("Your message is still here.")
    await ui.page.reload()
    await expect(ui.message).to_have_value("Pay the invoice")
    await ui.click("Send")
    await ui.sees("Got it")
    [session] = await site.owner.items("/api/sessions")
    assert len(await site.owner.items(f"/api/sessions/{session['id']}/tasks")) == 1
    await ui.click("New chat")
    await expect(ui.message).to_have_value("")


@pytest.mark.parametrize("browser", ["whole chromium"], indirect=True)  # for the microphone
async def test_dictation_and_reading_aloud_go_through_the_operators_services(stopped_site, browser):
    with wave.open(sound := io.BytesIO(), "wb") as writing:
        writing.setparams((1, 2, 8000, 0, "NONE", ""))
        writing.writeframes(bytes(16000 * 60))
    spoken = Answer(sound.getvalue(), headers={"Content-Type": "audio/wav"})
    async with RawServer(json_answer({"text": "spoken words"})) as ears, RawServer(spoken) as mouth:
        site = await stopped_site.start()
        ui = await browser.sign_in(site)
        await ui.click("Dictate")
        await ui.sees("This server has no service for dictation.")

        browser.expects("net::ERR_|503")
        await site.start(audio={"transcription": {"base_url": ears.url}, "tts": {"base_url": mouth.url}})
        site.play("It is **sunny**.\n\n```\ncode\n```")
        await ui.page.reload()
        await ui.message.fill("Typed and")
        await ui.click("Dictate")
        await ui.click("Finish dictating")
        await expect(ui.message).to_have_value("Typed and spoken words")
        await ui.click("Send")
        async with ui.page.expect_request("blob:**"):
            await ui.click("Read aloud")
        await ui.click("Stop reading")
        await expect(ui.button("Read aloud")).to_be_visible()
    assert b'filename="audio.webm"' in ears.requests[0].body
    assert mouth.requests[0].json["input"].strip() == "It is sunny."


async def test_a_files_text_can_be_seen_before_and_after_it_is_sent(site, browser):
    def fill(book):
        book.active.append(["washers", 12])
        book.create_sheet("Old").sheet_state = "hidden"

    site.play("Read")
    ui = await (await browser.sign_in(site)).at(await site.owner.session())
    file = {"name": "stock.xlsx", "mimeType": "text/plain", "buffer": samples.workbook(fill)}
    await ui.page.locator("input[type=file]").set_input_files(file)
    for hint in ("The model will get this text.", "the text that the model got"):
        await ui.page.get_by_role("button", name="stock.xlsx", exact=True).click()
        for text in (hint, "| 1 | washers | 12 |", "The hidden sheet Old is left out."):
            await ui.sees(text, ui.page.get_by_role("dialog"))
        await ui.page.keyboard.press("Escape")
        if "will" in hint:
            await ui.say("Count", until="Read")
    await ui.sees("stock.xlsx: The hidden sheet Old is left out.")
