"""What programs are written against. A line may be added to surface.txt, and none that was released may go.

`RETINUE_TEST_UPDATE=1 pytest tests/test_surface.py` writes the file anew.
"""

import importlib
import inspect
import os
from pathlib import Path

from typer.main import get_command

from retinue.cli.commands import cli

PINNED = Path(__file__).with_name("surface.txt")
MODULES = ("retinue", "retinue.alga", "retinue.langchain", "retinue.testing", "retinue.toolkits")


def called(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    shown = (
        str(each.replace(annotation=each.empty, default=each.empty)) + "=" * (each.default is not each.empty)
        for each in parameters
    )
    return f"{name}({', '.join(shown)})"


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield called(path, value) if inspect.isfunction(value) else path
            for member, function in inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else ():
                if function.__module__.startswith("retinue") and (member == "__init__" or member[0] != "_"):
                    yield called(f"{path}.{member}", function)


def commands(command, words):
    yield " ".join([*words, *(name for parameter in command.params for name in parameter.opts)])
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, [*words, name])


def routes(description):
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            query = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            yield " ".join([method.upper(), path, *query])
    for name, schema in description["components"]["schemas"].items():
        if "properties" in schema and not name.startswith("Page_"):
            yield f"{name}: {' '.join(schema['properties'])}"


async def test_the_public_names_commands_and_routes_are_the_pinned_ones(site):
    description = await site.nobody.ok("GET", "/openapi.json")
    parts = (python_names(), commands(get_command(cli), ["retinue"]), routes(description))
    found = [line for part in parts for line in sorted(part)]
    if os.environ.get("RETINUE_TEST_UPDATE"):
        PINNED.write_text("\n".join(found) + "\n")
    assert found == PINNED.read_text().splitlines()
