"""What a model or a page can send that is malformed, or costly out of proportion."""

import json

import pytest

from retinue.core.errors import ToolError
from retinue.toolkits.confluence import storage
from retinue.toolkits.jira import render
from retinue.toolkits.jira.from_adf import rich_parts
from retinue.toolkits.jira.to_adf import document, to_adf
from retinue.toolkits.patches import parse_patch


@pytest.mark.parametrize("path", ['"a/f\\"', '"a/f\ud800"'], ids=["backslash", "surrogate"])
def test_a_patch_with_a_broken_quoted_path_is_refused(path):
    with pytest.raises(ToolError, match="The patch's path"):
        parse_patch(f"--- {path}\n+++ b/f\n@@\n+a\n")


def test_hunks_without_line_numbers_are_found_as_whole_lines():
    def patched(text, hunks):
        return parse_patch(f"--- a/f\n+++ b/f\n{hunks}")[0].apply(text)

    assert patched("ab\na\nb\n\nc", "@@\n-a\n+x\n@@\n \n-c\n+y\n") == "ab\nx\nb\n\ny"
    assert patched("", "@@\n+a\n") == "a\n"
    for text, hunk in [("a\na\na\n", "@@\n a\n-a\n"), ("a\n", "@@\n+b\n")]:
        with pytest.raises(ToolError, match="fits several places"):
            patched(text, hunk)


@pytest.mark.slow
def test_markdown_past_a_limit_is_refused():
    with pytest.raises(ToolError, match="limit of 200,000 characters"):
        to_adf("a" * 200_001)
    sparse = "|a" * 200 + "\n" + "|-" * 200 + "\n" + "|\n" * 170 + "\n"
    with pytest.raises(ToolError, match="cells and paragraphs"):
        to_adf(sparse * 100)
    with pytest.raises(ToolError, match=r"limit of 5,000 `\[` outside code blocks"):
        to_adf("[" * 100_000)
    assert to_adf(f"```\n{'[' * 100_000}\n```")["content"][0]["content"][0]["text"] == "[" * 100_000


@pytest.mark.parametrize(
    "node",
    [
        "text",
        {"type": ["text"]},
        {"type": "heading", "attrs": ["1"], "content": 1},
        {"type": "text", "text": "a", "marks": [{"type": "link"}]},
        {"type": "date", "attrs": {"timestamp": "9" * 30}},
    ],
)
def test_malformed_adf_is_shown_as_its_json(node):
    assert json.loads(render.shown(document(node))) == document(node)
    assert len(list(rich_parts(document(node)))) <= 1


@pytest.mark.parametrize("span", ["²", "9" * 5000], ids=["superscript", "long"])
def test_a_cell_with_an_odd_span_is_still_read(span):
    assert "| a |" in storage.to_markdown(f'<table><tr><td colspan="{span}">a</td></tr></table>')


@pytest.mark.parametrize("markdown", ["a&#12;b", "[c](d 'a&#xC;b')"])
def test_an_entity_for_a_character_that_xml_lacks_is_replaced(markdown):
    assert "a\ufffdb" in storage.from_model(markdown, "markdown")[0]
