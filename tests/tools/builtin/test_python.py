"""The `python` toolset, and the sandbox under it."""

import asyncio
import json
import os
import string
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from retinue import Client, Retinue, RetinueError
from retinue.core import limits
from retinue.testing import call
from tests.support import results, scripted, until

pytestmark = pytest.mark.process


@pytest.fixture
def python(app):
    async def run(code):
        session = await app.create_session(scripted(call("python__run", code=code), "Done", tools=["python"]))
        assert (await session.run("Go")).status == "done"
        return (await results(session))[0]

    return run


async def test_the_model_gets_what_is_printed_and_the_last_expression_unasked(python):
    assert (await python("print('Sum:')\nsum(range(101))")).content == "Sum:\n5050"
    assert "printed nothing" in (await python("kept = 1")).content
    assert "'kept' is not defined" in (await python("kept")).content


async def test_an_error_comes_with_its_line_and_what_was_printed(python):
    result = await python("print('so far')\n1 / 0")
    assert result.is_error and not result.outcome_unknown
    assert all(part in result.content for part in ("so far", "line 2", "ZeroDivisionError"))


async def test_it_has_the_modules_that_scripts_expect(python):
    code = """
import base64, random, string, tempfile, time, uuid, zlib
from string import digits
time.sleep(0.001)
random.seed(1)
packed = base64.b64encode(zlib.compress(b"text"))
[string.printable, digits, zlib.decompress(base64.b64decode(packed)), uuid.uuid4(), str(uuid.uuid4())]
"""
    first, second = [json.loads((await python(code)).content) for _ in range(2)]
    assert first[:3] == [string.printable, string.digits, "text"]
    ids = [*first[3:], *second[3:]]
    assert ([uuid.UUID(each).version for each in ids], len(set(ids))) == ([4] * 4, 4)


async def test_values_that_json_lacks_are_converted(python):
    code = "import datetime\n{1: {3, 2}, 'b': (float('nan'), datetime.date(2030, 1, 31))}"
    assert json.loads((await python(code)).content) == {"1": [2, 3], "b": ["nan", "2030-01-31"]}


async def test_it_has_no_files_environment_network_or_processes(python):
    notes = Path("notes.txt").absolute()
    notes.write_text("private words")
    os.environ["HOME_TOWN"] = "private words"
    for code in (
        f"open({str(notes)!r}).read()",
        f"from pathlib import Path\nPath({str(notes)!r}).read_text()",
        f"open({str(notes)!r}, 'w').write('changed')",
        "import os\nos.listdir('.')",
        "import os\nos.getenv('HOME_TOWN')",
        "import socket",
        "import subprocess",
    ):
        result = await python(code)
        assert result.is_error and "private words" not in result.content, code
    assert notes.read_text() == "private words"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("'a' * 10**10", "MemoryError"),
        ("kept = []\nwhile True: kept.append('a' * 1000000)", "MemoryError"),
        ("def down(): down()\ndown()", "RecursionError"),
        ("while True: print('a' * 1000)", "printed over"),
        ("'a' * 20000", "result is over"),
        ("pair = [0]\nfor _ in range(30): pair = [pair, pair]\npair", "result is over"),
        ("inner = []\nfor _ in range(500): inner = [inner]\ninner", "nested deeper"),
        ("10**9000", "too long"),
        ("import zlib\nzlib.compress(b'a' * 20000000)", "at most 16 MiB"),
        ("def (", "SyntaxError"),
    ],
)
async def test_a_script_that_goes_too_far_gets_an_error(python, monkeypatch, code, said):
    monkeypatch.setattr(limits, "SANDBOX_RESULT_CHARS", 10_000)
    result = await python(code)
    assert result.is_error and said in result.content[-4000:]


@pytest.mark.parametrize("code", ["while True: pass", "import time\ntime.sleep(3600)"])
async def test_a_script_is_ended_at_its_time_limit(python, monkeypatch, code):
    monkeypatch.setattr(limits, "SANDBOX_SECONDS", 0.1)
    assert "ran for over 0.1 seconds" in (await python(code)).content


async def test_a_busy_script_holds_nothing_up_and_ends_with_its_task(app, python):
    session = await app.create_session(scripted(call("python__run", code="while True: pass"), tools=["python"]))
    task = await session.start("Go")
    await until(task, "tool.started")
    assert (await python("6 * 7")).content == "42"
    workers = [child for child in psutil.Process().children() if child.name().startswith("monty")]

    await session.stop()

    assert (await task.result()).status == "stopped"
    assert workers and (await asyncio.to_thread(psutil.wait_procs, workers, 15))[1] == []


async def test_without_its_extra_it_is_not_listed_and_whoever_needs_it_is_told(stopped_site, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    graph = "entry_point: add up\nnodes: [{id: add up, type: code, code: '1'}]"
    site = await stopped_site.start()
    async with Client(site.url, site.owner.token) as client:
        listed = [toolset.name for toolset in await client.tools()]
    async with Retinue() as app:
        result = await (await app.create_session(scripted("Hi", tools=["python"]))).run("Go")
        with pytest.raises(RetinueError, match="code node 'add up' needs the `sandbox` extra"):
            await app.create_session(scripted(pipeline=graph))

    assert ("time" in listed, "python" in listed) == (True, False)
    assert sys.executable not in result.warnings[0] and '".[sandbox]"' in result.warnings[0]


async def test_the_advice_for_its_extra_fits_how_retinue_was_installed(monkeypatch, tmp_path):
    async def advice():
        async with Retinue() as app:
            return (await (await app.create_session(scripted("Hi", tools=["python"]))).run("Go")).warnings[0]

    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert (await advice()).endswith('environment active, run: uv pip install ".[sandbox]"')
    (tmp_path / "uv-receipt.toml").touch()
    assert (await advice()).endswith('run: uv pip install --python "$(uv tool dir)/retinue" ".[sandbox]"')
    (tmp_path / "uv-receipt.toml").rename(tmp_path / "pipx_metadata.json")
    assert (await advice()).endswith('run: pipx runpip retinue install ".[sandbox]"')
    monkeypatch.setenv("RETINUE_LOCAL_LOCK", "local.txt")
    assert (await advice()).endswith("make run EXTRAS=sandbox")
