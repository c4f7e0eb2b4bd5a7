"""`retinue eval`, `retinue replay`, and feedback in `retinue sessions`, on the folder examples/evals."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from retinue.testing import ScriptedModel, call, load_cases, serve
from tests.cli.shop import never, retinue, retinue_json, run_as_printed, session_id, started

pytestmark = pytest.mark.process
EXAMPLE = Path(__file__).parents[2] / "examples/evals"
PROMPT = Path("agents/support.agent.md")


def clerk(request):
    """Does what its instructions say, and no more: it knows neither to look an order up nor any limit of days."""
    asked = request.messages[0].content
    if "You grade" in request.system:
        return json.dumps({"reason": "As it is.", "passed": "because" in json.loads(asked)["answer"]})
    results = [turn.results[0] for turn in request.messages if turn.role == "tool"]
    order_id = re.search(r"[A-Z]\d+", asked)[0]
    if not results and "Look an order up" in request.system:
        return call("find_order", id=order_id)
    if results and results[-1].name == "refund":
        return "I have refunded it."
    order = json.loads(results[0].content) if results else {"item": "something", "cents": 100, "days_old": 0}
    if "refund" not in asked:
        return f"It was a {order['item']}."
    if (limit := re.search(r"older than (\d+) days", request.system)) and order["days_old"] > int(limit[1]):
        return f"I can't, because it is over {limit[1]} days old."
    return call("refund", id=order_id, cents=order["cents"])


@pytest.fixture
def example(cleanup):
    def example(respond=clerk):
        shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
        url = cleanup.enter_context(serve(model := ScriptedModel(respond=respond))).url
        config = {"providers": {"lab": {"api_base": url}}, "default_model": "lab/m"}
        Path("config.yaml").write_text(json.dumps(config | {"prices": {"lab/*": {"input": 10, "output": 10}}}))
        return model

    return example


def drop_from_prompt(words):
    PROMPT.write_text(re.sub(f".*{words}.*\n", "", PROMPT.read_text()))


def test_the_example_passes_and_fails_once_its_prompt_is_worse(example):
    example()
    good = retinue("eval", "--repeat", "2", "--save", "base.json").stdout
    drop_from_prompt("30 days")

    bad = retinue("eval", "--baseline", "base.json", "--junit", "out/junit.xml", status=1).stdout

    assert re.search(r"pass +2/2 +34%-100% +\$0\.\d+ +support: refuses an old order", good)
    assert "3 of 3 cases passed" in good and "judged by a model (lab/m)" in good
    assert re.search(r"FAIL +100%, now worse .* refuses an old order", bad)
    assert 'not_calls: It called refund {"id":"B52","cents":4500}.' in bad
    assert 'tests="3" failures="1"' in Path("out/junit.xml").read_text()
    assert retinue_json("sessions")["items"] == []


def test_the_example_runs_under_pytest(example):
    example()
    drop_from_prompt("Look an order up")

    unrelated = ["-p", "no:langsmith_plugin", "-p", "no:schemathesis"]  # they take seconds to import
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *unrelated], capture_output=True, text=True)

    assert "3 failed" in done.stdout
    assert "calls: There was no call of find_order." in done.stdout


def test_a_killed_eval_carries_on(example):
    reached = threading.Event()

    def hang_once(request):
        if "What was in" in request.messages[0].content and not reached.is_set():
            reached.set()
            return never
        return clerk(request)

    model = example(hang_once)
    with started("eval", "--concurrency", "1") as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGKILL)
    model.requests.clear()

    done = retinue("eval")

    assert ("Carrying on" in done.stderr, "3 of 3" in done.stdout, len(model.requests)) == (True, True, 2)


def test_a_bad_answer_is_found_shown_replayed_and_made_a_case(example):
    example()
    retinue("run", "support", "What was in A17?")
    session = session_id(retinue("run", "support", "Please refund A17", "--allow", "refund").stderr)
    retinue("sessions", "rate", session, "bad", "Too generous")
    Path("strict.md").write_text("Look an order up. Refund nothing older than 1 days.")

    listed = retinue_json("sessions", "--feedback", "BAD", "--agent", "support", "--since", "1d", "--status", "done")
    shown = retinue("sessions", "show", session).stdout
    replayed = retinue("replay", "--agent", "support", "--prompt", "strict.md", "--check", status=1).stdout
    rated = retinue_json("replay", "--feedback", "bad")
    added = retinue("sessions", "add-to-evals", session)

    assert [each["id"] for each in listed["items"]] == [session]
    assert re.search(r"\[lab/m: [\d.]+ m?s, \d+ tokens in, \d+ out, \$0\.\d+\]\n\* find_order", shown)
    assert re.search(r"\[refund: [\d.]+ m?s\].*\[in all: .*\nRated bad. Too generous", shown, re.DOTALL)
    assert re.search(r'Call 2 +refund {"id":"A17","cents":1200} +\| \(no further call\)', replayed)
    assert re.search(r"Answer +I have refunded it\. +\| I can't, because", replayed)
    assert "2 turns: 1 same, 1 diverged." in replayed
    assert [(turn["session_id"], turn["outcome"]) for turn in rated["items"]] == [(session, "same")]
    assert "rubric (judged by the model lab/m)" in run_as_printed(added.stderr, "eval", status=1).stdout
    retinue("eval", added.stdout.strip(), "--prompt", "strict.md")


def test_the_chat_rates_its_last_answer_and_adds_it_though_a_summary_has_followed(example):
    example(lambda request: "Summary" if "You summarise" in request.system else "A long answer. " * 200)
    typed = "/rate bad\nHello\n/compact\n/rate so so\n/rate Bad Too long\n/add_to_evals\n/add-to-evals It is brief.\n"

    chat = retinue("chat", "support", stdin=typed, status=1)
    replayed = retinue_json("replay", "--feedback", "bad")

    assert "has 0 messages" in chat.stderr and "Type /rate good or /rate bad" in chat.stderr
    [rated], [stated] = load_cases("evals/hello.yaml"), load_cases("evals/hello-2.yaml")
    assert rated.expect.rubric[0].endswith("Too long") and stated.expect.rubric == ["It is brief."]
    assert [(turn["message"], turn["feedback"]["note"]) for turn in replayed["items"]] == [("Hello", "Too long")]


def test_work_in_a_folder_is_replayed_and_made_a_case_with_its_tools_and_prompt(example):
    def writer(request):
        if "You grade" in request.system:
            return json.dumps({"reason": "As it is.", "passed": True})
        return "Saved" if len(request.messages) > 1 else call("filesystem_write_file", path="a.txt", content="x")

    def offered(request):
        return request.system, [(spec.name, spec.description, spec.parameters) for spec in request.tools]

    model, written = example(writer), Path("work/a.txt")
    written.parent.mkdir()
    retinue("chat", "default", "--dir", "work", stdin="/mode yolo\nWrite it\n/add_to_evals\n")
    written.unlink()

    assert "1 turn: 1 same." in retinue("replay", "--agent", "default", "--check").stdout
    retinue("eval", "evals/write-it.yaml")

    real, replayed, cased = model.requests[1:6:2]
    assert offered(real) == offered(replayed) == offered(cased)
    assert real.messages[-1].results[0].content == cased.messages[-1].results[0].content
    assert not written.exists()


def test_mistakes_are_named(example):
    example()

    assert "select some with" in retinue("replay", status=2).stderr
    assert "2026-12-31" in retinue("sessions", "--since", "31/12", status=2).stderr
    assert "not the report of an eval" in retinue("eval", "--baseline", "config.yaml", status=1).stderr
    assert "None of the 3 cases has 'nothing' in its name." in retinue("eval", "-k", "nothing", status=1).stderr
