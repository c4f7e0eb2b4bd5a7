"""The operator's files: eval cases, triggers, agents, skills, the config and mcp.json. The first line says which."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from retinue.automations.triggers.times import schedule_of, times_after
from retinue.config.agents.agent_files import load_agent_file
from retinue.config.agents.skill_files import read_skill
from retinue.config.loader import load_settings
from retinue.config.parsing.document import read_text
from retinue.config.parsing.formats import read_json_or_yaml
from retinue.config.parsing.validation import validate
from retinue.config.sections.triggers import TriggerSettings
from retinue.config.sources.mcp import add_mcp_files
from retinue.core.errors import ConfigError
from retinue.evals.files import cases_in
from tests.fuzz.inputs import text_of

SEEDS = [
    """cases.yaml
agent: a
cases:
- name: n
  date: 2030-01-31
  message: [{type: text, text: hi}]
  history: [{role: user, content: x}]
  tools: [{name: t, arguments: {a: 1}, result: [1.5]}]
  expect: {contains: a, matches: "a{2}(b)", calls: [t], output_schema: {type: object, pattern: a}}
""",
    'trigger.yaml\nschedule: "*/5 1-3 L * MON-FRI"\ntimezone: Europe/Oslo\n',
    'trigger.yaml\nschedule: "30 2 * 3,10 0#5"\n',
    "trigger.yaml\nevery: 1h30m\nbudget: {dollars: 1}\n",
    'trigger.yaml\nat: "2030-01-31 4:30+01:00"\n',
    'trigger.yaml\nwebhook: w\nsecret: s\nfilter: a == 1\nmessage: {a: "{{ b }}"}\n',
    """a.agent.md
---
name: a
model: ${M:-p/m}
tools: a, b
temperature: 0.5
budget: {tokens: 5}
approval: {"sh(git *)": allow}
output_type: {type: object, properties: {a: {minimum: 1}}}
on_call: true
---
Hi $HOME {{x}}
""",
    "a.agent.md\n---\nentry_point: a\nstate: {n: {type: int, value: 1}}\nnodes: [{id: a, type: end}]\n---\n",
    "SKILL.md\n---\nname: s\ndescription: Use: this\nrequired_tool_servers: [a]\n---\nBody\n",
    """config.yaml
default_model: p/m
data_dir: data
providers:
  p: {type: openai, api_base: "http://localhost:1/v1", api_key: k, headers: {a: b}, models: {m: {context_window: 9000}}}
mcps:
  s: {command: c, args: [a], env: {A: "${B:-b}"}}
""",
    """mcp.json
{"inputs": [{"id": "k", "default": "v", "password": true}], // a comment
 "servers": {"a": {"command": "c", "args": ["${input:k}", "${userHome}"], "env": {"A": true}, "timeout": 6000,},
  "b": {"type": "http", "url": "http://localhost:1/mcp", "headers": {"A": "b"}, "disabledTools": ["t"]}}}
""",
]
WORDS = [
    *("${A}", "${env:A}", "<<: ", "&a ", "*a", "!!str ", "---\n", "? ", "|\n", "~", "~x", "@daily", "LW", "5L", "/0"),
    *("variables", "pipeline", "toolkit_configs", "mcps", "skills", "triggers"),
    *("state", "passages", "repeat", "$ref", "$schema", "cwd", "disabled"),
    *("database_url", "temporal", "connectors", "plugins", "http://[", "2999-12-31", "(?", "\\U00110000", "/*"),
]
_NOW = datetime(2030, 3, 30, 23, 59, tzinfo=UTC)  # the clocks change on the next day


def trigger(file):
    settings = validate(TriggerSettings, read_json_or_yaml(file))
    times = list(islice(times_after(settings, _NOW), 3))
    assert [_NOW, *times] == sorted({_NOW, *times})
    return schedule_of(settings, times[0] if times else None)


def mcp_servers(_):
    add_mcp_files(settings := load_settings({}))  # a fault costs only its entry, so this never raises
    return settings.mcps


_READERS = {
    "cases.yaml": cases_in,
    "trigger.yaml": trigger,
    "a.agent.md": lambda file: load_agent_file(file, load_settings({})),
    "SKILL.md": lambda file: read_skill(read_text(file), file.name),
    "config.yaml": load_settings,
    "mcp.json": mcp_servers,
}


def check(data):
    name, _, content = data.partition(b"\n")
    if (read := _READERS.get(text_of(name))) is None:
        return None
    (file := Path(text_of(name))).write_bytes(content)
    try:
        return read(file)
    except ConfigError as error:
        assert read is not mcp_servers
        str(error).encode()
        return None
    finally:
        file.unlink()
