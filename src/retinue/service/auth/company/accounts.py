"""The users behind company accounts: made at the first sign-in, kept in step, and locked out."""

import time
from contextlib import nullcontext, suppress
from typing import Any

from retinue.config.sections.sign_in import SignInSettings
from retinue.core.errors import Conflict
from retinue.core.json_text import to_stored
from retinue.core.types.api import OWNER, Role, User
from retinue.service.auth.audit import SERVER, AuditLog
from retinue.service.auth.company.rules import PROXY, Person, Refused, names_for, rights_of
from retinue.service.auth.users import Users
from retinue.service.cache import Cache, Tables
from retinue.store.rows import label
from retinue.store.server import users as sql


class CompanyAccounts:
    def __init__(self, tables: Tables, users: Users, audit: AuditLog) -> None:
        self._tables = tables
        self._users = users
        self._audit = audit
        self._names: Cache[tuple[str, str], str] = Cache(tables)

    async def find(self, person: Person) -> User | None:
        names, key = self._names.current(), (person.issuer, person.subject)
        if key not in names and (row := await self._tables.row(sql.with_subject(*key))):
            names[key] = row.name
        return await self._users.get(names[key]) if key in names else None

    async def admit(self, person: Person, settings: SignInSettings) -> User:
        """The user of someone who has just been vouched for. If the settings refuse them, their user is locked out."""
        user = await self.find(person)
        try:
            role, tools = rights_of(person, settings)
        except Refused as refusal:
            refusal.who = user.name if user else person.email or person.subject
            if user:
                await self.lock_out(user, str(refusal), person)
            raise
        user = user or await self._add(person, role, settings)
        if not user.disabled or (user.company and user.company.lockout):
            until = time.time() + settings.unconfirmed_hours * 3600
            user = await self._update(user, person, role, tools, until, unlocks=True)
        if user.disabled:
            disabled = Refused("disabled", "An admin has disabled their user.")
            disabled.who = user.name
            raise disabled
        return user

    async def connect(self, user: User, person: Person, settings: SignInSettings) -> None:
        """Make a company account the way in for an existing user, in place of their password. They keep their role."""
        rights_of(person, settings)
        if user.name == OWNER or user.is_service or user.company:
            raise Refused("taken", f"The user {user.name} can't be connected to a company account.")
        async with self._audit.recording(SERVER, "users", "connect_account", user.name, **_identity(person)):
            if await self._tables.change(sql.connect(user.name, person.issuer, person.subject, time.time())) == [0]:
                raise Refused("taken", "That company account already has a user.")

    async def apply(self, user: User, settings: SignInSettings) -> None:
        """Hold a user to the settings, by what was last heard of them. It never lengthens their access."""
        if not (account := user.company) or user.disabled:
            return None
        person = Person(account.issuer, account.subject, account.email, user.groups)
        try:
            role, tools = rights_of(person, settings)
        except Refused as refusal:
            return await self.lock_out(user, str(refusal))
        until, latest = account.confirmed_until.timestamp(), time.time() + settings.unconfirmed_hours * 3600
        if until <= time.time():
            await self.lock_out(user, f"Nobody has vouched for them in {settings.unconfirmed_hours:g} hours.")
        elif until > latest or _changes(user, person, role, tools):
            await self._update(user, person, role, tools, min(until, latest), unlocks=False)
        return None

    async def lock_out(self, user: User, why: str, person: Person | None = None) -> None:
        """Disable a user until their next sign-in, unless they have signed in since `user` was read."""
        if user.disabled or not user.company:
            return
        heard = {"group_names": to_stored(person.groups)} if person else {}
        seen = user.company.confirmed_until.timestamp()
        async with self._audit.recording(SERVER, "users", "lock_out", user.name, why=why) as change:
            change.is_made = (await self._tables.change(*sql.lock_out(user.name, seen, {"lockout": why, **heard})))[
                -1
            ] > 0

    async def _add(self, person: Person, role: Role, settings: SignInSettings) -> User:
        is_plain = person.subject.isascii()  # some other letters have an ASCII one as their lower case
        if person.issuer == PROXY and settings.proxy and settings.proxy.adopts_users and is_plain:
            for user in await self._users.all():
                if user.name == person.subject.lower() != OWNER and not (user.company or user.is_service):
                    with suppress(Refused):  # another node has just done so
                        await self.connect(user, person, settings)
        now = time.time()
        row = {"role": role, "tools": "[]", "disabled": False, "created_at": now, "monthly_cap": settings.monthly_cap}
        row |= {"issuer": person.issuer, "subject": person.subject, "confirmed_until": now + 60, "follows_groups": True}
        for name in names_for(person):
            async with self._audit.recording(
                SERVER, "users", "create_user", name, role=role, **_identity(person)
            ) as change:
                change.is_made = await self._tables.change(sql.add_user(self._tables.store, row | {"name": name})) == [
                    1
                ]
            if found := await self.find(person):  # another request of theirs may have come first
                return found
        raise Conflict("Every name for this user is taken.")

    async def _update(
        self, user: User, person: Person, role: Role, tools: list[str], until: float, *, unlocks: bool
    ) -> User:
        columns = {"group_names": to_stored(person.groups), "group_tools": to_stored(tools), "confirmed_until": until}
        columns["email"] = person.email and label(person.email)
        changes = _changes(user, person, role, tools)
        async with (
            self._audit.recording(SERVER, "users", "follow_groups", user.name, **changes) if changes else nullcontext()
        ):
            await self._tables.change(sql.confirm(user.name, person.subject, role, columns, unlocks=unlocks))
        return await self._users.get(user.name)


def _changes(user: User, person: Person, role: Role, tools: list[str]) -> dict[str, Any]:
    follows = user.company and user.company.follows_groups
    wanted = {"role": role if follows else user.role, "groups": person.groups, "group_tools": tools}
    return {name: value for name, value in wanted.items() if getattr(user, name) != value}


def _identity(person: Person) -> dict[str, str]:
    return {"issuer": person.issuer, "subject": person.subject}
