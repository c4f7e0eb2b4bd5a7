import subprocess
import sys
from pathlib import Path

import pytest

from retinue import Retinue, run_sync
from tests.support import said, scripted


def test_a_script_runs_and_continues_a_session():
    agent = scripted("Hello", "Again")

    first = run_sync(agent, "One")
    second = run_sync(agent, "Two", session_id=first.session_id)

    assert (first.output, second.output) == ("Hello", "Again")
    assert [text for _, text in said(agent.model.requests[1])] == ["One", "Hello", "Two"]


async def test_it_works_where_an_event_loop_is_already_running():
    assert run_sync(scripted("Hello"), "Hi").output == "Hello"


@pytest.mark.process
def test_importing_the_package_loads_nothing_else():
    code = "import retinue, sys; print([m for m in sys.modules if m.startswith(('retinue.', 'pydantic', 'asyncio'))])"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("folder", ["agents", "tools"])
@pytest.mark.parametrize(
    "line",
    ['run_sync(payer, "Pay")', 'with BlockingRetinue() as app: app.create_session(payer).run("Pay")'],
)
async def test_a_file_starts_no_task_as_it_is_loaded(folder, line, caplog):
    Path(folder).mkdir()
    Path(folder, "payer.py").write_text(
        "from retinue import Agent, BlockingRetinue, run_sync\n"
        "from retinue.testing import ScriptedModel, call\n"
        "def pay() -> None: open('paid', 'w').close()\n"
        "payer = Agent('payer', model=ScriptedModel(call('pay'), 'Done'), tools=[pay])\n"
        f"{line}\n"
    )
    async with Retinue() as app:
        await app.catalog.agents()
        await app.catalog.toolsets()
        assert (await (await app.create_session(scripted("Hello"))).run("Hi")).output == "Hello"

    assert not Path("paid").exists()
    assert "payer.py, line 5: This line would start a task each time the file is loaded" in caplog.text
