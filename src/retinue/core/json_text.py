"""JSON as Retinue stores it, sends it and accepts it from a model."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from retinue.core import limits
from retinue.core.text import load_json, mend

JsonObject = dict[str, Any]

# ASCII escapes let any database hold a NUL.
to_stored = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
to_text = json.JSONEncoder(separators=(",", ":"), allow_nan=False, ensure_ascii=False).encode
to_canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
_decode_object = msgspec.json.Decoder(JsonObject).decode
_SHORT_CHARS = 10_000


def as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else to_text(value)


def to_json(value: Any) -> bytes:
    """Encode what msgspec can as JSON. The result is one line of ASCII, so no client finds a line break in it."""
    try:
        if (encoded := msgspec.json.encode(value)).isascii():
            return encoded
    except UnicodeEncodeError:
        pass
    return to_stored(msgspec.to_builtins(value)).encode()


def to_wire(value: Any) -> bytes:
    """Encode JSON as UTF-8, for a request's body."""
    try:
        return msgspec.json.encode(value)
    except (UnicodeEncodeError, TypeError):  # msgspec takes no subclass of a string or a number either
        return mend(to_text(value)).encode()


def parse_arguments(text: str) -> JsonObject:
    """Read a call's arguments, or raise `ValueError` with a reason that a model can act on."""
    if len(text) > limits.ARGUMENT_CHARS:
        raise ValueError(f"the arguments are longer than the limit of {limits.ARGUMENT_CHARS:,} characters")
    if _is_plain(text):
        with suppress(ValueError):
            return _decode_object(text)
    try:
        # Models write raw newlines inside strings, and there is only one way to read them.
        return check_arguments(load_json(text, strict=False))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise ValueError(f"the arguments are not valid JSON ({error})") from None


def _is_plain(text: str) -> bool:
    """Whether JSON is too short and too flat to pass a limit. A strict parser then needs no checks after it."""
    return len(text) < _SHORT_CHARS and text.count("{") + text.count("[") < limits.ARGUMENT_DEPTH


_TOO_DEEP = f"the arguments are nested deeper than the limit of {limits.ARGUMENT_DEPTH} levels"


def check_arguments(value: object) -> JsonObject:
    """Return a mended copy of `value` if it is a JSON object within the limits; otherwise raise `ValueError`."""
    if not isinstance(value, dict):
        raise ValueError("the arguments must be a JSON object")
    if is_deeper(value, limits.ARGUMENT_DEPTH):
        raise ValueError(_TOO_DEEP)
    try:
        size = len(to_text(value))
    except (TypeError, ValueError) as error:
        raise ValueError(f"the arguments are not valid JSON ({error})") from None
    if size > limits.ARGUMENT_CHARS:
        raise ValueError(f"the arguments are longer than the limit of {limits.ARGUMENT_CHARS:,} characters")
    return mend(value)


def is_deeper(value: object, depth: int) -> bool:
    """Whether JSON data has more than `depth` levels of objects and lists."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(depth):
        level = [c for p in level for c in (p.values() if isinstance(p, dict) else p) if isinstance(c, dict | list)]
        if not level:
            return False
    return True


def exact(text: str) -> str:
    """Escape each character that could hide or reorder text. Use it on whatever a person is asked to approve."""
    return re.sub(r"[^\n\t -~]", lambda match: match[0] if match[0].isprintable() else json.dumps(match[0])[1:-1], text)


def exact_json(value: object, indent: int | None = None) -> str:
    """JSON that hides nothing: every invisible character is an escape. It parses back to `value`."""
    return exact(json.dumps(value, indent=indent, ensure_ascii=False))
