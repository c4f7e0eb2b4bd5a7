"""Real processes that get killed. They fork from a server that has Retinue loaded, so each starts in milliseconds."""

import multiprocessing
import os
import signal
import sqlite3
import sys
from functools import partial
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

KILL = signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL
processes = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
if sys.platform != "win32":
    processes.set_forkserver_preload(["tests.crashes.preloaded"])


def note(name, line):
    """A record of the outside world, which a kill can't take back."""
    with Path(name).open("a") as file:
        file.write(f"{line}\n")


def notes(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


class Fuse:
    """Kills this process at its n-th point. There is one before and after every commit, and wherever it is called."""

    def __init__(self, points_left=None):
        self.points_left = points_left
        fuse = self

        class Cursor(sqlite3.Cursor):
            def execute(self, sql, *parameters):
                if sql != "COMMIT":
                    return super().execute(sql, *parameters)
                fuse("before commit")
                super().execute(sql)
                fuse("after commit")
                return self

        class Connection(sqlite3.Connection):
            def cursor(self):
                return super().cursor(Cursor)

            def commit(self):
                if self.total_changes:  # a migration; readers change nothing
                    self.cursor().execute("COMMIT")
                super().commit()

        sqlite3.connect = partial(sqlite3.connect, factory=Connection)
        if "RETINUE_DATABASE_URL" in os.environ:
            self._watch_postgres()

    def _watch_postgres(self):
        import psycopg

        plain = psycopg.Cursor.execute

        def execute(cursor, sql, *parameters, **options):
            if not sql.startswith("COMMIT"):
                return plain(cursor, sql, *parameters, **options)
            self("before commit")
            plain(cursor, sql, **options)
            self("after commit")
            return cursor

        psycopg.Cursor.execute = execute

    def __call__(self, point):
        if self.points_left is not None:
            self.points_left -= 1
            if self.points_left == 0:
                note("kills", point)
                os.kill(os.getpid(), KILL)


def process_for(target, *arguments):
    """It gets this test's variables, not those that the fork server began with."""
    _start_the_fork_server()
    return processes.Process(target=_run_with, args=(dict(os.environ), target, arguments))


def _start_the_fork_server():
    """It doesn't get our `sys.path`, and would pass over a module that it can't find."""
    if sys.platform != "win32":
        with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[2])):
            forkserver.ensure_running()


def _run_with(variables, target, arguments):
    os.environ.clear()
    os.environ.update(variables)
    target(*arguments)


def survives(target, *arguments):
    """Run `target` in a process of its own. False if it was killed; any other failure fails the test."""
    process = process_for(target, *arguments)
    process.start()
    process.join(60)
    code = process.exitcode
    process.kill()
    process.join()
    process.close()
    assert code in (0, -KILL, KILL), f"The process ended with {code}."
    return code == 0
