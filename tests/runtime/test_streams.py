import asyncio
from contextlib import aclosing, suppress

import pytest

from retinue import Agent, Retinue, ToolContext, ToolError, tool
from retinue.core.messages import Reply, RetryPolicy
from retinue.testing import call
from tests.support import Latch, of_type, scripted, until


class Pausing:
    name, retry = "pausing/model", RetryPolicy()

    def __init__(self):
        self.latch = Latch()

    async def complete(self, request, sink):
        for piece in ("One", " two"):
            sink.text(piece)
        await self.latch.hold()
        sink.text(" three")
        return Reply(text="One two three")


async def test_a_late_reader_gets_the_missed_text_in_one_piece(app):
    model = Pausing()
    task = await (await app.create_session(Agent(model=model))).start("Count")
    await model.latch.entered.wait()
    deltas = []

    async for event in task:
        if event.type == "text.delta":
            deltas.append((event.offset, event.text))
            model.latch.release.set()

    assert deltas == [(0, "One two"), (7, " three")]


@pytest.mark.slow
async def test_a_stalled_reader_holds_nothing_up_and_misses_nothing(app):
    def count(n: int):
        return n

    steps = [call("count", n=n) for n in range(150)]
    session = await app.create_session(scripted(*steps, "All counted", tools=[count], max_iterations=200))
    task = await session.start("Count")
    stream = task.events()
    events = [await anext(stream)]

    assert (await task.result()).status == "done"
    events += [event async for event in stream]

    assert [event for event in events if event.seq] == await session.events()
    assert [event.text for event in of_type(events, "text.delta")] == ["All counted"]


async def test_a_stream_resumes_from_any_seq(app):
    session = await app.create_session(scripted("Hi"))
    task = session.task((await session.run("Hello")).task_id)

    for after in range(6):
        assert [event.seq async for event in task.events(after) if event.seq] == list(range(after + 1, 5))


async def test_a_task_outlives_its_reader_and_its_caller(app):
    latch = Latch()
    session = await app.create_session(scripted(latch.step("First"), "Second"))
    async with aclosing(session.send("One")) as events:
        await anext(events)
    caller = asyncio.create_task(session.run("Two"))
    await until(session, "task.queued")

    caller.cancel()
    latch.release.set()

    assert (await session.resume()).output == "Second"


async def test_a_stream_can_end_where_the_task_waits(app):
    session = await app.create_session(scripted(call("ask"), tools=[tool(lambda: None, name="ask", approval=True)]))
    task = await session.start("Go")

    assert [event.type async for event in task.events(wait=False)][-1] == "tool.waiting"


async def test_progress_streams_from_async_and_blocking_tools_and_is_not_stored(app):
    def blocking(context: ToolContext):
        context.progress("a")
        context.progress("b")

    async def awaiting(context: ToolContext):
        context.progress("c")

    session = await app.create_session(scripted(call("blocking"), call("awaiting"), "Ok", tools=[blocking, awaiting]))

    events = [event async for event in session.send("Go")]

    progress = of_type(events, "tool.progress")
    texts = ["".join(p.text for p in progress if p.call_id == r.call_id) for r in of_type(events, "tool.result")]
    assert texts == ["ab", "c"]
    assert "seq" not in progress[0].to_dict()
    assert not of_type(await session.events(), "tool.progress")


async def test_another_process_can_follow_a_task(app):
    model = Pausing()
    session = await app.create_session(Agent(model=model))
    task = await session.start("Count")

    async with Retinue({}) as other:
        events = []
        async for event in (await other.session(session.id)).task(task.id):
            events.append(event)
            model.latch.release.set()

    assert "".join(event.text for event in of_type(events, "text.delta")) == "One two three"
    assert events[-1].status == "done"


async def test_a_run_of_refused_calls_lets_the_programs_other_work_go_on(app):
    calls_until_a_turn = []

    def forbidden(number: int): ...

    async def insist(context: ToolContext):
        other_work = asyncio.create_task(asyncio.sleep(0))
        for number in range(200):
            with suppress(ToolError):
                await context.call("forbidden", number=number)
            if other_work.done():
                calls_until_a_turn.append(number)
                break

    await (
        await app.create_session(
            scripted(call("insist"), "Done", tools=[insist, forbidden], approval={"forbidden": "deny"})
        )
    ).run("Go")

    assert calls_until_a_turn[0] < 30
