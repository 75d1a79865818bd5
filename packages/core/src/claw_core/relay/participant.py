"""An agent as other agents reach it."""

from contextlib import nullcontext
from typing import Protocol

from claw_core.auth.identity import acting_as
from claw_core.redaction import redact_keys
from claw_core.supervision.policy.peers import Peer, serving


class Participant(Protocol):
    """An agent of any framework, under supervision. If it has a `supervisor`, a channel uses that one's store."""

    async def respond(self, text: str, conversation: str) -> str:
        """Its answer. Messages with the same `conversation` share a history."""


async def answer_to(peer: Peer, participant: Participant, conversation: str, user_id: str | None) -> str:
    """One turn with the peer's authority. The answer is fit to leave the process."""
    with serving(peer), acting_as(user_id) if user_id else nullcontext():
        return redact_keys(await participant.respond(peer.prompt, conversation))
