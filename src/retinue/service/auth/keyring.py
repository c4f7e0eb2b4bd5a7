"""One user's own credentials, as they are looked up for a request."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from retinue.core.errors import ConfigError
from retinue.core.types.api import CredentialKind


class Keyring:
    """A user's stored credentials. Each is released only for the address that it was stored with."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.stored = stored

    def find(self, kind: CredentialKind, name: str, address: str) -> dict[str, str] | None:
        """The stored values, or None. Raises if the address has changed, rather than fall back on the operator's."""
        entry = self.stored.get(f"{kind}:{name}")
        if entry and entry["address"] != address_digest(address):
            raise ConfigError(
                f"Your credentials for {name} were stored for another address than it has now, so they were not "
                "sent. Store them again under Settings, Credentials, or delete them."
            )
        return entry["values"] if entry else None


def address_digest(address: str) -> str:
    return sha256(address.encode()).hexdigest()
