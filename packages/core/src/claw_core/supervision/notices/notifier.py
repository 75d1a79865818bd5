"""Gathering the approvals that are announced into notices, and handing those to each target."""

import asyncio
import inspect
import logging
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent import futures
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from claw_core.errors import ClawError, StoreError
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import running_loop
from claw_core.store import KEPT_FOR, Store, StoreRequest
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.notices.background import background
from claw_core.supervision.notices.notice import ApprovalNotice, BaseNotice, approval_notice, event_of
from claw_core.supervision.notices.trigger_notice import TriggerNotice
from claw_core.threads import waiting_loop

logger = logging.getLogger("claw")

#: A `Webhook`, a `SlackWebhook`, or a function that takes a notice and may be async.
NoticeTarget = Callable[[ApprovalNotice | TriggerNotice], object]

#: A notice goes out when no like call has joined it for this long, or when it has waited for the longest time.
QUIET_SECONDS = 0.5
LONGEST_GATHERING = 5.0

_ANNOUNCED = "announced"
_THREADS_PER_TARGET = 16
_LOOP_CHECK_SECONDS = 0.2
_CONSOLE_URL = re.compile(r"(?i)https?://[^/\s?#@<>|]+(/[^\s?#<>|]*)?")


@dataclass(slots=True)
class _Gathering:
    """The like approvals that will share a notice."""

    began: float = field(default_factory=time.monotonic)
    last_joined: float = field(default_factory=time.monotonic)
    approvals: list[Approval] = field(default_factory=list)

    @property
    def seconds_left(self) -> float:
        return min(self.last_joined + QUIET_SECONDS, self.began + LONGEST_GATHERING) - time.monotonic()


class Notifier:
    """Sends notices from threads of its own, so that a target can neither delay a call nor change its fate."""

    def __init__(
        self,
        store: Store,
        targets: NoticeTarget | Iterable[NoticeTarget] | None,
        console_url: str | None = None,
    ) -> None:
        self._store = store
        self._targets = _checked_targets(targets)
        self.console_url = _checked_console_url(console_url)
        self._gatherings: dict[object, _Gathering] = {}
        self._loop = running_loop()

    def announce(self, approval: Approval) -> None:
        """Say that a call waits, or has been answered. It returns at once, and never raises."""
        if not self._targets:
            return
        self._note_loop()
        # A forked child must not join what only its parent will send.
        key = (
            os.getpid(),
            approval.session_key,
            approval.user_id,
            approval.group or approval.id,
            approval.state,
        )
        try:
            with background.lock:
                if key not in self._gatherings:
                    background.submit(self, partial(self._gather, key), most_threads=1)
                    self._gatherings[key] = _Gathering()
                self._gatherings[key].approvals.append(approval)
                self._gatherings[key].last_joined = time.monotonic()
        except RuntimeError as error:
            logger.error("No notice was sent for the approval %s: %s.", approval.id, error)

    def send(self, notice: BaseNotice) -> None:
        """Hand a notice of any kind to each target. It returns at once, and never raises."""
        self._note_loop()
        for position, target in enumerate(self._targets):
            deliver = partial(self._deliver, target, notice)
            try:
                background.submit((self, position), deliver, most_threads=_THREADS_PER_TARGET)
            except RuntimeError as error:
                logger.error("The notice %s was not delivered: %s.", notice.id, error)

    def _gather(self, key: object) -> None:
        with background.lock:
            gathering = self._gatherings[key]
        is_flushed = False
        while gathering.seconds_left > 0 and not is_flushed:
            is_flushed = background.sleep(gathering.seconds_left)
        with background.lock:
            del self._gatherings[key]
        if approvals := self._not_yet_announced(gathering.approvals):
            self.send(approval_notice(approvals, self.console_url))

    def _not_yet_announced(self, approvals: list[Approval]) -> list[Approval]:
        """A run that is replayed or resumed, on any worker, comes by the same approvals again."""
        events = {event_of(approval): approval for approval in approvals}
        claims = [StoreRequest("add", (_ANNOUNCED, event, True, KEPT_FOR)) for event in events]
        try:
            are_new = self._store.batch(claims)
        except StoreError as error:  # A second notice does less harm than none.
            logger.warning("A notice may be sent twice. %s", error)
            return list(events.values())
        return [approval for approval, is_new in zip(events.values(), are_new, strict=True) if is_new]

    def _note_loop(self) -> None:
        """An answer often comes on a plain thread, so the application's loop is remembered from earlier."""
        if not (self._loop and self._loop.is_running()):
            self._loop = running_loop() or waiting_loop.get()

    def _deliver(self, target: Callable[[Any], object], notice: BaseNotice) -> None:
        try:
            result, loop = target(notice), self._loop
            if inspect.isawaitable(result) and loop and loop.is_running():
                if _ran_on(loop, result):
                    return
                result = target(notice)  # A script's loop has ended, and taken the first call with it.
            if inspect.isawaitable(result):
                asyncio.run(_awaited(result))
        except Exception:
            logger.error("A target failed on the notice %s.\n%s", notice.id, redacted_traceback())


async def _awaited(awaitable: Awaitable[object]) -> None:
    await awaitable


def _ran_on(loop: asyncio.AbstractEventLoop, awaitable: Awaitable[object]) -> bool:
    """False if it was cancelled, or the loop stopped first."""
    future = asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop)
    while loop.is_running() and not future.done():
        futures.wait([future], _LOOP_CHECK_SECONDS)
    if future.cancel():
        return False
    future.result()
    return True


def _checked_targets(targets: NoticeTarget | Iterable[NoticeTarget] | None) -> list[NoticeTarget]:
    if targets is None:
        return []
    listed: list[Any] = (
        list(targets) if isinstance(targets, Iterable) and not isinstance(targets, str) else [targets]
    )
    for target in listed:
        if not callable(target):
            raise ClawError(
                "notify takes a function, a Webhook(url, secret), a SlackWebhook(url) or a list of them, "
                f"not a {type(target).__name__}."
            )
    return listed


def _checked_console_url(url: str | None) -> str | None:
    text = str(url or "").strip()
    if text and not _CONSOLE_URL.fullmatch(text):
        raise ClawError(
            "console_url must be the console's address, such as https://example.com/claw. "
            "It goes into every notice, so leave out any password, token or query."
        )
    return text.rstrip("/") or None
