"""Real Postgres and PgBouncer processes on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from support.relay import free_port

PASSWORD = "hunter2"


def program(name, package):
    """Debian keeps these programs off the path."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"needs {name}: install {package}"
    )


def as_owner():
    """The options with which to start either server. Both refuse to run as root."""
    return {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}


@contextmanager
def owned_folder():
    with tempfile.TemporaryDirectory() as folder:  # Other users cannot enter pytest's own folders.
        if as_owner():
            shutil.chown(folder, **as_owner())
        yield Path(folder)


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def wait_until_ready(process, url, log):
    while True:
        try:
            return sql(url, "SELECT 1")
        except psycopg.OperationalError:
            assert process.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.02)


class PostgresServer:
    """`settings` are the server's. claw gets a role with a password and no special rights."""

    def __init__(self, folder, **settings):
        self.folder, self.port, self.log = folder, free_port(), folder / "log"
        self.admin_url = f"postgresql://admin:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        # Without fsync, a commit still outlives the server's processes, which is all that a test can end.
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"}
        self._settings |= {"port": self.port, "shared_buffers": "16MB", "lc_messages": "C", **settings}

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        options = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        initdb = [program("initdb", "postgresql"), *options.split()]
        subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **as_owner())
        self.start()
        sql(self.admin_url, f"CREATE ROLE claw LOGIN PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        with self.log.open("ab") as log:
            command = [program("postgres", "postgresql"), "-D", "data", *options]
            self._process = subprocess.Popen(command, cwd=self.folder, stderr=log, **as_owner())
        wait_until_ready(self._process, self.admin_url, self.log)

    def crash(self):
        """Its processes end at once, and write nothing more."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def database(self):
        """The URL of a new, empty one."""
        name = f"test_{secrets.token_hex(4)}"
        sql(self.admin_url, f"CREATE DATABASE {name} OWNER claw")
        yield f"postgresql://claw:{PASSWORD}@127.0.0.1:{self.port}/{name}"
        sql(self.admin_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres():
    """A server that tests share, and so must not stop."""
    with owned_folder() as folder, PostgresServer(folder) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def pgbouncer_url(postgres, postgres_url):
    """The same database, behind a transaction pooler that takes its three connections in turn."""
    pgbouncer, port = program("pgbouncer", "pgbouncer"), free_port()
    settings = f"""
        [databases]
        * = host=127.0.0.1 port={postgres.port}
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = scram-sha-256
        auth_file = users
        pool_mode = transaction
        default_pool_size = 3
        server_round_robin = 1
    """
    url = postgres_url.replace(f":{postgres.port}/", f":{port}/")
    with owned_folder() as folder, (folder / "log").open("wb") as log:
        (folder / "ini").write_text("\n".join(line.strip() for line in settings.splitlines()))
        (folder / "users").write_text(f'"claw" "{PASSWORD}"\n')
        with subprocess.Popen([pgbouncer, "ini"], cwd=folder, stderr=log, **as_owner()) as process:
            try:
                wait_until_ready(process, url, folder / "log")
                yield url
            finally:
                process.kill()
