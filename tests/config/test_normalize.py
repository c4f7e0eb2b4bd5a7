"""Files as word processors, web pages and Windows leave them."""

import os
from pathlib import Path

import pytest

from retinue import Retinue
from retinue.config.agents.agent_files import load_agent_file
from retinue.config.loader import load_settings
from retinue.core.errors import ConfigError
from retinue.tools.plugin_modules import load_modules


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


@pytest.mark.parametrize("quoted", ["“a”", "„a“", "”a”", "«a»", "‚a‘"])
def test_curly_quotes_are_named_in_every_format(load, caplog, quoted):
    with pytest.raises(ConfigError, match="line 1: data_dir: is in curly quotes"):
        load(f"data_dir: {quoted}")
    write("a.agent.md", f"---\napproval:\n  {quoted}: deny\n---\nHi")
    with pytest.raises(ConfigError, match="line 3: a key is in curly quotes"):
        load_agent_file("a.agent.md", load(""))
    write(".env", f"A_NAME={quoted}")
    write("mcp.json", f"{{{quoted}: 1}}")
    load_settings()
    assert "A_NAME" not in os.environ
    assert ".env, line 1: skipped. The value is in curly quotes" in caplog.text
    assert "mcp.json, line 1: JSON needs straight double quotes" in caplog.text


@pytest.mark.parametrize("blank", ["\xa0", "\u200b"])
def test_an_invisible_end_of_a_line_is_dropped_or_named(load, caplog, blank):
    write("a.agent.md", f"---{blank}\nmodel: lab/m{blank}\n---{blank}\nHi")
    write(".env", f"A_NAME=b{blank}\n")
    write("mcp.json", f"{{{blank}}}")
    agent = load_agent_file("a.agent.md", load("")).agent
    assert (agent.model, agent.instructions, os.environ["A_NAME"]) == ("lab/m", "Hi", "b")
    assert "mcp.json, line 1: has a no-break space" in caplog.text
    with pytest.raises(ConfigError, match="line 1: has a no-break space"):
        load(f'data_dir: "a"{blank}\nuploads_dir: b')


@pytest.mark.parametrize("line", ['$env:A_NAME="b"', '"A_NAME=b"', "set A_NAME=b"])
def test_a_line_for_a_windows_shell_is_named(caplog, line):
    write(".env", line)
    load_settings()
    assert caplog.messages == [".env, line 1: skipped. Write NAME=value, and close any quote."]


def test_backslashes_that_became_escapes_are_named(load, caplog):
    write(".env", r'A_DIR="C:\data\new"' + "\n" + r"B_DIR=C:\data\new")
    write("mcp.json", r'{"mcpServers": {"a": {"command": "C:\tools\run.exe", "args": ["C:\\temp"]}}}')
    load(r'data_dir: "D:\temp"')
    places = [".env, line 1: the value", "config.yaml, line 1: data_dir:", "mcp.json: mcpServers.a.command:"]
    assert [message.partition(" looks like a Windows path")[0] for message in caplog.messages] == places


@pytest.mark.skipif(os.name == "nt", reason="Its variables have no letter case.")
def test_a_variable_in_other_letter_case_is_pointed_out(load, caplog):
    write(".env", "lab_dir=a")
    load("data_dir: ${LAB_DIR}")
    assert "LAB_DIR is not set (letter case matters: there is lab_dir)" in caplog.text


@pytest.mark.parametrize(
    ("saved", "right"),
    [
        ("config.yaml.txt", "config.yaml"),
        ("Config.YAML", "config.yaml"),
        (".env.txt", ".env"),
        (".alita/mcp.json.txt", "mcp.json"),
        ("agents/a.agent.md.txt", "a.agent.md"),
        (".alita/tools/code.JSON.TXT", "code.JSON"),
        ("skills/plan/SKILL.md.txt", "SKILL.md"),
        ("skills/plan.md", "plan/SKILL.md"),
    ],
)
def test_a_misnamed_file_is_pointed_out(caplog, saved, right):
    write(saved)
    is_found = (Path(saved).parent / right).exists()  # where letter case doesn't count
    load_settings()
    warning = f"{Path(saved)}: is not read under this name. Rename it to {right}."
    assert caplog.messages == ([] if is_found else [warning])


def test_other_files_are_passed_over_in_silence(caplog):
    for name in ("tools.txt", "tools/notes.txt", "skills/README.md", "skills/a/skill.md", ".env", ".env.txt"):
        write(name)
    load_settings()
    assert caplog.messages == []


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_plugin_in_another_encoding_is_named(encoding):
    Path("plugin.py").write_text('name = "café"', encoding)
    [(_, error)] = load_modules(Path())
    assert str(error).endswith("is not UTF-8. Save the file as UTF-8.")


async def test_a_connector_that_is_named_as_a_tool_says_how_to_get_tools():
    async with Retinue({"connectors": {"forge": {"type": "forgejo", "token": "t"}}}) as app:
        with pytest.raises(ConfigError, match=r"forge is a connector.*`type: forgejo` in .*forge\.yaml"):
            await app.tools("forge")
