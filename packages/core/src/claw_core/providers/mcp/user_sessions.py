"""A session for each user of one server. There are only so many, and one that is idle is closed."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import HttpAddress
from claw_core.providers.mcp.endpoint import Answer, McpEndpoint
from claw_core.providers.problem import Fate, Problem
from claw_core.redaction import hold_secrets, release_secrets, secrets_in
from claw_core.sans_io import Operation, Sleep

MOST_SESSIONS = 200
IDLE_SECONDS = 600.0
_WAIT_FOR_ROOM = 30.0
_POLL_EVERY = 0.1
#: A call that began before a refresh may still bring back the token that it was sent with.
_HEADERS_REMEMBERED = 3

MakeEndpoint = Callable[[HttpAddress], McpEndpoint]


class SessionKey(NamedTuple):
    user_id: str
    #: A user who connects anew may be another account to the server, and so gets another session.
    login_id: str = ""


class _UserSession:
    def __init__(self, shared: HttpAddress, make_endpoint: MakeEndpoint) -> None:
        own: dict[str, str] = {}
        lock = threading.Lock()

        # Closures keep the token out of vars(), pickles and debuggers' views.
        def headers() -> dict[str, str]:
            with lock:
                return {**shared.headers(), **own}

        def change(new: dict[str, str]) -> bool:
            with lock:
                is_new = new != own
                own.clear()
                own.update(new)
            return is_new

        self.endpoint = make_endpoint(replace(shared, headers=headers))
        self.calls = 0
        self.last_used = time.monotonic()
        self._change = change
        self._version = 0
        self._held: deque[Callable[[], None]] = deque()

    def use(self, headers: dict[str, str], version: int) -> None:
        """Send these from now on. Their secrets are redacted for as long as the session could bring them back."""
        if version < self._version:  # A slow call must not put back a token that another has replaced.
            return
        self._version = version
        if self._change(headers):
            secrets = secrets_in(headers)
            hold_secrets(secrets)
            self._held.append(lambda: release_secrets(secrets))
            if len(self._held) > _HEADERS_REMEMBERED:
                self._held.popleft()()

    def close(self) -> list[Future[None]]:
        closing = self.endpoint.close()
        if closing:
            closing[0].add_done_callback(lambda _: self._release())
        else:
            self._release()
        return closing

    def _release(self) -> None:
        while self._held:
            self._held.popleft()()


class UserSessions:
    def __init__(self, server: str, address: HttpAddress, make_endpoint: MakeEndpoint) -> None:
        self._server, self._address, self._make_endpoint = server, address, make_endpoint
        self._sessions: dict[SessionKey, _UserSession] = {}
        # The garbage collector may call `close` on a thread that holds it.
        self._lock = threading.RLock()
        #: The process in which a sweep is due. A forked child has none of its parent's timers.
        self._sweeping_process: int | None = None

    def send(
        self,
        key: SessionKey,
        headers: dict[str, str],
        version: int,
        tool: str | None,
        arguments: dict[str, Any],
    ) -> Operation[Answer]:
        """`version` rises with each refresh of the token in the headers."""
        deadline = time.monotonic() + _WAIT_FOR_ROOM
        while (session := self._take(key, headers, version)) is None:
            if time.monotonic() > deadline:
                message = (
                    f"All {MOST_SESSIONS} sessions with {self._server} are busy with other users' calls."
                )
                return Problem(message, Fate.NOT_RUN, transient=True)
            yield Sleep(_POLL_EVERY)
        try:
            return (yield from session.endpoint.send(tool, arguments, key.user_id))
        finally:
            self._give_back(key, session)

    def _take(self, key: SessionKey, headers: dict[str, str], version: int) -> _UserSession | None:
        with self._lock:
            if key not in self._sessions:
                if len(self._sessions) >= MOST_SESSIONS and not self._close_oldest():
                    return None
                self._sessions[key] = _UserSession(self._address, self._make_endpoint)
            session = self._sessions[key]
            session.calls += 1
            session.use(headers, version)
            return session

    def _close_oldest(self) -> bool:
        idle = self._idle()
        if idle:
            self._sessions.pop(min(idle, key=idle.__getitem__)).close()
        return bool(idle)

    def _idle(self) -> dict[SessionKey, float]:
        """When each session with no call under way was last used."""
        return {key: session.last_used for key, session in self._sessions.items() if not session.calls}

    def _give_back(self, key: SessionKey, session: _UserSession) -> None:
        with self._lock:
            session.calls -= 1
            session.last_used = time.monotonic()
            if self._sessions.get(key) is session:
                self._sweep_in(IDLE_SECONDS)
            elif not session.calls:  # It was closed meanwhile, and the call may have opened it again.
                session.close()

    def _sweep_in(self, seconds: float) -> None:
        if self._sweeping_process != os.getpid():
            self._sweeping_process = os.getpid()
            sdk.loop().call_soon_threadsafe(sdk.loop().call_later, seconds, self._sweep)

    def _sweep(self) -> None:
        with self._lock:
            self._sweeping_process, now = None, time.monotonic()
            for key, last_used in self._idle().items():
                if now - last_used >= IDLE_SECONDS:
                    self._sessions.pop(key).close()
            if left := self._idle():
                self._sweep_in(min(left.values()) + IDLE_SECONDS - now)

    def endpoints_of(self, user_id: str | None) -> list[McpEndpoint]:
        with self._lock:
            return [session.endpoint for key, session in self._sessions.items() if key.user_id == user_id]

    def close(self, is_chosen: Callable[[str], bool] = lambda user_id: True) -> list[Future[None]]:
        """Start to end the sessions of all users, or of the chosen ones. Gives what to wait for."""
        with self._lock:
            chosen = [key for key in self._sessions if is_chosen(key.user_id)]
            return [closing for key in chosen for closing in self._sessions.pop(key).close()]
