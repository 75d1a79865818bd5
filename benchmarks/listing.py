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


def filled(location: str, answered: int) -> Supervisor:
    """The answered are copies of a real record. Half are the listed user's, so an index by user would not do."""
    supervisor = Supervisor(store=location)
    for number in range(PENDING):
        ask(supervisor, number)
    record = supervisor.store.get(APPROVALS, supervisor.pending(USER)[0].id)
    for start in range(0, answered, 1_000):
        copies = {}
        for number in range(start, start + 1_000):
            user_id = USER if number % 2 else f"user-{number % 1_000}"
            changes = {"id": f"ap_{number:016x}", "user_id": user_id, "created": record["created"] - number}
            copies[changes["id"]] = {**record, **changes, "state": "used" if number % 3 else "rejected"}
        supervisor.store.add_all(APPROVALS, copies, KEPT_FOR)
    return supervisor


def milliseconds(supervisor: Supervisor) -> float:
    """Wall time, since a server's work is not this process's."""
    started = time.perf_counter()
    assert len(supervisor.pending(USER)) == PENDING
    return (time.perf_counter() - started) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", nargs=2, metavar="URL", help="two empty databases, in place of SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        supervisors = list(map(filled, options.stores or [f"{folder}/{size}" for size in SIZES], SIZES))
        # In turns, so that both meet the same load on the machine.
        rounds = [list(map(milliseconds, supervisors)) for _ in range(1_000)]
    times = dict(zip(SIZES, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    ratio = times[SIZES[1]] / times[SIZES[0]]
    print(json.dumps({"ms": {size: round(ms, 3) for size, ms in times.items()}, "ratio": round(ratio, 2)}))
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
