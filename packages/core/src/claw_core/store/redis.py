"""The store on Redis, for workers on several hosts."""

import logging
import os
import re
import secrets
import threading
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from claw_core.errors import ClawError, StoreError
from claw_core.store.base import FORMAT_VERSION
from claw_core.store.redis_migration import migrate, needs_migration
from claw_core.store.redis_script import MARK_KEY, SCRIPT, script_input
from claw_core.store.remote import LOST_DATA_ADVICE, OTHER_FORMAT, RemoteStore, StoreCommand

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
    "has lost its data": LOST_DATA_ADVICE,
    "now has another format": "upgrade claw-core",
}

logger = logging.getLogger("claw")


class RedisStore(RemoteStore):
    def __init__(self, url: str) -> None:
        self.location = _address(url)
        self._url = url
        self._script: Any = None
        self._pid = 0
        self._migrating = threading.Lock()
        self._mark = ""
        self._next_check = 0.0

    def _send(self, commands: Sequence[StoreCommand]) -> list[Any]:
        # Redis has no sync for one write: `appendfsync always` gives it to all.
        try:
            import redis
        except ImportError:
            raise StoreError("A Redis store needs its client: pip install 'claw-core[redis]'.") from None
        try:
            script = self._ready()
            replies: list[Any] = script(*script_input(self._mark, commands))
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
            self._migrating = threading.Lock()
            self._script, self._pid = self._client().register_script(SCRIPT), os.getpid()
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
        if not client.exists(MARK_KEY):
            client.set(MARK_KEY, f"{FORMAT_VERSION}:{secrets.token_hex(8)}", nx=True)
        mark: str = client.get(MARK_KEY) or ""
        if needs_migration(mark):
            with self._migrating:  # The other threads could only repeat the same work.
                migrate(self._script)
            mark = client.get(MARK_KEY) or ""
        if mark.partition(":")[0] != str(FORMAT_VERSION):
            raise self._unusable(OTHER_FORMAT)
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
