"""What a supervisor says of a call, and what a person answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from claw_core.tool import Tier

#: A call of this tier or above asks, unless a rule allows it.
ASKS_FROM = Tier.HIGH_IMPACT


class Action(StrEnum):
    """What a verdict says to do with a call or a message.

    Attributes:
        ALLOW: It may go ahead.
        ASK: A person must approve it first.
        DENY: It is refused.
    """

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Verdict:
    """A supervisor's judgement of a call or a message.

    Attributes:
        action: Whether it may go ahead, needs a person's approval, or is refused.
        tier: How much harm it can do.
        reasons: The sentences that say why it asks or is refused.
    """

    action: Action
    tier: Tier
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's answer to a call that asks, where True or False does not say enough.

    Attributes:
        approved: Whether the call may run.
        message: What the model is told of a rejection.
        arguments: The arguments to run the call with, in place of the model's.
    """

    approved: bool
    message: str = ""
    arguments: Mapping[str, Any] | None = None

    @classmethod
    def reject(cls, message: str = "") -> Self:
        """Refuse the call, and tell the model why.

        Args:
            message: What the model is told.
        """
        return cls(False, message)

    @classmethod
    def edit(cls, arguments: Mapping[str, Any]) -> Self:
        """Approve the call with other arguments.

        Args:
            arguments: The arguments to run the call with.
        """
        return cls(True, arguments=arguments)
