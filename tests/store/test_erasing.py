"""What is deleted leaves a SQLite file's disk: beside a long read, beside other writers, and when the disk is full."""

import asyncio
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from retinue import Agent, Retinue
from retinue.core.errors import StorageError
from retinue.store import backups
from retinue.testing import ScriptedModel
from tests.crashes.victim import survives

pytestmark = pytest.mark.backends("sqlite")
DATABASE = Path("data/retinue.db")
AGENT = Agent(name="brief", model=ScriptedModel(respond=lambda request: "Noted"))
SECRET = "marmalade"
HERE = Path(__file__).parents[2]


def files_with(word):
    """By another process, since closing a file drops this one's locks on it."""
    return subprocess.run(["grep", "-rl", word, "data"], capture_output=True, text=True).stdout.split()


async def chat(app, text):
    session = await app.create_session(AGENT)
    await session.run(text)
    return session


@contextmanager
def long_read():
    with closing(sqlite3.connect(DATABASE, check_same_thread=False)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM events").fetchall()
        yield


async def until_erased():
    async with asyncio.timeout(30):
        while await asyncio.to_thread(files_with, SECRET):
            pass


@pytest.mark.process
async def test_deleting_during_a_long_read_holds_up_no_write_and_the_text_goes_when_it_ends(app):
    session = await chat(app, SECRET)

    with long_read():
        async with asyncio.timeout(20):
            await session.delete()
            await chat(app, "Hello")
        assert files_with(SECRET)

    await until_erased()


@pytest.mark.process
@pytest.mark.parametrize("then", ["a backup ends", "another program opens it"])
async def test_what_a_program_that_has_ended_could_not_erase_is_erased_later(then):
    async with Retinue({}) as app:
        session = await chat(app, SECRET)
    with closing(sqlite3.connect(DATABASE)) as idle:  # or the last to close would fold the log in
        idle.execute("SELECT count(*) FROM events").fetchall()
        with long_read():
            async with Retinue({}) as app:
                await (await app.session(session.id, resume=False)).delete()
        assert files_with(SECRET)

        if then == "a backup ends":
            backups.back_up(DATABASE, Path("night.db"), print)
            assert not files_with(SECRET)
        else:
            async with Retinue({}):
                await until_erased()


@pytest.mark.slow
async def test_no_other_connection_can_commit_during_a_checkpoint_and_the_log_stays_short(monkeypatch):
    """SQLite before 3.51.3 can lose such a commit."""
    plain, could_write, automatic = sqlite3.connect, [], set()

    def on_statement(statement):
        if "wal_checkpoint" in statement:
            with closing(plain(DATABASE, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    could_write.append(True)
                except sqlite3.OperationalError:
                    could_write.append(False)

    class Watched(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.set_trace_callback(on_statement)

        def close(self):
            if self.total_changes:
                automatic.update(self.execute("PRAGMA wal_autocheckpoint").fetchone())
            super().close()

    monkeypatch.setattr(sqlite3, "connect", lambda *arguments, **options: plain(*arguments, **options, factory=Watched))
    monkeypatch.setattr("retinue.store.sqlite.connection._MEASURE_SECONDS", 0)
    async with Retinue({}) as app:
        for _ in range(16):
            session = await chat(app, "x" * 2**20)
            assert Path(f"{DATABASE}-wal").stat().st_size < 8 * 2**20
        while_writing = len(could_write)
        await session.delete()

    assert len(could_write) > while_writing > 0
    assert (set(could_write), automatic) == ({False}, {0})


def fill_the_disk():
    with suppress(OSError), Path("data/filler").open("ab", buffering=0) as file:
        while True:
            file.write(b"f" * 4096)


async def delete_on_a_full_disk(megabytes, filled):
    """It runs in a mount namespace, where `data` is a small disk."""
    async with Retinue({}) as app:
        kept, small = await chat(app, "Keep this"), await chat(app, "pickles")
        large = await chat(app, SECRET)
        for _ in range(megabytes):
            await large.run(f"{SECRET} " * 100_000)
        if filled == "by Retinue":
            with pytest.raises(StorageError, match="full"):
                while True:
                    await chat(app, "x" * 200_000)
        fill_the_disk()
        if filled != "while it is closed":
            await large.delete()
            assert not files_with(SECRET)
    fill_the_disk()
    async with Retinue({}) as app:
        for each in (small, large) if filled == "while it is closed" else (small,):
            await (await app.session(each.id, resume=False)).delete()
        assert not files_with(SECRET) and not files_with("pickles")
        assert (await (await app.session(kept.id, agent=AGENT)).run("Still there?")).output == "Noted"
    with closing(sqlite3.connect(DATABASE)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.process
@pytest.mark.parametrize(
    ("megabytes", "filled"), [(1, "by Retinue"), (1, "by another program"), (1, "while it is closed"), (26, "later")]
)
def test_sessions_are_deleted_on_a_full_disk_and_work_goes_on(megabytes, filled):
    Path("data").mkdir()
    size = 16 if megabytes == 1 else 64
    on_a_small_disk = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={size}m tmpfs data && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("Needs Linux, with `unshare` from util-linux and user namespaces allowed.")
    code = "import asyncio; from tests.store.test_erasing import delete_on_a_full_disk as test; "
    code += f"asyncio.run(test({megabytes}, {filled!r}))"

    subprocess.run([*on_a_small_disk, sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": HERE}, check=True)


def back_up_and_die(with_its_remover):
    def die(*_):
        if with_its_remover:
            remover.kill()
        os.kill(os.getpid(), signal.SIGKILL)

    def start(*arguments, **options):
        nonlocal remover
        remover = plain(*arguments, **options)
        return remover

    remover, plain = None, subprocess.Popen
    subprocess.Popen, backups.sqlite.finish_erasing = start, die
    backups.back_up(DATABASE, Path("data/night.db"), print)


@pytest.mark.process
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("as_in_a_power_cut", [False, True])
async def test_a_backup_that_is_killed_leaves_no_copy(as_in_a_power_cut):
    async with Retinue({}) as app:
        await chat(app, SECRET)

    assert not survives(back_up_and_die, as_in_a_power_cut)

    if as_in_a_power_cut:
        assert len(files_with(SECRET)) == 2
        async with Retinue({}):
            pass
    async with asyncio.timeout(30):
        while await asyncio.to_thread(files_with, SECRET) != [str(DATABASE)]:
            pass
