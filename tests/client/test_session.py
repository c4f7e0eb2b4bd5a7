"""What holds for a `Session`, whether `Retinue` or `Client` gave it."""

import asyncio
import threading
from contextlib import aclosing

import pytest
from pydantic import BaseModel

from retinue import Agent, Budget, Decision, OutcomeUnknown, Session, Skill, ToolContext, client_tool, image, tool
from retinue.core.errors import Closed, Conflict, NotFound, ToolError, UsageError
from retinue.core.messages import Reply
from retinue.testing import ScriptedModel, call, reply
from retinue.tools.toolset import FixedToolset
from tests.support import Latch, check_log, of_type, results, said, until

PNG = b"\x89PNG\r\n\x1a\n"


class Verdict(BaseModel):
    severity: int
    tags: set[str]


def add(a: int, b: int) -> int:
    return a + b


@tool(approval=True)
def refund(cents: int) -> str:
    return f"Refunded {cents}"


def joined(events, kind):
    return "".join(event.text for event in of_type(events, kind))


async def test_a_message_streams_and_is_stored(host):
    text = "Grüße\u2028aus \U0001f600 Oslo"
    model = host.play(reply(text, reasoning="Hm hm"), "Welcome")
    session = await host.create_session(Agent("greeter", instructions="Be brief.", temperature=0.5), title="Hi")
    events = [event async for event in session.send("Hello")]
    result = await session.run(["Thanks", image(PNG)])

    assert isinstance(session, Session)
    assert (joined(events, "text.delta"), joined(events, "reasoning.delta")) == (text, "Hm hm")
    assert [event for event in events if event.seq] == await session.events(limit=4)
    assert (result.status, result.output, result.session_id) == ("done", "Welcome", session.id)
    assert "Be brief." in model.requests[0].system
    assert model.requests[1].messages[-1].content[1] == image(PNG)
    info = await session.info()
    assert (info.agent, info.title, info.status) == ("greeter", "Hi", "done")
    assert await session.usage() == events[-1].usage + result.usage


async def test_a_finished_task_replays_from_any_seq_and_ends(host):
    host.play("One", "Two")
    session = await host.create_session(Agent())
    task = session.task((await session.run("A")).task_id)
    await session.run("B")
    for after in range(6):
        assert [event.seq async for event in task.events(after) if event.seq] == list(range(after + 1, 5))


async def test_functions_run_whether_or_not_anyone_follows(host):
    latch = Latch()
    model = host.play([call("add", a=1, b=2), call("slow")], "Three")
    session = await host.create_session(Agent(tools=[add, latch.tool()]))
    task = await session.start("Go")
    await latch.entered.wait()
    latch.release.set()

    assert (await task.result()).output == "Three"
    assert said(model.requests[1])[-1] == ("tool", "3 | released")
    check_log(await session.events())


async def test_the_calls_of_one_reply_run_at_once(host):
    both = asyncio.Barrier(2)

    async def meet(who: str):
        await both.wait()

    host.play([call("meet", who="a"), call("meet", who="b")], "Met")
    assert (await (await host.create_session(Agent(tools=[meet]))).run("Go")).output == "Met"


@pytest.mark.parametrize(
    ("outcome", "idempotent", "content", "is_error", "is_unknown"),
    [
        (None, False, "", False, False),
        ("nul \x00, half \ud83d", False, "nul \x00, half \ufffd", False, False),
        (Verdict(severity=1, tags={"a"}), False, '{"severity": 1, "tags": ["a"]}', False, False),
        (["Look", image(PNG)], False, [{"type": "text", "text": "Look"}, image(PNG)], False, False),
        (ToolError("No stock."), False, "No stock.", True, False),
        (KeyError("x"), False, "KeyError: 'x'", True, False),
        (SystemExit(3), False, "SystemExit: 3", True, False),
        (OutcomeUnknown("lost"), False, "The call was cut off (lost): outcome unknown.", True, True),
        (ConnectionResetError(), True, "The call was cut off: ConnectionResetError. It is safe", True, False),
    ],
    ids=lambda value: type(value).__name__,
)
async def test_what_a_function_gives_back(host, outcome, idempotent, content, is_error, is_unknown):
    def act():
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    host.play(call("act"), "Done")
    session = await host.create_session(Agent(tools=[tool(act, idempotent=idempotent)]))
    assert (await session.run("Go")).output == "Done"
    [result] = await results(session)
    shown = result.content[: len(content)] if is_error else result.content
    assert (shown, result.is_error, result.outcome_unknown) == (content, is_error, is_unknown)


async def test_bad_arguments_never_reach_the_function(host):
    host.play(call("add", a="one", b=2), "Sorry")
    session = await host.create_session(Agent(tools=[add]))
    await session.run("Go")
    assert (await results(session))[0].content.startswith("Invalid arguments for add: a")


