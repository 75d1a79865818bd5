"""Pairings in the Redis store.

    pairings    the other relay's name -> its Pairing, as JSON

An outbox is a mailbox. It takes mail while it is in `digests`, and since it is not in `tokens`, nobody can open it.
"""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from claw_relay.store.pairings import Pairing, PairingStore, outbox_of
from claw_relay.store.redis_scripts import script

_SAVE = script("""
local name, record, outbox, digest = unpack(ARGV)
call('HSET', key('pairings'), name, record)
call('HSET', key('digests'), outbox, digest)
""")

_REMOVE_IF_FINISHED = script("""
local name, outbox = unpack(ARGV)
if call('HGET', key('digests'), outbox) ~= '' or call('EXISTS', key('queue:' .. outbox)) == 1 then return 0 end
call('HDEL', key('digests'), outbox)
return call('HDEL', key('pairings'), name)
""")


class RedisPairings(PairingStore):
    def __init__(self, call: Callable[..., Awaitable[Any]], run: Callable[..., Awaitable[Any]]) -> None:
        self._call, self._run = call, run

    async def all(self) -> dict[str, Pairing]:
        pairings = [msgspec.json.decode(each, type=Pairing) for each in await self._call("HVALS", "pairings")]
        return {pairing.name: pairing for pairing in pairings}

    async def save(self, pairing: Pairing) -> None:
        outbox = outbox_of(pairing.name)
        digest = "" if pairing.is_ended else outbox
        await self._run(_SAVE, pairing.name, msgspec.json.encode(pairing), outbox, digest)

    async def remove_if_finished(self, name: str) -> bool:
        return bool(await self._run(_REMOVE_IF_FINISHED, name, outbox_of(name)))

    async def waiting(self, name: str) -> int:
        return int(await self._call("ZCARD", f"queue:{outbox_of(name)}"))
