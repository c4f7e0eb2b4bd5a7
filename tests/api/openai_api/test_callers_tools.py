import json

import pytest

from retinue import Usage
from retinue.testing import call, reply
from tests.api.shop import effects, shop
from tests.support import said

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "clock")]
ASKED = [{"role": "user", "content": "Go"}]


def answering(message, *results):
    """The messages that a caller adds once it has run its calls."""
    calls = [{"id": c.id, "type": "function", "function": c.function.model_dump()} for c in message.tool_calls]
    answers = ({"role": "tool", "tool_call_id": c["id"], "content": r} for c, r in zip(calls, results, strict=True))
    return [{"role": "assistant", "content": message.content, "tool_calls": calls}, *answers]


def names(message):
    return [each.function.name for each in message.tool_calls]


async def test_parallel_calls_are_handed_over_and_nothing_waits(site, either):
    model = site.play([call("weather", city="Oslo"), call("clock", city="Rome")], "Cold, and noon")

    [choice] = (await either.complete(ASKED, "lab/scripted", tools=TOOLS)).choices

    assert (choice.finish_reason, names(choice.message)) == ("tool_calls", ["weather", "clock"])
    assert json.loads(choice.message.tool_calls[1].function.arguments) == {"city": "Rome"}
    assert all(len(each.id) <= 40 for each in choice.message.tool_calls)
    assert [session["status"] for session in await site.owner.items("/api/sessions")] == ["done"]

    said_so, cold, noon = answering(choice.message, "cold", "noon")
    assert (await either.ask([*ASKED, said_so, noon, cold], "lab/scripted", tools=TOOLS)).content == "Cold, and noon"
    assert said(model.requests[1]) == [("user", "Go"), ("assistant", ""), ("tool", "cold | noon")]


@pytest.mark.slow
async def test_the_servers_own_results_are_neither_lost_nor_redone_even_after_a_restart(site, either):
    model = site.play(
        reply("First.", calls=[call("ticket", title="a")]),
        [call("weather", city="Oslo"), call("ticket", title="b"), call("refund", cents=1)],
        call("clock", city="Rome"),
        reply("All done", usage=Usage(7, 3)),
        "Welcome",
    )

    first = await either.ask(ASKED, tools=TOOLS)
    assert names(first) == ["weather"]
    await site.start()
    messages = [*ASKED, *answering(first, "cold")]
    messages += answering(await either.ask(messages, tools=TOOLS), "noon")
    last = await either.complete(messages, tools=TOOLS)
    await either.ask([*messages, {"role": "assistant", "content": "All done"}, *ASKED], tools=TOOLS)

    assert (last.choices[0].message.content, last.usage.total_tokens) == ("All done", 10)
    assert effects() == ["ticket", "ticket"]
    history = [text for _, text in said(model.requests[3])]
    assert history[:4] + history[5:] == ["Go", "First.", "T-17", "", "", "noon"]
    assert history[4].startswith("cold | T-17 | Error: The user denied")
    sent = [body["messages"] for body in site.provider.bodies]
    for earlier, later in zip(sent, sent[1:], strict=False):  # noqa: RUF007
        assert later[: len(earlier)] == earlier


async def test_a_doubt_lasts_into_the_follow_up(site, caller):
    model = site.play([call("lose"), call("weather", city="Oslo")], call("lose"), "Unsure")

    await caller.ask([*ASKED, *answering(await caller.ask(ASKED, tools=TOOLS), "cold")], tools=TOOLS)

    assert effects() == ["lose"]
    assert "outcome unknown" in said(model.requests[1])[-1][1]
    assert "denied" in said(model.requests[2])[-1][1]


@pytest.mark.slow
async def test_another_users_ids_and_made_up_ones_recall_nothing(site, connect):
    model = site.play(call("ticket"), call("weather", city="Oslo"), *["Fine"] * 13)
    handed = await connect().ask(ASKED, tools=TOOLS)
    real = handed.tool_calls[0].id

    await connect(await site.user("eve")).ask([*ASKED, *answering(handed, "cold")], tools=TOOLS)
    assert said(model.requests[-1]) == [("user", "Go"), ("assistant", ""), ("tool", "cold")]

    for ending in [*(f"00{seq:x}" for seq in range(11)), f"07{real[32:]}"]:
        handed.tool_calls[0].id = real[:30] + ending
        assert (await connect().ask([*ASKED, *answering(handed, "cold")], tools=TOOLS)).content == "Fine"
        assert said(model.requests[-1])[-1] == ("tool", "cold")
    assert effects() == ["ticket"]


