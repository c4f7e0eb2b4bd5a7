"""No default and no example names a model that its vendor's own package says has ended."""

import inspect
import re
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

import openai.types

from retinue.config.known_models import AUDIO_ALIASES, DEFAULT_MODELS

ROOT = Path(__file__).parents[2]


def deprecated_by_anthropic():
    from anthropic._data.deprecated_models import DEPRECATED_MODELS  # slow, so not while collecting

    return DEPRECATED_MODELS


@cache
def ends():
    """The last day of each model that has one."""
    found = {
        name: datetime.strptime(re.sub(r"(?<=\d)[a-z]{2},", "", day) + " +0000", "%B %d %Y %z").date()
        for name, day in deprecated_by_anthropic().items()
    }
    for module in (openai.types.shared.chat_model, openai.types.audio_model):
        for entry in " ".join(inspect.getsource(module).split()).split(" - ")[1:]:
            if day := re.search(r"shutdown date: ([\d-]{10})", entry):
                found |= dict.fromkeys(re.findall(r'"([^" ]+)"', entry), date.fromisoformat(day[1]))
    return found


def ended_in(text):
    today, known = datetime.now(UTC).date(), ends()
    return {name for name in re.findall(r"[\w.-]*\w", text) if known.get(name, date.max) <= today} - {
        *AUDIO_ALIASES.values()
    }


def test_an_ended_model_is_noticed():
    assert ended_in("Agent(model='openai/gpt-5'), or gpt-5.2. Or o3.") == {"gpt-5", "o3"}
    assert deprecated_by_anthropic().keys() <= ends().keys()


def test_no_default_or_document_names_an_ended_model():
    files = [
        ROOT / "README.md",
        *(path for folder in ("docs", "examples", "deploy") for path in (ROOT / folder).rglob("*")),
    ]
    texts = {str(path): path.read_text() for path in files if path.suffix in (".md", ".py", ".yaml", ".json")}
    texts["defaults"] = " ".join(DEFAULT_MODELS.values())
    assert {name: ended for name, text in texts.items() if (ended := ended_in(text))} == {}
