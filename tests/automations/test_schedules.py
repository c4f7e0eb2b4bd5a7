"""Each due time runs exactly one task."""

from datetime import datetime

import pytest

from retinue.automations.triggers import clock_changes
from retinue.testing import call
from tests.automations.support import decide, each_session, message_of, runs, the_trigger, write_agent
from tests.server.harness import write

pytestmark = pytest.mark.backends("sqlite", "postgres")
WEEKDAYS = {"schedule": "0 9 * * 1-5", "timezone": "Europe/Oslo", "message": "Triage"}
HOURLY = {"schedule": "0 * * * *", "message": "Check"}


@pytest.fixture
def start(stopped_site, clock):
    async def start(*triggers, at="2030-01-04T07:30:00Z", **keys):  # a Friday
        clock.set(at)
        write_agent(*triggers, **keys)
        await stopped_site.start()
        return stopped_site, await the_trigger(stopped_site.owner)

    return start


async def test_a_run_is_told_the_time_and_when_the_last_good_one_began(start, clock):
    site, trigger = await start(WEEKDAYS)
    each_session(site, "Done")
    info = await site.owner.ok("GET", trigger)
    assert info["when"] == "At 09:00 on Monday through Friday (Europe/Oslo)"
    assert info["next_times"][:2] == ["2030-01-04T09:00:00+01:00", "2030-01-07T09:00:00+01:00"]

    clock.set("2030-01-04T08:00:00Z")
    await runs(site.owner, trigger, "done")
    await site.start()
    clock.set("2030-01-07T08:00:00Z")
    first, second = await runs(site.owner, trigger, "done", "done")

    assert (await message_of(site.owner, first)).endswith("No earlier run has ended well.)")
    told = await message_of(site.owner, second)
    assert told.startswith("Triage\n\n(This run was started by a schedule. It is Monday, 2030-01-07T09:00:0")
    assert "The last run that ended well began at 2030-01-04T09:00:0" in told
    assert second["usage"]["input_tokens"] > 0


@pytest.mark.parametrize(
    ("missed", "expected"),
    [("once", [("done", 2)]), ("all", [("done", 0)] * 3), ("skip", [("skipped", 2)])],
)
async def test_times_that_pass_while_the_server_is_down(start, clock, missed, expected):
    site, trigger = await start(HOURLY | {"missed": missed})
    each_session(site, "Done")
    await site.stop()
    clock.set("2030-01-04T10:30:00Z")
    await site.start()

    found = await runs(site.owner, trigger, *(status for status, _ in expected))
    assert [(run["status"], run["missed"]) for run in found] == expected
    assert found[-1]["time"] == "2030-01-04T10:00:00Z"
    assert (await site.owner.ok("GET", trigger))["next_times"][0] == "2030-01-04T11:00:00Z"


async def test_a_clock_that_is_set_back_repeats_no_time_even_after_a_pause(start, clock):
    site, trigger = await start(HOURLY)
    model = each_session(site, "Done")
    clock.set("2030-01-04T08:00:00Z")
    await runs(site.owner, trigger, "done")
    clock.set("2030-01-04T07:30:00Z")
    await site.owner.ok("POST", f"{trigger}/pause")
    await site.owner.ok("POST", f"{trigger}/resume")
    clock.set("2030-01-04T08:00:30Z")
    while (await site.owner.ok("GET", trigger))["next_times"][0] != "2030-01-04T09:00:00Z":
        pass
    clock.set("2030-01-04T09:00:00Z")

    await runs(site.owner, trigger, "done", "done")
    assert len(model.requests) == 2


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_schedule_goes_on_once_a_clock_that_ran_far_ahead_is_corrected(start, clock, monkeypatch, restarts):
    monkeypatch.setattr(clock_changes, "_LOOK_SECONDS", 3600 if restarts else 0.01)
    site, trigger = await start(HOURLY, at="2031-01-04T07:30:00Z")
    each_session(site, "Done")
    clock.set("2031-01-04T08:00:00Z")
    await runs(site.owner, trigger, "done")
    clock.set("2030-01-04T07:30:00Z")
    if restarts:
        await site.start()
    while (await site.owner.ok("GET", trigger))["next_times"][0] != "2030-01-04T08:00:00Z":
        pass
    clock.set("2030-01-04T08:00:00Z")

    _, run = await runs(site.owner, trigger, "done", "done")
    assert (await message_of(site.owner, run)).endswith("No earlier run has ended well.)")


