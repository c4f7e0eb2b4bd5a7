"""Starts `python -m retinue`, and a `python -c` that uses it, by forking a Python that has done the imports.

The result is a real child of the test's process, to be signalled, killed and waited for. Only Linux can arrange that.
Elsewhere, and with RETINUE_TEST_FORK=no, each command starts a new Python.
"""

import ctypes
import os
import pickle
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests import fork_server

_READ_AT_START = re.compile(rb"(PYTHON|LC_|LD_|SSL_).*|LANG|RETINUE_TEST_FORK")
_SET_CHILD_SUBREAPER = 36


class ForkServer:
    def __init__(self):
        self._variables = dict(os.environb)
        self._turn = threading.Lock()
        self._owner = os.getpid()
        self._process = None

    def request_for(self, command, variables, folder, **more):
        """What to ask the server for, or None if only a new Python can run this."""
        program, *words = map(os.fsdecode, command)
        is_strict = words[:2] == ["-W", "error"]
        words = words[2:] if is_strict else words
        if program != sys.executable or not _gains_by_a_fork(*words) or os.getpid() != self._owner:
            return None
        folder = Path(folder or ".").resolve()
        request = pickle.dumps(
            {"is_strict": is_strict, "words": words, "variables": variables, "folder": folder} | more
        )
        starts_alike = _at_start(variables) == _at_start(self._variables)
        return request if starts_alike and folder.is_dir() and len(request) < fork_server.MOST_BYTES else None

    def fork(self, request, streams):
        """The id of the new process."""
        with self._turn, _adopting_orphans():
            if self._process is None:
                self._start()
            try:
                socket.send_fds(self._channel, [request], streams)
                answers = [self._channel.recv(16) for _ in ("the server", "the process")]
                assert all(answers), "The fork server has ended."
            except BaseException:  # or the next test would get this one's answers
                self.close()
                raise
        return max(map(int, answers))

    def _start(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", fork_server.__file__, str(theirs.fileno())]
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
            self._process = subprocess.Popen(command, cwd="/", env=self._variables, pass_fds=[theirs.fileno()], **quiet)

    def close(self):
        if self._process:
            self._channel.close()
            self._process.kill()
            self._process.wait()
            self._process = None


def _gains_by_a_fork(option="", subject="", *_):
    """A program that looks at `sys.modules` is about its imports, so it does them itself."""
    uses_retinue = option == "-c" and "retinue" in subject and "modules" not in subject
    return uses_retinue or (option, subject) == ("-m", "retinue")


def _at_start(variables):
    return {name: value for name, value in variables.items() if _READ_AT_START.fullmatch(name)}


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    assert prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@contextmanager
def forked_commands():
    """While the block lasts, `subprocess`, `asyncio` and `pexpect` use a fork server where they can."""
    if sys.platform != "linux" or os.environ.get("RETINUE_TEST_FORK") == "no":
        yield
        return
    server = ForkServer()
    with pytest.MonkeyPatch.context() as patch:
        _patch_subprocess(patch, server)
        _patch_terminals(patch, server)
        try:
            yield
        finally:
            server.close()


def _patch_subprocess(patch, server):
    fork_exec = subprocess._fork_exec

    def fork(*given):
        command, _, _, kept, folder, lines, stdin, _, _, stdout, _, stderr, _, _, _, leads_session, *rest = given
        variables = dict(os.environb if lines is None else (line.split(b"=", 1) for line in lines))
        is_plain = len(kept) == 1 and all(each in (None, -1) for each in rest[:6])  # no other user, group or hook
        if not (is_plain and (request := server.request_for(command, variables, folder, leads_session=leads_session))):
            return fork_exec(*given)
        streams = [number if stream == -1 else stream for number, stream in enumerate((stdin, stdout, stderr))]
        return server.fork(request, streams)

    patch.setattr(subprocess, "_fork_exec", fork)
    patch.setattr(subprocess, "_USE_POSIX_SPAWN", False)


def _patch_terminals(patch, server):
    import termios

    from ptyprocess import PtyProcess

    spawn = PtyProcess.spawn

    def fork(command, env=None, cwd=None, dimensions=(24, 80), **options):
        variables = {os.fsencode(name): os.fsencode(value) for name, value in (env or os.environ).items()}
        if options != {"echo": True, "preexec_fn": None} or not (
            request := server.request_for(command, variables, cwd, has_terminal=True)
        ):
            return spawn(command, env=env, cwd=cwd, dimensions=dimensions, **options)
        ours, theirs = os.openpty()
        try:
            termios.tcsetwinsize(ours, dimensions)
            return PtyProcess(server.fork(request, [theirs] * 3), ours)
        finally:
            os.close(theirs)

    patch.setattr(PtyProcess, "spawn", fork)
