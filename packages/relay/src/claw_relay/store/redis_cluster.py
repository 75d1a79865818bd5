"""Joins the relay processes that share a Redis.

Events go over one pub/sub channel, which may lose them. So each process also keeps its agents' presence in a numbered
hash that expires, and every second the others read the hashes whose number they have missed.
"""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import DecodeError, Struct, msgpack
from redis import RedisError

from claw_relay.cluster import THIS_PROCESS, Acknowledged, Cluster, Event, Presence, Roster
from claw_relay.settings import MIB
from claw_relay.store.base import StoreError
from claw_relay.store.redis_scripts import PREFIX

logger = logging.getLogger("claw_relay")

_LEASE_SECONDS = 6
_QUIET_SECONDS = 5
_UPDATE_BYTES = MIB
_OUTBOX_BYTES = 64 * MIB
_VERSION = "#"
_PROCESSES = PREFIX + "processes"


@contextmanager
def store_errors() -> Iterator[None]:
    """Encloses each use of Redis, so that it raises only `StoreError` and can always be cancelled."""
    task = asyncio.current_task()
    assert task is not None
    cancellations = task.cancelling()
    try:
        yield
    except (RedisError, OSError) as error:
        raise StoreError(f"The Redis store is failing: {error}") from None
    finally:
        # redis-py sends under asyncio.wait_for, which on Python 3.11 drops a cancellation that comes just as the
        # sending ends. The task would then go on to wait for more work, and the relay could not stop.
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


class _Update(Struct, array_like=True):
    process: str
    version: int
    presences: dict[str, Presence | None]
    events: list[Event]


def _presence_key(process: str) -> str:
    return f"{PREFIX}seats:{process}"


class RedisCluster(Cluster):
    def __init__(self, client: Any) -> None:
        self._client = client
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channel = f"{PREFIX}events:{client.get_connection_kwargs().get('db', 0)}"
        self._process = secrets.token_hex(8)
        self._version = 0
        self._versions: dict[str, int] = {}
        self._changes: dict[str, Presence | None] = {}
        self._rewrite = True
        self._outbox: list[list[Event]] = [[]]
        self._last_bytes = 0
        self._due = asyncio.Event()
        self._subscribed = asyncio.Event()
        self._pushing = asyncio.Lock()
        self._pulling = asyncio.Lock()
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self, roster: Roster, on_event: Callable[[Event], None]) -> None:
        self._roster, self._on_event = roster, on_event
        self._tasks = [
            asyncio.create_task(_repeat(job)) for job in (self._listen, self._push_when_due, self._heartbeat)
        ]
        with suppress(TimeoutError):
            await asyncio.wait_for(self._subscribed.wait(), _QUIET_SECONDS)
        await self.pull()

    def publish(self, event: Event) -> None:
        if self._last_bytes >= _UPDATE_BYTES:
            if len(self._outbox) * _UPDATE_BYTES >= _OUTBOX_BYTES:
                return
            self._outbox.append([])
            self._last_bytes = 0
        self._outbox[-1].append(event)
        self._last_bytes += sum(map(len, event.ids)) if isinstance(event, Acknowledged) else len(event.body)
        self._due.set()

    def share(self, agent: str, presence: Presence | None) -> None:
        self._changes[agent] = presence
        self._due.set()

    async def push(self) -> None:
        async with self._pushing:
            changes, self._changes = self._changes, {}
            outbox, self._outbox = self._outbox, [[]]
            self._last_bytes = 0
            before = self._version
            key, writes = _presence_key(self._process), self._client.pipeline()
            writes.hget(key, _VERSION)
            if rewrite := self._rewrite:
                writes.delete(key)
                changes = dict(self._roster.on(THIS_PROCESS))
                self._version += 2  # The gap makes the others read the whole hash.
            elif changes:
                self._version += 1
            if left := [agent for agent, presence in changes.items() if presence is None]:
                writes.hdel(key, *left)
            presences = {
                agent: msgpack.encode(presence) for agent, presence in changes.items() if presence is not None
            }
            writes.hset(key, mapping={**presences, _VERSION: self._version})
            writes.expire(key, _LEASE_SECONDS)
            writes.sadd(_PROCESSES, self._process)
            for events in outbox:
                writes.publish(
                    self._channel, msgpack.encode(_Update(self._process, self._version, changes, events))
                )
                changes = {}
            self._rewrite = True
            with store_errors():
                found, *_ = await writes.execute()
            had_expired = int(found or 0) != before
            self._rewrite = had_expired and not rewrite
            if self._rewrite:
                self._due.set()

    async def pull(self) -> None:
        async with self._pulling:
            with store_errors():
                known = dict(self._versions)
                listed = {process.decode() for process in await self._client.smembers(_PROCESSES)}
                for process in (listed | known.keys()) - {self._process}:
                    version = await self._client.hget(_presence_key(process), _VERSION)
                    if version is None:
                        if self._versions.get(process) == known.get(process):  # Else it has just spoken.
                            self._versions.pop(process, None)
                            self._roster.replace(process, {})
                        await self._client.srem(_PROCESSES, process)
                    elif int(version) > self._versions.get(process, 0):
                        self._apply_snapshot(process, await self._client.hgetall(_presence_key(process)))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(StoreError), store_errors():
            await self.push()
            await self._client.delete(_presence_key(self._process))

    def _apply_snapshot(self, process: str, fields: dict[bytes, bytes]) -> None:
        version = int(fields.pop(_VERSION.encode(), 0))
        if version > self._versions.get(process, 0):
            self._versions[process] = version
            presences = {
                agent.decode(): msgpack.decode(presence, type=Presence) for agent, presence in fields.items()
            }
            self._roster.replace(process, presences)

    async def _push_when_due(self) -> None:
        await self._due.wait()
        self._due.clear()
        await self.push()

    async def _heartbeat(self) -> None:
        self._due.set()
        await self.pull()
        await asyncio.sleep(1)

    async def _listen(self) -> None:
        with store_errors():
            async with self._client.pubsub() as channel:
                with store_errors():  # The outer block would notice a cancellation only after the loop.
                    await channel.subscribe(self._channel)
                # Our own heartbeat comes back each second, so silence means that the link is dead.
                while message := await channel.get_message(timeout=_QUIET_SECONDS):
                    self._subscribed.set()
                    if message["type"] == "message":
                        with suppress(DecodeError):
                            await self._apply_update(msgpack.decode(message["data"], type=_Update))

    async def _apply_update(self, update: _Update) -> None:
        process = update.process
        if process == self._process:
            return
        known = self._versions.get(process, 0)
        if update.presences and update.version == known + 1:
            self._versions[process] = update.version
            for agent, presence in update.presences.items():
                self._roster.put(process, agent, presence)
        elif update.version > known:
            await self.pull()
        for event in update.events:
            self._on_event(event)


async def _repeat(job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except StoreError:  # The hub reports it.
            await asyncio.sleep(0.2)
        except Exception:
            logger.exception("This process could not keep in step with the others, and tries again.")
            await asyncio.sleep(1)
