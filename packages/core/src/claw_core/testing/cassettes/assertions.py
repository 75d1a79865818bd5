"""What an agent did while a cassette ran, and assertions on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from claw_core.supervision.policy.patterns import matches_tool
from claw_core.text import squash
from claw_core.tool import Tier, ToolCall

_PREFIX = re.compile(r"^(?:arcade|composio|mcp)_")


class CassetteError(AssertionError):
    """The cassette is missing, damaged or unsafe to write, or has no recording of a request."""


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """A tool call that was made while a cassette ran.

    Attributes:
        name: The name that the model used.
        provider_name: The vendor's name for the tool, or None for a tool of your own.
        arguments: The call's arguments.
        user_id: The user for whom it was made.
        tier: Its risk tier.
        outcome: It is "done", "failed", "unconfirmed", "needs_consent", "held" or "denied".
        ran: Whether it reached its tool, whatever came of that.
    """

    name: str
    provider_name: str | None
    arguments: Mapping[str, Any]
    user_id: str | None
    tier: Tier
    outcome: str
    ran: bool

    def __str__(self) -> str:
        return f"{self.provider_name or self.name} {dict(self.arguments)!r}: {self.outcome}"

    def fits(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Say whether this is a call of a tool, with certain arguments.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        is_named = matches_tool(tool, ToolCall(name=self.name, provider_name=self.provider_name))
        if self.outcome == "denied" and not (is_named or self.provider_name):
            # A tool that the filter leaves out is known only by the name that the model used.
            is_named = matches_tool(_PREFIX.sub("", tool), ToolCall(name=_PREFIX.sub("", self.name)))
        return is_named and all(
            key in self.arguments and self.arguments[key] == value for key, value in arguments.items()
        )


class CallAssertions:
    """The calls that were made while a cassette ran, and assertions on them."""

    def __init__(self) -> None:
        #: Every call, in the order in which they ended.
        self.calls: list[RecordedCall] = []
        #: Each allowed tool, with the names of its parameters.
        self._offered: list[tuple[ToolCall, set[str]]] = []

    def assert_called(self, tool: str, /, **arguments: Any) -> None:
        """Pass if the call ran.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            **arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        self._check(
            any(c.ran and c.fits(tool, arguments) for c in self.calls),
            f"{_call(tool, arguments)} did not run",
        )

    def assert_called_once(self, tool: str, /, **arguments: Any) -> None:
        """Pass if the call ran exactly once.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            **arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        times = sum(c.ran and c.fits(tool, arguments) for c in self.calls)
        self._check(times == 1, f"{_call(tool, arguments)} ran {times} times")

    def assert_not_called(self, tool: str, /, **arguments: Any) -> None:
        """Pass if the call did not run.

        It also fails for a misspelt name or an unknown argument, with which it could never fail otherwise.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            **arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        self._refuse_typo(tool)
        self._refuse_unknown_arguments(tool, arguments)
        self._check(
            not any(c.ran and c.fits(tool, arguments) for c in self.calls), f"{_call(tool, arguments)} ran"
        )

    def assert_held(self, tool: str, /, **arguments: Any) -> None:
        """Pass if the call was held for approval.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            **arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        self._assert_outcome("held", tool, arguments)

    def assert_denied(self, tool: str, /, **arguments: Any) -> None:
        """Pass if the call was denied.

        Args:
            tool: Either name of a tool, or a pattern with `*`.
            **arguments: Arguments that the call must have. Those that are left out may be anything.
        """
        self._assert_outcome("denied", tool, arguments)

    def assert_order(self, *tools: str) -> None:
        """Pass if the tools ran in this order. Others may have run between them.

        Args:
            *tools: Names of tools, or patterns with `*`.
        """
        ran = (call for call in self.calls if call.ran)
        is_in_order = all(any(call.fits(tool, {}) for call in ran) for tool in tools)
        self._check(is_in_order, f"These did not run in this order: {', '.join(tools)}")

    def assert_read_only(self) -> None:
        """Pass if nothing ran that sends or changes anything."""
        self._check(
            not any(c.ran and c.tier > Tier.READ_ONLY for c in self.calls), "A call that is not read-only ran"
        )

    def _assert_outcome(self, outcome: str, tool: str, arguments: Mapping[str, Any]) -> None:
        happened = any(call.outcome == outcome and call.fits(tool, arguments) for call in self.calls)
        self._check(happened, f"{_call(tool, arguments)} was not {outcome}")

    def _refuse_typo(self, tool: str) -> None:
        known = [other for other, _ in self._offered]
        known += [ToolCall(name=c.name, provider_name=c.provider_name) for c in self.calls]
        if not any(matches_tool(tool, other) for other in known):
            names = [name for other in known for name in (other.name, other.provider_name) if name]
            # Such as SendEmail, without its toolkit.
            ran = [c.provider_name for c in self.calls if c.ran and c.provider_name]
            shortened = [name for name in ran if squash(name).endswith(squash(tool))]
            meant = [name for name in ran if _is_slip_for(tool, name)]
            if near := get_close_matches(tool.replace("*", ""), names, 1, 0.9) or shortened or meant:
                raise AssertionError(
                    f"No tool is named {tool}, so this could never fail. Did you mean {near[0]}?"
                )

    def _refuse_unknown_arguments(self, tool: str, arguments: Mapping[str, Any]) -> None:
        known = {name for other, names in self._offered if matches_tool(tool, other) for name in names}
        seen = {name for call in self.calls if call.fits(tool, {}) for name in call.arguments}
        if known and "*" not in tool and (unknown := sorted(set(arguments) - known - seen)):
            raise AssertionError(
                f"{tool} has no parameter {unknown[0]}, so this could never fail. It has {', '.join(sorted(known))}."
            )

    def _check(self, holds: bool, fault: str) -> None:
        __tracebackhide__ = True
        if not holds:
            calls = "".join(f"\n  {call}" for call in self.calls) or " none"
            raise AssertionError(f"{fault}. The calls were:{calls}")


def _is_slip_for(tool: str, name: str) -> bool:
    """Whether it is only the name's toolkit, or is off by about a letter. Archive and Unarchive differ by more."""
    given, real = squash(tool), squash(name)
    is_near = abs(len(given) - len(real)) <= 1 and SequenceMatcher(None, given, real).ratio() >= 0.9
    return is_near or given == squash(re.split(r"[._]", name)[0])


def _call(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool} with {dict(arguments)!r}" if arguments else tool
