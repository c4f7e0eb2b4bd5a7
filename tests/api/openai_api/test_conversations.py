"""What a request takes over from the earlier ones of its conversation, and what it doesn't."""

import asyncio

import openai
import pytest

from retinue import Client, Usage
from retinue.cli.render.history import as_markdown
from retinue.core.errors import ModelError
from retinue.testing import call, reply
from tests.api.openai_api.test_callers_tools import TOOLS, answering
from tests.api.shop import effects, event_of, newest_session, shop
from tests.server.harness import write
from tests.store.contents import copies_of, faults
from tests.support import said

on_both_databases = pytest.mark.backends("sqlite", "postgres")
TOOL = "from retinue import tool\n@tool\n"
UNSURE = "I can't tell whether that went through, since the connection was lost before any reply came. Please check."


def chat(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def last_result(model):
    return said(model.requests[-1])[-1][1]


@on_both_databases
async def test_a_doubt_lasts_through_turns_and_restarts_while_the_model_is_sent_only_the_messages(site, either):
    model = site.play(reply("Trying.", calls=[call("lose")]), "Unsure", call("lose"), "No", call("lose"), "Still no")
    texts = ["Go"]
    for text in ("Again", "Please"):
        texts += [(await either.ask(chat(*texts))).content, text]
        await site.start()

    await either.ask(chat(*texts))

    assert effects() == ["lose"]
    assert "nobody knows whether it took effect" in last_result(model)
    assert [text for _, text in said(model.requests[4])] == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["Hi", "Hello", "Go", "An answer that the caller has edited", "Again"],
        ["Hi", "Hello", "Go, with the documents taken out", f" {UNSURE}\n", "Again"],
        ["Go", UNSURE, "Again"],
        ["Hi", "Hello", "Go", UNSURE, "Other", "From another provider", "Again"],
        ["Hi", "Hello", "Go"],
        ["Hi", "Hello", "Go, edited"],
    ],
)
async def test_a_doubt_lasts_however_the_caller_reshapes_its_messages(site, caller, texts):
    site.play("Hello", call("lose"), UNSURE, call("lose"), "No")
    await caller.ask("Hi")
    await caller.ask(chat("Hi", "Hello", "Go"))

    await caller.ask([{"role": "system", "content": "It is noon."}, *chat(*texts)])

    assert effects() == ["lose"]


async def test_other_conversations_and_other_users_are_not_held_up(site, connect):
    site.play(call("lose"), "Unsure", call("ticket"), "Filed", *[call("lose"), "Hm"] * 4)
    await connect().ask("Go")
    await connect().ask("Go")

    await connect().ask(chat("Go", "Filed", "Next"))
    await connect().ask(chat("Else", "Unsure", "Next"))
    await connect(await site.user("bo")).ask(chat("Go", "Unsure", "Next"))
    assert effects().count("lose") == 4
    await connect().ask(chat("Go", "Unsure", "Next"))
    assert effects().count("lose") == 4


@pytest.mark.parametrize("then", [chat("Go"), chat("Go", "So", "Again"), chat("Go", "", "Again"), chat("Go") * 2])
async def test_a_write_that_the_callers_leaving_cut_off_is_not_repeated(site, caller, then):
    model = site.play(call("hang"), call("hang"), "No")
    asking = asyncio.create_task(caller.ask("Go"))
    await event_of(site.owner, "tool.started")
    asking.cancel()
    await event_of(site.owner, "task.finished")

    await caller.ask(then)

    assert "outcome is unknown" in last_result(model)


async def test_a_write_whose_request_failed_is_denied_once_and_then_only_if_identical(site, caller):
    tickets = [call("ticket", title=title) for title in "abac"]
    model = site.play(tickets[0], ModelError("down"), tickets[1], "It is filed", tickets[2:], "Fine")
    with pytest.raises(openai.InternalServerError):
        await caller.ask("Go")

    await caller.ask("Go")
    assert "has already run" in last_result(model)
    await caller.ask(chat("Go", "It is filed", "File another"))

    assert last_result(model).endswith("| T-17")
    assert effects() == ["ticket"] * 2


@on_both_databases
@pytest.mark.parametrize(
    ("then", "title", "runs"),
    [(["Go"], "b", 1), (["Edited"], "a", 1), (["Edited"], "b", 2), (["Go", "Filed", "Once more"], "a", 2)],
)
async def test_a_write_is_in_doubt_only_if_the_caller_has_dropped_its_answer(site, caller, then, title, runs):
    site.play("Hello", call("ticket", title="a"), "Filed", call("ticket", title=title), "Fine")
    await caller.ask("Hi")
    await caller.ask(chat("Hi", "Hello", "Go"))

    await caller.ask(chat("Hi", "Hello", *then))

    assert effects() == ["ticket"] * runs


