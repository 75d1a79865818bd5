"""The store on Redis, for workers on several hosts."""

import logging
import math
import os
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from claw_core.errors import ClawError, StoreError
from claw_core.store.remote import RemoteStore, StoreCommand

FORMAT_VERSION = 1
_PREFIX = "claw:store:"
#: Holds the format, and a random name by which a worker knows that the data is still the same.
_MARK = f"{_PREFIX}format"
_TIMEOUT = 2.0
_CHECK_EVERY = 60.0
#: What to add to an error that matches, and names no fix itself.
_ADVICE = {
    "CERTIFICATE_VERIFY_FAILED": "use the host name in its certificate, and name a private CA with ?ssl_ca_certs=FILE",
    "No such file": "check the files that the URL's options name",
    # A server that turns a client away just hangs up, and timing decides which of these that gives.
    "while reading|while writing|closed by server": (
        "if that goes on, it may need rediss://, or a certificate named with ?ssl_certfile=FILE&ssl_keyfile=FILE"
    ),
    "has lost its data": "a replayed write could be sent again; restore the data, or restart this worker to go on",
}

# The Lua script that runs a list of commands, atomically.
# A group is three keys: a hash of its values, a sorted set of its keys in order, and one of their deadlines.
# Deadlines are in milliseconds on the server's clock, so the workers' clocks need not agree.
_SCRIPT = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return redis.error_reply('Redis has lost its data') end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local values, order, deadlines

local function live(name)
  local deadline = redis.call('ZSCORE', deadlines, name)
  return deadline and tonumber(deadline) > now and redis.call('HGET', values, name)
end

local function remove(name)
  redis.call('HDEL', values, name)
  redis.call('ZREM', order, name)
  redis.call('ZREM', deadlines, name)
end

local function run(operation, key, ttl, old, entries)
  if operation == 'get' then return live(key) end
  if operation == 'since' or operation == 'items' then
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
  if operation == 'swap' and live(key) ~= old then return 0 end
  if operation == 'add' then
    for _, entry in ipairs(entries) do
      if live(entry.name) then return 0 end
    end
  end

  if operation == 'delete' then remove(key) end
  if operation == 'prolong' then
    for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, now + 1, '+inf')) do
      redis.call('ZADD', deadlines, now + ttl, name)
    end
  end
  -- This comes before the shedding: a full Redis refuses a script only at its first write.
  for _, entry in ipairs(entries) do
    redis.call('HSET', values, entry.name, entry.text)
    redis.call('ZADD', order, 0, entry.name)
    redis.call('ZADD', deadlines, now + ttl, entry.name)
  end

  -- A busy group sheds its dead entries as it is written, and an idle one goes with its last entry.
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 100)) do remove(name) end
  local latest = redis.call('ZREVRANGE', deadlines, 0, 0, 'WITHSCORES')[2]
  if latest then
    for _, part in ipairs({values, order, deadlines}) do redis.call('PEXPIREAT', part, latest) end
  end
  return 1
end

local taken = 1
local function take()
  taken = taken + 1
  return ARGV[taken]
end

