"""The third-party data that the benchmarks read, from the folder that CLAW_CORPUS names."""

import gzip
import json
import os
import sys
from pathlib import Path


def folder():
    if not os.environ.get("CLAW_CORPUS"):
        sys.exit("Set CLAW_CORPUS to the folder that holds the benchmark data.")
    return Path(os.environ["CLAW_CORPUS"])


def rows(name):
    with gzip.open(folder() / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def share(part, whole):
    return f"{part / whole:6.1%}  ({part} of {whole})"


def tally(cases):
    """Turns pairs of a mistake's name and whether it was made into `{name: [times made, cases]}`."""
    counts = {}
    for mistake, made in cases:
        count = counts.setdefault(mistake, [0, 0])
        count[0] += made
        count[1] += 1
    return counts
