"""Where a provider's calls go."""

from collections.abc import Callable

from claw_core.providers.problem import Fate, Problem


class Endpoint:
    vendor: str
    #: The address, fit to show.
    origin: str
    #: Names this address and its key in caches and the store, without revealing the key.
    identity: str
    retries: int
    #: Told how many items each page of a listing brings.
    on_page: Callable[[int], None] | None = None

    def unreadable(self) -> Problem:
        return Problem(f"{self.vendor} gave an answer that cannot be read.", Fate.UNKNOWN, transient=True)
