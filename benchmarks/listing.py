"""How `pending(user)` slows as answered approvals pile up: the time among 100,000, against that among 1,000."""

import argparse
import json
import statistics
import sys
import tempfile
import time

from claw_core import Supervisor, ToolCall
from claw_core.adapter import Run, Turn
from claw_core.store import KEPT_FOR
from claw_core.store.index import APPROVALS

USER = "user-0"
PENDING = 5
SIZES = (1_000, 100_000)
TARGET = 2


def ask(supervisor: Supervisor, number: int) -> None:
    call = ToolCall(id=str(number), name="delete_file", arguments={"path": f"notes-{number}.txt"})
    Turn(Run(user_id=USER, session_id=str(number), supervisor=supervisor)).authorize(call)


def add_answered(supervisor: Supervisor, numbers: range) -> None:
    """Copies of a real record. Half are the listed user's own, so an index by user alone would not do."""
    record = supervisor.store.get(APPROVALS, supervisor.pending(USER)[0].id)
    for start in range(numbers.start, numbers.stop, 1_000):
        copies = {}
        for number in range(start, start + 1_000):
            user_id = USER if number % 2 else f"user-{number % 1_000}"
            changes = {"id": f"ap_{number:016x}", "user_id": user_id, "created": record["created"] - number}
            copies[changes["id"]] = {**record, **changes, "state": "used" if number % 3 else "rejected"}
        supervisor.store.add_all(APPROVALS, copies, KEPT_FOR)


def milliseconds(supervisor: Supervisor) -> float:
    """The median wall time, since a server's work is not this process's."""
    times = []
    for _ in range(1_000):
        started = time.perf_counter()
        found = supervisor.pending(USER)
        times.append(time.perf_counter() - started)
        assert len(found) == PENDING
    return statistics.median(times) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--store", metavar="URL", help="an empty Postgres or Redis database, in place of SQLite"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        supervisor = Supervisor(store=options.store or f"{folder}/store")
        for number in range(PENDING):
            ask(supervisor, number)
        times, filled = {}, 0
        for size in SIZES:
            add_answered(supervisor, range(filled, size))
            times[size], filled = milliseconds(supervisor), size
    ratio = times[SIZES[1]] / times[SIZES[0]]
    print(json.dumps({"ms": {size: round(ms, 3) for size, ms in times.items()}, "ratio": round(ratio, 2)}))
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
