import dataclasses
import os
from pathlib import Path

import pytest

from retinue import Agent, Retinue
from retinue.config.agents.agent_files import FrontMatter, load_agent_file, read_agent_folder
from retinue.config.loader import load_settings
from retinue.core.agent import Budget, json_fields
from retinue.core.errors import ConfigError
from retinue.service.definitions.spec import AgentSpec, BudgetSpec


def write(name, text):
    path = Path("agents", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def read(text, config=None):
    return load_agent_file(write("triage.agent.md", text), load_settings(config)).agent


def test_front_matter_and_prompt():
    agent = read(
        "---\nname: 2024\nmodel: lab/qwen\ntools: [jira, time]\nstep_limit: 7\ntemperature: 0\n"
        'approval: {jira__add: allow, "jira__delete_*": Deny}\nparallel_tool_calls: false\n'
        "extra_body: {top_k: 20, stop: ['1'], think: false}\ndescription: |\n  one\n  ---\n  two\n---\n"
        "You sort bugs.\n\n---\n\nBe brief.\n"
    )
    assert agent == Agent(
        "2024",
        model="lab/qwen",
        tools=["jira", "time"],
        max_iterations=7,
        temperature=0,
        approval={"jira__add": "allow", "jira__delete_*": "deny"},
        parallel_tool_calls=False,
        extra_body={"top_k": 20, "stop": ["1"], "think": False},
        description="one\n---\ntwo\n",
        instructions="You sort bugs.\n\n---\n\nBe brief.",
    )


def test_a_file_can_set_every_field():
    code = {"workflow", "deps"}
    assert set(FrontMatter.model_fields) == {f.name for f in dataclasses.fields(Agent)} - code


def test_the_api_has_or_leaves_out_every_field():
    left_out = {
        "on_call": "only the operator's files put an agent on call",
        "output_type": "it is output_schema",
        "hooks": "they are the operator's code",
    }
    defaults = {name: default for name, _, default in json_fields()}
    assert defaults.keys() - AgentSpec.model_fields.keys() == left_out.keys()
    for name in defaults.keys() - left_out.keys():
        assert AgentSpec.model_fields[name].default == defaults[name], name
    assert tuple(BudgetSpec.model_fields) == Budget.__struct_fields__


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\ntools: [a, b]\r\n---\r\nHi\r\nthere\r\n",
        "\n\n--- \nTools: a, b\nmodel:\n---  \n\nHi\nthere",
        "---\ntools:\n- a\n- b\ninstructions: |-\n  Hi\n  there\n---",
    ],
)
def test_files_as_people_save_them(text):
    assert read(text) == Agent("triage", tools=["a", "b"], instructions="Hi\nthere")


@pytest.mark.parametrize("text", ["name: is prose\n", "---\n---\nname: is prose"])
def test_without_front_matter_it_is_all_prompt(text):
    assert read(text) == Agent("triage", instructions="name: is prose")


@pytest.mark.parametrize("prompt", ["Summary: short\n---\nHi", "Model: you\nAct like one.\n\n---\nHi"])
def test_a_rule_in_a_prompt_is_no_front_matter(prompt):
    assert read(prompt).instructions == prompt


def test_a_prompt_can_show_front_matter_below_an_empty_one():
    assert read("---\n---\nmodel: a\n---").instructions == "model: a\n---"


def test_variables_expand_but_prose_stays_prose(caplog):
    os.environ.update(A_MODEL="lab/big", A_TEAM='the "A" team', A_STEPS="3")
    agent = read("---\nmodel: ${A_MODEL}\nmax_iterations: $A_STEPS\n---\n$A_TEAM pays $5, $NO_SUCH or ${no:-x}.")
    assert (agent.model, agent.max_iterations) == ("lab/big", 3)
    assert agent.instructions == 'the "A" team pays $5, $NO_SUCH or ${no:-x}.'
    assert caplog.messages == []


