import asyncio
import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from msgspec.structs import replace
from sqlalchemy import NullPool, create_engine

from retinue import Agent, Retinue
from retinue.core.errors import StorageError
from retinue.incidents.db import tables as dispatch_tables
from retinue.store import migrations, schema
from retinue.store.opening import open_store
from retinue.store.reads import queries
from retinue.store.sqlite.database import NEW_DATABASE, SqliteDatabase
from retinue.testing import ScriptedModel, call
from retinue.tools.functions.threads import in_own_thread
from tests.crashes.victim import note, notes, processes, survives
from tests.support import check_log, of_type, results, scripted

DATABASE = Path("data/retinue.db")
ECHO = Agent(name="echo", model=ScriptedModel(respond=lambda request: request.messages[-1].content))


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


async def one_session(config=None):
    async with Retinue(config or {}) as app:
        session = await app.create_session(ECHO)
        await session.run("Hello")
        return session.id


@pytest.mark.slow
@pytest.mark.backends("sqlite")
def test_a_new_file_is_what_the_migrations_make():
    def dump(path):
        with closing(sqlite3.connect(path)) as connection:
            return "".join(f"{line.rstrip()}\n" for each in connection.iterdump() for line in each.splitlines())

    with create_engine("sqlite:///migrated.db", poolclass=NullPool).begin() as connection:
        migrations.upgrade(connection)
    if os.environ.get("RETINUE_TEST_UPDATE"):
        script = dump("migrated.db").removesuffix("COMMIT;\n")
        NEW_DATABASE.write_text(f"-- Generated: see store/migrations/__init__.py.\n{script}", newline="\n")

    assert dump(SqliteDatabase(DATABASE).path) == dump("migrated.db")


@pytest.mark.backends("sqlite")
def test_the_migrations_make_the_schema_and_commits_reach_the_disk():
    with SqliteDatabase(DATABASE).engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, [schema.metadata, dispatch_tables.metadata]) == []
        pragmas = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]

    assert pragmas == ["wal", 2]
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head() == schema.REVISION


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("UPDATE retinue_version SET version_num = '9999'; PRAGMA journal_mode=DELETE", "newer version"),
        ("UPDATE retinue_version SET version_num = 'f00dfeed'", "newer version"),
        ("DROP TABLE retinue_version", "another program's"),
    ],
)
@pytest.mark.backends("sqlite")
async def test_a_database_that_is_not_ours_to_change_is_refused_untouched(script, complaint):
    await one_session()
    sql(DATABASE, script)
    before = DATABASE.read_bytes()

    with pytest.raises(StorageError, match=complaint):
        await one_session()
    assert DATABASE.read_bytes() == before


@pytest.mark.backends("sqlite")
async def test_agentkits_own_history_is_left_alone():
    sql("chats.db", "CREATE TABLE chats (id); CREATE TABLE messages (id)")
    before = Path("chats.db").read_bytes()

    await one_session({"history_db_path": "chats.db"})

    assert Path("chats.db").read_bytes() == before
    assert Path("chats.retinue.db").exists()


@pytest.mark.parametrize(
    ("path", "complaint"), [("notes.txt", "not a SQLite"), ("notes.txt/x.db", "notes.txt"), (".", "a file")]
)
@pytest.mark.backends("sqlite")
async def test_an_unusable_path_names_its_cause(path, complaint):
    Path("notes.txt").write_text("Not a database. " * 100)

    with pytest.raises(StorageError, match=complaint):
        await one_session({"history_db_path": path})


@pytest.mark.backends("sqlite")
async def test_events_of_a_later_version_are_passed_on_but_a_later_format_is_refused():
    session_id = await one_session()
    later = json.dumps({"type": "mood.changed", "seq": 5, "session_id": session_id, "task_id": "", "mood": "good"})
    sql(DATABASE, f"INSERT INTO events VALUES ('{session_id}', 5, '', NULL, 'mood.changed', 1, 1, '{later}')")
    sql(DATABASE, "UPDATE sessions SET last_seq = 5")

    async with Retinue({}) as app:
        session = await app.session(session_id, agent=ECHO)
        assert (await session.run("Still here")).output == "Still here"
        [event] = of_type(await session.events(), "mood.changed")
        assert (event.mood, event.to_dict()) == ("good", json.loads(later))
        sql(DATABASE, "UPDATE events SET version = 3")
        with pytest.raises(StorageError, match="newer version"):
            await session.events()


