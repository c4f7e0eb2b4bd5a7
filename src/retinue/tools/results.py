"""What a tool returned or raised, as content for the log."""

import json
from functools import partial
from typing import Any, Self

from pydantic_core import to_jsonable_python

from retinue.core import limits
from retinue.core.content import Content, Image, read_part, size_of, text_of
from retinue.core.errors import RetinueError, ToolError
from retinue.core.json_text import as_text
from retinue.core.secrets import Masker
from retinue.core.text import mend


class TextWithValue(str):
    """A result that a model reads as this text, and that a workflow gets as `value`."""

    value: Any

    def __new__(cls, text: str, value: Any = None) -> Self:
        made = super().__new__(cls, text)
        made.value = value
        return made


def content_of(value: Any, mask: Masker) -> Content:
    """Convert a tool's return value. Text stays text, images become parts, and anything else becomes JSON."""
    content: Content
    items = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, Image) for item in items):
        content = [read_part(item if isinstance(item, Image) else mask(mend(_text(item)))) for item in items]
    else:
        content = mask(mend(_text(value)))
    if (size := size_of(content)) > limits.MESSAGE_CHARS:
        kept = text_of(content)[: limits.MESSAGE_CHARS - 200]
        return f"{kept}\n[Cut: the result had {size:,} characters, and the limit is {limits.MESSAGE_CHARS:,}.]"
    return content


def exact_content_of(value: Any, mask: Masker) -> tuple[Content, bool]:
    """Convert a value that code will read back. Returns the content, and whether it is JSON.

    Unlike `content_of`, it raises `ValueError` rather than cut or approximate the value.
    """
    value = value.value if isinstance(value, TextWithValue) else value
    if any(isinstance(item, Image) for item in (value if isinstance(value, list | tuple) else [value])):
        return content_of(value, mask), False
    try:
        plain = to_jsonable_python(value)
        text = as_text(plain)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    if len(text) > limits.MESSAGE_CHARS:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {limits.MESSAGE_CHARS:,}")
    return mask(mend(text)), not isinstance(plain, str)


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return "" if value is None else str.__str__(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=partial(to_jsonable_python, fallback=str))
    except Exception:
        # The tool has done its work, so an awkward value must not turn it into a failure.
        return ascii(value)


def cause_of(error: BaseException) -> str:
    """Describe an error for a person. Retinue's own errors are written for people already."""
    return str(error) if isinstance(error, RetinueError) else describe_failure(error)


def describe_failure(error: BaseException) -> str:
    if isinstance(error, ToolError) and str(error):
        return str(error)
    return mend(f"{type(error).__name__}: {error}").removesuffix(": ")
