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
from claw_core.text import plain
from claw_core.tool import ToolCall

logger = logging.getLogger("claw")


class Participant(Protocol):
    """An agent of any framework, under supervision. If it has a `supervisor`, a channel uses that one's store."""

    async def respond(self, text: str, conversation: str) -> str:
        """Its answer. Messages with the same `conversation` share a history."""


async def run_turn(peer: Peer, participant: Participant, conversation: str, user_id: str | None) -> str:
    """One turn with the peer's authority. The answer is fit to leave the process."""
    with serving(peer), acting_as(user_id) if user_id else nullcontext():
        return redact_keys(await participant.respond(peer.prompt, conversation))


@dataclass(frozen=True, slots=True)
class Notice:
    kind: Literal["received", "sent", "approval", "consent", "problem"]
    peer: str
    text: str
    outcome: Held | NeedsConsent | None = None

    def __str__(self) -> str:
        leads = {"received": f"from {self.peer}", "sent": f"to {self.peer}"}
        # The owner has to open a consent link, and so it stays whole.
        text = self.text if self.kind == "consent" else redact(self.text)
        return plain(f"{MARKER} {leads.get(self.kind, f'{self.kind} ({self.peer})')}: {text}")


def print_notice(notice: Notice) -> None:
    print(notice, file=sys.stderr, flush=True)


def tell(notify: Callable[[Notice], object], notice: Notice) -> None:
    try:
        notify(notice)
    except Exception:
        logger.error("notify failed.\n%s", redacted_traceback())


def notify_of_call(
    notify: Callable[[Notice], object], peer: str, call: ToolCall, outcome: Held | NeedsConsent
) -> None:
    name = call.provider_name or call.name
    if isinstance(outcome, Held):
        text = f"{name} is held. See `claw approvals list`, and run `claw approvals approve {outcome.approval_id}`."
        tell(notify, Notice("approval", peer, text, outcome))
    else:
        text = f"{name} needs your consent. {' or '.join(link.url for link in outcome.links)}"
        tell(notify, Notice("consent", peer, text, outcome))
