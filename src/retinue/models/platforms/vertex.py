"""Google's Vertex AI, with Application Default Credentials or a token."""

import asyncio
import os
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from yarl import URL

from retinue.config.known_models import Family
from retinue.config.sections.providers import Api, ProviderSettings
from retinue.core.errors import ConfigError, ModelError
from retinue.core.extras import import_extra
from retinue.models.platforms.direct import Platform, RequestTarget
from retinue.models.platforms.keys import KeySource
from retinue.models.protocols.table import WireProtocol

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_RENEW_EARLY_SECONDS = 300
_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


class Vertex(Platform):
    """Addresses and authenticates requests to Vertex AI."""

    price_list = "google"

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        variables = os.environ.get("GOOGLE_CLOUD_LOCATION") or os.environ.get("CLOUD_ML_REGION")
        self._region = settings.region or variables or "global"
        self._project = settings.project or os.environ.get("GOOGLE_CLOUD_PROJECT")
        host = _HOSTS.get(self._region, f"{self._region}-aiplatform.googleapis.com")
        super().__init__(name, settings, f"https://{host}")
        self._credentials: Any = None
        if settings.api_key is None:
            self._keys = KeySource(lambda: asyncio.to_thread(self._access_token))
            self.key_advice = "Check that the Google identity has the role Vertex AI User in the project."

    def default_api(self, model_id: str, family: Family) -> Api:
        return "messages" if family.vendor == "claude" else "responses" if family.vendor == "openai" else "chat"

    async def target(self, protocol: WireProtocol, model_id: str, family: Family) -> RequestTarget:
        if self._keys and not self._project:
            await self._keys.get()  # the credentials may name one
        if not self._project:
            raise ConfigError(f"Set providers.{self.name}.project, or GOOGLE_CLOUD_PROJECT.")
        root = f"/projects/{quote(self._project, safe=':')}/locations/{self._region}"
        bare = model_id.rpartition("/")[2]
        if protocol.api == "messages":
            url = self.endpoint.url(f"{root}/publishers/anthropic/models/{quote(bare, safe='@')}:streamRawPredict")
            return RequestTarget(url, {"anthropic_version": "vertex-2023-10-16"})
        if family.vendor == "openai":
            return RequestTarget(self.endpoint.url(f"{root}/publishers/openai/v1{protocol.route}"), {"model": bare})
        url = self.endpoint.url(f"{root}/endpoints/openapi{protocol.route}")
        return RequestTarget(url, {"model": model_id if "/" in model_id else f"google/{model_id}"})

    async def listing_url(self, route: str) -> URL | None:
        return None

    def _key_headers(self, protocol: WireProtocol, url: URL, key: str) -> dict[str, str]:
        billed = getattr(self._credentials, "quota_project_id", None)
        return {"authorization": f"Bearer {key}"} | ({"x-goog-user-project": billed} if billed else {})

    def _access_token(self) -> tuple[str, float]:
        auth = import_extra("google.auth", "vertex")
        transport = import_extra("google.auth.transport.requests", "vertex")
        try:
            request = transport.Request()
            with request.session:
                if self._credentials is None:
                    self._credentials, project = auth.default(scopes=[_SCOPE], request=request)
                    self._project = self._project or project or self._credentials.quota_project_id
                self._credentials.refresh(request)
        except Exception as error:  # each of its sources fails in its own way
            self._credentials = None  # so that a new sign-in is seen
            raise ModelError(
                f"{self.name}: Google gave no token. Run `gcloud auth application-default login`, or set "
                f'GOOGLE_APPLICATION_CREDENTIALS. It said: "{error!s:.500}"',
                code="auth",
            ) from None
        expiry = self._credentials.expiry
        seconds = (expiry.replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds() if expiry else 0
        return self._credentials.token, seconds - _RENEW_EARLY_SECONDS
