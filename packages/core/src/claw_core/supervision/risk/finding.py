"""A tier with its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from claw_core.tool import Tier

#: The longest command, statement or request that is read.
MAX_CHARACTERS = 20_000
#: How deep commands may stand in commands, and arguments in arguments.
MAX_DEPTH = 16

#: What a call of each tier does, to end a sentence.
EFFECTS = {
    Tier.READ_ONLY: "only reads",
    Tier.WRITE: "changes something",
    Tier.OUTBOUND: "reaches other people",
    Tier.HIGH_IMPACT: "can spend, book, deploy, grant access or run code",
    Tier.DESTRUCTIVE: "deletes or ends something",
}


@dataclass(frozen=True)
class Risk:
    """How much harm something can do, and one sentence that says why."""

    tier: Tier
    reason: str


def highest(risks: Iterable[Risk], default: Risk) -> Risk:
    """The first of the worst, or `default` if there are none."""
    return max(risks, key=lambda risk: risk.tier, default=default)
