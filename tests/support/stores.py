"""An empty store of each kind."""

from contextlib import contextmanager

from support.relay import redis_server


@contextmanager
def store_location(kind, request):
    """`kind` is "memory", "sqlite", "redis", "postgres" or "pgbouncer"."""
    folder = request.getfixturevalue("tmp_path")
    if kind == "redis":
        with redis_server(folder / "redis") as url:
            yield url
    elif kind in ("postgres", "pgbouncer"):
        yield request.getfixturevalue(f"{kind}_url")
    else:
        yield "memory" if kind == "memory" else str(folder / "new" / "store")
