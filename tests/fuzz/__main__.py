"""`make fuzz`: run each target in a process of its own, one after the other, and list what failed."""

import argparse
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from tests.fuzz.inputs import TARGETS, empty_home

ROOT = Path(__file__).resolve().parents[2]


def fuzz(name, folder, seconds):
    """Fuzz one target, and return whether it passed. The corpus stays, so the next run goes on from it."""
    shutil.rmtree(failures := folder / "failures", ignore_errors=True)
    failures.mkdir(parents=True)
    command = [sys.executable, "-m", "tests.fuzz.worker", name, str(folder), str(seconds)]
    with (folder / "log").open("wb") as log:
        status = subprocess.call(command, stderr=log, cwd=ROOT)
    if status:
        print(f"{name}: stopped by a crash, or by the limit on memory or time. See {folder / 'log'}", flush=True)
    return not (status or any(failures.iterdir()))


def main():
    parser = argparse.ArgumentParser(prog="make fuzz", description="Fuzz Retinue's parsers.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=120, help="CPU time for each target (default: 120)")
    parser.add_argument("--folder", type=Path, default=ROOT / ".fuzz", help="for the corpus and the failures")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one target on one saved input")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if options.replay:
        if len(options.targets) != 1:
            parser.error("--replay needs one target")
        data, target = options.replay.read_bytes(), import_module(f"tests.fuzz.targets.{options.targets[0]}")
        with empty_home(options.folder.resolve() / "home"):
            print("It is read." if target.check(data) else "It is refused, as it may be.")
        return 0
    passed = [fuzz(name, options.folder.resolve() / name, options.seconds) for name in options.targets or TARGETS]
    return 0 if all(passed) else 1


sys.exit(main())
