"""What the sources of the toolkits share: checking their options, and files and attachments as documents."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from retinue.config.parsing.document import ConfigDocument
from retinue.config.parsing.validation import validate
from retinue.core.errors import ConfigError, ToolError
from retinue.core.json_text import JsonObject
from retinue.core.limits import MIB
from retinue.core.pagination import batches
from retinue.documents.document import Unreadable
from retinue.documents.reader import FILE_BYTES
from retinue.toolkits.sources import Entry, Source

Download = Callable[[], Awaitable[bytes]]
_WITHOUT_TEXT = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico", ".svg", ".tif", ".tiff", ".heic"),
    *(".mp3", ".wav", ".ogg", ".m4a", ".mp4", ".mov", ".avi", ".mkv", ".webm", ".woff", ".woff2", ".ttf", ".otf"),
)
_ATTACHED = "#attachment-"
_CHECKED_AT_ONCE = 50


class SourceOptions(BaseModel):
    """The keys of an entry in a knowledge base's `sources`, besides `toolkit`."""

    # A misspelt key would index what was to stay out.
    model_config = ConfigDict(extra="forbid", defer_build=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


Options = TypeVar("Options", bound=SourceOptions)


def read_options(model: type[Options], toolkit: str, options: JsonObject) -> Options:
    if empty := [key for key, value in options.items() if value in (None, "")]:  # without it, more would be indexed
        raise ConfigError(f"The source {toolkit}: {empty[0]:.80}: is empty. Give it a value, or leave it out.")
    try:
        return validate(model, ConfigDocument(f"The source {toolkit}", options))
    except ToolError as error:  # the readers of ids are those of the tools
        raise ConfigError(f"The source {toolkit}: {error}") from None


def may_hold_text(file_name: str) -> bool:
    """False for pictures, sound, video and fonts, which are not worth a download."""
    return not file_name.lower().endswith(_WITHOUT_TEXT)


def limited(download: Download, size: int, most: int = FILE_BYTES) -> Download:
    """A download that refuses to start if the file is too large."""

    async def load() -> bytes:
        if size > most:
            raise Unreadable(f"it is larger than the limit of {most // MIB} MiB")
        return await download()

    return load


def attachment_of(record: Entry, id: object, name: str, size: int, version: object, download: Download) -> Entry:
    return Entry(
        source=f"{record.source}{_ATTACHED}{id}",
        title=f"{name} ({record.title})",
        stamp=f"{version} {size} {name} {record.title} {record.metadata}",
        load=limited(download, size),
        file_name=name,
        url=record.url,
        metadata={**record.metadata, "type": "attachment", "filename": name},
    )


class RecordSource(Source):
    """Pages, issues or test cases, which may have attachments. A record's `source` is `prefix` and then its id."""

    prefix: str

    def records(self) -> AsyncIterator[tuple[Entry, list[Entry]]]:
        """List each record with its attachments, if those are wanted."""
        raise NotImplementedError

    async def gone_records(self, ids: list[str]) -> set[str]:
        """Those of a few records that the service says are deleted, or no longer match."""
        raise NotImplementedError

    async def attachment_ids(self, id: str) -> Collection[str]:
        raise NotImplementedError

    async def entries(self) -> AsyncIterator[Entry]:
        async for record, attachments in self.records():
            yield record
            for attachment in attachments:
                if may_hold_text(attachment.file_name):
                    yield attachment

    async def gone(self, sources: Collection[str]) -> Collection[str]:
        lacking: dict[str, list[str]] = {}
        gone = [source for source in sources if not source.startswith(self.prefix)]  # the toolkit has a new address
        for source in sources:
            if source.startswith(self.prefix):
                lacking.setdefault(source.removeprefix(self.prefix).partition(_ATTACHED)[0], []).append(source)
        for ids in batches(list(lacking), _CHECKED_AT_ONCE):
            for id in await self.gone_records(ids):
                gone += lacking.pop(id)
        for id, own in lacking.items():
            if files := [source for source in own if _ATTACHED in source]:
                attached = await self.attachment_ids(id)
                gone += [source for source in files if source.partition(_ATTACHED)[2] not in attached]
        return gone
