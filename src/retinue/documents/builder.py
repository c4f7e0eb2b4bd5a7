"""Putting a document together within its limits, and counting what had to be left out."""

import re
from collections.abc import Callable, Iterable, Sequence

from retinue.core.text import mend
from retinue.core.words import counted
from retinue.documents.document import MOST_IMAGES, TEXT_CHARS, TOO_LONG, Document, Unreadable

_MOST_PICTURES = 10  # the rest of the images are kept for scans, which have no text at all
_MOST_NESTED = 10
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffe\uffff]")


class Builder:
    """Collects a document's text, images and notes. `convert` adds a file of any kind."""

    def __init__(self, convert: "Callable[[bytes, str, Builder], str]") -> None:
        self._convert = convert
        self._depth = 0
        self._blocks: list[str] = []
        self._chars = 0
        self._images: list[bytes] = []
        self._pages: dict[int, int] = {}
        self._notes: dict[str, None] = {}
        self._picture_numbers: dict[bytes, int | None] = {}
        self._pictures_shown = 0
        self._pictures_left_out = 0

    def add(self, *blocks: str) -> None:
        """Add blocks of Markdown. Blank ones are passed over."""
        for block in filter(str.strip, blocks):
            self._chars += len(block)
            if self._chars > TEXT_CHARS:
                raise Unreadable(TOO_LONG)
            self._blocks.append(block)

    def section(self, title: str, lines: Iterable[str]) -> None:
        """Add a list under a title, unless it is empty."""
        if items := [f"- {line}" for line in dict.fromkeys(lines) if line]:
            self.add(title, "\n".join(items))

    def note(self, text: str) -> None:
        """Tell both the model and the user what is missing."""
        self._notes[text] = None

    def include(self, data: bytes | None, name: str, what: str = "Attachment") -> None:
        """Add a file that is inside this one. If it can't be read, a note says why, and the rest is kept."""
        self.add(f"# {what}: {one_line(name)}")
        blocks, images = len(self._blocks), len(self._images)
        self._depth += 1
        try:
            if data is None or self._depth > _MOST_NESTED:
                raise Unreadable("it is a message or a document inside another. Save it as a file of its own")
            self._convert(data, name, self)
            if len(self._blocks) == blocks and len(self._images) > images:
                self.add(f"[Attached as image {images + 1}]")
        except Exception as error:  # a library may fail in any way on a damaged file
            self.add("[Not read.]")  # which raises if the fault was the limit on the text
            why = error if isinstance(error, Unreadable) else "it is damaged"
            self.note(f"The {what.lower()} {one_line(name)} was not read: {why}.")
        finally:
            self._depth -= 1

    def has_room(self, *, is_scan: bool) -> bool:
        return len(self._images) < MOST_IMAGES and (is_scan or self._pictures_shown < _MOST_PICTURES)

    def image(self, data: bytes, *, is_scan: bool, page: int | None = None) -> int:
        """Attach an image that is ready to send, and return its number."""
        self._images.append(data)
        self._pictures_shown += not is_scan
        if page and not self._depth:
            self._pages[len(self._images)] = page
        return len(self._images)

    def picture(self, data: bytes | None, description: str = "") -> str:
        """What stands in the text for a picture. The picture is attached if it can be shown and there is room."""
        from retinue.documents.pictures import is_icon, sendable

        label = f"Picture: {one_line(description)}" if description.strip() else "Picture"
        if data and is_icon(data):
            return f"[Small {label.lower()[0]}{label[1:]}]"
        if data and data not in self._picture_numbers:
            shown = sendable(data) if self.has_room(is_scan=False) else None
            self._picture_numbers[data] = self.image(shown, is_scan=False) if shown else None
        if number := self._picture_numbers.get(data or b""):
            return f"[{label}, attached as image {number}]"
        return self.missing_picture(label)

    def missing_picture(self, label: str = "Picture") -> str:
        self._pictures_left_out += 1
        return f"[{label}, not shown]"

    def finish(self, media_type: str) -> Document:
        if self._pictures_left_out:
            self.note(f"{counted(self._pictures_left_out, 'picture')} could not be included. The text marks where.")
        if not (self._blocks or self._images):
            raise Unreadable(" ".join(["it holds no text.", *self._notes]).rstrip("."))
        notes = [_CONTROLS.sub("", mend(note)) for note in self._notes]
        text = _CONTROLS.sub("", mend("\n\n".join(self._blocks)))
        return Document(media_type, text, self._images, notes, self._pages)


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table whose first row is its head."""
    lines = [" | ".join(cell.strip().replace("|", "\\|").replace("\n", "<br>") for cell in row) for row in rows]
    lines.insert(1, " | ".join(["---"] * len(rows[0])))
    return "\n".join(f"| {line} |" for line in lines)


_RAISED = str.maketrans("0123456789+-\u2212()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿ")
_LOWERED = str.maketrans("0123456789+-\u2212()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")


def scripted(text: str, *, is_raised: bool) -> str:
    """A superscript or subscript as plain text, so that 10² doesn't read as 102."""
    changed = text.translate(_RAISED if is_raised else _LOWERED)
    if text.strip() in ("st", "nd", "rd", "th") or not any(map(str.isalnum, text)):
        return text
    return f"{'^' if is_raised else '_'}({text})" if any(map(str.isascii, changed.replace(" ", ""))) else changed


NUMERALS = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def numeral(kind: str, number: int) -> str:
    """Write a list item's number in a style such as `lower_alpha` or `upper_roman`. Any other gives digits."""
    mark = str(number)
    if kind.endswith("alpha") and 0 < number < 1000:
        mark = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif kind.endswith("roman") and 0 < number < 4000:
        mark = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            mark += letters * times
    return mark.upper() if kind.startswith("upper") else mark