async def test_a_function_that_overruns_is_in_doubt_and_its_repeat_needs_a_person(host):
    latch = Latch()
    host.play(call("slow"), call("slow"))
    session = await host.create_session(Agent(tools=[latch.tool(timeout=0.001)]))
    result = await session.run("Go")

    assert "timed out after 0.001 seconds): outcome unknown" in (await results(session))[0].content
    assert (result.status, result.waiting[0].reason, latch.runs) == ("waiting", "approval", 1)
    assert "cut off" in result.waiting[0].doubt


async def test_stopping_cancels_a_running_function(host):
    entered, cancelled = asyncio.Event(), asyncio.Event()

    async def slow():
        entered.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    host.play(call("slow"))
    session = await host.create_session(Agent(tools=[slow]))
    task = await session.start("Go")
    await entered.wait()
    await task.stop()
    await cancelled.wait()
    assert (await task.result()).status == "stopped"
    assert (await results(session))[0].outcome_unknown


async def test_a_function_has_its_context(host):
    def note(item: str, context: ToolContext):
        context.progress("Noting\r\n")
        context.update_state({"items": [*context.state["items"], item]})
        if item == "bad":
            raise ToolError("No.")
        return [context.session_id, context.task_id, context.call_id, context.model]

    host.play(call("note", item="tea"), "Ok", call("note", item="bad"), call("note", item="jam"), "Ok")
    session = await host.create_session(Agent(tools=[note], state={"items": []}))
    events = [event async for event in session.send("One")]
    await session.run("Two")

    [result] = of_type(events, "tool.result")
    assert result.content == f'["{session.id}", "{result.task_id}", "{result.call_id}", "lab/scripted"]'
    assert joined(events, "tool.progress") == "Noting\r\n"
    assert await session.state() == {"items": ["tea", "jam"]}


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_generator_streams_while_it_runs(host, is_async):
    seen = threading.Event()

    def count():
        yield "one "
        seen.wait()
        yield "two"

    async def count_async():
        yield "one "
        await asyncio.to_thread(seen.wait)
        yield "two"

    model = host.play(call("count"), "Done")
    session = await host.create_session(Agent(tools=[tool(count_async if is_async else count, name="count")]))
    pieces = []
    async for event in session.send("Go"):
        if event.type == "tool.progress":
            pieces.append((event.offset, event.text))
            seen.set()
    assert pieces == [(0, "one "), (4, "two")]
    assert said(model.requests[1])[-1] == ("tool", "one two")


async def test_what_generators_give_back(host):
    def rows():
        row = {}
        for row["n"] in (1, 2):
            yield row

    def summary():
        yield "Working"
        return "Summary"

    async def broken():
        yield "Half"
        raise ToolError("It broke.")

    host.play(call("rows"), call("summary"), call("broken"), "Done")
    session = await host.create_session(Agent(tools=[rows, summary, broken]))
    events = [event async for event in session.send("Go")]
    assert joined(events, "tool.progress") == '{"n": 1}\n{"n": 2}\nWorkingHalf'
    assert [result.content for result in await results(session)] == ['[{"n": 1}, {"n": 2}]', "Summary", "It broke."]


async def test_stopping_closes_an_endless_generator(host):
    closed = threading.Event()

    def endless():
        try:
            while not closed.wait(0.001):
                yield "."
        finally:
            closed.set()

    host.play(call("endless"))
    task = await (await host.create_session(Agent(tools=[endless]))).start("Go")
    await until(task, "tool.progress")
    await task.stop()
    assert await asyncio.to_thread(closed.wait, 60)


async def test_a_call_waits_for_its_approval(host):
    host.play(call("refund", cents=900), "Done")
    session = await host.create_session(Agent(tools=[refund]))
    result = await session.run("Go")
    [waiting] = result.waiting
    assert (result.status, waiting.reason) == ("waiting", "approval")
    assert await session.pending() == await host.pending() == [waiting]

    await session.approve(waiting.call_id, arguments={"cents": 5})
    with pytest.raises(Conflict):
        await session.approve(waiting.call_id)
    assert (await session.resume()).output == "Done"
    assert (await results(session))[0].content == "Refunded 5"


async def test_on_approval_is_asked_once_about_each_call(host):
    latch, asked = Latch(), []

    async def decide(call):
        asked.append(call.arguments["cents"])
        if len(asked) == 3:
            latch.release.set()
        return {1: True, 2: Decision(False, "Too much"), 3: None}[asked[-1]]

    host.play([*(call("refund", cents=cents) for cents in (1, 2, 3)), call("slow")])
    session = await host.create_session(Agent(tools=[refund, latch.tool()]))
    result = await session.run("Go", on_approval=decide)

    assert asked == [1, 2, 3]
    assert [waiting.arguments for waiting in result.waiting] == [{"cents": 3}]
    assert sorted(each.content[-8:] for each in await results(session)) == ["Too much", "funded 1", "released"]


