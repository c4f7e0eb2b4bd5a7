"""Refuses requests for other hosts and from other sites, which is how a web page would reach a local server."""

from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from retinue.api.common.problems import Problem, problem_response
from retinue.config.sections.general import ServerSettings
from retinue.core.errors import RetinueError
from retinue.service.providers.admin_settings import AdminSettings

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERYWHERE = ("", "0.0.0.0", "::")


class HostCheckMiddleware:
    """Answers 403 to a request whose Host or Origin is not one of this server's names."""

    def __init__(self, app: ASGIApp, settings: ServerSettings, saved: AdminSettings) -> None:
        self._app = app
        self._saved = saved
        bound = [] if settings.host in _EVERYWHERE else [settings.host]
        named = [*bound, *settings.allowed_hosts]
        self._patterns = [*_LOOPBACK, *filter(None, map(_host_of, named))]
        self._knows = lru_cache(maxsize=256)(self._is_known)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            with suppress(RetinueError):  # while the database is away, the address stays as it was last read
                await self._saved.current()
        for name, value in scope.get("headers", ()):
            if name in (b"host", b"origin") and not self._knows(value, self._saved.public_url):
                refusal = (
                    f"The {name.decode().title()} {value.decode('latin-1')!a:.200} is not one of this server's names. "
                    "If it should be, an admin can save it as the server's address under Settings, Sign-in. "
                    "Its operator can set RETINUE_PUBLIC_URL, server.public_url or server.allowed_hosts."
                )
                return await problem_response(Problem(403, refusal))(scope, receive, send)
        return await self._app(scope, receive, send)

    def _is_known(self, header: bytes, public_url: str | None) -> bool:
        host = _host_of(header.decode("latin-1")) if b"@" not in header else ""
        is_public = host == _host_of(public_url or "")
        return bool(host) and (is_public or any(fnmatchcase(host, pattern) for pattern in self._patterns))


def _host_of(text: str) -> str:
    """Extract the host from a URL, a name with or without a port, or a bare IPv6 address."""
    text = text.strip()
    if "://" not in text:
        text = f"//[{text}]" if text.count(":") > 1 and "[" not in text else f"//{text}"
    try:
        return (urlsplit(text).hostname or "").removesuffix(".")
    except ValueError:
        return ""
