"""Each numbered folder in stored/ was written by the version that it is named after, and must open whole for ever.

`RETINUE_TEST_UPDATE=1 pytest tests/upgrades/test_stored_earlier.py` adds this version's, if there is none.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from retinue import __version__
from retinue.core.agent import LONGEST_WAIT
from retinue.testing import call, reply
from tests.upgrades.stored_data import STORED, holds, keep

PASSWORD = "adas password"


async def write_this_version(site, folder):
    await site.start()
    ada = await site.user("ada", tools=["time"], password=PASSWORD, monthly_cap=5)
    await ada.ok("PUT", "/api/credentials/provider/lab", {"values": {"api_key": "adas-own-key"}})
    await site.owner.ok("POST", "/api/agents", {"name": "clock", "instructions": "One."})
    asking = {"tools": ["time"], "approval": {"time__convert_time": "ask"}, "approval_timeout": LONGEST_WAIT}
    await site.owner.ok("PUT", "/api/agents/clock", {"instructions": "Two.", **asking})
    file = await site.owner.ok("POST", "/api/files", files={"file": ("notes.txt", "Grüße".encode())})
    convert = call("time__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    site.play(reply(reasoning="Look it up.", calls=[call("time__get_current_time", timezone="UTC")]), "Noon", convert)
    session = await site.owner.session("clock", title="Times")
    await site.owner.run(session, [{"type": "text", "text": "When?"}, {"type": "file", "id": file["id"]}])
    await site.owner.run(session, "And in Tokyo?")
    await site.owner.ok("PUT", f"{session}/shares", {"users": ["ada"]})
    await site.owner.ok("POST", "/api/dispatch/alerts", {"summary": "Disk full"})
    await site.owner.ok("POST", "/api/dispatch/incidents", {"title": "Down"})
    await site.owner.ok("POST", "/api/dispatch/knowledge", {"kind": "fact", "title": "Disks", "body_markdown": "Fill."})
    paths = [f"{session}/{part}" for part in ("events", "calls", "settings", "shares")]
    paths += ["/api/users/ada", "/api/agents/clock/versions", f"/api/files/{file['id']}", "/api/usage"]
    paths += ["/api/sessions?q=tokyo", "/api/dispatch/alerts", "/api/dispatch/knowledge?search=disks"]
    answers = {path: await site.owner.ok("GET", path) for path in paths}
    await site.stop()
    keep(folder)
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


@pytest.mark.process
@pytest.mark.parametrize("version", sorted({__version__, *(folder.name for folder in STORED.glob("[0-9]*"))}))
async def test_what_a_version_stored_opens_whole_and_carries_on(stopped_site, version):
    if os.environ.get("RETINUE_TEST_UPDATE") and not (STORED / version).exists():
        await write_this_version(stopped_site, STORED / version)
        return
    shutil.copytree(STORED / version, ".", dirs_exist_ok=True)
    site = await stopped_site.start()
    answers = json.loads(Path("answers.json").read_text())
    for path, then in answers.items():
        assert holds(now := await site.owner.ok("GET", path), then), (path, now, then)
    assert (await site.owner.ok("GET", "/api/agents/clock/sharing"))["shared_with"] == ["*"]
    [used] = await site.owner.items("/api/usage")  # of a model that had no price
    assert used["unpriced_tokens"] == used["usage"]["input_tokens"] + used["usage"]["output_tokens"] > 0
    file = next(path for path in answers if path.startswith("/api/files/"))
    assert (await site.owner.get(f"{file}/content")).content.decode() == "Grüße"
    assert (await site.owner.ok("GET", "/api/dispatch/incidents/1"))["incident"]["title"] == "Down"
    await site.nobody.ok("POST", "/api/sign-in", {"name": "ada", "password": PASSWORD})
    assert [each["keys"] for each in await site.nobody.items("/api/credentials")] == [["api_key"]]

    site.play("Nine in the evening")
    [pending] = await site.owner.items("/api/approvals")
    session = f"/api/sessions/{pending['session_id']}"
    await site.owner.ok("POST", f"{session}/calls/{pending['call']['call_id']}", {"approve": True})
    assert (await site.owner.result(session, pending["call"]["task_id"]))["output"] == "Nine in the evening"
