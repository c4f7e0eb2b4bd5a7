"""Cases in files: reading them as people write them, and writing one of a stored turn."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue.core.errors import ConfigError, UsageError
from retinue.evals import Case
from retinue.evals.files import write_case
from retinue.testing import ScriptedModel, load_cases
from tests.evals.support import FIND, REFUND, World, recorded
from tests.server.harness import write
from tests.support import said

FILE = """\
agent: shop
repeat: 3
tools:
  - {name: find_order, result: shared}
  - {name: refund, result: ok}
cases:
  - name: café
    message: Refund 007
    tools:
      - {name: find_order, result: {cents: 1200, id: "007"}}
    expect:
      contains: 1200
      calls: find_order
  - name: once
    repeat: 1
    message: {order: 5}
"""
YES = '{"reason": "", "passed": true}'


def test_a_file_sets_defaults_for_its_cases():
    write("evals/shop.yaml", FILE)

    first, second = load_cases("evals")

    assert [(each.name, each.result) for each in first.tools] == [
        ("find_order", {"cents": 1200, "id": "007"}),
        ("refund", "ok"),
    ]
    assert (first.agent, first.repeat, first.expect.contains, first.expect.calls[0].name) == (
        "shop",
        3,
        ["1200"],
        "find_order",
    )
    assert (second.repeat, second.message, second.tools[0].result) == (1, '{"order":5}', "shared")


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + FILE.replace("\n", "\r\n")).encode(),
        ("---\n" + FILE.replace("\n", "  \n\n").rstrip()).encode(),
        FILE.replace("cases:", "Cases:").replace("expect:", "EXPECT:").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    write("clean.yaml", FILE)
    Path("evals").mkdir()
    Path("evals/SHOP.YML").write_bytes(saved)

    assert load_cases("evals") == load_cases("clean.yaml")


@pytest.mark.parametrize(
    ("saved", "problem"),
    [
        (b"# to do\n", "is empty"),
        (FILE.encode("utf-16"), "UTF-16"),
        (FILE.encode("cp1252"), "line 7: is not UTF-8"),
        (FILE.replace("contains", "contain").encode(), "line 12: cases.0..expect.contain: unknown key. Did you mean"),
        (FILE.replace("    message: Refund 007\n", "").encode(), "message: is missing"),
        (FILE.replace("once", "café").encode(), "two cases are called 'café'"),
        (FILE.replace("repeat: 1", "checks: [x]").encode(), "for cases in Python"),
        (FILE.replace("  - name: once", "\t- name: once").encode(), "has a tab"),
    ],
)
def test_a_mistake_is_named_with_its_place(saved, problem):
    Path("shop.yaml").write_bytes(saved)

    with pytest.raises(ConfigError, match=f"shop.yaml.*{problem}"):
        load_cases("shop.yaml")


def test_python_files_hold_cases_and_those_of_pytest_are_left_out():
    write(
        "evals/a.py",
        "from retinue.evals import Case\na = Case(name='a', message='Go')\nboth = [a, Case(name='b', message='Go')]",
    )
    write("evals/test_it.py", "raise SystemExit")
    write("broken.py", "\n1 / 0")

    assert [case.name for case in load_cases("evals")] == ["a", "b"]
    with pytest.raises(ConfigError, match="line 2: ZeroDivisionError"):
        load_cases("broken.py")


TEXT = st.text() | st.sampled_from(
    ["true", "null", "Null", "007", "1e3", "${HOME}", "“a”", " a\nb ", "a\n\n", "a:\n\tb", "C:\\temp"]
)
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1 .-é"), inner),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=60)
@given(TEXT, VALUES)
def test_a_written_case_reads_back_as_it_was(text, value):
    case = Case(name="../x", message=f"{text}.", tools=[{"name": "a", "result": value}], expect={"equals": text})

    with TemporaryDirectory() as folder:
        [read] = load_cases(path := write_case(case, Path(folder)))

    assert (read.to_dict(), path.with_suffix("")) == (case.to_dict(), Path(folder, "x"))


@pytest.mark.slow
def test_a_case_that_would_not_load_is_not_written():
    for fields, why in (
        ({"message": "x" * 2**20}, "limit of 1 MiB"),
        ({"message": "Go", "state": {"“a”": 1}}, "curly"),
    ):
        with pytest.raises(UsageError, match=why):
            write_case(Case(name="a", **fields), Path("evals"))
    assert load_cases("evals") == []


async def test_a_good_turn_becomes_a_case_that_sends_the_model_the_same(app):
    world, first = World(), ScriptedModel(FIND, "It was $12", REFUND, "Refunded it")
    session = await recorded(app, world.agent(model=first), "Price?", "Refund it")
    task_id = (await session.tasks())[-1].id

    paths = [(await app.evals.add(session.id, task_id)).path for _ in range(2)]

    assert paths == ["evals/refund-it.yaml", "evals/refund-it-2.yaml"]
    second, case = await app.evals.cases("shop")
    assert (case.name, second.name) == ("Refund it", "Refund it (2)")
    model = ScriptedModel(REFUND, "Refunded", YES, "No", YES)
    (await app.evals.run(case, world.agent(model=model))).assert_passed()
    assert said(model.requests[1]) == said(first.requests[-1])
    assert not (await app.evals.run(case, world.agent(model=model))).passed


async def test_a_bad_turns_note_is_its_rubric_and_a_mended_agent_may_call_more(app):
    session = await recorded(app, World().agent("No."))
    task = session.task((await session.tasks())[0].id)
    await task.rate("bad", "It should have refunded.")

    case = await app.evals.case_of(session.id, task.id)

    assert "It should have refunded." in case.expect.rubric[0]
    (await app.evals.run(case, World().agent(FIND, REFUND, "Refunded", YES))).assert_passed()
