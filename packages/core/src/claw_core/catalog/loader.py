"""Loading a toolbox's catalog on first use, and again on request."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from claw_core import recording
from claw_core.catalog.catalog import Catalog, Changes, load
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Once, Operation
from claw_core.tool import ToolSpec


class CatalogLoader:
    def __init__(
        self, providers: Sequence[Provider], rules: Filter, show: Callable[[Entry], ToolSpec]
    ) -> None:
        self._sources = providers, rules, show
        self._loadings: WeakKeyDictionary[recording.Tape, Once] = WeakKeyDictionary()

    @property
    def _loading(self) -> Once:
        """Each cassette has its own, so that it holds its tools whatever ran before it."""
        return self._loadings.get(recording.current) or self._loadings.setdefault(
            recording.current, Once(lambda: load(*self._sources))
        )

    def catalog(self) -> Operation[Catalog]:
        catalog: Catalog = self._loading.result or (yield self._loading)
        return catalog

    def reload(self) -> Operation[Changes]:
        before: Catalog | None = self._loading.result
        # Then the copy on disk is what was known, however old.
        if before is None and recording.current.uses_cache:
            with suppress(ClawError):
                before = yield from load(*self._sources, freshness="any")
        try:
            self._loading.result = after = yield from load(*self._sources, freshness="new")
        except VendorError:
            raise
        except ClawError:
            self._loading.result = None  # The filter no longer holds, so no call may go by the old list.
            raise
        return after.changes_since(before)
