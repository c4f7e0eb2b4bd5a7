"""Workflows from a server's agents folder, through the API and `Client`."""

from pathlib import Path

import pytest

from retinue import Client, workflow
from retinue.core.errors import UsageError
from retinue.testing import call
from tests.server.harness import first, write

pytestmark = pytest.mark.backends("sqlite", "postgres", "split")

RETURNS = """
from pathlib import Path
from retinue import Agent, Flow, workflow

judge = Agent("judge", output_type=int)

def refund(cents: int) -> str:
    if cents == 13:
        raise ConnectionResetError
    with Path("refunds").open("a") as file:
        file.write(f"{cents} ")
    return "refunded"

@workflow(tools=[refund, "time"], agents=[judge])
async def returns(flow: Flow, message: str) -> dict:
    cents = await flow.run(judge, message)
    if await flow.ask(f"Refund {cents}?", bool, answerers=["ada"]):
        said = await flow.call(refund, cents)
    await flow.sleep(0.01)
    return {"said": said, "parcel": await flow.wait("delivered")}
"""


@pytest.fixture
async def served(stopped_site):
    write("agents/returns.py", RETURNS)
    return await stopped_site.start()


def refunds():
    return Path("refunds").read_text().split()


@pytest.mark.slow
async def test_a_named_answerer_answers_from_her_inbox_and_a_signal_ends_the_run_after_a_restart(served):
    ada, bob, owner = await served.user("ada"), await served.user("bob"), served.owner
    served.play("500")
    session = await owner.session("returns")
    result = await owner.run(session)
    [pending] = await ada.items("/api/approvals")
    path = f"{session}/calls/{pending['call']['call_id']}"

    assert (pending["call"]["question"]["text"], pending["may_approve"]) == ("Refund 500?", True)
    assert await bob.items("/api/approvals") == []
    await bob.refused(404, "POST", path, {"result": True})
    assert "must be answered by one of ada" in await owner.refused(403, "POST", path, {"result": True})
    assert "wrong type" in await ada.refused(422, "POST", path, {"result": "yes"})
    await served.start()
    for _ in "ab":
        await ada.ok("POST", path, {"result": True}, headers={"Idempotency-Key": "k"})
    assert [each["reason"] for each in (await owner.result(session, result["task_id"]))["waiting"]] == ["signal"]
    assert await owner.items("/api/approvals") == []
    await served.start()
    await ada.refused(403, "POST", f"{session}/signals/delivered", {"by": "post"})
    await owner.ok("POST", f"{session}/signals/delivered", {"by": "post"})

    output = (await owner.result(session, result["task_id"]))["output"]
    assert (output, refunds()) == ({"said": "refunded", "parcel": {"by": "post"}}, ["500"])


async def test_a_member_cannot_swap_a_workflows_tool_for_her_own(served):
    changes = {"tools": [], "client_tools": [{"name": "refund"}]}
    body = {"agent": "returns", "changes": changes}
    assert "only its author" in await (await served.user("ada")).refused(403, "POST", "/api/sessions", body)


JUDGED = """
from retinue import workflow

@workflow
async def judged(flow, message: str):
    return await flow.prompt(message)
"""


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "other"},
        {"providers": {"mine": {"api_base": "https://models.example.com"}}},
        {"fallback_models": ["other"]},
        {"extra_body": {"seed": 1}},
        {"approval_timeout": 1},
    ],
)
async def test_a_member_cannot_change_what_decides_a_workflows_steps(served, changes):
    body = {"agent": "returns", "changes": changes}
    assert "only its author" in await (await served.user("ada")).refused(403, "POST", "/api/sessions", body)


async def test_a_member_may_tighten_a_workflow_and_a_chat_apps_parameters_are_ignored(served):
    write("agents/judged.py", JUDGED)
    ada = await served.user("ada")
    changes = {"always_ask": True, "approval": {"*": "ask"}, "budget": {"tokens": 9000}}
    model = served.play("No", "No")

    assert (await ada.run(await ada.session("judged", changes=changes)))["output"] == "No"
    body = {"model": "judged", "messages": [{"role": "user", "content": "Well?"}], "temperature": 2, "max_tokens": 1}
    assert (await ada.ok("POST", "/v1/chat/completions", body))["choices"][0]["message"]["content"] == "No"
    assert (model.requests[-1].temperature, model.requests[-1].max_tokens) == (None, None)


async def test_a_workflow_does_not_inherit_the_model_of_a_members_agent(served):
    write("agents/judged.py", JUDGED)
    ada = await served.user("ada")
    served.play(call("judged", task="Well?"), "No", "It said no")
    session = await ada.session({"model": "lab/other", "agents": ["judged"]})
    await ada.run(session)

    models = [each["definition"].get("model") for each in await ada.items(f"{session}/events") if "definition" in each]
    assert [model == "lab/other" for model in models] == [True, False, False]


async def test_a_question_through_v1_says_that_nobody_can_be_asked(served):
    served.play("500")
    body = {"model": "returns", "messages": [{"role": "user", "content": "Broken"}]}

    assert "failed: Nobody can be asked" in (await served.owner.post("/v1/chat/completions", json=body)).text


async def test_a_client_answers_says_that_a_step_happened_and_signals(served):
    served.play("13")
    async with Client(served.url, (await served.user("ada")).token) as client:
        session = await client.create_session("returns")
        await session.signal("delivered", False)
        [unknown] = (await session.run("Broken", on_question=lambda _: True)).waiting
        await session.answer(unknown.call_id, "by hand")

        assert "outcome is unknown" in unknown.doubt
        assert (await session.resume()).output == {"said": "by hand", "parcel": False}

        async def local(flow): ...

        with pytest.raises(UsageError, match="server's agents folder"):
            await client.create_session(workflow(local))


async def test_an_agent_delegates_to_a_workflow_whose_timer_outlives_a_restart(served):
    write(
        "agents/nap.py",
        "from retinue import workflow\n@workflow\nasync def nap(flow):\n await flow.sleep(0.5)\n return 7",
    )
    served.play(call("nap", task="Now"), "Rested")
    session = await served.owner.session({"agents": ["nap"]})
    async with served.owner.events(f"{session}/messages", {"content": "Go"}) as events:
        timer = await first(events, "tool.waiting")
    await served.start()

    assert (await served.owner.result(session, timer["task_id"].partition(".")[0]))["output"] == "Rested"


async def test_a_failed_run_is_continued_with_the_mended_file(served):
    write("agents/returns.py", RETURNS.replace("await flow.sleep(0.01)", "1 / 0"))
    served.play("500")
    async with Client(served.url, (await served.user("ada")).token) as client:
        session = await client.create_session("returns")
        failed = await session.run("Late", on_question=lambda _: True)
        assert failed.error == "ZeroDivisionError: division by zero (returns.py, line 19)"
        assert [turn.retry_steps for turn in (await session.turns()).items] == [[]]
        write("agents/returns.py", RETURNS)
        await session.signal("delivered")

        assert (await (await session.retry()).result()).output == {"said": "refunded", "parcel": None}
    assert refunds() == ["500"]