def test_a_secret_never_enters_a_prompt(caplog):
    os.environ.update(API_KEY="k", HARMLESS="is lab-key-123", A_DB="postgresql://me:pw@db/x")
    config = {"providers": {"lab": {"api_key": "lab-key-123"}}}
    agent = read("---\ndescription: $API_KEY\n---\n${API_KEY} $HARMLESS $A_DB", config)
    assert (agent.description, agent.instructions) == ("$API_KEY", "${API_KEY} $HARMLESS $A_DB")
    [warning] = caplog.messages
    assert "$API_KEY, $HARMLESS, $A_DB left as written" in warning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n---\nname: a\nPrompt", "line 2: the front matter never ends"),
        ("approval:\n  refund: deny\n---\nHi", "line 1: approval: settings count only between two --- lines"),
        ("```markdown\n---\ntools: [a]\nname: a\n---\nHi\n```", "line 3: tools: settings count only"),
        ("# Triage\n\n---\nModel: a\n\n---\nHi", "line 4: Model: settings count only"),
        ("\u2014\ntools:\n- a\n\u2014\nHi", "line 2: tools: settings count only"),
        ("---\noutput_type: {type: strng}\n---", "line 2: output_type: is not a JSON Schema: 'strng' is not valid"),
        ("---\noutput_schema: {severity: integer}\n---", "line 2: output_type: must be a JSON Schema, such as"),
        ("---\nname: a\ntemperature: warm\n---", "line 3: temperature: must be a number"),
        ("---\nstep_limit: 0\n---", "line 2: max_iterations: must be greater than or equal to 1"),
        ("---\napproval:\n  x: alow\n---", "line 3: approval.x: must be 'allow', 'ask' or 'deny'. Did you mean"),
        ("---\napproval: {*: ask}\n---", "line 2: a value that starts with * is an alias. Put it in quotes"),
        ("---\ndescription: Use when: bugs\n---", "line 2: this colon is out of place"),
        ("---\nmodel: ${NO_MODEL}\n---", "line 2: model: the variable NO_MODEL is not set"),
        ("---\nextra_body: {user: $API_KEY}\n---", "line 2: extra_body.user: $API_KEY is a secret"),
        ("---\ninstructions: a\n---\nb", "line 2: instructions: the text below the front matter is the prompt too"),
    ],
)
def test_a_wrong_file_gets_one_message(text, message):
    os.environ["API_KEY"] = "k"
    with pytest.raises(ConfigError, match=r"^agents.triage\.agent\.md") as raised:
        read(text)
    assert message in str(raised.value)


def test_unknown_keys_warn(caplog):
    assert read("---\ntemprature: 1\ntarget: [$NO_SUCH]\n---\nHi").temperature is None
    assert caplog.messages[0].endswith("line 2: temprature: unknown key, ignored. Did you mean 'temperature'?")


def test_handoffs_in_copilots_form_are_left_out(caplog):
    assert not read("---\nhandoffs:\n  - {label: Build it, agent: builder, prompt: $NO_SUCH}\n---\nHi").handoffs
    assert "is in Copilot's form" in caplog.messages[0]


def test_one_bad_file_takes_nothing_else_down():
    write("deep/er/Good.Agent.MD", "Hi")
    write("bad.agent.md", "---\nname: worse\ntop_p: 2\n---")
    write("one.agent.md", "---\nname: twin\n---")
    write("twin.agent.md", "Hi")
    write("._Good.agent.md", "\0")
    write("README.md", "No agent")
    agents, errors = read_agent_folder(load_settings())
    assert {name: file.agent for name, file in agents.items()} == {"Good": Agent("Good", instructions="Hi")}
    assert set(errors) == {"bad", "worse", "twin"}
    assert "line 3: top_p" in str(errors["worse"])
    assert f"{Path('agents/one.agent.md')} and {Path('agents/twin.agent.md')} each define" in str(errors["twin"])


def test_no_folder_means_no_agents():
    assert read_agent_folder(load_settings()) == ({}, {})


def test_a_misspelt_key_of_on_call_is_refused_rather_than_taking_every_alert():
    with pytest.raises(ConfigError, match=r"line 2: on_call.selector: unknown key. Did you mean 'selectors'"):
        read("---\non_call: {selector: {team: db}}\n---\n")


async def test_a_reload_sees_an_edit_that_keeps_size_and_time_and_a_changed_variable(monkeypatch):
    first = write("a.agent.md", "Be calm.")
    write("b.agent.md", "Speak $TONGUE.")
    monkeypatch.setenv("TONGUE", "French")
    async with Retinue() as app:
        await app.agents()
        before = first.stat()
        first.write_text(first.read_text().replace("calm", "bold"))
        os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
        monkeypatch.setenv("TONGUE", "Dutch")
        app.reload()
        assert [each.instructions for each in await app.agents()] == ["Be bold.", "Speak Dutch."]
