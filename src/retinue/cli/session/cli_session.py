"""A session with what the terminal adds to it: tool overrides and an approval mode."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast, get_args

from msgspec.structs import replace

from retinue.cli.bootstrap import App, as_local
from retinue.cli.options import SessionOptions
from retinue.cli.session import coding_prompt, recent, tool_overrides
from retinue.cli.session.lookup import find_session, full_agent_name, with_version
from retinue.cli.session.tool_overrides import ToolOverrides, with_paths, without
from retinue.core.agent import DEFAULT_AGENT, PLATFORM_PREFIX, Agent
from retinue.core.content import Content
from retinue.core.errors import ConfigError, NotBound, NotFound, ProviderMissing, UsageError
from retinue.core.events import FinalStatus
from retinue.core.types.api import SessionSettings
from retinue.core.types.sdk import IfBusy
from retinue.session import Session, Task
from retinue.tools.toolset import Toolset, safe_name

if TYPE_CHECKING:
    from retinue import Retinue
    from retinue.toolkits.files import Files

Mode = Literal["always", "auto", "yolo"]
_UNDONE_NAMED = 50
logger = logging.getLogger("retinue")


class CliSession:
    """Opens a session as the command line asks, and changes its agent and tools. The app may be local or remote."""

    session: Session
    settings: SessionSettings

    def __init__(self, app: App, config: str | None) -> None:
        self.app = app
        self.is_new = False
        self._changes: dict[str, Any] = {}
        """The fields of its agent that the session has changed."""
        self._config = config
        self._overrides: ToolOverrides | None = None
        """None until someone changes the session's tools."""
        self._approves_all = False
        self._local_toolsets: dict[str, Toolset] = {}
        """The toolsets that run on this machine, by their config file. The file tools have an empty key."""

    @classmethod
    async def open(cls, app: App, config: str | None, options: SessionOptions) -> Self:
        """Create a session, or reopen `options.session` and resume its unfinished tasks."""
        self, changes = cls(app, config), options.changes()
        agent = options.agent and await full_agent_name(app, options.agent)
        if options.continues:
            if options.session is not None:
                raise UsageError("--continue finds the session itself, so it can't go with --session.")
            options = dataclasses.replace(options, session=await recent.latest(app, agent))
            agent = None if options.version is None else agent
        if options.version is not None:
            if agent is None:
                raise UsageError("--version goes with an agent's name.")
            agent, version = with_version(app, agent, options.version)
            changes |= _version_change(version)
        if options.session is None:
            await self._create(agent or DEFAULT_AGENT, _with_options(None, options), changes)
        else:
            await self._reopen(options, agent, changes)
        return self

    async def create_similar(self) -> "CliSession":
        """Create an empty session with this one's agent, changes and tools."""
        if self.settings.agent is None:
            raise UsageError("This session's agent has no name to find it by. Choose one with /agent first.")
        other = CliSession(self.app, self._config)
        changes = {name: value for name, value in self.settings.changes.items() if name in Agent.__dataclass_fields__}
        await other._create(self.settings.agent, self._overrides, changes | _version_change(self.settings.version))
        return other

    async def _create(self, agent: str, overrides: ToolOverrides | None, changes: dict[str, Any]) -> None:
        tools, local_toolsets = await self._build_tools(overrides, agent, changes.get("version"))
        try:
            memory = True if as_local(self.app) else None  # a server knows whether its user is a person
            self.session = await self.app.create_session(agent, memory=memory, **changes | tools)
        except ProviderMissing as error:
            if "model" in changes or (local := as_local(self.app)) is None:
                raise
            raise _with_model_hint(error, local.settings.default_model) from None
        self.is_new = True
        await self._record_change(overrides, local_toolsets)

    async def _reopen(self, options: SessionOptions, agent: str | None, changes: dict[str, Any]) -> None:
        self.session = await find_session(self.app, options.session or "")
        if not as_local(self.app):  # with resume=False, a client would not run the tools that it is then given
            self.session = await self.app.session(self.session.id)
        await self._read_settings()
        if (saved := tool_overrides.load(self.session.id)) is not None:
            self._overrides = await self._without_missing_paths(saved)
        has_paths = bool(options.dirs or options.toolkit_configs)
        overrides = _with_options(self.overrides if has_paths else self._overrides, options)
        if agent or changes or has_paths:  # in one step: the agent's own model may be one that doesn't work
            await self.change(overrides, agent, **changes)
        elif overrides is not None:
            with suppress(NotBound):  # a server's session, whose calls can still be decided from here
                await self.change(overrides)
        self.session = await self.app.session(self.session.id)

    async def _without_missing_paths(self, overrides: ToolOverrides) -> ToolOverrides:
        gone = [path for path in (*overrides.dirs, *overrides.toolkit_files) if not _exists(path)]
        if gone and await unfinished_tasks(self.session):  # a waiting call's relative path would mean another file
            raise NotFound(f"Session {self.session.id} has unfinished work with {gone[0]}, which is gone. Put it back.")
        for path in gone:
            logger.warning("%s is gone, so the session goes on without it.", path)
        return replace(
            overrides, dirs=without(overrides.dirs, gone), toolkit_files=without(overrides.toolkit_files, gone)
        )

    @property
    def overrides(self) -> ToolOverrides:
        """The tool overrides in force. If there are none yet, empty ones to start from."""
        if self._overrides is not None:
            return self._overrides
        is_plain = self.settings.agent is not None and "tools" not in self.settings.changes
        return ToolOverrides(base=None if is_plain else tuple(self.settings.definition.get("tools", ())))

    async def change(self, overrides: ToolOverrides | None = None, agent: str | None = None, **changes: Any) -> None:
        """Change the tools, the agent or its fields for later messages. If it fails, nothing has changed."""
        overrides = self._overrides if overrides is None else overrides
        if agent is not None and self.settings.changes.get("always_ask"):  # another agent would start without it
            changes.setdefault("always_ask", True)
        if overrides is not None and agent not in (None, self.settings.agent):
            overrides = replace(overrides, base=None)
        version = changes.get("version") if agent else self.settings.version
        tools, local_toolsets = await self._build_tools(overrides, agent or self.settings.agent, version)
        await self.session.update(agent, **changes | tools)
        await self._record_change(overrides, local_toolsets)

    async def _record_change(self, overrides: ToolOverrides | None, local_toolsets: dict[str, Toolset]) -> None:
        if overrides is not None and overrides != tool_overrides.load(self.session.id):
            tool_overrides.save(self.session.id, overrides)
        self._overrides, self._local_toolsets = overrides, local_toolsets
        await self._read_settings()

    async def _read_settings(self) -> None:
        self.settings = await self.session.settings()
        self._changes = self.settings.changes

    @cached_property
    def _local_app(self) -> "Retinue":
        """The app that makes this machine's toolsets. With a server, it is never opened."""
        from retinue import Retinue

        return as_local(self.app) or Retinue(self._config)

    async def _build_tools(
        self, overrides: ToolOverrides | None, agent: str | None, version: int | None
    ) -> tuple[dict[str, Any], dict[str, Toolset]]:
        """Return the change to the session's `tools` that the overrides make, and the local toolsets in it."""
        if overrides is None:
            return {}, {}
        local = {path: self._local_app.toolkit_from_file(path) for path in overrides.toolkit_files}
        replaced = [*overrides.removed, *overrides.added, *(toolset.name for toolset in local.values())]
        name = agent or DEFAULT_AGENT  # its file may limit the file tools; a platform agent has none
        files = None
        if overrides.dirs:
            described = name if name.startswith(PLATFORM_PREFIX) else await self.app.catalog.agent(name)
            local[""] = files = cast("Files", self._local_app.files_for(described, overrides.dirs))
            files.journal = tool_overrides.journal()
        prompt = await self._prompt(files, overrides.dirs) if agent == DEFAULT_AGENT else {}
        base = await self._base_tools(overrides, agent, version)
        kept = [tool for tool in base if _toolset_of(tool, replaced) is None]
        return {"tools": [*kept, *overrides.added, *local.values()], **prompt}, local

    async def _prompt(self, files: "Files | None", dirs: Sequence[str]) -> dict[str, Any]:
        """Return the change to the default agent's instructions. Any that someone has written for it stay."""
        given = self._changes.get("instructions") or ""
        is_ours = given.startswith(coding_prompt.OPENING)
        if not is_ours and (given or files is None):
            return {}
        default = await self.app.catalog.agent(DEFAULT_AGENT)
        if files is None or any(each.name == default.name for each in await self.app.catalog.agents()):
            return {"instructions": default.definition.get("instructions", "")} if is_ours else {}
        return {"instructions": self.mask(await coding_prompt.instructions_for(files, dirs))}

    @property
    def folder(self) -> Path:
        """Where relative paths and commands start."""
        return Path(self.overrides.dirs[0]) if self.overrides.dirs else Path.cwd()

    def files(self) -> "Files":
        """The file tools for its folders, or without any for the working directory."""
        return cast("Files", self._local_app.files_for(None, self.overrides.dirs or [self.folder]))

    def mask(self, text: str) -> str:
        """Hide the secrets of this machine's config in a text."""
        return self._local_app.mask(text)

    async def start(self, content: Content, if_busy: IfBusy = "queue") -> Task:
        """Send a message. It tells the model of the files that `/undo` has put back since the last one."""
        undone = tool_overrides.journal().untold(self.session.id) if self._overrides is not None else []
        if undone:
            names = ", ".join(map(str, undone[:_UNDONE_NAMED])) + (" and more" if undone[_UNDONE_NAMED:] else "")
            note = {"type": "text", "text": f"(I have undone your edits to {names}.)"}
            content = [*([{"type": "text", "text": content}] if isinstance(content, str) else content), note]
        recent.remember(self.session.id)
        task = await self.session.start(content, if_busy=if_busy)
        if undone:
            tool_overrides.journal().mark_told(self.session.id)
        return task

    async def _base_tools(self, overrides: ToolOverrides, agent: str | None, version: int | None) -> Sequence[Any]:
        if overrides.base is None and agent:
            return await self.app.catalog.agent_tools(agent, version)
        return overrides.base or ()

    async def reload(self) -> None:
        """Read the agent, its tools and the skills again. A server notices changes to its files by itself."""
        if local := as_local(self.app):
            local.reload()
        await self.change(None, self.settings.agent, **_version_change(self.settings.version))

    async def toolsets(self, known: Iterable[str]) -> list[str]:
        """Name the toolsets in use. A part of a `known` one, such as `jira__get_*`, counts as that one."""
        overrides = self.overrides
        base = await self._base_tools(overrides, self.settings.agent, self.settings.version)
        names = [_toolset_of(tool, known) or _name_of(tool) for tool in base]
        files = [toolset.name for path, toolset in self._local_toolsets.items() if path]
        return list(dict.fromkeys([*without(filter(None, names), overrides.removed), *overrides.added, *files]))

    async def add_toolset(self, name: str) -> None:
        overrides = self.overrides
        if name in overrides.removed:  # back as the agent has it, which may be only a part of it
            await self.change(replace(overrides, removed=without(overrides.removed, [name])))
        if name not in await self.toolsets([name]):
            await self.change(replace(self.overrides, added=(*overrides.added, name)))

    async def remove_toolset(self, name: str) -> None:
        overrides = self.overrides
        files = [path for path, toolset in self._local_toolsets.items() if toolset.name == name]
        added, removed = without(overrides.added, [name]), (*without(overrides.removed, [name]), name)
        kept_files = without(overrides.toolkit_files, files)
        await self.change(replace(overrides, added=added, removed=removed, toolkit_files=kept_files))

    @property
    def model(self) -> str:
        return str(self.settings.definition.get("model") or "")

    @property
    def mode(self) -> Mode:
        return "yolo" if self._approves_all else "always" if self.settings.definition.get("always_ask") else "auto"

    async def set_mode(self, mode: Mode) -> None:
        """Choose which calls ask first. `yolo` isn't stored, so reopening a session approves nothing by itself."""
        if (mode == "always") != bool(self.settings.definition.get("always_ask")):
            await self.change(always_ask=mode == "always")
        self._approves_all = mode == "yolo"

    async def delete_if_unused(self) -> bool:
        """Delete the session if it was created here and never got a message. Returns whether it did."""
        if not self.is_new or await self.session.events(limit=1):
            return False
        await self.session.delete()
        tool_overrides.delete(self.session.id)
        return True


