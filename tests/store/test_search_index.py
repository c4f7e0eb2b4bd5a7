"""The index of session search changes no result, spares a search most sessions, and keeps nothing of deleted text."""

import asyncio
import os
import subprocess
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import NullPool, create_engine, select, text

from retinue import Agent, Retinue
from retinue.store import backups, schema, search_indexer
from retinue.store.migrations import upgrade
from retinue.store.search_index.lookup import candidates
from retinue.testing import ScriptedModel

AGENT = Agent(name="brief", model=ScriptedModel(respond=lambda request: "Noted"))
ALPHABETS = ("abcdefghijklmnop", "бвгджзклмн", "北京明天的气怎么样上海", "0123456789-_%/")


@pytest.fixture(autouse=True)
def as_in_a_big_store(monkeypatch):
    monkeypatch.setattr("retinue.store.reads.listing._RECENT", 1)
    monkeypatch.setattr("retinue.store.search_index.lookup._FEW_ENOUGH", 1)
    monkeypatch.setattr(search_indexer, "_FEWEST_TEXTS", 1)
    monkeypatch.setattr(search_indexer, "_MOST_TEXTS", 5)
    monkeypatch.setattr(search_indexer, "_BLOCK_FILTERS", 4)


async def store_of(app):
    return (await app._engine.opened()).store


async def index(app):
    await search_indexer.catch_up(await store_of(app))


async def chat(app, message, title=None):
    session = await app.create_session(AGENT, title=title)
    await session.run(message)
    return session


async def found(app, search, limit=50):
    page = await app.sessions(search=search, limit=limit)
    ids = [info.id for info in page.items]
    while page.next:
        page = await app.sessions(search=search, limit=limit, cursor=page.next)
        ids += [info.id for info in page.items]
    return ids


async def read_for(app, word):
    """The sessions that a search for the word has to read."""
    return await (await store_of(app)).read(candidates, [word], 1000)


async def index_rows(app):
    store = await store_of(app)
    return [set(await store.rows(select(table))) for table in (schema.search_filters, schema.search_slices)]


def prose(random, words):
    lengths = random.choices([1, 2, 5, 9, 150], k=words)
    return " ".join("".join(random.choices(random.choice(ALPHABETS), k=length)) for length in lengths)


async def test_a_server_indexes_at_the_first_lull(app, monkeypatch):
    monkeypatch.setattr(search_indexer, "_LULL_SECONDS", 0.01)
    monkeypatch.setattr(search_indexer, "_PAUSE_SECONDS", 3600)
    passes, catch_up = asyncio.Queue(), search_indexer.catch_up

    async def counting(store):
        await passes.put(await catch_up(store))

    monkeypatch.setattr(search_indexer, "catch_up", counting)
    (await app._engine.opened()).process.spawn(search_indexer.keep_up(await store_of(app)))
    await passes.get()

    needle, _ = await chat(app, "A needle"), await chat(app, "Some hay")

    while await read_for(app, "needle") != {needle.id}:
        await passes.get()


