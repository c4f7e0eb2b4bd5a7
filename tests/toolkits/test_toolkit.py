import json
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from retinue import Retinue
from retinue.core.errors import UsageError
from retinue.models.by_hand import BY_HAND
from tests.server.harness import write
from tests.toolkits.support import PREVIEWS, Fake, using

NOTES = '''
from functools import cached_property

from pydantic import SecretStr

from retinue import ToolContext
from retinue.toolkits import BaseUrl, Service, ServiceSettings, Toolkit, diff, reads, writes


class Settings(ServiceSettings):
    base_url: BaseUrl
    phrase: SecretStr


class Notes(Toolkit):
    """Keeps notes."""

    settings: Settings
    credentials = ("phrase",)
    open_to_callers = True

    @cached_property
    def api(self):
        service = Service(self, self.settings.base_url, basic=("me", self.settings.phrase.get_secret_value()))
        service.first_wait = 0
        return service

    async def check(self):
        return f"Reached {await self.api.get('/notes/{}', 'me')}."

    @reads
    async def read(self, name: str, upper: bool = False) -> str:
        return await self.api.get("/notes/{}", name)

    @reads
    async def follow(self, address: str) -> str:
        return await self.api.get(self.api.within(address))

    @writes
    async def save(self, name: str, text: str) -> str:
        await self.api.json("PUT", "/notes/{}", name, json=text)
        return "Saved."

    async def preview_save(self, name: str, text: str) -> str:
        return diff(await self.read(name), text, name)

    @writes
    async def add(self) -> str:
        return (await self.api.json("POST", "/notes"))["name"]

    @writes
    async def attach(self, file: str, context: ToolContext) -> str:
        name, data = await context.attachment(file)
        return await self.api.upload("/files", field="file", name=name, data=data)
'''
exec(NOTES, module := {"__name__": "notes"})
Notes = module["Notes"]
PHRASE = "open-sesame-17"


class FakeNotes(Fake):
    def __init__(self):
        super().__init__()
        self.notes = {"me": "your notes", "a": "one\ntwo"}

    async def handle(self, request, body):
        name = request.path.removeprefix("/base/notes/")
        if request.method == "PUT":
            self.notes[name] = json.loads(body)
        elif request.method == "POST":
            return "Uploaded."
        return self.notes.get(name) or web.Response(status=404, text=f"No {name} for {dict(request.headers)} {PHRASE}")


@pytest.fixture
async def fake():
    async with FakeNotes() as fake:
        fake.settings = {"base_url": f"{fake.url}/base/", "phrase": PHRASE}
        yield fake


@pytest.fixture
async def notes(fake):
    async with using(Notes(**fake.settings)) as hands:
        yield hands


async def test_a_read_runs_unasked_and_a_write_asks_with_its_preview(notes, fake):
    assert await notes.ok("read", name="a", upper=None) == "one\ntwo"
    assert await notes.ok("save", name="a", text="one\n2") == "Saved."
    assert notes.previews == ["--- a\n+++ a\n@@ -1,2 +1,2 @@\n one\n-two\n+2"]
    await notes.ok("save", name="new", text="x")
    assert notes.previews[1].startswith("No preview: Notes answered 404")


async def test_a_read_outlasts_a_limit_an_outage_and_a_lost_connection(notes, fake):
    fake.limit_next()
    fake.interruptions += [web.Response(status=502), Fake.DROP_BEFORE]
    assert await notes.ok("read", name="a") == "one\ntwo"
    assert len(fake.requests) == 4


async def test_a_long_limit_is_reported_and_then_kept_without_a_request(notes, fake):
    fake.limit_next(**{"Retry-After": "3600"})
    assert "3,600 seconds" in await notes.error("read", name="a")
    assert "nothing was sent" in await notes.error("save", name="a", text="x")
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    ("interruption", "is_unknown"),
    [(Fake.DROP_AFTER, True), (Fake.DROP_BEFORE, True), (500, True), (503, True), (524, True), (429, False)],
)
async def test_a_write_is_never_resent(notes, fake, interruption, is_unknown):
    fake.interruptions += [None] * PREVIEWS
    fake.interruptions.append(web.Response(status=interruption) if isinstance(interruption, int) else interruption)
    result = await notes.result("save", name="a", text="x")
    assert (result.is_error, result.outcome_unknown) == (True, is_unknown)
    assert [request.method for request, _ in fake.requests] == ["GET"] * PREVIEWS + ["PUT"]


