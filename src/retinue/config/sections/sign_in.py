"""Company sign-in: the `sign_in` section of `config.yaml`, which an admin can also save through the API."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import re
from ipaddress import ip_address, ip_network
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, model_validator

from retinue.config.sections.general import Section
from retinue.core.types.api import Role

_SHORTEST_SECRET = 16


def is_safe_address(url: object) -> bool:
    """Whether secrets may be sent to a URL: it is https, or else on this machine."""
    try:
        parts = urlsplit(str(url))
        if not parts.hostname or parts.username or parts.port == 0:
            return False
        if parts.scheme != "http":
            return parts.scheme == "https"
        return parts.hostname == "localhost" or ip_address(parts.hostname).is_loopback
    except ValueError:
        return False


def _safe_address(url: str) -> str:
    if not is_safe_address(url):
        raise ValueError("must be an https:// address. Only one on the server's own machine may be http://")
    return url


def _issuer(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("must have no ? or #")
    return _safe_address(url).removesuffix("/.well-known/openid-configuration")


def _domain(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", domain := text.removeprefix("@").lower()):
        raise ValueError("must be a domain, such as example.com")
    return domain


def _network(text: str) -> str:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        raise ValueError("must be an IP address, or a range such as 10.0.0.0/24") from None
    if network.prefixlen == 0:
        raise ValueError("must be the proxy's own address, since anyone there can claim to be any user")
    return text


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
HeaderName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_-]{1,100}$")]


class _Strict(Section):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # a misspelt limit would let people in


class OidcSettings(_Strict):
    issuer: Annotated[Text, AfterValidator(_issuer)]
    """The provider's address. The rest is discovered from it."""
    client_id: Text
    """As the provider has registered this server."""
    client_secret: Text | None = Field(default=None, repr=False)
    """Unset for a public client."""
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)] = "company account"
    """The button reads "Continue with" and this."""
    scopes: Annotated[list[Text], Field(max_length=100)] = []
    """Besides `openid`. Unset, those of `email`, `profile`, `groups` and `offline_access` that the provider lists."""
    groups_claim: Text = "groups"
    """The claim that lists a user's groups. A dot leads into an object, as in `realm_access.roles`."""


class ProxySettings(_Strict):
    addresses: Annotated[list[Annotated[Text, AfterValidator(_network)]], Field(min_length=1, max_length=100)]
    """The IP addresses or ranges that the proxy connects from. From anywhere else the headers mean nothing."""
    user_header: HeaderName = "X-Forwarded-User"
    """Has the user's name or email address."""
    groups_header: HeaderName | None = None
    """Has their groups, with commas between."""
    secret: Text | None = Field(default=None, repr=False)
    """What the proxy must send as `X-Retinue-Proxy-Secret`. One on the server's own machine needs it."""
    sign_out_url: Annotated[Text, AfterValidator(_safe_address)] | None = None
    """The proxy's page for signing out."""
    adopts_users: bool = False
    """A name that one of the server's users already has means that user. It never means the owner."""

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        self.check_secret()
        return self

    def check_secret(self) -> None:
        if self.secret and len(self.secret) < _SHORTEST_SECRET:
            raise ValueError(f"needs a secret of at least {_SHORTEST_SECRET} characters")
        networks = [ip_network(each, strict=False) for each in self.addresses]
        here = [ip_network("127.0.0.0/8"), ip_network("::1")]
        if not self.secret and any(one.overlaps(other) for one in networks for other in here):
            raise ValueError("needs a secret, since every program on the server's machine has the proxy's address")


class GroupRule(_Strict):
    group: Text
    """As the provider or the proxy names it. Case matters."""
    role: Role = "member"
    """Someone in several groups gets the highest."""
    tools: Annotated[list[Text], Field(max_length=1000)] = []
    """Granted to its members, besides their own."""


class SignInSettings(_Strict):
    oidc: OidcSettings | None = None
    """An OpenID Connect provider."""
    proxy: ProxySettings | None = None
    """A proxy that signs people in, and names them in a header."""
    allowed_domains: Annotated[list[Annotated[Text, AfterValidator(_domain)]], Field(max_length=1000)] = []
    """If set, only people with a verified email address in one of these get in."""
    groups: Annotated[list[GroupRule], Field(max_length=1000)] = []
    """The role and the tools that each group gives."""
    default_role: Role | None = None
    """For someone in none of those groups. Unset, they don't get in."""
    monthly_cap: float | None = Field(default=None, ge=0, le=1e12)
    """In US dollars, for each new user."""
    recheck_minutes: float = Field(default=15, gt=0, le=1440)
    """How often the provider is asked whether each user is still there."""
    unconfirmed_hours: float = Field(default=24, gt=0, le=2160)
    """How long a user's access and tokens last after the provider or the proxy last vouched for them."""

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if (self.oidc or self.proxy) and not (self.groups or self.default_role):
            raise ValueError("would let nobody in. Add a group, or give everyone else a role")
        if self.unconfirmed_hours * 60 < 2 * self.recheck_minutes:
            raise ValueError("needs access to last at least twice as long as the time between checks")
        return self
