"""Who gets in through company sign-in, with which role and tools, and under which name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256

from retinue.config.sections.sign_in import SignInSettings
from retinue.core.errors import Unauthorized
from retinue.core.types.api import Role, SignInRefusal
from retinue.service.auth.users import SCOPES, is_user_name
from retinue.store.rows import label

PROXY = "proxy"
"""Stands for the issuer of those whom the proxy names."""


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as the provider or the proxy describes them. The issuer and the subject say who they are."""

    issuer: str
    subject: str
    email: str | None
    """Only an address that has been verified."""
    groups: list[str]
    nickname: str = ""
    """What they call themselves, which proves nothing."""


class Refused(Unauthorized):
    """A company sign-in that lets nobody in."""

    def __init__(self, reason: SignInRefusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.who = ""
        """The address or the subject of whoever tried, once that is known."""


def group_list(names: Iterable[object]) -> list[str]:
    """The groups whose names can be stored as they are. Tidying up another could turn it into one that gives a role."""
    return sorted({text for name in names if isinstance(name, str | int) and (text := str(name)) == label(text)} - {""})


def rights_of(person: Person, settings: SignInSettings) -> tuple[Role, list[str]]:
    """The role and the tools that the settings give someone. Raises `Refused` if they don't let them in."""
    is_proxy = person.issuer == PROXY
    if not (settings.proxy if is_proxy else settings.oidc and is_same_issuer(person.issuer, settings.oidc.issuer)):
        raise Refused("failed", "Their way of signing in is no longer set up.")
    if settings.allowed_domains and not person.email:
        raise Refused("domain", "They have no verified email address.")
    if settings.allowed_domains and str(person.email).rpartition("@")[2].lower() not in settings.allowed_domains:
        raise Refused("domain", "Their email address is in none of the allowed domains.")
    rules = [rule for rule in settings.groups if rule.group in person.groups]
    role = max((rule.role for rule in rules), key=lambda each: len(SCOPES[each]), default=settings.default_role)
    if role is None:
        raise Refused("group", "They are in none of the groups that may sign in.")
    return role, sorted({tool for rule in rules for tool in rule.tools})


def is_same_issuer(stated: str, configured: str) -> bool:
    return stated.rstrip("/") == configured.rstrip("/")


def names_for(person: Person) -> Iterator[str]:
    """The names to try for a new user.

    Only a name that has been vouched for is taken as it is. Otherwise anyone could pick that of an approver to come.
    """
    vouched = person.subject if person.issuer == PROXY else person.email or ""
    if vouched.isascii() and is_user_name(vouched.lower()):
        yield vouched.lower()
    plain = unicodedata.normalize("NFKD", (person.nickname or vouched).partition("@")[0]).encode("ascii", "ignore")
    stem = "-".join(re.findall("[a-z0-9]+", plain.decode().lower()))[:30] or "user"
    digest = sha256(ascii((person.issuer, person.subject)).encode()).hexdigest()
    yield from (f"{stem}-{digest[:length]}" for length in (4, 12, 64))