async def test_the_caller_may_change_drop_and_repeat_what_it_was_handed(site, caller):
    model = site.play(call("ticket"), [call("weather", city="Oslo"), call("clock", city="Rome")], "Fine")
    handed = await caller.ask(ASKED, tools=TOOLS)
    del handed.tool_calls[0]
    handed.tool_calls[0].function.arguments = '{"city": "Bern"}'

    await caller.ask([*ASKED, *answering(handed, "noon"), *answering(handed, "one")], tools=TOOLS)

    assert [text for role, text in said(model.requests[2]) if role == "tool"] == ["T-17", "noon", "one"]
    assert [each.arguments for each in model.requests[2].messages[3].tool_calls] == [{"city": "Bern"}]


async def test_another_hosts_history_counts_towards_no_limit(site, either):
    model = site.play(call("ticket"), "Fine")
    broken = {"id": "call_0", "type": "function", "function": {"name": "fn.old", "arguments": '{"cut'}}
    results = [{"role": "tool", "tool_call_id": "call_0", "content": text} for text in ("a", "")]
    rounds = [{"role": "assistant", "tool_calls": [broken, broken]}, *results] * 30

    assert (await either.ask([*ASKED, *rounds, *ASKED, *rounds])).content == "Fine"

    assert [text for role, text in said(model.requests[0]) if role == "tool"] == ["a | (no output)"] * 60
    assert [row["model"] for row in await site.owner.items("/api/usage")] == ["lab/scripted"]


async def test_without_parallel_calls_one_is_handed_over_at_a_time(site, caller):
    model = site.play([call("weather", city="Oslo"), call("clock", city="Rome"), call("ticket")], "Fine")

    handed = await caller.ask(ASKED, tools=TOOLS, parallel_tool_calls=False)
    await caller.ask([*ASKED, *answering(handed, "cold")], tools=TOOLS, parallel_tool_calls=False)

    assert (names(handed), effects()) == (["weather"], [])
    assert said(model.requests[1])[-1][1].count("make it again") == 2


CLOCK = {"type": "function", "function": {"name": "clock"}}


@pytest.mark.parametrize(
    ("choice", "shown", "sent"),
    [
        ("auto", ["weather", "clock"], None),
        ("none", [], None),
        ("required", ["weather", "clock"], "required"),
        (CLOCK, ["clock"], CLOCK),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [CLOCK]}}, ["clock"], "required"),
    ],
)
async def test_tool_choice_reaches_the_provider(site, caller, choice, shown, sent):
    site.play(call("clock", city="Rome") if shown else "Noon")

    await caller.ask(ASKED, "lab/scripted", tools=TOOLS, tool_choice=choice)

    [body] = site.provider.bodies
    assert ([tool["function"]["name"] for tool in body.get("tools", ())], body.get("tool_choice")) == (shown, sent)


@pytest.mark.parametrize(
    ("choice", "sent"), [("required", {"type": "any"}), (CLOCK, {"type": "tool", "name": "clock"})]
)
async def test_tool_choice_reaches_anthropic_in_its_words(site, caller, choice, sent):
    await site.start(providers={"lab": site.config()["providers"]["lab"] | {"type": "anthropic"}})
    site.play(call("clock", city="Rome"))

    assert names(await caller.ask(ASKED, "lab/scripted", tools=TOOLS, tool_choice=choice)) == ["clock"]
    assert site.provider.bodies[0]["tool_choice"] == sent


async def test_a_strict_tool_gets_only_calls_that_fit(site, caller):
    site.play(call("weather", city=5), call("weather", city="Oslo"))
    strict = {"type": "function", "function": {"name": "weather", "parameters": CITY, "strict": True}}

    handed = await caller.ask(ASKED, tools=[strict])

    assert [json.loads(each.function.arguments) for each in handed.tool_calls] == [{"city": "Oslo"}]


@pytest.mark.slow
async def test_the_callers_tools_are_shown_however_many_and_whatever_the_agents_mode(site, caller):
    shop("lazy_tools_mode: true")
    model = site.play(call("t127"), call("t127"))
    many = [{"type": "function", "function": {"name": f"t{n}", "strict": n % 8 > 0}} for n in range(128)]

    for name in ("shop", "lab/scripted"):
        assert names(await caller.ask(ASKED, name, tools=many)) == ["t127"]
    assert {tool.name for tool in model.requests[1].tools} == {f"t{n}" for n in range(128)}


async def test_a_client_tool_that_the_caller_did_not_bring_is_refused(site, caller):
    await site.owner.ok("POST", "/api/agents", {"name": "saved", "client_tools": [{"name": "beep"}]})
    model = site.play(call("beep"), "No beep")

    assert (await caller.ask(ASKED, "saved", tools=TOOLS)).content == "No beep"
    assert "needs a client" in said(model.requests[1])[-1][1]
