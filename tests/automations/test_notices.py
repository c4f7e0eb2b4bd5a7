"""Whoever must decide hears of it, once, and is told no more than they asked for."""

import json
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from retinue.automations import log_events
from retinue.core.errors import Closed, ConfigError
from retinue.testing import call
from tests.automations.support import decide, each_session, runs, the_trigger, write_agent

pytestmark = pytest.mark.backends("sqlite", "postgres", "split")
DAILY = {"name": "payroll", "every": "100d", "message": "Pay", "overlap": True}
SIGNING = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@pytest.fixture
def start(stopped_site):
    async def start(*steps, agent=None, **config):
        write_agent(DAILY, **agent or {})
        site = await stopped_site.start(**config)
        each_session(site, *steps or (call("pay", to="private-payee"), "A private answer"))
        return site, await the_trigger(site.owner)

    return start


async def test_an_approval_links_to_its_call_is_signed_and_holds_arguments_only_if_asked(start, inbox):
    channels = [{"url": f"{inbox.url}/plain", "secret": SIGNING}, {"url": f"{inbox.url}/whole", "details": True}]
    site, trigger = await start(notify=channels)
    await site.owner.ok("POST", f"{trigger}/runs")
    plain, whole = await inbox.take(2)
    [pending] = await site.owner.items("/api/approvals")

    assert (plain["type"], plain["title"]) == ("approval", "clerk asks to run pay")
    assert plain["text"] == "It expires in 4 days. The run is owner's."
    assert plain["url"] == f"{site.url}/approvals?call={pending['call']['call_id']}"
    assert (whole["arguments"], "private" in json.dumps(plain)) == ({"to": "private-payee"}, False)

    await decide(site.owner)
    for _ in "ab":
        notice = await inbox.next()
        assert (notice["type"], notice["title"]) == ("finished", "A run of clerk (payroll) has finished")
        assert ("A private answer" in notice["text"]) == (notice["path"] == "/whole")
        if notice["path"] == "/plain":
            assert Webhook(SIGNING).verify(inbox.raw, inbox.headers)["id"] == inbox.headers["webhook-id"]


@pytest.mark.backends("sqlite", "postgres")
async def test_a_wait_is_announced_again_before_it_expires_and_when_it_has(start, inbox, clock):
    site, trigger = await start(notify=inbox.url)
    await site.owner.ok("POST", f"{trigger}/runs")
    assert (await inbox.next())["type"] == "approval"
    clock.forward(3 * 86400)
    reminder = await inbox.next()
    await site.stop()
    clock.forward(86400)
    await site.start(notify=inbox.url)

    assert (reminder["title"], reminder["text"][:23]) == (
        "About to expire: clerk asks to run pay",
        "It expires in 24 hours.",
    )
    assert [each["type"] for each in await inbox.take(2)] == ["expired", "finished"]
    assert not Path("paid").exists()


@pytest.mark.backends("sqlite", "postgres")
async def test_a_decided_call_is_not_announced_again(start, inbox, clock):
    site, trigger = await start(notify={"url": inbox.url, "events": "approval, expiring, expired"})
    await site.owner.ok("POST", f"{trigger}/runs")
    await inbox.next()
    await decide(site.owner)
    await runs(site.owner, trigger, "done")
    clock.forward(5 * 86400)
    await site.owner.ok("POST", f"{trigger}/runs")

    assert (await inbox.next())["type"] == "approval"


async def test_a_question_in_a_chat_and_an_unknown_outcome(start, inbox):
    steps = call("ask_user", question="A private question?"), call("pay", to="lost"), "Done"
    agent = {"tools": ["bank", "ask_user"], "approval": {"pay": "allow"}}
    unattended = {"url": f"{inbox.url}/unattended", "unattended_only": True}
    site, _ = await start(*steps, agent=agent, notify=[inbox.url, unattended])
    session = await site.owner.session("clerk", title="A private title")
    [question] = (await site.owner.run(session))["waiting"]
    asked = await inbox.next()
    await site.owner.ok("POST", f"{session}/calls/{question['call_id']}", {"result": "Yes"})
    unknown = await inbox.next()

    assert (asked["title"], unknown["title"]) == ("clerk has a question", "Outcome unknown: clerk was running pay")
    assert (asked["path"], unknown["path"], "private" in json.dumps([asked, unknown])) == ("/", "/", False)


@pytest.mark.backends("sqlite", "postgres")
async def test_a_notice_is_sent_though_the_server_died_right_after_the_wait_began(start, inbox, monkeypatch):
    async def dies(*_):
        raise Closed

    with monkeypatch.context() as patch:
        patch.setattr(log_events.LogEvents, "handle", dies)
        site, trigger = await start(notify=inbox.url)
        await site.owner.ok("POST", f"{trigger}/runs")
        await runs(site.owner, trigger, "waiting")
    await site.start(notify=inbox.url)

    assert (await inbox.next())["type"] == "approval"


@pytest.mark.backends("sqlite", "postgres")
async def test_a_refused_notice_goes_again_with_the_same_id_and_the_channel_shows_why(start, inbox, clock):
    site, trigger = await start(notify=f"{inbox.url}/a-secret-path")
    inbox.status = 503
    await site.owner.ok("POST", f"{trigger}/runs")
    first = await inbox.next()
    while not (channel := (await site.owner.items("/api/channels"))[0])["error"]:
        pass
    inbox.status = 200
    clock.forward(30)

    assert (channel["error"], channel["address"]) == ("It answered 503.", "http://127.0.0.1/…")
    assert (await inbox.next())["id"] == first["id"]


