"""The audit log, and replacing a forgotten password."""

import asyncio
import csv
import io
import signal
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from retinue import Client
from retinue.core.errors import Conflict, StorageError
from retinue.core.pagination import every_item
from retinue.service.auth.audit import COMMAND_LINE
from retinue.testing import call
from tests.server.harness import Person
from tests.server.process import TOKEN, ServerProcess

PRIVATE = "never-in-the-log"


@pytest.mark.slow
@pytest.mark.backends("sqlite", "postgres")
async def test_it_tells_who_did_what_and_holds_no_message_or_secret(site):
    owner, began = site.owner, datetime.now(UTC)
    await owner.ok("POST", "/api/users", {"name": "ada", "password": PRIVATE, "tools": ["time"]})
    await site.nobody.refused(401, "POST", "/api/sign-in", {"name": PRIVATE, "password": "wrong"})
    await site.nobody.refused(401, "POST", "/api/sign-in", {"name": "Ada", "password": f"not {PRIVATE}"})
    ada = await site.client(None)
    await ada.ok("POST", "/api/sign-in", {"name": "ada", "password": PRIVATE})
    token = await ada.ok("POST", "/api/tokens", {"name": "=HYPERLINK(1)", "scopes": ["read"]})
    await ada.ok("PUT", "/api/credentials/provider/lab", {"values": {"api_key": PRIVATE}})
    await ada.refused(403, "PATCH", "/api/users/ada", {"role": "admin"})
    provider = {"api_base": site.provider.url, "api_key": PRIVATE}
    await owner.ok("PATCH", "/api/settings", {"providers": {"second": provider}})
    agent = {"name": "shop", "instructions": PRIVATE, "client_tools": [{"name": "pay", "approval": True}]}
    await owner.ok("POST", "/api/agents", agent | {"approvers": ["owner"], "approval": {f"sh({PRIVATE} *)": "deny"}})
    await owner.ok("PUT", "/api/agents/shop/sharing", {"shared_with": ["ada"]})
    site.play(call("pay", note=PRIVATE), "Done")
    [waiting] = (await ada.run(session := await ada.session("shop", title=PRIVATE), PRIVATE))["waiting"]
    await owner.ok("POST", f"{session}/calls/{waiting['call_id']}", {"approve": False, "reason": PRIVATE})
    await ada.result(session, waiting["task_id"])
    branch = await ada.ok("POST", f"{session}/branch", {})  # which copies the decision, and doesn't make it again
    await ada.ok("DELETE", session)
    await ada.ok("DELETE", f"/api/sessions/{branch['id']}")
    await ada.ok("POST", "/api/sign-out")

    async with Client(site.url, owner.token) as client:
        entries = (await client.audit.entries()).items[::-1]
        assert [(each.actor, each.area, each.action, each.target, each.outcome) for each in entries] == [
            ("owner", "users", "create_user", "ada", "done"),
            ("", "sign-in", "sign_in", "", "refused"),
            ("", "sign-in", "sign_in", "ada", "refused"),
            ("ada", "sign-in", "sign_in", "ada", "done"),
            ("ada", "tokens", "create_token", "=HYPERLINK(1)", "done"),
            ("ada", "credentials", "store_credentials", "provider lab", "done"),
            ("ada", "users", "change_user", "ada", "refused"),
            ("owner", "settings", "change_settings", "", "done"),
            ("owner", "agents", "create_agent", "shop", "done"),
            ("owner", "agents", "share_agent", "shop", "done"),
            ("owner", "calls", "deny_call", "pay", "done"),
            ("ada", "sign-in", "sign_out", "", "done"),
        ]
        assert entries[0].details == {"tools": ["time"], "fields": ["password"]} and entries[0].via.startswith("tok_")
        assert entries[4].details["id"] == token["id"] and entries[4].address == "127.0.0.1"
        assert entries[7].details["providers"] == ["second"]
        assert entries[10].details == {
            "user": "ada",
            "session_id": waiting["session_id"],
            "call_id": waiting["call_id"],
        }

        async def found(**only):
            return [entries.index(each) for each in (await client.audit.entries(**only)).items]

        assert await found(actor="Ada", outcome="refused") == [6]
        assert await found(area="agents") == [9, 8]
        assert await found(search="DENY CALL") == await found(search=waiting["call_id"]) == [10]
        assert await found(search="%") == await found(until=began) == []
        assert await found(since=entries[-1].time - timedelta(microseconds=1)) == [11]
        paged = every_item(lambda limit, cursor: client.audit.entries(limit=5, cursor=cursor))
        assert [each async for each in paged] == entries[::-1]
    await owner.refused(422, "GET", "/api/audit", params={"cursor": "nan x"})

    text = (await owner.get("/api/audit/export")).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert (len(rows), rows[0]["action"], rows[-5]["target"]) == (13, "export_audit", "'=HYPERLINK(1)")
    assert PRIVATE not in text and token["token"] not in text


