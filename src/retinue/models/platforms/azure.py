"""Azure OpenAI and Microsoft Foundry, with a key or with Microsoft Entra ID."""

import asyncio
import re
import time
from typing import Any

from yarl import URL

from retinue.config.known_models import Family, family_of
from retinue.config.sections.providers import Api, ProviderSettings
from retinue.core.errors import ConfigError, ModelError
from retinue.core.extras import import_extra
from retinue.models.platforms.direct import Platform, RequestTarget
from retinue.models.platforms.keys import KeySource
from retinue.models.protocols.table import WireProtocol, protocol_of

_SCOPE = "https://ai.azure.com/.default"
_RENEW_EARLY_SECONDS = 300
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)")
_API_ROOT = re.compile(r"/(openai|anthropic)(/.*)?$|/v1$")


class Azure(Platform):
    """Addresses and authenticates requests to Azure OpenAI and Microsoft Foundry."""

    price_list = "azure"

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        if not settings.api_base:
            raise ConfigError(
                f"Set providers.{name}.api_base to the resource's address, https://NAME.openai.azure.com."
            )
        super().__init__(name, settings)
        dated = _DEPLOYMENT.search(self.endpoint.base.path)
        self._deployment = dated[1] if dated else None
        self._credential: Any = None
        if settings.type == "azure" and settings.api_key is None:
            self._keys = KeySource(lambda: asyncio.to_thread(self._entra_token))
            self.key_advice = "Check that the Entra identity has the role Cognitive Services User on the resource."

    def default_api(self, model_id: str, family: Family) -> Api:
        path = self.endpoint.base.path
        if self._deployment:  # the dated API has no Responses, so it is left only for a model that needs those
            families = (family, family_of(self._deployment))
            return "chat" if all(each.tools_on_chat == "always" for each in families) else "responses"
        if family.vendor == "claude" or "/anthropic" in path:
            return "messages"
        return "responses" if path.endswith("/openai/v1") else protocol_of(self.settings.type).api

    async def target(self, protocol: WireProtocol, model_id: str, family: Family) -> RequestTarget:
        url, path = self.endpoint.url(protocol.route), self.endpoint.base.raw_path
        root = "/anthropic/v1" if protocol.api == "messages" else "/openai/v1"
        is_as_given = protocol.api == "chat" and "/anthropic" not in path
        if not (is_as_given or path.endswith(root)):
            url = url.with_path(_API_ROOT.sub("", path) + root + protocol.route, encoded=True, keep_query=True)
            return RequestTarget(url.without_query_params("api-version"), {"model": self._deployment or model_id})
        return RequestTarget(url, {"model": model_id})

    def _key_headers(self, protocol: WireProtocol, url: URL, key: str) -> dict[str, str]:
        if key.count(".") == 2:  # an Entra token, which is a JWT
            return {"authorization": f"Bearer {key}"}
        return {"api-key": key} if self._deployment else super()._key_headers(protocol, url, key)

    def _entra_token(self) -> tuple[str, float]:
        identity = import_extra("azure.identity", "azure")
        try:
            self._credential = self._credential or identity.DefaultAzureCredential()
            token = self._credential.get_token(_SCOPE)
        except Exception as error:  # each of its sources fails in its own way
            said = " ".join(str(error).split())
            raise ModelError(
                f"{self.name}: Entra gave no token. Run `az login`, or set up a managed identity or the AZURE_ "
                f'variables of a service principal. It said: "{said:.500}"',
                code="auth",
            ) from None
        return token.token, token.expires_on - time.time() - _RENEW_EARLY_SECONDS