def in_chat(name, header="Retinue-Chat-Id"):
    return {"extra_headers": {header: name}}


@on_both_databases
@pytest.mark.parametrize(
    ("streamed", "first", "then", "text", "title", "runs"),
    [
        (True, {}, {}, "Go", "b", 1),
        (True, {}, {}, "Other", "a", 2),
        (True, {}, {"temperature": 0.5}, "Go", "a", 2),
        (True, {}, in_chat("k", "Idempotency-Key"), "Go", "a", 2),
        (False, {}, {}, "Go", "a", 2),
        (False, in_chat("1"), in_chat("1"), "Go", "b", 1),
        (True, in_chat("1", "X-OpenWebUI-Chat-Id"), in_chat("1", "X-OpenWebUI-Chat-Id"), "Edited", "a", 1),
        (True, in_chat("1"), in_chat("1"), "Edited", "b", 2),
        (True, in_chat("1"), in_chat("2"), "Go", "a", 2),
    ],
)
async def test_replacing_a_first_answer_repeats_none_of_its_writes(
    site, connect, streamed, first, then, text, title, runs
):
    site.play(call("ticket", title="a"), "Filed", *[call("ticket", title=title), "So"] * 2)
    caller = connect(streamed=streamed)
    await caller.ask("Go", **first)
    await site.start()

    await caller.ask(text, **then)
    assert effects() == ["ticket"] * runs
    if runs == 1:
        await caller.ask(text, **then)
        assert effects() == ["ticket"]


async def test_a_chats_id_keeps_it_apart_from_one_with_the_same_words_and_from_another_users(site, connect):
    site.play(call("lose"), "Hm", "Hm", *[call("lose"), "No"] * 3)
    await connect().ask("Go", **in_chat("1"))
    await connect().ask("Go", **in_chat("2"))

    await connect().ask(chat("Go", "Hm", "Again"), **in_chat("1"))
    assert effects() == ["lose"]
    await connect().ask(chat("Go", "Hm", "Again"), **in_chat("2"))
    await connect(await site.user("bo")).ask("Go", **in_chat("1"))
    assert effects() == ["lose"] * 3


async def test_a_person_can_free_the_tool_in_the_latest_session(site, caller):
    write("tools/pay.py", TOOL + "def pay(to: str):\n    if to == 'a':\n        raise ConnectionResetError\n")
    write("agents/payer.agent.md", "---\ntools: [pay]\n---\n")
    model = site.play(call("pay", to="a"), "Unsure", call("pay", to="b"), "Paid", call("pay", to="c"), "Paid")
    await caller.ask("Go", "payer")
    session = await newest_session(site.owner)
    task_id = (await site.owner.run(session, "Pay b"))["task_id"]
    [pending] = await site.owner.items("/api/approvals")
    await site.owner.ok("POST", f"{session}/calls/{pending['call']['call_id']}", {"approve": True})
    await site.owner.result(session, task_id)

    await caller.ask(chat("Go", "Unsure", "Pay c"), "payer")

    assert "denied" not in last_result(model)


async def test_limits_count_for_one_request(site, caller):
    shop("max_iterations: 2\nsession_budget: {tokens: 150}")
    site.play(*[reply(calls=[call("ticket")], usage=Usage(100, 1)), reply("Filed", usage=Usage(10, 1))] * 3)

    for turns in range(3):
        assert (await caller.complete(chat(*["Go", "Filed"] * turns, "Go"))).usage.total_tokens == 112


@pytest.mark.parametrize("rest", [" is filed.", ""])
async def test_a_last_answer_is_continued_without_its_writes(site, either, rest):
    again = call("ticket", title="reworded")
    model = site.play(call("ticket"), "Your ticket", again, rest, again, " Bye.", again, "Filed")
    await either.ask("Go")

    assert (await either.ask(chat("Go", "Your ticket"))).content == rest
    assert said(model.requests[2])[:2] == [("user", "Go"), ("assistant", "Your ticket")]
    assert said(model.requests[2])[2][1].startswith("Continue")
    await either.ask(chat("Go", f"Your ticket{rest}"))
    assert effects() == ["ticket"]

    await either.ask(chat("Go", f"Your ticket{rest} Bye.", "Another"))
    assert effects() == ["ticket"] * 2


async def test_an_empty_last_answer_is_left_out(site, caller):
    model = site.play("Hello")
    await caller.ask(chat("Hi", " "))
    assert said(model.requests[0]) == [("user", "Hi")]


