"""Keeping known secrets out of errors and events."""

import re
from collections.abc import Iterable

MASK = "***"
# Shorter values are placeholders such as "none" or "ollama", and masking them would garble ordinary text.
_SHORTEST_SECRET = 8


class Masker:
    """Replaces each known secret in a text with `***`."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        known = {secret for secret in (*self._secrets, *secrets) if len(secret) >= _SHORTEST_SECRET}
        self._secrets = sorted(known, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or query parameter with this name usually holds a credential."""
    return _SECRET_NAME.search(name) is not None


_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|credentials?|authorization|cookie|signature)(?![a-z])"
    r"|(?<![a-z])(auth|pass|pat|sig)(?![a-z])",
    re.IGNORECASE,
)
