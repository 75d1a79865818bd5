"""Listings kept on disk, one file for each vendor, address, key and toolkit."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from claw_core.config.files import write_private
from claw_core.config.places import cache_folder
from claw_core.gc_pause import gc_paused
from claw_core.providers.base import Listing, Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.serialization import digest
from claw_core.tool import ToolDefinition

FORMAT_VERSION = 1
_FIELDS = [field.name for field in fields(ToolDefinition)]

#: "new" asks the vendor whatever is cached; "any" takes only what is cached, however old.
Freshness = Literal["fresh", "new", "any"]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

logger = logging.getLogger("claw")


def _folder() -> Path:
    return cache_folder() / "catalog"


def cached_listing(
    provider: Provider, toolkit: str | None, freshness: Freshness
) -> Operation[Listing | None]:
    """A fresh copy, else the vendor's listing, else, while the vendor is down, a stale copy."""
    if not provider.caches_listings:
        return Listing() if freshness == "any" else (yield from provider.list_tools(toolkit))
    # Only a provider that downloads keeps the schemas of results.
    identity = [provider.api.identity, "downloads"] if provider.downloads else provider.api.identity
    path = _folder() / f"{provider.vendor.lower()}-{digest(identity, toolkit)}.json"
    age, copy = (0.0, None) if freshness == "new" else _read(path)
    if freshness == "any":
        return copy or Listing()
    if copy is not None and 0 <= age < provider.cache_seconds:
        return copy
    try:
        listing = yield from provider.list_tools(toolkit)
    except VendorError as error:
        if copy is None or not error.problem.transient:
            raise
        logger.warning("%s Using its tool list of %.0f minutes ago.", error, age / 60)
        return copy
    if listing is not None:
        _write(path, toolkit, listing)
    return listing


@gc_paused()
def _read(path: Path) -> tuple[float, Listing | None]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] == FORMAT_VERSION:
            listing = Listing([ToolDefinition(**tool) for tool in saved["tools"]], saved["broken"])
            return time.time() - saved["fetched"], listing
    except (OSError, ValueError, KeyError, TypeError):
        pass  # A missing or damaged copy is fetched again.
    return 0.0, None


def _pieces(toolkit: str | None, listing: Listing) -> Iterator[str]:
    """One JSON object, a tool at a time: as a whole it would be megabytes more to hold."""
    head = {"version": FORMAT_VERSION, "toolkit": toolkit, "fetched": time.time(), "broken": listing.broken}
    yield _encode(head).removesuffix("}") + ',"tools":['
    for position, tool in enumerate(listing.tools):
        separator = "," if position else ""
        yield separator + _encode({name: getattr(tool, name) for name in _FIELDS})
    yield "]}"


def _write(path: Path, toolkit: str | None, listing: Listing) -> None:
    try:
        write_private(path, _pieces(toolkit, listing))
    except OSError as error:
        logger.warning(
            "The tool list cannot be cached (%s). Set CLAW_HOME to a folder that claw can write.", error
        )


def cached_lists() -> list[dict[str, Any]]:
    lists = []
    for path in _folder().glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved, vendor = json.loads(path.read_bytes()), path.name.partition("-")[0]
            lists.append(
                {
                    "vendor": vendor,
                    "toolkit": saved["toolkit"],
                    "tools": len(saved["tools"]),
                    "fetched": saved["fetched"],
                }
            )
    return sorted(lists, key=lambda saved: (saved["vendor"], saved["toolkit"] or ""))


def clear_cache() -> int:
    paths = list(_folder().glob("*.json"))
    for path in paths:
        path.unlink(missing_ok=True)
    return len(paths)
