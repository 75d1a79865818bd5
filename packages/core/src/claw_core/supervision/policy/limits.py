"""A cap on what one user's calls may add up to in a period."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from claw_core.errors import ClawError
from claw_core.serialization import digest
from claw_core.store import DAY
from claw_core.supervision.policy.patterns import (
    checked_tool,
    checked_users,
    is_exact,
    matches_other_name,
    matches_tool,
    matches_user,
)
from claw_core.supervision.provenance.unpacking import unpacked
from claw_core.text import squash
from claw_core.tool import ToolCall

_LONGEST_PERIOD = 10 * 365 * DAY
#: Far beyond any real amount. It bounds the work on one such as 1e999999999.
_MOST_DIGITS = 60
_UNITS = (("day", DAY), ("hour", 3600), ("minute", 60))


class UncountableAmount(Exception):
    """A call's amount cannot be set against a limit. The message tells the model what to send."""


@dataclass(frozen=True)
class Limit:
    """Caps each user's calls of some tools in any period of a given length. A call over the limit is denied.

    It counts the calls that ran or may have run, across all workers that share the store.

    Attributes:
        tool: A tool's name, with * and ? as wildcards. All the tools that match share the limit.
        calls: The most calls in a period.
        total: For each argument, the most that its values may add up to in a period.
        per: The period's length in seconds. The default is one day.
        users: The users to whom it applies, as for a `Rule`. Each has a count of their own.

    Raises:
        ClawError: It caps nothing, or one of its values is not valid.
    """

    tool: str
    calls: int | None = None
    total: Mapping[str, float] | None = None
    per: float = DAY
    users: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "tool", checked_tool(self.tool, "limit"))
        object.__setattr__(self, "users", checked_users(self.users, "limit"))
        name = f"The limit on {self.tool}"
        if self.calls is not None and (type(self.calls) is not int or self.calls < 0):
            raise ClawError(f"{name} needs a whole number of calls, 0 or more, not {self.calls!r}.")
        if self.total is not None and not (
            isinstance(self.total, Mapping)
            and all(
                isinstance(key, str) and squash(key) and _amount(most) is not None
                for key, most in self.total.items()
            )
        ):
            raise ClawError(f'{name} needs a total such as {{"amount": 500}}, not {self.total!r}.')
        if self.calls is None and not self.total:
            raise ClawError(f"{name} caps nothing. Give it calls, a total or both.")
        if type(self.per) not in (int, float) or not 0 < self.per <= _LONGEST_PERIOD:
            raise ClawError(f"{name} needs per in seconds, above 0 and up to ten years, not {self.per!r}.")

    @property
    def description(self) -> str:
        """A phrase that states the limit, such as "20 calls of Gmail.SendEmail in 1 day"."""
        caps = [] if self.calls is None else [counted(self.calls, "call")]
        caps += [f"a total {argument} of {most}" for argument, most in (self.total or {}).items()]
        return f"{' and '.join(caps)} {'for' if self.total else 'of'} {self.tool} in {period(self.per)}"

    def applies_to(self, user_id: str | None) -> bool:
        """Say whether the limit is for this user.

        Args:
            user_id: The user for whom a call is made, or None if the run names none.
        """
        return matches_user(self.users, user_id, restricts=True)

    def matches(self, call: ToolCall) -> bool:
        """Say whether a call counts towards the limit, under any of its tool's names.

        Args:
            call: The call that is being judged.
        """
        is_named = matches_tool(self.tool, call) or matches_other_name(self.tool, call)
        return is_named and self.applies_to(call.user_id)


def counter_key(limit: Limit) -> str:
    """Names what the limit counts. The caps are left out, so that raising one keeps the count."""
    return digest(limit.tool.lower(), float(limit.per), sorted(caps_of(limit)))


def caps_of(limit: Limit) -> dict[str, Fraction]:
    """The limit's totals as exact numbers, by the squashed name of each argument."""
    return {squash(argument): Fraction(str(most)) for argument, most in (limit.total or {}).items()}


def amounts_of(limit: Limit, call: ToolCall) -> dict[str, Fraction]:
    """What the call adds to each of the limit's totals, under the names that `caps_of` gives."""
    amounts = {}
    for argument in limit.total or ():
        name = squash(argument)
        keys = {name, *(squash(key) for alias, key in call.argument_aliases.items() if squash(alias) == name)}
        sent = list(_values_under(keys, unpacked(call.arguments)))
        received = list(_values_under(keys, unpacked(call.received)))
        # A refund with no amount is a full one. Among many tools, though, some have no such argument.
        takes_it = is_exact(limit.tool) or not keys.isdisjoint(map(squash, call.parameters or ()))
        if takes_it and not sent and not received:
            raise UncountableAmount(
                f"There is a limit of {limit.description}, so the call must give its {argument}."
            )
        readings = [list(map(_amount, values)) for values in (sent, received)]
        if any(None in reading for reading in readings):
            raise UncountableAmount(
                f"There is a limit of {limit.description}, so {argument} must be a plain number, 0 or more."
            )
        amounts[name] = max(sum(filter(None, reading), Fraction()) for reading in readings)
    return amounts


def _values_under(keys: set[str], value: Any, *, is_under: bool = False) -> Iterator[Any]:
    """At any depth, so that a batch of payments counts as their sum."""
    if isinstance(value, list | tuple):
        for member in value:
            yield from _values_under(keys, member, is_under=is_under)
    elif is_under:
        if value is not None:
            yield value
    elif isinstance(value, Mapping):
        for key, member in value.items():
            yield from _values_under(keys, member, is_under=squash(str(key)) in keys)


def _amount(value: object) -> Fraction | None:
    """Exact, so that 0.1 and 0.2 fit a limit of 0.3. None for what is no amount, such as -5, NaN or "1,000"."""
    if not isinstance(value, int | float | str | Decimal) or len(str(value)) > _MOST_DIGITS:
        return None
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return (
        Fraction(number)
        if number.is_finite() and number >= 0 and abs(number.adjusted()) < _MOST_DIGITS
        else None
    )


def counted(number: float, noun: str) -> str:
    return f"{number:.15g} {noun}{'' if number == 1 else 's'}"


def period(seconds: float) -> str:
    """In the largest unit that states it exactly."""
    unit, length = next((pair for pair in _UNITS if seconds % pair[1] == 0), ("second", 1))
    return counted(seconds / length, unit)


def wait(seconds: float) -> str:
    """Rounded up, in a unit of which it is at least two."""
    unit, length = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), ("second", 1))
    return counted(max(math.ceil(seconds / length), 1), unit)
