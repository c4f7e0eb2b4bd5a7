import json
import sys

import pytest

from tests.cli.shop import retinue
from tests.compat.alita.test_files import names, seen
from tests.server.harness import write
from tests.toolkits.support import using

WRAPPER = """
from langchain_core.tools import ToolException
from pydantic import SecretStr, create_model

from {base} import BaseToolApiWrapper

class ShelfWrapper(BaseToolApiWrapper):
    token: SecretStr
    size: int = 1

    def count(self, item, unit="pieces"):
        if item == "ghosts":
            return ToolException(f"None for {{self.token.get_secret_value()}}")
        return f"{{self.size + 1}} {{unit}} of {{item}}"

    def get_available_tools(self):
        schema = create_model("Count", item=(str, ...), unit=(str | None, None))
        return [{{"name": n, "description": n, "args_schema": schema, "ref": self.count}} for n in ("count", "take")]
"""
TOOLKIT = """
from langchain_core.tools import BaseToolkit
from pydantic import Field, SecretStr, create_model

from {tool} import BaseAction

class ShelfToolkit(BaseToolkit):
    tools: list = []

    @staticmethod
    def toolkit_config_schema():
        listed = {{t["name"]: t["args_schema"].model_json_schema() for t in ShelfWrapper.model_construct().get_available_tools()}}
        selected = (list[str], Field([], json_schema_extra={{"args_schemas": listed}}))
        model = create_model("shelf", token=(SecretStr, ...), selected_tools=selected)
        model.check_connection = lambda self: None if self.token == "the-right-token" else f"Refused {{self.token}}"
        return model

    @classmethod
    def get_toolkit(cls, selected_tools=None, toolkit_name=None, **settings):
        wrapper = ShelfWrapper(**settings, **settings.get("shelf_configuration", {{}}))
        tools = [t for t in wrapper.get_available_tools() if not selected_tools or t["name"] in selected_tools]
        return cls(tools=[BaseAction(api_wrapper=wrapper, name=t["name"], description=t["description"], args_schema=t["args_schema"]) for t in tools])

    def get_tools(self):
        return self.tools
"""  # noqa: E501
ENTRY = "\ndef get_tools(tool):\n    return ShelfToolkit.get_toolkit(**tool['settings']).get_tools()\n"
CONFIG = "type: shelf\nsize: 2\nread_only_tools: [cou*]\nshelf_configuration: {token: the-right-token}"


def as_package():
    write("tools/shelf/api_wrapper.py", WRAPPER.format(base="..elitea_base"))
    head = "from .api_wrapper import ShelfWrapper\nfrom ...runtime.utils.constants import TOOL_NAME_META\n"
    write("tools/shelf/__init__.py", head + TOOLKIT.format(tool="..base.tool") + ENTRY)


def as_file():
    text = WRAPPER.format(base="alita_sdk.tools.elitea_base") + TOOLKIT.format(tool="elitea_sdk.tools.base.tool")
    write(".alita/tools/shelf.py", text)


@pytest.mark.slow
@pytest.mark.parametrize("layout", [as_package, as_file])
async def test_it_loads_unchanged_and_asks_unless_told_that_a_tool_only_reads(layout):
    from retinue import Retinue

    layout()
    write("tools/mine.yaml", CONFIG)
    async with using(Retinue({}).toolkit_from_file("tools/mine.yaml")) as shelf:
        assert (await shelf.ok("count", item="rice", unit=None), shelf.previews) == ("3 pieces of rice", [])
        assert (await shelf.error("take", item="ghosts"), shelf.previews) == ("None for ***", [None])
    assert not [name for name in sys.modules if name.startswith(("alita_sdk", "elitea_sdk"))]


async def test_a_part_of_the_sdk_that_we_lack_is_named():
    write("tools/shelf/__init__.py", "# toolkit_config_schema\nfrom ..non_code_indexer_toolkit import Indexer")
    write("tools/mine.yaml", CONFIG)
    write("agents/a.agent.md", "---\ntools: [mine, time]\n---\n")
    request, warnings = await seen("a")
    assert len(names(request)) == 2
    assert "line 2" in warnings and "alita_sdk.tools.non_code_indexer_toolkit" in warnings


async def test_the_operators_config_may_name_a_class(monkeypatch):
    from tests.toolkits.test_toolkit import NOTES

    write("site/installed_notes.py", NOTES)
    monkeypatch.syspath_prepend("site")
    settings = {"module": "installed_notes", "class": "Notes", "base_url": "a.example", "phrase": "x"}
    write("tools/mine.json", json.dumps({"type": "custom", "settings": settings}))
    write("agents/a.agent.md", "---\ntools: [mine__read]\n---\n")
    assert names((await seen("a"))[0]) == ["mine__read"]


@pytest.mark.process
def test_its_schema_tools_and_check_are_served():
    as_package()
    write("wrong.json", '{"shelf_configuration": {"token": "a-wrong-token"}}')
    assert json.loads(retinue("toolkit", "schema", "shelf").stdout)["properties"]["token"]["writeOnly"]
    assert "item [unit]" in retinue("toolkit", "tools", "shelf").stdout
    assert "Refused ***" in retinue("toolkit", "test", "shelf", "--config", "wrong.json", status=1).stderr
