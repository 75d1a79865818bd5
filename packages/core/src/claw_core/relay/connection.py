"""Opening one WebSocket to a relay, as far as its welcome."""

import asyncio
import json
import logging
from dataclasses import dataclass

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from claw_core.providers.http import is_loopback
from claw_core.relay.message import RELAY, Message, RelayError, read_message

_EXTENSIONS = ("ack", "mailbox", "presence", "history", "skills")
_MAX_FRAME_BYTES = 16 * 1024 * 1024
_OPEN_SECONDS = 10
_BAD_TOKEN = 4001

# At DEBUG, websockets logs each header, and so the token.
_quiet = logging.getLogger("claw.websocket")
_quiet.setLevel(logging.INFO)


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # The token is for this address alone.


@dataclass(frozen=True, slots=True)
class Welcome:
    agent_id: str
    extensions: frozenset[str]
    message_bytes: int


async def open_connection(url: httpx.URL, token: str) -> tuple[ClientConnection, Welcome]:
    socket = None
    try:
        async with asyncio.timeout(_OPEN_SECONDS):
            socket = await _Connect(
                str(url),
                additional_headers={
                    "Authorization": f"Bearer {token}",
                    "ARC-Extensions": ", ".join(_EXTENSIONS),
                },
                proxy=None if is_loopback(url) else True,
                compression=None,
                max_size=_MAX_FRAME_BYTES,
                close_timeout=2,
                logger=_quiet,
            )
            return socket, _welcome(url, read_frame(await socket.recv()))
    except BaseException as error:
        if socket:
            socket.transport.abort()
        if isinstance(error, OSError | WebSocketException):
            raise failure(url, error) from None
        raise


def failure(url: httpx.URL, error: Exception) -> RelayError:
    refused = isinstance(error, InvalidStatus) and error.response.status_code == 401
    if refused or (isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == _BAD_TOKEN):
        return RelayError(
            f"{url} refused the token. Check ARC_TOKEN, or run `claw relay register`.", "bad_token"
        )
    cause = str(error) or type(error).__name__
    return RelayError(f"There is no connection to {url}: {cause}. Is the relay running?", "unreachable")


def read_frame(frame: str | bytes) -> Message | None:
    try:
        return read_message(_parse(frame), len(frame))
    except (ValueError, RecursionError):
        return None


def _parse(frame: str | bytes) -> object:
    try:
        return json.loads(frame)
    except ValueError:
        # Python refuses very long integers. Unread, the message would hold its place in the mailbox for good.
        return json.loads(frame, parse_int=_integer_or_digits)


def _integer_or_digits(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:
        return digits


def _welcome(url: httpx.URL, first: Message | None) -> Welcome:
    if not (first and first.sender == RELAY and first.type == "welcome" and first.to):
        raise RelayError(f"{url} is no ARC relay: it sent no welcome.", "unreachable")
    details = first.payload if isinstance(first.payload, dict) else {}
    offered, limits = details.get("extensions"), details.get("limits")
    size = limits.get("message_bytes") if isinstance(limits, dict) else None
    return Welcome(
        first.to[0],
        frozenset(name for name in _EXTENSIONS if isinstance(offered, list) and name in offered),
        size if isinstance(size, int) else _MAX_FRAME_BYTES,
    )