async def test_a_write_that_fails_on_its_answer_has_an_unknown_outcome_and_one_told_to_wait_has_not(notes, fake):
    fake.interruptions += [*[None] * PREVIEWS, web.Response(status=503, headers={"Retry-After": "0"})]
    assert "Nothing was done" in await notes.error("save", name="a", text="x")
    fake.interruptions.append(web.Response(status=201))
    assert (await notes.result("add")).outcome_unknown


async def test_an_error_has_its_cause_without_the_secret_and_a_page_is_no_answer(notes, fake):
    error = await notes.error("read", name="b")
    assert "Notes answered 404 Not Found. No b for" in error
    assert "Basic ***" in error and PHRASE not in error
    fake.interruptions.append(web.Response(text="<html>Sign in</html>", content_type="text/html"))
    assert "other than JSON" in await notes.error("read", name="a")


async def test_a_models_text_can_not_leave_its_place_in_an_address(notes, fake):
    await notes.error("read", name="../x?y#{}")
    assert fake.requests.pop()[0].raw_path == "/base/notes/..%2Fx%3Fy%23%7B%7D"
    await notes.error("read", name="..")
    for address in ("../other", "%2e%2e/other", "a/..%2f..%2fother", f"{fake.url}/based", "http://localhost/base/a"):
        assert "not an address under" in await notes.error("follow", address=address)
    assert fake.requests == []
    assert await notes.ok("follow", address="/notes/me?x=1") == "your notes"


async def test_an_upload_of_the_session_can_be_attached(notes, fake):
    assert "none" in await notes.error("attach", file="log.txt")
    await notes.attach("log.txt", b"a\r\nlog")
    await notes.ok("attach", file="log.txt")
    assert b'filename="log.txt"' in fake.requests[-1][1] and b"a\r\nlog" in fake.requests[-1][1]


def test_settings_are_checked_and_described():
    with pytest.raises(UsageError, match="phrase: is missing"):
        Notes(base_url="notes.example")
    assert Notes(base_url=" notes.example/a/?b ", phrase="x").settings.base_url == "https://notes.example/a"
    described = Notes.schema()["properties"]
    assert (described["phrase"]["writeOnly"], described["timeout"]["description"]) == (True, "Seconds for one request.")


async def test_a_selection_names_what_is_missing(caplog):
    toolkit = Notes(base_url="notes.example", phrase="x", selected_tools="read, sve, index_data")
    assert [tool.spec.name for tool in await toolkit.tools()] == ["notes__read"]
    assert "'save'?" in caplog.messages[0] and "not supported" in caplog.messages[1]


async def run_by_hand(message, tools):
    async with Retinue() as app:
        session = await app.create_session(model=BY_HAND, tools=tools)
        result = await session.run(message)
        return result.output or str(await session.events())


@pytest.mark.parametrize(
    "shape",
    [
        lambda settings: settings,
        lambda settings: {"phrase": "beaten", "notes_configuration": settings | {"private": True, "timeout": None}},
        lambda settings: {"id": 7, "name": "x", "settings": {"notes_configuration": settings, "embedding_model": "m"}},
    ],
)
async def test_one_file_and_a_config_make_a_toolset(fake, shape, caplog):
    write("tools/my_notes.py", NOTES)
    write("tools/mine.json", json.dumps({"type": "Notes", "toolkit_name": "mine", **shape(fake.settings)}))
    assert await run_by_hand('mine__read {"name": "me"}', ["mine"]) == "your notes"
    assert caplog.messages == []


@pytest.mark.slow
async def test_a_wrong_config_says_where(fake):
    write("tools/my_notes.py", NOTES)
    assert "needs a config" in await run_by_hand("x", ["notes"])
    write("tools/mine.yaml", "type: notes\nphrase: x\nnotes_configuration:\n  base_url: ftp://a")
    assert "mine.yaml, line 4: base_url: must be" in await run_by_hand("x", ["mine"])
    write("tools/mine.yaml", "type: slack")
    assert "'slack' is not supported" in await run_by_hand("x", ["mine"])