@pytest.mark.slow
async def test_a_change_that_a_crash_cuts_off_has_an_entry(stopped_site):
    async with ServerProcess.open() as server:
        await server.start()
        server.bank.is_open.clear()
        async with Person(base_url=server.url, headers={"Authorization": f"Bearer {TOKEN}"}, verify=False) as owner:
            paying = asyncio.create_task(owner.post("/api/tools/run", json={"tool": "pay"}))
            await server.bank.was_reached.wait()
            await server.end(signal.SIGKILL)
            await asyncio.gather(paying, return_exceptions=True)
    site = await stopped_site.start()
    [entry] = await site.owner.items("/api/audit")
    assert [entry[key] for key in ("actor", "action", "target", "outcome")] == ["owner", "run_tool", "pay", "unknown"]


@pytest.mark.backends("sqlite", "postgres")
async def test_an_entry_is_stored_before_its_change_and_stays_unless_that_was_turned_down(site, monkeypatch):
    async def outcomes():
        return [(each["target"], each["outcome"]) for each in await site.owner.items("/api/audit")][::-1]

    await site.user("ada")
    update, seen = site.services.users.update, []

    async def lose_the_answer(*arguments, **fields):
        seen.extend(await outcomes())
        await update(*arguments, **fields)
        raise StorageError("The commit's answer was lost.")

    await site.owner.refused(409, "POST", "/api/users", {"name": "ada"})
    monkeypatch.setattr(site.services.users, "update", lose_the_answer)
    await site.owner.refused(503, "PATCH", "/api/users/ada", {"role": "admin"})
    [entry] = await site.owner.items("/api/audit", outcome="unknown")
    assert (seen, entry["details"]) == ([("ada", "unknown")], {"role": "admin"})

    for error in (StorageError("Lost."), Conflict("Taken."), None):
        with suppress(StorageError, Conflict):
            async with site.services.audit.recording(COMMAND_LINE, "users", "change_user", type(error).__name__):
                if error:
                    raise error
    assert await outcomes() == [("ada", "unknown"), ("StorageError", "unknown"), ("NoneType", "done")]


@pytest.mark.slow
async def test_a_link_replaces_a_forgotten_password(site):
    await site.owner.ok("POST", "/api/users", {"name": "ada", "password": "the forgotten one"})
    earlier, ada = await site.client(None), await site.client(None)
    await earlier.ok("POST", "/api/sign-in", {"name": "ada", "password": "the forgotten one"})
    code = (await site.owner.ok("POST", "/api/users/ada/link"))["url"].partition("=")[2]
    await ada.refused(422, "POST", "/api/sign-in/link", {"code": code, "password": "short"})
    await ada.ok("POST", "/api/sign-in/link", {"code": code, "password": "one to remember"})
    await ada.ok("GET", "/api/me")
    await earlier.refused(401, "GET", "/api/me")
    await earlier.refused(401, "POST", "/api/sign-in/link", {"code": code, "password": "a second use of it"})
    await earlier.refused(401, "POST", "/api/sign-in", {"name": "ada", "password": "the forgotten one"})
    await earlier.ok("POST", "/api/sign-in", {"name": "ada", "password": "one to remember"})
    assert [each["actor"] for each in await site.owner.items("/api/audit", q="reset_password")] == ["ada"]


async def test_an_entry_names_the_price_that_was_set_or_removed(site):
    await site.owner.ok("PUT", "/api/prices", {"model": "lab/*", "input": 1, "output": 2})
    await site.owner.ok("DELETE", "/api/prices?model=lab/*")
    found = [(each["action"], each["target"]) for each in await site.owner.items("/api/audit")]
    assert found == [("delete_price", "lab/*"), ("set_price", "lab/*")]
