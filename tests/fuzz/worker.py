"""Runs one target under libFuzzer. It saves the shortest input for each distinct failure, and goes on."""

import logging
import os
import signal
import sys
import time
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from random import Random

import atheris

from tests.fuzz.inputs import empty_home, stretched, with_another_value

_SLOW_SECONDS = 3  # of CPU. libFuzzer's own timeout, which ends the run, is for native code that never returns
_LIMITS = ["-rss_limit_mb=2048", "-timeout=60", "-max_len=8192"]
_SHARE_OF_LONG_INPUTS = 0.25


class TooSlow(BaseException):
    """Not an `Exception`, so that no parser catches it."""


def interrupt(*_):
    raise TooSlow(f"more than {_SLOW_SECONDS} seconds")


class Run:
    def __init__(self, name, target, failures, seconds):
        self._name, self._target, self._failures, self._seconds = name, target, failures, seconds
        self._random = Random()
        self._shortest = {}
        self._executions = 0
        self._on_long_inputs = 0
        self._start = time.process_time()

    def test(self, data):
        self._check(data)
        spent = time.process_time() - self._start
        if data and self._on_long_inputs < spent * _SHARE_OF_LONG_INPUTS:
            self._check(stretched(data, self._random))
            self._on_long_inputs += time.process_time() - self._start - spent
        if spent >= self._seconds:  # libFuzzer's limit is on the clock, which says little on a busy machine
            found = f"{self._executions:,} executions, {len(self._shortest)} distinct failures"
            print(f"{self._name}: {spent:.0f} s of CPU, {found}", flush=True)
            os._exit(0)

    def mutate(self, data, most, seed):
        if (random := Random(seed)).random() < 0.6:
            return with_another_value(data, self._target.WORDS, random)[:most]
        return atheris.Mutate(data, most)

    def _check(self, data):
        self._executions += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, _SLOW_SECONDS)
            try:
                self._target.check(data)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, TooSlow) as error:
            self._save(data, error)

    def _save(self, data, error):
        """Failures are the same if they have one type, and come from one line of ours."""
        places = [(frame.f_globals.get("__name__", ""), line) for frame, line in traceback.walk_tb(error.__traceback__)]
        module, line = [place for place in places if place[0].startswith(("retinue.", "tests."))][-1]
        file = self._failures / f"{type(error).__name__}-{module}-{line}"
        if file not in self._shortest:
            print(f"{file}: {str(error)!a:.200}", flush=True)
        if len(data) < self._shortest.get(file, sys.maxsize):
            self._shortest[file] = len(data)
            file.write_bytes(data)


def main(name, folder, seconds):
    logging.disable()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, interrupt)
    with empty_home(folder / "home"):
        (corpus := folder / "corpus").mkdir(exist_ok=True)
        with atheris.instrument_imports(include=["retinue"]):
            target = import_module(f"tests.fuzz.targets.{name}")
            for number, seed in enumerate(target.SEEDS):
                (corpus / f"seed-{number}").write_bytes(seed.encode())
                target.check(seed.encode())  # some modules are imported at their first use
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()[:64]) for word in target.WORDS)
        (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        run = Run(name, target, folder / "failures", seconds)
        options = [*_LIMITS, f"-dict={folder / 'words'}", f"-artifact_prefix={folder / 'failures'}/", str(corpus)]
        atheris.Setup([name, *options], run.test, custom_mutator=run.mutate)
        atheris.Fuzz()


main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
