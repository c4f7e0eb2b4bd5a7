"""An operator's request that comes twice, and what is deleted in time."""

from datetime import timedelta

import pytest

from retinue.core.ids import now
from tests.incidents.on_call.test_local_agents import put_on_call
from tests.incidents.support import API, DISPATCH

EVERYTHING = ("alerts", "investigations", "incidents", "incidents/1", "knowledge", "chats/alert_1/messages")


@pytest.mark.slow
async def test_a_request_that_comes_again_with_its_key_changes_nothing(stopped_room, hook):
    room = await stopped_room.start(notify={"url": hook.url}, escalate_to=["ada"])
    await room.agent("agent", "investigate")
    investigation = f"investigations/{(await room.fire())['investigation_id']}"
    requests = [
        ("alerts", {}),
        ("alerts/2", {"action": "resolve"}),
        ("chats/alert_1/messages", {"text": "Restart it"}),
        (investigation, {"action": "requeue"}),
        (f"{investigation}/incident", {}),
        ("incidents", {"title": "Down"}),
        ("incidents/1/updates", {"message": "Looking"}),
        ("incidents/1/timeline", {"message": "Noted"}),
        ("incidents/1/escalate", None),
        ("incidents/1/summarize", None),
        ("incidents/1/tasks", {"goal": "Make room"}),
        ("incidents/1/status", {"status": "mitigated"}),
        ("knowledge", {"kind": "fact", "title": "Disks", "body_markdown": "They fill up."}),
    ]

    async def send(number, person=room.site.owner, key=None):
        (path, body), headers = requests[number], {"Idempotency-Key": key or f"key-{number}"}
        answer = await person.post(f"{DISPATCH}/{path}", json=body, headers=headers)
        return answer.status_code, answer.text

    first = [await send(number) for number in range(len(requests))]
    before = [await room.ok("GET", path) for path in EVERYTHING]

    assert {status for status, _ in first} == {200, 201, 204}
    assert [await send(number) for number in range(len(requests))] == first
    assert (await send(0, key="key-2"))[0] == 422
    assert [await room.ok("GET", path) for path in EVERYTHING] == before
    assert (await send(2, await room.site.user("member")))[1] != first[2][1]


@pytest.mark.slow
async def test_retention_deletes_what_has_long_ended_and_nothing_else(stopped_room, monkeypatch):
    put_on_call("{selectors: {team: db}}")
    stopped_room.site.play("Found")
    room = await stopped_room.start(fill_roles=False)
    asker = await room.agent("asker", "communicate", online=False)
    await room.reaches(await room.fire("healed", team="db"), resting=True)
    await room.say(f"alga_dm:{asker.id}", "Long ago")
    ask = await asker.ok("POST", f"{API}/peer-ask", {"question": "Why?", "to_agent_type": "other"})
    await asker.ok("POST", f"{API}/peer-ask/{ask['id']}/cancel")
    stopped_room.site.play(*["Found"] * 3)
    for name in ("over", "open"):
        alert = await room.fire(name)
        await room.ok("POST", f"investigations/{alert['investigation_id']}/incident", {"title": name})
    await room.ok("POST", "incidents/1/status", {"status": "resolved"})
    for name in ("one of two", "firing"):
        await room.fire(name, alertname="Related")
    discussed = await room.fire("discussed")
    await room.fire("lately")
    for name in ("healed", "open", "one of two", "discussed", "never seen"):
        await room.fire(name, "resolved")
    await room.webhook(*({"status": "resolved", "fingerprint": str(number)} for number in range(250)))

    monkeypatch.setattr("retinue.incidents.db.transaction.now", lambda: now() + timedelta(days=2))
    await room.fire("lately", "resolved")
    await room.say(discussed["chat"], "What was that?")
    await room.say(f"alga_dm:{asker.id}", "Today")
    await room.start(retention_days=1, fill_roles=False)

    async def tidied():
        return [post["text"] for post in await room.thread(f"alga_dm:{asker.id}")] == ["Today"]

    await room.until(tidied)
    left = {alert["fingerprint"] for alert in await room.items("alerts")}
    assert left == {"open", "one of two", "firing", "discussed", "lately"}
    assert [incident["title"] for incident in await room.items("incidents")] == ["open"]
    assert not {"Alert-healed", "Alert-over", "over"} & {each["title"] for each in await room.items("investigations")}
    assert await room.items("peer-asks") == []
