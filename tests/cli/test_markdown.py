import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.cli.render.markdown.rows import ansi
from retinue.cli.render.markdown.stream import MarkdownStream
from retinue.cli.render.status_line import usage_parts
from retinue.core.usage import Usage

WIDTH = 40


def rows_of(*pieces):
    stream, rows = MarkdownStream(WIDTH), []
    for piece in pieces:
        rows += stream.feed(piece)
        assert all(row.cell_len <= WIDTH and "\n" not in row.plain for row in stream.tail())
    return rows + stream.close()


def shown(*pieces):
    return "\n".join(row.plain.rstrip() for row in rows_of(*pieces))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("\n\n## Title\n\n\n\n**a** *b* ~~c~~ `*d*` 2 * 3", "Title\n\na b c *d* 2 * 3"),
        ("- " + "word " * 9 + "\n  10. x", f"• {'word ' * 6}word\n  word word\n  10. x"),
        ("> quoted\n> - item", "│ quoted\n│ • item"),
        ("````md\n```\n# **kept**\n\n\n````\n**b**", "````md\n```\n# **kept**\n\n\n````\nb"),
        ("1. ```sh\n   ls *a*\n   ```\n2. **b**", "1. ```sh\n   ls *a*\n   ```\n2. b"),
        ("- a\n  ```\n  *b*\n  ```\n    - **c**", "• a\n  ```\n  *b*\n  ```\n    • c"),
        ("> ```sh\n> # *a*\n>\n> > b\n> ```\n> **c**", "│ ```sh\n│ # *a*\n│\n│ > b\n│ ```\n│ c"),
        ("> ```\n> *a*\n\n**b**", "│ ```\n│ *a*\n\nb"),
        ("> - ```\n>   *a*\n>   ```\n> - **b**", "│ • ```\n│   *a*\n│   ```\n│ • b"),
        ("- > ~~~\n  > *a*\n  > ~~~\n- **b**", "• │ ~~~\n  │ *a*\n  │ ~~~\n• b"),
        ("- - ```\n    *a*\n    ```\n**b**", "• • ```\n    *a*\n    ```\nb"),
        ("```md\n- a\n    ```\n    *b*\n```\n*c*", "```md\n- a\n    ```\n    *b*\n```\nc"),
        ("    __init__\n- a\n    - __b__", "    __init__\n• a\n    • b"),
        ("<b>[/etc]</b> [bold]x :smile:", "<b>[/etc]</b> [bold]x :smile:"),
        ("[a.example](http://b.example)", "a.example (http://b.example)"),
        ("![cat](c.png) <http://b.example>", "[image: cat] (c.png) http://b.example"),
        ("a&#x202e;b&#10;c&#27;[2J &amp;", "a\\u202eb c\ufffd[2J &"),
        ("| a | n |\n|---|--:|\n| [/x] \\| | 1 |\nafter", "a        n\n──────────\n[/x] |   1\nafter"),
        ("|x| is the size\n|", "|x| is the size\n|"),
        ("|a|b|c|d|e|\n|-|-|-|-|-|", "|a|b|c|d|e|\n|-|-|-|-|-|"),
    ],
)
def test_whole_or_a_character_at_a_time(source, expected):
    assert shown(source) == shown(*source) == expected


@pytest.mark.parametrize(
    "source",
    [
        r"So \(\{a\}_1 * b_{i} * c_{j}\, \\ \_\).",
        r"$$a*b*c$$ and \[ x_{1} \; {y}_2 \]",
        "\\[\n- a *b* \\\\\n===\n| x \\, |\n|-|\n# \\{\n\\]",
        "Thus: $$\n+ a \\\\ b\n$$",
        "$$\\begin{cases} a \\\\\n* b \\end{cases}$$",
        "$5 and $6, $HOME/$USER",
    ],
)
def test_formulas_stay_as_they_were_written(source):
    text = f"{source}\n**b**"
    assert shown(text) == shown(*text) == f"{source}\nb"


def test_what_only_looks_like_a_formula_is_markdown():
    assert shown(r"\[1\] $$ or **cheap** $$ `\(` *a* `\)`") == r"[1] $$ or cheap $$ \( a \)"
    assert shown("$$\n\n**a**\n\\[\n```\nb\n```\n**c**") == "$$\n\na\n\\[\n```\nb\n```\nc"


def test_a_long_formula_loses_nothing():
    source = r"\[ " + r"a_{1} \, *b* \\ " * 200 + r"\]"
    assert "".join(shown(f"{source}\n**b**").split()) == "".join(source.split()) + "b"


def test_a_string_of_several_lines_keeps_its_colour():
    _, _, inside, _, after, _ = map(ansi, rows_of('```python\nx = """\nif y\n"""\nif y\n```'))
    assert (inside, after) == ("\x1b[33mif y\x1b[0m", "\x1b[94mif\x1b[0m y")


@pytest.mark.parametrize("lead", ["> ", "> > ", "    "])
def test_code_in_a_quote_or_a_list_is_coloured(lead):
    rows = rows_of(f"- a\n{lead}```python\n{lead}if y\n{lead}```")
    assert ansi(rows[2]).endswith("\x1b[94mif\x1b[0m y")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "- " + "Some **bold words here** and `a code span` too. " * 200,
        "語**太字**語" * 1000,
        "```python\n" + "x = 1; " * 1000,
        "| a | b |\n|---|---|\n" + "| **x** | y |\n" * 300,
        "x" + "\u0301" * 5000,
    ],
    ids=["item", "no spaces", "code", "table", "no width"],
)
def test_a_long_block_becomes_final_as_it_goes_and_loses_nothing(source):
    stream, rows = MarkdownStream(WIDTH), []
    for start in range(0, len(source), 97):
        rows += stream.feed(source[start : start + 97])
        assert sum(map(len, stream.tail())) < 1500
    text = "\n".join(row.plain for row in rows + stream.close())
    assert "*" not in text
    assert all(text.count(mark) == source.count(mark) for mark in "語xy1S")


def test_a_long_paragraph_wraps_as_a_short_one_does():
    assert set(shown(*["seventy "] * 500).split("\n")) == {" ".join(["seventy"] * 5)}


@pytest.mark.slow
@given(st.lists(st.sampled_from([*"*_`[]()|-#>~ \n\t\\&!語", "```", "$$", "1. ", "|-|\n", "Z", " Z " * 70, " " * 300])))
def test_no_text_is_lost_or_repeated(pieces):
    assert shown(*pieces).count("Z") == "".join(pieces).count("Z")
    assert "\x1b" not in re.sub(r"\x1b\[[\d;]*m", "", "".join(map(ansi, rows_of(*pieces))))


def test_the_status_has_a_cost_only_where_one_is_known():
    assert usage_parts("a/b", Usage(1234, 56_700)) == ["a/b", "1,234 in, 56.7k out"]
    assert usage_parts("a/b", Usage(999_999, 0, cost=0.01234))[1:] == ["1.00M in, 0 out", "$0.0123"]
