import asyncio
import time

import pytest

from retinue import Usage
from retinue.testing import call, reply
from tests.server.harness import first
from tests.tools.mcp.support import eventually

PASSWORD = "correct horse é"
PRICES = {"lab/scripted": {"input": 1, "output": 1}}
A_DOLLAR = Usage(500_000, 500_000)


async def signed_in(site, name, password=PASSWORD):
    browser = await site.client(None)
    await browser.ok("POST", "/api/sign-in", {"name": name, "password": password})
    return browser


@pytest.mark.process
async def test_a_token_is_shown_once_scoped_and_revocable(site):
    ada = await site.user("ada")
    made = await ada.ok("POST", "/api/tokens", {"name": "reports", "scopes": ["read", "account"]})
    reader = await site.client(made["token"])
    assert (await reader.ok("GET", "/api/me"))["scopes"] == ["read", "account"]
    assert "'run'" in await reader.refused(403, "POST", "/api/sessions", {})
    assert made["token"] not in (await ada.get("/api/tokens")).text
    assert made["token"].encode() not in site.stored_bytes()
    await ada.ok("DELETE", f"/api/tokens/{made['id']}")
    assert "revoked" in await reader.refused(401, "GET", "/api/me")


async def test_a_narrow_token_can_not_widen_itself(site):
    narrow = await site.user("ada", scopes=["account"])
    assert "'run'" in await narrow.refused(403, "POST", "/api/tokens", {"name": "x", "scopes": ["run"]})
    assert (await narrow.ok("POST", "/api/tokens", {"name": "x"}))["scopes"] == ["account"]
    await narrow.refused(403, "POST", "/api/tokens", {"name": "x", "user": "owner"})
    await narrow.refused(403, "PUT", "/api/me/password", {"password": PASSWORD})


async def test_a_token_expires(site, monkeypatch):
    brief = await site.client((await site.owner.ok("POST", "/api/tokens", {"name": "x", "days": 1}))["token"])
    heir = await site.client((await brief.ok("POST", "/api/tokens", {"name": "forever"}))["token"])
    later = time.time() + 86401
    monkeypatch.setattr(time, "time", lambda: later)
    assert "expired" in await brief.refused(401, "GET", "/api/me")
    await heir.refused(401, "GET", "/api/me")


async def test_the_token_in_the_environment_is_the_owners(stopped_site, monkeypatch):
    monkeypatch.setenv("RETINUE_TOKEN", "from-the-environment")
    site = await stopped_site.start()
    operator = await site.client("from-the-environment")
    assert (await operator.ok("GET", "/api/me"))["user"]["name"] == "owner"
    monkeypatch.setenv("RETINUE_TOKEN", "")
    await site.start()
    await operator.refused(401, "GET", "/api/me")


async def test_a_change_of_role_or_disabling_takes_effect_at_once_even_on_an_open_stream(site):
    site.play("Ok")
    ada = await site.user("ada")
    session = await ada.session()
    await site.owner.ok("PATCH", "/api/users/ada", {"role": "viewer"})
    assert "viewer" in await ada.refused(403, "POST", f"{session}/messages", {"content": "Hi"})
    shared = await site.owner.session()
    await site.owner.ok("PUT", f"{shared}/shares", {"users": ["ada"]})
    async with ada.events(f"{shared}/events") as events:
        await site.owner.ok("PATCH", "/api/users/ada", {"disabled": True})
        await site.owner.run(shared)
        assert [event["code"] async for event in events] == ["unauthorized"]
    assert "owner" in await site.owner.refused(409, "PATCH", "/api/users/owner", {"role": "member"})


@pytest.mark.process
async def test_a_password_gives_a_cookie_that_only_our_pages_can_use(site):
    await site.owner.ok("POST", "/api/users", {"name": "Ada", "password": PASSWORD})
    browser = await site.client(None)
    response = await browser.post("/api/sign-in", json={"name": " ADA", "password": "correct horse e\u0301"})
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    await browser.ok("POST", "/api/sessions", {}, headers={"Origin": site.url})
    await browser.refused(403, "POST", "/api/sessions", {}, headers={"Origin": "http://127.0.0.1:1"})
    assert (
        await browser.post("/api/sessions", content="{}", headers={"Content-Type": "text/plain"})
    ).status_code == 415
    assert PASSWORD.encode() not in site.stored_bytes()
    cookie = dict(browser.cookies)
    await (await site.client(cookie["retinue"])).refused(401, "GET", "/api/me")
    await browser.ok("POST", "/api/sign-out")
    browser.cookies = cookie
    await browser.refused(401, "GET", "/api/me")


@pytest.mark.slow
async def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(site, monkeypatch):
    await site.user("ada", password=PASSWORD)
    here, there = await signed_in(site, "ada"), await signed_in(site, "ada")
    assert "current_password" in await here.refused(403, "PUT", "/api/me/password", {"password": "another one!"})
    assert "10" in await here.refused(422, "PUT", "/api/me/password", {"password": "x", "current_password": PASSWORD})
    under_way = await site.client(None)
    under_way.cookies = dict(here.cookies)
    await here.ok("PUT", "/api/me/password", {"password": "another one!", "current_password": PASSWORD})
    await under_way.ok("GET", "/api/me")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 11)
    await under_way.refused(401, "GET", "/api/me")
    await here.ok("GET", "/api/me")
    await there.refused(401, "GET", "/api/me")
    await signed_in(site, "ada", "another one!")


