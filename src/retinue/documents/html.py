"""HTML as Markdown for a model."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from textwrap import indent
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Comment, Tag
from bs4.element import NavigableString
from markdownify import MarkdownConverter
from w3lib.encoding import html_body_declared_encoding

from retinue.documents.builder import NUMERALS, Builder, numeral, one_line, scripted

_NUMBER = "item number"  # no page can have an attribute with a space
_COUNT = re.compile("[0-9]{1,9}")
_NEVER_SHOWN = ["script", "style", "template", "title"]
_TABLE_TAGS = ["table", "thead", "tbody", "tfoot", "tr", "td", "th"]
_HIDDEN = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_STRUCK = re.compile("line-through", re.IGNORECASE)
_LIST_STYLE = re.compile("(lower|upper)-(alpha|latin|roman)")
_WIDEST_SPAN = 100


class _Converter(MarkdownConverter):
    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Convert a list's item. The library counts each item's siblings anew, which takes minutes for a long list."""
        bullet = f"{el[_NUMBER]}. " if el.has_attr(_NUMBER) else "- "
        return f"{bullet}{indent(text.strip(), ' ' * len(bullet)).lstrip()}\n" if text.strip() else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if el.find("a") else scripted(text, is_raised=True)

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return scripted(text, is_raised=False)

    def convert_strike(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"~~{text}~~" if text.strip() else text

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        kind = str(el.get("type")).lower()
        if kind in ("checkbox", "radio"):
            return "[x] " if el.has_attr("checked") else "[ ] "
        return f"[{el['value']}]" if el.get("value") and kind not in ("hidden", "password") else ""

    def convert_select(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        chosen = el.find_all("option", selected=True) or el.find_all("option", limit=1)
        return f"[{', '.join(option.get_text(strip=True) for option in chosen)}]"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        span = min(int(str(el.get("colspan", "1"))), _WIDEST_SPAN)
        return " " + one_line(text).replace("|", "\\|") + " |" * max(span, 1)

    convert_th = convert_td


def read_web_page(html: str, url: str, *, links: bool, images: bool) -> str:
    """A fetched page without its menus. Its addresses are made absolute."""
    page, title = _parsed(html)
    for tag in page.find_all(["svg", "iframe", "nav"]):
        tag.clear()
    base = page.find("base", href=True)
    url = (_absolute(url, base["href"]) if isinstance(base, Tag) else "") or url
    for name, attribute in (("a", "href"), ("img", "src")):
        for tag in page.find_all(name, attrs={attribute: True}):
            tag[attribute] = _absolute(url, tag[attribute])
    left_out = [name for name, is_kept in (("a", links), ("img", images)) if not is_kept]
    return f"{title}\n\n{markdown_of(page, escape_asterisks=False, strip=left_out)}".strip()


def read_page_file(data: bytes, encoding: str, out: Builder) -> None:
    """Add a saved page. `encoding` is for one that names none."""
    html = data.decode(html_body_declared_encoding(data) or encoding, "replace")
    if not read_saved_page(html, out):
        out.add(html.replace("\r\n", "\n"))  # its scripts draw it all, so its source says more


def read_saved_page(html: str, out: Builder) -> bool:
    """Add an HTML file or a mail's body, as a browser shows it without running its scripts. False if it is blank."""
    if re.search("<script", html, re.IGNORECASE):
        out.note("The page's scripts were not run, so whatever they would add is missing.")
    page, title = _parsed(html)
    for tag in [*page.find_all(hidden=True), *page.find_all(style=_HIDDEN)]:
        tag.extract()
    for tag in page.find_all("a", href=True):
        tag["href"] = _absolute("", tag["href"])
    for tag in page.find_all("img"):
        source, alt = str(tag.get("src", "")), str(tag.get("alt", ""))
        is_spacer = any(str(tag.get(side)) in ("0", "1") for side in ("width", "height"))
        if is_spacer:
            tag.replace_with("")
        else:  # a mail's own pictures follow its text, and others are never fetched
            tag.replace_with(f"[Picture: {alt}]" if source.startswith("cid:") else out.picture(_inlined(source), alt))
    out.add(title, text := markdown_of(page, escape_asterisks=False))
    return bool(text)


def _parsed(html: str) -> tuple[BeautifulSoup, str]:
    page = BeautifulSoup(f"<!doctype html>{html}", "lxml")  # or it warns of a page that looks like a URL or XML
    title = one_line(page.title.get_text()) if page.title else ""
    for tag in page.find_all(_NEVER_SHOWN):
        tag.clear()
    for text in list(_struck_by_style(page)):
        text.wrap(page.new_tag("del"))
    for table in page.find_all("table"):
        if table.name == "table" and table.find("table"):
            for tag in _giving_way(table):
                tag.name = "div"
    return page, f"Title: {title}" if title else ""


def _struck_by_style(page: Tag) -> Iterator[NavigableString]:
    """The texts that only a style strikes out. It takes one pass, however deeply unclosed tags nest."""
    waiting = [(page, False)]
    while waiting:
        tag, is_struck = waiting.pop()
        for each in tag.children:
            if isinstance(each, Tag) and each.name not in ("del", "s", "strike"):
                waiting.append((each, is_struck or bool(_STRUCK.search(str(each.get("style"))))))
            elif is_struck and isinstance(each, NavigableString) and not isinstance(each, Comment) and each.strip():
                yield each


def _giving_way(table: Tag) -> list[Tag]:
    """Of a table that holds others, the tags that become plain blocks, since Markdown can't nest tables."""
    rows = _rows(table)
    cells = [row.find_all(True, recursive=False) for row in rows]
    has_heads = any(left.name == right.name == "th" for row in cells for left, right in pairwise(row))
    heads = (tag for tag in table.descendants if isinstance(tag, Tag) and tag.name == "th")
    if has_heads and all(head.find_parent("table") is table for head in heads):  # it holds data
        inner = (tag for tag in table.find_all("table") if tag.find_parent("table") is table)
        return [tag for each in inner for tag in (each, *each.find_all(_TABLE_TAGS))]
    return [table, *rows, *chain.from_iterable(cells)]  # it only lays the page out


def _rows(table: Tag) -> list[Tag]:
    """A table's own rows. A CSS selector would search every table inside it too, which is slow where they nest."""
    parts = table.find_all(True, recursive=False)
    return [row for part in parts for row in ([part] if part.name == "tr" else part.find_all("tr", recursive=False))]


def _inlined(source: str) -> bytes | None:
    with suppress(ValueError):
        return b64decode(source.partition(",")[2]) if source.startswith("data:image/") else None
    return None


def _absolute(base: str, link: object) -> str:
    """Make an address absolute, or empty if a model can't follow it, as with a script or an inlined image."""
    try:
        target = urljoin(base, str(link).strip())
    except ValueError:
        return ""
    return target if target.lower().startswith(("http:", "https:", "mailto:")) else ""


def _fill_row_spans(page: BeautifulSoup, table: Tag) -> None:
    """Give each row a cell where one from above reaches into it, or its own cells would slide to the left."""
    reaching: dict[int, int] = {}
    for row in _rows(table):
        cells, column = row.find_all(["td", "th"], recursive=False), 0
        for cell in cells:
            while reaching.get(column):
                cell.insert_before(page.new_tag("td", string="\u2191"))
                reaching[column] -= 1
                column += 1
            width = min(int(str(cell.get("colspan", "1"))), _WIDEST_SPAN)
            if _COUNT.fullmatch(rows := str(cell.get("rowspan"))) and int(rows) > 1:
                reaching |= dict.fromkeys(range(column, column + width), int(rows) - 1)
            column += width
        reaching = {place: rows - (place >= column) for place, rows in reaching.items() if rows}


def _number_items(listing: Tag) -> None:
    items, step = listing.find_all("li", recursive=False), -1 if listing.has_attr("reversed") else 1
    start, styled = str(listing.get("start")), _LIST_STYLE.search(str(listing.get("style")))
    number = int(start) if _COUNT.fullmatch(start) else len(items) if step < 0 else 1
    typed = NUMERALS.get(str(listing.get("type")), "")
    kind = styled[0].replace("-", "_").replace("latin", "alpha") if styled else typed
    for item in items:
        number = int(own) if _COUNT.fullmatch(own := str(item.get("value"))) else number
        item[_NUMBER] = numeral(kind, number)
        number += step


def markdown_of(page: BeautifulSoup, **options: Any) -> str:
    """Convert HTML to Markdown. `options` are markdownify's."""
    for numbered in page.find_all("ol"):
        _number_items(numbered)
    for cell in page.find_all(colspan=True):
        if not _COUNT.fullmatch(str(cell["colspan"])):  # the library fails on digits that `int` doesn't take
            del cell["colspan"]
    for table in page.find_all("table"):
        if any(row.find(rowspan=True, recursive=False) for row in _rows(table)):
            _fill_row_spans(page, table)
    try:
        return _Converter(heading_style="ATX", escape_underscores=False, **options).convert_soup(page).strip()
    except RecursionError:  # tags that are never closed nest without end
        return page.get_text("\n", strip=True)
