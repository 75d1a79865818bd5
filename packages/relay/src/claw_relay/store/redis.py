"""The store that several relay processes share."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

from msgspec import msgpack
from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from claw_relay.cluster import Cluster
from claw_relay.settings import BATCH_MESSAGES, HISTORY_MESSAGES, RelayError, Settings
from claw_relay.store import redis_scripts as scripts
from claw_relay.store.base import DATA_VERSION, DirectMessage, Receipt, Store, check_version
from claw_relay.store.redis_cluster import RedisCluster, store_errors
from claw_relay.store.redis_pairings import RedisPairings
from claw_relay.store.redis_scripts import PREFIX
from claw_relay.store.redis_votes import RedisVotes
from claw_relay.wire import RELAY


class RedisStore(Store):
    def __init__(self, client: Redis, settings: Settings) -> None:
        self._client: Any = client  # redis-py types each answer as "awaitable or not".
        self.settings = settings
        self._scripts: dict[str, Any] = {}

    @classmethod
    async def open(cls, url: str, settings: Settings) -> Self:
        try:
            # A failure goes to the client, which knows what to send again and in which order.
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=32,
                socket_timeout=5,
                socket_connect_timeout=5,
                retry=Retry(NoBackoff(), 0),
            )
            client = Redis.from_pool(pool)
            version: Any = await client.register_script(scripts.MIGRATE)(args=[DATA_VERSION])
        except (ValueError, TypeError):  # Its text may quote the password.
            raise RelayError(
                "The Redis URL is malformed. Its form is redis://[:PASSWORD@]HOST:PORT/DB."
            ) from None
        except (RedisError, OSError) as error:
            raise RelayError(f"Redis cannot be used. Check --store. {error}") from None
        try:
            check_version(version.decode())
        except RelayError:
            await client.aclose()
            raise
        return cls(client, settings)

    def cluster(self) -> Cluster:
        return RedisCluster(self._client)

    def votes(self) -> RedisVotes:
        return RedisVotes(self.call, self.run, self.settings)

    def pairings(self) -> RedisPairings:
        return RedisPairings(self.call, self.run)

    async def register(self, agent: str, token_digest: str) -> bool:
        return bool(await self.run(scripts.REGISTER, agent, token_digest))

    async def authenticate(self, token_digest: str) -> str | None:
        agent = await self.call("HGET", "tokens", token_digest)
        return agent.decode() if agent else None

    async def revoke(self, agent: str) -> bool:
        return bool(await self.run(scripts.REVOKE, agent))

    async def revoked(self) -> set[str]:
        return {agent.decode() for agent in await self.call("SMEMBERS", "revoked")}

    async def registered(self) -> list[str]:
        return [agent.decode() for agent in await self.call("LRANGE", "agents", 0, -1)]

    async def use_mailbox(self, agent: str) -> None:
        await self.call("SADD", "mailbox-users", agent)

    async def put(self, sender: str, messages: Sequence[DirectMessage], online: set[str]) -> list[Receipt]:
        # Lua's MessagePack has no binary type, and its tables no nil.
        rows = [
            (client_id, message_id, f"{ts:013}", to, _ref_key(ref) if ref else False, body.decode())
            for client_id, message_id, ts, to, ref, body in messages
        ]
        limits = (*self.settings.mailbox_limits(is_from_relay=sender == RELAY), HISTORY_MESSAGES)
        answer = await self.run(
            scripts.PUT, msgpack.encode((sender, rows, dict.fromkeys(online, True), *limits))
        )
        return [
            Receipt(outcome, known, bool(stored), agents)
            for outcome, known, stored, agents in msgpack.decode(answer)
        ]

    async def waiting(self, agent: str, after: int, limit: int, budget: int) -> list[tuple[int, str, bytes]]:
        found = await self.run(scripts.WAITING, agent, after, limit, budget)
        return [(position, message_id.decode(), body) for position, message_id, body in found]

    async def acknowledge(self, agent: str, ids: list[str]) -> None:
        await self.run(scripts.ACKNOWLEDGE, agent, msgpack.encode(ids))

    async def gone(self, agent: str, ids: list[str]) -> list[str]:
        positions = await self.call("ZMSCORE", f"queue:{agent}", *ids)
        return [message_id for message_id, position in zip(ids, positions, strict=True) if position is None]

    async def with_mail(self) -> set[str]:
        return {agent.decode() for agent in await self.call("HKEYS", "sizes")}

    async def replies(self, agent: str, refs: list[str], budget: int) -> list[bytes]:
        return list(await self.run(scripts.REPLIES, agent, msgpack.encode(list(map(_ref_key, refs))), budget))

    async def history(self, agent: str, limit: int, since: int, budget: int) -> list[bytes]:
        return list(await self.run(scripts.HISTORY, agent, limit, since, budget))

    async def prune(self, before: int) -> None:
        for name in ["receipt-ages", *(f"history:{agent}" for agent in await self.registered())]:
            while await self.run(scripts.PRUNE, name, before, BATCH_MESSAGES):
                pass

    async def aclose(self) -> None:
        await self._client.aclose()

    async def call(self, command: str, key: str, *arguments: object) -> Any:
        with store_errors():
            return await self._client.execute_command(command, PREFIX + key, *arguments)

    async def run(self, script: str, *arguments: object) -> Any:
        if script not in self._scripts:
            self._scripts[script] = self._client.register_script(script)
        with store_errors():
            return await self._scripts[script](args=arguments)


def _ref_key(ref: str) -> str:
    return hashlib.sha256(ref.encode()).hexdigest()[:32]
