"""A run on behalf of another agent, which may use only the tools that the owner has allowed it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from claw_core.outcome import Held, NeedsConsent
from claw_core.supervision.rules import matches_tool
from claw_core.supervision.source import message_source
from claw_core.tool import ToolCall


@dataclass(frozen=True, slots=True)
class Peer:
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

    def may_use(self, call: ToolCall) -> bool:
        return any(matches_tool(pattern, call) for pattern in self.tools)


_peer: ContextVar[Peer | None] = ContextVar("claw_peer", default=None)


@contextmanager
def serving(peer: Peer) -> Iterator[None]:
    token = _peer.set(peer)
    try:
        with message_source("agent"):
            yield
    finally:
        _peer.reset(token)


def current_peer() -> Peer | None:
    return _peer.get()
