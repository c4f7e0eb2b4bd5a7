"""Reads the public surface from the code, as a map from a name, command or route to its parameters or fields.

A word with `!` is required. Python's parameters can be given by position up to the `*`.
"""

import inspect
import re
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from msgspec import Struct
from pydantic import BaseModel
from typer.main import get_command

from retinue.cli.arguments.root import cli

ROOT = Path(__file__).resolve().parents[1]
MODULES = ("", ".alga", ".client", ".core.errors", ".langchain", ".testing", ".toolkits")
RECORDS_THAT_USERS_MAKE = {"Agent", "Budget", "Decision", "Preset", "Skill", "Usage"}
MADE_BY_RETINUE = {"Session", "RemoteSession", "Task", "ToolContext", "TooMany", "ImageRefused"}
FOR_RETINUE_ITSELF = {
    "retinue.Agent.definition",
    "retinue.core.errors.PreviewChanged.of",
    "retinue.toolkits.Toolkit.model_names",
    "retinue.toolkits.Toolkit.offers",
    "retinue.toolkits.Toolkit.with_credentials",
}
PINNED_UNDER_A_LATER_NAME = {"retinue.testing.Request"}


def read(description, pinned=()):
    """`description` is the server's OpenAPI. A `pinned` name is looked up even if no page imports it any longer."""
    return dict([*python_names(pinned), *commands(get_command(cli), "retinue"), *routes(description)])


def python_names(pinned):
    listed = dict(names_in_the_reference())
    others = {*imported_by_the_docs(), *(key.removesuffix("()") for key in pinned if key.startswith("retinue."))}
    found = {}
    for path, value in listed.items():
        found |= described(path, value)
        is_first_mention = path == next(other for other, each in listed.items() if each is value)
        if inspect.isclass(value) and is_ours(value) and (is_first_mention or path in PINNED_UNDER_A_LATER_NAME):
            found.update(members(path, value))
    for path in others - {key.removesuffix("()") for key in found}:
        with suppress(ImportError, AttributeError):
            found |= described(path, resolve_name(path))
    return sorted(found.items())


def names_in_the_reference():
    for module in (import_module(f"retinue{name}") for name in MODULES):
        own = [name for name, kind in inspect.getmembers(module, inspect.isclass) if is_ours(kind)]
        for name in getattr(module, "__all__", own):
            if not name.startswith("_"):
                yield f"{module.__name__}.{name}", getattr(module, name)


def imported_by_the_docs():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.py")]:
        for module, names in re.findall(r"^ *from (retinue\S*) import (\([^)]*|.*)", page.read_text("utf-8"), re.M):
            yield from (f"{module}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", names))


def described(path, value):
    if inspect.isroutine(value):
        return {f"{path}()": parameters(value)}
    if not (inspect.isclass(value) and is_ours(value)):
        return {path: []}
    is_record = is_dataclass(value) or issubclass(value, Struct | BaseModel)
    is_made = value.__name__ in RECORDS_THAT_USERS_MAKE if is_record else is_ours(value.__init__)
    made = {f"{path}()": parameters(value)} if is_made and value.__name__ not in MADE_BY_RETINUE else {}
    return {path: []} | made


def members(path, kind):
    """Its fields and properties, and then each method."""
    fields = [name for base in reversed(kind.__mro__) if is_ours(base) for name in inspect.get_annotations(base)]
    fields += [name for name, each in inspect.getmembers(kind) if isinstance(each, property) and is_ours(each.fget)]
    cached = dict(inspect.getmembers(kind, lambda each: isinstance(each, cached_property)))
    fields += [name for name, each in cached.items() if is_ours(each.func)]
    yield path, [name for name in dict.fromkeys(fields) if not name.startswith("_")]
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        is_public = not name.startswith("_") and f"{path}.{name}" not in FOR_RETINUE_ITSELF
        if is_public and is_ours(method) and name not in cached:
            yield f"{path}.{name}()", parameters(method)


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("retinue")


def parameters(function):
    by_position, by_name = [], []
    for each in inspect.signature(function).parameters.values():
        required = "!" * (each.default is each.empty)
        if each.kind is each.VAR_POSITIONAL:
            by_name.append("*args")
        elif each.kind is each.VAR_KEYWORD:
            by_name.append("**keywords")
        elif each.name != "self":
            (by_name if each.kind is each.KEYWORD_ONLY else by_position).append(each.name + required)
    words = [*by_position, "*"] if by_position else []
    return [*words, *by_name, *["(async)"] * inspect.iscoroutinefunction(function)]


def commands(command, key):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    words = [f"ARG{number}" + "!" * each.required for number, each in enumerate(arguments, 1)]
    for each in command.params:
        if each not in arguments:
            words += [name + "!" * each.required for name in (*each.opts, *each.secondary_opts)]
    yield key, words
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(inner, f"{key} {name}")


def routes(description):
    schemas = description["components"]["schemas"]
    for path, operations in sorted(description["paths"].items()):
        for method, operation in sorted(operations.items()):
            key = f"{method.upper()} {path}"
            query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
            yield key, [each["name"] + "!" * each.get("required", False) for each in query]
            bodies = operation.get("requestBody", {}).get("content", {}).values()
            yield from fields(f"{key} body", [body["schema"] for body in bodies], schemas, is_sent=True)
            for status, response in operation["responses"].items():
                for media_type, content in response.get("content", {}).items():
                    part = "stream" if media_type == "text/event-stream" else "answer"
                    at = "Any route's error" if status == "default" else f"{key} {part}"
                    yield from fields(at, [content.get("schema", {})], schemas, is_sent=False)


def fields(key, choices, schemas, *, is_sent, within=frozenset()):
    """The fields of what fits one of these schemas, and the nested ones. Each `type` of a union has its own key."""
    groups = {}
    for schema, names in objects(choices, schemas, within):
        tag = schema["properties"].get("type", {})
        tags = tag.get("enum", [tag["const"]] if "const" in tag else [])
        groups.setdefault(f"{key}.<{tags[0]}>" if len(tags) == 1 else key, []).append((schema, names))
    for at, group in groups.items():
        required = set.intersection(*(set(schema.get("required", ())) for schema, _ in group)) if is_sent else ()
        own = dict.fromkeys(name for schema, _ in group for name in schema["properties"])
        yield at, [name + "!" * (name in required) for name in own]
        for name in own:
            inner = [schema["properties"][name] for schema, _ in group if name in schema["properties"]]
            passed = within.union(*(names for _, names in group))
            yield from fields(f"{at}.{name}", inner, schemas, is_sent=is_sent, within=passed)


def objects(choices, schemas, within):
    """The objects behind references, unions, lists and maps, each with the references that led to it."""
    for schema in choices:
        if not isinstance(schema, dict):
            continue
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if name not in within:  # a definition holds those of its sub-agents
                yield from objects([schemas[name]], schemas, within | {name})
        elif schema.get("properties"):
            yield schema, within
        else:
            unions = [each for kind in ("anyOf", "oneOf", "allOf") for each in schema.get(kind, ())]
            values = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
            yield from objects([*unions, schema.get("items"), *values], schemas, within)
