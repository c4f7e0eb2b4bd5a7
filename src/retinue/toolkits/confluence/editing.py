"""A planned change to a page. It is checked whole before anything is sent, and the preview shows that same plan."""

from dataclasses import dataclass, field
from functools import partial
from html import escape

from retinue.core.errors import ToolError
from retinue.toolkits.atlassian.losses import dropped, noted
from retinue.toolkits.confluence import storage
from retinue.toolkits.confluence.api import Body, DataCenter, Page
from retinue.toolkits.plans import Step
from retinue.toolkits.text import diff


def clean_labels(labels: list[str]) -> list[str]:
    """Put labels in lower case, as Confluence keeps them, and join their words, which it would split."""
    return list(dict.fromkeys("-".join(label.lower().split()) for label in labels if label.strip()))


def patched(page: Page, old: str, new: str) -> str:
    """The page's storage with one piece replaced, and every other byte as it was."""
    body = page.storage or ""
    if old not in body:  # it may be the text as a reader sees it
        old, new = escape(old, quote=False), escape(new, quote=False)
    if not old or old not in body:
        raise ToolError(f"{page} doesn't have old_text. Read it with format=storage, and copy the text exactly.")
    if body.find(old) != body.rfind(old):
        raise ToolError(f"{page} has old_text more than once. Give more of what is around it.")
    result = body.replace(old, new)
    if storage.is_valid(body):
        storage.parse(result)
    return result


def lost_by(page: Page, body: Body) -> str:
    kept = storage.rich_parts(body[0]) if body[1] == "storage" else ()
    return dropped(storage.rich_parts(page.storage or ""), kept)


@dataclass
class Edit:
    page: Page
    title: str | None = None
    body: Body | None = None
    lost: str = ""
    add_labels: list[str] = field(default_factory=list)
    remove_labels: list[str] = field(default_factory=list)

    def preview(self) -> str:
        page, parts = self.page, []
        if self.title:
            parts.append(diff(page.title, self.title, f"Title of page {page.id}"))
        if self.body:
            parts.append(diff(storage.in_lines(page.storage or ""), storage.in_lines(self.body[0]), str(page)))
        if self.add_labels or self.remove_labels:
            parts.append(diff("\n".join(self.remove_labels), "\n".join(self.add_labels), f"Labels of {page}"))
        return noted("\n".join(parts), self.lost) or f"{page}: no change."

    def steps(self, api: DataCenter) -> list[Step]:
        page = self.page

        async def save() -> str:
            saved = await api.update(page, self.title or page.title, self.body or (page.storage or "", "storage"))
            return noted(f"Updated {saved} to version {saved.version}. {saved.link}", self.lost)

        async def add() -> str:
            await api.add_labels(page.id, self.add_labels)
            return f"Labelled {page}: {', '.join(self.add_labels)}."

        async def remove(label: str) -> str:
            await api.remove_label(page.id, label)
            return f"Removed the label {label} from {page}."

        return [
            *([(f"update {page}", save)] if self.title or self.body else []),
            *([(f"label {page}", add)] if self.add_labels else []),
            *((f"remove the label {label} from {page}", partial(remove, label)) for label in self.remove_labels),
        ]
