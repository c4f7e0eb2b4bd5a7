import json
import os
from pathlib import Path

import pytest

from retinue import Retinue
from retinue.config.loader import load_settings
from tests.support import of_type, scripted

VS_CODE = """\
{
  // Prompted for in the editor
  "inputs": [{"id": "crm-code", "type": "promptString", "password": true}, {"id": "region", "default": "eu"},],
  /* two
     servers */
  "servers": {
    "crm": {"type": "http", "url": "https://crm.example/${input:region}", "headers": {"X-Crm": "${input:crm-code}"}},
    "files": {
      "command": "npx", "args": ["${workspaceFolder}${/}docs", 8080, "a//b,]"], "gallery": true,
      "env": {"NOTES_TOKEN": "${env:NOTES_TOKEN}", "DEBUG": true}, "envFile": "${workspaceFolder}/files.env",
    },
  },
}
"""


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    text = content if isinstance(content, str) else json.dumps({"mcpServers": content})
    Path(name).write_bytes(text.encode())


@pytest.mark.parametrize("text", [VS_CODE, "\ufeff" + VS_CODE.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_file_from_vs_code_works_unchanged(text, caplog):
    os.environ.update(CRM_CODE="typed-in-secret", NOTES_TOKEN="has-$DOLLAR-in-it")
    write(".vscode/mcp.json", text)
    write("files.env", "FILES_KEY=key-from-file\n")

    settings = load_settings()

    crm, files = settings.mcps.values()
    assert (crm.url, crm.headers) == ("https://crm.example/eu", {"X-Crm": "typed-in-secret"})
    assert files.args == [str(Path.cwd() / "docs"), "8080", "a//b,]"]
    assert files.environment() == {"FILES_KEY": "key-from-file", "NOTES_TOKEN": "has-$DOLLAR-in-it", "DEBUG": "true"}
    assert {"typed-in-secret", "has-$DOLLAR-in-it", "key-from-file"} <= set(settings.secrets())
    assert caplog.messages == []


def test_entries_from_other_programs(caplog):
    proxy = {"command": "npx", "args": ["--header", "Authorization:${AUTH_HEADER}"], "env": {"AUTH_HEADER": "x"}}
    cursor = {"url": "https://a.example/mcp?api_key=key-in-query", "auth": {"CLIENT_ID": "id", "scopes": ["read"]}}
    alita = {"type": "streamable-http", "url": "https://b.example", "stateful": True, "selected_tools": ["a"]}
    off = {"command": "${NOT_SET}", "disabled": True, "autoApprove": ["all"]}
    write("mcp.json", {"proxy": proxy, "cursor": cursor, "alita": alita, "off": off})

    settings = load_settings()

    assert settings.mcps["proxy"].args == proxy["args"]
    assert settings.mcps["cursor"].oauth.client_id == "id"
    assert "key-in-query" in settings.secrets()
    assert (settings.mcps["alita"].type, settings.mcps["alita"].selected_tools) == ("streamable_http", ["a"])
    assert (settings.disabled_mcps, caplog.messages) == ({"off": "mcp.json: mcpServers.off: is disabled."}, [])


def test_the_first_file_to_name_a_server_wins():
    files = ["mcp.json", ".mcp.json", ".alita/mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"]
    write("config.yaml", "mcps:\n  s0: {command: config}\n  off: {disabled: true}")
    for place, name in enumerate(files, 1):
        write(name, {f"s{n}": {"command": name} for n in range(place + 1)} | {"off": {"command": "x"}})

    assert [server.command for server in load_settings().mcps.values()] == ["config", *files]
    assert load_settings({}).mcps == {}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "stdio"}, "mcpServers.bad: needs a `command`"),
        ("npx server", "mcpServers.bad: must be a section"),
        ({"command": "x", "args": "-a -b"}, "mcpServers.bad.args: must be a list"),
        ({"url": "crm.example/mcp"}, "mcpServers.bad.url: must be an address that starts with http"),
        ({"url": "https://a.example", "headers": {"X": "a\nb"}}, "the value of X must be one line"),
        ({"url": "https://a.example", "oauth": {"client_secret": "s"}}, "needs its `client_id`"),
        ({"command": "x", "timeout": float("nan")}, "mcpServers.bad.timeout: must be"),
        ({"command": "x", "approval": "alow"}, "Did you mean 'allow'?"),
        ({"command": "x", "envFile": "none.env"}, "none.env: can't be read"),
        ({"command": "${input:the-tool}"}, "the variable THE_TOOL is not set"),
        ({"command": "${config:python}"}, "only an editor can fill in ${config:python}"),
    ],
)
def test_a_broken_entry_costs_only_itself(entry, message, caplog):
    write("mcp.json", {"bad": entry, "good": {"command": "x"}})

    settings = load_settings()

    assert list(settings.mcps) == ["good"]
    assert caplog.messages == [settings.disabled_mcps["bad"]]
    assert caplog.messages[0].startswith("mcp.json: ")
    assert message in caplog.messages[0]


def test_a_broken_entry_in_the_config_costs_only_itself(load):
    settings = load("mcps:\n  a: {type: stdio}\n  b: {command: x, args: -a -b}\n  c: {command: x}\n  d:\n")

    assert list(settings.mcps) == ["c"]
    assert settings.disabled_mcps["a"].startswith("config.yaml, line 2: mcps.a: needs a `command`")
    assert settings.disabled_mcps["b"].startswith("config.yaml, line 3: mcps.b.args: must be a list")
    assert settings.disabled_mcps["d"].startswith("config.yaml, line 5: mcps.d: needs a `command`")


