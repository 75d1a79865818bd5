"""Listing the tools again when a vendor no longer has the version of one that was listed."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from claw_core.catalog.catalog import Catalog
from claw_core.catalog.loader import CatalogLoader
from claw_core.providers.problem import Problem, VendorError
from claw_core.sans_io import Once, Operation

T = TypeVar("T")

#: A vendor that lists a version and then refuses it must not be asked for its catalog at every call.
_RELIST_SECONDS = 60.0

logger = logging.getLogger("claw")


class VersionWithdrawn(VendorError):
    """The vendor does not know a tool at its listed version, and so has done nothing."""

    def __init__(self, problem: Problem, name: str) -> None:
        super().__init__(problem)
        self.name = name


class Relister:
    """Gives an operation a second try on a new catalog. Operations that fail together share one listing."""

    def __init__(self, loader: CatalogLoader) -> None:
        self._loader = loader
        self._lock = threading.Lock()
        self._listings: dict[tuple[str, str | None], tuple[float, Once]] = {}

    def run(self, operation: Callable[[Catalog], Operation[T]], catalog: Catalog) -> Operation[T]:
        """Raises `VersionWithdrawn` if the vendor lists no other version, or has withdrawn that too."""
        try:
            return (yield from operation(catalog))
        except VersionWithdrawn as withdrawn:
            version = _version_in(catalog, withdrawn.name)
            # A call of another tool may have had the tools listed meanwhile.
            if _version_in((yield from self._loader.catalog()), withdrawn.name) == version:
                yield self._listing_after(withdrawn.name, version)
            catalog = yield from self._loader.catalog()
            if _version_in(catalog, withdrawn.name) in (None, version):
                raise
        return (yield from operation(catalog))

    def _listing_after(self, name: str, version: str | None) -> Once:
        now = time.monotonic()
        with self._lock:
            self._listings = {
                key: made for key, made in self._listings.items() if now - made[0] < _RELIST_SECONDS
            }
            return self._listings.setdefault((name, version), (now, Once(self._reload)))[1]

    def _reload(self) -> Operation[bool]:
        try:
            yield from self._loader.reload()
        except VendorError as error:
            logger.warning(
                "A tool's version was withdrawn, and the tools could not be listed again. %s", error
            )
        return True  # `Once` keeps any result but None.


def _version_in(catalog: Catalog, name: str) -> str | None:
    found = catalog.resolve(name)
    return found[0].definition.version if isinstance(found, tuple) else None