async def test_an_installed_package_offers_one_through_an_entry_point(fake, monkeypatch):
    write("site/their_notes.py", NOTES)
    write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1")
    write("site/theirs-1.dist-info/entry_points.txt", "[retinue.toolkits]\nnotes = their_notes:Notes")
    monkeypatch.syspath_prepend(Path("site").absolute())
    write("tools/mine.json", json.dumps({"type": "notes", **fake.settings}))
    assert await run_by_hand('mine__read {"name": "me"}', ["mine"]) == "your notes"


@pytest.mark.process
def test_a_toolkit_that_no_task_uses_is_not_imported():
    for kind in ("jira", "confluence", "github", "forgejo", "testrail", "files"):
        write(f"tools/{kind}.yaml", f"type: {kind}")
    script = (
        "import sys; from retinue import Agent, run_sync\n"
        "print(run_sync(Agent(model='retinue/by-hand', tools=['time']), 'time__get_current_time').status)\n"
        "print(*sorted(name for name in sys.modules if name.startswith('retinue.toolkits.')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "done",
        "retinue.toolkits.registry",
    ]


@pytest.mark.slow
async def test_the_api_describes_checks_and_runs_a_toolkit(site, fake):
    write("tools/my_notes.py", NOTES)
    write("tools/mine.json", json.dumps({"type": "notes", **fake.settings}))
    await site.start()
    ada = await site.user("ada", tools=["mine"], monthly_cap=0)
    [kind] = [kind for kind in await ada.items("/api/toolkits") if kind["type"] == "notes"]
    assert (kind["description"], [tool["name"] for tool in kind["tools"]][:2]) == ("Keeps notes.", ["read", "follow"])
    assert await ada.ok("POST", "/api/tools/mine/check") == {"ok": True, "detail": "Reached your notes."}
    await (await site.user("bob")).refused(403, "POST", "/api/tools/mine/check")
    read = await ada.ok("POST", "/api/tools/run", {"tool": "mine__read", "arguments": {"name": "b"}})
    assert (read["status"], read["error_code"], "404" in read["error"]) == ("failed", "tool", True)
    saving = await ada.ok("POST", "/api/tools/run", {"tool": "mine__save", "arguments": {"name": "a", "text": "x"}})
    session = f"/api/sessions/{saving['session_id']}"
    call = f"{session}/calls/{saving['waiting'][0]['call_id']}"
    await site.start()
    assert (await ada.ok("GET", f"{call}/preview"))["text"].endswith("+x")
    await ada.ok("POST", call, {"approve": True})
    assert ((await ada.result(session, saving["task_id"]))["output"], fake.notes["a"]) == ("Saved.", "x")
    await ada.ok("PUT", "/api/credentials/tool/mine", {"values": {"phrase": "adas-own"}})
    await ada.ok("POST", "/api/tools/mine/check")
    assert fake.requests[-1][0].headers["Authorization"] == "Basic bWU6YWRhcy1vd24="


@pytest.mark.process
async def test_settings_from_the_api_are_guarded_and_their_secrets_sealed(stopped_site, fake):
    write("tools/my_notes.py", NOTES + "\nclass Closed(Toolkit): ...")
    site = await stopped_site.start()
    trial = {"settings": fake.settings}
    agent = {"name": "a", "toolsets": {"n": {"type": "notes", **trial}}}
    assert "allowed_urls" in (await site.owner.ok("POST", "/api/toolkits/notes/check", trial))["detail"]
    await site.owner.refused(403, "POST", "/api/agents", agent)
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [fake.url]})
    assert (await site.owner.ok("POST", "/api/toolkits/notes/check", trial))["ok"]
    for kind, more in (("closed", {}), ("notes", {"ca_bundle": "/etc"}), ("notes", {"PROXY": fake.url})):
        given = {"settings": more and fake.settings | more}
        assert "operator" in await site.owner.refused(422, "POST", f"/api/toolkits/{kind}/check", given)
    saved = (await site.owner.ok("POST", "/api/agents", agent))["definition"]
    assert saved["toolsets"]["n"]["secrets"] == {"phrase": "***"}
    await site.owner.ok("PUT", "/api/agents/a", saved | {"instructions": "New."})
    run = await site.owner.ok("POST", "/api/tools/run", {"agent": "a", "tool": "n__read", "arguments": {"name": "b"}})
    assert "404" in run["error"] and PHRASE.encode() not in site.stored_bytes()
    saved["toolsets"]["n"]["settings"]["base_url"] = f"{fake.url}/elsewhere"
    assert "same address" in await site.owner.refused(422, "PUT", "/api/agents/a", saved)
