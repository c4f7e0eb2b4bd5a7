"""Keeping a stopped server's data in stored/, and comparing what it answers later."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

STORED = Path(__file__).parents[1] / "stored"


def keep(folder):
    (folder / "data").mkdir(parents=True)
    shutil.copy("data/secret.key", folder / "data")
    if Path("uploads").exists():
        shutil.copytree("uploads", folder / "uploads")
    with closing(sqlite3.connect("data/retinue.db")) as database:
        database.execute("PRAGMA page_size = 512")  # most tables are empty, and each takes a page
        database.execute("VACUUM INTO ?", [str(folder / "data/retinue.db")])


def holds(now, then):
    """A later version may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
