"""Answering the calls that are paused for consent. Neither vendor says when a link has been used, so a thread asks."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import cast

from claw_core import sans_io
from claw_core.auth.consent import Consents
from claw_core.errors import ClawError
from claw_core.outcome import ConsentLink
from claw_core.providers.base import ConsentState
from claw_core.sans_io import Operation
from claw_core.serialization import digest
from claw_core.supervision.gate.approvals import Approvals
from claw_core.supervision.verdict import Decision

logger = logging.getLogger("claw")

#: A little longer than a link lives.
_WATCH_SECONDS = 660.0
_MOST_WATCHES = 200
_ANSWERS = {"granted": Decision(True), "ended": Decision.reject("they declined, or the link expired.")}

#: The approvals that wait for each set of links, which one thread watches for all of them.
_watches: dict[str, list[str]] = {}
_lock = threading.Lock()


def answer_waits(approvals: Approvals, approval_ids: Sequence[str], state: ConsentState) -> None:
    """Answer those that still wait. The notice of that answer tells the application which run to resume."""
    for approval_id in approval_ids:
        if state in _ANSWERS and _is_pending(approvals, approval_id):
            approvals.answer(approval_id, _ANSWERS[state])


def watch_links(
    approvals: Approvals, consents: Consents, links: Sequence[ConsentLink], approval_id: str
) -> None:
    key = digest(id(approvals), list(links))
    with _lock:
        if key in _watches:
            _watches[key].append(approval_id)
        elif len(_watches) < _MOST_WATCHES:
            _watches[key] = waiting = [approval_id]
            arguments = approvals, consents, links, key, waiting
            threading.Thread(target=_watch, args=arguments, name="claw-consent", daemon=True).start()
        else:
            logger.warning(
                "Too many runs wait for consent, so %s waits for auth.notice_consent.", approval_id
            )


def stop_watches() -> None:
    """No watch sends another request."""
    with _lock:
        for waiting in _watches.values():
            waiting.clear()
        _watches.clear()


def _watch(
    approvals: Approvals, consents: Consents, links: Sequence[ConsentLink], key: str, waiting: list[str]
) -> None:
    def is_needed() -> bool:
        return any(_is_pending(approvals, approval_id) for approval_id in list(waiting))

    try:
        try:
            state = sans_io.run(_while(is_needed, consents.wait(links, _WATCH_SECONDS)))
        finally:
            with _lock:
                if _watches.get(key) is waiting:
                    del _watches[key]
        answer_waits(approvals, waiting, state)
    except ClawError as error:
        logger.error("A run that waits for consent was not woken. Call auth.notice_consent. %s", error)


def _while(is_needed: Callable[[], bool], polling: Operation[ConsentState]) -> Operation[ConsentState]:
    with closing(polling):
        result = None
        while is_needed():
            try:
                wait = polling.send(result)
            except StopIteration as end:
                return cast(ConsentState, end.value)
            result = yield wait
    return "pending"


def _is_pending(approvals: Approvals, approval_id: str) -> bool:
    approval = approvals.get(approval_id)
    return approval is not None and approval.state == "pending"
