"""A call and the reasons to ask about it, in a person's terms."""

from claw_core.supervision.summary.quoting import listed, quoted, shown_value
from claw_core.supervision.summary.reasons import origins_of, reworded
from claw_core.supervision.summary.seen import Seen, forget_seen, note_result
from claw_core.supervision.summary.sentence import destinations_in, named, summary_of

__all__ = [
    "Seen",
    "destinations_in",
    "forget_seen",
    "listed",
    "named",
    "note_result",
    "origins_of",
    "quoted",
    "reworded",
    "shown_value",
    "summary_of",
]
