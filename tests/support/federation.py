"""Paired relays on loopback, and a proxy that can cut the link between them."""

import asyncio
import itertools
from contextlib import aclosing, suppress

from claw_relay.federation import pairing
from claw_relay.settings import Settings
from claw_relay.store import open_store

SECRET = "a secret that the two operators share"


async def pair(store, own_name, name, url, secret=SECRET):
    """What `claw-relay pair` does, without the start of a process."""
    async with aclosing(await open_store(store, Settings())) as opened:
        new = pairing.new_pairing(name, own_name, url, secret, None)
        await pairing.add(opened.pairings(), new, secret, replace=True)
        return new


async def pair_both(home, other):
    await pair(home.store, "home", "other", other.url)
    await pair(other.store, "other", "home", home.url)


class Proxy:
    """Passes each connection to the next of some relay processes."""

    def __init__(self, *relays):
        self._relays = itertools.cycle(relays)
        self._writers = set()
        self._tasks = set()
        #: "requests" or "answers": what vanishes on its way, with no error for either side.
        self.loses = None
        self.has_lost = asyncio.Event()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/arc"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.heal()
        await asyncio.gather(*self._tasks)

    def heal(self):
        """The connections that lived through the partition are reset."""
        self.loses = None
        self.has_lost.clear()
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        self._writers.add(writer)
        with suppress(OSError):
            answers, requests = await asyncio.open_connection("127.0.0.1", next(self._relays).port)
            self._writers.add(requests)
            await asyncio.gather(
                self._copy(reader, requests, "requests"), self._copy(answers, writer, "answers")
            )
        writer.close()

    async def _copy(self, reader, writer, direction):
        with suppress(OSError):
            while data := await reader.read(65536):
                if self.loses == direction:
                    self.has_lost.set()
                elif not writer.is_closing():
                    writer.write(data)
        writer.close()
