"""A pipeline's YAML, and the syntax of a template. No template is rendered."""

import json
from contextlib import suppress

from retinue.compat.alita.pipelines.graph import read_graph
from retinue.compat.alita.pipelines.schema import END
from retinue.core.errors import ConfigError
from retinue.templates.syntax import names_in
from tests.fuzz.inputs import text_of

SEEDS = [
    """entry_point: a
state: {n: {type: int, value: "1"}, l: {type: "list[str]", value: "[1, (2, b'x'), {3: 4.5}]"}, s: str}
nodes:
- {id: a, type: router, condition: "{{ n | int }}", routes: [b.c, END]}
- {id: b.c, type: hitl, routes: {approve: a, edit: b_c}, edit_state_key: s}
""",
    """entry_point: a
interrupt_before: "*"
nodes:
- &n {id: a, type: llm, tool_names: {k: [t]}, decision: {nodes: [b]}}
- {<<: *n, id: b, type: agent, tool: t, input_mapping: {task: {type: fstring, value: x}}}
""",
    """entry_point: 1
nodes:
  - id: 1
    type: code
    code: x
    condition:
      condition_definition: "{% if a %}END{% endif %}"
      conditional_outputs: [END]
""",
    "{% for a in b if a is odd %}{{ a.c[1:2] | upper ~ 'x\\n' + 1.5e3 }}{% endfor %}{# c #}{% set d = {1: 0x1f} %}",
]
WORDS = [
    *("printer", "state_modifier", "loop_from_tool", "indexer", "decision"),
    *("end", "transition", "template", "default_output", "dict", "float"),
    *("!!binary ", "!!set ", "!!int ", "!!float ", "!!timestamp ", "!!omap ", "!!bool ", ".inf", "0x_", "1:30", "1j"),
    *("2030-01-01", "...", "b'\\\\xff'", "{{", "}}", "{%", "%}", "{% raw %}", "\\N{", "macro", " is ", "&a ", "*a"),
]


def check(data):
    text = text_of(data)
    try:
        graph = read_graph(text)
    except ConfigError as error:
        str(error).encode()
        with suppress(ValueError):
            return names_in(text)
        return None
    described = graph.describe()
    assert described.entry in graph.nodes
    assert all(edge.target in graph.nodes or edge.target == END for edge in described.edges)
    json.dumps([each.default() for each in graph.variables.values()], ensure_ascii=False, allow_nan=False).encode()
    return True