async def test_a_stream_can_end_where_the_task_waits_but_not_at_a_function(host):
    host.play(call("add", a=1, b=1), call("refund", cents=1))
    task = await (await host.create_session(Agent(tools=[add, refund]))).start("Go")
    last = [event async for event in task.events(wait=False)][-1]
    assert (last.type, last.name, last.reason) == ("tool.waiting", "refund", "approval")


async def test_a_client_tool_is_left_to_the_program(host):
    host.play([call("locate"), call("add", a=1, b=1)], "In Oslo")
    session = await host.create_session(Agent(tools=[client_tool("locate"), add], state={}))
    result = await session.run("Go")
    [waiting] = result.waiting
    assert await host.pending() == [waiting]
    await session.claim(waiting.call_id)
    with pytest.raises(Conflict):
        await session.claim(waiting.call_id)
    await session.report(waiting.call_id, "Looking")
    assert (await until(session, "tool.progress")).text == "Looking"
    await session.submit(waiting.call_id, {"city": "Oslo"}, state={"city": "Oslo"})

    assert (await session.resume()).output == "In Oslo"
    assert await session.state() == {"city": "Oslo"}


async def test_a_sub_agent_has_its_own_functions_and_state(host):
    def who(context: ToolContext):
        return context.state["me"]

    helper = Agent("helper", tools=[tool(lambda: "inner", name="where"), who], state={"me": "helper"})
    host.play(call("helper", task="Look"), call("where"), call("who"), "Found", call("where"), "Done")
    outer = tool(lambda: "outer", name="where")
    session = await host.create_session(Agent(tools=[outer], agents=[helper], state={"me": "root"}))
    result = await session.run("Go")

    assert [each.content for each in await results(session)] == ["inner", "helper", "Found", "outer"]
    assert await session.task(result.task_id).steps() == await session.events()


async def test_toolsets_skills_and_budgets_as_objects(host):
    skill = Skill("sums", instructions="Add with care.", description='For: "sums"\nof all kinds')
    model = host.play(call("add", a=2, b=2), "Four")
    agent = Agent(tools=[FixedToolset("maths", [tool(add)])], skills=[skill], budget=Budget(tokens=100_000))
    session = await host.create_session(agent)
    assert (await session.run("Go")).output == "Four"
    assert 'For: "sums"' in model.requests[0].system
    assert (await results(session))[0].content == "4"
    assert (await session.events())[0].definition.budget == Budget(tokens=100_000)


async def test_an_answer_becomes_an_object_after_its_repair(host):
    host.play("Plain", '{"severity": "high"}', '{"severity": 3, "tags": ["db"]}')
    session = await host.create_session(Agent())
    earlier = await session.run("Hi")
    await session.update(output_type=Verdict)
    assert (await session.run("Rate")).output == Verdict(severity=3, tags={"db"})
    assert (await session.task(earlier.task_id).result()).output == "Plain"


async def test_a_structured_answer_streams_as_partial_objects(host, stopped_site):
    latch = Latch()

    class Pausing(ScriptedModel):
        async def complete(self, request, sink):
            sink.text('{"severity": 3, "tags": ["data')
            await latch.hold()
            sink.text('base"]}')
            return Reply(text='{"severity": 3, "tags": ["database"]}')

    stopped_site.script.model = Pausing()
    task = await (await host.create_session(Agent(output_type=Verdict))).start("Rate")
    assert (await until(task, "output.partial")).output == {"severity": 3, "tags": ["data"]}
    latch.release.set()
    assert (await task.result()).output == Verdict(severity=3, tags={"database"})


@pytest.mark.slow
async def test_a_message_queues_behind_a_function_or_is_refused(host):
    latch = Latch()
    host.play(call("slow"), "One", "Two")
    session = await host.create_session(Agent(tools=[latch.tool()]))
    await session.start("A")
    await latch.entered.wait()
    second = await session.start("B")
    with pytest.raises(Conflict):
        await session.start("C", if_busy="reject")
    assert (await session.tasks())[1].status == "queued"
    latch.release.set()
    assert (await second.result()).output == "Two"


async def test_edit_retry_branch_and_clear(host):
    model = host.play("One", "Two", "Edited", "Retried", call("add", a=1, b=1), "Branched", "Afresh")
    session = await host.create_session(Agent(tools=[add]))
    first = await session.run("A")
    await session.run("B")
    await (await session.edit("C")).result()
    await (await session.retry()).result()

    assert [event.content for event in of_type(await session.history(), "user.message")] == ["A", "C"]
    assert len(await session.tasks()) == 4
    newest = await session.turns(limit=1)
    older = await session.turns(cursor=newest.next)
    assert [turn.output for turn in newest.items + older.items] == ["Retried", "One"]

    branch = await session.branch(first.task_id)
    assert (await branch.run("D")).output == "Branched"
    assert [text for _, text in said(model.requests[-1])] == ["A", "One", "D", "", "2"]
    await session.clear()
    await session.run("E")
    assert said(model.requests[-1]) == [("user", "E")]


