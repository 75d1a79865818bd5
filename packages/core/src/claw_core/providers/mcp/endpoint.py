"""The way to one server: a session that is opened on first use, reused, and replaced when it ends."""

import time
from concurrent.futures import Future
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from claw_core.lru import LruCache
from claw_core.providers.api import Endpoint
from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import HttpAddress, StdioAddress
from claw_core.providers.mcp.content import link_requests
from claw_core.providers.mcp.progress import Listener, ToolProgress, current_listener, with_progress
from claw_core.providers.problem import Fate, Problem, quote
from claw_core.sans_io import Invoke, Operation
from claw_core.serialization import digest

if TYPE_CHECKING:
    from claw_core.providers.mcp.requests import Call
    from claw_core.providers.mcp.session import McpSession

Answer = dict[str, Any] | Problem

_MOST_WAITING_CALLS = 1_000
_LOOK_AGAIN_SECONDS = 30.0


def _import_sdk() -> None:
    sdk.require_sdk()
    import_module("claw_core.providers.mcp.session")


class McpEndpoint(Endpoint):
    def __init__(
        self,
        name: str,
        address: HttpAddress | StdioAddress,
        *,
        timeout: float,
        total_timeout: float,
        retries: int,
        on_progress: Listener | None,
    ) -> None:
        self.vendor, self.origin, self.identity = f"MCP server {name}", address.origin, address.identity
        self.retries = retries
        #: Rises whenever the server's tools may have changed.
        self.tools_version = 0
        self._name, self._address = name, address
        self._timeout, self._total_timeout = timeout, max(timeout, total_timeout)
        self._on_progress = on_progress
        self._session: McpSession | None = None
        #: When a listing failed, unless one has worked since.
        self._down_since: float | None = None
        #: For each call that waits for its user to open links, the server's state and its keys for the links.
        self._waiting: LruCache[str, tuple[str | None, tuple[str, ...]]] = LruCache(_MOST_WAITING_CALLS)

    def send(
        self, tool: str | None, arguments: dict[str, Any], user_id: str | None = None
    ) -> Operation[Answer]:
        """Call a tool, once. With no tool, list them all."""
        if self._session is None:
            yield Invoke(_import_sdk)  # The import takes long enough to stall a loop.
        if tool is None:
            listing: Answer = yield sdk.InBackground(self._list)
            return listing
        listeners = [listener for listener in (self._on_progress, current_listener.get()) if listener]
        return (
            yield from with_progress(lambda report: self._call(tool, arguments, user_id, report), listeners)
        )

    def look_again_if_down(self) -> None:
        """Now and then, and in the background, so that a server that hangs holds up nobody's call."""
        if self._down_since is not None and time.monotonic() - self._down_since > _LOOK_AGAIN_SECONDS:
            self._down_since = None
            sdk.submit(self._announce_if_back())

    async def _announce_if_back(self) -> None:
        if not isinstance(await self._list(), Problem):
            self._note_change()

    async def _list(self) -> Answer:
        answer = await self._ask(None)
        self._down_since = time.monotonic() if isinstance(answer, Problem) else None
        return answer

    async def _call(
        self, tool: str, arguments: dict[str, Any], user_id: str | None, report: Listener
    ) -> Answer:
        from claw_core.providers.mcp.requests import Call

        def on_progress(progress: float, total: float | None, message: str | None) -> None:
            report(ToolProgress(f"{self._name}.{tool}", user_id, progress, total, quote(message)))

        key = digest(user_id, tool, arguments)
        waiting = self._waiting.pop(key, (None, ()))
        call = Call(tool, arguments, user_id, on_progress, *waiting)
        answer = await self._ask(call)
        if not isinstance(answer, Problem):
            if links := link_requests(answer):
                self._waiting[key] = (answer.get("requestState"), tuple(links) if call.takes_answers else ())
        elif call.has_begun:  # Whatever became of its last request, a new start could do the work twice.
            return replace(answer, fate=Fate.UNKNOWN)
        elif answer.fate is Fate.NOT_RUN and any(waiting):
            self._waiting[key] = waiting
        return answer

    async def _ask(self, call: "Call | None") -> Answer:
        from claw_core.providers.mcp.failures import SESSION_ENDED

        answer = await self._usable_session().request(call)
        if isinstance(answer, Problem) and answer.code == SESSION_ENDED:  # So the server did not take it.
            answer = await self._usable_session().request(call)
        return answer

    def _usable_session(self) -> "McpSession":
        from claw_core.providers.mcp.session import McpSession

        if not (self._session and self._session.is_usable):
            if self._session and self._session.has_started:  # It may come back with other tools.
                self._note_change()
            self._session = McpSession(
                self.vendor, self._address, self._timeout, self._total_timeout, self._note_change
            )
        return self._session

    def _note_change(self) -> None:
        self.tools_version += 1

    def close(self) -> list[Future[None]]:
        """Start to end the session. Gives what to wait for."""
        self._down_since = None
        return [sdk.submit(self._session.close())] if self._session else []


class UnusableEndpoint(McpEndpoint):
    """For a server whose settings are incomplete. It is always down, and nothing is started or sent."""

    def __init__(self, name: str, fault: str) -> None:
        nowhere = HttpAddress("(not set up)", digest(fault), "", dict)
        super().__init__(name, nowhere, timeout=1, total_timeout=1, retries=0, on_progress=None)
        self._fault = fault

    async def _ask(self, call: "Call | None") -> Answer:
        return Problem(self._fault, Fate.NOT_RUN)
