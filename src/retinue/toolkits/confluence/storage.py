"""Confluence's storage format. A page is parsed to check it and to show it, and never written back from the tree."""

import re
from collections.abc import Iterator
from html import escape
from html.entities import html5
from typing import Any, Literal
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bs4 import BeautifulSoup

from retinue.core.errors import ToolError
from retinue.documents.html import markdown_of
from retinue.toolkits.atlassian.markdown import parser, tokens

Representation = Literal["storage", "markdown", "wiki"]
_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w+;)", re.DOTALL)
_BLOCK_END = re.compile(r"(</(?:p|h\d|li|tr|ul|ol|table|ac:structured-macro|ac:task)>)")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TARGETS = ("content-title", "filename", "username", "account-id", "userkey", "space-key", "value", "content-id")
_RICH = {
    "ac:task-list": "task list",
    "ac:layout": "layout",
    "ac:inline-comment-marker": "anchor of an inline comment",
    "ac:adf-extension": "extension",
    "ac:emoticon": "emoticon",
    "time": "date",
}
_AS_HTML = {"ac:task-list": "ul", "ac:task": "li", "ac:layout-cell": "div", "ac:rich-text-body": "div"}
_UNSEEN = ("ac:parameter", "ac:task-id", "ac:task-uuid", "ac:placeholder", "ac:adf-attribute", "ac:adf-fallback")


def parse(storage: str) -> Element:
    def numbered(found: re.Match[str]) -> str:
        return "".join(f"&#{ord(letter)};" for letter in html5[found[1]]) if found[1] in html5 else found[0]

    builder, reader = TreeBuilder(), expat.ParserCreate()
    reader.StartElementHandler, reader.EndElementHandler = builder.start, builder.end
    reader.CharacterDataHandler = builder.data
    whole = f"<div>{_ENTITY.sub(numbered, storage)}</div>".encode()
    try:
        reader.Parse(whole, True)
    except expat.ExpatError as error:
        near = whole[max(reader.ErrorByteIndex - 60, 5) : reader.ErrorByteIndex + 20].decode(errors="ignore")
        raise ToolError(
            f"This is not valid storage format (XHTML): {expat.ErrorString(error.code)}, near {near!r}. "
            "Close every tag, as in <br/>, and write & and < in text as &amp; and &lt;."
        ) from None
    return builder.close()


def is_valid(storage: str) -> bool:
    try:
        parse(storage)
    except ToolError:
        return False
    return True


def text(value: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", value))


def from_model(body: str, representation: Representation) -> tuple[str, str]:
    """The value and the representation to send."""
    if representation == "wiki":
        return body, "wiki"
    body = _NOT_IN_XML.sub("\ufffd", body.removeprefix("\ufeff"))
    if representation == "markdown":
        markdown = parser()
        markdown.add_render_rule("fence", _code_macro)
        body = markdown.renderer.render(tokens(body), markdown.options, {})
        body = _NOT_IN_XML.sub("\ufffd", body)  # again, for what an entity such as &#12; has become
    elif not re.search(r"</|/>|<(p|br|h\d|ul|ol|table|div|ac:[\w-]+)[ >]", body) and (
        "\n" in body or not is_valid(body)
    ):
        paragraphs = re.split(r"\n\s*\n", body.replace("\r\n", "\n").strip())  # plain text
        body = "".join(f"<p>{text(each)}</p>".replace("\n", "<br/>") for each in paragraphs)
    parse(body)
    return body, "storage"


def _code_macro(_renderer: object, found: Any, index: int, *_: object) -> str:
    words, code = found[index].info.split(), found[index].content.removesuffix("\n").replace("]]>", "]]]]><![CDATA[>")
    language = f'<ac:parameter ac:name="language">{text(words[0])}</ac:parameter>' if words else ""
    body = f"<ac:plain-text-body><![CDATA[{code}]]></ac:plain-text-body>"
    return f'<ac:structured-macro ac:name="code">{language}{body}</ac:structured-macro>'


def reference(name: str, caption: str | None, *, is_image: bool) -> str:
    file = f'<ri:attachment ri:filename="{text(name)}"/>'
    shown = f"<p><ac:image>{file}</ac:image></p>" if is_image else f"<p><ac:link>{file}</ac:link></p>"
    return f"{shown}<p><em>{text(caption)}</em></p>" if caption else shown


def in_lines(storage: str) -> str:
    """Break a page into lines for a diff, since it is stored as one."""
    return _BLOCK_END.sub("\\1\n", storage)


def rich_parts(storage: str) -> Iterator[str]:
    """Names what a rewrite could drop unnoticed."""
    if not is_valid(storage):
        yield from (f"<{name}>" for name in re.findall(r"<((?:ac|ri):[\w-]+)", storage))
        return
    for element in parse(storage).iter():
        if element.tag in ("ac:structured-macro", "ac:macro"):
            yield f"the macro {element.get('ac:name')}"
        elif element.tag == "ri:user":
            yield f"the mention of {_target(element)}"
        elif element.tag.startswith("ri:"):
            yield f"the {element.tag[3:]} {_target(element)}"
        elif element.tag in _RICH:
            yield f"the {_RICH[element.tag]}"


def to_markdown(storage: str) -> str:
    try:
        return markdown_of(BeautifulSoup(_html(parse(storage)), "html.parser"))
    except (ToolError, RecursionError):
        return storage


def _target(element: Element) -> str:
    return next(filter(None, (part.get(f"ri:{name}") for part in element.iter() for name in _TARGETS)), "")


def _html(element: Element) -> str:
    tag = _AS_HTML.get(element.tag, element.tag)
    inner = escape(element.text or "") + "".join(_html(child) + escape(child.tail or "") for child in element)
    match tag:
        case "ac:structured-macro" | "ac:macro":
            values = (f"{p.get('ac:name')}={p.text or _target(p)}" for p in element if p.tag == "ac:parameter")
            label = escape(f"[macro {' '.join([element.get('ac:name', ''), *values])}]")
            return f"<blockquote><p>{label}</p>{inner}</blockquote>" if inner.strip() else label
        case "ac:plain-text-body":
            return f"<pre>{inner}</pre>"
        case "ri:user":
            return escape(f"@{_target(element)}")
        case "ac:image":
            return escape(f"[image: {_target(element)}]")
        case "ac:task-status":
            return "[x] " if inner == "complete" else "[ ] "
        case "ac:emoticon" | "time":
            return escape(element.get("datetime") or f":{element.get('ac:name')}:")
    if tag.startswith("ri:"):
        return escape(f"[{tag[3:]}: {_target(element)}]")
    if ":" in tag:
        return "" if tag in _UNSEEN else inner
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items())
    return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"
