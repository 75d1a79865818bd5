"""How the console's pages slow as sessions pile up: each one's time among 100,000, against that among 1,000."""

import argparse
import asyncio
import json
import logging
import statistics
import sys
import tempfile
import time

import httpx

from claw_core import Limit, Supervisor, ToolCall
from claw_core.adapter import Run, Turn
from claw_core.store import KEPT_FOR, StoreRequest
from claw_core.store.index import APPROVALS, GRANTS, TRACES, position
from claw_core.web import Viewer, create_app

USER = "user-0"
PENDING = 5
SIZES = (1_000, 100_000)
ROUNDS = 100
TARGET = 2


def ask(supervisor: Supervisor, number: int) -> str:
    call = ToolCall(id=str(number), name="delete_file", arguments={"path": f"notes-{number}.txt"})
    run = Run(user_id=USER, session_id=f"live-{number}", supervisor=supervisor)
    return Turn(run).authorize(call).approval_id


def filled(location: str, sessions: int) -> tuple[Supervisor, dict[str, str]]:
    """Each session is a copy of a real one: its trace, an answered approval and a grant. Half are the viewer's.

    Gives the supervisor, and the pages to time.
    """
    supervisor = Supervisor(store=location, limits=[Limit("delete_file", calls=100)])
    store = supervisor.store
    waiting = [ask(supervisor, number) for number in range(PENDING)]
    answered = ask(supervisor, PENDING)
    supervisor.approve(answered, by=USER, remember="always")
    key = supervisor.approval(answered).session_key
    records, entry = supervisor.trace.records(key), store.get(TRACES, key)
    approval, grant = store.get(APPROVALS, answered), store.get(GRANTS, supervisor.grants(USER)[0].id)
    for start in range(0, sessions, 1_000):
        copies = {TRACES: {}, APPROVALS: {}, GRANTS: {}}
        for number in range(start, start + 1_000):
            user_id = USER if number % 2 else f"user-{number % 1_000}"
            name, when = f"{number:032x}", entry["updated"] - 1 - number
            own = {"user_id": user_id, "created": when}
            copies[TRACES][name] = {**entry, "user_id": user_id, "session_id": name, "updated": when}
            copies[APPROVALS][f"ap_{name}"] = {**approval, **own, "id": f"ap_{name}", "state": "used"}
            copies[GRANTS][f"gr_{name}"] = {**grant, **own, "id": f"gr_{name}"}
            copies[f"trace:{name}"] = {f"{r['number']:010d}": {**r, "user": user_id} for r in records}
        store.batch([StoreRequest("add_all", (group, values, KEPT_FOR)) for group, values in copies.items()])
    middle = position(entry["updated"] - sessions // 2, "0")
    return supervisor, {
        "inbox": "/",
        "approval": f"/approvals/{waiting[0]}",
        "activity": "/activity",
        "activity, half way down": f"/activity?after={middle}",
        "timeline": f"/activity/{key}",
        "permissions": "/permissions",
        "API: sessions": "/api/sessions",
    }


def viewer_of(request) -> Viewer:
    return Viewer(USER, is_admin=request.headers["x-role"] == "administrator")


async def milliseconds(client: httpx.AsyncClient, path: str, role: str) -> float:
    """Wall time, since a server's work is not this process's."""
    started = time.perf_counter()
    (await client.get(path, headers={"x-role": role})).raise_for_status()
    return (time.perf_counter() - started) * 1000


async def measure(consoles: list[tuple[Supervisor, dict[str, str]]]) -> dict[str, dict[str, object]]:
    clients = [
        httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(supervisor, viewer=viewer_of)),
            base_url="http://localhost",
        )
        for supervisor, _ in consoles
    ]
    figures = {}
    for role in ("user", "administrator"):
        for name in consoles[0][1]:
            requests = [(client, pages[name]) for client, (_, pages) in zip(clients, consoles, strict=True)]
            # In turns, so that both meet the same load on the machine.
            rounds = [[await milliseconds(*request, role) for request in requests] for _ in range(ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            figures[f"{name} ({role})"] = {
                "ms": [round(few, 2), round(many, 2)],
                "ratio": round(many / few, 2),
            }
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", nargs=2, metavar="URL", help="two empty databases, in place of SQLite")
    options = parser.parse_args()
    logging.getLogger("claw").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        consoles = list(map(filled, options.stores or [f"{folder}/{size}" for size in SIZES], SIZES))
        figures = asyncio.run(measure(consoles))
    for name, figure in figures.items():
        print(json.dumps({"page": name, **figure}))
    return int(any(figure["ratio"] > TARGET for figure in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
