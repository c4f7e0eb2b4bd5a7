"""Noticing a tool call that a model wrote as text. It is never run, since the model may only be quoting it."""

import re
from collections.abc import Collection

from retinue.core.json_text import JsonObject

# The markup that chat templates wrap a call in, which reaches the answer when the host fails to parse it.
_MARKUP = re.compile(
    r"<(\w+:)?(tool_calls?|function_calls?|tool_use|toolcall|start_function_call)(>| name=)"
    r"|<function( name)?=|<(\w+:)?invoke name=|\[TOOL_(CALLS|REQUEST)\]|\w\[ARGS\]\{|to=functions\.|```tool_(code|call)"
    r"|<\|(python_tag|tool_calls?(_section)?(_begin|_start)?)\|?>|<\uff5c(tool\u2581call|DSML)",
    re.IGNORECASE,
)
_NAMED = re.compile(
    r"""\b(?:name|tool|tool_name|recipient_name|function|action)["']?\s*:\s*["'](?:functions\.)?([\w.-]{1,100})["']"""
)
_ARGUMENT_KEYS = ("arguments", "parameters", "params", "args", "input", "tool_input", "action_input")
_ARGUMENTS = re.compile(rf"""["'{{,]\s*({"|".join(_ARGUMENT_KEYS)})["']?\s*:""")
_NAME = r"([\w-]{1,100})"
_ON_ITS_OWN_LINE = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # order(id=1), also over several lines, and order {"id": 1}
        rf"^[ \t`\[]*(?:print\()?(?:functions\.|default_api\.)?{_NAME}"
        r"""(?:\((?:[^()\n]*\)|(?:\w+ ?[=:]|["'{\[]).*[(),{\[]|)[ \t`\];]*$|\s*\{\s*")""",
        rf"^Action: *{_NAME}\s*^Action Input:",
        rf"^<{_NAME}>\s*<\w+>",
    )
]
_AFTER_FIRST_LINE = re.compile(r"(```[^\n`]*+\n[^\n`]*+).*?(?:```|\Z)", re.DOTALL)
_IN_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def has_written_call(text: str, tools: Collection[str]) -> bool:
    """Whether an answer holds a call's markup, or a call of one of `tools` as JSON or on a line of its own."""
    if not tools:
        return False
    if any(mark in text for mark in "<[=`") and _MARKUP.search(text):  # the pattern is slow over plain prose
        return True
    if not any(name in text for name in tools):
        return False
    if "{" in text and _ARGUMENTS.search(text) and any(name in tools for name in _NAMED.findall(text)):
        return True
    text = _AFTER_FIRST_LINE.sub(r"\1", text)  # further down a code block, it is a part of a program
    return any(name in tools for pattern in _ON_ITS_OWN_LINE for name in pattern.findall(text))


def is_call_read_as_output(text: str, output: object, schema: JsonObject, tools: Collection[str]) -> bool:
    """Whether `output` is only the JSON of a call in `text`, which fits a lenient schema by chance."""
    if not isinstance(output, dict):
        return False
    is_named = any(isinstance(value, str) and value in tools for value in output.values())
    has_arguments = any(key in output and key not in schema.get("properties", ()) for key in _ARGUMENT_KEYS)
    return has_written_call(text if is_named and has_arguments else text.partition("{")[0], tools)


def may_be_quoted(text: str, tools: Collection[str]) -> bool:
    """Whether the call stands in a code block or span, with prose around it, as an example would."""
    prose = _IN_CODE.sub("", text)
    return bool(prose.strip()) and not has_written_call(prose, tools)
