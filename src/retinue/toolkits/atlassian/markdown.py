"""Markdown as a model writes it. What looks like a tag, such as `List<String>` or `<std::string>`, stays text."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, autolink
from markdown_it.token import Token

from retinue.core.errors import ToolError

_DEEPEST = 60
_MOST_CHARS = 200_000
_MOST_TOKENS = 100_000  # short rows are filled up to their table's width, so a few lines can make many
_MOST_BRACKETS = 5_000  # from each that is never closed, the parser looks for a link some 60 times
_DEFINITION = re.compile(r"\[([^\[\]]+)\]:")
_LABEL = re.compile(r"(^[ \t>*+\d.-]*\[[^\[\]]+\]:)|\[([^\[\]~]+)\]", re.MULTILINE)


def parser() -> MarkdownIt:
    made = MarkdownIt("js-default", {"maxNesting": _DEEPEST + 2, "xhtmlOut": True, "breaks": True})
    made.inline.ruler.at("autolink", _web_link)
    made.block.ruler.at("reference", _used_reference)
    made.block.ruler.before("table", "size", lambda state, *_: _check_size(state.tokens))
    made.core.ruler.before("inline", "brackets", _check_brackets)
    return made


def tokens(markdown: str, own_rule: Callable[[StateInline, bool], bool] | None = None) -> list[Token]:
    """Parse Markdown. `own_rule` is tried before a bracket is read as a link."""
    if len(markdown) > _MOST_CHARS:
        raise ToolError(f"The Markdown is longer than the limit of {_MOST_CHARS:,} characters.")
    reader = parser()
    if own_rule:
        reader.inline.ruler.before("link", "own", own_rule)
    _check_size(found := reader.parse(markdown.removeprefix("\ufeff")))
    levels = (token.level for block in found for token in (block, *(block.children or ())))
    if max(levels, default=0) > _DEEPEST:  # the parser drops what lies deeper
        raise ToolError(f"The Markdown is nested more than {_DEEPEST} levels deep.")
    return found


def _check_size(found: list[Token]) -> bool:
    """Refuse a text with too many parts. It is a rule of the parser that matches nothing."""
    if len(found) > _MOST_TOKENS:
        raise ToolError(f"The Markdown has more than the limit of about {_MOST_TOKENS // 3:,} cells and paragraphs.")
    return False


def _check_brackets(state: StateCore) -> None:
    if sum(token.content.count("[") for token in state.tokens if token.type == "inline") > _MOST_BRACKETS:
        raise ToolError(f"The Markdown has more than the limit of {_MOST_BRACKETS:,} `[` outside code blocks.")


def _web_link(state: StateInline, silent: bool) -> bool:
    return state.src.startswith(("<http://", "<https://", "<mailto:"), state.pos) and autolink(state, silent)


def _used_reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A line such as `[Status]: done` defines a link, and so disappears, only if a link uses it."""
    if not (found := _DEFINITION.match(state.src, state.bMarks[line] + state.tShift[line])):
        return False
    if "used" not in state.env:
        state.env["used"] = {normalizeReference(label) for _, label in _LABEL.findall(state.src)}
    return normalizeReference(found[1]) in state.env["used"] and reference(state, line, end, silent)
