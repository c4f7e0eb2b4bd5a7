"""Agent files: Markdown with YAML front matter, or only the settings, as YAML or JSON."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import os
import re
import types
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args

from msgspec import Meta, structs
from pydantic import Field, create_model, field_validator

from retinue.config.agents.alita_keys import AlitaKeys, pop_alita_keys
from retinue.config.agents.pipeline_keys import pop_pipeline
from retinue.config.parsing.document import ConfigDocument, read_text, shown
from retinue.config.parsing.formats import read_json_or_yaml, split_front_matter
from retinue.config.parsing.validation import same_key, validate
from retinue.config.parsing.variables import Expansion, expand_prose, not_set, secrets_in
from retinue.config.sections.general import Section, absolute
from retinue.config.sections.incidents import OnCall
from retinue.config.sections.triggers import Triggers
from retinue.config.settings import Settings
from retinue.core.agent import LIST_FIELDS, Agent, Budget, json_fields
from retinue.core.errors import ConfigError, UsageError
from retinue.core.json_text import JsonObject
from retinue.core.secrets import Masker
from retinue.core.text import mend

_SUFFIX = re.compile(r"\.(agent\.(md|ya?ml|json)|pipeline\.md)$", re.IGNORECASE)
_PROSE_KEYS = ("instructions", "systemprompt", "description", "welcomemessage")
# Word processors turn --- into a dash.
_STRAY_SETTINGS = re.compile(
    r"^([\w-]+):.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n)*?(?:---+|[\u2013\u2014]-?) *$", re.MULTILINE
)
_TOP_LINES = 5


def _section(name: str, fields: Iterable[tuple[str, Any, Any]]) -> Any:
    """Make a section of a file from the names, types and defaults of fields."""
    keys: dict[str, Any] = {key: (_as_key(kind), default) for key, kind, default in fields}
    return create_model(name, __base__=Section, __module__=__name__, **keys)


def _as_key(kind: Any) -> Any:
    """Return a field's type with its number's bounds in pydantic's terms, so that an error names the file's line."""
    match get_args(kind):
        case (inner, Meta() as meta):
            return Annotated[inner, Field(gt=meta.gt, ge=meta.ge, le=meta.le)]
        case (inner, types.NoneType):
            return _as_key(inner) | None
    return BudgetKeys if kind is Budget else kind


BudgetKeys = _section("BudgetKeys", ((each.name, each.type, each.default) for each in structs.fields(Budget)))


class FrontMatter(_section("AgentKeys", json_fields())):  # type: ignore[misc]
    """The keys of an agent's file: every field of `Agent`. Only those that a file reads differently are listed."""

    aliases: ClassVar[dict[str, str]] = {
        "step_limit": "max_iterations",
        "output_schema": "output_type",
        "system_prompt": "instructions",
    }

    name: str | None = None
    """Unset, the file's, without `.agent.md`. The one called `default` is used when no agent is named."""
    model: str | None = None
    """`provider/model`, or a bare name. Unset, `default_model`."""
    instructions: str = ""
    """The prompt, if none follows the front matter."""
    tools: list[str] = []
    """Toolsets, or tools in them. See docs/guides/tools/toolsets.md."""
    output_type: dict[str, Any] | None = None
    """A JSON Schema that the answer must fit. `retinue run` then prints JSON."""
    on_call: OnCall | None = None
    """On a server, it takes alerts. `true` takes every default.

    See docs/guides/automation/alerts.md#put-an-agent-on-call.
    """
    triggers: Triggers = []
    """On a server, the schedules and webhooks that start it. See docs/guides/automation/triggers.md."""

    @field_validator("on_call", mode="before")
    @classmethod
    def _may_be_off(cls, value: object) -> object:
        return None if str(value).lower() in ("false", "no") else value

    @field_validator(*LIST_FIELDS, mode="before")
    @classmethod
    def _split_names(cls, names: object) -> object:
        return names.replace(",", " ").split() if isinstance(names, str) else names


@dataclass(frozen=True)
class AgentFile:
    """An agent as its file gives it, before the catalog adds what Alita's keys name."""

    path: Path
    agent: Agent
    alita: AlitaKeys
    is_lenient: bool
    """It lies in Alita's folder, where a tool that nothing has is passed over, as Alita does."""

    @property
    def variables(self) -> JsonObject:
        """The values for the prompt's `{{name}}`."""
        return self.alita.variables

    @property
    def file_access(self) -> JsonObject:
        """The settings of the file tools that the agent gets with `--dir`."""
        keys = self.alita
        chosen = {"selected_tools": keys.filesystem_tools_include, "excluded_tools": keys.filesystem_tools_exclude}
        return {"preset": keys.filesystem_tools_preset, **chosen}


