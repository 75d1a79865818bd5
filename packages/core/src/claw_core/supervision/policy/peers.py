"""Who a run is for: the user, a schedule, or another agent that may use only the tools that its owner allows.

The application says so for a block of code, as no framework would pass it on. A run reads it once, as it starts.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError
from claw_core.outcome import Denied, Held, NeedsConsent
from claw_core.supervision.policy.patterns import matches_tool
from claw_core.supervision.policy.rules import Rule
from claw_core.tool import ToolCall


@dataclass(frozen=True, slots=True)
class Peer:
    """Another agent on whose request this one runs, with the limits that this agent's owner set for it."""

    name: str
    #: Patterns, as in rules.
    tools: Sequence[str]
    #: What the peer asks, and what others said before. The model is given `prompt`, which holds both.
    request: str
    context: str
    prompt: str
    #: Gets what must not reach the peer, and so not the model either.
    tell_owner: Callable[[ToolCall, Held | NeedsConsent], None]
    before_write: Callable[[], object]
    #: How many agents' messages have led to this run.
    hops: int = 0
    #: How many delegations have, and the `ask` and `deny` rules of those who delegated.
    depth: int = 0
    rules: Sequence[Rule] = ()
    #: The lists of tools that came over the relay with the task. A call must be in each of them too.
    tool_limits: Sequence[Sequence[str]] = ()
    #: Names this turn across restarts, and says whether it was started before one.
    key: str = ""
    is_resumed: bool = False
    #: At a roundtable: the `topic`, `speaker`, `round` and `rounds`.
    roundtable: dict[str, Any] | None = None

    def may_use(self, call: ToolCall) -> bool:
        is_denied = any(rule.action == "deny" and rule.binds_delegate(call) for rule in self.rules)
        return not is_denied and all(
            any(matches_tool(pattern, call) for pattern in tools) for tools in (self.tools, *self.tool_limits)
        )

    def denial(self, tool: str) -> Denied:
        return Denied(f"The owner has not allowed the agent {self.name} to use {tool}.")

    def doubt(self, call: ToolCall) -> str:
        """Give the reason why a delegator's rule asks about the call, or an empty string."""
        return next((rule.explanation for rule in self.rules if rule.binds_delegate(call)), "")


_peer: ContextVar[Peer | None] = ContextVar("claw_peer", default=None)


@contextmanager
def serving(peer: Peer) -> Iterator[None]:
    """Make the runs that start in the block answer this peer."""
    token = _peer.set(peer)
    try:
        with message_source("agent"):
            yield
    finally:
        _peer.reset(token)


def current_peer() -> Peer | None:
    return _peer.get()


_SOURCES = ("user", "agent", "cron", "system")

_source: ContextVar[str | None] = ContextVar("claw_source", default=None)


@contextmanager
def message_source(source: str) -> Iterator[None]:
    """Say where the messages of the runs started in the block come from.

    Args:
        source: With "user" or "cron", a message has the user's authority. With "agent" it is untrusted
            text, and with "system" it is neither.

    Raises:
        ClawError: The source is none of these.
    """
    token = _source.set(checked_source(source))
    try:
        yield
    finally:
        _source.reset(token)


def checked_source(source: object) -> str:
    if (name := str(source).strip().lower()) not in _SOURCES:
        raise ClawError(f"A message's source must be one of {', '.join(_SOURCES)}, not {source!r}.")
    return name


def current_source() -> str | None:
    return _source.get()
