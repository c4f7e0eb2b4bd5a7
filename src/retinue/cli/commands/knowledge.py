"""What `retinue knowledge` does, in this process or through a server."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from retinue.cli import exit_codes
from retinue.cli.bootstrap import App, as_local, with_app
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.config.parsing.document import read_text, shown
from retinue.config.parsing.validation import same_key
from retinue.core.errors import Conflict, NotFound, UsageError
from retinue.core.json_text import JsonObject, to_text
from retinue.core.pagination import every_item
from retinue.core.words import counted
from retinue.knowledge.types import KnowledgeInfo, SyncReport

if TYPE_CHECKING:
    from retinue import Client, Retinue

_MOST_LISTED = 20
_QUIET_SECONDS = 10


class Commands:
    """Each method is a command, and returns its exit status."""

    def __init__(self, terminal: Terminal, url: str | None, *, as_json: bool) -> None:
        self._terminal = terminal
        self._url = url
        self._as_json = as_json
        self._told_at = time.monotonic()

    def list_bases(self) -> int:
        async def job(app: App) -> None:
            found = await app.knowledge_bases()
            if self._as_json:
                self._terminal.print_items(found)
            elif found:
                self._terminal.print_table([("NAME", "STATUS", "DOCUMENTS", "UNREAD", "SEARCH"), *map(_row, found)])
            else:
                create = self._terminal.command("knowledge", "create", "NAME", "FOLDER")
                self._terminal.note(f"There are no knowledge bases. Make one: {create}")

        return self._run(job)

    def create(self, name: str, sources: Sequence[str], settings: JsonObject) -> int:
        entries = [*map(_entry, sources)]

        async def job(app: App) -> None:
            if (local := as_local(app)) is None:
                await cast("Client", app).create_knowledge(name, **settings)
                return await self._add_remotely(cast("Client", app), name, entries)
            if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
                raise UsageError("A base's name must be up to 40 ASCII letters, digits, `-` and `_`.")
            path = local.settings.plugins.tools_dir / f"{name}.yaml"
            if path.exists() or name in dict(local.toolsets()):
                raise Conflict(f"There already is a toolset called {name}.")
            local.toolkit("knowledge", given := {**settings, "sources": entries})  # which checks them
            path.parent.mkdir(parents=True, exist_ok=True)
            YAML(pure=True).dump({"type": "knowledge", **given}, path)
            return self._terminal.note(f"Wrote {shown(path)}.")

        self._run(job)
        status = self.sync(name)
        self._terminal.note(f"To give it to an agent, add {name} to its `tools`.")
        return status

    def add(self, name: str, sources: Sequence[str]) -> int:
        entries = [*map(_entry, sources)]

        async def job(app: App) -> None:
            if (local := as_local(app)) is None:
                return await self._add_remotely(cast("Client", app), name, entries)
            local.toolkit("knowledge", {"sources": entries})
            before, path, yaml = local.knowledge(name).settings.sources, _file_of(local, name), YAML(pure=True)
            written = yaml.load(read_text(path))  # which keeps its comments
            key = next((key for key in written if same_key(key) == "sources"), "sources")
            if not isinstance(written.get(key), list):
                written[key] = [written[key]] if before else []
            written[key] += [entry for entry in entries if entry not in written[key]]
            if path.suffix.lower() == ".json":
                path.write_text(to_text(written), "utf-8")
            else:
                yaml.dump(written, path)
            return None

        self._run(job)
        return self.sync(name)

    async def _add_remotely(self, client: "Client", name: str, entries: list[Any]) -> None:
        base = client.knowledge(name)
        paths = [Path(each) for each in entries if isinstance(each, str) and "://" not in each]
        if others := [each for each in entries if not isinstance(each, str) or "://" in each]:
            await base.update(sources=[*(await base.info()).settings.get("sources", ()), *others])
        for file, shown_as in await asyncio.to_thread(lambda: [each for path in paths for each in _files_in(path)]):
            try:
                await base.upload(file, shown_as)
            except UsageError as error:
                self._terminal.note(one_line(f"{shown_as} was not uploaded. {error}", 500), "warning")

    def sync(self, name: str | None, *, prune: bool = False) -> int:
        async def job(app: App) -> int:
            listed = [] if name else await app.knowledge_bases()
            # An admin may delete a member's private base, but not sync it.
            own = [each for each in listed if each.may_change and (each.may_search or not each.owner)]
            broken = {each.name: each for each in own if not each.may_search}
            if not (names := [name] if name else [each.name for each in own]):
                raise NotFound("There are no knowledge bases.")
            synced = []
            for each in names:
                info = broken.get(each) or await app.knowledge(each).sync(prune=prune, on_progress=self._show_progress)
                synced.append(info)
                if not self._as_json:
                    await self._describe(app, synced[-1], _MOST_LISTED)
            if self._as_json:
                self._terminal.print_json(synced[0].to_dict()) if name else self._terminal.print_items(synced)
            return exit_codes.FAILED if any(each.sync.problems for each in synced) else exit_codes.DONE

        return self._run(job)

    def show(self, name: str) -> int:
        async def job(app: App) -> None:
            info = await (base := app.knowledge(name)).info()
            if self._as_json:
                failed = [each.to_dict() async for each in every_item(partial(base.documents, failed=True))]
                return self._terminal.print_json(info.to_dict() | {"failed": failed})
            for source in info.sources:
                self._terminal.print(one_line(f"{source}.", 1000), "dim")
            return await self._describe(app, info, None)

        return self._run(job)

    def search(self, name: str, query: str, limit: int) -> int:
        async def job(app: App) -> None:
            hits = await (base := app.knowledge(name)).search(query, limit)
            if self._as_json:
                return self._terminal.print_items(hits)
            for hit in hits:
                self._terminal.print(one_line(hit.name, 500), "bold")
                self._terminal.print(one_line(hit.source, 500), "dim")
                self._terminal.print(f"{hit.text}\n")
            if not hits:
                is_new = (await base.info()).status == "new"
                advice = f" It has not been synced: {self._terminal.command('knowledge', 'sync', name)}" * is_new
                self._terminal.note(f"Nothing matches.{advice}")
            return None

        return self._run(job)

    def remove(self, name: str, file: str) -> int:
        async def job(app: App) -> None:
            await app.knowledge(name).remove(file)
            self._terminal.note(f"Removed {file}.")

        return self._run(job)

    def delete(self, name: str, *, is_confirmed: bool) -> int:
        if not (is_confirmed or self._terminal.can_ask):
            raise UsageError("This deletes the base's uploads for good. Add --yes.")

        async def name_dependents(app: App) -> None:
            for each in await cast("Client", app).dependents("knowledge", name):
                self._terminal.note(one_line(each.detail, 300), "warning")

        if not is_confirmed:
            if self._url:
                self._run(name_dependents)
            typer.confirm(f"Delete {name}, with its uploads?", abort=True, err=True)

        async def job(app: App) -> None:
            if (local := as_local(app)) is None:
                await app.knowledge(name).delete()
            else:
                from retinue import Knowledge

                is_listed = name in [each.name for each in await local.knowledge_bases()]
                base = local.knowledge(Knowledge(name))  # its file may be broken, or gone
                if not is_listed and (await base.info()).status == "new":
                    raise NotFound(f"There is no knowledge base {name!r:.100}.")
                await base.delete()
                if is_listed:
                    _file_of(local, name).unlink()
            self._terminal.note(f"Deleted {name}.")

        return self._run(job)

    def _run(self, job: Callable[[App], Awaitable[int | None]]) -> int:
        async def with_status(app: App) -> int:
            return await job(app) or exit_codes.DONE

        return with_app(self._terminal, self._url, with_status)

    def _show_progress(self, report: SyncReport) -> None:
        line = {
            "reading": f"Reading: {report.listed:,} documents listed, {report.read:,} read",
            "embedding": f"Embedding: {report.embedded:,} of {report.to_embed:,} passages",
        }.get(report.stage or "", "Indexing")
        if self._terminal.can_paint:
            self._terminal.paint((), [line[: self._terminal.width - 1]])
        elif time.monotonic() - self._told_at > _QUIET_SECONDS:
            self._told_at = time.monotonic()
            self._terminal.note(line)

    async def _describe(self, app: App, info: KnowledgeInfo, most: int | None) -> None:
        report, terminal = info.sync, self._terminal
        documents = counted(info.documents - info.unread, "document")
        terminal.print(f"{info.name}: {documents}, {counted(info.passages, 'passage')}.", "bold")
        if info.status in ("ready", "failed") and report.finished_at:
            when = f"{report.finished_at.astimezone():%Y-%m-%d %H:%M}"
            terminal.print(f"The sync of {when} read {report.read:,} and removed {report.removed:,}.")
        else:
            terminal.print(f"Its status is {info.status}.")
        for problem in report.problems:
            terminal.print(one_line(problem, 2000), "error")
        if info.unread and info.may_search:
            terminal.print(f"{info.unread:,} could not be read:", "warning")
            async for each in every_item(partial(app.knowledge(info.name).documents, failed=True), most):
                terminal.print(one_line(f"{each.source}: {each.error}", 1000))
            if most and info.unread > most:
                terminal.note(f"To list them all: {terminal.command('knowledge', 'show', info.name)}")


def _entry(text: str) -> Any:
    """An entry of `sources`, as it was typed."""
    if text.lstrip().startswith("{"):
        try:
            return YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise UsageError(f"{text!r:.100} must be like '{{toolkit: wiki, space: ENG}}'.") from None
    if "://" not in text and not Path(text).expanduser().exists():
        raise UsageError(f"There is no folder or file {text!r:.200}.")
    return text


def _file_of(app: "Retinue", name: str) -> Path:
    path = next((file.path for file in reversed(app.settings.tool_files) if file.name == name), None)
    if path is None:
        raise UsageError(f"{name} is made in Python. Change it there.")
    return path


def _files_in(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file to upload, with its name from its folder on. Those that a folder source leaves out stay out."""
    from retinue.config.loader import load_settings
    from retinue.knowledge.sources import Folder

    root = path.expanduser().resolve()
    for relative, _ in Folder(str(root), (), (), load_settings({})).files():
        yield root / relative, Path(root.name, relative).as_posix()


def _row(info: KnowledgeInfo) -> Sequence[str]:
    search = f"keywords and {info.embedding_model}" if info.embedding_model else "keywords"
    return info.name, info.status, f"{info.documents - info.unread:,}", f"{info.unread:,}", one_line(search, 100)
