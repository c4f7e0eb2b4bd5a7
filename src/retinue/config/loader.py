"""`load_settings`: from a file, a dict or nothing to `Settings`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from retinue.config import alita, data_folders, projects
from retinue.config.agents.misnamed_files import warn_of_misnamed
from retinue.config.env_file import load_env_file
from retinue.config.parsing.document import ConfigDocument, KeyPath, read_text, shown
from retinue.config.parsing.formats import parse_yaml
from retinue.config.parsing.validation import same_key, validate
from retinue.config.parsing.variables import Expansion, not_set, secrets_in
from retinue.config.sections.general import PluginSettings, absolute
from retinue.config.sections.providers import KeyCommand
from retinue.config.settings import CONFIG_FILES, Settings
from retinue.config.sources.mcp import add_mcp_files, add_mcps, pop_mcps
from retinue.config.sources.providers import complete_providers, lost_address
from retinue.core.errors import ConfigError, UsageError

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Settings | None

# Sections whose keys only make sense together. In the others, each key stands alone.
_WHOLE_SECTIONS = {"transcription", "titlegeneration", "temporal", "search", "memory", "tracing", "uploadss3"}


def load_settings(source: ConfigSource = None) -> Settings:
    """Read `.env` and a config file, by default `config.yaml` if there is one. A dict stands in for both."""
    if isinstance(source, Settings):
        return source
    if isinstance(source, Mapping):
        settings = _build(ConfigDocument("config", dict(source)), {}, ConfigDocument("config.json"))
        return _apart_from_a_repository(settings)
    if source is not None and not isinstance(source, str | os.PathLike):
        raise UsageError(f"The config must be a file's path, a dict or None, not {type(source).__name__}.")
    files = alita.env_files(source is not None or any(map(os.path.lexists, CONFIG_FILES)))
    document = _read(source)
    is_here = source is None or absolute(Path(source)).parent.resolve() == Path.cwd()
    is_trusted = source is not None or projects.is_plainly_ours(document.data, Settings.model_fields)
    has_own_config = is_here and is_trusted and projects.has_our_keys(document.data)
    is_set_up = has_own_config or (source is not None and is_here) or projects.names_plugin_folders(document.data)
    variables = _load_variables(files, is_set_up=is_set_up)
    config_json = alita.read_config_json()
    variables |= {name: os.environ.get(name, "") for name in config_json.data.get("env") or ()}
    settings = _build(document, variables, config_json, is_trusted=is_trusted)
    settings._is_configured_here |= has_own_config
    settings.add_read_paths(*files, *(absolute(Path(name)) for name in (CONFIG_FILES if source is None else [source])))
    add_mcp_files(settings)
    warn_of_misnamed(settings)
    return _apart_from_a_repository(settings)


def _load_variables(files: list[Path], *, is_set_up: bool) -> dict[str, str]:
    """Load the `.env` files. One that was only found, outside a project, can't choose what code runs."""
    variables, named = dict[str, str](), alita.named_env_file()
    for file in files:
        is_the_folders = file == absolute(Path(".env")) and file != named and file.is_file()
        is_trusted = is_set_up or not is_the_folders or projects.has_our_files(PluginSettings())
        variables |= load_env_file(file, is_trusted=is_trusted)
    return variables


def _apart_from_a_repository(settings: Settings) -> Settings:
    """Move the default data and uploads folders, where a repository that is being worked on has ones of its own."""

    def is_taken(folder: Path, *ours: str) -> bool:
        return data_folders.is_the_repositorys(folder, *ours) and not settings.is_project()

    given, elsewhere = set(settings.model_fields_set), absolute(Path(data_folders.ELSEWHERE))
    if "data_dir" not in given and (elsewhere.is_dir() or is_taken(settings.data_dir, "retinue.db", "secret.key")):
        settings.data_dir = elsewhere
    inside = settings.data_dir / "uploads"
    has_moved = any(inside.glob(data_folders.UPLOAD)) and not any(settings.uploads_dir.glob(data_folders.UPLOAD))
    if "uploads_dir" not in given and (has_moved or is_taken(settings.uploads_dir, data_folders.UPLOAD)):
        settings.uploads_dir = inside
    return settings


def _read(source: str | os.PathLike[str] | None) -> ConfigDocument:
    if source is None:
        source = next((name for name in CONFIG_FILES if os.path.lexists(name)), None)
        if source is None:
            return ConfigDocument("config")
    path = absolute(Path(source))
    if path.is_dir():
        raise ConfigError(
            f"{shown(path)}: is a folder. Give the config file's path, such as {Path(source, 'config.yaml')}."
        )
    return parse_yaml(read_text(path), shown(path))


