from tests.incidents.conftest import hook  # noqa: F401
from tests.incidents.lifecycle.test_alertmanager import from_alert_to_resolution
from tests.web.ui.browser import PHONE, launched


async def test_an_engineer_follows_the_link_on_a_phone_and_approves_after_a_restart(hook):  # noqa: F811
    async def approve(owner, notice):
        async with launched() as browser:
            link = (await owner.ok("POST", "/api/users/owner/link"))["url"]
            ui = await browser.follow(link, viewport=PHONE, has_touch=True, is_mobile=True)
            await ui.at("/alerts/investigations")
            await ui.sees("Needs approval")
            await ui.click("DoubleCharge")
            await ui.sees("Run refund?")
            await ui.look("investigation-approval")
            await ui.at(notice["url"])
            await ui.sees("Run refund?")
            await ui.look("on-call-chat")
            await ui.click("Approve")
            await ui.sees("Refunded")
            await ui.click("Investigation")
            await ui.sees("owner: Approved refund")

    await from_alert_to_resolution(hook, approve)
