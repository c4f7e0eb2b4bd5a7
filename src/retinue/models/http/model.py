"""One attempt at a reply over HTTP, in any protocol."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from retinue.config.known_models import Family, family_of
from retinue.config.sections.providers import ModelSettings, ProviderSettings
from retinue.core import limits
from retinue.core.content import named_as_unread
from retinue.core.messages import DeltaSink, Reply, Request, RetryPolicy, images_in
from retinue.models import context_window as window
from retinue.models.http.encoders import Encoders, ModelEncoder, Workarounds
from retinue.models.http.failures import CredentialsRefused, Failures, Rejected
from retinue.models.http.host_window import HostWindow, is_self_hosted
from retinue.models.http.throttle import ThrottledSink
from retinue.models.http.workarounds import workaround_for
from retinue.models.images import fit_images
from retinue.models.platforms.direct import Platform, RequestTarget
from retinue.models.prices import Seller
from retinue.models.protocols.payloads import DONE, InvalidPayload, PayloadReader, Text
from retinue.models.protocols.request_encoder import Prepared
from retinue.models.protocols.stream_parser import StreamError, StreamParser
from retinue.net.client import HttpClient, Response
from retinue.net.errors import NetError, TooLarge

# How long a host that keeps a finished stream open is waited for, in seconds.
_WAIT_FOR_USAGE = 10.0
_WAIT_FOR_CLOSE = 0.5
_MOST_WORKAROUNDS = 6
# Reasoning that was encrypted for another account or signed for another prompt, as after a change of key.
_STALE_REASONING = re.compile(r"invalid_encrypted_content|encrypted content.{0,200}could not|invalid .?signature.? in")
_WANT_REASONING_BACK = ("api.deepseek.com", "api.moonshot.ai", "api.moonshot.cn")
_MISTRAL = "api.mistral.ai"


class Watchdog:
    """Expires an `asyncio.timeout`. Its one timer is set anew only when it fires early or would fire late."""

    def __init__(self, scope: asyncio.Timeout, seconds: float) -> None:
        self._scope = scope
        self._loop = asyncio.get_running_loop()
        self.seconds = seconds
        self._deadline = self._loop.time() + seconds
        self._timer = self._loop.call_at(self._deadline, self._on_timer)

    def allow(self, seconds: float) -> None:
        """Move the deadline to this many seconds from now."""
        self.seconds = seconds
        self._deadline = self._loop.time() + seconds
        if self._deadline < self._timer.when():
            self._timer.cancel()
            self._timer = self._loop.call_at(self._deadline, self._on_timer)

    def close(self) -> None:
        self._timer.cancel()

    def _on_timer(self) -> None:
        if self._deadline > self._timer.when():
            self._timer = self._loop.call_at(self._deadline, self._on_timer)
        elif not self._scope.expired():
            self._scope.reschedule(self._loop.time())


def retry_policy(settings: ProviderSettings) -> RetryPolicy:
    return RetryPolicy(settings.max_retries, settings.retry_wait, settings.max_retry_wait)


async def read_error_body(response: Response) -> bytes:
    """Read an error's body, or nothing if it is endless or broken. The status then says enough."""
    with suppress(NetError, TimeoutError):
        async with asyncio.timeout(10):
            return await response.read(limits.MIB)
    return b""


