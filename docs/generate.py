"""Writes docs/reference from the code: `make docs`. Whatever lacks a description there is an error."""

import ast
import inspect
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from datetime import date
from functools import cache, cached_property
from importlib import import_module
from itertools import chain, pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.main import get_command

from retinue.api.common.routing import NATIVE
from retinue.cli.arguments.root import cli
from retinue.client import Audit, Channels, Credentials, RemoteKnowledge, Toolkits, Triggers
from retinue.client.backend import RemoteSession
from retinue.config.agents.agent_files import BudgetKeys, FrontMatter
from retinue.config.settings import Settings
from retinue.core.agent import Agent, Budget
from retinue.server.app import ROUTES, description
from retinue.session import Session, Task

DOCS = Path(__file__).parent
MODULES = (
    "retinue",
    "retinue.client",
    "retinue.core.errors",
    "retinue.evals",
    "retinue.testing",
    "retinue.toolkits",
    "retinue.langchain",
)
PLAIN_TYPES = {str: "text", bool: "boolean", int: "integer", float: "number", Path: "path", date: "date"}


def pages() -> dict[str, str]:
    listed: set[object] = set()
    contents = {
        "config": page(
            "config.yaml", "Each key. docs/operations/configuration.md explains the file.", keys(Settings, "", {})
        ),
        "agent-file": page(
            "An agent's file",
            "Each key of the front matter. docs/operations/configuration.md#agent-files explains the file.",
            keys(FrontMatter, "", {}),
        ),
        "commands": page(
            "Commands and options",
            "As `--help` has them. An option with … can be repeated. "
            "docs/guides/clients/commands.md explains what they share.",
            commands(get_command(cli), "retinue", {}),
        ),
        "http": page(
            "HTTP routes",
            "docs/guides/clients/http-api.md explains what they share. A name with `?` goes in the query, "
            "and the others in the body. "
            "`/docs` on a running server has their types, the answers, and other products' routes.",
            routes(description()),
        ),
        "python": page(
            "Python names",
            "docs/guides/agents/python.md is the guide. [The SDK for alerts](python-alga.md) has a page of its own.",
            chain(*(module_page(name, listed) for name in MODULES)),
        ),
        "python-alga": page(
            "Python names for alerts", "docs/migration/alga-sdk.md is the guide.", module_page("retinue.alga", set())
        ),
    }
    return {f"{name}.md": text for name, text in contents.items()}


def page(title: str, introduction: str, blocks: Iterable[str]) -> str:
    note = "<!-- Written by `make docs`. Change the descriptions in the code. -->"
    text = "\n\n".join([note, f"# {title}", introduction, *filter(None, blocks)]) + "\n"
    return re.sub(r"\bdocs/([\w/-]+\.md)(#[\w-]+)?", link, text)


def link(mention: re.Match[str]) -> str:
    title = (DOCS / mention[1]).read_text("utf-8").partition("\n")[0].removeprefix("# ")
    return f"[{title}](../{mention[1]}{mention[2] or ''})"


def table(heading: str, rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {heading} |", "|---" * (heading.count("|") + 1) + "|", *lines]) if lines else ""


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def described(name: str, text: str | None) -> str:
    if not text:
        raise LookupError(f"{name} has no description. Give it a docstring.")
    return inspect.cleandoc(text)


# Reading the source, since Python keeps no docstring of an attribute or a constant.


@cache
def syntax(module: str) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(import_module(module))).body


def class_node(kind: type) -> ast.ClassDef:
    return next(n for n in syntax(kind.__module__) if isinstance(n, ast.ClassDef) and n.name == kind.__name__)


def assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.AST, str]]:
    """Each name that is assigned, with the statement and the string below it."""
    for node, below in pairwise([*body, None]):
        match node:
            case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
                text = below.value.value if isinstance(below, ast.Expr) else ""
                yield name, node, text


