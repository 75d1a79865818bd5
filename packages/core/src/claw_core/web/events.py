"""The route that takes Composio's events, and the worker that runs the application's handler on them."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from typing import Any

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from claw_core import Toolbox, TriggerEvent, acting_as, sans_io
from claw_core.errors import ClawError, StoreError
from claw_core.providers.problem import VendorError
from claw_core.providers.signatures import BadSignature
from claw_core.redaction import redacted_traceback
from claw_core.threads import in_thread
from claw_core.web.guards import bounded_body

logger = logging.getLogger("claw")

#: It gets each event, and may be async.
EventHandler = Callable[[TriggerEvent], object]

POLL_SECONDS = 5.0
#: How many handlers one process runs at a time. Further events wait in the store.
MOST_AT_ONCE = 16
SHUTDOWN_SECONDS = 10.0


class EventWorker:
    """Runs the handler on the events that are due, whichever process stored them."""

    def __init__(self, toolbox: Toolbox | None, handler: EventHandler) -> None:
        if toolbox is None or not callable(handler):
            raise ClawError("on_event must be a function that takes an event, and it needs a toolbox.")
        toolbox.triggers._composio.triggers.require_secret()
        self._triggers = toolbox.triggers
        self._handler = handler
        self._poller: asyncio.Task[None] | None = None
        #: For each running handler, its event's id.
        self._handling: dict[asyncio.Task[None], str] = {}
        self._taking = asyncio.Lock()
        self._has_room = asyncio.Event()

    @property
    def route(self) -> Route:
        return Route("/events", self._receive, methods=["POST"], name="claw.events")

    async def _receive(self, request: Request) -> Response:
        """The event is in the store before the answer goes out, and its handler runs after that."""
        try:
            event_id = await sans_io.arun(self._triggers._keep(request.headers, await bounded_body(request)))
        except HTTPException as error:
            return _refusal(error.status_code, error.detail)
        except BadSignature as error:
            return _refusal(401, str(error))
        except (StoreError, VendorError) as error:
            logger.error("An event could not be taken. %s", error)
            return PlainTextResponse("The event was not stored. Send it again.", 503)
        except ClawError as error:
            return _refusal(400, str(error))
        # A server waits for a response's background task as it shuts down, also under a mounted app.
        return Response(background=BackgroundTask(self._see_through, event_id) if event_id else None)

    async def _see_through(self, event_id: str) -> None:
        await _on_its_own(self._start_due())
        if running := [handling for handling, its_id in self._handling.items() if its_id == event_id]:
            await asyncio.wait(running)

    def start(self) -> None:
        """Start looking for due events on this loop, unless that goes on already."""
        if self._poller is None or self._poller.done() or not self._poller.get_loop().is_running():
            self._taking, self._has_room = asyncio.Lock(), asyncio.Event()
            self._poller = _on_its_own(self._poll())

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        self.start()
        try:
            yield
        finally:
            assert self._poller
            self._poller.cancel()
            await asyncio.wait([self._poller])
            if self._handling:
                await asyncio.wait(self._handling, timeout=SHUTDOWN_SECONDS)
            for handling in self._handling:
                handling.cancel()
            await asyncio.gather(*self._handling, return_exceptions=True)

    async def _poll(self) -> None:
        while True:
            self._has_room.clear()
            await self._start_due()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._has_room.wait()

    async def _start_due(self) -> None:
        """An event is taken only when there is room for it, so that an idle worker can have it instead."""
        async with self._taking:
            try:
                while len(self._handling) < MOST_AT_ONCE and (event := await self._triggers.anext_due()):
                    handling = _on_its_own(self._handle(event))
                    self._handling[handling] = event.id
                    handling.add_done_callback(self._make_room)
            except Exception:
                logger.error("The due events could not be read.\n%s", redacted_traceback())

    def _make_room(self, handling: asyncio.Task[None]) -> None:
        del self._handling[handling]
        self._has_room.set()

    async def _handle(self, event: TriggerEvent) -> None:
        try:
            with acting_as(event.user_id):
                async with event:
                    # A sync handler cannot be stopped, so a cancellation waits for it, and keeps the lease.
                    result = await in_thread(self._handler, event)
                    if inspect.isawaitable(result):
                        await result
        except Exception:
            logger.error(
                "Attempt %d at the event %s failed.\n%s", event.attempt, event.id, redacted_traceback()
            )


class StartWorkerMiddleware:
    """Starts the worker with the first request, because a mounted app gets no lifespan events."""

    def __init__(self, app: ASGIApp, worker: EventWorker) -> None:
        self._app = app
        self._worker = worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._worker.start()
        await self._app(scope, receive, send)


def _on_its_own(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that inherits no user and no run from the request that happened to start it."""
    return asyncio.create_task(work, context=Context())


def _refusal(status: int, message: str) -> Response:
    logger.warning("A request to /events was refused. %s", message)
    return PlainTextResponse(message, status)
