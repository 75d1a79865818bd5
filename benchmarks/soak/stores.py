"""The store of each kind, which the soak starts itself so that it may kill it."""

import os
import shutil
import socket
import sqlite3
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from .worker import LOCK_SECONDS, PATIENCE


class Store:
    """`url` is for claw. `contents` gives all that it holds, in pieces."""

    url: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: It goes up as an outage begins, and again as it ends. So it is odd while the store is away.
        self.changes = 0
        #: The seconds of CPU that its dead processes have used.
        self.cpu_seconds = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def outage(self) -> Iterator[None]:
        with self._lock:
            self.changes += 1
            with self._away():
                yield
            self.changes += 1

    def restart(self) -> None:
        with self.outage():
            pass

    def wait_until_up(self) -> None:
        with self._lock:
            pass

    def start(self) -> None:
        pass

    def kill(self) -> None:
        pass

    def stop(self) -> None:
        pass

    @contextmanager
    def _away(self) -> Iterator[None]:
        self.kill()
        yield
        self.start()


class Sqlite(Store):
    """It has no server to kill. Instead, another program keeps the file locked for longer than claw waits."""

    @property
    def url(self) -> str:
        return str(self.folder / "store")

    def contents(self) -> Iterator[bytes]:
        return (path.read_bytes() for path in self.folder.iterdir())

    @contextmanager
    def _away(self) -> Iterator[None]:
        with closing(sqlite3.connect(self.url, timeout=PATIENCE)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            until = time.monotonic() + 1.3 * LOCK_SECONDS
            yield
            time.sleep(max(until - time.monotonic(), 0))


class Server(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._process = None

    def kill(self) -> None:
        """All its processes get SIGKILL."""
        if self._process is None or self._process.poll() is not None:
            return
        server = psutil.Process(self._process.pid)
        server.suspend()  # So that it starts no further child.
        children = server.children()
        for process in (*children, server):
            with suppress(psutil.NoSuchProcess):
                self.cpu_seconds += sum(process.cpu_times()[:4])
                process.kill()
        self._process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                while child.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.005)

    def stop(self) -> None:
        """Gently, so that Postgres gives its shared memory back."""
        if self._process and self._process.poll() is None:
            self.cpu_seconds += sum(psutil.Process(self._process.pid).cpu_times()[:4])
            self._process.terminate()
            self._process.wait()

    def _launch(self, command: list[str], **options: object) -> None:
        log = self.folder / "log"
        with log.open("wb") as file:  # In a session of its own, which Ctrl-C does not reach.
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdout=file, stderr=file, start_new_session=True, **options
            )
        while b"eady to accept connections" not in log.read_bytes():
            if self._process.poll() is not None:
                raise RuntimeError(f"The store did not start: {log.read_text(encoding='utf-8')}")
            time.sleep(0.02)


class Redis(Server):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0?socket_timeout=60"

    def start(self) -> None:
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        self._launch([_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), *durable])

    def contents(self) -> Iterator[bytes]:
        import redis

        with redis.Redis.from_url(self.url) as client:  # The sorted sets only repeat the hashes' keys.
            for key in client.scan_iter(count=1000, _type="hash"):
                yield repr((key, client.hgetall(key))).encode()


class Postgres(Server):
    @property
    def url(self) -> str:
        return f"postgresql://claw@127.0.0.1:{self.port}/postgres?pool_size=4&timeout=60"

    def start(self) -> None:
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # Postgres refuses to run as root.
        if not (self.folder / "data").exists():
            if owner:
                self.folder.parent.chmod(0o711)
                shutil.chown(self.folder, **owner)
            initdb = [_program("initdb"), "-Ddata", "-Uclaw", "-Atrust", "-EUTF8", "--no-locale", "--no-sync"]
            subprocess.run(initdb, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **owner)
        settings = [f"--port={self.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        self._launch([_program("postgres"), "-D", "data", *settings], **owner)

    def contents(self) -> Iterator[bytes]:
        import psycopg

        with (
            psycopg.connect(self.url.partition("?")[0]) as client,
            client.cursor().copy("COPY claw_entries TO STDOUT") as rows,
        ):
            yield from map(bytes, rows)


def _program(name: str) -> str:
    """Debian keeps Postgres's programs off the path."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise SystemExit(f"This store needs {name}. Install it, and put it on the path.")


STORES = {"sqlite": Sqlite, "postgres": Postgres, "redis": Redis}
