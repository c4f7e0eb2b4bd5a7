"""YAML 1.2 to a `ConfigDocument`. No message quotes the file, since any line may hold a secret."""

import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from retinue.config.parsing.document import DEPTH, FILE_BYTES, ConfigDocument, KeyPath, Unquoted
from retinue.config.parsing.normalize import HAS_INVISIBLE, IN_CURLY_QUOTES, INVISIBLE, is_in_curly_quotes
from retinue.core.errors import ConfigError
from retinue.core.text import mend

_VALUES = 100_000
_CHARACTERS = 4 * FILE_BYTES
_STANDARD_TAG = "tag:yaml.org,2002:"

# The braces of `${VAR}` would end a flow mapping, so two noncharacters stand in for them while parsing.
_BRACED_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*(?::-[^{}\n]*)?)\}")
_UNSHIELD = str.maketrans("\ufdd0\ufdd1", "{}")

_PASTED = {
    f"^ *[{INVISIBLE}]|[:-][{INVISIBLE}]|[{INVISIBLE}]$": HAS_INVISIBLE,
    "^```": "is a Markdown code fence. Remove the ``` lines.",
}
_FIXES = {
    "found undefined alias": "a value that starts with * is an alias. Put it in quotes.",
    "tag handle": "a value that starts with ! is a tag. Put it in quotes.",
    "cannot start any token": "a value can't start with this character. Put it in quotes.",
    "escape": "a backslash in double quotes starts an escape. Use single quotes.",
    "another document": "a second YAML document starts here. Remove the --- line.",
    "mapping values are not allowed": (
        "this colon is out of place. Check the indentation and the line above, and quote a value that holds ': '."
    ),
    "could not find expected ':'": "expected `key: value`, with a space after the colon.",
    "quoted scalar": "a quote is never closed.",
    "flow ": "a [ or { is not closed, or a comma is missing.",
    "block ": "this line doesn't fit those above it. Check its indentation and quotes.",
}


def parse(text: str, source: str, first_line: int) -> ConfigDocument:
    document = ConfigDocument(source)
    root = _compose("\n" * (first_line - 1) + text, source)
    data = _Builder(document, _keys_that_may_repeat(root)).build(root, ()) if root else None
    if isinstance(data, list):
        raise ConfigError(
            f"{source}, line {_line(root)}: expected `key: value` lines, and not a list. Put the list under its key."
        )
    if data is not None and not isinstance(data, dict):
        raise ConfigError(f"{source}, line {_line(root)}: expected `key: value` lines, with a space after each colon.")
    document.data = data or {}
    return document


def _keys_that_may_repeat(root: Node) -> tuple[str, ...]:
    """The sections in which the later of two equal keys wins: those of a pipeline, since Alita reads them so."""
    keys = [key.value for key, _ in root.value] if isinstance(root, MappingNode) else []
    return ("state", "entry_point", "nodes") if "entry_point" in keys else ()


class _Scanner(Scanner):
    """Stops at brackets that are nested too deeply, since each open one slows the reading of all that follows."""

    def fetch_flow_collection_start(self, *arguments: Any, **options: Any) -> None:
        if self.flow_level > DEPTH:
            raise RecursionError
        super().fetch_flow_collection_start(*arguments, **options)


def _compose(text: str, source: str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Scanner = _Scanner
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            return reader.compose(_BRACED_VARIABLE.sub("$\ufdd0\\1\ufdd1", text))
    except MarkedYAMLError as error:
        line, fix = _explain(error, text)
    except ReaderError as error:
        line, fix = text.count("\n", 0, error.position) + 1, "holds a control character. Remove it."
    except RecursionError:
        raise ConfigError(f"{source}: is nested deeper than the limit of {DEPTH} levels.") from None
    except (AssertionError, ValueError, OverflowError):  # how ruamel refuses `%YAML 1.3` or "\UFFFFFFFF"
        raise ConfigError(f"{source}: is not valid YAML 1.2. Check its % lines and backslash escapes.") from None
    raise ConfigError(f"{source}, line {line}: {fix}")


def _explain(error: MarkedYAMLError, text: str) -> tuple[int, str]:
    said = f"{error.context} {error.problem}"
    mark = error.problem_mark or error.context_mark
    if "'\\t'" in said:
        return mark.line + 1, "has a tab where YAML wants spaces. Replace it."
    for pattern, fix in _PASTED.items():
        if pasted := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, pasted.start())
            if mark.line - 1 <= line <= mark.line:
                return line + 1, fix
    if error.context_mark and re.search("quoted scalar|flow |simple key", said) and "escape" not in said:
        mark = error.context_mark  # where the unclosed thing began
    return mark.line + 1, next((fix for sign, fix in _FIXES.items() if sign in said), "is not valid YAML.")


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


