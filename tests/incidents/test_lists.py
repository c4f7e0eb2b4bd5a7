"""The operators' lists: states, search and groups."""

import os

import pytest
from sqlalchemy import MetaData, NullPool, create_engine, delete, insert, select

from retinue.store.migrations import upgrade
from retinue.store.schema import VERSION_TABLE


async def titles(room, **query):
    return [each["title"] for each in await room.items("investigations", **query)]


async def test_investigations_are_counted_and_filtered_by_what_they_are_doing(stopped_room):
    room = await stopped_room.start(investigations_per_agent=4)
    agent = await room.agent("agent")
    states = ("at_work", "has_findings", "needs_approval", "paused", "waiting")
    _, found, asking, paused, _ = [await room.fire(alertname=state) for state in states]
    await agent.op(found["chat"], "set_outcome", root_cause="A vacuum")
    await agent.send(asking["chat"], text="May I?", waiting_call={"call_id": "c", "tool": "wipe"})
    await room.act(paused, "pause")

    assert (await room.ok("GET", "overview"))["investigations"] == dict.fromkeys(states, 1) | {"silenced": 0}
    assert [await titles(room, state=state) for state in states] == [[state] for state in states]
    await agent.send(asking["chat"], text="ada approved wipe.")
    assert await titles(room, state="needs_approval") == []


async def test_investigations_are_found_by_their_outcome_and_by_any_of_their_alerts(room):
    agent = await room.agent("agent")
    await room.fire(alertname="Disk", host="db-1")
    await room.fire(alertname="Disk", host="db-2")
    await agent.op((await room.fire(alertname="Lag", host="db-2"))["chat"], "set_outcome", root_cause="A Vacuum")

    assert [await titles(room, search=words) for words in ("vacuum", "db-2", "kafka")] == [["Lag"], ["Lag", "Disk"], []]
    page = await room.ok("GET", "investigations", search="db-2", limit=1)
    assert await titles(room, search="db-2", cursor=page["next"]) == ["Disk"]


@pytest.mark.slow
async def test_alerts_are_grouped_by_name_across_pages(room):
    for name, severity in (("Disk", "critical"), ("Lag", "info"), ("Disk", "info"), ("Disk", "info")):
        await room.fire(alertname=name, severity=severity)

    page = await room.ok("GET", "alert-groups", limit=1)
    groups = page["items"] + await room.items("alert-groups", cursor=page["next"])

    shown = [(group["newest"]["number"], group["count"], group["severity"]) for group in groups]
    assert shown == [(4, 3, "critical"), (2, 1, "info")]
    assert [group["count"] for group in await room.items("alert-groups", severity="info")] == [2, 1]
    assert [alert["number"] for alert in await room.items("alerts", name="Disk")] == [4, 3, 1]


@pytest.mark.process
async def test_what_the_last_release_stored_is_listed_too(room, backend, request):
    def engine(url):
        return create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)

    agent = await room.agent("agent", only={"alertname": "Lag"})
    await agent.op((await room.fire(alertname="Lag"))["chat"], "set_outcome", root_cause="A vacuum")
    await room.webhook(*({"labels": {"alertname": "Disk", "host": str(number)}} for number in range(600)))
    await room.close()
    await room.site.stop()
    url = "sqlite:///old.db" if backend == "sqlite" else request.getfixturevalue("new_database")(is_empty=True)
    source = engine(os.environ.get("RETINUE_DATABASE_URL", "sqlite:///data/retinue.db"))
    with source.connect() as new, engine(url).begin() as connection:
        upgrade(connection, "0008")
        (old := MetaData()).reflect(connection)
        for table in old.sorted_tables:
            if table.name != VERSION_TABLE and (rows := new.execute(select(table)).mappings().all()):
                connection.execute(delete(table))
                connection.execute(insert(table), rows)
    os.environ["RETINUE_DATABASE_URL"] = url

    await room.start()

    assert [group["count"] for group in await room.items("alert-groups")] == [600, 1]
    assert await titles(room, state="has_findings") == await titles(room, search="vacuum") == ["Lag"]
    await room.ok("POST", "alerts/2", {"action": "silence"})
    assert await titles(room, state="waiting") == ["Disk"]
