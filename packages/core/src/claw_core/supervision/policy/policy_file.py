"""Tiers and rules in TOML."""

from collections.abc import Iterator, Mapping
from typing import Any

from claw_core.config.files import known_keys
from claw_core.errors import ClawError
from claw_core.supervision.policy.rules import Policy, Rule


def policy_from(table: Mapping[str, Any], place: str) -> Policy:
    """`place` names the file, for errors."""
    table = known_keys(table, ("tiers", "rules"), place)
    rules, tiers = table.get("rules", []), table.get("tiers", {})
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise ClawError(f"{place}: start each rule with [[rules]], in double brackets.")
    if not isinstance(tiers, dict):
        raise ClawError(f'{place}: tiers must be a table, with lines such as "Gmail.SendEmail" = "outbound".')
    read = [_rule(rule, f"{place}, rule {number}") for number, rule in enumerate(rules, 1)]
    try:
        return Policy(read, dict(_flat(tiers)))
    except ClawError as error:
        raise ClawError(f"{place}: {error}") from None


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted Gmail.SendEmail as a table inside a table."""
    for key, value in table.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _rule(table: dict[str, Any], place: str) -> Rule:
    fields = known_keys(table, ("action", "tool", "arguments", "reason"), place)
    if missing := [key for key in ("action", "tool") if key not in fields]:
        raise ClawError(f"{place}: {missing[0]} is missing.")
    try:
        return Rule(**fields)
    except ClawError as error:
        raise ClawError(f"{place}: {error}") from None
