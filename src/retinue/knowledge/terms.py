"""Turning text in any language into the terms that the keyword index holds, and a query into those to look for."""

import re
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

import snowballstemmer
import stop_words

from retinue.core.words import UNSPACED, fold, is_unspaced, pattern, pieces

VERSION = 2
"""Raise it when terms change, so that each machine makes its index again."""
LANGUAGES = [name for name in snowballstemmer.algorithms() if "porter" not in name]
DEFAULT_LANGUAGE = "english"
_MOST_TERMS = 64
_SAMPLE_CHARS = 5000
_LONGEST_STOP_WORD = 4  # the library's lists also have words that matter, such as "computer", and those are longer
_ENGLISH = """
a about after all also am an and any are as at be been before being between both but by can could did do does doing
each for from had has have having he her here him his how i if in into is it its may me might must my no nor not of on
or our shall she should so some such than that the their them then there these they this those to us very was we were
what when where whether which while who whom whose why will with would you your s t
"""
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Such as ERR-4012, v2.1.0 and max_tokens: parts that are joined by signs.
_JOINED = re.compile(r"(?<![a-z0-9])[a-z0-9]{1,40}+(?:[-_./:][a-z0-9]{1,40}+){1,8}+", re.ASCII)
_BETWEEN_CODES = re.compile(r"[/:]|\.(?=[a-z])")  # as in ERR-4011/ERR-4012, browse/SHOP-12 and ERR-4012.md
_DASHES = str.maketrans(dict.fromkeys("\u2011\u2012\u2013\u2212", "-"))
_THREAD = threading.local()  # a stemmer must not be shared


class Query(NamedTuple):
    words: list[list[str]]
    """For each word, its forms in the languages of the documents."""
    codes: list[str]
    """The terms for what must match exactly."""


def language_of(text: str, among: Collection[str] = LANGUAGES) -> str:
    """Guess a text's language by its commonest words."""
    counts = Counter(_words(fold(text[:_SAMPLE_CHARS])))
    scores = {name: sum(counts[word] for word in _stop_words(name) & counts.keys() if len(word) > 1) for name in among}
    best = max(scores, key=lambda name: (scores[name], name == DEFAULT_LANGUAGE), default=DEFAULT_LANGUAGE)
    return best if scores.get(best) else DEFAULT_LANGUAGE


def terms_of(text: str, language: str) -> str:
    """The terms of a text, with spaces between them."""
    folded = fold(text)
    spaced, unspaced = [], []
    for word in _words(folded):
        if is_unspaced(word):
            unspaced += [*pieces(word), *pattern(r"[\p{Han}\p{Hangul}]").findall(word)]  # one sign may be a word
        else:
            spaced.append(word)
    codes = [*_codes(folded)]
    inner = {*_codes(_BETWEEN_CODES.sub(" ", folded))} - {*codes} if codes else ()
    return " ".join([*_stemmer(language).stemWords(spaced), *unspaced, *codes, *sorted(inner)])


def query_of(text: str, languages: Collection[str]) -> Query:
    """Read a query. Words that say nothing are left out, unless they are in capitals or all that it has."""
    folded, languages = fold(text), languages or [DEFAULT_LANGUAGE]
    ignored = _stop_words(language_of(text, languages)) - {fold(word) for word in re.findall(r"\b[A-Z]{2,}\b", text)}
    found = [each for word in _words(folded) for each in (pieces(word) if is_unspaced(word) else [word])]
    telling = [*dict.fromkeys([word for word in found if word not in ignored] or found)][:_MOST_TERMS]
    forms = [
        [word] if is_unspaced(word) else sorted({_stemmer(each).stemWord(word) for each in languages})
        for word in telling
    ]
    mixed = [
        word for word in telling if len(word) > 3 and re.fullmatch(r"[a-z]+\d{2,}[a-z\d]*|\d+[a-z]+\d[a-z\d]*", word)
    ]
    return Query(forms, [*dict.fromkeys([*_codes(folded), *mixed])][:_MOST_TERMS])


def _words(folded: str) -> list[str]:
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    return pattern(rf"(?V1)[{UNSPACED}][{UNSPACED}\p{{M}}]*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+").findall(folded)


def _codes(folded: str) -> Iterator[str]:
    """Each joined word that has a digit or an underscore, as one term. `ERR-4012` and `ERR4012` then meet."""
    for code in _JOINED.findall(folded if folded.isascii() else folded.translate(_DASHES)):
        if re.search(r"[\d_]", code):
            yield re.sub(r"[-_./:]", "", re.sub(r"(?<=\d)[-_./:](?=\d)", "x", code))  # so that 1.23 isn't 12.3


@cache
def _stop_words(language: str) -> frozenset[str]:
    if language == "english":
        return frozenset(_ENGLISH.split())
    listed = stop_words.safe_get_stop_words(language)
    return frozenset(word for word in map(fold, listed) if len(word) <= _LONGEST_STOP_WORD)


def _stemmer(language: str) -> Any:
    stemmers = vars(_THREAD)
    return stemmers.get(language) or stemmers.setdefault(language, snowballstemmer.stemmer(language))
