"""Listings kept on disk, one file for each vendor, address, key and toolkit."""

import json
import logging
import os
import tempfile
import time
from dataclasses import fields
from pathlib import Path

from claw_core.config import cache_folder
from claw_core.providers.base import Listing, Provider
from claw_core.providers.problem import VendorError
from claw_core.steps import Flow
from claw_core.tool import ToolDefinition, digest

FORMAT_VERSION = 1
_FIELDS = [field.name for field in fields(ToolDefinition)]

logger = logging.getLogger("claw")


def cached_listing(provider: Provider, toolkit: str | None) -> Flow[Listing | None]:
    """A fresh copy, else the vendor's listing, else, while the vendor is down, a stale copy."""
    path = (
        cache_folder()
        / "catalog"
        / f"{provider.vendor.lower()}-{digest(provider.api.identity, toolkit)}.json"
    )
    age, copy = _read(path)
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
        _write(path, listing)
    return listing


def _read(path: Path) -> tuple[float, Listing | None]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] == FORMAT_VERSION:
            listing = Listing([ToolDefinition(**tool) for tool in saved["tools"]], saved["broken"])
            return time.time() - saved["fetched"], listing
    except (OSError, ValueError, KeyError, TypeError):
        pass  # A missing or damaged copy is fetched again.
    return 0.0, None


def _write(path: Path, listing: Listing) -> None:
    tools = [{name: getattr(tool, name) for name in _FIELDS} for tool in listing.tools]
    text = json.dumps(
        {"version": FORMAT_VERSION, "fetched": time.time(), "tools": tools, "broken": listing.broken}
    )
    try:
        for folder in (path.parents[2], path.parent):  # The first is CLAW_HOME, where that is set.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        logger.warning(
            "The tool list cannot be cached (%s). Set CLAW_HOME to a folder that claw can write.", error
        )
