"""Posting a notice to a URL, with bounded retries."""

import logging
from collections.abc import Callable, Mapping
from contextvars import ContextVar

import httpx

from claw_core.errors import ClawError
from claw_core.providers.http import Connections, Exchange, HttpReply, NoReply, is_private_channel
from claw_core.supervision.notices.background import background

logger = logging.getLogger("claw")

TIMEOUT_SECONDS = 5.0
RETRY_WAITS = (0.5, 2.0, 8.0, 30.0)
_LONGEST_WAIT = 60.0
_WAIT_WHEN_FLUSHED = 1.0

_is_posting: ContextVar[bool] = ContextVar("claw_is_posting_notice", default=False)
# httpx logs each request's URL, and a webhook's URL is often its only secret.
logging.getLogger("httpx").addFilter(lambda record: not _is_posting.get())


class NoticeEndpoint:
    """A URL that takes notices. Errors and logs name only its host."""

    def __init__(self, url: str, owner: str) -> None:
        try:
            self._url = httpx.URL(url.strip() if isinstance(url, str) else "")
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if not is_private_channel(self._url):
            raise ClawError(
                f"The url of a {owner} must be a whole https:// address. Plain http:// is taken only for this "
                "machine, because notices say what your users do."
            )
        self.host = self._url.host
        self._connections = Connections(self._url)

    def post(self, notice_id: str, body: bytes, headers: Callable[[], Mapping[str, str]] = dict) -> None:
        """Send the JSON until it is taken, or log why it was not. Each try gets fresh `headers`."""
        for wait in (*RETRY_WAITS, None):
            reply = self._try(body, headers())
            if isinstance(reply, HttpReply) and httpx.codes.is_success(reply.status):
                return
            if wait is None or not _is_transient(reply):
                break
            background.sleep(max(wait, _retry_after(reply)), if_flushed=_WAIT_WHEN_FLUSHED)
        logger.error("The notice %s was not delivered to %s: %s.", notice_id, self.host, _cause(reply))

    def _try(self, body: bytes, headers: Mapping[str, str]) -> HttpReply | NoReply:
        headers = {"content-type": "application/json", "user-agent": "claw", **headers}
        request = httpx.Request("POST", self._url, headers=headers, content=body)
        token = _is_posting.set(True)
        try:
            return Exchange(self._connections, request, TIMEOUT_SECONDS).run()
        finally:
            _is_posting.reset(token)


def _is_transient(failure: HttpReply | NoReply) -> bool:
    if isinstance(failure, NoReply):
        return failure.transient
    return failure.status in (408, 429) or failure.status >= 500


def _retry_after(failure: HttpReply | NoReply) -> float:
    seconds = failure.headers.get("retry-after", "") if isinstance(failure, HttpReply) else ""
    return min(float(seconds), _LONGEST_WAIT) if seconds.isdecimal() else 0.0


def _cause(failure: HttpReply | NoReply) -> str:
    if isinstance(failure, NoReply):
        return failure.cause
    if httpx.codes.is_redirect(failure.status):
        return f"it answered {failure.status}, and claw follows no redirect. Give the final address"
    return f"it answered {failure.status}"