@pytest.mark.slow
async def test_any_part_of_any_word_is_found_while_sessions_grow_and_go(app):
    random, said = Random(1), {}
    for _ in range(3):
        for session in [*random.sample(list(said), len(said) // 2), *[await app.create_session(AGENT) for _ in "1234"]]:
            await session.run(message := prose(random, random.choice([3, 40])))
            said[session] = f"{said.pop(session, 'noted')} {message}"
        await (gone := random.choice(list(said))).delete()
        words = " ".join([said.pop(gone), *said.values()]).split()
        for _ in range(30):
            parts = (word[random.randrange(len(word)) :][: random.choice([2, 4, 12, 99])] for word in words)
            wanted = random.sample(list(parts), random.choice([1, 1, 2]))
            holders = [session.id for session in reversed(said) if all(part in said[session] for part in wanted)]
            assert await found(app, " ".join(wanted), limit=3) == holders, wanted
        await index(app)


async def test_a_rare_word_is_looked_for_only_where_it_may_be_and_in_what_is_new(app):
    wanted = await chat(app, "A needle, 北京的天气 and https://example.com/orders/4012")
    for number in range(5):
        await chat(app, f"Hello https://example.com/orders/{number}")
    await index(app)

    for word in ("eedl", "天气", "京", "https://example.com/orders/4012"):
        assert await read_for(app, word) == {wanted.id}
    assert await read_for(app, "haystack") == set()
    new = await chat(app, "Hello")
    assert await read_for(app, "needle") == {wanted.id, new.id}


async def test_a_new_title_is_found_and_outlasts_a_clear(app):
    session = await chat(app, "marmalade", title="Breakfast")
    for _ in range(2):
        await chat(app, "Hello")
    await index(app)

    await session.rename("Supper")
    assert (await found(app, "supper"), await found(app, "breakfast")) == ([session.id], [])
    await index(app)
    await session.clear()

    assert (await found(app, "supper"), await found(app, "marmalade")) == ([session.id], [])
    await index(app)
    assert (await read_for(app, "supper"), await read_for(app, "marmalade")) == ({session.id}, set())


@pytest.mark.parametrize("remove", ["delete", "clear"])
async def test_removing_a_session_leaves_the_index_as_if_it_had_never_been(app, remove):
    await chat(app, "Keep this")
    await index(app)
    before, session = await index_rows(app), await app.create_session(AGENT)
    for seed in range(3):  # enough for several blocks
        await session.run(prose(Random(seed), 100))
        await index(app)
    assert await index_rows(app) != before

    await getattr(session, remove)()

    assert await index_rows(app) == before


@pytest.mark.process
@pytest.mark.backends("sqlite")
async def test_a_deleted_sessions_bits_leave_the_file_and_its_log(app, monkeypatch):
    monkeypatch.setattr(search_indexer, "_BLOCK_FILTERS", 4096)
    await chat(app, prose(Random(1), 1000))  # so that each slice is long enough to be recognised
    session = await chat(app, "marmalade")
    await index(app)
    _, before = await index_rows(app)

    def stored():
        """Read by another process, since closing a file drops this one's locks on it."""
        return subprocess.check_output(["cat", "data/retinue.db", "data/retinue.db-wal"])

    on_disk = stored()
    await session.delete()

    replaced = [bits for _, bits in before - (await index_rows(app))[1]]
    assert len(replaced) > 10 and all(len(bits) > 8 and bits in on_disk for bits in replaced)
    assert not any(map(stored().__contains__, [b"marmalade", *replaced]))


@pytest.mark.parametrize("change", ["delete", "clear", "rename"])
async def test_text_that_goes_while_it_is_being_indexed_stays_out(app, change, monkeypatch):
    kept, store = await chat(app, "Keep this"), await store_of(app)
    session = await (app.create_session(AGENT, title="marmalade") if change == "rename" else chat(app, "marmalade"))
    add = store.add_to_index

    async def change_and_add(addition):
        monkeypatch.setattr(store, "add_to_index", add)
        await (session.rename("Supper") if change == "rename" else getattr(session, change)())
        await add(addition)

    monkeypatch.setattr(store, "add_to_index", change_and_add)
    await index(app)

    assert (await read_for(app, "marmalade"), await read_for(app, "keep")) == (set(), {kept.id})


async def test_two_processes_index_and_delete_at_once(app):
    sessions = [await chat(app, f"Order {number}-{number}-{number}") for number in range(10)]
    async with Retinue({}) as other:
        await asyncio.gather(index(app), index(other), *(session.delete() for session in sessions[::2]))

    for number, session in enumerate(sessions):
        assert await read_for(app, f"{number}-{number}-{number}") == ({session.id} if number % 2 else set())


async def until_indexed(store):
    async with asyncio.timeout(15):
        while await store.row(select(schema.texts).where(~schema.texts.c.is_indexed)):
            pass


@pytest.mark.parametrize("then", ["a program searches", "a server starts"])
@pytest.mark.process
async def test_a_database_of_the_last_release_is_searched_and_gets_indexed(then, stopped_site, backend, request):
    url = "sqlite:///old.db" if backend == "sqlite" else request.getfixturevalue("new_database")(is_empty=True)
    with create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin() as connection:
        upgrade(connection, "0010")
        rows = [{"id": f"ses_{at}", "at": at, "text": "hello" if at else "a needle"} for at in range(8)]
        columns = "id, agent, setup, last_seq, created_at, updated_at"
        connection.execute(text(f"INSERT INTO sessions ({columns}) VALUES (:id, 'a', '{{}}', 0, :at, :at)"), rows)
        connection.execute(text("INSERT INTO texts VALUES (:id, 0, :text)"), rows)
    os.environ["RETINUE_DATABASE_URL"] = url

    async with Retinue({}) as app:
        if then == "a program searches":
            assert await found(app, "needle") == ["ses_0"]
        else:
            await stopped_site.start()
        await until_indexed(await store_of(app))

        assert await read_for(app, "needle") == {"ses_0"}
        assert await found(app, "needle") == ["ses_0"]


@pytest.mark.backends("sqlite", "postgres")
@pytest.mark.parametrize("into", ["sqlite", "postgres"])
async def test_a_restored_database_has_the_index(app, into, new_database):
    wanted, _, _ = [await chat(app, message) for message in ("A needle", "Hello", "Hello")]
    await index(app)
    source = os.environ.get("RETINUE_DATABASE_URL") or Path("data/retinue.db")
    target = new_database(is_empty=True) if into == "postgres" else Path("new.db")

    backups.back_up(source, Path("night.db"), print)
    backups.prepare(Path("night.db"), Path("draft.db"))
    backups.install(Path("draft.db"), target, print, may_replace=False)

    async with Retinue({"database_url": target if into == "postgres" else "sqlite:///new.db"}) as restored:
        assert await index_rows(restored) == await index_rows(app)
        assert await read_for(restored, "needle") == {wanted.id}
        assert await found(restored, "needle") == [wanted.id]
