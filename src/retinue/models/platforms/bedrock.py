"""Amazon Bedrock, with an API key or with requests signed by AWS credentials."""

import asyncio
import os
import re
from base64 import b64decode
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from yarl import URL

from retinue.config.known_models import Family
from retinue.config.sections.providers import Api, ProviderSettings
from retinue.core.errors import ConfigError, ModelError
from retinue.core.extras import import_extra
from retinue.core.json_text import to_wire
from retinue.core.text import load_json
from retinue.models.platforms.direct import Platform, RequestTarget
from retinue.models.protocols.payloads import InvalidPayload
from retinue.models.protocols.table import WireProtocol

_HOST = re.compile(r"(?:^|\.)bedrock-(mantle|runtime)(?:-fips)?\.([a-z0-9-]+)\.")
# An inference profile, an ARN or a versioned id. Only the runtime endpoint knows these.
_RUNTIME_ID = re.compile(r"arn:|.*:\d|(global|us|us-gov|eu|apac|jp|au|ca)\.")
_STATUS_OF_EXCEPTION = {"validationException": 400, "throttlingException": 429}


class Bedrock(Platform):
    """Addresses and authenticates requests to Amazon Bedrock."""

    price_list = "aws"

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        if settings.api_key is None and not settings.profile and (key := os.environ.get("AWS_BEARER_TOKEN_BEDROCK")):
            settings = settings.model_copy(update={"api_key": key})
        self._session: Any = None
        in_address = _HOST.search((settings.api_base or "").rpartition("://")[2])
        self._region = settings.region or (in_address[2] if in_address else self._default_region(name, settings))
        super().__init__(name, settings, f"https://bedrock-mantle.{self._region}.api.aws")
        self._is_runtime_address = bool(in_address and in_address[1] == "runtime")
        self.fetched_keys.append(self.endpoint.key)
        if settings.api_key is None:
            self.key_advice = f"Check that the AWS identity may use this model in {self._region}."

    def default_api(self, model_id: str, family: Family) -> Api:
        return "messages" if family.vendor == "claude" else "responses" if family.vendor == "openai" else "chat"

    async def target(self, protocol: WireProtocol, model_id: str, family: Family) -> RequestTarget:
        is_runtime = self._is_runtime_address or bool(_RUNTIME_ID.match(model_id))
        if protocol.api != "messages":
            root = "/openai/v1" if is_runtime or family.vendor == "openai" else "/v1"
            return RequestTarget(self._url(root + protocol.route, is_runtime), {"model": model_id})
        if not is_runtime:
            return RequestTarget(self._url(f"/anthropic/v1{protocol.route}", False), {"model": model_id})
        url = self._url(f"/model/{quote(model_id, safe='')}/invoke-with-response-stream", True)
        await asyncio.to_thread(import_extra, "botocore.eventstream", "bedrock")
        return RequestTarget(url, {"anthropic_version": "bedrock-2023-05-31", "stream": None}, _EventStream)

    async def listing_url(self, route: str) -> URL | None:
        return None if self._is_runtime_address else self._url(f"/v1{route}", False)

    async def headers(self, protocol: WireProtocol, method: str, url: URL, body: bytes) -> dict[str, str]:
        headers = await super().headers(protocol, method, url, body)
        if self.settings.api_key is not None:
            return headers
        return await asyncio.to_thread(self._signed, method, url, headers, body)

    def renew_credentials(self) -> bool:
        self._session = None  # so that a credentials file that was rewritten is read again
        return super().renew_credentials() or self.settings.api_key is None

    def _key_headers(self, protocol: WireProtocol, url: URL, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def _url(self, path: str, is_runtime: bool) -> URL:
        base = self.endpoint.base
        if is_runtime and not self.settings.api_base:
            base = base.with_host(f"bedrock-runtime.{self._region}.amazonaws.com")
        prefix = re.sub(r"(/openai|/anthropic)?/v1$|/anthropic$", "", base.raw_path)
        return base.with_path(prefix + path, encoded=True, keep_query=True)

    def _default_region(self, name: str, settings: ProviderSettings) -> str:
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        if not region:
            session = import_extra("botocore.session", "bedrock").Session(profile=settings.profile)
            profile = session.full_config["profiles"].get(session.profile or "default", {})
            region = profile.get("region")
        if not (region and re.fullmatch(r"[a-z0-9-]+", region)):
            raise ConfigError(f"Set providers.{name}.region, or AWS_REGION, to a region such as us-east-1.")
        return region

    def _signed(self, method: str, url: URL, headers: dict[str, str], body: bytes) -> dict[str, str]:
        auth, requests = import_extra("botocore.auth", "bedrock"), import_extra("botocore.awsrequest", "bedrock")
        credentials = self._credentials()
        for secret in {credentials.secret_key, credentials.token or ""}.difference(self.fetched_keys):
            self.fetched_keys.append(secret)
        hashed = headers | {"x-amz-content-sha256": sha256(body).hexdigest()}
        request = requests.AWSRequest(method=method, url=str(url), data=body, headers=hashed)
        is_runtime = "bedrock-runtime" in (url.host or "") or url.path.endswith("/invoke-with-response-stream")
        auth.SigV4Auth(credentials, "bedrock" if is_runtime else "bedrock-mantle", self._region).add_auth(request)
        return dict(request.headers.items())

    def _credentials(self) -> Any:
        """Find the AWS credentials. botocore renews those of a role or a sign-in shortly before they expire."""
        sessions = import_extra("botocore.session", "bedrock")
        try:
            session = self._session = self._session or sessions.Session(profile=self.settings.profile)
            if found := session.get_credentials():
                return found.get_frozen_credentials()
            said = "None were found."
        except Exception as error:  # each of its sources fails in its own way
            said = f'It said: "{error!s:.500}"'
        self._session = None
        raise ModelError(
            f"{self.name}: AWS gave no credentials. Run `aws sso login`, or set up a role, a profile or the AWS_ "
            f"variables. {said}",
            code="auth",
        )


class _EventStream:
    """Turns the runtime endpoint's binary frames into server-sent events."""

    def __init__(self) -> None:
        self._module = import_extra("botocore.eventstream", "bedrock")
        self._frames = self._module.EventStreamBuffer()

    def __call__(self, chunk: bytes) -> bytes:
        self._frames.add_data(chunk)
        try:
            return b"".join(b"data: %s\n\n" % _payload(frame.headers, frame.payload) for frame in self._frames)
        except (self._module.ParserError, ValueError, LookupError):
            raise InvalidPayload(chunk) from None


def _payload(headers: dict[str, str], body: bytes) -> bytes:
    if headers.get(":message-type") == "event":
        return b64decode(load_json(body)["bytes"]).replace(b"\n", b" ")
    kind = headers.get(":exception-type") or headers.get(":error-code", "")
    message = load_json(body).get("message") if body else headers.get(":error-message")
    return to_wire({"error": {"status": _STATUS_OF_EXCEPTION.get(kind, 500), "type": kind, "message": message or kind}})
