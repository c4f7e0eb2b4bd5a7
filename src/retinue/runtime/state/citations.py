"""Finding the citations in an answer. A mark counts only if a tool has really returned its passage."""

import re
from collections.abc import Mapping
from typing import Any

from retinue.core.events import Citation
from retinue.core.json_text import as_text

_MARK = re.compile(r"\bsrc: ?([a-z2-7]{8})\b")


def marks_in(text: str) -> list[str]:
    return [*dict.fromkeys(_MARK.findall(text))] if "src:" in text else []


def cited(answer: Any, retrieved: Mapping[str, Citation]) -> list[Citation]:
    """The retrieved passages that a text or a structured answer marks, in that order."""
    if not retrieved or answer is None:
        return []
    return [retrieved[mark] for mark in marks_in(as_text(answer)) if mark in retrieved]
