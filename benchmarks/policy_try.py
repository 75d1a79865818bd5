"""How the memory and time of `claw policy try` grow: on 50,000 traced calls, against 5,000."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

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
    from claw_core import Supervisor, ToolCall
    from claw_core.serialization import digest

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
    """The processor's seconds, and the peak resident memory in the system's own unit."""
    store = str(folder / f"{calls}.db")
    # A child's peak starts at its parent's size, so this process must stay small.
    filler = multiprocessing.Process(target=fill, args=(store, calls))
    filler.start()
    filler.join()
    command = [sys.executable, "-c", "from claw_core.cli import main; main()", "policy", "try"]
    child = subprocess.Popen(
        [*command, folder / "policy.toml", "--store", store, "--json"], stdout=subprocess.PIPE
    )
    (last_line,) = deque(child.stdout, maxlen=1)
    usage = os.wait4(child.pid, 0)[2]
    assert f'"summary": {{"calls": {calls},'.encode() in last_line
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["CLAW_HOME"] = name
        Path(name, "policy.toml").write_text(POLICY, encoding="utf-8")
        small, large = (measure(Path(name), calls) for calls in SIZES)
    print(f"{SIZES[1]:,} calls take {large[0]:.0f} s of processor time.")
    print(f"Against {SIZES[0]:,}, that is {large[0] / small[0]:.1f} times as long,")
    print(f"and {large[1] / small[1]:.2f} times the memory.")


if __name__ == "__main__":
    main()
