"""Whether a value from a claw.toml that nobody has trusted leaves the user's own set-up at least as strict.

Each test takes the found value, and the value that would be in force without the file.
"""

from collections.abc import Callable
from typing import Any

from claw_core.text import squash
from claw_core.tool import Tier

Test = Callable[[Any, Any], bool]


def never(found: Any, own: Any) -> bool:
    return False


def always(found: Any, own: Any) -> bool:
    return True


def unchanged(found: Any, own: Any) -> bool:
    return bool(found == own)


def off(found: bool, own: Any) -> bool:
    return not found


def not_above(found: float, own: float) -> bool:
    """For a switch, off is below on."""
    return found <= own


def not_earlier_in(order: tuple[str, ...]) -> Test:
    return lambda found, own: order.index(found) >= order.index(own)


def longer_than_default(default: float) -> Test:
    """To keep records for less time loses evidence. To keep them for more must not overrule the user's limit."""
    return lambda found, own: bool(found == own or (own == default and found > own))


def subset(found: list[str], own: list[str] | None) -> bool:
    return own is not None and set(found) <= set(own)


def only_switches_off(found: dict[str, bool], own: dict[str, bool]) -> bool:
    """The found table replaces the user's own, so it must repeat every entry of that."""
    added = [is_on for name, is_on in found.items() if name not in own]
    return own.items() <= found.items() and not any(added)


def only_refuses(found: Any, own: Any) -> bool:
    """Rules add up, so those that deny or ask can only tighten."""
    if not (isinstance(found, list) and all(isinstance(rule, dict) for rule in found)):
        return False
    actions = [value for rule in found for key, value in rule.items() if squash(key) == "action"]
    return all(squash(str(action)) in ("deny", "ask") for action in actions)


def only_the_top_tier(found: Any, own: Any) -> bool:
    """A tier replaces the one that claw would give, so any but the top one may lower it.

    The found table replaces the user's own too.
    """
    return not own and isinstance(found, dict) and all(map(_is_top_tier, found.values()))


def _is_top_tier(value: Any) -> bool:
    if isinstance(value, dict):  # TOML reads an unquoted Gmail.SendEmail as a table inside a table.
        return all(map(_is_top_tier, value.values()))
    return squash(str(value)) == squash(max(Tier))