def is_agent_path(name: str) -> bool:
    return name.lower().endswith((".md", ".yaml", ".yml", ".json"))


def load_agent_file(path: str | os.PathLike[str], settings: Settings) -> AgentFile:
    file = absolute(Path(path))
    document, prompt = _parse(file)
    is_lenient = any(file.is_relative_to(folder) for folder in (settings.alita.folder, absolute(Path(".github"))))
    pipeline, prompt = pop_pipeline(document, prompt, file.name)
    alita = pop_alita_keys(document)
    _drop_what_others_mean(document, is_lenient)
    secrets = settings.secrets()
    # Alita's --model wins over a model whose variable is unset, so that fails only if it is used.
    unset = {"model": document.data.pop("model")} if is_lenient and _has_unset(document.data.get("model")) else {}
    prompt = _expand(document, prompt, alita.variables, secrets)
    document.data |= unset
    fields = validate(FrontMatter, document, secrets).model_dump(exclude_unset=True)
    fields |= {key: Budget(**fields[key]) for key in ("budget", "session_budget") if key in fields}
    if "output_type" in fields:
        _check_schema(document, fields["output_type"], Masker(secrets))
    if prompt and fields.get("instructions"):
        raise document.error(("instructions",), "the text below the front matter is the prompt too. Keep one of them.")
    if prompt:
        fields["instructions"] = prompt
    try:
        return AgentFile(file, Agent(**{"name": _stem(file), **fields, "pipeline": pipeline}), alita, is_lenient)
    except UsageError as error:
        raise document.error((), Masker(secrets)(str(error))) from None


def _has_unset(value: object) -> bool:
    (expansion := Expansion()).expand(value)
    return bool(expansion.unset)


def _parse(file: Path) -> tuple[ConfigDocument, str]:
    if file.suffix.lower() in (".json", ".yaml", ".yml"):
        return read_json_or_yaml(file), ""
    return parse_markdown(read_text(file), shown(file))


def parse_markdown(text: str, source: str) -> tuple[ConfigDocument, str]:
    document, prompt = split_front_matter(text, source)
    if prompt == text.strip():
        _refuse_stray_settings(text, source)
    return document, prompt


def _drop_what_others_mean(document: ConfigDocument, is_lenient: bool) -> None:
    """Remove the values that Alita's platform and GitHub Copilot give our keys, and that mean nothing here."""
    data = document.data
    if str(data.get("max_tokens")) == "-1":
        del data["max_tokens"]
    if is_lenient and (isinstance(model := data.get("model"), list) or " " in str(model or "").strip()):
        document.warn(("model",), "is a name that only Copilot knows, so the default model is used.")
        del data["model"]
    for key in ("handoffs", "hooks"):
        if isinstance(given := data.get(key), dict) or (
            isinstance(given, list) and any(isinstance(x, dict) for x in given)
        ):
            document.warn((key,), "is in Copilot's form, which has no effect here.")
            del data[key]
    if isinstance(skills := data.get("skills"), list) and any(isinstance(skill, dict) for skill in skills):
        document.warn(("skills",), "the platform's skills are not supported. Put each in skills/NAME/SKILL.md.")
        del data["skills"]


def read_agent_folder(
    settings: Settings, folder: Path | None = None, load: Callable[[Path, Settings], AgentFile] = load_agent_file
) -> tuple[dict[str, AgentFile], dict[str, ConfigError]]:
    """Read a folder's agents by name. Also return each broken file's error, under its stem and the name in it."""
    found: dict[str, list[tuple[Path, AgentFile | ConfigError]]] = defaultdict(list)
    errors: dict[str, ConfigError] = {}
    for path in _agent_files(folder or settings.plugins.agents_dir):
        try:
            file = load(path, settings)
            found[file.agent.name].append((path, file))
        except ConfigError as error:
            errors[_stem(path)] = error
            found[_name_in(path)].append((path, error))
    agents = {}
    for name, files in found.items():
        (_, outcome), *others = files
        if others:
            paths = " and ".join(shown(path) for path, _ in files)
            outcome = ConfigError(f"{paths} each define the agent '{name}'. Give each its own `name`.")
        if isinstance(outcome, AgentFile):
            agents[name] = outcome
            errors.pop(name, None)
        else:
            errors[name] = outcome
    return agents, errors


