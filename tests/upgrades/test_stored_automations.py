"""Workflows, triggers and knowledge that an earlier schema stored open whole, and carry on.

`RETINUE_TEST_UPDATE=1 pytest tests/upgrades/test_stored_automations.py` adds this schema's, if there is none.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from retinue import Client
from retinue.core.agent import LONGEST_WAIT
from retinue.store.schema import REVISION
from retinue.testing import call
from tests.automations.support import runs
from tests.server.harness import write
from tests.upgrades.stored_data import STORED, holds, keep

FOLDERS = {path.name for path in STORED.glob("schema-*")}
if os.environ.get("RETINUE_TEST_UPDATE"):
    FOLDERS.add(f"schema-{REVISION}")
RETURNS = f"""
from pathlib import Path

from retinue import Flow, workflow


def note(text: str) -> int:
    with Path("ledger").open("a") as ledger:
        print(text, file=ledger)
    return 500


@workflow(tools=[note], approval_timeout={LONGEST_WAIT})
async def returns(flow: Flow, message: str) -> str:
    cents = await flow.call(note, text="before")
    who = await flow.ask("Who takes it?", str)
    parcel = await flow.wait("parcel", str, timeout={LONGEST_WAIT})
    await flow.call(note, text="after")
    return f"{{message}} {{cents}} {{who}} {{parcel}}"
"""


def cite(request):
    return "25 days " + re.search(r"\[src:\w{8}\]", request.messages[-1].results[0].content)[0]


async def write_this_schema(site, client, folder):
    base = await client.create_knowledge("handbook")
    await base.upload("# Leave\n\nEveryone has 25 days of leave.\n\n# Reisen\n\nZüge zahlen wir.".encode(), "rules.md")
    await base.sync()
    await site.owner.ok("POST", "/api/agents", {"name": "support", "tools": ["handbook"]})
    site.play(call("handbook__search", query="leave"), cite, "Triaged")
    chat = await client.create_session("support")
    await chat.task((await chat.run("How much leave?")).task_id).rate("good", "Right")
    await client.memory.add("Prefers trains")
    await client.triggers.create("support", {"at": "2099-01-31 14:30", "timezone": "Europe/Oslo", "message": "Later"})
    hook = await client.triggers.create("support", {"webhook": "issues", "message": "Triage {{ body.id }}"})
    await client.triggers.run_now(hook.id, {"id": 7})
    await runs(site.owner, f"/api/triggers/{hook.id}", "done")
    asking, waiting = [await client.create_session("returns", title=title) for title in ("asking", "waiting")]
    await asking.run("A17")
    await waiting.run("B42", on_question=lambda _: "Bo")
    paths = [f"/api/sessions/{each.id}/{part}" for each in (chat, asking, waiting) for part in ("events", "history")]
    paths += ["/api/triggers", f"/api/triggers/{hook.id}/runs", "/api/knowledge/handbook/documents", "/api/memory"]
    paths += ["/api/audit?area=agents"]
    answers = {path: await site.owner.ok("GET", path) for path in paths}
    await site.stop()
    keep(folder)
    (folder / "answers.json").write_text(json.dumps(answers).replace(site.url, "{server}") + "\n")


@pytest.mark.process
@pytest.mark.parametrize("name", sorted(FOLDERS))
async def test_what_a_schema_stored_opens_whole_and_carries_on(stopped_site, name):
    write("agents/returns.py", RETURNS)
    if is_stored := (STORED / name).exists():
        shutil.copytree(STORED / name, ".", dirs_exist_ok=True)
    site = await stopped_site.start()
    async with Client(site.url, site.owner.token) as client:
        if not is_stored:
            await write_this_schema(site, client, STORED / name)
            return
        for path, then in json.loads(Path("answers.json").read_text().replace("{server}", site.url)).items():
            assert then["items"], path
            assert holds(now := await site.owner.ok("GET", path), then), (path, now, then)

        ids = {each.title: each.id for each in (await client.sessions()).items}
        asking, waiting = [await client.session(ids[title]) for title in ("asking", "waiting")]
        for session in (asking, waiting):
            await session.signal("parcel", "arrived")
        assert (await asking.resume(on_question=lambda _: "Al")).output == "A17 500 Al arrived"
        assert (await waiting.resume()).output == "B42 500 Bo arrived"
        assert Path("ledger").read_text().split() == ["after", "after"]

        model = site.play("Triaged")
        [hook] = [each for each in await client.triggers.all() if each.last_run]
        await client.triggers.run_now(hook.id, {"id": 8})
        await runs(site.owner, f"/api/triggers/{hook.id}", "done", "done")
        assert "Triage 8" in model.requests[0].messages[-1].content

        assert "Züge zahlen wir." in (await client.knowledge("handbook").search("Züge"))[0].text
