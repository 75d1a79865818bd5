import json
import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def test_the_short_soak():
    options = ["--calls", "120", "--users", "6", "--kills", "2"]
    run = subprocess.run([sys.executable, SOAK, *options], capture_output=True, text=True)

    assert run.returncode == 0, run.stdout + run.stderr
    report = json.loads(run.stdout)
    assert report["kills"] == {"langchain": 1, "llamaindex": 1}
    assert all(report[count] for count in ("reads run", "writes sent", "calls held", "faults"))
