from pathlib import Path

import pytest

from retinue.config.loader import load_settings
from retinue.core.errors import ConfigError, UsageError

EVERY_KEY = """\
server: {host: "", port: 8123, allowed_urls: ["http://10.0.0.5"], allowed_hosts: [box], public_url: "https://r.example"}
providers:
  house:
    api_base: https://house.example/v1
    api_key: house-key-123
    model_ids: [4.10, small]
    query: {api-version: 2024-10-21}
    models: {"4.*": {extra_body: {top_k: 20, think: false}}}
    model_filter:
      endpoint: /models
      conditions:
        - {field: id, contains: 70, excludes: vision}
        - {field: pricing.prompt, equals: 0}
        - {field: pricing.image, equals: "0"}
mcps:
  notes: {type: stdio, command: notes, args: [--port, 8080], env: {DEBUG: true, NOTES_TOKEN: notes-token-1}}
  crm: {type: sse, url: "https://crm.example/mcp", headers: {Authorization: Bearer crm-token-12}}
mcp_timeout: 12
plugins: {agents_dir: my/agents, tools_dir: my/tools, skills_dir: my/skills}
connectors:
  code: {type: forgejo, base_url: "https://code.example/api/v1", token: code-token-1}
transcription: {model: ears, base_url: "https://asr.example", api_key: asr-key-1234}
audio:
  tts: {model: mouth, voice: low, response_format: mp3, speed: 1.5, base_url: "http://t.test", api_key: tts-key-1234}
logging: {target: stdout, level: debug, format: "%(message)s", date_format: "%H"}
history_db_path: talk.db
uploads_dir: up
data_dir: state
file_retention_hours: 2
title_generation: {provider: house, model: small}
workspace: {git_user_name: Bot, git_user_email: bot@r.example}
search: {searxng_url: "https://s.example", max_results: 3, firecrawl_api_key: crawl-key-12}
memory: {embed_provider: house, embed_model: e, vector_size: 8, qdrant_url: "https://q.example", collection: c}
tracing: {endpoint: "https://o.example", batch: false, headers: {X-Api-Key: trace-key-12}}
default_provider: house
default_model: small
approval_timeout: 60
tool_timeout: 2.5
drain_timeout: 0
"""


def test_defaults():
    settings = load_settings()
    assert (settings.providers, settings.default_model) == ({}, None)
    assert (settings.approval_timeout, settings.tool_timeout, settings.drain_timeout) == (86400, 600, 30)
    assert settings.database_path == Path.cwd() / "data" / "retinue.db"
    assert settings.plugins.tools_dir == Path.cwd() / "tools"
    assert settings.server.host == "127.0.0.1"
    assert load_settings(settings) is settings


def test_every_key_is_known_and_typed(load, caplog):
    settings = load(EVERY_KEY)
    assert caplog.messages == []
    house = settings.providers["house"]
    assert house.model_ids == ["4.10", "small"]
    assert house.query == {"api-version": "2024-10-21"}
    assert house.for_model("4.10").extra_body == {"top_k": 20, "think": False}
    assert [(c.contains, c.equals) for c in house.model_filter.conditions] == [("70", None), (None, 0), (None, "0")]
    assert (settings.server.host, settings.server.port) == ("", 8123)
    assert settings.mcps["notes"].args == ["--port", "8080"]
    assert settings.mcps["notes"].env["DEBUG"] == "true"
    assert settings.audio.transcription.model == "ears"
    assert (settings.logging.level, settings.tracing.batch, settings.tool_timeout) == ("DEBUG", False, 2.5)
    assert settings.plugins.agents_dir == Path.cwd() / "my" / "agents"


def test_secrets_are_listed_and_never_in_a_repr(load):
    settings = load(EVERY_KEY + "database_url: postgresql://me:db%40password@db.example/r\n")
    expected = {"house-key-123", "notes-token-1", "crm-token-12", "code-token-1", "asr-key-1234", "tts-key-1234"}
    expected |= {"crawl-key-12", "trace-key-12", "db@password", "db%40password"}
    assert set(settings.secrets()) == expected | {"Bearer crm-token-12"}
    assert [secret for secret in expected if secret in repr(settings)] == []


@pytest.mark.parametrize("value", ["false", "False", "no", "{enabled: false}"])
def test_titles_can_be_turned_off(load, value):
    assert load(f"title_generation: {value}").title_generation.enabled is False


@pytest.mark.parametrize(
    ("config", "path"),
    [
        ({"data_dir": "var"}, "var/retinue.db"),
        ({"data_dir": Path("var"), "history_db_path": "h.db"}, "h.db"),
        ({"history_db_path": "h.db", "database_url": "sqlite:///u.db"}, "u.db"),
    ],
)
def test_database_path_is_fixed_at_load(config, path, monkeypatch):
    here = Path.cwd()
    settings = load_settings(config)
    monkeypatch.chdir("..")
    assert settings.database_path == here / path


def test_temporal_with_sqlite_is_refused_with_the_fix():
    with pytest.raises(ConfigError, match="Set database_url to a postgresql:// URL"):
        _ = load_settings({"temporal": {"address": "t:7233"}}).database_path


