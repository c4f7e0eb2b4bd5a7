import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from retinue.config.saved_choice import load_choice
from retinue.config.sources.provider_presets import PRESETS
from retinue.testing import ModelError, ScriptedModel, call, serve
from tests.cli.shop import COMMAND, exit_status, on_terminal, retinue, run_as_printed

pytestmark = pytest.mark.process


def test_without_a_terminal_the_choices_are_commands():
    retinue("init", "new")
    os.chdir("new")
    refused = retinue("run", "assistant", "a", "--model", "openai/gpt-5", status=1).stderr
    assert all(f"retinue setup {flags}" in refused for flags in ("--provider ollama", "--local --yes", "--demo"))
    run_as_printed(refused, "--demo")
    done = retinue("run", "assistant", "read my notes")
    assert "Scripted demo" in done.stdout
    assert "There are no notes yet" in done.stdout
    assert "Warning" not in done.stderr


def test_an_agent_that_names_a_missing_provider_says_how_to_use_the_chosen_one():
    Path("copied.agent.md").write_text("---\nmodel: openai/gpt-5\n---\nHi")
    with serve(ScriptedModel("Hello")) as server:
        retinue("setup", "--url", server.url)
        assert "add --model custom/model, or take" in retinue("run", "copied.agent.md", "a", status=1).stderr
        assert retinue("run", "copied.agent.md", "a", "--model", "custom/model").stdout == "Hello\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file size to set")
def test_a_full_disk_leaves_no_half_starter():
    full = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *COMMAND, "init"], capture_output=True, text=True
    )
    assert (full.returncode, full.stderr) == (1, "Error: config.yaml: File too large.\n")
    assert "Kept" not in retinue("init").stdout


def test_the_starter_works_with_the_environments_provider_and_overwrites_nothing():
    Path(".gitignore").write_text("mine")
    retinue("init")
    Path(".env.example").rename(".env")
    with serve(ScriptedModel(call("add_note", text="milk"), "Noted")) as server:
        os.environ["OPENAI_BASE_URL"] = server.url
        assert retinue("run", "assistant", "a", "--allow", "add_note").stdout == "Noted\n"
    assert (Path("notes.txt").read_text(), Path(".gitignore").read_text()) == ("milk\n", "mine")


def test_the_first_run_asks_checks_remembers_and_answers():
    with serve(ScriptedModel("Hello at last")) as server, on_terminal("run", "default", "a") as run:
        for question, text in [
            ("Choose 1-3: ", "7"),
            ("Choose 1-3: ", "1"),
            (f"Choose 1-{len(PRESETS) + 1}: ", str(len(PRESETS) + 1)),
            ("Address: ", server.url),
            ("Enter for none: ", "sk-typed-secret"),
            ("name [1]: ", ""),
        ]:
            run.expect_exact(question)
            assert "sk-typed-secret" not in run.before
            run.sendline(text)
        run.expect_exact("Hello at last")
        assert exit_status(run) == 0
    choice = load_choice()
    assert (choice.name, choice.model, choice.provider.api_key) == ("custom", "model", "sk-typed-secret")


def test_ctrl_c_at_the_question_saves_nothing():
    with on_terminal("chat") as chat:
        chat.expect_exact("Choose 1-3: ")
        chat.sendintr()
        assert exit_status(chat) == 130
    assert load_choice() is None


def test_setup_keeps_the_environments_key_from_another_address():
    os.environ["OPENAI_API_KEY"] = "sk-for-openai-only"
    with serve(ScriptedModel()) as server:
        done = retinue("setup", "--provider", "openai", "--url", server.url)
    assert (load_choice().provider.api_key, load_choice().model) == (None, "model")
    assert "Here it won't be used" in done.stderr


def test_setup_tries_a_model_that_is_not_listed():
    with serve(ScriptedModel(ModelError("Bad key sk-piped-secret", code="auth"), "OK")) as server:
        flags = ["setup", "--url", server.url, "--key-stdin", "my-deployment"]
        refused = retinue(*flags, stdin="sk-piped-secret\r\n", status=1).stderr
        assert ("Bad key ***" in refused, load_choice()) == (True, None)
        retinue(*flags, stdin="sk-right\n")
    assert (load_choice().provider.api_key, load_choice().model) == ("sk-right", "my-deployment")


def test_setup_names_a_refused_connection():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        assert "refused" in retinue("setup", "--provider", "ollama", "--url", url, status=1).stderr
    assert load_choice() is None


@pytest.mark.parametrize(("name", "message"), [("antropic", "Did you mean 'anthropic'?"), ("openai", "needs a key")])
def test_setup_says_what_is_missing(name, message):
    assert message in retinue("setup", "--provider", name, status=1).stderr
