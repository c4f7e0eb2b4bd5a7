"""`retinue knowledge`, here and through a server, and an answer's sources in the terminal."""

import asyncio
import re
from pathlib import Path

import pytest

from retinue.testing import call
from tests.cli.shop import retinue, retinue_json
from tests.server.harness import write

pytestmark = pytest.mark.process


def test_a_folder_becomes_a_base_that_an_agent_cites(shop):
    shop(
        call("handbook__search", query="leave"),
        lambda request: "Ten days " + re.search(r"\[src:\w+\]", request.messages[-1].results[0].content)[0],
    )
    write("rules/leave.md", "# Leave\n\nTen days. \x1b[31m")
    write("rules/empty.txt", "")
    write("more/cars.txt", "Cars go in the basement.")
    write("agents/support.agent.md", "---\ntools: [handbook]\n---\nHelp.")

    created = retinue("knowledge", "create", "handbook", "rules").stdout
    assert ("1 document," in created, "rules/empty.txt: It can't be read: it is empty." in created) == (True, True)
    Path("tools/handbook.yaml").write_text("# Ours\n" + Path("tools/handbook.yaml").read_text())
    assert "2 documents" in retinue("knowledge", "add", "handbook", "more").stdout
    assert Path("tools/handbook.yaml").read_text().startswith("# Ours")
    assert "\x1b" not in retinue("knowledge", "search", "handbook", "ten", "days").stdout
    assert "leave.md, Leave (rules/leave.md)" in retinue("run", "support", "How long?").stderr

    Path("more/cars.txt").unlink()
    assert "--prune" in retinue("knowledge", "sync", status=1).stdout
    retinue("knowledge", "delete", "handbook", "--yes")
    assert retinue_json("knowledge")["items"] == []


async def test_a_folder_is_uploaded_to_a_server(site, monkeypatch):
    monkeypatch.setenv("RETINUE_TOKEN", (await site.user("ada")).token)
    write("rules/hr/leave.md", "Ten days.")
    write("rules/.env", "KEY=ten")
    await asyncio.to_thread(retinue, "knowledge", "create", "notes", "rules", "--url", site.url)
    hits = await asyncio.to_thread(retinue_json, "knowledge", "search", "notes", "ten", "--url", site.url)

    assert [hit["source"] for hit in hits["items"]] == ["rules/hr/leave.md"]


def test_a_base_whose_file_is_broken_does_not_stop_the_sync_of_the_others(shop):
    write("rules/leave.md", "Ten days.")
    write("tools/broken.yaml", "type: knowledge\nsync_every: sometimes")
    write("tools/handbook.yaml", "type: knowledge\nsources: [rules]")
    said = retinue("knowledge", "sync", status=1).stdout

    assert ("sync_every: must be" in said, "handbook: 1 document," in said) == (True, True)


async def test_an_admins_sync_of_all_passes_over_a_members_private_base(site, monkeypatch):
    await (await site.user("ada")).ok("POST", "/api/knowledge", {"name": "adas"})
    await site.owner.ok("POST", "/api/knowledge", {"name": "notes"})
    monkeypatch.setenv("RETINUE_TOKEN", site.owner.token)
    synced = await asyncio.to_thread(retinue_json, "knowledge", "sync", "--url", site.url)

    assert [each["name"] for each in synced["items"]] == ["notes"]
