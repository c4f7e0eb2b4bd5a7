"""What the targets share: their names, ways to cut and change an input, and a place to run in."""

import os
import re
import shutil
from contextlib import chdir, contextmanager
from random import Random
from unittest.mock import patch

TARGETS = ("streams", "commands", "pipelines", "settings", "documents", "knowledge", "atlassian", "openapi")
_VALUE = re.compile(rb'"[^"\n]*"|\{[^{}]*\}|\[[^\[\]]*\]|(?<=: )[^\n]+|<[^<>]*/>|(?<=>)[^<>]+|[\w.-]+')
_ODD_TEXTS = ["", " ", "0", "-1", "1.5", "1e999", "NaN", "9" * 25, "²", "٣", "é", "\\ud83d", "\\u0000", "\u2028"]
_ODD = [*_ODD_TEXTS, *(f'"{text}"' for text in _ODD_TEXTS), "null", "true", "[]", "{}", "[1]", "[[]]", '{"a":1}']
_LONG_BYTES = 30_000


def text_of(data):
    return data.decode(errors="replace")


def pieces(whole):
    """Cut bytes or text into pieces of uneven lengths. The same input is always cut alike."""
    random, start, found = Random(len(whole)), 0, []
    while start < len(whole):
        found.append(whole[start : (start := start + random.choice((1, 2, 7, 40, 200)))])
    return found


def with_another_value(data, words, random):
    """Replace one whole value. Changing single bytes nearly always breaks the JSON, YAML or XML around it."""
    if not (values := list(_VALUE.finditer(data))):
        return data
    old = random.choice(values)
    new = random.choice([random.choice(_ODD).encode(), random.choice(words).encode(), random.choice(values)[0]])
    if old[0].startswith(b'"') and not new.startswith((b'"', b"{", b"[")) and random.random() < 0.7:
        new = b'"%s"' % new
    return data[: old.start()] + new + data[old.end() :]


def stretched(data, random):
    """Repeat a few bytes thousands of times, which shows deep recursion and time that grows too fast."""
    start = random.randrange(len(data))
    part = data[start : start + random.choice((1, 1, 2, 3, 5, 8, 20))]
    return data[:start] + part * (_LONG_BYTES // len(part)) + data[start:]


@contextmanager
def empty_home(folder):
    """Work in an empty folder, with none of the developer's settings or variables."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with chdir(folder), patch.dict(os.environ, {"HOME": str(folder), "RETINUE_HOME": str(folder)}, clear=True):
        yield
