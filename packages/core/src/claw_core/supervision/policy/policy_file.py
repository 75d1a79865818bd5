"""Tiers and rules in TOML."""

from collections.abc import Mapping
from typing import Any

from claw_core.errors import ClawError
from claw_core.supervision.policy.rules import Policy, Rule


def policy_from(table: Mapping[str, Any], place: str) -> Policy:
    """`place` names the file, for errors."""
    if table in ({"rules": []}, {"tiers": {}}):  # The defaults, which are not worth importing pydantic for.
        return Policy()
    from claw_core.config.models import PolicyFile
    from claw_core.config.validation import validated

    file = validated(PolicyFile, table, place)
    rules = []
    for number, rule in enumerate(file.rules, 1):
        try:
            rules.append(Rule(**dict(rule)))
        except ClawError as error:
            raise ClawError(f"{place}, rule {number}: {error}") from None
    try:
        return Policy(rules, file.tiers)
    except ClawError as error:
        raise ClawError(f"{place}: {error}") from None
