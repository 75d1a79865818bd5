"""How often search finds the expected tool among all of Arcade's, and how fast, beside plain FTS5 BM25.

CLAW_CORPUS=<folder with the catalog and the queries> python benchmarks/search.py [--half HALF] [--misses]
"""

import argparse
import hashlib
import json
import os
import re
import sqlite3
import statistics
import tempfile
import time
import warnings

from corpus import folder, share, tally

from claw_core import ClawWarning, Toolbox
from claw_core.catalog.search import Index
from claw_core.testing import Sandbox
from claw_core.text import words
from claw_core.tool import ToolSpec

HALVES = ("development", "held-out")


class PlainBm25:
    """Any word of the query, in the same text that the index reads."""

    def __init__(self, specs: list[ToolSpec]) -> None:
        self._specs = specs
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE VIRTUAL TABLE tools USING fts5(text, toolkit UNINDEXED)")
        self._database.executemany(
            "INSERT INTO tools (rowid, text, toolkit) VALUES (?, ?, ?)",
            ((at, _text(spec), spec.toolkit) for at, spec in enumerate(specs)),
        )

    def search(self, query: str, limit: int, toolkit: str | None = None) -> list[ToolSpec]:
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", query.lower())))
        found = self._database.execute(
            "SELECT rowid FROM tools WHERE tools MATCH :match AND (:toolkit IS NULL OR toolkit = :toolkit) "
            "ORDER BY bm25(tools) LIMIT :limit",
            {"match": match, "toolkit": toolkit, "limit": limit},
        )
        return [self._specs[at] for (at,) in found]


def _text(spec: ToolSpec) -> str:
    parameters = (
        f"{name} {schema.get('description', '')} {schema.get('enum', '')}"
        for name, schema in spec.parameters.get("properties", {}).items()
    )
    return " ".join([*words(spec.provider_name), spec.full_description, *parameters])


def arcade_tools() -> list[ToolSpec]:
    warnings.filterwarnings("ignore", "The toolbox holds", ClawWarning)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CLAW_HOME"] = home
        with Sandbox(folder() / "arcade-catalog.jsonl.gz") as sandbox:
            return list(Toolbox(sandbox.arcade(api_toolkits=True), allow=["*", "ArcadeEngineApi.*"]).tools())


def half_of(case: dict) -> str:
    return HALVES[hashlib.sha256(case["query"].encode()).digest()[0] % 2]


def queries() -> list[dict]:
    lines = (folder() / "search-queries.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def first_five(engine: Index | PlainBm25, case: dict, *, given: bool) -> list[str]:
    found = engine.search(case["query"], 5, case["toolkit"] if given else None)
    return [spec.provider_name for spec in found]


def counts() -> dict[str, list[int]]:
    index = Index(arcade_tools())
    return tally(
        (f"requests missed, {scope}", set(case["expected"]).isdisjoint(first_five(index, case, given=given)))
        for scope, given in (("among all tools", False), ("with the toolkit given", True))
        for case in queries()
    )


def measure(engine: Index | PlainBm25, cases: list[dict], *, given: bool, misses: bool) -> float:
    """Prints the recall at 5, and returns the median seconds of a query."""
    hits, seconds = [], []
    for case in cases:
        start = time.perf_counter()
        names = first_five(engine, case, given=given)
        seconds.append(time.perf_counter() - start)
        if set(names) & set(case["expected"]):
            hits.append(case)
        elif misses:
            print(f"    missed {case['expected']} for {case['query'][:90]!r}: {names}")
    median = statistics.median(seconds)
    print(f"  {type(engine).__name__:12} {share(len(hits), len(cases))}  median {median * 1000:.1f} ms")
    for half in HALVES:
        if size := sum(half_of(case) == half for case in cases):
            print(f"    {half:12} {share(sum(half_of(case) == half for case in hits), size)}")
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="take only this half of the queries")
    parser.add_argument("--misses", action="store_true", help="list the queries that search misses")
    options = parser.parse_args()
    cases = [case for case in queries() if options.half in (None, half_of(case))]

    specs = arcade_tools()
    index, plain = Index(specs), PlainBm25(specs)
    start = time.perf_counter()
    index.search("build")
    print(f"{len(specs)} tools, indexed in {time.perf_counter() - start:.2f} s")
    for title, given in ("all tools (target 70%)", False), ("the toolkit given (target 85%)", True):
        print(f"Recall at 5, {title}")
        ours = measure(index, cases, given=given, misses=options.misses)
        theirs = measure(plain, cases, given=given, misses=False)
        print(f"  Median query: {ours / theirs:.2f} times plain BM25's (target 2 or less)")


if __name__ == "__main__":
    main()
