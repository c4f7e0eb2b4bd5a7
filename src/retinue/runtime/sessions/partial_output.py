"""Reading a structured answer while it streams."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from retinue.core.json_text import to_text
from retinue.runtime.state.drafts import Draft

_START = re.compile(r"[\[{]")  # models put a code fence or a sentence before it
_GROWTH = 1 + 1 / 32  # each reading is of the whole answer, so a long one is read less often


@dataclass(slots=True)
class PartialOutput:
    """The structured answer of one attempt, as far as one reader has parsed it."""

    attempt: int
    value: Any = None
    _read_chars: int = 0

    def update(self, answer: Draft) -> bool:
        """Read the answer again if it has grown enough, and say whether `value` changed."""
        if answer.length < self._read_chars * _GROWTH:
            return False
        text, self._read_chars = str(answer), answer.length
        if (start := _START.search(text)) is None:
            return False
        try:
            value = from_json(text[start.start() :], allow_partial="trailing-strings", allow_inf_nan=False)
            to_text(value)  # 1e999 is read as infinity, which no JSON can carry to a client
        except (ValueError, TypeError):
            return False
        is_new, self.value = value != self.value, value
        return bool(is_new)
