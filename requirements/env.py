"""Make the virtual environment `.venv-NAME` from the lock file `requirements/NAME.txt`, unless it is current.

Usage: python3 requirements/env.py NAME

An old Python must get as far as the version check, so this file keeps to old syntax.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LOCKS = Path(__file__).resolve().parent
ROOT = LOCKS.parent
OWN_SOURCE = re.compile(r"\.(index-url|no-index|proxy|client-cert|trusted-host)=")


def python_in(folder):
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def fingerprint():
    """An environment holds absolute paths, so a moved checkout or another Python also calls for a new one."""
    return hashlib.sha256(f"{ROOT}\n{sys.base_prefix}\n{sys.version}\n".encode())


def create(folder):
    shutil.rmtree(folder, ignore_errors=True)
    made = subprocess.run([sys.executable, "-m", "venv", str(folder)], capture_output=True, text=True, check=False)
    if made.returncode:
        sys.exit(
            f"{made.stdout}{made.stderr}\n{sys.executable} could not make a virtual environment.\n"
            "On Debian and Ubuntu, run: sudo apt install python3-venv"
        )


def pip_of(folder):
    return [str(python_in(folder)), "-m", "pip", "--disable-pip-version-check"]


def succeeds(command, **options):
    return not subprocess.call(list(map(str, command)), stdin=subprocess.DEVNULL, **options)


class Installer:
    """Installs locked packages with uv, which is ten times as quick as pip, or with pip where uv can't."""

    def __init__(self, folder, scratch, compiles):
        self._folder = folder
        self._scratch = scratch
        self._pip = [*pip_of(folder), "install", "--quiet", "--no-deps", "--compile" if compiles else "--no-compile"]
        self._uv = None
        # uv doesn't read pip's settings, and must not go around a mirror or a proxy that they name.
        settings = subprocess.run([*pip_of(folder), "config", "list"], capture_output=True, text=True, check=False)
        if not OWN_SOURCE.search(settings.stdout):
            get = [*self._pip, "--only-binary=:all:", "--target", scratch, "-r", LOCKS / "installer.txt"]
            uv = succeeds(get, stderr=subprocess.DEVNULL) and shutil.which("uv", path=scratch / "bin")
            options = ["--quiet", "--no-config", "--no-deps", "--python", python_in(folder)]
            self._uv = uv and [uv, "pip", "install", *options, *["--compile-bytecode"] * compiles]

    def install(self, *arguments, env=None):
        if self._uv and succeeds([*self._uv, *arguments], env=env, stderr=subprocess.DEVNULL):
            return
        if not succeeds([*self._pip, *arguments], env=env):
            sys.exit(f"pip could not fill {self._folder.name}, for the reason above. Run the command again to retry.")

    def install_retinue(self):
        """The build backend is locked too, and stays out of the environment."""
        backend = self._scratch / "backend"
        self.install("--target", backend, "-r", LOCKS / "build.txt")
        self.install("--no-build-isolation", "-e", ROOT, env=dict(os.environ, PYTHONPATH=str(backend)))


def ensure(name):
    folder = ROOT / f".venv-{name}"
    is_peer = name.startswith("bench-")
    sources = [LOCKS / f"{name}.txt"]
    if not is_peer:
        sources += [LOCKS / "local.txt", ROOT / "pyproject.toml"]
    digest = fingerprint()
    for source in sources:
        digest.update(source.read_bytes())
    stamp = folder / "made-from"
    if python_in(folder).exists() and stamp.exists() and stamp.read_text() == digest.hexdigest():
        return
    print(f"Setting up {folder.name} from requirements/{name}.txt...", file=sys.stderr)
    has_local_extra = any(folder.glob("**/site-packages/xllamacpp"))
    create(folder)
    with tempfile.TemporaryDirectory() as scratch:
        # A server imports a fraction of its packages' modules, and compiles those as it does.
        installer = Installer(folder, Path(scratch), compiles=name not in ("run", "cluster"))
        installer.install("-r", sources[0])
        if has_local_extra:
            installer.install("-r", LOCKS / "local.txt")
        if not is_peer:
            installer.install_retinue()
    stamp.write_text(digest.hexdigest())


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(
            f"Retinue needs Python 3.11 or newer, and {sys.executable} is {sys.version.split()[0]}.\n"
            "Name a newer one, as in: make run PYTHON=python3.12"
        )
    try:
        ensure(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
