"""`pytest --quick`, for `make test-quick`: the tests that need only SQLite and this process, and are not slow."""

import re
import sys

import pytest

_FOLDERS_LEFT_OUT = {"chaos", "cluster", "crashes", "real", "web"}
_OUTSIDE_SERVERS = {"bucket", "gitea", "postgres", "temporal"}
_STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn"}
_WHOLE_FILE_IS_MARKED = re.compile(rb"^pytestmark = .*mark\.(process|slow)\b", re.MULTILINE)
_NOTE = "starts a process"


class Quick:
    def __init__(self):
        self._running = None
        self._unmarked = set()
        sys.addaudithook(self._notice_a_process)

    def pytest_ignore_collect(self, collection_path):
        if collection_path.match("test_*.py"):  # importing some takes seconds
            return bool(_WHOLE_FILE_IS_MARKED.search(collection_path.read_bytes())) or None
        return (collection_path.parent.name == "tests" and collection_path.name in _FOLDERS_LEFT_OUT) or None

    def pytest_collection_modifyitems(self, config, items):
        kept = {}
        for item in filter(_is_quick, items):  # of a test that starts a server, only the first case
            kept.setdefault((item.parent, item.originalname) if "stopped_site" in item.fixturenames else item, item)
        chosen = set(kept.values())
        config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
        items[:] = kept.values()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self._running = item
        try:
            return (yield)
        finally:
            self._running = None

    def _notice_a_process(self, event, arguments):
        # Python's `platform` module runs uname.
        if event in _STARTS_A_PROCESS and self._running and "uname" not in arguments[:1]:
            self._running.user_properties.append((_NOTE, True))

    def pytest_runtest_logreport(self, report):
        if _NOTE in dict(report.user_properties):
            self._unmarked.add(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter):
        for test in sorted(self._unmarked):
            terminalreporter.line(f"Mark with @pytest.mark.process, since it starts one: {test}", yellow=True)


def _is_quick(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        parameters.get("backend", "sqlite") == "sqlite"
        and _OUTSIDE_SERVERS.isdisjoint(item.fixturenames)
        and not any(map(item.get_closest_marker, ("process", "slow")))
    )