async def unfinished_tasks(session: Session) -> list[Task]:
    idle = ("new", *get_args(FinalStatus))
    if (await session.info()).status in idle:  # as it mostly is, which spares listing a long session's tasks
        return []
    return [session.task(task.id) for task in await session.tasks() if task.status not in idle]


def _exists(path: str) -> bool:
    return Path(path).exists()


def _version_change(version: int | None) -> dict[str, Any]:
    return {} if version is None else {"version": version}


def _with_options(overrides: ToolOverrides | None, options: SessionOptions) -> ToolOverrides | None:
    if not (options.dirs or options.toolkit_configs):
        return overrides
    return with_paths(
        overrides or ToolOverrides(), dirs=options.dirs or (), toolkit_files=options.toolkit_configs or ()
    )


def _name_of(tool: Any) -> str:
    """Return the name of an entry in an agent's `tools`. A bare function has an empty one."""
    return tool if isinstance(tool, str) else str(getattr(tool, "name", ""))


def _toolset_of(tool: Any, names: Iterable[str]) -> str | None:
    given = _name_of(tool)
    return next((name for name in names if given == name or given.startswith(f"{safe_name(name)}__")), None)


def _with_model_hint(error: ProviderMissing, default: str | None) -> ConfigError:
    """Suggest `--model`. Agents that are copied from elsewhere often name a vendor that this user hasn't set up."""
    if f"'{default}'" in str(error):
        return error
    choice = f"--model {default}" if default else "--model with a name from `retinue models`"
    return ConfigError(
        f"{error}\nTo use the model that you have set up, add {choice}, or take `model` out of the agent's file."
    )
