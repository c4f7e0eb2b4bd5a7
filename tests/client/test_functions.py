"""Local functions, where a server makes them differ from those in process."""

import asyncio
from contextlib import aclosing

import pytest
from pydantic import BaseModel, field_validator

from retinue import Agent, ToolContext, tool
from retinue.core.errors import UsageError
from retinue.testing import ScriptedModel, call
from tests.support import Latch, results, until


@pytest.mark.slow
async def test_two_clients_never_both_run_a_call_and_both_get_the_result(site, connect):
    runs = []

    def agent(who):
        async def pay(n: int):
            runs.append((n, who))

        return Agent(tools=[pay])

    latch = Latch()
    site.play(latch.step([call("pay", n=n) for n in range(20)]), "Done")
    mine = await (await connect()).create_session(agent("one"))
    await mine.start("Go")
    theirs = await (await connect()).session(mine.id, agent=agent("other"))
    latch.release.set()
    assert [result.output for result in await asyncio.gather(mine.resume(), theirs.resume())] == ["Done", "Done"]
    assert sorted(n for n, _ in runs) == list(range(20))


async def test_reopening_with_the_agent_picks_up_a_call_however_long_it_has_waited(site, connect):
    latch, agent = Latch(), Agent(tools=[tool(lambda: "Paid", name="pay", timeout=30)])
    site.play(latch.step(call("pay")), "Done")
    first = await connect()
    session = await first.create_session(agent)
    await session.start("Go")
    await first.close()
    latch.release.set()

    second = await connect()
    onlooker = await second.session(session.id, resume=False)
    [waiting] = (await (await second.session(session.id)).resume()).waiting
    assert waiting.reason == "client"
    assert (waiting.expires_at - waiting.time).total_seconds() > 3600
    await second.session(session.id, agent=agent)
    assert (await until(onlooker, "task.finished")).output == "Done"
    started = await until(onlooker, "tool.started")
    assert (started.expires_at - started.time).total_seconds() == pytest.approx(30 + 60, abs=1)


async def test_a_saved_agents_functions_serve_whoever_sends_while_a_client_watches(site, client):
    def pay():
        return "Paid"

    site.play(call("till", task="Pay"), call("pay"), "It is paid", "Done")
    await client.create_agent(Agent("shop", agents=[Agent("till", tools=[pay])]))
    session = await client.create_session("shop", functions=[pay])
    async with aclosing(session.watch()) as events:
        watching = asyncio.ensure_future(anext(events))
        await site.owner.ok("POST", f"/api/sessions/{session.id}/messages", {"content": "Go"})
        task_id = (await watching).task_id
        assert (
            await anext(e async for e in events if (e.type, e.task_id) == ("task.finished", task_id))
        ).output == "Done"
    assert (await results(session))[0].content == "Paid"


@pytest.mark.parametrize("ends_in_time", [True, False])
async def test_closing_lets_a_function_end_or_says_that_it_was_cut_off(site, connect, ends_in_time):
    latch = Latch()
    site.play(call("slow"), "Done")
    client = await connect(drain_timeout=60 if ends_in_time else 0)
    session = await client.create_session(Agent(tools=[latch.tool()]))
    await session.start("Go")
    await latch.entered.wait()
    closing = asyncio.create_task(client.close())
    if ends_in_time:
        asyncio.get_running_loop().call_soon(latch.release.set)
    await closing

    [result] = await results(await (await connect()).session(session.id))
    assert result.outcome_unknown != ends_in_time
    assert ("released" if ends_in_time else "the client running it was closed") in result.content


async def test_an_idle_session_holds_no_stream(site, relay, connect):
    latch = Latch()
    site.play(call("slow"), "Done")
    session = await (await connect(relay.url)).create_session(Agent(tools=[latch.tool()]))
    stream = f"GET /api/sessions/{session.id}/events".encode()
    task = await session.start("Go")
    await latch.entered.wait()
    [while_busy] = relay.connections(stream)

    latch.release.set()
    assert (await task.result()).output == "Done"

    await asyncio.wait([while_busy], timeout=30)
    assert relay.connections(stream) == []


async def test_the_context_says_that_it_cant_call_tools(site, client):
    async def checkout(context: ToolContext):
        return await context.call("charge")

    site.play(call("checkout"), "Sorry")
    session = await client.create_session(Agent(tools=[checkout]))
    await session.run("Go")
    assert "a tool that runs in a Client can't call tools" in (await results(session))[0].content


class Even(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def _is_even(cls, n):
        if n % 2:
            raise ValueError("must be even")
        return n


async def test_validators_that_no_schema_holds_apply_here(site, client):
    def halve(number: Even):
        raise AssertionError("It ran.")

    site.play(call("halve", number={"n": 1}), '{"n": 3}')
    session = await client.create_session(Agent(tools=[halve], output_type=Even))
    result = await session.run("Go")
    assert (result.status, result.error_code, result.output) == ("failed", "invalid_output", None)
    assert "must be even" in result.error
    assert "must be even" in (await results(session))[0].content


async def test_a_model_object_is_refused(client):
    with pytest.raises(UsageError, match="A server calls the model"):
        await client.create_session(Agent(model=ScriptedModel()))


async def test_a_langchain_tool_runs_here(site, client):
    from langchain_core.tools import tool as langchain_tool

    @langchain_tool
    def double(n: int) -> int:
        """Double it."""
        return 2 * n

    site.play(call("double", n=4), "Done")
    session = await client.create_session(Agent(tools=[double]))
    await session.run("Go", on_approval=lambda _: True)
    assert (await results(session))[0].content == "8"


@pytest.mark.parametrize(("open_world", "status"), [(True, "waiting"), (False, "done")])
async def test_a_cautious_agent_asks_before_a_local_read_that_can_carry_data_out(site, client, open_world, status):
    fetch = tool(lambda: "A page", name="fetch", idempotent=True, open_world=open_world)
    site.play(call("fetch"), "Done")
    assert (await client.ask(Agent(tools=[fetch], cautious=True), "Go")).status == status


async def test_a_local_function_that_declares_nothing_is_not_repeated_after_a_lost_reply(site, connect):
    memos = []

    def pay(memo: str):
        memos.append(memo)
        raise RuntimeError("The payment failed") from ConnectionResetError()

    site.play(call("pay", memo="invoice 7"), call("pay", memo="Invoice #7"))
    session = await (await connect()).create_session(Agent(tools=[pay]))

    [request] = (await session.run("Go")).waiting

    assert memos == ["invoice 7"]
    assert "pay declares nothing" in request.doubt
