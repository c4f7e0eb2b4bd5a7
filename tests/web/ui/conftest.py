import re

import pytest

pytest.register_assert_rewrite("tests.web.ui.browser")

from tests.server.process import ServerProcess  # noqa: E402
from tests.web.ui.browser import OUTAGE, launched  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def compiled_driver(tmp_path_factory):
    """Playwright starts its driver for each test, and Node would compile it each time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))
        yield


@pytest.fixture
async def browser(stopped_site, request):
    """It closes before the site does, which it would otherwise see go away."""
    async with launched(getattr(request, "param", "chromium")) as browser:
        yield browser


@pytest.fixture
async def ui(site, browser):
    """The owner, signed in."""
    return await browser.sign_in(site)


@pytest.fixture
async def killable():
    """A server in a process of its own, and the owner, who has followed the link that it printed."""
    async with ServerProcess.open() as server, launched() as browser:
        await server.start()
        browser.expects(OUTAGE)
        yield server, await browser.follow(re.search(r"\S+/sign-in\S+", server.log)[0])
