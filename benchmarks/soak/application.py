"""The application that runs in each worker. It serves a lane's requests, one at a time."""

import asyncio
import faulthandler
import gc
import importlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from multiprocessing.connection import Connection
from unittest.mock import patch

from claw_core import Arcade, Composio, Limit, Supervisor, Toolbox, TriggerEvent
from claw_core.testing import PromptMessage

from . import script
from .breaks import BREAKS
from .drivers import FRAMEWORKS, Setup, Stop
from .messages import Acknowledgement, Attempt, Checkpoint, Failure, Prompt, Request
from .worker import HASTY_SECONDS, LEASE_SECONDS, LOCK_SECONDS, PATIENCE, Deployment

DRIVERS = {name: importlib.import_module(f"{__package__}.drivers.{name}").Driver for name in FRAMEWORKS}


def serve(pipe: Connection, deployment: Deployment) -> None:
    os.environ["CLAW_HOME"] = str(deployment.home)
    with deployment.log.open("ab") as file:
        os.dup2(file.fileno(), 2)
    logging.basicConfig(level=logging.INFO, force=True)
    logging.getLogger("claw").setLevel(logging.DEBUG)
    _scale_down()
    if deployment.options.broken:
        BREAKS[deployment.options.broken].apply()
    application = Application(pipe, deployment)
    with asyncio.Runner() as loop:
        while True:
            request = pipe.recv()
            try:
                with _explaining_a_hang(loop.get_loop(), request):
                    reply = loop.run(getattr(application, request.action)(request, **request.arguments))
            except Exception as error:
                logging.exception("%s failed", request.thread.id)
                reply = Failure(f"{type(error).__name__}: {error}")
            application.tell(reply)


@contextmanager
def _explaining_a_hang(loop: asyncio.AbstractEventLoop, request: Request) -> Iterator[None]:
    """Log where each thread and task stands, shortly before the lane gives up. A hang is seldom seen twice."""

    def log_tasks() -> None:
        logging.error("%s hangs. It started from: %r", request.thread.id, request.thread.saved)
        for task in asyncio.all_tasks():
            task.print_stack(file=sys.stderr)

    timer = loop.call_later(PATIENCE - 10, log_tasks)
    faulthandler.dump_traceback_later(PATIENCE - 10)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        timer.cancel()


def _scale_down() -> None:
    """Shorten claw's waits, and let its cache of sessions fill before the half of the run whose memory is judged."""
    for name, value in {
        "supervision.state.journal._CACHE_BYTES": 400_000,
        "supervision.gate.idempotency._WAIT_FOR_FIRST": 0.3,
        "toolbox.triggers.queue.LEASE_SECONDS": LEASE_SECONDS,
        "toolbox.triggers.queue.RETRY_WAITS": (0.1, 1.0, 5.0, 10.0),
        "adapter.event_run._LEASE_SECONDS": LEASE_SECONDS,
        "store.sqlite._LOCK_WAIT": LOCK_SECONDS,
    }.items():
        patch(f"claw_core.{name}", value).start()


class Application:
    def __init__(self, pipe: Connection, deployment: Deployment) -> None:
        self._pipe, self._deployment, self._sending = pipe, deployment, threading.Lock()
        limit = Limit("Gmail.SendEmail", calls=deployment.options.width, users=[f"{script.LIMITED}*"])
        self._supervisor = Supervisor(
            store=deployment.store, intent_model=script.intent_model, limits=[limit]
        )
        self._toolboxes, self._drivers = {}, {}

    def tell(self, message: object) -> None:
        with self._sending:
            self._pipe.send(message)

    async def say(self, request: Request, text: str) -> Stop:
        return await self._driver(request).say(self._thread(request), text)

    async def resume(self, request: Request, answers: dict) -> Stop:
        return await self._driver(request).resume(self._thread(request), answers)

    async def edit(self, request: Request, old: str, new: str) -> Stop:
        return Stop(await self._driver(request).edit(request.thread, old, new))

    async def revoke_grants(self, request: Request) -> Stop:
        for grant in self._supervisor.grants(request.thread.user):
            self._supervisor.revoke_grant(grant.id)
        return Stop(request.thread.saved)

    async def webhook(self, request: Request, headers: dict, body: bytes) -> Stop:
        event = await self._toolbox(request).triggers.areceive(headers, body)
        self.tell(Acknowledgement())
        if event:
            await self._handle(request, event)
        return Stop(None)

    async def handle_due_events(self, request: Request) -> Stop:
        while event := await self._toolbox(request).triggers.anext_due():
            await self._handle(request, event)
        return Stop(None)

    async def count_unfinished_events(self, request: Request) -> int:
        return len(await self._toolbox(request).triggers.aunfinished())

    async def count_blocks(self, request: Request) -> int:
        gc.collect()
        return sys.getallocatedblocks()

    async def _handle(self, request: Request, event: TriggerEvent) -> None:
        self.tell(Attempt(event.data["subject"]))
        await self._driver(request).on_event(script.request(script.COLLEAGUES[0]), event)

    def _play_model(self, prompt: list[PromptMessage]) -> object:
        for driver in self._drivers.values():
            driver.model.prompts.clear()  # A scripted model keeps them all, which would pass for a leak.
        results = takewhile(lambda message: message.role == "tool", reversed(prompt))
        self.tell(Prompt([result.text[:300] for result in results]))
        reply = self._pipe.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _thread(self, request: Request):
        return replace(
            request.thread,
            user=None if request.without == "user" else request.thread.user,
            checkpoint=(lambda saved: self.tell(Checkpoint(saved))) if request.wants_checkpoints else None,
        )

    def _toolbox(self, request: Request) -> Toolbox:
        supervisor = None if request.without == "supervisor" else self._supervisor
        timeout = HASTY_SECONDS if request.is_hasty else PATIENCE
        if (supervisor, timeout) not in self._toolboxes:
            vendor = self._deployment.vendor
            options = {"api_key": vendor.key, "base_url": vendor.url, "timeout": timeout, "cache_seconds": 0}
            providers = Arcade(**options), Composio(**options, webhook_secret=vendor.webhook_secret)
            self._toolboxes[supervisor, timeout] = Toolbox(
                *providers, allow=script.TOOLS, supervisor=supervisor
            )
        return self._toolboxes[supervisor, timeout]

    def _driver(self, request: Request):
        toolbox, is_guarded = self._toolbox(request), request.without != "guard"
        key = request.framework, id(toolbox), is_guarded
        if key not in self._drivers:
            supervisor = None if request.without == "supervisor" else self._supervisor
            setup = Setup(toolbox, self._play_model, supervisor, is_guarded, console=self._supervisor)
            self._drivers[key] = DRIVERS[request.framework](setup)
        return self._drivers[key]
