"""A strict check against the vendors' parameter types.

pydantic would pass too much here: it reads an `Iterable` lazily, and passes over keys that a TypedDict lacks.
"""

import types
from collections.abc import Iterable
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

# By name, since importing them takes seconds, which each of pytest's workers would spend.
_TYPES = {
    "openai": "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming",
    "responses": "openai.types.responses.response_create_params:ResponseCreateParamsStreaming",
    "anthropic": "anthropic.types.message_create_params:MessageCreateParamsStreaming",
}


def is_valid(protocol, body):
    return _fits(body, resolve_name(_TYPES[protocol]))


@cache
def _hints(kind):
    return get_type_hints(kind, include_extras=True)


def _fits(value, kind):
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return _fits(value, inner[0])
    if origin in (Union, types.UnionType):
        return any(_fits(value, option) for option in inner)
    if origin is Literal:
        return any(value == option and type(value) is type(option) for option in inner)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, inner[1]) for item in value.values())
    if origin is not None and issubclass(origin, Iterable):
        return isinstance(value, list) and all(_fits(item, inner[0]) for item in value)
    if is_typeddict(kind):
        hints = _hints(kind)
        required = {key for key, hint in hints.items() if get_origin(hint) is Required}
        has_the_keys = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return has_the_keys and all(_fits(item, hints[key]) for key, item in value.items())
    return kind in (object, Any) or type(value) is kind or (kind is float and type(value) is int)
