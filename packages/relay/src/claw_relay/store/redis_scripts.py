"""The steps that Redis must take as one.

Keys, all under `claw-relay:`:

    version         of this layout
    agents          list of ids
    digests         id -> its token's digest, or "" once revoked
    tokens          digest -> id
    revoked         set of ids
    mailbox-users   set of ids
    position        of the latest message
    queue:ID        message ids, scored by position
    mail:ID         message id -> 32 characters for the ref, then the body
    refs:ID         those 32 characters and the message id, sorted
    sizes           id -> bytes in its mailbox, if any
    history:ID      list of 13 digits of time and the body, newest first
    receipts        "sender client_id" -> 1 if stored or else 0, then the message id
    receipt-ages    list of 13 digits of time and the receipt's name, newest first
    last-batch:@ID  list of the names of a paired relay's latest expired receipts, which are kept
    processes       set of the relay processes
    seats:PROCESS   id -> Presence, and "#" -> how often they have changed; expires
"""

PREFIX = "claw-relay:"

_HEAD = f"""
local call = redis.call
local function key(name) return '{PREFIX}' .. name end
"""


_MAILBOXES = """
-- Follows the clock, so that positions still rise after Redis has lost its last writes.
local function latest_position()
    local time = call('TIME')
    return math.max(tonumber(call('GET', key('position')) or 0), time[1] * 1000000 + time[2])
end

local function takes_mail(agent) return (call('HGET', key('digests'), agent) or '') ~= '' end

local function has_room(agent, body, most_messages, most_bytes)
    return call('ZCARD', key('queue:' .. agent)) < most_messages
        and (call('HGET', key('sizes'), agent) or 0) + #body <= most_bytes
end

local function keep(agent, position, id, ref, body)
    call('ZADD', key('queue:' .. agent), position, id)
    call('HSET', key('mail:' .. agent), id, (ref or string.rep('-', 32)) .. body)
    call('HINCRBY', key('sizes'), agent, #body)
    if ref then call('ZADD', key('refs:' .. agent), 0, ref .. id) end
end
"""


def script(body: str) -> str:
    return _HEAD + body


def mail_script(body: str) -> str:
    """A script that puts messages into mailboxes."""
    return script(_MAILBOXES + body)


# Format 2 only adds keys to format 1, so the new number is the whole migration.
MIGRATE = script("""
if (call('GET', key('version')) or '1') == '1' then call('SET', key('version'), ARGV[1]) end
return call('GET', key('version'))
""")

REGISTER = script("""
local agent, digest = ARGV[1], ARGV[2]
if call('HSETNX', key('digests'), agent, digest) == 0 then return 0 end
call('HSET', key('tokens'), digest, agent)
call('RPUSH', key('agents'), agent)
return 1
""")

REVOKE = script("""
local agent = ARGV[1]
local digest = call('HGET', key('digests'), agent)
if not digest then return 0 end
call('HDEL', key('tokens'), digest)
call('HSET', key('digests'), agent, '')
call('SADD', key('revoked'), agent)
return 1
""")

