import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.stores import store_location

SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def soak(options, status):
    command = [sys.executable, SOAK, "--users", "6", "--kills", "2", *options.split()]
    run = subprocess.run(command, capture_output=True, text=True)

    assert run.stdout and run.returncode == status, run.stdout + run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_short_soak_meets_every_fault_in_both_frameworks(request, kind):
    with store_location(kind, request) as location:
        report = soak("--calls 120" if kind == "sqlite" else f"--calls 120 --store {location}", status=0)

    assert [event for event, counts in report["met"].items() if not all(counts.values())] == []
    assert all(report[count] for count in ("reads run", "writes sent", "calls held"))


def test_each_check_of_the_soak_can_fail():
    report = soak("--calls 80 --break claims users holds secrets memory", status=1)

    assert [check for check, count in report["violations"].items() if not count] == []
