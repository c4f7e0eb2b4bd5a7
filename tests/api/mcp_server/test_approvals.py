import asyncio
import time

import pytest
from mcp import MCPError
from mcp.types import ElicitResult

from retinue.testing import call
from tests.api.shop import effects, event_of, newest_session, shop
from tests.server.harness import write
from tests.support import Latch, said

GO = {"message": "Go"}
YES = ElicitResult(action="accept", content={"approve": True})


class Person:
    """Answers each question the same way."""

    def __init__(self, answer=YES, latch=None):
        self.answer, self.latch, self.asked = answer, latch, []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        if self.latch:
            await self.latch.hold()
        return self.answer


async def approve_in_the_list(site, session_user, approver):
    await event_of(session_user, "tool.waiting")
    [pending] = await approver.items("/api/approvals")
    path = f"/api/sessions/{pending['session_id']}/calls/{pending['call']['call_id']}"
    await approver.ok("POST", path, {"approve": True})


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["2025-06-18", "2025-11-25", "2026-07-28"])
async def test_each_approval_is_asked_for_once(site, connect):
    write("agents/boss.agent.md", "---\nagents: [shop]\n---\nDelegate.")
    both = [call("refund", cents=1, note="é\u202e"), call("refund", cents=2), call("ticket")]
    site.play(call("shop", task="Refund"), both, call("refund", cents=3), "Refunded", "Done")
    person, bo = Person(), await site.user("bo")

    async with connect(bo, elicitation_callback=person) as client:
        answer = await client.call_tool("boss", GO)

    assert answer.structured_content["output"] == "Done"
    assert sorted(effects()) == ["refund:1", "refund:2", "refund:3", "ticket"]
    assert len(person.asked) == 3
    assert min(person.asked) == 'May refund run with these arguments?\n\n{\n  "cents": 1,\n  "note": "é\\u202e"\n}'
    assert (await event_of(bo, "tool.approved"))["by"] == "bo"


@pytest.mark.slow
async def test_only_a_plain_yes_approves(site, connect):
    person = Person()
    async with connect(elicitation_callback=person) as client:
        for person.answer in [
            ElicitResult(action="decline", content={"approve": True}),
            ElicitResult(action="cancel"),
            ElicitResult(action="accept"),
            ElicitResult(action="accept", content={"approve": "no"}),
            ElicitResult(action="accept", content={"approve": False, "reason": "Too much"}),
        ]:
            model = site.play(call("refund", cents=1), "Not done")
            assert (await client.call_tool("shop", GO)).structured_content["output"] == "Not done"

    assert effects() == []
    assert said(model.requests[1])[-1][1].endswith("Their reason: Too much")


@pytest.mark.parametrize("why", ["no elicitation", "no scope", "not an approver"])
async def test_what_the_caller_cannot_approve_waits_in_the_list(site, connect, why):
    shop("approvers: [owner]" if why == "not an approver" else "")
    site.play(call("refund", cents=1), "Done")
    person, bo = Person(), await site.user("bo")
    token = await site.services.tokens.issue(
        await site.services.users.get("bo"), "t", ["run"] if why == "no scope" else None
    )

    async with connect(token, elicitation_callback=None if why == "no elicitation" else person) as client:
        calling = asyncio.create_task(client.call_tool("shop", GO))
        await approve_in_the_list(site, bo, site.owner if why == "not an approver" else bo)
        assert (await calling).structured_content["output"] == "Done"

    assert (person.asked, effects()) == ([], ["refund:1"])


@pytest.mark.parametrize("protocol", ["2025-03-26"])
async def test_a_protocol_from_before_elicitation_is_never_asked(site, connect):
    site.play(call("refund", cents=1), "Done")
    person = Person()

    async with connect(elicitation_callback=person) as client:
        calling = asyncio.create_task(client.call_tool("shop", GO))
        await approve_in_the_list(site, site.owner, site.owner)
        await calling

    assert (person.asked, effects()) == ([], ["refund:1"])


