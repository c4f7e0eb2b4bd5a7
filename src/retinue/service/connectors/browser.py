"""Picking a repository's files: browsing, estimating, and making uploads of them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from retinue.core import limits
from retinue.core.errors import NotFound, ToolError, UsageError
from retinue.core.types.api import Attached, Estimate, FileInfo, Repository, Skipped, TreeEntry
from retinue.core.types.sdk import Page
from retinue.documents.reader import FILE_BYTES
from retinue.toolkits.forge.api import Entry, ForgeApi
from retinue.toolkits.forge.names import clean_path, repository_name
from retinue.uploads.uploads import Uploads

MOST_FILES = 500
_AT_ONCE = 8
_BYTES_A_TOKEN = 4
_NOT_TEXT = frozenset(
    f".{suffix}"
    for kinds in (
        "png jpg jpeg gif webp bmp ico icns tif tiff heic avif psd mp3 mp4 mov wav ogg webm ttf otf woff woff2 eot",
        "pdf doc docx xls xlsx xlsm xlsb ppt pptx odt ods odp epub msg",
        "zip gz tgz bz2 xz zst 7z rar tar jar whl",
        "exe dll so dylib a o class pyc wasm bin sqlite parquet onnx gguf safetensors",
    )
    for suffix in kinds.split()
)


@dataclass
class _Picked:
    repo: str
    commit: str
    files: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def excess(self) -> str | None:
        if len(self.files) <= MOST_FILES and self.size <= limits.MESSAGE_CHARS:
            return None
        return (
            f"These are {len(self.files):,} files of {self.size:,} bytes, and at most {MOST_FILES} files of "
            f"{limits.MESSAGE_CHARS:,} bytes can be attached. Pick fewer, or exclude some."
        )


class RepositoryBrowser:
    """Browses one connector's repositories for a user, and turns the files that they pick into uploads."""

    def __init__(self, api: ForgeApi) -> None:
        self._api = api

    async def repositories(self, page: int) -> Page[Repository]:
        found, has_more = await self._api.repositories(page)
        items = [
            Repository(
                name=each["full_name"],
                description=each["description"] or "",
                default_branch=each["default_branch"],
                is_private=each["private"],
            )
            for each in found
        ]
        return Page(items, str(page + 1) if has_more else None)

    async def tree(self, repository: str, ref: str | None, path: str) -> list[TreeEntry]:
        [folder] = _cleaned([path])
        picked = await self._start(repository, ref)
        entries = await self._entries(picked, folder, is_deep=False)
        return [TreeEntry(path=entry.path, kind=entry.kind, size=entry.size) for entry in entries]

    async def estimate(
        self, repository: str, ref: str | None, paths: Sequence[str], exclude: Sequence[str]
    ) -> Estimate:
        """Estimate the size of a selection from the tree, without fetching any file."""
        picked = await self._pick(repository, ref, paths, exclude)
        text_bytes = sum(file.size for file in picked.files if _may_be_text(file))
        return Estimate(
            commit=picked.commit,
            files=len(picked.files),
            size=picked.size,
            tokens=-(-text_bytes // _BYTES_A_TOKEN),
            skipped=picked.skipped,
            excess=picked.excess,
        )

    async def attach(
        self, repository: str, ref: str | None, paths: Sequence[str], exclude: Sequence[str], files: Uploads, user: str
    ) -> Attached:
        """Make uploads of the selected files. All are fetched before one is stored, so a failure leaves none."""
        picked = await self._pick(repository, ref, paths, exclude)
        if picked.excess:
            raise UsageError(f"paths: {picked.excess}")
        added: list[FileInfo] = []
        contents = await self._contents(picked)
        try:
            for entry, data in zip(picked.files, contents, strict=True):
                try:
                    added.append(await files.add(user, f"{picked.repo}/{entry.path}", data, from_repository=True))
                except UsageError as error:
                    reason = str(error).rpartition("can't be attached: ")[2].rstrip(".")
                    picked.skipped.append(Skipped(path=entry.path, reason=reason))
        except Exception:
            for file in added:
                await files.delete(file, user)
            raise
        return Attached(commit=picked.commit, files=added, skipped=picked.skipped)

    async def _contents(self, picked: _Picked) -> list[bytes]:
        turn = asyncio.Semaphore(_AT_ONCE)

        async def fetch(entry: Entry) -> bytes:
            async with turn:
                return await self._api.blob(picked.repo, entry.sha)

        try:
            async with asyncio.TaskGroup() as group:
                fetches = [group.create_task(fetch(entry)) for entry in picked.files]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [each.result() for each in fetches]

    async def _start(self, repository: str, ref: str | None) -> _Picked:
        try:
            repo = repository_name(repository)
        except ValueError as error:
            raise UsageError(f"repository: {error}.") from None
        return _Picked(repo, await self._api.commit_of(repo, ref or await self._api.default_branch(repo)))

    async def _pick(self, repository: str, ref: str | None, paths: Sequence[str], exclude: Sequence[str]) -> _Picked:
        wanted, excluded = _cleaned(paths), _patterns(exclude)
        picked = await self._start(repository, ref)
        around: dict[str, dict[str, Entry]] = {}
        found: dict[str, Entry] = {}
        for path in wanted:
            if path and (parent := path.rpartition("/")[0]) not in around:
                around[parent] = {entry.path: entry for entry in await self._entries(picked, parent, is_deep=False)}
            if path and path not in around[parent]:
                raise NotFound(f"{picked.repo} has no file or folder {path!r:.300} at {picked.commit:.10}.")
            is_folder = not path or around[parent][path].kind == "folder"
            entries = await self._entries(picked, path, is_deep=True) if is_folder else [around[parent][path]]
            found |= {entry.path: entry for entry in entries if entry.kind != "folder"}
        named = set(wanted)
        for path, entry in sorted(found.items()):
            if path in named or not excluded.match_file(path):
                if reason := _unfit(entry, path in named):
                    picked.skipped.append(Skipped(path=path, reason=reason))
                else:
                    picked.files.append(entry)
        return picked

    async def _entries(self, picked: _Picked, folder: str, *, is_deep: bool) -> list[Entry]:
        found = await self._api.tree(picked.repo, picked.commit, folder, is_deep=is_deep)
        if found.is_cut:
            raise UsageError(f"{folder or picked.repo} holds too many files to list. Pick folders inside it.")
        return found.items


def _cleaned(paths: Sequence[str]) -> list[str]:
    try:
        return list(dict.fromkeys(clean_path(path, may_be_root=True) for path in paths))
    except ToolError as error:
        raise UsageError(str(error)) from None


def _patterns(exclude: Sequence[str]) -> GitIgnoreSpec:
    # Each star multiplies the time that a pattern can take.
    if slow := next((pattern for pattern in exclude if pattern.replace("**", "*").count("*") > 4), None):
        raise UsageError(f"exclude: {slow!r:.100} has more than 4 wildcards.")
    try:
        return GitIgnoreSpec.from_lines(pattern.strip().removeprefix("./") for pattern in exclude)
    except ValueError as error:
        raise UsageError(f"exclude: {error}. Patterns are written as in .gitignore.") from None


def _may_be_text(file: Entry) -> bool:
    return PurePosixPath(file.path).suffix.lower() not in _NOT_TEXT


def _unfit(entry: Entry, is_named: bool) -> str | None:
    if entry.kind != "file":
        return f"it is a {entry.kind}"
    if not entry.size:
        return "it is empty"
    if entry.size > FILE_BYTES:
        return f"it is larger than the limit of {FILE_BYTES:,} bytes"
    return None if is_named or _may_be_text(entry) else "it is not text, and was not picked by name"
