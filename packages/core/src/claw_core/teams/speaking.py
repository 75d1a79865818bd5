"""Giving one participant one turn."""

import asyncio
import contextvars
import json

from claw_core.errors import ClawError
from claw_core.redaction import redact
from claw_core.relay.participant import Participant, answer_to
from claw_core.supervision import markers
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.policy.peers import Peer
from claw_core.teams.members import WITHDRAWN

_LONGEST_TRACED = 20_000


def quoted(text: str, longest: int) -> str:
    """What a participant said, as one string literal that cannot pass for the prompt around it."""
    text = markers.escape(text)
    literal = json.dumps(text[:longest], ensure_ascii=False)
    if len(text) > longest:
        return f"{literal} (cut off: {len(text) - longest} more characters are not shown)"
    return literal


def start_turn(
    participant: Participant, peer: Peer, conversation: str, user_id: str | None
) -> asyncio.Task[str]:
    # A new context, or a framework would take the turn for a part of the run that asked for it.
    return asyncio.create_task(
        answer_to(peer, participant, conversation, user_id), context=contextvars.Context()
    )


async def stop_turn(turn: asyncio.Task[str], *, for_good: bool) -> None:
    turn.cancel(WITHDRAWN if for_good else None)
    await asyncio.wait([turn], timeout=10)
    if turn.done() and not turn.cancelled():
        turn.exception()  # Or asyncio would report it as never retrieved.


def describe_failure(error: BaseException | None, seconds: float) -> str:
    """With no error, the turn ran out of its `seconds`."""
    if error is None:
        return f"There was no answer within {seconds:g} s."
    return redact(str(error) if isinstance(error, ClawError) else f"{type(error).__name__}: {error}")[:2_000]


def trace_speech(gate: Gate, speaker: str, text: str) -> None:
    if not gate.is_off:
        with gate.log.noting():
            gate.log.trace("speech", {"speaker": speaker, "content": redact(text)[:_LONGEST_TRACED]})