async def test_the_list_can_be_first_to_decide(site, connect):
    site.play(call("refund", cents=1), "Done")
    person = Person(ElicitResult(action="decline"), Latch())

    async with connect(elicitation_callback=person) as client:
        calling = asyncio.create_task(client.call_tool("shop", GO))
        await person.latch.entered.wait()
        await approve_in_the_list(site, site.owner, site.owner)
        await event_of(site.owner, "task.finished")
        person.latch.release.set()
        assert (await calling).structured_content["output"] == "Done"

    assert effects() == ["refund:1"]


async def test_a_client_tool_is_refused_at_once(site, connect):
    await site.owner.ok("POST", "/api/agents", {"name": "saved", "client_tools": [{"name": "beep"}]})
    model = site.play(call("beep"), "No beep")

    async with connect() as client:
        assert (await client.call_tool("saved", GO)).structured_content["output"] == "No beep"
    assert "needs a client" in said(model.requests[1])[-1][1]


@pytest.mark.parametrize("protocol", ["2026-07-28"])
class TestBetweenRounds:
    @staticmethod
    async def round(client, **fields):
        return await client.session.call_tool("shop", GO, allow_input_required=True, **fields)

    async def test_an_answer_that_is_sent_twice_acts_once_and_a_missing_one_is_asked_again(self, site, connect):
        site.play(call("refund", cents=1), "Done")

        async with connect(elicitation_callback=Person()) as client:
            asked = await self.round(client)
            again = await self.round(client, request_state=asked.request_state, input_responses={"other": YES})
            assert again.input_requests == asked.input_requests
            answers = {
                "request_state": asked.request_state,
                "input_responses": dict.fromkeys(asked.input_requests, YES),
            }
            for _ in range(2):
                assert (await self.round(client, **answers)).structured_content["output"] == "Done"

        assert effects() == ["refund:1"]

    @pytest.mark.slow
    async def test_the_state_is_no_way_around_scopes_or_users(self, site, connect):
        site.play(call("refund", cents=1), "Done")
        narrow = await site.services.tokens.issue(await site.services.owner(), "narrow", ["run"])
        async with connect(elicitation_callback=Person()) as client:
            asked = await self.round(client)
            with pytest.raises(MCPError, match="requestState"):
                await self.round(client, request_state="é" + asked.request_state)
        answers = {"request_state": asked.request_state, "input_responses": dict.fromkeys(asked.input_requests, YES)}

        async with connect(await site.user("eve"), elicitation_callback=Person()) as client:
            assert (await self.round(client, **answers)).is_error
        async with connect(narrow, elicitation_callback=Person()) as client:
            is_following = asyncio.Event()

            async def on_progress(*_):
                is_following.set()

            calling = asyncio.create_task(self.round(client, progress_callback=on_progress, **answers))
            await is_following.wait()
            assert len(await site.owner.items("/api/approvals")) == 1
            await site.owner.ok("POST", f"{await newest_session(site.owner)}/stop")
            await calling

        assert effects() == []

    async def test_a_caller_who_never_comes_back_has_the_task_stopped(self, site, connect, monkeypatch):
        shop("approval_timeout: 600")
        site.play(call("refund", cents=1), Latch().step("Nobody listens"))

        async with connect(elicitation_callback=Person()) as client:
            await self.round(client)
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + 601)
        task_id = (await event_of(site.owner, "tool.waiting"))["task_id"]
        await site.owner.ok("GET", f"{await newest_session(site.owner)}/tasks/{task_id}")  # has it look at the clock

        assert (await event_of(site.owner, "task.finished"))["status"] == "stopped"


@pytest.mark.parametrize("protocol", ["2025-11-25", "2026-07-28"])
async def test_an_agents_question_is_a_form(site, connect):
    write("agents/asker.agent.md", "---\ntools: [ask_user]\n---\n")
    model = site.play(call("ask_user", question="Which?", options=["red", "blue"]), "Done")
    person = Person(ElicitResult(action="accept", content={"answer": "blue"}))

    async with connect(elicitation_callback=person) as client:
        await client.call_tool("asker", GO)

    assert (person.asked, said(model.requests[1])[-1]) == (["Which?"], ("tool", "blue"))
