"""Where supervision reports the outcome of each call."""

from typing import Any


class OutcomeObserver:
    def note(self, call: Any, outcome: Any, tier: Any, *, ran: bool) -> None:
        """Called for each call that has ended or was held. It does nothing by default."""


current = OutcomeObserver()
