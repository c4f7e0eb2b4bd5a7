"""A provider that is one address and a key. The clouds build on it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from yarl import URL

from retinue.config.known_models import Family
from retinue.config.sections.providers import Api, ProviderSettings
from retinue.core.json_text import JsonObject
from retinue.models.platforms.endpoint import read_endpoint
from retinue.models.platforms.keys import KeySource, key_source
from retinue.models.protocols.table import WireProtocol, protocol_of


@dataclass(frozen=True)
class RequestTarget:
    """Where the requests for one model go."""

    url: URL = field(repr=False)
    envelope: JsonObject
    """Fields of the body that the platform decides. None removes one."""
    unframer: Callable[[], Callable[[bytes], bytes]] | None = None
    """For a reply that isn't server-sent events: makes a function that turns its chunks into those."""


class Platform:
    """Says where a provider's requests go and how they are signed. Each cloud overrides what differs."""

    price_list: str | None = None
    """Its name in the list of prices, where its address doesn't tell."""
    key_advice: str | None = None
    """What to do when it refuses the credentials that it found itself."""

    def __init__(self, name: str, settings: ProviderSettings, default_address: str | None = None) -> None:
        self.name = name
        self.settings = settings
        self.endpoint = read_endpoint(name, settings, default_address)
        self.fetched_keys: deque[str] = deque(maxlen=8)
        """The latest ones, to be masked in errors."""
        given = settings.api_key
        self._keys: KeySource | None = None if given is None or isinstance(given, str) else key_source(name, given)

    def default_api(self, model_id: str, family: Family) -> Api:
        api, host = protocol_of(self.settings.type).api, self.endpoint.host
        return "responses" if api == "chat" and f".{host}".endswith(".api.openai.com") else api

    async def target(self, protocol: WireProtocol, model_id: str, family: Family) -> RequestTarget:
        return RequestTarget(self.endpoint.url(protocol.route), {"model": model_id})

    async def listing_url(self, route: str) -> URL | None:
        """Return the address of its list of models, or None if it has none."""
        return self.endpoint.url(route).update_query(protocol_of(self.settings.type).listing_query)

    async def headers(self, protocol: WireProtocol, method: str, url: URL, body: bytes) -> dict[str, str]:
        key = self.endpoint.key
        if self._keys and (key := await self._keys.get()) not in self.fetched_keys:
            self.fetched_keys.append(key)
        return protocol.headers | (self._key_headers(protocol, url, key) if key else {}) | self.endpoint.headers

    def renew_credentials(self) -> bool:
        """Have the next request fetch its credentials anew. False if they never change."""
        if self._keys:
            self._keys.forget()
        return self._keys is not None

    def _key_headers(self, protocol: WireProtocol, url: URL, key: str) -> dict[str, str]:
        return {protocol.key_header: protocol.key_prefix + key}
