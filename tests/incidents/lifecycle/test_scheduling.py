"""Who gets an investigation, and when it is taken away."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from retinue.incidents.common.selectors import score
from retinue.incidents.db.records import Condition
from retinue.server import serving
from tests.incidents.support import API, DISPATCH, Peer
from tests.server.harness import Person, first


@pytest.mark.parametrize(
    ("operator", "value", "label", "points"),
    [
        ("exact", "db", "db", 15),
        ("exact", "db", "db2", 0),
        ("contains", "b", "abc", 13),
        ("prefix", "b", "abc", 0),
        ("suffix", "c", "abc", 13),
        ("wildcard", "a*c*e", "abcde", 12),
        ("wildcard", "ab*bc", "abc", 0),
        ("wildcard", "a?c", "abc", 0),
        ("regex", "b.", "abc", 11),
        ("exists", "", " ", 0),
        ("not_exists", "", " ", 11),
        ("not_exists", "", "a", 0),
    ],
)
def test_selectors(operator, value, label, points):
    assert score([Condition("team", operator, value)], {"team": label}) == points


async def holders(room, *alerts):
    return [(await room.investigation(alert))["agent_name"] for alert in alerts]


@pytest.mark.slow
async def test_the_narrowest_selectors_win_and_then_the_least_load(room):
    await room.agent("speaker", "communicate")
    await room.agent("picky", scope="labels")
    await room.agent("wide", only={"team": "d*"})
    await room.agent("narrow", only={"team": "db"})
    await room.agent("one")
    await room.agent("two")

    theirs = [await room.fire(team="db") for _ in range(4)]
    others = [await room.fire() for _ in range(7)]

    assert await holders(room, *theirs) == ["narrow"] * 3 + ["wide"]
    names = await holders(room, *others)
    assert [set(names[0:2]), set(names[2:4]), set(names[4:6]), names[6]] == [{"one", "two"}] * 3 + [None]


async def test_a_free_agent_takes_the_most_urgent_that_it_matches(stopped_room):
    room = await stopped_room.start(investigations_per_agent=1)
    for severity, team in [("info", "db"), ("warning", "db"), ("critical", "web"), ("high", "db"), ("high", "db")]:
        await room.fire(severity=severity, team=team)
    agent, order = await room.agent("agent", only={"team": "db"}), []

    for _ in range(4):
        order.append((await agent.expect())["chat_id"])
        await agent.op(order[-1], "resolve_alert")
    await room.ok("PATCH", f"agents/{agent.id}", {"label_selectors": {"team": "web"}})

    assert [*order, (await agent.expect())["chat_id"]] == ["alert_4", "alert_5", "alert_2", "alert_1", "alert_3"]


async def test_an_agent_that_leaves_loses_new_work_at_once_and_the_rest_later(stopped_room):
    room = await stopped_room.start(away_timeout=0.3)
    leaver = await room.agent("leaver")
    begun, untouched = await room.fire(), await room.fire()
    await leaver.send(begun["chat"], text="Looking")
    heir = await room.agent("heir")

    await leaver.leave()

    assert [(await heir.expect())["chat_id"] for _ in range(2)] == [untouched["chat"], begun["chat"]]
    assert (await leaver.send(begun["chat"], text="Back")).status_code == 403
    await leaver.connect()
    await leaver.expect("investigation_abort", investigation_id=begun["investigation_id"])


async def test_an_agent_that_is_back_in_time_keeps_its_work_and_its_message_ids(room):
    agent = await room.agent("agent")
    begun, untouched = await room.fire(), await room.fire()
    await agent.expect(chat_id=begun["chat"])
    prompt = await agent.expect(chat_id=untouched["chat"])
    await agent.send(begun["chat"], text="Looking")
    await agent.leave()
    await room.reaches(untouched, status="pending")
    post = await room.say(begun["chat"], "Any news?")

    await agent.connect()

    assert [event["message_id"] for event in await room.heard(agent)] == [post["id"], prompt["message_id"]]
    assert await holders(room, begun, untouched) == ["agent", "agent"]


@pytest.mark.slow
async def test_work_and_messages_outlast_a_restart(room):
    agent, away = await room.agent("agent"), await room.agent("away", online=False)
    await room.fire()
    prompt, post = await agent.expect(), await room.say(f"alga_dm:{away.id}", "Hello")

    await room.start()
    await agent.reading
    assert not any(each["online"] for each in await room.items("agents"))
    await away.connect()
    await agent.connect()

    assert [event["message_id"] for event in await room.heard(away)] == [post["id"]]
    assert [event["message_id"] for event in await room.heard(agent)] == [prompt["message_id"]]


async def test_last_event_id_replays_and_every_connection_gets_every_event(room):
    agent = await room.agent("agent")
    twin = Peer(agent.http, agent.id, "twin")
    room.peers.append(twin)
    for text in ("One", "Two"):
        await room.say(f"alga_dm:{agent.id}", text)
    seen = await agent.expect(text="One")
    await agent.expect(text="Two")

    await twin.connect(**{"Last-Event-ID": seen["id"]})

    assert [event["text"] for event in await room.heard(twin)] == ["Two"]
    await agent.expect(text="Over")


async def test_silence_brings_a_reminder_a_requeue_and_at_last_a_timeout(stopped_room, hook):
    room = await stopped_room.start(stall_timeout=0.1, retry_delay=0.001, notify={"url": hook.url})
    agent, alert = await room.agent("agent"), await room.fire()

    assert "given out 6 times" in (await hook.expect("failure"))["text"]

    assert (await room.investigation(alert))["status"] == "timed_out"
    assert len({event["message_id"] for event in await room.heard(agent)}) == 12
    await room.act(alert, "resume")
    await agent.expect("investigation_resume", actor="owner")


@pytest.mark.slow
async def test_stalled_work_goes_to_another_agent_and_an_outcome_ends_the_clock(stopped_room):
    room = await stopped_room.start(stall_timeout=2, retry_delay=0.001, investigations_per_agent=1)
    silent, diligent = await room.agent("silent", only={"team": "db"}), await room.agent("diligent")
    alert = await room.fire(team="db")

    await diligent.expect(chat_id=alert["chat"])
    await diligent.op(alert["chat"], "set_outcome", root_cause="Disk")

    await silent.expect("investigation_abort")
    assert (await silent.expect("peer_finding"))["text"] == "Root cause: Disk"
    await room.reaches(alert, resting=True, status="investigating", agent_name="diligent", stalls=1)
    assert await holders(room, await room.fire()) == ["diligent"]
    assert "peer_finding" not in [event["event"] for event in await room.heard(diligent)]


@pytest.mark.parametrize("how", ["revoke", "disable", "expire"])
async def test_a_token_that_ends_closes_its_stream_and_frees_its_work(room, how):
    agent, alert = await room.agent("agent"), await room.fire()
    await agent.send(alert["chat"], text="Looking")
    heir = await room.agent("heir")
    soon = (datetime.now(UTC) + timedelta(seconds=0.05)).isoformat()
    body = {"revoke": None, "disable": {"enabled": False}, "expire": {"expires_at": soon}}[how]

    await room.ok("PATCH" if body else "DELETE", f"agents/{agent.id}", body)

    await asyncio.wait_for(agent.reading, 30)
    await heir.expect(chat_id=alert["chat"])
    assert (await agent.http.post(f"{API}/heartbeat")).json()["error"]["code"] == "unauthorized"


async def test_reopening_and_deleting(stopped_room):
    room = await stopped_room.start(unattended_timeout=0.05)
    agent, alert = await room.agent("agent"), await room.fire("disk")
    await agent.expect()
    await agent.op(alert["chat"], "resolve_alert")

    assert (await agent.ok("POST", f"{API}/alerts/disk/reopen"))["data"]["status"] == "firing"
    await agent.expect("investigation_resume", investigation_id=alert["investigation_id"])
    await agent.op(alert["chat"], "resolve_alert")
    await agent.op(alert["chat"], "reopen_alert")
    await agent.expect(trigger="dispatch")
    await room.ok("DELETE", "alerts/1")

    await agent.expect("investigation_abort", investigation_id=alert["investigation_id"])
    assert await room.items("investigations") == []


async def test_two_servers_on_one_database_act_as_one(room):
    site = room.site
    agent = await room.agent("agent")
    headers = {"Authorization": f"Bearer {site.owner.token}"}
    async with (
        serving(site.config(), port=0) as other,
        Person(base_url=other.url, headers=headers, verify=False) as owner,
        owner.events(f"{DISPATCH}/live") as news,
    ):
        await first(news, "changed")
        storm = {"alerts": [{"fingerprint": name} for name in "ab"]}
        await asyncio.gather(*(person.ok("POST", "/webhooks/alerts", storm) for person in (owner, site.owner)))

        assert sorted(event["chat_id"] for event in await room.heard(agent)) == ["alert_1", "alert_2"]
        await agent.ok("POST", f"{API}/drafts", {"chat_id": "alga_dm", "draft_id": "d", "text": "Hel"})
        await first(news, "draft", text="Hel", thread=f"alga_dm:{agent.id}")
        await owner.ok("POST", f"{DISPATCH}/chats/alga_dm:{agent.id}/typing", {})
        await agent.expect("typing", chat_id="alga_dm", active=True)


@pytest.mark.slow
async def test_a_stream_renews_its_lease_and_a_silent_poller_loses_its_own_and_its_work(stopped_room):
    room = await stopped_room.start(presence_lease=1, stall_timeout=2, retry_delay=0.01)
    poller, streamer = await room.agent("poller", online=False), await room.agent("streamer", only={"team": "db"})
    await room.site.owner.ok("POST", "/webhooks/alerts", {"alerts": [{"labels": {"alertname": "Disk"}}]})
    waiting = {"name": "wait_for_work", "arguments": {"timeout_seconds": 0}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": waiting}
    answer = await poller.http.post(
        f"{API}/mcp", json=request, headers={"Accept": "application/json, text/event-stream"}
    )
    assert "alert_1" in answer.text

    await room.until(lambda: room.items("investigations", status="pending"))

    assert {agent["id"]: agent["online"] for agent in await room.items("agents")} == {
        poller.id: False,
        streamer.id: True,
    }
