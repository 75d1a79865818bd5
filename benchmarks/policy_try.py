"""How the memory and time of `claw policy try` grow: on 50,000 traced calls, against 5,000."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from claw_core import Supervisor, ToolCall
from claw_core.serialization import digest

SIZES = (5_000, 50_000)
CALLS_IN_A_SESSION = 10
USERS = 100
POLICY = """
[[rules]]
action = "deny"
tool = "send_email"
arguments = { to = "*7@example.com" }

[[limits]]
tool = "send_*"
calls = 40
per = "day"
"""


def fill(location: str, calls: int) -> None:
    """The records are copies of a real call's, each with its own recipient."""
    sample = Supervisor(store="memory")
    session, call = sample.session("s"), ToolCall(name="send_email", arguments={"to": "bob@example.com"})
    session.review(call)
    session.record(call, result="Sent.")
    records = sample.trace.records(session.key)
    supervisor = Supervisor(store=location)
    for first in range(0, calls, CALLS_IN_A_SESSION):
        user_id = f"user-{first // CALLS_IN_A_SESSION % USERS}"
        with supervisor._batching.batched():
            for number in range(first, first + CALLS_IN_A_SESSION):
                for record in records:
                    fields = record | {"call_id": str(number), "arguments": {"to": f"{number}@example.com"}}
                    supervisor.trace.add(digest(first), str(first), user_id, record["kind"], fields)


def measure(folder: Path, calls: int) -> tuple[float, float]:
    """The seconds, and the peak resident memory in the system's own unit."""
    store, report = str(folder / f"{calls}.db"), folder / "report.json"
    fill(store, calls)
    command = [sys.executable, "-c", "from claw_core.cli import main; main()", "policy", "try"]
    started = time.perf_counter()
    with report.open("w") as output:
        child = subprocess.Popen(
            [*command, folder / "policy.toml", "--store", store, "--json"], stdout=output
        )
        usage = os.wait4(child.pid, 0)[2]
    seconds = time.perf_counter() - started
    assert json.loads(report.read_text())["summary"]["calls"] == calls
    return seconds, usage.ru_maxrss


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["CLAW_HOME"] = name
        Path(name, "policy.toml").write_text(POLICY, encoding="utf-8")
        small, large = (measure(Path(name), calls) for calls in SIZES)
    print(
        f"{SIZES[1] // SIZES[0]} times the calls take {large[0] / small[0]:.1f} times as long ({large[0]:.0f} s),"
    )
    print(f"and {large[1] / small[1]:.2f} times the memory.")


if __name__ == "__main__":
    main()
