"""Requests to one server. A request is sent again only where a second arrival changes nothing."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar, cast
from urllib.parse import quote

import msgspec
from yarl import URL

from retinue.client.problems import RetryableError, failure_of
from retinue.core import limits
from retinue.core.backoff import Backoff
from retinue.core.errors import Closed, NotFound, StorageError, Unreachable, UsageError
from retinue.core.json_text import to_text
from retinue.core.pagination import every_item
from retinue.core.text import load_json, mend
from retinue.core.types.sdk import Page
from retinue.net.client import HttpClient, Response
from retinue.net.errors import NetError
from retinue.net.headers import retry_after

logger = logging.getLogger("retinue")
T = TypeVar("T")
ANSWER_BYTES = 2048 * limits.MIB
SLOW_ROUTE_SECONDS = 300  # what a server allows its audio services, and more than it gives to listings and documents
Resend = Literal["freely", "by_key", "never"]
"""What may be done with a request that may have arrived."""
FailureOf = Callable[[int, bytes, float | None], Exception]
"""Takes an answer's status, its body, and the seconds that it asks to wait."""
_QUIET_SECONDS = 3.0  # an outage that is shorter than this isn't worth a warning
_SLOWEST_UPLOAD = 32 * 1024  # bytes a second


@dataclass(frozen=True, slots=True)
class ServerRequest:
    method: str
    path: str
    body: bytes | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    slowness: float = 0
    """Seconds that the server may take on top of the usual."""


class Outage:
    """Paces the attempts of one request, and gives up when its patience runs out."""

    def __init__(self, patience: float, connection: "Connection") -> None:
        self._patience = patience
        self._connection = connection
        self._backoff = Backoff(0.05, 2, jitter=(0.5, 1))
        self.end()

    def end(self) -> None:
        self._since: float | None = None
        self._backoff.reset()
        self._has_warned = False

    async def wait(self, failure: RetryableError) -> None:
        """Wait until the next attempt is due. Raises if there will be none."""
        if self._connection.is_closed:
            raise Closed from None
        self._since = self._since or time.monotonic()
        lasted = time.monotonic() - self._since
        if lasted >= self._patience:
            if isinstance(failure.cause, StorageError):
                raise failure.cause from None
            raise Unreachable(f"{failure} Gave up after {self._patience:g} seconds (patience).") from None
        if lasted > _QUIET_SECONDS and not self._has_warned:
            self._has_warned = True
            logger.warning("%s Still trying.", failure)
        seconds = max(failure.wait or 0, self._backoff.next())
        await self._connection.pause(min(seconds, self._patience - lasted))


