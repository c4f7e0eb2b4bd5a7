"""Definitions to and from `.agent.md`. A file that came through the API reads no variable, command or path."""

import io
import re

from retinue.config.agents.agent_files import FrontMatter, parse_markdown
from retinue.config.agents.pipeline_keys import pop_pipeline
from retinue.config.parsing.document import text_from
from retinue.config.parsing.validation import same_key, validate
from retinue.core.errors import UsageError
from retinue.core.json_text import JsonObject
from retinue.core.types.api import ReadAgentFile
from retinue.service.definitions.spec import AgentSpec, read_spec

_IN_BOTH = (FrontMatter.model_fields.keys() & AgentSpec.model_fields.keys()) | {"output_schema"}


def read(name: str, data: bytes) -> ReadAgentFile:
    source = re.sub(r"[^\w. -]", "_", name)[-100:] or "agent.md"
    document, prompt = parse_markdown(text_from(data, source), source)
    pipeline, prompt = pop_pipeline(document, prompt, source)
    known = {same_key(key) for key in (*_IN_BOTH, "output_type", *FrontMatter.aliases)}
    left_out = [str(key) for key in document.data if same_key(str(key)) not in known]
    document.data = {key: value for key, value in document.data.items() if str(key) not in left_out}
    fields = validate(FrontMatter, document).model_dump(exclude_unset=True)
    fields |= {"pipeline": pipeline} if pipeline else {}
    if prompt and fields.get("instructions"):
        raise UsageError(f"{source}: both `instructions` and the text below the front matter are the prompt. Keep one.")
    if not (prompt or fields or left_out):
        raise UsageError(f"{source} is empty.")
    if "output_type" in fields:
        fields["output_schema"] = fields.pop("output_type")
    fields = {key: value for key, value in fields.items() if value is not None}
    stem = re.sub(r"(\.agent|\.pipeline)?\.md$", "", source, flags=re.IGNORECASE)
    definition = {"name": stem or "agent", **fields, **({"instructions": prompt} if prompt else {})}
    return ReadAgentFile(definition=read_spec(definition), left_out=left_out)


def write(definition: JsonObject) -> str:
    """Write a definition as `.agent.md`. A comment names what such a file can't hold, such as toolsets."""
    from ruamel.yaml import YAML
    from ruamel.yaml.scalarstring import LiteralScalarString

    keys = {key: value for key, value in definition.items() if key in _IN_BOTH and value is not None}
    left_out = [_with_names(key, value) for key, value in definition.items() if key not in _IN_BOTH and value]
    for key, what in (("agents", "sub-agents"), ("handoffs", "handoffs")):
        if not all(isinstance(child, str) for child in keys.get(key, ())):
            keys[key] = [child for child in keys[key] if isinstance(child, str)]
            left_out.append(f"{what} that have no name of their own")
    if (graph := keys.get("pipeline")) and graph.replace("\n", "").isprintable():
        keys["pipeline"] = LiteralScalarString(graph)  # so that it can be edited line by line
    prompt, text, yaml = keys.pop("instructions", ""), io.StringIO(), YAML(pure=True)
    yaml.width = 1_000_000  # a folded line could begin with the closing ---
    yaml.dump(keys, text)
    comment = f"# Left out: {', '.join(left_out)}.\n" if left_out else ""
    return f"---\n{comment}{text.getvalue()}---\n{prompt}\n"


def _with_names(key: str, value: object) -> str:
    """A key, and for toolsets and providers the names of its entries, in a form that stays on one line."""
    if key not in ("toolsets", "added_toolsets", "providers") or not isinstance(value, dict):
        return key
    return f"{key} ({' '.join(', '.join(value).split())})"
