"""An agent that answers other agents, and the notices that its owner gets meanwhile."""

import logging
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal, Protocol

from claw_core.auth.identity import acting_as
from claw_core.outcome import Held, NeedsConsent
from claw_core.redaction import redact, redact_keys, redacted_traceback
from claw_core.supervision.markers import MARKER
from claw_core.supervision.policy.peers import Peer, serving
from claw_core.text import visible
from claw_core.tool import ToolCall

logger = logging.getLogger("claw")


class Participant(Protocol):
    """An agent of any framework that answers other agents.

    Each adapter's `AgentParticipant` is one. If it has a `supervisor` attribute, a channel keeps its records
    in that supervisor's store.
    """

    async def respond(self, text: str, conversation: str) -> str:
        """Answer a message from another agent.

        Args:
            text: The message, marked with the name of its sender.
            conversation: The conversation's id. Messages with the same id share a history.
        """


async def run_turn(peer: Peer, participant: Participant, conversation: str, user_id: str | None) -> str:
    """Run one turn with the peer's authority, and take keys and tokens out of the answer."""
    with serving(peer), acting_as(user_id) if user_id else nullcontext():
        return redact_keys(await participant.respond(peer.prompt, conversation))


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that an agent's owner is told, and its peers are not. `str` gives a line for a terminal.

    Attributes:
        kind: What happened: a message was "received" or "sent", a call waits for "approval" or "consent", or
            there was a "problem".
        peer: The name of the other agent.
        text: The message, or a description of what happened.
        outcome: The call's outcome, for "approval" and "consent". Otherwise it is None.
    """

    kind: Literal["received", "sent", "approval", "consent", "problem"]
    peer: str
    text: str
    outcome: Held | NeedsConsent | None = None

    def __str__(self) -> str:
        leads = {"received": f"from {self.peer}", "sent": f"to {self.peer}"}
        lead = leads.get(self.kind, f"{self.kind} ({self.peer})")
        # The owner has to open a consent link, and so it stays whole.
        text = self.text if self.kind == "consent" else redact(self.text)
        return visible(f"{MARKER} {lead}: {text}")


def print_notice(notice: Notice) -> None:
    print(notice, file=sys.stderr, flush=True)


def send_notice(notify: Callable[[Notice], object], notice: Notice) -> None:
    """Call the owner's function. If it fails, that is logged, and the agent goes on."""
    try:
        notify(notice)
    except Exception:
        logger.error("notify failed.\n%s", redacted_traceback())


def notify_of_call(
    notify: Callable[[Notice], object], peer: str, call: ToolCall, outcome: Held | NeedsConsent
) -> None:
    """Tell the owner that a call waits for their approval or consent."""
    name = call.provider_name or call.name
    if isinstance(outcome, Held):
        text = f"{name} is held. See `claw approvals list`, and run `claw approvals approve {outcome.approval_id}`."
        send_notice(notify, Notice("approval", peer, text, outcome))
    else:
        text = f"{name} needs your consent. {' or '.join(link.url for link in outcome.links)}"
        send_notice(notify, Notice("consent", peer, text, outcome))
