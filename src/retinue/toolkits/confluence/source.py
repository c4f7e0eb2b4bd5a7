"""Confluence's pages as the documents of a knowledge base."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from retinue.config.sections.notices import as_list
from retinue.core.errors import ConfigError
from retinue.core.json_text import JsonObject
from retinue.core.pagination import batches
from retinue.toolkits.atlassian.attachments import Attachment
from retinue.toolkits.atlassian.queries import split_order
from retinue.toolkits.confluence import storage
from retinue.toolkits.confluence.api import Page, page_id, quoted
from retinue.toolkits.confluence.reading import Reading
from retinue.toolkits.service import ServiceError
from retinue.toolkits.service_source import RecordSource, SourceOptions, attachment_of, read_options
from retinue.toolkits.sources import Entry

_IDS_AT_ONCE = 100


class _Options(SourceOptions):
    space: str | None = Field(default=None, min_length=1)
    page_ids: Annotated[list[Annotated[str, AfterValidator(page_id)]], BeforeValidator(as_list)] = Field(
        default=[], min_length=1
    )
    label: str | None = Field(default=None, min_length=1)
    cql: str | None = Field(default=None, min_length=1)
    attachments: bool = False


class Pages(RecordSource):
    """The pages that meet all the options that are given."""

    def __init__(self, toolkit: Reading, options: JsonObject) -> None:
        self._options = given = read_options(_Options, toolkit.name, options)
        self._api = toolkit.api
        space = given.space or (None if given.page_ids or given.cql else toolkit.settings.space)
        cql, self._order = split_order(given.cql or "")
        conditions = [
            *([f"space = {quoted(space)}"] if space else []),
            *([f"label = {quoted(given.label.lower())}"] if given.label else []),
            *([f"({cql})"] if cql else []),
        ]
        if not (conditions or given.page_ids):
            raise ConfigError(f"The source {toolkit.name} needs one of space, page_ids, label and cql.")
        self._cql = " and ".join(["type = page", *conditions])
        self.description = f"The pages of {toolkit.name}{' where ' * bool(conditions)}{' and '.join(conditions)}"
        self.prefix = f"{self._api.base_url}/pages/viewpage.action?pageId="  # it has no title, which can change

    async def records(self) -> AsyncIterator[tuple[Entry, list[Entry]]]:
        queries = [_among(self._cql, ids) for ids in batches(self._options.page_ids, _IDS_AT_ONCE)]
        for cql in queries or [self._cql]:
            async for page in self._api.every_match(f"{cql} {self._order}"):
                entry = self._entry(page)
                files = await self._attachments(page.id) if self._options.attachments else []
                yield entry, [self._attachment(entry, file) for file in files]

    async def gone_records(self, ids: list[str]) -> set[str]:
        # A search also lacks a page while its index is rebuilt. So it counts only if it finds the page by id alone.
        known, matching = [
            {page.id async for page in self._api.every_match(_among(cql, ids))} for cql in ("type = page", self._cql)
        ]
        return {id for id in ids if id not in matching and (id in known or await self._is_deleted(id))}

    async def attachment_ids(self, id: str) -> Collection[str]:
        return {file.id for file in await self._api.attachments(id)}

    def _entry(self, page: Page) -> Entry:
        about = {"type": "page", "id": page.id, "space": page.space, "version": page.version}
        return Entry(
            source=self.prefix + page.id,
            title=page.title,
            stamp=f"{page.version} {page.link}" if page.version else None,
            load=partial(self._text, page.id),
            url=page.link or self.prefix + page.id,
            metadata={**about, "updated_on": page.updated},
        )

    def _attachment(self, page: Entry, file: Attachment) -> Entry:
        download = partial(self._api.download, file.url, file.media_type)
        return attachment_of(page, file.id, file.name, file.size, file.version, download)

    async def _text(self, id: str) -> str:
        page = await self._api.page(id)
        return f"# {page.title}\n\n{await asyncio.to_thread(storage.to_markdown, page.storage or '')}"

    async def _attachments(self, id: str) -> list[Attachment]:
        try:
            return await self._api.attachments(id)
        except ServiceError as error:
            if error.status != 404:  # the search still lists a page that has just been deleted
                raise
            return []

    async def _is_deleted(self, id: str) -> bool:
        try:
            return (await self._api.page(id)).status != "current"
        except ServiceError as error:
            if error.status != 404:
                raise
            return True


def _among(cql: str, ids: Sequence[str]) -> str:
    return f"{cql} and id in ({', '.join(ids)})"
