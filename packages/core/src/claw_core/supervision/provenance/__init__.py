"""Where a call's purpose and destinations come from: the user's words, a trustworthy field, or untrusted text."""

from claw_core.supervision.provenance.destinations import destinations_of, texts_of
from claw_core.supervision.provenance.kinds import known_nouns
from claw_core.supervision.provenance.observations import observations_of
from claw_core.supervision.provenance.requests import steps_of
from claw_core.supervision.provenance.tracker import Doubt, Provenance

__all__ = [
    "Doubt",
    "Provenance",
    "destinations_of",
    "known_nouns",
    "observations_of",
    "steps_of",
    "texts_of",
]
