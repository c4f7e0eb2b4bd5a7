"""The packages of the `local` extra."""

import importlib
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from retinue.core.errors import ConfigError

_MODULES = ("xllamacpp", "huggingface_hub")


def make_lock() -> Path | None:
    """The extra's lock file, if this program was started by `make run` and so owns its environment."""
    lock = os.environ.get("RETINUE_LOCAL_LOCK")
    return Path(lock) if lock else None


def is_installed(*modules: str) -> bool:
    return all(find_spec(module) for module in modules)


def require(*modules: str) -> None:
    if not is_installed(*modules):
        raise ConfigError(f"A local model needs Retinue's `local` extra, which is not installed. {_how_to_install()}")


def install(say: Callable[[str], None]) -> None:
    lock = make_lock()
    if lock and not is_installed(*_MODULES):
        say("Installing the packages that run a local model...")
        # Without a wheel for this machine, pip would start a long build of llama.cpp.
        command = ["install", "--quiet", "--disable-pip-version-check", "--only-binary=xllamacpp", "-r", str(lock)]
        if subprocess.run([sys.executable, "-P", "-m", "pip", *command], check=False).returncode:
            raise ConfigError(
                "pip could not install the `local` extra, for the reason that it printed. "
                "If xllamacpp has no build for this machine, run the model with Ollama or llama.cpp instead."
            )
        importlib.invalidate_caches()
    require(*_MODULES)


def _how_to_install() -> str:
    if make_lock():
        return 'Run: make run ARGS="setup --local"'
    python = subprocess.list2cmdline([sys.executable]) if os.name == "nt" else shlex.quote(sys.executable)
    # The environments that uv makes have no pip.
    install = f"{python} -m pip install" if is_installed("pip") else f"uv pip install --python {python}"
    return f'In Retinue\'s source folder, run: {install} ".[local]"\nThen run: retinue setup --local'
