"""How far a saved agent is trusted. That follows who controls it now, and what its latest version has."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace

from retinue.core.agent import AGENT_LISTS, Agent, Rule
from retinue.core.approval.rules import tools_of
from retinue.core.errors import Forbidden
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.service.agents.registry import SavedAgent
from retinue.service.auth.tool_grants import SAFEGUARDS, overlap
from retinue.service.definitions import secrets
from retinue.service.definitions.spec import children_of, family

_POWERS = ("tools", "toolsets", *AGENT_LISTS, "skills", "approval", *SAFEGUARDS)


def without_allow_rules(spec: JsonObject) -> JsonObject:
    """Remove the `allow` rules from a member's agent. They may date from an admin's edit or ownership."""
    rules = {pattern: rule for pattern, rule in spec.get("approval", {}).items() if rule != "allow"}
    return _with_children(spec, without_allow_rules) | ({"approval": rules} if "approval" in spec else {})


def _with_children(spec: JsonObject, change: Callable[[JsonObject], JsonObject]) -> JsonObject:
    """A definition with `change` applied to each of those inside it."""
    lists = ((name, spec[name]) for name in AGENT_LISTS if name in spec)
    return spec | {name: [each if isinstance(each, str) else change(each) for each in given] for name, given in lists}


def asking_for(agent: Agent, tools: Iterable[str]) -> Agent:
    """Make these client tools ask, whatever someone else's agent allows, since they run on the user's machine."""
    rule_for, names = agent.definition().rule_for, list(tools)
    asks: dict[str, Rule] = {name: "ask" for name in names if rule_for(name) == "allow"}
    asks |= {each: "ask" for each, rule in agent.approval.items() if rule == "allow" and tools_of(each) in names}
    return replace(agent, approval={**agent.approval, **asks}) if asks else agent


def refuse_new_allow_rules(spec: JsonObject, before: JsonObject, owner: User) -> None:
    """Tell an admin that a rule which they add to a member's agent would have no effect."""
    if added := _allowed(spec) - _allowed(before):
        raise Forbidden(
            f"approval: the agent is {owner.name}'s, and a member's agent can't have {min(added)!r}: allow. "
            "Make a copy, which is then yours."
        )


def _allowed(spec: JsonObject) -> set[str]:
    rules = (item for _, member in family(spec) for item in member.get("approval", {}).items())
    return {pattern for pattern, rule in rules if rule == "allow"}


def under_latest_rules(spec: JsonObject, latest: JsonObject) -> JsonObject:
    """An earlier version of someone else's agent as a member gets it: with approvals no looser than the latest has."""
    now = latest.get("approval", {})
    rules = spec.get("approval", {}).items()
    denied = [pattern for pattern, rule in now.items() if rule == "deny"]
    # The most specific pattern decides, so an `ask` could also undo a broader `deny`.
    kept = {
        pattern: rule
        for pattern, rule in rules
        if rule in ("deny", now.get(pattern)) or (rule == "ask" and not any(overlap(pattern, each) for each in denied))
    }
    stricter = {pattern: rule for pattern, rule in now.items() if rule != "allow" and kept.get(pattern) != "deny"}
    safeguards = {name: latest[name] for name in SAFEGUARDS if latest.get(name)}
    is_current = sub_agents_in(latest)
    spec = _with_children(spec, lambda child: child if is_current(child) else without_allow_rules(child))
    return spec | safeguards | {"approval": kept | stricter}


def sub_agents_in(latest: JsonObject) -> Callable[[JsonObject | str], bool]:
    """A test of whether the latest version has a sub-agent of this name, or one that can do just what this one can."""

    def powers(child: JsonObject | str) -> object:
        return child if isinstance(child, str) else [child.get(name) for name in _POWERS]

    known = [powers(child) for child in children_of(latest)]
    return lambda child: powers(child) in known


def secrets_entered_by(user: User, history: list[SavedAgent], unseal: Callable[[JsonObject], JsonObject]) -> set[str]:
    """The secrets in an agent's versions that this user was the first to save."""
    authors: dict[str, str | None] = {}
    for version in history:
        for _, _, found in secrets.secrets_in(unseal(version.sealed)):
            authors = dict.fromkeys(found, version.info.author) | authors
    return {secret for secret, author in authors.items() if author == user.name}


def with_latest_secrets(spec: JsonObject, latest: JsonObject, own: set[str]) -> tuple[JsonObject, set[str]]:
    """An earlier version whose providers and toolsets are as in the latest, where they hold someone else's secret.

    A provider that the latest lacks is left out. The names of such toolsets are returned, to be refused.
    """
    spec, removed = deepcopy(spec), set()
    current = {path: entry for path, entry, _ in secrets.secrets_in(latest)}
    for path, entry, found in secrets.secrets_in(spec):
        if found <= own or path[-2] == "triggers":
            continue
        if path in current or path[-2] == "providers":
            entry.clear()
            entry.update(current.get(path, {}))
        else:
            removed.add(path[-1])
    for _, member in family(spec):
        if "providers" in member:
            member["providers"] = {name: entry for name, entry in member["providers"].items() if entry}
    return spec, removed


def refuse_removed_secrets(spec: JsonObject, latest: JsonObject, own: set[str]) -> None:
    """Stop a member from restoring someone else's secret that the latest version no longer has in that place."""
    current = {path: found for path, _, found in secrets.secrets_in(latest)}
    for path, _, found in secrets.secrets_in(spec):
        if found - own - current.get(path, set()):
            raise Forbidden(f"That version has a secret for {path[-1]} that isn't yours. Ask an admin to restore it.")
