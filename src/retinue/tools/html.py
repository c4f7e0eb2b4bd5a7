"""HTML as Markdown for a model."""

import re
from textwrap import indent
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_NUMBER = "item number"  # no page can have an attribute with a space
_COUNT = re.compile("[0-9]{1,9}")


class _Converter(MarkdownConverter):
    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library counts each item's siblings anew, which takes minutes for a long numbered list."""
        bullet = f"{el[_NUMBER]}. " if el.has_attr(_NUMBER) else "- "
        return f"{bullet}{indent(text.strip(), ' ' * len(bullet)).lstrip()}\n" if text.strip() else ""


def markdown_of(page: BeautifulSoup, **options: Any) -> str:
    """`options` are markdownify's."""
    for numbered in page.find_all("ol"):
        start = str(numbered.get("start"))
        first = int(start) if _COUNT.fullmatch(start) else 1
        for number, item in enumerate(numbered.find_all("li", recursive=False), first):
            item[_NUMBER] = str(number)
    for cell in page.find_all(colspan=True):
        if not _COUNT.fullmatch(str(cell["colspan"])):  # the library fails on digits that `int` doesn't take
            del cell["colspan"]
    try:
        return _Converter(heading_style="ATX", escape_underscores=False, **options).convert_soup(page).strip()
    except RecursionError:  # tags that are never closed nest without end
        return page.get_text("\n", strip=True)