def shown_type(kind: type, annotation: ast.expr) -> str:
    """Return a field's type as it is written, without its bounds and with private aliases resolved."""
    private = {name: node.value for name, node, _ in assignments(syntax(kind.__module__)) if name[0] == "_"}
    text = re.sub(r"\b_\w+", lambda name: ast.unparse(private.get(name[0], ast.Name(name[0]))), ast.unparse(annotation))
    return re.sub(r"Annotated\[(\w+), Meta\(.*\)\]", r"\1", text)


def attributes(kind: type) -> dict[str, tuple[ast.AST, str]]:
    ours = [base for base in reversed(kind.__mro__) if is_ours(base)]
    return {name: (node, text) for base in ours for name, node, text in assignments(class_node(base).body)}


# Config and agent files


def keys(model: type[BaseModel], path: str, headings: dict[type, str]) -> Iterator[str]:
    """A table of the model's keys, and then one for each of its sections that has none yet."""
    found: list[tuple[type[BaseModel], str]] = []

    def kind_of(hint: Any, at: str) -> str:
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return kind_of(parts[0], at)
        if origin in (Union, UnionType):
            return " or ".join(kind_of(part, at) for part in parts if part is not NoneType)
        if origin is Literal:
            return ", ".join(f"`{part}`" for part in parts)
        if origin is list:
            return f"list of {kind_of(parts[0], f'{at}[]')}"
        if origin is dict:
            return f"map of {kind_of(parts[1], f'{at}.<name>')}"
        if inspect.isclass(hint) and issubclass(hint, BaseModel):
            if not notes(hint):  # the key's own description says why
                return "keys"
            if hint not in headings:
                headings[hint] = at
                found.append((hint, at))
            return f"[keys](#{anchor(headings[hint])})"
        return PLAIN_TYPES.get(hint, "any")

    texts, aliases = notes(model), getattr(model, "aliases", {})
    rows = [
        (
            " or ".join(f"`{each}`" for each in [name, *(alias for alias in aliases if aliases[alias] == name)]),
            kind_of(field.annotation, f"{path}.{name}".lstrip(".")),
            default_of(field),
            described(f"{model.__name__}.{name}", texts.get(name)),
        )
        for name, field in model.model_fields.items()
    ]
    if path:
        yield f"## `{path}`"
    yield inspect.cleandoc(model.__doc__ or "") if path else ""
    yield table("Key | Type | Default | Meaning", rows)
    for section, at in found:
        yield from keys(section, at, headings)


def notes(model: type) -> dict[str, str]:
    if model is FrontMatter:  # its base is made at run time, from Agent's fields
        return notes(Agent) | {name: text for name, _, text in assignments(class_node(model).body) if text}
    return {name: text for name, (_, text) in attributes(Budget if model is BudgetKeys else model).items() if text}


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_none=True)
    if value in (None, "", [], {}, ()):
        return ""
    if isinstance(value, float):
        return f"`{value:g}`"
    return f"`{json.dumps(value) if isinstance(value, bool | list | dict) else value}`"


# Commands


def commands(command: Any, words: str, seen: dict[object, str]) -> Iterator[str]:
    yield f"## `{words}`"
    inner = getattr(command, "commands", {})
    work = inspect.unwrap(command.callback) if command.callback and not inner else words
    if (first := seen.setdefault(work, words)) != words:
        yield f"The same as [`{first}`](#{anchor(first)})."
        return
    yield described(words, command.help)
    context = typer.Context(command)
    rows = [
        (f"`{re.sub(r' <[^|]+>$', '', usage)}`{' …' * each.multiple}", described(f"{words} {usage}", text))
        for each in command.params
        if not each.hidden and (each.name != "config" or words == "retinue")
        for usage, text in [each.get_help_record(context)]
    ]
    yield table("Argument or option | Meaning", rows)
    for name, each in inner.items():
        if not each.hidden:
            yield from commands(each, f"{words} {name}", seen)


# HTTP


