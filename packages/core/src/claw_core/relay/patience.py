"""Waiting for a relay that is busy."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from claw_core.relay.message import RelayError

T = TypeVar("T")


async def patiently(request: Callable[[], Awaitable[T]], *codes: str) -> T:
    """Make the request again for as long as it fails on the rate limit, or with one of these codes."""
    while True:
        try:
            return await request()
        except RelayError as error:
            if error.code not in ("rate_limited", *codes):
                raise
            await asyncio.sleep(error.retry_after or 1)