class HttpModel:
    """A model behind an HTTP API. `complete` makes one attempt, and the loop does the retries."""

    def __init__(self, platform: Platform, model_id: str, http: HttpClient, failures: Failures) -> None:
        provider, given = platform.settings, platform.settings.for_model(model_id)
        self.name = f"{platform.name}/{model_id}"
        self.retry = retry_policy(provider)
        self.family = family_of(model_id)
        self.settings = fill_in(given, model_id, self.family, platform)
        self.is_api_chosen = bool(given.api or provider.api)
        self.seller = Seller(str(platform.endpoint.base), platform.price_list, is_free=is_self_hosted(platform))
        self._platform = platform
        self._encoders = Encoders(platform, model_id, self.family, self.settings)
        self._host_window = HostWindow(platform, http, model_id)
        self._http = http
        self._failures = failures
        self._first_output_timeout = provider.first_output_timeout
        self._stall_timeout = provider.stall_timeout

    @property
    def context_window(self) -> int | None:
        return min(filter(None, (self.settings.context_window, self._host_window.size)), default=None)

    async def look_up_window(self, request: Request) -> None:
        """Bring `context_window` up to date, if the host can be asked and it may matter for this request."""
        if self._host_window.is_due:
            await self._host_window.update(window.chars_in(request))

    async def complete(self, request: Request, sink: DeltaSink) -> Reply:
        if (size := self.context_window) and (least := window.least_tokens(request)) > size:
            raise self._failures.error(window.overflow_message(least, size), "context_overflow")
        if self.settings.images and (fitted := await fit_images(request.messages)) is not request.messages:
            request = replace(request, messages=fitted)
        with closing(ThrottledSink(sink)) as throttled:
            reply = await self._reply(request, throttled)
        self.seller.reports_cost = self.seller.reports_cost or reply.usage.cost is not None
        trims_at = self._host_window.size if self._host_window.trims_silently else None
        reply.warnings = [*reply.warnings, *window.trim_warnings(self.name, request, reply.usage, trims_at)]
        if request.messages[-1].image_count and not self.settings.images:
            told = f"{self.name} has `images: false`, so it was sent a note in place of each image."
            reply.warnings.append(told + named_as_unread(images_in(request.messages[-1])))
        return reply

    async def _reply(self, request: Request, sink: DeltaSink) -> Reply:
        """Send the request, and send it again at once if the provider refuses something that can be put right."""
        known = self._encoders.known_for(request)
        learned: Workarounds = ()
        may_renew, first_error = True, None
        while True:
            encoder = await self._encoders.with_(known + learned)
            prepared = encoder.prepare(request, sink)
            try:
                await self._send(encoder, prepared)
                break
            except CredentialsRefused:
                if prepared.parser.size or not (may_renew and self._platform.renew_credentials()):
                    raise
                may_renew = False
            except Rejected as error:
                first_error = first_error or error
                if prepared.parser.size or len(learned) >= _MOST_WORKAROUNDS:
                    raise
                if _STALE_REASONING.search(error.text) and encoder.encoder.forget_reasoning(request.messages):
                    continue
                may_change_api = not (self.is_api_chosen or any("api" in each.settings for each in learned))
                settings = encoder.encoder.settings
                found = workaround_for(error, self.name, prepared.fields, settings, may_change_api=may_change_api)
                if found is None or any(found.warning == each.warning for each in learned):
                    # If the other protocol has no route either, the first refusal says more.
                    raise first_error if error.status in (404, 405) else error from None
                learned += (found,)
        if learned:
            self._encoders.remember(request, learned)
        reply = prepared.parser.reply()
        affecting = [each for each in known if each.affects(request)]
        reply.warnings = [*prepared.warnings, *(each.warning for each in (*affecting, *learned))]
        return reply

    async def _send(self, encoder: ModelEncoder, prepared: Prepared) -> None:
        parser = prepared.parser
        headers = await self._platform.headers(encoder.protocol, "POST", encoder.target.url, prepared.body)
        try:
            await self._attempt(encoder.target, headers, prepared.body, parser)
        except NetError as error:
            if isinstance(error, TooLarge) or not parser.is_whole:
                raise self._failures.from_network(error) from None
        except StreamError as error:
            raise self._failures.from_stream(error.payload) from None
        except InvalidPayload as error:
            raise self._failures.not_understood(error.data) from None
        if not parser.is_whole:
            raise self._failures.error("The stream ended before the reply did.", "provider", retryable=True)

    async def _attempt(self, target: RequestTarget, headers: dict[str, str], body: bytes, parser: StreamParser) -> None:
        try:
            async with asyncio.timeout(None) as scope:
                with closing(Watchdog(scope, self._first_output_timeout)) as watchdog:
                    response = await self._http.request("POST", target.url, headers=headers, body=body)
                    with response:
                        if response.status >= 300:
                            said = await read_error_body(response)
                            raise self._failures.from_status(response.status, response.headers, said)
                        await self._read(response, target, parser, watchdog)
        except TimeoutError:
            if not (parser.finish_reason or parser.ended):
                raise self._failures.stalled(watchdog.seconds, begun=parser.is_writing) from None

    async def _read(self, response: Response, target: RequestTarget, parser: StreamParser, watchdog: Watchdog) -> None:
        """Read to the end: usage comes last, and only then can the connection be used again."""
        reader = PayloadReader(parser.text_in)
        unframe = target.unframer() if target.unframer else None
        seen: tuple[int, str, bool, bool] = (0, "", False, False)
        while True:
            chunk = await response.chunk()
            data = unframe(chunk) if unframe else chunk
            if (data or not chunk) and not parser.ended:
                self._assemble(reader.feed(data), parser)
            if not chunk:
                return
            if (state := (parser.size, parser.finish_reason, parser.ended, parser.is_writing)) != seen:
                seen = state
                watchdog.allow(self._patience(parser))

    def _assemble(self, payloads: Iterable[Any], parser: StreamParser) -> None:
        for payload in payloads:
            if type(payload) is Text:
                parser.add_text(payload.text)
                continue
            if payload is DONE:
                parser.ended = True
                return
            try:
                parser.read_event(payload)
            except (AttributeError, LookupError, TypeError) as error:
                raise self._failures.not_understood(str(payload).encode(errors="replace")) from error
            if parser.ended:  # what follows is ignored, whether or not it came in the same chunk
                return

    def _patience(self, parser: StreamParser) -> float:
        if parser.ended:
            return _WAIT_FOR_CLOSE
        if parser.finish_reason:
            return min(self._stall_timeout, _WAIT_FOR_USAGE)
        return self._stall_timeout if parser.is_writing else self._first_output_timeout


def fill_in(settings: ModelSettings, model_id: str, family: Family, platform: Platform) -> ModelSettings:
    host, default_api = platform.endpoint.host, platform.default_api(model_id, family)
    is_openai_reasoner = family.vendor == "openai" and bool(family.efforts) and "/" not in model_id
    has_new_limit = default_api == "responses" or platform.price_list == "azure" or is_openai_reasoner
    known = {
        "api": platform.settings.api or default_api,
        "max_tokens_param": "max_completion_tokens" if has_new_limit else "max_tokens",
        "call_ids": "short" if host == _MISTRAL or family.vendor == "mistral" else "standard",
        "thinking": family.thinking,
        "send_reasoning": "reasoning_content" if host in _WANT_REASONING_BACK else None,
    }
    filled: dict[str, object] = {key: value for key, value in known.items() if getattr(settings, key) is None}
    if host == _MISTRAL:  # it sends the usage unasked
        filled["drop_params"] = [*settings.drop_params, "stream_options"]
    return settings.model_copy(update=filled)
