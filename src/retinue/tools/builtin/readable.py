"""A response's body as text for a model."""

import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from w3lib.encoding import html_to_unicode

from retinue.core.errors import ToolError
from retinue.tools.html import markdown_of

_HTML_START = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
_NEVER_IN_TEXT = re.compile(r"[\x00-\x08]")
_UNREAD = ["script", "style", "template", "svg", "iframe", "title", "nav"]


def readable(body: bytes, content_type: str, url: str, *, links: bool, images: bool) -> str:
    kind = content_type.partition(";")[0].strip().lower()
    _, text = html_to_unicode(content_type, body)
    if kind in ("text/html", "application/xhtml+xml") or (not kind and _HTML_START.match(text)):
        return _markdown(text, url, links, images) or "The page has no text. It may need JavaScript, which isn't run."
    if _NEVER_IN_TEXT.search(text, 0, 4096):
        raise ToolError(f"That is a binary file ({kind or 'no type':.100}), and only web pages and text can be read.")
    return text


def _markdown(html: str, url: str, links: bool, images: bool) -> str:
    page = BeautifulSoup(f"<!doctype html>{html}", "lxml")  # or it warns of a page that looks like a URL or XML
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.find_all(_UNREAD):
        tag.clear()
    base = page.find("base", href=True)
    url = (_absolute(url, base["href"]) if isinstance(base, Tag) else "") or url
    for name, attribute in (("a", "href"), ("img", "src")):
        for tag in page.find_all(name, attrs={attribute: True}):
            tag[attribute] = _absolute(url, tag[attribute])
    left_out = [name for name, is_kept in (("a", links), ("img", images)) if not is_kept]
    text = markdown_of(page, escape_asterisks=False, strip=left_out)
    return f"Title: {title}\n\n{text}".strip() if title else text


def _absolute(base: str, link: object) -> str:
    """Empty for what a model can't follow, such as a script or an inlined image."""
    try:
        target = urljoin(base, str(link).strip())
    except ValueError:
        return ""
    return target if target.lower().startswith(("http:", "https:", "mailto:")) else ""
