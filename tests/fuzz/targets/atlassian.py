"""Jira's documents (ADF) and Confluence's storage format, to and from Markdown."""

import json
from contextlib import suppress
from xml.etree import ElementTree

from retinue.core.errors import ToolError
from retinue.core.json_text import parse_arguments
from retinue.toolkits.atlassian.markdown import tokens
from retinue.toolkits.confluence import storage
from retinue.toolkits.jira.from_adf import rich_parts, to_markdown
from retinue.toolkits.jira.render import shown
from retinue.toolkits.jira.to_adf import to_adf
from tests.fuzz.inputs import text_of

SEEDS = [
    "# A\n\n**b _c_** ~~d~~ `e` [f](http://g 'h') ![i](j) <https://k> [~accountid:1] [@L](mention:2) &amp; a  \nb",
    "3. a\n   - b\n\n> c\n> # d\n\n---\n```py\n]]>\n```\n\n    e\n\n| a | b |\n|:--|--:|\n| [x] | 2 |\n\n[x]: /y\n",
    '<p>a&nbsp;<ac:link><ri:user ri:account-id="1"/></ac:link><time datetime="2030"/></p><ol start="2"><li>b</li></ol>'
    '<ac:structured-macro ac:name="code"><ac:parameter ac:name="c">d</ac:parameter><ac:plain-text-body><![CDATA[e]]>'
    '</ac:plain-text-body></ac:structured-macro><table><tr><td colspan="2" rowspan="2">f</td></tr><tr/></table>',
    json.dumps(to_adf("## a\n2. [**b**](c)\n\n|d|\n|-|\n\n```e\nf\n```")),
]
WORDS = [
    *("&#1;", "&#xFFFF;", "&#0;", "&#13;", "&NewLine;", "<![CDATA[", "]]>", "<!--", "<?", "\\", "```", "***", "\x0c"),
    *("ac:task", "ac:task-status", "ac:image", "ri:page", "h7", "video"),
    *("date", "timestamp", "taskItem", "mention", "panel", "attrs", "marks"),
]


def check(data):
    text = text_of(data)
    storage.to_markdown(text).encode()
    list(storage.rich_parts(text))
    with suppress(ToolError):
        storage.from_model(text, "storage")
    try:
        given = parse_arguments(text)
    except ValueError:
        pass
    else:
        list(rich_parts(given))
        return shown(given).encode()
    try:
        tokens(text)
    except ToolError:  # it passes a limit
        return None
    ElementTree.fromstring(f'<page xmlns:ac="ac">{storage.from_model(text, "markdown")[0]}</page>')
    check_node(document := to_adf(text))
    to_markdown(document).encode()
    return True


def check_node(node):
    """Check the rules for which Jira refuses a whole document."""
    kinds = [mark["type"] for mark in node.get("marks", ())]
    assert len(kinds) == len(set(kinds)) and ("code" not in kinds or set(kinds) <= {"code", "link"})
    assert node["type"] != "text" or node["text"]
    if node["type"] in ("bulletList", "orderedList", "listItem", "blockquote", "table", "tableRow"):
        assert node["content"]
    for child in node.get("content", ()):
        check_node(child)
