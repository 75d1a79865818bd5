"""Giving one participant one turn."""

import asyncio
import contextvars
import json
from contextlib import nullcontext

from claw_core.auth.identity import acting_as
from claw_core.errors import ClawError
from claw_core.redaction import redact
from claw_core.relay import Participant
from claw_core.supervision import status
from claw_core.supervision.peers import Peer, serving
from claw_core.supervision.session import Session
from claw_core.teams.members import WITHDRAWN

_LONGEST_TRACED = 20_000


def quoted(text: str, longest: int) -> str:
    """What a participant said, as one string literal that cannot pass for the prompt around it."""
    text = status.defuse(text)
    return json.dumps(text if len(text) <= longest else f"{text[:longest]}…", ensure_ascii=False)


def start_turn(
    participant: Participant, peer: Peer, conversation: str, user_id: str | None
) -> asyncio.Task[str]:
    async def turn() -> str:
        with serving(peer), acting_as(user_id) if user_id else nullcontext():
            return redact(await participant.respond(peer.prompt, conversation))

    # A new context, or a framework would take the turn for a part of the run that asked for it.
    return asyncio.create_task(turn(), context=contextvars.Context())


async def stop_turn(turn: asyncio.Task[str], *, for_good: bool) -> None:
    turn.cancel(WITHDRAWN if for_good else None)
    await asyncio.wait([turn], timeout=10)
    if turn.done() and not turn.cancelled():
        turn.exception()


def describe_failure(error: BaseException) -> str:
    return redact(str(error) if isinstance(error, ClawError) else f"{type(error).__name__}: {error}")[:2_000]


def trace_speech(session: Session, speaker: str, text: str) -> None:
    if session.supervisor.mode != "off":
        with session.noting():
            session.trace("speech", {"speaker": speaker, "content": redact(text)[:_LONGEST_TRACED]})
