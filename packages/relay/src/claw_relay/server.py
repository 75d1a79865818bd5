"""Runs the app until the process is told to stop."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError

from claw_relay.app import create_app
from claw_relay.errors import RelayError
from claw_relay.settings import Settings
from claw_relay.store import open_store

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    if sys.platform != "win32":
        with suppress(ImportError):
            import uvloop

            factory = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=factory) as runner:
        return runner.run(main)


async def serve(location: str | None, port: int, settings: Settings, on_ready: Callable[[str], None]) -> None:
    allow_open_files(settings.connections + 1024)
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows has only Ctrl-C.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    async with aclosing(await open_store(location, settings)) as store:
        # No access log, since a URL may hold a token.
        runner = web.AppRunner(
            create_app(store, settings), access_log=None, shutdown_timeout=3, keepalive_timeout=30
        )
        await runner.setup()
        try:
            on_ready(await _listen(runner, settings.host, port))
            await stop.wait()
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> str:
    """The WebSocket's URL."""
    try:
        await web.TCPSite(runner, host, port, backlog=1024).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else error
        raise RelayError(
            f"Cannot listen on {host}:{port} ({reason}). Choose another --host or --port."
        ) from None
    host, port = runner.addresses[0][:2]
    return f"ws://[{host}]:{port}/arc" if ":" in host else f"ws://{host}:{port}/arc"


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp's report of a malformed request quotes the request, with any token in it."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError | ConnectionError)


def allow_open_files(wanted: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
