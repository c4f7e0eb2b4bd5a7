"""Writing a parameter in its style. A value is encoded or refused, so that it can't leave its place."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from retinue.core.errors import ToolError
from retinue.core.json_text import as_text, to_text

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    style: str = "form"
    explode: bool = True
    as_json: bool = False
    takes_slash: bool = False


def text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema takes 7.0 for an integer, and servers don't
    return as_text(value)


def encoded(value: Any) -> str:
    return quote(text(value), safe="")


def pairs(parameter: Parameter, value: Any, taken: Collection[str] = ()) -> list[str]:
    """Write a value as pairs for a query, a form or cookies. An object's keys may not pose as names in `taken`."""
    name = encoded(parameter.name)
    if parameter.as_json or not isinstance(value, list | dict):
        return [f"{name}={encoded(to_text(value) if parameter.as_json else value)}"]
    if parameter.style == "deepObject":
        return _deep(name, value)
    if not parameter.explode:
        return [f"{name}={_SEPARATORS.get(parameter.style, ',').join(map(encoded, _flat(value)))}"] if value else []
    if isinstance(value, list):
        return [f"{name}={encoded(item)}" for item in value]
    if clash := next((key for key in value if key != parameter.name and key in taken), None):
        raise ToolError(f"{parameter.name} can't have the key {clash!r}, which is another parameter's name.")
    return [pair for key, item in value.items() for pair in pairs(Parameter(key, ""), _shallow(item))]


def _shallow(value: Any) -> Any:
    return [] if value is None else to_text(value) if isinstance(value, dict) else value


def _deep(name: str, value: Any) -> list[str]:
    if not isinstance(value, list | dict):
        return [f"{name}={encoded('' if value is None else value)}"]
    if isinstance(value, dict) and any("[" in key or "]" in key for key in value):
        raise ToolError(f"The keys of {unquote(name)} can't hold square brackets.")
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, item in items for pair in _deep(f"{name}%5B{encoded(key)}%5D", item)]


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    return value if isinstance(value, list) else [value]


def header(parameter: Parameter, value: Any) -> str:
    if parameter.as_json:
        line = to_text(value)
    elif isinstance(value, dict) and parameter.explode:
        line = ",".join(f"{key}={text(item)}" for key, item in value.items())
    else:
        line = ",".join(map(text, _flat(value)))
    if not (line.isascii() and line.isprintable()):
        raise ToolError(f"{parameter.name} goes in a header, so it must be one line of ASCII.")
    return line


def path(template: str, values: Mapping[str, tuple[Parameter, Any]]) -> str:
    segments = []
    for segment in template.split("/"):
        pieces = PLACEHOLDER.split(segment)
        filled = "".join(
            _in_path(*values[piece]) if index % 2 else quote(piece, safe="%:@!$&'()*+,;=")
            for index, piece in enumerate(pieces)
        )
        if len(pieces) > 1 and filled in ("", ".", ".."):
            raise ToolError(f"{pieces[1]} goes in the URL's path, so it can't be empty, '.' or '..'.")
        segments.append(filled)
    return "/".join(segments)


def _in_path(parameter: Parameter, value: Any) -> str:
    value = to_text(value) if parameter.as_json else value
    for item in _flat(value) or [""]:
        _check_for_path(parameter, "" if item is None else text(item))
    name = encoded(parameter.name)
    if isinstance(value, dict) and parameter.explode:
        items, lead = [f"{encoded(key)}={encoded(item)}" for key, item in value.items()], ""
    else:
        items, lead = [encoded(item) for item in _flat(value)], f"{name}="
    if parameter.style == "matrix":
        return "".join(f";{lead}{item}" for item in (items if parameter.explode else [",".join(items)]))
    if parameter.style == "label":
        return "." + ("." if parameter.explode else ",").join(items)
    return ",".join(items)


def _check_for_path(parameter: Parameter, value: str) -> None:
    """Refuse a value that could leave its path segment. Many servers decode a path before routing, some twice."""
    decoded = unquote(unquote(value))
    parts = re.split(r"[/\\]", decoded)
    start = f"{parameter.name} goes in the URL's path, so it can't"
    if any(part.partition(";")[0].strip() in ("", ".", "..") for part in parts):
        raise ToolError(f"{start} be or have a part that is empty, '.' or '..'.")
    if re.search(r"[\x00-\x1f\x7f]", decoded):
        raise ToolError(f"{start} hold line breaks or control characters.")
    if len(parts) > 1 and not parameter.takes_slash:
        raise ToolError(f"{start} hold a slash, unless the operator lists it in allow_slash.")