@pytest.mark.parametrize("kind", ["tool.result", "task.finished"])
@pytest.mark.backends("sqlite")
async def test_a_second_ending_is_refused_and_does_not_fail_its_commit_group(app, kind):
    session = await app.create_session(scripted(call("print"), "Done"))
    await session.run("Go")
    events = await session.events()
    store, owners = await open_store(DATABASE)

    with closing(store), closing(owners), closing(sqlite3.connect(DATABASE)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")  # so that the writes pile up into one group
        before = [asyncio.create_task(store.rename(session.id, title)) for title in "AB"]
        await asyncio.sleep(0)
        bad = store.append(session.id, [replace(of_type(events, kind)[0], seq=len(events) + 1)])
        after = store.append(session.id, [replace(events[1], seq=len(events) + 1, task_id="")])
        blocker.rollback()

        assert await asyncio.gather(*before, after) == [True] * 3
        with pytest.raises(StorageError, match="UNIQUE"):
            await bad
        assert len(await store.read(queries.events_after, session.id, 0, None)) == len(events) + 1


def chat_alongside_others(barrier, name):
    async def main():
        barrier.wait()
        async with Retinue({}) as app:
            await (await app.create_session(ECHO)).run(name)
            await asyncio.to_thread(barrier.wait)
            shared = await app.session(min(info.id for info in (await app.sessions()).items), agent=ECHO)
            for turn in range(3):
                assert (await shared.run(f"{name} {turn}")).output == f"{name} {turn}"
            await asyncio.to_thread(barrier.wait)

    asyncio.run(main())


@pytest.mark.process
async def test_eight_processes_create_one_database_and_share_one_session():
    barrier = processes.Barrier(8, timeout=60)

    await asyncio.gather(*(in_own_thread(partial(survives, chat_alongside_others, barrier, f"p{n}")) for n in range(8)))

    async with Retinue({}) as app:
        ids = sorted(info.id for info in (await app.sessions()).items)
        events = await (await app.session(ids[0])).events()
    check_log(events)
    assert len(ids) == 8
    assert [e.type for e in events if e.type.startswith(("task.s", "task.f"))] == ["task.started", "task.finished"] * 25


def fill_the_disk_during_a_tool():
    import resource

    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    def pay():
        note("effects", "paid")
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        return "Paid"

    async def main():
        async with Retinue({}) as app:
            session = await app.create_session(scripted(call("pay"), "Done", "Hello", tools=[pay]))
            for message in ("Pay", "Refused"):
                with pytest.raises(StorageError, match="full"):
                    await session.run(message)
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            assert (await session.run("Hi")).output == "Hello"
            assert [result.content for result in await results(session)] == ["Paid"]
            assert [event.content for event in of_type(await session.events(), "user.message")] == ["Pay", "Hi"]
            check_log(await session.events())

    asyncio.run(main())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file size to set")
@pytest.mark.backends("sqlite")
def test_a_full_disk_is_named_and_the_session_goes_on_once_there_is_room():
    assert survives(fill_the_disk_during_a_tool)
    assert notes("effects") == ["paid"]


@pytest.mark.backends("sqlite")
async def test_another_programs_lock_is_waited_for_off_the_event_loop(app, monkeypatch):
    monkeypatch.setattr("retinue.store.writer._QUICK_SECONDS", 3600)  # whatever the disk, commits are made on the spot
    session = await app.create_session(scripted("One", "Two"))
    await session.run("Hi")
    with closing(sqlite3.connect(app.settings.database_path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        running = asyncio.create_task(session.run("Again"))
        for _ in range(20):
            assert len(await session.events()) == 4
        other.execute("COMMIT")
    assert (await running).output == "Two"
