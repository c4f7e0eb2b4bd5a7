"""Words: folding and splitting text in any language for searches, reading `@name` in a message, and plurals.

The databases hold folded text, so a change to `fold` needs a migration.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# Korean has spaces, but joins its particles to the word before them.
_DENSE = r"\p{Han}\p{Hangul}"
_KANA = r"\p{Hiragana}\p{Katakana}ーｰﾞﾟ"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = _DENSE + _KANA + _SOUTHEAST_ASIAN
"""The scripts in which no space ends a word, as the inside of a character class for `pattern`."""

_ONE_SCRIPT = rf"([{_DENSE}]+)|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|[{_SOUTHEAST_ASIAN}]+"
_PUNCTUATION = ",.;:?!\"'()、。・「」『』《》〈〉【】"
_LEFT_OUT = (
    "\u0300-\u036f"  # accents, but not the marks that spell Indic, Thai and Japanese words
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670"  # Arabic vowel signs, hamzas and stretching
    "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"  # invisible
)
_TYPED_AS = {
    **dict(zip("ıøØłŁđĐħĦ", "ioOlLdDhH", strict=True)),
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "\u06cc": "\u064a",
    "\u0649": "\u064a",
    "\u06a9": "\u0643",  # Persian and Arabic keyboards differ in these
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    "\u2010": "-",
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50) for digit in range(10)},
}


def counted(count: int, noun: str) -> str:
    """`1 tool`, or `2 tools`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def fold(text: str) -> str:
    """Text as a search compares it: `simplified`, and without letter case."""
    if text.isascii():
        return text.lower()
    return simplified(unicodedata.normalize("NFKD", text.casefold()).casefold())  # ℃ decomposes to a capital


def simplified(text: str) -> str:
    """Text in one Unicode form and width, without the accents and other marks that people leave out when they type."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text)
    text = text.replace("\u0438\u0306", "й").replace("\u0418\u0306", "Й")  # a letter of its own
    text = _replaceable().sub(lambda found: _TYPED_AS.get(found[0], ""), text)
    return unicodedata.normalize("NFC", text)


def terms(query: str) -> list[str]:
    """The folded parts of a query, each of which a match must hold: `Python教程 v2.1` has three."""
    found: list[str] = []
    for word in fold(query).split():
        parts = [word] if word.isascii() else pattern(f"([{UNSPACED}]+)").split(word)
        found += filter(None, (part.strip(_PUNCTUATION) for part in parts)) if len(parts) > 1 else parts
    return list(dict.fromkeys(found))


def keywords(query: str) -> list[str]:
    """Split a query for ranking. Unlike `terms`, it cuts up a term without spaces, which may be a whole sentence."""
    found = [piece for term in terms(query) for piece in (pieces(term) if is_unspaced(term) else [term])]
    telling = [each for each in found if not (len(each) == 1 and "ぁ" <= each <= "ん")]  # a Japanese particle
    return list(dict.fromkeys(telling or found))


def words(text: str) -> list[str]:
    """The runs of letters and of digits in folded text."""
    if text.isascii():
        return re.findall(r"[a-z]+|\d+", text)
    return pattern(r"[\p{L}\p{M}]+|\d+").findall(text)


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script in which no space ends a word."""
    return not text.isascii() and pattern(f"[{UNSPACED}]").match(text) is not None


@cache
def pattern(source: str) -> "regex.Pattern[str]":
    """Compile a pattern that can name scripts, and whose `\\w` takes in combining marks. `re` does neither."""
    import regex

    return regex.compile(source)


def pieces(term: str) -> Iterator[str]:
    """Overlapping pieces about as long as a short word, which need no dictionary."""
    for run in pattern(_ONE_SCRIPT).finditer(term):
        size = 2 if run[1] else 3
        yield from (run[0][start : start + size] for start in range(max(len(run[0]) - size, 0) + 1))


@cache
def _replaceable() -> re.Pattern[str]:
    return re.compile(f"[{_LEFT_OUT}{''.join(_TYPED_AS)}]")


_SIGNS = "@\uff20"  # the second is full-width
_IN_A_NAME = r"[\w\uff0d-]"
# An e-mail address has a word before its sign. In a script without spaces, only the domain gives it away.
_START = (
    rf"(?:(?<![\w.+-])[{_SIGNS}]"
    rf"|(?<=[{UNSPACED}]\p{{M}}{{0,3}})[{_SIGNS}](?![A-Za-z0-9-]{{1,63}}\.[A-Za-z]))"
)


def mentions(text: str) -> list[str]:
    """What follows each `@`. In a script without spaces, that runs on past the name."""
    if not any(sign in text for sign in _SIGNS):
        return []
    return list(dict.fromkeys(pattern(rf"{_START}(\w{_IN_A_NAME}{{0,200}})").findall(text)))


def unfinished_mention(text: str) -> str | None:
    """What follows the `@`, if the text ends in a mention."""
    found = pattern(rf"{_START}({_IN_A_NAME}{{0,200}})\Z").search(text[-300:])
    return found[1] if found else None


def named_by(mentioned: Iterable[str], names: Iterable[str]) -> list[str]:
    """The longest name that each mention starts with: `@meal-plan` names `meal-plan` if there is one, or else `meal`.

    Letter case counts. Accents count only between names that differ in nothing else.
    """
    spellings = {name: simplified(name) for name in names}
    found = []
    for mention in mentioned:
        simple, exact = simplified(mention), unicodedata.normalize("NFKC", mention)
        fitting = [
            (len(spelling), exact.startswith(unicodedata.normalize("NFKC", name)), name)
            for name, spelling in spellings.items()
            if spelling and simple.startswith(spelling) and _can_end(spelling[-1], simple[len(spelling) :][:1])
        ]
        if fitting:
            found.append(max(fitting)[-1])
    return list(dict.fromkeys(found))


def _can_end(last: str, following: str) -> bool:
    if following in ("", "-"):
        return True
    return not unicodedata.category(following).startswith("M") and (is_unspaced(last) or is_unspaced(following))