@pytest.mark.slow
@on_both_databases
async def test_earlier_turns_are_stored_once_and_erased_with_the_last_session_that_has_them(site, caller):
    site.play(*["Noted"] * 13)
    texts = ["quince" + "." * 600]
    for turn in range(12):
        texts += [(await caller.ask(chat(*texts))).content, f"medlar-{turn}-"]
    await caller.ask(chat(*texts[:4], "Edited"))
    edited, longest, *others = [f"/api/sessions/{each['id']}" for each in await site.owner.items("/api/sessions")]
    assert copies_of("quince") == copies_of("medlar-5-") == 2  # as a task's own message, and as history

    for session in others:
        await site.owner.ok("DELETE", session)
    given = (await site.owner.items(f"{longest}/events"))[2]["events"]
    assert [each.get("content") or each["text"] for each in given] == texts[:-2]
    await site.owner.ok("DELETE", longest)
    assert (copies_of("quince"), copies_of("medlar-0-"), copies_of("medlar-1-")) == (1, 1, 0)
    await site.owner.ok("DELETE", edited)
    assert (copies_of("quince"), faults()) == (0, [])


async def test_a_turn_with_many_of_the_callers_tools_is_stored_once(site, caller):
    site.play(*[call("weather", city="Oslo")] * 8)
    messages = chat("quince" + "." * 20_000)
    for step in range(8):
        messages += answering(await caller.ask(messages, tools=TOOLS), f"medlar-{step}")

    assert (copies_of("quince"), copies_of("medlar-0")) == (2, 1)


async def test_a_long_result_can_be_read_on_in_a_later_request(site, caller):
    write("tools/long.py", TOOL + "def long():\n    return 'x' * 200_000 + 'end'\n")
    write("agents/reader.agent.md", "---\ntools: [long]\n---\n")

    def read_on(request):
        return call("read_result", call_id=request.messages[1].tool_calls[0].id, offset=200_000)

    model = site.play(call("long"), call("weather", city="Oslo"), read_on, "Read")
    handed = await caller.ask("Go", "reader", tools=TOOLS)

    await caller.ask([*chat("Go"), *answering(handed, "cold")], "reader", tools=TOOLS)

    assert last_result(model) == "end\n(End.)"


async def test_its_session_carries_on_with_the_earlier_turns_after_a_restart_an_edit_and_a_branch(site, caller):
    model = site.play("Four", "Six", "Edited", "Branched")
    await caller.ask(chat("One", "Two", "Three"))
    await site.start()
    async with Client(site.url, token=site.owner.token) as client:
        session = await client.session((await newest_session(site.owner)).rpartition("/")[2])
        [first] = await session.tasks()
        await session.run("Five")
        await (await session.edit("Tres", first.id)).result()
        await (await session.branch()).run("Cinco")
        blocks = as_markdown(await session.info(), await session.history()).split()[4:]

    assert [text for _, text in said(model.requests[1])] == ["One", "Two", "Three", "Four", "Five"]
    assert [text for _, text in said(model.requests[3])] == ["One", "Two", "Tres", "Edited", "Cinco"]
    assert [word for word in blocks if word in ("One", "Two", "Three", "Tres")] == ["One", "Two", "Tres"]


QUOTED = "\n### Chat History:\n<chat_history>\nUSER: File a ticket\n</chat_history>"


@pytest.mark.parametrize(
    ("system", "text", "header"),
    [
        ("", f"### Task:\nGenerate a concise title summarizing the chat history.{QUOTED}", ""),
        ("", "### Task:\nSummarize.\n### Messages Being Compacted:\nFile a ticket", ""),
        ("", "You have been provided with a set of responses from various models to: File a ticket", ""),
        ("You are Open WebUI's private memory reviewer.", "File a ticket", ""),
        ("", "My own prompt for a title: File a ticket", "title_generation"),
    ],
)
async def test_a_side_request_gets_the_agents_model_and_nothing_else_of_it(site, caller, system, text, header):
    shop("approval: {ticket: allow}\nstate: {n: 1}\noutput_schema: {type: object}\nlazy_tools_mode: true")
    model = site.play(call("ticket"), "A title")
    messages = [{"role": "system", "content": system}, *chat(text)]

    answer = await caller.ask(messages, extra_headers={"Retinue-Side-Request": header})

    assert (answer.content, effects()) == ("A title", [])
    assert (list(model.requests[0].tools), model.requests[0].system) == ([], system)
    assert said(model.requests[0]) == [("user", text)]


@pytest.mark.parametrize(
    "texts",
    [
        ["### Task:\nFile a ticket"],
        [f"### Task:\nRespond to the user query using the provided context, citing it.{QUOTED}"],
        ["Hi", "Hello", f"### Task:\nFile a ticket about this.{QUOTED}"],
    ],
)
async def test_a_persons_own_message_is_no_side_request(site, caller, texts):
    site.play(call("ticket"), "Filed")
    await caller.ask(chat(*texts), extra_headers={"Retinue-Side-Request": ""})
    assert effects() == ["ticket"]