PUT = mail_script("""
local sender, messages, online, most_messages, most_bytes, most_history = unpack(cmsgpack.unpack(ARGV[1]))
local position = latest_position()

local function remember(name, ts, receipt)
    call('HSET', key('receipts'), name, receipt)
    call('LPUSH', key('receipt-ages'), ts .. name)
end

local function refuse(name, ts, outcome, agent)
    if sender:sub(1, 1) == '@' then remember(name, ts, '0!' .. outcome) end
    return {outcome, '', 0, {agent}}
end

local function put(client_id, id, ts, to, ref, body)
    local name = sender .. ' ' .. client_id
    local seen = call('HGET', key('receipts'), name)
    if seen then return {'repeated', seen:sub(2), tonumber(seen:sub(1, 1)), {}} end
    for _, agent in ipairs(to) do
        if not takes_mail(agent) then return refuse(name, ts, 'unknown_recipient', agent) end
    end
    local live, kept = {}, {}
    for _, agent in ipairs(to) do
        if online[agent] and call('SISMEMBER', key('mailbox-users'), agent) == 0 then
            table.insert(live, agent)
        elseif not has_room(agent, body, most_messages, most_bytes) then
            return refuse(name, ts, 'mailbox_full', agent)
        else
            table.insert(kept, agent)
        end
    end
    position = position + 1
    for _, agent in ipairs(kept) do keep(agent, position, id, ref, body) end
    if #kept > 0 then
        local parties = {[sender] = true}
        for _, agent in ipairs(to) do parties[agent] = true end
        for agent in pairs(parties) do
            if agent:sub(1, 1) ~= '@' and agent ~= 'relay' then  -- Only agents have a history.
                call('LPUSH', key('history:' .. agent), ts .. body)
                call('LTRIM', key('history:' .. agent), 0, most_history - 1)
            end
        end
    end
    local stored = #live == 0 and 1 or 0
    remember(name, ts, stored .. id)
    return {'accepted', id, stored, live}
end

local receipts = {}
for number, message in ipairs(messages) do receipts[number] = put(unpack(message)) end
call('SET', key('position'), position)
return cmsgpack.pack(receipts)
""")

WAITING = script("""
local agent, after, limit, budget = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local queue = call('ZRANGEBYSCORE', key('queue:' .. agent), '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', 0, limit)
local found = {}
for number = 1, #queue, 2 do
    local body = call('HGET', key('mail:' .. agent), queue[number]):sub(33)
    table.insert(found, {tonumber(queue[number + 1]), queue[number], body})
    budget = budget - #body
    if budget <= 0 then break end
end
return found
""")

ACKNOWLEDGE = script("""
local agent = ARGV[1]
for _, id in ipairs(cmsgpack.unpack(ARGV[2])) do
    local entry = call('HGET', key('mail:' .. agent), id)
    if entry then
        call('HDEL', key('mail:' .. agent), id)
        call('ZREM', key('queue:' .. agent), id)
        call('ZREM', key('refs:' .. agent), entry:sub(1, 32) .. id)
        if call('HINCRBY', key('sizes'), agent, 32 - #entry) == 0 then call('HDEL', key('sizes'), agent) end
    end
end
""")

REPLIES = script("""
local agent, budget = ARGV[1], tonumber(ARGV[3])
local matches, found = {}, {}
for _, ref in ipairs(cmsgpack.unpack(ARGV[2])) do
    for _, entry in ipairs(call('ZRANGEBYLEX', key('refs:' .. agent), '[' .. ref, '(' .. ref .. '~')) do
        local id = entry:sub(33)
        table.insert(matches, {tonumber(call('ZSCORE', key('queue:' .. agent), id)), id})
    end
end
table.sort(matches, function(one, other) return one[1] < other[1] end)
for number, match in ipairs(matches) do
    found[number] = call('HGET', key('mail:' .. agent), match[2]):sub(33)
    budget = budget - #found[number]
    if budget <= 0 then break end
end
return found
""")

HISTORY = script("""
local agent, limit, since, budget = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local found = {}
for index = 0, limit - 1 do
    local entry = call('LINDEX', key('history:' .. agent), index)
    if not entry or budget <= 0 then break end
    if tonumber(entry:sub(1, 13)) >= since then
        table.insert(found, entry:sub(14))
        budget = budget - (#entry - 13)
    end
end
return found
""")

# Stops after a while and returns 1, since Redis serves nobody else during a script.
PRUNE = script("""
local list, before, batch_messages = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local function expire_receipt(name)
    local relay = name:match('^@%S+')
    if relay then  -- It takes the place of that relay's oldest.
        if call('LPUSH', key('last-batch:' .. relay), name) <= batch_messages then return end
        name = call('RPOP', key('last-batch:' .. relay))
    end
    call('HDEL', key('receipts'), name)
end

for _ = 1, 2000 do
    local oldest = call('LINDEX', key(list), -1)
    if not oldest or tonumber(oldest:sub(1, 13)) >= before then return 0 end
    call('RPOP', key(list))
    if list == 'receipt-ages' then expire_receipt(oldest:sub(14)) end
end
return 1
""")