local replies = {}
for first = 2, #KEYS, 3 do
  values, order, deadlines = unpack(KEYS, first, first + 2)
  local operation, key, ttl, old, entries = take(), take(), take(), take(), {}
  for number = 1, tonumber(take()) do entries[number] = {name = take(), text = take()} end
  replies[#replies + 1] = run(operation, key, ttl, old, entries) or false
end
return replies
"""

logger = logging.getLogger("claw")


class RedisStore(RemoteStore):
    def __init__(self, url: str) -> None:
        self.location = _address(url)
        self._url = url
        self._script: Any = None
        self._pid = 0
        self._mark = ""
        self._next_check = 0.0

    def _send(self, commands: Sequence[StoreCommand]) -> list[Any]:
        # Redis has no sync for one write: `appendfsync always` gives it to all.
        try:
            import redis
        except ImportError:
            raise StoreError("A Redis store needs its client: pip install 'claw-core[redis]'.") from None
        keys = [_MARK]
        arguments: list[str | int] = []
        for command in commands:
            keys += [f"{_PREFIX}{part}:{command.group}" for part in ("values", "order", "deadlines")]
            milliseconds = math.ceil(command.seconds * 1000)
            arguments += [command.operation, command.key, milliseconds, command.old, len(command.values)]
            for entry in command.values.items():
                arguments += entry
        try:
            script = self._ready()
            replies: list[Any] = script(keys, [self._mark, *arguments])
            return replies
        except (redis.RedisError, OSError, ValueError) as error:
            if isinstance(error, redis.ConnectionError):
                self._next_check = 0.0  # It may come back with other settings.
            cause = str(error).rstrip(".")
            advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, cause))
            raise self._unusable("; ".join([cause, *advice])) from None

    def _ready(self) -> Any:
        # No lock: threads that race here agree on the mark, and a lock could cross a fork while held.
        if self._pid != os.getpid():
            self._script, self._pid = self._client().register_script(_SCRIPT), os.getpid()
        if time.monotonic() >= self._next_check:
            self._check_settings(self._script.registered_client)
            self._mark = self._mark or self._read_mark(self._script.registered_client)
            self._next_check = time.monotonic() + _CHECK_EVERY
        return self._script

    def _client(self) -> Any:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            client = redis.Redis.from_url(
                self._url,
                socket_timeout=_TIMEOUT,
                socket_connect_timeout=_TIMEOUT,
                max_connections=10_000,
                protocol=2,
            )
            pool = client.connection_pool
            # Set afterwards, because the URL's options win over keywords.
            pool.connection_kwargs.update(
                decode_responses=True,
                encoding="utf-8",
                encoding_errors="strict",
                # An `add` whose answer was lost would, if sent again, lose to itself.
                retry=Retry(NoBackoff(), 0),
            )
            pool.connection_class(**pool.connection_kwargs)  # Tries the options, and opens nothing.
        except (TypeError, ValueError):
            raise self._unusable("the options in its URL are wrong") from None
        return client

    def _check_settings(self, client: Any) -> None:
        import redis

        try:
            info = client.info()
        except redis.ResponseError:
            return  # Some hosts hide INFO.
        if info.get("maxmemory") != 0 and info.get("maxmemory_policy", "noeviction") != "noeviction":
            raise self._unusable(
                f"its policy {info['maxmemory_policy']} could drop a claim; set maxmemory-policy noeviction"
            )
        # Only a warning, and only on first use: a host may keep the data safe in another way.
        if info.get("aof_enabled") == 0 and not self._mark:
            logger.warning(
                "If %s crashes it loses its latest claims, and a write could be sent again. "
                "Set appendonly yes and appendfsync always.",
                self.location,
            )

    def _read_mark(self, client: Any) -> str:
        if not client.exists(_MARK):
            client.set(_MARK, f"{FORMAT_VERSION}:{secrets.token_hex(8)}", nx=True)
        mark: str = client.get(_MARK) or ""
        if mark.partition(":")[0] != str(FORMAT_VERSION):
            raise self._unusable("it has another format, perhaps from a newer claw; upgrade claw-core")
        return mark

    def _unusable(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.location} cannot be used: {cause}. "
            "Fix that, or set CLAW_STORE to a Redis that claw can use."
        )


def _address(url: str) -> str:
    # A password with a bare "/", "?" or "#" would be taken for the host, and so be shown and looked up.
    try:
        parts = urlsplit(url)
        is_whole = "@" not in parts.query + parts.fragment and re.fullmatch(r"(/\d*)?", parts.path)
        if is_whole and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    except ValueError:
        pass
    raise ClawError(
        "A Redis store is named as redis://user:password@host:port/0, with the password percent-encoded. "
        "Check store= or CLAW_STORE."
    )
