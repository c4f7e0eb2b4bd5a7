"""A Python that has imported Retinue, and forks a process for each request of `tests/forking.py`.

The process is then what `python -m MODULE` or `python -c CODE` would have been, with its imports already done.
"""

import atexit
import ctypes
import gc
import importlib
import io
import os
import pickle
import pkgutil
import runpy
import socket
import sys
import tempfile
import time
import types
import warnings
from pathlib import Path

_PACKAGES = ("retinue.cli", "retinue.store", "retinue.models.protocols", "retinue.models.http", "retinue.cluster")
_MODULES = ("retinue.app", "retinue.client", "retinue.server.serving", "sqlalchemy.dialects.postgresql.psycopg")
_ONLY_RUN = ("retinue.store.migrations.env", "retinue.cli.demo")
MOST_BYTES = 100_000


def preload():
    gc.disable()
    own, loaded = set(sys.modules), {}
    atexit.register(_leave_whole, loaded)  # the first to be registered runs last
    inside = [each.name for name in _PACKAGES for each in _modules_of(name)]
    for name in (*_MODULES, *inside):
        if not name.startswith(_ONLY_RUN):
            importlib.import_module(name)
    # The command line looks at which of its own modules are loaded. So only those that every command needs stay.
    for name in [name for name in sys.modules if name.startswith("retinue.cli")]:
        del sys.modules[name]
    importlib.import_module("retinue.cli.arguments.root")
    complete_models(importlib.import_module("pydantic").BaseModel)
    loaded |= {name: module for name, module in sys.modules.items() if name not in own}
    gc.freeze()
    gc.enable()


def complete_models(model):
    """Build the validators that Retinue's models put off until their first use."""
    if model.__module__.startswith("retinue."):
        model.model_rebuild(raise_errors=False)
    for each in model.__subclasses__():
        complete_models(each)


def _leave_whole(modules):
    """Python ends as usual, but doesn't take these apart. That would copy every page that the fork has shared."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(modules))
    for name in modules:
        sys.modules.pop(name, None)


def _modules_of(package):
    return pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")


def serve(channel):
    """Returns in each new process, with its request. The server ends when the channel closes."""
    while True:
        message, streams, *_ = socket.recv_fds(channel, MOST_BYTES, 3)
        if not message:
            os._exit(0)
        if (between := os.fork()) == 0:
            if os.fork():
                os._exit(0)  # so the new process is an orphan, which the test adopts
            return pickle.loads(message), streams
        for stream in streams:
            os.close(stream)
        os.waitpid(between, 0)
        channel.send(b"0")


def become(request, streams):
    if request.get("has_terminal"):
        os.login_tty(os.dup(streams[0]))
    elif request["leads_session"]:
        os.setsid()
    for number, (name, stream) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(stream, number)
        os.close(stream)
        reopened = _reopened(number, getattr(sys, name))
        setattr(sys, name, reopened)
        setattr(sys, f"__{name}__", reopened)
    os.chdir(request["folder"])
    os.environb.clear()
    os.environb.update(request["variables"])
    time.tzset()
    tempfile.tempdir = None
    if request["is_strict"]:
        warnings.simplefilter("error")


def run(option, subject, *arguments):
    sys.argv[:] = [option, *arguments]
    sys.path.insert(0, str(Path.cwd()) if option == "-m" else "")
    if option == "-m":
        runpy.run_module(subject, run_name="__main__", alter_sys=True)
    else:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        exec(compile(subject, "<string>", "exec"), vars(main))


def _reopened(number, old):
    """Open a standard stream as Python does at its start. How it buffers depends on what is at the other end."""
    is_unbuffered = old.write_through
    binary = open(number, "wb" if number else "rb", 0 if number and is_unbuffered else -1, closefd=False)  # noqa: SIM115
    by_line = not is_unbuffered and (number == 2 or binary.isatty())
    text = io.TextIOWrapper(binary, old.encoding, old.errors, "\n", by_line, is_unbuffered)
    text.mode = old.mode
    return text


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        with warnings.catch_warnings(action="error"):
            preload()
        request, streams = serve(channel)
        become(request, streams)
        channel.send(b"%d" % os.getpid())
    run(*request["words"])
