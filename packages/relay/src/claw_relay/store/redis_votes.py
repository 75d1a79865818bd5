"""Proposals and the document in the Redis store.

Keys, beside those in redis_scripts.py:

    proposal:ID      hash of its revision and its record
    proposals:LIST   proposal ids, scored by a time
    known:entries    list of the history's entries, from version 1 on
    known:texts      list of the texts, likewise
    known:voters     the ids that the operator has fixed, with spaces between them
"""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import msgpack

from claw_relay.settings import Settings
from claw_relay.store.redis_scripts import mail_script, script
from claw_relay.store.votes import Change, Head, VoteStore

_COMMIT = mail_script("""
local change = cmsgpack.unpack(ARGV[1])
local proposal, head, quota, notice = key('proposal:' .. change.id), change.head, change.quota, change.notice

if tonumber(call('HGET', proposal, 'revision') or 0) ~= change.revision then return false end
if head and call('LLEN', key('known:texts')) ~= head.version then return false end
if head and (call('GET', key('known:voters')) or '') ~= head.voters then return false end
if quota and call('ZCARD', key('proposals:' .. quota[1])) >= quota[2] then return false end

call('HSET', proposal, 'revision', change.revision + 1, 'record', change.record)
for _, name in ipairs(change.leaves) do call('ZREM', key('proposals:' .. name), change.id) end
for _, list in ipairs(change.joins) do call('ZADD', key('proposals:' .. list[1]), list[2], change.id) end
if change.version then
    call('RPUSH', key('known:entries'), change.version.entry)
    call('RPUSH', key('known:texts'), change.version.text)
end

local kept = {}
if not notice then return kept end
local position = latest_position() + 1
call('SET', key('position'), position)
for _, agent in ipairs(notice.to) do
    if takes_mail(agent) and has_room(agent, notice.body, tonumber(ARGV[2]), tonumber(ARGV[3])) then
        keep(agent, position, notice.id, false, notice.body)
        table.insert(kept, agent)
    end
end
return kept
""")

_HEAD = script("""
return {call('LLEN', key('known:texts')), call('GET', key('known:voters')) or ''}
""")

_FORGET = script("""
for number = 2, #ARGV do
    call('DEL', key('proposal:' .. ARGV[number]))
    call('ZREM', key('proposals:' .. ARGV[1]), ARGV[number])
end
""")

_Request = Callable[..., Awaitable[Any]]


class RedisVotes(VoteStore):
    def __init__(self, call: _Request, run: _Request, settings: Settings) -> None:
        """`call` sends a command, and `run` a script."""
        self._call, self._run = call, run
        self._settings = settings

    async def commit(self, change: Change) -> list[str] | None:
        # Lua's MessagePack has no binary type.
        fields = change._asdict() | {"record": change.record.decode()}
        if change.head:
            fields["head"] = {"version": change.head.version, "voters": " ".join(change.head.voters)}
        if change.notice:
            fields["notice"] = change.notice._asdict() | {"body": change.notice.body.decode()}
        if change.version:
            fields["version"] = {"entry": change.version.entry.decode(), "text": change.version.text}
        limits = self._settings.mailbox_limits(is_from_relay=True)
        kept = await self._run(_COMMIT, msgpack.encode(fields), *limits)
        return [agent.decode() for agent in kept] if isinstance(kept, list) else None

    async def load(self, proposal_id: str) -> tuple[int, bytes] | None:
        revision, record = await self._call("HMGET", f"proposal:{proposal_id}", "revision", "record")
        return (int(revision), record) if record else None

    async def listed(self, name: str, until: int = 2**53) -> list[str]:
        return [id.decode() for id in await self._call("ZRANGEBYSCORE", f"proposals:{name}", "-inf", until)]

    async def forget(self, name: str, ids: list[str]) -> None:
        await self._run(_FORGET, name, *ids)

    async def active(self, agents: list[str]) -> list[str]:
        digests = await self._call("HMGET", "digests", *agents)
        return [agent for agent, digest in zip(agents, digests, strict=True) if digest]

    async def head(self) -> Head:
        version, voters = await self._run(_HEAD)
        return Head(version, tuple(voters.decode().split()))

    async def fix_voters(self, voters: list[str]) -> None:
        await self._call("SET", "known:voters", " ".join(voters))

    async def text(self, version: int) -> str:
        return bytes(await self._call("LINDEX", "known:texts", version - 1)).decode()

    async def entries(self, first: int, last: int) -> list[bytes]:
        return list(await self._call("LRANGE", "known:entries", first - 1, last - 1))
