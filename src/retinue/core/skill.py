"""A skill: instructions that a model gets only when they are needed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from retinue.core.errors import UsageError


@dataclass(frozen=True)
class Skill:
    """Instructions that a model gets only when they are needed. See docs/skills.md."""

    name: str
    _: KW_ONLY
    instructions: str
    description: str = ""
    """What it is for and when to use it. The model always sees this, and loads `instructions` if it applies."""
    required_tool_servers: Sequence[str] = ()
    """Toolsets that the session has from the skill's first use on."""
    folder: Path | None = None
    """Where its bundled files are."""

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.instructions, self.description)) or not self.name:
            raise UsageError(f"Skill {self.name!r}: name, instructions and description must be text.")
        if isinstance(self.required_tool_servers, str):
            raise UsageError(f"Skill {self.name!r}: required_tool_servers must be a list.")