@pytest.mark.slow
async def test_guesses_are_limited_even_when_made_at_once(site):
    await site.user("ada", password=PASSWORD)
    await site.user("bob", password=PASSWORD)
    wrong = {"name": "ada", "password": "a guess"}
    guesses = await asyncio.gather(*(site.nobody.post("/api/sign-in", json=wrong) for _ in range(14)))
    assert sorted(guess.status_code for guess in guesses) == [401] * 10 + [429] * 4
    await site.nobody.refused(429, "POST", "/api/sign-in", {"name": "ada", "password": PASSWORD})
    unknown = await site.nobody.refused(401, "POST", "/api/sign-in", {"name": "eve", "password": PASSWORD})
    assert {guess.json()["detail"] for guess in guesses if guess.status_code == 401} == {unknown}
    await signed_in(site, "bob")


async def test_a_link_signs_in_once_and_only_by_its_pages_request(site):
    await site.user("ada")
    link = (await site.owner.ok("POST", "/api/users/ada/link"))["url"]
    code = {"code": link.partition("=")[2]}
    for method in ("HEAD", "GET", "POST", "OPTIONS"):
        for agent in ("Slackbot-LinkExpanding 1.0", "python-requests/2.32", "Mozilla/5.0 Chrome/140.0"):
            headers = {"User-Agent": agent, "Accept": "text/html"}
            await site.nobody.request(method, link, headers=headers, follow_redirects=True)
    assert await site.nobody.ok("GET", "/api/sign-in/link", params=code) == {"user": "ada", "has_password": False}
    await site.nobody.refused(403, "POST", "/api/sign-in/link", code, headers={"Origin": "http://localhost:1"})
    await site.nobody.refused(415, "POST", "/api/sign-in/link", data=code)
    assert not site.nobody.cookies

    browser = await site.client(None)
    await browser.ok("POST", "/api/sign-in/link", code)

    assert (await browser.ok("GET", "/api/me"))["user"]["name"] == "ada"
    assert "used" in await site.nobody.refused(401, "GET", link)
    assert "used" in await site.nobody.refused(401, "POST", "/api/sign-in/link", code)


async def test_usage_is_counted_for_each_user_and_outlasts_its_session(stopped_site):
    site = await stopped_site.start(prices=PRICES)
    site.play(*[reply("Ok", usage=A_DOLLAR)] * 3)
    ada = await site.user("ada")
    for person in (ada, ada, site.owner):
        await person.run(session := await person.session())
        await person.ok("DELETE", session)
    [day] = await ada.items("/api/usage")
    assert (day["model"], day["usage"]["input_tokens"], day["usage"]["cost"]) == ("lab/scripted", 1_000_000, 2)
    assert [each["user"] for each in await site.owner.items("/api/usage", user="*")] == ["ada", "owner"]
    assert await ada.items("/api/usage", until="2020-01-01") == []
    await ada.refused(403, "GET", "/api/usage", params={"user": "owner"})


async def test_a_cap_ends_a_running_task_and_refuses_the_next(stopped_site):
    site = await stopped_site.start(prices=PRICES)
    step = reply(calls=[call("time__get_current_time")], usage=A_DOLLAR)
    model = site.play(step, step, "Ok")
    ada = await site.user("ada", monthly_cap=1.5, tools=["time"])
    session = await ada.session({"tools": ["time"]})
    result = await ada.run(session)
    assert (result["status"], len(model.requests)) == ("failed", 2)
    assert "$1.5" in result["error"]
    assert "$2 " in await ada.refused(402, "POST", f"{session}/messages", {"content": "More"})
    await site.owner.ok("PATCH", "/api/users/ada", {"monthly_cap": None})
    assert (await ada.run(session))["status"] == "done"


async def test_a_fallback_to_the_operators_provider_counts_toward_the_cap(stopped_site):
    site = await stopped_site.start(prices=PRICES, server={"allowed_urls": [stopped_site.provider.url]})
    model = site.play("Free")
    ada = await site.user("ada", monthly_cap=0)
    own = {"scripted": {"api_base": f"{site.provider.url}/nothing/here"}}
    session = await ada.session({"model": "scripted/x", "providers": own, "fallback_models": ["scripted"]})
    assert ((await ada.run(session))["error_code"], model.requests) == ("spending_cap", [])


async def test_a_reply_that_is_stopped_is_charged(stopped_site):
    class Endless:
        async def complete(self, request, sink):
            sink.text("word " * 1000)
            await asyncio.Event().wait()

    site = await stopped_site.start(prices=PRICES)
    site.script.model = Endless()
    session = await site.owner.session()
    async with site.owner.events(f"{session}/messages", {"content": "Hi"}) as events:
        await first(events, "text.delta")
    await site.owner.ok("POST", f"{session}/stop")
    await eventually(lambda: site.owner.items("/api/usage"))
    usage = (await site.owner.items("/api/usage"))[0]["usage"]
    assert (usage["output_tokens"], usage["input_tokens"] < 30) == (1000, True)
    assert usage["cost"] == pytest.approx((1000 + usage["input_tokens"]) / 1e6)


async def test_a_capped_user_can_not_run_a_model_without_a_price(site):
    site.play("Ok")
    ada = await site.user("ada", monthly_cap=5)
    async with ada.events(f"{await ada.session()}/messages", {"content": "Hi"}) as events:
        assert "price" in (await first(events, "task.finished", status="failed"))["error"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"name": "a b"}, "name"),
        ({"role": "boss"}, "role"),
        ({"monthly_cap": -1}, "cap"),
        ({"password": "x"}, "password"),
    ],
)
async def test_a_bad_user_is_refused_by_its_field(site, body, named):
    assert named in await site.owner.refused(422, "POST", "/api/users", {"name": "ada"} | body)
    assert [user["name"] for user in await site.owner.items("/api/users")] == ["owner"]
