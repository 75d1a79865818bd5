"""A session's state as it was after some event, so that a new worker reads only the events since.

A checkpoint leaves nothing out, and is only a shortcut: the events stay, and one that cannot be used is ignored.
"""

import logging
from dataclasses import dataclass
from functools import cache
from typing import Any

from claw_core.gc_pause import gc_paused
from claw_core.serialization import digest
from claw_core.supervision.state.plain import Codec, codec_for
from claw_core.supervision.state.session_state import ProvenanceTracker, RequestReader, SessionState

logger = logging.getLogger("claw")

#: Raise it when the same events would add up to another state, as after a change to the English rules. A change to
#: the state's fields needs none, since their names and types are compared too.
_VERSION = 1
_FEWEST_EVENTS_BETWEEN = 100
#: A checkpoint grows with its session, so they are spaced out to cost the same for each event.
_MOST_SHARE_BETWEEN = 1 / 50
#: In bytes of memory. A store might time out on a larger one, and the last that was written stays in use.
_LARGEST_STATE = 100_000_000


@dataclass(frozen=True, slots=True)
class Checkpoint:
    state: SessionState
    #: How many events it adds up.
    count: int
    #: That of the last of them. If the store has another, the session has ended and begun again.
    stamp: str


def is_due(state: SessionState, count: int, count_at_last: int) -> bool:
    spacing = max(_FEWEST_EVENTS_BETWEEN, count * _MOST_SHARE_BETWEEN)
    return count - count_at_last >= spacing and state.size <= _LARGEST_STATE


def to_stored(checkpoint: Checkpoint) -> dict[str, Any]:
    state = checkpoint.state
    state.rules.catch_up(state.dialogue.messages)
    codec = _codec(type(state.provenance), type(state.rules))
    return {"version": _VERSION, "shape": digest(codec.shape), "checkpoint": codec.dump(checkpoint)}


def from_stored(stored: Any, like: SessionState) -> Checkpoint | None:
    """None if it is damaged, or another version of claw wrote it. `like` is any state of this claw's."""
    codec = _codec(type(like.provenance), type(like.rules))
    try:
        if (stored["version"], stored["shape"]) != (_VERSION, digest(codec.shape)):
            return None
        with gc_paused():
            checkpoint: Checkpoint = codec.load(stored["checkpoint"])
    except (KeyError, TypeError, ValueError, AttributeError):
        logger.warning("A session's checkpoint is damaged, so claw reads all the session's events instead.")
        return None
    return checkpoint


@cache
def _codec(tracker: type, rules: type) -> Codec:
    return codec_for(Checkpoint, {ProvenanceTracker: tracker, RequestReader: rules})