async def test_an_update_holds_for_later_tasks_and_for_a_reopening(host):
    model = host.play(call("act"), "One", call("act"), "Two")
    session = await host.create_session(Agent(tools=[tool(lambda: "old", name="act", approval=True)]))
    [waiting] = (await session.run("A")).waiting
    await session.update(tools=[tool(lambda: "new", name="act")], instructions="Changed")
    await session.approve(waiting.call_id)
    await (await host.session(session.id)).run("B")

    assert [each.content for each in await results(session)] == ["old", "new"]
    assert ["Changed" in request.system for request in model.requests] == [False, False, True, True]


async def test_sessions_are_listed_searched_renamed_exported_and_deleted(host):
    host.play("One", "Two")
    tea, jam = await host.create_session(), await host.create_session()
    await tea.run("Green tea")
    await jam.run("Plum jam")
    await tea.rename("Drinks & more")

    page = await host.sessions(limit=1)
    assert [info.id for info in page.items + (await host.sessions(cursor=page.next)).items] == [jam.id, tea.id]
    assert [info.title for info in (await host.sessions(search="green &")).items] == ["Drinks & more"]
    assert (await tea.export())["events"] == [event.to_dict() for event in await tea.events()]
    assert (await host.models()).models == ["lab/scripted"]
    await tea.delete()
    with pytest.raises(NotFound):
        await host.session(tea.id)


async def test_a_watcher_sees_every_task_until_the_session_is_deleted(host):
    host.play("One", "Two")
    session = await host.create_session()
    await session.run("A")
    async with aclosing(session.watch(after=2)) as events:
        await session.run("B")
        seqs = []
        with pytest.raises(NotFound):
            async for event in events:
                seqs += [event.seq] if event.seq else []
                if event.seq == 8:
                    await session.delete()
    assert seqs == [3, 4, 5, 6, 7, 8]


async def test_closing_wakes_whoever_waits(host):
    latch = Latch()
    host.play(latch.step("Never"))
    task = await (await host.create_session()).start("Go")
    events = task.events()
    await anext(events), await anext(events)
    waiting = asyncio.gather(task.result(), anext(events), return_exceptions=True)
    await latch.entered.wait()
    await host.close()
    assert [type(error) for error in await waiting] == [Closed, Closed]


async def test_mistakes_raise_the_same_errors(host):
    session = await host.create_session()
    mistakes = {
        NotFound: [
            host.session("ses_none"),
            host.session(f"{session.id}/state"),
            host.session(".."),
            host.create_session("nobody"),
            session.approve("call_none"),
            session.task("task_none").result(),
            anext(session.task("task_none").events()),
        ],
        UsageError: [
            session.run(" "),
            session.retry(),
            session.rename(""),
            session.rename(None),
            session.events(limit=0),
            session.update(colour="red"),
            session.update(tools="time"),
            session.update(state={"when": object()}),
            host.sessions(limit=0),
            host.create_session(7),
            host.create_session(Agent(tools=[add, tool(lambda: 0, name="add")])),
            host.create_session(Agent(tools=[Agent()])),
            host.session(session.id, agent=Agent(), resume=False),
        ],
    }
    for kind, attempts in mistakes.items():
        errors = await asyncio.gather(*attempts, return_exceptions=True)
        assert [type(error) for error in errors] == [kind] * len(attempts), errors


async def test_an_idempotency_key_makes_one_session_and_one_task(host):
    model = host.play("Once", "Other")
    first, again, other = [await host.create_session(Agent(), idempotency_key=key) for key in ("a", "a", "b")]
    tasks = [await session.start("Go", idempotency_key="m") for session in (first, again)]

    assert (first.id, tasks[0].id) == (again.id, tasks[1].id)
    assert other.id != first.id
    assert ((await tasks[1].result()).output, len(model.requests)) == ("Once", 1)
    with pytest.raises(UsageError, match="already been used for another message"):
        await first.start("Something else", idempotency_key="m")
    with pytest.raises(UsageError, match="printable ASCII"):
        await first.start("Go", idempotency_key="a\nb")


async def test_settings_show_what_the_next_task_runs_with(host):
    session = await host.create_session(Agent("a", instructions="Be brief."))
    await session.update(temperature=0.5)

    settings = await session.settings()

    assert settings.changes == {"temperature": 0.5}
    shown = [settings.definition[key] for key in ("model", "instructions", "temperature")]
    assert shown == ["lab/scripted", "Be brief.", 0.5]
