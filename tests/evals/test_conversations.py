"""Replays and cases of conversations that were summarised, steered, handed over, stopped, or held by a caller."""

import pytest

from retinue import Agent, Blocked, Client, hook
from retinue.core.errors import UsageError
from retinue.evals import Case
from retinue.testing import ModelError, ScriptedModel, call
from tests.api import shop
from tests.evals.support import FIND, REFUND, World, recorded, replayed
from tests.support import said

LONG = "The parser is in parse.py. " * 100


@pytest.mark.slow
async def test_a_summary_on_request_is_no_turn_and_later_turns_get_it(sdk, site):
    model = site.play(LONG, ModelError("No"), "Parser: parse.py", "There", LONG, "There", "There")
    session = await sdk.create_session("shop")
    await session.run("Where?")
    await (await session.compact()).result()
    summary = await (await session.compact("file names")).result()
    last = await session.run("And the tests?")
    sent = said(model.requests[-1])

    turns = await replayed(sdk, session)
    assert [(turn.message, turn.outcome) for turn in turns] == [("Where?", "same"), ("And the tests?", "same")]
    assert said(model.requests[-1]) == sent
    await sdk.evals.run(await sdk.evals.case_of(session.id, last.task_id, expect={"equals": "There"}))
    assert (len(model.requests), said(model.requests[-1])) == (7, sent)

    with pytest.raises(UsageError, match="only summarised"):
        await replayed(sdk, session, task_id=summary.task_id)
    with pytest.raises(UsageError, match="only summarised"):
        await sdk.evals.add(session.id, summary.task_id)


async def test_a_steering_message_keeps_its_side_answer_and_meets_a_new_hook(app):
    @hook("input")
    def cards(text):
        if "PIN" in text:
            raise Blocked("No.")
        return text.replace("4111", "[card]")

    first, same, hooked = ScriptedModel(REFUND, "Yes", "No", "Done"), *(ScriptedModel(REFUND, "Done") for _ in "12")
    session = await app.create_session(World().agent(model=first))
    [waiting] = (await session.run("Refund A17")).waiting
    for question in ("To 4111?", "Need my PIN?"):
        await session.run(question, if_busy="steer")
    await session.approve(waiting.call_id)
    await session.resume()

    [turn] = await replayed(app, session, model=same)
    await replayed(app, session, model=hooked, hooks=[cards])

    assert (turn.outcome, turn.replayed.replies) == ("same", turn.recorded.replies)
    assert said(same.requests[-1]) == said(first.requests[-1])
    assert said(hooked.requests[-1])[-1] == ("user", "To [card]?\n\n(You answered this while your calls waited: Yes)")


async def test_a_cases_history_passes_the_hooks(app):
    @hook("input", "after_tool")
    def cards(text):
        if "PIN" in text:
            raise Blocked("No.")
        return text.replace("4111", "[card]")

    def case(text):
        looked = {"role": "assistant", "content": "Paid", "calls": [{"name": "find_order", "result": "By 4111"}]}
        return Case(name=text, history=[{"role": "user", "content": text}, looked], message="Thanks")

    agent = World().agent("Welcome", hooks=[cards])

    report = await app.evals.run([case("It is 4111"), case("My PIN")], agent)

    [request] = agent.model.requests
    assert [text for _, text in said(request)] == ["It is [card]", "", "By [card]", "Paid", "Thanks"]
    assert [each.attempts[0].run.error_code for each in report.cases] == [None, "blocked"]


@hook("before_tool")
def no_calls(arguments):
    raise Blocked("No.")


@pytest.mark.parametrize(("field", "guard", "lifted"), [("hooks", [no_calls], []), ("approval", {"*": "deny"}, {})])
async def test_a_call_that_a_guard_no_longer_stops_has_diverged(app, field, guard, lifted):
    session = await recorded(app, World().agent(REFUND, "Done", **{field: guard}))

    [kept] = await replayed(app, session, model=ScriptedModel(REFUND, "Done"))
    [unguarded] = await replayed(app, session, model=ScriptedModel(REFUND, "Done"), **{field: lifted})

    assert (kept.outcome, unguarded.outcome, unguarded.divergence.replayed.is_missing) == ("same", "diverged", True)


async def test_the_agent_that_was_handed_the_conversation_has_later_turns_with_its_hooks(app):
    @hook("input")
    def shout(text):
        return text.upper()

    def desk(name, *steps, **billing):
        handoffs = [Agent("billing", instructions="You bill.", **billing)]
        return Agent(name, model=ScriptedModel(*steps), handoffs=handoffs)

    steps = call("transfer_to_billing"), "Hello", "Paid"
    session = await recorded(app, desk("triage", *steps), "one", "two")
    renamed, cased = desk("triage-2", *steps, hooks=[shout]), desk("triage", "Paid", hooks=[shout])

    turns = await replayed(app, session, renamed)
    await app.evals.run(Case(name="later", message="two", handoffs=["billing"]), cased)

    assert [(turn.outcome, turn.replayed.handed_to) for turn in turns] == [("same", "billing")] * 2
    for request in (renamed.model.requests[-1], cased.model.requests[-1]):
        assert (request.system.startswith("You bill."), said(request)[-1]) == (True, ("user", "TWO"))


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [([FIND, REFUND, FIND, "Done"], "answer_changed"), ([FIND, "Done"], "diverged"), ([REFUND, "Done"], "diverged")],
)
async def test_a_stopped_turn_is_compared_as_far_as_it_went(app, steps, outcome):
    session = await app.create_session(World().agent(FIND, REFUND))
    await session.run("Refund A17")
    await session.stop()

    assert (await replayed(app, session, model=ScriptedModel(*steps)))[0].outcome == outcome


@pytest.mark.slow
async def test_a_request_to_v1_keeps_its_callers_instructions_and_tools_and_ends_where_it_did(site):
    def forecaster(request):
        if request.messages[-1].role == "tool":
            return f"It is {request.messages[-1].results[0].content}."
        return [call("weather"), call("ticket", title="Asked")] if len(request.messages) == 1 else "Bye"

    shop.shop()
    model, previous = site.play(*[forecaster] * 20), None
    asked = {"model": "shop", "instructions": "Speak French.", "tools": [{"type": "function", "name": "weather"}]}
    async with Client(site.url, site.owner.token) as client:
        for message in ("Weather?", None, "Thanks"):
            given = message or [
                {"type": "function_call_output", "call_id": previous["output"][-1]["call_id"], "output": "sunny"}
            ]
            body = asked | {"input": given, "previous_response_id": previous and previous["id"]}
            previous = await site.owner.ok("POST", "/v1/responses", body)
            real, count = model.requests[-1], len(model.requests)

            [turn] = await replayed(client, previous["id"].replace("resp_", "ses_"))

            [again] = model.requests[count:]
            assert (turn.outcome, again.system, again.tools, said(again)) == (
                "same",
                real.system,
                real.tools,
                said(real),
            )
            case = await client.evals.case_of(turn.session_id, turn.task_id)
            case = case.model_copy(update={"expect": case.expect.model_copy(update={"rubric": []})})
            (await client.evals.run(case)).assert_passed()
            assert (model.requests[-1].system, model.requests[-1].tools) == (real.system, real.tools)
            assert message == "Weather?" or "sunny" in str(said(model.requests[-1]))
    assert shop.effects() == ["ticket"]
