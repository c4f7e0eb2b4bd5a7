"""A person at a real browser. Any console error, and any request that leaves loopback, fails the test."""

import os
import re
import shutil
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from retinue.server import static

_NAMES = (os.environ.get("RETINUE_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
HEADLESS_SHELL = None if "RETINUE_TEST_BROWSER" in os.environ else shutil.which("chromium-headless-shell")
"""Chromium's engine without its windows, which halves a test's CPU."""
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
AXE = Path(__file__).resolve().parents[3] / "web/node_modules/axe-core/axe.min.js"
SHOTS = os.environ.get("RETINUE_TEST_SHOTS")
"""A folder. With it, `look` also saves each view at both widths and in both themes."""
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
OUTAGE = "net::ERR_|status of 503"
"""What Chromium logs while a server is away."""

expect.set_options(timeout=30_000)

_FAULTS = """async () => {
    const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
    const found = violations.filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    const wide = [...document.querySelectorAll("html, .scroller, .bar, .dock, dialog > .body")]
        .filter((box) => box.scrollWidth > box.clientWidth + 1);
    return [...found, ...wide.map((box) => `too wide: ${box.className}`)];
}"""


@asynccontextmanager
async def launched(name="chromium"):
    """`firefox`, `chromium`, or `whole chromium` for a test of the browser's own features."""
    if name == "firefox" and not FIREFOX:
        pytest.skip("needs Firefox: apt-get install firefox-esr")
    if name != "firefox" and not CHROMIUM:
        pytest.skip("needs Chromium: apt-get install chromium, or set RETINUE_TEST_BROWSER to a Chrome's path")
    if not (static.is_built() and AXE.exists()):
        pytest.skip("needs the built UI: get Node 20.19 or later from nodejs.org, and run `make env-web`")
    async with async_playwright() as playwright:
        if name == "firefox":  # this channel drives an ordinary Firefox, by WebDriver BiDi
            preferences = {"focusmanager.testmode": True}
            running = await playwright.firefox.launch(
                channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=preferences
            )
            browser = Browser(running, [])
        else:
            flags = ["--use-fake-device-for-media-stream", "--disable-gpu", "--disable-quic"]
            program = (name == "chromium" and HEADLESS_SHELL) or CHROMIUM
            running = await playwright.chromium.launch(executable_path=program, args=flags)
            browser = Browser(running, ["microphone", "clipboard-read", "clipboard-write"])
        yield browser
        errors = [error for error in browser.errors if not any(re.search(each, error) for each in browser.expected)]
        await browser.running.close()
    assert errors == [], "\n".join(errors)


class Browser:
    def __init__(self, running, permissions):
        self._permissions = permissions
        self.running, self.errors, self.expected = running, [], []

    def expects(self, pattern):
        """Chromium logs each refused request, so a test that provokes one names it."""
        self.expected.append(pattern)

    async def open(self, url, **options):
        """In a profile of its own."""
        return await (await self._new_tab(url, options)).at(url)

    async def _new_tab(self, url, options):
        options = {"viewport": DESKTOP, "locale": "en-GB", **options}
        context = await self.running.new_context(permissions=self._permissions, **options)
        context.on("console", lambda m: m.type == "error" and self.errors.append(f"{m.text} {m.location['url']}"))
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        context.on("request", self._check_host)
        return Tab(await context.new_page(), url.partition("/sign-in")[0])

    async def sign_in(self, site, user="owner", **options):
        """At the start page. Chromium uses the link without loading its page, which `follow` tests."""
        link = (await site.owner.ok("POST", f"/api/users/{user}/link"))["url"]
        if self.running.browser_type.name != "chromium":
            return await self.follow(link, **options)
        tab = await self._new_tab(link, options)
        used = await tab.page.request.post(f"{tab.base}/api/sign-in/link", data={"code": link.partition("=")[2]})
        assert used.ok, await used.text()
        return await tab.at("/")

    async def follow(self, link, **options):
        """Open a sign-in link, and press its button."""
        tab = await self.open(link, **options)
        async with tab.page.expect_navigation():
            await tab.click("Sign in")
        return tab

    def _check_host(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "agents.localhost", None):
            self.errors.append(f"A request to {request.url}")


class Tab:
    def __init__(self, page, base):
        self.page, self.base = page, base
        self.main, self.dialog = page.get_by_role("main"), page.get_by_role("dialog")
        self.message = self.field("Message")

    async def at(self, path):
        """A path of the UI, a session's path in the API, or a whole address."""
        await self.page.goto(path if "://" in path else self.base + path.replace("/api/sessions/", "/chat/"))
        return self

    async def leave_and_return(self):
        """To another page and back, without loading either anew."""
        await self.go_to("Agents")
        await expect(self.page.get_by_role("heading", name="Agents", exact=True)).to_be_visible()
        await self.page.go_back()

    async def another(self):
        """A second tab at the same address."""
        return await Tab(await self.page.context.new_page(), self.base).at(self.page.url)

    @property
    def session(self):
        """The path in the API of the chat that is open."""
        return "/api/sessions/" + self.page.url.partition("/chat/")[2]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    async def click(self, name, within=None):
        within = within or self.page
        named = {"name": name, "exact": True}
        await within.get_by_role("button", **named).or_(within.get_by_role("link", **named)).last.click()

    async def go_to(self, section):
        """By the navigation, where a section that holds nothing yet is under More."""
        navigation = self.page.get_by_role("navigation", name="Main")
        await expect(navigation).to_be_visible()
        await navigation.evaluate("(nav) => nav.querySelector('button.nav-link[aria-expanded=false]')?.click()")
        await self.click(section, navigation)

    async def choose(self, menu, item):
        await self.click(menu)
        await self.page.get_by_role("menuitem", name=item).click()

    async def fill(self, values):
        for label, value in values.items():
            field = self.field(label).locator("visible=true").and_(self.page.locator("input, textarea, select")).last
            if isinstance(value, bool):
                await field.set_checked(value)
            elif await field.evaluate("(field) => field.tagName") == "SELECT":
                await field.select_option(label=value)
            else:
                await self._type(field, value)

    async def _type(self, field, text):
        """In Firefox, Playwright's `fill` sets a value in a way that React doesn't see."""
        if self.page.context.browser.browser_type.name == "chromium":
            await field.fill(text)
            return
        await field.press("ControlOrMeta+a")
        await field.press("Delete")
        for number, line in enumerate(text.split("\n")):
            if number:
                await field.press("Shift+Enter")
            await field.press_sequentially(line)

    async def sees(self, text, within=None):
        await expect((within or self.page).get_by_text(text).locator("visible=true").first).to_be_visible()

    async def misses(self, text):
        await expect(self.main.get_by_text(text)).to_have_count(0)

    async def say(self, text, until=None):
        await self._type(self.message, text)
        await self.message.press("Enter")
        await expect(self.message).to_have_value("")
        if until:
            await self.sees(until, self.page.locator(".turn.last .answer"))

    async def downloaded(self, action):
        async with self.page.expect_download() as waiting:
            await action
        download = await waiting.value
        return download.suggested_filename, Path(await download.path()).read_text()

    async def tab_to(self, locator, key="Tab"):
        await expect(locator).to_be_visible()
        for _ in range(60):
            if await locator.evaluate("(element) => element === document.activeElement"):
                return
            await self.page.keyboard.press(key)
        raise AssertionError(f"The keyboard never reached {locator}.")

    async def look(self, name):
        """axe finds nothing serious in the view, and it fits, on a light desktop and on a dark phone."""
        page, size = self.page, self.page.viewport_size
        if not await page.evaluate("'axe' in window"):
            await page.evaluate(AXE.read_text("utf-8"))
        for viewport, theme in (
            (DESKTOP, "light"),
            (PHONE, "dark"),
            *[(PHONE, "light"), (DESKTOP, "dark")] * bool(SHOTS),
        ):
            await page.set_viewport_size(viewport)
            await page.emulate_media(color_scheme=theme, reduced_motion="reduce")
            faults = await page.evaluate(_FAULTS)
            if SHOTS:
                await page.screenshot(path=f"{SHOTS}/{name}-{viewport['width']}-{theme}.png", caret="initial")
            assert faults == [], (name, viewport, theme)
        await page.set_viewport_size(size)
