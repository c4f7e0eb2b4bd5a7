"""Definitions and tool schemas are stored once, read with each event, and deleted with their last session."""

import asyncio
from pathlib import Path

import pytest

from retinue import Agent, Retinue, client_tool
from retinue.testing import ScriptedModel
from tests.store.contents import copies_of, faults
from tests.support import Latch, of_type

NOTED = ScriptedModel(respond=lambda request: "Noted")


def agent(word="quince", model=NOTED):
    tool = client_tool("look", f"Finds a {word}. \x00 \ud83d ü" + " And more." * 60, {"type": "object"})
    return Agent(name="wordy", model=model, instructions="Sell marmalade." + " Be kind." * 60, tools=[tool])


async def chat(app, *texts, word="quince"):
    session = await app.create_session(agent(word))
    for text in texts:
        await session.run(text)
    return session


async def test_what_is_unchanged_is_stored_once_for_all_tasks_and_sessions(app):
    first = await chat(app, "One", "Two")
    await (await first.retry()).result()
    await (await first.branch()).run("Three")
    await chat(app, "Four")
    await chat(app, "Five", word="medlar")

    assert copies_of("quince") == copies_of("medlar") == copies_of("marmalade") == 1


async def test_stored_events_equal_those_that_were_seen_live(app):
    latch = Latch()
    session = await app.create_session(agent(model=ScriptedModel(latch.step("First"), "Second")))
    tasks = [await session.start("One"), await session.start("Queued")]
    latch.release.set()
    live = sorted([event for task in tasks async for event in task if event.seq], key=lambda event: event.seq)

    async with Retinue({}) as later:
        stored = await (await later.session(session.id, resume=False)).export()

    assert stored["events"] == [event.to_dict() for event in live]
    assert "quince. \x00 \ufffd ü" in of_type(live, "task.queued")[0].tools[0].description


async def test_a_value_goes_with_the_last_session_that_uses_it(app):
    first, other = await chat(app, "One"), await chat(app, "Two", word="medlar")
    branch = await first.branch()
    events = await branch.events()

    await first.delete()
    assert await branch.events() == events
    await branch.delete()
    assert (copies_of("quince"), copies_of("marmalade")) == (0, 1)
    await other.delete()
    assert (copies_of("marmalade"), faults()) == (0, [])


@pytest.mark.backends("sqlite")
async def test_no_file_keeps_a_deleted_value():
    async with Retinue({}) as app:
        await (await chat(app, "One")).delete()

    assert not [file for file in Path("data").rglob("*") if file.is_file() and b"quince" in file.read_bytes()]


@pytest.mark.slow
async def test_programs_that_add_and_delete_users_of_one_value_at_once_lose_and_leave_nothing():
    async def come_and_go(app):
        for _ in range(15):
            session = await chat(app, "Hello")
            assert "quince" in (await session.events())[0].tools[0].description
            await session.delete()

    async with Retinue({}) as one, Retinue({}) as other:
        await asyncio.gather(*map(come_and_go, [one, other] * 2))

    assert (copies_of("quince"), faults()) == (0, [])