class _Builder:
    """Turns nodes into plain data. Aliases are copied out, so it counts what it makes."""

    def __init__(self, document: ConfigDocument, may_repeat: tuple[str, ...]) -> None:
        self._document = document
        self._may_repeat = may_repeat
        self._values = 0
        self._characters = 0

    def build(self, node: Node, path: KeyPath, depth: int = 0) -> Any:
        self._count(node, path, depth)
        tag = str(node.tag)
        if not tag.startswith(_STANDARD_TAG) or "python/" in tag:
            raise self._document.error(path, "a value that starts with ! is a tag. Put it in quotes.")
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, SequenceNode):
            self._document.lines |= {(*path, index): _line(item) for index, item in enumerate(node.value)}
            return [self.build(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        if tag.endswith(":null"):
            return None
        text = mend(node.value).translate(_UNSHIELD)
        if not isinstance(node, ScalarNode) or node.style:
            return text
        if is_in_curly_quotes(text := text.strip(INVISIBLE)):
            raise self._document.error(path, IN_CURLY_QUOTES)
        return Unquoted(text)

    def _mapping(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[KeyPath, int] = {}
        for key_node, value_node in node.value:
            if str(key_node.tag).endswith(":merge"):
                merged = self._merge(value_node, path, depth) | merged
                continue
            key = self._key(key_node, value_node, path)
            here = (*path, key)
            self._document.lines[here] = _line(key_node)
            if key in own and here[0] in self._may_repeat:
                self._document.warn(here, f"replaces what is set on line {lines[here]}.")
            elif key in own:
                raise self._document.error(here, f"is already set on line {lines[here]}. Keep one of the two.")
            lines[here] = _line(key_node)
            own[key] = self.build(value_node, here, depth)
        self._document.lines |= lines
        return merged | own

    def _merge(self, node: Node, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for part in reversed(node.value) if isinstance(node, SequenceNode) else [node]:
            if not isinstance(part, MappingNode):
                raise self._document.error(path, "<< takes the alias of a mapping, such as `<<: *defaults`.")
            merged |= self.build(part, path, depth)
        return merged

    def _key(self, node: Node, value: Node, path: KeyPath) -> str:
        place = f"{self._document.source}, line {_line(node)}"
        if not isinstance(node, ScalarNode):
            raise ConfigError(f"{place}: a key must be text. Put a value that starts with {{ or [ in quotes.")
        self._count(node, path, 0)
        key: str = mend(node.value).translate(_UNSHIELD)
        if any(mark in key for mark in INVISIBLE):
            raise ConfigError(f"{place}: {HAS_INVISIBLE}")
        if is_in_curly_quotes(key):
            raise ConfigError(f"{place}: a key {IN_CURLY_QUOTES}")
        if value.value == "" and re.search("[:=]", key):
            raise ConfigError(f"{place}: expected `key: value`, with a space after the colon.")
        return key

    def _count(self, node: Node, path: KeyPath, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, ScalarNode) else 0
        if depth > DEPTH:
            raise self._document.error(path[:1], f"is nested deeper than the limit of {DEPTH} levels.")
        if self._values > _VALUES or self._characters > _CHARACTERS:
            raise self._document.error(
                path[:1],
                f"with its aliases written out, the file passes the limit of {_VALUES:,} values "
                f"or {_CHARACTERS:,} characters.",
            )