BROKEN_FILES = {
    '{\n"mcpServers": {\n"a": }}': "line 3: is not valid JSON",
    '{"mcpServers": {"a": {"command": "C:\\Users"}}}': "a backslash must be written twice",
    '```json\n{"mcpServers": {}}\n```': "line 1: is a Markdown code fence",
    "{“mcpServers”: {}}": "straight double quotes",
    '{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}': "'a' is in one object twice",
    '{"a": {"command": "x"}}': 'has no "mcpServers" or "servers" key',
    '{"mcpServers": [1]}': "mcpServers: must be an object",
    "[]": "must be an object",
    '{"a":' * 100 + "1" + "}" * 100: "nested deeper than the limit",
    "[" * 100_000: "nested deeper than the limit",
    " " * (2**20 + 1): "larger than the limit",
}


@pytest.mark.parametrize(("text", "message"), BROKEN_FILES.items(), ids=range(len(BROKEN_FILES)))
def test_a_broken_file_costs_only_itself(text, message, caplog):
    write("mcp.json", text)
    write(".mcp.json", {"good": {"command": "x"}})

    assert list(load_settings().mcps) == ["good"]
    [warning] = caplog.messages
    assert warning.startswith("mcp.json")
    assert message in warning


def test_the_servers_of_a_broken_file_are_known_to_be_missing():
    write("mcp.json", VS_CODE.replace('"crm": {', '"ok": {"url": "x"} "crm": { // ours\n'))
    write(".mcp.json", {"ok": {"command": "x"}})

    settings = load_settings()

    assert (list(settings.mcps), list(settings.disabled_mcps)) == (["ok"], ["crm", "files"])
    assert "is not valid JSON" in settings.disabled_mcps["crm"]


async def test_a_task_goes_on_without_the_servers_of_a_broken_file():
    write("mcp.json", '{"mcpServers": {"crm": {"command": "x"}')

    async with Retinue() as app:
        session = await app.create_session(scripted("Done", tools=["crm"]))
        assert (await session.run("Go")).output == "Done"
        [warning] = of_type(await session.events(), "task.warning")

    assert warning.message.startswith("The tools of 'crm' are missing. mcp.json, line")


def test_vs_codes_settings_file_and_the_enabled_key(caplog):
    servers = {"on": {"command": "${input:c}", "enabled": True}, "off": {"command": "x", "enabled": False}}
    inputs = [{"id": "c", "default": "run"}]
    write("mcp.json", json.dumps({"editor.tabSize": 2, "mcp": {"inputs": inputs, "servers": servers}}))

    settings = load_settings()

    assert {name: server.command for name, server in settings.mcps.items()} == {"on": "run"}
    assert (list(settings.disabled_mcps), caplog.messages) == (["off"], [])


LOOK, DROP = {"name": "look", "description": "Looks."}, {"name": "drop", "enabled": False}
URL = "https://crm.example/mcp"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"tools": [LOOK], "icon": "x.png", "_comment": "Ours"}, {}),
        ({"tools": ["Looks up an order"]}, {}),
        ({"tools": {"look": LOOK, "drop": False}}, {"excluded_tools": ["drop"]}),
        ({"tools": [LOOK, DROP], "disabledTools": ["cut"]}, {"excluded_tools": ["drop", "cut"]}),
        ({"tools": ["find", LOOK]}, {"selected_tools": ["find", "look"]}),
        ({"includeTools": ["look"], "excludeTools": ["cut"]}, {"selected_tools": ["look"], "excluded_tools": ["cut"]}),
        ({"command": ["npx", "-y", "crm"], "args": [], "env": []}, {"command": "npx", "args": ["-y", "crm"]}),
        ({"environment": {"DEBUG": True, "PORT": 80}}, {"env": {"DEBUG": "true", "PORT": "80"}}),
        ({"baseUrl": URL}, {"url": URL}),
        ({"enabledTools": ["look"]}, {"selected_tools": ["look"]}),
        ({"timeout": 30000}, {"timeout": 30}),
        ({"timeout": 18000}, {"timeout": 18000}),
        ({"transport": {"type": "sse", "url": URL}}, {"type": "sse", "url": URL}),
        ({"type": "remote", "httpUrl": URL, "auth": "oauth"}, {"url": URL}),
        ({"requestInit": {"headers": {"X-Team": "a"}}}, {"headers": {"X-Team": "a"}}),
        ({"oauth": {"scopes": "read write"}}, {"oauth": {"scopes": ["read", "write"]}}),
    ],
)
def test_an_entry_is_read_as_its_editor_means_it(written, meant, caplog):
    write("mcp.json", {"//": "Shared with the team", "crm": {"command": "crm"} | written})
    assert load_settings().mcps["crm"].model_dump(exclude_defaults=True, exclude={"cwd"}) == {"command": "crm"} | meant
    assert not caplog.text


def test_an_env_file_with_an_impossible_name_costs_only_its_server(tmp_path):
    servers = {"a": {"command": "c", "envFile": "a\0"}, "b": {"command": "c"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"servers": servers}))
    settings = load_settings()
    assert list(settings.mcps) == ["b"]
    assert "can't be a file's name" in settings.disabled_mcps["a"]