def routes(description: dict[str, Any]) -> Iterator[str]:
    def name_of(schema: dict[str, Any]) -> str:
        return schema.get("$ref", "").rpartition("/")[2]

    def takes(operation: dict[str, Any]) -> Iterator[str]:
        yield from (f"?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query")
        for body in operation.get("requestBody", {}).get("content", {}).values():
            for schema in body["schema"].get("anyOf", [body["schema"]]):
                yield from description["components"]["schemas"].get(name_of(schema), schema).get("properties", ())

    groups: dict[str, list[tuple[str, ...]]] = {}
    for route in (route for group in ROUTES if group.family is NATIVE for route in group.declared):
        path = route.path.replace(":path}", "}")
        operation = description["paths"][path][route.method.lower()]
        fields = " ".join(f"`{name}`" for name in dict.fromkeys(takes(operation)))
        text = described(f"{route.method} {path}", operation.get("description"))
        groups.setdefault(route.tag, []).append((f"`{route.method} {path}`", " or ".join(route.scopes), fields, text))
    for tag, rows in groups.items():
        yield f"## {tag}"
        yield table("Route | Scope | Takes | Notes", rows)


# Python


def module_page(name: str, listed: set[object]) -> Iterator[str]:
    """A table of its plain names, and then a section for each class that has members."""
    module = import_module(name)
    own = [key for key, value in vars(module).items() if inspect.isclass(value) and value.__module__ == name]
    rows, sections = [], []
    for key in getattr(module, "__all__", own):
        if (value := getattr(module, key)) in listed:
            continue
        listed.add(value)
        if inspect.isfunction(value):
            rows.append((signature(key, value), described(key, value.__doc__)))
        elif not (inspect.isclass(value) and is_ours(value)):
            rows.append((f"`{key}`", described(key, constant_doc(key, value))))
        elif len(blocks := list(filter(None, class_blocks(value)))) > 1:
            sections += [f"### `{key}`", *blocks]
        else:
            rows.append((f"`{key}`", blocks[0]))
    yield from [f"## `{name}`", table("Name | Meaning", rows), *sections]


def class_blocks(kind: type) -> Iterator[str]:
    yield described(kind.__name__, ast.get_docstring(class_node(kind)))
    members = dict(inspect.getmembers(kind, lambda each: inspect.isroutine(each) or isinstance(each, property)))
    members |= {name: property(each.func) for name, each in members.items() if isinstance(each, cached_property)}
    ours = {name: each for name, each in members.items() if is_ours(getattr(each, "fget", each))}
    if (
        (init := ours.get("__init__"))
        and not is_dataclass(kind)
        and kind
        not in (Session, Task, RemoteSession, Triggers, Channels, Audit, RemoteKnowledge, Toolkits, Credentials)
    ):
        yield f"{signature(kind.__name__, init)} {inspect.cleandoc(init.__doc__ or '')}".strip()
    fields = [
        (
            f"`{name}`",
            f"`{shown_type(kind, node.annotation)}`",
            f"`{ast.unparse(node.value)}`" if node.value else "",
            text,
        )
        for name, (node, text) in attributes(kind).items()
        if isinstance(node, ast.AnnAssign) and name[0] != "_"
    ]
    if any(row[-1] for row in fields):
        yield table("Field | Type | Default | Meaning", fields)
    elif fields:
        yield f"Fields: {', '.join(row[0] for row in fields)}."
    methods = [
        (f"`{name}`" if isinstance(each, property) else signature(name, each), described(name, each.__doc__))
        for name, each in ours.items()
        if name[0] != "_" and (kind is not RemoteSession or name not in vars(Session))
    ]
    yield table("Member | Meaning", methods)


def is_ours(value: object) -> bool:
    return (getattr(value, "__module__", None) or "").startswith("retinue")


def signature(name: str, function: Any) -> str:
    whole = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    shown = whole.replace(parameters=plain, return_annotation=whole.empty)
    return f"`{'await ' * inspect.iscoroutinefunction(function)}{name}{shown}`"


def constant_doc(name: str, value: object) -> str:
    """From whichever module assigns it."""
    homes = [key for key, module in list(sys.modules.items()) if key.startswith("retinue.") and name in vars(module)]
    homes = [key for key in homes if getattr(sys.modules[key], name) is value]
    return next((text for home in homes for each, _, text in assignments(syntax(home)) if each == name and text), "")


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / "reference" / name).write_text(text, "utf-8", newline="\n")
