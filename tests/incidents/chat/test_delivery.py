"""A person's message waits until an agent reads it, and the thread says who decided what."""

import pytest

from retinue.testing import call
from tests.incidents.on_call.test_local_agents import decide, put_on_call, said


async def waiting(room, chat):
    return [post["text"] for post in await room.thread(chat) if post["waiting"]]


async def written(room, chat, text):
    async def look():
        return [post for post in await room.thread(chat) if post["text"] == text]

    return (await room.until(look))[0]


@pytest.mark.parametrize("chat", ["alert_1", "incident_inv_1", "incident_coord_1"])
async def test_a_message_waits_for_the_first_agent(room, chat):
    await (room.fire() if chat == "alert_1" else room.ok("POST", "incidents", {"title": "Down"}))

    post = await room.say(chat, "We deployed at noon")

    assert await waiting(room, chat) == ["We deployed at noon"]
    events = await room.heard(await room.agent("agent"))
    assert [event["chat_id"] for event in events if event.get("message_id") == post["id"]] == [chat]
    assert await waiting(room, chat) == []


async def test_a_waiting_message_follows_a_promotion(room):
    alert = await room.fire()
    await room.say(alert["chat"], "Before")
    await room.ok("POST", f"investigations/{alert['investigation_id']}/incident", {})
    await room.say(alert["chat"], "After")

    assert (await waiting(room, alert["chat"]), await waiting(room, "incident_inv_1")) == ([], ["Before", "After"])
    agent = await room.agent("agent")
    for text in ("Before", "After"):
        await agent.expect(chat_id="incident_inv_1", text=text, sender_name="owner")


async def test_a_direct_message_waits_while_its_agent_is_away(room):
    agent = await room.agent("agent", online=False)
    assert (await room.say(chat := f"alga_dm:{agent.id}", "Hello"))["waiting"]

    await (await agent.connect()).expect(text="Hello")

    assert await waiting(room, chat) == []


@pytest.mark.slow
@pytest.mark.parametrize("then", ["promote", "pause", "assign"])
async def test_a_message_behind_an_approval_survives_what_stops_the_task(stopped_room, hook, then):
    put_on_call()

    def answer(request):
        return "The root disk" if "Which disk?" in said(request)[-1] else "Looking"

    stopped_room.site.play(call("wipe"), answer, answer)
    room = await stopped_room.start(notify={"url": hook.url})
    alert = await room.fire()
    await hook.expect("approval")
    await room.say(alert["chat"], "Which disk?")
    assert await waiting(room, alert["chat"]) == ["Which disk?"]

    if then == "assign":
        await room.act(alert, "assign", agent_id=(other := await room.agent("other")).id)
        await other.expect(text="Which disk?")
    else:
        path = f"investigations/{alert['investigation_id']}"
        await (room.act(alert, "pause") if then == "pause" else room.ok("POST", f"{path}/incident", {}))
        await written(room, alert["chat"], "The root disk")

    assert await waiting(room, alert["chat"]) == []


@pytest.mark.slow
@pytest.mark.backends("sqlite", "split")
async def test_the_thread_says_who_approved_and_who_denied(stopped_room, hook):
    put_on_call()
    stopped_room.site.play(*[call("wipe")] * 3, "Healed")
    room = await stopped_room.start(notify={"url": hook.url})
    ada, bo = [await room.site.user(name, role="admin") for name in ("ada", "bo")]
    alert = await room.fire("disk")

    await decide(bo, await hook.expect("approval"), approve=False, reason="Not now")
    await decide(ada, await hook.expect("approval"), approve=True)
    notice = await hook.expect("approval")
    [session] = await room.items("waiting-sessions")
    assert session == await room.ok("GET", f"sessions/{notice['session_id']}")
    assert (session["thread"], session["investigation_id"]) == (alert["chat"], alert["investigation_id"])
    await room.fire("disk", "resolved")
    await written(room, alert["chat"], "Healed")

    lines = [(post["author"]["name"], post["text"]) for post in await room.thread(alert["chat"])]
    assert [line for line in lines if line[1].startswith(("Approved", "Denied"))] == [
        ("bo", "Denied wipe: Not now"),
        ("ada", "Approved wipe."),
        ("Retinue", "Denied wipe: the alert or incident has ended meanwhile."),
    ]
