"""Tokens: for programs, for signed-in browsers, and in one-time links. Only their hashes are stored."""

import hmac
import os
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

from retinue.core.errors import Conflict, Forbidden, NotFound, Unauthorized, UsageError
from retinue.core.ids import keyed_id
from retinue.core.text import mend
from retinue.core.types.api import OWNER, NewToken, Scope, TokenInfo, User
from retinue.service.auth import passwords
from retinue.service.auth.users import HAS_COMPANY_ACCOUNT, NO_SIGN_IN, SCOPES, Users
from retinue.service.cache import Cache, Tables, moment
from retinue.store.rows import label
from retinue.store.server import users as sql

Kind = Literal["api", "browser", "link"]
TOKEN_VARIABLE = "RETINUE_TOKEN"
BROWSER_DAYS = 30
LINK_DAYS = 1
_DAY = 86400


@dataclass(frozen=True, slots=True)
class Caller:
    """Who makes a request, and what their token allows."""

    user: User
    scopes: frozenset[Scope]
    token_id: str | None = None
    expires_at: float | None = None
    """Of an API token."""

    @classmethod
    def of(cls, user: User) -> "Caller":
        return cls(user, frozenset(SCOPES[user.role]))

    def require(self, *any_of: Scope) -> None:
        if self.scopes.isdisjoint(any_of):
            named = " or ".join(f"'{scope}'" for scope in any_of)
            if any(scope in SCOPES[self.user.role] for scope in any_of):
                raise Forbidden(f"This token lacks the scope {named}.")
            raise Forbidden(f"A {self.user.role} may not do this: it needs the scope {named}.")

    def days_within_its_own(self, days: float | None) -> float | None:
        """Shorten a new token's life, so that it doesn't outlast the caller's own."""
        left = self.expires_at and (self.expires_at - time.time()) / _DAY
        return days if left is None else left if days is None else min(days, left)

    def require_all(self) -> None:
        """Require every scope of the user's role. Setting a password needs that, since it gives them all."""
        for scope in SCOPES[self.user.role]:
            self.require(scope)


class Tokens:
    """Issues, checks and revokes tokens."""

    def __init__(self, tables: Tables, users: Users) -> None:
        self._tables = tables
        self._users = users
        self._known: Cache[str, Any] = Cache(tables)
        given = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._owners_digest = token_digest(given) if given else ""

    @property
    def owner_has_one(self) -> bool:
        """Whether the environment gives the owner a token. It is not stored, so changing the variable revokes it."""
        return bool(self._owners_digest)

    async def caller(self, token: str, kind: Kind = "api") -> Caller:
        digest, known = token_digest(token), self._known.current()
        if kind == "api" and hmac.compare_digest(digest, self._owners_digest):
            return Caller.of(await self._users.get(OWNER))
        row = known.get(digest) or await self._tables.row(sql.token(digest))
        if row is None or row.kind != kind or (row.expires_at is not None and row.expires_at <= time.time()):
            raise Unauthorized(_REFUSALS[kind])
        known[digest] = row
        user = await self._users.active(row.user_name)
        scopes = frozenset(scope for scope in SCOPES[user.role] if scope in row.scopes.split())
        return Caller(user, scopes, row.id, row.expires_at if kind == "api" else None)

    async def issue(
        self,
        user: User,
        name: str,
        scopes: Collection[Scope] | None = None,
        days: float | None = None,
        *,
        request: str | None = None,
    ) -> NewToken:
        """Make a token for a program. Without `scopes`, it has all those of the user's role.

        A token that was made for the same `request` is replaced. Only its hash is stored, so it can't be shown again.
        """
        allowed = SCOPES[user.role]
        if scopes is not None and (not scopes or set(scopes) - set(allowed)):
            raise UsageError(f"scopes must be some of these, which a {user.role} has: {', '.join(allowed)}.")
        if not 0 < len(label(name)) <= 200:
            raise UsageError("name must have 1 to 200 characters, and say what the token is for.")
        if days is not None and not 0 < days <= 36500:
            raise UsageError("days must be above 0, and at most 36500.")
        given = [scope for scope in allowed if scopes is None or scope in scopes]
        return await self._add("api", user, label(name), given, days, request)

    async def for_browser(self, user: User) -> str:
        return (await self._add("browser", user, "", SCOPES["admin"], BROWSER_DAYS, None)).token

    async def for_link(self, user: User) -> str:
        if user.company:
            raise Conflict(HAS_COMPANY_ACCOUNT.format(user.name))
        return (await self._add("link", user, "", (), LINK_DAYS, None)).token

    async def redeem(self, code: str, password: str | None = None) -> User:
        """Use up a link's code, and return its user. A `password` replaces theirs."""
        caller = await self.caller(code, "link")
        if caller.user.company:  # connected since the link was made
            raise Unauthorized(HAS_COMPANY_ACCOUNT.format(caller.user.name))
        if password is not None:
            passwords.check_length(password)  # while the link can still be used again
        if await self._tables.change(sql.delete_token(caller.token_id or "")) == [0]:
            raise Unauthorized(_REFUSALS["link"])
        return caller.user if password is None else await self._users.update(caller.user.name, password=password)

    async def all(self, user: str | None = None, kind: Kind = "api") -> list[TokenInfo]:
        query = sql.tokens_of(user, kind)
        return sorted((TokenInfo(**_fields(row._asdict())) for row in await self._tables.rows(query)), key=token_order)

    async def revoke(self, token_id: str, user: str | None = None) -> None:
        """Delete a token. With `user`, only if it is theirs."""
        if await self._tables.change(sql.delete_token(token_id, user)) == [0]:
            raise NotFound(f"There is no token with the id {token_id!r:.40}.")

    async def _add(
        self, kind: Kind, user: User, name: str, scopes: Collection[Scope], days: float | None, request: str | None
    ) -> NewToken:
        if user.is_service and kind != "api":
            raise UsageError(NO_SIGN_IN)
        token, now = f"rtn_{secrets.token_urlsafe(32)}", time.time()
        row = {
            "id": keyed_id("tok", user.name, request),
            "digest": token_digest(token),
            "kind": kind,
            "user_name": user.name,
            "name": name,
            "scopes": " ".join(scopes),
            "created_at": now,
            "expires_at": days and now + days * _DAY,
        }
        if (await self._tables.store.change(*sql.put_token(row)))[0]:
            self._tables.invalidate()
        return NewToken(**_fields(row), token=token)


_REFUSALS = {
    "api": "This token is unknown, revoked or expired. `retinue tokens create` makes one.",
    "browser": "You have been signed out. Sign in again.",
    "link": "This link has been used or has expired. `retinue users link NAME` prints a new one.",
}


def token_order(token: TokenInfo) -> str:
    """A key that sorts oldest first, and serves as a cursor."""
    return f"{token.created_at:%Y%m%d%H%M%S%f}-{token.id}"


def token_digest(token: str) -> str:
    """The hash that is stored. A token is random and long, so a slow hash would add nothing."""
    return sha256(mend(token).encode()).hexdigest()


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": row["id"],
        "user": row["user_name"],
        "name": row["name"],
        "scopes": row["scopes"].split(),
        "created_at": moment(row["created_at"]),
        "expires_at": row["expires_at"] and moment(row["expires_at"]),
    }