def _agent_files(folder: Path) -> list[Path]:
    """Find a folder's agent files. Hidden ones are left out, since editors and macOS put copies there."""
    paths: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        if real not in seen:
            paths += [_path_in(parent, n) for n in sorted(names) if _SUFFIX.search(n) and not n.startswith(".")]
        seen.add(real)
    return paths


@lru_cache(maxsize=10_000)
def _path_in(folder: str, name: str) -> Path:
    return Path(folder, name)  # making these anew would be half of a reload's work


def _stem(path: Path) -> str:
    return mend(_SUFFIX.sub("", path.name) if _SUFFIX.search(path.name) else path.stem)


def _name_in(broken: Path) -> str:
    with suppress(ConfigError):
        name = _parse(broken)[0].data.get("name")
        if name and isinstance(name, str):
            return str(name)
    return _stem(broken)


def _check_schema(document: ConfigDocument, schema: dict[str, Any], mask: Masker) -> None:
    """Refuse an `output_type` that is no JSON Schema. A bare list of fields would accept every answer."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    kind = validator_for({"$schema": str(schema.get("$schema"))}, default=Draft202012Validator)
    try:
        kind.check_schema(schema, format_checker=None)  # type: ignore[call-arg]  # patterns are checked on use
    except SchemaError as error:
        raise document.error(("output_type",), mask(f"is not a JSON Schema: {error.message:.200}.")) from None
    if not schema.keys() & kind.VALIDATORS.keys():
        raise document.error(("output_type",), "must be a JSON Schema, such as {type: object, properties: {...}}.")


def _known_keys() -> set[str]:
    return {same_key(key) for key in (*FrontMatter.model_fields, *FrontMatter.aliases)}


def _refuse_stray_settings(text: str, source: str) -> None:
    """Refuse front matter that isn't at the very top. It would become the prompt, and lose its approval rules."""
    start = 0
    for number, line in enumerate(text.split("\n")[:_TOP_LINES], 1):
        if (stray := _STRAY_SETTINGS.match(text, start)) and same_key(stray[1]) in _known_keys():
            raise ConfigError(
                f"{source}, line {number}: {stray[1]}: settings count only between two --- lines, with nothing above "
                "the first. If this is part of the prompt, start the file with two --- lines."
            )
        start += len(line) + 1


def _expand(document: ConfigDocument, prompt: str, variables: dict[str, Any], secrets: list[str]) -> str:
    """Expand the front matter and the prompt's variables in place, and return the expanded prompt.

    An agent's definition is stored in each session's log and sent to a model, so no part of it may hold a secret.
    """
    mask = Masker(secrets)
    withheld: dict[str, None] = {}

    def is_secret(name: str, value: str) -> bool:
        return bool(secrets_in(name, value)) or mask(value) != value

    def withhold(name: str, value: str) -> bool:
        if is_secret(name, value):
            withheld[name] = None
        return name in withheld

    known = _known_keys()
    expansion = Expansion()
    for key, value in document.data.items():
        if same_key(key) in _PROSE_KEYS and isinstance(value, str):
            document.data[key] = expand_prose(value, withhold)
        elif same_key(key) in known:
            document.data[key] = expansion.expand(value, (key,))
    if expansion.unset:
        path, names = next(iter(expansion.unset.items()))
        raise document.error(path, f"{not_set(names)}. Set it in .env or in the environment.")
    for path, used in expansion.used.items():
        if [same_key(str(key)) for key in (path[0], path[-1])] == ["triggers", "secret"]:  # no session stores it
            secrets += used.values()
            continue
        if secret := next((name for name, value in used.items() if is_secret(name, value)), None):
            raise document.error(
                path,
                f"${secret} is a secret, and an agent's settings are stored with each session. "
                "Put it in the provider's api_key or headers, or rename the variable if it is no secret.",
            )
    variables |= {name: expand_prose(value, withhold) for name, value in variables.items() if isinstance(value, str)}
    prompt = expand_prose(prompt, withhold)
    if withheld:
        names = [f"${name}" for name in withheld]
        document.warn((), f"{', '.join(names)} left as written, because a secret is never put into a prompt.")
    return prompt
