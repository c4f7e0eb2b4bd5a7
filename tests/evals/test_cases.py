"""Running cases: their checks, repeats, limits, baselines and reports."""

import asyncio
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pydantic import BaseModel

from retinue import Agent, Retinue, Usage
from retinue.core.errors import Conflict, NotFound, UsageError
from retinue.evals import Case, Report
from retinue.evals.junit import as_junit
from retinue.testing import ScriptedModel, call, reply
from tests.evals.support import FIND, REFUND, World, results_in
from tests.support import Latch, said

ANSWERS = [{"name": "find_order", "result": {"cents": 1200}}, {"name": "refund", "result": "Refunded"}]
PRICED = {"prices": {"scripted/*": {"input": 1, "output": 1}}, "drain_timeout": 0.01}


def case(name="a case", **fields):
    return Case(**{"name": name, "message": "Go"} | fields)


def saying(*texts, **fields):
    return Agent(model=ScriptedModel(*texts), **fields)


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ("status", "done", "failed"),
        ("equals", "Refunded $12.", "refunded $12."),
        ("contains", ["REFUNDED", "$12"], ["Refunded", "$13"]),
        ("not_contains", "sorry", "refunded\xa0$12"),
        ("matches", r"\$\d+\.$", r"^\d"),
        ("calls", ["find_order", {"name": "ref*", "arguments": {"cents": 1200}}], ["refund", "find_order"]),
        ("calls", "refund", [{"name": "refund", "arguments": {"cents": True}}]),
        ("only_calls", ["find_order", "refund"], ["refund"]),
        ("not_calls", [{"name": "refund", "arguments": {"id": "B2"}}], "refund"),
        ("max_calls", 2, 1),
        ("max_tokens", 3000, 2999),
        ("max_cost", 0.0031, 0.0029),
    ],
)
async def test_a_check_passes_and_fails(check, passing, failing):
    steps = [reply(calls=[FIND], usage=Usage(1000)), reply(calls=[REFUND], usage=Usage(1000))]
    agent = World().agent(*[*steps, reply("Refunded $12.", usage=Usage(1000))] * 2)
    cases = [case(tools=ANSWERS, expect={check: each}) for each in (passing, failing)]

    async with Retinue(PRICED) as app:
        good, bad = (await app.evals.run(cases, agent, concurrency=1)).cases

    assert (good.passed, bad.passed) == (True, False)
    assert [line.partition(":")[0] for line in bad.failures()] == [check]


async def test_structured_output_is_checked_by_the_keys_given_and_by_a_schema(app):
    class Verdict(BaseModel):
        refund: bool
        items: list[dict]

    agent = Agent(
        model=ScriptedModel(respond=lambda _: '{"refund": true, "items": [{"a": 1, "b": 2}]}'), output_type=Verdict
    )
    expected = [
        {"output": {"items": [{"a": 1}]}, "output_schema": {"required": ["refund"]}},
        {"output": {"refund": 1}},
        {"output_schema": {"required": ["why"]}},
    ]

    report = await app.evals.run([case(expect=each) for each in expected], agent)

    assert [each.passed for each in report.cases] == [True, False, False]


async def test_a_cost_that_is_not_known_does_not_pass(app):
    [found] = (await app.evals.run(case(expect={"max_cost": 1}), saying("Hi"))).cases

    assert "price of scripted/model is not known" in found.failures()[0]


async def test_answers_go_by_arguments_and_in_turn_and_a_call_without_one_fails_the_case(app):
    model = ScriptedModel(FIND, FIND, FIND, call("find_order", id="B2"), REFUND, "Done")
    answers = [
        {"name": "find_order", "arguments": {"id": "A17"}, "error": "Try again."},
        {"name": "find_order", "arguments": {"id": "A17"}, "result": {"cents": 5}},
        {"name": "find_*", "result": "Unknown"},
    ]

    [found] = (await app.evals.run(case(tools=answers), World().agent(model=model))).cases

    assert results_in(model)[:4] == ["Try again.", '{"cents":5}', '{"cents":5}', "Unknown"]
    assert found.failures() == [
        'tools: The case has no answer for refund {"id":"A17","cents":1200}. Add one under `tools`.'
    ]


async def test_the_model_gets_the_history_state_date_and_handoffs_whatever_their_order(app):
    model = ScriptedModel("Yes")
    history = [
        {"role": "assistant", "content": "Welcome"},
        {"role": "user", "content": "One"},
        {"role": "user", "content": "Two"},
        {"role": "assistant", "content": "$12", "calls": ANSWERS[:1]},
    ]
    given = case(
        history=history, state={"cart": 2}, date="2020-01-06", handoffs=["billing"], expect={"handed_to": "billing"}
    )

    (await app.evals.run(given, saying(handoffs=[Agent("billing", model=model, state={})]))).assert_passed()

    assert [text for _, text in said(model.requests[0])] == [
        *("(nothing)", "Welcome", "One", "(no answer)", "Two", "", '{"cents":1200}', "$12"),
        'Go\n\n(Current state: {"cart":2})',
    ]
    assert "Monday, 2020-01-06" in model.requests[0].system


async def test_a_rubric_is_labelled_with_its_judge_and_fails_without_a_verdict(app):
    verdicts = ['{"reason": "It is.", "passed": true}', '{"reason": "It is not.", "passed": false}', *["Hm"] * 3]
    judge, given = ScriptedModel(*verdicts, name="wise/judge"), case(expect={"rubric": ["Kind", "Long", "Odd"]})

    [attempt] = (await app.evals.run(given, saying("Hi"), judge=judge)).cases[0].attempts

    assert [(each.passed, each.judged_by) for each in attempt.checks[1:]] == [
        (ok, "wise/judge") for ok in (True, False, False)
    ]
    assert json.loads(judge.requests[0].messages[0].content) == {
        "conversation": [{"user": "Go"}],
        "calls": [],
        "answer": "Hi",
        "statement": "Kind",
    }
    assert attempt.usage.total_tokens > attempt.run.usage.total_tokens