def test_a_clusters_addresses_come_from_the_environment_where_the_config_is_silent(monkeypatch):
    monkeypatch.setenv("RETINUE_DATABASE_URL", "postgres://me:secret-word@db:5432/r?sslmode=require")
    monkeypatch.setenv("RETINUE_TEMPORAL_ADDRESS", "t:7233")

    settings = load_settings({})

    assert (settings.database_name, settings.temporal.address) == ("PostgreSQL at db:5432/r", "t:7233")
    assert "secret-word" in settings.secrets()
    assert load_settings({"history_db_path": "h.db"}).postgres_url is None


@pytest.mark.parametrize("text", ["", "\n# nothing\n", "---\n", "providers:\nserver:\nplugins: ~\nmcps: null\n"])
def test_empty_files_and_sections_mean_the_defaults(load, text):
    expected = load_settings()
    assert load(text) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfserver:\r\n  port: 81\r\n",
        b"Server:\n\n  PORT: '81'  # why not\n",
        b"x-base: &base {port: 81}\nserver:\n  <<: *base\n",
        b'{"server": {"port": 81}}',
    ],
)
def test_files_as_people_save_them(load, content, caplog):
    assert load(content).server.port == 81
    assert caplog.messages == []


def test_unknown_keys_warn_with_a_suggestion(load, caplog):
    settings = load("providers:\n  a:\n    api_kye: sk-123456789\n    api_base: http://a.example/v1\ntool_timout: 5\n")
    assert settings.tool_timeout == 600
    assert caplog.messages == [
        "config.yaml, line 3: providers.a.api_kye: unknown key, ignored. Did you mean 'api_key'?",
        "config.yaml, line 5: tool_timout: unknown key, ignored. Did you mean 'tool_timeout'?",
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
WRONG = {
    "server:\n  port: eighty\n": "line 2: server.port: must be a whole number",
    "server:\n  port: 70000\n": "line 2: server.port: must be less than or equal to 65535.",
    "tool_timeout: 10m": "line 1: tool_timeout: must be a number",
    "tool_timeout: nan": "line 1: tool_timeout: must be",
    "providers:\n  a:\n    type: antropic\n": "Did you mean 'anthropic'?",
    "providers: [a]": "line 1: providers: must be a section",
    "providers:\n  a/b: {}": "line 2: providers.a/b: a provider's name can't",
    "providers: {lab: {}}\ndefault_provider: lob": "line 2: default_provider: no provider has this name. Did you mean",
    "connectors:\n  c:\n    type: github\n": "line 2: connectors.c.token: is missing",
    "data_dir: a\n\ndata_dir: b\n": "line 3: data_dir: is already set on line 1",
    "data_dir: a\nData-Dir: b\n": "line 2: Data-Dir: means the same as data_dir",
    "server:\n\tport: 1\n": "line 2: has a tab",
    "server:\n\xa0\xa0port: 1\n": "line 2: has a no-break space",
    "data_dir:\xa0a\nuploads_dir: b": "line 1: has a no-break space",
    "```yaml\ndata_dir: a\n```": "line 1: is a Markdown code fence",
    "data_dir: “a”": "line 1: data_dir: is in curly quotes",
    'data_dir: "C:\\Users"': "line 1: a backslash in double quotes",
    'data_dir: "a\nuploads_dir: b\n': "line 1: a quote is never closed",
    "data_dir: a\n---\ndata_dir: b": "line 2: a second YAML document",
    "data_dir: \x1b": "line 1: holds a control character",
    "data_dir: !!python/object/apply:os.getcwd []": "is a tag",
    "- a\n- b\n": "line 1: expected `key: value` lines",
    "database_url: 'sqlite:///:memory:'": "line 1: database_url: must be sqlite:///PATH",
    "a: &a [*a]": "nested deeper than the limit",
    "a: " + "[" * 600: "nested deeper than the limit",
    "a: " + "[" * 70 + "@": "nested deeper than the limit",  # before the rest is read, which would be slow
    BOMB: "with its aliases written out",
    "#" * (2**20 + 1): "larger than the limit of 1 MiB",
    "data_dir: a".encode("utf-16"): "is UTF-16 or binary. Save it as UTF-8",
    "\ndata_dir: café".encode("cp1252"): "line 2: is not UTF-8",
}


@pytest.mark.parametrize(("content", "message"), WRONG.items(), ids=range(len(WRONG)))
def test_a_wrong_file_gets_one_message(load, content, message):
    with pytest.raises(ConfigError, match=r"^config\.yaml[,:][^\n]*$") as raised:
        load(content)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "entry",
    ["{api_key: *%s}", "{api_key: !%s }", "{api_key:%s}", '{api_key: "%s}', "{api_key: [%s]}", "%s", "{type: %s}"],
)
def test_no_error_shows_a_secret(load, entry, caplog):
    with pytest.raises(ConfigError) as raised:
        load("providers:\n  a: " + entry % "sk-hunter2-hunter2")
    assert "hunter2" not in f"{raised.value} {raised.value.__cause__} {caplog.text}"


def test_a_named_file_must_be_a_file():
    with pytest.raises(ConfigError, match=r"other\.yaml: can't be read: No such file"):
        load_settings("other.yaml")
    with pytest.raises(ConfigError, match="is a folder"):
        load_settings(Path())
    with pytest.raises(UsageError, match="not int"):
        load_settings(3)
