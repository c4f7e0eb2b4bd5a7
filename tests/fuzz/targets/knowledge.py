"""Splitting a document into passages, and a text or a query into terms."""

import re

from retinue.knowledge.passages import split
from retinue.knowledge.terms import language_of, query_of, terms_of
from tests.fuzz.inputs import text_of

SEEDS = [
    "---\ntitle: a\n---\n# One\n\ntext\n\nTwo\n---\n## Empty\n# Three\n```\n# code\n```\n> - quoted\n",
    "# Page 1\n\n| a | b |\n|---|---|\n" + f"| {'cell ' * 80}| 2 |\n" * 5 + "# Page 2 (hidden)\n~~~~\n",
    "ERR-4012/v2.1.0 max_tokens IT der die und Häuser 東京タワー 한국어 ภาษาไทย İı ﬁ ½\r\nb,c\n",
]
WORDS = ["# ", "\n===\n", "# Slide 1", "# Lines 1-2", "|-|\n", "<div>", "[a]: b\n", "\u0301", "\u200d", "\x85", "\x0c"]


def check(data):
    text = text_of(data)
    clean = re.sub(r"\r\n?", "\n", text.replace("\0", ""))
    lines = clean.split("\n")
    plain = split("id", "title", text, is_markdown=False)
    assert "".join("".join(each.text for each in plain).split()) == "".join(clean.split())
    for passage in plain:
        numbers = [int(number) for number in re.findall(r"\d+", passage.place)]
        assert passage.text in "\n".join(lines[numbers[0] - 1 : numbers[-1]])
    passages = split("id", "title", text, is_markdown=True)
    assert len({each.id for each in passages}) == len(passages)
    assert all(0 < len(each.text) <= 2800 for each in passages)
    if not re.search(r"#|^ *[-=]", clean, re.MULTILINE):  # a heading moves to the passage's place, and may be cut
        assert set("".join(clean.split())) <= set("".join(each.text for each in passages))
    language = language_of(text)
    terms = set(terms_of(text, language).split(" "))
    query = query_of(text, [language])
    assert all(terms & set(forms) for forms in query.words), "a text is found by each of its own words"
    assert not any('"' in term for term in [*terms, *query.codes])
    return passages
