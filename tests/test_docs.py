"""The samples in the README and the docs work, their links lead somewhere, and the reference is current."""

import ast
import asyncio
import inspect
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import AsyncExitStack
from itertools import takewhile
from pathlib import Path

import pytest
from typer.main import get_command

from retinue import Retinue, run_sync
from retinue.cli.arguments.root import cli
from retinue.config.loader import load_settings
from retinue.core.events import EVENT_TYPES
from retinue.core.json_text import to_text
from retinue.evals.files import load_cases
from retinue.server import serving
from retinue.testing import ScriptedModel, call, serve
from tests.support import results

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
READMES = sorted(ROOT.glob("examples/*/README.md"))
GENERATOR = runpy.run_path(ROOT / "docs/generate.py")
COMMANDS = get_command(cli)
OTHER_PROGRAMS_FILES = ("receivers:", "mcp_servers:")  # Alertmanager's and Hermes's
USUAL_ADDRESS = "http://127.0.0.1:8000"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def sample_of(schema):
    if "properties" in schema:
        return {name: sample_of(schema["properties"][name]) for name in schema.get("required", [])}
    return {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}.get(schema.get("type"), "UTC")


def obliging(request):
    """Calls its first tool once for each message, and answers in the shape asked for."""
    if request.tools and request.messages[-1].role == "user" and request.messages[-1].content != "Thanks":
        return call(request.tools[0].name, **sample_of(request.tools[0].parameters))
    if schema := re.search(r"JSON Schema:\n(.*)", request.system):
        return to_text(sample_of(json.loads(schema[1])))
    return "Here you are."


@pytest.fixture
def provider(monkeypatch):
    with serve(ScriptedModel(respond=obliging)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def run_samples(page, samples):
    names = {"__name__": "sample" if page.name == "alga-sdk.md" else "__main__"}  # its main would wait for alerts
    for block in samples:
        outcome = eval(compile(block, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
async def test_python_samples_run(page, provider, monkeypatch):
    samples = blocks(page, "python")
    async with AsyncExitStack() as stack:
        if any(USUAL_ADDRESS in block for block in samples):
            monkeypatch.setenv("RETINUE_TOKEN", "the-token-that-the-samples-use")
            server = await stack.enter_async_context(serving({"title_generation": False}, port=0))
            samples = [block.replace(USUAL_ADDRESS, server.url) for block in samples]
        await asyncio.to_thread(run_samples, page, samples)

    async with Retinue({}) as app:
        assert {info.status for info in (await app.sessions()).items} <= {"done"}


def test_the_readmes_agent_file_answers_through_its_tool(provider):
    Path("agents").mkdir()
    Path("agents/clock.agent.md").write_text(blocks(ROOT / "README.md", "markdown")[0])

    assert run_sync("clock", "What time is it in Tokyo?").output == "Here you are."
    assert "UTC" in provider.bodies[1]["messages"][-1]["content"]


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    counts = Counter(map(GENERATOR["anchor"], re.findall(r"^#+ (.*)", prose, re.MULTILINE)))
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def test_links_lead_somewhere_and_to_every_page():
    broken, reached = [], {ROOT / "README.md"}
    for page in [*PAGES, *READMES]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
            elif target != page:
                reached.add(target)
    assert broken == []
    assert set(PAGES) - reached == set()


@pytest.mark.process
def test_the_site_builds_with_every_page_in_its_navigation_and_its_search():
    built = subprocess.run(
        [sys.executable, ROOT / "docs/build_site.py", "site"], capture_output=True, text=True, check=False
    )
    assert built.returncode == 0, built.stderr
    assert "outcome unknown" in Path("site/search/search_index.json").read_text("utf-8")


@pytest.mark.slow
def test_the_reference_is_current():
    written = {page.name: page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md")}
    assert [name for name, text in GENERATOR["pages"]().items() if written.get(name) != text] == [], "Run `make docs`."


def test_each_type_of_event_is_described():
    text = (ROOT / "docs/reference/events.md").read_text("utf-8")
    assert [name for name in EVENT_TYPES if f"`{name}`" not in text] == []


def unknown_in(line):
    """The first command or option of a `retinue ...` line that doesn't exist."""
    command, words = COMMANDS, iter(shlex.split(line, comments=True)[1:])
    for word in takewhile(lambda word: word not in ("--", "|", "&&", "<", ">"), words):
        options = {name: each for each in command.params for name in (*each.opts, *each.secondary_opts)}
        if word.startswith("-") and word not in ("-", "--help"):
            if word not in options:
                return word
            if not options[word].is_flag:
                next(words, None)
        elif inner := getattr(command, "commands", None):
            if word not in inner:
                return word
            command = inner[word]
    return None


def test_the_commands_and_options_that_are_shown_exist():
    lines = []
    for page in [*PAGES, *READMES]:
        lines += re.findall(r"`(retinue [^`\n]*)`", page.read_text("utf-8"))
        for block in blocks(page, "(?:sh|console)"):
            lines += re.findall(r"(?:^|[|&$] )(retinue .*)", block.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 100
    assert [line for line in lines if unknown_in(line)] == []
    assert unknown_in("retinue --config a.yaml sessions delete ID --force") == "--force"


@pytest.mark.parametrize(
    "sample",
    [
        pytest.param(sample, id=f"{page.name}-{number}")
        for page in PAGES
        for number, sample in enumerate(blocks(page, "(?:yaml|markdown)"))
        if not sample.startswith(OTHER_PROGRAMS_FILES)
    ],
)
async def test_a_sample_of_a_file_loads_without_a_warning(sample, request, monkeypatch, caplog):
    for name in re.findall(r"\$\{(\w+)\}", sample):
        monkeypatch.setenv(name, "https://example.com" if name.endswith("URL") else "sample-value")
    named = re.match(r"# ((?:tools|evals)/\S+)", sample)
    is_skill = "skills.md" in request.node.name
    markdown = "skills/sample/SKILL.md" if is_skill else "agents/sample.agent.md"
    path = Path(named[1] if named else markdown if sample.startswith("---") else "config.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sample)

    if path.name == "config.yaml":
        assert load_settings().model_fields_set
    elif path.parts[0] == "evals":
        assert load_cases(path)
    else:
        async with Retinue() as app:
            if not named:
                assert app.skills() if is_skill else await app.agents()
            elif "\nspec:" in sample:  # its tools would have to be fetched
                assert app.toolkit_from_file(path).name == path.stem
            else:
                assert await app.tools(path.stem)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("folder", "steps", "last_result"),
    [
        ("functions", [call("buy", item="lentils"), call("list_stock")], '["rice", "lentils"]'),
        ("skills", [call("read_skill_file", name="release-notes", path="references/style.md")], "Start each line"),
        ("sub-agents", [call("timekeeper", task="Oslo"), obliging, "Noon"], "Noon"),
    ],
)
async def test_an_example_runs_as_its_readme_says(folder, steps, last_result):
    shutil.copytree(ROOT / "examples" / folder, ".", dirs_exist_ok=True)
    _, _, agent, message = shlex.split(blocks(Path("README.md"), "sh")[0])

    async with Retinue() as app:
        session = await app.create_session(agent, model=ScriptedModel(*steps, "Done"))
        assert (await session.run(message, on_approval=lambda _: True)).output == "Done"
        outcomes = await results(session)
        assert not [event for event in await session.events() if event.type == "task.warning"]

    assert not any(result.is_error for result in outcomes)
    assert outcomes[-1].content.startswith(last_result)
