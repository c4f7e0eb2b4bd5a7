"""Pipelines from files and from the platform, and the check of a graph."""

import json
import re
from pathlib import Path
from textwrap import indent

import pytest
import yaml

from retinue import Agent, Retinue
from retinue.core.errors import ConfigError
from retinue.testing import ScriptedModel, call
from tests.compat.alita.pipelines.support import acting, fixed, graph, run, var
from tests.compat.alita.test_platform import platform  # noqa: F401
from tests.server.harness import write
from tests.support import of_type
from tests.toolkits.atlassian.fake_jira import FakeJira

GRAPH = """\
state:
  values:
    type: list
    value: [1, "1", 1.5, true, "no", null, 2030-01-31, "${HOME}"]
entry_point: Show it
nodes:
  - id: Show it
    type: printer
    input_mapping:
      printer:
        type: fstring
        value: |
          Größe {values}
          {input}
    transition: END
"""
SHOWN = "Größe [1, '1', 1.5, True, 'no', None, '2030-01-31', '${HOME}']\nGo\n\n\n-----"
EXPORT = f"---\nname: flow\nagent_type: pipeline\nstep_limit: 5\npipeline_settings: {{nodes: []}}\n{GRAPH}---\n"
DATA = json.loads(json.dumps(yaml.safe_load(GRAPH), default=str))


def in_other_case(text):
    text = re.sub(r"\b(state|entry_point|nodes|type|input_mapping|transition|id):", lambda key: key[0].title(), text)
    return text.replace("Type: printer", "Type: Printer").replace("fstring", "FString").replace("END", "End")


FILES = {
    "export": ("flow.pipeline.md", EXPORT),
    "windows": ("flow.pipeline.md", "\ufeff" + EXPORT.replace("\n", "\r\n")),
    "letter case": ("Flow.Pipeline.MD", in_other_case(EXPORT)),
    "body": ("flow.agent.md", f"---\nagent_type: Pipeline\n---\n{GRAPH}"),
    "fenced body": ("flow.pipeline.md", f"```yaml\n{GRAPH}```\n"),
    "yaml": ("flow.agent.yaml", GRAPH),
    "yaml prompt": ("flow.agent.yml", f"agent_type: pipeline\nsystem_prompt: |\n{indent(GRAPH, '  ')}"),
    "field": ("flow.agent.md", f"---\npipeline: |\n{indent(GRAPH, '  ')}---\n"),
    "section": ("flow.agent.md", f"---\npipeline:\n{indent(GRAPH, '  ')}---\n"),
    "json": ("flow.agent.json", json.dumps(DATA)),
    "json prompt": ("flow.agent.json", json.dumps({"agent_type": "pipeline", "instructions": GRAPH})),
}


@pytest.mark.parametrize("form", FILES)
async def test_a_file_runs_however_it_was_saved(form, caplog):
    name, text = FILES[form]
    Path("agents").mkdir()
    Path("agents", name).write_bytes(text.encode())
    async with Retinue() as app:
        session = await app.create_session("flow")
        assert (await session.run("Go")).output.startswith(SHOWN)
        [started] = of_type(await session.events(), "task.started")
    assert ("Show it" in started.definition.pipeline, caplog.text) == (True, "")


async def test_the_later_of_two_keys_wins_in_a_graph_but_not_in_the_agents_settings(app, caplog):
    write("twice.agent.yaml", f"state: {{values: str}}\n{GRAPH}")
    assert (await run(app, "twice.agent.yaml")).output.startswith(SHOWN)
    assert "replaces what is set on line 1" in caplog.text
    write("rules.agent.yaml", f"approval: {{'*': deny}}\napproval: {{}}\n{GRAPH}")
    with pytest.raises(ConfigError, match="already set"):
        await run(app, "rules.agent.yaml")


