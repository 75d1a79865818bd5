"""Draw docs/reference/speed.svg from a run of the speed benchmark.

nox -s bench -- --json speed.json && python benchmarks/chart.py speed.json > docs/reference/speed.svg
"""

import json
import sys
from pathlib import Path

TITLES = {
    "Import, times faster": "Import",
    "1,000 tools, times faster": "Load 1,000 tools",
    "1,000 tools, share of memory": "Memory for them",
    "Supervised, times the vendor's": "Supervised call",
    "50 at once, times bare httpx": "50 calls at once",
}
COLOURS = {"claw": "#0969da", "vendor": "#afb8c1"}
LEFT, COLUMN, LONGEST_BAR, TOP, ROW = 130, 310, 220, 64, 44


def text(x, y, words, weight="normal"):
    return f'<text x="{x:.0f}" y="{y}" font-weight="{weight}">{words}</text>'


def bars(row, x, y):
    longest = max(row["values"][side] for side in COLOURS)
    for place, (side, colour) in enumerate(COLOURS.items()):
        value = row["values"][side]
        width, top = LONGEST_BAR * value / longest, y + 16 * place
        yield f'<rect x="{x}" y="{top}" width="{width:.0f}" height="14" fill="{colour}"/>'
        yield text(x + width + 6, top + 12, f"{value:,.{int(value < 10)}f} {row['unit']}")


def draw(rows):
    width, height = LEFT + 2 * COLUMN, TOP + ROW * len(TITLES)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    yield '  font-family="sans-serif" font-size="13">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield text(
        10,
        22,
        "claw (blue) beside Composio's own adapter (grey). Shorter is better; each pair has its own scale.",
    )
    for column, framework in enumerate(("LangChain", "LlamaIndex")):
        yield text(LEFT + COLUMN * column, TOP - 12, framework, "bold")
        for line, measure in enumerate(TITLES):
            [row] = (row for row in rows if (row["measure"], row["framework"]) == (measure, framework))
            yield from bars(row, LEFT + COLUMN * column, TOP + ROW * line)
    for line, title in enumerate(TITLES.values()):
        yield text(10, TOP + ROW * line + 20, title)
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(draw(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["rows"])))
