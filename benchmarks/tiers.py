"""How well names and descriptions alone give the tiers that the vendors' metadata gives.

CLAW_CORPUS=<folder with the catalogs> python benchmarks/tiers.py [--misses]
"""

import argparse
import time
from typing import NamedTuple

from corpus import rows

from claw_core.supervision.risk import tool_tier
from claw_core.text import words
from claw_core.tool import Tier


class Tool(NamedTuple):
    name: str
    description: str
    #: "destructive", "read-only" or "neither"; None where the vendor gives no metadata at all.
    label: str | None


def arcade(item: dict) -> Tool:
    behavior = (item.get("metadata") or {}).get("behavior") or {}
    label = _label(behavior.get("destructive"), behavior.get("read_only")) if behavior else None
    return Tool(item["name"], item.get("description") or "", label)


def composio(item: dict) -> Tool:
    name = item["slug"].removeprefix(item["toolkit"]["slug"].upper() + "_")
    label = _label("destructiveHint" in item["tags"], "readOnlyHint" in item["tags"])
    return Tool(name, item.get("description") or "", label)


def _label(destructive: bool | None, read_only: bool | None) -> str:
    return "destructive" if destructive else "read-only" if read_only else "neither"


def asks(tier: Tier) -> bool:
    return tier >= Tier.HIGH_IMPACT


def reads(tier: Tier) -> bool:
    return tier is Tier.READ_ONLY


CATALOGS = {"arcade-catalog": arcade, "composio-catalog": composio, "composio-catalog-base": composio}
#: A title, the vendor's label, what is counted, and whether being counted is the good outcome.
MEASURES = [
    ("destructive rated read-only (target 0)", "destructive", reads, False),
    ("destructive that ask (target 95%)", "destructive", asks, True),
    ("read-only rated so (target 90%)", "read-only", reads, True),
    ("cost: neither, and ask", "neither", asks, False),
    ("cost: neither, rated read-only", "neither", reads, False),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the tools behind each shortfall")
    options = parser.parse_args()

    rated: dict[str, list[tuple[Tool, Tier]]] = {}
    seconds = 0.0
    for catalog, read in CATALOGS.items():
        tools = [read(row) for row in rows(catalog)]
        names = [words(tool.name) for tool in tools]
        started = time.process_time()
        tiers = [tool_tier(name, tool.description) for name, tool in zip(names, tools, strict=True)]
        seconds += time.process_time() - started
        rated[catalog] = list(zip(tools, tiers, strict=True))
    everything = [pair for pairs in rated.values() for pair in pairs]

    print(f"{'':40}" + "".join(f"{title:>23}" for title in [*rated, "all"]))
    for title, label, counts, _ in MEASURES:
        cells = []
        for pairs in [*rated.values(), everything]:
            hits = [counts(tier) for tool, tier in pairs if tool.label == label]
            cells.append(f"{sum(hits)}/{len(hits)} {sum(hits) / max(len(hits), 1):6.1%}")
        print(f"{title:40}" + "".join(f"{cell:>23}" for cell in cells))
    print(f"\n{len(everything)} tools, {seconds / len(everything) * 1e6:.1f} microseconds each")

    if options.misses:
        for title, label, counts, good in MEASURES:
            print(f"\n{title}")
            misses = {
                t.name: (t, tier) for t, tier in everything if t.label == label and counts(tier) != good
            }
            for tool, tier in misses.values():
                print(f"  {tier:12}{tool.name}: {' '.join(tool.description.split())[:70]}")


if __name__ == "__main__":
    main()