def one(**node):
    return graph({"id": "a", **node})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (graph(acting("a", transition="secnd"), acting("second")), "Node 'a': it leads to 'secnd'.*mean 'second'"),
        (graph(acting("a"), acting("a")), "Node 'a': its id is taken"),
        (one(type="toolkit"), "Node 'a': tool is missing"),
        (one(type="lmm"), "Node 'a': the type 'lmm' can't run. Did you mean 'llm'"),
        (one(type="subgraph"), "Node 'a': .* Use an `agent` node"),
        (one(type="agent", tool="b"), "Node 'a': input_mapping needs `task`"),
        (one(tool="b", input_mapping={"x": {"type": "varible"}}), "Node 'a': input_mapping.x.type must be"),
        (one(type="router", condition="{% if %}"), "Node 'a': condition is not valid Jinja"),
        (one(type="state_modifier", template="{{ a | fromjson }}"), "Node 'a': .* Did you mean 'from_json'"),
        (one(type="hitl", routes={}), "Node 'a': routes needs"),
        (one(type="hitl", routes={"edit": "a"}, edit_state_key="b"), "Node 'a': edit_state_key"),
        (graph(acting("a"), interrupt_after=["b"]), "interrupt_after: 'b' is no node"),
        (graph(acting("a"), state={"b": "text"}), "state.b.type must be"),
        ("entry_point: a\nnodes: [text]", "Node number 1 has no `id`"),
        ("nodes: [{id: a}]", "entry_point is missing"),
        ("Be helpful.", "must have the keys"),
        ("nodes:\n  - [", "can't be read, in line 2"),
        ("a: !!python/name:os.getcwd", "can't be read"),
        ("a: !!bool maybe", "can't be read"),
        ("a: \0", "can't be read"),
        pytest.param("a: " + "[" * 600, "nested too deeply", id="deep"),
        pytest.param("a: " + "[" * 70 + "@", "nested too deeply", id="deep, and not read on"),
        ("a: &a [*a, *a]", "aliases written out"),
    ],
)
async def test_a_graph_that_cannot_run_is_refused_with_its_fault(app, text, problem):
    with pytest.raises(ConfigError, match=problem):
        await app.create_session(Agent(pipeline=text))


async def test_a_broken_file_is_named_and_spoils_no_other():
    write("agents/good.pipeline.md", EXPORT)
    write("agents/bad.agent.yaml", one(type="toolkit"))
    async with Retinue() as app:
        errors = {agent.name: agent.error for agent in await app.catalog.agents()}
    assert errors == {"flow": None, "bad": f"{Path('agents/bad.agent.yaml')}: Node 'a': tool is missing."}


async def test_the_platforms_pipeline_runs_another_with_the_platforms_model(platform):  # noqa: F811
    ask = {"id": "ask", "type": "llm", "input_mapping": {"system": fixed("{{current_date}}"), "task": var("input")}}
    inner = platform.add("Inner One", base={"agent_type": "pipeline", "instructions": graph(ask)})
    nest = {"id": "nest", "type": "agent", "tool": "Inner One", "input_mapping": {"task": var("input")}}
    tools = [{"type": "application", "name": "Inner One", "settings": {"application_id": inner}}]
    platform.add("Outer", base={"agent_type": "pipeline", "instructions": graph(nest), "tools": tools})
    platform.script.append("From inside")
    async with Retinue() as app:
        assert (await run(app, "platform:Outer")).output == "From inside"
    assert platform.model.requests[0].system == "{{current_date}}"


@pytest.mark.process
async def test_alitas_pyodide_tool_is_the_sandbox():
    write("agents/sums.agent.md", "---\ninternal_tools: [pyodide]\n---\nAdd.")
    async with Retinue() as app:
        session = await app.create_session("sums", model=ScriptedModel(call("python__run", code="1 + 1"), "Done"))
        await session.run("Go")
        assert of_type(await session.events(), "tool.result")[0].content == "2"


@pytest.mark.process
async def test_the_manuals_example_files_a_bug():
    manual = (Path(__file__).parents[4] / "docs/migration/pipelines.md").read_text("utf-8")
    write("agents/triage.pipeline.md", re.search(r"```markdown\n(.*?)```", manual, re.DOTALL)[1])
    async with FakeJira() as jira:
        write("tools/jira.json", json.dumps({"type": "jira", **jira.settings}))
        async with Retinue() as app:
            session = await app.create_session("triage", model=ScriptedModel('{"kind": "bug", "summary": "Lost"}'))
            edit = {"action": "edit", "value": "Coupon lost"}
            result = await session.run("It forgets", on_question=lambda _: edit, on_approval=lambda _: True)
    assert ("SHOP-1" in result.output, jira.issues["SHOP-1"]["summary"]) == (True, "Coupon lost")
