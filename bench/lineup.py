"""Who is measured, and the environment that each runs in."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from requirements.env import LOCKS, ROOT, python_in
from retinue import __version__


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    stores: str
    package: str | None = None
    """A peer's main package. A peer has its own lock file and environment."""
    is_judged: bool = True
    """Whether a target depends on it. The others get fewer turns."""
    environment: str | None = None
    """The lock file that it is installed from alone, if it is no peer. Otherwise it runs in this environment."""

    @property
    def module(self) -> str:
        return self.name.replace("-", "_")

    @property
    def python(self) -> Path:
        return python_in(ROOT / f".venv-{self._lock}") if self._lock else Path(sys.executable)

    @property
    def _lock(self) -> str | None:
        return f"bench-{self.name}" if self.package else self.environment

    def install(self) -> None:
        if self._lock:
            subprocess.run([sys.executable, LOCKS / "env.py", self._lock], check=True)
            subprocess.run([self.python, "-m", "compileall", "-qq", "-j0", self.python.parents[1]], check=False)

    def label(self) -> str:
        if not self.package:
            return self.title
        lock = (LOCKS / f"bench-{self.name}.txt").read_text(encoding="utf-8")
        return self.title + " " + re.findall(rf"^{self.package}==(\S+)", lock, re.MULTILINE)[0]


LINEUP = {
    contender.name: contender
    for contender in (
        Contender("retinue", f"Retinue {__version__}", "every step"),
        Contender("retinue-responses", "Retinue, Responses API", "every step"),
        Contender("floor", "Floor (bare aiohttp)", "every step"),
        Contender("agno", "Agno", "the run, at its end", "agno"),
        Contender("pydantic-ai", "Pydantic AI", "nothing", "pydantic-ai-slim", is_judged=False),
        Contender("openai-agents", "OpenAI Agents SDK", "every turn", "openai-agents", is_judged=False),
        Contender("langgraph", "LangGraph", "every step", "langgraph", is_judged=False),
    )
}