class Connection:
    """Sends HTTP requests to one server, and retries those that are safe to repeat."""

    def __init__(
        self,
        url: str,
        token: str | None,
        patience: float,
        timeout: float,
        http: HttpClient,
        failure_of: FailureOf = failure_of,
    ) -> None:
        self.url = _read_url(url)
        self.patience = patience
        self.timeout = timeout
        self._headers = _authorization(token)
        self._http = http
        self._failure_of = failure_of
        self._closed = asyncio.Event()
        self._open: set[Response] = set()

    async def close(self) -> None:
        self._closed.set()
        for response in list(self._open):
            response.__exit__()  # which wakes its reader
        await self._http.close()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    async def pause(self, seconds: float) -> None:
        """Sleep, unless the connection is closed meanwhile."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)

    def outage(self, patience: float | None = None) -> Outage:
        return Outage(self.patience if patience is None else patience, self)

    async def get(self, kind: type[T], path: str, /, **query: Any) -> T:
        return converted(await self.json("GET", path, query=query), kind)

    async def items(self, kind: type[T], path: str, /, most: int | None = None, **query: Any) -> list[T]:
        """Read all the pages of a list."""
        return [converted(item, kind) async for item in every_item(partial(self.get, Page[Any], path, **query), most)]

    async def json(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        resend: Resend = "freely",
        patience: float | None = None,
        slowness: float = 0,
        key: str | None = None,
    ) -> Any:
        request = json_request(method, path, body, (key or new_key()) if resend == "by_key" else None)
        request = replace(request, query=query or {}, slowness=slowness)
        return self.parsed(await self.send(request, may_repeat=resend != "never", patience=patience))

    def parsed(self, answer: bytes) -> Any:
        try:
            return load_json(answer) if answer else None
        except ValueError:
            raise NetError(f"{self.url} did not answer in JSON. Check that it is a Retinue server.") from None

    async def send(self, request: ServerRequest, *, may_repeat: bool = True, patience: float | None = None) -> bytes:
        """Send a request, with retries, and return the body of its successful answer."""
        outage, may_have_arrived = self.outage(patience), False
        while True:
            try:
                async with self.attempt(request) as response:
                    return await self.body(response)
            except NotFound:
                if request.method == "DELETE" and may_have_arrived:
                    return b""
                raise
            except RetryableError as failure:
                may_have_arrived |= failure.may_have_arrived
                try:
                    await (self.outage(0) if may_have_arrived and not may_repeat else outage).wait(failure)
                except Unreachable:
                    if request.method == "GET" or not may_have_arrived:
                        raise
                    raise Unreachable(f"{failure} The request may or may not have taken effect.") from None

    @asynccontextmanager
    async def attempt(self, request: ServerRequest) -> AsyncIterator[Response]:
        """Send a request once, and yield its successful response. A failure that may pass is a `RetryableError`."""
        if self._closed.is_set():
            raise Closed
        url = URL(self.url + request.path, encoded=True).extend_query(_query(request.query))
        seconds = self.timeout + request.slowness + len(request.body or b"") / _SLOWEST_UPLOAD
        headers = {**self._headers, **request.headers}
        async with self._guarded(seconds):
            response = await self._http.request(request.method, url, headers=headers, body=request.body)
        self._open.add(response)
        try:
            with response:
                if response.status >= 300:
                    raise self._failure_of(response.status, await self.body(response), retry_after(response.headers))
                yield response
        finally:
            self._open.discard(response)

    async def chunk(self, response: Response, seconds: float) -> bytes:
        async with self._guarded(seconds):
            return await response.chunk()

    async def body(self, response: Response) -> bytes:
        body = bytearray()
        while chunk := await self.chunk(response, self.timeout):
            body += chunk
            if len(body) > ANSWER_BYTES:
                raise NetError(f"The answer is longer than the limit of {ANSWER_BYTES:,} bytes.")
        return bytes(body)

    @asynccontextmanager
    async def _guarded(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise RetryableError(f"{self.url} has been silent for {seconds:.3g} seconds.") from None
        except NetError as error:
            if error.transient:
                raise RetryableError(error, may_have_arrived=error.may_have_arrived) from None
            raise


def segment(name: str) -> str:
    """Escape an id or a name, so that it stays one segment of a path."""
    if not isinstance(name, str):
        raise UsageError(f"An id or a name is text, not {name!r:.80}.")
    if "/" in name or not name.strip("."):
        raise NotFound(f"Nothing is called {name!r:.100}.")
    return quote(mend(name), safe="")


def new_key() -> str:
    return secrets.token_urlsafe(18)


def json_request(method: str, path: str, body: Any, key: str | None = None) -> ServerRequest:
    headers = {"Idempotency-Key": key} if key else {}
    if body is None:
        return ServerRequest(method, path, headers=headers)
    try:
        data = mend(to_text(body)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"Only JSON values can be sent to a server: {error}.") from None
    return ServerRequest(method, path, data, headers={**headers, "Content-Type": "application/json"})


def converted(answer: Any, kind: type[T]) -> T:
    try:
        return cast(T, answer) if kind is dict else msgspec.convert(answer, kind)
    except msgspec.ValidationError as error:
        raise NetError(f"This client can't read the server's answer ({error}). Is it much older?") from None


def _query(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    lists = {name: value if isinstance(value, list) else [value] for name, value in values.items() if value is not None}
    return [(name, str(item)) for name, items in lists.items() for item in items]


def _read_url(text: str) -> str:
    with suppress(ValueError, AttributeError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and not (url.user or url.query or url.fragment):
            return str(url).rstrip("/")
    raise UsageError("A server's URL looks like http://127.0.0.1:8000, without a user name or a query.")


def _authorization(token: str | None) -> dict[str, str]:
    if not (token := (token or "").removeprefix("\ufeff").strip()):  # as read from a file
        return {}
    if not (token.isascii() and token.isprintable()):
        raise UsageError("The token has a line break or a character outside ASCII. Copy it again.")
    return {"Authorization": f"Bearer {token}"}
