"""What a member may make of an agent: use the tools granted to them, and tighten approvals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from retinue.core.agent import Agent, Rule
from retinue.core.approval.rules import tools_of
from retinue.core.errors import Forbidden
from retinue.core.json_text import JsonObject
from retinue.core.types.api import User
from retinue.service.auth.users import Users
from retinue.service.definitions.spec import children_of, family
from retinue.tools.base import Tool
from retinue.tools.selection import Selection
from retinue.tools.toolset import Toolset, safe_name

_WILDCARD = re.compile(r"[*?\[\]]")
SAFEGUARDS = ("always_ask", "cautious", "approvers", "budget", "session_budget")
_OPEN_IN_A_WORKFLOW = (*SAFEGUARDS, "approval", "output_schema")
_IGNORED_IN_A_WORKFLOW = (
    *("instructions", "skills", "temperature", "top_p", "max_tokens", "reasoning_effort", "parallel_tool_calls"),
)
"""Chat apps send these with every request, so refusing them would lock those apps out."""


@dataclass(frozen=True, slots=True)
class ToolAllowlist:
    """Narrows toolsets to the tools that a member has been granted."""

    users: Users
    user: User
    more: Sequence[str] = ()
    """Besides the user's own. Each matches the names of toolsets or of tools."""

    def narrowed(self, selection: Selection, name: str) -> Selection:
        """The granted part of a toolset, which was asked for as `name`."""
        toolset = selection.toolset
        has_some = any(pattern.startswith(f"{safe_name(toolset.name)}__") for pattern in self._patterns)
        if not (self.covers(toolset.name) or self.covers(name) or has_some):
            raise self.refusal("tools", name)
        return Selection(_Granted(toolset.name, toolset, self), selection.pattern)

    def covers(self, name: str) -> bool:
        return self.user.role == "admin" or any(fnmatchcase(name, each) for each in self._patterns)

    @property
    def _patterns(self) -> Sequence[str]:
        return [*self.user.tools, *self.user.group_tools, *self.more]

    def refusal(self, field: str, name: str) -> Forbidden:
        return Forbidden(
            f"{field}: {name!r:.100} has not been granted to {self.user.name}. An admin can add it to their tools."
        )


@dataclass(frozen=True, slots=True)
class _Granted:
    name: str
    whole: Toolset
    grant: ToolAllowlist

    @property
    def instructions(self) -> object:
        return getattr(self.whole, "instructions", None)

    async def tools(self) -> Sequence[Tool]:
        """The granted tools. A task lists them again after each wait, and so loses those revoked meanwhile."""
        grant = replace(self.grant, user=await self.grant.users.get(self.grant.user.name))
        return [tool for tool in await self.whole.tools() if grant.covers(self.name) or grant.covers(tool.spec.name)]

    async def close(self) -> None:
        pass


def refuse_allow_rules(spec: JsonObject) -> None:
    for _, member in family(spec):
        _refuse_looser(member.get("approval", {}), {})


def for_a_workflow(base: Agent, changes: JsonObject) -> JsonObject:
    """Check a member's changes to someone else's workflow or pipeline. Any but safeguards could choose its steps."""
    kind = "pipeline" if base.pipeline else "workflow"
    for name, value in changes.items():
        if name not in (*_OPEN_IN_A_WORKFLOW, *_IGNORED_IN_A_WORKFLOW) and value != getattr(base, name, None):
            raise Forbidden(
                f"{name}: a member can't change this on the {kind} {base.name}. "
                "Its steps rely on it, so only its author can."
            )
    return {name: value for name, value in changes.items() if name in _OPEN_IN_A_WORKFLOW}


def tightened(base: Agent, changes: JsonObject) -> JsonObject:
    """Check a member's changes to someone else's agent, and merge them so that its own rules stay in force."""
    for name in SAFEGUARDS:
        if name in changes and getattr(base, name):
            raise Forbidden(f"{name}: a member can't change this on the agent {base.name}.")
    if "agents_tool" in changes and base.approval:  # its rules name its sub-agents by their tools
        raise Forbidden(f"agents_tool: a member can't change this on the agent {base.name}.")
    refuse_allow_rules({"agents": children_of(changes)})
    if "approval" not in changes:
        return changes
    _refuse_looser(changes["approval"], base.approval)
    return changes | {"approval": {**base.approval, **changes["approval"]}}


def _refuse_looser(rules: Mapping[str, Rule], base: Mapping[str, Rule]) -> None:
    """Raise if a rule would loosen the agent's. Even an `ask` can, if it is more specific than a `deny`."""
    denied = [pattern for pattern, rule in base.items() if rule == "deny"]
    for pattern, rule in rules.items():
        if rule not in ("deny", base.get(pattern)) and (rule == "allow" or any(overlap(pattern, d) for d in denied)):
            raise Forbidden(f"approval: a member can only tighten approvals, and {pattern!r}: {rule} would loosen one.")


def overlap(one: str, other: str) -> bool:
    """Whether some name may match both."""
    one, other = tools_of(one), tools_of(other)
    first, second = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(first) == 1 or len(second) == 1:
        return fnmatchcase(one, other) if len(first) == 1 else fnmatchcase(other, one)
    starts = first[0].startswith(second[0]) or second[0].startswith(first[0])
    return starts and (first[-1].endswith(second[-1]) or second[-1].endswith(first[-1]))
