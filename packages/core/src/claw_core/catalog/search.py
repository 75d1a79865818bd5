"""Ranking tools for a plain request."""

from collections.abc import Sequence

from claw_core.tool import ToolSpec
from claw_core.words import words


def rank(specs: Sequence[ToolSpec], query: str, limit: int) -> list[ToolSpec]:
    wanted = _stems(query)
    scored = [
        (3 * len(wanted & _stems(s.provider_name)) + len(wanted & _stems(s.description)), s) for s in specs
    ]
    return [spec for score, spec in sorted(scored, key=lambda pair: -pair[0])[:limit] if score]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text) if len(word) > 3}
