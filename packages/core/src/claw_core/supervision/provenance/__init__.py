"""Where a call's destinations and objects come from: the user's words, a trustworthy field, or untrusted text."""

from claw_core.supervision.provenance.calls import observations_of_call
from claw_core.supervision.provenance.destinations import destinations_of, texts_of
from claw_core.supervision.provenance.observations import observations_of
from claw_core.supervision.provenance.tracker import Provenance

__all__ = ["Provenance", "destinations_of", "observations_of", "observations_of_call", "texts_of"]
