"""The search index over a set of tools."""

from collections.abc import Collection, Sequence

from claw_core.catalog.search.ranking import Ranker
from claw_core.tool import ToolSpec

_MAX_QUERY_CHARACTERS = 1000


class Index:
    """Built on the first search. Safe to share between threads and to use after a fork."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        # Ties go by position, so the order in which a vendor lists its tools must not show.
        self._specs = sorted(specs, key=lambda spec: (spec.name, spec.provider_name))
        self._ranker: Ranker | None = None

    def search(
        self, query: str, limit: int = 10, toolkit: str | None = None, connected: Collection[str] = ()
    ) -> list[ToolSpec]:
        """The tools that best fit a request, best first; none if no word of it matches.

        Only the first 1,000 characters of `query` are read. `toolkit` restricts the search to one
        toolkit, whose other tools then follow the matches. `connected` holds the squashed names of the
        toolkits to prefer.
        """
        if limit <= 0:
            return []
        # No lock, which a fork could copy while it is held: threads that race each build an equal ranker.
        if self._ranker is None:
            self._ranker = Ranker(self._specs)
        ranked = self._ranker.rank(query[:_MAX_QUERY_CHARACTERS], limit, toolkit or None, connected)
        return [self._specs[tool] for tool in ranked]
