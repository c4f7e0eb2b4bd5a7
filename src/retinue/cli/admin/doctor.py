"""`retinue doctor`: checks the setup. It changes nothing outside, and sends a model a message only if asked to."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from retinue.cli import exit_codes
from retinue.cli.admin.model_checks import ModelChecks
from retinue.cli.terminal.output import Style, Terminal
from retinue.config.loader import load_settings
from retinue.config.parsing.document import shown
from retinue.config.sections.general import TemporalSettings
from retinue.config.settings import Settings
from retinue.core.errors import ConfigError, NoProvider, RetinueError, StorageError
from retinue.core.words import counted
from retinue.engine import Engine
from retinue.runtime.agent.bound_agent import bind
from retinue.runtime.loop.task_tools import tools_for
from retinue.store import integrity
from retinue.store.opening import needs_cluster_extra
from retinue.tools.toolset import Toolset, check

State = Literal["ok", "warning", "failed"]
_STYLES: dict[State, Style] = {"ok": "plain", "warning": "warning", "failed": "error"}
_Test = tuple[str, Callable[[], Awaitable[str]]]


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    subject: str
    state: State
    detail: str
    """For a failure, the cause and what to do about it."""


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: dict[str, State] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.messages[record.getMessage()] = "failed" if hasattr(record, "is_unreadable") else "warning"


def run_doctor(terminal: Terminal, *, as_json: bool, prove: bool, models: Sequence[str]) -> int:
    logging.getLogger("retinue").handlers = [collector := _WarningCollector()]
    findings = asyncio.run(_findings(terminal.config, prove, models))
    details = " ".join(finding.detail for finding in findings)
    warnings = (message for message in collector.messages if message.removeprefix("Skipped ") not in details)
    findings += [Finding("config", collector.messages[message], message) for message in warnings]
    failures = sum(finding.state == "failed" for finding in findings)
    if as_json:
        terminal.print_items(findings)
    else:
        width = min(max(len(finding.subject) for finding in findings), 28)
        for finding in findings:
            terminal.print(f"{finding.state:8} {finding.subject:{width}}  {finding.detail}", _STYLES[finding.state])
        terminal.note(f"{failures} of {len(findings)} checks failed." if failures else "Nothing failed.")
    return exit_codes.FAILED if failures else exit_codes.DONE


async def _findings(config: str | None, prove: bool, models: Sequence[str]) -> list[Finding]:
    try:
        engine = Engine(load_settings(config))
    except ConfigError as error:
        return [Finding("config", "failed", f"{error} Nothing else can be checked until that is mended.")]

    async def finding(subject: str, test: Callable[[], Awaitable[str]]) -> Finding:
        try:
            return Finding(subject, "ok", engine.mask(await test()))
        except RetinueError as error:
            return Finding(subject, "failed", engine.mask(str(error)))

    try:
        files = ", ".join(shown(path) for path in engine.settings.read_from if path.exists()) or "no file"
        checks = ModelChecks(engine, prove=prove)
        # With no agent to name a model, there is still the default one to prove.
        named: Sequence[str | None] = models or ([None] if prove and not engine.catalog.agent_names() else [])
        tests: list[_Test] = [
            ("database", partial(_database, engine)),
            *([("temporal", partial(_temporal, engine.settings.temporal))] if engine.settings.temporal else []),
            *_providers(engine),
            *_toolsets(engine),
            *_agents(engine, checks),
            *((f"model {name or '(default)'}", partial(checks.of_model, name)) for name in named),
        ]
        found = await asyncio.gather(*(finding(*test) for test in tests))
        skills = [
            Finding(f"skill {name}", "failed", str(error)) for name, error in engine.catalog.broken_skills().items()
        ]
        return [Finding("config", "ok", f"Read {files}."), *found, *skills, *_not_run(engine.settings)]
    finally:
        await engine.close()


def _not_run(settings: Settings) -> list[Finding]:
    """List what the folder holds that is not meant for Retinue, and so was not run."""
    found = [Finding(f"MCP server {name}", "warning", why) for name, why in settings.mcps_only_by_name().items()]
    folders = (*settings.tools_dirs, settings.plugins.agents_dir)
    if scripts := ", ".join(shown(path) for folder in folders for path in settings.scripts_in(folder)):
        found.append(Finding("scripts", "ok", f"Not run, since they don't import retinue: {scripts:.300}."))
    return found


async def _database(engine: Engine) -> str:
    store, path = (await engine.opened()).store, engine.settings.database_name
    if verdict := await store.read(integrity.first_damage):
        raise StorageError(f"{path} is damaged ({verdict}). Restore it from a backup.")
    await store.release_tasks()  # it has none, so this only shows that it can write
    return f"{path} is sound and can be written."


async def _temporal(settings: TemporalSettings) -> str:
    try:
        from retinue.cluster.connection import connect
    except ImportError as error:
        raise needs_cluster_extra("temporal", error) from None
    try:
        await connect(settings)
    except ConnectionError as error:
        raise ConfigError(f"Can't reach Temporal at {settings.address}: {error!s:.300}") from None
    return f"{settings.address} answers, and has the namespace {settings.namespace}."


def _providers(engine: Engine) -> list[_Test]:
    settings = engine.settings

    async def listed(name: str) -> str:
        entry = settings.providers.get(name)
        if entry is None:
            raise ConfigError(
                f"It is switched off: {settings.disabled_providers[name]}. Mend that in .env or the config."
            )
        if entry.type in ("demo", "local"):
            return f"It is of type {entry.type}, and was not started."
        return await engine.models.probe(name)

    async def none() -> str:
        raise NoProvider("None is configured. Run `retinue setup`, or add one under `providers` in config.yaml.")

    names = [*settings.providers, *settings.disabled_providers]
    return [(f"provider {name}", partial(listed, name)) for name in names] or [("providers", none)]


def _toolsets(engine: Engine) -> list[_Test]:
    toolsets, platform, settings = engine.catalog.toolsets, engine.catalog.platform, engine.settings

    async def passed(toolset: Callable[[], Toolset]) -> str:
        if not (outcome := await check(toolset(), engine.mask)).ok:
            raise ConfigError(outcome.detail)
        return outcome.detail

    def found(name: str) -> Toolset:
        return toolsets.find(name).toolset

    kinds = {"mcp": "MCP server", "toolkit": "toolkit", "other": "tools"}
    is_off = {name for name, reason in settings.disabled_mcps.items() if reason.endswith("is disabled.")}
    is_off |= settings.mcps_only_by_name().keys()
    names = [name for name in toolsets.names() if name not in is_off and not toolsets.is_built_in(name)]
    tests: list[_Test] = [(f"{kinds[toolsets.source_of(n)]} {n}", partial(passed, partial(found, n))) for n in names]
    return [*([("platform", partial(passed, lambda: platform.api))] if platform.is_configured else []), *tests]


def _agents(engine: Engine, checks: ModelChecks) -> list[_Test]:
    async def ready(name: str) -> str:
        bound = await bind(engine.catalog.agent(name), engine.catalog)
        if problems := (tools := await tools_for(bound)).problems:
            raise ConfigError(" ".join(problems))
        notes = await checks.of_agent(bound, tools.shown)
        model, shown = bound.definition.model, counted(len(tools.shown), "tool")
        return " ".join([f"It uses {model}, and is shown {shown}." if model else f"It has {shown}.", *notes])

    return [(f"agent {name}", partial(ready, name)) for name in engine.catalog.agent_names()]
