"""From the entries of a base's `sources` to the sources themselves, and to words for people."""

import json
from collections.abc import AsyncIterator

from yarl import URL

from retinue.config.parsing.document import map_texts
from retinue.core.errors import RetinueError
from retinue.core.ids import keyed_id
from retinue.core.json_text import JsonObject
from retinue.core.secrets import Masker
from retinue.knowledge.bases import Bases
from retinue.knowledge.settings import KnowledgeSettings
from retinue.knowledge.sources import Folder, WebPage
from retinue.net.address_filter import AddressFilter
from retinue.toolkits.sources import Entry, Source


class _Broken(Source):
    """A source that can't be made. It fails like one that is down, so its documents stay."""

    def __init__(self, description: str, error: RetinueError) -> None:
        self.description = description
        self._error = error

    def entries(self) -> AsyncIterator[Entry]:
        raise self._error


async def sources_of(
    bases: Bases, settings: KnowledgeSettings, owner: str | None, only: str | None = None
) -> dict[str, Source]:
    """Make a base's sources, by their ids. A base with an `owner` came through the API."""
    made: dict[str, Source] = {}
    for entry in settings.sources:
        if only in (None, key := keyed_id("src", "", json.dumps(entry, sort_keys=True))):
            try:
                made[key] = await source_of(bases, entry, owner)
            except RetinueError as error:
                made[key] = _Broken(in_words(entry).partition(", read with")[0], error)
    return made


async def source_of(bases: Bases, entry: JsonObject, owner: str | None) -> Source:
    if "folder" in entry:
        return Folder(entry["folder"], entry.get("include", ()), entry.get("exclude", ()), bases.settings)
    if "url" in entry:
        own_choice = AddressFilter([*bases.settings.server.allowed_urls, str(URL(entry["url"]).origin())])
        return WebPage(entry["url"], bases.address_filter if owner else own_choice)
    toolkit = await bases.find_toolkit(owner, entry["toolkit"])
    return toolkit.source({key: value for key, value in entry.items() if key != "toolkit"})


def in_words(entry: JsonObject) -> str:
    if "folder" in entry:
        return f"The folder {entry['folder']}"
    if "url" in entry:
        return f"The page {URL(entry['url']).with_user(None)}"
    options = ", ".join(f"{key}: {value}" for key, value in entry.items() if key != "toolkit")
    return (
        f"The toolkit {entry['toolkit']}{f' ({options})' if options else ''}, read with that toolkit's credentials. "
        "Whoever can search this base can read all of it"
    )


def shown(settings: KnowledgeSettings, mask: Masker) -> JsonObject:
    """The settings that were given, without secrets."""
    given: JsonObject = map_texts(settings.model_dump(exclude_defaults=True), mask)
    return given
