import os
import re
import signal
import socket
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from tests.cli.shop import retinue, retinue_json, started

pytestmark = [pytest.mark.process, pytest.mark.skipif(os.name != "posix", reason="needs signals")]


@contextmanager
def serving():
    """Its `output` is set once it has left, which it must do cleanly."""
    with started("serve", "--port", "0") as process:
        server = SimpleNamespace(url=process.stdout.readline().split()[-1])
        with httpx2.Client(base_url=server.url, verify=False) as server.http:
            assert server.http.get("/health").status_code == 200
            yield server
        process.send_signal(signal.SIGINT)
        server.output, server.log = process.stdout.read(), process.stderr.read()
        assert (process.wait(), "Traceback" in server.log) == (0, False), server.log


def me(server, token):
    return server.http.get("/api/me", headers={"Authorization": f"Bearer {token.strip()}"})


def test_the_first_start_prints_a_link_and_a_token_and_later_ones_neither():
    with serving() as first:
        pass
    assert "No model is set up" in first.log
    link, token = re.search(r"/sign-in\S+", first.output)[0], re.search(r"RETINUE_TOKEN=(\S+)", first.output)[1]
    with serving() as second:
        assert me(second, token).json()["user"]["name"] == "owner"
        assert second.http.get(link, follow_redirects=True).status_code == 200
        second.http.post("/api/sign-in/link", json={"code": link.partition("=")[2]})
        assert second.http.get("/api/me").json()["user"]["name"] == "owner"
    with serving() as third:
        pass
    assert (token in second.output + first.log, third.output) == (False, "")


def test_users_and_tokens_are_managed_beside_a_running_server(shop):
    shop()
    with serving() as server:
        retinue(
            "users", "add", "Ada", "--cap", "$5", "--tools", "time, shop", "--password", stdin="a long password\r\n"
        )
        assert retinue("users", "add", "bob", "--role", "Viewer").stdout.startswith(f"{server.url}/sign-in?")
        user = server.http.post("/api/sign-in", json={"name": "ada", "password": "a long password"}).json()
        assert (user["role"], user["monthly_cap"], user["tools"]) == ("member", 5, ["time", "shop"])
        made = retinue_json("tokens", "create", "ada", "--scope", "read,run")
        assert me(server, made["token"]).json()["scopes"] == ["read", "run"]
        assert made["id"] in (listed := retinue("tokens").stdout) and made["token"] not in listed
        retinue("tokens", "revoke", made["id"])
        retinue("users", "set", "bob", "--disable")
        assert re.search(r"bob +viewer \(disabled\)", retinue("users").stdout)
        assert me(server, made["token"]).status_code == 401
        assert "by: ada, group:sales, the admins" in retinue("agent", "share", "shop", "Ada", "group:sales").stdout
        assert server.http.get("/api/agents/shop").json()["shared_with"] == ["ada", "group:sales"]
        actions = [each["action"] for each in retinue_json("audit", "--actor", "(command line)")["items"]]
        assert actions[:3] == ["share_agent", "change_user", "revoke_token"]
        exported = retinue("audit", "--csv", "--area", "users").stdout
        assert len(exported.splitlines()) == 5 and "a long password" not in exported
        assert re.search(r"ada +sign_in +ada", retinue("audit").stdout)
    assert "no user 'eve'" in retinue("tokens", "create", "eve", status=1).stderr


def test_the_log_goes_where_the_config_says_without_secrets():
    Path("tools").mkdir()
    Path("tools/noisy.py").write_text(
        "import logging, retinue\nlogging.getLogger('noisy').error('key: %s', 'sk-the-lab-key')"
    )
    Path("config.yaml").write_text(
        "providers: {lab: {api_key: sk-the-lab-key, api_base: 'http://127.0.0.1/v1'}}\n"
        "logging: {target: logs/server.log, level: debug, format: '%(asctime)s|%(name)s|%(message)s', date_format: T}"
    )
    os.environ["RETINUE_TOKEN"] = "the-operators-token"
    with serving() as server:
        server.http.get("/api/mcp-servers?code=private", headers={"Authorization": "Bearer the-operators-token"})
    lines = Path("logs/server.log").read_text().splitlines()
    assert {"T|noisy|key: ***", "T|retinue|GET '/api/mcp-servers' 200"} <= set(lines)
    assert "RETINUE_TOKEN" not in server.output


def test_a_taken_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        [line] = retinue("serve", "--port", str(port), status=1).stderr.splitlines()
    assert f"Port {port} is taken" in line


@pytest.mark.parametrize("key", ["data_dir", "history_db_path", "logging: {target"])
def test_a_folder_that_can_not_be_written_is_one_line(key):
    Path("a-file").touch()
    Path("config.yaml").write_text(f"{key}: a-file/inside" + "}" * ("{" in key))
    [line] = retinue("serve", "--port", "0", status=1).stderr.splitlines()
    assert "a-file" in line