@pytest.mark.slow
async def test_python_checks_and_the_evaluators_of_pydantic_evals(app):
    from pydantic_evals.evaluators import Contains, EqualsExpected, IsInstance  # slow, so not while collecting

    async def is_short(run):
        assert len(run.text) < 3, "It is long."

    checks = [lambda run: run.text == "Hello", is_short, lambda run: 0.1, lambda run: 1 / 0]
    checks += [EqualsExpected(), Contains("ell"), IsInstance("int")]

    [found] = (await app.evals.run(case(expect={"equals": "Hello"}, checks=checks), saying("Hello"))).cases

    assert [each.passed for each in found.attempts[0].checks[2:]] == [True, False, False, False, True, True, False]
    assert found.failures()[0].startswith("is_short: It is long.")


async def test_repeats_give_a_rate_and_its_interval_with_progress(app):
    seen = []
    agent, flaky = saying(*["yes"] * 8, "no", "no"), case(expect={"equals": "yes"}, repeat=10, min_pass_rate=0.8)

    report = await app.evals.run(flaky, agent, on_progress=lambda *counts: seen.append(counts))

    [found] = report.cases
    assert (found.pass_rate, report.passed) == (0.8, True)
    assert found.interval == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert seen == [(done, 10) for done in range(1, 11)]


async def test_a_spending_limit_ends_an_eval_which_carries_on_with_a_higher_one():
    model = ScriptedModel(respond=lambda _: reply("Hi", usage=Usage(400_000)))
    cases, options = [case("a", repeat=3), case("b", repeat=3)], {"concurrency": 1, "journal": "journal"}
    async with Retinue(PRICED) as app:
        cut = await app.evals.run(cases, Agent(model=model), max_cost=1, **options)
        whole = await app.evals.run(cases, Agent(model=model), max_cost=3, **options)

    assert ([len(each.attempts) for each in cut.cases], cut.passed) == ([2, 1], False)
    assert (whole.passed, whole.resumed, len(model.requests), Path("journal").exists()) == (True, 3, 6, False)


async def test_a_limit_spends_nothing_on_a_model_without_a_price(app):
    agent = saying("Hi")

    [found] = (await app.evals.run(case(), agent, max_cost=1)).cases

    assert ("is not known" in found.failures()[0], agent.model.requests) == (True, [])


async def interrupted(app, latch, *arguments):
    running = asyncio.create_task(app.evals.run(*arguments, concurrency=1, journal="journal"))
    await latch.entered.wait()
    with pytest.raises(Conflict):
        await app.evals.run(*arguments, journal="journal")
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    with Path("journal").open("a") as file:
        file.write('\n["cut in the mid')


@pytest.mark.parametrize(("instructions", "resumed"), [("", 1), ("Changed since.", 0)])
async def test_an_interrupted_eval_carries_on_unless_its_agent_has_changed(app, instructions, resumed):
    latch, cases = Latch(), [case("a"), case("b")]
    await interrupted(app, latch, cases, saying("Hi", latch.step("Never")))
    agent = saying("Hi", "Hi", instructions=instructions)

    report = await app.evals.run(cases, agent, journal="journal")

    assert (report.passed, report.resumed, len(agent.model.requests)) == (True, resumed, 2 - resumed)


async def test_an_interrupted_run_with_real_tools_is_not_made_again(app):
    latch, world, real = Latch(), World(), case(real_tools="refund")
    await interrupted(app, latch, real, world.agent(REFUND, latch.step("Never")))

    [found] = (await app.evals.run(real, world.agent(REFUND, "Done"), journal="journal")).cases

    assert (world.effects.count("refund A17"), "may have acted" in found.failures()[0]) == (1, True)


async def test_a_baseline_excuses_only_what_failed_before_and_junit_says_so(app):
    cases = [case(name, expect={"equals": "yes"}) for name in ("broken", "<worse>", "better")]
    (await app.evals.run(cases, saying("no", "yes", "no"), concurrency=1)).save("base/line.json")
    baseline = Report.load("base/line.json")

    same = (await app.evals.run(cases, saying("no", "yes", "yes"), concurrency=1)).compared_with(baseline)
    worse = (await app.evals.run(cases, saying("no", "\x1b\0]]>", "yes"), concurrency=1)).compared_with(baseline)

    assert (baseline.passed, same.passed, worse.passed) == (False, True, False)
    with pytest.raises(AssertionError, match=r"^<worse>: 0 of 1 runs passed\n  equals"):
        worse.assert_passed()
    [suite] = ElementTree.fromstring(as_junit(worse).encode())
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["3", "1", "1", "0"]
    assert [(each.get("name"), each[0].tag) for each in suite][:2] == [("broken", "skipped"), ("<worse>", "failure")]


async def test_mistakes_are_named_before_anything_runs(app):
    with pytest.raises(NotFound, match="no agent called 'gone'"):
        await app.evals.run([case(agent=(agent := saying("Hi"))), case(agent="gone")])
    with pytest.raises(UsageError, match=r"Case\.expect\.matches: is not a regular expression"):
        await app.evals.run([{"name": "a", "message": "Go", "expect": {"matches": "("}}])
    with pytest.raises(UsageError, match="no cases"):
        await app.evals.run([])
    assert agent.model.requests == []
