"""What keeps reads short in a big store gives the same answers as reading everything."""

import os
from random import Random

import pytest
from msgspec.structs import replace
from sqlalchemy import MetaData, NullPool, create_engine, insert, select

from retinue import Agent, Retinue, Usage, tool
from retinue.core import events as e
from retinue.core.agent import Definition
from retinue.core.errors import NotFound
from retinue.core.ids import now
from retinue.core.messages import ToolCall
from retinue.runtime.context.history import past_of
from retinue.runtime.state.log import Log
from retinue.runtime.state.transcript import Past, Transcript
from retinue.store import schema
from retinue.store.copied_history import condensed
from retinue.store.migrations import upgrade
from retinue.store.reads import queries, waiting
from retinue.testing import ScriptedModel, call, reply
from tests.runtime.test_context import windowed
from tests.support import of_type, said, scripted

pytestmark = pytest.mark.slow
ECHO = Agent(name="echo", model=ScriptedModel(respond=lambda request: request.messages[-1].content))


@tool(approval=True)
def refund() -> str:
    return "refunded"


def look() -> str:
    return "seen"


async def test_pages_of_turns_follow_the_chain_past_replaced_tasks(app):
    session = await app.create_session(ECHO)
    results = [await session.run(str(number)) for number in range(9)]
    await (await session.edit("new", results[3].task_id)).result()
    await session.run("last")

    for limit in (1, 2, 5, 6):
        page = await session.turns(limit=limit)
        pages = [page.items]
        while page.next:
            pages.append((page := await session.turns(limit=limit, cursor=page.next)).items)
        assert [turn.content for each in pages for turn in each] == ["last", "new", "2", "1", "0"]
        assert all(pages)
    await session.clear()
    assert (await session.turns()).items == []
    with pytest.raises(NotFound):
        await session.turns(cursor=results[1].task_id)


async def test_a_sessions_usage_counts_each_reply_once(app):
    helper = Agent(name="helper", model=ScriptedModel(reply("Helped", usage=Usage(1, 1))))
    steps = [call("helper", task="Help"), None, call("refund"), None]
    replies = [reply("" if step else "Ok", calls=[step] if step else [], usage=Usage(10, 5)) for step in steps]
    session = await app.create_session(scripted(*replies, agents=[helper], tools=[refund]))
    await session.run("One")
    [request] = (result := await session.run("Two")).waiting
    assert (await session.info()).usage == Usage(31, 16)
    assert [turn.calls for turn in (await session.turns()).items] == [1, 1]

    await session.approve(request.call_id)
    await session.task(result.task_id).result()

    assert [info.usage for info in (await app.sessions()).items] == [Usage(41, 21)]
    assert [turn.calls for turn in (await session.turns()).items] == [1, 1]
    assert (await (await session.branch()).info()).usage == Usage()


async def test_a_history_that_is_stored_at_once_gives_the_same_listings_and_updates_no_row_for_each_task(app):
    helper = Agent(name="helper", model=ScriptedModel(reply("Helped", usage=Usage(1, 1, cost=0.5))))
    steps = [None, call("helper", task="Help"), call("look"), *[None] * 6, call("look"), call("refund")]
    replies = [reply("" if step else "Ok", calls=[step] if step else [], usage=Usage(10, 5)) for step in steps]
    session = await app.create_session(scripted(*replies, agents=[helper], tools=[look, refund]))
    await session.run("Before the clear")
    await session.clear()
    for number in range(7):
        await session.run(f"Message {number}")
    store, history = (await app._engine.opened()).store, await session.events()
    own = [replace(event, session_id="copy") if event.session_id == session.id else event for event in history]

    await store.add_session("copy", "test", {}, None, own)

    async def listings(root_id):
        sessions, tasks = schema.sessions.c, schema.tasks.c
        totals = (sessions[name] for name in (*schema.USAGE_COLUMNS, "preview", "cleared_seq", "last_seq"))
        of_tasks = (column for column in tasks if column.name not in ("root_id", "session_id"))
        row = await store.row(select(sessions.seconds, *totals).where(sessions.id == root_id))
        rows = await store.rows(select(*of_tasks).where(tasks.root_id == root_id).order_by(tasks.first_seq))
        return round(row.seconds, 6), row[1:], rows

    assert await listings("copy") == await listings(session.id)
    assert (await listings("copy"))[1][:2] == (91, 46)
    writes = condensed(store._sql, store._writes_for("copy", own, None))
    assert sum(str(write[0]).startswith("UPDATE sessions") for write in writes if type(write) is tuple) == 4


