"""Loading a toolbox's catalog on first use, and again on request."""

import warnings
from collections.abc import Callable, Sequence

from claw_core.catalog.cache import Freshness
from claw_core.catalog.catalog import Catalog, Changes
from claw_core.catalog.checks import check_patterns
from claw_core.catalog.entry import Entry
from claw_core.catalog.fetching import Fetcher
from claw_core.catalog.filter import Filter
from claw_core.errors import ClawError, ClawWarning
from claw_core.providers.base import Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Once, Operation
from claw_core.tool import ToolSpec


class CatalogLoader:
    def __init__(
        self, providers: Sequence[Provider], rules: Filter, show: Callable[[Entry], ToolSpec]
    ) -> None:
        self.providers = providers
        self.rules = rules
        self.show = show
        self._loading = Once(lambda: self.load("fresh"))

    def catalog(self) -> Operation[Catalog]:
        """The catalog, which is loaded on first use and then kept."""
        catalog: Catalog = self._loading.result or (yield self._loading)
        return catalog

    def reload(self) -> Operation[Changes]:
        """Ask the providers again, and say what has changed."""
        before: Catalog | None = self._loading.result or (yield from self.load_cached())
        try:
            self._loading.result = after = yield from self.load("new")
        except VendorError:
            raise
        except ClawError:
            self._loading.result = None  # The filter no longer holds, so no call may go by the old list.
            raise
        return after.changes_since(before)

    def load(self, freshness: Freshness) -> Operation[Catalog]:
        """Fetch the allowed tools, and warn of those that are broken and of patterns that match nothing."""
        fetcher = Fetcher(self.providers, freshness)
        yield from fetcher.fetch_allowed(self.rules)
        entries, reports = yield from check_patterns(fetcher, self.providers, self.rules)
        catalog = Catalog(self.providers, entries, self.rules, self.show)
        if broken := [*dict.fromkeys(fetcher.broken), *catalog.broken]:
            reports.append(f"These tools were left out: {'; '.join(broken)}.")
        for report in reports:
            warnings.warn(report, ClawWarning, stacklevel=1)
        return catalog

    def load_cached(self) -> Operation[Catalog | None]:
        """The copy on disk, however old. It serves only to be compared with a new one."""
        fetcher = Fetcher(self.providers, "any")
        try:
            yield from fetcher.fetch_allowed(self.rules)
            return Catalog(self.providers, fetcher.entries, self.rules, self.show)
        except ClawError:
            return None
