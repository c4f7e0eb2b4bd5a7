"""One request: who makes it, and its body within the limits."""

import json
import math
from collections.abc import AsyncGenerator
from functools import cached_property
from hashlib import sha256
from typing import Any

from starlette.requests import Request

from retinue.api.common.problems import Problem, problem_of
from retinue.core.errors import Forbidden, Unauthorized
from retinue.core.json_text import is_deeper
from retinue.core.limits import MIB
from retinue.core.text import load_json
from retinue.service.agents.editor import AgentEditor
from retinue.service.auth.audit import Actor, Change
from retinue.service.auth.tokens import Caller
from retinue.service.services import Services
from retinue.service.sessions.access import Origin, UserSessions

COOKIE = "retinue"
PEER = "retinue.peer"
"""The key of the ASGI scope for the address that the connection came from."""
BODY_BYTES = 40 * MIB
PUBLIC_BODY_BYTES = 16 * 1024
JSON_DEPTH = 100
_KEY_CHARS = 255


class ApiRequest(Request):
    """A request, with its caller and what the server has for them. A route gets it by naming this type."""

    caller: Caller
    """Set, unless the route is public."""
    origin: Origin = "api"
    most_bytes = BODY_BYTES
    takes_cookie = False
    audited_change: Change | None = None
    """What the audit log has been told that this request is about to do."""
    _named_by_proxy: str | None = None

    @property
    def services(self) -> Services:
        services: Services = self.app.state.services
        return services

    @property
    def user_name(self) -> str:
        return self.caller.user.name

    @property
    def address(self) -> str:
        """The caller's address, as a proxy has forwarded it."""
        return self.client.host if self.client else ""

    @property
    def peer(self) -> str:
        """The address that the connection came from, which no header can change."""
        return str(self.scope.get(PEER, ""))

    @property
    def actor(self) -> Actor:
        return Actor(
            self.user_name, self.address, self.caller.token_id or "RETINUE_TOKEN" if self.bearer else "browser"
        )

    @cached_property
    def audit_details(self) -> dict[str, Any]:
        return {}

    def audit(self, **details: Any) -> None:
        """Add details to this request's entry in the audit log. They must hold no secret and no message text."""
        self.audit_details.update(details)

    @property
    def parsed_body(self) -> Any:
        """The JSON body, if it has been read."""
        return getattr(self, "_json", None)

    @cached_property
    def sessions(self) -> UserSessions:
        return self.services.sessions(self.caller, self.origin, self.key)

    @property
    def agents(self) -> AgentEditor:
        return AgentEditor(self.services.resources, self.caller, self.key)

    async def request_id(self) -> str | None:
        """Return 32 hex digits that only a resend of this request shares, or None without an `Idempotency-Key`."""
        if self.key is None:
            return None
        request = self.user_name, self.key, self.scope["path"], await self.json()
        return sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def key(self) -> str | None:
        """The request's `Idempotency-Key`."""
        key = self.headers.get("idempotency-key")
        if key is not None and not 0 < len(key) <= _KEY_CHARS:
            raise Problem(422, f"Idempotency-Key must have 1 to {_KEY_CHARS} characters.", "invalid")
        return key

    @property
    def own_url(self) -> str:
        """The server's address as this caller knows it, where its cookie holds. The middleware has checked the host."""
        return self.services.admin_settings.public_url or str(self.base_url).rstrip("/")

    @property
    def wants_stream(self) -> bool:
        return "text/event-stream" in self.headers.get("accept", "").lower()

    @cached_property
    def bearer(self) -> str | None:
        scheme, _, token = self.headers.get("authorization", "").strip().partition(" ")
        return token.strip() if scheme.lower() == "bearer" else None

    async def identify(self) -> Caller:
        """Find out who makes the request. A stream asks again whenever rights change."""
        if self._named_by_proxy:  # the headers are old by now, so they must not vouch for anyone again
            return Caller.of(await self.services.users.active(self._named_by_proxy))
        if self.bearer:
            return await self.services.tokens.caller(self.bearer)
        refusal = Unauthorized("Send a token, as `Authorization: Bearer TOKEN`. `retinue tokens create` makes one.")
        if not self.takes_cookie:
            raise refusal
        if cookie := self.cookies.get(COOKIE):
            self.refuse_other_origins()
            try:
                return await self.services.tokens.caller(cookie, "browser")
            except Unauthorized as error:
                refusal = error
        if user := await self.services.company.named_by_proxy(self.headers.raw, self.peer, self.address):
            self.refuse_other_origins()
            self._named_by_proxy = user.name
            return Caller.of(user)
        raise refusal

    def refuse_other_origins(self) -> None:
        """Refuse a page on another port of this host, to which a browser would also lend the cookie."""
        origin = self.headers.get("origin", "").lower()
        public = (self.services.admin_settings.public_url or "").lower()
        is_ours = origin.partition("://")[2] == self.headers.get("host", "").lower()
        if origin and not (is_ours or f"{public}/".startswith(f"{origin}/")):
            raise Forbidden("Only the server's own pages may use its cookie. Send a token instead.")

    def problem_of(self, error: Exception) -> Problem:
        """Convert an error to an HTTP problem, with the server's secrets masked."""
        problem = problem_of(error)
        problem.detail = self.services.mask(problem.detail)
        return problem

    async def stream(self) -> AsyncGenerator[bytes, None]:
        declared = self.headers.get("content-length", "")
        if declared.isdecimal() and (len(declared) > 18 or int(declared) > self.most_bytes):
            raise self._too_large()
        size = 0
        async for chunk in super().stream():
            if (size := size + len(chunk)) > self.most_bytes:
                raise self._too_large()
            yield chunk

    def _too_large(self) -> Problem:
        return Problem(413, f"The body is larger than the limit of {self.most_bytes:,} bytes.", "too_large")

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            self._json = parse_json(await self.body())
        return self._json


def parse_json(body: bytes) -> Any:
    too_deep = Problem(413, f"The body is nested deeper than the limit of {JSON_DEPTH} levels.", "too_large")
    try:
        value = load_json(body, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Problem(400, f"The body is not valid JSON: {error}.", "invalid") from None
    if is_deeper(value, JSON_DEPTH):
        raise too_deep
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return number
