"""What a supervisor says of a call, and what a person answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from claw_core.tool import Tier

#: A call of this tier or above asks, unless a rule allows it.
ASKS_FROM = Tier.HIGH_IMPACT


class Action(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action
    tier: Tier
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's answer to a call that asks, where True or False does not say enough."""

    approved: bool
    message: str = ""
    arguments: Mapping[str, Any] | None = None

    @classmethod
    def reject(cls, message: str = "") -> Self:
        """Refuse the call, and tell the model why."""
        return cls(False, message)

    @classmethod
    def edit(cls, arguments: Mapping[str, Any]) -> Self:
        """Approve the call with other arguments."""
        return cls(True, arguments=arguments)
