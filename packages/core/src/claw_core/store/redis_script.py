"""The Lua script that makes each of the Redis store's operations atomic.

A group is three keys: a hash of its values, a sorted set of its keys in order, and one of their deadlines.
Deadlines are in milliseconds on the server's clock, so the workers' clocks need not agree.
"""

SCRIPT = """
local values, order, deadlines = KEYS[2], KEYS[3], KEYS[4]
local mark, operation, key, value, ttl, old = unpack(ARGV)
if redis.call('GET', KEYS[1]) ~= mark then return redis.error_reply('Redis has lost its data') end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function live(name)
  local deadline = redis.call('ZSCORE', deadlines, name)
  return deadline and tonumber(deadline) > now and redis.call('HGET', values, name)
end

if operation == 'get' then return live(key) end
if operation == 'since' then
  local found = {}
  for _, name in ipairs(redis.call('ZRANGEBYLEX', order, '[' .. key, '+')) do
    local text = live(name)
    if text then found[#found + 1] = {name, text} end
  end
  return found
end
if operation == 'last' then
  local name = redis.call('ZREVRANGE', order, 0, 0)[1]
  while name and not live(name) do
    name = redis.call('ZREVRANGEBYLEX', order, '(' .. name, '-', 'LIMIT', 0, 1)[1]
  end
  return name and live(name)
end
if operation == 'clear' then return redis.call('UNLINK', values, order, deadlines) end
if operation == 'add' and live(key) then return 0 end
if operation == 'swap' and live(key) ~= old then return 0 end

local function remove(name)
  redis.call('HDEL', values, name)
  redis.call('ZREM', order, name)
  redis.call('ZREM', deadlines, name)
end

if operation == 'delete' then
  remove(key)
elseif operation == 'prolong' then
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, now + 1, '+inf')) do
    redis.call('ZADD', deadlines, now + ttl, name)
  end
else
  -- This comes before any removal: a full Redis refuses a script only at its first write.
  redis.call('HSET', values, key, value)
  redis.call('ZADD', order, 0, key)
  redis.call('ZADD', deadlines, now + ttl, key)
end

-- A busy group sheds its dead entries as it is written, and an idle one goes with its last entry.
for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 100)) do remove(name) end
local latest = redis.call('ZREVRANGE', deadlines, 0, 0, 'WITHSCORES')[2]
if latest then
  for index = 2, 4 do redis.call('PEXPIREAT', KEYS[index], latest) end
end
return 1
"""
