"""The secrets inside a definition: stored encrypted, shown as `***`, and sent only where they were stored for."""

from collections.abc import Callable, Iterator
from copy import deepcopy

from retinue.config.tool_files import DESCRIBED
from retinue.config.vault import Vault
from retinue.core.errors import UsageError
from retinue.core.json_text import JsonObject
from retinue.core.secrets import MASK
from retinue.service.definitions.spec import family

_SECTIONS = ("providers", "toolsets", "added_toolsets")
_ADDRESSES = ("api_base", "url", "spec")
_Path = tuple[str, ...]


def seal(spec: JsonObject, vault: Vault, before: JsonObject | None = None) -> JsonObject:
    """Encrypt a definition's secrets. `***` keeps the one that `before` has there, if the address is the same."""
    return _rewritten(filled_in(spec, unseal(before or {}, vault)), vault.seal)


def filled_in(spec: JsonObject, before: JsonObject) -> JsonObject:
    """Replace each `***` by the secret that the unsealed `before` has there, if the address is the same."""
    filled, earlier = deepcopy(spec), dict(_entries(before))
    for path, entry in _entries(filled):
        was = earlier.get(path, {})
        kept = {place: holder[key] for place, holder, key in _secrets(was)}
        masked = [
            (place, holder, key) for place, holder, key in _secrets(entry) if _secret_part(place, holder[key]) == MASK
        ]
        for place, holder, key in masked:
            holder[key] = kept[place] if place in kept and _shown(place, kept[place]) == holder[key] else None
        if any(holder[key] is None for _, holder, key in masked) or (masked and _address(entry) != _address(was)):
            raise UsageError(f"{'.'.join(path)}: {MASK} keeps a stored secret only at the same address. Send it again.")
    return filled


def unseal(spec: JsonObject, vault: Vault) -> JsonObject:
    return _rewritten(spec, vault.open)


def mask(spec: JsonObject) -> JsonObject:
    return _rewritten(spec, lambda _: MASK)


def without_secrets(spec: JsonObject) -> JsonObject:
    """A copy for another user, without the providers and toolsets that hold a secret."""
    bare = deepcopy(spec)
    for _, member in family(bare):
        member.pop("triggers", None)
        for section in member.keys() & _SECTIONS:
            member[section] = {name: entry for name, entry in member[section].items() if not any(_secrets(entry))}
    return bare


def has_secrets(entry: JsonObject) -> bool:
    return any(_secrets(entry))


def secrets_in(spec: JsonObject) -> Iterator[tuple[_Path, JsonObject, set[str]]]:
    """Each provider and toolset of an unsealed definition: its place, its entry, and the secrets that it holds."""
    for path, entry in _entries(spec):
        yield path, entry, {_secret_part(place, holder[key]) for place, holder, key in _secrets(entry)}


def addresses(spec: JsonObject) -> Iterator[tuple[str, str]]:
    """Each URL that a definition names, with its field."""
    for path, entry in _entries(spec):
        yield from ((".".join((*path, key)), entry[key]) for key in _ADDRESSES if _is_url(entry.get(key)))


def toolset_names(spec: JsonObject) -> Iterator[str]:
    """The name of each toolset that a definition sets up."""
    return (path[-1] for path, _ in _entries(spec) if path[-2] not in ("providers", "triggers"))


def toolkits(spec: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """Each toolkit that a definition sets up, with its field."""
    for path, entry in _entries(spec):
        if path[-2] not in ("providers", "triggers") and entry["type"] not in ("mcp", *DESCRIBED):
            yield ".".join(path), entry


def _rewritten(spec: JsonObject, change: Callable[[str], str]) -> JsonObject:
    if not any(True for _ in _entries(spec)):
        return spec
    spec = deepcopy(spec)
    for _, entry in _entries(spec):
        for place, holder, key in _secrets(entry):
            start, _, secret = holder[key].partition("?") if place in _ADDRESSES else ("", "", holder[key])
            holder[key] = f"{start}?{change(secret)}" if start else change(secret)
    return spec


def _entries(spec: JsonObject) -> Iterator[tuple[_Path, JsonObject]]:
    for path, member in family(spec):
        for section in _SECTIONS:
            yield from (((*path, section, name), entry) for name, entry in member.get(section, {}).items())
        webhooks = (entry for entry in member.get("triggers", ()) if entry.get("webhook"))
        yield from (((*path, "triggers", entry["webhook"]), entry) for entry in webhooks)


def _secrets(entry: JsonObject) -> Iterator[tuple[str, JsonObject, str]]:
    """Yield a name and a location for each secret: the key, headers, fixed text, and each URL's query."""
    yield from ((key, entry, key) for key in ("api_key", "secret") if entry.get(key))
    yield from ((f"headers.{name}", entry["headers"], name) for name in entry.get("headers", {}))
    yield from ((f"secrets.{name}", entry["secrets"], name) for name in entry.get("secrets", {}))
    fixed = entry.get("fixed_arguments", {})
    yield from ((f"fixed_arguments.{name}", fixed, name) for name, value in fixed.items() if isinstance(value, str))
    yield from ((key, entry, key) for key in _ADDRESSES if _is_url(entry.get(key)) and "?" in entry[key])


def _secret_part(place: str, value: str) -> str:
    return value.partition("?")[2] if place in _ADDRESSES else value


def _shown(place: str, value: str) -> str:
    return f"{value.partition('?')[0]}?{MASK}" if place in _ADDRESSES else MASK


def _address(entry: JsonObject) -> list[object]:
    located = {key: value for key, value in entry.get("settings", {}).items() if key.endswith(("url", "host"))}
    addresses = [entry.get(key) for key in _ADDRESSES]
    return [*addresses, located, None if any(addresses) else entry.get("type")]  # a toolkit's type may imply its host


def _is_url(value: object) -> bool:
    return isinstance(value, str) and value.lstrip()[:8].lower().startswith(("http://", "https://"))
