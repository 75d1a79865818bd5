"""What the audit is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from claw_core.tool import Tier

State = Literal["done", "failed", "held", "denied", "needs_consent", "unconfirmed"]

#: An answer with less confidence than this has failed its audit.
RETRY_BELOW = 0.4


@dataclass(frozen=True, kw_only=True)
class Deed:
    """One call of a session, and how it ended."""

    tool: str
    description: str = ""
    #: Long strings may be cut to 300 characters.
    arguments: Mapping[str, Any]
    tier: Tier
    state: State
    #: False for a call made before the user's latest message.
    this_turn: bool = True


@dataclass(frozen=True)
class Audit:
    """How far the calls bear an answer out."""

    #: "complete", "partial" or "failed".
    status: str
    confidence: float
    findings: tuple[str, ...]
