"""The packages of the `local` extra."""

import importlib
import subprocess
import sys
from collections.abc import Callable

from retinue.core.errors import ConfigError
from retinue.core.extras import how_to_install, is_installed, make_lock

_MODULES = ("xllamacpp", "huggingface_hub")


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
    return f"{how_to_install('local')}\nThen run: retinue setup --local"
