"""The Lua script that runs a list of commands on Redis, atomically, and the layout of its keys.

A group is a hash of its values, a sorted set of its keys in order, and one of their deadlines. Deadlines are in
milliseconds on the server's clock, so the workers' clocks need not agree.

An indexed group has two keys more. `index` is a sorted set of "owner|state|position", in which each value also
appears with its owner, its state or both left blank. `indexed` is a hash from each key to its full member.
"""

import math
from collections.abc import Sequence

from claw_core.store.index import IndexEntry
from claw_core.store.remote import StoreCommand

#: Holds the format, and a random name by which a worker knows that the data is still the same.
MARK_KEY = "claw:store:format"
_PARTS = ("values", "order", "deadlines", "index", "indexed")

SCRIPT = """
local mark = redis.call('GET', KEYS[1])
if mark ~= ARGV[1] then
  local is_same_data = mark and mark:match(':.*') == ARGV[1]:match(':.*')
  return redis.error_reply(is_same_data and 'Redis now has another format' or 'Redis has lost its data')
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local values, order, deadlines, index, indexed

local function live(name)
  local deadline = redis.call('ZSCORE', deadlines, name)
  return deadline and tonumber(deadline) > now and redis.call('HGET', values, name)
end

local function members(listing)
  local owner, state, position = listing:match('^(.-)|(.-)|(.*)$')
  return listing, owner .. '||' .. position, '|' .. state .. '|' .. position, '||' .. position
end

local function unlist(name)
  local listing = redis.call('HGET', indexed, name)
  if listing then
    redis.call('ZREM', index, members(listing))
    redis.call('HDEL', indexed, name)
  end
end

local function list(name, listing)
  if redis.call('HGET', indexed, name) == listing then return end
  unlist(name)
  redis.call('HSET', indexed, name, listing)
  local full, by_owner, by_state, by_time = members(listing)
  redis.call('ZADD', index, 0, full, 0, by_owner, 0, by_state, 0, by_time)
end

local function remove(name)
  redis.call('HDEL', values, name)
  redis.call('ZREM', order, name)
  redis.call('ZREM', deadlines, name)
  unlist(name)
end

local function page(from, to, limit, direction)
  local found, range = {}, direction == 'down' and 'ZREVRANGEBYLEX' or 'ZRANGEBYLEX'
  repeat
    local listed = redis.call(range, index, '(' .. from, '(' .. to, 'LIMIT', 0, 100)
    for _, member in ipairs(listed) do
      local name = member:match(':(.*)')
      local text = live(name)
      if text then found[#found + 1] = {name, text} end
      if #found == tonumber(limit) then return found end
      from = member
    end
  until #listed == 0
  return found
end

local function since(key, limit)
  local found, from = {}, '[' .. key
  repeat
    local names = redis.call('ZRANGEBYLEX', order, from, '+', 'LIMIT', 0, 100)
    for _, name in ipairs(names) do
      if #found == tonumber(limit) then return found end
      local text = live(name)
      if text then found[#found + 1] = {name, text} end
      from = '(' .. name
    end
  until #names < 100
  return found
end

local function run(operation, key, ttl, old, rest)
  if operation == 'get' then return live(key) end
  if operation == 'page' then return page(unpack(rest)) end
  if operation == 'since' or operation == 'items' then return since(key, rest[1]) end
  if operation == 'last' then
    local name = redis.call('ZREVRANGE', order, 0, 0)[1]
    while name and not live(name) do
      name = redis.call('ZREVRANGEBYLEX', order, '(' .. name, '-', 'LIMIT', 0, 1)[1]
    end
    return name and live(name)
  end
  if operation == 'clear' then return redis.call('UNLINK', values, order, deadlines, index, indexed) end
  if operation == 'swap' and live(key) ~= old then return 0 end
  if operation == 'add' then
    if old ~= '' and not (live(key) or ''):find(old, 1, true) then return 0 end
    for at = 1, #rest, 3 do
      if live(rest[at]) then return 0 end
    end
  end

  if operation == 'delete' then remove(key) end
  if operation == 'prolong' then
    for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, now + 1, '+inf')) do
      redis.call('ZADD', deadlines, now + ttl, name)
    end
  end
  -- This comes before the shedding: a full Redis refuses a script only at its first write.
  for at = 1, #rest, 3 do
    local name, text, listing = unpack(rest, at, at + 2)
    if operation ~= 'index' then
      redis.call('HSET', values, name, text)
      redis.call('ZADD', order, 0, name)
      redis.call('ZADD', deadlines, now + ttl, name)
    end
    if listing ~= '' and redis.call('HEXISTS', values, name) == 1 then list(name, listing) end
  end

  -- A busy group sheds its dead entries as it is written, and an idle one goes with its last entry.
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 100)) do remove(name) end
  local latest = redis.call('ZREVRANGE', deadlines, 0, 0, 'WITHSCORES')[2]
  if latest then
    for _, part in ipairs({values, order, deadlines, index, indexed}) do redis.call('PEXPIREAT', part, latest) end
  end
  return 1
end

local replies, at = {}, 2
for first = 2, #KEYS, 5 do
  values, order, deadlines, index, indexed = unpack(KEYS, first, first + 4)
  local operation, key, ttl, old, count = unpack(ARGV, at, at + 4)
  local rest = {}
  for number = 1, tonumber(count) do rest[number] = ARGV[at + 4 + number] end
  at = at + 5 + count
  replies[#replies + 1] = run(operation, key, ttl, old, rest) or false
end
return replies
"""


def key_of(part: str, group: str) -> str:
    return f"claw:store:{part}:{group}"


def script_input(mark: str, commands: Sequence[StoreCommand]) -> tuple[list[str], list[str | int]]:
    """The script's keys and arguments."""
    keys = [MARK_KEY]
    arguments: list[str | int] = [mark]
    for command in commands:
        keys += [key_of(part, command.group) for part in _PARTS]
        rest = _rest(command)
        milliseconds = math.ceil(command.seconds * 1000)
        arguments += [command.operation, command.key, milliseconds, command.old, len(rest), *rest]
    return keys, arguments


def _rest(command: StoreCommand) -> list[str | int]:
    """The limit of a read, the range of a page, or else the key, text and index member of each row to write."""
    if command.operation in ("since", "items"):
        return [-1 if command.limit is None else command.limit]
    query = command.query
    if query is None:
        return [part for row in command.rows for part in (row.key, row.text, _member(row.listing))]
    low, high = (_member(IndexEntry(query.owner, query.state, bound)) for bound in query.bounds)
    if query.latest_first:
        return [high, low, query.limit or -1, "down"]
    return [low, high, query.limit or -1, "up"]


def _member(entry: IndexEntry) -> str:
    return f"{entry.owner or ''}|{entry.state or ''}|{entry.position}" if entry.position else ""
