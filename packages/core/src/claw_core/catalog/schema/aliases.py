"""Safe stand-ins for property keys."""

import re
from collections.abc import Collection

from claw_core.serialization import digest

_SAFE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
#: LangChain hides arguments of these names from callbacks, and so from supervision and tracing.
HIDDEN_FROM_CALLBACKS = ("callbacks", "run_manager")


def aliases(keys: Collection[str], *, top: bool) -> dict[str, str]:
    """The alias of each key that needs one. No two are equal, and none is one of the keys."""
    chosen: dict[str, str] = {}
    for key in sorted(
        [key for key in keys if not _SAFE.fullmatch(key) or (top and key in HIDDEN_FROM_CALLBACKS)]
    ):
        alias = re.sub(r"[^A-Za-z0-9_]+", "_", key).strip("_")
        if alias in HIDDEN_FROM_CALLBACKS:
            alias += "_"
        if not alias[:1].isalpha():
            alias = f"key_{alias}"
        while len(alias) > 64 or alias in keys or alias in chosen.values():
            alias = f"{alias[:57]}_{digest(key, alias)[:6]}"
        chosen[key] = alias
    return chosen
