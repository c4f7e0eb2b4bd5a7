"""Shell commands under approval rules, and text for the terminal. No command is ever run."""

import re
import shlex
import unicodedata

from retinue.cli.terminal.sanitize import StreamSanitizer, sanitized
from retinue.core.approval.commands import commands_in
from retinue.core.approval.rules import check_patterns, rule_for
from tests.fuzz.inputs import pieces, text_of

SEEDS = [
    "git diff --stat HEAD~1 2>&1 | ls -l",
    "git diff 'a b' \"c\\.d;\" > /dev/null && ls *.py\nls; ls || ls",
    "\x1b[31mred\x1b[0m \x1b]0;title\x07 \x1b]8;;link\x1b\\ \r\x9b\u202e",
]
WORDS = [
    *[
        ";",
        "&",
        "&&",
        "|",
        "||",
        "`",
        "$(",
        ")",
        "${",
        "<",
        ">",
        ">>",
        "#",
        "'",
        '"',
        "\\",
        "%",
        "^",
        "!",
        "2>&1",
        ">/dev/null",
        "git",
        "diff",
        "ls",
        "rm",
    ],
    "\n",
    "\x1b[",
    "\x1b]",
]
_RULES = {"sh": "ask", "sh(git diff *)": "allow", "sh(ls *)": "allow", "sh(rm *)": "deny"}
_PART = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|.""", re.DOTALL)


def check(data):
    text = text_of(data)
    shown, sanitizer = sanitized(text), StreamSanitizer()
    assert not any(unicodedata.category(letter) == "Cc" for letter in set(shown) - {"\n", "\t"})
    assert "".join(map(sanitizer.feed, pieces(text))) + sanitizer.flush() == shown
    try:
        check_patterns([f"sh({text})"])
    except ValueError:
        pass
    else:
        rule_for({f"sh({text})": "deny"}, "sh", {"command": "git diff"})
    is_allowed = rule_for(_RULES, "sh", {"command": text}) == "allow"
    if understood := commands_in({"command": text}):
        assert (commands := commands_of(text)) == understood
        assert not is_allowed or all(words[0] == "ls" or words[:2] == ("git", "diff") for words in commands)
    else:
        assert not is_allowed
    return is_allowed or shown != text


def commands_of(text):
    """Split a command by the rules of `sh`, and fail on any operator or substitution but those that join commands."""
    quoted = []
    bare = ""
    for part in _PART.findall(text):
        if len(part) > 1:
            assert part[0] == "'" or not re.search("[$`]", part)
            quoted.append(part)
        bare += "\0" if len(part) > 1 else part
    bare = re.sub(r"(?:(?<![^ \t\n;|&])(?:2>&1|[12]> ?/dev/null)|> ?/dev/null)(?![^ \t\n;|&])", " ", bare)
    commands = re.split(r"&&|[|;\n]", bare)
    assert not any(re.search(r"""[&<>$`(){}\\#!'"]""", command) for command in commands)
    quotes = iter(quoted)
    return [words for each in commands if (words := tuple(shlex.split(re.sub("\0", lambda _: next(quotes), each))))]
