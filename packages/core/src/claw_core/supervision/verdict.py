"""What a supervisor says of a call, and what a person answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Self

from claw_core.errors import ClawError
from claw_core.tool import Tier

#: A call of this tier or above asks, unless a rule allows it.
ASKS_FROM = Tier.HIGH_IMPACT
_LONGEST_REMEMBERED = 100 * 365 * 86_400
_LONGEST_NAME = 500

DoubtKind = Literal[
    "tier", "unrequested", "forbidden", "used", "value", "reply-all", "repeat", "rule", "hook"
]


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
class Doubt:
    """One reason to ask about a call."""

    reason: str
    #: The argument in doubt, which an allow rule must name to lift it. None if it is the call as a whole.
    argument: str | None = None
    kind: DoubtKind = "hook"
    #: For the kind "value": the recipient, link, id or text that nothing vouches for.
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A supervisor's judgement of a call or a message.

    Attributes:
        action: Whether it may go ahead, needs a person's approval, or is refused.
        tier: How much harm it can do.
        reasons: The sentences that say why it asks or is refused.
        summary: The call in a person's terms. Only the verdict that an approver gets has one.
    """

    action: Action
    tier: Tier
    reasons: tuple[str, ...] = ()
    summary: str = field(default="", compare=False)
    #: What stands behind the reasons to ask.
    _doubts: tuple[Doubt, ...] = field(default=(), repr=False, compare=False)
    #: Whether a grant has lifted a reason.
    _is_granted: bool = field(default=False, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's answer to a call that asks, where True or False does not say enough.

    Attributes:
        approved: Whether the call may run.
        message: What the model is told of a rejection.
        arguments: The arguments to run the call with, in place of the model's.
        remember: For how long calls like this one need not ask again: "conversation", "always" or a number of
            seconds. It goes only with an approval of the call as it stands.
        by: Who answered, for the record.

    Raises:
        ClawError: `remember` or `by` is not valid.
    """

    approved: bool
    message: str = ""
    arguments: Mapping[str, Any] | None = None
    remember: str | float | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        if self.by is not None and not (isinstance(self.by, str) and 0 < len(self.by) <= _LONGEST_NAME):
            raise ClawError(f"by must name who answers, in 1 to {_LONGEST_NAME} characters.")
        if self.remember is None:
            return
        object.__setattr__(self, "remember", _checked_remember(self.remember))
        if not self.approved or self.arguments is not None:
            raise ClawError(
                "Only an approval of the call as it stands can be remembered. Leave out remember."
            )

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


def _checked_remember(remember: object) -> str | float:
    if isinstance(remember, str) and remember.strip().lower() in ("conversation", "always"):
        return remember.strip().lower()
    if isinstance(remember, int | float) and remember is not True and 0 < remember <= _LONGEST_REMEMBERED:
        return remember
    raise ClawError(
        f'remember must be "conversation", "always" or a number of seconds above 0, not {remember!r}.'
    )
