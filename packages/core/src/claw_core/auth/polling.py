"""How often a vendor is asked about pending consent links. Calls share its rate limit with these polls."""

import threading
from collections import Counter
from typing import Self

_SHORTEST_INTERVAL = 1.0
_LONGEST_INTERVAL = 5.0
#: The interval grows by a second for each five that the person has taken.
_GROWTH = 0.2
#: For all of a process's waits at one project. It is a tenth of what Composio's smallest plan allows.
_POLLS_A_MINUTE = 200

_watched_links: Counter[str] = Counter()
_lock = threading.Lock()


class PollPace:
    """One wait's share of the polls, for as long as its `with` block lasts."""

    def __init__(self, project: str, links: int) -> None:
        self._project = project
        self._links = Counter({project: links})

    def __enter__(self) -> Self:
        with _lock:
            _watched_links.update(self._links)
        return self

    def __exit__(self, *exc_info: object) -> None:
        with _lock:
            _watched_links.subtract(self._links)

    def interval(self, waited: float) -> float:
        """The seconds from the start of one round of polls to the next."""
        backoff = min(_SHORTEST_INTERVAL + waited * _GROWTH, _LONGEST_INTERVAL)
        return max(backoff, _watched_links[self._project] * 60 / _POLLS_A_MINUTE)
