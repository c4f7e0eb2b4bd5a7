"""A real PostgreSQL and a real Temporal, on loopback."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from pathlib import Path

_UNSYNCED = ["--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=off"]
SECRET_KEY = "b25seSB0ZXN0cyBoYXZlIHRoaXMgMzItYnl0ZSBrZXk="


class Missing(Exception):
    """A program is not installed. The message says how to get it."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(is_ready, process):
    """Neither server announces that it is ready."""
    deadline = time.monotonic() + 90
    while not is_ready():
        assert process.poll() is None and time.monotonic() < deadline, f"{process.args} did not start."
        time.sleep(0.05)


@asynccontextmanager
async def forwarding(port, address, host="127.0.0.1", **options):
    """Makes one of our servers reachable on another port, while the block lasts."""
    writers = []

    async def pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.transport.abort()

    async def connect(reader, writer):
        onward = await asyncio.open_connection(*address.split(":"))
        writers.extend([writer, onward[1]])
        await asyncio.gather(pump(reader, onward[1]), pump(onward[0], writer))

    async with await asyncio.start_server(connect, host, port, **options):
        try:
            yield
        finally:
            for writer in writers:
                writer.transport.abort()


class Postgres:
    """Use it in a `with` block. Without `is_durable` it syncs nothing, which only the machine's own crash shows."""

    def __init__(self, is_durable=False, host="127.0.0.1"):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if initdb is None:
            raise Missing("PostgreSQL is not installed: `apt-get install postgresql` or `brew install postgresql`")
        self.programs = Path(initdb).resolve().parent
        self.host, self.port = host, free_port()
        self.process = None
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
        self._is_durable = is_durable
        self._names = count()
        self._has_template = False

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="retinue-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["--auth=trust", "--username=test", "--no-sync", "--encoding=UTF8", "--locale=C"]
        assert self._spawn("initdb", *options).wait() == 0
        if self.host != "127.0.0.1":  # in the private network of `make chaos`
            Path(self._folder, "db/pg_hba.conf").write_text(f"host all all {self.host}/16 trust")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _spawn(self, program, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self.programs / program, "-D", "db", *arguments]
        return subprocess.Popen(command, cwd=self._folder, user=self._user, **quiet)

    def start(self):
        import psycopg

        def answers():
            if self.process.poll() is not None:  # the last one's backends had not all gone
                self.process = self._spawn("postgres", *options)
            with suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")

        options = ["-h", self.host, "-p", str(self.port), "-k", "", *([] if self._is_durable else ["-F"])]
        self.process = self._spawn("postgres", *options)
        deadline = time.monotonic() + 90
        while not answers():
            assert time.monotonic() < deadline, "PostgreSQL did not start."
            time.sleep(0.05)

    def stop(self, number=signal.SIGQUIT):
        """By default as in a crash: with no checkpoint, and no goodbye to its clients."""
        if self.process.poll() is None:
            self.process.send_signal(number)
            self.process.wait()

    def url(self, name="postgres"):
        return f"postgresql://test@{self.host}:{self.port}/{name}"

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, is_empty=False):
        """Its URL. Unless it is empty, it is a copy of one that has been migrated."""
        from retinue.store.postgres.database import PostgresDatabase

        if not (is_empty or self._has_template):
            self.sql("CREATE DATABASE migrated")
            PostgresDatabase(self.url("migrated"))
            self._has_template = True
        name = f"test_{next(self._names)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {'template0' if is_empty else 'migrated'} STRATEGY FILE_COPY")
        return self.url(name)

    def drop(self, url):
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@contextmanager
def s3_server(folder):
    """The settings for a bucket on a real S3 server, which keeps it in `folder`."""
    program = shutil.which("rclone")
    if not program or b"auth-key" not in subprocess.run([program, "serve", "s3", "-h"], capture_output=True).stdout:
        raise Missing("Needs rclone 1.65 or later on the PATH. `micromamba create -p DIR -c conda-forge rclone`.")
    port, keys = free_port(), {"access_key_id": "tester", "secret_access_key": "the-buckets-secret"}
    (folder / "uploads").mkdir(parents=True)
    command = [program, "serve", "s3", folder, "--addr", f"127.0.0.1:{port}", "--auth-key", ",".join(keys.values())]

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(answers, process)
            yield {"bucket": "uploads", "endpoint": f"http://127.0.0.1:{port}", "region": "local", **keys}
        finally:
            process.kill()


class Temporal:
    """Use it in a `with` block. With `is_durable`, its workflows outlast a restart."""

    def __init__(self, is_durable=False, host="127.0.0.1"):
        self._program = shutil.which("temporal")
        if self._program is None:
            raise Missing(
                "Needs temporal on the PATH. `micromamba create -p DIR -c conda-forge temporalio-cli` puts it in "
                "DIR/bin, and `brew install temporal` works too."
            )
        self._host, self._port = host, free_port()
        self.address = f"{host}:{self._port}"
        self.process = None
        self._is_durable = is_durable

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="retinue-temporal-")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        # Its parts dial each other on loopback. Any other host has a network namespace to itself.
        ip = self._host if self._host == "127.0.0.1" else "0.0.0.0"
        command = [self._program, "server", "start-dev", "--ip", ip, "--port", str(self._port), "--headless"]
        command += ["--db-filename", f"{self._folder}/db", *_UNSYNCED] if self._is_durable else []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | {"HOME": self._folder}}
        self.process = subprocess.Popen(command, **quiet)
        health = [self._program, "operator", "cluster", "health", "--address", self.address]
        wait_until(lambda: subprocess.run(health, check=False, **quiet).returncode == 0, self.process)

    def stop(self):
        self.process.kill()
        self.process.wait()
