import gc
import os
import re
import signal
import tempfile
import threading
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.server.harness", "tests.incidents.support")

from retinue import Retinue  # noqa: E402
from tests import quick, services  # noqa: E402
from tests.support import check_log  # noqa: E402

pytest_plugins = ["tests.shortcuts"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_OUTSIDE_SETTINGS = re.compile(
    r".*_(API_KEY|BASE_URL|AUTH_TOKEN)|(HTTPS?|ALL|NO)_PROXY|RETINUE_(?!REAL|TEST).*|(ALITA|ELITEA)_.*|DEPLOYMENT_URL"
    r"|(AWS|AZURE|GOOGLE)_.*|CLOUD_ML_REGION",
    re.IGNORECASE,
)

# What these run on besides SQLite. With RETINUE_TEST_BACKEND=postgres, say, every test runs on that alone.
_ALSO_ON = {
    "store/": "postgres",
    "runtime/": "postgres",
    "workflows/": "postgres",
    "memory/": "postgres",
    "evals/": "postgres",
    "crashes/": "postgres",
    "incidents/": "postgres",
    "api/incidents/": "postgres",
    "service/test_saved_toolkits.py": "postgres",
    "service/test_prices_and_usage.py": "postgres",
    "client/test_session.py": "split",
}


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="only what needs just SQLite and this process, and is not slow"
    )


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(quick.Quick())


def pytest_xdist_auto_num_workers(config):
    """A test spends about half of its time waiting, for the disk or another process. A quick one waits less."""
    return min(os.cpu_count() + 1 if config.getoption("quick") else 2 * os.cpu_count(), 12)


def pytest_sessionstart():
    # A job in the background ignores Ctrl-C, and so would every program that a test starts.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # or Python walks the tests and all that they import, again and again
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000, 2, 2)
        gc.enable()


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("backends"):
        backends = marker.args
    elif chosen := os.environ.get("RETINUE_TEST_BACKEND"):
        backends = [chosen]
    else:
        path = metafunc.definition.nodeid.removeprefix("tests/")
        others = [other for start, other in _ALSO_ON.items() if path.startswith(start)]
        backends = ["sqlite", *others] if others and _uses_a_database(metafunc) else []
    if backends:
        metafunc.parametrize("backend", backends, indirect=True)


def _uses_a_database(metafunc):
    return not {"app", "stopped_site"}.isdisjoint(metafunc.fixturenames) or "Retinue" in vars(metafunc.module)


@pytest.fixture(autouse=True)
def backend(request, isolated):
    """What the test's databases and servers run on: `sqlite`, `postgres`, `cluster` or `split`.

    A cluster adds Temporal. In `split`, a site is a node that only answers requests, and a worker beside it.
    """
    name = getattr(request, "param", "sqlite")
    if name != "sqlite":
        os.environ["RETINUE_DATABASE_URL"] = request.getfixturevalue("new_database")()
    if name in ("cluster", "split"):
        os.environ["RETINUE_TEMPORAL_ADDRESS"] = request.getfixturevalue("temporal").address
        os.environ["RETINUE_SECRET_KEY"] = services.SECRET_KEY
    os.environ["RETINUE_TEST_NODES"] = "2" if name == "split" else "1"
    return name


def _running(service, *arguments):
    with ExitStack() as stack:
        try:
            server = stack.enter_context(service(*arguments))
        except services.Missing as error:
            pytest.skip(str(error))
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _running(services.Postgres)


@pytest.fixture(scope="session")
def temporal():
    yield from _running(services.Temporal)


@pytest.fixture
def bucket(tmp_path):
    """What it holds is in the folder s3/uploads."""
    yield from _running(services.s3_server, tmp_path / "s3")


@pytest.fixture
def new_database(postgres):
    """Makes databases on the shared server, and returns their URLs."""
    with ExitStack() as stack:

        def new_database(**options):
            url = postgres.new_database(**options)
            stack.callback(postgres.drop, url)
            return url

        yield new_database


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """They have their own folder, since pytest lists all of its own for each new one."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, homes, monkeypatch):
    """Each test has its own working directory and home, and none of the developer's providers."""
    before = dict(os.environ)
    for name in filter(_OUTSIDE_SETTINGS.fullmatch, before):
        del os.environ[name]
    os.environ["RETINUE_HOME"] = tempfile.mkdtemp(prefix="home", dir=homes)
    if not request.node.get_closest_marker("real"):  # whose models are cached there
        os.environ["HOME"] = os.environ["USERPROFILE"] = os.environ["RETINUE_HOME"]
    monkeypatch.chdir(tmp_path)
    yield
    os.environ.clear()  # loading a .env file changes it
    os.environ.update(before)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture
async def app():
    """A Retinue without providers. Every log that a test leaves in it is checked."""
    async with Retinue({"drain_timeout": 0.01}) as app:
        yield app
        for info in (await app.sessions(limit=1000)).items:
            check_log(await (await app.session(info.id, resume=False)).events())


@pytest.fixture
async def stopped_site():
    """A server that the test starts, with `await stopped_site.start(**config)`."""
    from tests.server.harness import Site

    async with Site.open() as site:
        yield site


@pytest.fixture
async def site(stopped_site):
    return await stopped_site.start()


@pytest.fixture(scope="session")
def gitea():
    """The address of a real Gitea, which tests share. Each makes its own repositories."""
    from tests.gitea import running

    with running() as url:
        yield url