@pytest.mark.parametrize(("tasks", "steps"), [(60, 0), (2, 70)])
async def test_a_reopened_session_reads_back_only_to_its_summary_and_loses_nothing(monkeypatch, tasks, steps):
    def page(number: int) -> str:
        return f"Page {number} " + "word " * 30

    def work(request):
        word, number, *_ = said(request)[-1][1].split()
        if word == "Set":
            return call("update_state", changes={"early": 1})
        return call("page", number=int(number) - 1) if word == "Page" and int(number) else "Noted " * 20

    agent = Agent(
        name="notes", model=(model := windowed(1200, work, known=True)), tools=[page], state={}, max_iterations=99
    )
    read, task_events = [], queries.task_events

    def counting(*arguments):
        read.extend(found := task_events(*arguments))
        return found

    monkeypatch.setattr(queries, "task_events", counting)
    async with Retinue({}) as app:
        session = await app.create_session(agent)
        for message in ("Set it", *[page(steps)] * tasks):
            assert (await session.run(message)).status == "done"
    for _ in range(3):
        async with Retinue({}) as app:
            session, past, transcripts = await app.session(session.id, agent=agent), Past(), {}
            read.clear()
            await session.run(page(0))
            assert 0 < len(read) < 150
            for event in (events := await session.events())[:-2]:
                transcripts.setdefault(event.task_id, Transcript()).apply(event)
            for transcript in transcripts.values():
                past = transcript.extend(past)
            assert model.requests[-1].messages[:-1] == past.messages[:-1]
            assert said(model.requests[-1])[-1][1].endswith('(Current state: {"early":1})')
    assert len(of_type(events, "context.compacted")) > 3


@pytest.mark.backends("sqlite")
async def test_the_past_is_the_same_wherever_summaries_fall(app):
    store, random = (await app._engine.opened()).store, Random(1)

    def task(task_id, follows, past):
        own = Transcript()
        yield e.TaskStarted(agent="a", definition=Definition(name="a"), tools=[], follows=follows, beside=beside())
        yield (message := e.UserMessage(content=task_id))
        own.apply(message)
        rarity = random.choice([0, 0.01, 0.1])
        for step in range(random.choice([1, 1, 2, 60, 200])):
            made = ToolCall(f"{task_id}_{step}", "look", {})
            events = [
                e.AssistantMessage(text="", tool_calls=[made], model="m", attempt=1, finish_reason="tool_calls"),
                e.ToolResult(call_id=made.id, name="look", content=made.id),
            ]
            if random.random() < 0.05:
                events.append(e.StateUpdated(changes={str(random.randrange(9)): made.id}))
            if random.random() < rarity:
                kept = min(random.choice([0, 2, 20, 150]), len(own.after(past.messages)) - 2)
                events.append(e.ContextCompacted(summary=made.id, kept=kept, model="m"))
            for event in events:
                own.apply(event)
                yield event
        yield e.TaskFinished(status="stopped")

    def beside():
        return ["other"] * (random.random() < 0.1)

    log, pasts = [], {None: Past()}
    for number in range(25):
        follows, transcript = random.choice(list(pasts)[-3:]), Transcript()
        events = list(task(task_id := f"task_{number}", follows, pasts[follows]))
        for event in events:
            log.append(replace(event, task_id=task_id, seq=len(log) + 1, session_id="s", time=now()))
            if not (events[0].beside and event.type == "context.compacted"):
                transcript.apply(event)
        pasts[task_id] = transcript.extend(pasts[follows])
    await store.add_session("s", "a", {}, None, log)

    opened = Log(store, "s", await store.read(queries.snapshot, "s"))
    for tip, past in pasts.items():
        assert await past_of(opened, tip) == past


@pytest.mark.process
async def test_a_database_from_before_the_totals_gets_them(backend, request):
    async def seen(app):
        store = (await app._engine.opened()).store
        listed = [await store.read(waiting.calls_for, "owner", bool, "", 9, clients=False)]
        listed.append(await store.read(waiting.calls_for, "ada", [[["ada"]]].__contains__, "", 9, clients=False))
        turns = await (await app.session(session.id, resume=False)).turns()
        return (await app.sessions()).items, turns, [[(each, row.place) for each, row in rows] for rows in listed]

    steps = [call("look"), "Seen", call("refund")]
    async with Retinue({}) as app:
        await app.create_session(ECHO)
        session = await app.create_session(scripted(*steps, tools=[look, refund], approvers=["ada"]))
        await session.run("One")
        await session.run("Two")
        before = await seen(app)
        store = (await app._engine.opened()).store
        kept = (schema.sessions, schema.events, schema.tasks, schema.calls)
        rows = {table.name: await store.rows(select(table)) for table in kept}

    url = "sqlite:///old.db" if backend == "sqlite" else request.getfixturevalue("new_database")(is_empty=True)
    with create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin() as connection:
        upgrade(connection, "0004")
        (old := MetaData()).reflect(connection, only=list(rows))
        for name, table in old.tables.items():
            connection.execute(insert(table), [{c.name: getattr(row, c.name) for c in table.c} for row in rows[name]])
    os.environ["RETINUE_DATABASE_URL"] = url

    async with Retinue({}) as app:
        assert await seen(app) == before
    assert (before[0][0].usage.input_tokens > 0, [len(each) for each in before[2]]) == (True, [1, 1])
