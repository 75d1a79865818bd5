"""The sending side of one WebSocket."""

import asyncio
import struct
from contextlib import suppress

from aiohttp import web

from claw_relay import wire

_CLOSING_SECONDS = 3
# Only the relay's own messages start so, since `wire.stamp` overwrites any agent's `from`.
_FROM_RELAY = b'{"from":"relay",'


def text_frame(body: bytes) -> bytes:
    # By hand, since aiohttp makes one write for each message and socket: through its `send_frame`, fan-out in
    # benchmarks/relay.py falls to just below the bare relay's rate, from over twice that.
    size = len(body)
    if size < 126:
        return struct.pack("!BB", 0x81, size) + body
    if size < 65536:
        return struct.pack("!BBH", 0x81, 126, size) + body
    return struct.pack("!BBQ", 0x81, 127, size) + body


class Connection:
    def __init__(
        self,
        agent: str,
        socket: web.WebSocketResponse,
        transport: asyncio.Transport,
        extensions: set[str],
        unread_bytes: int,
    ) -> None:
        self.agent = agent
        self.socket = socket
        self.wants_acks = "ack" in extensions
        self.wants_mailbox = "mailbox" in extensions
        self.wants_voting = "voting" in extensions
        self.knows_topics = "topics" in extensions
        self.takes_turns = False
        self.opened = 0  # When it opened the mailbox, as a timestamp of the roster.
        self.subscriptions: dict[str, None] = {}
        self.closing: asyncio.Task[None] | None = None
        self._transport = transport
        self._unread_bytes = unread_bytes
        self._frames: list[bytes] = []
        self._soon = asyncio.get_running_loop().call_soon

    def understands(self, stored: bytes) -> bool:
        """The relay stores messages of its own only for voting, and others would never acknowledge them."""
        return self.wants_voting or not stored.startswith(_FROM_RELAY)

    def send(self, frame: bytes) -> None:
        """Never waits: all the frames of one turn of the event loop go out in one write."""
        if not self._frames:
            self._soon(self._flush)
        self._frames.append(frame)

    def notify(self, kind: str, payload: object, client_id: str | None = None) -> None:
        self.send(text_frame(wire.notice(self.agent, kind, payload, client_id)))

    def refuse(self, code: str, message: str, client_id: str | None, **details: object) -> None:
        self.notify("error", {"code": code, "message": message, **details}, client_id)

    def close(self, code: int, reason: str) -> asyncio.Task[None]:
        if not self.closing:
            self._flush()
            self.closing = asyncio.create_task(self._close(code, reason))
        return self.closing

    def _flush(self) -> None:
        frames, self._frames = self._frames, []
        if not frames or self.closing or self.socket.closed or self._transport.is_closing():
            return
        self._transport.write(b"".join(frames))
        if self._transport.get_write_buffer_size() > self._unread_bytes:
            self._transport.abort()  # A close frame would only queue behind what it does not read.

    async def _close(self, code: int, reason: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self.socket.close(code=code, message=reason.encode())
        if self._transport.get_write_buffer_size():
            self._transport.abort()