@pytest.mark.parametrize(
    ("schedule", "now", "expected"),
    [
        ("30 2 * * *", "2030-03-30T12:00:00Z", ["2030-03-31T03:00:00+02:00", "2030-04-01T02:30:00+02:00"]),
        ("0,30 2 * * *", "2030-03-30T12:00:00Z", ["2030-03-31T03:00:00+02:00", "2030-04-01T02:00:00+02:00"]),
        ("30 2 * * *", "2030-10-26T12:00:00Z", ["2030-10-27T02:30:00+02:00", "2030-10-28T02:30:00+01:00"]),
        ("30 2 * * *", "2030-10-27T01:10:00Z", ["2030-10-28T02:30:00+01:00", "2030-10-29T02:30:00+01:00"]),
        ("30 * * * *", "2030-10-27T00:00:00Z", ["2030-10-27T02:30:00+02:00", "2030-10-27T02:30:00+01:00"]),
    ],
    ids=["a skipped time", "two skipped times", "a doubled time", "inside the doubled hour", "hourly"],
)
async def test_daylight_saving(site, clock, schedule, now, expected):
    clock.set(now)
    body = {"schedule": schedule, "timezone": "europe/oslo"}
    assert (await site.owner.ok("POST", "/api/triggers/preview", body))["next_times"][:2] == expected


async def test_a_run_waits_for_the_one_before_and_stands_for_all_the_times_meanwhile(start, clock):
    site, trigger = await start({"every": "1 Hour", "message": "Pay"})
    each_session(site, call("pay", to="ada"), "Done")
    clock.forward(3600)
    [waiting] = await runs(site.owner, trigger, "waiting")
    [pending] = await site.owner.items("/api/approvals")
    lasts = datetime.fromisoformat(pending["call"]["expires_at"]) - datetime.fromisoformat(waiting["time"])
    assert lasts.days == 4
    for count in range(3):
        clock.forward(3600)
        while (await runs(site.owner, trigger, "waiting", "queued"))[1]["missed"] < count:
            pass

    await decide(site.owner)
    assert (await runs(site.owner, trigger, "done", "waiting"))[1]["missed"] == 2


async def test_overlap_can_be_allowed(start, clock):
    site, trigger = await start(HOURLY | {"overlap": True})
    each_session(site, call("pay", to="ada"), "Done")
    for count in (1, 2):
        clock.forward(3600)
        assert len({run["session_id"] for run in await runs(site.owner, trigger, *["waiting"] * count)}) == count


async def test_deleting_a_runs_session_holds_up_no_later_run(start, clock):
    site, trigger = await start(HOURLY)
    each_session(site, call("pay", to="ada"), "Done")
    clock.forward(3600)
    [run] = await runs(site.owner, trigger, "waiting")
    await site.owner.ok("DELETE", f"/api/sessions/{run['session_id']}")
    clock.forward(3600)

    assert (await runs(site.owner, trigger, "stopped", "waiting"))[0]["reason"] == "Its session was deleted."


async def test_one_time_runs_once_and_ends(start, clock):
    site, trigger = await start({"at": "2030-01-04 12:00", "timezone": "Europe/Oslo", "message": "Go"})
    each_session(site, "Done")
    clock.set("2030-01-05T00:00:00Z")
    [run] = await runs(site.owner, trigger, "done")
    await site.start()

    info = await site.owner.ok("GET", trigger)
    assert (info["status"], info["when"]) == ("ended", "Once, on Friday 4 January 2030 at 12:00 (Europe/Oslo)")
    assert "It was due at 2030-01-04T12:00:00+01:00." in await message_of(site.owner, run)


async def test_an_hour_may_have_one_digit(site, clock):
    clock.set("2030-01-04T07:30:00Z")
    preview = await site.owner.ok("POST", "/api/triggers/preview", {"at": "2030-01-31 9:00"})
    assert preview["next_times"] == ["2030-01-31T09:00:00Z"]


async def test_a_range_of_days_may_end_on_sunday_and_words_have_any_case(site, clock):
    clock.set("2030-01-04T07:30:00Z")  # a Friday
    preview = await site.owner.ok("POST", "/api/triggers/preview", {"schedule": "0 9 * * Sat-Sun", "missed": "Skip"})
    assert [time[:10] for time in preview["next_times"][:3]] == ["2030-01-05", "2030-01-06", "2030-01-12"]
    assert "Saturday" in preview["when"] and "Sunday" in preview["when"]


