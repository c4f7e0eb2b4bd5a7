"""Removes from a backup the access that has been withdrawn since, so that a restore lets nobody back in."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from retinue.config.sections.incidents import DispatchSettings
from retinue.core.json_text import to_stored
from retinue.core.types.api import Role
from retinue.incidents.agents import tokens as alert_tokens
from retinue.incidents.db.records import RegisteredAgent, WebhookToken
from retinue.incidents.db.sql import execute
from retinue.incidents.db.transaction import WriteTx
from retinue.runtime.state.grants import revocations
from retinue.runtime.state.log import Log
from retinue.service.auth.company import saved_settings
from retinue.service.auth.users import SCOPES
from retinue.store import backups
from retinue.store.database import Rows
from retinue.store.reads import queries
from retinue.store.reads.visibility import EVERYONE
from retinue.store.server import agents, key_values, sessions, users
from retinue.store.store import Store


async def carry_over(backup: Store, replaced: backups.Where, settings: DispatchSettings) -> list[str]:
    """Withdraw in `backup` what `replaced` no longer allows. Returns what to tell the operator.

    A token stays only if `replaced` shows that it still holds. So where that can't be read, none does.
    """
    now = backups.read_what_can_be(replaced, users.ACCESS_QUERIES | users.LATER_ACCESS_QUERIES)
    people = await backup.rows(users.all_users())
    if not {(row.name, row.created_at) for row in people} & {tuple(row[:2]) for row in now.get("users", ())}:
        now = {"grants": now.get("grants", [])}  # it is another installation's, such as a new one
    counts = {
        "tokens and sign-ins": await _revoke_tokens(backup, now.get("tokens", ())),
        "tokens for alerts": await backup.transact(
            lambda cursor: _narrow_alert_tokens(WriteTx(partial(execute, cursor), backup.dialect, settings), now)
        ),
        "users": await _narrow_users(backup, people, now.get("users", ())),
        "shares": await _narrow_shares(backup, now["shares"]) if "shares" in now else 0,
        "groups and company accounts": await _narrow_accounts(backup, people, now.get("accounts", ())),
        "shared agents": await _narrow_agents(backup, now["agent access"]) if "agent access" in now else 0,
        "allowed tools": await _revoke_grants(backup, now.get("grants", ())),
    }
    for (sealed,) in now.get("sign-in", ()):  # a provider or a proxy may have lost its trust
        await backup.change(key_values.put_sealed(backup, saved_settings.KIND, "", "", sealed))
    listed = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    if not people or now.keys() >= users.ACCESS_QUERIES.keys():
        return [f"Access that was withdrawn after the backup stays withdrawn ({listed})."] if listed else []
    return [
        "There is no readable database to say what was revoked after the backup, so its tokens and sign-ins are not "
        f"trusted{f' ({listed})' if listed else ''}.",
        "`retinue users link NAME`, `retinue tokens create NAME` and `retinue alerts token` make new ones. Check "
        "`retinue users list`, since passwords still work. If nothing was revoked, restore again with --keep-access.",
    ]


async def _revoke_tokens(backup: Store, valid: Rows) -> int:
    revoked = {digest for (digest,) in await backup.rows(users.token_digests())} - {digest for (digest,) in valid}
    return sum(await backup.change(*map(users.delete_token_by_digest, revoked)))


async def _narrow_users(backup: Store, people: Sequence[Any], now: Rows) -> int:
    """Leave each user only what both databases allow, and give them the later password."""
    later, changes = {row[0]: row[2:] for row in now}, []
    for user in (user for user in people if user.name in later):
        role, tools, cap, disabled, password_hash = later[user.name]
        roles: list[Role] = [user.role, role if role in SCOPES else "viewer"]
        fields = {
            "role": min(roles, key=lambda each: len(SCOPES[each])),
            # An admin has every tool, whatever their list says.
            "tools": tools if user.role == "admin" else user.tools if role == "admin" else _in_both(user.tools, tools),
            "monthly_cap": min((each for each in (user.monthly_cap, cap) if each is not None), default=None),
            "disabled": bool(user.disabled or disabled),
            "password_hash": password_hash,
        }
        if any(getattr(user, name) != value for name, value in fields.items()):
            changes.append(users.overwrite_user(user.name, fields))
    return sum(await backup.change(*changes))


async def _narrow_accounts(backup: Store, people: Sequence[Any], now: Rows) -> int:
    """Leave each user only the groups that they have in both databases, and a company account that is the same."""
    later, changes = {row[0]: row[1:] for row in now}, []
    for user in (user for user in people if user.name in later):
        groups, tools, issuer, subject, lockout, follows_groups = later[user.name]
        fields: dict[str, Any] = {"group_names": _in_both(user.group_names, groups)}
        fields["group_tools"] = _in_both(user.group_tools, tools)
        if (user.issuer, user.subject) != (issuer, subject):
            fields |= {"issuer": None, "subject": None, "lockout": None, "follows_groups": False}
        elif issuer:
            fields["follows_groups"] = bool(user.follows_groups and follows_groups)
            fields["lockout"] = lockout if not user.disabled or user.lockout else None
        if any(getattr(user, name) != value for name, value in fields.items()):
            changes.append(users.overwrite_user(user.name, fields))
    return sum(await backup.change(*changes))


async def _narrow_agents(backup: Store, now: Rows) -> int:
    """Share each agent only with those who have it in both databases."""
    earlier = {row.name: row for row in await backup.rows(agents.all_access())}
    born = {row.name: row.born for row in await backup.rows(agents.latest_versions())}
    later = {name: listed for name, since, listed in now if since == born.get(name, 0)}
    changes: dict[str, str] = {}
    for name in earlier.keys() | later.keys():
        then = earlier[name].shared_with if name in earlier else to_stored([EVERYONE])
        listed = later.get(name, "[]")
        if EVERYONE not in json.loads(listed):
            narrowed = listed if EVERYONE in json.loads(then) else _in_both(then, listed)
            changes |= {name: narrowed} if narrowed != then else {}
    await backup.change(
        *(each for name, listed in changes.items() for each in agents.share(name, born.get(name, 0), listed))
    )
    return len(changes)


def _in_both(then: str, now: str) -> str:
    return to_stored([pattern for pattern in json.loads(then) if pattern in json.loads(now)])


async def _narrow_shares(backup: Store, now: Rows) -> int:
    later, changes, count = _by_session(now), [], 0
    for root_id, then in _by_session(await backup.rows(users.all_shares())).items():
        readers = then if EVERYONE in later[root_id] else later[root_id] if EVERYONE in then else then & later[root_id]
        if not then <= readers:
            count += 1
            changes += sessions.share(root_id, readers)
    await backup.change(*changes)
    return count


async def _revoke_grants(backup: Store, revoked: Rows) -> int:
    """Revoke each "always" that was revoked after the backup."""
    count = 0
    for root_id, payloads in _by_session(revoked).items():
        if await backup.row(sessions.existing(root_id)):
            log = Log(backup, root_id, await backup.read(queries.snapshot, root_id))
            by_whom = {event["grant"]: event["by"] for event in map(json.loads, payloads)}
            events = [each for g in log.grants if g.seq in by_whom for each in revocations([g], by_whom[g.seq])]
            await log.commit(events.copy)
            count += len(events)
    return count


def _by_session(rows: Rows) -> defaultdict[str, set[str]]:
    found = defaultdict(set)
    for root_id, value in rows:
        found[root_id].add(value)
    return found


def _narrow_alert_tokens(change: WriteTx, now: dict[str, Rows]) -> int:
    valid = {digest for (digest,) in now.get("webhooks", ())}
    revoked = [token for token in change.find(WebhookToken) if token.digest not in valid]
    for token in revoked:
        alert_tokens.revoke_for_webhook(change, token.id)
    count = len(revoked)
    decoded = (msgspec.json.decode(row[0], type=RegisteredAgent) for row in now.get("agents", ()))
    later = {each.digest: each for each in decoded}
    for agent in [agent for agent in change.agents() if not agent.is_local]:
        if "agents" in now and agent.digest not in later:
            alert_tokens.revoke(change, agent.id)
            count += 1
        elif fields := _narrowed_agent(agent, later.get(agent.digest)):
            alert_tokens.update(change, agent, fields)
            count += 1
    change.finish()
    return count


def _narrowed_agent(then: RegisteredAgent, now: RegisteredAgent | None) -> dict[str, Any]:
    """Return the fields to change. An agent that nothing is known of is only disabled, so it keeps its settings."""
    fields: dict[str, Any] = {"enabled": bool(now and now.enabled and then.enabled)}
    if now:
        fields["capabilities"] = [each for each in then.capabilities if each in now.capabilities] or now.capabilities
        fields["expires_at"] = min(filter(None, (then.expires_at, now.expires_at)), default=None)
        fields |= {} if now.scope == "all" else {"scope": now.scope, "selectors": now.selectors}
    return {name: value for name, value in fields.items() if getattr(then, name) != value}