def _build(
    document: ConfigDocument, variables: Mapping[str, str], config_json: ConfigDocument, *, is_trusted: bool = True
) -> Settings:
    """Make the settings. Unless the config `is_trusted`, its commands run only if the folder is a project."""
    expansion = Expansion()
    document.data = expansion.expand(document.data)
    named = [*variables.items(), *(item for used in expansion.used.values() for item in used.items())]
    secrets = [secret for name, value in named for secret in secrets_in(name, value)]
    disabled = _disable_entries(document, expansion.unset)
    mcps = pop_mcps(document)
    _add_from_environment(document.data)
    settings = validate(Settings, document, secrets)
    settings._is_configured_here = dict(settings.plugins) != dict(PluginSettings())
    settings.add_secrets(secrets)
    settings.disabled_providers.update(disabled)
    settings._alita = alita.read_alita(config_json)
    if (platform := settings.alita.platform) and "x_secret" in platform.model_fields_set:
        settings.add_secrets([platform.x_secret])
    if not is_trusted:
        _disable_key_commands(settings, document)
    complete_providers(settings, document)
    add_mcps(settings, document, mcps, expansion.unset)
    for name in () if is_trusted else settings.mcps:
        settings.set_mcp_file(name, document.source)
    return settings


def _disable_key_commands(settings: Settings, document: ConfigDocument) -> None:
    names = [name for name, provider in settings.providers.items() if isinstance(provider.api_key, KeyCommand)]
    for name in names if names and not settings.is_project() else ():
        reason = "its api_key is a command, and this folder is not set up for Retinue"
        document.warn(("providers", name), f"left out, because {reason}. {projects.HOW_TO_TRUST}")
        settings.disabled_providers[name] = f"{reason}. {projects.HOW_TO_TRUST.removesuffix('.')}"
        del settings.providers[name]


def _add_from_environment(data: dict[str, Any]) -> None:
    """Fill in the addresses that the config leaves out from the variables that container platforms set."""
    named = {same_key(key) for key, value in data.items() if value is not None}
    if (url := os.environ.get("RETINUE_DATABASE_URL")) and not named & {"databaseurl", "historydbpath"}:
        data["database_url"] = url
    if (address := os.environ.get("RETINUE_TEMPORAL_ADDRESS")) and "temporal" not in named:
        data["temporal"] = {"address": address}
    if url := os.environ.get("RETINUE_PUBLIC_URL"):
        key = next((key for key in data if same_key(key) == "server"), "server")
        server = data.get(key) or {}
        if isinstance(server, dict) and "publicurl" not in map(same_key, server):
            data[key] = server | {"public_url": url}


def _disable_entries(document: ConfigDocument, unset: Mapping[KeyPath, list[str]]) -> dict[str, str]:
    """Take out each entry that can't work, with one warning. Returns the providers among them."""
    missing: dict[KeyPath, list[str]] = {}
    known = {same_key(name) for name in Settings.model_fields}
    for path, names in unset.items():
        if same_key(path[0]) in known:
            missing.setdefault(_entry_of(path), []).extend(names)
    reasons = {entry: not_set(names) for entry, names in missing.items()}
    for entry, reason in reasons.items():
        document.warn(entry, f"left out, because {reason}. Set it in .env or in the environment.")
    for entry, reason in _lost_addresses(document.data).items():
        if reasons.setdefault(entry, reason) is reason:
            document.warn(entry, f"left out, because {reason}.")
    for entry in reversed(reasons):  # from the end, so that list positions hold
        parent: Any = document.data
        for key in entry[:-1]:
            parent = parent[key]
        del parent[entry[-1]]
    return {str(e[1]): reason for e, reason in reasons.items() if same_key(e[0]) == "providers" and len(e) > 1}


def _entry_of(path: KeyPath) -> KeyPath:
    section = same_key(path[0])
    if section in ("providers", "mcps", "connectors", "audio"):
        return path[:2]
    return path[:1] if section in _WHOLE_SECTIONS else path[:3]


def _lost_addresses(data: Mapping[str, Any]) -> dict[KeyPath, str]:
    return {
        (section, name): reason
        for section, providers in data.items()
        if same_key(section) == "providers" and isinstance(providers, Mapping)
        for name, entry in providers.items()
        if isinstance(entry, Mapping) and (reason := lost_address(entry))
    }
