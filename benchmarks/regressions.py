"""Runs the benchmarks of supervision and search, and fails if a count of mistakes is above its baseline.

CLAW_CORPUS=<folder with the data> python benchmarks/regressions.py [BENCHMARK ...] [--update]
"""

import argparse
import contextlib
import importlib
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

#: Modules whose `counts()` gives `{mistake: [times made, cases]}`. The slowest comes first.
BENCHMARKS = ("injection", "conversations", "audit", "search")
BASELINE = Path(__file__).absolute().with_name("baseline.json")


def measure(benchmark):
    """The benchmark's counts under claw's defaults, whatever settings the developer has."""
    corpus = Path(os.environ["CLAW_CORPUS"]).absolute()
    for name in list(os.environ):
        if name.startswith("CLAW_"):
            del os.environ[name]
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        os.environ.update(CLAW_CORPUS=str(corpus), CLAW_HOME=home)
        counts = importlib.import_module(benchmark).counts()
    return {name: f"{made} of {cases}" for name, (made, cases) in counts.items()}


def compare(baseline, measured):
    """Returns a line for each count that fails the check, and a line for each that got better."""
    failures, gains = [], []
    for name in sorted(baseline.keys() | measured.keys()):
        if name not in measured:
            failures.append(f"{name}: in the baseline, but no longer measured")
            continue
        if name not in baseline:
            failures.append(f"{name}: {measured[name]}, but not in the baseline")
            continue
        made_before, cases_before = map(int, baseline[name].split(" of "))
        made, cases = map(int, measured[name].split(" of "))
        change = f"{name}: {measured[name]}, was {baseline[name]}"
        if cases != cases_before:
            failures.append(f"{change}, so the cases are not the same")
        elif made > made_before:
            failures.append(change)
        elif made < made_before:
            gains.append(change)
    return failures, gains


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmarks", nargs="*", help=f"run only these, of {', '.join(BENCHMARKS)}")
    parser.add_argument("--update", action="store_true", help="save the counts as the new baseline")
    parser.add_argument("--baseline", type=Path, default=BASELINE, help="use another baseline file")
    options = parser.parse_args()
    for name in options.benchmarks:
        if name not in BENCHMARKS:
            parser.error(f"There is no benchmark {name!r}. Choose from {', '.join(BENCHMARKS)}.")
    if not options.baseline.exists() and not options.update:
        parser.error(f"There is no baseline at {options.baseline}. Pass --update to make one.")
    return options


def main():
    options = parse_arguments()
    if not os.environ.get("CLAW_CORPUS"):
        print("Skipped: CLAW_CORPUS is not set. Set it to the folder that holds the benchmark data.")
        return None

    chosen = options.benchmarks or BENCHMARKS
    baseline = json.loads(options.baseline.read_bytes()) if options.baseline.exists() else {}
    with ProcessPoolExecutor(min(len(chosen), os.cpu_count() or 1)) as pool:
        measured = dict(zip(chosen, pool.map(measure, chosen), strict=True))

    failed = False
    for benchmark, counts in measured.items():
        failures, gains = compare(baseline.get(benchmark, {}), counts)
        print(f"{benchmark}: {len(counts)} counts, {len(failures)} failed, {len(gains)} better")
        for line in failures:
            print(f"  FAILED  {line}")
        for line in gains:
            print(f"  better  {line}")
        failed = failed or bool(failures)

    if options.update:
        text = json.dumps(baseline | measured, indent=2, sort_keys=True)
        options.baseline.write_text(text + "\n", encoding="utf-8")
        print(f"Saved these counts in {options.baseline}.")
    elif failed:
        return "A count got worse. If that is intended, run again with --update, and say why in the commit."
    elif any(counts != baseline.get(benchmark) for benchmark, counts in measured.items()):
        print("Run again with --update, so that the gains cannot be lost.")
    return None


if __name__ == "__main__":
    sys.exit(main())
