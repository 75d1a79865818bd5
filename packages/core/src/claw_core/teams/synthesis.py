"""Reading a synthesizer's answer."""

import json
from typing import Any

from claw_core.text import squash

HOW_TO_SUM_UP = (
    'Sum up the discussion. Reply with JSON only: {"summary": text, "key_points": [text, ...], '
    '"consensus": a number from 0 (no agreement) to 1 (full agreement)}.'
)
_LONGEST_SHOWN = 3_000


def read_synthesis(text: str) -> dict[str, Any]:
    """The fields that it gives a `Discussion`."""
    match _first_object(text):
        case {"summary": str(summary), "keypoints": list(points), "consensus": int(score) | float(score)}:
            is_score = not isinstance(score, bool) and 0 <= score <= 1
            if is_score and all(isinstance(point, str) for point in points):
                return {"summary": summary, "key_points": tuple(points), "consensus": float(score)}
    return {"problem": f"The synthesis could not be read. It was: {text[:_LONGEST_SHOWN]}"}


def _first_object(text: str) -> dict[str, Any] | None:
    """Models put words or a fence around their JSON."""
    try:
        found = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
    return {squash(key): value for key, value in found.items()}
