"""The real command in a pseudo-terminal of 80 columns, and what a person would see of it."""

import os
import re
import sys
from contextlib import contextmanager

import pyte

from tests.cli.shop import COMMAND

UP, TAB, CTRL_A, CTRL_C, CTRL_D, CTRL_E, CTRL_U, CTRL_W = "\x1b[A", "\t", "\x01", "\x03", "\x04", "\x05", "\x15", "\x17"
QUESTION = r"Run it\? .*:\Z"
_PROMPT = r" in, .* out.*\n>\Z"


class _Scrolling(pyte.Screen):
    """It keeps the rows that leave at the top."""

    def __init__(self, columns, lines):
        super().__init__(columns, lines)
        self.gone = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.gone.append(dict(self.buffer[0]))
        super().index()


class Screen:
    def __init__(self, child):
        self.child = child
        self.raw = ""
        self._screen = _Scrolling(80, 24)
        self._stream = pyte.Stream(self._screen)
        self._mark = 0

    def rows(self):
        blank = self._screen.default_char
        rows = [*self._screen.gone, *(self._screen.buffer[y] for y in range(24))]
        return [[row.get(x, blank) for x in range(80)] for row in rows]

    def text(self, start=0):
        return "\n".join("".join(cell.data for cell in row).rstrip() for row in self.rows()[start:]).rstrip()

    def style_of(self, text):
        row = next(row for row in self.rows() if text in "".join(cell.data for cell in row))
        return row["".join(cell.data for cell in row).index(text)]

    def see(self, pattern):
        """Wait for it to appear below the last line that was entered. Returns all that is there."""
        import pexpect

        while not re.search(pattern, text := self.text(self._mark)):
            try:
                piece = self.child.read_nonblocking(65536)
            except (pexpect.EOF, pexpect.TIMEOUT):
                raise AssertionError(f"{pattern!r} never came:\n{self.text()}") from None
            self.raw += piece
            self._stream.feed(piece)
        return text

    def ready(self):
        return self.see(_PROMPT)

    def keys(self, keys):
        self.child.send(keys)

    def enter(self, line, until=_PROMPT):
        self._mark = max(len(self._screen.gone) + self._screen.cursor.y - 1, 0)
        before = self.text(self._mark)
        self.keys(f"{line}\r")
        return self.see(rf"\A(?!{re.escape(before)}\Z)(?s:.*)(?:{until})")

    def leave(self, keys="exit\r"):
        self.keys(keys)
        assert "Traceback" not in self.raw + self.child.read()
        return self.child.wait()


@contextmanager
def screen(*arguments, **variables):
    import pexpect

    env = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS", "LINES")}
    env |= {"TERM": "xterm", **({} if sys.getfilesystemencoding() == "utf-8" else {"PYTHONUTF8": "1"}), **variables}
    child = pexpect.spawn(
        COMMAND[0], [*COMMAND[1:], *arguments], env=env, encoding="utf-8", timeout=20, dimensions=(24, 80)
    )
    child.delaybeforesend = None
    try:
        yield Screen(child)
    finally:
        child.close(force=True)