@pytest.mark.slow
@pytest.mark.backends("sqlite", "postgres")
async def test_a_storm_is_grouped(start, inbox, clock):
    site, trigger = await start("Done", notify=inbox.url)
    for _ in range(9):
        await site.owner.ok("POST", f"{trigger}/runs")
    await runs(site.owner, trigger, *["done"] * 9)
    assert {each["type"] for each in await inbox.take(5)} == {"finished"}
    assert inbox.requests.empty()
    clock.forward(60)

    digest = await inbox.next()
    assert (digest["title"], len(digest["notices"])) == ("4 more notices: 4 finished", 4)
    assert digest["text"] == "A run of clerk (payroll) has finished (4 times)"


@pytest.mark.process
async def test_a_users_own_channel_hears_only_of_what_she_can_decide(start, inbox):
    site, trigger = await start(agent={"approvers": ["Ada"]}, server={"allowed_urls": [inbox.url]})
    ada, bob = await site.user("ada"), await site.user("bob")
    own = await ada.ok("POST", "/api/channels", {"url": f"{inbox.url}/ada-secret-path"})
    await bob.ok("POST", "/api/channels", {"url": f"{inbox.url}/bob"})
    await site.owner.ok("POST", "/api/channels", {"url": f"{inbox.url}/owner"})
    await site.owner.ok("POST", f"{trigger}/runs")
    asked = await inbox.next()
    await decide(ada)
    finished = await inbox.next()

    assert [(each["path"], each["type"]) for each in (asked, finished)] == [
        ("/ada-secret-path", "approval"),
        ("/owner", "finished"),
    ]
    assert b"ada-secret-path" not in site.stored_bytes()
    for other in (bob, site.owner):
        await other.refused(404, "POST", f"/api/channels/{own['id']}/test")
    await ada.ok("DELETE", f"/api/channels/{own['id']}")
    assert await ada.items("/api/channels") == []


@pytest.mark.slow
@pytest.mark.backends("sqlite")
async def test_a_user_can_name_no_private_address_file_or_mail_server(site, inbox):
    ada, port = await site.user("ada"), inbox.url.rpartition(":")[2]
    refusals = {
        inbox.url: 403,
        f"ntfy://127.0.0.1:{port}/topic": 403,
        f"ntfys://localhost:{port}/topic": 403,
        f"json://127.0.0.1:{port}/": 422,
        "slack://T1/B1/token?template=config.yaml": 422,
        "syslog://": 422,
        f"mailto://127.0.0.1:{port}?to=ada@example.com": 422,
        "ada@example.com": 422,
    }
    for url, status in refusals.items():
        await ada.refused(status, "POST", "/api/channels", {"url": url})
    assert await ada.items("/api/channels") == []


@pytest.mark.backends("sqlite")
async def test_mail_reaches_the_operators_list_and_a_users_own_address(start, mailbox):
    to_team = f"{mailbox.url}&to=team@example.com"
    steps = call("pay", to="<b>x</b>\nBcc: eve@example.com"), "Done"
    site, trigger = await start(
        *steps, notify={"url": to_team, "details": True}, mail_url=f"{to_team}&cc=a@example.com"
    )
    await site.owner.ok("POST", "/api/channels", {"url": "Owner@example.com"})
    await site.owner.ok("POST", f"{trigger}/runs")
    mails = {" ".join(to): mail for to, mail in [await mailbox.mails.get() for _ in "ab"]}

    assert mails.keys() == {"Owner@example.com", "team@example.com"}
    team = mails["team@example.com"]
    assert (team["Subject"], team.get_content_type()) == ("clerk asks to run pay", "text/plain")
    assert "<b>x</b>" in team.get_content()
    assert f"{site.url}/approvals?call=" in team.get_content()


@pytest.mark.backends("sqlite")
async def test_a_test_says_whether_a_channel_works(start, inbox):
    ntfy = inbox.url.replace("http", "ntfy") + "/a-secret-topic"
    site, _ = await start(notify=[ntfy, {"url": inbox.url, "format": "slack"}])
    tests = [f"/api/channels/{each['id']}/test" for each in await site.owner.items("/api/channels")]

    assert [(await site.owner.ok("POST", path))["ok"] for path in tests] == [True, True]
    assert (await inbox.next()).items() >= {"topic": "a-secret-topic", "title": "A test from Retinue"}.items()
    assert (await inbox.next())["blocks"][0]["text"]["type"] == "plain_text"
    inbox.status = 403
    failed = await site.owner.ok("POST", tests[0])
    assert (failed["ok"], "403" in failed["detail"], "a-secret-topic" in failed["detail"]) == (False, True, False)


@pytest.mark.backends("sqlite")
async def test_a_server_does_not_start_with_an_address_that_nothing_can_be_sent_to(stopped_site):
    with pytest.raises(ConfigError, match=r"can't be sent to slakc://…"):
        await stopped_site.start(notify="slakc://a-token")


async def test_a_notice_names_the_agent_that_has_taken_over(start, inbox):
    write_agent(name="treasurer")
    steps = call("transfer_to_treasurer"), call("pay", to="x")
    site, trigger = await start(*steps, agent={"handoffs": ["treasurer"]}, notify=inbox.url)
    await site.owner.ok("POST", f"{trigger}/runs")
    assert (await inbox.next())["title"] == "treasurer asks to run pay"
