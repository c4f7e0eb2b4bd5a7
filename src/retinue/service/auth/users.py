"""Users, and what their roles allow."""

import json
import re
import time
from collections.abc import Sequence
from typing import Any, TypedDict, Unpack, get_args

from retinue.core.edit_conflicts import check_expected
from retinue.core.errors import Conflict, Forbidden, NotFound, Unauthorized, UsageError
from retinue.core.json_text import JsonObject, to_stored
from retinue.core.types.api import OWNER, CompanyAccount, Role, Scope, User
from retinue.service.auth import passwords
from retinue.service.cache import Cache, Tables, moment
from retinue.store.rows import label
from retinue.store.server import users as sql

SCOPES: dict[Role, tuple[Scope, ...]] = {
    "admin": get_args(Scope),
    "member": ("read", "run", "approve", "agents", "account"),
    "viewer": ("read", "account"),
}
NO_SIGN_IN = "Nobody can sign in as a service account. Make it a token instead."
HAS_COMPANY_ACCOUNT = "{} signs in with a company account, and so has no password or sign-in link."
_NO_COMPANY_ACCOUNT = dict.fromkeys(("issuer", "subject", "email", "lockout", "confirmed_until"))
_OLD_COOKIE_SECONDS = 10
_NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,99}")


class UserFields(TypedDict, total=False):
    role: Role
    password: str | None
    tools: Sequence[str]
    monthly_cap: float | None
    disabled: bool
    groups: Sequence[str]
    follows_groups: bool
    company: None
    """Disconnects their company account."""


def user_name(typed: str) -> str:
    return typed.strip().lower()


def is_user_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


class Users:
    """Adds, changes and finds users, and checks their passwords."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: Cache[str, User] = Cache(tables)
        self._guesses_by_name = passwords.Attempts(10)
        self._guesses_by_address = passwords.Attempts(100)

    async def get(self, name: str) -> User:
        known, name = self._known.current(), user_name(name)
        if name not in known:
            if (row := await self._row(name)) is None:
                raise NotFound(f"There is no user {name!r:.100}.")
            known[name] = _user(row)
        return known[name]

    async def active(self, name: str) -> User:
        """`get`, but raise `Unauthorized` if the user is disabled, or nobody has vouched for them in time."""
        user = await self.get(name)
        if (account := user.company) and (account.lockout or account.confirmed_until.timestamp() <= time.time()):
            raise Unauthorized(f"{user.name} must sign in with their company account again, in a browser.")
        if user.disabled:
            raise Unauthorized(f"The user {user.name} has been disabled.")
        return user

    async def all(self) -> list[User]:
        return [_user(row) for row in await self._tables.rows(sql.all_users())]

    async def add(self, name: str, *, is_service: bool = False, **fields: Unpack[UserFields]) -> User:
        if not _NAME.fullmatch(name := user_name(name)):
            raise UsageError(
                "name must be up to 100 ASCII letters, digits and `._@+-`, and start with a letter or digit."
            )
        defaults = {"role": "member", "tools": "[]", "disabled": False, "created_at": time.time()}
        row = {"name": name, "is_service": is_service} | defaults | await _columns(fields, is_service=is_service)
        if await self._tables.change(sql.add_user(self._tables.store, row)) == [0]:
            raise Conflict(f"There already is a user {name!r}.")
        return await self.get(name)

    async def update(
        self, name: str, expected: JsonObject | None = None, *, spared: str = "", **fields: Unpack[UserFields]
    ) -> User:
        """Change these fields, unless one of the `expected` ones has been changed meanwhile.

        A new password signs the user's browsers out, apart from the one whose token has the id `spared`.
        """
        name = (user := await self.get(name)).name
        if name == OWNER and (fields.get("role", "admin") != "admin" or fields.get("disabled")):
            raise Conflict("The owner stays an admin and can't be disabled, so that the server always has one.")
        columns = _for_company_account(user, await _columns(fields, is_service=user.is_service))
        while columns:
            row = await self._row(name)
            check_expected(_user(row), expected or {}, fields)
            seen = (key for key in ("role", "tools", "monthly_cap", "disabled") if key in (expected or {}))
            statements = sql.update_user(name, {key: getattr(row, key) for key in seen}, columns, spared)
            if (await self._tables.change(*statements))[-1]:
                break
        return await self.get(name)

    async def change_password(self, user: User, current: str | None, new: str, browser: str = "") -> User:
        """Change one's own password. The `browser` that asks keeps its token for the requests that are under way."""
        if user.has_password:
            try:
                await self.with_password(user.name, current or "", f"user {user.name}")
            except Unauthorized:
                raise Forbidden("current_password is wrong.") from None
        changed = await self.update(user.name, spared=browser, password=new)
        if browser:
            await self._tables.change(sql.expire_token(browser, time.time() + _OLD_COOKIE_SECONDS))
        return changed

    async def with_password(self, name: str, password: str, address: str) -> User:
        """The user with this name and password. Guesses are limited by name, and by the `address` they come from."""
        name = user_name(name)[:200]
        self._guesses_by_address.count(address)
        self._guesses_by_name.count(name)
        row = await self._row(name)
        if not await passwords.matches(password, row and row.password_hash) or row.disabled:
            raise Unauthorized("The name or the password is wrong.")
        self._guesses_by_address.take_back(address)
        self._guesses_by_name.take_back(name)
        return _user(row)

    async def _row(self, name: str) -> Any:
        return await self._tables.row(sql.user(name)) if _NAME.fullmatch(name) else None