async def test_runs_past_their_budget_fail_and_pause_the_trigger_which_says_so(stopped_site, clock, inbox):
    write_agent(HOURLY | {"budget": {"tokens": 1}, "pause_after": 2})
    site = await stopped_site.start(notify=[{"url": inbox.url}])
    each_session(site, call("note", text="x"), "Done")
    trigger = await the_trigger(site.owner)
    for count in (1, 2):
        clock.forward(3600)
        failed = await runs(site.owner, trigger, *["failed"] * count)

    info = await site.owner.ok("GET", trigger)
    assert "budget" in failed[0]["reason"]
    assert (info["status"], info["paused_because"], info["next_times"]) == (
        "paused",
        "2 runs in a row have failed.",
        [],
    )
    notices = await inbox.take(3)
    assert [each["type"] for each in notices] == ["failed", "failed", "paused"]
    assert notices[2]["url"] == site.url + trigger.removeprefix("/api").replace("triggers", "automations")
    assert (await site.owner.ok("POST", f"{trigger}/resume"))["status"] == "active"


@pytest.mark.slow
async def test_a_run_has_a_budget_by_default_and_the_agents_own_wins(start):
    site, trigger = await start(HOURLY)
    each_session(site, "Done")
    budgets = []
    for count in (1, 2):
        await site.owner.ok("POST", f"{trigger}/runs")
        run = (await runs(site.owner, trigger, *["done"] * count))[-1]
        budgets.append((await site.owner.items(f"/api/sessions/{run['session_id']}/events"))[0]["definition"]["budget"])
        write_agent(HOURLY, budget={"tokens": 5000})

    assert budgets == [{"tokens": 2_000_000, "seconds": 3600}, {"tokens": 5000}]


async def test_an_edit_keeps_a_triggers_past_and_its_pause(start):
    site, trigger = await start(HOURLY)
    each_session(site, "Done")
    await site.owner.ok("POST", f"{trigger}/pause")
    await site.owner.ok("POST", f"{trigger}/runs")
    await runs(site.owner, trigger, "done")

    write_agent(WEEKDAYS, HOURLY | {"schedule": "5 * * * *"})
    assert [each["status"] for each in await site.owner.items("/api/triggers")] == ["paused", "active"]
    write("agents/clerk.agent.json", '{"triggers": [')
    assert len(await site.owner.items("/api/triggers")) == 2
    write_agent()
    assert await site.owner.items("/api/triggers") == []
    write_agent(HOURLY | {"schedule": "5 * * * *", "message": "Other words"})

    assert await the_trigger(site.owner) == trigger
    assert (await site.owner.ok("GET", trigger))["last_run"]["status"] == "done"
    assert "Change it there" in await site.owner.refused(409, "DELETE", trigger)


@pytest.mark.process
async def test_a_workflow_gets_typed_input_and_the_times(stopped_site, clock):
    code = """
from dataclasses import dataclass
from retinue import workflow

@dataclass
class Job:
    since: str | None
    most: int

@workflow(triggers=[{"every": "1h", "message": {"since": "{{ last_run }}", "most": 3}}])
async def nightly(flow, job: Job):
    return [job.since and job.since[:13], job.most, flow.state["trigger"]["time"][:13]]
"""
    clock.set("2030-01-04T07:30:00Z")
    write("agents/nightly.py", code)
    site = await stopped_site.start()
    trigger, outputs = await the_trigger(site.owner), []
    for count in (1, 2):
        clock.forward(3600)
        run = (await runs(site.owner, trigger, *["done"] * count))[-1]
        outputs.append((await site.owner.result(f"/api/sessions/{run['session_id']}", run["task_id"]))["output"])

    assert outputs == [[None, 3, "2030-01-04T08"], ["2030-01-04T08", 3, "2030-01-04T09"]]


@pytest.mark.slow
async def test_two_servers_on_one_database_start_each_time_once(start, clock):
    from retinue.server import serving

    site, trigger = await start(HOURLY)
    model = each_session(site, "Done")
    async with serving(site.config(), port=0):
        for count in range(1, 5):
            clock.forward(3600)
            await runs(site.owner, trigger, *["done"] * count)

    assert len(model.requests) == len(await site.owner.items("/api/sessions")) == 4