async def _columns(fields: UserFields, *, is_service: bool) -> dict[str, Any]:
    columns: dict[str, Any] = dict(fields)
    if is_service and fields.get("password") is not None:
        raise UsageError(NO_SIGN_IN)
    if fields.get("role", "member") not in SCOPES:
        raise UsageError(f"role must be one of {', '.join(SCOPES)}.")
    if (cap := fields.get("monthly_cap")) is not None and not 0 <= cap <= 1e12:
        raise UsageError("monthly_cap must be a number of dollars, 0 or more.")
    if "tools" in fields:
        columns["tools"] = to_stored(list(fields["tools"]))
    if "groups" in fields:
        columns["group_names"] = to_stored(sorted({label(group) for group in columns.pop("groups")} - {""}))
    if "password" in fields:
        password = columns.pop("password")
        columns["password_hash"] = None if password is None else await passwords.hashed(password)
    return columns


def _for_company_account(user: User, columns: dict[str, Any]) -> dict[str, Any]:
    """Fit an admin's changes to a user who has a company account, or take that account away."""
    if "company" in columns:
        del columns["company"]
        if user.company:
            return _NO_COMPANY_ACCOUNT | {"group_tools": "[]"} | columns | {"follows_groups": False}
    if not user.company:
        if columns.pop("follows_groups", False):
            raise UsageError(f"{user.name} has no company account, whose groups their role could follow.")
        return columns
    if columns.pop("password_hash", None):
        raise Conflict(HAS_COMPANY_ACCOUNT.format(user.name))
    if json.loads(columns.pop("group_names", "null")) not in (None, user.groups):
        raise Conflict(f"The groups of {user.name} come from their company account.")
    if "role" in columns:
        columns.setdefault("follows_groups", False)
    if columns.get("disabled"):
        columns["lockout"] = None
    elif user.company.lockout:  # only a sign-in ends that
        columns.pop("disabled", None)
    return columns


def _company_account(row: Any) -> CompanyAccount | None:
    if row.issuer is None:
        return None
    fields = {name: getattr(row, name) for name in ("issuer", "subject", "email", "follows_groups", "lockout")}
    return CompanyAccount(**fields, confirmed_until=moment(row.confirmed_until))


def _user(row: Any) -> User:
    return User(
        name=row.name,
        role=row.role,
        tools=json.loads(row.tools),
        monthly_cap=row.monthly_cap,
        disabled=row.disabled,
        has_password=row.password_hash is not None,
        created_at=moment(row.created_at),
        is_service=row.is_service,
        groups=json.loads(row.group_names),
        group_tools=json.loads(row.group_tools),
        company=_company_account(row),
    )


def is_among(user: User, approvers: list[list[str]]) -> bool:
    """Whether every one of these lists names the user or their role."""
    known_as = {user.name, f"role:{user.role}"}
    return user.role != "viewer" and all(known_as.intersection(map(user_name, names)) for names in approvers)
